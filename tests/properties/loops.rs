//! Random inputs from all four senders and several seats, on a clock that jumps, against the
//! one function through which a loop changes.

use std::time::Duration;

use claude_hooks::pure::rules::{
    Action, Cue, Effect, Extension, Input, Outcome, Prospect, Round, Sender, advance,
};
use claude_hooks::pure::syntax::marker::Marker;
use claude_hooks::pure::{
    Awaited, Background, Change, ChangeKind, Changes, Count, Ending, Feedback, Finding, Gap,
    Headway, Known, Loop, LoopId, LoopState, Pause, PlanStanding, Process, Proof, Role, Rut, Seat,
    Settings, Spec, Survey,
};
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use proptest::{bool, option};

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

/// Two sessions, one of them in two processes.
fn seats() -> [Seat; 3] {
    [("a", 1), ("a", 2), ("b", 3)].map(|(session, pid)| Seat {
        session_id: session.parse().unwrap(),
        process: Some(Process { pid, start: 0, boot: String::new(), namespace: None }),
        workspace_root: "/".into(),
    })
}

prop_compose! {
    fn specs()(
        max in option::of(1..8u32),
        rounds in option::weighted(0.2, 1..5u32),
        min_seconds in option::weighted(0.2, 1..600u64),
        deadline_seconds in option::of(1..3000u64),
        check in option::of(Just("check".to_owned())),
        claim_optional: bool,
        plan in option::weighted(0.3, Just("plan.md".to_owned())),
        protect_tests in bool::weighted(0.3),
        budget in option::weighted(0.3, 1000..9000u64),
    ) -> Spec {
        Spec { task: "go".into(), max, rounds, min_seconds, deadline_seconds, check, claim_optional, plan, protect_tests, budget, ..Spec::default() }
    }
}

fn test_change(kind: ChangeKind) -> Known<Changes> {
    let change = Change {
        path: "tests/a.py".into(),
        kind,
        role: Role::Test,
        matches_protect_glob: false,
        removes_test: kind == ChangeKind::Removed,
        saved_copy: None,
    };
    Known::Is(Changes { listed: vec![change], unlisted: 0 })
}

prop_compose! {
    fn surveys()(
        done in option::weighted(0.9, select(vec![0, 1, 2, 2, 2])),
        files in option::weighted(0.9, select(vec![
            Known::Is(Changes::default()),
            Known::Is(Changes::default()),
            test_change(ChangeKind::Modified),
            test_change(ChangeKind::Removed),
            Known::Unknown(String::new()),
        ])),
    ) -> Survey {
        let plan = done.map(|done| PlanStanding { done, total: 2, ..PlanStanding::default() });
        Survey { checkpoint: None, plan, files }
    }
}

prop_compose! {
    fn rounds()(
        marker in option::weighted(0.25, select(vec![Marker::Done, Marker::Done, Marker::Blocked("why".into())])),
        rut in option::of(Just(Rut::NoTool)),
        survey in surveys(),
        [has_subagent, has_shell, context_full, at_host_cap] in prop::array::uniform(bool::weighted(0.05)),
        [finding, trial] in prop::array::uniform(option::of(select(vec![
            Proof::Holds,
            Proof::Fails(Feedback::Check { ending: String::new(), output: Default::default() }),
            Proof::Unknown(Gap::Review),
            Proof::Unknown(Gap::Outage),
        ]).prop_map(|proof| Finding { proof, summary: String::new(), rejection: None }))),
    ) -> Round {
        let background = Background { agent: has_subagent.then_some(Awaited::Subagent), wake_up: None, has_shell };
        let headway = Headway { rut, has_scheduled: false };
        Round { marker, headway, background, can_be_woken: true, context_full, at_host_cap, survey, finding, trial, ..Round::default() }
    }
}

