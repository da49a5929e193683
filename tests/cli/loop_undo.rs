//! `loop undo`, and the ways in which it or `loop diff | git apply -R` could lose a file.

use crate::proofs::{DONE, started};
use crate::support::*;

const PIPE: &str = "claude-hooks loop diff go | git apply -R --allow-empty";
const UNDO: &str = "claude-hooks loop undo go --yes";
const WORK_TREE: &str = "find . -name .git -prune -o -type f -printf '%m ' -exec sha256sum {} \\; \
                         -o -printf '%p %l\\n' | sort";

/// A home in which a loop called `go` has run these rounds, on the files that `setup` made.
fn after_loop(setup: &str, rounds: &[&str]) -> (Home, String) {
    let home = Home::new();
    home.sh(&format!("set -e; {setup}"));
    let before = home.sh(WORK_TREE);
    let session = started(&home, "/persist go");
    for (index, round) in rounds.iter().enumerate() {
        home.sh(&format!("set -e; {round}"));
        session.work(if index + 1 == rounds.len() { DONE } else { "More to do." });
    }
    (home, before)
}

/// The store does not compress, so a copy can be searched for.
fn is_stored(home: &Home, text: &str) -> bool {
    let state = home.state().display().to_string();
    !home.sh(&format!("grep -rl {text} {state} || true")).is_empty()
}

fn changed_files(home: &Home) -> Vec<String> {
    let files =
        home.json(&["loop", "report", "go"])["changes"]["files"].as_array().unwrap().clone();
    let mut paths: Vec<String> =
        files.iter().map(|file| file["path"].as_str().unwrap().into()).collect();
    paths.sort();
    paths
}

#[test]
fn undo_lists_what_it_does_and_redo_takes_it_back() {
    let (home, before) = after_loop(
        "echo 1 > kept; echo 1 > gone; git add .; git commit -qm a; mkdir empty
         echo mine > private; chmod 600 private",
        &[
            "echo 2 >> kept; rm gone private; git commit -qam b",
            "mkdir -p a/b; echo 1 | tee a/b/c empty/new",
        ],
    );
    let after = home.sh(WORK_TREE);
    let refused = home.run(&["loop", "undo"]);
    assert_contains(&refused.stdout, "  remove  a/b/c\n  remove  empty/new\n  restore gone\n");
    assert_contains(&refused.stdout, "Commits, branches and what is staged stay");
    assert_contains(refused.failure(2), "add --yes");
    assert_eq!(home.sh(WORK_TREE), after);

    assert_contains(home.sh(UNDO), "claude-hooks loop redo ");
    assert_eq!(home.sh(WORK_TREE), before);
    assert_eq!(home.sh("git log -1 --format=%s"), "b\n");
    assert_contains(home.sh(UNDO), "nothing to put back");
    home.text(&["loop", "redo", "--yes"]);
    assert_eq!(home.sh(WORK_TREE), after);
}

#[test]
fn rounds_are_undone_one_after_another() {
    let (home, before) =
        after_loop("echo 0 > a", &["echo 1 > a", "echo 2 | tee a b", "echo 3 > a"]);
    home.sh(&format!("{UNDO} --round 3"));
    assert_eq!(home.sh("cat a b"), "2\n2\n");
    let undone = home.json(&["loop", "undo", "--round", "2", "--yes"]);
    assert_eq!(undone, serde_json::json!({ "restored": ["a"], "removed": ["b"], "left_out": [] }));
    home.sh(UNDO);
    assert_eq!(home.sh(WORK_TREE), before);
    assert_contains(home.run(&["loop", "undo", "--round", "4"]).failure(1), "no round 4");
}

#[test]
fn a_later_edit_is_left_alone_and_named() {
    let (home, _) = after_loop("echo 0 | tee a b c", &["echo 1 | tee a b new"]);
    home.sh("echo mine | tee b c new later");
    let listing = home.sh(UNDO);
    for name in ["b", "c", "new", "later"] {
        assert_contains(&listing, &format!("leave   {name}, which has changed since"));
    }
    assert_eq!(home.sh("cat a b c new later"), "0\nmine\nmine\nmine\nmine\n");
}

