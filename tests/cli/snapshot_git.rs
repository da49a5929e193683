//! What a snapshot reads from git, and what it must never do there.

use std::fs;

use serde_json::{Value, json};

use crate::snapshot::{compact, snapshot};
use crate::support::{Home, Session, assert_contains, is_alive, read, until};

const CONFLICT: &str = "echo a > f && git add f && git commit -qm a && git branch side && \
    echo b > f && git commit -qam b && git checkout -q side && echo c > f && git commit -qam c";

/// A snapshot taken while the agent is in `folder`, which is relative to the project.
pub fn snapshot_in(home: &Home, folder: &str) -> Value {
    let session = home.session();
    let cwd = home.project().join(folder).canonicalize().unwrap();
    session.send("PreCompact", json!({ "trigger": "auto", "cwd": cwd }));
    session.bash_tool().json(&["snapshot", "show"])
}

#[test]
fn status_lines_are_kept_as_git_prints_them() {
    let home = Home::new();
    home.sh("mkdir sub && echo a > sub/é.txt && git add . && \
        for n in 1 2 3 4 5 6; do git commit -q --allow-empty -m \"Step $n\"; done && \
        git branch base HEAD~ && git branch -qu base && echo b > sub/é.txt && \
        git config color.ui always && git config format.pretty fuller");
    let git = &snapshot_in(&home, "sub")["git"];
    assert_eq!(git["status"], json!([" M sub/é.txt"]));
    assert_eq!(git["branch"], "trunk");
    assert_eq!(git["upstream"], "base [ahead 1]");
    let commits = git["commits"].as_array().unwrap().iter();
    let subjects: Vec<_> =
        commits.map(|it| it.as_str().unwrap().split_once(' ').unwrap().1).collect();
    assert_eq!(subjects, ["Step 6", "Step 5", "Step 4", "Step 3", "Step 2"]);
}

#[test]
fn an_unfinished_operation_is_named_with_its_conflicts() {
    for verb in ["merge", "rebase", "cherry-pick"] {
        let home = Home::new();
        home.sh(&format!("{CONFLICT} && ! git {verb} trunk"));
        let reply = compact(&home.session());
        assert_contains(reply.context(), &format!("> {verb} in progress\n> UU f\n"));
        assert_contains(reply.context(), "> on side");
    }
}

#[test]
fn a_worktree_has_its_own_state() {
    let home = Home::new();
    home.sh(&format!("git worktree add -q ../tree -b other && cd ../tree && {CONFLICT}"));
    home.sh("cd ../tree && ! git merge other");
    let git = &snapshot_in(&home, "../tree")["git"];
    assert_eq!([&git["branch"], &git["operation"]], ["side", "merge"]);
    assert_eq!(snapshot_in(&home, ".")["git"]["operation"], Value::Null);
}

#[test]
fn it_works_detached_with_no_commit_and_outside_git() {
    let home = Home::new();
    home.sh("git checkout -q --detach");
    assert_contains(compact(&home.session()).context(), "> on (detached head), clean");

    home.sh("rm -rf .git && git init -q -b fresh && echo '- begin' > TODO.md");
    let stored = snapshot(&home.session());
    assert_eq!(stored["git"]["branch"], "fresh");
    assert_eq!(stored["git"]["commits"], json!([]));
    assert_eq!(stored["skipped"], json!([]));

    home.sh("rm -rf .git");
    let stored = snapshot(&home.session());
    assert_eq!(stored["git"], Value::Null);
    assert_eq!(stored["todo_file"]["text"], "- begin");
}

#[test]
fn with_no_git_installed_the_rest_is_saved() {
    let home = Home::new();
    let mut session = home.session();
    session.home.set_env("PATH", home.bin());
    session.prompt("carry on");
    let reply = compact(&session);
    for part in ["> carry on", "> on trunk\n", "> cannot run git"] {
        assert_contains(reply.context(), part);
    }
}

#[test]
fn a_slow_git_is_cut_off_and_holds_no_lock_meanwhile() {
    let home = Home::new();
    let (git, pid) = (home.sh("command -v git"), home.root().join("pid"));
    let slow = format!("flock -n \"$HOME\"/.local/state/*/sessions/* true && echo $$ > {pid:?}");
    let body = format!("case \"$*\" in *' status '*) {slow}; exec sleep 600;; esac");
    home.script("git", &format!("{body}\nexec {} \"$@\"", git.trim()));
    let session = home.session();
    session.prompt("carry on");

    let reply = compact(&session);
    assert_contains(reply.message(), "git status was cut off after 2s");
    assert_contains(reply.context(), "> carry on");
    assert_contains(reply.context(), "> on trunk\n");
    until("git to be gone", || !is_alive(read(&pid).trim().parse().unwrap()));
}

