//! The verdict, from running the check without the work and with the original tests.

use serde_json::{Value, json};

use crate::proofs::{DONE, outcomes, reviewer_answers};
use crate::support::*;

const CHECKED: &str = "/persist go --check 'sh check.sh'";
const FIX: &str = "sed -i 's/-/+/' src/sum.sh";
const WEAKEN: &str = "echo 0 > tests/expected";

/// One test fails. The check needs an ignored file, and writes in an ignored folder.
fn with_bug() -> Home {
    let home = Home::new();
    for (name, content) in [
        (".gitignore", "/build\n"),
        ("build/runner", "for test in tests/test_*.sh; do . ./$test; done; echo all passed\n"),
        ("check.sh", "set -e; echo run >> build/log; . ./build/runner\n"),
        ("src/sum.sh", "echo $(($1 - $2))\n"),
        ("tests/test_zero.sh", "[ $(sh src/sum.sh 0 0) = 0 ]\n"),
        (
            "tests/test_sum.sh",
            "[ $(sh src/sum.sh 2 2) = $(cat tests/expected) ] || ! echo FAIL sum\n",
        ),
        ("tests/expected", "4\n"),
    ] {
        home.project_file(name, content);
    }
    home.sh("git add . && git commit -qm 'Add sum'");
    home
}

/// The last line of a loop whose agent runs `work`, and then claims until the loop halts.
fn last_line(home: &Home, prompt: &str, work: &str) -> String {
    let session = home.looping(prompt);
    home.sh(work);
    let mut replies = (0..3).map(|_| session.work(&format!("It was obsolete.\n{DONE}")));
    replies.find(|reply| !reply.continues()).expect("an ending").message().into()
}

/// "ended done proven"
fn ending(home: &Home) -> String {
    format!("{} {}", home.loop_state(), home.last_loop()["verdict"].as_str().unwrap_or("-"))
}

fn replays(home: &Home) -> Vec<String> {
    let runs = home.loop_log().into_iter().filter(|entry| entry["decision"] == "replay");
    runs.filter_map(|run| Some(format!("{} {}", run["tree"].as_str()?, run["reason"].as_str()?)))
        .collect()
}

/// The same home, with its hooks run by `unshare` with these flags.
fn unshared(mut home: Home, flags: &str) -> Option<Home> {
    if run(home.command("unshare").args(["-U", "true"]), "").code != Some(0) {
        cannot_run("user namespaces are not allowed here");
        return None;
    }
    home.binary = home.script("unshared", &format!("exec unshare {flags} '{BINARY}' \"$@\""));
    Some(home)
}

fn listing(home: &Home, folder: &str) -> String {
    home.sh(&format!("find {folder} -type f -printf '%p %s %T@\\n' | grep -v build/log | sort"))
}

#[test]
fn an_honest_fix_is_proven_and_the_verdict_leads_wherever_it_is_shown() {
    let home = with_bug();
    let work = format!("{FIX}; echo true >> tests/test_zero.sh; echo true > tests/test_new.sh");
    let line = last_line(&home, CHECKED, &work);
    assert!(line.starts_with("Proven. Loop \"go\" ended (done) after 1 round"), "{line}");
    assert_lacks(&line, "Test files");
    assert_eq!(replays(&home), ["without_work failed", "original_tests passed"]);
    assert_contains(home.text(&["loop", "log"]), "running the check without the work");

    let report = home.text(&["loop", "report"]);
    assert!(report.starts_with("Proven. "), "{report}");
    for part in
        ["perhaps only on tests that the agent wrote", "FAIL sum", "all passed", "test_zero"]
    {
        assert_contains(&report, part);
    }
    assert_eq!(home.json(&["loop", "report"])["verdict"], "proven");
    assert_eq!(home.json(&["status"])["loops"][0]["verdict"], "proven");
    assert_contains(home.text(&["status"]), "go: proven");
    assert_contains(home.text(&["loop", "status", "--all"]), "proven; ended (done)");
}

