mod add;
mod list;
mod review;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::loops::flags::SettingFlags;
use super::{Globals, Usage, current_dir, output};
use crate::config::{Config, Settings};
use crate::jobs::locked::{self, LockedJob};
use crate::jobs::reply::{self, Answer};
use crate::jobs::{recover, starter, worker};
use crate::loops::Sender;
use crate::queue::view::{QueueView, Wait};
use crate::queue::{Job, store};
use crate::storage::Store;
use crate::sys::{clock, log, process};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Queue a task, which gets a worktree and a branch of its own
    Add(Box<add::Args>),
    /// Show every repository's jobs: questions, results, and what runs and waits [default]
    List {
        /// Accepted and dropped jobs too
        #[arg(long)]
        all: bool,
    },
    /// Answer a job's question, or send its result back, and queue it again
    Reply(Box<ReplyArgs>),
    /// Merge a job into the branch that it came from, if the result passes its check
    Accept {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Do not ask about a job that is not done
        #[arg(long, short)]
        yes: bool,
    },
    /// Stop a job, remove its worktree and branch, and print its last commit
    Drop {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Run the queue in the foreground, until all that is left waits for you
    Work {
        #[arg(long, hide = true)]
        detached: bool,
    },
}

#[derive(clap::Args)]
#[command(mut_args = only_what_a_resume_takes)]
struct ReplyArgs {
    #[arg(value_name = "NAME")]
    job: String,
    /// For the agent; - reads it from stdin. After a `job accept` that failed, none is needed
    text: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
    /// In place of the set-up that it has
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Each replaces the job's flag of that name
    #[arg(last = true, value_name = "CLAUDE_FLAGS")]
    claude_flags: Vec<String>,
}

fn only_what_a_resume_takes(arg: clap::Arg) -> clap::Arg {
    match arg.get_long() {
        Some("max") => arg.help("Allow this many more rounds"),
        Some("budget") => arg.help("Allow this many more tokens"),
        Some("deadline") => arg.help("Allow this much working time, or until this time of day"),
        Some("reserve" | "setup" | "json") | None => arg,
        Some(_) => arg.hide(true),
    }
}

pub fn run(Args { json, command }: Args, globals: &Globals) -> Result<ExitCode> {
    let (store, command) = (&Store::locate()?, command.unwrap_or(Command::List { all: false }));
    let is_person = Sender::of_command() == Sender::Person;
    ensure!(
        is_person || matches!(command, Command::List { .. }),
        "only the user can add, answer, accept, drop or run a job, from a terminal of their own"
    );
    if is_person && !matches!(command, Command::Work { .. }) {
        recover::all(store, current_dir().ok().as_deref()).iter().for_each(output::note);
    }
    let settings = &Config::load_host(globals.claude_dir().as_deref()).settings;
    let queued = match command {
        Command::Add(args) if args.only_validate => {
            return add::validate(*args, settings).map(|()| ExitCode::SUCCESS);
        }
        Command::Add(args) => add::run(store, *args, globals, settings)?,
        Command::Reply(args) => answer(store, *args, settings)?,
        Command::List { all } => {
            return list::run(store, settings, all, json).map(|()| ExitCode::SUCCESS);
        }
        Command::Accept { names, yes } => return review::accept(store, &names, yes, json),
        Command::Drop { names } => return review::drop(store, &names, json),
        Command::Work { detached } => return work(store, detached).map(|()| ExitCode::SUCCESS),
    };
    let (job, lines) = queued;
    starter::start(store).context("the job is queued")?;
    if json {
        output::json(&QueueView::of(store, settings).rows.iter().find(|row| row.id == job.id))?;
    } else {
        output::say(lines.join("\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(store: &Store, args: ReplyArgs, settings: &Settings) -> Result<(Job, Vec<String>)> {
    let given = args.settings.into_spec()?;
    given.as_extension().map_err(Usage::from)?;
    let text = super::loops::flags::text_or_stdin(args.text)?;
    let (flags, limits) = crate::jobs::add::flags_of(args.claude_flags).map_err(Usage::of)?;
    let job = locked::called(store, &args.job)?;
    let answer = Answer { text, settings: given, setup: args.setup, flags, limits };
    let replied = LockedJob::open(store, &job).and_then(|locked| reply::reply(locked, answer));
    let job = replied.with_context(|| format!("{} is as it was", job.name))?;
    let line =
        format!("Job \"{}\" is queued again, and {}.", job.name, when(store, &job, settings));
    Ok((job, vec![line]))
}

/// "starts now", or what it waits for.
fn when(store: &Store, job: &Job, settings: &Settings) -> String {
    let jobs = store::open(store).jobs;
    let is_ahead = |other: &&Job| {
        other.id != job.id
            && other.needs_worker()
            && (other.is_running() || other.added_at < job.added_at)
    };
    let ahead = jobs.iter().filter(is_ahead).count().try_into().unwrap_or(u32::MAX);
    match (Wait::of(&jobs, settings, clock::now()), ahead) {
        (None, 0) => "starts now".into(),
        (None, _) => format!("starts after {}", text::count(ahead, "other")),
        (Some(wait), 0) => format!("waits {wait}"),
        (Some(wait), _) => format!("waits {wait}, and then for {}", text::count(ahead, "other")),
    }
}

fn work(store: &Store, is_detached: bool) -> Result<()> {
    if is_detached {
        process::leave_terminal();
    }
    let worked = worker::work(store, is_detached, |line| output::note(line));
    // Nobody reads a detached worker's output, and `doctor` reads this.
    worked.inspect_err(|error| log::error(&format!("the worker has stopped: {error:#}")))
}
