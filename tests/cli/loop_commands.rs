//! Steering a loop: from the prompt, from another terminal, and from the agent's Bash tool.

use serde_json::json;

use crate::support::*;

#[test]
fn typed_commands_answer_with_no_model_call() {
    let home = Home::new();
    let session = home.session();
    assert_contains(session.prompt("/persist status").block_reason(), "No loop is running");
    session.prompt("/persist go --check false --criteria fast");
    assert_contains(session.prompt_mid_turn("/persist STATUS").block_reason(), "Criteria: fast");
    assert_contains(session.prompt_mid_turn("/persist done").block_reason(), "ended (done)");

    session.prompt("/persist go");
    assert_contains(
        session.prompt_mid_turn("[[cc_loop cancel]]").block_reason(),
        "ended (cancelled)",
    );
    let reply = session.work("more");
    assert!(!reply.continues() && reply.message().contains("ended (cancelled)"));
}

#[test]
fn another_terminal_names_a_loop_or_the_start_of_its_id() {
    let home = Home::new();
    let [first, second, third] = ["one", "twin", "twin"].map(|name| {
        let session = home.session();
        session.prompt(&format!("[[CC_LOOP name={name}]] go"));
        session
    });
    assert_contains(home.run(&["loop", "cancel", "twin"]).failure(1), &third.id[..8]);
    assert_contains(home.run(&["loop", "cancel", "none"]).failure(1), "no loop has the name");
    home.text(&["loop", "cancel", "one"]);
    home.text(&["persist", "--session", &second.id[..8], "done"]);
    assert_contains(first.work("more").message(), "ended (cancelled)");
    assert_contains(second.work("more").message(), "ended (done)");
    assert!(third.work("more").continues());
    assert_contains(home.run(&["loop", "resume", "one"]).failure(1), "ended (cancelled)");
}

#[test]
fn a_missing_or_unsafe_session_id_is_a_usage_error() {
    let home = Home::new();
    assert_contains(home.run(&["loop", "start", "--task", "go"]).failure(2), "--session");
    assert_contains(home.run(&["loop", "cancel"]).failure(2), "--session");
    for id in ["..", ".", "a/b", "a b"] {
        assert_contains(home.run(&["loop", "--session", id, "status"]).failure(2), "session id");
        home.with_env("CLAUDE_CODE_SESSION_ID", id).run(&["loop", "done"]).failure(2);
    }
    assert_contains(
        home.run(&["loop", "--session", "s", "start", "go", "--max", "201"]).failure(2),
        "at most 200",
    );
}

#[test]
fn a_loop_started_or_resumed_from_outside_takes_hold() {
    let home = Home::new();
    let session = home.session();
    home.text(&["loop", "start", "--session", &session.id[..8], "--task", "go", "--max", "5"]);
    assert_contains(session.prompt("hello").context(), "Task: go");
    session.interrupt();
    home.text(&["loop", "resume", "go"]);
    session.prompt("hello");
    assert_contains(session.work("more").message(), "round 2, then at most 4 more");
}

#[test]
fn status_filters_and_log_shows_each_decision() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist first");
    session.work("more");
    assert_contains(session.prompt("/persist second \x1b]0;title\x07").message(), "superseded");
    session.work("more");
    session.work("[[LOOP_BLOCKED help]]");

    let count =
        |args: &[&str]| home.json(&[&["loop", "status"], args].concat()).as_array().unwrap().len();
    assert_eq!((count(&[]), count(&["--all"]), count(&["--session-id", "other"])), (1, 2, 0));
    assert_eq!((count(&["--workspace-root", "."]), count(&["--workspace-root", "/"])), (1, 0));
    let table = home.text(&["loop", "status", "--all"]);
    assert_contains(&table, "ended (superseded)");
    assert_lacks(&table, "\x1b");
    let log: Vec<_> =
        home.loop_log().iter().map(|entry| json!([entry["round"], entry["decision"]])).collect();
    assert_eq!(json!(log), json!([[1, "start"], [1, "continue"], [2, "paused"]]));
    assert_contains(home.text(&["loop", "log", &session.id]), "paused (blocked)");
}

#[test]
fn the_agents_done_is_only_a_claim() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go --check 'test -e proof'");
    session.bash_tool().text(&["loop", "done"]);
    assert_contains(session.work("there").context(), "The check exited with code 1");
    home.project_file("proof", "");
    assert!(session.work("no claim this round").continues());
    session.bash_tool().text(&["loop", "done"]);
    assert_contains(session.work("there").message(), "ended (done)");
}

#[test]
fn the_agent_cannot_lift_or_add_a_proof() {
    let home = Home::new();
    let session = home.session();
    let agent = session.bash_tool();
    assert_contains(
        agent.run(&["loop", "start", "go", "--check", "true"]).failure(1),
        "only the user",
    );
    assert_contains(agent.run(&["run", "go", "--check", "true"]).failure(1), "only the user");
    agent.text(&["loop", "start", "its own loop"]);
    assert_contains(agent.text(&["loop", "cancel"]), "ended (cancelled)");

    session.prompt("/persist the user's --goal works");
    assert_contains(agent.text(&["loop", "cancel"]), "paused (blocked)");
    assert_contains(session.work("gave up").message(), "it tried to cancel");
    session.prompt("no, go on");
    assert_contains(agent.run(&["loop", "start", "something easier"]).failure(1), "only the user");
    assert_eq!(
        (home.loop_state(), &home.last_loop()["task"]),
        ("paused blocked".into(), &json!("the user's"))
    );
}
