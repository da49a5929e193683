//! The project's files, as people save them and as they should never be.

use serde_json::{Value, json};

use crate::snapshot::{compact, snapshot};
use crate::snapshot_git::snapshot_in;
use crate::support::{BINARY, Home, Reply, assert_contains, assert_lacks, run};

fn manifests(stored: &Value) -> Value {
    let fields = |it: &Value| json!([it["name"], it["version"], it["description"]]);
    stored["manifests"].as_array().unwrap().iter().map(fields).collect()
}

#[test]
fn each_kind_of_file_reads_the_same_however_it_is_saved() {
    let saves: [fn(&str) -> Vec<u8>; _] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in saves {
        let home = Home::new();
        for (name, text) in [
            (
                "package.json",
                "{\n\"name\": \"js\", \"version\": \"1.0.0\", \"description\": \"café\"}",
            ),
            (
                "Cargo.toml",
                "[package]\nname = 'rs'\nversion.workspace = true\n[workspace.package]\nversion = '2.0.0'",
            ),
            ("pyproject.toml", "[tool.poetry]\nname = 'py'\nversion = '3'\ndescription = 'thé'\n"),
            ("TODO.md", "# Plan\n- [ ] crème\n"),
        ] {
            home.project_file(name, save(text));
        }
        let stored = snapshot(&home.session());
        let expected = json!([["js", "1.0.0", "café"], ["rs", "2.0.0", null], ["py", "3", "thé"]]);
        assert_eq!(manifests(&stored), expected);
        assert_eq!(stored["todo_file"]["text"], "# Plan\n- [ ] crème");
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_named_and_the_rest_of_the_file_is_kept() {
    let home = Home::new();
    home.project_file("TODO.md", b"# Plan\n- [ ] cr\xe8me\n");
    let stored = snapshot(&home.session());
    assert_eq!(stored["todo_file"]["text"], "# Plan\n- [ ] cr\u{fffd}me");
    assert_contains(stored["skipped"].to_string(), "TODO.md: line 2 is not valid UTF-8; save it");
}

#[test]
fn the_nearest_file_of_each_kind_is_taken() {
    let home = Home::new();
    home.project_file("package.json", r#"{"name": "outer"}"#);
    home.project_file("app/package.json", r#"{"name": "inner"}"#);
    home.project_file("pyproject.toml", "[project]\nname = 'py'");
    home.project_file("../Cargo.toml", "[package]\nname = 'not ours'");
    for name in [".todo", "todo.md", "TODO.md", ".claude/todo.json"] {
        home.project_file(name, name);
        let stored = snapshot_in(&home, "app");
        assert_eq!(stored["todo_file"]["text"], name);
        assert_eq!(manifests(&stored), json!([["inner", null, null], ["py", null, null]]));
    }
}

#[test]
fn the_digest_leaves_out_what_is_done_or_empty() {
    let home = Home::new();
    let todos = json!([{ "title": "sweep", "status": "Completed" }, { "title": "mop" }]);
    home.project_file(".claude/todo.json", format!("{todos:#}"));
    home.project_file("package.json", r#"{"name": "shop", "description": ""}"#);
    home.project_file("pyproject.toml", "[tool.ruff]");
    let reply = compact(&home.session());
    assert_contains(reply.context(), "> (.claude/todo.json)\n> {\"title\":\"mop\"}\n\n");
    assert!(reply.context().ends_with("Project:\n> package.json: shop"), "{}", reply.context());
}

#[test]
fn a_broken_manifest_is_named_with_its_line() {
    let home = Home::new();
    home.project_file("package.json", "{\n\"name\": oops}");
    home.project_file("Cargo.toml", "[package]\n\nname = ");
    let skipped = &snapshot(&home.session())["skipped"];
    assert_contains(skipped[0].as_str().unwrap(), "package.json: expected value at line 2");
    assert_contains(skipped[1].as_str().unwrap(), "at line 3");
}

#[test]
fn a_fifo_a_device_or_a_huge_file_is_skipped_in_little_memory() {
    for (make, why) in [
        ("mkfifo", "it is not a regular file"),
        ("ln -s /dev/zero", "it links out of the project"),
        ("truncate -s 1G", "it is larger than 1024 KiB"),
    ] {
        let home = Home::new();
        let session = home.session();
        let names =
            [".claude/todo.json", "TODO.md", "package.json", "Cargo.toml", "pyproject.toml"];
        let tasks = home.claude_dir().join("tasks").join(&session.id);
        home.sh(&format!(
            "mkdir -p .claude {tasks:?} && for name in {} {tasks:?}/1.json; do {make} $name; done",
            names.join(" ")
        ));
        home.project_file(".todo", "the one that can be read");
        let mut hook = session.home.command("sh");
        hook.args(["-c", r#"ulimit -d 32768 && exec "$0" hook"#, BINARY]);
        Reply::of(run(&mut hook, session.event("PreCompact", json!({})).to_string()));

        let stored = home.json(&["snapshot", "show"]);
        assert_eq!(stored["todo_file"]["text"], "the one that can be read");
        for name in names {
            assert_contains(stored["skipped"].to_string(), &format!("{name}: {why}"));
        }
    }
}

#[test]
fn a_link_is_followed_only_within_the_project() {
    let home = Home::new();
    home.sh(
        "echo private > ~/diary && ln -s ~/diary TODO.md && echo shared > plan && ln -s plan .todo",
    );
    let reply = compact(&home.session());
    assert_lacks(reply.context(), "private");
    assert_contains(reply.context(), "> shared");
}

#[test]
fn a_task_in_comm_shows_its_furthest_state() {
    let home = Home::new();
    home.sh(
        "mkdir comm && cd comm && mkdir -p a/new a/planned a/none b/done b/failed b/retried && \
        touch a/new/INIT.md a/planned/INIT.md a/planned/PLAN.md b/done/INIT.md b/done/DONE.md \
            b/failed/ERROR.md b/retried/DONE.md stray && \
        touch -d 2001-01-01 b/failed/DONE.md b/retried/ERROR.md",
    );
    assert_contains(
        compact(&home.session()).context(),
        "> a/new: INIT\n> a/planned: PLAN\n> b/done: DONE\n> b/failed: ERROR\n> b/retried: DONE",
    );
}
