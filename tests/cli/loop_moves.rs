//! Where a loop goes when its session does.

use serde_json::{Value, json};

use crate::loop_rules::{DONE, started};
use crate::support::*;

fn in_round_two() -> (Home, Session) {
    let (home, session) = started("/persist go --check false");
    session.work("more");
    (home, session)
}

/// A background session whose job has these fields, and the answer to its start.
fn job(home: &Home, mut fields: Value, before_its_start: impl FnOnce()) -> (Session, Reply) {
    fields["createdAt"] =
        json!(jiff::Timestamp::from_millisecond(jiff::Timestamp::now().as_millisecond()).unwrap());
    let state = write(home.claude_dir().join("jobs/short/state.json"), fields.to_string());
    before_its_start();
    let session = Session::new(&home.with_env("CLAUDE_JOB_DIR", state.parent().unwrap()));
    let reply = session.start("fork");
    (session, reply)
}

#[track_caller]
fn assert_goes_on_in(session: &Session, left: &Session) {
    assert_contains(
        session.work(DONE).message(),
        "round 3, then at most 48 more (the check exited",
    );
    assert!(left.work("more").is_silent());
    assert_eq!(session.home.last_loop()["session_id"], session.id);
}

#[test]
fn it_follows_an_accepted_plan_but_not_a_clear_after_a_refused_one() {
    let (_home, session) = in_round_two();
    session.ask("ExitPlanMode");
    session.end("clear");
    let (next, reply) = session.succeeded_by("clear");
    assert_contains(reply.message(), "goes on here: round 2");
    assert_contains(reply.context(), "Task: go");
    assert_goes_on_in(&next, &session);

    next.ask("ExitPlanMode");
    assert_contains(next.clear().1.message(), "ended (cleared)");
}

#[test]
fn it_follows_to_the_background_whether_or_not_the_old_session_ends() {
    for ends in [true, false] {
        let (home, session) = in_round_two();
        let leave = || drop(ends.then(|| session.end("prompt_input_exit")));
        let (next, reply) = job(&home, json!({ "movedFromSessionId": session.id }), leave);
        assert_contains(reply.message(), "goes on here");
        assert_goes_on_in(&next, &session);
        assert_eq!(home.json(&["loop", "log", &session.id]), json!(home.loop_log()));
    }
}

#[test]
fn a_move_after_which_claude_code_awaits_a_prompt_pauses_it_with_a_notice() {
    let (home, session) = in_round_two();
    home.collect_notices("");
    session.append_transcript(&json!({ "type": "system", "subtype": "stop_hook_summary", "hookAdditionalContext": ["go on"] }));
    let leave = || drop(session.end("prompt_input_exit"));
    let (next, reply) = job(&home, json!({ "movedFromSessionId": session.id }), leave);
    assert_contains(reply.message(), "Claude Code waits for a prompt");
    assert_eq!((home.loop_state(), home.notices().len()), ("paused interrupted".into(), 1));
    assert_eq!(home.loop_decisions().last().unwrap(), "checkpoint");
    next.prompt("continue");
    assert_goes_on_in(&next, &session);
}

#[test]
fn a_move_that_kills_the_check_leaves_it_paused_since_no_turn_will_follow() {
    for is_hook_ended_first in [true, false] {
        let (home, session) = started("/persist go --check 'echo $$ > pid; exec sleep 900'");
        let stop = session.event("Stop", json!({ "last_assistant_message": DONE }));
        let hook = Running::start(&mut session.command(&[]), stop.to_string());
        let check = home.pid_in("pid");
        let (next, reply) = job(&home, json!({ "movedFromSessionId": session.id }), || {
            if is_hook_ended_first {
                hook.signal(Signal::TERM);
                until("the hook to end", || !hook.is_running());
            }
        });
        assert!(Reply::of(hook.finish()).is_silent() && !is_alive(check));
        assert_contains(reply.message(), "the move cut its check or review short");
        assert_eq!(home.loop_state(), "paused interrupted");
        assert_contains(next.prompt("continue").message(), "resumed");
    }
}

#[test]
fn a_forks_id_does_not_end_the_originals_loop() {
    let (home, session) = in_round_two();
    let (copy, _) = job(&home, json!({ "forkParentSessionId": session.id }), || ());
    for verb in ["done", "cancel"] {
        assert_contains(home.run(&["loop", verb, "--session", &copy.id]).failure(1), "has no loop");
    }
    assert_eq!(home.loop_state(), "active");
}

#[test]
fn a_resume_from_a_terminal_says_when_the_session_is_not_open() {
    let (home, session) = in_round_two();
    session.interrupt();
    assert_lacks(home.text(&["loop", "resume", "go"]), "not open");
    let _next = session.clear();
    assert_contains(home.text(&["loop", "resume", "go"]), "which is not open");
}

#[test]
fn a_move_lifts_no_pause_that_came_before_it() {
    let (home, session) = in_round_two();
    session.interrupt();
    home.age_records(5);
    let (next, reply) = job(&home, json!({ "movedFromSessionId": session.id }), || ());
    assert_contains(reply.message(), "paused (interrupted)");
    next.prompt("continue");
    assert_goes_on_in(&next, &session);
}

#[test]
fn after_a_clear_or_two_resume_takes_it_up() {
    let (_home, session) = in_round_two();
    let (next, reply) = session.clear();
    assert_contains(reply.message(), "/persist resume takes it up here");
    let (last, reply) = next.clear();
    assert!(reply.is_silent() && last.prompt("continue").is_silent());
    last.stop("there is no loop");
    assert_contains(last.prompt("/persist resume").block_reason(), "resumed");
    assert_contains(last.prompt("continue").context(), "Task: go");
    assert_goes_on_in(&last, &session);
}

#[test]
fn a_fork_leaves_it_with_the_original_until_resume() {
    let (home, session) = in_round_two();
    let (copy, reply) = job(&home, json!({ "forkParentSessionId": session.id }), || ());
    assert_contains(reply.message(), "/persist resume moves it here");
    copy.prompt("continue");
    assert!(copy.work("more").is_silent());
    copy.end("other");
    assert_eq!(home.loop_state(), "active");
    copy.prompt("/persist resume");
    copy.prompt("continue");
    assert_goes_on_in(&copy, &session);
}

#[test]
fn only_a_rewind_to_before_its_start_pauses_it() {
    for (parent, state) in [
        (json!(null), "paused interrupted"),
        (json!("before"), "paused interrupted"),
        (json!("asked"), "active"),
        (json!("blocked"), "active"),
    ] {
        let home = Home::new();
        let session = home.session();
        let line = |kind, id: &str, parent: &Value, offset: i64| {
            let at =
                jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + offset).unwrap();
            session.append_transcript(
                &json!({ "type": kind, "uuid": id, "parentUuid": parent, "timestamp": at }),
            );
        };
        line("assistant", "before", &json!(null), -60);
        session.prompt("/persist go");
        line("user", "asked", &json!("before"), 1);
        session.work("[[LOOP_BLOCKED help]]");
        line("assistant", "blocked", &json!("asked"), 2);

        assert_lacks(session.prompt("something else").context(), "Task: go");
        assert!(session.work("the transcript lags").continues());
        line("user", "next", &parent, 3);
        assert_eq!(session.work("more").message().contains("you rewound"), state != "active");
        assert_eq!(home.loop_state(), state, "{parent}");
    }
}
