//! Where a loop goes, in the real Claude Code.

use serde_json::{Value, json};

use crate::loops::{DONE, held_in_round_two, until_transcript_holds, worker};
use crate::support::*;

each_release!(
    it_follows_a_plan_accepted_with_a_cleared_context,
    it_follows_to_the_background + old,
    resume_takes_it_up_after_clear,
    it_stays_with_the_original_of_a_branch_or_a_fork + old,
    a_rewind_to_before_its_start_pauses_it,
    run_takes_up_a_stored_loop_with_its_check,
    a_loop_of_format_1_goes_on_to_its_end,
    a_removed_state_folder_is_named,
);

const BLOCKED: &str = "[[LOOP_BLOCKED which branch?]]";

/// Asks for help in round 2, and claims from then on.
fn blocked_in_round_two(release: Release) -> (Lab, Terminal) {
    let lab = Lab::installed(release, |request| match request.number {
        1 => Answer::text("more to do"),
        2 => Answer::text(BLOCKED),
        _ => Answer::text(DONE),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --check 'echo ran > checked'");
    terminal.wait_for("the agent needs you");
    (lab, terminal)
}

/// The one loop has moved once, and was then proved done.
#[track_caller]
fn assert_done_after_a_move(lab: &Lab, continuations: u32) {
    until("the loop to end", || lab.loop_state() == "ended done");
    let decisions = lab.loop_decisions();
    assert_eq!(decisions.iter().filter(|it| *it == "moved").count(), 1, "{decisions:?}");
    assert_eq!(decisions[decisions.len() - 2], "check passed");
    assert_eq!(lab.json(&["loop", "status", "--all"]).as_array().unwrap().len(), 1);
    assert_eq!(lab.last_loop()["continuations"], continuations);
}

fn it_follows_a_plan_accepted_with_a_cleared_context(release: Release) {
    let lab = Lab::installed(release, |request| match request.number {
        1 => Answer::text("thinking"),
        2 => {
            let asked = request.body.to_string();
            let mut words = asked.split([' ', '`']).filter_map(|word| word.split_once(".md"));
            let (plan, _) = words.find(|(path, _)| path.contains("/plans/")).unwrap();
            Answer::tool(
                "Write",
                json!({ "file_path": format!("{plan}.md"), "content": "# Plan\nDo it" }),
            )
        }
        3 => Answer::tool("ExitPlanMode", json!({})),
        4 => Answer::text("more to do"),
        _ => Answer::text(DONE),
    });
    lab.project_file(".claude/settings.json", r#"{"showClearContextOnPlanAccept":true}"#);
    let terminal = lab.terminal(&["--permission-mode", "plan"]);
    terminal.submit("/persist go --check true");
    terminal.answer("Yes, clear context", "Enter");
    terminal.wait_for("ended (done) after 3 rounds");
    assert!(terminal.shows("goes on here: round 2"));
    assert_contains(lab.model.request(4).conversation(), "Task: go");
    assert_done_after_a_move(&lab, 2);
}

/// Ends the background sessions of one home, and their daemon.
struct Daemon<'a>(&'a Lab);

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        self.0.launch(&["claude", "daemon", "stop", "--any"]);
    }
}

fn it_follows_to_the_background(release: Release) {
    for with_arrow_key in [false, true] {
        let (lab, gate) = held_in_round_two(release);
        let _daemon = Daemon(&lab);
        let terminal = lab.terminal(&[]);
        terminal.submit("/persist go --check true");
        gate.reached();
        until_transcript_holds(&lab, "more to do");
        if with_arrow_key {
            until("the session to move", || {
                terminal.press(&["Left"]);
                terminal.shows("moved to the background")
            });
        } else {
            terminal.submit("/bg");
        }
        assert_done_after_a_move(&lab, 2);
    }
}

fn resume_takes_it_up_after_clear(release: Release) {
    let (lab, terminal) = blocked_in_round_two(release);
    terminal.submit("/clear");
    terminal.wait_for("/persist resume takes it up here");
    assert_eq!(lab.loop_state(), "ended cleared");
    terminal.submit("/persist resume");
    terminal.wait_for("resumed: round 2");
    terminal.submit("continue");
    assert_done_after_a_move(&lab, 1);
    assert_contains(lab.model.request(3).said(), "Task: go");
}

fn it_stays_with_the_original_of_a_branch_or_a_fork(release: Release) {
    const STAYS: &str = "stays with the original session. /persist resume moves it here";
    let (lab, terminal) = blocked_in_round_two(release);
    let original = lab.last_loop()["session_id"].clone();
    for flags in [&["--resume", original.as_str().unwrap()][..], &["--continue"]] {
        lab.terminal(&[flags, &["--fork-session"]].concat()).wait_for(STAYS);
    }
    terminal.submit("/branch");
    terminal.wait_for(STAYS);
    terminal.submit("a side question");
    terminal.wait_for("All done.");
    assert_eq!(
        (lab.loop_state(), &lab.last_loop()["session_id"]),
        ("paused blocked".into(), &original)
    );
    terminal.submit("/persist resume");
    terminal.wait_for("resumed: round 2");
    terminal.submit("continue");
    assert_done_after_a_move(&lab, 1);
}

