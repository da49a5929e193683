//! `job accept` and `job drop`. One job's failure does not stop the others.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use crate::cli::{Usage, output};
use crate::jobs::accept::{self, Outcome};
use crate::jobs::close::{self, Closed};
use crate::jobs::locked::{self, LockedJob};
use crate::queue::Job;
use crate::queue::job::Obstacle;
use crate::queue::view::JobRow;
use crate::storage::Store;
use crate::text;

const OUTPUT_LINES: usize = 15;

pub fn accept(store: &Store, names: &[String], yes: bool, json: bool) -> Result<ExitCode> {
    for_each(store, names, json, "is not accepted", |job| {
        let locked = LockedJob::open(store, job)?;
        let row = JobRow::of_job(store, &locked.job);
        let (job, has_setup) = (&locked.job, locked.job.setup(&locked.config().settings).is_some());
        ensure!(row.worktree.is_some() || job.size.is_some(), "it has not run yet");
        if !row.is_done() && !yes {
            output::note(row.summary());
            ensure!(
                output::confirm("It is not done. Accept it all the same?")?,
                "nothing was changed"
            );
        }
        let merged = format!("Checking {} merged with {}", job.name, job.source.target);
        match accept::accept(locked, |check| {
            output::note(format!("{merged}: {}", text::one_line(check, 200)))
        })? {
            Outcome::Accepted(commit, closed) => {
                let (name, target) = (&closed.job.name, &closed.job.source.target);
                Ok((format!("Accepted {name}: {target} is at {commit:.10}."), closed))
            }
            Outcome::Hindered(job, obstacle) => {
                bail!("{obstacle}. Nothing was changed.{}", advice(&job, &obstacle, has_setup))
            }
        }
    })
}

fn advice(job: &Job, obstacle: &Obstacle, has_setup: bool) -> String {
    let reply = format!(
        "`claude-hooks job reply {}` has the agent merge {} and mend it.",
        job.name, job.source.target
    );
    match obstacle {
        Obstacle::Conflict(_) => format!("\n{reply}"),
        Obstacle::InTheWay(_) => "\nCommit them or move them away, and run this again.".into(),
        Obstacle::Failure { output, .. } => {
            let lines: Vec<_> = output.trim_end().lines().collect();
            let end = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
            let quoted: String = end.iter().map(|line| format!("\n  │ {line}")).collect();
            let hint = if has_setup {
                ""
            } else {
                "\nIt ran in a new worktree. If that lacks what has to be installed, set queue.setup."
            };
            format!("{quoted}{hint}\n{reply}")
        }
    }
}

pub fn drop(store: &Store, names: &[String], json: bool) -> Result<ExitCode> {
    for_each(store, names, json, "is not dropped", |job| {
        let closed = close::drop_job(store, job)?;
        let Job { name, tip, source, .. } = &closed.job;
        let line = match *tip == source.base {
            true => format!("Dropped {name}. It had changed nothing since the commit {tip}."),
            false => format!("Dropped {name}. To have it back: git branch {name} {tip}"),
        };
        Ok((line, closed))
    })
}

fn for_each(
    store: &Store,
    names: &[String],
    json: bool,
    failure: &str,
    act: impl Fn(&Job) -> Result<(String, Closed)>,
) -> Result<ExitCode> {
    // A slip in the last name should not be found when the first job is gone.
    let jobs = names.iter().map(|name| locked::called(store, name)).collect::<Result<Vec<_>>>()?;
    let (mut rows, mut code) = (Vec::new(), 0);
    for job in &jobs {
        match act(job) {
            Ok((line, Closed { job, notes })) => {
                let lines = [vec![line], notes].concat().join("\n");
                if json {
                    output::note(lines)
                } else {
                    output::say(lines)?
                }
                rows.push(JobRow::of_job(store, &job));
            }
            Err(error) => {
                output::note(format!("claude-hooks: {} {failure}: {error:#}", job.name));
                code = code.max(if error.is::<Usage>() { 2 } else { 1 });
            }
        }
    }
    if json {
        output::json(&rows)?;
    }
    Ok(code.into())
}
