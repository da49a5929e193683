//! Limits that hold whatever the agent does, and whatever happens to the machine.

use serde_json::{Value, json};

use crate::support::*;

/// One answer of 10k tokens, whose Edit Claude Code rejects itself.
fn miss(session: &Session) -> Reply {
    session.batch(10_000, "Edit", &uuid(), "String to replace not found")
}

/// How many such answers there are until the turn is ended, and the reply that ends it.
#[track_caller]
fn misses_until_stopped(session: &Session) -> (usize, Reply) {
    let mut replies = (1..=20).map(|number| (number, miss(session)));
    replies.find(|(_, reply)| reply.ends_turn()).expect("it was never stopped")
}

fn list_files(session: &Session) -> Reply {
    session.batch(1, "Bash", "ls", "a b")
}

fn wait_a_while(session: &Session) {
    session.send("PostToolUse", json!({ "tool_name": "Bash", "duration_ms": 30_000 }));
}

fn titles(home: &Home) -> Vec<Value> {
    home.notices().iter().map(|notice| notice["title"].clone()).collect()
}

#[test]
fn an_agent_whose_calls_are_all_rejected_is_told_and_then_stopped() {
    let home = Home::new();
    home.collect_notices("");
    let session = home.looping("/persist go --budget 50k");
    let replies = [(); 6].map(|()| miss(&session));
    assert!(replies[..4].iter().all(Reply::is_silent));
    assert_contains(replies[4].context(), "budget is spent, so tools are off");
    assert!(!replies[4].ends_turn() && replies[5].ends_turn());
    assert_eq!(home.loop_decisions(), ["start", "ended budget", "checkpoint"]);
    assert_eq!(home.last_loop()["tokens"], 60_000);
    assert_eq!(titles(&home), ["Loop ended (budget) in project"]);
}

#[test]
fn an_agent_that_ends_its_loop_is_held_to_the_budget_until_the_user_is_back() {
    let cancel: fn(&Session) = |it| drop(it.bash_tool().run(&["loop", "cancel"]));
    let finish: fn(&Session) = |it| drop((it.stop("[[LOOP_DONE]]"), it.prompt(FINISHED_WORK)));
    for (flags, leave, state) in [
        ("", cancel, "ended cancelled"),
        ("--check false", cancel, "paused blocked"),
        ("", finish, "ended done"),
    ] {
        let home = Home::new();
        let session = home.looping(&format!("/persist go --budget 50k {flags}"));
        miss(&session);
        leave(&session);
        assert_eq!((misses_until_stopped(&session).0, home.loop_state()), (4, state.into()));
        assert_eq!(home.last_loop()["tokens"], 50_000);
        assert_contains(session.prompt(FINISHED_WORK).block_reason(), "before your next prompt");
        if state != "paused blocked" {
            session.prompt("now something else");
            assert!(miss(&session).is_silent());
        }
    }
}

#[test]
fn a_loop_that_the_user_cancels_limits_nothing() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 20k");
    home.text(&["loop", "cancel", "go"]);
    assert!((0..4).all(|_| miss(&session).is_silent()));
    assert_eq!(home.sh("ls $TMPDIR"), "");
}

#[test]
fn replacing_the_loop_at_every_answer_outruns_no_budget() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 50k");
    miss(&session);
    let is_stopped = |_: &_| {
        session.spend(10_000);
        session.bash_tool().run(&["loop", "start", "again"]);
        session.batch(0, "Bash", &uuid(), "started").ends_turn()
    };
    assert_eq!((2..=20).find(is_stopped), Some(6));
}

#[test]
fn a_clock_that_goes_back_loses_no_token() {
    for answers_before in [0, 2] {
        let home = Home::new();
        let session = home.looping("/persist go --budget 50k");
        (0..answers_before).for_each(|_| drop(miss(&session)));
        let an_hour_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1);
        if answers_before == 0 {
            let later = an_hour_ago + jiff::SignedDuration::from_hours(2);
            let edit = format!(r#"s/"(started_at|counted_from)":"[^"]*"/"\1":"{later}"/g"#);
            home.sh(&format!("sed -Ei '{edit}' {}/loop.json", home.loop_folder().display()));
        }
        let is_stopped = |_: &_| {
            let mut line = usage_line(&uuid(), json!({ "input_tokens": 10_000 }));
            line["timestamp"] = json!(an_hour_ago);
            session.append_transcript(&line);
            session.batch(0, "Edit", &uuid(), "not found").ends_turn()
        };
        let requests = (answers_before + 1..=20).find(is_stopped);
        assert!(requests.is_some_and(|it| (6..=7).contains(&it)), "{requests:?}");
    }
}

