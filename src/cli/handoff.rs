use anyhow::{Context, Result};

use super::{current_dir, output};
use crate::claude::{SessionId, env};
use crate::handoff::{Note, NoteState};
use crate::session::Store;
use crate::sys::{self, clock};
use crate::text::{self, table::table};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id, or the start of it
    #[arg(long, global = true, value_name = "ID")]
    session: Option<SessionId>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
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

pub fn run(args: &Args) -> Result<()> {
    let store = Store::locate()?;
    match args.command {
        Command::List => list(&notes(&store, args.session.as_ref()), args.json),
        Command::Show => {
            let note = chosen(&store, args.session.as_ref())?
                .context("there is no such hand-off note; `claude-hooks handoff list` shows all")?;
            if args.json { output::json(&note) } else { output::say(&note.text) }
        }
    }
}

fn notes(store: &Store, prefix: Option<&SessionId>) -> Vec<Note> {
    let prefix = prefix.map_or("", SessionId::as_str);
    let sessions = store.sessions().filter(|id| id.as_str().starts_with(prefix));
    let loaded = sessions.filter_map(|id| {
        let note = Note::load(store, &id);
        note.inspect_err(|error| output::note(format!("claude-hooks: {error}"))).ok()?
    });
    let mut notes: Vec<Note> = loaded.collect();
    notes.sort_by_key(|note| note.written_at);
    notes
}

fn chosen(store: &Store, session: Option<&SessionId>) -> Result<Option<Note>> {
    let own = sys::var(env::SESSION_ID).and_then(|id| id.parse().ok());
    if let Some(id) = session.or(own.as_ref())
        && let Some(note) = Note::load(store, id)?
    {
        return Ok(Some(note));
    }
    let Some(prefix) = session else {
        let cwd = current_dir()?;
        let here = |note: &Note| {
            cwd.starts_with(&note.workspace_root)
                || note.workspace_root.starts_with(env::workspace_root(&cwd))
        };
        return Ok(notes(store, None).into_iter().rfind(here));
    };
    let mut notes = notes(store, session);
    anyhow::ensure!(notes.len() < 2, "several sessions start with {prefix}; give more of the id");
    Ok(notes.pop())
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
