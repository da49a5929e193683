use anyhow::{Context, Result, ensure};

use super::{Globals, output};
use crate::status::{Observer, SessionState, SessionView};
use crate::storage::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A window such as work:1, a tmux session, a project, a loop, or the start of a session's id
    /// [default: the session that has waited longest]
    name: Option<String>,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let view = Observer::new(Store::locate()?, globals.claude_dir()).view()?;
    // The most urgent come first.
    let wanted: Vec<&SessionView> = match &args.name {
        Some(name) => view.sessions.iter().filter(|entry| answers_to(entry, name)).collect(),
        None => view.in_state(SessionState::Waiting).collect(),
    };
    let first = match (wanted.first(), &args.name) {
        (Some(first), _) => first,
        (None, None) => return output::say("No session is waiting."),
        (None, Some(name)) => {
            anyhow::bail!("no session is called \"{name}\"; `claude-hooks status` lists them")
        }
    };
    let pane = wanted.iter().find_map(|entry| entry.tmux_pane.as_ref()).with_context(|| {
        let terminal = first.window.as_deref().unwrap_or("no terminal");
        format!("the session in {} is not in tmux: it is on {terminal}", first.project())
    })?;
    ensure!(pane.select(), "tmux did not select pane {}", pane.id);
    if !pane.switch_client() {
        let socket = pane.socket.to_string_lossy();
        let attach = shlex::try_join(["tmux", "-S", &socket, "attach", "-t", &pane.id])?;
        output::say(format!("No terminal shows that tmux server. To open it: {attach}"))?;
    }
    Ok(())
}

fn answers_to(entry: &SessionView, name: &str) -> bool {
    let names =
        [&entry.window, &entry.channel, &entry.pane].into_iter().flatten().map(String::as_str);
    let mut names = names
        .chain([entry.project()])
        .chain(entry.any_loop().map(|progress| progress.name.as_str()));
    names.any(|known| known == name)
        || entry
            .session_id
            .as_ref()
            .is_some_and(|id| name.len() >= 4 && id.as_str().starts_with(name))
}
