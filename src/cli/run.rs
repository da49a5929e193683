use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::loops::flags::LoopFlags;
use super::loops::{from_command_line, lookup, obeyed, tables};
use super::{Globals, Usage, current_dir, output};
use crate::claude::headless::run_flags::{LIMITS_PER_PROCESS, NO_TRANSCRIPT, RunFlags};
use crate::config::Config;
use crate::loops::control::{Control, begin};
use crate::loops::history::{Happening, HistoryEntry};
use crate::loops::request::syntax;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Ending, Loop, LoopId, LoopStatus, Seat, Spec, find};
use crate::notify;
use crate::report::{self, Report};
use crate::run::{Run, prepare};
use crate::storage::Store;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 done, 1 failure, 2 usage, 3 a limit (max, deadline, budget), 4 paused, 5 unachievable or cancelled, 6 tests_changed"
)]
pub struct Args {
    #[command(flatten)]
    flags: LoopFlags,
    /// Take up a stored loop. TASK is then a message to the agent, and --max, --deadline and --budget allow more
    #[arg(long, value_name = "LOOP")]
    resume: Option<String>,
    /// Give each item of the plan a new context; with no plan, each round
    #[arg(long)]
    fresh: bool,
    /// Print the report as JSON, and nothing else, on stdout
    #[arg(long)]
    json: bool,
    /// Passed on to `claude -p`, such as --model or --allowedTools
    #[arg(last = true, value_name = "CLAUDE_FLAGS")]
    claude_flags: Vec<String>,
}

pub fn run(args: Args, globals: &Globals) -> Result<ExitCode> {
    let (store, claude_dir) = (&Store::locate()?, globals.claude_config_dir.as_deref());
    let spec = args.flags.into_spec()?;
    let mut flags =
        RunFlags::parse(args.claude_flags).map_err(|error| Usage(format!("{error:#}")))?;
    if args.json && !flags.prints_text() {
        bail!(Usage(
            "--json prints the report alone, so Claude Code cannot have an --output-format".into()
        ));
    }
    let stored = match args.resume {
        Some(name) => Some(lookup::one(store, &name)?),
        None => loop_to_continue(store, &spec, &flags)?,
    };
    // Claude Code takes the folder that it starts in as the workspace.
    let root =
        stored.as_ref().map_or_else(current_dir, |stored| Ok(stored.workspace_root().into()))?;
    let config = &load_config(globals, &root)?;
    let has_budget = [
        spec.budget,
        stored.as_ref().and_then(|resumed| resumed.limits().budget),
        config.settings.budget.map(|budget| budget.0),
    ];
    if has_budget.iter().any(Option::is_some) && flags.has(NO_TRANSCRIPT) {
        bail!(Usage(format!(
            "a budget is counted from the transcript, which {NO_TRANSCRIPT} switches off"
        )));
    }
    if let Some(stored) = &stored {
        prepare::choose_conversation(&mut flags, stored, store, claude_dir);
    }

    let seat = Seat {
        session_id: flags.session_id.clone(),
        process: None,
        workspace_root: root,
        is_under_run: true,
    };
    let control = from_command_line(store, config);
    // From here on a signal must not leave the loop active.
    let abort = Abort::watch(None)?;
    let (prompt, started) = match stored {
        Some(stored) => {
            (prepare::resuming_prompt(&spec.task), resume(control, &stored, &spec, seat)?)
        }
        None => (
            prepare::first_prompt(&spec.task),
            super::loops::start(control, Spec { fresh: args.fresh, ..spec }, seat, Surface::Run)?,
        ),
    };
    if !started.is_active() {
        return report(store, &started.id, args.json).map(|()| conclude(&started));
    }
    let (id, session_id) = (&started.id, started.session_id());
    output::note(format!("Loop \"{}\" ({id}) runs in session {session_id}.", started.name()));
    let is_fresh = args.fresh || started.spec.fresh;
    let restarts = [(is_fresh, "--fresh", "context"), (started.limits().away, "--away", "retry")];
    if let Some((_, cause, each)) = restarts.into_iter().find(|(is_given, ..)| *is_given) {
        for limit in LIMITS_PER_PROCESS.iter().filter(|limit| flags.has(limit)) {
            output::note(format!(
                "claude-hooks: with {cause}, {limit} holds for each {each}, and not for the whole loop"
            ));
        }
    }
    let id = id.clone();
    let outcome = Run { store, started, prompt, flags, is_fresh, config, claude_dir }
        .finish(&abort, show_progress)?;
    match outcome.answer.as_str() {
        answer if answer.is_empty() || args.json => {}
        answer if std::io::stdout().is_terminal() => output::say(answer)?,
        answer => output::raw(answer)?,
    }
    if let Err(error) = report(store, &id, args.json) {
        output::note(format!("claude-hooks: there is no report: {error:#}"));
    }
    if !abort.is_requested() {
        notify::at_end_of_run(store, config, &id, outcome.result.as_ref().err());
    }
    Ok(conclude(&outcome.result?))
}

