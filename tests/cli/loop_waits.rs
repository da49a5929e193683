//! Waiting for background work.

use serde_json::{Value, json};

use crate::support::*;

const WAKE: &str = "the user's loop goes on.";

fn stop_with(session: &Session, kind: &str, message: &str) -> Reply {
    let tasks = json!([{ "id": "1", "type": kind, "status": "running" }]);
    session.send("Stop", json!({ "last_assistant_message": message, "background_tasks": tasks }))
}

fn cron(recurring: bool, seconds: i64) -> Value {
    let at = (jiff::Timestamp::now().as_millisecond() + seconds * 1000) as f64 + 0.5;
    json!({ "session_crons": [{ "recurring": recurring, "prompt": "look", "next_fire_at": at }] })
}

#[test]
fn a_shell_is_waited_for_only_with_no_progress_and_at_growing_intervals() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.tool("Bash", json!({ "command": "make &" }));
    assert!(stop_with(&session, "shell", "building").continues());
    for wait in ["1m", "4m", "16m", "1h4m"] {
        assert_contains(
            stop_with(&session, "shell", "building").message(),
            &format!("looks again in {wait};"),
        );
        assert_eq!(home.states(), ["busy background"]);
        assert_contains(home.text(&["status"]), "awaits a background command");
        assert_contains(session.wake(WAKE).context(), "See how it stands");
    }
    assert_contains(
        stop_with(&session, "shell", "building").message(),
        "paused (stalled) in round 2",
    );
    assert_contains(session.prompt(FINISHED_WORK).message(), "resumed");
}

#[test]
fn a_claim_is_judged_beside_a_dev_server_but_not_beside_another_agent() {
    let home = Home::new();
    let session = home.looping("/persist go --check 'test -f done'");
    assert_contains(stop_with(&session, "shell", "[[LOOP_DONE]]").context(), "The check exited");
    home.project_file("done", "");
    assert_contains(
        stop_with(&session, "workflow", "[[LOOP_DONE]]").message(),
        "waits for a workflow",
    );
    session.prompt(FINISHED_WORK);
    assert_contains(
        stop_with(&session, "shell", "[[LOOP_DONE]]").message(),
        "ended (done) after 2 rounds",
    );
}

#[test]
fn a_teammate_is_waited_for_only_while_it_works() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.send("SubagentStart", json!({ "agent_id": "amate-1f" }));
    assert_contains(
        stop_with(&session, "teammate", "over to you").message(),
        "waits for a teammate",
    );
    session.send("SubagentStop", json!({ "agent_id": "amate-1f" }));
    assert!(stop_with(&session, "teammate", "thanks").continues());
}

#[test]
fn only_a_one_off_wake_up_that_the_agent_relies_on_is_waited_for() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.tool("Bash", json!({ "command": "ls" }));
    assert!(session.send("Stop", cron(false, 86_400)).continues());
    assert!(session.send("Stop", cron(true, 600)).continues());
    session.tool("CronCreate", json!({ "prompt": "look" }));
    assert_contains(
        session.send("Stop", cron(false, 86_400)).message(),
        "wake-up, and looks again in 1h4m",
    );
    home.age_records(3 * 3600);
    session.prompt("how is it going?");
    assert_eq!(home.loop_state(), "active");
}

#[test]
fn an_agent_that_keeps_waking_itself_is_nudged_stalled_and_then_not_woken() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let wakes: Vec<Reply> = std::iter::repeat_with(|| {
        stop_with(&session, "subagent", "waiting");
        session.prompt(FINISHED_WORK)
    })
    .take(11)
    .collect();
    assert_contains(wakes[1].context(), "has waited two times with no progress");
    assert_contains(wakes[9].message(), "resumed");
    assert_contains(wakes[10].block_reason(), "has stalled again");
    session.prompt("try the other script");
    assert_contains(stop_with(&session, "subagent", "waiting").message(), "no round is spent");
}

#[test]
fn max_bounds_an_agent_that_only_ever_delegates() {
    let home = Home::new();
    let session = home.looping("/persist go --max 1");
    home.sh("rm -r .git");
    let stops = (1..200).find(|_| {
        session.tool("Agent", json!({ "prompt": uuid() }));
        let reply = stop_with(&session, "subagent", "waiting");
        reply.message().contains("ended (max)")
    });
    assert_eq!(stops, Some(102));
}

#[test]
fn a_wait_ends_at_the_deadline() {
    let home = Home::new();
    let session = home.looping("/persist go --check true --deadline 10s");
    stop_with(&session, "subagent", "waiting");
    let words = session.sleeper("Stop").finish().failure(2);
    assert_contains(session.wake(&words).context(), "its deadline has passed");
    let last = stop_with(&session, "subagent", "it still runs");
    assert_contains(last.message(), "its time was up: the check passed, but");
}
