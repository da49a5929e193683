//! Which layers there are, in what order, and what each may set.

use std::cell::LazyCell;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::file::{self, Assignment};
use super::keys::{self, Scope};
use super::{Config, DISABLE_VARIABLE, Loss, Origin, Problem, trust};
use crate::sys::{self, paths};
use crate::text;
use crate::text::encoding::Decoded;

const PROJECT_FILES: [&str; 2] = ["claude-hooks.toml", "cc-loop.toml"];
/// A file that is not a config file at all would have one problem a line.
const MAX_PROBLEMS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    System,
    User,
    Project,
}

/// Why a file may not set a key, whatever its value.
enum Refusal<'a> {
    Unknown(&'a str),
    NotForProjects(&'a str),
    CommandsForbidden(&'a str),
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(key) => f.write_str(&unknown_key(key)),
            Self::NotForProjects(key) => {
                write!(
                    f,
                    "`{key}` is ignored: only your own config file or the system's can set it"
                )
            }
            Self::CommandsForbidden(key) => write!(
                f,
                "`{key}` is skipped: trust.project_commands forbids commands in a project's file"
            ),
        }
    }
}

/// The nearest project file from `cwd` up to the top of the project that `root` is in.
pub fn project_file(cwd: &Path, root: &Path) -> Option<PathBuf> {
    let (cwd, root) = (&*paths::in_users_checkout(cwd), &*paths::in_users_checkout(root));
    // Claude Code may have been started in a subfolder.
    let top = paths::workspace_root(root);
    let start = if cwd.starts_with(root) { cwd } else { root };
    start
        .ancestors()
        .take_while(|folder| folder.starts_with(&top))
        .flat_map(|folder| PROJECT_FILES.map(|name| folder.join(name)))
        .find(|path| path.symlink_metadata().is_ok())
}

impl Config {
    /// All layers, as a session in `cwd` sees them.
    pub fn load(claude_dir: Option<&Path>, cwd: &Path, root: &Path) -> Self {
        Self::merge(claude_dir, project_file(cwd, root))
    }

    /// All layers, with this file as the project's.
    pub fn load_with(claude_dir: Option<&Path>, project_file: &Path) -> Self {
        Self::merge(claude_dir, Some(project_file.into()))
    }

    /// All layers but a project's.
    pub fn load_host(claude_dir: Option<&Path>) -> Self {
        Self::merge(claude_dir, None)
    }

    /// One file by itself, by the rules for a project's file if it is named like one.
    pub fn check(path: &Path) -> Self {
        let mut config = Self::default();
        let in_project = is_named_as_project_file(path);
        if !path.exists() {
            config.report(at(path, None), Loss::HostFile, "no such file".into());
        }
        config.apply_file(path, if in_project { Layer::Project } else { Layer::System });
        config
    }

    /// Whether the value of `key` comes from a project's file that the user has not trusted.
    pub fn is_from_untrusted_project(&self, key: &str) -> bool {
        let Origin::File { path, .. } = self.origin(key) else { return false };
        let content = || sys::file::read(path, file::MAX_BYTES).ok().flatten().unwrap_or_default();
        is_named_as_project_file(path) && !trust::is_trusted(path, &content())
    }

    fn merge(claude_dir: Option<&Path>, project: Option<PathBuf>) -> Self {
        let mut config = Self::default();
        let cc_loop = claude_dir.map(|folder| folder.join("cc-loop/config.toml"));
        for (path, layer) in [
            (Some(paths::system_config()), Layer::System),
            (cc_loop, Layer::User),
            (paths::user_config(), Layer::User),
            (project, Layer::Project),
        ] {
            if let Some(path) = path {
                config.apply_file(&path, layer);
            }
        }
        config.apply_environment();
        config
    }

