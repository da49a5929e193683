//! A throw-away home, `/etc` and git project, with an environment that leads nowhere else.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use super::{Output, Session, run};

pub const BINARY: &str = env!("CARGO_BIN_EXE_claude-hooks");

/// Writes a file, and the folders that lead to it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    path.to_owned()
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    match fs::read_to_string(&path) {
        Ok(text) => text,
        Err(error) => panic!("cannot read {}: {error}", path.as_ref().display()),
    }
}

/// Clones share the folders, and each has its own environment.
#[derive(Clone)]
pub struct Home {
    /// The `claude-hooks` that its commands and hooks run.
    pub binary: PathBuf,
    root: Arc<TempDir>,
    env: BTreeMap<String, OsString>,
}

impl Home {
    pub fn new() -> Self {
        let temp = std::env::temp_dir().canonicalize().unwrap();
        let root = Arc::new(TempDir::with_prefix_in("hooks-", temp).unwrap());
        let mut home = Self { binary: BINARY.into(), root, env: BTreeMap::new() };
        for folder in ["bin", "etc", "home", "project", "run", "tmp"] {
            fs::create_dir(home.root().join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(BINARY, home.bin().join("claude-hooks")).unwrap();
        for (name, folder) in [
            ("HOME", "home"),
            ("TMPDIR", "tmp"),
            ("TMUX_TMPDIR", "tmp"),
            ("XDG_RUNTIME_DIR", "run"),
            ("CLAUDE_HOOKS_SYSTEM_DIR", "etc"),
            ("CLAUDE_HOOKS_JOURNAL_SOCKET", "no-journal"),
        ] {
            home.set_env(name, home.root().join(folder));
        }
        home.set_env(
            "PATH",
            search_path(home.root(), &std::env::var_os("PATH").unwrap_or_default()),
        );
        home.set_env("USER", "tester");
        home.set_env("LANG", "C.UTF-8");
        home.set_env("TZ", "UTC");
        home.set_env("GIT_CONFIG_NOSYSTEM", "1");
        write(home.dir().join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.org\n");
        home.sh(
            "git init -q --template= -b trunk && git commit -q --allow-empty -m 'First commit'",
        );
        home
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn remove_env(&mut self, name: &str) {
        self.env.remove(name);
    }

    /// The same home, with one more variable.
    pub fn with_env(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut home = self.clone();
        home.set_env(name, value);
        home
    }

    /// Holds all the other folders.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// `$HOME`.
    pub fn dir(&self) -> PathBuf {
        self.root().join("home")
    }

    /// A git repository with one empty commit on `trunk`. Commands start here.
    pub fn project(&self) -> PathBuf {
        self.root().join("project")
    }

    /// What the binary uses in place of `/etc`.
    pub fn etc(&self) -> PathBuf {
        self.root().join("etc")
    }

    /// First on the PATH.
    pub fn bin(&self) -> PathBuf {
        self.root().join("bin")
    }

    pub fn claude_dir(&self) -> PathBuf {
        self.dir().join(".claude")
    }

    pub fn state(&self) -> PathBuf {
        self.dir().join(".local/state/claude-hooks")
    }

    pub fn user_config(&self, toml: &str) -> PathBuf {
        write(self.dir().join(".config/claude-hooks/config.toml"), toml)
    }

    pub fn system_config(&self, toml: &str) -> PathBuf {
        write(self.etc().join("claude-hooks/config.toml"), toml)
    }

    pub fn project_config(&self, toml: &str) -> PathBuf {
        self.project_file("claude-hooks.toml", toml)
    }

    pub fn project_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        write(self.project().join(name), content)
    }

    /// Puts a shell script on the PATH.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.bin().join(name);
        // A child writes it: were it open here while another test forks, running it would fail with ETXTBSY.
        let mut writer = self.command("sh");
        writer.args(["-c", r#"rm -f "$0" && cat > "$0" && chmod +x "$0""#]).arg(&path);
        run(&mut writer, format!("#!/bin/sh\n{body}\n")).success();
        path
    }

    /// Any program, in the project and with this home's environment alone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.project());
        command
    }

    /// Runs a shell line that must succeed, and gives its stdout.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        run(self.command("sh").args(["-c", line]), "").success()
    }

    /// Runs `claude-hooks`.
    pub fn run(&self, args: &[&str]) -> Output {
        run(self.command(&self.binary).args(args), "")
    }

    /// Runs `claude-hooks`, which must succeed, and gives its stdout.
    #[track_caller]
    pub fn text(&self, args: &[&str]) -> String {
        self.run(args).success()
    }

    /// Runs `claude-hooks` with `--json` added, which must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let output = self.run(&[args, &["--json"]].concat());
        output.clone().success();
        output.json()
    }

    /// A made-up session that has sent its `SessionStart`.
    #[track_caller]
    pub fn session(&self) -> Session {
        let session = Session::new(self);
        session.start("startup");
        session
    }
}

/// `root`'s `bin`, then the developer's tools, but never their own Claude Code or claude-hooks.
/// A folder that holds either, as a Nix profile does, gives way to one of links to all the rest.
pub fn search_path(root: &Path, inherited: &OsStr) -> OsString {
    const HIDDEN: [&str; 2] = ["claude", "claude-hooks"];
    let without_hidden = |(index, folder): (usize, PathBuf)| {
        if HIDDEN.iter().all(|name| !folder.join(name).exists()) {
            return folder;
        }
        let links = root.join(format!("tools-{index}"));
        fs::create_dir_all(&links).unwrap();
        for tool in fs::read_dir(std::path::absolute(folder).unwrap()).unwrap().flatten() {
            let link = links.join(tool.file_name());
            if HIDDEN.iter().all(|name| tool.file_name() != *name) && !link.is_symlink() {
                std::os::unix::fs::symlink(tool.path(), link).unwrap();
            }
        }
        links
    };
    let tools = std::env::split_paths(inherited).enumerate().map(without_hidden);
    std::env::join_paths(std::iter::once(root.join("bin")).chain(tools)).unwrap()
}
