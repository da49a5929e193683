use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::output;
use super::stored::{Selection, readable};
use crate::claude::SessionId;
use crate::snapshot::{Snapshot, SnapshotFiles, wording};
use crate::storage::Store;
use crate::storage::latest::{Latest, Stored};
use crate::sys::clock::{self, Timestamp};
use crate::text::table::table;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the snapshots, oldest first
    List,
    /// Print a snapshot [default: this session's latest, else this project's]
    Show {
        /// Which of the session's snapshots, as `list` numbers them
        number: Option<u32>,
    },
}

#[derive(Serialize)]
struct Row {
    session_id: SessionId,
    number: u32,
    taken_at: Timestamp,
    trigger: String,
    workspace_root: PathBuf,
    holds: String,
    path: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let store = Store::locate()?;
    match args.command {
        Command::List => list(&store, &args.selection),
        Command::Show { number } => show(&store, &args.selection, number),
    }
}

fn list(store: &Store, selection: &Selection) -> Result<()> {
    let mut rows = Vec::new();
    for id in selection.sessions(store) {
        let files = SnapshotFiles::of(store, &id);
        let snapshots =
            files.numbers().into_iter().filter_map(|number| readable(files.load(number)));
        rows.extend(snapshots.map(|snapshot| Row {
            holds: wording::counts(&snapshot),
            path: files.path(snapshot.number),
            session_id: snapshot.session_id,
            number: snapshot.number,
            taken_at: snapshot.taken_at,
            trigger: snapshot.trigger,
            workspace_root: snapshot.workspace_root,
        }));
    }
    rows.sort_by_key(|row| row.taken_at);
    if selection.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        return output::say("No snapshots.");
    }
    let cells = rows.into_iter().map(|row| {
        [
            row.session_id.short().into(),
            row.number.to_string(),
            clock::local(row.taken_at),
            row.trigger,
            row.workspace_root.display().to_string(),
            row.holds,
        ]
    });
    output::say(table(["SESSION", "NUMBER", "TAKEN", "TRIGGER", "PROJECT", "HOLDS"], cells))
}

fn show(store: &Store, selection: &Selection, number: Option<u32>) -> Result<()> {
    let load = |id: &SessionId| SnapshotFiles::of(store, id).latest();
    let latest = selection.one(&Latest { store, of: Stored::Snapshot }, load, |snapshot| {
        (&snapshot.workspace_root, snapshot.taken_at)
    })?;
    let snapshot = match (latest, number) {
        (Some(latest), Some(number)) => {
            SnapshotFiles::of(store, &latest.session_id).load(number)?
        }
        (latest, _) => latest,
    };
    let snapshot =
        snapshot.context("there is no such snapshot; `claude-hooks snapshot list` shows all")?;
    if selection.json { output::json(&snapshot) } else { output::say(describe(&snapshot)) }
}

fn describe(snapshot: &Snapshot) -> String {
    let Snapshot { number, session_id, trigger, .. } = snapshot;
    let sections = wording::sections(snapshot).into_iter().chain(wording::appendix(snapshot));
    format!(
        "Snapshot {number} of session {session_id}, taken {} ({trigger}) in {}\n{}",
        clock::local(snapshot.taken_at),
        snapshot.cwd.display(),
        sections.map(|section| section.whole()).collect::<String>().trim_end()
    )
}