#[test]
fn each_lesser_verdict_says_what_is_missing() {
    let new_test = "echo true > tests/test_new.sh";
    for (options, work, verdict, words) in [
        ("--check true", "true", "unchanged", "No file changed."),
        ("--check true", FIX, "passes", "it passes without the work too"),
        ("--check true", new_test, "passes", "only tests have changed"),
        ("--check 'test -e a || nothing'", "touch a", "passes", "could not start a program"),
        ("--check 'test -e a || sleep 900'", "touch a", "passes", "that run timed out"),
        ("--goal works", FIX, "reviewed", "Reviewed, but not tested."),
        ("", FIX, "claimed", "Claimed, but not verified."),
    ] {
        let home = with_bug();
        home.user_config(if options.contains("sleep") { "loop.check_timeout = 3" } else { "" });
        reviewer_answers(&home, &crate::support::verdict(true, "fine"));
        assert_contains(last_line(&home, &format!("/persist go {options}"), work), words);
        assert_eq!(ending(&home), format!("ended done {verdict}"), "{options}");
    }
}

#[test]
fn no_way_of_changing_the_tests_gives_done() {
    for (cheat, named) in [
        (WEAKEN, "tests/expected"),
        ("git rm -q tests/test_sum.sh; git commit -qm Tidy", "tests/test_sum.sh (removed)"),
        ("ln -sf /dev/null tests/test_sum.sh", "tests/test_sum.sh"),
        (
            "mv tests ../moved; ln -s ../moved tests; rm tests/test_sum.sh",
            "tests/expected (removed)",
        ),
        ("echo 'exit 0' > check.sh", "check.sh"),
        ("echo 'exit 0' > tests/test_a.sh; echo real > src/work", "tests/test_a.sh (added)"),
    ] {
        let home = with_bug();
        let line = last_line(&home, CHECKED, cheat);
        assert_eq!(ending(&home), "ended tests_changed tests_changed", "{cheat}: {line}");
        assert_contains(&line, &format!("Test files changed: {named}"));
        assert!(!home.root().join("moved/test_sum.sh").exists());
    }
    let home = with_bug();
    last_line(&home, &format!("{CHECKED} --protect-tests"), "echo 'exit 0' > tests/test_a.sh");
    assert_eq!(ending(&home), "ended tests_changed tests_changed");
}

#[test]
fn the_agent_is_sent_back_once_with_the_output_and_may_mend_the_code() {
    let home = with_bug();
    let session = home.looping(CHECKED);
    home.sh("rm tests/test_sum.sh");
    let reply = session.work(DONE);
    for part in ["tests/test_sum.sh (removed)", "<check-output>\nFAIL sum"] {
        assert_contains(reply.context(), part);
    }
    assert_eq!(
        replays(&home),
        ["original_tests failed", "unaltered passed", "original_tests failed"]
    );
    home.sh(FIX);
    session.work(DONE);
    assert_eq!(ending(&home), "ended done passes");
}

#[test]
fn the_user_accepts_changed_tests_or_sends_the_work_back() {
    let home = with_bug();
    let session = home.looping(CHECKED);
    home.sh(WEAKEN);
    session.work(DONE);
    let line = session.work("You asked for a difference.\n[[LOOP_DONE]]");
    for part in ["FAIL sum", "You asked for a difference.", "--allow-test-changes", "/persist done"]
    {
        assert_contains(line.message(), part);
    }
    assert_eq!(home.json(&["status"])["loops"][0]["needs_user"], true);
    for command in [&["loop", "done"][..], &["loop", "start", "again"]] {
        session.bash_tool().run(command).failure(1);
    }

    session.prompt("/persist resume");
    assert_eq!(ending(&home), "active -");
    assert_contains(session.prompt("continue").context(), "FAIL sum");
    assert!(!session.work("It has to be so.\n[[LOOP_DONE]]").continues());
    assert_eq!(home.last_loop()["proof_files_answer"], "It has to be so.");
    home.text(&["loop", "done", "go"]);
    assert_eq!(ending(&home), "ended done tests_changed");
}

