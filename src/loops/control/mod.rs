//! What the hooks, the command line and `run` all do to loops: start, steer and take up.

pub mod alarm;
pub mod begin;
pub mod diff;
pub mod undo;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::request::spec::Extension;
use super::rules::{self, Action, Effect, Input, Orders, Refusal};
use super::state::ConfiguredLimits;
use super::store::meter::{self, Whose};
use super::store::{LockedLoop, LoopFolder, Response, find, link};
use super::{Loop, LoopId, Seat, Sender};
use crate::claude::SessionId;
use crate::claude::host::env;
use crate::config::{Config, Settings};
use crate::proof::survey::{Checkpoint, Surveyor};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::log;
use crate::workspace;

impl Sender {
    /// Who runs this command. It guards against accidents, and is not a sandbox.
    pub fn of_command() -> Self {
        if env::is_inside_session() { Self::Agent } else { Self::Person }
    }
}

/// One sender's access to the loops.
pub struct Control<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub sender: Sender,
    /// Where the sender is, or where it wants the loop to be.
    pub seat: Option<Seat>,
    pub is_seen: bool,
    pub now: Timestamp,
}

/// A loop after an input, and what it answered.
pub struct Steered {
    pub current: Loop,
    pub response: Response,
    /// The loop that a new one has ended.
    pub superseded: Option<Loop>,
}

impl<'a> Control<'a> {
    /// For claude-hooks itself, outside any session and with nobody reading.
    pub fn of_machine(store: &'a Store, config: &'a Config) -> Self {
        Self {
            store,
            config,
            sender: Sender::Machine,
            seat: None,
            is_seen: false,
            now: clock::now(),
        }
    }

    fn settings(&self) -> &Settings {
        &self.config.settings
    }

    fn input(&self, action: Action) -> Input {
        Input { sender: self.sender, action, seat: self.seat.clone(), is_seen: self.is_seen }
    }

    /// Applies `action` and stores the outcome.
    pub fn send(&self, locked: &mut LockedLoop, action: Action) -> Result<Response> {
        if matches!(action, Action::EndRound(_) | Action::Resume(_)) {
            self.offer_limits(locked, &action);
        }
        let response = self.apply(locked, action);
        locked.commit()?;
        Ok(response)
    }

    /// Whether `action` would have any effect.
    pub fn would_answer(&self, current: &Loop, action: Action) -> bool {
        !rules::advance(current, self.input(action), self.settings(), self.now).effects.is_empty()
    }

    /// Why it would not be resumed.
    pub fn would_refuse(&self, current: Loop, extension: Extension) -> Option<Refusal> {
        let resume = Action::Resume(extension);
        let raise = self.raise_of_limits(&current, &resume);
        let raised =
            raise.map(|input| rules::advance(&current, input, self.settings(), self.now).after);
        rules::advance(&raised.unwrap_or(current), self.input(resume), self.settings(), self.now)
            .refusal
    }

    /// The loop as `action` would leave it.
    pub fn foresee(&self, current: &Loop, action: Action) -> Loop {
        rules::advance(current, self.input(action), self.settings(), self.now).after
    }

    /// Of a loop whose agent has gone, and was last in `folder`. Hold no lock.
    pub fn checkpoint(&self, halted: &Loop, folder: Option<&Path>) -> Option<Checkpoint> {
        let evidence = halted.evidence();
        let folder = evidence.worktree().or(folder).unwrap_or(halted.workspace_root());
        let surveyor = surveyor(self.store, halted, folder, begin::AT_LEISURE);
        // One that failed would hide the last that did not.
        surveyor.checkpoint(&evidence.start, &evidence.latest).filter(|it| it.tree.get().is_ok())
    }

