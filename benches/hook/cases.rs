//! What is timed, and the state that each case needs.

use std::path::Path;

use serde_json::{Value, json};

use crate::PROGRAMS;
use crate::support::{Home, Running, Session, answer_line, uuid, write};

const EMPTY: &str = "Empty static C program";

pub struct Case {
    pub name: String,
    pub compared_to: String,
    pub home: Home,
    pub words: Vec<String>,
    /// Brings the session to the right state for this run, and gives the input.
    pub prepare: Box<dyn Fn(usize) -> String>,
    /// A slow case takes part only in every so many runs.
    pub every: usize,
}

impl Case {
    fn program(name: &str, home: &Home, words: &[&str]) -> Self {
        let event = tool_result(&Session::new(home), 0).to_string();
        Self {
            name: name.into(),
            compared_to: EMPTY.into(),
            home: home.clone(),
            words: words.iter().map(|&word| word.into()).collect(),
            prepare: Box::new(move |_| event.clone()),
            every: 1,
        }
    }

    fn hook(
        name: &str,
        session: Session,
        event: impl Fn(&Session, usize) -> Value + 'static,
    ) -> Self {
        let case =
            Self::program(name, &session.home, &[session.home.binary.to_str().unwrap(), "hook"]);
        Self { prepare: Box::new(move |run| event(&session, run).to_string()), ..case }
    }

    fn against(self, other: &str) -> Self {
        Self { compared_to: other.into(), ..self }
    }

    fn slow(self) -> Self {
        Self { every: 10, ..self }
    }
}

/// What any hook is measured against.
pub fn yardsticks(home: &Home, empty: &Path) -> Vec<Case> {
    let python = home.sh("python3 -c 'import sys; print(sys.executable)'");
    vec![
        Case::program(EMPTY, home, &[empty.to_str().unwrap()]),
        Case::program(
            "Minimal Python hook",
            home,
            &[python.trim(), &format!("{PROGRAMS}/hook.py")],
        )
        .slow(),
        Case::program(
            "Minimal shell and jq hook",
            home,
            &["/bin/sh", &format!("{PROGRAMS}/hook.sh")],
        )
        .slow(),
    ]
}

pub fn of(binary: &Path) -> Vec<Case> {
    let home = &outside_git(binary);
    let mut cases = vec![
        tool_event("Tool event that changes nothing", home, 0),
        tool_event("The same, with a config file", &configured(new_home(binary)), 0),
        tool_event_in_loop("PreToolUse", with_transcript(home, 1 << 30)),
        tool_event_in_loop("PostToolUse", with_transcript(home, 1 << 30)),
    ];
    let ended = [1, 10_000].map(|count| with_ended_loops(outside_git(binary), count));
    let stored = [1, 10_000].map(|count| with_snapshots_and_notes(outside_git(binary), count));
    for (command, [lonely, crowded], crowd) in [
        ("loop status", &ended, "ended loops"),
        ("loop log an-old-task", &ended, "ended loops"),
        ("snapshot show", &stored, "sessions"),
        ("handoff show", &stored, "sessions"),
    ] {
        let words: Vec<&str> = binary.to_str().into_iter().chain(command.split(' ')).collect();
        let plain = Case::program(&format!("`{command}`"), lonely, &words);
        let name = format!("`{command}`, 10,000 {crowd}");
        let variant = Case::program(&name, crowded, &words).against(&plain.name);
        cases.extend([plain, variant.slow()]);
    }
    for turn_event in [prompt, stop, stop_in_loop] {
        let plain = turn_event(with_transcript(home, 0));
        let variant = |what: &str, session| Case {
            name: format!("{}, {what}", plain.name),
            ..turn_event(session).against(&plain.name)
        };
        let variants = [
            variant("10,000 old sessions", with_transcript(&ended[1], 0)),
            variant("1 GB transcript", with_transcript(home, 1 << 30)),
        ];
        cases.push(plain);
        cases.extend(variants);
    }
    cases.push(tool_event("1 MiB tool result", home, 1 << 20));
    cases.push(tool_event("10 MiB tool result", home, 10 << 20).against("1 MiB tool result"));
    cases.extend(pre_compact(new_home(binary)));
    cases
}

fn new_home(binary: &Path) -> Home {
    let mut home = Home::new();
    home.binary = binary.into();
    home
}

/// A loop's checkpoint is git's time and not the hook's, and has a benchmark of its own.
fn outside_git(binary: &Path) -> Home {
    let home = new_home(binary);
    home.sh("rm -r .git");
    home
}

fn tool_result(session: &Session, bytes: usize) -> Value {
    let stdout = "one line of a tool's \"output\"\n".repeat(bytes / 32);
    let fields = json!({ "tool_name": "Bash", "tool_input": { "command": "ls" }, "tool_response": { "stdout": stdout } });
    session.event("PostToolUse", fields)
}

fn tool_event(name: &str, home: &Home, bytes: usize) -> Case {
    let session = home.session();
    session.prompt("hello");
    session.tool("Bash", json!({}));
    Case::hook(name, session, move |session, _| tool_result(session, bytes))
}

