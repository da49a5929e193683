//! The prompts that a session has scheduled, so that none is taken for a person's.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::claude::SessionId;
use crate::claude::hooks::event::{Author, Event, Kind, Tool};
use crate::claude::hooks::schedule::{self, Fingerprint};
use crate::sys::clock::{self, Timestamp};
use crate::sys::record::{self, Record, Unreadable};

/// A prompt that has fired waits in the queue, unlisted, and begins a turn as soon as it can.
/// So if a person's words come first after this long with no turn, the queue is empty.
const QUEUE_DRAINS_IN: Duration = Duration::from_secs(30);
/// Another program's Stop hook can hold the queue up, but not for this long.
const LONGEST_HOLD: Duration = Duration::from_secs(3600);
const ALL_IN_DOUBT: &str =
    "every prompt counts as scheduled, and steers no loop, until this is mended";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Scheduled {
    /// Listed at the last Stop, or scheduled since.
    listed: Vec<Fingerprint>,
    /// Deleted, or fired and perhaps still queued.
    unlisted: Vec<Fingerprint>,
    /// Texts have been lost, so any prompt could be a scheduled one.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<Doubt>,
}

/// A prompt that had already fired comes next, and the Stop after it lists the others again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Doubt {
    AwaitsPrompt,
    AwaitsStop,
}

impl Record for Scheduled {}

impl Scheduled {
    fn has(&self, prompt: &str) -> bool {
        let mut known = self.listed.iter().chain(&self.unlisted).peekable();
        known.peek().is_some() && {
            let fingerprint = Fingerprint::of(prompt);
            known.any(|known| *known == fingerprint)
        }
    }

    fn add(&mut self, prompts: impl IntoIterator<Item = Fingerprint>) {
        for prompt in prompts {
            self.unlisted.retain(|unlisted| *unlisted != prompt);
            if !self.listed.contains(&prompt) {
                self.listed.push(prompt);
            }
        }
    }
}

impl Session {
    fn scheduled_path(&self, id: &SessionId) -> PathBuf {
        self.store.session_dir(id).join("scheduled.json")
    }

    /// Notes what `event` schedules. If it is a scheduled prompt, corrects its author.
    pub fn follow_schedule(&mut self, event: &mut Event, now: Timestamp) -> Result<()> {
        let concerns_schedule = match &event.kind {
            Kind::PreTool(tool) => tool.schedules.is_some(),
            kind => matches!(kind, Kind::Prompt { .. } | Kind::Stop(_) | Kind::SessionStart { .. }),
        };
        if !concerns_schedule {
            return Ok(());
        }
        let path = self.scheduled_path(self.id());
        let loaded = record::load::<Scheduled>(&path);
        let doubt = match &loaded {
            Ok(stored) => stored.as_ref().and_then(|stored| stored.doubt),
            Err(_) => Some(Doubt::AwaitsPrompt),
        };
        if let Kind::Prompt { author: author @ Author::Person, .. } = &mut event.kind
            && doubt.is_some()
        {
            *author = Author::Scheduler;
        }
        let before: Scheduled =
            self.or_set_aside(loaded).context(ALL_IN_DOUBT)?.unwrap_or_default();
        let mut scheduled = before.clone();
        scheduled.doubt = match (&event.kind, doubt) {
            (Kind::Prompt { .. }, Some(_)) => Some(Doubt::AwaitsStop),
            (Kind::Stop(_), Some(Doubt::AwaitsStop)) => None,
            _ => doubt,
        };
        match &event.kind {
            Kind::PreTool(Tool { schedules, .. }) => scheduled.add(schedules.clone()),
            Kind::Stop(stop) => {
                // A Stop lists only its own process's schedule.
                if !scheduled.listed.is_empty() && !self.is_open_elsewhere() {
                    scheduled.unlisted.append(&mut scheduled.listed);
                }
                scheduled.add(stop.scheduled.iter().cloned());
            }
            Kind::Prompt { text, author } if !self.live.turn.open => {
                let is_persons = *author == Author::Person && !scheduled.has(text);
                let drains_in = if is_persons { QUEUE_DRAINS_IN } else { LONGEST_HOLD };
                if clock::between(self.live.active_at, now) > drains_in {
                    scheduled.unlisted.clear();
                }
            }
            _ => {}
        }
        scheduled.add(schedule::in_project(&self.live.workspace_root));
        if let Kind::Prompt { text, author: author @ Author::Person } = &mut event.kind
            && scheduled.has(text)
        {
            *author = Author::Scheduler;
        }
        if scheduled == before { Ok(()) } else { record::save(&path, &scheduled) }
    }

    fn is_open_elsewhere(&self) -> bool {
        let mut records = self.store.live_records(|id, _| id == self.id().as_str());
        records.any(|(path, live)| {
            path != self.path
                && live.ended.is_none()
                && live.process.is_some_and(|other| !other.has_ended())
        })
    }

    /// For a prompt that has had no event. `None` if that cannot be told.
    pub fn has_scheduled(&self, prompt: &str) -> Option<bool> {
        let scheduled = self.scheduled_by(self.id()).ok()?;
        let is_known = scheduled.has(prompt);
        (is_known || scheduled.doubt.is_none()).then_some(is_known)
    }

    fn scheduled_by(&self, id: &SessionId) -> Result<Scheduled, Unreadable> {
        Ok(record::load(&self.scheduled_path(id))?.unwrap_or_default())
    }

    /// A schedule can outlast `/clear`, and can be copied or moved with its session.
    pub(super) fn inherit_scheduled_prompts(&mut self, from: &SessionId) -> Result<()> {
        let inherited = self.scheduled_by(from).unwrap_or_else(|unreadable| {
            self.damage.push(unreadable.to_string());
            Scheduled { doubt: Some(Doubt::AwaitsPrompt), ..Scheduled::default() }
        });
        if inherited == Scheduled::default() {
            return Ok(());
        }
        let mut scheduled = self.scheduled_by(self.id())?;
        scheduled.add(inherited.listed.into_iter().chain(inherited.unlisted));
        scheduled.doubt = scheduled.doubt.or(inherited.doubt);
        record::save(&self.scheduled_path(self.id()), &scheduled)
    }
}