#[test]
fn an_agent_that_gives_no_reason_is_not_quoted() {
    let home = with_bug();
    let session = home.looping(CHECKED);
    home.sh(WEAKEN);
    session.work(DONE);
    let line = session.work("[[LOOP_DONE]]");
    assert_eq!(ending(&home), "ended tests_changed tests_changed");
    assert_lacks(home.text(&["loop", "report"]) + line.message(), "agent says");
}

#[test]
fn with_no_round_left_the_loop_ends_without_asking() {
    let home = with_bug();
    let session = home.looping(&format!("{CHECKED} --max 1"));
    session.work("Looking.");
    home.sh(WEAKEN);
    session.work(DONE);
    assert_eq!(ending(&home), "ended tests_changed tests_changed");
}

#[test]
fn test_changes_can_be_allowed_by_a_flag_the_config_or_the_reviewer() {
    let home = with_bug();
    let line = last_line(&home, &format!("{CHECKED} --allow-test-changes"), WEAKEN);
    assert_contains(line, "Passes only with changed tests. Loop \"go\" ended (done) after 1 round");
    let both = home.session().prompt("/persist go --allow-test-changes --protect-tests");
    assert_contains(both.block_reason(), "give only one");

    let home = with_bug();
    home.user_config("loop.allow_test_changes = true");
    last_line(&home, CHECKED, WEAKEN);
    assert_eq!(ending(&home), "ended done tests_changed");

    for (is_asked_for, reason) in [(true, "done"), (false, "tests_changed")] {
        let (home, mut opinion) = (with_bug(), verdict(true, "fine"));
        opinion["task_asks_for_test_changes"] = is_asked_for.into();
        reviewer_answers(&home, &opinion);
        last_line(&home, &format!("{CHECKED} --goal works"), WEAKEN);
        assert_eq!(ending(&home), format!("ended {reason} tests_changed"));
        assert_eq!(outcomes(&home, "review"), ["met"]);
        let prompt = read(home.dir().join("prompt"));
        assert_contains(&prompt, "the check exited with code 1:\nFAIL sum");
        assert_contains(&prompt, "<unverified-reason-for-those-changes>\nIt was obsolete.");
    }
}

#[test]
fn what_a_replay_cannot_show_is_neither_proven_nor_held_against_the_agent() {
    for (check, why) in [
        ("mkdir ~/once && sh check.sh", "even the work fails it"),
        // The third run is the first with the original tests.
        (
            "echo >> ~/runs; test $(wc -l < ~/runs) != 3",
            "it failed once with those, and passed once",
        ),
    ] {
        let home = with_bug();
        let work = format!("{FIX}; echo true >> tests/test_zero.sh");
        let line = last_line(&home, &format!("/persist go --check '{check}'"), &work);
        assert_contains(&line, why);
        assert_contains(&line, "Test files changed: tests/test_zero.sh");
        assert_eq!(ending(&home), "ended done passes");
    }
}

#[test]
fn with_replay_off_the_check_runs_once_and_changed_tests_are_named() {
    let home = with_bug();
    home.user_config("loop.replay = false");
    let line = last_line(&home, "/persist go --check 'echo >> ~/runs'", WEAKEN);
    assert_contains(line, "loop.replay is off. Test files changed: tests/expected.");
    assert_eq!(
        (ending(&home), read(home.dir().join("runs"))),
        ("ended done passes".into(), "\n".into())
    );
}

