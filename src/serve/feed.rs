//! One thread follows the sessions, and every client of `/events` shares what it finds.
//!
//! Only the latest view is kept, so a slow client skips views and holds up nobody.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::watch;

use super::disclosure::Disclosure;
use crate::status::{Mirror, Observer, Watcher};
use crate::sys::clock;

/// Lets the page notice a dead link within 10 s, and keeps proxies from closing a quiet one.
const HEARTBEAT: Duration = Duration::from_secs(3);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Feed {
    shared: Arc<Shared>,
    follower: Thread,
}

#[derive(Clone)]
enum Event {
    View(Bytes),
    /// Ends the stream, or a client that does not know this event would believe its last view.
    Failure(Bytes),
}

struct Shared {
    /// `None` while nobody follows the sessions.
    latest: watch::Sender<Option<Event>>,
    disclosure: Disclosure,
    closing: watch::Sender<bool>,
    mirror: Mutex<Option<Mirror>>,
}

impl Feed {
    pub fn start(
        observer: impl Fn() -> Observer + Send + 'static,
        mirror: Option<Mirror>,
        disclosure: Disclosure,
        complain: fn(String),
    ) -> Result<Self> {
        let (latest, closing) = (watch::Sender::new(None), watch::Sender::new(false));
        let shared = Arc::new(Shared { latest, disclosure, closing, mirror: Mutex::new(mirror) });
        let own = Arc::clone(&shared);
        let follower = thread::Builder::new().spawn(move || own.run(observer, complain))?;
        Ok(Self { shared, follower: follower.thread().clone() })
    }

    /// Server-Sent Events: the time, the view, and then every change to the view.
    pub fn events(&self) -> impl Stream<Item = Bytes> + use<> {
        let mut latest = self.shared.latest.subscribe();
        latest.mark_changed();
        self.follower.unpark();
        let heartbeat = || Bytes::from(format!("event: time\ndata: \"{}\"\n\n", clock::now()));
        let changes = stream::unfold(Some(latest), move |latest| async move {
            let mut latest = latest?;
            let Ok(_) = tokio::time::timeout(HEARTBEAT, latest.changed()).await else {
                return Some((Some(heartbeat()), Some(latest)));
            };
            let event = latest.borrow_and_update().clone();
            Some(match event {
                Some(Event::View(view)) => (Some(view), Some(latest)),
                Some(Event::Failure(failure)) => (Some(failure), None),
                None => (None, Some(latest)),
            })
        });
        let events = stream::iter([heartbeat()]).chain(changes.filter_map(std::future::ready));
        events.take_until(self.closed())
    }

    /// Ends every stream, and takes the files of `status.dir` away.
    pub fn close(&self) {
        self.shared.closing.send_replace(true);
        self.shared.mirror().take();
    }

    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut closing = self.shared.closing.subscribe();
        async move { drop(closing.wait_for(|&is_closing| is_closing).await) }
    }
}

impl Shared {
    fn mirror(&self) -> std::sync::MutexGuard<'_, Option<Mirror>> {
        self.mirror.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_wanted(&self) -> bool {
        self.latest.receiver_count() > 0 || self.mirror().is_some()
    }

    fn run(&self, observer: impl Fn() -> Observer, complain: fn(String)) {
        let mut last_failure = None;
        loop {
            if !self.is_wanted() {
                thread::park();
                continue;
            }
            let mut watcher = Watcher::new(observer());
            if let Err(error) = self.follow(&mut watcher, &mut last_failure, complain) {
                let failure = format!("{error:#}");
                let event = format!("event: failure\ndata: {}\n\n", serde_json::json!(failure));
                self.latest.send_replace(Some(Event::Failure(event.into())));
                if last_failure.replace(failure.clone()).as_ref() != Some(&failure) {
                    complain(format!("cannot follow the sessions: {failure}"));
                }
                thread::sleep(PAUSE_AFTER_FAILURE);
            }
            // Before the watcher is dropped, which takes the kernel a while.
            self.latest.send_replace(None);
        }
    }

    fn follow(
        &self,
        watcher: &mut Watcher,
        last_failure: &mut Option<String>,
        complain: fn(String),
    ) -> Result<()> {
        let mut last = None;
        while self.is_wanted() {
            let view = watcher.view()?;
            let has_text = self.disclosure.serves_text();
            let view = if has_text { view } else { view.without_text() };
            *last_failure = None;
            if last.as_ref() != Some(&view) {
                let event = format!("data: {}\n\n", serde_json::to_string(&view)?);
                self.latest.send_replace(Some(Event::View(event.into())));
            }
            if let Some(failure) = self.mirror().as_mut().and_then(|mirror| mirror.update(&view)) {
                complain(failure);
            }
            last = Some(view);
            // Nothing announces that `status.details` is off, and a new client gets the last view.
            watcher.wait(&[], has_text.then_some(HEARTBEAT))?;
        }
        Ok(())
    }
}
