//! The table, the status bars, the status line, `--watch` and `status.dir`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

const MARKUP: &str = "<b>&#(touch pwned)#[fg=red]#{pid}";
const ESCAPES: &str = "\x1b]0;title\x07\u{9b}2J";

/// A waiting session whose channel, folder and loop all have names that ask to be obeyed.
fn awkward_session(home: &Home, tmux: &Tmux) -> Session {
    let mut session = Session::new(&tmux.channel("<b>&#(touch pwned)"));
    session.home.set_env(
        "CLAUDE_PROJECT_DIR",
        home.root().join(format!("{ESCAPES}{MARKUP}").replace('/', "")),
    );
    session.prompt(&format!("[[CC_LOOP name=\"<i>{ESCAPES}\" rounds=3]] go"));
    session.ask("Bash");
    session
}

#[test]
fn the_table_lists_the_waiting_first() {
    let home = Home::new();
    let tmux = Tmux::new(&home, "one");
    let (idle, looping, asking) = (home.session(), tmux.channel("api").session(), home.session());
    looping.prompt("[[CC_LOOP name=docs rounds=5]] go");
    looping.append_transcript(&answer_line(420_000, "1h", 7200));
    looping.work("one");
    asking.ask("AskUserQuestion");
    for session in [&idle, &looping, &asking] {
        session.backdate("/status/since", 7200);
    }
    let [idle, looping, asking] = [&idle, &looping, &asking].map(|session| &session.id[..8]);
    let table = format!(
        "STATE      FOR  WHERE  PROJECT  DETAIL    LOOP             CONTEXT  CACHE  SESSION\n\
         ◆ waiting  2h   -      project  question  -                -        -      {asking}\n\
         ● busy     2h   api:0  project  -         docs: round 2/5  42%      cold   {looping}\n\
         ○ idle     2h   -      project  -         -                -        -      {idle}\n"
    );
    assert_eq!(home.text(&["status"]), table);
    assert_eq!(
        home.text(&["status", "--format", "tmux"]),
        "#[fg=yellow,bold]◆ project#[default] #[fg=green]● 1#[default] #[dim]○ 1#[default]\n"
    );
    let waybar = home.run(&["status", "--format", "waybar"]).json();
    assert_eq!(
        (&waybar["text"], &waybar["class"]),
        (&json!("◆ project ● 1 ○ 1"), &json!("waiting"))
    );
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    let home = Home::new();
    let (tmux, session) = (Tmux::new(&home, "one"), home.session());
    session.ask("Bash");
    for (name, variable, coloured) in [("a", "NO_COLOR=", true), ("b", "NO_COLOR=1", false)] {
        tmux.run(&[
            "new-session",
            "-d",
            "-x",
            "120",
            "-s",
            name,
            "env",
            variable,
            BINARY,
            "status",
            "--watch",
        ]);
        let screen = || tmux.run(&["capture-pane", "-e", "-p", "-t", name]);
        let screen = until_some("the table", || Some(screen()).filter(|it| it.contains("waiting")));
        assert_eq!(screen.contains("\x1b[33m"), coloured, "{screen}");
    }
}

#[test]
fn names_stay_text_in_every_output() {
    let home = Home::new();
    let tmux = Tmux::new(&home, "one");
    let session = awkward_session(&home, &tmux);
    let mut outside = Session::new(&home);
    outside.home.set_env("CLAUDE_PROJECT_DIR", home.root().join(ESCAPES));
    outside.ask("Bash");
    let line = run(
        home.command(BINARY).arg("statusline"),
        json!({ "session_id": session.id }).to_string(),
    );
    let [table, bar, waybar] = [&[][..], &["--format", "tmux"], &["--format", "waybar"]]
        .map(|flags| home.text(&[&["status"], flags].concat()));
    for text in [&table, &bar, &waybar, &line.success()] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}']) && text.contains('�'), "{text:?}");
    }
    assert_contains(&table, "<b>&#(touch pwned)");
    assert_contains(&waybar, "&lt;b&gt;&amp;#(touch pwned)");
    assert_lacks(&waybar, "<");
    assert_eq!(home.first_session()["channel"], "<b>&#(touch pwned)");
}

