use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::loops::flags::LoopFlags;
use super::loops::{from_command_line, lookup, obeyed, tables};
use super::{Globals, Usage, current_dir, output};
use crate::claude::SessionId;
use crate::claude::headless::run_flags::{Flags, Format, GivenFlags, NO_TRANSCRIPT};
use crate::config::Config;
use crate::jobs::order::{self, Order};
use crate::loops::control::{Control, begin};
use crate::loops::history::{Happening, HistoryEntry};
use crate::loops::request::spec::Extension;
use crate::loops::request::syntax::{self, marker};
use crate::loops::rules::Orders;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Cause, Ending, Loop, LoopId, LoopStatus, Seat, Spec, find};
use crate::report::{self, Report};
use crate::run::conversation::Conversation;
use crate::run::{Progress, Run};
use crate::storage::Store;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::signals::Signals;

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
    /// For the worker: run this job, as its record says
    #[arg(long, hide = true)]
    job: Option<LoopId>,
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

    let Order { spec, flags: given, stored } = match &args.job {
        Some(id) => order::of(store, id)?,
        None => {
            let spec = args.flags.into_spec()?;
            let flags = GivenFlags::parse(args.claude_flags).map_err(Usage::of)?;
            let stored = match (args.resume, &flags.session_id) {
                (Some(name), _) => Some(lookup::one(store, &name)?),
                (None, Some(session)) => loop_to_continue(store, &spec, session)?,
                (None, None) => None,
            };
            Order { spec, flags, stored }
        }
    };
    if args.json && given.printing.format != Format::Text {
        bail!(Usage(
            "--json prints the report alone, so Claude Code cannot have an --output-format".into()
        ));
    }
    // Claude Code takes the folder that it starts in as the workspace.
    let root =
        stored.as_ref().map_or_else(current_dir, |stored| Ok(stored.workspace_root().into()))?;
    anyhow::ensure!(root.is_dir(), "{} no longer exists", root.display());
    let config = &load_config(globals, &root)?;
    let flags = flags_for(stored.as_ref(), given.flags).map_err(Usage::of)?;
    let settings = flags.settings().map_err(Usage::of)?;
    let stored_budget = stored.as_ref().and_then(|resumed| resumed.limits().budget);
    let has_budget = spec.budget.or(stored_budget).is_some() || config.settings.budget.is_some();
    if has_budget && flags.has(NO_TRANSCRIPT) {
        bail!(Usage(format!(
            "a budget is counted from the transcript too, which {NO_TRANSCRIPT} switches off"
        )));
    }
    let mut first = match (given.session_id, &stored) {
        (Some(session), _) => Conversation::named(session),
        (None, Some(stored)) => Conversation::after(stored, store, claude_dir),
        (None, None) => Conversation::new(),
    };
    first.args.extend(given.only_first);

    let session_id = first.session_id.clone();
    let seat = Seat { session_id, process: None, workspace_root: root, is_under_run: true };
    let supervisor = Process::current().context("`run` cannot find its own process")?;
    let orders = Orders { supervisor, flags: flags.clone(), limits: given.limits };
    let control = from_command_line(store, config);
    // From here on a signal must not leave the loop active.
    let signals = &Signals::catch()?;
    let (started, message) = match stored {
        Some(stored) => {
            first.prompt = first.prompt_for(&stored, &spec.task, &spec.task);
            let (has_message, is_by_worker) = (!spec.task.trim().is_empty(), args.job.is_some());
            let more = spec.as_extension().map_err(Usage::from)?;
            let extension = Extension { has_message, is_by_worker, ..more };
            (resume(control, &stored, extension, seat, orders)?, spec.task)
        }
        None => {
            first.prompt = Conversation::opening(&spec.task);
            let spec = Spec { fresh: args.fresh || spec.fresh, ..spec };
            let id = args.job.unwrap_or_else(LoopId::random);
            (super::loops::start(control, id, spec, seat, Some(orders))?, String::new())
        }
    };
    let (name, id, session_id) = (started.name(), &started.id, started.session_id());
    output::note(format!("Loop \"{name}\" ({id}) runs in session {session_id}."));

    let (printing, is_fresh) = (given.printing, args.fresh || started.spec.fresh);
    let run =
        Run { store, config, claude_dir, flags, settings, printing, is_fresh, message, signals };
    let outcome = run.finish(started, first, &mut show_progress);
    if printing.format == Format::Text && !args.json {
        show_answer(&outcome.answer)?;
    }
    if let Err(error) = report(store, &outcome.last.id, args.json) {
        output::note(format!("claude-hooks: there is no report: {error:#}"));
    }
    let code = outcome.failure.map_or_else(|| Ok(conclude(&outcome.last)), Err);
    outcome.signal.inspect(|signal| signal.obey());
    code
}

