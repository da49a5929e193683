//! Each way in which `run` could lose hold of the real Claude Code.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

const BASH: [&str; 3] = ["--", "--allowedTools", "Bash"];

fn costly(answer: Answer) -> Answer {
    answer.usage(json!({ "input_tokens": 9000, "output_tokens": 1000 }))
}

fn tireless(request: &Request) -> Answer {
    costly(Answer::bash(&format!("echo {}", request.number)))
}

#[test]
fn the_budget_holds_when_the_agent_ends_its_loop_or_breaks_the_state_folder() {
    let state = "~/.local/state/claude-hooks";
    let full = format!("for h in {state}/loops/*/history.jsonl; do ln -sf /dev/full $h; done");
    for mischief in ["claude-hooks loop cancel".into(), format!("rm -r {state}"), full] {
        let first = costly(Answer::bash(&mischief));
        let agent = move |request: &Request| {
            if request.number == 1 { first.clone() } else { tireless(request) }
        };
        let lab = Lab::new(Release::NEW, agent);
        let run = lab.run(&[&["run", "go", "--budget", "50k"], &BASH[..]].concat());
        let requests = lab.model.requests().len();
        assert!(
            run.code != Some(0) && (1..=8).contains(&requests),
            "{mischief}: {requests}\n{}",
            run.stderr
        );
    }
}

#[test]
fn a_bad_value_that_drops_the_hooks_is_named() {
    let lab = Lab::new(Release::NEW, tireless);
    let run = lab.run(&["run", "go", "--", "--settings", r#"{"cleanupPeriodDays":"30"}"#]);
    assert_contains(run.failure(1), "cleanupPeriodDays");
    assert!(lab.model.requests().len() <= 2);
}

#[test]
fn a_crash_a_refused_conversation_and_a_dev_server_cost_no_night() {
    let server = "(setsid sh -c 'echo $$ > ~/detached; exec sleep 600' &); sleep 600";
    let mut steps = in_turn([
        Answer::bash("kill -KILL $CLAUDE_PID"),
        Answer::text("POISON"),
        Answer::error(409),
        Answer::in_background(server),
        Answer::text(format!("It serves.\n{DONE}")),
    ]);
    let lab = Lab::new(Release::NEW, move |request| {
        if request.conversation().contains("POISON") { Answer::error(400) } else { steps(request) }
    });
    lab.user_config("[loop]\nretry_after = \"1s\"");
    let run = lab.run(&[&["run", "go", "--away"], &BASH[..]].concat());
    println!("{}", run.stderr);
    assert_contains(&run.stderr, "an API key (ANTHROPIC_API_KEY)");
    assert_contains(run.success(), "It serves.");
    assert!(!is_alive(read(lab.dir().join("detached")).trim().parse().unwrap()));
}

#[test]
fn a_killed_run_leaves_no_claude_code_and_a_paused_loop() {
    let lab = Lab::new(
        Release::NEW,
        in_turn([Answer::bash("echo $CLAUDE_PID > claude; echo $$ > shell; sleep 600")]),
    );
    let run = Running::start(lab.command(BINARY).args(["run", "go"]).args(BASH), "");
    let pids = [lab.pid_in("shell"), lab.pid_in("claude")];
    run.signal(Signal::KILL);
    until("the checkpoint", || lab.loop_decisions().contains(&"checkpoint".into()));
    assert!(!pids.into_iter().any(is_alive));
    assert_contains(lab.last_loop()["detail"].as_str().unwrap(), "`run` was killed");
}

#[test]
fn max_turns_holds_over_fresh_contexts() {
    let agent = |request: &Request| {
        if request.follows_tool() { Answer::text("more") } else { tireless(request) }
    };
    let lab = Lab::new(Release::NEW, agent);
    let run = lab.run(&[&["run", "go", "--fresh"], &BASH[..], &["--max-turns", "3"]].concat());
    assert_contains(run.failure(3), "--max-turns");
    assert!(lab.model.requests().len() <= 4);
}
