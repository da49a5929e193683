//! `docs/guide.md`, followed from top to bottom.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

const GUIDE: &str = include_str!("../../docs/guide.md");

/// The guide's code blocks, each with its language.
fn blocks() -> impl Iterator<Item = (&'static str, &'static str)> {
    GUIDE.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Times and counts differ from run to run, and wrapping from screen to screen.
fn without_figures(text: &str) -> String {
    text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

/// Says too early that it is done, and in the night meets an outage and has a question.
fn agent() -> impl FnMut(&Request) -> Answer + Send + 'static {
    let read = |file: &str| Answer::tool("Read", json!({ "file_path": file }));
    let edit = |file: &str, old: &str, new: &str| {
        Answer::tool("Edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
    };
    let write = |file: &str, content: &str| {
        Answer::tool("Write", json!({ "file_path": file, "content": content }))
    };
    in_turn([
        Answer::text(DONE),
        read("greet.sh"),
        edit("greet.sh", "Hello", "\"Hello, $1\""),
        Answer::bash("sh test.sh"),
        Answer::text(DONE),
        read("PLAN.md"),
        read("greet.sh"),
        edit("greet.sh", "$1", "${1:-stranger}"),
        write("tests/stranger.sh", "sh greet.sh | grep stranger\n"),
        edit("PLAN.md", "[ ] Greet", "[x] Greet"),
        Answer::text("The first item is done."),
        Answer::error(529),
        Answer::bash("echo It greets. > README.md"),
        edit("PLAN.md", "[ ]", "[x]"),
        Answer::text("Both done.\n[[LOOP_DONE]]"),
        Answer::text("[[LOOP_BLOCKED Which language?]]"),
        Answer::bash("echo 'echo Bonjour' > saluer.sh"),
        Answer::text(DONE),
    ])
}

/// An empty folder, and no `claude-hooks` on the PATH until the guide has installed it.
fn newcomer() -> Lab {
    let mut lab = Lab::new(Release::NEW, agent());
    lab.sh("rm -r .git ../bin/claude-hooks");
    let path = lab.sh(r#"printf %s "$HOME/.local/bin:$PATH""#);
    lab.set_env("PATH", path);
    // The binary under test stands in for a release build.
    lab.script(
        "cargo",
        &format!(r#"[ "$1 $2 $3" = "run --release --" ] && shift 3 && exec '{BINARY}' "$@""#),
    );
    // With no systemd to start it, `job add` starts the worker itself.
    lab.script("systemctl", r#"[ "$2" != start ]"#);
    lab.script("loginctl", "");
    lab
}

#[test]
fn its_commands_work_and_print_what_it_shows() {
    let lab = newcomer();
    if !lab.has_sandbox() {
        return;
    }
    let mut terminal: Option<Terminal> = None;
    let mut printed = String::new();
    for (language, block) in blocks() {
        match (language, block.strip_prefix("claude ")) {
            ("sh", Some(flags)) => {
                let flags = lab.sh(&format!(r"printf '%s\n' {flags}"));
                terminal = Some(lab.terminal(&flags.lines().collect::<Vec<_>>()));
            }
            ("sh", None) => {
                if block.contains("uninstall") {
                    terminal.take().unwrap().exit();
                }
                printed = lab.sh(&format!("set -e\n{block}"));
                println!("{printed}");
                until("the jobs", || !lab.state().join("queued-work/work").exists());
            }
            ("toml", _) => _ = lab.user_config(&format!("loop.retry_after = 1\n{block}")),
            ("", _) => {
                let terminal = terminal.as_ref().unwrap();
                let endings = terminal.count("ended (done)");
                terminal.submit(block.trim());
                until("a loop's last line", || terminal.count("ended (done)") > endings);
                // Claude Code shows a diff beside the conversation.
                printed = terminal
                    .screen()
                    .lines()
                    .flat_map(|line| [line.split('│').next().unwrap(), "\n"])
                    .collect();
            }
            ("text", _) => {
                for line in block.lines() {
                    let is_shown = without_figures(&printed).contains(&without_figures(line));
                    assert!(is_shown, "the guide shows {line:?}, which is not in:\n{printed}");
                }
            }
            _ => panic!("nothing runs this block of the guide:\n{block}"),
        }
    }

    assert_eq!(lab.job_state("translate-the-greeting"), "dropped done");
    assert_eq!(lab.sh("cat README.md; grep -c '\\[x]' PLAN.md"), "It greets.\n2\n");
    assert_eq!(lab.sh("sh greet.sh"), "Hello, stranger\n");
    assert!(!lab.dir().join(".local/bin/claude-hooks").exists());
}
