//! A job's record. What its loop knows is not repeated here.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::claude::headless::run_flags::{Flags, OwnLimits};
use crate::claude::headless::stream::Payer;
use crate::claude::host::env;
use crate::config::{Config, Settings};
use crate::loops::{Loop, LoopId, Spec};
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::Durability;
use crate::sys::record::{Record, UnknownFields};
use crate::text::redact::Redacted;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Its loop gets the same id.
    pub id: LoopId,
    /// No other open job has it.
    pub name: String,
    /// The name under which a timer has added it.
    pub recurring_as: Option<String>,
    pub added_at: Timestamp,
    pub source: Source,
    /// What the user's checkout was called, since tools name things after their folder.
    pub worktree_name: PathBuf,
    /// With no deadline, as that is in `allowance`.
    pub spec: Spec,
    pub launch: Launch,
    pub plan_files: Vec<PlanFile>,

    pub stage: Stage,
    pub readiness: Readiness,
    /// Its branch's last known commit, from which a deleted branch is put back.
    pub tip: String,
    pub size: Option<Size>,
    pub allowance: Allowance,
    /// How often it was cut off without reaching a result, since a person last queued it.
    pub restarts: u32,
    pub reply: Option<Reply>,
    /// Why the last `job accept` changed nothing.
    pub obstacle: Option<Obstacle>,
    /// Files into which a merge has written conflict markers.
    pub conflicts: BTreeSet<PathBuf>,
    /// It has stopped, and no notice has said so.
    pub owes_notice: bool,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Record for Job {
    const DURABILITY: Durability = Durability::Synced;
}

/// Where a job comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// The top of the user's working tree.
    pub checkout: PathBuf,
    /// The git folder that its worktrees share.
    pub git_dir: PathBuf,
    /// Where in the checkout the job was added, and so where it works.
    pub subfolder: PathBuf,
    /// The commit that it starts from.
    pub base: String,
    /// The branch that it is accepted into.
    pub target: String,
}

/// How its Claude Code is started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub flags: Flags,
    pub limits: OwnLimits,
    pub claude_dir: Option<PathBuf>,
    /// In place of `queue.setup`.
    pub setup: Option<String>,
    pub path: Vec<PathBuf>,
    /// Who the user was told would pay.
    pub payer: Payer,
}

/// A file of a plan that is not in the base commit as the user has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanFile {
    pub original: PathBuf,
    /// From the top of the worktree.
    pub place: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    /// The worker has it, or was killed while it had. With no shift, it is being prepared.
    Running(Option<Shift>),
    /// The account's trouble has stopped it, so no other job runs. With no time, a person must act.
    Holding {
        until: Option<Timestamp>,
    },
    /// It waits for a person. With no trouble, its loop says why.
    Stopped(Option<Trouble>),
    Closed {
        how: Closure,
        at: Timestamp,
    },
}

/// The time that one `run` is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub from: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Closure {
    Accepted,
    Dropped,
}

/// What has stopped a job outside its loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trouble {
    SetupFailed(Redacted),
    /// To this one.
    PayerChanged(Payer),
    /// Its time was up before its turn.
    Deadline,
    Restarts(u32),
    Interrupted,
    Failed(Redacted),
}

/// How far its worktree has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    /// Whatever is in its place is left from a checkout that was cut off.
    Missing,
    NeedsSetup,
    /// Whatever is new in it is the set-up's.
    SettingUp,
    Ready,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

/// How long it may work.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allowance {
    WorkingTime { whole: Duration, used: Duration },
    Until(Timestamp),
}

/// What a person has answered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// How much more the loop may use.
    pub settings: Spec,
    pub limits: OwnLimits,
    /// The loop's history grows past this when it is taken up.
    pub history_bytes: u64,
    /// Its tokens grow past this once the model has read the text.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Conflict(Vec<PathBuf>),
    /// `what` is the set-up or the check.
    Failure {
        what: String,
        output: Redacted,
    },
    InTheWay(Vec<PathBuf>),
}

