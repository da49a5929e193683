//! What holds for a loop after any sequence of inputs, on a clock that jumps.

use std::cell::RefCell;
use std::collections::BTreeSet;

use claude_hooks::pure::history::Sender;
use claude_hooks::pure::rules::{Action, ActionKind, Effect, Input, Outcome, advance};
use claude_hooks::pure::state::{
    Ending, Evidence, LoopId, LoopStatus, Pause, RemainingLimits, Seat,
};
use claude_hooks::pure::syntax::marker::Marker;
use claude_hooks::pure::{Changes, Count, Known, Loop, Proof, Settings, Spec};
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use strum::VariantArray;

use crate::loop_inputs::{at, inputs, seats, specs};

/// One input, and what came of it.
struct Step<'a> {
    before: &'a Loop,
    input: &'a Input,
    outcome: &'a Outcome,
    after: &'a Loop,
    hard_max: u32,
    now: Timestamp,
    /// What the agent would ask of its next loop.
    wanted: &'a Spec,
}

/// `None` if it says nothing about this step. Each has to apply to some step of the run.
type Invariant = fn(&Step<'_>) -> Option<bool>;

const INVARIANTS: &[(&str, Invariant)] = &[
    ("the spec never changes", |it| Some(it.after.spec == it.before.spec)),
    ("a final end is final", |it| it.before.status().is_final().then(|| !it.changes_status())),
    ("tokens are never forgotten", |it| Some(it.after.tokens() >= it.before.tokens())),
    ("the record can be stored and read back", |it| {
        let json = serde_json::to_vec(it.after).unwrap();
        Some(serde_json::from_slice::<Loop>(&json).is_ok_and(|read| read == *it.after))
    }),
    ("a change of status is in the history, with its sender", |it| {
        let senders =
            BTreeSet::from_iter(it.outcome.entries.iter().map(|entry| entry.by.map(<&str>::from)));
        it.changes_status().then(|| senders == [Some(it.input.sender.into())].into())
    }),
    ("an action leads only where it may", |it| {
        it.changes_status().then(|| may_lead_to((&it.input.action).into(), it.after.status()))
    }),
    ("only a person raises a limit", |it| {
        (!it.is_by_person()).then(|| {
            it.after.ceiling() <= it.before.ceiling()
                && it.after.deadline() == it.before.deadline()
                && it.after.limits().budget == it.before.limits().budget
        })
    }),
    ("only a person or `run` moves it to another session", |it| {
        (it.after.session_id() != it.before.session_id())
            .then(|| it.is_by_person() || matches!(it.input.action, Action::Relay))
    }),
    ("done takes a claim, the floors and every proof, or a person's word", |it| {
        (it.becomes(LoopStatus::Ended(Ending::Done)) && !it.is_by_person()).then(|| is_proven(it))
    }),
    ("it has a verdict just when it has ended as done or tests_changed", |it| {
        let status = it.after.status();
        let is_judged = matches!(status, LoopStatus::Ended(Ending::Done | Ending::TestsChanged));
        Some(it.after.verdict().is_some() == is_judged)
    }),
    ("only a person gets rid of a loop that has a proof", |it| {
        let is_dropped = [Ending::Cancelled, Ending::Superseded, Ending::Cleared]
            .into_iter()
            .any(|ending| it.becomes(LoopStatus::Ended(ending)));
        (is_dropped && it.before.spec.needs_proof())
            .then(|| it.is_by_person() || it.before.has_never_run())
    }),
    ("a machine lifts only a stall or an outage", |it| {
        let is_liftable = it.before.retry_at().is_some()
            || matches!(it.before.status(), LoopStatus::Paused(Pause::Stalled | Pause::ApiError));
        (it.becomes(LoopStatus::Active) && !it.is_by_person())
            .then_some(it.input.sender == Sender::Machine && is_liftable)
    }),
    ("nothing resumes it past its deadline", |it| {
        it.becomes(LoopStatus::Active).then(|| !it.after.is_overdue(it.now))
    }),
    ("each continuation is counted, and nothing else is", |it| {
        Some(it.after.continuations() == it.before.continuations() + u32::from(it.sends_back()))
    }),
    ("only its holder is sent back, and no other seat holds it then", |it| {
        let holders: Vec<Seat> =
            seats().into_iter().filter(|seat| it.after.runs_at(seat)).collect();
        it.sends_back().then(|| {
            matches!(&holders[..], [only] if Some(only) == it.input.seat.as_ref() && it.before.runs_at(only))
        })
    }),
    ("nobody is sent back past a limit", |it| {
        it.sends_back().then(|| {
            it.after.continuations() <= it.after.ceiling().min(it.hard_max)
                && !it.after.is_overdue(it.now)
                && !it.after.is_spent()
        })
    }),
    ("a retry is planned only for an outage or by `run --away`, and within the limits", |it| {
        let at = it.after.retry_at().filter(|_| it.before.retry_at().is_none())?;
        let status = it.after.status();
        let is_outage = matches!(
            status,
            LoopStatus::Paused(Pause::ApiError | Pause::ReviewFailed | Pause::Usage)
        );
        let is_restart = it.after.limits().away && it.after.supervisor().is_some();
        Some((is_outage || is_restart) && !it.after.is_overdue(at) && !it.after.is_spent())
    }),
    ("it goes on neither as extra usage nor without its reserve", |it| {
        let Action::Usage { usage, .. } = it.input.action else { return None };
        let is_left =
            |share| usage.week.is_some_and(|week| week.used_percent < 100.1 - f64::from(share));
        (it.after.is_active() && it.outcome.refusal.is_none())
            .then(|| !usage.is_extra && it.after.reserve().is_none_or(is_left))
    }),
    ("a command is stopped when the loop halts or moves", |it| {
        let hook = it.before.worker()?.clone();
        let has_left = !it.after.is_active() || it.after.session_id() != it.before.session_id();
        has_left.then(|| it.outcome.effects.contains(&Effect::StopWorker(hook)))
    }),
    ("a notice is sent once", |it| {
        let is_sent = it.outcome.effects.contains(&Effect::Notify);
        is_sent.then(|| it.before.owes_notice() && !it.after.owes_notice())
    }),
    ("an abandoned loop is not active, and awaits no wake", |it| {
        (matches!(it.input.action, Action::Abandon) && it.outcome.refusal.is_none())
            .then(|| !it.after.is_active() && it.after.wake().is_none())
    }),
    ("once its Claude Code has gone, it is active only between contexts", |it| {
        (matches!(it.input.action, Action::SeeOff(_)) && it.outcome.refusal.is_none())
            .then(|| !it.after.is_active() || it.after.is_between_contexts())
    }),
    ("no Claude Code is started with nothing left of its own limits", |it| {
        let will_start = it.after.retry_at().is_some() || it.after.is_between_contexts();
        let is_seen_off =
            matches!(it.input.action, Action::SeeOff(_)) && it.outcome.refusal.is_none();
        (is_seen_off && will_start).then(|| it.after.exhausted_limits() == Default::default())
    }),
    ("`run` lets no agent go on far past the budget", |it| {
        let Action::Supervise(seen) = &it.input.action else { return None };
        (it.after.is_spent() && seen.requests_past_budget > 2 && it.outcome.refusal.is_none())
            .then(|| !it.after.is_active() || it.after.is_between_contexts())
    }),
    ("the agent's next loop gets no more than was left", |it| {
        it.outcome.effects.iter().find_map(|effect| match effect {
            Effect::LimitSuccessor(left) => Some(successor_is_no_looser(it, *left)),
            _ => None,
        })
    }),
];

/// A new action needs a line here.
fn may_lead_to(action: ActionKind, status: LoopStatus) -> bool {
    use ActionKind::*;
    use LoopStatus::{Active, Ended, Paused};
    match action {
        Start | Reconfigure | OpenSession | BeginCommands | NoteCommand | EndCommands
        | CloseDialog | NoteCheckpoint | TakeNotice | Announce | Count | TakeOrders | HandOver => {
            false
        }
        Pause | MissStop | Repeat | LoseHooks | Signal | Abandon => matches!(status, Paused(_)),
        Finish | Clear | UseTool => matches!(status, Ended(_)),
        Replace | Cancel | EndRound | Retry | Usage | Supervise | SeeOff => status != Active,
        Resume | Relay => !matches!(status, Paused(_)),
        Follow | Prompt => true,
    }
}

impl Step<'_> {
    fn is_by_person(&self) -> bool {
        self.input.sender == Sender::Person
    }

    fn changes_status(&self) -> bool {
        self.after.status() != self.before.status()
    }

    fn becomes(&self, status: LoopStatus) -> bool {
        self.changes_status() && self.after.status() == status
    }

    fn sends_back(&self) -> bool {
        self.outcome.effects.iter().any(|effect| matches!(effect, Effect::SendBack(_)))
    }
}

