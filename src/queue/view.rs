//! The jobs as people and scripts see them. A row's serialised fields are a promise.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::job::{Job, Obstacle, Readiness, Stage};
use super::store::{self, JobFolder, Listing, Worker};
use crate::config::Settings;
use crate::loops::wording::user;
use crate::loops::{Ending, Loop, LoopId, LoopStatus, Pause, Verdict, find};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::text::redact::Redacted;

const MAX_TASK_BYTES: usize = 2000;

pub struct QueueView {
    /// By group, and then in the order in which they were added.
    pub rows: Vec<JobRow>,
    /// Why no job can start now, if some are queued.
    pub wait: Option<Wait>,
    pub unreadable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobRow {
    pub id: LoopId,
    pub name: String,
    pub task: Option<Redacted>,
    pub repository: PathBuf,
    pub branch: String,
    pub worktree: Option<PathBuf>,
    pub state: &'static str,
    pub reason: Option<&'static str>,
    /// Its question, what stopped it, or why it waits.
    pub detail: Option<Redacted>,
    pub verdict: Option<Verdict>,
    pub files: Option<u64>,
    pub added: Option<u64>,
    pub removed: Option<u64>,
    pub tokens: Option<u64>,
    pub added_at: Timestamp,
    pub updated_at: Timestamp,
    /// It has begun, so it has a report.
    pub has_loop: bool,
    pub needs_user: bool,
    /// Why the last `job accept` changed nothing.
    pub obstacle: Option<Redacted>,
    /// What to type, if it needs the user.
    pub next_command: Option<String>,

    #[serde(skip)]
    pub group: Group,
}

/// In the order of a morning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Question,
    /// Paused for any other reason.
    Trouble,
    Result,
    Running,
    Queued,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// By the account's trouble, which the job called `by` has met.
    Held {
        by: String,
        until: Option<Timestamp>,
    },
    /// `queue.hours` begin then.
    Hours(Timestamp),
    NoWorker,
}

impl Wait {
    /// What the worker has to wait for.
    pub fn of(jobs: &[Job], settings: &Settings, now: Timestamp) -> Option<Self> {
        let held = jobs.iter().find_map(|job| match job.stage {
            Stage::Holding { until } if job.holds_queue(now) => {
                Some(Self::Held { by: job.name.clone(), until })
            }
            _ => None,
        });
        held.or_else(|| settings.queue_hours?.opens_at(now).map(Self::Hours))
    }
}

/// Completes "It waits …".
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |time| clock::local_near(time, clock::now());
        match self {
            Self::Held { until: Some(until), .. } => {
                write!(f, "until {}, when your usage is reset", at(*until))
            }
            Self::Held { by, until: None } => {
                write!(
                    f,
                    "until your account is in order, and you run `claude-hooks job reply {by}`"
                )
            }
            Self::Hours(start) => write!(f, "until {}, when queue.hours begin", at(*start)),
            Self::NoWorker => f.write_str("for a worker, which `claude-hooks job work` starts"),
        }
    }
}

impl QueueView {
    /// Of the jobs that are neither accepted nor dropped. It only reads, and starts no program.
    pub fn of(store: &Store, settings: &Settings) -> Self {
        let mut open = store::open(store);
        open.jobs.retain(|job| !job.is_closed());
        Self::of_listing(store, open, settings)
    }

    pub fn with_closed(store: &Store, settings: &Settings) -> Self {
        let (mut all, closed) = (store::open(store), store::closed(store));
        all.jobs.extend(closed.jobs);
        all.unreadable.extend(closed.unreadable);
        Self::of_listing(store, all, settings)
    }

    pub fn is_held(&self) -> bool {
        matches!(self.wait, Some(Wait::Held { .. }))
    }

    fn of_listing(store: &Store, listing: Listing, settings: &Settings) -> Self {
        let Listing { jobs, unreadable } = listing;
        let mut unreadable: Vec<_> = unreadable.iter().map(ToString::to_string).collect();
        let has_worker = Worker::running(store).is_some();
        let wait = match Wait::of(&jobs, settings, clock::now()) {
            held @ Some(Wait::Held { until: None, .. }) => held,
            _ if !jobs.iter().any(Job::needs_worker) => None,
            _ if !has_worker => Some(Wait::NoWorker),
            wait => wait,
        };
        let mut row_of = |job: &Job| {
            let found = find::by_id(store, &job.id);
            let its_loop = found.map_err(|error| unreadable.push(error.to_string())).ok().flatten();
            JobRow::of(store, job, its_loop.as_ref(), has_worker)
        };
        let mut rows: Vec<JobRow> = jobs.iter().map(&mut row_of).collect();
        rows.sort_by_key(|row| (row.group, row.added_at));

        let in_line =
            rows.iter_mut().filter(|row| matches!(row.group, Group::Running | Group::Queued));
        let mut ahead = None;
        for row in in_line {
            let turn = ahead.replace(row.name.clone()).map(|ahead| format!("for {ahead}"));
            if row.group == Group::Queued {
                let why = wait.as_ref().map(Wait::to_string).or(turn);
                row.detail = why.map(|why| Redacted::new(&format!("it waits {why}")));
            }
        }
        Self { rows, wait, unreadable }
    }
}

