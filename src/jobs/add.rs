//! Adding a job. What can be known to fail is refused now, while the user is there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::git::{Git, head_ref};
use super::locked::ensure_sound;
use super::{environment, plan, starter};
use crate::claude::headless::outlook::{FLAGS_TO_WORK, Outlook};
use crate::claude::headless::run_flags::{Flags, GivenFlags, HOOKLESS, OwnLimits};
use crate::claude::headless::stream::Payer;
use crate::claude::version::how_to_get_newer;
use crate::config::Config;
use crate::loops::{LoopId, Spec};
use crate::queue::job::{Allowance, Launch, Readiness, Source};
use crate::queue::store::{self, QueueLock};
use crate::queue::{Job, JobFolder, Stage};
use crate::storage::Store;
use crate::sys::record::UnknownFields;
use crate::sys::{clock, paths};
use crate::workspace::Checkout;

pub struct Request {
    /// Validated, with the config's defaults.
    pub spec: Spec,
    pub base: Option<String>,
    pub setup: Option<String>,
    pub flags: Flags,
    pub limits: OwnLimits,
    pub claude_dir: Option<PathBuf>,
    pub is_recurring: bool,
}

pub enum Added {
    New {
        job: Job,
        /// The user's changes that are not in its commit.
        left_behind: Vec<PathBuf>,
        left_off_path: Vec<PathBuf>,
    },
    /// A recurring job whose last result has not been reviewed.
    StillOpen(Job),
}

/// Claude Code's flags as a job may have them.
pub fn flags_of(words: Vec<String>) -> Result<(Flags, OwnLimits)> {
    let (flags, limits) = flags_reading_no_file(words)?;
    flags.settings()?;
    Ok((flags, limits))
}

/// A Nix build cannot see the host's files.
pub fn flags_reading_no_file(words: Vec<String>) -> Result<(Flags, OwnLimits)> {
    let GivenFlags { flags, limits, only_first, .. } = GivenFlags::parse(words)?;
    if let Some(flag) = only_first.first() {
        bail!("a job has a worktree and a session of its own, so it takes no {flag}");
    }
    if let Some(flag) = HOOKLESS.into_iter().find(|flag| flags.has(flag)) {
        bail!("Claude Code's {flag} switches hooks off, and no job runs without them");
    }
    if let Some(flag) = flags.without_secrets().withheld().first() {
        bail!(
            "Claude Code's {flag} holds a secret, which a job would have to store. Put it in a file, and name that"
        );
    }
    if !flags.names_settings_file() {
        flags.settings()?;
    }
    Ok((flags, limits))
}

/// `cwd` is canonical.
pub fn add(store: &Store, config: &Config, cwd: &Path, request: Request) -> Result<Added> {
    let Request { mut spec, base, setup, flags, limits, claude_dir, is_recurring } = request;
    let source = source_at(store, cwd, base.as_deref())?;
    ensure_sound(config)?;
    let (path, left_off_path) = environment::split_path(std::slice::from_ref(&source.checkout));
    ensure!(
        which::which_in_global("claude", std::env::join_paths(&path).ok())
            .is_ok_and(|mut found| found.next().is_some()),
        "there is no `claude` on your PATH, outside the repository. To get it, {}",
        how_to_get_newer()
    );
    let outlook = Outlook::of(&flags, claude_dir.as_deref(), &source.checkout)?;
    ensure!(outlook.may_edit(), cannot_edit());
    ensure_check_is_portable(&spec, &source)?;
    let plan_files = plan::locate(&mut spec, &source, cwd)?;
    let changes = Git::in_folder(&source.checkout).changes()?.into_iter();
    let left_behind =
        changes.filter(|path| !plan_files.iter().any(|file| file.place == *path)).collect();
    // A timer has the worker's own environment.
    let payer =
        outlook.payer(if is_recurring { Payer::by_environment() } else { starter::payer(store)? });

    let wanted = spec.slug();
    let job = Job {
        id: LoopId::random(),
        name: wanted.clone(),
        recurring_as: is_recurring.then_some(wanted),
        added_at: clock::now(),
        allowance: Allowance::asked_for(&spec)
            .unwrap_or(Allowance::of(config.settings.queue_deadline.0)),
        spec: Spec { deadline_seconds: None, deadline_time: None, ..spec },
        launch: Launch { flags, limits, claude_dir, setup, path, payer },
        plan_files,
        stage: Stage::Queued,
        readiness: Readiness::Missing,
        tip: source.base.clone(),
        worktree_name: source.checkout.file_name().unwrap_or("work".as_ref()).into(),
        source,
        size: None,
        restarts: 0,
        reply: None,
        obstacle: None,
        conflicts: BTreeSet::new(),
        owes_notice: false,
        unknown: UnknownFields::default(),
    };
    Ok(match enqueue(store, job)? {
        Ok(job) => Added::New { job, left_behind, left_off_path },
        Err(open) => Added::StillOpen(open),
    })
}

