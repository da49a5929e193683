use anyhow::{Context, Result};

use super::output;
use super::stored::{Selection, readable};
use crate::handoff::{Note, NoteState};
use crate::storage::Store;
use crate::sys::clock;
use crate::text;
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
    /// List the notes, oldest first
    List,
    /// Print a note [default: this session's, else this project's latest]
    Show,
}

pub fn run(Args { selection, command }: &Args) -> Result<()> {
    let store = Store::locate()?;
    let load = |id: &_| Note::load(&store, id);
    match command {
        Command::List => {
            let notes = selection.sessions(&store).filter_map(|id| readable(load(&id)));
            let mut notes: Vec<Note> = notes.collect();
            notes.sort_by_key(|note| note.written_at);
            list(&notes, selection.json)
        }
        Command::Show => {
            let note = selection
                .one(&Note::latest(&store), load, |note| (&note.workspace_root, note.written_at))?
                .context("there is no such hand-off note; `claude-hooks handoff list` shows all")?;
            if selection.json { output::json(&note) } else { output::say(&note.text) }
        }
    }
}

fn list(notes: &[Note], json: bool) -> Result<()> {
    if json {
        return output::json(&notes);
    }
    if notes.is_empty() {
        return output::say("No hand-off notes.");
    }
    let rows = notes.iter().map(|note| {
        let state = match note.state {
            NoteState::Current => "current",
            NoteState::Outdated => "outdated",
            NoteState::Restored => "restored",
        };
        [
            note.session_id.short().into(),
            clock::local(note.written_at),
            state.into(),
            note.workspace_root.display().to_string(),
            text::one_line(&note.text, 50),
        ]
    });
    output::say(table(["SESSION", "WRITTEN", "STATE", "PROJECT", "NOTE"], rows))
}
