//! Taking a loop up again, and finding it.

use serde_json::json;

use crate::loop_rules::{DONE, started};
use crate::support::*;

#[test]
fn a_short_request_to_go_on_resumes_and_a_longer_one_does_not() {
    let (home, session) = started("/persist go");
    for (prompt, state) in [
        ("please keep going", "active"),
        ("OK, carry on. Thanks!", "active"),
        ("don't continue", "paused interrupted"),
        ("continue?", "paused interrupted"),
        ("ok", "paused interrupted"),
        ("keep going with the docs", "paused interrupted"),
    ] {
        session.interrupt();
        session.prompt(prompt);
        assert_eq!(home.loop_state(), state, "{prompt}");
    }
}

#[test]
fn a_loop_at_its_max_goes_on_with_more_and_keeps_its_check() {
    for resume in
        ["/persist resume --max 2", "[[CC_LOOP resume max=2]]", "/persist resume go --max=2"]
    {
        let (home, session) = started("/persist go --max 1 --check 'test -e proof'");
        session.work(DONE);
        assert_contains(session.work(DONE).message(), "/persist resume --max 20 allows more");
        assert!(session.prompt("continue").is_silent());
        session.stop("there is no loop");
        assert_contains(session.prompt("/persist resume").block_reason(), "is at its limit");
        assert_contains(session.prompt("/persist resume --max 200").block_reason(), "2 of the 201");
        assert_eq!(home.loop_state(), "ended max");

        assert_contains(session.prompt(resume).block_reason(), "round 2, then at most 2 more");
        assert_contains(session.prompt("continue").context(), "must exit 0: test -e proof");
        assert_contains(session.work(DONE).message(), "the check exited with code 1");
        home.project_file("proof", "");
        assert_contains(session.work(DONE).message(), "ended (done) after 3 rounds");
        assert_contains(
            home.loop_decisions().join(", "),
            "ended max, limits, resume max, check failed",
        );
    }
}

#[test]
fn a_loop_past_both_ceilings_is_advised_to_lift_both() {
    let (home, session) = started("/persist go --max 1 --deadline 10m");
    session.work("more");
    session.work("more");
    home.age_records(700);
    for flags in ["--max 5", "--deadline 1h"] {
        let refusal = session.prompt(&format!("/persist resume {flags}"));
        assert_contains(refusal.block_reason(), "/persist resume --max 20 --deadline 1h allows");
    }
}

#[test]
fn a_loop_past_its_deadline_goes_on_with_more_time() {
    let (home, session) = started("/persist go --deadline 10m");
    home.age_records(700);
    assert_contains(session.work("more").message(), "/persist resume --deadline 1h");
    assert_contains(home.run(&["loop", "resume", "go"]).failure(1), "past its deadline");
    assert_contains(home.text(&["loop", "resume", "go", "--deadline", "121m"]), ", 2h");
    session.prompt("hello");
    assert!(session.work("more").continues());
}

#[test]
fn a_resume_changes_no_other_setting_and_reopens_no_finished_loop() {
    let (home, session) = started("/persist go --check false");
    session.interrupt();
    for (prompt, answer) in [
        ("/persist resume --check true", "only --max, --deadline, --budget, --reserve and --away"),
        ("/persist resume --max none", "not a whole number"),
        ("/persist resume uploads", "No loop is called \"uploads\""),
        ("/persist cancel", "ended (cancelled)"),
        ("/persist resume --max 5", "ended (cancelled)"),
    ] {
        assert_contains(session.prompt(prompt).block_reason(), answer);
    }
    assert_contains(session.prompt("/persist resume the broken uploads too").message(), "started");
    home.run(&["run", "--resume", "go", "--check", "true"]).failure(2);
}

#[test]
fn a_named_loop_is_taken_up_only_in_its_project_and_by_a_free_session() {
    let (home, first) = started("/persist parser --check false");
    first.work("[[LOOP_BLOCKED help]]");
    let mut stranger = Session::new(&home);
    stranger.home.set_env("CLAUDE_PROJECT_DIR", home.dir());
    assert_contains(stranger.prompt("/persist resume parser").block_reason(), "works in");

    let second = home.session();
    second.prompt("/persist docs");
    assert_contains(
        second.prompt_mid_turn("/persist resume parser").block_reason(),
        "Cancel it first",
    );
    second.work(DONE);
    assert_contains(second.prompt("/persist resume parser").block_reason(), "resumed");
    second.prompt("continue");
    assert_contains(second.work(DONE).message(), "the check exited");
    first.prompt("continue");
    assert!(first.work("more").is_silent());
    assert_contains(
        first.prompt("/persist cancel").block_reason(),
        "No loop is running in this session",
    );
}

#[test]
fn finding_an_open_or_recent_loop_reads_no_older_one() {
    let (home, session) = started("/persist old");
    let old = home.loop_folder();
    session.prompt_mid_turn("/persist done");
    session.prompt("/persist named");
    session.work(DONE);
    let id = home.last_loop()["id"].as_str().unwrap().to_owned();
    session.prompt("/persist running");
    // As after a day.
    std::fs::remove_file(home.state().join("recent-loops").join(old.file_name().unwrap())).unwrap();
    assert_contains(home.text(&["loop", "log", "old"]), "ended (done)");
    write(old.join("loop.json"), "damaged, so a reader would say so");

    for name in ["named", &id] {
        let output = home.run(&["loop", "log", name]);
        assert_eq!(output.stderr, "");
        assert_contains(output.success(), "ended (done)");
    }
    assert_contains(home.text(&["loop", "log", &id[..7]]), "ended (done)");
    let output = home.run(&["loop", "status", "--json"]);
    assert_eq!((&output.json()[0]["name"], output.stderr.as_str()), (&json!("running"), ""));
    assert_eq!(home.json(&["loop", "log"]).as_array().unwrap().len(), 1, "this project's latest");
    assert_contains(home.run(&["loop", "status", "--all"]).stderr, "is damaged");
}