/// Arms the repository with `setup`, in which `$TRAP` is a program that leaves a mark. Then
/// checks that we do not run it, and that the plain git command `springs` does.
#[track_caller]
fn assert_trap_is_not_run(setup: &str, springs: &str) -> Value {
    let mut home = Home::new();
    let mark = home.root().join("ran");
    let trap = home.script("trap-program", &format!(": > {mark:?}; exit 1"));
    home.set_env("TRAP", trap);
    home.sh("echo a > f && git add f && git commit -qm f");
    home.sh(setup);
    let _ = fs::remove_file(&mark);
    // Git renews the date of an object that a checkpoint uses again.
    let listing = r"find . -path '*/objects/*' -printf '%p %s\n' -o -printf '%p %s %T@\n' | sort";
    let before = home.sh(listing);

    let session = home.session();
    let stored = snapshot(&session);
    review(&session);
    assert!(!mark.exists(), "the repository's program ran");
    assert_eq!(home.sh(listing), before, "the repository was written to");

    home.sh(&format!("{springs}; true"));
    assert!(mark.exists(), "the trap was never armed");
    stored
}

/// A goal's review reads the repository too, with `git diff`. Gives the reviewer's prompt.
fn review(session: &Session) -> String {
    let prompt = session.home.root().join("review-prompt");
    session.home.script("claude", &format!("cat > {prompt:?}"));
    session.prompt("[[CC_LOOP name=\"n\" goal=\"it works\"]]\nmake it work");
    session.work("done");
    read(prompt)
}

#[test]
fn no_monitor_or_hook_runs() {
    assert_trap_is_not_run("git config core.fsmonitor $TRAP", "git status");
    let hook = "mkdir -p .git/hooks && ln -s $TRAP .git/hooks/post-index-change";
    assert_trap_is_not_run(&format!("{hook} && touch -d 2001-01-01 f"), "git diff");
}

#[test]
fn no_filter_runs() {
    for key in ["x.clean", "Odd.name.process"] {
        let (name, _) = key.rsplit_once('.').unwrap();
        let setup = format!(
            "mkdir -p .git/info && echo 'f filter={name}' > .git/info/attributes && echo b > f && \
             git config include.path more && git config -f .git/more filter.{key} $TRAP && \
             git config filter.{name}.required true"
        );
        assert_eq!(assert_trap_is_not_run(&setup, "git diff")["git"]["status"], json!([" M f"]));
    }
    let setup = "echo 'f filter=a=b' > .gitattributes && echo b > f && \
        git config filter.a=b.clean $TRAP";
    let stored = assert_trap_is_not_run(setup, "git diff");
    assert_contains(stored["skipped"].to_string(), "filters that cannot be disabled");
}

#[test]
fn no_diff_program_runs() {
    for key in ["diff.external", "diff.x.textconv", "diff.x.command"] {
        let setup = format!("echo 'f diff=x' > .gitattributes; echo b > f; git config {key} $TRAP");
        assert_trap_is_not_run(&setup, "git diff");
    }
}

#[test]
fn no_signature_is_verified() {
    let setup = "git update-ref HEAD $(git cat-file commit HEAD | \
        sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----\\n -----END PGP SIGNATURE-----' | \
        git hash-object -t commit -w --stdin) && \
        git config log.showSignature true && git config gpg.program $TRAP";
    assert_trap_is_not_run(setup, "git log -1");
}

#[test]
fn no_submodules_config_is_used() {
    let setup = "git init -q sub && cd sub && echo a > g && echo 'g filter=x' > .gitattributes && \
        git add . && git commit -qm g && cd .. && git add sub && git commit -qm sub && \
        git config diff.ignoreSubmodules none && git config diff.submodule diff && \
        git -C sub config filter.x.clean $TRAP && echo b > sub/g";
    assert_trap_is_not_run(setup, "git status");
}

#[test]
fn a_partial_clone_fetches_nothing() {
    let setup = "git config remote.origin.url ../origin && git config remote.origin.promisor true && \
        git config remote.origin.uploadpack $TRAP && git config protocol.file.allow always && \
        rm .git/objects/$(git rev-parse HEAD:f | sed 's|..|&/|') && git mv f g && echo b >> g && \
        git add g";
    assert_trap_is_not_run(setup, "git status");
}
