use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::loop_flags::LoopFlags;
use super::{Globals, Usage, current_dir, output};
use crate::claude::{SessionId, env};
use crate::loops::control::{self, Caller};
use crate::loops::record::Entry;
use crate::loops::view::View;
use crate::loops::wording::user;
use crate::loops::{Loop, LoopFiles};
use crate::session::Store;
use crate::sys::{self, clock};
use crate::text::table::table;
use crate::text::{self, duration};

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
    /// End a loop as done; from the agent, this is a claim
    Done(Target),
    /// End a loop, and kill its check or reviewer
    Cancel(Target),
    /// Make a paused loop active again
    Resume(Target),
    /// Show each round, check and review
    Log(Target),
}

#[derive(clap::Args)]
struct Target {
    /// A loop's name, or a unique start of its session's id
    #[arg(value_name = "LOOP")]
    name: Option<String>,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let store = Store::locate()?;
    let Args { session, json, command } = args;
    let named = |target: Target| target.name.or(session.as_ref().map(SessionId::to_string));
    let find = |target: Target| find(&store, named(target));
    let caller = Caller::detect();
    let changed = match command {
        Command::Status { target, all, workspace_root } => {
            return status(&store, named(target), all, workspace_root, json);
        }
        Command::Log(target) => return log(&find(target)?, json),
        Command::Start(flags) => start(&store, *flags, session.clone(), globals)?,
        Command::Resume(target) => control::resume(&store, &running(find(target)?)?)?,
        Command::Cancel(target) => control::cancel(&store, &running(find(target)?)?, caller)?,
        Command::Done(target) => control::done(&store, &running(find(target)?)?, caller).map_err(
            |error| match caller {
                Caller::Agent => error.context(
                    "to claim without this command, end your message with the line [[LOOP_DONE]]",
                ),
                Caller::User => error,
            },
        )?,
    };
    match json {
        true => output::json(&View::of(&changed)),
        false if changed.claimed => {
            output::say("The claim is noted, and is judged when you end your message.")
        }
        false => output::say(user::state(&changed, clock::now())),
    }
}

fn own_session() -> Result<Option<SessionId>, Usage> {
    let id = sys::var(env::SESSION_ID).map(|id| id.parse()).transpose();
    id.map_err(|why| Usage(format!("{}: {why}", env::SESSION_ID)))
}

/// The loops that `name` could mean, oldest first; with no name, all of them.
fn matching(store: &Store, name: Option<&str>, with_earlier: bool) -> Vec<Loop> {
    let id = name.and_then(|name| name.parse::<SessionId>().ok());
    let (mut loops, unreadable) = match id.filter(|id| LoopFiles::of(store, id).current().exists())
    {
        Some(id) => control::list(store, [id].into_iter(), with_earlier),
        None => control::list(store, store.sessions(), with_earlier),
    };
    unreadable.iter().for_each(|error| output::note(format!("claude-hooks: {error}")));
    if let Some(name) = name {
        loops.retain(|it| it.name() == name || it.session_id.as_str().starts_with(name));
    }
    loops
}

/// The one loop meant: the only one running that matches, else the last that ended.
fn find(store: &Store, name: Option<String>) -> Result<Loop> {
    let name = match name.filter(|name| !name.is_empty()) {
        Some(name) => name,
        None => own_session()?.map(|id| id.to_string()).ok_or_else(|| {
            Usage("name the loop, or pass --session; `claude-hooks loop status` lists them".into())
        })?,
    };
    let (mut ended, mut running): (Vec<_>, Vec<_>) =
        matching(store, Some(&name), true).into_iter().partition(|it| it.status.is_ended());
    if running.len() > 1 {
        bail!(
            "\"{name}\" could mean any of these; give more of the session's id:\n{}",
            loop_table(&running)
        );
    }
    let found = running.pop().or(ended.pop());
    found.with_context(|| format!("no loop has the name or session \"{name}\"; `claude-hooks loop status --all` lists them"))
}

