//! `loop report`, in each of its forms.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};

use crate::support::*;

/// A loop that has met a bit of everything, and ended at its `max`.
fn eventful(home: &Home) -> Session {
    home.user_config("loop.away_after = 1");
    home.project_file("PLAN.md", "- [ ] Lex\n- [ ] Parse\n");
    home.project_file("tests/test_a.py", "def test_a(): assert f()\n");
    home.project_file(
        "check.sh",
        "seq 50; echo 'FAILED test_nested DB_PASSWORD=hunter2hunter2'; seq 200; exit 1",
    );
    home.sh("git add -A && git commit -qm 'Before the loop'");
    let session = home.looping(
        "/persist --plan PLAN.md --check 'sh check.sh' --away --budget 1M --max 2 mend the parser",
    );
    session.spend(250_000);
    home.project_file("PLAN.md", "- [x] Lex\n- [ ] Parse\n");
    home.sh("seq 9 > lexer.py; git add -A; git commit -qm Draft; git commit -q --amend -m 'Add the lexer'");
    session.work("one");
    session.fail("overloaded");
    session.wake("the user's loop goes on.");
    let dialog = session.event(
        "PermissionRequest",
        json!({ "tool_name": "Bash", "tool_input": { "command": "git push" } }),
    );
    run(&mut session.command(&["--decliner"]), dialog.to_string()).success();
    session.stop("two");
    home.project_file("tests/test_a.py", "def test_a(): assert f() or g()\n");
    session.work("All tests pass.\nCheck       passed");
    session
}

#[test]
fn it_answers_on_one_screen_from_evidence() {
    let home = Home::new();
    let session = eventful(&home);
    let report = home.text(&["loop", "report"]);
    for part in [
        "Loop \"mend-the-parser\" ended (max) after 3 rounds",
        "--max 20` allows more.\n",
        "Tokens      250k of 1M\n",
        "Files       3 changed, +11 -2\n              lexer.py  +9 -0\n",
        "Commits     1\n              Add the lexer",
        "Plan        1 of 2 done: PLAN.md\n              Parse  open\n              Lex  done\n",
        "Check       failed in round 3: sh check.sh\n              │ FAILED test_nested",
        "Test files  1 changed\n              tests/test_a.py\n",
        "Declined    1 dialog\n              Bash: git push\n",
        "Retried     1 time: overloaded\n",
        "nothing has verified:\n  │ All tests pass.\n  │ Check       passed\n",
    ] {
        assert_contains(&report, part);
    }
    assert!(report.lines().count() <= 40 && !report.contains("hunter2"), "{report}");

    let in_session = session.prompt("/persist report");
    assert_contains(in_session.block_reason(), "Next        /persist resume --max 20 allows more.");
    assert_eq!(home.states(), ["waiting loop"]);
    assert_contains(home.session().prompt("[[CC_LOOP report]]").block_reason(), "Add the lexer");
}

#[test]
fn its_strip_has_each_rounds_progress_check_and_wait() {
    let home = Home::new();
    eventful(&home);
    let report = home.json(&["loop", "report"]);
    let column = |key: &str| {
        report["strip"].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>()
    };
    assert_eq!(column("progress"), json!([true, false, true]));
    assert_eq!(column("check"), json!(["failed", null, "failed"]));
    let waited = column("waiting_seconds");
    assert!(
        waited[0] == 0 && waited[1].as_u64() >= Some(1) && report["waiting_seconds"] == waited[1],
        "{waited}"
    );
}

#[test]
fn what_is_unknown_or_left_out_is_said() {
    let home = Home::new();
    let session = home.looping("/persist go --check true");
    home.project_file("a", "a\n");
    assert_contains(home.text(&["loop", "report"]), "Files       1 changed");
    session.prompt_mid_turn("[[CC_LOOP cancel]]");
    let report = home.text(&["loop", "report"]);
    assert_contains(&report, "none changed, not counting the last round");
    assert_contains(&report, "Check       not run");

    home.sh("rm -r .git");
    home.looping("/persist again");
    let changes = &home.json(&["loop", "report", "again"])["changes"];
    assert!(changes["file_count"].is_null() && changes["commit_count"].is_null(), "{changes}");
}

#[test]
fn hostile_text_stays_text_in_the_terminal_and_in_markdown() {
    const HOSTILE: &str = "EVIL ``` ` <img src=x> [a](b) @everyone **b** \x1b[2J | x";
    let home = Home::new();
    home.project_file("PLAN.md", "- [ ] EVIL \\<img src=x\\> \\`\n");
    home.project_file("say", format!("FAIL {HOSTILE}\n```\n# EVIL\n"));
    let session = home.looping(&format!(
        "[[CC_LOOP name='{HOSTILE}' plan=PLAN.md check='cat say; false # {HOSTILE}']] {HOSTILE}"
    ));
    home.project_file(HOSTILE, "");
    run(home.command("git").args(["commit", "-q", "--allow-empty", "-m", HOSTILE]), "").success();
    home.project_file("PLAN.md", "- [x] EVIL \\<img src=x\\> \\`\n");
    session.work("one");
    session
        .work(&format!("{HOSTILE}\n``\x1b``\n```\n# EVIL\n\n[[LOOP_BLOCKED EVIL <b>` \x1b[2J]]"));
    assert_lacks(home.text(&["loop", "report"]) + &home.text(&["status"]), "\x1b");

    let markdown = home.text(&["loop", "report", "--markdown"]);
    let (mut is_in_block, mut found) = (false, 0);
    for event in Parser::new(&markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
            Event::End(_) => is_in_block = false,
            Event::Code(code) => found += code.matches("EVIL").count(),
            Event::Text(code) if is_in_block => found += code.matches("EVIL").count(),
            _ => {}
        }
    }
    assert!(found >= 10 && found == markdown.matches("EVIL").count(), "{found} in:\n{markdown}");
}