fn report(store: &Store, id: &LoopId, json: bool) -> Result<()> {
    let last = find::by_id(store, id)?.context("the loop's record is gone")?;
    let report = Report::for_surface(store, &last, Surface::Run, Some(begin::AT_LEISURE))?;
    if last.briefed_at().is_some() {
        output::note(report::terminal::short(&report));
    }
    if json { output::json(&report) } else { Ok(()) }
}

fn load_config(globals: &Globals, root: &Path) -> Result<Config> {
    let config = Config::load(globals.claude_dir().as_deref(), root, root);
    ensure!(config.settings.loop_enable, user::SWITCHED_OFF);
    let problems = config.problems.iter().map(ToString::to_string);
    for problem in problems.chain(config.untrusted.as_deref().map(user::untrusted)) {
        output::note(format!("claude-hooks: {problem}"));
    }
    Ok(config)
}

/// `run continue -- --resume ID` means the loop of that session, with its proofs.
fn loop_to_continue(store: &Store, spec: &Spec, flags: &RunFlags) -> Result<Option<Loop>> {
    let Some(last) = find::linked_to(store, &flags.session_id)? else { return Ok(None) };
    let goes_on = syntax::says_go_on(&spec.task) && spec.as_extension().is_ok();
    if goes_on && !last.status().is_final() {
        return Ok(Some(last));
    }
    if goes_on || !last.status().is_final() {
        output::note(format!("claude-hooks: {}", user::replaced_by_run(&last)));
    }
    Ok(None)
}

fn resume(control: Control<'_>, stored: &Loop, spec: &Spec, seat: Seat) -> Result<Loop> {
    let extension = spec.as_extension().map_err(Usage::from)?;
    // One in a container that has gone can be taken up only on a person's word.
    let is_running = |process: &&Process| stored.is_active() && !process.is_out_of_sight();
    if let Some(process) = stored.process().filter(is_running) {
        bail!("the loop is running in another Claude Code (pid {}); stop that first", process.pid);
    }
    let control = Control { seat: Some(seat), ..control };
    obeyed(control.resume_found(stored, extension)?, Surface::Run)
}

fn conclude(last: &Loop) -> ExitCode {
    output::note(user::state(last, Surface::Run, clock::now()));
    // That line names only the first few.
    let changes = last.evidence().latest.changed_files();
    for change in changes.iter().filter(|_| changes.len() > 1) {
        output::note(format!("  {}", change.describe(300)));
    }
    ExitCode::from(match last.status() {
        LoopStatus::Ended(Ending::Done) => 0,
        LoopStatus::Ended(Ending::TestsChanged) => 6,
        LoopStatus::Ended(ending) if ending.is_ceiling() => 3,
        LoopStatus::Paused(_) | LoopStatus::Active => 4,
        LoopStatus::Ended(_) => 5,
    })
}

fn show_progress(entry: &HistoryEntry) {
    if let Some(cause) =
        entry.checkpoint.as_ref().and_then(|checkpoint| checkpoint.tree.get().err())
    {
        output::note(format!("round {}: no checkpoint could be taken: {cause}", entry.round));
    }
    // The last line is said more fully.
    if !matches!(entry.happening, Happening::Paused { .. } | Happening::Ended { .. }) {
        let detail = tables::detail(entry).map(|detail| format!(": {detail}")).unwrap_or_default();
        output::note(format!("round {}: {}{detail}", entry.round, tables::describe(entry)));
    }
}
