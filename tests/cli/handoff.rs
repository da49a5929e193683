//! The sleeper, the wake, and what becomes of the note.

use serde_json::{Value, json};

use crate::support::*;

const WAKE: &str = "<task-notification>\n<summary>x</summary>\n</task-notification>\n<system-reminder>\nclaude-hooks wake: write\n</system-reminder>";
const NOTE: &str = "Aim: mend the lexer. Next: run the suite.";

fn after(seconds: &str) -> Home {
    Home::new().with_env("CC_HANDOFF_AFTER_SEC", seconds)
}

fn sleeper(session: &Session) -> Running {
    Running::start(
        &mut session.command(&["--sleeper"]),
        session.event("Stop", json!({})).to_string(),
    )
}

fn live_record(session: &Session) -> std::path::PathBuf {
    session.home.state().join(format!("live/{}@{}.json", session.id, session.pid()))
}

/// A sleeper that has taken its place in the record.
fn waiting(session: &Session) -> Running {
    let sleeper = sleeper(session);
    let entry = format!("\"sleeper\":{{\"pid\":{},", sleeper.pid());
    until("the sleeper to register", || read(live_record(session)).contains(&entry));
    sleeper
}

fn idle(home: &Home) -> Session {
    let session = home.session();
    session.prompt("hello");
    session.stop("hi");
    session
}

/// A session that has written its note.
fn handed_off(home: &Home) -> Session {
    let session = idle(home);
    assert_contains(sleeper(&session).finish().failure(2), "Write a hand-off note");
    assert_contains(session.prompt(WAKE).message(), "writing a hand-off note");
    assert_contains(session.tool("Bash", json!({})).deny_reason(), "Tools are off");
    assert_contains(session.stop(NOTE).message(), "hand-off saved");
    session
}

#[test]
fn it_wakes_once_per_idle_period_and_never_off_its_own_wake() {
    let home = after("1");
    let session = handed_off(&home);
    sleeper(&session).finish().success();
    assert_eq!(home.text(&["handoff", "show"]).trim(), NOTE);
    assert_contains(home.text(&["handoff", "list"]), "current");
    assert_eq!(home.json(&["handoff", "show", "--session", &session.id[..6]])["text"], NOTE);

    session.prompt("back again");
    assert_eq!(session.tool("Bash", json!({})).deny_reason(), "");
    session.stop("hi");
    sleeper(&session).finish().failure(2);
}

#[test]
fn by_default_only_a_large_warm_one_hour_cache_is_worth_a_wake() {
    let cases = [
        (50_000, "1h", 3001, 2),
        (50_000, "5m", 3001, 0),
        (19_999, "1h", 3001, 0),
        (50_000, "1h", 3601, 0),
    ];
    let home = Home::new();
    let started = cases.map(|(tokens, lifetime, age, code)| {
        let session = idle(&home);
        session.append_transcript(&answer_line(tokens, lifetime, age));
        session.append_transcript(&json!({ "type": "last-prompt", "padding": "x".repeat(70_000) }));
        (sleeper(&session), code, session)
    });
    for (sleeper, code, _session) in started {
        sleeper.finish().failure(code);
    }
}

#[test]
fn a_bad_or_overlong_delay_never_wakes() {
    for delay in ["soon", "-5", "0", "90000"] {
        let home = after(delay);
        assert_contains(Session::new(&home).start("startup").message(), "from 1s to 1d");
        let session = idle(&home);
        session.append_transcript(&answer_line(50_000, "1h", 3001));
        sleeper(&session).finish().success();
    }
}

#[test]
fn the_sleeper_is_registered_for_over_a_week_and_for_no_reason_in_particular() {
    let table: Value = serde_json::from_str(include_str!("../../modules/hooks.json")).unwrap();
    let sleeper = table["registrations"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["args"][0] == "--sleeper")
        .unwrap();
    assert!(sleeper["timeout"].as_u64().unwrap() > 7 * 86_400);
    assert_contains(WAKE, sleeper["options"]["rewakeMessage"].as_str().unwrap());
    assert_lacks(sleeper["options"]["rewakeSummary"].as_str().unwrap(), "hand-off");
}