fn is_proven(step: &Step<'_>) -> bool {
    let (Action::EndRound(round), spec) = (&step.input.action, &step.before.spec) else {
        return false;
    };
    let has_claimed = match round.marker {
        Some(Marker::Done) => true,
        Some(Marker::DoneElsewhere) if spec.check.is_some() => true,
        _ => step.before.is_claimed() || spec.claim_optional,
    };
    let passes = round.finding.as_ref().is_some_and(|finding| finding.proof == Proof::Holds);
    let replay = round.finding.as_ref().and_then(|finding| finding.replay.as_ref());
    let passes_original_tests = replay.is_none_or(|replay| replay.passes_original_tests());
    let is_ticked = round.survey.plan.as_ref().is_some_and(|plan| plan.done == plan.total);
    let is_untouched = round.survey.files == Some(Known::Is(Changes::default()));
    has_claimed
        && step.before.floors_met(step.now)
        && (passes || spec.check.is_none())
        && passes_original_tests
        && (is_ticked || spec.plan.is_none())
        && (is_untouched || !spec.protect_tests)
}

fn successor_is_no_looser(step: &Step<'_>, left: RemainingLimits) -> bool {
    let old = step.before;
    let new = start(step.wanted.clone(), Sender::Agent, Some(left), step.now);
    let tokens = new.limits().budget.map(|budget| old.tokens() + budget);
    !matches!(old.status(), LoopStatus::Paused(_))
        && old.continuations() + new.ceiling() <= old.ceiling()
        && old.limits().budget.is_none_or(|most| tokens.is_some_and(|tokens| tokens <= most))
        && new.reserve() >= old.reserve()
        && old.deadline().is_none_or(|end| new.deadline().is_some_and(|new| new <= end))
}

