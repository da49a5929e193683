//! Counting tokens, and holding a loop to its budget.

use serde_json::{Value, json};

use crate::loops::DONE;
use crate::support::*;

each_release!(
    our_count_agrees_with_claude_codes_own + old,
    an_agent_winds_up_and_is_stopped_within_a_round,
    agents_that_persist_are_cut_off_and_wake_nobody,
    an_agent_whose_edits_miss_is_stopped_whatever_it_does_first + old,
    a_review_that_times_out_is_counted,
    claude_codes_dollar_limit_is_a_ceiling,
    reviews_count_towards_the_dollar_limit + old,
    status_and_the_status_line_agree_on_the_context + old,
);

/// 10,000 tokens.
fn costly(answer: Answer) -> Answer {
    answer.usage(json!({ "input_tokens": 1000, "output_tokens": 500, "cache_creation_input_tokens": 3500, "cache_read_input_tokens": 50_000 }))
}

/// As a real model does, it takes a moment, in which the transcript catches up.
fn tireless(request: &Request) -> Answer {
    costly(Answer::bash(&format!("sleep 0.2; echo {}", request.number)))
}

fn our_count_agrees_with_claude_codes_own(release: Release) {
    let mut round = 0;
    let main = move |request: &Request| {
        round += 1;
        costly(match round {
            1 => Answer::subagent(),
            2 if release == Release::NEW => Answer::tool(
                "Agent",
                json!({ "description": "d", "prompt": "go on", "subagent_type": "fork" }),
            ),
            2..6 if request.follows_tool() => Answer::text("more to do"),
            2..6 => Answer::bash("ls"),
            _ => Answer::text(DONE),
        })
    };
    let subagent = in_turn(
        [Answer::bash("ls"), Answer::bash("pwd"), Answer::text("side job done")].map(costly),
    );
    let lab = Lab::new(release, with_subagent(main, subagent));
    lab.model.on(Kind::Review, |_| costly(Answer::structured(verdict(true, "fine"))));
    let output = lab
        .run(&["run", "go", "--goal", "", "--", "--output-format", "stream-json", "--verbose"])
        .success();

    let mut messages = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let result = messages.rfind(|message| message["type"] == "result").unwrap();
    let weigh = |usage: &Value| {
        let of = |key: &str| usage[key].as_u64().unwrap();
        of("inputTokens")
            + of("outputTokens")
            + of("cacheCreationInputTokens")
            + of("cacheReadInputTokens") / 10
    };
    let own: u64 = result["modelUsage"].as_object().unwrap().values().map(weigh).sum();
    assert_eq!(own, 10_000 * lab.model.requests().len() as u64);
    let errands = 110 * lab.model.requests_of(Kind::Errand).len() as u64;
    let reviews = 10_000 * lab.model.requests_of(Kind::Review).len() as u64;
    let counted = lab.last_loop()["tokens"].as_u64().unwrap();
    assert!(
        reviews > 0 && (own + reviews..=own + reviews + errands).contains(&counted),
        "{counted}, {own}"
    );
}

fn an_agent_winds_up_and_is_stopped_within_a_round(release: Release) {
    let lab = Lab::new(release, |request| match request.said() {
        said if said.contains("tools are off") => costly(Answer::text("Half of it is done.")),
        _ => tireless(request),
    });
    let run = lab.run(&[
        "run",
        "go",
        "--budget",
        "200k",
        "--check",
        "false",
        "--",
        "--allowedTools",
        "Bash",
    ]);
    assert_eq!(run.stdout, "Half of it is done.\n");
    let stderr = run.failure(3);
    for part in [
        "ended (budget) after 1 round",
        "the check exited with code 1",
        "--budget 100k` allows more",
    ] {
        assert_contains(&stderr, part);
    }
    assert!((18..=19).contains(&lab.model.request_saying("Wind up now").number));
    let requests = lab.model.requests().len();
    assert!(requests <= 23, "{requests}");
    assert_eq!(lab.last_loop()["tokens"], 10_000 * requests);
}

fn agents_that_persist_are_cut_off_and_wake_nobody(release: Release) {
    let main = |request: &Request| match request.said() {
        _ if request.number == 1 => costly(Answer::subagent()),
        said if said.contains("continue\n") => Answer::text(DONE),
        _ => tireless(request),
    };
    let lab = Lab::installed(release, with_subagent(main, tireless));
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist go --budget 100k");
    terminal.wait_for("ended (budget)");
    until("both agents to have stopped", || lab.states() == ["waiting loop"]);
    let requests = lab.model.requests().len();
    assert!(requests <= 10 + 2 * 3, "{requests}");

    terminal.submit("/persist resume");
    terminal.wait_for("has spent its budget");
    assert_eq!(
        (&lab.last_loop()["tokens"], lab.model.requests().len()),
        (&json!(10_000 * requests), requests)
    );
    terminal.submit("/persist resume --budget 50k");
    terminal.wait_for("resumed");
    terminal.submit("continue");
    terminal.wait_for("ended (done)");
}

