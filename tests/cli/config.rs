//! Layers, locks, off switches and broken files.

use serde_json::{Value, json};

use crate::support::*;

fn setting(home: &Home, key: &str) -> Value {
    home.json(&["config", "show"])["settings"][key].clone()
}

#[test]
fn later_layers_win_key_by_key_and_each_value_names_its_origin() {
    let home = Home::new();
    let system = home.system_config("[goal]\nconfirm_model = 'a'\ninterpret_model = 'a'\ntimeout_seconds = 1\nmax_output_bytes = 1");
    let cc_loop = write(
        home.claude_dir().join("cc-loop/config.toml"),
        "[goal]\ninterpret_model = 'b'\ntimeout_seconds = 2\nmax_output_bytes = 2",
    );
    let user =
        home.user_config("handoff.after = 9\n[goal]\ntimeout_seconds = '3m'\nmax_output_bytes = 3");
    let project = home.project_file("cc-loop.toml", "goal.max_output_bytes = 1");
    let home = home.with_env("CC_HANDOFF_AFTER_SEC", "5");
    for (key, value, origin) in [
        ("loop.hard_max", json!(200), "default".to_owned()),
        ("goal.confirm_model", json!("a"), format!("{}:2", system.display())),
        ("goal.interpret_model", json!("b"), format!("{}:2", cc_loop.display())),
        ("goal.timeout_seconds", json!(180), format!("{}:3", user.display())),
        ("goal.max_output_bytes", json!(1), format!("{}:1", project.display())),
        ("handoff.after", json!(5), "$CC_HANDOFF_AFTER_SEC".to_owned()),
    ] {
        assert_eq!(
            setting(&home, key),
            json!({ "value": value, "origin": origin, "locked": false })
        );
    }
    assert_contains(home.text(&["config", "show"]), &format!("{}:3", user.display()));
}

#[test]
fn the_nearest_project_file_applies_and_none_above_the_workspace() {
    let home = Home::new();
    write(home.root().join("claude-hooks.toml"), "extra_continuation_guidance = 'from outside'");
    let session = home.session();
    session.prompt("/persist go");
    assert_lacks(session.work("more").context(), "from outside");
    home.project_config("extra_continuation_guidance = 'from the root'");
    home.project_file("sub/cc-loop.toml", "extra_continuation_guidance = 'from sub'");
    let stop_in =
        |folder: &str| session.send("Stop", json!({ "cwd": home.project().join(folder) }));
    assert_contains(stop_in("sub/deeper").context(), "from sub");
    assert_contains(stop_in("/tmp").context(), "from the root");
}

#[test]
fn a_locked_key_yields_to_no_file_and_no_variable() {
    let home = Home::new();
    home.system_config("locked = ['loop.enable', 'handoff']\nhandoff.after = 60");
    home.user_config("loop.enable = false\nlocked = ['status.enable']");
    let home = home.with_env("CLAUDE_HOOKS_DISABLE", "1").with_env("CC_HANDOFF_AFTER_SEC", "1");
    assert_eq!(setting(&home, "handoff.after")["value"], 60);
    assert_eq!(setting(&home, "loop.enable")["locked"], true);
    assert_eq!(setting(&home, "status.enable")["value"], false);
    let session = Session::new(&home);
    assert_contains(session.start("startup").message(), "config.toml:1: `loop.enable` is ignored");
    session.prompt("/persist go");
    assert!(session.work("more").continues());
}

#[test]
fn the_off_switches_stop_loops() {
    let home = Home::new();
    let disabled = home.with_env("CLAUDE_HOOKS_DISABLE", "1").session();
    assert!(disabled.prompt("/persist go").is_silent());
    assert!(!home.state().exists());

    home.user_config("[loop]\nenable = false");
    let session = home.session();
    assert_contains(session.prompt("/persist go").message(), "switched off");
    assert!(session.work("more").is_silent());
    assert_contains(
        home.run(&["loop", "start", "go", "--session", "s"]).failure(1),
        "switched off",
    );
}

#[test]
fn a_broken_file_is_reported_once_with_its_line_and_stops_nothing() {
    let home = Home::new();
    let session = home.session();
    let file = home.project_config("[loop]\n\nhard_max = = 3");
    assert!(session.tool("Bash", json!({})).is_silent());
    assert_contains(session.prompt("/persist go").message(), &format!("{}:3: ", file.display()));
    let reply = session.work("more");
    assert!(reply.continues());
    assert_lacks(reply.message(), "claude-hooks.toml");
    assert_contains(home.run(&["config", "check"]).failure(1), "claude-hooks.toml:3");
}

