use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;

use super::{Globals, output};
use crate::config::{Config, Settings};
use crate::status::{Mirror, Observer, StatusView, Watcher, render};
use crate::storage::Store;
use crate::sys::wait::Abort;
use crate::sys::{clock, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Keep running, and print again at every change
    #[arg(long, short)]
    watch: bool,
    /// Print JSON; with --watch, one line for each change
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print one line for a status bar
    #[arg(long, value_name = "BAR")]
    format: Option<Bar>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Bar {
    Tmux,
    Waybar,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let mut observer = Observer::new(Store::locate()?, globals.claude_dir());
    let settings = settings(globals);
    if args.watch {
        watch(args, Watcher::new(observer), settings.status_dir.map(Mirror::new))
    } else {
        output::raw(&args.render(&observer.view()?)?)
    }
}

/// Says on stderr what would make the view poorer than the user expects.
pub(super) fn settings(globals: &Globals) -> Settings {
    let Config { mut settings, problems, .. } = Config::load_host(globals.claude_dir().as_deref());
    for problem in problems {
        output::note(format!("claude-hooks: {problem}"));
    }
    if !settings.status_enable {
        output::note("claude-hooks: status.enable is off, so states are only inferred");
        settings.status_dir = None;
    }
    settings
}

fn watch(args: &Args, mut watcher: Watcher, mut mirror: Option<Mirror>) -> Result<()> {
    let abort = Abort::watch(None)?;
    let signals: Vec<_> = abort.fds().collect();
    let is_table = !args.json && args.format.is_none();
    // On a terminal the table is drawn over the last one, and its times run.
    let redraws = is_table && io::stdout().is_terminal();
    let mut last: Option<(StatusView, String)> = None;
    while !abort.is_requested() {
        let view = watcher.view()?;
        if let Some(failure) = mirror.as_mut().and_then(|mirror| mirror.update(&view)) {
            output::note(format!("claude-hooks: {failure}"));
        }
        let text = args.render(&view)?;
        if last.is_none_or(|(seen, shown)| text != shown && (redraws || view != seen)) {
            let printed = if redraws { as_screen(&text) } else { text.clone() };
            // Not `output::raw`, which would exit and leave the mirror's files behind.
            match writeln!(io::stdout(), "{printed}") {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                written => written?,
            }
        }
        last = Some((view, text));
        watcher.wait(&signals, redraws.then_some(Duration::from_secs(1)))?;
    }
    Ok(())
}

/// Replaces the screen with as much of the table as fits, so that its top stays in sight.
fn as_screen(table: &str) -> String {
    const CLEAR_AND_STOP_WRAPPING: &str = "\x1b[H\x1b[J\x1b[?7l";
    const WRAP: &str = "\x1b[?7h";
    let fitting = terminal::rows().filter(|&rows| rows > 1).map_or(usize::MAX, |rows| rows - 1);
    let lines: Vec<_> = table.lines().take(fitting).collect();
    format!("{CLEAR_AND_STOP_WRAPPING}{}{WRAP}", lines.join("\n"))
}

impl Args {
    fn render(&self, view: &StatusView) -> Result<String> {
        Ok(match self.format {
            Some(Bar::Tmux) => render::tmux(view),
            Some(Bar::Waybar) => render::waybar(view),
            None if self.json && self.watch => serde_json::to_string(view)?,
            None if self.json => serde_json::to_string_pretty(view)?,
            None => render::table(view, clock::now(), wants_colour()),
        })
    }
}

fn wants_colour() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}
