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

/// Makes a test per release out of each named `fn(Release)`: `name::new` and `name::old`.
///
/// After `old_on_request:`, the second needs `--include-ignored`. Each start of Claude Code takes
/// seconds of CPU, so that is for tests of what seldom differs between releases.
#[allow(unused_macros, reason = "only the end-to-end tests use it")]
macro_rules! each_release {
    (old_on_request: $($test:ident),+ $(,)?) => {
        $($crate::support::each_release!(@one $test #[ignore = "runs with --include-ignored"]);)+
    };
    ($($test:ident),+ $(,)?) => {
        $($crate::support::each_release!(@one $test);)+
    };
    (@one $test:ident $(#[$on_old:meta])?) => {
        mod $test {
            #[test]
            fn new() {
                super::$test($crate::support::Release::NEW);
            }

            #[test]
            $(#[$on_old])?
            fn old() {
                super::$test($crate::support::Release::OLD);
            }
        }
    };
}
pub(crate) use each_release;

/// As [`each_release`], and with `oldest::name`.
#[allow(unused_macros, reason = "only the end-to-end tests use it")]
macro_rules! each_release_and_oldest {
    (old_on_request: $($test:ident),+ $(,)?) => {
        $crate::support::each_release!(old_on_request: $($test),+);
        $crate::support::each_release_and_oldest!(@oldest $($test),+);
    };
    ($($test:ident),+ $(,)?) => {
        $crate::support::each_release!($($test),+);
        $crate::support::each_release_and_oldest!(@oldest $($test),+);
    };
    (@oldest $($test:ident),+) => {
        mod oldest {$(
            #[test]
            fn $test() {
                super::$test($crate::support::Release::OLDEST);
            }
        )+}
    };
}
pub(crate) use each_release_and_oldest;
