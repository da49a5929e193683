//! Being called, and being taken there.

use serde_json::json;

use crate::loops::{DONE, worker};
use crate::support::*;

each_release!(
    a_three_round_loop_gives_exactly_one_notice,
    only_a_dialog_that_is_left_open_gives_a_notice,
    jump_lands_on_the_right_window_of_two,
    the_trust_dialog_and_ctrl_z_show_as_waiting,
    run_sends_one_notice_and_prints_its_report,
);

/// Has tmux copy all that Claude Code writes to its terminal, and gives a reader for that.
fn record_output(lab: &Lab, terminal: &Terminal) -> impl Fn() -> String + use<> {
    let file = write(lab.root().join("output"), "");
    terminal.tmux(&["pipe-pane", &format!("cat > {}", file.display())]);
    move || String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into()
}

fn a_three_round_loop_gives_exactly_one_notice(release: Release) {
    let lab = Lab::installed(
        release,
        worker(|round| Answer::text(if round < 3 { "more" } else { DONE })),
    );
    lab.collect_notices("");
    let again = read(lab.claude_dir().join("settings.json")).replace("\"user\"", "\"managed\"");
    let terminal =
        lab.terminal(&["--settings", lab.project_file("again.json", again).to_str().unwrap()]);
    let output = record_output(&lab, &terminal);
    terminal.submit("/persist mend it");
    terminal.wait_for("ended (done) after 3 rounds");
    until("the terminal's notification", || {
        output().contains("\x1b]9;Claimed, but not verified. Loop \"mend-it\" ended (done)")
    });
    terminal.exit();
    let [notice] = &lab.notices()[..] else { panic!("{:?}", lab.notices()) };
    assert_eq!([&notice["event"], &notice["channel"]], ["loop_ended", "work"]);
    assert_eq!(output().matches("\x1b]9;Claimed").count(), 1);
}

#[test]
fn a_login_error_reaches_the_terminal_with_claude_codes_idle_notification() {
    let lab = Lab::installed(Release::NEW, |_| Answer::error(401));
    let preferences = lab.dir().join(".claude.json");
    write(
        &preferences,
        read(&preferences).replacen('{', "{\"messageIdleNotifThresholdMs\":2000,", 1),
    );
    let terminal = lab.terminal(&[]);
    let output = record_output(&lab, &terminal);
    terminal.submit("/persist go");
    until("the terminal's notification", || {
        output().contains("\x1b]9;Loop \"go\" paused (api_error)")
    });
}

fn only_a_dialog_that_is_left_open_gives_a_notice(release: Release) {
    let slow = Answer::bash("touch begun; until test -f release; do sleep 0.1; done");
    let lab =
        Lab::installed(release, in_turn([slow, Answer::bash("touch made"), Answer::text("ok")]));
    lab.collect_notices("notify.after = 10");
    let terminal = lab.terminal(&[]);
    terminal.submit("hello");
    terminal.answer("Do you want to proceed?", "Enter");
    assert!(lab.notices().is_empty());

    lab.collect_notices("notify.after = 1");
    lab.project_file("release", "");
    let notices =
        until_some("a notice", || Some(lab.notices()).filter(|notices| !notices.is_empty()));
    let [notice] = &notices[..] else { panic!("{notices:?}") };
    assert_eq!(
        [&notice["title"], &notice["message"]],
        ["Claude Code waits in project (work:0)", "Needs permission: Bash touch made"]
    );
}

fn jump_lands_on_the_right_window_of_two(release: Release) {
    let lab = Lab::installed(release, |_| Answer::bash("touch made"));
    let terminal = lab.terminal(&[]);
    terminal.tmux(&["new-window", "-d", "claude", "--permission-mode", "default", "second"]);
    until("the second to wait", || lab.states() == ["waiting permission", "idle"]);
    let shown = || terminal.tmux(&["list-clients", "-F", "#S:#I"]).trim().to_owned();

    // The user is in another tmux session, with the manual's key binding.
    let binding = include_str!("../../docs/status.md")
        .lines()
        .find(|line| line.starts_with("bind j"))
        .unwrap();
    terminal.tmux(&["source-file", lab.project_file("tmux.conf", binding).to_str().unwrap()]);
    terminal.tmux(&["new-session", "-d", "-s", "mail", "sleep", "900"]);
    let user = Tmux::new(&lab, "user");
    user.run(&[
        "new-session",
        "-d",
        "env",
        "-u",
        "TMUX",
        "tmux",
        "-S",
        terminal.socket.to_str().unwrap(),
        "attach",
        "-t",
        "mail",
    ]);
    until("the user to attach", || shown() == "mail:0");
    user.run(&["send-keys", "C-b", "j"]);
    until("the jump", || shown() == "work:1");
    lab.text(&["jump", "work:0"]);
    assert_eq!(shown(), "work:0");
    terminal.tmux(&["kill-window", "-t", "work:1"]);
    until("the second to exit", || lab.states().len() == 1);
}

fn the_trust_dialog_and_ctrl_z_show_as_waiting(release: Release) {
    let gate = Gate::new();
    let lab = Lab::installed(release, in_turn([Answer::text("ok").held(&gate)]));
    let tmux = Tmux::new(&lab, "default");
    tmux.run(&[
        "new-session",
        "-d",
        "-x",
        "120",
        "-y",
        "50",
        "-c",
        lab.bin().to_str().unwrap(),
        "claude",
    ]);
    until("the trust dialog to show", || lab.states() == ["waiting dialog"]);

    tmux.run(&["respawn-pane", "-k", "-c", lab.project().to_str().unwrap(), "bash", "--norc"]);
    tmux.run(&["send-keys", "claude --permission-mode default hello", "Enter"]);
    gate.reached();
    tmux.run(&["send-keys", "C-z"]);
    until("the suspension to show", || lab.states() == ["waiting suspended"]);
    signal(lab.first_session()["pid"].as_u64().unwrap() as u32, Signal::KILL);
}

#[test]
fn run_sends_a_notice_with_the_cause_when_a_round_cannot_be_saved() {
    let spoil = Answer::bash("cd ~/.local/state/claude-hooks/loops/* && mkdir seen");
    let lab = Lab::new(Release::NEW, in_turn([spoil, Answer::text("more")]));
    lab.collect_notices("");
    let run = lab.run(&["run", "go", "--", "--allowedTools", "Bash"]);
    assert_contains(&run.stderr, "cannot write in");
    let [notice] = &lab.notices()[..] else { panic!("{:?}", lab.notices()) };
    assert_contains(notice["message"].as_str().unwrap(), "cannot write in");
}

fn run_sends_one_notice_and_prints_its_report(release: Release) {
    let answers = [
        Answer::error(529),
        Answer::bash("touch made"),
        Answer::text(DONE).usage(json!({ "input_tokens": 100_000 })),
    ];
    let lab = Lab::new(release, in_turn(answers));
    lab.collect_notices("loop.retry_after = 1");
    let run = lab.run(&["run", "go", "--away", "--json", "--", "--allowedTools", "Bash"]);
    assert_contains(&run.stderr, "Files       1 changed");
    let report = run.json();
    assert_eq!(
        (&report["reason"], &report["changes"]["files"][0]["path"]),
        (&json!("done"), &json!("made"))
    );
    assert!(report["agent_cost_usd"].as_f64() > Some(0.1));
    assert_eq!(
        lab.notices().iter().map(|notice| &notice["event"]).collect::<Vec<_>>(),
        ["loop_ended"]
    );
}
