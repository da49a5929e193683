//! What counts as progress, and what is said when there is none.

use serde_json::{Value, json};

use crate::support::*;

/// Runs rounds until the loop pauses, and gives how many it took. `None` if twelve do not.
fn rounds_to_stall(
    home: &Home,
    prompt: &str,
    mut round: impl FnMut(&Session, usize),
) -> Option<usize> {
    let session = home.looping(prompt);
    let last = (1..=12).find(|&number| {
        round(&session, number);
        !session.stop("more").continues()
    });
    last.inspect(|_| assert_eq!(home.loop_state(), "paused stalled"))
}

fn call(session: &Session, input: Value, result: Value) {
    let call = json!({ "tool_name": "Bash", "tool_input": input, "tool_response": result });
    session.send("PreToolUse", call.clone());
    session.send("PostToolUse", call);
}

fn word(number: usize) -> String {
    "x".repeat(number)
}

#[test]
fn a_repeat_is_new_only_if_its_result_differs_by_more_than_digits() {
    let home = Home::new();
    let stalls = |round: fn(&Session, usize)| rounds_to_stall(&home, "/persist go", round);
    assert_eq!(
        stalls(|it, n| call(it, json!({ "command": "ls", "description": word(n) }), json!("a"))),
        Some(4)
    );
    assert_eq!(
        stalls(|it, n| call(it, json!({}), json!({ "stdout": format!("took {}s", n * 7) }))),
        Some(4)
    );
    assert_eq!(
        stalls(|it, n| call(it, json!({}), json!({ "backgroundTaskId": word(n) }))),
        Some(4)
    );
    assert_eq!(stalls(|it, n| call(it, json!({ "command": word(n % 2) }), json!("a"))), Some(5));
    assert_eq!(stalls(|it, n| call(it, json!({}), json!({ "stdout": word(n) }))), None);
    assert_eq!(
        stalls(|it, n| call(it, json!({ "command": format!("cat {n}") }), json!("a"))),
        None
    );
}

#[test]
fn a_failed_call_ran_and_a_refused_one_did_not() {
    let home = Home::new();
    let ask = |session: &Session, number| {
        let call = json!({ "tool_name": "WebFetch", "tool_input": { "url": word(number) }, "error": "404" });
        session.send("PreToolUse", call.clone());
        call
    };
    assert_eq!(
        rounds_to_stall(&home, "/persist go", |it, n| drop(
            it.send("PostToolUseFailure", ask(it, n))
        )),
        None
    );
    assert_eq!(
        rounds_to_stall(&home, "/persist go --check false", |it, n| drop(ask(it, n))),
        Some(3)
    );
    let detail = home.last_loop()["detail"].to_string();
    assert_contains(&detail, "--allowedTools WebFetch allows it); the check exited with code 1");
}

#[test]
fn a_stall_is_not_blamed_on_the_calls_of_an_earlier_round() {
    let home = Home::new();
    let refused_once_then_repeating = |session: &Session, number| {
        if number == 1 {
            session.send("PreToolUse", json!({ "tool_name": "WebFetch", "tool_input": {} }));
        }
        call(session, json!({ "command": "ls" }), json!("a"));
    };
    assert_eq!(rounds_to_stall(&home, "/persist go", refused_once_then_repeating), Some(4));
    let detail = home.last_loop()["detail"].to_string();
    assert_contains(&detail, "Bash");
    assert_lacks(&detail, "WebFetch");
}

#[test]
fn a_new_tree_or_a_finished_item_is_progress_and_flip_flopping_is_not() {
    let home = Home::new().with_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "0");
    let commit =
        |_: &Session, n| drop(home.sh(&format!("echo {n} > a; git add a; git commit -qm more")));
    assert_eq!(rounds_to_stall(&home, "/persist go", commit), None);
    assert_eq!(
        rounds_to_stall(&home, "/persist go", |_, n| drop(home.project_file("a", word(n % 2)))),
        Some(5)
    );
    assert_contains(&home.loop_details("nudge")[0], "back and forth");

    home.sh("rm -rf .git");
    let plan = |done: usize| {
        home.project_file(
            "PLAN.md",
            (0..20)
                .map(|n| format!("- [{}] item {n}\n", if n < done { 'x' } else { ' ' }))
                .collect::<String>(),
        )
    };
    plan(0);
    assert_eq!(rounds_to_stall(&home, "/persist --plan PLAN.md", |_, n| drop(plan(n))), None);
    assert_eq!(
        rounds_to_stall(&home, "/persist --plan PLAN.md", |_, n| drop(plan(12 + n % 2))),
        Some(4)
    );
}

#[test]
fn what_the_check_writes_is_not_the_agents_progress() {
    let home = Home::new();
    let prompt = "[[CC_LOOP name=a check='date +%N > report; false']] go";
    assert_eq!(rounds_to_stall(&home, prompt, |_, _| ()), Some(3));
}

#[test]
fn slow_rounds_get_three_times_the_patience_and_owed_rounds_all_of_it() {
    let home = Home::new().with_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "0");
    let take_long = |_: &Session, _| {
        home.age_records(90);
        home.sh(&format!(r#"sed -Ei 's/"round_began_at":"[^"]*"/"round_began_at":"2020-01-01T00:00:00Z"/' {}/live/*"#, home.state().display()));
    };
    assert_eq!(rounds_to_stall(&home, "/persist go", take_long), Some(9));
    assert_eq!(rounds_to_stall(&home, "/persist go --rounds 7", |_, _| ()), Some(9));
}
