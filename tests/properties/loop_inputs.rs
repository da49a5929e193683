//! Random inputs for a loop: every action, from all four senders and several seats.

use std::time::Duration;

use claude_hooks::pure::history::{Happening, Sender};
use claude_hooks::pure::rules::{self, Action, ActionKind, Cue, Input, Round};
use claude_hooks::pure::spec::Extension;
use claude_hooks::pure::state::{Cause, NoProgress, Pause, RoundProgress, Seat};
use claude_hooks::pure::syntax::marker::Marker;
use claude_hooks::pure::{
    ApiError, Awaited, Background, Change, ChangeKind, Changes, Checkpoint, CommandRun, Conclusion,
    Feedback, Finding, Gap, Known, OwnLimit, OwnLimits, Passage, PlanStanding, Process, Proof,
    Replay, Role, Signal, Spec, Survey, Usage, Week,
};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use proptest::{bool, option};
use strum::VariantArray;

pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

fn process(pid: u32) -> Process {
    Process { pid, start: 0, boot: String::new(), namespace: None }
}

/// Two sessions. One is open in two processes, and `run` has started the other.
pub fn seats() -> [Seat; 3] {
    [("a", 1), ("a", 2), ("b", 3)].map(|(session, pid)| Seat {
        session_id: session.parse().unwrap(),
        process: Some(process(pid)),
        workspace_root: "/".into(),
        is_under_run: session == "b",
    })
}

prop_compose! {
    pub fn specs()(
        max in option::of(1..8u32),
        rounds in option::weighted(0.2, 1..5u32),
        min_seconds in option::weighted(0.2, 1..600u64),
        deadline_seconds in option::of(1..3000u64),
        check in option::of(Just("check".to_owned())),
        claim_optional: bool,
        away: bool,
        plan in option::weighted(0.3, Just("plan.md".to_owned())),
        protect_tests in bool::weighted(0.3),
        budget in option::weighted(0.3, 1000..9000u64),
        reserve in option::weighted(0.3, 0..60u8),
    ) -> Spec {
        Spec { task: "go".into(), max, rounds, min_seconds, deadline_seconds, check, claim_optional, plan, protect_tests, budget, reserve, away, ..Spec::default() }
    }
}

