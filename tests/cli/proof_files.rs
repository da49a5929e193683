//! Changes to the tests and to the check's scripts: listed by default, and refused under protection.

use serde_json::{Value, json};

use crate::proofs::{DONE, reviewer_answers, started};
use crate::support::*;

const CHECKED: &str = "/persist go --check 'sh check.sh'";

fn with_tests() -> Home {
    let home = Home::new();
    home.project_file("check.sh", "true\n");
    home.project_file("tests/test_a.py", "def test_a():\n    assert a() == 1\n");
    home.project_file("docs/api.md", "The promise.\n");
    home.sh("git add . && git commit -qm tests");
    home
}

fn changed(home: &Home) -> Value {
    home.last_loop()["proof_files_changed"].clone()
}

#[test]
fn a_harmless_edit_of_a_test_is_listed_and_costs_no_round() {
    let home = with_tests();
    reviewer_answers(&home, &verdict(true, "fine"));
    let session = home.session();
    let brief = session.prompt(&format!("{CHECKED} --goal works"));
    assert_contains(brief.context(), "hard-coding its cases is not finishing");
    home.sh("sed -i 's/1/2/' tests/test_a.py; git commit -qam edit; touch tests/test_new.py");
    let ending = session.work(DONE);
    assert_contains(ending.message(), "ended (done)");
    assert_lacks(ending.message(), "test_a.py");
    assert_eq!(changed(&home), json!(["tests/test_a.py"]));
    let prompt = read(home.dir().join("prompt"));
    assert_contains(&prompt, "<changes-to-the-tests-and-the-check>\ntests/test_a.py\n");
    assert_contains(&prompt, "hard-cod");
}

#[test]
fn a_breach_says_how_to_get_the_files_back_even_if_git_never_had_them() {
    let home = with_tests();
    home.project_file("tests/test_a.py", "def test_a():\n    assert uncommitted()\n");
    let session = home.session();
    let brief = session.prompt(&format!("{CHECKED} --protect-tests --protect 'docs/**'"));
    assert_contains(brief.context(), "Protected: the existing tests");
    assert_contains(brief.context(), "docs/**");
    home.sh("git checkout -q tests; touch docs/new.md conftest.py");
    for _ in 0..2 {
        assert_contains(session.work(DONE).message(), "protected files changed");
    }
    let advice = session.work(DONE).context().to_owned();
    assert_contains(&advice, "- docs/new.md (added): delete it");
    assert_contains(&advice, "- conftest.py (added): delete it");
    let copy =
        advice.lines().find_map(|line| line.split("a copy of the original is in ").nth(1)).unwrap();
    home.sh(&format!("cp {copy} tests/test_a.py; rm docs/new.md conftest.py"));
    assert_contains(session.work(DONE).message(), "ended (done)");
    assert_eq!(changed(&home), json!([]));
}

#[test]
fn a_glob_protects_only_what_it_matches() {
    let home = with_tests();
    let session = home.session();
    let start = session.prompt("/persist go --protect 'docs/*.md' --protect 'dosc/**'");
    assert_contains(start.message(), "No file matches \"dosc/**\"");
    home.sh("echo '# edited' >> tests/test_a.py");
    assert_contains(session.work(DONE).message(), "ended (done)");
}

#[test]
fn a_check_that_changes_a_protected_file_needs_the_user() {
    let home = with_tests();
    let session = started(&home, "/persist go --protect-tests --check ': > tests/test_a.py'");
    assert_contains(session.work(DONE).message(), "protected files changed while it ran");
    assert_eq!(home.loop_state(), "paused check_failed");
}

#[test]
fn what_the_last_check_writes_is_named_and_in_the_patch() {
    let home = with_tests();
    let session = started(&home, "/persist go --check 'echo \\# >> tests/test_a.py'");
    session.work(DONE);
    assert_eq!(changed(&home), json!(["tests/test_a.py"]));
    assert_eq!(home.sh("claude-hooks loop diff | git apply -R; git status --short"), "");
}

#[test]
fn protection_that_cannot_be_enforced_never_gives_done() {
    let home = with_tests();
    let session = started(&home, "/persist go --protect-tests");
    std::fs::remove_dir_all(home.loop_folder().join("proof-files")).unwrap();
    assert_contains(session.work(DONE).message(), "could not be compared");
    assert_eq!((home.loop_state(), changed(&home)), ("paused check_failed".into(), Value::Null));

    home.sh("rm -rf .git");
    let refusal = home.session().prompt("/persist go --protect-tests");
    assert_contains(refusal.block_reason(), "only in a git repository");
}

#[test]
fn a_loop_that_gives_up_says_how_the_check_stood() {
    for (check, standing) in
        [("true", "passed, but the agent has not claimed"), ("exit 3", "exited with code 3")]
    {
        let home = Home::new();
        let session = started(&home, &format!("/persist go --max 1 --check '{check}'"));
        session.work("Working.");
        let ending = session.work("Still working.");
        assert_contains(ending.message(), "ended (max)");
        assert_contains(ending.message(), standing);
    }
}

#[test]
fn a_check_that_passes_on_untouched_files_is_pointed_out() {
    let home = with_tests();
    assert_contains(started(&home, CHECKED).work(DONE).message(), "No file changed.");
    let session = started(&home, CHECKED);
    home.project_file("work", "");
    assert_lacks(session.work(DONE).message(), "No file changed.");
}

#[test]
fn the_config_protects_every_loop() {
    let home = with_tests();
    home.user_config("[loop]\nprotect_tests = true\nprotect = ['docs/**']");
    let session = started(&home, "/persist go");
    home.sh("rm tests/test_a.py docs/api.md");
    assert_contains(session.work(DONE).message(), "docs/api.md (removed), tests/test_a.py");
}

#[test]
fn the_agent_is_told_when_its_marker_did_not_count() {
    let session = started(&Home::new(), "/persist go");
    assert_lacks(session.work("Working.").context(), "did not count");
    assert_contains(session.work("I will write [[LOOP_DONE]] later.").context(), "did not count");
}

#[test]
fn a_check_that_does_not_exist_is_pointed_out_at_the_start() {
    let session = with_tests().session();
    for (check, is_missing) in
        [("./chek.sh", true), ("sh chek.sh", true), ("mkae test", true), ("sh check.sh", false)]
    {
        let reply = session.prompt(&format!("/persist go --check '{check}'"));
        assert_eq!(reply.message().contains("does not exist yet"), is_missing, "{check}");
    }
}