/// Each action comes from its usual sender, and often from any other.
fn inputs() -> impl Strategy<Value = Input> {
    let from = |sender: Sender| move |action| (sender, action);
    let cues = select(vec![Cue::GoOn, Cue::Other, Cue::WorkFinished, Cue::LimitReset, Cue::Alarm]);
    let extensions = (option::of(1..5u32), option::of(1..900u64), option::of(1000..5000u64));
    let pauses = select(vec![Pause::Interrupted, Pause::ApiError, Pause::SessionEnded]);
    let usual = prop_oneof![
        24 => rounds().prop_map(|round| Action::EndRound(round.into())).prop_map(from(Sender::Agent)),
        8 => cues.prop_map(|cue| Action::Prompt { cue, silence: Duration::ZERO }).prop_map(from(Sender::Person)),
        6 => extensions.prop_map(|(continuations, seconds, tokens)| Action::Resume(Extension { continuations, seconds, tokens, away: false })).prop_map(from(Sender::Person)),
        2 => pauses.prop_map(|pause| Action::Pause(pause, None)).prop_map(from(Sender::Machine)),
        3 => (0..9000u64).prop_map(Action::Count).prop_map(from(Sender::Machine)),
        6 => select(vec![Action::Retry(Prospect::default()), Action::UseTool { agent: None, answer: None }, Action::Prompt { cue: Cue::Alarm, silence: Duration::ZERO }]).prop_map(from(Sender::Machine)),
        3 => select(vec![Action::Clear, Action::Reconfigure, Action::Follow { since: at(0), keeps_context: true }]).prop_map(from(Sender::Person)),
        3 => select(vec![Action::Finish, Action::Cancel, Action::Replace]).prop_map(from(Sender::Agent)),
    ];
    let anyone = select(vec![Sender::Person, Sender::Agent, Sender::Machine, Sender::ProjectFile]);
    let seat =
        prop_oneof![6 => Just(Some(seats()[0].clone())), 3 => option::of(select(seats().to_vec()))];
    (usual, option::weighted(0.35, anyone), seat, any::<bool>()).prop_map(
        |((sender, action), other, seat, is_seen)| Input {
            sender: other.unwrap_or(sender),
            action,
            seat,
            is_seen,
        },
    )
}

fn settings(hard_max: u32) -> Settings {
    Settings { default_max: Count(4), hard_max: Count(hard_max), ..Settings::default() }
}

fn only_a_person_steers(
    before: &Loop,
    input: &Input,
    outcome: &Outcome,
    now: Timestamp,
) -> TestCaseResult {
    let after = &outcome.after;
    prop_assert_eq!(&after.spec, &before.spec);
    prop_assert!(!before.state.is_final() || after.state == before.state);
    prop_assert!(outcome.entries.iter().all(|entry| entry.by == Some(input.sender)));
    prop_assert!(after.state == before.state || !outcome.entries.is_empty());
    if input.sender == Sender::Person {
        return Ok(());
    }
    prop_assert!(after.ceiling() <= before.ceiling() && after.budget == before.budget);
    prop_assert!(after.tokens() >= before.tokens());
    prop_assert_eq!((after.deadline(), &after.session_id), (before.deadline(), &before.session_id));
    match (before.state, after.state) {
        (old, new) if old == new => {}
        (_, LoopState::Ended(Ending::Done)) => {
            let Action::EndRound(round) = &input.action else {
                return Err(TestCaseError::fail("done with no round's end"));
            };
            let holds = round.finding.as_ref().is_some_and(|finding| finding.proof == Proof::Holds);
            let Survey { plan, files, .. } = &round.survey;
            prop_assert!(holds || before.spec.check.is_none());
            prop_assert!(
                before.spec.plan.is_none() || plan.as_ref().is_some_and(|it| it.done == 2)
            );
            prop_assert!(
                !before.spec.protect_tests || *files == Some(Known::Is(Changes::default()))
            );
            prop_assert!(
                round.marker == Some(Marker::Done) || before.claimed || before.spec.claim_optional
            );
            prop_assert!(before.floors_met(now));
        }
        (_, LoopState::Ended(Ending::Cancelled | Ending::Superseded)) => {
            prop_assert!(input.sender == Sender::Agent && !before.spec.needs_proof());
        }
        (old, LoopState::Active) => {
            prop_assert_eq!(input.sender, Sender::Machine);
            let is_retried =
                old == LoopState::Paused(Pause::ReviewFailed) && before.retry_at().is_some();
            prop_assert!(
                is_retried || matches!(old, LoopState::Paused(Pause::Stalled | Pause::ApiError))
            );
            prop_assert!(!before.is_overdue(now));
        }
        (old, LoopState::Paused(_)) => prop_assert_eq!(old, LoopState::Active),
        _ => {}
    }
    Ok(())
}

