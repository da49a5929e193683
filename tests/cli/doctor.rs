//! `doctor`: each way in which nothing happens is named, with its fix.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::install::{binary, files, parsed, settings, skill};
use crate::support::{BINARY, Home, assert_contains, assert_lacks, run, write};

fn with_claude(version: &str) -> Home {
    let home = Home::new();
    home.script("claude", &format!("echo '{version} (Claude Code)'"));
    home
}

fn healthy() -> Home {
    let home = with_claude("2.1.358");
    home.text(&["install"]);
    home.session();
    home
}

/// Each finding that is not `ok`, as `level check: message => fix`.
#[track_caller]
fn problems(home: &Home) -> String {
    let output = home.run(&["doctor", "--json"]);
    let report = output.json();
    let findings = report["findings"].as_array().unwrap();
    let has_error = findings.iter().any(|finding| finding["level"] == "error");
    assert_eq!((output.code, &report["ok"]), (Some(has_error.into()), &json!(!has_error)));
    let line = |finding: &Value| {
        let [level, check, message, fix] =
            ["level", "check", "message", "fix"].map(|key| finding[key].as_str().unwrap());
        format!("{level} {check}: {message} => {fix}\n")
    };
    findings.iter().filter(|finding| finding["level"] != "ok").map(line).collect()
}

/// Asserts that there is just one problem, and what it says.
#[track_caller]
fn assert_problem(home: &Home, parts: &[&str]) {
    let problems = problems(home);
    assert_eq!(problems.lines().count(), 1, "{problems}");
    for part in parts {
        assert_contains(&problems, part);
    }
}

fn edit_settings(home: &Home, edit: impl FnOnce(&mut Value)) {
    let mut value = parsed(settings(home));
    edit(&mut value);
    write(settings(home), value.to_string());
}

#[test]
fn a_usage_that_cannot_be_looked_up_and_a_missing_batch_hook_are_named() {
    let home = healthy();
    home.user_config("loop.reserve = '30%'");
    let quiet = home.with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    assert_problem(&quiet, &["warning usage", "loop.reserve pauses every loop"]);

    let mut installed = parsed(settings(&home));
    installed["hooks"].as_object_mut().unwrap().remove("PostToolBatch");
    write(settings(&home), installed.to_string());
    assert_problem(&home, &["warning events", "lacks an entry for PostToolBatch"]);
}

#[test]
fn a_working_install_has_no_problem_and_is_left_untouched() {
    let home = healthy();
    let before = files(&home);
    assert_eq!(problems(&home), "");
    let report = home.text(&["doctor"]);
    assert_contains(&report, "version 2.1.358");
    assert_contains(&report, "a hook fired");
    assert_eq!(files(&home), before);
}

#[test]
fn an_empty_home_is_told_what_to_install() {
    let report = Home::new().run(&["doctor"]);
    assert_eq!(report.code, Some(1));
    for part in [
        "no `claude` on the PATH",
        "not registered",
        "fix:        run `claude-hooks install`",
        "no hook has fired",
    ] {
        assert_contains(&report.stdout, part);
    }
}

#[test]
fn the_registered_events_are_held_against_claude_codes_version() {
    let home = healthy();
    home.script("claude", "echo '2.1.220 (Claude Code)'");
    assert_problem(&home, &["error events", "Interrupt, which Claude Code 2.1.220 does not know"]);
    home.text(&["install"]);
    assert_eq!(problems(&home), "");
    home.script("claude", "echo '2.1.358 (Claude Code)'");
    assert_problem(
        &home,
        &["warning events", "lacks entries for Interrupt", "claude-hooks install"],
    );
    home.text(&["install"]);
    edit_settings(&home, |settings| settings["hooks"]["Stop"] = json!([]));
    assert_problem(&home, &["error events", "lacks entries for Stop"]);
}

#[test]
fn a_stop_timeout_raised_since_the_install_is_noticed() {
    let home = healthy();
    home.user_config("[hooks]\nstop_timeout_seconds = 7200\n");
    assert_problem(&home, &["warning events", "hooks.stop_timeout_seconds"]);
}

#[test]
fn a_second_registration_is_named() {
    let home = healthy();
    edit_settings(&home, |settings| {
        settings["enabledPlugins"] = json!({ "persist@claude-hooks": true })
    });
    assert_problem(&home, &["warning registration", "more than once", "the plugin"]);
    home.project_file(
        ".claude/settings.local.json",
        r#"{"enabledPlugins": {"persist@claude-hooks": false}}"#,
    );
    assert_eq!(problems(&home), "");
    home.text(&["install", "--managed"]);
    assert_problem(&home, &["warning registration", "settings.json and", "50-claude-hooks.json"]);
}

