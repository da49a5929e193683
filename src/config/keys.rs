//! Every setting: its key, type, default, who may set it, and which way is looser.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use self::Looser::{Different, Higher, Lower, Shorter};
use self::Scope::{Command, Host, Project, Trusted};
use super::hours::Hours;
use super::value::{
    Count, Delay, Effort, Folder, Patience, Percent, Setting, Timeout, Tokens, Unfit, Words,
};

/// Which files may set a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The system's and the user's files.
    Host,
    /// A project's file too. Until it is trusted, it cannot loosen what another file has set.
    Project(Looser),
    /// A project's file too, but only once it is trusted. Any other value counts as looser.
    Command,
    /// As `Command`, for a key that names no command.
    Trusted,
}

/// Which new values loosen a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Looser {
    /// A larger number, a longer time, no limit, or on in place of off.
    Higher,
    /// A shorter time, or off in place of on.
    Lower,
    /// A list that lacks an item of the old one.
    Shorter,
    /// Any other value: it drops an instruction, or picks a weaker or a costlier judge.
    Different,
}

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr, $scope:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// The keys that the system's file locks.
            pub locked: Vec<&'static str>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* locked: Vec::new() }
            }
        }

        const KEYS: &[(&str, Scope)] = &[$(($key, $scope),)*];

        impl Settings {
            pub(super) fn set(&mut self, key: &str, value: &Value) -> Result<(), Unfit> {
                match key {
                    $($key => self.$field = Setting::read(value)?,)*
                    _ => return Err(Unfit::NoSuchKey),
                }
                Ok(())
            }

            pub fn get(&self, key: &str) -> Value {
                match key {
                    $($key => self.$field.show(),)*
                    _ => Value::Null,
                }
            }
        }
    };
}

settings! {
    "loop.enable" => loop_enable: bool = true, Project(Higher);
    "loop.default_max" => default_max: Count<1, 100_000> = Count(50), Project(Higher);
    "loop.hard_max" => hard_max: Count<1, 100_000> = Count(200), Project(Higher);
    "loop.stall_rounds" => stall_rounds: Count<2, 100> = Count(3), Project(Higher);
    "loop.stale_after" => stale_after: Timeout = Timeout::secs(7200), Project(Higher);
    "loop.check" => check: String = String::new(), Command;
    "loop.check_timeout" => check_timeout: Timeout = Timeout::secs(600), Project(Higher);
    "loop.protect" => protect: Vec<String> = Vec::new(), Project(Shorter);
    "loop.protect_tests" => protect_tests: bool = false, Project(Lower);
    "loop.allow_test_changes" => allow_test_changes: bool = false, Trusted;
    "loop.replay" => replay: bool = true, Trusted;
    "loop.budget" => budget: Option<Tokens> = None, Project(Higher);
    "loop.reserve" => reserve: Option<Percent> = None, Host;
    "loop.extra_usage" => extra_usage: bool = false, Host;
    "loop.away" => away: bool = false, Trusted;
    "loop.away_after" => away_after: Delay = Delay::secs(300), Project(Lower);
    "loop.retry_after" => retry_after: Delay = Delay::secs(60), Project(Lower);
    "loop.retry_for" => retry_for: Patience = Patience(Duration::from_secs(43_200)), Project(Higher);
    "optional_skill_name" => skill_name: String = String::new(), Project(Different);
    "optional_skill_path" => skill_path: String = String::new(), Project(Different);
    "extra_continuation_guidance" => guidance: String = String::new(), Project(Different);
    "hooks.stop_timeout_seconds" => stop_timeout: Timeout = Timeout::secs(2700), Project(Higher);

    "goal.confirm_model" => confirm_model: String = "opus".into(), Project(Different);
    "goal.confirm_reasoning_effort" => confirm_effort: Option<Effort> = Some(Effort::High), Project(Different);
    "goal.confirm_command" => confirm_command: String = String::new(), Command;
    "goal.timeout_seconds" => review_timeout: Timeout = Timeout::secs(2400), Project(Higher);
    "goal.max_output_bytes" => review_output_bytes: Count<1, 16_777_216> = Count(12_000), Project(Higher);
    "goal.interpret_model" => interpret_model: String = "haiku".into(), Project(Different);
    "goal.interpret_reasoning_effort" => interpret_effort: Option<Effort> = Some(Effort::Low), Project(Different);
    "goal.interpret_timeout_seconds" => interpret_timeout: Timeout = Timeout::secs(120), Project(Higher);

    "pre_loop_continue.command" => pre_loop_command: String = String::new(), Command;
    "pre_loop_continue.cwd" => pre_loop_cwd: Folder = Folder::SessionCwd, Project(Different);
    "pre_loop_continue.timeout_seconds" => pre_loop_timeout: Timeout = Timeout::secs(60), Project(Higher);
    "pre_loop_continue.max_output_bytes" => pre_loop_output_bytes: Count<1, 16_777_216> = Count(12_000), Project(Higher);

    "queue.hours" => queue_hours: Option<Hours> = None, Host;
    "queue.deadline" => queue_deadline: Timeout = Timeout::secs(14_400), Project(Higher);
    "queue.setup" => queue_setup: String = String::new(), Command;
    "queue.wrapper" => queue_wrapper: Words = Words(Vec::new()), Command;
    "queue.claude_args" => queue_claude_args: Words = Words(Vec::new()), Host;

    "trust.project_commands" => project_commands: bool = true, Host;

    "snapshot.enable" => snapshot_enable: bool = true, Project(Higher);
    "snapshot.digest_chars" => digest_chars: Count<500, 9000> = Count(4000), Project(Higher);
    "snapshot.keep" => snapshot_keep: Count<1, 1000> = Count(20), Project(Higher);

    "handoff.enable" => handoff_enable: bool = true, Host;
    "handoff.after" => handoff_after: Option<Delay> = None, Host;
    "handoff.min_context_tokens" => handoff_min_tokens: Count<0, 100_000_000> = Count(20_000), Host;
    "handoff.headless" => handoff_headless: bool = false, Host;
    "handoff.restore_on_clear" => restore_on_clear: bool = true, Host;

    "status.enable" => status_enable: bool = true, Host;
    "status.dir" => status_dir: Option<PathBuf> = None, Host;
    "status.details" => status_details: bool = false, Host;

    "notify.command" => notify_command: String = String::new(), Host;
    "notify.after" => notify_after: Delay = Delay::secs(60), Host;
    "notify.terminal" => notify_terminal: bool = true, Host;

    "state.keep_days" => keep_days: Count<1, 3650> = Count(30), Host;
}

