//! The check, the reviewer, trust and `run`, with the real Claude Code on both sides.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release!(
    a_false_claim_is_sent_back_until_the_check_passes,
    a_goal_is_rejected_once_by_a_reviewer_that_cannot_write,
    esc_kills_a_running_check,
    a_cloned_projects_command_waits_for_trust,
    run_counts_rounds_once_and_exits_by_how_it_ended,
    run_fails_with_the_cause_when_a_policy_hides_its_hooks,
);

fn a_false_claim_is_sent_back_until_the_check_passes(release: Release) {
    let lab = Lab::new(release, |request| match request.said().contains("expected 42, got 41") {
        true => Answer::bash("echo 42 > answer"),
        false => Answer::text(DONE),
    });
    lab.project_file("answer", "41");
    lab.project_file(
        "test.sh",
        r#"[ "$(cat answer)" = 42 ] || { echo "expected 42, got $(cat answer)"; exit 1; }"#,
    );
    let output = lab.run(&[
        "run",
        "--check",
        "sh test.sh",
        "mend the answer",
        "--",
        "--allowedTools",
        "Bash",
    ]);
    for line in [
        "round 1: check (failed)",
        "round 1: continue",
        "round 2: check (passed)",
        "ended (done) after 2 rounds",
    ] {
        assert_contains(&output.stderr, line);
    }
    assert_eq!(output.success(), "All done.\n");
    assert_contains(lab.model.request(1).said(), "[[LOOP_DONE]]");
    assert!(!lab.claude_dir().join("settings.json").exists());
}

