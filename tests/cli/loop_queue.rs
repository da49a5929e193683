//! Prompts typed during a turn.

use serde_json::json;

use crate::loop_rules::started;
use crate::support::*;

#[test]
fn a_header_typed_during_a_turn_starts_when_the_model_gets_it() {
    let home = Home::new();
    let session = home.session();
    session.prompt("something else");
    session.prompt_mid_turn("[[CC_LOOP name=next rounds=2]] go");
    assert!(!session.stop("done with something else").continues());
    assert_eq!(home.loop_state(), "");
    assert_contains(
        session.send("Stop", json!({ "prompt_id": "the-queued-turn" })).message(),
        "round 2 of 2",
    );

    session.prompt("/persist the old task");
    session.prompt_mid_turn("[[CC_LOOP name=absorbed rounds=2]] go");
    assert_eq!(home.last_loop()["task"], "the old task");
    assert_contains(session.work("on it").message(), "\"absorbed\": round 2 of 2");
}

#[test]
fn a_queued_header_that_is_cancelled_or_taken_back_starts_nothing() {
    let home = Home::new();
    let session = home.session();
    let header = "[[CC_LOOP name=a rounds=2]] go";
    session.prompt("something else");
    session.prompt_mid_turn(header);
    assert_contains(session.prompt_mid_turn("[[CC_LOOP cancel]]").block_reason(), "cancelled");
    session.tool("Bash", json!({}));
    session.prompt_mid_turn(header);
    session.append_transcript(
        &json!({ "type": "queue-operation", "operation": "popAll", "content": header }),
    );
    assert!(session.work("done").is_silent());
    assert_eq!(home.loop_state(), "");
}

#[test]
fn a_queued_header_outlasts_a_slash_command_that_was_ahead_of_it() {
    let session = Home::new().session();
    session.prompt("something else");
    session.prompt_mid_turn("[[CC_LOOP name=next rounds=2]] go");
    session.stop("done with something else");
    session.prompt("/persist status");
    assert!(session.send("Stop", json!({ "prompt_id": "the-queued-turn" })).continues());
}

#[test]
fn a_slash_command_waiting_in_the_queue_is_heeded_at_the_next_stop() {
    for (typed, state) in [("/persist done", "ended done"), ("/persist something new", "active")] {
        let (home, session) = started("/persist go");
        session.append_transcript(
            &json!({ "type": "queue-operation", "operation": "enqueue", "content": typed }),
        );
        assert!(!session.work("more").continues());
        assert_eq!(home.loop_state(), state);
    }
}

#[test]
fn an_answer_typed_before_the_question_resumes_the_loop() {
    let (_home, session) = started("/persist go");
    session.prompt_mid_turn("use postgres");
    session.stop("[[LOOP_BLOCKED which database?]]");
    let reply = session.send("Stop", json!({ "prompt_id": "the-queued-turn" }));
    assert!(reply.continues() && reply.message().contains("resumed"));
}

#[test]
fn a_header_typed_just_as_the_turn_stops_is_no_interruption() {
    let session = Home::new().session();
    let header = "[[CC_LOOP name=next rounds=2]] go";
    session.prompt("something else");
    session.stop("done with something else");
    session.prompt_mid_turn(header);
    session.append_transcript(
        &json!({ "type": "queue-operation", "operation": "enqueue", "content": header }),
    );
    assert!(session.send("Stop", json!({ "prompt_id": "its-own-turn" })).continues());
}