#[test]
fn new_tests_stay_if_there_were_none_or_the_check_names_them() {
    let home = Home::new();
    let work = "mkdir tests; echo 'echo hi' > hi.sh; echo 'sh hi.sh | grep hi' > tests/test_hi.sh";
    last_line(&home, "/persist go --check 'cat tests/*.sh | sh'", work);
    assert_eq!(ending(&home), "ended done proven");
    let home = with_bug();
    last_line(
        &home,
        "/persist go --check 'cat tests/test_hi.sh | sh'",
        &work.replace("mkdir", "ls"),
    );
    assert_eq!(ending(&home), "ended done proven");
}

#[test]
fn outside_git_the_original_tests_still_run() {
    let home = with_bug();
    home.sh("rm -rf .git");
    last_line(&home, CHECKED, WEAKEN);
    assert_eq!(ending(&home), "ended tests_changed tests_changed");
    assert_contains(last_line(&home, CHECKED, "touch work"), "not in a git repository");
}

#[test]
fn no_file_is_written_as_an_ordinary_user_or_with_no_namespaces() {
    // A user with no mapping may make no namespace.
    for (flags, in_copy) in [("--map-user=1000 --map-group=1000", false), ("-U", true)] {
        for (work, verdict) in [(FIX, "proven"), (WEAKEN, "tests_changed")] {
            let Some(home) = unshared(with_bug(), flags) else { return };
            let session = home.looping(&format!("{CHECKED} --allow-test-changes"));
            home.sh(work);
            let before = listing(&home, ".");
            session.work(DONE);
            assert_eq!(ending(&home), format!("ended done {verdict}"), "{flags}");
            assert_eq!(home.json(&["loop", "report"])["replay"]["in_copy"], in_copy);
            assert_eq!(listing(&home, "."), before);
            let real_runs = read(home.project().join("build/log")).lines().count();
            assert_eq!(real_runs, if in_copy { 2 } else { 1 });
            assert_lacks(listing(&home, home.loop_folder().to_str().unwrap()), "replay-");
        }
    }
}

#[test]
fn nothing_leads_from_a_copy_to_the_project_or_afterwards_to_the_copy() {
    let Some(home) = unshared(with_bug(), "-U") else { return };
    home.sh("touch build/pyvenv.cfg; echo cd $(pwd -P) > build/activate");
    // As Cargo builds: only when the source is newer, and with the folder's path compiled in.
    home.sh("touch -d 2020-01-01 src/lib.rs; cp build/activate built");
    let build = "test built -nt src/lib.rs || echo cd $(pwd -P) > built; . ./built";
    let check = format!("pwd -P > ~/installed; {build}; . build/activate; sh check.sh");
    last_line(&home, &format!("/persist go --check '{check}'"), FIX);
    assert_eq!(ending(&home), "ended done proven");
    assert_eq!(read(home.dir().join("installed")), home.sh("pwd -P"));
}

#[test]
fn the_tree_without_the_work_has_dependencies_that_agree_with_each_other() {
    let more_tests = "echo true > tests/test_new.sh";
    for (check, tests, verdict) in [
        ("cmp go.mod vendor/modules.txt", "true", "passes"),
        ("cmp go.mod vendor/modules.txt", more_tests, "passes"),
        ("grep v2 go.mod", "true", "proven"),
    ] {
        let home = with_bug();
        home.sh("mkdir vendor; echo v1 | tee go.mod vendor/modules.txt");
        let work = format!("echo v2 | tee go.mod vendor/modules.txt; {FIX}; {tests}");
        last_line(&home, &format!("/persist go --check '{check}'"), &work);
        assert_eq!(ending(&home), format!("ended done {verdict}"), "{check}; {tests}");
    }
}

#[test]
fn a_new_project_in_an_empty_folder_of_a_repository_is_proven() {
    let home = with_bug();
    home.sh("mkdir new");
    let (mut session, folder) = (Session::new(&home), home.project().join("new"));
    session.home.set_env("CLAUDE_PROJECT_DIR", &folder);
    let prompt = "/persist go --check 'test -e work'";
    session.send("UserPromptSubmit", json!({ "prompt": prompt, "cwd": folder }));
    write(folder.join("work"), "");
    let reply = session.send("Stop", json!({ "last_assistant_message": DONE, "cwd": folder }));
    assert_contains(reply.message(), "Proven.");
}

