//! Which Claude Code is installed.

use std::fmt;
use std::io::ErrorKind;
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sys::child::{self, Keep, Limits};
use crate::sys::paths;

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u32; 3]);

impl Version {
    /// The oldest release that the tests run. It knows every event that has no `since`.
    pub const OLDEST_TESTED: Self = Self([2, 1, 187]);

    /// Before this release, a Stop hook's context does not continue the turn, so no loop works.
    pub const OLDEST_WORKING: Self = Self([2, 1, 163]);

    /// The version of the `claude` on the PATH.
    pub fn ask() -> anyhow::Result<Self> {
        let mut command = Command::new("claude");
        command.arg("--version");
        let limits = Limits { timeout: PATIENCE, keep: Keep::End(4096), abort: None };
        let answer = child::run(command, b"", &limits).map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("there is no `claude` on the PATH"),
            _ => anyhow!("cannot run `claude`: {error}"),
        })?;
        ensure!(answer.succeeded(), "`claude --version` {}", answer.failure());
        Self::find_in(&answer.stdout_text()).context("`claude --version` printed no version")
    }

    /// A version manager's shim may print lines of its own, with versions of its own.
    fn find_in(output: &str) -> Option<Self> {
        let line = output.lines().find(|line| line.contains("(Claude Code)"));
        line.unwrap_or(output).parse().ok()
    }
}

/// Advice that fits this host, as an imperative clause with no full stop.
pub fn how_to_get_newer() -> &'static str {
    if is_managed_by_nix() {
        "update nixpkgs (`nix flake update` or `nix-channel --update`) and switch, \
         or take `claude-code` from nixos-unstable"
    } else {
        "run `npm install -g @anthropic-ai/claude-code`"
    }
}

/// Whether the host is NixOS, or this binary came from Nix.
pub fn is_managed_by_nix() -> bool {
    paths::etc().join("NIXOS").exists()
        || std::env::current_exe().is_ok_and(|binary| binary.starts_with("/nix/store"))
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a version such as 2.1.358")]
pub struct NotAVersion;

impl FromStr for Version {
    type Err = NotAVersion;

    /// Reads `2.1.358`, `v2.1.358-beta` or `2.1.358 (Claude Code)`. `2.1` is the first of its kind.
    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        let bare = text.trim().trim_start_matches(['v', 'V']);
        let numbers = bare.split(|c: char| c.is_whitespace() || c == '-' || c == '+').next();
        numbers
            .and_then(|numbers| {
                numbers.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()
            })
            .and_then(|parts| match parts[..] {
                [major, minor] => Some(Self([major, minor, 0])),
                [major, minor, patch] => Some(Self([major, minor, patch])),
                _ => None,
            })
            .ok_or(NotAVersion)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Version;

    #[test]
    fn a_shims_own_lines_are_passed_over() {
        let output = "20.1.0 is now in use\r\n2.1.358 (Claude Code)\r\n";
        assert_eq!(Version::find_in(output), Some(Version([2, 1, 358])));
    }

    #[test]
    fn only_two_or_three_numbers_make_a_version() {
        for text in ["", "2", "2.1.3.4", "2.1.x", "latest", "2.1.99999999999"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_version_reads_back_however_it_is_dressed(
            numbers: [u32; 3],
            before in " ?[vV]?",
            after in r"(|-beta\.1|\+build| \(Claude Code\))\r?\n?",
        ) {
            let version = Version(numbers);
            prop_assert_eq!(format!("{before}{version}{after}").parse(), Ok(version));
        }

        #[test]
        fn whatever_is_accepted_reads_back(text in r"[0-9.v +é-]{0,12}") {
            if let Ok(version) = text.parse::<Version>() {
                prop_assert_eq!(version.to_string().parse(), Ok(version));
            }
        }
    }
}
