//! What the settings and flags of a Claude Code foretell, before one is started with nobody there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::run_flags::Flags;
use super::stream::Payer;
use crate::claude::host::env;
use crate::claude::settings::{MAX_BYTES, Scope, locations};
use crate::sys::{self, file, paths};

/// The least that lets an agent change files and run tests.
pub const FLAGS_TO_WORK: [&str; 4] = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"];
const MODES_THAT_EDIT: [&str; 3] = ["acceptEdits", "auto", "bypassPermissions"];
const TOOLS_THAT_EDIT: [&str; 4] = ["Edit", "MultiEdit", "NotebookEdit", "Write"];

pub struct Outlook<'a> {
    flags: &'a Flags,
    /// Weakest first.
    layers: Vec<Value>,
}

impl<'a> Outlook<'a> {
    /// With no `claude_dir`, the usual one.
    pub fn of(flags: &'a Flags, claude_dir: Option<&Path>, project: &Path) -> Result<Self> {
        let folder = claude_dir.map(PathBuf::from).or_else(env::config_dir).unwrap_or_default();
        let (mut layers, mut policies) = (Vec::new(), Vec::new());
        for (scope, path) in locations(&folder, project) {
            let Some(mut layer) = read(&path) else { continue };
            if scope == Scope::Project && !is_trusted(claude_dir, project) {
                layer.pointer_mut("/permissions/allow").map(Value::take);
            }
            if scope.is_policy() { &mut policies } else { &mut layers }.push(layer);
        }
        layers.push(flags.settings()?.into());
        layers.extend(policies);
        Ok(Self { flags, layers })
    }

    fn strongest(&self, pointer: &str) -> Option<&Value> {
        self.layers.iter().rev().find_map(|layer| layer.pointer(pointer))
    }

    /// False only if every write would be denied.
    pub fn may_edit(&self) -> bool {
        let default_mode = || self.strongest("/permissions/defaultMode")?.as_str();
        let mode = self.flags.values("--permission-mode").last().or_else(default_mode);
        let listed =
            self.layers.iter().filter_map(|layer| layer.pointer("/permissions/allow")?.as_array());
        let given = ["--allowedTools", "--allowed-tools"]
            .into_iter()
            .flat_map(|name| self.flags.values(name));
        let mut rules = listed
            .flatten()
            .filter_map(Value::as_str)
            .chain(given)
            .flat_map(|rules| rules.split([',', ' ']));
        let edits = |rule: &str| {
            matches!(rule, "Bash" | "Bash(*)")
                || TOOLS_THAT_EDIT.contains(&rule.split('(').next().unwrap_or(rule))
        };
        let has_judge = self.flags.has("--permission-prompt-tool");
        let is_sandboxed = self.strongest("/sandbox/enabled") == Some(&true.into())
            && self.strongest("/sandbox/autoAllowBashIfSandboxed") != Some(&false.into());
        match mode {
            _ if self.flags.has("--dangerously-skip-permissions") => true,
            Some("plan") => false,
            mode => {
                mode.is_some_and(|mode| MODES_THAT_EDIT.contains(&mode))
                    || rules.any(edits)
                    || has_judge
                    || is_sandboxed
            }
        }
    }

    /// `otherwise` is who pays by the environment.
    pub fn payer(&self, otherwise: Payer) -> Payer {
        let text = |pointer: &str| {
            self.strongest(pointer)?.as_str().filter(|it| !it.is_empty()).map(String::from)
        };
        let helper = text("/apiKeyHelper").map(|_| Payer::ApiKey("apiKeyHelper".into()));
        match Payer::by_variables(|name| text(&format!("/env/{name}"))) {
            Payer::Subscription if otherwise == Payer::Subscription => helper.unwrap_or(otherwise),
            Payer::Subscription => otherwise,
            of_settings => of_settings,
        }
    }
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_str(&file::read_text(path, MAX_BYTES).ok()??).ok()
}

/// Until the user has trusted a folder in its dialog, Claude Code ignores its allow rules.
fn is_trusted(claude_dir: Option<&Path>, project: &Path) -> bool {
    let chosen =
        claude_dir.map(PathBuf::from).or_else(|| sys::var(env::CONFIG_DIR).map(PathBuf::from));
    let known = chosen.or_else(paths::home).and_then(|folder| read(&folder.join(".claude.json")));
    let projects = &known.unwrap_or_default()["projects"];
    project
        .ancestors()
        .any(|folder| projects[&*folder.to_string_lossy()]["hasTrustDialogAccepted"] == true)
}
