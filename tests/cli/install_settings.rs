//! `settings.json` as people save it.

use serde_json::json;

use crate::install::{files, parsed, settings};
use crate::support::{BINARY, Home, Output, assert_contains, assert_lacks, read, write};

fn install(home: &Home) -> Output {
    home.run(&["install", "--command", BINARY])
}

const ORDINARY: &str = r#"{
  "zebra": 1.50,
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "notify-send 'caf\u00e9 \/ thé'" }] }
    ]
  },
  "apple": 123456789012345678901234567890
}
"#;

#[test]
fn uninstall_gives_back_every_byte() {
    let home = Home::new();
    for original in [
        ORDINARY,
        &ORDINARY.replace('\n', "\r\n"),
        &ORDINARY.replace("  ", "\t"),
        &ORDINARY.replace("  ", "    "),
        &ORDINARY.replace("  ", ""),
        &ORDINARY.replace('\n', ""),
        &format!("\u{feff}\n\n{ORDINARY}\n\n"),
        "",
        "\u{feff}",
        " \r\n",
        "{}",
        "{}\n",
        "{\n}\n",
        r#"{"hooks": { }, "huge": 1e999}"#,
        r#"{"hooks": {"Stop": [], "Other": []}}"#,
        r#"{"hooks": {"Stop": []}, "hooks": {}}"#,
    ] {
        write(settings(&home), original);
        install(&home).success();
        assert_eq!(read(settings(&home)).matches("--decliner").count(), 1, "{original:?}");
        assert_eq!(install(&home).success(), "Already up to date.\n", "{original:?}");
        home.text(&["uninstall"]);
        assert_eq!(read(settings(&home)), original);
        assert_eq!(home.sh("ls ../home/.claude"), "settings.json\nskills\n");
    }
}

#[test]
fn utf16_is_kept_since_claude_code_reads_it() {
    let home = Home::new();
    let original: Vec<u8> =
        format!("\u{feff}{ORDINARY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(settings(&home), &original);
    install(&home).success();
    assert!(std::fs::read(settings(&home)).unwrap().starts_with(&original[..100]));
    assert_contains(home.text(&["doctor"]), "all that this Claude Code knows are registered");
    home.text(&["uninstall"]);
    assert_eq!(std::fs::read(settings(&home)).unwrap(), original);
}

#[test]
fn new_entries_follow_the_files_own_layout_and_order() {
    let home = Home::new();
    write(settings(&home), ORDINARY.replace("  ", "\t").replace('\n', "\r\n"));
    install(&home).success();
    let text = read(settings(&home));
    assert_contains(&text, "],\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\r\n\t\t\t\t\"hooks\": [");
    assert_lacks(text.replace("\r\n", ""), "\n");
    let value = parsed(settings(&home));
    assert_eq!(Vec::from_iter(value.as_object().unwrap().keys()), ["zebra", "hooks", "apple"]);
    assert_eq!(value["hooks"]["Stop"][0]["hooks"][0]["command"], "notify-send 'café / thé'");
}

#[test]
fn what_was_changed_after_the_install_survives_the_uninstall() {
    let home = Home::new();
    write(settings(&home), r#"{"model": "opus"}"#);
    install(&home).success();
    let own = json!({ "type": "command", "command": "claude-hooks", "args": ["status"] });
    let mut edited = parsed(settings(&home));
    edited["model"] = json!("haiku");
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    write(settings(&home), format!("{edited:#}"));

    assert_contains(home.run(&["uninstall"]).stderr, "before-claude-hooks is kept");
    let expected = json!({ "model": "haiku", "hooks": { "Stop": [{ "hooks": [own] }] } });
    assert_eq!(read(settings(&home)), format!("{expected:#}"));
}

#[test]
fn a_file_that_cannot_be_used_is_refused_with_the_cause_and_nothing_changes() {
    let home = Home::new();
    let cases: [(&[u8], &str); _] = [
        (b"{\n  \"model\": \"opus\"\n  \"theme\": \"dark\"\n}", "line 3"),
        (b"{\n  \"model\": \"opus\",\n}", "line 3"),
        (b"{\n  // mine\n}", "line 2"),
        (b"[]", "must hold a JSON object"),
        (br#"{"hooks": []}"#, r#""hooks" must be an object"#),
        (br#"{"hooks": {"Stop": {}}}"#, r#""hooks.Stop" must be a list"#),
        (b"\xfe\xff\0{\0}", "save it as UTF-8"),
        (b"{\0}\0", "save it as UTF-8"),
        (b"{\r\n\"model\": \"caf\xe9\"}", "line 2 is not valid UTF-8; save it as UTF-8"),
        (&vec![b' '; 17 << 20], "larger than"),
    ];
    for (content, cause) in cases {
        write(settings(&home), content);
        let before = files(&home);
        for args in [&["install"][..], &["install", "--dry-run"]] {
            let refusal = home.run(args).failure(1);
            assert_contains(&refusal, ".claude/settings.json");
            assert_contains(&refusal, cause);
        }
        assert_eq!(files(&home), before);
    }
}

#[test]
fn a_fifo_is_refused_without_waiting_for_it() {
    let home = Home::new();
    home.sh("mkdir ~/.claude && mkfifo ~/.claude/settings.json");
    assert_contains(install(&home).failure(1), "not a regular file");
}

#[test]
fn uninstall_keeps_the_binary_while_a_broken_file_may_still_run_it() {
    let home = Home::new();
    home.text(&["install"]);
    write(settings(&home), read(settings(&home)) + "oops");
    let before = files(&home);
    assert_contains(home.run(&["uninstall"]).failure(1), "not valid JSON");
    assert_eq!(files(&home), before);
}

#[test]
fn the_users_own_empty_list_outlasts_an_edit_and_the_uninstall() {
    let home = Home::new();
    write(settings(&home), r#"{"model": "opus", "hooks": {"SessionStart": []}}"#);
    install(&home).success();
    write(settings(&home), read(settings(&home)).replace("opus", "haiku"));
    home.text(&["uninstall"]);
    assert_eq!(read(settings(&home)), r#"{"model": "haiku", "hooks": {"SessionStart": []}}"#);
}
