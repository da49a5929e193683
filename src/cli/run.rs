use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;

use super::loops::flags::LoopFlags;
use super::loops::tables;
use super::{Globals, Usage, current_dir, output};
use crate::claude::run_flags::RunFlags;
use crate::config::Config;
use crate::loops::headless::Run;
use crate::loops::record::Entry;
use crate::loops::wording::user;
use crate::loops::{Ending, State, control};
use crate::session::Store;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 done, 1 failure, 2 usage, 3 a ceiling (max, deadline), 4 paused, 5 unachievable or cancelled"
)]
pub struct Args {
    #[command(flatten)]
    flags: LoopFlags,
    /// Passed on to `claude -p`, such as --model or --allowedTools
    #[arg(last = true, value_name = "CLAUDE_FLAGS")]
    claude_flags: Vec<String>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    // Claude Code takes the folder that it starts in as the workspace.
    let root = current_dir()?;
    let config = Config::load(globals.claude_dir().as_deref(), &root, &root);
    let settings = &config.settings;
    let spec = args.flags.into_spec(settings)?;
    let flags = RunFlags::parse(args.claude_flags).map_err(|error| Usage(format!("{error:#}")))?;
    let problems = config.problems.iter().map(ToString::to_string);
    for problem in problems.chain(config.untrusted.as_deref().map(user::untrusted)) {
        output::note(format!("claude-hooks: {problem}"));
    }

    let it = control::create(spec, flags.session_id.clone(), root, settings);
    output::note(format!("Loop \"{}\" runs in session {}.", it.name(), it.session_id));
    let (store, claude_dir) = (&Store::locate()?, globals.claude_config_dir.as_deref());
    let outcome = Run { store, it, flags, settings, claude_dir }.finish(show_progress)?;
    match outcome.answer.as_str() {
        "" => {}
        answer if std::io::stdout().is_terminal() => output::say(answer)?,
        answer => output::raw(answer)?,
    }
    let it = outcome.result?;
    output::note(user::outcome(&it));
    Ok(ExitCode::from(match it.status {
        State::Ended(Ending::Done) => 0,
        State::Ended(Ending::Max | Ending::Deadline) => 3,
        State::Paused(_) | State::Active => 4,
        State::Ended(_) => 5,
    }))
}

fn show_progress(entry: &Entry) {
    // The first and the last line are said more fully.
    if !matches!(entry.decision.as_str(), "start" | "paused" | "ended") {
        let detail = entry.detail.as_ref().map(|detail| format!(": {detail}"));
        output::note(format!(
            "round {}: {}{}",
            entry.round,
            tables::describe(entry),
            detail.unwrap_or_default()
        ));
    }
}