#[test]
fn an_agent_whose_limits_cannot_be_kept_is_stopped_with_the_cause() {
    for (fault, cause) in [
        ("rm -r $STATE", "are gone"),
        ("rm -r $STATE/loops", "are gone"),
        ("rm -r $STATE; touch $STATE", "cannot create"),
        ("echo 'loop.enable = false' > claude-hooks.toml", "switched off"),
    ] {
        let home = Home::new();
        home.collect_notices("");
        let session = home.looping("/persist go --budget 1M");
        miss(&session);
        home.with_env("STATE", home.state()).sh(fault);
        let (requests, reply) = misses_until_stopped(&session);
        assert_eq!(requests, 2, "{fault}");
        assert_contains(reply.json["stopReason"].to_string(), cause);
        assert_contains(session.prompt(FINISHED_WORK).block_reason(), "limits c");
        assert_eq!(titles(&home), ["Loop paused (fault) in project"], "{fault}");

        session.prompt("what happened?");
        assert!((0..3).all(|_| !miss(&session).ends_turn()), "{fault}");
    }
}

#[test]
fn a_loop_that_is_switched_off_in_a_round_does_not_stay_active() {
    let home = Home::new();
    let session = home.looping("/persist go");
    home.project_config("loop.enable = false");
    assert!(!session.work("more").continues());
    assert_eq!(home.loop_state(), "paused fault");
}

#[test]
fn a_disk_that_takes_no_write_stops_an_agent_that_has_a_budget() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 1M");
    session.spend(10_000);
    let mut full = session.home.command("sh");
    full.args(["-c", "ulimit -f 0; exec $0 hook", BINARY]);
    let reply = Reply::of(run(&mut full, session.event("PostToolBatch", json!({})).to_string()));
    assert_contains(reply.json["stopReason"].to_string(), "File too large");
    assert_eq!(home.loop_state(), "paused fault");
}

#[test]
fn a_lock_that_is_busy_for_one_answer_stops_nothing() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 1M");
    let folder = std::fs::File::open(home.loop_folder()).unwrap();
    for _ in 0..2 {
        folder.lock().unwrap();
        assert!(miss(&session).is_silent());
        folder.unlock().unwrap();
        assert!(miss(&session).is_silent());
    }
    assert!(session.work("more").continues());
    assert_eq!(home.last_loop()["tokens"], 40_000);
}

#[test]
fn an_agent_that_ignores_the_wind_up_loses_its_tools_and_then_its_turn() {
    for (obeys, detail) in [(true, "the check exited with code 1"), (false, "kept calling tools")] {
        let home = Home::new();
        let session = home.looping("/persist go --deadline 10m --check false");
        home.age_records(650);
        assert_contains(miss(&session).context(), "Wind up now");
        assert!(miss(&session).is_silent());
        home.age_records(661);
        assert_contains(miss(&session).context(), "time is up, so tools are off");
        let subagent = session.send("PreToolUse", json!({ "tool_name": "Read", "agent_id": "a" }));
        assert!(subagent.ends_turn());
        let last = if obeys { session.stop("[[LOOP_BLOCKED no tools]]") } else { miss(&session) };
        assert_contains(last.message(), detail);
        assert_eq!(home.loop_state(), "ended deadline");
        assert_contains(session.prompt(FINISHED_WORK).block_reason(), "time is up");
    }
}

