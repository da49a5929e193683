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
        ("/persist add a '--name' flag", json!({ "task": "add a '--name' flag" })),
        ("/persist fix gcloud --project a", json!({ "task": "fix gcloud --project a" })),
        ("/persist the --plain output—check it", json!({ "check": null })),
        ("/persist fix the \" sign --check \"make\"", json!({ "check": "make" })),
        ("/persist --away\n--criteria it builds --max 3\ngo", json!({ "task": "go", "max": 3 })),
        ("/persist one\n--max 3\ntwo", json!({ "task": "one\ntwo", "max": 3 })),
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
        ("/persist mend CI:\n```\ncargo fmt --check fails\n```", json!({ "check": null })),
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
        ("/persist pause", "there is no /persist pause"),
        ("/persist fix this:\n+ tool --check ./deploy.sh", "reads like part of the task"),
        ("/persist go --criteria cargo fmt --check passes", "no program \"passes\""),
        ("/persist --check cargo test fix it", "not clear where it ends"),
        ("/persist fix it --check `pytest`", "not backticks"),
        ("/persist fix it --max-iterations 5", "did you mean --max?"),
        ("/persist fix it check=\"make test\"", "did you mean --check?"),
        ("/persist fix it --protect-test", "did you mean --protect-tests?"),
        ("/persist fix it --away --budjet 2M", "did you mean --budget?"),
        ("/persist go --criteria it builds --mxa 3", "did you mean --max?"),
        ("/persist one\ntwo --check \"make test\"\nthree", "in the middle of the task"),
        ("/persist fix it --mxa 3", "did you mean --max?"),
        ("/persist fix it --critera tests pass", "did you mean --criteria?"),
        ("/persist fix it --max 0", "--max: \"0\" is not a whole number from 1 up"),
        ("/persist fix it --max 201", "at most 200"),
        ("/persist fix it --max", "needs a value"),
        ("/persist fix it --max 1 --max 2", "given twice"),
        ("/persist fix it --check cargo test", "not clear where it ends"),
        ("/persist fix it --criteria \"open", "never closed"),
        (&huge, "larger than 1 MiB"),
        ("[[CC_LOOP rounds=3]] go", "no name"),
        ("[[CC_LOOP name=a rounds=3]]", "there is no task"),
        ("[[CC_LOOP name=a ronds=3]] go", "did you mean rounds?"),
        ("[[CC_LOOP name=a min=999999d]] go", "at most 365d"),
        ("[[CC_LOOP name=a min=-5m]] go", "not a duration"),
        ("[[CC_LOOP name=a min=5]] go", "the units are"),
        ("[[CC_LOOP name=a min=2h deadline=1h]] go", "could never finish"),
        ("[[CC_LOOP name=a rounds=5 max=2]] go", "and max allows only 3 rounds"),
        ("[[CC_LOOP name=a confirm_model=opus]] go", "confirm_reasoning_effort need goal"),
        ("[[CC_LOOP name= rounds=3]] go", "expected a value"),
        ("[[CC_LOOP name=\"a]]\nsay \"hi\" now", "never closed"),
        ("[[CC_LOOP name=a\ngo on", "expected key="),
        ("[[CC_LOOP name=a protect='a[']] go", "not a valid glob"),
        ("[[CC_LOOP name=a protect_tests=maybe]] go", "expected true or false"),
        ("[[CC_LOOP name=a plan=a.md plan=b.md]] go", "given twice"),
        ("[[CC_LOOP name=a protect_tests]]", "there is no task"),
        (
            "/persist resume --protect-tests",
            "only --max, --deadline, --budget, --reserve and --away",
        ),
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

/// A repository with a plan, as protection and `--plan` need.
fn planned_project() -> Home {
    let home = Home::new();
    for plan in ["PLAN.md", "my plan.md", "TODO"] {
        home.project_file(plan, "- [ ] one\n");
    }
    home.sh("git init -q");
    home
}

/// The settings of the loop that was started last, as they are stored.
fn stored_spec(home: &Home) -> Value {
    let record: Value = serde_json::from_str(&read(home.loop_folder().join("loop.json"))).unwrap();
    record["spec"].clone()
}

#[track_caller]
fn assert_stored(home: &Home, expected: &Value, typed: &str) {
    let spec = stored_spec(home);
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&spec[field], value, "{field} of {typed}");
    }
}

