//! Random histories, on a clock that jumps, against the functions that decide.

use claude_hooks::claude::event::{Event, Kind, Sender, Stop, Tool};
use claude_hooks::claude::reply::Reply;
use claude_hooks::config::Settings;
use claude_hooks::config::value::{Count, Delay};
use claude_hooks::handoff::watch::{Step, Timer, Watch};
use claude_hooks::loops::decide::{Decision, Proof, Round, decide};
use claude_hooks::loops::{Ending, Loop, Pause, Spec, State};
use claude_hooks::session::turn::Turn;
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

prop_compose! {
    fn specs()(
        max in option::of(1..12u32),
        rounds in option::of(1..8u32),
        min_seconds in option::of(1..600u64),
        deadline_seconds in option::of(1..3000u64),
        check in option::of(Just("check".to_owned())),
        claim_optional: bool,
    ) -> Spec {
        Spec { task: "go".into(), max, rounds, min_seconds, deadline_seconds, check, claim_optional, ..Spec::default() }
    }
}

prop_compose! {
    fn rounds()(
        claimed in prop::bool::weighted(0.2),
        used_tool: bool,
        [blocked, awaits_more, context_full, at_host_cap] in prop::array::uniform(prop::bool::weighted(0.05)),
    ) -> Round {
        Round { claimed, used_tool, blocked, awaits_more, context_full, at_host_cap, ..Round::default() }
    }
}

fn proofs() -> impl Strategy<Value = Proof> {
    select(vec![
        Proof::Holds,
        Proof::Fails,
        Proof::Fails,
        Proof::Fails,
        Proof::Unknown(Pause::ReviewFailed),
    ])
}

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

/// `None` is the sleeper's timer.
fn happenings() -> impl Strategy<Value = Option<Kind>> {
    let prompt = |from| Some(Kind::Prompt { text: String::new(), from });
    let stop = || Some(Kind::Stop(Stop::default()));
    let tool = Some(Kind::PreTool(Tool::default()));
    let (person, wake) = (prompt(Sender::Person), prompt(Sender::Wake));
    select(vec![
        None,
        None,
        None,
        stop(),
        stop(),
        person,
        wake.clone(),
        wake,
        prompt(Sender::Background),
        tool,
        Some(Kind::Interrupt),
    ])
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_loop_stays_within_its_ceilings_and_is_done_only_on_proof(
        spec in specs(),
        history in vec((rounds(), proofs(), -60..120i64), 0..80),
    ) {
        let settings = Settings { default_max: Count(5), hard_max: Count(15), ..Settings::default() };
        if spec.validate(&settings).is_err() {
            return Ok(());
        }
        let mut it = Loop::new(spec.clone(), "s".parse().unwrap(), "/".into(), &settings, at(0));
        let (mut seconds, mut held) = (0, 0);
        for (mut round, proof, step) in history {
            seconds += step;
            let now = at(seconds);
            if let State::Paused(_) = it.status {
                it.resume(now);
            }
            if it.status.is_ended() {
                break;
            }
            if decide(&it, &round, &settings, now) == Decision::Prove {
                round.proof = Some(proof);
            }
            let decision = decide(&it, &round, &settings, now);
            prop_assert_ne!(decision, Decision::Prove);
            if decision.continues() {
                held += 1;
                prop_assert!(held <= spec.max.unwrap_or(15));
                prop_assert!(spec.deadline_seconds.is_none_or(|deadline| seconds < deadline as i64));
                prop_assert!(!round.blocked && !round.at_host_cap && !round.awaits_more);
            }
            if decision == Decision::End(Ending::Done) {
                prop_assert!(round.claimed || spec.claim_optional);
                prop_assert!(spec.check.is_none() || round.proof == Some(Proof::Holds));
                prop_assert!(held + 1 >= spec.rounds.unwrap_or(1));
                prop_assert!(spec.min_seconds.is_none_or(|min| seconds >= min as i64));
            }
            it.apply(decision, &round, None, &settings, now);
            prop_assert_eq!(it.continuations, held);
        }
    }

    #[test]
    fn an_idle_period_has_one_wake_at_most_and_a_turn_has_none(
        history in vec((happenings(), 0..3u8, prop::bool::weighted(0.2), -30..90i64), 0..120),
    ) {
        let settings = Settings { handoff_after: Some(Delay::secs(20)), ..Settings::default() };
        let mut event = Event::parse(br#"{"hook_event_name":"Interrupt","session_id":"s"}"#).unwrap().unwrap();
        let (mut turn, mut watch) = (Turn::default(), Watch::default());
        let (mut seconds, mut wakes_since_work, mut unanswered_wakes) = (0, 0, 0);
        for (happening, turn_number, loop_continues, step) in history {
            seconds += step;
            let Some(kind) = happening else {
                if watch.on_timer(None, &settings, at(seconds)) == Timer::Wake {
                    wakes_since_work += 1;
                    unanswered_wakes += 1;
                    prop_assert!(wakes_since_work == 1 && !turn.open);
                }
                continue;
            };
            (event.kind, event.prompt_id) = (kind, Some(turn_number.to_string()));
            let position = turn.observe(&event);
            let is_wakes_turn = watch.is_writing() && !position.begins_turn();
            let mut reply = Reply::default();
            if loop_continues && !is_wakes_turn && matches!(event.kind, Kind::Stop(_)) {
                reply.instruct("go on");
            }
            let step = watch.observe(&event, position, &reply, at(seconds));
            if matches!(step, Step::BlockStaleWake | Step::DenyTool) {
                reply.refuse("no");
            }
            turn.settle(&event, &reply);
            match event.kind {
                Kind::Prompt { from: Sender::Wake, .. } => {
                    unanswered_wakes -= i32::from(!reply.is_refusal());
                    prop_assert!(unanswered_wakes >= 0, "a wake got through that no timer sent");
                }
                Kind::Prompt { .. } | Kind::PreTool(_) if !watch.is_writing() => wakes_since_work = 0,
                Kind::Stop(_) if position.begins_turn() || reply.continues() => wakes_since_work = 0,
                _ => {}
            }
        }
    }
}
