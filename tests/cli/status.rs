//! Which state a session is in, and which sessions are listed.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::*;

fn busy_session(home: &Home) -> Session {
    let session = home.session();
    session.prompt("go");
    session
}

fn tasks(kinds: &[&str]) -> Value {
    kinds.iter().map(|kind| json!({ "id": kind, "type": kind, "status": "running" })).collect()
}

#[test]
fn each_event_moves_the_state_as_the_manual_says() {
    let home = Home::new();
    let session = home.session();
    assert_eq!(home.states(), ["idle"]);
    session.prompt("go");
    let (bash, question) =
        (json!({ "tool_name": "Bash" }), json!({ "tool_name": "AskUserQuestion" }));
    let notice = |kind| json!({ "notification_type": kind });
    for (event, fields, state) in [
        ("PreToolUse", bash.clone(), "busy"),
        ("PermissionRequest", bash.clone(), "waiting permission"),
        ("PostToolUse", json!({ "tool_name": "Read" }), "waiting permission"),
        ("PostToolUse", json!({ "tool_name": "Bash", "agent_id": "other" }), "waiting permission"),
        ("PostToolUseFailure", bash.clone(), "busy"),
        ("PermissionRequest", question.clone(), "waiting question"),
        ("Notification", notice("permission_prompt"), "waiting question"),
        ("PostToolUse", question, "busy"),
        ("PreCompact", json!({ "trigger": "auto" }), "busy compacting"),
        ("SessionStart", json!({ "source": "compact" }), "busy"),
        ("StopFailure", json!({ "error": "rate_limit", "agent_id": "other" }), "busy"),
        ("Notification", notice("elicitation_dialog"), "waiting question"),
        ("Interrupt", json!({}), "idle"),
        ("PostToolUse", bash, "idle"),
        ("PreCompact", json!({ "trigger": "manual" }), "busy compacting"),
        ("PostCompact", json!({}), "idle"),
        ("UserPromptSubmit", json!({ "prompt": "/persist status" }), "idle"),
        ("UserPromptSubmit", json!({ "prompt": "again" }), "busy"),
        ("StopFailure", json!({ "error": "rate_limit" }), "waiting api_error"),
        ("Notification", notice("idle_prompt"), "waiting api_error"),
        ("PreCompact", json!({ "trigger": "manual" }), "busy compacting"),
        ("PostCompact", json!({}), "idle"),
        ("UserPromptSubmit", json!({ "prompt": "/persist go" }), "busy"),
        ("Stop", json!({ "last_assistant_message": "[[LOOP_BLOCKED help]]" }), "waiting question"),
        ("UserPromptSubmit", json!({ "prompt": "again" }), "busy"),
        ("Stop", json!({ "last_assistant_message": "[[LOOP_DONE]]" }), "idle"),
    ] {
        session.send(event, fields.clone());
        assert_eq!(home.states(), [state], "after {event} {fields}");
    }
    session.end("other");
    assert!(home.states().is_empty());
}

#[test]
fn a_tool_call_writes_nothing_and_runs_no_tmux() {
    let home = Home::new();
    // tmux is never run for a socket that does not exist.
    let socket = home.root().join("tmux");
    let _server = UnixListener::bind(&socket).unwrap();
    let home =
        home.with_env("TMUX", format!("{},1,0", socket.display())).with_env("TMUX_PANE", "%1");
    home.script("tmux", "touch \"$HOME/ran\"");
    let session = busy_session(&home);
    session.tool("Bash", json!({}));
    let record = home.state().join(format!("live/{}@{}.json", session.id, session.pid()));
    let stamp = || record.metadata().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).unwrap();
    let before = stamp();
    session.tool("Read", json!({}));
    assert_eq!(stamp(), before);
    assert!(!home.dir().join("ran").exists());
    home.text(&["status"]);
    assert!(home.dir().join("ran").exists(), "a reader does ask tmux");
}

#[test]
fn a_loop_that_continues_is_busy_and_shows_its_round() {
    let home = Home::new();
    let session = home.session();
    session.prompt("[[CC_LOOP name=tidy rounds=3]] go");
    let since = home.first_session()["since"].clone();
    session.append_transcript(&answer_line(420_000, "1h", 60));
    session.work("one");
    let shown = home.first_session();
    assert_eq!((&shown["state"], &shown["since"]), (&json!("busy"), &since));
    assert_eq!((&shown["loop"]["name"], &shown["loop"]["round"]), (&json!("tidy"), &json!(2)));
    assert_eq!(shown["context_percent"], 42);
    assert!(shown["cache_expires_at"].is_string());
    session.work("two");
    session.work("three");
    assert_eq!((home.states(), &home.first_session()["loop"]), (vec!["idle".into()], &json!(null)));
}