#[test]
fn a_missing_binary_or_skill_is_an_error() {
    let home = healthy();
    fs::remove_file(binary(&home)).unwrap();
    assert_problem(&home, &["error binary", "missing"]);
    home.text(&["install"]);
    fs::remove_file(skill(&home)).unwrap();
    assert_problem(&home, &["error skill"]);

    let folder = skill(&home).parent().unwrap().to_owned();
    fs::remove_dir(&folder).unwrap();
    write(folder, "in the way");
    assert_problem(&home, &["warning skill", "is not a folder", "--skill-only"]);
}

#[test]
fn a_plugin_with_no_binary_is_an_error() {
    let home = with_claude("2.1.358");
    home.session();
    write(settings(&home), r#"{"enabledPlugins": {"persist@claude-hooks": true}}"#);
    assert_eq!(problems(&home), "");
    fs::remove_file(home.bin().join("claude-hooks")).unwrap();
    assert_problem(&home, &["error binary", "the plugin finds no"]);
}

#[test]
fn the_strongest_file_decides_whether_hooks_are_disabled() {
    let home = healthy();
    home.project_file(".claude/settings.json", "\u{feff}{\r\n\"disableAllHooks\": true}");
    assert_problem(&home, &["error policy", "disableAllHooks in", "project/.claude/settings.json"]);
    home.project_file(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert_eq!(problems(&home), "");
}

#[test]
fn server_managed_settings_are_looked_at_too() {
    let home = healthy();
    write(home.claude_dir().join("remote-settings.json"), r#"{"allowManagedHooksOnly": true}"#);
    assert_problem(&home, &["error policy", "allowManagedHooksOnly in", "remote-settings.json"]);
    home.text(&["uninstall"]);
    home.text(&["install", "--managed"]);
    assert_problem(&home, &["warning policy", "can displace the files in /etc"]);
}

#[test]
fn a_session_long_after_the_last_hook_is_suspect() {
    let home = healthy();
    home.sh("touch -d '3 days ago' ~/.local/state/claude-hooks/live");
    assert_eq!(problems(&home), "");
    write(home.claude_dir().join("sessions/1.json"), "{}");
    assert_problem(
        &home,
        &["warning last-hook", "no hook has fired since 3d ago", "allowManagedHooksOnly"],
    );
}

#[test]
fn a_hook_that_failed_open_is_shown() {
    let home = healthy();
    run(home.command(BINARY).arg("hook"), "{\"cut\": ").success();
    assert_problem(&home, &["warning hook-errors", "1 error in the last day", "errors.jsonl"]);
}

#[test]
fn broken_settings_and_config_are_named_with_their_line() {
    let home = healthy();
    let broken = home.project_file(".claude/settings.json", "{\n,}");
    assert_problem(&home, &["error settings", "line 2"]);
    fs::remove_file(broken).unwrap();
    home.user_config("[loop]\nenabel = true\n");
    assert_problem(&home, &["error config", "config.toml:2", "loop.enable"]);
}

#[test]
fn an_untrusted_file_and_an_off_switch_are_named() {
    let home = healthy();
    home.project_config("[pre_loop_continue]\ncommand = 'make'\n");
    assert_problem(&home, &["warning config", "claude-hooks trust"]);
    home.text(&["trust"]);
    let disabled = problems(&home.with_env("CLAUDE_HOOKS_DISABLE", "1"));
    assert_contains(disabled, "error config: loop.enable is switched off by $CLAUDE_HOOKS_DISABLE");
}

#[test]
fn a_state_folder_that_is_open_or_unusable_is_named() {
    let home = healthy();
    home.sh("chmod 755 ~/.local/state/claude-hooks");
    assert_problem(&home, &["warning state", "chmod 700"]);
    let file = home.project_file("a-file", "");
    assert_contains(
        problems(&home.with_env("CLAUDE_HOOKS_STATE_DIR", file.join("state"))),
        "error state",
    );
}

#[test]
fn the_service_is_asked_on_either_socket() {
    let home = healthy();
    fs::create_dir(home.root().join("run/claude-hooks")).unwrap();
    for socket in ["run/claude-hooks.sock", "run/claude-hooks/tester.sock"] {
        let listener = UnixListener::bind(home.root().join(socket)).unwrap();
        let service = std::thread::spawn(move || {
            ["200 OK", "503 Service Unavailable"].map(|status| {
                let (mut stream, _) = listener.accept().unwrap();
                let request: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                stream.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).unwrap();
                request[0].clone()
            })
        });
        assert_contains(
            home.text(&["doctor"]),
            &format!("answers on {}", home.root().join(socket).display()),
        );
        assert_problem(&home, &["warning service", "503"]);
        assert_eq!(service.join().unwrap(), ["GET /healthz HTTP/1.1"; 2]);
        fs::remove_file(home.root().join(socket)).unwrap();
    }
}

#[test]
fn a_predecessor_that_is_still_registered_is_named() {
    let home = healthy();
    let register = |command: &str| {
        let hooks = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command }] }] } });
        home.project_file(".claude/settings.json", hooks.to_string());
    };
    register("notify-send done");
    assert_eq!(problems(&home), "");
    register("\"$HOME/.claude/cc-loop/bin/cc-loop\" stop");
    assert_problem(&home, &["warning predecessors", "cc-loop"]);
    register("python3 ~/.claude/hooks/persist_stop.py");
    assert_problem(&home, &["ccgm persist"]);
}