/// Each call follows an answer that is not counted yet.
fn tool_event_in_loop(event: &'static str, session: Session) -> Case {
    session.prompt("/persist fix the parser --budget 900M");
    Case::hook(
        &format!("{event} in a loop with a budget, 1 GB transcript"),
        session,
        move |session, run| {
            session.append_transcript(&json!({ "type": "user", "message": "x".repeat(2000) }));
            session.spend(50_000);
            let fields = json!({ "tool_name": "Bash", "tool_input": { "command": format!("ls {run}") }, "tool_response": "a" });
            session.event(event, fields)
        },
    )
}

fn prompt(session: Session) -> Case {
    Case::hook("Prompt", session, |session, _| {
        session.stop("hi");
        session
            .event("UserPromptSubmit", json!({ "prompt": "fix the parser", "prompt_id": uuid() }))
    })
}

fn stop(session: Session) -> Case {
    Case::hook("Stop", session, |session, _| {
        session.prompt("fix the parser");
        session.event("Stop", json!({ "last_assistant_message": "Fixed." }))
    })
}

fn stop_in_loop(session: Session) -> Case {
    Case::hook("Stop in a loop", session, |session, run| {
        if run % 50 == 0 {
            session.prompt("/persist fix the parser --criteria \"tests pass\"");
        }
        session.tool("Bash", json!({ "command": uuid() }));
        session.append_transcript(&answer_line(50_000, "1h", 0));
        session.spend(50_000);
        session.event("Stop", json!({ "last_assistant_message": "More to do." }))
    })
}

/// A session whose transcript has `skipped` bytes before an ordinary ending.
fn with_transcript(home: &Home, skipped: u64) -> Session {
    let session = home.session();
    let file = std::fs::File::create(write(session.transcript(), "")).unwrap();
    file.set_len(skipped).unwrap();
    for _ in 0..100 {
        let question = json!({ "type": "user", "timestamp": jiff::Timestamp::now(), "message": "x".repeat(2000) });
        session.append_transcript(&question);
        session.append_transcript(&answer_line(50_000, "1h", 0));
    }
    session
}

fn configured(home: Home) -> Home {
    home.system_config("locked = ['trust']\n[loop]\nenable = true\nhard_max = 100\n[handoff]\nafter = '45m'\n[trust]\nproject_commands = false\n");
    home
}

/// Each in a session of its own, and all of one name.
fn with_ended_loops(home: Home, count: usize) -> Home {
    let model = home.session();
    model.prompt("/persist an old task");
    model.work("[[LOOP_DONE]]");
    model.end("other");
    let loop_id = home.last_loop()["id"].as_str().unwrap().to_owned();
    multiply(&home, &model.id, &loop_id, count);
    // With a loop to show, `loop status` also looks up the time zone.
    home.session().prompt("/persist a task that is paused");
    home.sh("sync");
    home
}

fn with_snapshots_and_notes(home: Home, count: usize) -> Home {
    home.user_config("[handoff]\nafter = 1");
    let model = home.session();
    model.send("PreCompact", json!({ "trigger": "auto" }));
    model.prompt("hello");
    model.stop("hi");
    let stop = model.event("Stop", json!({})).to_string();
    Running::start(&mut model.command(&["--sleeper"]), stop).finish().failure(2);
    model.wake("write");
    model.stop("Aim: mend the lexer.");
    model.end("other");
    multiply(&home, &model.id, "no-id", count);
    home.sh("sync");
    home
}

/// Copies a session's files and its loop's under new ids, until there are `count` of each.
fn multiply(home: &Home, session_id: &str, loop_id: &str, count: usize) {
    let paths = home.sh(&format!("find {} -type f", home.state().display()));
    let paths = paths.lines().filter(|path| path.contains(session_id) || path.contains(loop_id));
    let text = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into();
    let files: Vec<(&str, String)> = paths.map(|path| (path, text(path))).collect();
    for id in std::iter::repeat_with(uuid).take(count - 1) {
        let rename = |text: &str| text.replace(session_id, &id).replace(loop_id, &id[24..]);
        files.iter().for_each(|(path, content)| drop(write(rename(path), rename(content))));
    }
}

fn pre_compact(home: Home) -> [Case; 2] {
    let file = |number: usize| format!("src/{}/{number}.txt", number % 40);
    (0..2000).for_each(|number| drop(home.project_file(&file(number), format!("{number}\n"))));
    // Older than the index, or git would read every file again on every run.
    home.sh("find src -type f | xargs touch -d '1 hour ago'; git add . && git commit -qm files");
    (0..50).for_each(|number| drop(home.project_file(&file(number), "changed\n")));
    let git = home.sh("command -v git");
    let session = with_transcript(&home, 0);
    let event = |session: &Session, _| session.event("PreCompact", json!({ "trigger": "auto" }));
    [
        Case::program("git status", &home, &[git.trim(), "status"]),
        Case::hook("PreCompact, 2,000 files, 50 dirty", session, event).against("git status"),
    ]
}
