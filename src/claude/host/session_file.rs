//! The file that Claude Code keeps about each of its running processes.
//!
//! It is undocumented, so whatever is not understood counts as absent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::claude::SessionId;
use crate::claude::hooks::dialog::Dialog;
use crate::claude::json::Object;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file;
use crate::sys::process::Process;

const MAX_BYTES: u64 = 64 << 10;
/// The file is rewritten in place, so a reader can find it empty for a moment.
const LONGEST_REWRITE: Duration = Duration::from_millis(200);
/// A dialog that opens later than this after a request for it is another one.
const OPENS_WITHIN: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionFile {
    pub process: Process,
    pub session_id: SessionId,
    pub cwd: PathBuf,
    /// Absent at the very start, and from headless runs of older versions.
    pub report: Option<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    pub doing: Doing,
    pub at: Timestamp,
    /// The terminal UI is known to report every change, so what it last said still holds.
    pub is_kept_current: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doing {
    Working,
    Asking(Dialog),
    Nothing,
}

pub fn folder(config_dir: &Path) -> PathBuf {
    config_dir.join("sessions")
}

fn read_whole(path: &Path) -> Option<Vec<u8>> {
    for _ in 0..LONGEST_REWRITE.as_millis() / RETRY_PAUSE.as_millis() {
        let bytes = file::read(path, MAX_BYTES).ok()??;
        if Object::parse(&bytes).is_ok() {
            return Some(bytes);
        }
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if age > LONGEST_REWRITE {
            break;
        }
        std::thread::sleep(RETRY_PAUSE);
    }
    None
}

impl Report {
    /// No event reports an approval until its tool has finished.
    pub fn shows_answer_to(&self, asked_at: Timestamp) -> bool {
        match self.doing {
            Doing::Asking(_) => clock::between(asked_at, self.at) > OPENS_WITHIN,
            _ => self.at > asked_at,
        }
    }
}

impl SessionFile {
    pub fn of_pid(config_dir: &Path, pid: u32) -> Option<Self> {
        Self::read(&folder(config_dir).join(format!("{pid}.json")))
    }

    /// `None` unless `path` is the file of a running process.
    pub fn read(path: &Path) -> Option<Self> {
        let pid = file::named_after(path, ".json")?;
        let process = Process::find(pid)?;
        Self::parse(&read_whole(path)?, process)
    }

    /// `None` also if the file was left by an earlier holder of this process's pid.
    pub fn parse(json: &[u8], process: Process) -> Option<Self> {
        let fields = Object::parse(json).ok()?;
        let start = fields.get("procStart").or_else(|| fields.text("procStart")?.parse().ok());
        if start != Some(process.start) {
            return None;
        }
        let time = |key| Timestamp::from_millisecond(fields.get(key)?).ok();
        let doing = fields.text("status").and_then(|status| match status.as_str() {
            "busy" => Some(Doing::Working),
            "waiting" => {
                let words = fields.text("waitingFor").unwrap_or_default();
                Some(Doing::Asking(Dialog::described_as(&words)))
            }
            // `shell` is idle, with a command left running in the background.
            "idle" | "shell" => Some(Doing::Nothing),
            _ => None,
        });
        let is_kept_current = fields.text("entrypoint").as_deref() == Some("cli");
        Some(Self {
            process,
            session_id: fields.text("sessionId")?.try_into().ok()?,
            cwd: fields.text("cwd").unwrap_or_default().into(),
            report: (doing.zip(time("statusUpdatedAt"))).map(|(doing, at)| Report {
                doing,
                at,
                is_kept_current,
            }),
        })
    }
}