    /// Stores the pause, the tokens and the work of a loop whose holder was killed. `None` if it
    /// is running again.
    pub fn record_kill(&self, id: &LoopId, transcript: Option<&Path>) -> Result<Option<Loop>> {
        // Locking it tells it of the kill.
        let mut locked = self.lock_existing(id)?;
        if locked.get().is_active() {
            return Ok(None);
        }
        if let Some(transcript) = transcript {
            let _ = self.count(&mut locked, transcript, Whose::All);
        }
        locked.commit()?;
        let last = locked.into_inner();
        if let Some(taken) = self.checkpoint(&last, None) {
            self.send_to(id, Action::NoteCheckpoint(taken))?;
        }
        Ok(Some(last))
    }

    /// Changes the loop only in memory.
    pub fn apply(&self, locked: &mut LockedLoop, action: Action) -> Response {
        locked.apply(self.input(action), self.settings(), self.now)
    }

    /// Applies `action` to the loop with this id, and gives the loop as it is then.
    pub fn send_to(&self, id: &LoopId, action: Action) -> Result<Steered> {
        let mut locked = self.lock_existing(id)?;
        let response = self.send(&mut locked, action)?;
        Ok(Steered { current: locked.into_inner(), response, superseded: None })
    }

    /// Brings the loop's tokens up to date, to be stored with its next change.
    pub fn count(
        &self,
        locked: &mut LockedLoop,
        transcript: &Path,
        whose: Whose<'_>,
    ) -> Result<()> {
        let tokens = meter::read(self.store, locked.get(), transcript, whose)?;
        self.apply(locked, Action::Count(tokens));
        Ok(())
    }

    /// Whether the user is owed a notice, which the caller then has to send.
    pub fn take_notice(&self, locked: &mut LockedLoop) -> bool {
        let response = self.apply(locked, Action::TakeNotice);
        // A full disk may be the very thing that the notice is about.
        if let Err(error) = locked.commit() {
            log::error(&format!("{error:#}"));
        }
        response.effects.contains(&Effect::Notify)
    }

    /// Sends the config's limits as an input from whoever has raised them. A limit that is higher
    /// only because a lower one has vanished, as in a `git clean`, was raised by nobody.
    fn offer_limits(&self, locked: &mut LockedLoop, before: &Action) {
        if let Some(input) = self.raise_of_limits(locked.get(), before) {
            locked.apply(input, self.settings(), self.now);
        }
    }

    fn raise_of_limits(&self, current: &Loop, before: &Action) -> Option<Input> {
        let is_asked_for = matches!(before, Action::Resume(_)) && self.sender == Sender::Person;
        let keys = current.limits().configured.raised_in(ConfiguredLimits::of(self.settings()));
        let is_meant = |key: &&str| {
            self.config.was_written_since(key, current.started_at)
                || (is_asked_for && !self.config.is_in_doubt("loop"))
        };
        if keys.is_empty() || !keys.iter().all(is_meant) {
            return None;
        }
        let by_project = keys.iter().any(|key| self.config.is_from_untrusted_project(key));
        let sender = if by_project { Sender::ProjectFile } else { Sender::Person };
        Some(Input { sender, action: Action::Reconfigure, seat: None, is_seen: false })
    }

    /// Starts `draft` in place of `old`, the loop that its session holds. The caller has
    /// that session's lock. If `old` refuses to make way, it is what comes back.
    pub fn start(&self, old: Option<LockedLoop>, draft: Loop) -> Result<Steered> {
        let (mut within, mut to_supersede) = (None, None);
        if let Some(mut old) = old {
            let was_open = !old.get().status().is_ended();
            let input = Input { is_seen: false, ..self.input(Action::Replace) };
            let response = old.apply(input, self.settings(), self.now);
            if response.refusal.is_some() {
                LoopFolder::of(self.store, &draft.id).discard();
                old.commit()?;
                return Ok(Steered { current: old.into_inner(), response, superseded: None });
            }
            within = response.effects.into_iter().find_map(|effect| match effect {
                Effect::LimitSuccessor(left) => Some(left),
                _ => None,
            });
            if within.is_some_and(|left| left.tokens.is_some()) {
                meter::hand_on(self.store, old.get(), &draft)?;
            }
            to_supersede = was_open.then_some(old);
        }
        // The old one ends last, so that a failure leaves it running.
        let mut new = LockedLoop::for_draft(self.store, draft)?;
        let response = self.send(&mut new, Action::Start { within })?;
        let current = new.into_inner();
        link::write(self.store, current.session_id(), Some(&current.id))?;
        to_supersede.as_mut().map(LockedLoop::commit).transpose()?;
        Ok(Steered { current, response, superseded: to_supersede.map(LockedLoop::into_inner) })
    }