#[test]
fn a_running_loop_is_refused_and_an_interrupted_round_is_undone() {
    let home = Home::new();
    let session = started(&home, "/persist go");
    home.project_file("half-done", "1\n");
    assert_contains(home.run(&["loop", "undo", "--yes"]).failure(1), "still running");
    session.interrupt();
    home.sh(&format!("{UNDO} && test ! -e half-done"));
}

#[test]
fn what_was_ignored_at_the_start_is_never_copied_or_removed() {
    let setup = "printf '.env\\n/data/\\n' > .gitignore; git add .; git commit -qm a
                 mkdir data; echo SECRET | tee .env data/dev.db";
    for (action, survivors) in [
        ("echo target > .gitignore", ".env data/dev.db"),
        (
            "rm .gitignore; sed -i s/x/y/ .env data/dev.db; git add -A; git commit -qm b",
            ".env data/dev.db",
        ),
        ("mv .env env.old; mv data/dev.db .", "env.old dev.db"),
        ("mv data kept; mv .env .gitignore", "kept/dev.db .gitignore"),
        ("mkdir app; mv data app; sed -i s/x/y/ app/data/dev.db", ".env app/data/dev.db"),
        ("mv .env .env.local; sed -i s/x/y/ .env.local", ".env.local data/dev.db"),
    ] {
        for take_back in [PIPE, UNDO] {
            let (home, _) = after_loop(setup, &[action, "echo 1 > new"]);
            home.sh(&format!("{take_back} && test ! -e new"));
            assert_eq!(home.sh(&format!("cat {survivors}")), "SECRET\nSECRET\n", "{action}");
            assert!(!is_stored(&home, "SECRET"), "{action}");
        }
    }
}

#[test]
fn a_large_file_or_a_repository_of_the_start_is_never_copied_or_removed() {
    let setup = "truncate -s 9M large; git init -q inner; echo SECRET > inner/file";
    for take_back in [PIPE, UNDO] {
        let rounds = ["rm -rf large inner/.git", "echo SECRET > large; sed -i s/x/y/ inner/file"];
        let (home, _) = after_loop(setup, &rounds);
        home.sh(take_back);
        assert_eq!(home.sh("cat large inner/file"), "SECRET\nSECRET\n");
        assert!(!is_stored(&home, "SECRET"));
    }
}

#[test]
fn what_may_be_all_that_is_left_of_an_unrecorded_file_stays() {
    let setup = "printf '/config/.env\\nmain\\n' > .gitignore; mkdir config
                 echo SECRET | tee config/.env main; truncate -s 9M data.csv";
    let round = "mv config conf; sed -i s/x/y/ conf/.env; gzip data.csv; rm main; echo 1 > main.c";
    for take_back in [PIPE, UNDO] {
        let (home, _) = after_loop(setup, &[round]);
        home.sh(take_back);
        assert_eq!(home.sh("ls; cat conf/.env"), "conf\ndata.csv.gz\nSECRET\n");
        assert!(!is_stored(&home, "SECRET"));
    }
}

#[test]
fn a_redo_takes_back_a_file_at_whose_path_an_ignored_one_has_been() {
    let setup = "echo key > .gitignore; echo SECRET > key; echo 0 > a";
    let (home, _) = after_loop(setup, &["mv key a", "mv a b"]);
    home.sh(&format!("{UNDO} && test -e a && claude-hooks loop redo go --yes && test ! -e a"));
}

#[test]
fn a_folder_that_becomes_a_repository_is_still_undone_and_redone() {
    let rounds = ["rm lib/a; git init -q lib", "echo 1 > lib/b; echo SECRET > lib/key"];
    let (home, _) = after_loop("echo key > .gitignore; mkdir lib; echo 0 > lib/a", &rounds);
    assert_eq!(home.sh(&format!("{UNDO} >&2; ls lib")), "a\nkey\n");
    assert_eq!(home.sh("claude-hooks loop redo go --yes >&2; ls lib"), "b\nkey\n");
    assert!(!is_stored(&home, "SECRET"));
}

#[test]
fn a_private_folder_comes_back_private() {
    let (home, _) = after_loop("mkdir -m 700 a; mkdir a/b; echo 1 > a/b/c", &["rm -r a"]);
    home.sh(UNDO);
    assert_eq!(home.sh("stat -c %a a; cat a/b/c"), "700\n1\n");
}

