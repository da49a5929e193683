//! Sandboxes, containers, and programs that drop a hook's arguments.

use serde_json::json;

use crate::support::*;

/// Runs `claude-hooks` with a pid namespace of its own, after the shell line `setup`.
fn sandboxed(home: &Home, setup: &str, args: &[&str], stdin: &str) -> Option<Output> {
    let namespaces = if rustix::process::geteuid().is_root() { "-pfm" } else { "-rpfm" };
    let unshare = |line: &str| {
        let mut command = home.command("unshare");
        run(command.args([namespaces, "--mount-proc", "sh", "-c", line, BINARY]).args(args), stdin)
    };
    let trial = unshare(setup);
    if trial.code != Some(0) {
        cannot_run(&format!("no pid namespace: {}", trial.stderr));
        return None;
    }
    Some(unshare(&format!(r#"{setup} && exec "$0" "$@""#)))
}

#[test]
fn from_a_sandbox_a_live_loop_is_live_and_the_agent_can_claim() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let inside = |args: &[&str]| sandboxed(&session.bash_tool(), "true", args, "");
    let Some(status) = inside(&["loop", "status", "--json"]) else { return };
    assert_eq!(status.json()[0]["state"], "active");
    let view = inside(&["status", "--json"]).unwrap().json();
    assert_eq!([&view["sessions"][0]["state"], &view["loops"][0]["state"]], ["busy", "active"]);
    assert_contains(inside(&["loop", "done"]).unwrap().success(), "The claim is noted");
    assert_contains(session.stop("so").message(), "ended (done)");
}

#[test]
fn doctor_raises_no_error_about_what_only_the_sandbox_forbids() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let read_only = format!("mount --bind -o ro {0} {0}", home.state().display());
    let level_of_state = |home: &Home| {
        let findings =
            sandboxed(home, &read_only, &["doctor", "--json"], "")?.json()["findings"].clone();
        Some(
            findings.as_array().unwrap().iter().find(|it| it["check"] == "state").unwrap()["level"]
                .clone(),
        )
    };
    let Some(in_session) = level_of_state(&session.bash_tool()) else { return };
    assert_eq!([in_session, level_of_state(&home).unwrap()], ["ok", "error"]);
}

#[test]
fn a_container_that_shares_the_state_folder_prunes_no_session_of_the_host() {
    let home = Home::new();
    let session = home.looping("/persist go");
    std::fs::remove_file(home.state().join("pruned")).unwrap();
    let other = Session::new(&home);
    let start = other.event("SessionStart", json!({ "source": "startup" })).to_string();
    let Some(started) =
        sandboxed(&other.home.with_env("CLAUDE_PID", "1"), "true", &["hook"], &start)
    else {
        return;
    };
    started.success();
    assert!(home.state().join(format!("live/{}@{}.json", session.id, session.pid())).exists());
    assert!(session.work("more").continues());
}

#[test]
fn with_an_event_on_stdin_the_bare_command_is_the_hook() {
    let home = Home::new();
    let session = home.session();
    let bare = |input: &str| run(&mut session.home.command(BINARY), input);
    let prompt = session.event("UserPromptSubmit", json!({ "prompt": "/persist go" })).to_string();
    assert_contains(Reply::of(bare(&prompt)).message(), "without their arguments");
    assert!(!Reply::of(bare(&session.event("Stop", json!({})).to_string())).continues());
    assert_eq!(home.loop_state(), "paused fault");
    assert!(Reply::of(bare(r#"{"event":"beforeShellExecution"}"#)).is_silent());
    assert_contains(bare("").failure(2), "Usage:");
}

#[test]
fn the_bare_command_blocks_nothing_when_its_event_never_comes() {
    let home = Home::new();
    let mut bare = home.command(BINARY).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _held_open = bare.stdin.take();
    assert_eq!(bare.wait().unwrap().code(), Some(0));
}
