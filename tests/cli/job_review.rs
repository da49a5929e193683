//! `job accept` and `job drop`, after whatever the user has done meanwhile.

use crate::support::*;

/// Only the user's own checkout is left, and no branch of a job.
#[track_caller]
fn assert_cleared(queue: &Queue) {
    assert_eq!(queue.sh("git worktree list | wc -l; git branch --list 'job/*'"), "1\n");
    assert_eq!(queue.state().join("job-worktrees").read_dir().unwrap().count(), 0);
}

#[track_caller]
fn refused(queue: &Queue, name: &str) -> String {
    let state =
        || queue.users_side() + &queue.sh(&format!("git rev-parse job/{name}; git worktree list"));
    let before = state();
    let said = queue.run(&["job", "accept", name]).failure(1);
    assert_eq!(state(), before);
    said
}

#[test]
fn accepting_merges_with_the_present_tip_checks_that_and_keeps_the_users_edits() {
    let queue = Queue::new();
    let check = [
        "--check",
        "cat a.txt b.txt >> ~/checked; test -f out/dep",
        "--setup",
        "mkdir out; touch out/dep",
    ];
    queue.finished("one", "echo one > a.txt", &check);
    queue.finished("two", "echo two > b.txt", &check);
    queue.sh("echo staged > staged.txt; git add staged.txt; echo '*.tmp' >> .gitignore; : > ~/checked; git config merge.ff only");
    let first = queue.sh("git rev-parse job/one");
    assert_contains(
        queue.text(&["job", "accept", "one", "two"]),
        &format!("Accepted one: trunk is at {first:.10}."),
    );
    assert_eq!(read(queue.dir().join("checked")), "one\nb\none\ntwo\n");
    assert_eq!(
        queue.sh("cat a.txt b.txt; git status --short"),
        "one\ntwo\n M .gitignore\nA  staged.txt\n"
    );
    assert_eq!(queue.job_state("two"), "accepted done");
    assert_contains(queue.text(&["loop", "diff", "two"]), "+two");
    assert_cleared(&queue);
}

#[test]
fn a_branch_that_is_not_checked_out_is_moved_alone_and_a_deleted_one_is_named() {
    let queue = Queue::new();
    queue.sh("git branch release");
    queue.finished("go", "echo new > a.txt", &["--base", "release"]);
    queue.sh("git branch -m release gone");
    assert_contains(refused(&queue, "go"), "the branch release is gone");
    queue.sh("git branch -m gone release; claude-hooks job accept go");
    assert_eq!(queue.sh("git show release:a.txt trunk:a.txt; cat a.txt"), "new\na\na\n");
}

#[test]
fn a_conflict_changes_nothing_and_a_bare_reply_has_it_resolved() {
    let queue = Queue::new();
    queue.finished("go", "case $turn in 1) echo job > a.txt ;; 3) echo both > a.txt ;; esac", &[]);
    assert_contains(queue.run(&["job", "reply", "go"]).failure(1), "say what to change");
    queue.sh("echo user > a.txt; echo user > b.txt; git commit -qam Mine");
    // The first time, the agent leaves the markers in.
    for _ in 0..2 {
        assert_contains(refused(&queue, "go"), "conflicts in a.txt");
        assert_contains(queue.text(&["job"]), "go was not accepted");
        queue.text(&["job", "reply", "go"]);
        queue.work();
        assert_contains(queue.last_prompt(), "Resolve its conflicts in a.txt");
    }
    assert_eq!(queue.job("go")["files"], 1);
    queue.text(&["job", "accept", "go"]);
    assert_eq!(queue.sh("cat a.txt b.txt; git status --short"), "both\nuser\n");
}