#[test]
fn a_background_subagent_is_work_and_a_background_shell_is_not() {
    let home = Home::new();
    let session = busy_session(&home);
    let both = tasks(&["shell", "subagent"]);
    session.send("Stop", json!({ "background_tasks": both }));
    assert_eq!(home.states(), ["busy subagent"]);
    session.send("SubagentStop", json!({ "agent_id": "subagent", "background_tasks": both }));
    session.backdate("/active_at", -60);
    assert_eq!(home.states(), ["busy subagent"], "its result is about to begin a turn");
    session.backdate("/active_at", 60);
    assert_eq!(home.states(), ["idle"], "the result never came");
    assert_eq!(home.first_session()["background"], json!([{ "id": "shell", "kind": "shell" }]));
}

#[test]
fn a_newer_session_file_shows_an_approval_and_an_esc() {
    let home = Home::new();
    let session = busy_session(&home);
    session.report("idle", 60_000, json!({}));
    assert_eq!(home.states(), ["busy"], "the file is older");
    session.report("busy", 60_000, json!({}));
    session.ask("Bash");
    assert_eq!(home.states(), ["waiting permission"], "the file is older");
    session.report("busy", 0, json!({}));
    assert_eq!(home.states(), ["busy"]);
    session.report("idle", 0, json!({}));
    assert_eq!(home.states(), ["idle"]);
    assert_eq!(home.first_session()["source"], "hook");

    session.prompt("again");
    assert_eq!(home.states(), ["busy"]);
    session.fail("rate_limit");
    session.report("idle", 0, json!({}));
    assert_eq!(home.states(), ["waiting api_error"]);
}

#[test]
fn a_turn_that_another_hook_continues_stays_busy() {
    let home = Home::new();
    let session = home.session();
    session.report("busy", 0, json!({}));
    session.prompt("go");
    session.stop("done?");
    assert_eq!(home.states(), ["busy"]);
    session.report("busy", 60_000, json!({ "entrypoint": "sdk-cli" }));
    assert_eq!(home.states(), ["idle"], "only the terminal UI is known to keep its file current");
}

#[test]
fn a_session_file_that_is_not_this_sessions_is_ignored() {
    let home = Home::new();
    let session = busy_session(&home);
    for fields in [
        json!({ "procStart": "1" }),
        json!({ "sessionId": "another" }),
        json!({ "status": "dancing" }),
        json!({ "statusUpdatedAt": "soon" }),
    ] {
        session.report("idle", 0, fields.clone());
        assert_eq!(home.states(), ["busy"], "{fields}");
    }
    write(session.report("idle", 0, json!({})), "{\"half");
    write(home.state().join("live/damaged@1.json"), "{\"half");
    assert_eq!(home.states(), ["busy"]);
}

#[test]
fn a_session_is_dropped_when_its_pid_start_time_or_boot_is_gone() {
    let home = Home::new();
    let session = busy_session(&home);
    let path = home.state().join(format!("live/{}@{}.json", session.id, session.pid()));
    let sound: Value = serde_json::from_str(&read(&path)).unwrap();
    for (key, value) in [("start", json!(1)), ("boot", json!("an earlier boot"))] {
        let mut record = sound.clone();
        record["process"][key] = value;
        write(&path, record.to_string());
        assert!(home.states().is_empty(), "{key}");
    }
    write(&path, sound.to_string());
    session.report("busy", 0, json!({}));
    assert_eq!(home.states(), ["busy"]);
    session.kill();
    assert!(home.states().is_empty());
}

#[test]
fn busy_expires_only_when_there_is_nothing_else_to_ask() {
    let home = Home::new();
    let known = busy_session(&home);
    known.backdate("/active_at", 3600);
    let mut nameless = Session::new(&home);
    nameless.home.remove_env("CLAUDE_PID");
    nameless.prompt("go");
    nameless.backdate("/active_at", 14 * 60);
    assert_eq!(home.states(), ["busy", "busy"]);
    nameless.backdate("/active_at", 16 * 60);
    assert_eq!(home.states(), ["busy", "idle"]);
    nameless.report("busy", 3_600_000, json!({}));
    assert_eq!(home.states(), ["busy", "busy"]);
}