#[test]
fn protection_and_a_plan_are_set_before_or_after_the_task_and_in_a_header() {
    let home = planned_project();
    let session = home.session();
    let every_item = "Finish every item in PLAN.md.";
    for (prompt, expected) in [
        (
            "/persist fix it --protect 'ci/**' --max 3 --protect=*.lock --protect-tests",
            json!({ "task": "fix it", "protect": ["ci/**", "*.lock"], "protect_tests": true, "max": 3 }),
        ),
        (
            "/persist —protect-tests --plan \"my plan.md\" fix it",
            json!({ "task": "fix it", "plan": "my plan.md", "protect_tests": true }),
        ),
        ("/persist --plan PLAN.md", json!({ "task": every_item, "claim_optional": false })),
        (
            "/persist one\r\ntwo --plan TODO\r\n--protect-tests=true\r\n",
            json!({ "task": "one\r\ntwo", "plan": "TODO", "protect_tests": true }),
        ),
        (
            "/persist go --criteria no `--plan x.tf` is left --protect-tests --max 2",
            json!({ "criteria": "no `--plan x.tf` is left", "plan": null, "protect_tests": true }),
        ),
        (
            "/persist --criteria it builds --plan PLAN.md\ngo",
            json!({ "task": "go", "criteria": "it builds", "plan": "PLAN.md" }),
        ),
        ("/persist go --goal --protect-tests", json!({ "goal": "", "protect_tests": true })),
        (
            "[[CC_LOOP name=a plan=PLAN.md]]",
            json!({ "task": every_item, "plan": "PLAN.md", "claim_optional": true }),
        ),
        (
            "[[CC_LOOP name=b Protect-Tests, protect=a protect='b c']] go",
            json!({ "protect": ["a", "b c"], "protect_tests": true, "claim_optional": false }),
        ),
        ("[[CC_LOOP name=c protect_tests=true]] go", json!({ "protect_tests": true })),
        ("[[CC_LOOP name=d protect_tests=false]] go", json!({ "protect_tests": false })),
    ] {
        assert_eq!(session.prompt(prompt).block_reason(), "", "{prompt}");
        assert_stored(&home, &expected, prompt);
    }
}

#[test]
fn an_option_that_could_be_prose_is_refused_with_a_way_to_write_either() {
    let home = planned_project();
    let session = home.session();
    for (typed, option) in [
        ("port it --budget 2M overnight", "--budget TOKENS"),
        ("port it --protect-tests.", "--protect-tests"),
        ("port it (--budget 2M)", "--budget TOKENS"),
        ("port it --away, please", "--away"),
        ("port it --max 3.", "--max N"),
        ("port it --protect 'a['", "--protect \"GLOB\""),
        ("port it --plan \"open", "--plan \"FILE\""),
        ("one\ntwo --deadline 2h\nthree", "--deadline WHEN"),
        ("mend CI:\ncargo fmt --check fails\nthanks", "--check \"COMMAND\""),
        ("add an --away flag", "--away"),
        ("add a --name flag", "--name \"NAME\""),
        ("fix the --goal parser", "--goal \"TEXT\""),
        ("add --plan support", "--plan \"FILE\""),
        ("fix terraform --plan out.tf handling", "--plan \"FILE\""),
        ("--plan mode is broken", "--plan \"FILE\""),
    ] {
        let reply = session.prompt(&format!("/persist {typed}"));
        assert_contains(reply.block_reason(), &format!("end the prompt with {option}."));
        assert_contains(reply.block_reason(), "`backticks`, or put -- before the whole task");

        assert_eq!(session.prompt(&format!("/persist -- {typed}")).block_reason(), "", "{typed}");
        assert_stored(&home, &json!({ "task": typed, "plan": null, "budget": null }), typed);
    }
}

#[test]
fn the_first_line_shows_what_was_taken_and_what_was_not() {
    let home = Home::new();
    let session = home.session();
    for (prompt, shown) in [
        ("/persist explain what --criteria does", "criteria \"does\""),
        ("/persist go --timeout 2h --until 7am", "--timeout is part of the task"),
        ("[[CC_LOOP name=a]] go --away", "--away is part of the task"),
    ] {
        assert_contains(session.prompt(prompt).message(), shown);
    }
    assert_lacks(session.prompt("/persist add --verbose, as `--max 3`").message(), "of the task");
}

#[test]
fn the_command_line_sets_protection_and_a_plan() {
    let home = planned_project();
    let shell = home.session().bash_tool();
    let start = |flags: &[&str]| shell.run(&[&["loop", "start"], flags].concat());
    assert_contains(start(&["go", "--protect", "../a"]).failure(2), "inside the project");
    assert_contains(start(&["--protect-tests"]).failure(2), "there is no task");
    start(&["--protect", "a", "--protect-tests", "--protect", "b", "--plan", "PLAN.md"]).success();
    let expected = json!({ "task": "Finish every item in PLAN.md.", "protect": ["a", "b"], "protect_tests": true });
    assert_stored(&home, &expected, "loop start");
}

