//! What a project's file may change before it is trusted, and after.

use serde_json::{Value, json};

use crate::proofs::reviewer_answers;
use crate::support::*;

fn value(home: &Home, key: &str) -> Value {
    home.json(&["config", "show"])["settings"][key]["value"].clone()
}

#[test]
fn an_untrusted_file_cannot_raise_the_users_ceiling_and_one_line_says_why() {
    let home = Home::new();
    home.user_config("loop.hard_max = 5");
    let file = home.project_config("[loop]\nhard_max = 9000");
    let session = Session::new(&home);
    let started = session.start("startup");
    let line = started.message();
    assert_eq!(line.lines().count(), 1);
    assert_contains(line, &format!("{}:2: `loop.hard_max` stays 5", file.display()));
    assert_contains(line, "/persist trust");
    assert_contains(session.prompt("/persist go --max 6").block_reason(), "at most 5");

    let granted = session.prompt("/persist trust");
    assert_contains(granted.block_reason(), "loop.hard_max = 9000, in place of 5");
    assert_eq!(value(&home, "loop.hard_max"), 9000);
    home.project_config("[loop]\nhard_max = 9001");
    assert_eq!(value(&home, "loop.hard_max"), 5);
}

#[test]
fn no_key_is_loosened_without_trust_and_a_limit_may_be_tightened() {
    let limit = |key, set: u32| (key, json!(set), json!(set + 1), Some(json!(set - 1)));
    let choice = |key, set: &str, other: &str| (key, json!(set), json!(other), None);
    let switch = |key| (key, json!(false), json!(true), None);
    let cases = [
        switch("loop.enable"),
        switch("snapshot.enable"),
        ("loop.protect", json!(["a"]), json!([]), Some(json!(["a", "b"]))),
        ("loop.protect_tests", json!(true), json!(false), None),
        limit("loop.default_max", 9),
        limit("loop.hard_max", 9),
        limit("loop.stall_rounds", 9),
        limit("loop.stale_after", 9),
        limit("loop.check_timeout", 9),
        limit("hooks.stop_timeout_seconds", 9),
        limit("goal.timeout_seconds", 9),
        limit("goal.max_output_bytes", 9),
        limit("goal.interpret_timeout_seconds", 9),
        limit("pre_loop_continue.timeout_seconds", 9),
        limit("pre_loop_continue.max_output_bytes", 9),
        limit("snapshot.digest_chars", 999),
        limit("snapshot.keep", 9),
        choice("optional_skill_name", "careful", "hasty"),
        choice("optional_skill_path", "a.md", "b.md"),
        choice("extra_continuation_guidance", "Never push.", ""),
        choice("goal.confirm_model", "opus", "haiku"),
        choice("goal.confirm_reasoning_effort", "high", "low"),
        choice("goal.interpret_model", "haiku", "opus"),
        choice("goal.interpret_reasoning_effort", "low", "max"),
        choice("goal.confirm_command", "review", ""),
        choice("pre_loop_continue.command", "lint", ""),
        choice("pre_loop_continue.cwd", "workspace_root", "session_cwd"),
    ];
    for host_config in [Home::user_config, Home::system_config] {
        let home = Home::new();
        for (key, set, looser, tighter) in &cases {
            host_config(&home, &format!("{key} = {set}"));
            home.project_config(&format!("{key} = {looser}"));
            assert_eq!(&value(&home, key), set, "{key}");
            assert_contains(home.text(&["trust"]), &format!("{key} = {looser}"));
            assert_eq!(&value(&home, key), looser, "{key}");

            let allowed = tighter.as_ref().unwrap_or(set);
            home.project_config(&format!("{key} = {allowed}"));
            let shown = home.json(&["config", "show"]);
            assert_eq!(&shown["settings"][key]["value"], allowed, "{key}");
            assert_eq!(shown["warnings"], json!([]));
        }
    }
}

#[test]
fn an_untrusted_file_adds_protection_and_removes_none() {
    let home = Home::new();
    home.user_config("[loop]\nprotect = ['a']\nprotect_tests = false");
    home.project_config("[loop]\nprotect = ['b']\nprotect_tests = true");
    assert_eq!(value(&home, "loop.protect"), json!(["a", "b"]));
    assert_eq!(value(&home, "loop.protect_tests"), true);
}

#[test]
fn a_default_may_be_changed_and_a_value_is_compared_however_it_is_spelled() {
    let home = Home::new();
    home.user_config("[loop]\nstale_after = '10m'\ncheck_timeout = 600\nenable = 'no'");
    home.project_config(
        "[loop]\nhard_max = 9000\nStale-After = '1h'\ncheck_timeout = '9m'\nenable = 'yes'",
    );
    let keys = ["loop.hard_max", "loop.stale_after", "loop.check_timeout", "loop.enable"];
    assert_eq!(json!(keys.map(|key| value(&home, key))), json!([9000, 600, 540, false]));
    assert_lacks(home.text(&["trust"]), "hard_max");
}

#[test]
fn a_setting_that_waits_for_trust_is_a_warning_and_no_mistake() {
    let home = Home::new();
    home.user_config("loop.hard_max = 5");
    home.project_config("loop.hard_max = 9000");
    let shown = home.json(&["config", "show"]);
    assert_eq!(shown["problems"], json!([]));
    assert_contains(shown["warnings"].to_string(), "stays 5");
    assert_contains(home.run(&["config", "show"]).stderr, "Warning: ");
    assert_eq!(home.json(&["config", "check"])["ok"], true);
    let report = home.run(&["doctor", "--json"]).json();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|finding| finding["check"] == "config").unwrap();
    assert_eq!(finding["level"], "warning");
}

#[test]
fn trust_lifts_neither_a_lock_nor_a_ban_on_commands() {
    let home = Home::new();
    home.system_config(
        "locked = ['loop.hard_max']\ntrust.project_commands = false\n[loop]\nhard_max = 5\nstall_rounds = 2",
    );
    home.project_config("goal.confirm_command = 'true'\n[loop]\nhard_max = 9\nstall_rounds = 9");
    let granted = home.text(&["trust"]);
    assert_contains(&granted, "loop.stall_rounds = 9, in place of 2");
    assert_lacks(&granted, "confirm_command");
    assert_lacks(&granted, "hard_max");
    let keys = ["loop.hard_max", "loop.stall_rounds", "goal.confirm_command"];
    assert_eq!(json!(keys.map(|key| value(&home, key))), json!([5, 9, ""]));
}

#[test]
fn a_relative_folder_on_the_path_does_not_supply_the_reviewer() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(true, "fine"));
    home.sh("printf '#!/bin/sh\\nexit 1' > claude && chmod +x claude");
    let path = format!(".::{}", home.sh("printf %s \"$PATH\""));
    let session = home.with_env("PATH", path).session();
    session.prompt("[[CC_LOOP name=a goal=works]] go");
    assert_contains(session.work("there").message(), "(done)");
}
