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

use crate::status::{Mirror, Observer, Watcher};
use crate::sys::clock;

/// Keeps proxies from closing a quiet stream, and lets a client notice a dead one.
const HEARTBEAT: Duration = Duration::from_secs(15);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Feed {
    shared: Arc<Shared>,
    follower: Thread,
}

struct Shared {
    /// The view as an event. `None` while nobody follows it.
    latest: watch::Sender<Option<Bytes>>,
    closing: watch::Sender<bool>,
    mirror: Mutex<Option<Mirror>>,
}

impl Feed {
    pub fn start(
        observer: impl Fn() -> Observer + Send + 'static,
        mirror: Option<Mirror>,
        complain: fn(String),
    ) -> Result<Self> {
        let (latest, closing) = (watch::Sender::new(None), watch::Sender::new(false));
        let shared = Arc::new(Shared { latest, closing, mirror: Mutex::new(mirror) });
        let own = Arc::clone(&shared);
        let follower = thread::Builder::new().spawn(move || {
            loop {
                if !own.is_wanted() {
                    thread::park();
                    continue;
                }
                let mut watcher = Watcher::new(observer());
                let outcome = own.follow(&mut watcher, complain);
                // Before the watcher is dropped, which takes the kernel a while.
                own.latest.send_replace(None);
                if let Err(error) = outcome {
                    complain(format!("cannot follow the sessions: {error:#}"));
                    thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }
        })?;
        Ok(Self { shared, follower: follower.thread().clone() })
    }

    /// Server-Sent Events: the time, the view, and then every change to the view.
    pub fn events(&self) -> impl Stream<Item = Bytes> + use<> {
        let mut latest = self.shared.latest.subscribe();
        latest.mark_changed();
        self.follower.unpark();
        let heartbeat = || Bytes::from(format!("event: time\ndata: \"{}\"\n\n", clock::now()));
        let changes = stream::unfold(latest, move |mut latest| async move {
            let event = match tokio::time::timeout(HEARTBEAT, latest.changed()).await {
                Ok(_) => latest.borrow_and_update().clone(),
                Err(_) => Some(heartbeat()),
            };
            Some((event, latest))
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

    fn follow(&self, watcher: &mut Watcher, complain: fn(String)) -> Result<()> {
        let mut last = None;
        while self.is_wanted() {
            let view = watcher.view();
            if last.as_ref() != Some(&view) {
                let event = format!("data: {}\n\n", serde_json::to_string(&view)?);
                self.latest.send_replace(Some(event.into()));
            }
            if let Some(failure) = self.mirror().as_mut().and_then(|mirror| mirror.update(&view)) {
                complain(failure);
            }
            last = Some(view);
            watcher.wait(&[], None)?;
        }
        Ok(())
    }
}