#[test]
fn tmux_draws_a_name_in_its_status_line_and_does_not_obey_it() {
    let home = Home::new();
    let mut session = Session::new(&home);
    session.home.set_env("CLAUDE_PROJECT_DIR", home.root().join(MARKUP));
    session.ask("Bash");
    let (inner, outer) = (Tmux::new(&home, "inner"), Tmux::new(&home, "outer"));
    inner.channel("bar");
    inner.run(&["set", "-g", "status-right-length", "100"]);
    inner.run(&["set", "-g", "status-right", "#(claude-hooks status --format tmux --watch)"]);
    outer.run(&["new-session", "-d", "-x", "150", "env -u TMUX tmux -L inner attach"]);
    let screen = || outer.run(&["capture-pane", "-p"]);
    let screen = until_some("the status line", || Some(screen()).filter(|it| it.contains('◆')));
    assert_contains(screen, MARKUP);
    assert!(!home.project().join("pwned").exists());
}

#[test]
fn the_status_line_has_the_round_the_context_and_the_cache() {
    let home = Home::new();
    let session = home.session();
    let statusline = |input: String| run(home.command(BINARY).arg("statusline"), input);
    let input = json!({
        "session_id": session.id,
        "transcript_path": session.transcript(),
        "context_window": { "context_window_size": 200_000, "current_usage": null },
    });
    assert_eq!(statusline(input.to_string()).success(), "\n");
    session.prompt("[[CC_LOOP name=docs rounds=5]] go");
    session.append_transcript(&answer_line(50_000, "1h", 601));
    assert_contains(
        statusline(input.to_string()).success(),
        "loop docs: round 1/5 · context 25% · cache 4",
    );
    assert_contains(statusline("nonsense".into()).failure(1), "expected the JSON that Claude Code");
}

#[test]
fn watch_prints_each_change_once() {
    let home = Home::new();
    let watch = Running::start(home.command(BINARY).args(["status", "--watch", "--json"]), "");
    let views = || -> Vec<Value> {
        watch.stdout().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    };
    let shows = |pointer: &str, value: Value| {
        until(&format!("{pointer} to be {value}"), || {
            views().last().is_some_and(|view| view.pointer(pointer) == Some(&value))
        });
    };
    shows("/sessions", json!([]));
    let session = home.session();
    session.prompt("/persist go");
    session.ask("Bash");
    // Old enough that nothing but an event can bring the next look.
    session.backdate("/status/since", 600);
    session.backdate("/active_at", 600);
    shows("/sessions/0/state", json!("waiting"));
    home.text(&["loop", "cancel", &session.id]);
    shows("/sessions/0/loop", json!(null));
    session.report("idle", 300_000, json!({}));
    shows("/sessions/0/state", json!("idle"));
    session.kill();
    shows("/sessions", json!([]));
    assert!(views().windows(2).all(|pair| pair[0] != pair[1]));
    watch.signal(Signal::INT);
    watch.finish().success();
}

#[test]
fn status_dir_has_a_safe_file_for_each_channel_while_it_is_kept_true() {
    let home = Home::new();
    home.user_config("[status]\ndir = '~/dots'");
    let folder = home.dir().join("dots");
    write(folder.join("mine.json"), r#"{"state":"of my own"}"#);
    write(
        folder.join("gone.json"),
        r#"{"state":"busy","source":"hook","since":"2020-01-01T00:00:00Z"}"#,
    );
    let tmux = Tmux::new(&home, "one");
    let long = "é".repeat(300);
    let sessions = ["api", "/a/b", "%2Fa%2Fb", &long].map(|name| tmux.channel(name).session());
    let watch = Running::start(home.command(BINARY).args(["status", "--watch"]), "");
    let files = || -> BTreeSet<String> {
        let names = std::fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name());
        names.map(|name| name.to_string_lossy().chars().take(20).collect()).collect()
    };
    let expected = ["api.json", "%2Fa%2Fb.json", "%252Fa%252Fb.json", &"é".repeat(20), "mine.json"];
    until("a file for each channel", || files() == expected.map(String::from).into());

    sessions[0].ask("Bash");
    tmux.run(&["rename-session", "-t", "api", "web"]);
    until("the rename", || folder.join("web.json").exists() && !folder.join("api.json").exists());
    let since = home.first_session()["since"].clone();
    let content: Value = serde_json::from_str(&read(folder.join("web.json"))).unwrap();
    assert_eq!(content, json!({ "state": "waiting", "source": "hook", "since": since }));

    let bar = Running::start(home.command(BINARY).args(["status", "--watch"]), "");
    until("a second watcher", || !bar.stdout().is_empty());
    watch.signal(Signal::STOP);
    bar.signal(Signal::TERM);
    bar.finish().success();
    assert!(folder.join("web.json").exists());

    watch.signal(Signal::CONT);
    watch.signal(Signal::TERM);
    watch.finish().success();
    assert_eq!(files(), ["mine.json".to_owned()].into());
}
