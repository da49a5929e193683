//! The plugin bundle in `modules/plugin`, and the marketplace file that lists it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Answer, Home, Lab, Release, assert_contains, each_release, read, run};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/modules/plugin");
const LAUNCHER: &str = "${CLAUDE_PLUGIN_ROOT}/scripts/launch";
const MISSING: &str = "put the claude-hooks binary on your PATH";

each_release!(
    the_plugin_and_the_marketplace_are_valid + old,
    a_loop_completes_with_plugin_dir + old,
    a_loop_completes_after_an_install_from_a_local_marketplace,
    a_missing_binary_is_reported_once_and_blocks_nothing,
);

fn json_file(path: &str) -> Value {
    serde_json::from_str(&read(format!("{REPOSITORY}/{path}"))).unwrap()
}

fn done_in_two_rounds(release: Release) -> Lab {
    Lab::new(release, |request| match request.number {
        1 => Answer::text("Half way."),
        _ => Answer::text("Mended.\n[[LOOP_DONE]]"),
    })
}

#[track_caller]
fn assert_one_loop_done(lab: &Lab) {
    assert_eq!(lab.model.requests().len(), 2);
    assert_contains(lab.model.request(1).said(), "worked on until it is done");
    let loops = lab.json(&["loop", "status", "--all"]);
    assert_eq!(loops.as_array().unwrap().len(), 1, "{loops:#}");
    assert_eq!(loops[0]["task"], "mend the parser");
    assert_eq!(loops[0]["reason"], "done");
}

#[track_caller]
fn plugin_command(lab: &Lab, args: &[&str]) -> String {
    run(lab.command("claude").arg("plugin").args(args), "").success()
}

#[test]
fn the_bundle_is_in_step_with_the_table_and_the_crate() {
    let table = json_file("modules/hooks.json");
    let mut expected = json!({});
    // One event that Claude Code does not know disables all of a plugin's hooks.
    let entries = table["registrations"].as_array().unwrap();
    for entry in entries.iter().filter(|entry| entry["since"].is_null()) {
        let timeout = entry.get("timeout").unwrap_or(&table["stopTimeoutSeconds"]);
        let mut args = vec![json!("hook")];
        args.extend(entry["args"].as_array().cloned().unwrap_or_default());
        args.extend(["--source", "plugin", "--timeout", &timeout.to_string()].map(Value::from));
        let mut handler =
            json!({ "type": "command", "command": LAUNCHER, "args": args, "timeout": timeout });
        for (name, value) in entry["options"].as_object().into_iter().flatten() {
            handler[name] = value.clone();
        }
        push(&mut expected[entry["event"].as_str().unwrap()], json!({ "hooks": [handler] }));
    }
    let report = json!({ "type": "command", "command": LAUNCHER, "args": ["--report-missing"], "timeout": 10 });
    push(&mut expected["SessionStart"], json!({ "matcher": "startup|resume", "hooks": [report] }));

    let expected = json!({ "hooks": expected });
    assert!(
        json_file("modules/plugin/hooks/hooks.json") == expected,
        "modules/plugin/hooks/hooks.json should be:\n{expected:#}"
    );
    let manifest = json_file("modules/plugin/.claude-plugin/plugin.json");
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

fn the_plugin_and_the_marketplace_are_valid(release: Release) {
    let lab = Lab::new(release, |_| Answer::error(500));
    for folder in [PLUGIN, REPOSITORY] {
        assert_contains(plugin_command(&lab, &["validate", folder]), "Validation passed");
    }
}

fn a_loop_completes_with_plugin_dir(release: Release) {
    let lab = done_in_two_rounds(release);
    lab.headless("/persist:persist mend the parser", &["--plugin-dir", PLUGIN]).success();
    assert_one_loop_done(&lab);
}

fn a_loop_completes_after_an_install_from_a_local_marketplace(release: Release) {
    let lab = done_in_two_rounds(release);
    plugin_command(&lab, &["marketplace", "add", REPOSITORY]);
    plugin_command(&lab, &["install", "persist@claude-hooks"]);
    lab.headless("/persist mend the parser", &[]).success();
    assert_one_loop_done(&lab);
}

fn a_missing_binary_is_reported_once_and_blocks_nothing(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::bash("echo $((6 * 7))-apples"),
        _ => Answer::text("all counted"),
    });
    fs::remove_file(lab.bin().join("claude-hooks")).unwrap();
    let terminal = lab.terminal(&["--plugin-dir", PLUGIN, "--allowedTools", "Bash"]);
    terminal.submit("count");
    terminal.wait_for("all counted");
    lab.model.request_saying("42-apples");
    terminal.wait_for(MISSING);
    assert_eq!(terminal.count(MISSING), 1);
    assert!(!terminal.shows("hook error"));
}

#[test]
fn the_launcher_finds_the_binary_in_the_home_but_never_in_the_project() {
    let home = Home::new();
    let launch = format!("PATH=.:bin::/usr/bin:/bin '{PLUGIN}/scripts/launch'");
    let impostor = home.script("impostor", "echo impostor");
    home.sh(&format!(
        "mkdir bin && cp {0} claude-hooks && cp {0} bin/claude-hooks",
        impostor.display()
    ));
    assert_eq!(home.sh(&format!("{launch} version")), "");

    home.sh("mkdir -p ~/.local/bin && mv ../bin/claude-hooks ~/.local/bin");
    assert_contains(home.sh(&format!("{launch} version")), env!("CARGO_PKG_VERSION"));
    assert_eq!(home.sh(&format!("{launch} --report-missing")), "");
}
