//! Both spellings, as people type them.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_starts(cases: &[(&str, Value)]) {
    let home = Home::new();
    let session = home.session();
    for (prompt, expected) in cases {
        assert_eq!(session.prompt(prompt).block_reason(), "", "{prompt}");
        let started = home.last_loop();
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&started[field], value, "{field} of {prompt}");
        }
    }
}

#[test]
fn slash_commands_keep_the_task_as_typed() {
    assert_starts(&[
        (
            "/persist fix the parser --criteria \"tests pass\"",
            json!({ "task": "fix the parser", "criteria": "tests pass", "max": 50, "name": "fix-the-parser" }),
        ),
        ("/persist fix it --max=3", json!({ "task": "fix it", "max": 3 })),
        ("/persist --max 3 --deadline 2h fix  it", json!({ "task": "fix  it", "max": 3 })),
        ("/persist add a --verbose flag", json!({ "task": "add a --verbose flag" })),
        ("/persist add a --name flag", json!({ "task": "add a --name flag" })),
        (
            "/persist don't break #12, \"it\" or $(x) \\n",
            json!({ "task": "don't break #12, \"it\" or $(x) \\n" }),
        ),
        (
            "/persist one --max 3\n  two\n\nthree",
            json!({ "task": "one\n  two\n\nthree", "max": 3 }),
        ),
        (
            "/persist one\r\n--rounds 2\r\n--check 'make test'\r\n",
            json!({ "task": "one", "rounds": 2, "check": "make test" }),
        ),
        ("/persist mend CI:\ncargo fmt --check fails\nthanks", json!({ "check": null })),
        (
            "/persist make `cargo fmt --check` pass",
            json!({ "task": "make `cargo fmt --check` pass" }),
        ),
        ("/persist --max 2 -- explain --max 3", json!({ "task": "explain --max 3", "max": 2 })),
        (
            "/persist go --criteria it builds, and runs --max 4",
            json!({ "criteria": "it builds, and runs", "max": 4 }),
        ),
        (
            "/persist go —criteria “it's fine” --MIN 1.5h",
            json!({ "criteria": "it's fine", "min_seconds": 5400 }),
        ),
        (
            "/persist see \n\n<pasted_content id=\"e5\">\nthis\n</pasted_content id=\"e5\">\n\nand that",
            json!({ "task": "see this\nand that" }),
        ),
        ("/persist --min 1h 30 mins fix it", json!({ "task": "fix it", "min_seconds": 5400 })),
        ("/persist fix it --check ./test.sh", json!({ "task": "fix it", "check": "./test.sh" })),
        ("/persist -- stop it", json!({ "task": "stop it" })),
        ("/persist cancel the old orders", json!({ "task": "cancel the old orders" })),
        ("/persist:persist ship --goal", json!({ "goal": "ship" })),
    ]);
}

