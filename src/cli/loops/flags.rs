//! A loop's settings as flags, for `loop start` and `run`.

use std::io::Read;

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::cli::Usage;
use crate::loops::Spec;
use crate::loops::request::invalid::Invalid;
use crate::loops::request::setting::{SETTINGS, Shape};
use crate::loops::request::spec::MAX_TASK_BYTES;
use crate::sys::file;

#[derive(clap::Args)]
pub struct LoopFlags {
    /// What to work on; - reads it from stdin
    #[arg(value_name = "TASK")]
    task: Option<String>,
    /// The same as TASK
    #[arg(long = "task", value_name = "TASK", conflicts_with = "task", allow_hyphen_values = true)]
    task_flag: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
}

/// Each key that was given, with its value.
pub struct SettingFlags(Vec<(&'static str, String)>);

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(|setting| {
            let flag = Arg::new(setting.key).long(setting.long_flag()).help(setting.help);
            match (setting.shape, setting.shape.value_name()) {
                (Shape::Repeatable(_), Some(name)) => {
                    flag.value_name(name).action(ArgAction::Append)
                }
                (_, Some(name)) => flag.value_name(name),
                (_, None) => flag.action(ArgAction::Set).num_args(0).default_missing_value("true"),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = SETTINGS.iter().flat_map(|setting| {
            let values = matches.get_many::<String>(setting.key).into_iter().flatten();
            values.map(|value| (setting.key, value.clone()))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl LoopFlags {
    /// Not validated yet, since a resumed loop needs no task.
    pub fn into_spec(self) -> Result<Spec> {
        let task = text_or_stdin(self.task.or(self.task_flag))?;
        Ok(self.settings.into_spec()?.with_task(&task))
    }
}

impl SettingFlags {
    pub fn into_spec(self) -> Result<Spec, Usage> {
        spec_of(self.0)
    }
}

pub fn text_or_stdin(given: Option<String>) -> Result<String> {
    match given.unwrap_or_default() {
        dash if dash == "-" => read_task(),
        text => Ok(text),
    }
}

pub fn spec_of(settings: impl IntoIterator<Item = (&'static str, String)>) -> Result<Spec, Usage> {
    let mut spec = Spec::default();
    settings.into_iter().try_for_each(|(key, value)| spec.set(key, &value))?;
    Ok(spec)
}

impl From<Invalid> for Usage {
    fn from(invalid: Invalid) -> Self {
        Self(invalid.to_string())
    }
}

fn read_task() -> Result<String> {
    // Room for the longest task in UTF-16.
    const MAX_BYTES: usize = 2 * MAX_TASK_BYTES + 2;
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() <= MAX_BYTES, Usage::from(Invalid::TaskTooLarge));
    file::decode_strictly(&bytes).context("cannot read the task on stdin")
}
