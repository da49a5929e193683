//! Starting one Claude Code for a loop, with our hooks and under a keeper.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::Run;
use super::conversation::Conversation;
use super::last_words;
use super::output::Output;
use super::printer::Printer;
use super::reviewer::ReviewerService;
use crate::claude::Source;
use crate::claude::headless::run_flags::{settings_file, with_hooks};
use crate::claude::headless::stream::{self, Stream};
use crate::claude::host::env::{self, BACKGROUND_CEILING, FRESH_MARKER, RUN_MARKER};
use crate::claude::{headless, settings::registration};
use crate::loops::Loop;
use crate::sys;
use crate::sys::keeper::Kept;

/// Dropping it ends Claude Code, and all that was started for it.
pub struct Claude {
    reviewer: ReviewerService,
    pub kept: Kept,
    pub output: Output,
    _settings: NamedTempFile,
}

/// `binary` is ours, for the hooks.
pub fn start(
    run: &Run<'_>,
    current: &Loop,
    conversation: &Conversation,
    binary: &Path,
    printer: &Printer,
) -> Result<Claude> {
    let timeout = run.config.settings.stop_timeout.0;
    let hooks = registration::hooks(binary, Source::Run, None, timeout)?;
    let settings = settings_file(&with_hooks(run.settings.clone(), hooks)?)
        .context("cannot make a temporary file")?;

    let mut claude = headless::command();
    // Later it may be missing for a moment, as during an update, and that counts as a crash.
    if current.has_never_run() {
        which::which(claude.get_program()).context("cannot start `claude`")?;
    }
    claude.arg("--settings").arg(settings.path()).args(stream::FLAGS).args(&conversation.args);
    claude.args(current.own_limits_left().args()).args(run.flags.args());
    let worktree = current.evidence().worktree().filter(|folder| folder.is_dir());
    claude.current_dir(worktree.unwrap_or(current.workspace_root())).env(RUN_MARKER, "1");
    match run.is_fresh {
        true => claude.env(FRESH_MARKER, "1"),
        false => claude.env_remove(FRESH_MARKER),
    };
    if let Some(folder) = run.claude_dir {
        claude.env(env::CONFIG_DIR, folder);
    }
    // The loop has limits of its own.
    if sys::var(BACKGROUND_CEILING).is_none() {
        claude.env(BACKGROUND_CEILING, "0");
    }
    let reviewer = ReviewerService::start(&mut claude, current.workspace_root(), run)?;

    let words = [last_words::ARGUMENT, current.id.as_str(), &settings.path().to_string_lossy()];
    let (kept, pipe) = Kept::start(&claude, conversation.prompt.as_bytes(), words)
        .context("cannot start `claude`")?;
    let output = Output::read(pipe, run.printing, printer.clone())?;
    Ok(Claude { reviewer, kept, output, _settings: settings })
}

impl Claude {
    /// Gives all that it has printed.
    pub fn finish(self) -> Stream {
        drop((self.reviewer, self.kept));
        self.output.finish()
    }
}
