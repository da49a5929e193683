//! Every setting: its key, type, default, and who may set it.

use std::path::PathBuf;

use serde_json::Value;

use super::value::{Count, Delay, Effort, Folder, Setting, Timeout};

/// Which files may set a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The system's and the user's files.
    Host,
    /// A project's file too.
    Project,
    /// A project's file too, but only once it is trusted.
    Command,
}

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr, $scope:ident;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        pub const KEYS: &[(&str, Scope)] = &[$(($key, Scope::$scope),)*];

        impl Settings {
            /// On a bad value, returns what was expected instead.
            pub(super) fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
                match key {
                    $($key => self.$field = Setting::read(value)?,)*
                    _ => return Err("no such key".into()),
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
    "loop.enable" => loop_enable: bool = true, Project;
    "loop.default_max" => default_max: Count<1, 100_000> = Count(50), Project;
    "loop.hard_max" => hard_max: Count<1, 100_000> = Count(200), Project;
    "loop.stall_rounds" => stall_rounds: Count<2, 100> = Count(3), Project;
    "loop.stale_after" => stale_after: Timeout = Timeout::secs(7200), Project;
    "loop.check_timeout" => check_timeout: Timeout = Timeout::secs(600), Project;
    "optional_skill_name" => skill_name: String = String::new(), Project;
    "optional_skill_path" => skill_path: String = String::new(), Project;
    "extra_continuation_guidance" => guidance: String = String::new(), Project;
    "hooks.stop_timeout_seconds" => stop_timeout: Timeout = Timeout::secs(2700), Project;

    "goal.confirm_model" => confirm_model: String = "opus".into(), Project;
    "goal.confirm_reasoning_effort" => confirm_effort: Option<Effort> = Some(Effort::High), Project;
    "goal.confirm_command" => confirm_command: String = String::new(), Command;
    "goal.timeout_seconds" => review_timeout: Timeout = Timeout::secs(2400), Project;
    "goal.max_output_bytes" => review_output_bytes: Count<1, 16_777_216> = Count(12_000), Project;
    "goal.interpret_model" => interpret_model: String = "haiku".into(), Project;
    "goal.interpret_reasoning_effort" => interpret_effort: Option<Effort> = Some(Effort::Low), Project;
    "goal.interpret_timeout_seconds" => interpret_timeout: Timeout = Timeout::secs(120), Project;

    "pre_loop_continue.command" => pre_loop_command: String = String::new(), Command;
    "pre_loop_continue.cwd" => pre_loop_cwd: Folder = Folder::SessionCwd, Project;
    "pre_loop_continue.timeout_seconds" => pre_loop_timeout: Timeout = Timeout::secs(60), Project;
    "pre_loop_continue.max_output_bytes" => pre_loop_output_bytes: Count<1, 16_777_216> = Count(12_000), Project;

    "trust.project_commands" => project_commands: bool = true, Host;

    "snapshot.enable" => snapshot_enable: bool = true, Project;
    "snapshot.digest_chars" => digest_chars: Count<500, 9000> = Count(4000), Project;
    "snapshot.keep" => snapshot_keep: Count<1, 1000> = Count(20), Project;

    "handoff.enable" => handoff_enable: bool = true, Host;
    "handoff.after" => handoff_after: Option<Delay> = None, Host;
    "handoff.min_context_tokens" => handoff_min_tokens: Count<0, 100_000_000> = Count(20_000), Host;
    "handoff.headless" => handoff_headless: bool = false, Host;
    "handoff.restore_on_clear" => restore_on_clear: bool = true, Host;

    "status.enable" => status_enable: bool = true, Host;
    "status.dir" => status_dir: Option<PathBuf> = None, Host;

    "state.keep_days" => keep_days: Count<1, 3650> = Count(30), Host;
}