#[test]
fn a_file_that_cannot_be_changed_is_named_and_the_others_come_back() {
    let (home, before) = after_loop(
        "mkdir -p locked/sub ../outside; echo 0 | tee locked/sub/a source",
        &["rm -r locked/sub; ln -s ../../outside locked/sub; chmod 555 locked; echo 1 > source"],
    );
    let is_root = rustix::process::geteuid().is_root();
    let as_user = if is_root { "setpriv --bounding-set -dac_override" } else { "" };
    let said = home.sh(&format!("! {as_user} {UNDO} 2>&1"));
    assert_contains(said, "\"locked/sub\": Permission denied");
    assert_eq!(home.sh("cat source; ls ../outside"), "0\n");
    home.sh(&format!("chmod 755 locked; {UNDO}"));
    assert_eq!(home.sh(WORK_TREE), before);
}

#[test]
fn an_undo_is_refused_while_another_loop_runs_in_the_worktree() {
    let (home, _) = after_loop("true", &["echo 1 > new"]);
    let other = started(&home, "/persist other work");
    assert_contains(home.run(&["loop", "undo", "go", "--yes"]).failure(1), "another loop is");
    other.interrupt();
    home.sh(&format!("{UNDO} && test ! -e new"));
}

#[test]
fn a_new_file_that_comes_to_be_ignored_leaves_the_checkpoints() {
    let (home, _) = after_loop(
        "true",
        &[
            "echo placeholder > .env; mkdir node_modules; echo 1 | tee node_modules/a src",
            "printf '.env\\nnode_modules\\n' > .gitignore; echo SECRET > .env",
            "echo node_modules > .gitignore",
        ],
    );
    assert_eq!(changed_files(&home), [".gitignore", "src"]);
    assert!(!home.text(&["loop", "diff", "--round", "1"]).contains("placeholder"));
    home.sh(&format!("{UNDO} --round 2"));
    assert_eq!(home.sh("cat .env"), "SECRET\n");
    assert!(!is_stored(&home, "SECRET"));
}

#[test]
fn converted_files_come_back_byte_for_byte_and_a_patch_leaves_them_out() {
    let setup = "printf '*.up filter=up\\n*.bat eol=crlf\\n' > .gitattributes
        git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'sed s/^/smudged/'
        echo low > a.up; seq 99999 > big.up; printf 'a\\r\\nb\\n' > mixed.bat; echo 1 > plain
        touch -d 2020-01-01 *; git add .; git commit -qm a 2>/dev/null";
    let (home, before) = after_loop(setup, &["rm a.up; echo 2 | tee -a big.up mixed.bat plain"]);
    assert_eq!(
        home.json(&["loop", "diff"])["left_out"],
        serde_json::json!(["a.up", "big.up", "mixed.bat"])
    );
    home.sh(PIPE);
    home.sh(UNDO);
    assert_eq!(home.sh(WORK_TREE), before);
}

#[test]
fn work_that_was_only_staged_or_stashed_outlasts_a_prune() {
    let setup = "echo 0 > a; git add .; git commit -qm a; mkdir d; echo staged | tee a d/b
                 touch -d 2020-01-01 a d/b; git add .; git write-tree";
    let prune = "git reset -q --hard; git reflog expire --expire=now --all; git gc -q --prune=now";
    for take_back in [PIPE, UNDO] {
        let (home, before) = after_loop(setup, &[prune]);
        home.sh(take_back);
        assert_eq!(home.sh(WORK_TREE), before);
    }
}

#[test]
fn work_in_a_submodule_or_a_nested_repository_counts_as_change() {
    let home = Home::new();
    home.sh(
        "for name in nested ../origin; do git init -q $name; echo 0 > $name/file
             git -C $name add .; git -C $name commit -qm a; done
             git -c protocol.file.allow=always submodule add -q ../origin module; git commit -qm a",
    );
    let session = home.session();
    let first_line = session.prompt("/persist go --check true");
    assert_contains(first_line.message(), "module, nested are repositories of their own");
    assert_contains(first_line.message(), "tests are not watched");
    for file in ["module/file", "nested/new", "module/file"] {
        home.sh(&format!("echo more >> {file}"));
        session.stop("More to do.");
        assert_eq!(home.loop_log().last().unwrap()["progress"], true);
    }
    assert!(!session.stop(DONE).message().contains("No file changed"));
    assert_eq!(changed_files(&home), ["module", "nested"]);
    assert_contains(home.sh(UNDO), "leave   module, which has changed, but no copy was kept");
}