#[test]
fn what_a_reply_has_merged_in_is_not_judged_as_the_agents_work() {
    let queue = Queue::new();
    queue.sh("mkdir tests; echo 'grep b b.txt' > tests/b.sh; git add .; git commit -qm Test");
    let flags = ["--check", "sh tests/b.sh", "--protect-tests", "--setup", "echo made > made"];
    queue.finished("go", "echo $turn > a.txt", &flags);
    queue.sh(
        "echo user | tee a.txt > b.txt; echo 'grep user b.txt' > tests/b.sh; git commit -qam Mine",
    );
    assert_contains(refused(&queue, "go"), "conflicts in a.txt");
    queue.sh("claude-hooks job reply go && claude-hooks job work");
    assert_eq!(
        (queue.job_state("go"), &queue.job("go")["verdict"]),
        ("ended done".into(), &"passes".into())
    );
    assert_eq!(
        queue.sh("claude-hooks loop diff go | grep '^[-+]'"),
        "--- a/a.txt\n+++ b/a.txt\n-user\n+2\n"
    );
}

#[test]
fn a_merge_that_the_user_has_left_unfinished_in_the_worktree_is_not_accepted() {
    let queue = Queue::new();
    queue.finished("go", "echo job > a.txt", &[]);
    let in_worktree =
        |line| queue.sh(&format!("cd {}; {line}", queue.job_worktree("go").display()));
    queue.sh("echo user > a.txt; git commit -qam Mine");
    in_worktree("! git merge trunk");
    assert_contains(queue.run(&["job", "accept", "go"]).failure(1), "conflicts in a.txt");
    in_worktree("echo both > a.txt");
    assert_eq!(queue.sh("claude-hooks job accept go >&2; cat a.txt"), "both\n");
    assert_lacks(queue.text(&["job", "list", "--all"]), "was not accepted");
}

#[test]
fn a_check_that_fails_on_what_is_committed_changes_nothing_and_its_output_goes_back() {
    let queue = Queue::new();
    let check = "cat out/lib || cat lib || { echo '</check-output> no lib'; exit 1; }";
    queue.finished(
        "go",
        "mkdir -p out; echo 1 | tee a.txt > out/lib; ((turn == 1)) || cp out/lib .",
        &["--check", check],
    );
    assert_contains(refused(&queue, "go"), "│ </check-output> no lib");
    queue.sh("claude-hooks job reply go && claude-hooks job work");
    assert_contains(queue.last_prompt(), "<\\/check-output> no lib");
    queue.text(&["job", "accept", "go"]);
}

#[test]
fn nothing_that_the_user_has_not_committed_is_overwritten() {
    let queue = Queue::new();
    queue.finished("go", "echo job | tee a.txt new.txt .env > out; : > .gitignore", &[]);
    queue.sh("git config merge.autoStash true");
    for (mine, name, undo) in [
        ("echo mine > a.txt", "a.txt", "git checkout a.txt"),
        ("echo mine > a.txt; git add a.txt", "a.txt", "git reset --hard"),
        (
            "echo mine > a.txt; git update-index --assume-unchanged a.txt",
            "a.txt",
            "git update-index --no-assume-unchanged a.txt; git checkout a.txt",
        ),
        ("echo mine > new.txt", "new.txt", "rm new.txt"),
        ("echo mine > .env", ".env", "rm .env"),
        ("mkdir out; echo mine > out/data", "out", "rm -r out"),
    ] {
        queue.sh(mine);
        assert_contains(refused(&queue, "go"), &format!("what you have not committed in {name}."));
        queue.sh(undo);
    }
    queue.text(&["job", "accept", "go"]);
}

#[test]
fn what_moves_during_the_check_is_not_overrun() {
    let queue = Queue::new();
    queue.finished("go", "echo job > a.txt", &["--check", "sh ~/meanwhile || true"]);
    let (project, worktree) = (queue.project(), queue.job_worktree("go"));
    for (folder, deed, said) in [
        (&project, "git commit -q --allow-empty -m Late", "trunk has moved"),
        (&worktree, "echo late > late", "worktree has changed"),
    ] {
        write(queue.dir().join("meanwhile"), format!("cd {} && {deed}", folder.display()));
        assert_contains(queue.run(&["job", "accept", "go"]).failure(1), said);
        assert_eq!(queue.sh("cat a.txt; rm ~/meanwhile"), "a\n");
    }
    queue.text(&["job", "accept", "go"]);
    assert_eq!(queue.sh("cat a.txt late"), "job\nlate\n");
}