#[test]
fn text_from_a_settings_file_cannot_drive_the_terminal() {
    let home = with_claude("2.1.358");
    home.text(&["install", "--command", "/gone/\x1b[2J\nok"]);
    let report = home.run(&["doctor"]).stdout;
    assert_contains(&report, "[2J ↵ ok, which is missing");
    assert_lacks(&report, "\x1b");
}

#[test]
fn a_variable_that_only_the_sessions_see_is_named() {
    let home = healthy();
    for (env, problem) in [
        (json!({ "CLAUDE_HOOKS_DISABLE": "1" }), ["error config", "switches the hooks off"]),
        (json!({ "CLAUDE_HOOKS_STATE_DIR": "/elsewhere" }), ["warning config", "another folder"]),
    ] {
        edit_settings(&home, |settings| settings["env"] = env);
        assert_problem(&home, &problem);
    }
}

#[test]
fn a_running_session_in_which_no_hook_has_fired_is_named() {
    let home = healthy();
    let session = crate::support::Session::new(&home);
    session.report("idle", 0, json!({}));
    assert_problem(&home, &["warning last-hook", &format!("pid {}", session.pid()), "wrong type"]);
    session.start("startup");
    assert_eq!(problems(&home), "");
}

#[test]
fn a_claude_code_that_cannot_loop_is_told_how_this_host_gets_a_newer_one() {
    for (is_nixos, advice) in [(false, "npm install"), (true, "nix flake update")] {
        let home = with_claude("2.1.162");
        if is_nixos {
            write(home.etc().join("NIXOS"), "");
        }
        let installed = home.run(&["install"]);
        assert_contains(&installed.stderr, "2.1.162 cannot run a loop, which needs 2.1.163");
        assert_contains(&installed.stderr, advice);
        installed.success();
        home.session();
        assert_problem(&home, &["error claude-code", "needs 2.1.163", advice]);

        home.script("claude", "echo '2.1.163 (Claude Code)'");
        assert_eq!(home.run(&["install"]).stderr, "");
        assert_problem(&home, &["warning claude-code", "older than 2.1.187", advice]);
        home.script("claude", "echo '2.1.187 (Claude Code)'");
        assert_eq!(problems(&home), "");
    }
}

#[test]
fn on_a_host_that_nix_manages_advice_names_the_option() {
    let home = Home::new();
    write(home.etc().join("NIXOS"), "");
    assert_contains(problems(&home), "set `claudeHooks.enable`");
    assert_contains(problems(&home), "`programs.claude-code.settings`");
    let note = home.run(&["install"]).stderr;
    assert_contains(&note, "claudeHooks.claudeCode.version");
    assert_lacks(note + &problems(&home), "npm");
    home.session();
    home.script("claude", "echo '2.1.358 (Claude Code)'");
    assert_problem(&home, &["Interrupt => check `claudeHooks.claudeCode.version`"]);
}

#[test]
fn a_policy_that_the_nixos_module_once_set_aside_is_flagged_until_it_applies() {
    for name in ["before-claude-hooks", "before-claude-hooks.~1~"] {
        let home = healthy();
        let folder = home.etc().join("claude-code");
        let backup = write(folder.join(format!("managed-settings.json.{name}")), "{}");
        let flagged = format!("warning policy: {} holds a policy that does not", backup.display());
        assert_problem(&home, &[&flagged, "managed-settings.d"]);
        fs::create_dir(folder.join("managed-settings.d")).unwrap();
        fs::rename(backup, folder.join("managed-settings.d/mine.json")).unwrap();
        assert_eq!(problems(&home), "");
    }
}

#[test]
fn a_ralph_plugin_that_is_still_enabled_gets_a_warning() {
    let home = healthy();
    home.project_file(".claude/settings.json", r#"{"enabledPlugins": {"ralph-loop@any": true}}"#);
    assert_problem(&home, &["warning predecessors", "claude plugin disable ralph-loop@any"]);
}
