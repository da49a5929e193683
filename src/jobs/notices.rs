//! The worker's two notices: the queue is held, and it has run dry.

use super::locked::LockedJob;
use crate::config::Settings;
use crate::notify::{Notice, Occasion};
use crate::queue::view::{Group, JobRow, QueueView};
use crate::queue::{Job, Stage};
use crate::storage::Store;
use crate::sys::log;
use crate::text;

/// For a worker that is about to sleep or leave.
pub fn send(store: &Store, jobs: &[Job], settings: &Settings, report: impl Fn(&str)) {
    let is_holding = |job: &&Job| matches!(job.stage, Stage::Holding { .. });
    let is_held = jobs.iter().any(|job| is_holding(&job));
    let owed: Vec<_> =
        jobs.iter().filter(|job| job.owes_notice && is_holding(job) == is_held).collect();
    let Some(first) = owed.first() else { return };
    let view = QueueView::of(store, settings);
    let (occasion, title, message) = match &view.wait {
        Some(wait) if view.is_held() => {
            let holder =
                view.rows.iter().find(|row| row.id == first.id && row.group != Group::Queued);
            let cause = holder.map(|row| format!("{}. ", row.summary())).unwrap_or_default();
            (
                Occasion::QueueHeld,
                "The jobs are held".into(),
                format!("{cause}All jobs wait {wait}."),
            )
        }
        _ => {
            let rows: Vec<_> =
                view.rows.iter().filter(|row| owed.iter().any(|job| job.id == row.id)).collect();
            let queued = view.rows.iter().filter(|row| row.group == Group::Queued).count();
            (Occasion::QueueDone, title(&rows), summary(&rows, queued))
        }
    };
    report(&message);
    let cwd = first.source.checkout.to_string_lossy();
    if let Err(error) = Notice::of_queue(occasion, &title, &message, &cwd).deliver(settings) {
        log::error(&format!("{error:#}"));
    }
    for job in owed {
        if let Ok(Some(mut locked)) = LockedJob::try_open(store, &job.id) {
            locked.job.owes_notice = false;
            let _ = locked.save();
        }
    }
}

fn title(rows: &[&JobRow]) -> String {
    let count =
        |group| rows.iter().filter(|row| row.group == group).count().try_into().unwrap_or(u32::MAX);
    let parts =
        [(Group::Question, "question"), (Group::Trouble, "paused job"), (Group::Result, "result")];
    let parts = parts.into_iter().filter(|(group, _)| count(*group) > 0);
    let parts: Vec<_> = parts.map(|(group, noun)| text::count(count(group), noun)).collect();
    format!("Jobs: {}", parts.join(", "))
}

fn summary(rows: &[&JobRow], queued: usize) -> String {
    let each: Vec<_> = rows.iter().map(|row| format!("{}: {}", row.name, row.standing())).collect();
    let left = if queued > 0 { format!(" {queued} more will run later.") } else { String::new() };
    format!("{}.{left} `claude-hooks job` shows them.", text::clip(&each.join("; "), 480))
}