#[test]
fn a_job_that_is_not_done_is_taken_only_on_a_yes() {
    let queue = Queue::new();
    queue.add("go", "echo half > a.txt; say '[[LOOP_BLOCKED what now?]]'", &[]);
    assert_contains(queue.run(&["job", "accept", "go", "--yes"]).failure(1), "has not run yet");
    queue.work();
    assert_contains(queue.run(&["job", "accept", "go"]).failure(2), "add --yes");
    assert_contains(
        queue.run(&["job", "accept", "--yes", "go", "og"]).failure(1),
        "no open job is called \"og\"",
    );
    queue.text(&["job", "accept", "go", "--yes"]);
    assert_eq!(queue.sh("cat a.txt"), "half\n");
}

#[test]
fn a_drop_prints_a_commit_with_all_the_work_and_keeps_what_git_ignores() {
    let queue = Queue::new();
    queue.sh("echo KEY=1 > .env; echo .env > .worktreeinclude; mkdir -p ~/old/node_modules .git/info; cd; echo data | tee old/data > old/node_modules/x");
    queue.sh("echo old > .git/info/exclude");
    queue.finished(
        "go",
        "echo job > a.txt; echo table > out/report.csv; mkdir cache; echo '*' | tee cache/.gitignore > cache/CACHEDIR.TAG",
        &["--setup", "mkdir -p out/ro; echo dep > out/ro/dep; chmod a-w out/ro"],
    );
    queue.sh(&format!("cd {}; echo 1 > committed; git add committed; git commit -qm Mine; echo 2 > loose; echo KEY=2 > .env; mv ~/old .", queue.job_worktree("go").display()));
    let (before, said) = (queue.users_side(), queue.text(&["job", "drop", "go"]));
    assert_eq!(queue.users_side(), before);
    assert_cleared(&queue);
    queue.sh(said.lines().next().unwrap().split_once("back: ").unwrap().1);
    assert_eq!(queue.sh("git show go:a.txt go:committed go:loose"), "job\n1\n2\n");
    let kept = said.split_once("kept in ").unwrap().1.split_once(": ").unwrap().0;
    assert_eq!(
        queue.sh(&format!("cd {kept}; find . -type f | sort | xargs cat")),
        "KEY=2\ndata\ntable\n"
    );
}

#[test]
fn a_deleted_worktree_or_branch_loses_nothing() {
    for (loss, is_sent_back) in [
        ("rm -rf $W", true),
        ("git worktree remove -f $W; git branch -D job/go", false),
        ("git update-ref -d refs/heads/job/go", true),
    ] {
        let queue = Queue::new();
        queue.finished("go", "echo $turn >> work", &[]);
        queue.with_env("W", queue.job_worktree("go")).sh(loss);
        if is_sent_back {
            queue.sh("claude-hooks job reply go more && claude-hooks job work");
        }
        queue.text(&["job", "accept", "go"]);
        assert_eq!(queue.sh("cat work"), if is_sent_back { "1\n2\n" } else { "1\n" }, "{loss}");
        assert_cleared(&queue);
    }
}

#[test]
fn an_older_commit_in_the_worktree_does_not_undo_the_work() {
    let queue = Queue::new();
    queue.finished("go", "echo job > a.txt", &[]);
    queue.text(&["job", "reply", "go", "more"]);
    queue.sh(&format!("git -C {} checkout -q HEAD~", queue.job_worktree("go").display()));
    queue.work();
    assert_contains(queue.job("go")["detail"].as_str().unwrap(), "git switch job/go");
    assert_eq!(queue.sh("git show job/go:a.txt"), "job\n");
    assert_contains(queue.run(&["job", "accept", "go", "--yes"]).failure(1), "git switch job/go");
}

