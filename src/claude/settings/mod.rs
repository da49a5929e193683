//! Claude Code's settings files: where they are, and what they say about hooks.

pub mod registration;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use self::registration::Handler;
use crate::sys::{file, paths};

pub const MAX_BYTES: u64 = 16 << 20;
pub const DISABLE_ALL: &str = "disableAllHooks";

/// While one of these is set, Claude Code runs none of a user's hooks.
pub const HOOKLESS_MODES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

pub fn user_file(claude_dir: &Path) -> PathBuf {
    claude_dir.join("settings.json")
}

pub fn managed_dir() -> PathBuf {
    paths::etc().join("claude-code")
}

pub fn drop_in_dir() -> PathBuf {
    managed_dir().join("managed-settings.d")
}

/// Is to the host's skills what the config folder is to a user's.
pub fn managed_claude_dir() -> PathBuf {
    managed_dir().join(".claude")
}

pub fn skill_file(claude_dir: &Path) -> PathBuf {
    claude_dir.join("skills/persist/SKILL.md")
}

/// The older way to define `/persist`.
pub fn command_file(claude_dir: &Path) -> PathBuf {
    claude_dir.join("commands/persist.md")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
    Managed,
    /// The copy that Claude Code keeps of an organisation's server-managed settings.
    Server,
}

impl Scope {
    pub(super) fn is_policy(self) -> bool {
        matches!(self, Self::Managed | Self::Server)
    }
}

/// The files that a session in `project` would read, weakest first. Some may not exist.
pub fn locations(claude_dir: &Path, project: &Path) -> Vec<(Scope, PathBuf)> {
    let user = user_file(claude_dir);
    let mut files = vec![(Scope::User, user.clone())];
    // In the home folder, the project's file is the user's.
    let in_project =
        ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name));
    let distinct =
        in_project.into_iter().filter(|path| path.canonicalize().ok() != user.canonicalize().ok());
    files.extend(distinct.map(|path| (Scope::Project, path)));

    let is_read = |name: &str| name.ends_with(".json") && !name.starts_with('.');
    let mut drop_ins: Vec<_> = file::list(&drop_in_dir())
        .filter(|path| path.file_name().is_some_and(|name| is_read(&name.to_string_lossy())))
        .collect();
    drop_ins.sort();
    files.push((Scope::Managed, managed_dir().join("managed-settings.json")));
    files.extend(drop_ins.into_iter().map(|path| (Scope::Managed, path)));
    files.push((Scope::Server, claude_dir.join("remote-settings.json")));
    files
}

pub struct SettingsFile {
    pub scope: Scope,
    pub path: PathBuf,
    /// Unparsed, so that an odd value under one key does not hide the others.
    keys: BTreeMap<String, Box<RawValue>>,
}

impl SettingsFile {
    pub fn read(scope: Scope, path: &Path) -> Result<Option<Self>> {
        let cannot = || format!("cannot read {}", path.display());
        let text = file::read_text(path, MAX_BYTES).with_context(cannot)?;
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let keys = serde_json::from_str(&text).with_context(cannot)?;
        Ok(Some(Self { scope, path: path.into(), keys }))
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.keys.get(key)?.get()).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Every command hook, with its event.
    pub fn handlers(&self) -> Vec<(String, Handler)> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let events: BTreeMap<String, Value> = self.get("hooks").unwrap_or_default();
        let mut handlers = Vec::new();
        for (event, groups) in events {
            let entries = list(&groups).into_iter().flat_map(|group| list(&group["hooks"]));
            let commands = entries.filter_map(|entry| serde_json::from_value(entry).ok());
            handlers.extend(commands.map(|handler| (event.clone(), handler)));
        }
        handlers
    }

    /// The variables that it sets for the session, and so for its hooks.
    pub fn variables(&self) -> BTreeMap<String, Value> {
        self.get("env").unwrap_or_default()
    }

    /// Each plugin that it switches on or off, as `name@marketplace`.
    pub fn plugins(&self) -> impl Iterator<Item = (String, bool)> + use<> {
        let plugins: BTreeMap<String, Value> = self.get("enabledPlugins").unwrap_or_default();
        plugins.into_iter().map(|(id, enabled)| (id, enabled != false))
    }
}

/// The setting that keeps a hook from running, and the file that sets it. The hook is
/// registered in a file of `scope`, or by a plugin that such a file enables.
pub fn hidden_by(
    files: &[SettingsFile],
    scope: Scope,
    is_plugin: bool,
) -> Option<(&'static str, &Path)> {
    let in_force = |key: &'static str, policy_only: bool| {
        let candidates = files.iter().rev().filter(|file| file.scope.is_policy() || !policy_only);
        let (file, value) =
            candidates.filter_map(|file| Some((file, file.get::<Value>(key)?))).next()?;
        let names_hooks =
            value.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "hooks"));
        (value == true || names_hooks).then_some((key, file.path.as_path()))
    };
    if scope.is_policy() {
        return in_force(DISABLE_ALL, true);
    }
    in_force(DISABLE_ALL, false)
        .or_else(|| in_force("allowManagedHooksOnly", true))
        .or_else(|| in_force("strictPluginOnlyCustomization", true).filter(|_| !is_plugin))
}
