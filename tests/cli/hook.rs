//! The hook is never in the way.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use serde_json::json;

use crate::support::*;

#[test]
fn bad_input_exits_zero_says_nothing_and_is_logged() {
    let home = Home::new();
    let escaping = br#"{"hook_event_name":"Stop","session_id":"../x"}"#;
    let nested = format!("{}1", "{\"a\":".repeat(100_000));
    let inputs: [&[u8]; _] =
        [b"", b"{\"session_id\":\"a", b"\0\xff\xfe\x80", b"[]", b"{}", escaping, nested.as_bytes()];
    for input in inputs {
        for args in [&["hook"][..], &["hook", "--sleeper"]] {
            assert!(Reply::of(run(home.command(BINARY).args(args), input)).is_silent());
        }
    }
    assert_eq!(read(home.state().join("errors.jsonl")).lines().count(), 2 * inputs.len());
    assert!(!home.state().join("x").exists());
}

#[test]
fn unknown_arguments_events_and_fields_are_ignored() {
    let home = Home::new();
    let mut session = home.session();
    session.args =
        ["--from-the-future", "--help", "--timeout", "soon", "--source"].map(String::from).into();
    assert!(session.send("Teleport", json!({})).is_silent());
    assert_contains(session.prompt("/persist go").message(), "started");
    let odd = json!({ "background_tasks": "none", "context_window": 7, "new": [1], "last_assistant_message": null });
    assert!(session.send("Stop", odd).continues());
}

#[test]
fn half_a_surrogate_pair_does_not_lose_the_event() {
    let home = Home::new();
    let session = home.session();
    let event = session.event("UserPromptSubmit", json!({ "prompt": "/persist cut HALF here" }));
    run(&mut session.command(&[]), event.to_string().replace("HALF", "\\ud83d")).success();
    assert_contains(home.last_loop()["task"].as_str().unwrap(), "here");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can be made to panic")]
fn a_panic_exits_zero_and_is_logged() {
    let home = Home::new();
    let session = Session::new(&home.with_env("CLAUDE_HOOKS_TEST_PANIC", "1"));
    assert!(session.prompt("/persist go").is_silent());
    assert_contains(read(home.state().join("errors.jsonl")), "panic at src/hook.rs");
}

#[test]
fn an_empty_environment_exits_zero() {
    let home = Home::new();
    let event = Session::new(&home).event("Stop", json!({})).to_string();
    let reply = Reply::of(run(Command::new(BINARY).arg("hook").env_clear(), event));
    assert!(reply.is_silent());
    assert_contains(reply.stderr, "no state folder");
}

#[test]
fn an_unwritable_state_folder_is_mentioned_only_where_a_loop_was_asked_for() {
    let home = Home::new();
    let file = home.project_file("a-file", "");
    let session = home.with_env("CLAUDE_HOOKS_STATE_DIR", file.join("state")).session();
    assert!(session.prompt("hello").is_silent());
    assert!(session.work("hi").is_silent());
    let reply = session.prompt("/persist go");
    assert_contains(reply.message(), "the loop cannot run: cannot create");
    assert_eq!(reply.block_reason(), "");
}

#[test]
fn an_ordinary_turn_prints_nothing_and_a_repeated_tool_call_writes_nothing() {
    use std::os::unix::fs::MetadataExt;
    let home = Home::new();
    let session = home.session();
    assert!(session.prompt("hello").is_silent());
    assert!(session.tool("Bash", json!({})).is_silent());
    let record = home.state().join(format!("live/{}@{}.json", session.id, session.pid()));
    let written = || record.metadata().map(|it| (it.ino(), it.mtime(), it.mtime_nsec())).unwrap();
    let before = written();
    session.tool("Bash", json!({}));
    assert_eq!(written(), before);
    assert!(session.stop("bye").is_silent());
}

#[test]
fn an_event_of_64_mib_is_handled_and_a_larger_one_is_let_through() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    let stop = |size: usize| {
        let mut event = session.event("Stop", json!({})).to_string().into_bytes();
        event.resize(size, b' ');
        Reply::of(run(&mut session.command(&[]), event))
    };
    assert!(stop(64 << 20).continues());
    assert!(stop((64 << 20) + 1).is_silent());
    assert_contains(read(home.state().join("errors.jsonl")), "larger than 64 MiB");
}

#[test]
fn fifty_sessions_stopping_at_once_lose_no_update() {
    let home = Home::new();
    let sessions: Vec<Session> = (0..50).map(|_| home.session()).collect();
    std::thread::scope(|scope| {
        for session in &sessions {
            scope.spawn(|| {
                session.prompt("/persist go");
                (0..3).for_each(|_| assert!(session.work("more").continues()));
            });
        }
    });
    let loops = home.json(&["loop", "status"]);
    let counts: Vec<_> = loops.as_array().unwrap().iter().map(|it| &it["continuations"]).collect();
    assert_eq!(counts, [3; 50]);
}

#[test]
fn concurrent_stops_of_one_session_are_each_counted() {
    let home = Home::new();
    let session = home.with_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "0").session();
    session.prompt("[[CC_LOOP name=a rounds=100]] go");
    std::thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(|| session.stop("more")))));
    assert_eq!(home.last_loop()["continuations"], 20);
}