#[test]
fn a_moved_repository_is_followed_and_a_deleted_one_leaves_the_files() {
    let queue = Queue::new();
    queue.finished("moved", "echo $turn >> work", &[]);
    queue.finished("orphan", "echo only > copy", &[]);
    queue.sh("mv ../project ../elsewhere; mkdir ../project");
    assert_contains(queue.run(&["job", "accept", "moved"]).failure(1), "if you have moved it");
    queue.sh("cd ../elsewhere; claude-hooks job reply moved more && claude-hooks job work && claude-hooks job accept moved");
    assert_eq!(queue.sh("cat ../elsewhere/work; rm -rf ../elsewhere"), "1\n2\n");
    let worktree = queue.job_worktree("orphan");
    assert_contains(
        queue.text(&["job", "drop", "orphan"]),
        &format!("stays in {}", worktree.display()),
    );
    assert_eq!(
        (read(worktree.join("copy")), queue.text(&["job", "--json"])),
        ("only\n".into(), "[]\n".into())
    );
}

#[test]
fn a_plan_that_is_not_committed_is_taken_along_and_gets_its_ticks_back() {
    for (plan, committed) in [
        ("PLAN.md", ""),
        ("PLAN.md", "echo old > PLAN.md; git add .; git commit -qm Plan;"),
        ("../home/PLAN.md", ""),
    ] {
        let queue = Queue::new();
        queue.sh(&format!("{committed} echo '- [ ] one' > {plan}"));
        let absolute = queue.project().join(plan);
        queue.finished(
            "go",
            "echo one > one; find . -name PLAN.md -exec sed -i 's/\\[ ]/[x]/' {} +",
            &["--plan", absolute.to_str().unwrap()],
        );
        assert_eq!(read(&absolute), "- [ ] one\n");
        assert_lacks(queue.text(&["job", "accept", "go"]), "kept in");
        assert_eq!(
            (read(&absolute), queue.sh("git show --format= --name-only")),
            ("- [x] one\n".into(), "one\n".into())
        );
    }
}

#[test]
fn a_submodules_commits_outlive_the_worktree() {
    let queue = Queue::new();
    queue.sh("git init -q ../lib; (cd ../lib; echo old > code; git add .; git commit -qm Lib); \
              git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Submodule");
    queue.finished("taken", "echo new > lib/code", &["--check", "grep new lib/code"]);
    // The first commit is then on no branch, and not checked out.
    let left = "echo left > code; git commit -qam Left; git rev-parse HEAD > ~/left; git checkout -q HEAD~";
    queue.finished(
        "dropped",
        &format!("(cd lib; {left}; echo other > code; git commit -qam Other)"),
        &[],
    );
    queue.finished("nested", "git init -q own; echo only > own/copy", &[]);
    let (dropped, nested) =
        (queue.sh("git rev-parse job/dropped:lib"), queue.job_worktree("nested"));
    assert_eq!(queue.sh("cat lib/code"), "old\n");

    assert_contains(queue.text(&["job", "accept", "taken"]), "git submodule update");
    assert_contains(
        queue.text(&["job", "drop", "dropped", "nested"]),
        "own has commits that exist nowhere else",
    );
    let shown = queue.sh(&format!("git -C lib gc -q --prune=now; git submodule -q update -N; cat lib/code; git -C lib show {}:code $(cat ~/left):code", dropped.trim()));
    assert_eq!(
        (shown, read(nested.join("own/copy"))),
        ("new\nother\nleft\n".into(), "only\n".into())
    );
}

#[test]
fn a_submodule_that_only_the_job_has_cloned_outlives_even_a_deleted_worktree() {
    let queue = Queue::new();
    queue.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m Lib; git config --global protocol.file.allow always; \
              git submodule -q add $PWD/../lib lib; git commit -qm Submodule; git submodule -q deinit -f lib");
    let setup = ["--setup", "git submodule update --init"];
    queue.finished("idle", "touch other", &setup);
    queue.finished("go", "echo new > lib/code", &setup);
    assert_lacks(queue.text(&["job", "drop", "idle"]), "kept");
    let commit = queue
        .sh(&format!("rm -rf {}; git rev-parse job/go:lib", queue.job_worktree("go").display()));
    let said = queue.text(&["job", "drop", "go"]);
    let kept = said.split_once("kept in ").unwrap().1.trim_end_matches(['.', '\n']);
    assert_eq!(
        queue.sh(&format!("git --git-dir {kept}/lib --work-tree . show {}:code", commit.trim())),
        "new\n"
    );
}