fn flags_for(stored: Option<&Loop>, given: Flags) -> Result<Flags> {
    let earlier = stored.and_then(|stored| Some(stored.driver().supervision()?.flags.clone()));
    let flags = earlier.unwrap_or_default().updated_by(given);
    if let Some(name) = flags.withheld().first() {
        bail!(
            "Claude Code's {name} held a secret, so it was not stored. Give it again: -- {name} …"
        );
    }
    Ok(flags)
}

fn show_answer(answer: &str) -> Result<()> {
    match marker::split(answer).0.trim_end() {
        "" => Ok(()),
        answer if std::io::stdout().is_terminal() => output::say(answer),
        answer => output::raw(answer),
    }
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
fn loop_to_continue(store: &Store, spec: &Spec, session: &SessionId) -> Result<Option<Loop>> {
    let Some(last) = find::linked_to(store, session)? else { return Ok(None) };
    let goes_on = syntax::says_go_on(&spec.task) && spec.as_extension().is_ok();
    if goes_on && !last.status().is_final() {
        return Ok(Some(last));
    }
    if goes_on || !last.status().is_final() {
        output::note(format!("claude-hooks: {}", user::replaced_by_run(&last)));
    }
    Ok(None)
}

fn resume(
    control: Control<'_>,
    stored: &Loop,
    extension: Extension,
    seat: Seat,
    orders: Orders,
) -> Result<Loop> {
    // One in a container that has gone can be taken up only on a person's word.
    let is_running = |process: &&Process| stored.is_active() && !process.is_out_of_sight();
    if let Some(process) = stored.process().or(stored.holder()).filter(is_running) {
        bail!("the loop is running in another Claude Code (pid {}); stop that first", process.pid);
    }
    let control = Control { seat: Some(seat), ..control };
    obeyed(control.resume_found(stored, extension, Some(orders))?, Surface::Run)
}

fn conclude(last: &Loop) -> ExitCode {
    output::note(user::state(last, Surface::Run, clock::now()));
    ExitCode::from(match last.status() {
        LoopStatus::Ended(Ending::Done) => 0,
        LoopStatus::Ended(Ending::TestsChanged) => 6,
        LoopStatus::Ended(ending) if ending.is_ceiling() => 3,
        LoopStatus::Paused(_) if last.causes().iter().any(Cause::is_failure_of_claude) => 1,
        LoopStatus::Paused(_) | LoopStatus::Active => 4,
        LoopStatus::Ended(_) => 5,
    })
}

fn show_progress(progress: Progress<'_>) {
    match progress {
        Progress::PaidBy(payer) => output::note(format!("It is paid for by {payer}.")),
        Progress::Entry(entry) => show_entry(entry),
    }
}

fn show_entry(entry: &HistoryEntry) {
    if let Some(cause) =
        entry.checkpoint.as_ref().and_then(|checkpoint| checkpoint.tree.get().err())
    {
        output::note(format!("round {}: no checkpoint could be taken: {cause}", entry.round));
    }
    // A halt is said more fully by the retry or the last line.
    if !matches!(
        entry.happening,
        Happening::Paused { .. } | Happening::Ended { .. } | Happening::Checkpoint
    ) {
        let detail = tables::detail(entry).map(|detail| format!(": {detail}")).unwrap_or_default();
        output::note(format!("round {}: {}{detail}", entry.round, tables::describe(entry)));
    }
}