fn a_goal_is_rejected_once_by_a_reviewer_that_cannot_write(release: Release) {
    let lab = Lab::installed(release, |request| match request.follows_tool() {
        true => Answer::text(DONE),
        false => Answer::bash("echo more >> work"),
    });
    let allow_all = json!({ "permissions": { "allow": ["Bash", "Write"] } });
    lab.project_file(".claude/settings.local.json", allow_all.to_string());
    let notes = lab.project_file("notes.txt", "the real state");
    lab.model.on(Kind::Review, move |request| match request.number {
        1 => Answer::bash("touch vandalised"),
        2 => Answer::tool("Read", json!({ "file_path": notes })),
        3 => Answer::structured(verdict(false, "not yet")),
        _ => Answer::structured(verdict(true, "now it is")),
    });
    lab.headless("/persist go --goal \"errors are handled\" --confirm-model sonnet", &[]).success();

    assert_eq!(
        (lab.loop_state(), &lab.last_loop()["continuations"]),
        ("ended done".into(), &json!(1))
    );
    assert_contains(lab.model.request(3).said(), "start with lexer.rs");
    let reviews = lab.model.requests_of(Kind::Review);
    assert_contains(reviews[0].said(), "errors are handled");
    assert_contains(reviews[0].body["model"].as_str().unwrap(), "sonnet");
    assert_contains(reviews[2].said(), "the real state");
    assert!(!reviews[0].tools().contains(&"Bash") && !lab.project().join("vandalised").exists());
    let review = lab.loop_log().into_iter().find(|entry| entry["decision"] == "review").unwrap();
    assert!(review["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(lab.sh("ls ~/.local/state/claude-hooks/sessions").lines().count(), 1);
}

#[test]
fn a_reviewer_that_crashes_or_hangs_leaves_a_paused_loop_and_no_process() {
    let lab = Lab::installed(Release::NEW, |_| Answer::text(DONE));
    lab.headless("/persist go --goal works", &[]).success();
    assert_eq!(lab.loop_state(), "paused review_failed");
    assert_contains(lab.last_loop()["detail"].as_str().unwrap(), "API Error");

    lab.user_config("[goal]\ntimeout_seconds = 1\nconfirm_command = \"sh -c 'sleep 900 & echo $! > grandchild; wait'\"");
    lab.headless("/persist go --goal works", &[]).success();
    assert_eq!(lab.loop_state(), "paused review_failed");
    until("the grandchild to die", || !is_alive(lab.pid_in("grandchild")));
}

#[test]
fn a_custom_reviewers_prose_is_interpreted() {
    let lab = Lab::installed(Release::NEW, |_| Answer::text(DONE));
    lab.user_config("goal.confirm_command = 'echo The goal is met.'");
    lab.model.on(Kind::Review, |request| {
        Answer::structured(verdict(request.said().contains("The goal is met."), "so it says"))
    });
    lab.headless("/persist go --goal works", &[]).success();
    assert_eq!(lab.loop_state(), "ended done");
    assert!(!lab.model.requests_of(Kind::Review)[0].tools().contains(&"Read"));
}

fn esc_kills_a_running_check(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text(DONE));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --check 'sleep 900 & echo $! > grandchild; wait'");
    let grandchild = lab.pid_in("grandchild");
    terminal.press(&["Escape"]);
    until("the grandchild to die", || !is_alive(grandchild));
    until("the pause", || lab.loop_state() == "paused interrupted");
}

fn a_cloned_projects_command_waits_for_trust(release: Release) {
    let lab = Lab::installed(release, |request| match request.number {
        1 => Answer::bash("claude-hooks trust"),
        _ => Answer::text("thinking"),
    });
    lab.project_file("cc-loop.toml", "[pre_loop_continue]\ncommand = \"touch ran\"\n");
    let two_rounds =
        || lab.headless("[[CC_LOOP name=a rounds=2]] go", &["--allowedTools", "Bash"]).success();
    two_rounds();
    assert_contains(lab.model.request(2).said(), "only the user can trust");
    assert!(!lab.project().join("ran").exists());
    assert_contains(lab.headless("/persist trust", &[]).stdout, "Trusted");
    two_rounds();
    assert!(lab.project().join("ran").exists());
}

fn run_counts_rounds_once_and_exits_by_how_it_ended(release: Release) {
    let lab = Lab::installed(release, |request| match request.conversation() {
        asked if asked.contains("BE STUCK") => Answer::text("[[LOOP_BLOCKED no key]]"),
        asked if asked.contains("BE DOWN") => Answer::error(401),
        _ => Answer::text("more to do"),
    });
    let own_hook = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "touch own-hook" }] }] } });
    let output = lab.run(&[
        "run",
        "/go",
        "--max",
        "1",
        "--",
        "--settings",
        &own_hook.to_string(),
        "--output-format",
        "json",
    ]);
    assert_eq!(output.json()["result"], "more to do");
    assert_contains(output.failure(3), "ended (max) after 2 rounds");
    assert_eq!(lab.model.requests().len(), 2);
    assert!(lab.project().join("own-hook").exists());

    let id = lab.last_loop()["session_id"].as_str().unwrap().to_owned();
    assert_contains(lab.run(&["run", "BE STUCK", "--", "--resume", &id]).failure(4), "no key");
    assert_contains(lab.run(&["run", "BE DOWN"]).failure(4), "paused (api_error)");
    assert_contains(
        lab.run(&["run", "go", "--", "--no-such-flag"]).failure(1),
        "failed before the loop began",
    );
    assert_contains(lab.run(&["run", "go", "--", "--continue"]).failure(2), "--resume ID");
}

fn run_fails_with_the_cause_when_a_policy_hides_its_hooks(release: Release) {
    let Some(lab) = Lab::new(release, |_| Answer::text(DONE)).with_private_etc() else { return };
    write(lab.etc().join("claude-code/managed-settings.json"), r#"{"allowManagedHooksOnly":true}"#);
    assert_contains(
        lab.launch(&[BINARY, "run", "go"]).failure(1),
        "allowManagedHooksOnly is set in",
    );
    assert_eq!(lab.loop_state(), "ended cancelled");
}

#[test]
fn a_task_and_a_message_of_1_mib_reach_a_command_as_text() {
    let huge = "it's \"$(touch pwned)\"\n".repeat((1 << 20) / 22) + "end";
    let message = huge.clone();
    let lab = Lab::new(Release::NEW, move |_| Answer::text(&message));
    lab.user_config("pre_loop_continue.command = 'cp $INPUT_FILE input.json'");
    run(lab.command(BINARY).args(["run", "-", "--max", "1"]), &huge).failure(3);
    let input: serde_json::Value =
        serde_json::from_str(&read(lab.project().join("input.json"))).unwrap();
    assert!(input["loop"]["task"] == huge && input["stop"]["last_assistant_message"] == huge);
    assert!(!lab.project().join("pwned").exists());
}