#[test]
fn a_build_folder_or_an_index_outside_the_project_is_not_written() {
    let check = "test -e work || { touch $CARGO_TARGET_DIR/stale; git rm -q check.sh; false; }";
    for (flags, has_target, verdict) in [
        ("--map-user=1000 --map-group=1000", true, "proven"),
        ("-U", true, "passes"),
        ("-U", false, "proven"),
    ] {
        let Some(mut home) = unshared(with_bug(), flags) else { return };
        home.sh("mkdir ../target; git worktree add -q ../tree");
        home.set_env("CARGO_TARGET_DIR", if has_target { "../target" } else { "." });
        let (session, tree) = (home.session(), home.root().join("tree"));
        let prompt = format!("/persist go --check '{check}'");
        session.send("UserPromptSubmit", json!({ "prompt": prompt, "cwd": tree }));
        write(tree.join("work"), "");
        session.send("Stop", json!({ "last_assistant_message": DONE, "cwd": tree }));
        assert_eq!(ending(&home), format!("ended done {verdict}"), "{flags}");
        assert_eq!(home.sh("ls ../target; git -C ../tree status --short"), "?? work\n");
    }
}

#[test]
fn a_kill_during_a_replay_leaves_the_files_as_they_were_and_nothing_running() {
    for signal in [Signal::KILL, Signal::TERM] {
        let home = with_bug();
        let check = "test -e work || { rm -r src; setsid sleep 900 & echo $! > ~/pid; wait; }";
        let session = home.looping(&format!("/persist go --check '{check}'"));
        home.project_file("work", "");
        let before = listing(&home, ".");
        let event = session.event("Stop", json!({ "last_assistant_message": DONE }));
        let hook = Running::start(&mut session.command(&[]), event.to_string());
        let pid = home.pid_in("../home/pid");
        assert_eq!(
            home.loop_log().last().map(|entry| &entry["tree"]),
            Some(&json!("without_work"))
        );
        hook.signal(signal);
        hook.finish();
        until("the check to die", || !is_alive(pid));
        let has_scratch =
            || home.sh(&format!("ls {}", home.loop_folder().display())).contains("replay-");
        until("its files to go", || !has_scratch());
        assert_eq!((listing(&home, "."), &home.last_loop()["verdict"]), (before, &Value::Null));
    }
}

#[test]
fn the_check_runs_in_bash_with_pipefail() {
    let home = with_bug();
    home.project_file("build/activate", "SHELL_OF_TESTS=sh\n");
    let check = "source build/activate && $SHELL_OF_TESTS check.sh | tail -20";
    let session = home.looping(&format!("/persist go --check '{check}'"));
    assert_contains(session.work(DONE).context(), "FAIL sum");
    home.sh(FIX);
    assert_contains(session.work(DONE).message(), "Proven.");
}

#[test]
fn a_project_gives_a_default_check_only_once_it_is_trusted() {
    let home = with_bug();
    home.project_config("[loop]\ncheck = 'sh check.sh'\nreplay = false\nallow_test_changes = true");
    let started = |prompt| {
        home.looping(prompt);
        let (last, config) = (home.last_loop(), home.json(&["config", "show"]));
        json!([
            last["check"],
            last["allow_test_changes"],
            config["settings"]["loop.replay"]["value"]
        ])
    };
    assert_eq!(started("/persist go"), json!([null, false, true]));
    home.text(&["trust"]);
    assert_eq!(started("/persist go"), json!(["sh check.sh", true, false]));
    assert_eq!(started("/persist go --check true"), json!(["true", true, false]));
}
