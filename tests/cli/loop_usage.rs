//! The reserve and extra usage, in a session.

use serde_json::{Value, json};

use crate::support::*;

fn in_hours(hours: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + hours * 3600).unwrap()
}

/// From now on `claude` answers `get_usage` with this.
fn answer_with(home: &Home, response: Value) {
    let line = json!({ "type": "control_response", "response": { "response": response } });
    home.script("claude", &format!("cat >> ~/asked; echo '{{}}'; echo '{line}'"));
}

/// In percent. The five hours reset in 2 h, and the week in 50 h.
fn subscriber(home: &Home, five_hours: u32, week: u32, pays_extra: bool) {
    let limits = json!({
        "five_hour": { "utilization": five_hours, "resets_at": in_hours(2) },
        "seven_day": { "utilization": week, "resets_at": in_hours(50) },
        "extra_usage": { "is_enabled": pays_extra },
    });
    answer_with(home, json!({ "rate_limits_available": true, "rate_limits": limits }));
}

fn times_asked(home: &Home) -> usize {
    std::fs::read_to_string(home.dir().join("asked")).unwrap_or_default().lines().count()
}

fn hours_to_retry(home: &Home) -> Option<i64> {
    home.seconds_to("retry_at").map(|seconds| seconds / 3600)
}

/// Dates what the loop has learnt so many seconds back.
fn age_usage(home: &Home, seconds: i64) {
    let then = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds);
    let edit = format!(r#"s/("asked_at":|"answer":\[)"[^"]*"/\1"{then}"/g"#);
    home.sh(&format!("sed -Ei '{edit}' {}/usage.json", home.loop_folder().display()));
}

#[test]
fn a_round_goes_on_only_while_it_costs_nothing_extra_and_leaves_the_reserve() {
    for (flags, config, (five_hours, week, pays_extra), cause, hours) in [
        ("--away", "", (99, 10, true), "", None),
        ("--away", "", (100, 10, false), "", None),
        ("--away", "", (100, 10, true), "paid for as extra usage", Some(2)),
        ("--away", "", (100, 100, true), "paid for as extra usage", Some(50)),
        ("--away --deadline 1h", "", (100, 10, true), "its deadline comes first", None),
        ("--away", "loop.extra_usage = true", (100, 10, true), "", None),
        ("", "", (100, 10, true), "", None),
        ("--reserve 30%", "", (0, 70, false), "", None),
        ("--reserve 30%", "", (0, 71, false), "29% of the subscription's week is left", None),
        ("--away", "loop.reserve = '30%'", (0, 71, false), "30% is reserved", Some(50)),
        ("--reserve 0", "loop.reserve = 30", (0, 71, false), "", None),
        ("--reserve 0", "locked = ['loop']\nloop.reserve = 30", (0, 71, false), "reserved", None),
    ] {
        let home = Home::new();
        home.system_config(config);
        home.collect_notices("");
        subscriber(&home, five_hours, week, pays_extra);
        let session = home.looping(&format!("/persist go {flags}"));
        let reply = session.work("more");
        let seen = (reply.continues(), hours_to_retry(&home), home.notices().len());
        assert_eq!(seen, (cause.is_empty(), hours, (!cause.is_empty()).into()), "{flags} {config}");
        if !cause.is_empty() {
            assert_contains(reply.message(), cause);
            let pause = home.loop_log().into_iter().find(|entry| entry["reason"] == "usage");
            assert!(pause.unwrap()["checkpoint"].is_object());
        }
    }
}

#[test]
fn it_goes_on_at_the_reset_and_asks_afresh() {
    let home = Home::new();
    subscriber(&home, 100, 10, true);
    let session = home.looping("/persist go --away");
    session.work("more");
    subscriber(&home, 0, 10, true);
    assert_contains(session.wake("the user's loop goes on.").context(), "Task: go");
    assert!(session.work("more").continues());
}

#[test]
fn a_check_may_finish_the_loop_but_no_reviewer_is_paid_for() {
    for (flags, state) in [("--check true", "ended done"), ("--goal fine", "paused usage")] {
        let home = Home::new();
        subscriber(&home, 100, 10, true);
        home.looping(&format!("/persist go --away {flags}")).work("[[LOOP_DONE]]");
        assert_eq!(home.loop_state(), state);
    }
}

#[test]
fn it_asks_every_few_minutes_and_outlasts_a_look_up_that_fails() {
    let home = Home::new();
    subscriber(&home, 0, 10, false);
    let session = home.looping("/persist go --reserve 30%");
    assert!((0..3).all(|_| session.work("more").continues()));
    assert_eq!(times_asked(&home), 1);

    answer_with(&home, json!({ "rate_limits_available": true, "rate_limits": null }));
    age_usage(&home, 200);
    assert!(session.work("more").continues() && times_asked(&home) == 2);
    age_usage(&home, 2000);
    assert_contains(session.work("more").message(), "the reserve cannot be kept");
    home.text(&["loop", "resume", "go", "--reserve", "0%"]);
    session.prompt("continue");
    assert!(session.work("more").continues());
}

#[test]
fn an_unknown_usage_is_named_unless_a_key_pays() {
    for (is_subscriber, warnings) in [(true, 1), (false, 0)] {
        let home = Home::new();
        answer_with(&home, json!({ "rate_limits_available": is_subscriber, "rate_limits": null }));
        let session = home.looping("/persist go --away");
        let replies = [(); 2].map(|()| session.work("more"));
        assert!(replies.iter().all(Reply::continues));
        let warns = |reply: &&Reply| reply.message().contains("could go on as paid extra usage");
        assert_eq!(replies.iter().filter(warns).count(), warnings);
    }
}

#[test]
fn neither_a_project_nor_the_agent_loosens_them() {
    let home = Home::new();
    home.user_config("loop.reserve = '30%'");
    home.project_config("loop.reserve = '0%'\nloop.extra_usage = true");
    home.text(&["trust"]);
    let settings = &home.json(&["config", "show"])["settings"];
    assert_eq!(settings["loop.reserve"]["value"], "30%");
    assert_eq!(settings["loop.extra_usage"]["value"], false);

    subscriber(&home, 0, 60, false);
    let session = home.looping("/persist go --reserve 50%");
    session.bash_tool().text(&["loop", "start", "again", "--reserve", "0%"]);
    assert_contains(session.work("more").message(), "50% is reserved");
}

#[test]
fn a_reserve_is_a_whole_percentage() {
    let home = Home::new();
    assert_contains(home.session().prompt("/persist go --reserve 30").message(), "leaving 30% of");
    for bad in ["0.3", "100%", "thirty", "30%%"] {
        let refusal = home.run(&["run", "go", "--reserve", bad]).failure(2);
        assert_contains(refusal, "expected a share from 0% to 99%");
    }
}
