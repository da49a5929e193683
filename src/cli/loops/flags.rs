//! A loop's settings as flags, for `loop start` and `run`.

use anyhow::{Result, bail, ensure};

use crate::cli::Usage;
use crate::config::Settings;
use crate::loops::Spec;
use crate::loops::control::Caller;
use crate::loops::spec::MAX_TASK_BYTES;
use crate::loops::wording::user;

#[derive(clap::Args)]
pub struct LoopFlags {
    /// What to work on; - reads it from stdin
    #[arg(value_name = "TASK", required_unless_present = "task_flag")]
    task: Option<String>,
    /// The same as TASK
    #[arg(long = "task", value_name = "TASK", conflicts_with = "task", allow_hyphen_values = true)]
    task_flag: Option<String>,
    /// The loop's name [default: the task's first words]
    #[arg(long)]
    name: Option<String>,
    /// What counts as done
    #[arg(long, value_name = "TEXT")]
    criteria: Option<String>,
    /// A shell command that must exit 0
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// What an independent reviewer must confirm; "" means the task
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
    /// The most continuations [default: 50 after the floors are met]
    #[arg(long, value_name = "N")]
    max: Option<String>,
    /// Do not finish sooner than this, such as 1h30m
    #[arg(long, value_name = "DURATION")]
    min: Option<String>,
    /// Do not finish in fewer rounds
    #[arg(long, value_name = "N")]
    rounds: Option<String>,
    /// Start no round later than this
    #[arg(long, value_name = "DURATION")]
    deadline: Option<String>,
    /// The reviewer's model
    #[arg(long, value_name = "MODEL")]
    confirm_model: Option<String>,
    /// The reviewer's effort: low, medium, high, xhigh or max
    #[arg(long, value_name = "EFFORT")]
    confirm_reasoning_effort: Option<String>,
}

impl LoopFlags {
    pub fn into_spec(self, settings: &Settings) -> Result<Spec> {
        ensure!(settings.loop_enable, user::SWITCHED_OFF);
        if self.check.is_some() && Caller::detect() == Caller::Agent {
            bail!(
                "only the user can set a check, as it runs with no permission prompt: type /persist <task> --check \"…\""
            );
        }
        let task = match self.task.or(self.task_flag).unwrap_or_default() {
            dash if dash == "-" => read_task()?,
            task => task,
        };
        let mut spec = Spec { task, ..Spec::default() };
        for (key, value) in [
            ("name", self.name),
            ("criteria", self.criteria),
            ("check", self.check),
            ("goal", self.goal),
            ("max", self.max),
            ("min", self.min),
            ("rounds", self.rounds),
            ("deadline", self.deadline),
            ("confirm_model", self.confirm_model),
            ("confirm_reasoning_effort", self.confirm_reasoning_effort),
        ] {
            if let Some(value) = value {
                spec.set(key, &value).map_err(Usage)?;
            }
        }
        spec.validate(settings).map_err(Usage)?;
        Ok(spec)
    }
}

/// Reads a little past the limit, so that validation refuses the task and nothing is cut.
fn read_task() -> Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::io::stdin().take(2 * MAX_TASK_BYTES as u64 + 8).read_to_end(&mut bytes)?;
    Ok(crate::sys::file::decode(&bytes))
}
