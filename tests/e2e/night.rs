//! A whole night, and the agents that would waste one.

use std::time::Duration;

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release_and_oldest!(
    one_away_loop_gets_through_the_night_with_no_key_pressed + old + oldest,
    a_hopeless_agent_costs_at_most_twelve_requests + old,
    an_agent_that_only_reads_new_things_is_never_stalled,
);

fn one_away_loop_gets_through_the_night_with_no_key_pressed(release: Release) {
    let mut lab = Lab::installed(release, |request| match request.number {
        1 => Answer::bash("ls"),
        2 => Answer::error(529),
        3 => Answer::usage_limit(1),
        4 => Answer::tool("Write", json!({ "file_path": "forbidden", "content": "x" })),
        5 => Answer::in_background("sh build.sh"),
        6 => Answer::text("The build has started."),
        7 => Answer::text("I am waiting for it."),
        8 => Answer::text("It is built.").usage(json!({ "input_tokens": 985_000 })),
        9 => Answer::text(DONE),
        10 => Answer::bash("sh mend.sh"),
        _ => Answer::text(DONE),
    });
    // On any other plan, 2.1.220 opens a menu at a usage limit.
    lab.subscribe("default_claude_max_20x");
    lab.set_env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
    // The hand-off has a sleeper of its own after every turn.
    lab.user_config("handoff.enable = false\n[loop]\naway_after = 1\nretry_after = 10");
    lab.project_file("build.sh", "until grep -qs '\"wait\"' ~/.local/state/claude-hooks/loops/*/history.jsonl; do sleep 0.1; done; touch built");
    lab.project_file("mend.sh", "touch mended");
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit(
        "/persist ship it --check 'test -f built -a -f mended' --away --budget 5M --deadline 8h",
    );

    // 2.1.358 goes on by itself, some 100 s after the reset.
    let has_ended = || lab.loop_state().starts_with("ended").then_some(());
    within(Duration::from_secs(400), has_ended).expect("the loop to end");
    let expected = "start, paused api_error, retry, checkpoint, resume api_error, \
        paused api_error, retry, checkpoint, resume api_error, declined, continue, wait shell, \
        woken, continue, check failed, continue, check passed, ended done";
    assert_eq!(lab.loop_decisions().join(", "), expected);
    terminal.wait_for("ended (done) after 4 rounds");
    assert_eq!(lab.model.requests_of(Kind::Compaction).len(), 1);
    assert_eq!(
        lab.model.request(4).said().contains("usage limit has reset"),
        release == Release::NEW
    );
    assert!(!lab.project().join("forbidden").exists());
    until("every hook to have exited", || lab.hooks_with("hook").is_empty());
    assert_eq!(lab.model.requests().len(), 11);
}

fn a_hopeless_agent_costs_at_most_twelve_requests(release: Release) {
    let plan = || Answer::tool("Write", json!({ "file_path": "a", "content": "x" }));
    for (call, mode, nudge, cause) in [
        (
            Answer::bash("ls"),
            "default",
            "the same Bash call with the same result three times",
            "four times",
        ),
        (Answer::bash("ls /no/$$"), "dontAsk", "Bash was refused", "--allowedTools Bash allows it"),
        (
            Answer::bash("date +%N; false"),
            "default",
            "the same failure three times",
            "the same failure four times",
        ),
        (plan(), "default", "Write was refused", "--permission-mode acceptEdits allows it"),
        (plan(), "plan", "in plan mode", "another --permission-mode"),
    ] {
        let lab = Lab::new(release, move |request| match request.follows_tool() {
            true => Answer::text("Let me try that again."),
            false => call.clone(),
        });
        let allowed = if mode == "default" { "Bash" } else { "Read" };
        let run = lab.run(&[
            "run",
            "mend it",
            "--",
            "--permission-mode",
            mode,
            "--allowedTools",
            allowed,
        ]);
        let stderr = run.failure(4);
        assert_contains(stderr.lines().last().unwrap(), cause);
        assert_eq!(lab.loop_state(), "paused stalled");
        assert_contains(lab.model.request_saying("no progress").said(), nudge);
        assert!(lab.model.requests().len() <= 12, "{stderr}");
    }
}

fn an_agent_that_only_reads_new_things_is_never_stalled(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        40 => Answer::text(DONE),
        _ if request.follows_tool() => Answer::text("Interesting."),
        number => Answer::tool("Read", json!({ "file_path": format!("{number}.txt") })),
    });
    lab.sh("for n in $(seq 40); do echo same > $n.txt; done");
    lab.run(&["run", "study the notes"]).success();
    assert_eq!(lab.last_loop()["round"], 20);
    assert!(lab.loop_details("nudge").is_empty());
}