#[test]
fn a_headless_run_has_no_sleeper_unless_asked_for() {
    let home = after("1");
    let mut session = idle(&home);
    session.home.set_env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    sleeper(&session).finish().success();
    home.user_config("handoff.headless = true");
    sleeper(&session).finish().failure(2);
}

#[test]
fn a_prompt_a_successor_or_the_sessions_end_retires_the_sleeper() {
    let retirements: [fn(&Session) -> Option<Running>; _] = [
        |session| Some(waiting(session)),
        |session| Some(session.prompt("back")).and(None),
        |session| Some(session.clear()).and(None),
        |session| Some(session.end("prompt_input_exit")).and(None),
        |session| {
            session.kill();
            None
        },
    ];
    for retire in retirements {
        let session = idle(&after("3000"));
        let sleeper = waiting(&session);
        session.prompt("/persist status");
        assert!(sleeper.is_running());
        let _successor = retire(&session);
        assert_eq!(sleeper.finish().success(), "");
    }
}

#[test]
fn two_hundred_rapid_stops_leave_one_sleeper_and_a_kill_leaves_none() {
    let session = idle(&after("3000"));
    let start = |_| {
        let sleeper = sleeper(&session);
        session.stop("again");
        sleeper
    };
    let sleepers: Vec<Running> = (0..200).map(start).collect();
    let alive = || sleepers.iter().filter(|sleeper| sleeper.is_running()).collect::<Vec<_>>();
    until("one sleeper to be left", || alive().len() == 1);
    assert_contains(read(live_record(&session)), &format!("\"pid\":{},", alive()[0].pid()));
    session.kill();
    sleepers.into_iter().for_each(|sleeper| drop(sleeper.finish().success()));
}

#[test]
fn a_stale_record_that_names_another_process_leaves_it_alone() {
    let home = after("3000");
    let session = idle(&home);
    let bystander = Running::start(home.command("sleep").arg("900"), "");
    let mut record: Value = serde_json::from_str(&read(live_record(&session))).unwrap();
    record["sleeper"] =
        json!({ "pid": bystander.pid(), "start": 1, "boot": record["process"]["boot"] });
    write(live_record(&session), record.to_string());
    let sleeper = waiting(&session);
    session.prompt("back");
    sleeper.finish().success();
    assert!(bystander.is_running());
}

#[test]
fn a_superseded_sleeper_that_got_no_signal_still_never_fires() {
    let session = idle(&after("2"));
    let sleeper = waiting(&session);
    sleeper.signal(Signal::STOP);
    let record = read(live_record(&session));
    write(
        live_record(&session),
        record.replace(&format!("\"pid\":{},", sleeper.pid()), "\"pid\":0,"),
    );
    sleeper.signal(Signal::CONT);
    sleeper.finish().success();
}

#[test]
fn a_loop_defers_the_wake_to_its_last_round_however_slow_its_check() {
    let home = after("1");
    let session = home.session();
    session.prompt("[[CC_LOOP name=a rounds=2 check='sleep 2']] go");
    session.work("one");
    let sleeper = waiting(&session);
    assert_contains(session.work("two").message(), "ended (done)");
    sleeper.finish().failure(2);
    assert_contains(session.prompt(WAKE).message(), "writing a hand-off note");
}

#[test]
fn the_wake_is_no_round_and_resumes_no_loop() {
    let home = after("1");
    let session = home.session();
    session.prompt("/persist go");
    session
        .send("Stop", json!({ "background_tasks": [{ "type": "subagent", "status": "running" }] }));
    let first = sleeper(&session);
    until("it to decline", || read(home.state().join("log.jsonl")).contains("loop_active"));

    session.work("[[LOOP_BLOCKED help]]");
    sleeper(&session).finish().failure(2);
    first.finish().success();
    session.prompt(WAKE);
    assert!(!session.stop(NOTE).continues());
    assert_eq!(home.loop_state(), "paused blocked");
}

#[test]
fn a_wake_that_arrives_after_the_user_is_blocked() {
    let session = idle(&after("1"));
    sleeper(&session).finish().failure(2);
    session.prompt("back just in time");
    session.stop("hi");
    assert_contains(session.prompt(WAKE).block_reason(), "not needed");
}

