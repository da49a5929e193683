use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Globals, current_dir, output};
use crate::claude::host::env;
use crate::setup::NO_HOME;
use crate::setup::doctor::{self, Finding, Level};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, globals: &Globals) -> Result<ExitCode> {
    let cwd = current_dir()?;
    let claude_dir = globals.claude_dir().context(NO_HOME)?;
    let findings = doctor::examine(&claude_dir, &env::workspace_root(&cwd), &globals.config(&cwd));
    let is_healthy = findings.iter().all(|finding| finding.level != Level::Error);
    if args.json {
        output::json(&json!({ "version": 1, "ok": is_healthy, "findings": findings }))?;
    } else {
        findings.iter().map(lines).try_for_each(output::say)?;
    }
    Ok(ExitCode::from(u8::from(!is_healthy)))
}

fn lines(finding: &Finding) -> String {
    let level = match finding.level {
        Level::Ok => "ok",
        Level::Warning => "WARNING",
        Level::Error => "ERROR",
    };
    let row =
        |level, check, words| format!("{level:<8} {check:<13} {}", text::one_line(words, 1000));
    let fix = finding.fix.as_deref().map(|fix| format!("\n{}", row("", "  fix:", fix)));
    row(level, finding.check, &finding.message) + &fix.unwrap_or_default()
}
