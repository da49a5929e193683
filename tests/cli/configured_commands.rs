//! `confirm_command` and `pre_loop_continue`, and trusting a project's.

use serde_json::{Value, json};

use crate::proofs::reviewer_answers;
use crate::support::*;

const HOSTILE: &str = "it's \"$(touch pwned)\" `touch pwned`\n$MODEL; touch pwned";

/// A command that keeps its arguments, variables and input in the home, and prints `seen`.
fn spy(home: &Home) {
    home.script("spy", r#"printf '%s\0' "$@" > ~/spy-args; env > ~/spy-env; cat > ~/spy-input; pwd > ~/spy-cwd; echo seen"#);
}

fn spied(home: &Home, what: &str) -> String {
    read(home.dir().join(format!("spy-{what}")))
}

#[test]
fn a_custom_reviewers_prose_goes_to_the_interpreter() {
    let home = Home::new();
    spy(&home);
    reviewer_answers(&home, &verdict(true, "it says so"));
    home.user_config("[goal]\nconfirm_reasoning_effort = ''\nconfirm_command = 'spy $MODEL_ARGV $REASONING_ARGV --as=${LOOP_SLUG} \"$LOOP_NAME\" $PROMPT'");
    let session = home.session();
    session.prompt(&format!("[[CC_LOOP name='Two Words' goal='']]\n{HOSTILE}"));
    assert_contains(session.work(HOSTILE).message(), "ended (done)");

    let prompt = spied(&home, "input");
    assert_eq!(prompt.matches(HOSTILE).count(), 2);
    assert_eq!(
        spied(&home, "args"),
        format!("--model\0opus\0--as=two-words\0Two Words\0{prompt}\0")
    );
    let names = "PROMPT PROMPT_FILE CONFIRM_OUTPUT_PATH MODEL_ARGV REASONING_ARGV MODEL REASONING_EFFORT WORKSPACE_ROOT CWD SESSION_ID LOOP_NAME LOOP_SLUG RUNS_LOG_PATH CLAUDE_CONFIG_DIR";
    for name in names.split(' ') {
        assert_contains(spied(&home, "env"), &format!("CC_LOOP_CONFIRM_{name}="));
    }
    assert_contains(read(home.dir().join("prompt")), "<report>\nseen\n</report>");
    assert_contains(read(home.dir().join("args")), "--tools\n\n");
    assert_contains(read(home.dir().join("args")), "--model\nhaiku\n--effort\nlow");
    assert!(!home.project().join("pwned").exists());
}

#[test]
fn the_output_file_wins_over_stdout_and_is_capped() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(true, "fine"));
    home.user_config("[goal]\nmax_output_bytes = 13\nconfirm_command = '''sh -c 'echo chatter; (seq 999; echo all is well) > $CONFIRM_OUTPUT_PATH' '''");
    let session = home.session();
    session.prompt("[[CC_LOOP name=a goal=works]] go");
    session.work("there");
    assert_contains(read(home.dir().join("prompt")), "<report>\nall is well\n</report>");

    home.user_config("goal.confirm_command = 'true'");
    session.prompt("[[CC_LOOP name=a goal=works]] go");
    assert_contains(session.work("there").message(), "it printed nothing");
}

#[test]
fn a_placeholder_inside_a_shell_script_is_data() {
    let home = Home::new();
    home.user_config(r#"pre_loop_continue.command = '''sh -c "printf '<%s>' $LOOP_NAME \"$LOOP_NAME\" '$LOOP_NAME'" '''"#);
    let session = home.session();
    let name = "a'\" $(touch pwned)";
    home.text(&["loop", "start", "go", "--session", &session.id, "--name", name]);
    assert_contains(session.work("more").context(), &format!("<{name}>").repeat(3));
    assert!(!home.project().join("pwned").exists());
}

#[test]
fn pre_loop_continue_is_told_the_round_and_its_output_joins_it() {
    let home = Home::new();
    spy(&home);
    let sub = home.project_file("sub/keep", "").with_file_name("");
    let session = home.session();
    session.prompt("[[CC_LOOP name=a min=1h]] go");
    let stop = || session.send("Stop", json!({ "cwd": sub, "last_assistant_message": HOSTILE }));

    home.user_config("pre_loop_continue.command = 'spy $INPUT_JSON'");
    assert_contains(stop().context(), "\nseen\n");
    assert!(spied(&home, "cwd").ends_with("/sub\n"));
    assert_eq!(spied(&home, "args"), spied(&home, "input") + "\0");
    let input: Value = serde_json::from_str(&spied(&home, "input")).unwrap();
    let fields = "event_name session_id cwd workspace_root loop stop continuation_reason remaining_seconds aggressive continuing_at";
    assert!(input.as_object().unwrap().keys().eq(fields.split(' ')));
    assert_eq!(
        (&input["stop"]["last_assistant_message"], &input["aggressive"]),
        (&json!(HOSTILE), &json!(false))
    );
    assert!(input["remaining_seconds"].as_u64().unwrap() > 3000);
    for name in "INPUT_JSON INPUT_FILE CONTINUATION_REASON WORKSPACE_ROOT CWD SESSION_ID LOOP_NAME LOOP_SLUG RUNS_LOG_PATH CLAUDE_CONFIG_DIR".split(' ') {
        assert_contains(spied(&home, "env"), &format!("CC_LOOP_PRE_LOOP_{name}="));
    }

    home.user_config(
        "[pre_loop_continue]\ncommand = 'spy'\ncwd = 'workspace_root'\nmax_output_bytes = 2",
    );
    assert_contains(stop().context(), "\nse\n[cut]");
    assert!(spied(&home, "cwd").ends_with("/project\n"));
    assert_contains(spied(&home, "input"), "\"aggressive\":true");
}

#[test]
fn a_failing_pre_loop_command_adds_a_warning_and_the_loop_goes_on() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    for (command, cause) in [
        ("false", "exited with code 1"),
        ("absent", "could not start"),
        ("sleep 900", "timed out"),
        ("echo \"", "has a quote"),
    ] {
        home.user_config(&format!(
            "[pre_loop_continue]\ncommand = '{command}'\ntimeout_seconds = 1"
        ));
        assert_contains(
            session.work("more").context(),
            &format!("Warning: pre_loop_continue failed: it {cause}"),
        );
    }
}

