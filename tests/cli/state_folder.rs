//! A state folder that is shared, removed or full, and input that comes late.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::loop_rules::{DONE, started};
use crate::support::*;

const FOREIGN: [&str; 9] = [
    "thesis.tex",
    "sessions/notes/monday.txt",
    "sessions/drafts/task.md",
    "sessions/drafts/loop.json",
    "sessions/6f1c2a34-0b7e-4d55-9a10-3c8e5b7d2f01/audio.wav",
    "projects/thesis/chapter.tex",
    "live/set-list.json",
    "loops/abcdefabcdef/drums.wav",
    "trust/deed.json",
];

fn files(home: &Home) -> Vec<String> {
    let listing = home.sh(&format!("cd {} && find * -type f", home.state().display()));
    let mut files: Vec<String> = listing.lines().map(String::from).collect();
    files.sort();
    files
}

fn age_everything(home: &Home) {
    home.sh(&format!("find {} | xargs touch -h -d '31 days ago'", home.state().display()));
}

#[test]
fn pruning_and_purging_remove_all_that_is_ours_and_nothing_else() {
    let (home, session) = started(&format!("/persist {}", "long ".repeat(1000)));
    session.tool("CronCreate", json!({ "prompt": "later" }));
    session.send("PreCompact", json!({ "trigger": "auto" }));
    session.kill();
    FOREIGN.iter().for_each(|name| drop(write(home.state().join(name), "{\"version\":1}")));
    age_everything(&home);

    home.session().end("other");
    let mut left = files(&home);
    left.retain(|name| !FOREIGN.contains(&name.as_str()));
    assert_eq!(left, ["log.jsonl", "loops-migrated", "pruned"]);

    home.session().prompt("/persist go");
    home.text(&["uninstall", "--purge"]);
    let mut foreign = FOREIGN;
    foreign.sort_unstable();
    assert_eq!(files(&home), foreign);
}

#[test]
fn pruning_removes_what_kills_have_left_of_writes() {
    let (home, session) = started("/persist go");
    let (state, own) = (home.state(), home.state().join("sessions").join(&session.id));
    let folders =
        [state.clone(), state.join("live"), own.join("snapshots"), own, home.loop_folder()];
    let left = folders.map(|folder| write(folder.join(".tmpA1b2C3"), "{\"version\":1,\"sess"));
    let foreign = write(state.join(".tmpD4e5F6"), "another program's");
    home.sh(&format!(
        "find {} -name '.tmp*' -o -name pruned | xargs touch -d '25 hours ago'",
        state.display()
    ));
    let being_written = write(state.join("live/.tmpG7h8I9"), "");

    home.session();
    assert_eq!(left.map(|path| path.exists()), [false; 5]);
    assert!(foreign.exists() && being_written.exists());
    assert!(session.work("more").continues());
}

#[test]
fn a_leftover_does_not_keep_an_old_session() {
    let (home, session) = started("/persist go");
    session.kill();
    let folder = home.state().join("sessions").join(&session.id);
    write(folder.join(".tmpA1b2C3"), "{\"version\":1,\"sess");
    age_everything(&home);

    home.session();
    assert!(!folder.exists());
}

#[test]
fn what_is_only_named_like_a_temporary_file_is_left_alone() {
    let (home, _session) = started("/persist go");
    let foreign = [
        (".tmpA1b2C3", ""),
        ("live/.tmp-notes", ""),
        ("live/.tmpbackup/take.wav", "a recording"),
        ("live/.tmpD4e5F6", "another program's"),
    ];
    let foreign = foreign.map(|(name, content)| write(home.state().join(name), content));
    age_everything(&home);

    home.session();
    let after_pruning = foreign.each_ref().map(|path| path.exists());
    home.text(&["uninstall", "--purge"]);
    assert_eq!([after_pruning, foreign.map(|path| path.exists())], [[true; 4]; 2]);
}

#[test]
fn a_mistake_in_the_config_does_not_shorten_how_long_records_are_kept() {
    for config in ["state.keep_days = 365\nnotify.command = \"unclosed", "state.keep_days = 9999"] {
        let (home, session) = started("/persist go");
        session.send("PreCompact", json!({ "trigger": "auto" }));
        let ended = home.looping("/persist another");
        ended.kill();
        home.user_config(config);
        let records = files(&home).into_iter().filter(|name| !name.starts_with("live/"));
        let records: Vec<String> = records.collect();
        age_everything(&home);

        home.session();
        session.start("resume");
        let left = files(&home);
        let lost: Vec<_> = records.iter().filter(|name| !left.contains(name)).collect();
        assert!(lost.is_empty(), "{config}: {lost:?}");
    }
}