fn a_rewind_to_before_its_start_pauses_it(release: Release) {
    for (prompts_back, state) in [(2, "paused interrupted"), (1, "ended done")] {
        let gate = Gate::new();
        let held = gate.clone();
        let lab = Lab::installed(release, move |request| match request.number {
            1 => Answer::text("hello there"),
            2 | 3 => Answer::text(BLOCKED),
            _ => Answer::text(DONE).held(&held),
        });
        let terminal = lab.terminal(&[]);
        for (prompt, answer, times) in [
            ("hello", "hello there", 1),
            ("/persist go", "needs you", 1),
            ("trunk", "needs you", 2),
        ] {
            terminal.submit(prompt);
            until(answer, || terminal.count(answer) == times);
        }
        terminal.submit("/rewind");
        terminal.wait_for("(current)");
        for chosen in ["trunk", "/persist go"].iter().take(prompts_back) {
            let before = terminal.count(&format!("❯ {chosen}"));
            terminal.press(&["Up"]);
            until("the choice to move", || terminal.count(&format!("❯ {chosen}")) > before);
        }
        terminal.press(&["Enter"]);
        terminal.wait_for("Restore conversation");
        terminal.press(&["Enter"]);
        until("the rewind", || !terminal.shows("Restore conversation"));
        terminal.submit("something else");
        until_transcript_holds(&lab, "\"content\":\"something else\"");
        gate.open();
        until("the loop to halt", || lab.loop_state() != "active");
        assert_eq!(lab.loop_state(), state);
        terminal.wait_for(if prompts_back == 2 { "you rewound" } else { "ended (done)" });
        assert_eq!(lab.model.request(4).conversation().contains("Task: go"), prompts_back == 1);
    }
}

fn run_takes_up_a_stored_loop_with_its_check(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::text(BLOCKED),
        _ => Answer::text(DONE),
    });
    let paused = lab.run(&["run", "fix", "--check", "test -e fixed", "--max", "1"]).failure(4);
    let field = |name: &str| lab.last_loop()[name].as_str().unwrap().to_owned();
    let (id, session) = (field("id"), field("session_id"));
    assert_contains(paused, &format!("`claude-hooks run --resume {id} \"YOUR ANSWER\"`"));

    let at_max = lab.run(&["run", "continue", "--", "--resume", &session]).failure(3);
    assert_contains(at_max, &format!("run --resume {id} --max 20"));
    lab.project_file("fixed", "");
    let mut elsewhere = lab.command(BINARY);
    elsewhere.current_dir("/").args(["run", "--resume", "fix", "--max", "1", "use trunk"]);
    assert_contains(run(&mut elsewhere, "").success(), "All done.");
    assert_eq!((field("id"), field("session_id")), (id, session.clone()));
    let last = lab.model.requests().pop().unwrap();
    assert!(last.conversation().contains("which branch?") && last.said().contains("use trunk"));

    lab.run(&["run", "again", "--check", "false", "--max", "1"]).failure(3);
    let other = lab.run(&["run", "another task", "--", "--resume", &field("session_id")]);
    assert_contains(&other.stderr, "It replaces \"again\"");
    other.success();
}

fn a_loop_of_format_1_goes_on_to_its_end(release: Release) {
    let lab = Lab::installed(release, worker(|_| Answer::text("more to do")));
    lab.model.on(Kind::Review, |_| Answer::structured(verdict(true, "no panics now")));
    let session = uuid();
    let mut old: Value = serde_json::from_str(include_str!("../fixtures/v1/loop.json")).unwrap();
    (old["session_id"], old["workspace_root"]) = (json!(session), json!(lab.project()));
    write(lab.state().join(format!("sessions/{session}/loop.json")), old.to_string());
    let terminal = lab.terminal(&["--session-id", &session]);
    terminal.wait_for("which grammar?");
    terminal.submit("continue");
    terminal.wait_for("ended (done) after 3 rounds");
    assert_eq!(
        lab.loop_decisions()[7..],
        ["paused blocked", "resume blocked", "check passed", "review met", "ended done"]
    );
}

fn a_removed_state_folder_is_named(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::installed(release, move |_| Answer::text("more to do").held(&held));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    until_transcript_holds(&lab, "To stop:");
    std::fs::remove_dir_all(lab.state()).unwrap();
    gate.open();
    terminal.wait_for("have been removed");
}
