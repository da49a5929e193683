use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{Globals, current_dir, output};
use crate::config::{Config, keys};
use crate::loops::request;
use crate::text::table::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every setting in force here, and where its value came from
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Fail if a file has an error or an unknown key
    Check {
        /// The file [default: all that are in force here]
        file: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    match command {
        Command::Show { json } => show(&globals.config(&current_dir()?), json),
        Command::Check { file: Some(file), json } => check(&Config::check(&file), json),
        Command::Check { file: None, json } => check(&globals.config(&current_dir()?), json),
    }
}

fn problems(config: &Config) -> Vec<String> {
    let mistakes = config.problems.iter().filter(|problem| problem.is_mistake());
    mistakes.map(ToString::to_string).chain(request::bad_globs(config)).collect()
}

/// The settings that wait for the user's trust.
fn warnings(config: &Config) -> Vec<String> {
    let waiting = config.problems.iter().filter(|problem| !problem.is_mistake());
    waiting.map(ToString::to_string).collect()
}

fn show(config: &Config, json: bool) -> Result<ExitCode> {
    let keys = keys::all();
    if json {
        let describe = |key| {
            let (value, origin) = (config.settings.get(key), config.origin(key).to_string());
            json!({ "value": value, "origin": origin, "locked": config.is_locked(key) })
        };
        let settings: Map<String, Value> = keys.map(|key| (key.into(), describe(key))).collect();
        let untrusted = config.untrusted.as_ref().map(|path| path.to_string_lossy());
        output::json(&json!({
            "settings": settings,
            "problems": problems(config),
            "warnings": warnings(config),
            "untrusted": untrusted,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let rows = keys.map(|key| {
        let value = match config.settings.get(key) {
            Value::Null => "unset".into(),
            value => value.to_string(),
        };
        let lock = if config.is_locked(key) { " (locked)" } else { "" };
        [key.into(), value, format!("{}{lock}", config.origin(key))]
    });
    output::say(table(["KEY", "VALUE", "FROM"], rows))?;
    problems(config).iter().for_each(output::note);
    warnings(config).iter().for_each(|warning| output::note(format!("Warning: {warning}")));
    if let Some(path) = &config.untrusted {
        let path = path.display();
        output::note(format!(
            "{path}: its commands are skipped until you run `claude-hooks trust`"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn check(config: &Config, json: bool) -> Result<ExitCode> {
    let problems = problems(config);
    if json {
        output::json(&json!({ "ok": problems.is_empty(), "problems": problems }))?;
    } else if problems.is_empty() {
        output::say("No problems.")?;
    } else {
        problems.iter().for_each(output::note);
    }
    Ok(ExitCode::from(u8::from(!problems.is_empty())))
}
