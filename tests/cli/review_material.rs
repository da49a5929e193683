//! Where the proofs run, what the reviewer is shown, and how often it is paid.

use std::path::Path;

use serde_json::json;

use crate::proofs::{DONE, outcomes, reviewer_answers, started};
use crate::support::*;

fn claim_in(session: &Session, folder: &Path) -> Reply {
    session.send("Stop", json!({ "last_assistant_message": DONE, "cwd": folder }))
}

fn review_prompt(home: &Home) -> String {
    read(home.dir().join("prompt"))
}

#[test]
fn the_check_runs_at_the_same_subfolder_of_any_worktree_and_never_in_another_clone() {
    let home = Home::new();
    home.sh("mkdir -p app/src; touch app/src/a; git add .; git commit -qm a");
    home.sh("git worktree add -q ../beside; git clone -q . ../clone; touch ../beside/app/fixed ../clone/app/fixed");
    let mut session = Session::new(&home);
    session.home.set_env("CLAUDE_PROJECT_DIR", home.project().join("app"));
    session.start("startup");
    session.prompt("/persist go --check 'test -e fixed'");
    assert!(claim_in(&session, &home.root().join("clone/app")).continues());
    let ending = claim_in(&session, &home.root().join("beside/app/src"));
    let folder = home.root().join("beside/app");
    assert_contains(ending.message(), &format!("The work is in {}.", folder.display()));
    assert_eq!(
        (home.loop_state(), &home.last_loop()["worktree"]),
        ("ended done".into(), &json!(folder))
    );
}

#[test]
fn the_reviewer_is_told_what_a_reworded_item_asked_for() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] Write the parser\n");
    reviewer_answers(&home, &verdict(true, "fine"));
    let session = started(&home, "/persist --plan plan.md --goal works");
    home.project_file("plan.md", "- [x] Write the parser's docs\n");
    session.work(DONE);
    assert_contains(review_prompt(&home), "was: Write the parser\n  now: Write the parser's docs");
}

#[test]
fn five_claims_on_an_unchanged_tree_cost_one_review() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(false, "no lexer"));
    let session = started(&home, "/persist go --goal works --check 'date +%N > report'");
    for _ in 0..5 {
        assert_contains(session.work(DONE).context(), "start with lexer.rs");
    }
    assert_eq!(outcomes(&home, "review"), ["not_met"]);
    home.project_file("lexer.rs", "");
    session.work(DONE);
    home.sh("git add . && git commit -qm lexer");
    session.work(DONE);
    assert_eq!(outcomes(&home, "review").len(), 3);
}

#[test]
fn work_in_a_nested_repository_earns_another_review() {
    let home = Home::new();
    home.sh("git init -q nested; echo 0 > nested/lexer.rs");
    reviewer_answers(&home, &verdict(false, "no lexer"));
    let session = started(&home, "/persist go --goal works");
    session.work(DONE);
    session.work(DONE);
    assert_eq!(outcomes(&home, "review"), ["not_met"]);
    home.sh("echo 1 >> nested/lexer.rs");
    session.work(DONE);
    assert_eq!(outcomes(&home, "review"), ["not_met", "not_met"]);
}

#[test]
fn the_reviewer_sees_the_agents_changes_and_no_others() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(true, "fine"));
    home.sh("git config filter.upper.clean 'tr a-z A-Z'; git config status.branch true");
    home.sh("echo '*.txt filter=upper' > .gitattributes; echo quiet > touched.txt");
    home.sh("git add .; git commit -qm a; echo notes > the-users");
    let session = started(&home, "/persist go --goal works");
    home.sh("touch -d 2001-01-01 touched.txt; echo 'fn new() {}' > agent.rs");
    session.work(DONE);
    assert_contains(review_prompt(&home), "+fn new() {}");
    assert_contains(review_prompt(&home), " 1 file changed");
    assert_lacks(review_prompt(&home), "trunk");
}

#[test]
fn in_a_worktree_of_another_branch_that_branchs_work_is_not_the_agents() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(true, "fine"));
    home.sh("git switch -qc other; touch theirs; git add .; git commit -qm b; git switch -q trunk");
    let session = started(&home, "/persist go --goal works");
    home.sh("git worktree add -q ../tree other; cd ../tree; echo 'fn new() {}' > agent.rs");
    home.sh("cd ../tree; git add .; git commit -qm c");
    claim_in(&session, &home.root().join("tree"));
    assert_contains(review_prompt(&home), "+fn new() {}");
    assert_lacks(review_prompt(&home), "theirs");
}

#[test]
fn when_git_is_too_slow_at_the_start_everyone_is_told_that_the_changes_are_unknown() {
    let home = Home::new();
    reviewer_answers(&home, &verdict(false, "no"));
    let slow = home.script("git", "exec sleep 900");
    let session = home.session();
    assert_contains(session.prompt("/persist go --goal works").message(), "No checkpoint");
    std::fs::remove_file(slow).unwrap();
    home.project_file("agent.rs", "");
    session.work(DONE);
    assert_contains(review_prompt(&home), "What the agent changed is unknown");
    assert_contains(home.run(&["loop", "diff"]).failure(1), "what changed is unknown");
}