impl Settings {
    /// Whether `value` would take effect for `key`, and be looser than the value that it has now.
    pub(super) fn is_loosened_by(&self, key: &str, value: &Value) -> bool {
        let mut changed = self.clone();
        if self.locked.contains(&key) || changed.set(key, value).is_err() {
            return false;
        }
        let (old, new) = (self.get(key), changed.get(key));
        let rank =
            |value: &Value| value.as_u64().or(value.as_bool().map(u64::from)).unwrap_or(u64::MAX);
        match row_of(key) {
            Some((_, Project(Higher))) => rank(&new) > rank(&old),
            Some((_, Project(Lower))) => rank(&new) < rank(&old),
            Some((_, Project(Shorter))) => {
                items(&old).iter().any(|item| !items(&new).contains(item))
            }
            Some((_, Project(Different) | Command | Trusted)) => new != old,
            Some((_, Host)) | None => false,
        }
    }

    /// For a list: the items that it has now, and then those that `value` adds.
    pub(super) fn extended_by(&self, key: &str, value: &Value) -> Option<Value> {
        let mut changed = self.clone();
        changed.set(key, value).ok()?;
        let (old, new) = (self.get(key), changed.get(key));
        let old = old.as_array()?;
        let added: Vec<_> = items(&new).iter().filter(|item| !old.contains(item)).collect();
        (!added.is_empty()).then(|| old.iter().chain(added).cloned().collect())
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn all() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|(key, _)| *key)
}

/// The keys that switch a whole feature on or off.
pub fn switches() -> impl Iterator<Item = &'static str> {
    all().filter(|key| key.ends_with(".enable"))
}

/// The table's row for `key`.
pub(super) fn row_of(key: &str) -> Option<(&'static str, Scope)> {
    KEYS.iter().copied().find(|(known, _)| *known == key)
}