/// An ended loop's session may have a newer loop, which is not the one that was named.
fn running(it: Loop) -> Result<SessionId> {
    if it.status.is_ended() {
        bail!("{}", user::state(&it, it.updated_at));
    }
    Ok(it.session_id)
}

fn start(
    store: &Store,
    flags: LoopFlags,
    session: Option<SessionId>,
    globals: &Globals,
) -> Result<Loop> {
    let Some(id) = session.map_or_else(own_session, |id| Ok(Some(id)))? else {
        bail!(Usage("pass --session; `claude-hooks status` lists the sessions".into()));
    };
    let mut lives: Vec<_> =
        store.live_records(|live, _| live.starts_with(id.as_str())).map(|(_, live)| live).collect();
    if lives.iter().any(|live| live.session_id == id) || id.as_str().len() < 4 {
        lives.retain(|live| live.session_id == id);
    }
    if lives.windows(2).any(|pair| pair[0].session_id != pair[1].session_id) {
        bail!("several sessions start with {id}; give more of the id");
    }
    let (id, root) = match lives.pop() {
        Some(live) => (live.session_id, live.workspace_root),
        None => {
            output::note(format!(
                "claude-hooks: no running session is known as {id}; the loop waits for one"
            ));
            (id, env::workspace_root(&current_dir()?))
        }
    };
    let settings = globals.config(&root).settings;
    let it = control::create(flags.into_spec(&settings)?, id, root, &settings);
    control::start(store, &it, Caller::detect())?;
    Ok(it)
}

fn status(
    store: &Store,
    name: Option<String>,
    all: bool,
    root: Option<PathBuf>,
    json: bool,
) -> Result<()> {
    let own = own_session()?.filter(|_| !all && root.is_none());
    let name = name.or(own.map(|id| id.to_string()));
    let root = root.map(|root| root.canonicalize().unwrap_or(root));
    let mut loops = matching(store, name.as_deref(), all);
    loops.retain(|it| {
        (all || !it.status.is_ended())
            && root.as_ref().is_none_or(|root| *root == it.workspace_root)
    });
    if json {
        output::json(&loops.iter().map(View::of).collect::<Vec<_>>())
    } else if loops.is_empty() {
        output::say(if all {
            "No loops."
        } else {
            "No loop is running. --all shows those that have ended."
        })
    } else {
        output::say(loop_table(&loops))
    }
}

fn loop_table(loops: &[Loop]) -> String {
    let rows = loops.iter().map(|it| {
        let max = it.max.map_or("-".into(), |max| max.to_string());
        [
            it.session_id.short().into(),
            it.name(),
            it.status.to_string(),
            format!("{}/{max}", it.continuations),
            clock::local(it.started_at),
            text::one_line(&it.spec.task, 50),
        ]
    });
    table(["SESSION", "NAME", "STATE", "CONTINUED", "STARTED", "TASK"], rows)
}

fn log(it: &Loop, json: bool) -> Result<()> {
    if json {
        return output::json(&it.log);
    }
    let mut round_began = it.started_at;
    let rows = it.log.iter().map(|entry| {
        // A step took its own time; a decision closes the time since the one before.
        let took = match entry.duration_ms {
            Some(ms) => format!("{:.1}s", ms as f64 / 1000.0),
            None => duration::show(clock::between(
                std::mem::replace(&mut round_began, entry.at),
                entry.at,
            )),
        };
        [
            clock::local(entry.at),
            entry.round.to_string(),
            took,
            describe(entry),
            entry.cost_usd.map(|cost| format!("${cost:.4}")).unwrap_or_default(),
            entry.detail.clone().unwrap_or_default(),
        ]
    });
    output::say(table(["TIME", "ROUND", "TOOK", "DECISION", "COST", "DETAIL"], rows))
}

pub fn describe(entry: &Entry) -> String {
    match &entry.reason {
        Some(reason) => format!("{} ({reason})", entry.decision),
        None => entry.decision.clone(),
    }
}
