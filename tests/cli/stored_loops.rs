//! Loops of format 1 under this release, and records from a later one.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::loop_rules::started;
use crate::stored::{place, sample};
use crate::support::*;

/// The sample as a session's latest loop, after an earlier one that was cancelled.
fn old_session(home: &Home, id: &str) -> PathBuf {
    let folder = home.state().join("sessions").join(id);
    let latest = read(place(home, "loop.json", &format!("sessions/{id}/loop.json")));
    let mut record: Value = serde_json::from_str(&latest).unwrap();
    record["session_id"] = id.into();
    write(folder.join("loop.json"), record.to_string());
    record["status"] = json!({ "state": "ended", "reason": "cancelled" });
    record["spec"]["name"] = "earlier".into();
    record["started_at"] = "2026-12-25T13:00:00Z".into();
    write(folder.join("loops/1798203600000.json"), record.to_string());
    folder
}

/// All that a reader can learn.
fn everything(home: &Home) -> Value {
    let commands: [&[&str]; _] =
        [&["status", "--all"], &["status"], &["log", "parser"], &["log", "earlier"]];
    commands.iter().map(|words| home.json(&[&["loop"], *words].concat())).collect()
}

fn parsed(path: PathBuf) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[test]
fn readers_write_nothing_and_a_migration_changes_nothing_that_they_see() {
    let home = Home::new();
    let folder = old_session(&home, "sample");
    let listing = || home.sh(&format!("find {} -printf '%p %T@\\n'", home.state().display()));
    let (files_before, before) = (listing(), everything(&home));
    assert_eq!(before[2], serde_json::from_str::<Value>(&sample("loop.json")).unwrap()["log"]);
    assert_eq!(listing(), files_before);

    Session::with_id(&home, "sample").stop("any event that looks at the loop");
    assert_eq!(parsed(folder.join("loop.json"))["version"], 2, "the old hook refuses this");
    assert!(!folder.join("loops").exists());
    assert_eq!(everything(&home), before);
}

#[test]
fn a_migration_that_is_killed_at_any_moment_loses_nothing() {
    let home = Home::new();
    let session = Session::with_id(&home, "sample");
    let stop = session.event("Stop", json!({})).to_string();
    let reset = || {
        let _ = std::fs::remove_dir_all(home.state());
        old_session(&home, "sample");
    };
    reset();
    let (before, began) = (everything(&home), std::time::Instant::now());
    session.stop("timed");
    let whole_call = began.elapsed();
    for step in 0..40 {
        reset();
        let hook = Running::start(&mut session.command(&[]), &stop);
        std::thread::sleep(whole_call * step / 40);
        drop(hook);
        assert_eq!(everything(&home), before);
        session.stop("again");
        assert_eq!(everything(&home), before);
    }
}

#[test]
fn the_old_record_counts_until_the_link_is_written() {
    let home = Home::new();
    let folder = old_session(&home, "sample");
    let mut old = parsed(folder.join("loop.json"));
    Session::with_id(&home, "sample").stop("migrates");
    old["continuations"] = 7.into();
    write(folder.join("loop.json"), old.to_string());
    assert_eq!(home.json(&["loop", "status"])[0]["continuations"], 7);
    assert_eq!(home.json(&["loop", "cancel", "parser"])["continuations"], 7);
    assert_eq!(home.loop_log().len(), old["log"].as_array().unwrap().len() + 1);
}

#[test]
fn the_sweep_migrates_idle_sessions_and_leaves_running_ones_to_the_old_binary() {
    let home = Home::new();
    let running = Session::with_id(&home, "running");
    running.tool("Bash", json!({}));
    let [idle, in_use] = ["idle", "running"].map(|id| old_session(&home, id));
    home.sh(&format!("find {} | xargs touch -d '20 days ago'", idle.display()));
    let (before, date) =
        (home.json(&["loop", "status"]), idle.metadata().unwrap().modified().unwrap());

    home.session();
    let versions =
        [&idle, &in_use].map(|folder| parsed(folder.join("loop.json"))["version"].clone());
    assert_eq!(versions, [2, 1]);
    assert_eq!(idle.metadata().unwrap().modified().unwrap(), date);
    running.kill();
    home.sh(&format!("rm {}/live/running*", home.state().display()));
    let sorted = |loops: Value| {
        let mut loops = loops.as_array().unwrap().clone();
        loops.sort_by_key(|it| it["id"].to_string());
        loops
    };
    assert_eq!(sorted(home.json(&["loop", "status"])), sorted(before));
}

