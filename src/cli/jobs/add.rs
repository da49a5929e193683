use std::path::PathBuf;

use anyhow::Result;

use crate::claude::host::env::CONFIG_DIR;
use crate::cli::loops::flags::LoopFlags;
use crate::cli::{Globals, Usage, current_dir, output};
use crate::config::Settings;
use crate::jobs::add::{self, Added, Request};
use crate::loops::Spec;
use crate::queue::Job;
use crate::queue::job::list;
use crate::queue::units::{HOW_TO_LINGER, Manager};
use crate::storage::Store;
use crate::sys;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: LoopFlags,
    /// Start from this commit. If it is a branch, the job is accepted into that [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A shell command that prepares the new worktree [default: queue.setup]
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Give each item of the plan a new context; with no plan, each round
    #[arg(long)]
    fresh: bool,
    /// For a timer: add nothing while the last job of this name is open, and clear away a result that changed nothing
    #[arg(long, requires = "name")]
    recurring: bool,
    /// For the Nix modules, at build time: refuse bad settings, and add nothing
    #[arg(long, hide = true)]
    pub only_validate: bool,
    /// Passed on to `claude -p` [default: queue.claude_args]
    #[arg(last = true, value_name = "CLAUDE_FLAGS")]
    claude_flags: Vec<String>,
}

pub fn validate(args: Args, settings: &Settings) -> Result<()> {
    let mut spec = Spec { away: true, fresh: args.fresh, ..args.flags.into_spec()? };
    // How far off a time of day is depends on when the job is added.
    if spec.deadline_time.take().is_none() {
        spec.deadline_seconds.get_or_insert(settings.queue_deadline.0.as_secs());
    }
    spec.validate(settings).map_err(Usage::from)?;
    add::flags_reading_no_file(given_or_default(args.claude_flags, settings)).map_err(Usage::of)?;
    Ok(())
}

fn given_or_default(claude_flags: Vec<String>, settings: &Settings) -> Vec<String> {
    if claude_flags.is_empty() { settings.queue_claude_args.0.clone() } else { claude_flags }
}

/// Gives the job, and the lines to print once its worker is started.
pub fn run(
    store: &Store,
    args: Args,
    globals: &Globals,
    host: &Settings,
) -> Result<(Job, Vec<String>)> {
    let cwd = current_dir()?;
    let config = globals.config(&cwd);
    let settings = &config.settings;
    config.problems.iter().for_each(|problem| output::note(format!("claude-hooks: {problem}")));

    let spec = Spec { away: true, fresh: args.fresh, ..args.flags.into_spec()? };
    let deadline_seconds =
        spec.seconds_to_deadline(sys::clock::now()).or(Some(settings.queue_deadline.0.as_secs()));
    Spec { deadline_seconds, ..spec.clone() }.validate(settings).map_err(Usage::from)?;
    let words = given_or_default(args.claude_flags, settings);
    let (flags, limits) = add::flags_of(words).map_err(Usage::of)?;
    let claude_dir =
        globals.claude_config_dir.clone().or_else(|| sys::var(CONFIG_DIR).map(PathBuf::from));
    let request = Request {
        spec: spec.with_defaults(settings),
        base: args.base,
        setup: args.setup,
        flags,
        limits,
        claude_dir: claude_dir.map(std::path::absolute).transpose()?,
        is_recurring: args.recurring,
    };
    Ok(match add::add(store, &config, &cwd, request)? {
        Added::StillOpen(job) => {
            let line = format!(
                "Job \"{}\" is not added again until you accept or drop the last one.",
                job.name
            );
            (job, vec![line])
        }
        Added::New { job, left_behind, left_off_path } => {
            let mut lines = opening(store, &job, host);
            let plan: Vec<_> = job.plan_files.iter().map(|file| file.place.clone()).collect();
            let lists = [
                ("Taken along", plan),
                ("Not in that commit", left_behind),
                ("Left off its PATH", left_off_path),
            ];
            let lists = lists.iter().filter(|(_, paths)| !paths.is_empty());
            lines.extend(lists.map(|(what, paths)| format!("{what}: {}", list(paths))));
            lines.extend(how_to_outlast(store));
            (job, lines)
        }
    })
}

fn opening(store: &Store, job: &Job, settings: &Settings) -> Vec<String> {
    let (source, when) = (&job.source, super::when(store, job, settings));
    vec![
        format!("Job \"{}\" {when}. It is paid for by {}.", job.name, job.launch.payer),
        format!(
            "It works on {}, from commit {:.10}, to be accepted into {}.",
            job.branch(),
            source.base,
            source.target
        ),
    ]
}

fn how_to_outlast(store: &Store) -> Option<String> {
    match Manager::of(store) {
        None => Some(
            "A logout or a reboot may stop the worker. `claude-hooks install --worker` mends that."
                .into(),
        ),
        Some(manager) if manager.outlasts_logout() => None,
        Some(_) => Some(format!(
            "The worker stops while you are logged out. `{HOW_TO_LINGER}` mends that."
        )),
    }
}
