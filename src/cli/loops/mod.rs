mod diff;
pub mod flags;
pub mod lookup;
pub mod tables;
mod undo;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use self::flags::LoopFlags;
use super::{Globals, Usage, output};
use crate::claude::SessionId;
use crate::config::Config;
use crate::loops::control::undo::Direction;
use crate::loops::control::{Control, Steered, alarm, begin};
use crate::loops::find::{self, Search};
use crate::loops::rules::{Action, Orders, Refusal};
use crate::loops::view::LoopView;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Loop, LoopId, LoopStatus, Seat, Sender, Spec};
use crate::report::{self, Report};
use crate::storage::Store;
use crate::sys::clock;
use crate::text;

const OTHER_WAY_TO_CLAIM: &str =
    "To claim without a command, end your message with the line [[LOOP_DONE]]";

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or a unique start of it [default: $CLAUDE_CODE_SESSION_ID]
    #[arg(long, global = true, value_name = "ID", alias = "session-id")]
    session: Option<SessionId>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start a loop in a session, from its next stop
    Start(Box<LoopFlags>),
    /// List the loops that have not ended
    Status {
        #[command(flatten)]
        target: Target,
        /// Ended loops too, of every session unless one is named
        #[arg(long)]
        all: bool,
        /// Only the loops of this project
        #[arg(long, value_name = "DIR")]
        workspace_root: Option<PathBuf>,
    },
    /// End a loop as done; from the agent, this counts as [[LOOP_DONE]]
    Done(Target),
    /// End a loop, and kill its check or reviewer
    Cancel(Target),
    /// Take up a loop that has paused, was cleared, or has reached a limit
    Resume {
        #[command(flatten)]
        target: Target,
        /// Allow this many more rounds
        #[arg(long, value_name = "N")]
        max: Option<String>,
        /// Allow this much more time from now, or until this time of day
        #[arg(long, value_name = "WHEN")]
        deadline: Option<String>,
        /// Allow this many more tokens
        #[arg(long, value_name = "TOKENS")]
        budget: Option<String>,
        /// From now on, leave this much of the subscription's week
        #[arg(long, value_name = "PERCENT")]
        reserve: Option<String>,
        /// From now on, decline the dialogs that nobody answers
        #[arg(long)]
        away: bool,
    },
    /// Show how a loop has ended, and what it did [default: this session's loop, else this project's latest]
    Report {
        #[command(flatten)]
        target: Target,
        /// Print Markdown, for a pull request
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// Show each round, check and review [default: this session's loop, else this project's latest]
    Log(Target),
    /// Print what a loop has changed, as a patch
    Diff {
        #[command(flatten)]
        target: Target,
        /// Only this round
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        round: Option<u32>,
    },
    /// Put the files back as they were when a loop started; it lists them, and asks first
    Undo {
        #[command(flatten)]
        target: Target,
        /// Go back only to before this round
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        round: Option<u32>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Take back a loop's last undo
    Redo {
        #[command(flatten)]
        target: Target,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct Target {
    /// A loop's name, or a unique start of its id or its session's
    #[arg(value_name = "LOOP")]
    name: Option<String>,
}

pub fn run(Args { session, json, command }: Args, globals: &Globals) -> Result<()> {
    let store = &Store::locate()?;
    let named = |target: Target| {
        let name = target.name.filter(|name| !name.is_empty());
        name.or(session.as_ref().map(SessionId::to_string))
    };
    let mut is_woken = false;
    let changed = match command {
        Command::Status { target, all, workspace_root } => {
            return status(store, named(target), all, workspace_root, json);
        }
        Command::Log(target) => return log(store, &lookup::to_read(store, named(target))?, json),
        Command::Report { target, markdown } => {
            let shown = lookup::to_read(store, named(target))?;
            let report =
                Report::for_surface(store, &shown, Surface::Terminal, Some(begin::AT_LEISURE))?;
            return match (json, markdown) {
                (true, _) => output::json(&report),
                (_, true) => output::say(report::markdown::of(&report)),
                _ => output::say(report::terminal::full(&report)),
            };
        }
        Command::Diff { target, round } => {
            return diff::print(store, &lookup::to_read(store, named(target))?, round, json);
        }
        Command::Undo { target, round, yes } => {
            let halted = lookup::to_read(store, named(target))?;
            return undo::run(store, &halted, Direction::Undo(round), yes, json);
        }
        Command::Redo { target, yes } => {
            let halted = lookup::to_read(store, named(target))?;
            return undo::run(store, &halted, Direction::Redo, yes, json);
        }
        Command::Start(flags) => {
            let seat = lookup::seat(store, session)?;
            let config = globals.config(&seat.workspace_root);
            ensure!(config.settings.loop_enable, user::SWITCHED_OFF);
            start(
                from_command_line(store, &config),
                LoopId::random(),
                flags.into_spec()?,
                seat,
                None,
            )?
        }
        Command::Resume { target, max, deadline, budget, reserve, away } => {
            let given = [
                ("max", max),
                ("deadline", deadline),
                ("budget", budget),
                ("reserve", reserve),
                ("away", Some(away.to_string())),
            ];
            let more =
                flags::spec_of(given.into_iter().filter_map(|(key, value)| Some((key, value?))))?;
            let found = lookup::to_change(store, named(target))?;
            let config = globals.config(found.workspace_root());
            let resumed =
                from_command_line(store, &config).resume_found(&found, more.as_extension()?, None);
            let resumed = obeyed(resumed?, Surface::Terminal)?;
            let is_awaited_by_run = found.driver().is_run() && found.retry_at().is_some();
            is_woken = alarm::ring(store, &resumed) || is_awaited_by_run;
            resumed
        }
        Command::Cancel(target) => steer(store, named(target), Action::Cancel, globals)?,
        Command::Done(target) => match steer(store, named(target), Action::Finish, globals) {
            // A sandboxed Bash tool cannot write to the state folder.
            Err(error) if Sender::of_command() == Sender::Agent && !error.is::<Usage>() => {
                bail!("{error:#}. {OTHER_WAY_TO_CLAIM}")
            }
            result => result?,
        },
    };
    if json {
        output::json(&LoopView::of(&changed))
    } else {
        output::say(describe(store, &changed, is_woken))
    }
}

fn describe(store: &Store, changed: &Loop, is_woken: bool) -> String {
    let state = user::state(changed, Surface::Terminal, clock::now());
    match changed.status() {
        _ if changed.is_claimed() => {
            "The claim is noted, and is judged when you end your message.".into()
        }
        LoopStatus::Active if is_woken => format!("{state}\n{}", user::AT_ONCE),
        LoopStatus::Active
            if changed.briefed_at().is_none() && Sender::of_command() == Sender::Person =>
        {
            let session = changed.session_id();
            let goes_on = format!("It goes on at the next prompt or stop in session {session}");
            let mut lives = store.lives_of(session);
            if lives.any(|live| live.process.is_none_or(|process| !process.has_ended())) {
                return format!("{state}\n{goes_on}.");
            }
            format!(
                "{state}\n{goes_on}, which is not open. In another session, type /persist resume {}",
                changed.id
            )
        }
        _ => state,
    }
}

pub fn from_command_line<'a>(store: &'a Store, config: &'a Config) -> Control<'a> {
    Control {
        store,
        config,
        sender: Sender::of_command(),
        seat: None,
        is_seen: false,
        now: clock::now(),
    }
}

pub fn start(
    control: Control<'_>,
    id: LoopId,
    spec: Spec,
    seat: Seat,
    orders: Option<Orders>,
) -> Result<Loop> {
    ensure!(
        spec.check.is_none() || control.sender == Sender::Person,
        "only the user can set a check, as it runs with no permission prompt: type /persist <task> --check \"…\""
    );
    spec.validate(&control.config.settings).map_err(Usage::from)?;
    let (store, settings) = (control.store, &control.config.settings);
    let draft = begin::draft(store, id, spec, seat, settings, begin::AT_LEISURE)
        .map_err(|unprovable| Usage(unprovable.to_string()))?;
    draft.caveats.iter().for_each(|caveat| output::note(format!("claude-hooks: {caveat}")));
    let control = Control { now: draft.started_at, ..control };
    let (draft, surface) = match orders {
        Some(orders) => (control.foresee(&draft, Action::TakeOrders(orders)), Surface::Run),
        None => (draft, Surface::Terminal),
    };
    let _lock = control.store.lock(draft.session_id())?;
    obeyed(control.start(control.held_by(draft.session_id())?, draft)?, surface)
}

pub fn obeyed(Steered { current, response, .. }: Steered, surface: Surface) -> Result<Loop> {
    match response.refusal {
        Some(refusal) => bail!("{}", user::refusal(&current, refusal, surface, clock::now())),
        None => Ok(current),
    }
}

fn steer(store: &Store, name: Option<String>, action: Action, globals: &Globals) -> Result<Loop> {
    let found = lookup::to_change(store, name.clone())?;
    // A session also names the loop that it could take up, which is not its own to end.
    if let Some(name) = name.filter(|name| !found.answers_to(name)) {
        bail!(
            "session {name} has no loop; \"{}\" is in session {}",
            found.name(),
            found.session_id()
        );
    }
    let config = globals.config(found.workspace_root());
    let control = from_command_line(store, &config);
    let mut steered = control.send_to(&found.id, action)?;
    alarm::dismiss(store, &steered.current);
    // The agent's cancel has become a call for the user, which is an answer and no failure.
    steered.response.refusal.take_if(|refusal| *refusal == Refusal::HasProof);
    obeyed(steered, Surface::Terminal)
}

fn log(store: &Store, found: &Loop, json: bool) -> Result<()> {
    let history = find::history(store, found)?;
    if history.unreadable > 0 {
        let lines = text::count(history.unreadable, "line");
        output::note(format!("claude-hooks: left out {lines} of the history that cannot be read"));
    }
    if json {
        output::json(&history.entries)
    } else {
        output::say(tables::log(found, &history.entries))
    }
}

fn status(
    store: &Store,
    name: Option<String>,
    all: bool,
    root: Option<PathBuf>,
    json: bool,
) -> Result<()> {
    let own = lookup::own_session()?.filter(|_| !all && root.is_none());
    let name = name.or(own.map(|id| id.to_string()));
    let root = root.map(|root| root.canonicalize().unwrap_or(root));
    let mut loops = lookup::search(store, if all { Search::all } else { Search::open });
    loops.retain(|listed| {
        name.as_ref().is_none_or(|name| listed.answers_to(name))
            && root.as_ref().is_none_or(|root| root == listed.project())
    });
    if json {
        output::json(&loops.iter().map(LoopView::of).collect::<Vec<_>>())
    } else if loops.is_empty() {
        output::say(if all {
            "No loops."
        } else {
            "No loop is running. --all shows those that have ended."
        })
    } else {
        output::say(tables::loops(&loops))
    }
}