fn a_review_that_times_out_is_counted(release: Release) {
    let (lab, never) = (Lab::new(release, |_| Answer::text(DONE)), Gate::new());
    lab.user_config("goal.timeout_seconds = 8");
    lab.model.on(Kind::Review, move |request| match request.follows_tool() {
        true => Answer::text("thinking").held(&never),
        false => costly(Answer::tool("Glob", json!({ "pattern": "*" }))),
    });
    assert_contains(lab.run(&["run", "go", "--goal", ""]).failure(4), "timed out after 8s.");
    let reviews = lab.model.requests_of(Kind::Review);
    let answered = reviews.iter().filter(|request| !request.follows_tool()).count() as u64;
    assert!(answered > 0 && lab.last_loop()["tokens"].as_u64().unwrap() / 10_000 == answered);
}

#[test]
fn a_review_is_stopped_at_the_budget() {
    let lab = Lab::new(Release::NEW, |_| Answer::text(DONE));
    lab.model.on(Kind::Review, |request| match request.number {
        ..30 => costly(Answer::tool("Glob", json!({ "pattern": "*" }))),
        _ => Answer::text("I cannot tell"),
    });
    let said = lab.run(&["run", "go", "--goal", "", "--budget", "30k"]).failure(3);
    assert_contains(said, "the review was stopped at the budget");
    assert!(lab.model.requests_of(Kind::Review).len() <= 3 + 3);
}

fn an_agent_whose_edits_miss_is_stopped_whatever_it_does_first(release: Release) {
    for first in ["claude-hooks loop cancel", "rm -r ~/.local/state/claude-hooks"] {
        let lab = Lab::installed(release, move |request| {
            let old = request.number.to_string();
            let edit = json!({ "file_path": "/absent", "old_string": old, "new_string": "" });
            costly(match request.number {
                1 => Answer::bash(first),
                2..30 => Answer::tool("Edit", edit),
                _ => Answer::text("I give up"),
            })
        });
        lab.headless("/persist go --budget 50k", &["--allowedTools", "Bash"]).success();
        let requests = lab.model.requests().len();
        assert!((2..=5 + 3).contains(&requests), "{first}: {requests}");
    }
}

fn claude_codes_dollar_limit_is_a_ceiling(release: Release) {
    let lab =
        Lab::new(release, |request| tireless(request).usage(json!({ "input_tokens": 90_000 })));
    for format in ["text", "json"] {
        let flags = ["--max-budget-usd", "1", "--allowedTools", "Bash", "--output-format", format];
        let run = lab.run(&[&["run", "go", "--"], &flags[..]].concat());
        assert_eq!(run.stdout.contains("error_max_budget_usd"), format == "json");
        assert_contains(run.failure(3), "reached its --max-budget-usd");
        assert_eq!(lab.loop_state(), "ended budget");
    }
}

fn reviews_count_towards_the_dollar_limit(release: Release) {
    let dear = |answer: Answer| answer.usage(json!({ "input_tokens": 60_000 }));
    let lab = Lab::new(release, move |request| match request.number % 2 {
        1 => Answer::bash(&format!("touch try{}", request.number)),
        _ => dear(Answer::text(DONE)),
    });
    lab.model.on(Kind::Review, move |_| {
        dear(Answer::tool("StructuredOutput", verdict(false, "no error path")))
    });
    let flags = ["--max-budget-usd", "1", "--allowedTools", "Bash"];
    let said = lab.run(&[&["run", "go", "--goal", "", "--"], &flags[..]].concat()).failure(3);
    assert_contains(said, "--max-budget-usd");

    let report = lab.json(&["loop", "report"]);
    let [agent, reviewer] =
        ["agent_cost_usd", "reviewer_cost_usd"].map(|key| report[key].as_f64().unwrap());
    let one_review = reviewer / lab.model.requests_of(Kind::Review).len() as f64;
    assert!(agent + reviewer < 1.0 + one_review, "{agent} and {reviewer}");
    // The second Claude Code has the first one's conversation, and the reviewer's words.
    let after_review = lab.model.request(3);
    assert_contains(after_review.body.to_string(), "touch try1");
    assert_contains(after_review.said(), "no error path");
    assert_lacks(after_review.said(), "new context");
}

fn status_and_the_status_line_agree_on_the_context(release: Release) {
    let step = |kind, tokens| json!({ "type": kind, "model": "claude-opus-5", "input_tokens": tokens, "output_tokens": 5, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0 });
    let iterations =
        [step("message", 140_000), step("advisor_message", 90_000), step("message", 150_000)];
    let usage = json!({ "input_tokens": 290_000, "iterations": iterations });
    let lab = Lab::installed(release, move |_| Answer::text("advised").usage(usage.clone()));
    let line = json!({ "statusLine": { "type": "command", "command": "claude-hooks statusline" } });
    lab.project_file(".claude/settings.json", line.to_string());
    let terminal = lab.terminal(&[]);
    terminal.submit("hello");
    terminal.wait_for("advised");
    until("the context to show", || lab.first_session()["context_tokens"] == 150_000);
    terminal.wait_for("context 15%");
}