#[test]
fn headers_are_taken_as_people_type_them() {
    assert_starts(&[
        (
            "[[CC_LOOP name=\"a\" rounds=\"3\"]]\nFix it.\n\n  Then test.",
            json!({ "name": "a", "rounds": 3, "max": 52, "task": "Fix it.\n\n  Then test." }),
        ),
        (
            "\r\n [[ cc_loop NAME = 'b'  Min = 1h30m ]]\r\nFix it.\r\n",
            json!({ "name": "b", "min_seconds": 5400, "task": "Fix it." }),
        ),
        (
            "[[CC_LOOP name=“c d” min=‘30 Mins 1 hour’]] Fix it.",
            json!({ "name": "c d", "min_seconds": 5400 }),
        ),
        (
            r#"[[CC_LOOP name=e goal="say \"x[0]]\" \\ \d"]] go"#,
            json!({ "goal": r#"say "x[0]]" \ \d"# }),
        ),
        (
            "[[CC_LOOP name=f goal='don't crash', max=2]] go",
            json!({ "goal": "don't crash", "max": 2 }),
        ),
        (
            "[[CC_LOOP name=g goal=\"\" confirm_model=sonnet confirm_reasoning_effort=XHigh]]\nship",
            json!({ "goal": "ship", "confirm_model": "sonnet", "confirm_reasoning_effort": "xhigh" }),
        ),
    ]);
}

#[test]
fn what_is_invalid_blocks_the_prompt_and_leaves_the_loop_alone() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist the first task");
    let before = home.last_loop();
    let huge = format!("/persist {}", "x".repeat((1 << 20) + 1));
    for (prompt, cause) in [
        ("/persist", "there is no task"),
        ("/persist cancle", "did you mean /persist cancel?"),
        ("/persist cancel it", "did you mean /persist cancel?"),
        ("/persist --status", "did you mean /persist status?"),
        ("/persist --help", "there is no /persist help"),
        ("/persist fix the errors from shfmt --check ./deploy.sh", "not clear where --check ends"),
        ("/persist fix this:\n+ tool --check ./deploy.sh", "not clear where --check ends"),
        ("/persist go --criteria cargo fmt --check passes", "not clear where --check ends"),
        ("/persist --check cargo test fix it", "not clear where --check ends"),
        ("/persist fix it --check `pytest`", "not backticks"),
        ("/persist fix it --max-iterations 5", "did you mean --max?"),
        ("/persist fix it check=\"make test\"", "did you mean --check?"),
        ("/persist one\ntwo --check \"make test\"\nthree", "must start its line"),
        ("/persist fix it --mxa 3", "did you mean --max?"),
        ("/persist fix it --critera tests pass", "did you mean --criteria?"),
        ("/persist fix it --max 0", "not a whole number from 1 up"),
        ("/persist fix it --max 201", "at most 200"),
        ("/persist fix it --max", "needs a value"),
        ("/persist fix it --max 1 --max 2", "given twice"),
        ("/persist fix it --check cargo test", "not clear where --check ends"),
        ("/persist fix it --criteria \"open", "never closed"),
        (&huge, "larger than 1 MiB"),
        ("[[CC_LOOP rounds=3]] go", "no name"),
        ("[[CC_LOOP name=a rounds=3]]", "there is no task"),
        ("[[CC_LOOP name=a ronds=3]] go", "did you mean rounds?"),
        ("[[CC_LOOP name=a min=999999d]] go", "at most 365d"),
        ("[[CC_LOOP name=a min=-5m]] go", "not a duration"),
        ("[[CC_LOOP name=a min=5]] go", "the units are"),
        ("[[CC_LOOP name=a min=2h deadline=1h]] go", "could never finish"),
        ("[[CC_LOOP name=a rounds=5 max=2]] go", "max allows only 2"),
        ("[[CC_LOOP name=a confirm_model=opus]] go", "need a goal"),
        ("[[CC_LOOP name= rounds=3]] go", "expected a value"),
        ("[[CC_LOOP name=\"a]]\nsay \"hi\" now", "never closed"),
        ("[[CC_LOOP name=a\ngo on", "expected key="),
        ("[[CC_LOOP cancel]] and then", "by itself"),
    ] {
        let reply = session.prompt_mid_turn(prompt);
        assert_contains(reply.block_reason(), cause);
        assert_contains(reply.block_reason(), "Example: ");
    }
    assert_eq!(home.last_loop(), before);
}

#[test]
fn talking_about_loops_starts_none() {
    let home = Home::new();
    let session = home.session();
    for prompt in
        ["/persistent storage", "what is\n[[CC_LOOP name=a]]?", "[[CC_LOOPS]] x", "use /persist"]
    {
        assert!(session.prompt(prompt).is_silent(), "{prompt}");
    }
}

#[test]
fn a_marker_counts_only_as_the_last_line() {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    for message in
        ["I will say [[LOOP_DONE]]", "[[LOOP_DONE]]\nbut first", "```\n[[LOOP_DONE]]\n```"]
    {
        assert!(session.work(message).continues(), "{message}");
    }
    assert!(!session.work("All pass.\r\n\r\n**[[loop_done]]** \r\n").continues());
    assert_eq!(home.loop_state(), "ended done");
}