fn settings(hard_max: u32) -> Settings {
    Settings { default_max: Count(4), hard_max: Count(hard_max), ..Settings::default() }
}

fn start(spec: Spec, sender: Sender, within: Option<RemainingLimits>, now: Timestamp) -> Loop {
    let draft = Loop::draft(LoopId::random(), spec, seats()[0].clone(), Evidence::default(), now);
    let (action, seat) = (Action::Start { within }, Some(draft.seat()));
    advance(&draft, Input { sender, action, seat, is_seen: true }, &settings(12), now).after
}

#[test]
fn no_sequence_of_inputs_breaks_a_loops_invariants() {
    let kinds = ActionKind::VARIANTS.iter().map(|kind| format!("{kind:?}"));
    let names = INVARIANTS.iter().map(|(name, _)| (*name).to_owned());
    let unreached = RefCell::new(BTreeSet::from_iter(kinds.chain(names)));

    let steps = (inputs(), select(vec![12, 12, 12, 12, 12, 3, 9000]), -60..120i64);
    let config = ProptestConfig { cases: 4 * crate::seeded().cases, ..crate::seeded() };
    let result = TestRunner::new(config).run(&(specs(), specs(), vec(steps, 0..60)), |case| {
        let (spec, wanted, steps) = case;
        let (mut current, mut seconds) = (start(spec, Sender::Person, None, at(0)), 0);
        for (input, hard_max, delay) in steps {
            seconds += delay;
            let (before, now) = (&current, at(seconds));
            let outcome = advance(before, input.clone(), &settings(hard_max), now);
            let (input, after, wanted) = (&input, &outcome.after, &wanted);
            let step = Step { before, input, outcome: &outcome, after, hard_max, now, wanted };
            for (name, invariant) in INVARIANTS {
                let Some(holds) = invariant(&step) else { continue };
                prop_assert!(holds, "broken: {name}");
                unreached.borrow_mut().remove(*name);
            }
            if after != before || !outcome.effects.is_empty() {
                unreached.borrow_mut().remove(&format!("{:?}", ActionKind::from(&input.action)));
            }
            current = outcome.after;
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert_eq!(unreached.take(), BTreeSet::new(), "these never had an effect, or never applied");
}
