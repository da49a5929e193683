//! A real repository in a temporary folder, for tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct TestRepository {
    folder: TempDir,
    pub root: PathBuf,
}

impl TestRepository {
    /// A plain folder, until `git init` is run in it.
    pub fn outside_git(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let repository = Self { folder, root };
        files.iter().for_each(|(path, content)| repository.write(path, content));
        repository
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self::outside_git(files);
        // The code under test reads the developer's own config, which these outweigh.
        repository.sh(
            "git init -qb main; git config core.excludesFile /dev/null; git config core.autocrlf false
             git add -A; git commit -qm start --allow-empty",
        );
        repository
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.root.with_file_name(name)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Runs `script` in the root, with none of the user's git config.
    pub fn sh(&self, script: &str) -> String {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(&self.root).env_clear();
        sh.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        for role in ["AUTHOR", "COMMITTER"] {
            sh.env(format!("GIT_{role}_NAME"), "A B").env(format!("GIT_{role}_EMAIL"), "a@b");
        }
        let output = sh.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }
}
