//! Watching one Claude Code until it has gone, and ending it when its loop has.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::followed::Followed;
use super::launch::Claude;
use super::{Run, TICK};
use crate::claude::headless::run_flags::JSON_SCHEMA;
use crate::claude::headless::stream::Stream;
use crate::claude::hooks::background::Awaited;
use crate::loops::rules::{Action, Sighting, Used};
use crate::loops::{Ending, LoopStatus};
use crate::sys::process::Process;
use crate::sys::signals::{Signal, Signals};

/// How long Claude Code has to exit by itself, once its loop has halted.
const TIME_TO_LEAVE: Duration = Duration::from_secs(4);
/// The most that it gets for what the user has asked of a turn's end. It is a hook's usual timeout.
const TIME_TO_FINISH: Duration = Duration::from_secs(600);
/// An agent that has ended its loop with a command needs a request to say so.
const REQUESTS_TO_LEAVE: u32 = 1;

pub struct Watch<'a, 'b> {
    followed: &'a mut Followed<'b>,
    signals: &'a Signals,
    has_schema: bool,
    /// By the loop's earlier Claude Codes.
    used_before: Used,
    /// The stream as it was when the budget was spent.
    when_spent: Option<Stream>,
    when_halted: Option<(Instant, Stream)>,
    busy_at: Instant,
    has_hooks: bool,
}

pub struct Outcome {
    pub stream: Stream,
    pub used: Used,
    pub exit: ExitStatus,
    /// A hook of ours has reported from it.
    pub has_hooks: bool,
}

impl<'a, 'b> Watch<'a, 'b> {
    pub fn new(followed: &'a mut Followed<'b>, run: &Run<'a>) -> Self {
        let current = followed.get();
        let turns = current.driver().supervision().map_or(0, |run| run.turns);
        Self {
            used_before: Used { tokens: current.spending().agents, turns },
            followed,
            signals: run.signals,
            has_schema: run.flags.has(JSON_SCHEMA),
            when_spent: None,
            when_halted: None,
            busy_at: Instant::now(),
            has_hooks: false,
        }
    }

    pub fn until_gone(mut self, mut claude: Claude) -> Result<Outcome> {
        // How many answers there had been when it was asked to end.
        let mut asked_after = None;
        let exit = loop {
            let stream = claude.output.wait_for_news(TICK);
            if let Some(exit) = claude.kept.exit()? {
                break exit;
            }
            self.refresh(&stream);
            let is_impatient = self.heed_signals(&claude);
            match asked_after {
                None if self.must_end(&stream) => {
                    claude.kept.ask_to_end();
                    asked_after = Some(stream.answers());
                }
                // Ten more seconds of requests could cost more than the whole budget.
                Some(answers) if is_impatient || stream.answers() > answers => claude.kept.kill(),
                _ => {}
            }
        };
        let stream = claude.finish();
        self.refresh(&stream);
        Ok(Outcome { used: self.used(&stream), stream, exit, has_hooks: self.has_hooks })
    }

    fn refresh(&mut self, stream: &Stream) {
        stream.payer.iter().for_each(|payer| self.followed.show_payer(payer));
        self.followed.refresh();
        self.has_hooks |= self.followed.get().briefed_at().is_some();
    }

    /// True at a second signal.
    fn heed_signals(&mut self, claude: &Claude) -> bool {
        if claude.output.has_no_reader() {
            self.followed.heed(Signal::BROKEN_PIPE);
        }
        match self.signals.take() {
            Some(Signal::SUSPEND) => {
                claude.kept.suspended(|| Signal::SUSPEND.obey());
                self.busy_at = Instant::now();
            }
            Some(_) if self.followed.signal.is_some() => return true,
            Some(signal) => self.followed.heed(signal),
            None => {}
        }
        false
    }

    fn must_end(&mut self, stream: &Stream) -> bool {
        let current = self.followed.get();
        if self.followed.signal.is_some()
            || self.followed.unsaved.is_some()
            || !self.followed.is_ours()
        {
            return true;
        }
        if !current.is_active() || current.is_between_contexts() {
            // Claude Code asks for the structured answer only after the agent's last words.
            let is_done = current.status() == LoopStatus::Ended(Ending::Done);
            let is_finishing = stream.is_stop_hook_running()
                || (self.has_schema && is_done && stream.owes_result());
            if is_finishing || self.when_halted.is_none() {
                self.busy_at = Instant::now();
            }
            let (at, then) =
                self.when_halted.get_or_insert_with(|| (Instant::now(), stream.clone()));
            // Those past the budget count too, or halting would buy the agent more.
            let since = self.when_spent.as_ref().map(|spent| stream.most_answers_since(spent));
            return self.busy_at.elapsed() > TIME_TO_LEAVE
                || at.elapsed() > TIME_TO_FINISH
                || stream.most_answers_since(then) > REQUESTS_TO_LEAVE
                || since > Some(REQUESTS_TO_LEAVE + 1);
        }
        self.when_halted = None;
        // The hook for the prompt runs before the first request.
        if stream.answers() > 0 && !self.has_hooks {
            return true;
        }
        let sighting = Action::Supervise(self.sighting(stream));
        let foreseen = self.followed.foresee(sighting.clone());
        // The user may raise the budget meanwhile.
        let when_spent = self.when_spent.take();
        self.when_spent = foreseen.is_spent().then(|| when_spent.unwrap_or_else(|| stream.clone()));
        if !foreseen.is_active() {
            self.followed.send(sighting);
        }
        !self.followed.get().is_active()
    }

    fn sighting(&mut self, stream: &Stream) -> Sighting {
        let current = self.followed.get();
        let is_checking = current.worker().is_some_and(Process::is_alive);
        let is_stopping =
            stream.is_stop_hook_running() && !current.awaited().is_some_and(Awaited::is_agent);
        if is_checking || is_stopping || stream.is_tool_running() {
            self.busy_at = Instant::now();
        }
        let last_sign_at = self.busy_at.max(stream.last_line_at.unwrap_or(self.busy_at));
        Sighting {
            used: self.used(stream),
            requests_past_budget: (self.when_spent.as_ref())
                .map_or(0, |then| stream.most_answers_since(then)),
            silence: last_sign_at.elapsed(),
            is_checking,
            usage: stream.usage(),
        }
    }

    fn used(&self, stream: &Stream) -> Used {
        Used {
            tokens: self.used_before.tokens.saturating_add(stream.tokens()),
            turns: self.used_before.turns.saturating_add(stream.turns),
        }
    }
}