#[test]
fn an_agent_that_goes_round_in_a_circle_is_nudged_and_then_stalled() {
    for circle in [1, 3] {
        let home = Home::new();
        home.collect_notices("");
        let session = home.looping("/persist go");
        let step = |number| session.batch(1, "Bash", &format!("ls {}", number % circle), "a b");
        let replies: Vec<Reply> = (0..circle + 18).map(step).collect();
        let spoken: Vec<_> = (0..replies.len()).filter(|&at| !replies[at].is_silent()).collect();
        assert_eq!(spoken, [circle + 8, circle + 17]);
        assert_contains(replies[circle + 8].context(), "You are making no progress");
        assert!(replies[circle + 17].ends_turn());
        assert_eq!(home.loop_decisions(), ["start", "repeating", "paused stalled", "checkpoint"]);
        assert_eq!(titles(&home), ["Loop paused (stalled) in project"]);
        assert_eq!(home.last_loop()["tokens"], replies.len());
        session.prompt("try once more");
        assert!(list_files(&session).is_silent());
    }
}

#[test]
fn a_subagent_that_repeats_itself_is_ended_and_the_loop_goes_on() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let batch = json!({ "agent_id": "a", "tool_calls": [{ "tool_name": "Bash" }] });
    let last = (1..=30).find(|_| session.send("PostToolBatch", batch.clone()).ends_turn());
    assert_eq!((last, home.loop_state()), (Some(19), "active".into()));
}

#[test]
fn honest_polling_is_not_stalled_until_it_has_gone_on_too_long() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let sleep_and_look = || {
        wait_a_while(&session);
        session.batch(1, "Bash", "sleep 30", "").is_silent() && list_files(&session).is_silent()
    };
    assert!((0..12).all(|_| sleep_and_look()));
    assert!((0..20).all(|n| session.batch(1, "Bash", "cat log", &format!("{n}%")).is_silent()));

    home.user_config("loop.stale_after = 1");
    until("the nudge", || !sleep_and_look());
    assert_eq!(home.loop_decisions(), ["start", "repeating"]);
}

#[test]
fn a_success_and_an_error_that_take_turns_are_given_up() {
    let home = Home::new();
    home.collect_notices("loop.retry_for = 1\nnotify.after = 1");
    let session = home.looping("/persist go");
    until("it to give up", || {
        session.spend(100);
        session.fail("server_error");
        session.wake("the user's loop goes on.").context().is_empty()
    });
    assert_contains(home.last_loop()["detail"].to_string(), "not tried again after 1s");
    assert_eq!(home.loop_decisions().last().unwrap(), "checkpoint");
    assert_eq!(titles(&home), ["Loop paused (api_error) in project"]);
}

#[test]
fn a_hook_that_is_killed_during_the_check_leaves_no_active_loop() {
    let home = Home::new();
    home.collect_notices("");
    let session = home.looping("/persist go --check 'echo $$ > pid; exec sleep 900'");
    let stop = session.event("Stop", json!({ "last_assistant_message": "[[LOOP_DONE]]" }));
    let hook = Running::start(&mut session.command(&[]), stop.to_string());
    home.pid_in("pid");
    hook.signal(Signal::KILL);
    until("the pause to show", || home.loop_state() == "paused fault");

    session.append_transcript(
        &json!({ "type": "system", "subtype": "stop_hook_summary", "hookAdditionalContext": [] }),
    );
    let woken = Running::start(&mut session.command(&["--sleeper"]), stop.to_string()).finish();
    assert_contains(session.wake(&woken.failure(2)).block_reason(), "its hook was killed");
    assert_eq!(home.loop_decisions(), ["start", "paused fault", "checkpoint"]);
    assert_eq!(titles(&home), ["Loop paused (fault) in project"]);
    assert_contains(session.prompt("continue").message(), "resumed");
}

#[test]
fn a_claude_code_that_is_killed_leaves_a_checkpoint_and_a_notice() {
    for is_waiting_to_retry in [false, true] {
        let home = Home::new();
        home.collect_notices("notify.after = 1");
        let session = home.looping("/persist go");
        session.work("more");
        if is_waiting_to_retry {
            session.fail("server_error");
        }
        session.kill();
        until("the notice", || !home.notices().is_empty());
        assert_contains(home.notices()[0]["message"].to_string(), "was killed");
        assert_eq!(home.loop_decisions().last().unwrap(), "checkpoint");
    }
}