#[test]
fn hooks_registered_twice_act_once_and_either_can_be_removed() {
    let home = Home::new();
    let mut session = Session::new(&home);
    let as_plugin = |session: &Session, name, fields| {
        let mut command = session.home.command(BINARY);
        Reply::of(run(
            command.args(["hook", "--source", "plugin"]),
            session.event(name, fields).to_string(),
        ))
    };
    session.args = vec!["--source".into(), "managed".into()];
    assert_contains(session.prompt("/persist go").message(), "started");
    assert!(
        as_plugin(&session, "UserPromptSubmit", json!({ "prompt": "/persist go" })).is_silent()
    );
    assert!(as_plugin(&session, "Stop", json!({})).is_silent());
    assert!(session.work("more").continues());
    assert_eq!(home.last_loop()["continuations"], 1);

    session.args[1] = "plugin".into();
    assert_contains(session.prompt("/persist again").message(), "started");
}

#[test]
fn a_damaged_record_is_kept_and_the_user_is_told_once() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    let folder = home.state().join("sessions").join(&session.id);
    write(folder.join("loop.json"), "{\"version\":1,\n\"spec\":");
    let reply = session.work("more");
    assert!(!reply.continues());
    assert_contains(reply.message(), "loop.json:2 is damaged");
    assert_contains(home.sh(&format!("cat {}/*.damaged", folder.display())), "\"spec\":");
    assert!(session.work("more").is_silent());
}

#[test]
fn damage_found_when_nothing_can_be_shown_is_told_at_the_next_prompt() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    write(home.state().join(format!("sessions/{}/loop.json", session.id)), "");
    assert!(session.interrupt().is_silent());
    assert_contains(session.prompt("continue").message(), "is damaged");
}

#[test]
fn a_record_of_a_newer_version_is_left_alone() {
    let home = Home::new();
    let session = home.session();
    let future = r#"{"version":99,"shape":"unknown"}"#;
    let record = write(home.state().join(format!("sessions/{}/loop.json", session.id)), future);
    assert_contains(session.prompt("/persist go").message(), "from a newer claude-hooks");
    assert!(!session.work("more").continues());
    session.end("clear");
    assert_eq!(read(record), future);
}

#[test]
fn state_is_private_and_stays_out_of_the_project() {
    let home = Home::new();
    let session = home.session();
    session.prompt(&format!("/persist {}", "long ".repeat(1000)));
    session.work("more");
    for path in home.sh(&format!("find {} ! -type l", home.state().display())).lines() {
        assert_eq!(std::fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
    assert_eq!(home.sh("git status --porcelain --ignored"), "");
}

#[test]
fn old_sessions_are_pruned_and_running_ones_are_not() {
    let home = Home::new();
    let [old, running, recent] = [(); 3].map(|()| home.session());
    for session in [&old, &running, &recent] {
        session.prompt("/persist go");
    }
    old.kill();
    recent.kill();
    let state = home.state().display().to_string();
    home.sh(&format!(
        "cd {state}; find pruned sessions/{} sessions/{} | xargs touch -d '31 days ago'",
        old.id, running.id
    ));
    let fresh = home.session();
    let left = home.sh(&format!("ls {state}/sessions"));
    assert_lacks(&left, &old.id);
    assert_contains(&left, &running.id);
    assert_contains(&left, &recent.id);
    assert_eq!(
        home.sh(&format!("ls {state}/live")).lines().count(),
        2,
        "{} and {}",
        running.id,
        fresh.id
    );
}

#[test]
fn decisions_go_to_the_journal_with_fields_and_without_prompt_text() {
    let home = Home::new();
    let journal = UnixDatagram::bind(home.root().join("no-journal")).unwrap();
    journal.set_nonblocking(true).unwrap();
    let session = home.with_env("CLAUDE_HOOKS_LOG", "info").session();
    session.prompt("/persist secret plan");
    session.work("[[LOOP_BLOCKED secret reason]]");
    let mut buffer = [0; 4096];
    let entries: String = std::iter::from_fn(|| {
        let length = journal.recv(&mut buffer).ok()?;
        Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
    })
    .collect();
    let fields = format!(
        "CLAUDE_HOOKS_SESSION={}\nCLAUDE_HOOKS_EVENT=Stop\nCLAUDE_HOOKS_DECISION=paused\nCLAUDE_HOOKS_REASON=blocked\n",
        session.id
    );
    assert_contains(&entries, &fields);
    assert_lacks(&entries, "secret");
    assert!(!home.state().join("log.jsonl").exists());
}

#[test]
fn with_no_journal_the_log_is_a_capped_file() {
    let home = Home::new();
    let log = write(home.state().join("log.jsonl"), "x".repeat(600 << 10));
    home.session().prompt("/persist go");
    assert_eq!(read(log).lines().count(), 1);
    assert!(home.state().join("log.1.jsonl").exists());
}

#[test]
fn the_reviewers_claude_code_leaves_no_trace() {
    let home = Home::new();
    let session =
        home.with_env("CLAUDE_HOOKS_REVIEWER", "1").with_env("CC_HANDOFF_AFTER_SEC", "1").session();
    assert!(session.prompt("/persist go").is_silent());
    run(&mut session.command(&["--sleeper"]), session.event("Stop", json!({})).to_string())
        .success();
    assert!(!home.state().exists());
}

#[test]
fn a_commands_own_help_starts_as_the_list_of_commands_describes_it() {
    let home = Home::new();
    let overview = home.text(&["--help"]).split_whitespace().collect::<Vec<_>>().join(" ");
    for command in "loop run snapshot handoff status jump statusline serve install uninstall doctor trust config".split(' ') {
        let help = home.text(&[command, "--help"]);
        assert_contains(&overview, &format!("{command} {}", help.lines().next().unwrap()));
    }
}
