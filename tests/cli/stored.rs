//! What a release has stored, every later one opens. The samples are never edited.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

pub fn sample(name: &str) -> String {
    read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name))
}

/// Puts a sample in the state folder, moved to this home's project.
pub fn place(home: &Home, name: &str, at: &str) -> PathBuf {
    let moved = sample(name).replace("/home/user/project", home.project().to_str().unwrap());
    write(home.state().join(at), moved)
}

#[test]
fn a_loop_of_format_1_is_shown_whole_and_goes_on() {
    let home = Home::new();
    place(&home, "loop.json", "sessions/sample/loop.json");
    let it = home.last_loop();
    let expected = json!({
        "name": "parser", "task": "Fix the parser.", "criteria": "tests pass", "check": "true", "goal": "no panics",
        "rounds": 2, "min_seconds": 1, "max": 9, "confirm_model": "sonnet", "confirm_reasoning_effort": "low",
        "state": "paused", "reason": "blocked", "detail": "which grammar?", "continuations": 2,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&it[field], value, "{field}");
    }
    let review = home.loop_log().into_iter().find(|entry| entry["decision"] == "review").unwrap();
    assert_eq!((&review["reason"], &review["cost_usd"]), (&json!("not_met"), &json!(0.25)));

    let session = Session::with_id(&home, "sample");
    assert_contains(session.prompt("the new one").message(), "resumed: round 3");
}

#[test]
fn a_note_of_format_1_is_pointed_to_and_restored() {
    let home = Home::new();
    place(&home, "handoff.json", "sessions/sample/handoff.json");
    let project = claude_hooks::pure::fingerprint(home.project().to_str().unwrap());
    place(&home, "project.json", &format!("projects/{project}.json"));
    assert_contains(Session::new(&home).start("startup").message(), "--session sample");
    assert_contains(Session::with_id(&home, "sample").clear().1.context(), "Next: run the suite.");
}

#[test]
fn a_config_and_its_trust_of_format_1_still_apply() {
    let home = Home::new();
    let file = home.project_file("cc-loop.toml", sample("cc-loop.toml"));
    let name = claude_hooks::pure::fingerprint(file.to_str().unwrap());
    place(&home, "trust.json", &format!("trust/{name}.json"));
    write(home.etc().join("claude-hooks/config.toml"), sample("config.toml"));
    let shown = home.json(&["config", "show"]);
    assert_eq!((&shown["problems"], &shown["untrusted"]), (&json!([]), &Value::Null));
    assert_eq!(shown["settings"]["pre_loop_continue.command"]["value"], "git status --short");
    assert_eq!(shown["settings"]["handoff.after"]["value"], 2700);
}

#[test]
fn a_live_record_of_format_1_survives_an_upgrade_in_mid_turn() {
    let home = Home::new();
    let mut session = Session::with_id(&home, "sample");
    session.home.remove_env("CLAUDE_PID");
    place(&home, "live.json", "live/sample@0.json");
    let mut record: Value =
        serde_json::from_str(&read(home.state().join("live/sample@0.json"))).unwrap();
    record["owner"] = format!("user {BINARY}").into();
    write(home.state().join("live/sample@0.json"), record.to_string());
    let tool_call = session.send("PreToolUse", json!({ "prompt_id": record["turn"]["prompt_id"] }));
    assert_contains(tool_call.deny_reason(), "Tools are off");
}