#[test]
fn a_task_and_a_message_of_1_mib_reach_both_commands_whole() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(false, "not yet"));
    home.script(
        "keep",
        r#"cp "$2" ~/"$1"-file; printf %s "$3" > ~/"$1"-inline; cat > ~/"$1"-stdin; echo kept"#,
    );
    home.user_config("goal.confirm_command = 'keep review $PROMPT_FILE $PROMPT'\npre_loop_continue.command = 'keep pre $INPUT_FILE $INPUT_JSON'");
    let huge = HOSTILE.repeat((1 << 20) / HOSTILE.len());
    let session = home.session();
    session.prompt(&format!("[[CC_LOOP name=a goal=works]]\n{huge}"));
    assert_contains(session.work(&huge).context(), "\nkept\n");

    let kept = |name: &str| read(home.dir().join(name));
    assert!(
        kept("review-stdin").matches(&huge).count() == 2
            && kept("review-stdin") == kept("review-file")
    );
    assert_contains(kept("review-inline"), "prompt.md");
    let input: Value = serde_json::from_str(&kept("pre-file")).unwrap();
    assert!(input["loop"]["task"] == huge && input["stop"]["last_assistant_message"] == huge);
    assert_eq!(serde_json::from_str::<Value>(&kept("pre-inline")).unwrap()["truncated"], true);
    assert!(!home.project().join("pwned").exists());
}

#[test]
fn a_projects_command_runs_only_while_its_exact_content_is_trusted() {
    let home = Home::new();
    let config =
        "extra_continuation_guidance = 'Be brief.'\n[pre_loop_continue]\ncommand = 'echo RAN'\n";
    home.project_file("cc-loop.toml", config);
    let session = home.session();
    let runs = || session.work("more").context().contains("RAN");
    assert_contains(session.prompt("/persist go").message(), "/persist trust");
    assert_contains(session.work("more").context(), "Be brief.");
    assert_contains(session.bash_tool().run(&["trust"]).failure(1), "only the user");
    assert!(!runs());

    assert_contains(home.text(&["trust"]), "pre_loop_continue.command = \"echo RAN\"");
    assert!(runs());
    home.project_file("cc-loop.toml", format!("{config}# edited"));
    assert_contains(session.work("more").message(), "/persist trust");
    assert!(!runs());
    assert_contains(session.prompt_mid_turn("/persist trust").block_reason(), "Trusted");
    assert!(runs());
    home.text(&["trust", "--revoke"]);
    assert!(!runs());
}

#[test]
fn an_administrator_can_forbid_project_commands() {
    let home = Home::new();
    home.project_config("pre_loop_continue.command = 'echo RAN'");
    home.text(&["trust"]);
    home.system_config("locked = ['trust']\ntrust.project_commands = false");
    home.user_config("trust.project_commands = true");
    let session = home.session();
    session.prompt("/persist go");
    assert_lacks(session.work("more").context(), "RAN");
    assert_contains(home.run(&["trust"]).failure(1), "forbids");
}

#[test]
fn code_for_a_shell_is_recognised_however_it_is_passed() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist document `touch pwned`");
    home.script("wrapper", "sh -c \"$1\"");
    for command in [
        r#"bash -ceuo pipefail 'echo "$CONTINUATION_REASON"'"#,
        r#"flock lock -c 'echo "$CONTINUATION_REASON"'"#,
        r#"wrapper 'echo "$CC_LOOP_PRE_LOOP_CONTINUATION_REASON"'"#,
    ] {
        home.user_config(&format!("pre_loop_continue.command = {}", json!(command)));
        assert_eq!(session.work("more").context().matches("`touch pwned`").count(), 2, "{command}");
    }
    assert!(!home.project().join("pwned").exists());
}

#[test]
fn a_reviewer_that_has_lost_its_trust_is_not_swapped_silently() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(true, "fine"));
    home.project_config("goal.confirm_command = 'false'");
    home.text(&["trust"]);
    let session = home.session();
    session.prompt("[[CC_LOOP name=a goal=works]] go");
    home.project_config("goal.confirm_command = 'false' # edited");
    assert_contains(session.work("there").message(), "skipped until you trust it");
}
