//! Where an installation keeps its files: in one user's home, or on the host.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::NO_HOME;
use super::plan::Plan;
use crate::claude::{Source, settings};
use crate::config::Config;
use crate::sys::paths::in_system;
use crate::sys::{file, paths};

pub struct Target {
    pub(super) source: Source,
    pub(super) claude_dir: PathBuf,
    pub(super) settings: PathBuf,
    /// Holds the binary's copy, and is ours alone.
    pub(super) data_dir: PathBuf,
    /// Puts that copy on the PATH.
    pub(super) link: PathBuf,
}

impl Target {
    pub fn user(claude_dir: Option<PathBuf>) -> Result<Self> {
        let claude_dir =
            std::path::absolute(claude_dir.context(NO_HOME)?)?.components().collect::<PathBuf>();
        Ok(Self {
            source: Source::User,
            settings: settings::user_file(&claude_dir),
            claude_dir,
            data_dir: paths::data_dir().context(NO_HOME)?,
            link: paths::home().context(NO_HOME)?.join(".local/bin/claude-hooks"),
        })
    }

    pub fn managed() -> Self {
        Self {
            source: Source::Managed,
            settings: settings::drop_in_dir().join("50-claude-hooks.json"),
            claude_dir: settings::managed_claude_dir(),
            data_dir: in_system("usr/local/lib/claude-hooks"),
            link: in_system("usr/local/bin/claude-hooks"),
        }
    }

    pub(super) fn is_managed(&self) -> bool {
        self.source == Source::Managed
    }

    pub(super) fn binary(&self) -> PathBuf {
        self.data_dir.join("bin/claude-hooks")
    }

    pub(super) fn is_linked(&self) -> bool {
        self.link.read_link().is_ok_and(|to| to == self.binary())
    }

    /// A managed install reads only the system's file, not the administrator's own.
    pub(super) fn config(&self) -> Config {
        let system = paths::system_config();
        match self.source {
            Source::Managed if system.exists() => Config::check(&system),
            Source::Managed => Config::default(),
            _ => Config::load_host(Some(&self.claude_dir)),
        }
    }

    /// The settings files that were pointed at the binary. One user's config folders share it.
    pub(super) fn users_of_binary(&self) -> BTreeSet<PathBuf> {
        let list = file::read(&self.users_file(), 1 << 20).ok().flatten();
        list.and_then(|list| serde_json::from_slice(&list).ok()).unwrap_or_default()
    }

    pub(super) fn set_users_of_binary(
        &self,
        plan: &mut Plan,
        users: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        const WHAT: &str = "the list of installations";
        if users.is_empty() {
            return plan.remove(WHAT, &self.users_file());
        }
        plan.write(WHAT, &self.users_file(), serde_json::to_vec(users)?, 0o644)
    }

    fn users_file(&self) -> PathBuf {
        self.data_dir.join("installations.json")
    }
}