#[test]
fn help_answers_in_the_users_spelling_and_a_task_may_start_with_either_word() {
    let home = Home::new();
    assert_contains(home.session().prompt("/persist --help").block_reason(), "--budget TOKENS");
    assert_contains(home.session().prompt("[[CC_LOOP help]]").block_reason(), "budget=TOKENS");
    assert_contains(home.session().prompt("/persist report").block_reason(), "No loop");
    for task in ["report the bugs", "help me", "resort"] {
        home.looping(&format!("/persist {task}"));
    }
}

#[test]
fn a_loops_lines_keep_to_the_spelling_that_started_it() {
    let home = Home::new();
    let session = home.looping("[[CC_LOOP name=a max=1 check=false]] go");
    assert_contains(
        session.work("one").message(),
        "round 2, the last allowed (the check exited with code 1). To stop: [[CC_LOOP cancel]]",
    );
    assert_contains(session.work("two").message(), "[[CC_LOOP resume max=20]] allows more.");
    assert_contains(
        session.prompt("[[CC_LOOP resume max=20]]").block_reason(),
        "round 2, then at most 20 more",
    );
}

#[test]
fn work_after_a_resume_is_not_passed_over_and_the_users_own_is_left_out() {
    let home = Home::new();
    home.project_file("tests/test_a.py", "def test_a(): assert f()\n");
    let session = home.looping("/persist go --check false");
    session.stop("[[LOOP_BLOCKED which one?]]");
    home.project_file("mine", "by the user\n");
    let report = home.text(&["loop", "report"]);
    assert_contains(&report, "Files       none changed\n");
    assert_contains(&report, "Answer it in its session; ");

    session.prompt("the first");
    home.sh("rm tests/test_a.py");
    session.prompt_mid_turn("[[CC_LOOP done]]");
    let report = home.text(&["loop", "report"]);
    assert_contains(&report, ", on your word");
    assert_contains(&report, "Files       none changed, not counting the last round");
    assert_contains(&report, "Test files  unchanged, not counting the last round");
}

#[test]
fn a_commit_that_was_reset_away_is_not_listed() {
    let home = Home::new();
    let session = home.looping("/persist use ghp_abcdefghijklmnopqrstuvwxyz0123456789 here");
    home.sh("c() { git commit -q --allow-empty -m $1; }; c kept; c a; c b; git reset -q HEAD~2; c squashed");
    session.work("[[LOOP_DONE]]");
    let report = home.json(&["loop", "report"]);
    let commits = report["changes"]["commits"].as_array().unwrap();
    assert_eq!(commits.iter().map(|it| &it["subject"]).collect::<Vec<_>>(), ["kept", "squashed"]);
    assert_contains(report["outcome"].as_str().unwrap(), "on the agent's word");
    assert_lacks(report.to_string(), "abcdefghijkl");
}

#[test]
fn a_dialog_is_time_spent_waiting_and_a_kill_is_called_one() {
    let home = Home::new();
    let session = home.looping("/persist go");
    let call =
        json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "duration_ms": 5 });
    session.spend(7000);
    session.send("PreToolUse", call.clone());
    session.send("PermissionRequest", call.clone());
    until("the wait to show", || {
        home.json(&["loop", "report"])["waiting_seconds"].as_u64() >= Some(3)
    });
    assert_contains(home.text(&["loop", "report"]), "It waits for you at a dialog");
    session.send("PostToolUse", call);
    session.kill();
    let report = home.json(&["loop", "report"]);
    assert!(report["waiting_seconds"].as_u64() >= Some(2) && report["tokens"] == 7000, "{report}");
    assert_eq!(report["detail"], "its Claude Code was killed, or crashed");
}

#[test]
fn a_retry_that_a_prompt_came_before_is_not_counted() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.fail("overloaded");
    session.prompt("try now");
    session.fail("server_error");
    assert_eq!(home.json(&["loop", "report"])["retries"], json!([]));
    session.wake("the user's loop goes on.");
    assert_contains(home.text(&["loop", "report"]), "Retried     1 time: server_error\n");
}

#[test]
fn it_advises_jump_only_in_tmux() {
    let home = Home::new();
    let tmux = Tmux::new(&home, "one");
    for (place, advice) in [(tmux.channel("api"), "jump"), (home.clone(), "status` lists it")] {
        let session = place.looping("/persist go");
        session.ask("Bash");
        assert_contains(home.text(&["loop", "report"]), &format!("`claude-hooks {advice}"));
    }
}

#[test]
fn a_deleted_folder_is_named_in_place_of_gits_errors() {
    let home = Home::new();
    home.sh("seq 9 > old; git add -A; git commit -qm Old");
    let session = home.looping("/persist go");
    home.sh("seq 8 > old");
    session.work("[[LOOP_DONE]]");
    std::fs::remove_dir_all(home.project()).unwrap();
    let mut report = home.command(BINARY);
    let report = run(report.current_dir(home.dir()).args(["loop", "report", "go"]), "").success();
    let gone = format!("{} no longer exists", home.project().display());
    assert_contains(report, &format!("unknown: {gone}"));
    let resume = ["run", "--resume", "go", "more"];
    assert_contains(
        run(home.command(BINARY).current_dir(home.dir()).args(resume), "").failure(1),
        &gone,
    );
}
