//! What the other tests take for granted about the rig.

use serde_json::json;

use crate::support::{Answer, Gate, Kind, Lab, Release, assert_contains, each_release, write};

each_release!(
    a_headless_turn_runs_a_tool_and_reports_an_api_error,
    a_review_is_told_apart,
    the_terminal_takes_lines_keys_and_a_compaction,
    the_terminal_takes_a_prompt_after_esc_clear_and_a_shell_command,
    managed_settings_come_from_the_private_etc,
);

fn a_headless_turn_runs_a_tool_and_reports_an_api_error(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::bash("echo $((6 * 7))-apples"),
        2 => Answer::text("counted"),
        _ => Answer::error(401),
    });
    assert_eq!(lab.headless("count", &["--allowedTools", "Bash"]).success(), "counted\n");
    assert!(lab.model.request_saying("42-apples").follows_tool());
    assert_eq!(lab.headless("again", &[]).code, Some(1));
    assert_eq!(lab.model.requests().len(), 3);
}

fn a_review_is_told_apart(release: Release) {
    let lab = Lab::new(release, |_| Answer::error(500));
    lab.model.on(Kind::Review, |_| Answer::structured(json!({ "met": true })));
    let schema =
        json!({ "type": "object", "properties": { "met": { "type": "boolean" } } }).to_string();
    let result =
        lab.headless("judge", &["--output-format", "json", "--json-schema", &schema]).json();
    assert_eq!(result["structured_output"], json!({ "met": true }));
    assert_eq!(lab.model.requests_of(Kind::Review).len(), 1);
}

fn the_terminal_takes_lines_keys_and_a_compaction(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::new(release, move |request| match request.number {
        1 => Answer::text("first answer").held(&held),
        _ => Answer::text("second answer"),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("[[one \"line\"]];\nand another");
    gate.reached();
    assert_contains(lab.model.request(1).said(), "[[one \"line\"]];\nand another");
    terminal.submit("typed meanwhile");
    assert!(!terminal.shows("first answer"));
    gate.open();
    terminal.wait_for("second answer");
    terminal.submit("/compact");
    terminal.wait_for("Compacted");
    assert_eq!(lab.model.requests_of(Kind::Compaction).len(), 1);
    assert_eq!(lab.model.requests().len(), 2);
    terminal.exit();
}

fn the_terminal_takes_a_prompt_after_esc_clear_and_a_shell_command(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::new(release, move |request| match request.number {
        1 => Answer::text("never sent").held(&held),
        number => Answer::text(format!("answer {number}")),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("withdrawn\nprompt");
    gate.reached();
    terminal.interrupt();
    terminal.submit(&"long words ".repeat(40));
    terminal.wait_for("answer 2");
    assert_contains(lab.model.request(2).said(), "\nlong words");
    terminal.submit("/clear");
    terminal.submit("!echo $((6 * 7))-apples");
    terminal.wait_for("42-apples");
    terminal.kill();
}

fn managed_settings_come_from_the_private_etc(release: Release) {
    let Some(lab) = Lab::new(release, |_| Answer::text("ok")).with_private_etc() else {
        return;
    };
    let hook = json!({ "type": "command", "command": "echo from-the-policy" });
    let policy = json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [hook] }] } });
    write(lab.etc().join("claude-code/managed-settings.json"), policy.to_string());
    lab.headless("hello", &[]).success();
    assert_contains(lab.model.request(1).said(), "from-the-policy");
}