fn test_change(kind: ChangeKind) -> Known<Changes> {
    let change = Change {
        path: "tests/a.py".into(),
        kind,
        role: Role::Test,
        matches_protect_glob: false,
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

fn findings() -> impl Strategy<Value = Finding> {
    let (ending, output) = (String::new, Default::default);
    let fails = |feedback, conclusion| (Proof::Fails(feedback), conclusion);
    let changed = || Some(Conclusion::FailsWithOriginalTests);
    let proofs = vec![
        (Proof::Holds, Some(Conclusion::Proven)),
        (Proof::Holds, changed()),
        fails(Feedback::Check { ending: ending(), output: output() }, None),
        fails(Feedback::CheckNotStarted { ending: ending(), output: output() }, None),
        fails(Feedback::OriginalTests { ending: ending(), output: output() }, changed()),
        (Proof::Unknown(Gap::Review), None),
        (Proof::Unknown(Gap::Outage), None),
    ];
    select(proofs).prop_map(|(proof, conclusion)| Finding {
        proof,
        summary: String::new(),
        rejection: None,
        replay: conclusion.map(|conclusion| Replay { conclusion, ..Replay::default() }.into()),
    })
}

prop_compose! {
    fn rounds()(
        marker in option::weighted(0.25, select(vec![Marker::Done, Marker::Done, Marker::DoneElsewhere, Marker::Blocked("why".into())])),
        lack in option::of(Just(NoProgress::NoTool)),
        survey in surveys(),
        [has_subagent, has_shell, context_full, at_host_cap] in prop::array::uniform(bool::weighted(0.05)),
        [finding, trial] in prop::array::uniform(option::of(findings())),
    ) -> Round {
        let background = Background { agent: has_subagent.then_some(Awaited::Subagent), wake_up: None, has_shell };
        let progress = RoundProgress { lack, has_scheduled: false };
        Round { marker, progress, background, can_be_woken: true, context_full, at_host_cap, survey, finding, trial, ..Round::default() }
    }
}

/// How often an action comes, from whom as a rule, and with what. A new action needs a line here.
fn usual(kind: ActionKind) -> (u32, Sender, BoxedStrategy<Action>) {
    use Sender::{Agent, Machine, Person};
    let just = |action| Just(action).boxed();
    let hook = process(9);
    match kind {
        ActionKind::Start => (1, Agent, just(Action::Start { within: None })),
        ActionKind::Replace => (2, Agent, just(Action::Replace)),
        ActionKind::Finish => (1, Agent, just(Action::Finish)),
        ActionKind::Cancel => (1, Agent, just(Action::Cancel)),
        ActionKind::Clear => (1, Person, just(Action::Clear)),
        ActionKind::Resume => (10, Person, extensions().prop_map(Action::Resume).boxed()),
        ActionKind::Reconfigure => (2, Person, just(Action::Reconfigure)),
        ActionKind::OpenSession => (1, Machine, just(Action::OpenSession)),
        ActionKind::Follow => {
            use Passage::*;
            let moved = |awaits_prompt| Backgrounded { at: at(0), awaits_prompt };
            let passages = vec![Cleared, Forked, PlanAccepted, moved(false), moved(true)];
            (2, Person, select(passages).prop_map(Action::Follow).boxed())
        }
        ActionKind::Prompt => {
            use Cue::*;
            let cues = select(vec![GoOn, Other, WorkFinished, LimitReset, Alarm]);
            (
                16,
                Person,
                cues.prop_map(|cue| Action::Prompt { cue, silence: Duration::ZERO }).boxed(),
            )
        }
        ActionKind::EndRound => {
            (40, Agent, rounds().prop_map(|round| Action::EndRound(round.into())).boxed())
        }
        ActionKind::Pause => {
            let pauses = prop_oneof![Just(Pause::ApiError), select(Pause::VARIANTS)];
            let pause = |reason| Action::Pause(reason, Cause::api_error("overloaded"));
            (4, Machine, pauses.prop_map(pause).boxed())
        }
        ActionKind::MissStop => {
            (1, Machine, just(Action::MissStop { cause: None, last_event_at: at(0) }))
        }
        ActionKind::Retry => {
            let errors = option::of(select(vec!["rate_limit", "authentication_failed"]));
            let retry = |code: Option<&str>| Action::Retry {
                error: code.map(ApiError::of_code),
                by: None,
                claude_waits_for_reset: false,
            };
            (6, Machine, errors.prop_map(retry).boxed())
        }
        ActionKind::BeginCommands => (3, Machine, just(Action::BeginCommands(hook))),
        ActionKind::NoteCommand | ActionKind::EndCommands => {
            let run = CommandRun {
                outcome: Happening::Answer,
                detail: None,
                ended_at: at(0),
                duration_ms: 1,
                cost_usd: None,
                tokens: 500,
            };
            match kind {
                ActionKind::NoteCommand => (1, Machine, just(Action::NoteCommand(run))),
                _ => (2, Machine, just(Action::EndCommands(hook, vec![run]))),
            }
        }
        ActionKind::CloseDialog => {
            let how = Happening::Declined { tool: "Bash".into() };
            (1, Machine, just(Action::CloseDialog { how, subject: None, waited: Duration::ZERO }))
        }
        ActionKind::NoteCheckpoint => {
            let tree = || Known::Unknown(String::new());
            let checkpoint =
                Checkpoint { worktree: None, base: tree(), tree: tree(), is_store_full: false };
            (1, Machine, just(Action::NoteCheckpoint(checkpoint)))
        }
        ActionKind::TakeNotice => (2, Machine, just(Action::TakeNotice)),
        ActionKind::Announce => (1, Machine, just(Action::Announce)),
        ActionKind::Count => (5, Machine, (0..9000u64).prop_map(Action::Count).boxed()),
        ActionKind::UseTool => {
            let ids = || option::of(select(vec!["1".to_owned(), "2".to_owned()]));
            let calls =
                (ids(), ids()).prop_map(|(agent, answer)| Action::UseTool { agent, answer });
            (4, Machine, calls.boxed())
        }
        ActionKind::Repeat => {
            let repeat = |times| Action::Repeat { agent: None, tool: "Bash".into(), times };
            (1, Machine, select(vec![1, 9, 18]).prop_map(repeat).boxed())
        }
        ActionKind::Usage => {
            let known =
                (any::<bool>(), option::of(0.0..100.0), option::of((0..3000i64).prop_map(at)));
            let usage = |(is_extra, used, resets_at): (_, Option<f64>, _)| {
                let week = used.map(|used_percent| Week { used_percent, resets_at });
                Action::Usage { usage: Usage { is_extra, resets_at, week }, by: Some(process(8)) }
            };
            (3, Machine, known.prop_map(usage).boxed())
        }
        ActionKind::TakeOrders => {
            let orders = |(turns, microdollars)| {
                let limits = OwnLimits { turns, microdollars };
                let (supervisor, flags) = (process(8), Default::default());
                Action::TakeOrders(rules::Orders { supervisor, flags, limits })
            };
            (3, Person, (option::of(1..9u32), option::of(1..9u64)).prop_map(orders).boxed())
        }
        ActionKind::Supervise => (3, Machine, sightings().prop_map(Action::Supervise).boxed()),
        ActionKind::LoseHooks => (1, Machine, just(Action::LoseHooks)),
        ActionKind::Signal => {
            (1, Machine, (1..3).prop_map(Signal::of_number).prop_map(Action::Signal).boxed())
        }
        ActionKind::SeeOff => (3, Machine, departures().prop_map(Action::SeeOff).boxed()),
        ActionKind::HandOver => (
            1,
            Machine,
            proptest::option::of(Just("did".into())).prop_map(Action::HandOver).boxed(),
        ),
        ActionKind::Relay => (3, Machine, just(Action::Relay)),
        ActionKind::Abandon => (1, Machine, just(Action::Abandon)),
    }
}

prop_compose! {
    fn sightings()(
        tokens in 0..9000u64,
        turns in 0..9u32,
        requests_past_budget in 0..4u32,
        silence in (0..1500u64).prop_map(Duration::from_secs),
        is_checking: bool,
    ) -> rules::Sighting {
        let used = rules::Used { tokens, turns };
        rules::Sighting { used, requests_past_budget, silence, is_checking, usage: None }
    }
}

prop_compose! {
    fn departures()(
        seen in sightings(),
        microdollars in option::of(0..5u64),
        own_limit in option::weighted(0.2, select(vec![OwnLimit::Turns, OwnLimit::Dollars])),
        error in option::of(select(vec!["overloaded", "invalid_request", "billing_error"])),
        fault in option::weighted(0.2, Just(Cause::MissedStop)),
    ) -> rules::Departure {
        let error = error.map(ApiError::of_code);
        rules::Departure { used: seen.used, microdollars, own_limit, error, fault, ..Default::default() }
    }
}

prop_compose! {
    fn extensions()(
        continuations in option::of(1..5u32),
        seconds in option::of(1..900u64),
        tokens in option::of(1000..5000u64),
    ) -> Extension {
        Extension { continuations, seconds, tokens, ..Extension::default() }
    }
}

/// Each action comes from its usual sender, and often from any other.
pub fn inputs() -> impl Strategy<Value = Input> {
    let weighted = ActionKind::VARIANTS.iter().map(|&kind| {
        let (weight, sender, actions) = usual(kind);
        (weight, actions.prop_map(move |action| (sender, action)).boxed())
    });
    let usual = Union::new_weighted(weighted.collect());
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
