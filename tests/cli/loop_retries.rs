//! Trying again after an API error.

use serde_json::{Value, json};

use crate::support::*;

const WAKE: &str = "the user's loop goes on.";
const LIMIT_RESET: &str = "Your claude.ai usage limit has reset. Continue.";

fn error_line(code: &str, more: Value) -> Value {
    let mut line = json!({ "type": "assistant", "isApiErrorMessage": true, "error": code, "timestamp": jiff::Timestamp::now() });
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

fn meet_usage_limit(session: &Session, seconds_to_reset: i64) {
    let quota = json!({ "status": "rejected", "resetsAt": jiff::Timestamp::now().as_second() + seconds_to_reset });
    session.append_transcript(&error_line("rate_limit", json!({ "quotaLimits": quota })));
    session.fail("rate_limit");
}

#[test]
fn the_wait_doubles_up_to_half_an_hour_and_starts_afresh_once_a_request_succeeds() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let fail = || {
        session.fail("server_error");
        let wait = home.seconds_to("retry_at").unwrap();
        assert_contains(session.wake(WAKE).context(), "An API error cut you off");
        wait / 60
    };
    assert_eq!([(); 7].map(|()| fail()), [1, 2, 4, 8, 16, 30, 30]);
    session.spend(100);
    assert_eq!([fail(), fail()], [1, 2]);
    assert_eq!(home.last_loop()["continuations"], 0);
}

#[test]
fn only_an_error_that_may_pass_is_retried() {
    let unpaid = json!({ "quotaLimits": { "errorCode": "credits_required" } });
    for (code, more, is_retried) in [
        ("overloaded", json!({}), true),
        ("rate_limit", json!({ "apiErrorStatus": 429 }), true),
        ("unknown", json!({ "apiErrorStatus": 408 }), true),
        ("unknown", json!({ "apiErrorStatus": 402 }), false),
        ("rate_limit", unpaid, false),
        ("authentication_failed", json!({}), false),
        ("billing_error", json!({}), false),
        ("invalid_request", json!({}), false),
        ("unknown", json!({ "apiErrorStatus": 409 }), true),
        ("a_new_kind", json!({}), true),
    ] {
        let home = Home::new();
        let session = home.looping("/persist go");
        session.append_transcript(&error_line(code, more));
        session.fail(code);
        let state = if is_retried { "busy retry" } else { "waiting api_error" };
        assert_eq!(
            (home.seconds_to("retry_at").is_some(), home.states()),
            (is_retried, vec![state.into()]),
            "{code}"
        );
    }
}

#[test]
fn no_retry_comes_after_the_deadline_or_once_it_has_tried_long_enough() {
    let home = Home::new();
    home.looping("/persist go --deadline 30s").fail("server_error");
    assert_contains(home.last_loop()["detail"].as_str().unwrap(), "its deadline comes first");

    home.user_config("loop.retry_for = 0");
    home.looping("/persist go").fail("server_error");
    assert_eq!(home.seconds_to("retry_at"), None);

    home.user_config("loop.retry_for = 1");
    let session = home.looping("/persist go");
    until("it to give up", || {
        session.fail("server_error");
        session.wake(WAKE).context().is_empty()
    });
    assert_contains(home.last_loop()["detail"].as_str().unwrap(), "after 1s of trying");
}

#[test]
fn the_sleeper_wakes_once_whichever_hook_ran_first() {
    let home = Home::new();
    home.user_config("loop.retry_after = 1");
    let session = home.looping("/persist go");
    let early = session.sleeper("StopFailure");
    session.fail("overloaded");
    assert_contains(session.wake(&early.finish().failure(2)).message(), "resumed");

    session.fail("overloaded");
    let words = session.sleeper("StopFailure").finish().failure(2);
    session.prompt("never mind, I am back");
    session.work("[[LOOP_BLOCKED why]]");
    assert_contains(session.wake(&words).block_reason(), "no longer needs this wake");
    assert_eq!(home.loop_state(), "paused blocked");
}

#[test]
fn a_prompt_a_cancel_or_the_sessions_end_calls_the_retry_off() {
    let ways: [fn(&Session); 5] = [
        |session| drop(session.prompt("try now")),
        |session| drop(session.prompt(FINISHED_WORK)),
        |session| drop(session.prompt("/persist cancel")),
        |session| drop(session.end("prompt_input_exit")),
        Session::kill,
    ];
    for call_off in ways {
        let home = Home::new();
        let session = home.looping("/persist go");
        session.fail("server_error");
        let sleeper = session.sleeper("StopFailure");
        assert_contains(home.text(&["loop", "status"]), "paused (api_error), retry at ");
        call_off(&session);
        sleeper.finish().success();
        assert_eq!(home.seconds_to("retry_at"), None);
    }
}

#[test]
fn a_usage_limit_is_waited_out_however_long_and_claude_code_goes_first() {
    const DAY: i64 = 86_400;
    for (to_reset, settings, after_reset) in [
        (3600, "{}", 180),
        (3600, r#"{"autoContinueAtUsageLimit":false}"#, 30),
        (5 * DAY, "{}", 30),
    ] {
        let home = Home::new();
        write(home.claude_dir().join("settings.json"), settings);
        let session = home.looping("/persist go");
        meet_usage_limit(&session, to_reset);
        let wait = home.seconds_to("retry_at").unwrap() - to_reset;
        assert!((after_reset - 20..=after_reset).contains(&wait), "{wait}");
        home.age_records(to_reset);
        session.wake(WAKE);
        assert!(session.work("more").continues());
    }
}

#[test]
fn the_model_is_never_woken_twice_for_one_reset() {
    let home = Home::new();
    let session = home.looping("/persist go");
    meet_usage_limit(&session, 60);
    assert_contains(session.prompt(LIMIT_RESET).message(), "resumed");
    assert_contains(session.wake(WAKE).block_reason(), "no longer needs");

    for settle in [
        |session: &Session| session.wake(WAKE),
        |session: &Session| session.prompt("/persist cancel"),
    ] {
        let session = home.looping("/persist go");
        meet_usage_limit(&session, 60);
        settle(&session);
        assert_contains(session.prompt_mid_turn(LIMIT_RESET).block_reason(), "no longer needs");
    }
    assert!(home.session().prompt(LIMIT_RESET).is_silent());
}

#[test]
fn nothing_is_planned_where_no_sleeper_can_wake_and_a_resume_says_so() {
    let home = Home::new();
    let (mut headless, mut outdated) = (home.session(), home.session());
    headless.home.set_env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    outdated.args = ["--timeout", "10"].map(String::from).into();
    for session in [headless, outdated] {
        session.prompt("/persist go");
        session.fail("server_error");
        assert_eq!(home.seconds_to("retry_at"), None);
        assert_contains(home.text(&["loop", "resume", &session.id]), "at the next prompt");
    }
}