#[test]
fn our_state_folder_and_claude_codes_stubs_are_no_change() {
    let mut home = Home::new();
    home.set_env("CLAUDE_HOOKS_STATE_DIR", home.project().join("var/state"));
    let session = started(&home, "/persist go");
    home.sh("touch .bashrc .env.local package.json __init__.py; chmod 444 .bashrc
             git worktree add -q .claude/worktrees/other");
    session.work("One.");
    session.work(DONE);
    assert_eq!(changed_files(&home), ["__init__.py"]);
}

#[test]
fn a_second_loop_in_a_worktree_names_the_first() {
    let home = Home::new();
    let first = started(&home, "/persist mend the lexer");
    let second = home.session();
    assert_contains(second.prompt("/persist go").message(), "Loop \"mend-the-lexer\"");
    second.prompt("/persist cancel");
    assert!(!first.prompt("/persist other work").message().contains("this worktree too"));
}

#[test]
fn past_the_cap_files_are_noted_one_line_says_so_and_source_is_still_copied() {
    let home = Home::new();
    let session = started(&home, "/persist go");
    let mut lines = String::new();
    for round in 0..3 {
        home.sh(&format!(
            "for n in $(seq 20); do echo {round} $n > data$n; truncate -s 7M data$n; done; echo {round} > source"
        ));
        lines += session.work(if round == 2 { DONE } else { "More to do." }).message();
    }
    assert_eq!(lines.matches("no room or time to copy").count(), 1, "{lines}");
    let mebibytes = home.sh(&format!("du -sm {} | cut -f1", home.state().display()));
    assert!((150..=256).contains(&mebibytes.trim().parse::<u32>().unwrap()), "{mebibytes}");
    home.sh(&format!("{UNDO} && test ! -e source && test -e data20"));
}

#[test]
fn a_copy_that_fails_or_is_killed_leaves_nothing() {
    for is_killed in [false, true] {
        let home = Home::new();
        let session = started(&home, "/persist go");
        let git = home.sh("command -v git");
        let ending = if is_killed { "echo $$ > pid; exec sleep 600" } else { "exit 1" };
        home.script(
            "git",
            &format!("{} \"$@\" || exit; case $* in *write-tree*) {ending};; esac", git.trim()),
        );
        home.project_file("work", "COPIED");
        if is_killed {
            let mut hook =
                session.command(&[]).stdin(std::process::Stdio::piped()).spawn().unwrap();
            let stop =
                session.event("Stop", serde_json::json!({ "last_assistant_message": "More." }));
            serde_json::to_writer(hook.stdin.take().unwrap(), &stop).unwrap();
            let git = home.pid_in("pid");
            assert!(is_stored(&home, "COPIED"));
            hook.kill().and_then(|()| hook.wait()).unwrap();
            until("the copy to be cleared away", || !is_alive(git) && !is_stored(&home, "COPIED"));
        } else {
            assert_contains(session.work("More.").message(), "No checkpoint could be taken");
            assert!(!is_stored(&home, "COPIED"));
        }
        home.text(&["loop", "cancel", "go"]);
        assert_eq!(home.loop_state(), "ended cancelled");
    }
}

#[test]
fn a_start_that_an_earlier_release_recorded_is_refused_and_its_patch_spares_older_files() {
    let home = Home::new();
    home.sh("echo .env > .gitignore; echo SECRET > .env");
    let session = started(&home, "/persist go");
    // That release kept no ledger.
    std::fs::remove_file(home.loop_folder().join("checkpoints/ledger.json")).unwrap();
    home.sh("echo target > .gitignore; echo 1 > new");
    session.work(DONE);
    assert_contains(home.run(&["loop", "undo", "--yes"]).failure(1), "an earlier release");
    home.sh(&format!("{PIPE} && test -e .env && test ! -e new"));
}
