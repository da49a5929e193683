//! What a release has stored, every later one opens. The samples are never edited.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

fn sample_of(format: &str, name: &str) -> String {
    read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(format).join(name))
}

pub fn sample(name: &str) -> String {
    sample_of("v1", name)
}

/// Puts a sample in the state folder, moved to this home's project.
pub fn place(home: &Home, name: &str, at: &str) -> PathBuf {
    place_text(home, &sample(name), at)
}

fn place_text(home: &Home, sample: &str, at: &str) -> PathBuf {
    let moved = sample.replace("/home/user/project", home.project().to_str().unwrap());
    write(home.state().join(at), moved)
}

#[test]
fn a_loop_of_format_2_is_shown_whole_and_keeps_its_proofs() {
    let home = Home::new();
    for (name, at) in [
        ("loop.json", "loops/cbae4cba404e/loop.json"),
        ("history.jsonl", "loops/cbae4cba404e/history.jsonl"),
        ("plan.json", "loops/cbae4cba404e/plan.json"),
        ("baseline.json", "loops/cbae4cba404e/proof-files/baseline.json"),
        ("link.json", "sessions/sample/loop.json"),
        ("scheduled.json", "sessions/sample/scheduled.json"),
    ] {
        place_text(&home, &sample_of("v2", name), at);
    }
    let it = home.last_loop();
    let expected = json!({
        "name": "parser", "task": "Fix the parser.", "check": "true", "goal": "no panics", "max": 9,
        "state": "paused", "reason": "blocked", "detail": "which grammar?", "continuations": 2,
        "plan": { "file": "plan.md", "done": 1, "total": 2 }, "protect": ["api.md"],
        "proof_files_changed": ["tests/test_b.py"], "proof_files_answer": "It tested the old grammar.",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&it[field], value, "{field}");
    }
    assert_contains(home.loop_decisions().join(", "), "review not_met, answer, continue, paused");

    let session = Session::with_id(&home, "sample");
    assert!(session.prompt("check the deploy").is_silent());
    session.stop("It is up.");
    assert_contains(session.prompt("the new one").message(), "resumed: round 3");
    home.project_file("tests/test_a.py", "def test_a(): pass\n");
    home.project_file("plan.md", "- [x] lexer\n- [x] parser\n");
    assert_contains(session.work("[[LOOP_DONE]]").message(), "protected files changed: api.md");
    home.project_file("api.md", "The promise.\n");
    crate::proofs::reviewer_answers(&home, &verdict(true, "fine"));
    assert_contains(session.work("[[LOOP_DONE]]").message(), "ended (done) after 4 rounds");
}

#[test]
fn a_header_that_format_2_queued_still_starts() {
    let home = Home::new();
    let session = home.session();
    session.prompt("something else");
    session.prompt_mid_turn("[[CC_LOOP name=other]] go");
    let at = format!("sessions/{}/queued-loop.json", session.id);
    place_text(&home, &sample_of("v2", "queued-loop.json"), &at);
    session.tool("Bash", json!({}));
    assert_eq!(home.last_loop()["task"], "Write the printer.");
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
