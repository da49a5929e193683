//! The cache hand-off in the real Claude Code.

use crate::support::*;

each_release_and_oldest!(
    an_idle_session_is_woken_once_and_clear_starts_from_the_note + oldest,
    clear_or_a_kill_leaves_no_sleeper + oldest,
    a_headless_run_is_neither_delayed_nor_changed + oldest,
    the_first_releases_registration_still_loops_and_wakes,
);

const NOTE: &str = "Aim: mend the lexer. Next: run the suite.";
const REQUEST: &str = "Write a hand-off note";

fn sleepers(lab: &Lab) -> Vec<u32> {
    lab.hooks_with("--sleeper")
}

fn an_idle_session_is_woken_once_and_clear_starts_from_the_note(release: Release) {
    let mut lab = Lab::installed(release, |request| match request.said() {
        said if said.contains(REQUEST) => Answer::bash("touch unattended"),
        _ if request.follows_tool() => Answer::text(NOTE),
        _ => Answer::text("thinking"),
    });
    lab.set_env("CC_HANDOFF_AFTER_SEC", "1");
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("[[CC_LOOP name=a rounds=2]] go");
    terminal.wait_for("hand-off saved");
    assert!(
        terminal.shows("ended (done) after 2 rounds") && terminal.shows("handoff.enable = false")
    );
    assert_contains(lab.model.request(3).said(), REQUEST);
    assert_contains(lab.model.request(4).said(), "Tools are off");
    assert!(!lab.project().join("unattended").exists());
    let log = lab.state().join("log.jsonl");
    until("the next sleeper to decline", || {
        read(&log).contains("already_woken") && sleepers(&lab).is_empty()
    });
    assert_eq!(lab.model.requests().len(), 4);

    terminal.submit("/clear");
    terminal.wait_for("starting from the hand-off note");
    terminal.submit("where were we?");
    assert_contains(lab.model.request_saying("where were we?").conversation(), NOTE);
}

fn clear_or_a_kill_leaves_no_sleeper(release: Release) {
    let lab = Lab::installed(release, |request| {
        Answer::text(format!("answer {}", request.number)).cached(50_000, "1h")
    });
    let terminal = lab.terminal(&[]);
    let idle_after = |prompt: &str, answer: &str| {
        terminal.submit(prompt);
        terminal.wait_for(answer);
        until("one sleeper", || sleepers(&lab).len() == 1);
    };
    idle_after("hello", "answer 1");
    terminal.submit("/clear");
    until("the sleeper to exit", || sleepers(&lab).is_empty());
    idle_after("hello again", "answer 2");
    terminal.kill();
    until("the sleeper to exit", || sleepers(&lab).is_empty());
    assert_eq!(lab.model.requests().len(), 2);
}

fn a_headless_run_is_neither_delayed_nor_changed(release: Release) {
    let mut lab = Lab::installed(release, |_| Answer::text("the real answer").cached(50_000, "1h"));
    for delay in ["1", "3000"] {
        lab.set_env("CC_HANDOFF_AFTER_SEC", delay);
        assert_eq!(lab.headless("hello", &[]).success(), "the real answer\n");
    }
    assert_eq!(lab.model.requests().len(), 2);
}

#[test]
fn rapid_stops_leave_one_sleeper() {
    let mut lab = Lab::installed(Release::NEW, |_| Answer::text("again").cached(50_000, "1h"));
    lab.set_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "0");
    let terminal = lab.terminal(&[]);
    terminal.submit("[[CC_LOOP name=a rounds=20]] go");
    terminal.wait_for("ended (done) after 20 rounds");
    until("one sleeper", || sleepers(&lab).len() == 1);
    terminal.kill();
    until("no sleeper", || sleepers(&lab).is_empty());
}

fn the_first_releases_registration_still_loops_and_wakes(release: Release) {
    let mut lab = Lab::new(release, |_| Answer::text(NOTE));
    let settings = include_str!("../fixtures/v1/settings.json");
    let settings =
        settings.replace("/home/user/.local/share/claude-hooks/bin/claude-hooks", BINARY);
    write(lab.claude_dir().join("settings.json"), settings);
    lab.set_env("CC_HANDOFF_AFTER_SEC", "1");
    let terminal = lab.terminal(&[]);
    terminal.submit("[[CC_LOOP name=a rounds=2]] go");
    terminal.wait_for("hand-off saved");
    assert!(terminal.shows("An older release registered these hooks"));
    assert!(terminal.shows("ended (done) after 2 rounds"));
    assert_eq!(terminal.count("handoff.enable = false"), 1);
}
