pub mod flags;
mod lookup;
pub mod tables;

use std::path::PathBuf;

use anyhow::{Result, bail};

use self::flags::LoopFlags;
use self::lookup::{find, matching, own_session, running};
use super::{Globals, output};
use crate::claude::SessionId;
use crate::loops::Loop;
use crate::loops::control::{self, Caller};
use crate::loops::view::View;
use crate::loops::wording::user;
use crate::session::Store;
use crate::sys::clock;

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
        Command::Log(target) => {
            let it = find(target)?;
            return if json { output::json(&it.log) } else { output::say(tables::log(&it)) };
        }
        Command::Start(flags) => start(&store, *flags, session.clone(), globals)?,
        Command::Resume(target) => control::resume(&store, &running(find(target)?)?)?,
        Command::Cancel(target) => control::cancel(&store, &running(find(target)?)?, caller)?,
        Command::Done(target) => match control::done(&store, &running(find(target)?)?, caller) {
            // A sandboxed Bash tool cannot write to the state folder.
            Err(error) if caller == Caller::Agent => bail!("{error:#}. {OTHER_WAY_TO_CLAIM}"),
            result => result?,
        },
    };
    match json {
        true => output::json(&View::of(&changed)),
        false if changed.claimed => {
            output::say("The claim is noted, and is judged when you end your message.")
        }
        false => output::say(user::state(&changed, clock::now())),
    }
}

fn start(
    store: &Store,
    flags: LoopFlags,
    session: Option<SessionId>,
    globals: &Globals,
) -> Result<Loop> {
    let (id, root) = lookup::session(store, session)?;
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
        output::say(tables::loops(&loops))
    }
}