#[test]
fn check_names_the_line_and_the_fix() {
    let home = Home::new();
    for (name, content, expected) in [
        (
            "a.toml",
            "\n[loop]\nhard_mxa = 3",
            ":3: unknown key `loop.hard_mxa`; the nearest is `loop.hard_max`",
        ),
        ("a.toml", "[goal]\noptional_skill_name = 'x'", "the nearest is `optional_skill_name`"),
        ("a.toml", "loop.hard_max = -1", "expected a whole number from 1 to"),
        ("a.toml", "handoff.after = '25h'", "from 1s to 1d"),
        ("a.toml", "status.dir = 'here'", "starts with / or ~/"),
        ("a.toml", "locked = ['lop.enable']", "the nearest is `loop.enable`"),
        ("claude-hooks.toml", "handoff.after = 1", "only your own config file"),
    ] {
        home.project_file(name, content);
        assert_contains(home.run(&["config", "check", name]).failure(1), expected);
    }
    assert_contains(home.run(&["config", "check", "absent.toml"]).failure(1), "no such file");
    home.project_file("a.toml", "locked = ['loop']");
    assert_eq!(home.json(&["config", "check", "a.toml"])["ok"], true);
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let home = Home::new();
    let clean = "extra_continuation_guidance = \"café\"\n[loop]\nhard_max = 7\n";
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let variants: [Vec<u8>; _] = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        utf16.collect(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
        "Extra-Continuation-Guidance='café'\r[ LOOP ]\r\tHard_Max = \"7\"".into(),
    ];
    for variant in variants {
        home.project_file("claude-hooks.toml", variant);
        assert_eq!(setting(&home, "loop.hard_max")["value"], 7);
        assert_eq!(setting(&home, "extra_continuation_guidance")["value"], "café");
    }
}

#[test]
fn a_value_that_is_not_utf8_is_refused_with_its_line_and_the_rest_is_read() {
    let home = Home::new();
    home.project_file("claude-hooks.toml", b"loop.hard_max = 7\r\noptional_skill_name = 'caf\xe9'");
    let problem = home.run(&["config", "check"]).failure(1);
    assert_contains(&problem, "claude-hooks.toml:2: `optional_skill_name`");
    assert_contains(&problem, "save it as UTF-8");
    assert_eq!(setting(&home, "optional_skill_name")["value"], "");
    assert_eq!(setting(&home, "loop.hard_max")["value"], 7);
}

#[test]
fn a_character_that_cannot_be_seen_is_named_where_it_breaks_the_file() {
    let home = Home::new();
    let cases: [(&[u8], &str, &str); _] = [
        ("[loop]\nhard_max\u{a0}= 7".as_bytes(), ":2: ", "no-break space"),
        ("[loop]\nhard_max =\u{a0}7".as_bytes(), ":2: ", "no-break space"),
        (b"[loop]\nhard_max =\xa07", ":2: ", "save it as UTF-8"),
        (b"a\0=\x001\0", ":1: ", "save it as UTF-8"),
    ];
    for (content, line, cause) in cases {
        home.project_file("claude-hooks.toml", content);
        let problem = home.run(&["config", "check"]).failure(1);
        assert_contains(&problem, line);
        assert_contains(&problem, cause);
    }
}

#[test]
fn the_manual_lists_every_key() {
    let manual = include_str!("../../docs/configuration.md");
    for key in Home::new().json(&["config", "show"])["settings"].as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn a_session_started_in_a_subfolder_reads_the_repositorys_file() {
    let home = Home::new();
    home.project_config("extra_continuation_guidance = 'from the top'");
    let sub = home.project_file("sub/keep", "").with_file_name("");
    let mut session = Session::new(&home);
    session.home.set_env("CLAUDE_PROJECT_DIR", &sub);
    session.prompt("/persist go");
    assert_contains(session.send("Stop", json!({ "cwd": sub })).context(), "from the top");
}

#[test]
fn protection_takes_a_list_or_one_glob_and_a_bad_glob_starts_no_loop() {
    let home = Home::new();
    home.user_config("loop.protect = 'ci/**'");
    assert_eq!(setting(&home, "loop.protect")["value"], json!(["ci/**"]));
    home.user_config("loop.protect = [1]");
    assert_contains(home.run(&["config", "show"]).stderr, "expected a list of texts");
    home.user_config("loop.protect = ['a[']");
    let refusal = home.session().prompt("/persist go");
    assert_contains(refusal.block_reason(), "loop.protect in the config: `a[` is not a valid glob");
    assert_contains(home.run(&["config", "check"]).failure(1), "config.toml:1: no loop can start");
    assert_contains(home.run(&["doctor"]).stdout, "config.toml:1: no loop can start");
}