    fn apply_file(&mut self, path: &Path, layer: Layer) {
        let loss = match layer {
            Layer::Project => Loss::ProjectFile,
            _ => Loss::HostFile,
        };
        let mut skip = |line, why: &str| {
            self.report(at(path, line), loss, format!("{why}; the file is ignored"));
        };
        let content = match sys::file::read(path, file::MAX_BYTES) {
            Ok(Some(content)) => content,
            Ok(None) => return,
            Err(error) => return skip(None, &error.to_string()),
        };
        let decoded = Decoded::new(&content);
        let assignments = match file::parse(&decoded.text()) {
            Ok(assignments) => assignments,
            Err(error) => return skip(Some(error.line), &error.message),
        };
        let (locks, assignments): (Vec<_>, Vec<_>) =
            assignments.into_iter().partition(|assignment| assignment.key == "locked");
        let is_lossy = decoded.loss().is_some();
        let is_garbled =
            |value: &Value| is_lossy && value.to_string().contains(char::REPLACEMENT_CHARACTER);
        let is_trusted =
            LazyCell::new(|| layer != Layer::Project || trust::is_trusted(path, &content));
        let set_by_earlier_files: Vec<_> = self.origins.iter().map(|(key, _)| *key).collect();
        for Assignment { key, value, line } in &assignments {
            let origin = at(path, Some(*line));
            match self.admit(key, layer) {
                Err(refusal) => self.report(origin, Loss::Ignored, refusal.to_string()),
                Ok((key, _)) if is_garbled(value) => {
                    self.report(origin, Loss::Value(key), format!("`{key}`: {}", file::not_utf8()));
                }
                Ok((key, Scope::Command)) if value != "" && !*is_trusted => {
                    self.skipped_commands.push(key);
                    self.untrusted = Some(path.into());
                }
                Ok((key, scope))
                    if (scope == Scope::Trusted || set_by_earlier_files.contains(&key))
                        && self.settings.is_loosened_by(key, value)
                        && !*is_trusted =>
                {
                    if let Some(extended) = self.settings.extended_by(key, value) {
                        self.set(key, &extended, origin.clone());
                    }
                    self.report(origin, Loss::Untrusted, self.why_it_stays(key));
                }
                Ok((key, _)) => self.set(key, value, origin),
            }
        }
        for assignment in locks {
            self.lock(&assignment.value, layer, &at(path, Some(assignment.line)));
        }
    }

    /// The table's row for `key`, if this layer may set it.
    fn admit<'a>(&self, key: &'a str, layer: Layer) -> Result<(&'static str, Scope), Refusal<'a>> {
        let row = keys::row_of(key).ok_or(Refusal::Unknown(key))?;
        match (layer, row.1) {
            (Layer::Project, Scope::Host) => Err(Refusal::NotForProjects(key)),
            (Layer::Project, Scope::Command) if !self.settings.project_commands => {
                Err(Refusal::CommandsForbidden(key))
            }
            _ => Ok(row),
        }
    }

    fn why_it_stays(&self, key: &str) -> String {
        format!(
            "`{key}` stays {}: a project's file cannot loosen your own or the system's setting \
             until you trust it. Read it, then type /persist trust or run `claude-hooks trust`",
            self.settings.describe(key)
        )
    }

    fn set(&mut self, key: &'static str, value: &Value, origin: Origin) {
        if self.is_locked(key) {
            if self.settings.get(key) != *value {
                let why = format!("`{key}` is ignored: the system's config locks it");
                self.report(origin, Loss::Ignored, why);
            }
            return;
        }
        match self.settings.set(key, value) {
            Ok(()) => self.origins.push((key, origin)),
            Err(unfit) => self.report(origin, Loss::Value(key), format!("`{key}`: {unfit}")),
        }
    }

    fn lock(&mut self, list: &Value, layer: Layer, origin: &Origin) {
        let names: Option<Vec<&str>> =
            list.as_array().and_then(|names| names.iter().map(Value::as_str).collect());
        let (Some(names), Layer::System) = (names, layer) else {
            let why = "`locked` must be a list of keys, in the system's config";
            return self.report(origin.clone(), Loss::Ignored, why.into());
        };
        for name in names.into_iter().map(file::normalize) {
            let covers = |key: &&str| *key == name || key.split('.').next() == Some(&name);
            let before = self.settings.locked.len();
            self.settings.locked.extend(keys::all().filter(covers));
            if self.settings.locked.len() == before {
                self.report(origin.clone(), Loss::Ignored, unknown_key(&name));
            }
        }
    }

    fn apply_environment(&mut self) {
        const AFTER: &str = "CC_HANDOFF_AFTER_SEC";
        if let Some(delay) = sys::var(AFTER) {
            self.set("handoff.after", &delay.into(), Origin::Variable(AFTER));
        }
        if sys::flag(DISABLE_VARIABLE) {
            for key in keys::switches() {
                if !self.is_locked(key) {
                    self.set(key, &false.into(), Origin::Variable(DISABLE_VARIABLE));
                }
            }
        }
    }

    fn report(&mut self, origin: Origin, loss: Loss, message: String) {
        if self.problems.len() < MAX_PROBLEMS || loss != Loss::Ignored {
            self.problems.push(Problem { origin, message: text::one_line(&message, 300), loss });
        }
    }
}

fn is_named_as_project_file(path: &Path) -> bool {
    PROJECT_FILES.iter().any(|name| path.ends_with(name))
}

fn at(path: &Path, line: Option<usize>) -> Origin {
    let path = path.into();
    Origin::File { path, line }
}

fn unknown_key(unknown: &str) -> String {
    // The right name under the wrong heading is the commonest slip, and many edits away.
    let name = |key: &str| key.rsplit('.').next().map(String::from);
    let same_name = keys::all().filter(|key| name(key) == name(unknown));
    let nearest = text::nearest(unknown, same_name).or_else(|| text::nearest(unknown, keys::all()));
    let nearest = nearest.map_or("", |(key, _)| key);
    let unknown = text::clip(unknown, 80);
    format!("unknown key `{unknown}`; the nearest is `{nearest}`")
}
