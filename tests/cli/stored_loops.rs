//! Loops of formats 1 and 2 under this release, and records from a later one.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::loop_rules::started;
use crate::stored::{place, sample};
use crate::support::*;

const LOOP_WAKE: &str = "the user's loop goes on.";
const FORMAT_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2/folder");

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

/// The sample of a whole state folder, and a running Claude Code for `session` that holds each loop.
fn folder_of_format_2(session: &str) -> (Home, Session) {
    let home = Home::new();
    let session = Session::with_id(&home, session);
    session.start("resume");
    let live = home.state().join(format!("live/{}@{}.json", session.id, session.pid()));
    let process = parsed(live)["process"].clone();
    home.sh(&format!("cp -r {FORMAT_2}/state/. {}", home.state().display()));
    for folder in home.state().join("loops").read_dir().unwrap() {
        let path = folder.unwrap().path().join("loop.json");
        let mut record = parsed(path.clone());
        record["workspace_root"] = json!(home.project());
        for holder in ["/process", "/wake/by", "/worker"] {
            let holder = record.pointer_mut(holder).filter(|holder| !holder.is_null());
            holder.into_iter().for_each(|holder| *holder = process.clone());
        }
        write(path, record.to_string());
    }
    (home, session)
}

fn parsed(path: PathBuf) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[test]
fn every_kind_of_loop_of_format_2_is_shown_as_its_release_showed_it() {
    let (home, _session) = folder_of_format_2("other");
    let records = || home.sh(&format!("cat {}/loops/*/loop.json", home.state().display()));
    let before = records();
    let mut expected = parsed(format!("{FORMAT_2}/shown.json").into());
    let listed = home.json(&["loop", "status", "--all"]);
    assert_eq!(listed.as_array().unwrap().len(), expected.as_object().unwrap().len());
    for status in listed.as_array().unwrap() {
        let name = status["name"].as_str().unwrap();
        let expected = &mut expected[name];
        expected["status"]["workspace_root"] = json!(home.project());
        for (field, value) in expected["status"].as_object().unwrap() {
            assert_eq!(&status[field], value, "{name}: {field}");
        }
        let mut log = home.json(&["loop", "log", name]);
        let take_cause = |entry: &mut serde_json::Value| {
            let cause = entry.as_object_mut().unwrap().remove("cause")?;
            Some(json!({ "at": entry["at"], "cause": cause }))
        };
        let retries: Vec<_> =
            log.as_array_mut().unwrap().iter_mut().filter_map(take_cause).collect();
        assert_eq!(log, expected["log"], "{name}");
        assert_eq!(json!(retries), expected["retries"], "{name}");
    }
    assert_eq!(records(), before, "a `run` of that release may still be driving one");
    assert!(!home.state().join("latest-loops").exists());
}

#[test]
fn a_running_loop_of_format_2_goes_on_from_where_it_was() {
    type Next = fn(&Session) -> Reply;
    let cases: [(&str, Next, &str); _] = [
        (
            "working",
            |it| it.stop("more"),
            "round 4, then at most 6 more, plan 0/2, 1.2k of 50k tokens",
        ),
        ("nudged", |it| it.stop("more"), "paused (stalled) in round 4"),
        ("claimed", |it| it.stop("that is all"), "ended (done) after 2 rounds"),
        ("waiting", |it| it.wake(LOOP_WAKE), "has waited for a subagent"),
        ("retrying", |it| it.wake(LOOP_WAKE), "resumed: round 2"),
        ("resumed", |it| it.wake(LOOP_WAKE), "round 2, then at most 7 more"),
        ("interrupted", |it| it.prompt("what now?"), "you interrupted the turn"),
        ("blocked", |it| it.prompt("the new one"), "resumed: round 1"),
        ("unstarted", |it| it.work("more"), "round 2, then at most 49 more"),
    ];
    for (name, next, expected) in cases {
        let (home, session) = folder_of_format_2(name);
        home.project_file("plan.md", "- [ ] lexer\n- [ ] parser\n");
        home.age_records(0);
        assert_contains(next(&session).message(), expected);
        let id = home.json(&["loop", "status", "--all", name])[0]["id"].clone();
        let record = home.state().join(format!("loops/{}/loop.json", id.as_str().unwrap()));
        assert_eq!(parsed(record)["version"], 3, "{name}");
    }
}

#[test]
fn the_agent_is_still_held_to_what_an_ended_loop_of_format_2_had_left() {
    for (name, is_free) in [("at-max", false), ("cleared", false), ("cancelled", true)] {
        let (_home, session) = folder_of_format_2(name);
        let output = session.bash_tool().run(&["loop", "start", "again"]);
        assert_eq!(output.stderr.contains("only the user"), !is_free, "{name}: {}", output.stderr);
    }
}

#[test]
fn a_command_or_a_hook_gives_each_loop_of_format_1_a_folder() {
    let home = Home::new();
    let folder = old_session(&home, "sample");
    let shown = everything(&home);
    assert_eq!(shown[2], serde_json::from_str::<Value>(&sample("loop.json")).unwrap()["log"]);
    assert_eq!((&shown[0][0]["name"], &shown[1][0]["name"]), (&json!("earlier"), &json!("parser")));

    std::fs::remove_dir_all(home.state()).unwrap();
    old_session(&home, "sample");
    Session::with_id(&home, "sample").stop("any event that looks at the loop");
    assert!(!folder.join("loops").exists());
    assert_eq!(everything(&home), shown);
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
    let before = everything(&home);
    reset();
    let began = std::time::Instant::now();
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
fn pruning_migrates_a_session_and_leaves_it_as_old_as_it_was() {
    let home = Home::new();
    let folder = old_session(&home, "idle");
    home.sh(&format!("find {} | xargs touch -d '20 days ago'", folder.display()));
    let date = || folder.metadata().unwrap().modified().unwrap();
    let before = date();
    home.session();
    assert_eq!((&parsed(folder.join("loop.json"))["version"], date()), (&json!(2), before));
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
        for new in ["outage", "history_bytes", "briefed_at", "sleeper", "missed_start"] {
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