fn source_at(store: &Store, cwd: &Path, base: Option<&str>) -> Result<Source> {
    let checkout = Checkout::around(cwd).with_context(|| {
        format!("a job needs a git repository, and {} is not in one", cwd.display())
    })?;
    let project = paths::in_users_checkout(cwd);
    ensure!(project == cwd, "this is a job's worktree; add the job in {}", project.display());
    ensure!(
        !environment::is_within(store.root(), std::slice::from_ref(&checkout.root)),
        "a job's worktree has to be outside the repository, and the state folder {} is inside; set CLAUDE_HOOKS_STATE_DIR",
        store.root().display()
    );
    let git = Git::in_folder(&checkout.root);
    let commit = git.commit_of(base.unwrap_or("HEAD"))?.with_context(|| match base {
        Some(base) => format!("--base: the repository has no commit called {base}"),
        None => "a job starts from a commit, and this repository has none yet".into(),
    })?;
    let named =
        base.map(|base| git.run(&["rev-parse", "--symbolic-full-name", base])).transpose()?;
    let branch = match named.filter(|name| name.starts_with(&head_ref(""))) {
        Some(branch) => Some(branch),
        None => git.ask(&["symbolic-ref", "--quiet", "HEAD"])?,
    };
    let target = branch.as_deref().and_then(|name| name.strip_prefix(&head_ref(""))).context(
        "no branch is checked out, so there is none to accept the job into; switch to one, or give --base BRANCH",
    )?;
    Ok(Source {
        subfolder: cwd.strip_prefix(&checkout.root)?.into(),
        git_dir: checkout.common_dir(),
        checkout: checkout.root,
        base: commit,
        target: target.into(),
    })
}

fn cannot_edit() -> String {
    let flags = FLAGS_TO_WORK.join(" ");
    format!(
        "the agent could edit nothing, as nobody will be there to allow it, and claude-hooks grants no permission. \
         End this command with\n  -- {flags}\nor put this in {}\n  queue.claude_args = \"{flags}\"",
        paths::user_config().unwrap_or_else(|| "your config".into()).display()
    )
}

fn ensure_check_is_portable(spec: &Spec, source: &Source) -> Result<()> {
    let checkout = source.checkout.to_string_lossy();
    let home = format!("{}/", paths::home().unwrap_or_default().display());
    let unquoted = spec.check.as_deref().unwrap_or_default().replace(['"', '\''], "");
    let check = ["~/", "$HOME/", "${HOME}/"].iter().fold(unquoted, |it, to| it.replace(to, &home));
    let is_whole =
        |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
    ensure!(
        !check.split(&*checkout).skip(1).any(is_whole),
        "the check names {checkout}, so it would test your checkout and not the job's work; use relative paths"
    );
    Ok(())
}

/// Gives it a name and a branch of its own, and stores it. An `Err` is the job that it would repeat.
fn enqueue(store: &Store, mut job: Job) -> Result<Result<Job, Job>> {
    let queue = QueueLock::acquire(store)?;
    let open = store::open(store).jobs;
    let is_repeated =
        |other: &&Job| job.recurring_as.is_some() && other.recurring_as == job.recurring_as;
    if let Some(earlier) = open.iter().find(is_repeated) {
        return Ok(Err(earlier.clone()));
    }
    // The order of the queue must not depend on the clock.
    let after_last = open.last().map(|last| clock::after(last.added_at, Duration::from_millis(1)));
    job.added_at = clock::now().max(after_last.unwrap_or_default());

    let (repository, wanted) = (Git::of_repository(&job.source)?, job.name.clone());
    for number in 2.. {
        if open.iter().all(|other| other.name != job.name) {
            // The branch also keeps the commit from being collected while the job waits.
            let made = repository.run(&["update-ref", &head_ref(&job.branch()), &job.tip, ""]);
            if made.is_ok() || repository.tip_of(&job.branch())?.is_none() {
                made.with_context(|| format!("cannot make the branch {}", job.branch()))?;
                break;
            }
        }
        job.name = format!("{wanted}-{number}");
    }
    job.spec.name = Some(job.name.clone());
    let folder = JobFolder::of(store, &job.id);
    plan::take_along(&job, &folder).and_then(|()| queue.save(&job)).inspect_err(|_| {
        let _ = std::fs::remove_dir_all(&folder.path);
        let _ = repository.run(&["update-ref", "-d", &head_ref(&job.branch()), &job.tip]);
    })?;
    Ok(Ok(job))
}
