//! Random events, on a clock that jumps, against the rules for waking a session.

use claude_hooks::pure::{
    Alarm, Author, Delay, Event, Idleness, Kind, Reaction, Reply, Settings, Stop, Tool, Turn,
};
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

/// `None` is the sleeper's timer.
fn happenings() -> impl Strategy<Value = Option<Kind>> {
    let prompt = |author| Some(Kind::Prompt { text: String::new(), author });
    let stop = || Some(Kind::Stop(Stop::default()));
    let tool = Some(Kind::PreTool(Tool::default()));
    let (person, wake) = (prompt(Author::Person), prompt(Author::Wake));
    select(vec![
        None,
        None,
        None,
        stop(),
        stop(),
        person,
        wake.clone(),
        wake,
        prompt(Author::FinishedWork),
        tool,
        Some(Kind::Interrupt),
    ])
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_idle_period_has_one_wake_at_most_and_a_turn_has_none(
        history in vec((happenings(), 0..3u8, prop::bool::weighted(0.2), -30..90i64), 0..120),
    ) {
        let settings = Settings { handoff_after: Some(Delay::secs(20)), ..Settings::default() };
        let mut event = Event::parse(br#"{"hook_event_name":"Interrupt","session_id":"s"}"#).unwrap().unwrap();
        let (mut turn, mut watch) = (Turn::default(), Idleness::default());
        let (mut seconds, mut wakes_since_work, mut unanswered_wakes) = (0, 0, 0);
        for (happening, turn_number, loop_continues, step) in history {
            seconds += step;
            let Some(kind) = happening else {
                if watch.on_timer(None, &settings, at(seconds)) == Alarm::Now {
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
                reply.continue_turn("go on");
            }
            let step = watch.observe(&event, position, &reply, at(seconds));
            if matches!(step, Reaction::BlockStaleWake | Reaction::DenyTool) {
                reply.refuse("no");
            }
            turn.settle(&event, &reply);
            match event.kind {
                Kind::Prompt { author: Author::Wake, .. } => {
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
