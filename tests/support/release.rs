//! The releases of Claude Code that the tests run, fetched with npm on first use.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release(pub &'static str);

impl Release {
    pub const NEW: Self = Self("2.1.358");
    /// Has no `Interrupt` event, and reports no context window.
    pub const OLD: Self = Self("2.1.220");
    /// What NixOS 26.05 ships. It names neither its process nor its turns.
    pub const OLDEST: Self = Self("2.1.187");

    pub fn binary(self) -> PathBuf {
        let cache = std::env::var_os("CLAUDE_HOOKS_TEST_CACHE")
            .map_or_else(|| PathBuf::from(env!("CARGO_TARGET_TMPDIR")), PathBuf::from);
        let cache = std::path::absolute(cache).unwrap();
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let package = format!("@anthropic-ai/claude-code-linux-{arch}");
        let folder = cache.join(format!("cc-{}", self.0));
        let binary = folder.join("node_modules").join(&package).join("claude");

        fs::create_dir_all(&cache).unwrap();
        let lock = File::create(cache.join(format!("cc-{}.lock", self.0))).unwrap();
        lock.lock().unwrap();
        if !binary.exists() {
            // Fetched aside and then renamed, so that a cut-off download is never taken for a whole one.
            let staging = tempfile::tempdir_in(&cache).unwrap();
            let npm = Command::new("npm")
                .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
                .arg(staging.path())
                .arg(format!("{package}@{}", self.0))
                .output()
                .expect("the end-to-end tests need npm, to fetch Claude Code");
            assert!(npm.status.success(), "npm failed:\n{}", String::from_utf8_lossy(&npm.stderr));
            let _ = fs::remove_dir_all(&folder);
            fs::rename(staging.path(), &folder).unwrap();
        }
        lock.unlock().unwrap();
        binary
    }
}

/// Makes the tests `name::new` and `name::old` out of each named `fn(Release)`.
///
/// An old release takes several times the CPU, so `name::old` needs `--include-ignored`. Write
/// `name + old` where that release behaves differently, and it always runs.
#[allow(unused_macros, reason = "only the end-to-end tests use it")]
macro_rules! each_release {
    ($($test:ident $(+ $differs:ident)*),+ $(,)?) => {$(
        mod $test {
            $crate::support::on_release!($test, new);
            $crate::support::on_release!($test, old, $($differs)*);
        }
    )+};
}
pub(crate) use each_release;

/// As [`each_release`], and with `name::oldest`, which `name + oldest` always runs.
#[allow(unused_macros, reason = "only the end-to-end tests use it")]
macro_rules! each_release_and_oldest {
    ($($test:ident $(+ $differs:ident)*),+ $(,)?) => {$(
        mod $test {
            $crate::support::on_release!($test, new);
            $crate::support::on_release!($test, old, $($differs)*);
            $crate::support::on_release!($test, oldest, $($differs)*);
        }
    )+};
}
pub(crate) use each_release_and_oldest;

/// One test on one release. It is ignored unless the list that follows names that release.
#[allow(unused_macros, reason = "only the end-to-end tests use it")]
macro_rules! on_release {
    ($test:ident, new) => { $crate::support::on_release!(@ $test, new NEW); };
    ($test:ident, old, old $($_:ident)?) => { $crate::support::on_release!(@ $test, old OLD); };
    ($test:ident, old, $(oldest)?) => { $crate::support::on_release!(@ $test, old OLD ignore); };
    ($test:ident, oldest, $(old)? oldest) => { $crate::support::on_release!(@ $test, oldest OLDEST); };
    ($test:ident, oldest, $(old)?) => { $crate::support::on_release!(@ $test, oldest OLDEST ignore); };
    (@ $test:ident, $name:ident $release:ident $($ignore:ident)?) => {
        #[test]
        $(#[$ignore = "runs with --include-ignored"])?
        fn $name() {
            super::$test($crate::support::Release::$release);
        }
    };
}
pub(crate) use on_release;