#[test]
fn a_disk_that_fills_in_the_middle_of_a_line_tears_no_line() {
    let home = Home::new();
    let lines = "{}\n".repeat(165);
    let logs = ["log.jsonl", "errors.jsonl"].map(|name| write(home.state().join(name), &lines));
    run(home.command("prlimit").args(["--fsize=512", BINARY, "hook"]), "{ no event").success();
    run(home.command(BINARY).arg("hook"), "{ no event");
    for log in logs.map(read) {
        assert!(log.len() > lines.len());
        assert!(
            log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()),
            "{log}"
        );
    }
}

#[test]
fn an_old_loop_stays_for_as_long_as_its_session_does() {
    let (home, session) = started("/persist go");
    session.work(DONE);
    age_everything(&home);
    home.session();
    assert_eq!(home.loop_state(), "ended done");
}

#[test]
fn a_removed_folder_is_named_once() {
    for removed in ["", "loops"] {
        let (home, session) = started("/persist go");
        (0..2).for_each(|_| assert!(session.work("more").continues()));
        std::fs::remove_dir_all(home.state().join(removed)).unwrap();
        let reply = session.work("more");
        assert_eq!(reply.message().matches("have been removed").count(), 1);
        assert!(!reply.continues() && session.prompt("hello").is_silent());
        assert!(session.work("hi").is_silent());
    }
}

fn with_a_full_disk(session: &Session, event: &str, fields: serde_json::Value) -> Reply {
    let mut full = session.home.command("sh");
    full.args(["-c", "ulimit -f 0; exec $0 hook", BINARY]);
    Reply::of(run(&mut full, session.event(event, fields).to_string()))
}

fn stopped_by_a_full_disk() -> (Home, Session) {
    let (home, session) = started("/persist go");
    session.work("more");
    let reply = with_a_full_disk(&session, "Stop", json!({}));
    assert_contains(reply.message(), "File too large");
    (home, session)
}

#[test]
fn a_disk_that_was_full_is_not_later_blamed_on_the_user() {
    let (home, session) = stopped_by_a_full_disk();
    with_a_full_disk(&session, "UserPromptSubmit", json!({ "prompt": "hm", "prompt_id": "next" }));
    assert_eq!(home.loop_state(), "paused fault");
    assert_contains(home.text(&["loop", "report"]), "File too large");

    let reply = session.prompt("what happened?");
    assert_contains(reply.message(), "could not be saved in");
    assert_contains(reply.message(), "File too large");
    assert_lacks(reply.message(), "you interrupted");
    session.stop("the disk was full");
    session.prompt("continue");
    assert!(session.work("more").continues());
    assert_eq!(home.last_loop()["continuations"], 2);
}

#[test]
fn a_loop_that_a_full_disk_stopped_is_resumed_from_another_terminal() {
    let (home, session) = stopped_by_a_full_disk();
    assert_contains(home.text(&["loop", "resume", "go"]), "goes on at the next prompt");
    assert_eq!(home.loop_state(), "active");
    session.prompt("there is room again");
    assert!(session.work("more").continues());
}

#[test]
fn a_full_disk_that_the_turn_outlived_hides_no_later_esc() {
    let (home, session) = stopped_by_a_full_disk();
    assert!(session.work("another program's hook has sent me back").continues());
    assert_contains(session.prompt("after an Esc with no event").message(), "you interrupted");
    assert_eq!(home.loop_state(), "paused interrupted");
}

#[test]
fn a_stop_that_never_reached_the_hook_is_not_blamed_on_the_user() {
    let (_home, session) = started("/persist go");
    let summary =
        json!({ "type": "system", "subtype": "stop_hook_summary", "hookAdditionalContext": [] });
    session.append_transcript(&summary);
    assert_contains(session.prompt("what happened?").message(), "was not recorded");
}

#[test]
fn input_that_begins_late_or_pauses_is_waited_for() {
    let (home, session) = started("/persist go");
    let mut command = session.command(&["--timeout", "600"]);
    let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let event = session.event("Stop", json!({})).to_string();
    let mut stdin = hook.stdin.take().unwrap();
    for half in event.as_bytes().chunks(event.len() / 2 + 1) {
        // The delay is the case under test.
        std::thread::sleep(Duration::from_millis(1300));
        stdin.write_all(half).unwrap();
    }
    drop(stdin);
    assert!(hook.wait().unwrap().success());
    assert_eq!(home.last_loop()["continuations"], 1);
}