#[test]
fn an_unquoted_check_after_prose_is_refused_if_it_cannot_be_run() {
    let home = Home::new();
    let session = home.session();
    home.sh("mkdir src && touch site.yml src/a.py run.sh && chmod +x run.sh");
    home.script("lint3.1", "true");
    for word in
        "site.yml ./site.yml src/a.py run.sh other.yml . src src/ lib/ *.py --all pass complaints"
            .split(' ')
    {
        let reply = session.prompt(&format!("/persist fix the errors from tool --check {word}"));
        assert_contains(reply.block_reason(), "If it is an option, end the prompt with --check \"");
    }
    for (typed, check) in [
        ("fix fmt --check ./run.sh", "./run.sh"),
        ("fix it --check ./not-yet.sh", "./not-yet.sh"),
        ("fix it --check lint3.1", "lint3.1"),
        ("fix it --check 'site.yml'", "site.yml"),
    ] {
        assert_eq!(session.prompt(&format!("/persist {typed}")).block_reason(), "", "{typed}");
        assert_eq!(home.last_loop()["check"], check);
    }
}

#[test]
fn an_overlong_task_is_refused_and_never_loses_its_check() {
    let home = Home::new();
    let session = home.session();
    let (words, blank) = ("word \n".repeat(220_000), " \n".repeat(660_000));
    for task in [words.clone(), format!("{blank}go"), format!("go{blank}"), format!("a{blank}b")] {
        let reply = session.prompt(&format!("/persist {task}\n--check 'make test'"));
        assert_contains(reply.block_reason(), "larger than 1 MiB");
        let mut start = session.bash_tool().command(BINARY);
        let output = run(start.args(["loop", "start", "-"]), format!("{task}\n--check make"));
        assert_contains(output.failure(2), "larger than 1 MiB");
    }
    session.prompt(&format!("/persist {}\n--check 'make test'", "x".repeat(1 << 20)));
    assert_eq!(home.last_loop()["check"], "make test");
}

/// The state of a new loop after each message.
#[track_caller]
fn assert_leaves(prompt: &str, state: &str, messages: &[&str]) {
    let home = Home::new();
    let session = home.session();
    for message in messages {
        session.prompt(prompt);
        session.work(message);
        assert_eq!(home.loop_state().trim_end(), state, "{message}");
    }
}

const CLAIMS_ELSEWHERE: [&str; 7] = [
    "Two tests fail. [[LOOP_DONE]]",
    "[[LOOP_DONE]]\nHold on, one test broke.",
    "[[LOOP_DONE]]\nnpm test passes.",
    "[[LOOP_DONE]]\nWarte, ein Test ist kaputt.",
    "Fertig: **[[LOOP_DONE]]**, danke",
    "> [[LOOP_DONE]]",
    "1. Test\n2. [[LOOP_DONE]]",
];

#[test]
fn the_marker_counts_as_the_last_line() {
    let messages = [
        "All pass.\r\n\r\n**[[loop_done]]** \r\n",
        "All done:\n`[[LOOP_DONE]]`",
        "```\nok\n```\n[[ LOOP_DONE ]].",
        "- It will not crash if it is empty:\n[[LOOP_DONE]]",
        "I need no `[[LOOP_BLOCKED why]]`.\n[[LOOP_DONE]]",
    ];
    assert_leaves("/persist go", "ended done", &messages);
}

#[test]
fn elsewhere_the_marker_counts_only_if_something_will_judge_it() {
    assert_leaves("/persist go", "active", &CLAIMS_ELSEWHERE);
    assert_leaves("/persist go --check 'true'", "ended done", &CLAIMS_ELSEWHERE);
    assert_leaves("/persist go --check 'false'", "active", &CLAIMS_ELSEWHERE);

    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go");
    assert_contains(session.work(CLAIMS_ELSEWHERE[0]).context(), "alone on the last line");
}

#[test]
fn no_marker_counts_in_code() {
    let messages = [
        "```\n[[LOOP_DONE]]\n```",
        "````\n```\n[[LOOP_DONE]]\n```\n````\nMore to do.",
        "~~~\n[[LOOP_DONE]]",
        "Output\n\n    [[LOOP_DONE]]",
        "- Then:\n  ```\n  [[LOOP_DONE]]\n  ```",
        "I will write `[[LOOP_DONE]]`",
        "`[[LOOP_DONE]]` or `[[LOOP_BLOCKED why]]`",
    ];
    assert_leaves("/persist go --check 'true'", "active", &messages);
}

#[test]
fn a_call_for_help_counts_anywhere_outside_code() {
    let home = Home::new();
    let session = home.session();
    for (message, question) in [
        ("I need your help: [[LOOP_BLOCKED which database?]]", "which database?"),
        ("Hilfe [[loop_blocked: welche?]] bitte\nDanke.", "welche?"),
        ("[[LOOP_BLOCKED no key]]\n[[LOOP_DONE]]", "no key"),
        ("So [[LOOP_BLOCKED is `a[b[0]]` right?]]", "is `a[b[0]]` right?"),
        ("[[LOOP_BLOCKED\nwhich one?\n]]", "which one?"),
        ("[[LOOP_BLOCKED which one?]", "which one?"),
    ] {
        session.prompt("/persist go");
        session.work(message);
        assert_eq!(home.loop_state(), "paused blocked", "{message}");
        assert_eq!(home.last_loop()["detail"], question);
    }
}