impl Job {
    pub fn branch(&self) -> String {
        format!("job/{}", self.name)
    }

    /// Its folder in the user's checkout, whose config it has.
    pub fn project(&self) -> PathBuf {
        self.source.checkout.iter().chain(&self.source.subfolder).collect()
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.id.as_str() == name
    }

    /// As it is now, so that a mended set-up takes effect.
    pub fn config(&self) -> Config {
        let (claude_dir, project) =
            (self.launch.claude_dir.clone().or_else(env::config_dir), self.project());
        Config::load(claude_dir.as_deref(), &project, &project)
    }

    pub fn setup<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        Some(self.launch.setup.as_deref().unwrap_or(&settings.queue_setup))
            .filter(|line| !line.is_empty())
    }

    /// Whether what has changed in its worktree since its `tip` is the agent's doing.
    pub fn has_shift(&self) -> bool {
        matches!(self.stage, Stage::Running(Some(_)))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Closed { .. })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }

    /// Whether the worker has anything to do for it, now or at a known time.
    pub fn needs_worker(&self) -> bool {
        matches!(self.stage, Stage::Queued | Stage::Running(_) | Stage::Holding { until: Some(_) })
    }

    pub fn holds_queue(&self, now: Timestamp) -> bool {
        matches!(self.stage, Stage::Holding { until } if until.is_none_or(|until| until > now))
    }
}

impl Reply {
    pub fn was_read_in(&self, its_loop: &Loop) -> bool {
        its_loop.tokens() > self.tokens
    }
}

impl Source {
    pub fn has_repository(&self) -> bool {
        self.git_dir.join("HEAD").is_file()
    }
}

impl Allowance {
    /// A time of day is the next one from now, however long the job then waits.
    pub fn asked_for(spec: &Spec) -> Option<Self> {
        let until = || Some(Self::Until(clock::next_local(spec.deadline_time?, clock::now())?));
        spec.deadline_seconds.map(Duration::from_secs).map(Self::of).or_else(until)
    }

    pub fn of(whole: Duration) -> Self {
        Self::WorkingTime { whole, used: Duration::ZERO }
    }

    pub fn left(self, now: Timestamp) -> Duration {
        match self {
            Self::WorkingTime { whole, used } => whole.saturating_sub(used),
            Self::Until(end) => clock::between(now, end),
        }
    }

    pub fn charge(&mut self, worked: Duration) {
        if let Self::WorkingTime { used, .. } = self {
            *used = used.saturating_add(worked);
        }
    }
}

impl Trouble {
    pub fn failed(error: &anyhow::Error) -> Self {
        Self::Failed(Redacted::line(&format!("{error:#}"), 600))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetupFailed(how) => write!(f, "the set-up {how}"),
            Self::PayerChanged(payer) => {
                write!(f, "it would now be paid for by {payer}, and a reply agrees to that")
            }
            Self::Deadline => f.write_str("its time was up before it could run"),
            Self::Restarts(times) => write!(f, "it was cut off {times} times"),
            Self::Interrupted => f.write_str("you stopped it"),
            Self::Failed(why) => f.write_str(why),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflict(files) => write!(f, "the merge has conflicts in {}", list(files)),
            Self::Failure { what, .. } => write!(f, "after the merge, {what}"),
            Self::InTheWay(files) => {
                write!(f, "it would overwrite what you have not committed in {}", list(files))
            }
        }
    }
}

/// The first few, on one line.
pub fn list(files: &[PathBuf]) -> String {
    const SHOWN: usize = 5;
    let name = |file: &PathBuf| crate::text::one_line(&file.to_string_lossy(), 120);
    let names = files.iter().take(SHOWN).map(name).collect::<Vec<_>>().join(", ");
    match files.len().saturating_sub(SHOWN) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
