//! API errors and usage limits, in the terminal and under `run`.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release!(
    a_passing_error_is_retried_and_spends_no_round,
    a_cancel_calls_the_retry_off_and_a_resume_brings_it_forward,
    a_resume_from_another_terminal_wakes_a_blocked_session,
    run_waits_out_an_outage_only_when_away + old,
    run_goes_back_to_its_worktree_after_an_outage + old,
    an_outage_of_the_reviewer_is_retried,
);

const QUICK: &str = "[loop]\nretry_after = 1";

fn a_passing_error_is_retried_and_spends_no_round(release: Release) {
    let answers = [Answer::error(529), Answer::error(429), Answer::error(408), Answer::text(DONE)];
    let lab = Lab::installed(release, in_turn(answers));
    lab.user_config(QUICK);
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist mend the parser");
    terminal.wait_for("ended (done) after 1 round");
    assert_eq!(lab.loop_details("paused"), ["server_error", "rate_limit", "unknown"]);
    assert_contains(lab.model.request(4).said(), "An API error cut you off");
    assert_eq!(lab.model.requests().len(), 4);
}

fn a_cancel_calls_the_retry_off_and_a_resume_brings_it_forward(release: Release) {
    let lab = Lab::installed(release, |_| Answer::error(500));
    lab.user_config("[loop]\nretry_after = '20m'");
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    let awaits_retry = || lab.states() == ["busy retry"] && lab.hooks_with("--sleeper").len() == 1;
    until("a retry to be planned", awaits_retry);
    terminal.submit("/persist status");
    terminal.wait_for("It tries again at");

    assert_contains(lab.text(&["loop", "resume", "go"]), "It goes on now.");
    lab.model.request(2);
    until("the next retry to be planned", || {
        lab.loop_details("retry").len() == 2 && awaits_retry()
    });
    lab.text(&["loop", "cancel", "go"]);
    until("the sleeper to exit", || lab.hooks_with("--sleeper").is_empty());
    assert_eq!((lab.states(), lab.model.requests().len()), (vec!["waiting api_error".into()], 2));
}

fn a_resume_from_another_terminal_wakes_a_blocked_session(release: Release) {
    let blocked = || Answer::text("[[LOOP_BLOCKED the database is down]]");
    let lab = Lab::installed(release, in_turn([blocked(), blocked(), Answer::text(DONE)]));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist migrate the orders");
    terminal.wait_for("paused (blocked)");
    let has_sleeper = || read(lab.first_live_record()).contains("\"sleeper\":{");
    until("the sleeper to register", has_sleeper);
    assert_contains(lab.text(&["loop", "resume", "migrate-the-orders"]), "It goes on now.");
    assert_contains(lab.model.request(2).said(), "Task: migrate the orders");

    until("the second pause", || terminal.count("paused (blocked)") == 2 && has_sleeper());
    terminal.submit("/persist resume");
    terminal.wait_for("ended (done) after 1 round");
}

#[test]
fn a_usage_limit_is_left_to_claude_code_and_needs_nobody() {
    let mut lab = Lab::installed(Release::NEW, |_| Answer::usage_limit(5 * 3600));
    lab.subscribe("default_claude_max_5x");
    let terminal = lab.terminal(&[]);
    terminal.submit("with no loop");
    until("the wait to show", || lab.states() == ["busy retry"]);
    terminal.submit("/persist go");
    let minutes_to_retry = until_some("a retry to be planned", || {
        let at: jiff::Timestamp = lab.last_loop()["retry_at"].as_str()?.parse().unwrap();
        Some(at.duration_since(jiff::Timestamp::now()).as_mins())
    });
    assert!((301..=303).contains(&minutes_to_retry), "{minutes_to_retry}");
}

#[test]
fn the_old_releases_menu_at_a_usage_limit_holds_the_retry_and_shows_as_waiting() {
    let mut lab =
        Lab::installed(Release::OLD, in_turn([Answer::usage_limit(60), Answer::text(DONE)]));
    lab.subscribe("default_claude_max_5x");
    lab.user_config(QUICK);
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    terminal.wait_for("Stop and wait for limit to reset");
    until("the sleeper to fire", || {
        lab.loop_details("retry").len() == 1 && lab.hooks_with("--sleeper").is_empty()
    });
    assert_eq!((lab.states(), lab.model.requests().len()), (vec!["waiting dialog".into()], 1));
    terminal.answer("Stop and wait for limit to reset", "Enter");
    terminal.wait_for("ended (done)");
}

fn run_waits_out_an_outage_only_when_away(release: Release) {
    let mut lab = Lab::new(release, |request| match request.number {
        1 | 2 => Answer::error(529),
        3 => Answer::usage_limit(2),
        4 => Answer::text(DONE),
        _ => Answer::error(401),
    });
    lab.subscribe("default_claude_max_5x");
    lab.user_config(QUICK);
    let stderr = lab.run(&["run", "mend the parser", "--name", "parser"]).failure(4);
    assert_contains(stderr, "`claude-hooks run --resume");

    let run = lab.run(&["run", "--resume", "parser", "--away"]);
    assert_eq!(run.stderr.matches("round 1: retry: at ").count(), 2, "{}", run.stderr);
    assert_contains(&run.stderr, "after a usage limit");
    assert_eq!(run.success(), "All done.\n");
    assert_eq!(lab.last_loop()["continuations"], 0);
    assert_contains(lab.model.request(4).conversation(), "Work on this until it is done");

    assert_lacks(lab.run(&["run", "again", "--away"]).failure(4), "retry");
}

fn run_goes_back_to_its_worktree_after_an_outage(release: Release) {
    let lab = Lab::new(
        release,
        in_turn([Answer::error(529), Answer::bash("touch made"), Answer::text(DONE)]),
    );
    lab.user_config(QUICK);
    lab.run(&[
        "run",
        "go",
        "--away",
        "--check",
        "test -f made",
        "--",
        "--worktree",
        "side",
        "--allowedTools",
        "Bash",
    ])
    .success();
    assert!(!lab.project().join("made").exists());
}

fn an_outage_of_the_reviewer_is_retried(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text(DONE));
    let reviews = || {
        in_turn([Answer::error(529), Answer::error(529), Answer::structured(verdict(true, "fine"))])
    };
    lab.user_config(QUICK);
    lab.model.on(Kind::Review, reviews());
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --goal 'it is fine'");
    terminal.wait_for("ended (done) after 1 round");
    assert!(terminal.shows("it met an outage") && terminal.shows("It tries again at"));

    lab.model.on(Kind::Review, reviews());
    lab.run(&["run", "go", "--goal", "it is fine", "--away"]).success();
    assert_eq!(lab.last_loop()["continuations"], json!(0));
}