impl JobRow {
    pub fn of_job(store: &Store, job: &Job) -> Self {
        let its_loop = find::by_id(store, &job.id).ok().flatten();
        Self::of(store, job, its_loop.as_ref(), Worker::running(store).is_some())
    }

    /// Leaves its names, its outcome and its figures.
    pub fn drop_text(&mut self) {
        (self.task, self.detail) = (None, None);
        if let Some(obstacle) = &mut self.obstacle {
            *obstacle = Redacted::new("the terminal's job list says why");
        }
    }

    pub fn is_done(&self) -> bool {
        (self.state, self.reason) == ("ended", Some("done"))
    }

    /// In a few words, such as "proven" or "paused (stalled)".
    pub fn standing(&self) -> String {
        match (self.group, self.verdict, self.reason) {
            (Group::Question, ..) => "has a question".into(),
            (Group::Result, Some(verdict), _) => verdict.words().to_lowercase(),
            (Group::Result | Group::Trouble, _, Some(reason)) => {
                format!("{} ({reason})", self.state)
            }
            _ => self.state.into(),
        }
    }

    pub fn summary(&self) -> String {
        let detail = self.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        format!("{}: {}{detail}", self.name, self.standing())
    }

    fn of(store: &Store, job: &Job, its_loop: Option<&Loop>, has_worker: bool) -> Self {
        let status = its_loop.map(Loop::status);
        let (mut reason, mut detail) =
            (status.and_then(LoopStatus::reason), its_loop.and_then(Loop::detail));
        let (state, group) = match (&job.stage, status) {
            (Stage::Closed { how, .. }, _) => (how.into(), Group::Closed),
            (Stage::Running(_), _) if has_worker => ("running", Group::Running),
            _ if job.needs_worker() => ("queued", Group::Queued),
            (Stage::Stopped(Some(trouble)), _) => {
                (reason, detail) =
                    (Some(trouble.into()), Some(Redacted::new(&trouble.to_string())));
                ("paused", Group::Trouble)
            }
            (_, Some(LoopStatus::Ended(_))) => ("ended", Group::Result),
            (_, Some(LoopStatus::Paused(Pause::Blocked))) => ("paused", Group::Question),
            _ => ("paused", Group::Trouble),
        };
        let is_under_way = matches!(group, Group::Running | Group::Queued);
        if is_under_way {
            (reason, detail) = (None, None);
        }
        let updated_at = match job.stage {
            Stage::Closed { at, .. } => at,
            // Its loop knows nothing of this trouble.
            Stage::Stopped(Some(_)) if let Some(at) = JobFolder::of(store, &job.id).saved_at() => {
                at
            }
            _ => its_loop.map_or(job.added_at, Loop::updated_at),
        };
        let has_worktree = |path: &PathBuf| job.readiness != Readiness::Missing && path.is_dir();
        let obstacle = job.obstacle.as_ref().filter(|_| !is_under_way && !job.is_closed());
        Self {
            id: job.id.clone(),
            name: job.name.clone(),
            task: Some(Redacted::excerpt(&job.spec.task, MAX_TASK_BYTES)),
            repository: job.source.checkout.clone(),
            branch: job.branch(),
            worktree: Some(store::worktree_of(store, job)).filter(has_worktree),
            state,
            reason,
            detail,
            verdict: (its_loop.and_then(Loop::verdict))
                .filter(|_| matches!(group, Group::Result | Group::Closed)),
            files: job.size.map(|size| size.files),
            added: job.size.map(|size| size.added),
            removed: job.size.map(|size| size.removed),
            tokens: its_loop.and_then(Loop::known_tokens),
            added_at: job.added_at,
            updated_at,
            has_loop: its_loop.is_some(),
            needs_user: matches!(group, Group::Question | Group::Trouble | Group::Result),
            obstacle: obstacle.map(|obstacle| Redacted::new(&obstacle.to_string())),
            next_command: next_command(job, its_loop, group),
            group,
        }
    }
}

fn next_command(job: &Job, its_loop: Option<&Loop>, group: Group) -> Option<String> {
    let command = |verb: &str| Some(format!("claude-hooks {verb} {}", job.name));
    let reply = || match its_loop {
        Some(it) => user::reply_to(it, clock::now()).or_else(|| command("loop report")),
        None => command("job reply"),
    };
    match (group, &job.obstacle, its_loop.map(Loop::status)) {
        (Group::Running | Group::Queued | Group::Closed, ..) => None,
        // The agent cannot move the user's own files away.
        (Group::Result, Some(Obstacle::InTheWay(_)), _)
        | (Group::Result, None, Some(LoopStatus::Ended(Ending::Done))) => command("job accept"),
        (Group::Result, None, Some(LoopStatus::Ended(ending))) if !ending.is_ceiling() => {
            command("loop report")
        }
        _ => reply(),
    }
}