fn only_the_holder_is_sent_back(
    before: &Loop,
    input: &Input,
    outcome: &Outcome,
    now: Timestamp,
) -> TestCaseResult {
    let after = &outcome.after;
    let is_sent_back = outcome.effects.iter().any(|effect| matches!(effect, Effect::SendBack(_)));
    prop_assert_eq!(after.continuations, before.continuations + u32::from(is_sent_back));
    let holders: Vec<Seat> = seats().into_iter().filter(|seat| after.runs_at(seat)).collect();
    // Resumed by a command, it waits in one session for the first of its processes to stop.
    let is_waiting = after.process.is_none() && !is_sent_back;
    prop_assert!(
        holders.len() <= 1 || (is_waiting && holders[0].session_id == holders[1].session_id)
    );
    if is_sent_back {
        prop_assert_eq!(holders.first(), input.seat.as_ref());
        prop_assert!(before.runs_at(&holders[0]));
        prop_assert!(after.continuations <= after.ceiling() && !after.is_overdue(now));
        prop_assert!(!after.is_spent());
    }
    if let Some(retry) = after.retry_at() {
        prop_assert!(matches!(
            after.state,
            LoopState::Paused(Pause::ApiError | Pause::ReviewFailed)
        ));
        prop_assert!(before.retry_at().is_some() || !after.is_overdue(retry));
    }
    prop_assert!(after.awaited().is_none() || after.state == LoopState::Active);
    Ok(())
}

/// Whatever the agent asks for next, it gets no more than was left.
fn a_successor_is_no_looser(
    before: &Loop,
    outcome: &Outcome,
    wanted: &Spec,
    now: Timestamp,
) -> TestCaseResult {
    for effect in &outcome.effects {
        let Effect::Bequeath(allowance) = effect else { continue };
        prop_assert!(!matches!(before.state, LoopState::Paused(_)));
        let draft = Loop::draft(LoopId::random(), wanted.clone(), before.seat(), now);
        let action = Action::Start { within: Some(*allowance) };
        let start = Input { sender: Sender::Agent, action, seat: None, is_seen: false };
        let next = advance(&draft, start, &settings(100), now).after;
        prop_assert!(
            before
                .budget
                .is_none_or(|most| next.budget.is_some_and(|new| before.tokens() + new <= most))
        );
        prop_assert!(before.continuations + next.ceiling() <= before.ceiling());
        prop_assert!(
            before.deadline().is_none_or(|end| next.deadline().is_some_and(|new| new <= end))
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4 * crate::seeded().cases, ..crate::seeded() })]

    #[test]
    fn no_sequence_of_inputs_breaks_a_loops_invariants(
        (spec, wanted) in (specs(), specs()),
        sequence in vec((inputs(), select(vec![12, 12, 12, 12, 12, 3, 9000]), -60..120i64), 0..50),
    ) {
        let draft = Loop::draft(LoopId::random(), spec, seats()[0].clone(), at(0));
        let start = Input { sender: Sender::Person, action: Action::Start { within: None }, seat: Some(draft.seat()), is_seen: true };
        let mut current = advance(&draft, start, &settings(12), at(0)).after;
        let mut seconds = 0;
        for (input, hard_max, step) in sequence {
            seconds += step;
            let outcome = advance(&current, input.clone(), &settings(hard_max), at(seconds));
            only_a_person_steers(&current, &input, &outcome, at(seconds))?;
            only_the_holder_is_sent_back(&current, &input, &outcome, at(seconds))?;
            a_successor_is_no_looser(&current, &outcome, &wanted, at(seconds))?;
            prop_assert!(outcome.after.continuations == current.continuations || outcome.after.continuations <= hard_max);
            current = outcome.after;
        }
    }
}
