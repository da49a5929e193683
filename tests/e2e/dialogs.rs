//! Dialogs in a loop that is `away`.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release_and_oldest!(
    an_unanswered_dialog_or_question_is_declined + oldest,
    the_users_own_answer_wins + old,
    a_subagents_dialog_is_declined_at_once,
);

const AWAY: &str = "The user is away";

fn an_unanswered_dialog_or_question_is_declined(release: Release) {
    let options = ["A", "B"].map(|label| json!({ "label": label, "description": label }));
    let question = json!({ "question": "Which port?", "header": "Port", "options": options, "multiSelect": false });
    let ask = Answer::tool("AskUserQuestion", json!({ "questions": [question] }));
    let lab =
        Lab::installed(release, in_turn([Answer::bash("touch made"), ask, Answer::text(DONE)]));
    lab.user_config("[loop]\naway_after = 1");
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --away");
    terminal.wait_for("ended (done)");
    assert_contains(lab.model.request(2).said(), "Do not work around the denial");
    assert_contains(lab.model.request(3).said(), AWAY);
    assert_eq!(lab.loop_details("declined"), ["touch made", "Which port?"]);
    assert!(!lab.project().join("made").exists() && !terminal.shows("dialog will hold it"));
}

fn the_users_own_answer_wins(release: Release) {
    // The first outlasts its decliner, and the second ends its own.
    let slow = Answer::bash("touch begun; until test -f release; do sleep 0.1; done");
    let lab =
        Lab::installed(release, in_turn([slow, Answer::bash("touch made"), Answer::text(DONE)]));
    lab.user_config("[loop]\naway_after = 10");
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --away");
    until("a decliner", || lab.hooks_with("--decliner").len() == 1);
    terminal.answer("Do you want to proceed?", "Enter");
    until("its time to run out", || lab.hooks_with("--decliner").is_empty());
    lab.user_config("[loop]\naway_after = '1h'");
    lab.project_file("release", "");
    terminal.answer("Do you want to proceed?", "Enter");
    terminal.wait_for("ended (done)");
    until("no decliner", || lab.hooks_with("--decliner").is_empty());
    assert!(lab.project().join("made").exists() && lab.loop_details("declined").is_empty());
    assert_lacks(lab.model.request(3).conversation(), AWAY);
}

fn a_subagents_dialog_is_declined_at_once(release: Release) {
    let main = |request: &Request| match request.said() {
        said if said.contains("<task-notification>") => Answer::text(DONE),
        _ if request.follows_tool() => Answer::text("waiting for it"),
        _ => Answer::subagent(),
    };
    let subagent = in_turn([Answer::bash("touch made"), Answer::text("I was not allowed to")]);
    let lab = Lab::installed(release, with_subagent(main, subagent));
    lab.user_config("[loop]\naway_after = '1h'");
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --away");
    terminal.wait_for("ended (done)");
    assert!(lab.model.request_saying(AWAY).is_from_subagent());
    assert_eq!(lab.loop_details("declined"), ["touch made"]);
}

/// 2.1.220 refuses the call itself, and asks no hook.
#[test]
fn a_headless_run_is_declined_at_once() {
    let lab =
        Lab::installed(Release::NEW, in_turn([Answer::bash("touch made"), Answer::text(DONE)]));
    lab.user_config("[loop]\naway_after = '1h'");
    let run = lab.run(&["run", "go", "--away", "--", "--permission-mode", "default"]);
    assert_eq!(run.stderr.matches("round 1: declined: Bash: touch made").count(), 1, "{run:?}");
    assert_contains(lab.model.request(2).said(), AWAY);
}
