//! Taking back a round that the user has interrupted.

use crate::support::*;

#[test]
fn the_user_presses_esc_and_undoes_the_round_at_a_terminal() {
    let gate = Gate::new();
    let wreck = "echo build > .gitignore; echo broken > sum.py; rm notes; touch scratch.py";
    let lab = Lab::installed(
        Release::NEW,
        in_turn([Answer::bash(wreck), Answer::text("Next…").held(&gate)]),
    );
    lab.sh("echo .env > .gitignore; echo sound > sum.py; git add .; git commit -qm a; echo mine | tee .env notes");
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist mend the sum");
    gate.reached();
    terminal.interrupt();
    until("the checkpoint", || lab.loop_decisions().contains(&"checkpoint".into()));

    terminal.tmux(&[
        "new-window",
        "-c",
        lab.project().to_str().unwrap(),
        "claude-hooks loop undo; cat",
    ]);
    let screen = || terminal.tmux(&["capture-pane", "-p"]);
    until("the question", || screen().contains("Go ahead? [y/N]"));
    assert_eq!(lab.sh("cat sum.py"), "broken\n");
    terminal.tmux(&["send-keys", "y", "Enter"]);
    until("the undo", || screen().contains("Done."));
    println!("{}", screen());
    assert_eq!(
        lab.sh("cat sum.py notes .env; git status --short"),
        "sound\nmine\nmine\n?? notes\n"
    );
}