#[test]
fn a_note_is_stored_without_credentials() {
    let home = after("1");
    let session = idle(&home);
    sleeper(&session).finish().failure(2);
    session.prompt(WAKE);
    session.stop("Next: log in with DB_PASSWORD=hunter2hunter2");
    assert_contains(home.text(&["handoff", "show"]), "DB_PASSWORD=[redacted]");
}

#[test]
fn clear_starts_from_the_note_once() {
    let home = after("1");
    let (next, reply) = handed_off(&home).clear();
    assert_contains(reply.message(), "starting from the hand-off note");
    assert_contains(reply.context(), NOTE);
    assert_contains(reply.context(), "only if the user continues that work");
    assert!(next.clear().1.is_silent());
    assert!(Session::new(&home).start("startup").is_silent());
}

#[test]
fn after_more_work_clear_only_says_where_the_note_is_and_switched_off_it_says_nothing() {
    let home = after("1");
    let more_work: [fn(&Session) -> Reply; _] = [
        |session| session.prompt("one more thing"),
        |session| session.send("Stop", json!({ "prompt_id": "a-shell-command" })),
        |session| session.prompt("<task-notification><task-id>1</task-id></task-notification>"),
    ];
    for work in more_work {
        let session = handed_off(&home);
        work(&session);
        let (_, reply) = session.clear();
        assert_contains(reply.message(), &format!("handoff show --session {}", session.id));
        assert_eq!(reply.context(), "");
    }

    let session = handed_off(&home);
    home.user_config("handoff.restore_on_clear = false");
    assert!(session.clear().1.is_silent());
}

#[test]
fn a_shell_command_outdates_the_note_in_a_resumed_session_too() {
    let home = after("1");
    let session = handed_off(&home);
    session.end("prompt_input_exit");
    let resumed = Session::with_id(&home, &session.id);
    resumed.start("resume");
    resumed.send("Stop", json!({ "prompt_id": "a-shell-command" }));
    assert_eq!(resumed.clear().1.context(), "");
}

#[test]
fn a_schedule_buys_no_second_note_while_the_user_is_away() {
    let session = handed_off(&after("1"));
    for (prompt, code) in [("# /loop tick", 0), ("back again", 2)] {
        session.prompt(prompt);
        session.work("All green.");
        assert_eq!(sleeper(&session).finish().code, Some(code), "{prompt}");
    }
}

#[test]
fn a_new_session_gets_a_pointer_and_a_cold_resume_a_reminder() {
    let home = after("1");
    let session = handed_off(&home);
    session.end("prompt_input_exit");
    let reply = Session::new(&home).start("startup");
    assert_contains(reply.message(), &format!("handoff show --session {}", session.id));
    assert_lacks(reply.context(), NOTE);

    let resumed = Session::with_id(&home, &session.id);
    let resume = |expired: Value| {
        resumed.send(
            "SessionStart",
            json!({ "source": "resume", "prompt_cache_likely_expired": expired }),
        )
    };
    assert!(resume(json!(false)).is_silent());
    assert_contains(resume(json!(true)).message(), "has a hand-off note");
    resumed.append_transcript(&answer_line(50_000, "1h", 4000));
    assert_contains(resume(Value::Null).message(), "has a hand-off note");
    assert_contains(resumed.clear().1.context(), NOTE);
}

#[test]
fn a_subagents_dialog_holds_the_wake_back() {
    use claude_hooks::pure::{Alarm, Delay, Idleness, Settings};
    let session = idle(&after("1"));
    let wakes = || {
        let record: Value = serde_json::from_str(&read(live_record(&session))).unwrap();
        let mut watch: Idleness = serde_json::from_value(record["handoff"].clone()).unwrap();
        let after = Some(Delay::secs(1));
        let settings = Settings { handoff_after: after, ..Default::default() };
        watch.on_timer(None, &settings, jiff::Timestamp::MAX) == Alarm::Now
    };
    session.send("PermissionRequest", json!({ "agent_id": "sub" }));
    assert!(!wakes());
    session.send("PostToolUse", json!({ "agent_id": "sub" }));
    assert!(wakes());
}