#[test]
fn a_sweep_with_no_time_for_all_sessions_notes_where_to_go_on() {
    let home = Home::new();
    let first = read(old_session(&home, "0").join("loop.json"));
    for id in 1..3000 {
        let record = first.replace(r#""session_id":"0""#, &format!(r#""session_id":"{id}""#));
        write(home.state().join(format!("sessions/{id}/loop.json")), record);
    }
    let new = home.session();
    let left = parsed(home.state().join("loop-migration.json"))["left"].clone();
    let left = left.as_array().unwrap().iter().filter(|id| **id != new.id).count();
    let old = format!(
        r#"grep -lr '"version":1' {}/sessions | grep -c loop.json || true"#,
        home.state().display()
    );
    assert_eq!(left.to_string(), home.sh(&old).trim());
    assert_eq!(home.json(&["loop", "status"]).as_array().unwrap().len(), 3000);
}

#[test]
fn a_prompt_during_an_old_hooks_check_pauses_the_loop_and_does_not_strand_it() {
    let home = Home::new();
    let [session, old_hook] = [(); 2].map(|()| home.session());
    let process = |of: &Session| {
        parsed(home.state().join(format!("live/{}@{}.json", of.id, of.pid())))["process"].clone()
    };
    let path = old_session(&home, &session.id).join("loop.json");
    let mut record = parsed(path.clone());
    (record["process"], record["worker"]) = (process(&session), process(&old_hook));
    record["status"] = json!({ "state": "active" });
    write(path, record.to_string());
    assert_contains(session.prompt_mid_turn("how is it going?").message(), "cut its check");
    assert_eq!(home.loop_state(), "paused interrupted");
}

#[test]
fn a_header_that_format_1_queued_still_starts() {
    let home = Home::new();
    let session = home.session();
    session.prompt("something else");
    session.prompt_mid_turn("[[CC_LOOP name=next]] go");
    place(&home, "loop.json", &format!("sessions/{}/queued-loop.json", session.id));
    session.tool("Bash", json!({}));
    assert_eq!(
        (home.loop_state(), &home.last_loop()["goal"]),
        ("active".into(), &json!("no panics"))
    );
}

#[test]
fn a_missing_field_has_a_default_and_an_unknown_one_survives() {
    let (home, session) = started("/persist go");
    let live = home.state().join(format!("live/{}@{}.json", session.id, session.pid()));
    let paths = [home.loop_folder().join("loop.json"), live];
    for path in &paths {
        let mut record = parsed(path.clone());
        for new in
            ["configured", "sequel", "history_bytes", "briefed_at", "sleeper", "missed_start"]
        {
            record.as_object_mut().unwrap().remove(new);
        }
        record["later"] = json!({ "a": [1] });
        if let Some(spec) = record.get_mut("spec") {
            spec["later"] = true.into();
        }
        write(path, record.to_string());
    }
    assert_contains(session.work("more").message(), "round 2, then at most 49 more");
    let [stored, live] = paths.map(parsed);
    assert_eq!(
        json!([stored["later"], stored["spec"]["later"], live["later"]]),
        json!([{ "a": [1] }, true, { "a": [1] }])
    );
    assert_eq!(home.loop_decisions(), ["start", "continue"]);
}

#[test]
fn an_unknown_field_survives_in_the_parts_of_a_loop_that_change() {
    let (home, session) = started("/persist go");
    let (path, parts) = (home.loop_folder().join("loop.json"), ["spending", "evidence"]);
    let mut record = parsed(path.clone());
    parts.iter().for_each(|part| record[part]["later"] = true.into());
    write(&path, record.to_string());
    assert!(session.work("more").continues());
    assert_eq!(parts.map(|part| parsed(path.clone())[part]["later"].clone()), [true, true]);
}

#[test]
fn the_agent_does_not_get_round_the_ceiling_that_an_old_loop_has_reached() {
    let home = Home::new();
    let path = old_session(&home, "sample").join("loop.json");
    let mut record = parsed(path.clone());
    record["status"] = json!({ "state": "ended", "reason": "max" });
    write(path, record.to_string());
    let refusal = Session::with_id(&home, "sample").bash_tool().run(&["loop", "start", "again"]);
    assert_contains(refusal.failure(1), "only the user");
}

#[test]
fn history_past_the_record_is_dropped_and_an_unknown_entry_is_kept() {
    let (home, session) = started("/persist go");
    let path = home.loop_folder().join("history.jsonl");
    let start = read(&path).replace("start", "later");
    write(&path, format!("{start}{{\"half\":"));
    session.work("more");
    assert!(read(&path).starts_with(&start));
    assert_eq!(home.loop_decisions(), ["continue"]);
    assert_contains(home.run(&["loop", "log", "go"]).stderr, "left out 1 line");
}

#[test]
fn a_registration_of_the_first_release_works_and_is_named_as_old() {
    let home = Home::new();
    write(
        home.claude_dir().join("settings.json"),
        sample("settings.json")
            .replace("/home/user/.local/share/claude-hooks/bin/claude-hooks", BINARY),
    );
    let events = || {
        let findings = home.run(&["doctor", "--json"]).json()["findings"].clone();
        findings.as_array().unwrap().iter().find(|it| it["check"] == "events").unwrap().clone()
    };
    let start_line = || {
        let settings = parsed(home.claude_dir().join("settings.json"));
        let args = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["args"].clone();
        let mut session = Session::new(&home);
        session.args = serde_json::from_value::<Vec<String>>(args).unwrap()[1..].into();
        session.prompt("/persist go").message().to_owned()
    };
    assert_eq!(events()["level"], "warning");
    assert_contains(events()["message"].as_str().unwrap(), "cannot retry after an API error");
    assert_contains(start_line(), "cannot retry after an API error");
    home.text(&["install"]);
    assert_eq!(events()["level"], "ok");
    assert!(start_line().ends_with("/persist cancel"));
}