    /// Resumes `wanted` at this seat, or else in its own session. The caller has the lock
    /// of that session, which must hold no other open loop.
    pub fn resume(&self, mut wanted: LockedLoop, extension: Extension) -> Result<Steered> {
        let resume = Action::Resume(extension);
        self.offer_limits(&mut wanted, &resume);
        let response = self.apply(&mut wanted, resume);
        if response.refusal.is_none() {
            link::write(self.store, wanted.get().session_id(), Some(&wanted.get().id))?;
            wanted.commit()?;
        }
        Ok(Steered { current: wanted.into_inner(), response, superseded: None })
    }

    /// The loop that `session` holds. The caller has the session's lock.
    pub fn held_by(&self, session: &SessionId) -> Result<Option<LockedLoop>> {
        let linked = match find::linked_id(self.store, session) {
            Ok(linked) => linked,
            Err(unreadable) => anyhow::bail!("{}; run this again", unreadable.set_aside()?),
        };
        let locked = linked.map_or(Ok(None), |id| self.lock(&id))?;
        Ok(locked.filter(|locked| locked.get().session_id() == session))
    }

    pub fn lock(&self, id: &LoopId) -> Result<Option<LockedLoop>> {
        let mut locked = LockedLoop::open(self.store, id)?;
        locked.iter_mut().for_each(|locked| locked.catch_up(self.settings()));
        Ok(locked)
    }

    pub fn lock_existing(&self, id: &LoopId) -> Result<LockedLoop> {
        self.lock(id)?.context("the loop's record is gone")
    }

    /// As [`Self::resume`], for a caller that has no lock.
    pub fn resume_found(
        &self,
        found: &Loop,
        extension: Extension,
        orders: Option<Orders>,
    ) -> Result<Steered> {
        let session = self.seat.as_ref().map_or(found.session_id(), |seat| &seat.session_id);
        let _lock = self.store.lock(session)?;
        if let Some(busy) = self.held_by(session)?.and_then(|held| in_the_way(held, found)) {
            return Ok(busy);
        }
        let mut wanted = self.lock_existing(&found.id)?;
        if let Some(orders) = orders {
            self.apply(&mut wanted, Action::TakeOrders(orders));
        }
        self.resume(wanted, extension)
    }
}

/// For a look at the work of an agent that is in `cwd`.
pub fn surveyor<'a>(
    store: &Store,
    current: &'a Loop,
    cwd: &Path,
    time_limit: Duration,
) -> Surveyor<'a> {
    Surveyor {
        evidence: LoopFolder::of(store, &current.id).evidence(),
        demands: current.spec.demands(),
        root: current.workspace_root(),
        work_folder: workspace::working_folder(current.workspace_root(), cwd),
        started_at: current.started_at,
        time_limit,
    }
}

/// The refusal to resume `wanted` in a session that holds another open loop.
fn in_the_way(held: LockedLoop, wanted: &Loop) -> Option<Steered> {
    let current = held.into_inner();
    let response = Response { effects: Vec::new(), refusal: Some(Refusal::SessionIsTaken) };
    (current.id != wanted.id && !current.status().is_ended() && !wanted.status().is_final())
        .then_some(Steered { current, response, superseded: None })
}