#[test]
fn clear_replaces_the_session() {
    let home = Home::new();
    let (next, _) = busy_session(&home).clear();
    assert_eq!(home.states(), ["idle"]);
    assert_eq!(home.first_session()["session_id"], next.id);
}

#[test]
fn a_session_without_a_record_is_inferred_but_a_reviewer_is_not() {
    let home = Home::new();
    let reviewer = Session::new(&home.with_env("CLAUDE_HOOKS_REVIEWER", "1"));
    reviewer.prompt("review");
    reviewer.report("busy", 0, json!({}));
    let plain = Session::new(&home);
    plain.report("waiting", 0, json!({ "waitingFor": "input needed" }));
    assert_eq!(home.states(), ["waiting question"]);
    assert_eq!(home.first_session()["source"], "inferred");

    plain.report("", 0, json!({}));
    assert_eq!(home.states(), ["idle"]);
    plain.append_transcript(&json!({}));
    assert_eq!(home.states(), ["busy"], "its transcript was just written");
}

#[test]
fn a_spinner_in_a_pane_is_inferred_and_never_overrides_a_hook() {
    let home = Home::new();
    let tmux = Tmux::new(&home, "default");
    let spinner =
        "echo '✻ Working… (6m 33s · ↓ 10.6k tokens)'; read line; printf '\\033c'; read line";
    for (name, program) in [("bare", "claude"), ("other", "pager")] {
        let script = home.script(program, spinner);
        tmux.run(&["new-session", "-d", "-s", name, script.to_str().unwrap(), "argument"]);
    }
    let channels = || home.json(&["status"])["channels"].clone();
    until("the spinner", || {
        channels() == json!({ "bare": { "state": "busy", "source": "inferred" } })
    });

    let place = |format| tmux.run(&["display", "-p", "-t", "bare", format]).trim().to_owned();
    let in_pane = home.with_env("TMUX", place("#{socket_path},#{pid},0"));
    let session = in_pane.with_env("TMUX_PANE", place("#{pane_id}")).session();
    assert_eq!(channels(), json!({ "bare": { "state": "idle", "source": "hook" } }));
    session.kill();
    tmux.run(&["send-keys", "-t", "bare", "Enter"]);
    until("no spinner", || channels()["bare"] == json!({ "state": "idle", "source": "inferred" }));
}

#[test]
fn a_channel_follows_its_pane_and_shows_the_most_urgent_session() {
    let home = Home::new();
    let (first, second) = (Tmux::new(&home, "one"), Tmux::new(&home, "with,comma"));
    let (api, web) = (first.channel("api"), second.channel("café"));
    let (_idle, busy, _web, _outside) =
        (api.session(), busy_session(&api), web.session(), home.session());
    let mut service_like = home.clone();
    service_like.remove_env("LANG");
    let channels = || service_like.json(&["status"])["channels"].clone();
    let hook = |state| json!({ "state": state, "source": "hook" });
    assert_eq!(channels(), json!({ "api": hook("busy"), "café": hook("idle") }));
    assert_eq!(home.states().len(), 4);

    busy.ask("Bash");
    first.run(&["rename-session", "new name"]);
    first.run(&["new-session", "-d", "-s", "a later twin", "-t", "new name"]);
    assert_eq!(channels(), json!({ "new name": hook("waiting"), "café": hook("idle") }));

    let of_an_earlier_server =
        format!("{},1,0", first.run(&["display", "-p", "#{socket_path}"]).trim());
    let stray = busy_session(&api.with_env("TMUX", of_an_earlier_server));
    let view = home.json(&["status"]);
    assert_eq!(
        (&view["sessions"][1]["session_id"], &view["sessions"][1]["channel"]),
        (&json!(stray.id), &json!(null))
    );
}

#[test]
fn switched_off_it_records_nothing_and_says_so() {
    let home = Home::new();
    home.user_config("[status]\nenable = false");
    let _session = busy_session(&home);
    let output = home.run(&["status"]);
    assert_contains(&output.stderr, "status.enable is off");
    assert_eq!(output.success(), "No sessions.\n");
}

#[test]
fn a_compaction_cut_short_does_not_label_later_work() {
    let home = Home::new();
    let session = home.session();
    session.send("PreCompact", json!({ "trigger": "manual" }));
    session.backdate("/status/since", 60);
    session.report("busy", 0, json!({}));
    assert_eq!(home.states(), ["busy"]);
}
