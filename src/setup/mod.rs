//! Getting claude-hooks into Claude Code and out again, and finding out why it does nothing.

pub mod doctor;
mod edit;
pub mod install;
mod layout;
pub mod plan;
mod settings_file;
mod target;
pub mod uninstall;
pub mod worker;

use std::path::{Path, PathBuf};

pub use target::Target;

use crate::claude::version::Version;
use crate::sys::file;
use crate::sys::file::is_executable;

pub const NO_HOME: &str = "there is no home folder: set HOME to an absolute path";

const SKILL: &str = include_str!("../../modules/plugin/skills/persist/SKILL.md");

/// Tells our skill, of any version, from one that the user wrote.
fn is_our_skill(path: &Path) -> bool {
    let text = file::read_text(path, 1 << 20).ok().flatten();
    text.is_some_and(|text| text.contains("<!-- Installed by claude-hooks"))
}

fn too_old(version: Version) -> String {
    let oldest = Version::OLDEST_WORKING;
    format!("Claude Code {version} cannot run a loop, which needs {oldest} or later")
}

fn find_on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    which::which(program.as_ref()).ok()
}

fn same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
