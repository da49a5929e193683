//! Checkpoints, as `loop diff` shows them.

use crate::proofs::{DONE, started};
use crate::support::*;

/// Every file of the project and its `.git`, with its content.
const EVERYTHING: &str = "find . -type f -o -type l | sort | xargs -d '\\n' sha256sum";
const WORK_TREE: &str =
    "find . -name .git -prune -o -type f -printf '%m ' -exec sha256sum {} \\; | sort";

fn files_in(patch: &str) -> Vec<&str> {
    patch.lines().filter_map(|line| line.strip_prefix("diff --git a/")?.split(' ').next()).collect()
}

#[test]
fn the_patch_holds_the_agents_work_alone_and_git_takes_it_back() {
    let home = Home::new();
    home.sh("echo 1 > kept; echo 1 > gone; echo 1 > mine; echo target > .gitignore; git add .; git commit -qm a");
    home.sh("echo 'my edit' > mine; echo 'my notes' > notes; git add mine");
    let before = home.sh(WORK_TREE);
    let session = started(&home, "/persist go");
    home.sh("echo 2 >> kept; chmod +x kept; rm gone; git commit -qam b");
    session.work("One.");
    home.sh(
        r"printf '\0\1\377' > binary; printf 'a\r\nb' > crlf; echo more >> notes; echo 1 > target",
    );
    session.work(DONE);
    home.project_file("later", "not the loop's");

    let diff = |args: &[&str]| home.text(&[&["loop", "diff", "go"], args].concat());
    assert_eq!(files_in(&diff(&["--round", "1"])), ["gone", "kept"]);
    assert_eq!(files_in(&diff(&["--round", "2"])), ["binary", "crlf", "notes"]);
    assert_contains(home.run(&["loop", "diff", "go", "--round", "3"]).failure(1), "no round 3");
    home.sh("rm later target; claude-hooks loop diff go | git apply -R");
    assert_eq!(home.sh(WORK_TREE), before);
}

#[test]
fn checkpoints_write_nothing_into_the_repository() {
    let home = Home::new();
    home.sh("echo 1 > a; git add .; git commit -qm a; echo 2 > a; echo 3 > new");
    let before = home.sh(EVERYTHING);
    let session = started(&home, "/persist go --check false");
    session.work(DONE);
    assert_contains(home.run(&["loop", "diff"]).stderr, "no file has changed");
    assert_eq!(home.sh(EVERYTHING), before);
}

#[test]
fn a_round_under_way_is_shown_as_it_stands() {
    let home = Home::new();
    let _session = started(&home, "/persist go");
    home.project_file("draft", "half done\n");
    let shown = home.json(&["loop", "diff"]);
    assert_contains(shown["patch"].as_str().unwrap(), "+half done");
    assert_eq!(shown["whole"], true);
}

#[test]
fn what_is_left_out_is_said() {
    let home = Home::new();
    let session = started(&home, "/persist go");
    home.sh("truncate -s 9M large; echo 1 > small");
    session.work("One.");
    home.project_file("unseen", "");
    session.prompt("/persist cancel");
    let output = home.run(&["loop", "diff", "go"]);
    assert_contains(&output.stderr, "large has changed, but no copy was kept");
    assert_contains(&output.stderr, "round 2 was cut short");
    assert_eq!(files_in(&output.success()), ["small"]);
}

#[test]
fn outside_git_there_is_no_patch_and_the_loop_still_works() {
    let home = Home::new();
    home.sh("rm -rf .git");
    assert_contains(started(&home, "/persist go").work(DONE).message(), "ended (done)");
    assert_contains(home.run(&["loop", "diff", "go"]).failure(1), "outside git");
}

#[test]
fn a_round_that_is_interrupted_or_cancelled_gets_a_checkpoint_and_later_work_does_not() {
    for cancels in [false, true] {
        let home = Home::new();
        let session = started(&home, "/persist go");
        home.project_file("half-done", "1\n");
        if cancels {
            home.text(&["loop", "cancel", "go"]);
            session.stop("As far as I got.");
        } else {
            session.interrupt();
        }
        session.prompt("Something else now.");
        home.project_file("later", "1\n");
        session.stop("Done with that.");
        assert_eq!(files_in(&home.text(&["loop", "diff", "go"])), ["half-done"]);
    }
}
