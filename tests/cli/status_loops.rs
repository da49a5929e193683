//! What the status says of loops, of what is asked, and of where to go.

use serde_json::json;

use crate::support::*;

#[test]
fn an_outcome_shows_until_the_next_prompt_and_one_that_needs_the_user_is_waiting() {
    for (options, message, reason, state) in [
        ("", "[[LOOP_DONE]]", "done", "idle"),
        ("--max 1 --check false", "[[LOOP_DONE]]", "max", "waiting loop"),
        ("", "hm", "stalled", "waiting loop"),
    ] {
        let home = Home::new();
        let session = home.looping(&format!("/persist go {options}"));
        while session.stop(message).continues() {}
        assert_eq!(home.states(), [state]);
        assert_contains(home.text(&["status"]), &format!("({reason})"));
        assert_eq!(
            home.first_session()[if reason == "stalled" { "loop" } else { "last_loop" }]["reason"],
            reason
        );
        session.prompt(FINISHED_WORK);
        session.prompt("thanks");
        session.stop("[[LOOP_BLOCKED so]]");
        assert!(home.first_session()["last_loop"].is_null());
    }
}

#[test]
fn a_loop_whose_claude_code_has_gone_shows_below_the_sessions_for_a_day() {
    let home = Home::new();
    home.looping("/persist the killed one").kill();
    let finished = home.looping("/persist the finished one");
    finished.work("[[LOOP_DONE]]");
    let view = home.json(&["status"]);
    let facts =
        |index: usize| json!(["name", "reason", "is_open"].map(|key| &view["loops"][index][key]));
    assert_eq!(
        [facts(0), facts(1)],
        [
            json!(["the-finished-one", "done", true]),
            json!(["the-killed-one", "session_ended", false])
        ]
    );

    finished.end("other");
    let table = home.text(&["status"]);
    assert!(table.starts_with("No sessions.\n\nLoops with no session"), "{table}");
    assert_contains(&table, "the-killed-one: round 1, paused (session_ended)");
    home.age_records(90_000);
    assert_eq!(home.text(&["status"]), "No sessions.\n");
}

#[test]
fn what_is_asked_shows_redacted_and_on_one_line() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let asked = |tool: &str, input| {
        let call = json!({ "tool_name": tool, "tool_input": input });
        session.send("PreToolUse", call.clone());
        session.send("PermissionRequest", call);
        home.first_session()["asking"].clone()
    };
    assert_eq!(
        asked("Edit", json!({ "file_path": "/a.rs" })),
        json!({ "tool": "Edit", "text": "/a.rs" })
    );
    assert_eq!(
        asked("AskUserQuestion", json!({ "questions": [{ "question": "Which\nport?" }] }))["text"],
        "Which ↵ port?"
    );
    let text =
        asked("Bash", json!({ "command": "API_TOKEN=abcd1234efgh5678 \x1b[2J deploy" }))["text"]
            .to_string();
    assert!(text.contains("deploy") && !text.contains("abcd") && !text.contains("u001b"), "{text}");
    assert_contains(home.text(&["status"]), "permission: Bash API_TOKEN=");

    session.work("[[LOOP_BLOCKED may I drop the table?]]");
    assert_eq!(
        home.first_session()["asking"],
        json!({ "tool": null, "text": "may I drop the table?" })
    );
    session.prompt("no");
    assert!(home.first_session()["asking"].is_null());
}

#[test]
fn a_session_that_is_suspended_during_a_turn_is_waiting() {
    let home = Home::new();
    let session = home.session();
    session.prompt("hello");
    signal(session.pid(), Signal::STOP);
    until("it to show", || home.states() == ["waiting suspended"]);
    signal(session.pid(), Signal::CONT);
    until("it to go on", || home.states() == ["busy"]);
}

#[test]
fn jump_says_why_it_goes_nowhere() {
    let home = Home::new();
    let outside = home.session();
    assert_eq!(home.text(&["jump"]), "No session is waiting.\n");
    assert_contains(home.run(&["jump", "nowhere"]).failure(1), "no session is called");
    outside.ask("Bash");
    assert_contains(home.run(&["jump"]).failure(1), "is not in tmux");

    let tmux = Tmux::new(&home, "default");
    let inside = tmux.channel("api").session();
    inside.ask("Bash");
    assert_contains(home.text(&["jump"]), "attach -t");
}
