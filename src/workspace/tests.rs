use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::test_repository::{PATIENCE, TestRepository};
use super::*;
use crate::sys::clock;

const FILES: [(&str, &str); 3] = [("a", "one\n"), ("b", "two\n"), ("sub/c", "three\n")];
const CONTENT: &str = "find . -name .git -prune -o -printf '%p %y %l\\n' -type f -exec cksum {} \\; \
                       -perm -100 -print | sort";

fn checkpoints(repository: &TestRepository) -> Checkpoints {
    Checkpoints::in_folder(repository.beside("store"))
}

fn take(repository: &TestRepository) -> TreeId {
    checkpoints(repository).take(&repository.root, PATIENCE).unwrap().tree
}

fn paths(repository: &TestRepository, from: &TreeId, to: &TreeId) -> Vec<String> {
    let changed = checkpoints(repository).changed_paths(from, to, PATIENCE).unwrap();
    changed.iter().map(|path| path.to_string_lossy().into()).collect()
}

fn changed_by(repository: &TestRepository, script: &str) -> Vec<String> {
    let before = take(repository);
    repository.sh(script);
    paths(repository, &before, &take(repository))
}

fn undo(repository: &TestRepository, from: &TreeId) -> Vec<PathBuf> {
    let (span, long_ago) = ([from, &take(repository)], clock::Timestamp::UNIX_EPOCH);
    let patch = checkpoints(repository).patch(&repository.root, span, long_ago, PATIENCE).unwrap();
    let mut file = fs::File::create(repository.beside("patch")).unwrap();
    patch.stream(|patch| std::io::copy(patch, &mut file)).unwrap().unwrap();
    repository.sh("git apply -R --allow-empty ../patch");
    patch.left_out.into_iter().map(|left| left.path).collect()
}

#[test]
fn the_working_folder_follows_into_worktrees_and_nowhere_else() {
    let repository = TestRepository::with(&FILES);
    repository.sh("git worktree add -q ../tree; git clone -q . ../clone; git init -q nested
         git init -q ../tree/nested; mkdir new; ln -s project ../link");
    let (root, tree) = (&repository.root, repository.beside("tree"));
    assert_eq!(working_folder(root, &tree.join("sub")), tree);
    assert_eq!(working_folder(root, &tree.join("nested")), tree);
    assert_eq!(working_folder(root, &tree.join("deleted")), tree);
    assert_eq!(working_folder(&root.join("sub"), &tree), tree.join("sub"));
    assert_eq!(working_folder(&root.join("new"), &tree), tree);
    assert_eq!(working_folder(&tree, root), *root);
    for elsewhere in ["../clone", "nested", "sub", "../link", ".."] {
        assert_eq!(working_folder(root, &root.join(elsewhere)), *root, "{elsewhere}");
    }
}

#[test]
fn equal_content_has_an_equal_id_whether_or_not_it_is_committed() {
    let repository = TestRepository::with(&FILES);
    let start = take(&repository);
    repository.sh("echo uno > a; echo new > d");
    let edited = take(&repository);
    assert_eq!(paths(&repository, &start, &edited), ["a", "d"]);
    repository.sh("git add -A; git commit -qm work; touch b");
    assert_eq!(take(&repository), edited);
    repository.sh("git reset -q --hard HEAD^");
    assert_eq!(take(&repository), start);
}

#[test]
fn ignored_files_and_the_commits_of_nested_repositories_are_left_out() {
    let repository = TestRepository::with(&[(".gitignore", "*.log\n")]);
    repository.sh("echo global > ../ignore; git config core.excludesFile \"$PWD/../ignore\"
         echo kept > kept.log; git add -f kept.log
         git init -q module; git -C module commit -qm x --allow-empty; git add module");
    let script =
        "echo .env >> .git/info/exclude; touch .env global x.log seen; echo more >> kept.log
         git -C module commit -qm y --allow-empty";
    assert_eq!(changed_by(&repository, script), ["kept.log", "seen"]);
}

#[test]
fn no_state_of_the_repositorys_index_hides_an_edit() {
    for setup in [
        "git update-index --assume-unchanged a",
        "git update-index --skip-worktree a",
        "git update-index --split-index",
        "git update-index --index-version 4 --untracked-cache; git status",
        "git sparse-checkout set --sparse-index other",
        "git rm -q --cached a; git add -N a",
        "git checkout -qb x; echo x > a; git commit -qam x; git checkout -q main
         echo y > a; git commit -qam y; git merge x || true",
        "rm -rf .git; git init -q",
        "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm x",
    ] {
        let repository = TestRepository::with(&FILES);
        repository.sh(setup);
        assert_eq!(
            changed_by(&repository, "echo uno > a; touch d; rm b"),
            ["a", "b", "d"],
            "{setup}"
        );
    }
}

#[test]
fn a_patch_undoes_every_kind_of_change_whatever_the_config() {
    let repository = TestRepository::with(&FILES);
    repository.sh("git config diff.noprefix true; git config color.ui always; git config diff.context 0
         printf '\\0\\1' > binary; echo '* -diff' > .gitattributes; mkdir dir; echo x > dir/x; echo y > y");
    let (start, content) = (take(&repository), repository.sh(CONTENT));
    repository.sh("printf '\\0\\2' > binary; chmod +x a; mv b 'b é\"'; rm -r sub; echo file > sub
         printf 'no end' > \"$(printf 'odd\\377\\nname')\"; rm y; ln -s a y; echo uno >> a");
    let summary = checkpoints(&repository).summary(&start, &take(&repository), 9000, PATIENCE);
    assert!(summary.unwrap().contains("\n+uno\n"));
    undo(&repository, &start);
    assert_eq!(repository.sh(CONTENT), content);
    assert_eq!(changed_by(&repository, "mv dir real; ln -s real dir"), ["dir", "dir/x", "real/x"]);
    assert_eq!(changed_by(&repository, "rm a b; mkdir a; touch a/x; mkfifo b"), ["a", "a/x", "b"]);
}

#[test]
fn converted_line_endings_are_no_change() {
    let repository = TestRepository::with(&FILES);
    repository
        .sh("git config core.autocrlf true; rm a b; git checkout -q .; touch -d 2020-01-01 a b
         git update-index --refresh");
    let start = take(&repository);
    assert_eq!(changed_by(&repository, "touch a; printf 'more\\r\\n' >> b"), ["b"]);
    undo(&repository, &start);
    assert_eq!(repository.sh("cat b"), "two\r\n");
}

#[test]
fn no_program_is_run_and_a_touched_file_with_a_filter_is_no_change() {
    let repository = TestRepository::with(&[(".gitattributes", "*.up filter=up\n")]);
    repository.sh("git config filter.up.clean 'tr a-z A-Z'; echo low > a.up; seq 99999 > big.up
         touch -d 2020-01-01 *.up; git add -A; git commit -qm x
         printf '#!/bin/sh\\ntouch \"%s/../ran\"\\n' \"$PWD\" > ../spy; chmod +x ../spy
         for key in filter.up.clean core.fsmonitor diff.external; do git config $key \"$PWD/../spy\"; done
         mkdir -p .git/hooks; cp ../spy .git/hooks/post-index-change");
    assert_eq!(changed_by(&repository, "touch a.up new"), ["new"]);
    assert_eq!(changed_by(&repository, "echo x | tee -a a.up big.up"), ["a.up", "big.up"]);
    assert!(!repository.beside("ran").exists());
}

#[test]
fn the_repository_is_left_as_it_was_and_the_store_is_private() {
    let repository = TestRepository::with(&FILES);
    repository.sh("git update-index --split-index; echo uno > a; echo new > sub/d");
    let everything = "find . -type f -exec cksum {} + | sort";
    let before = repository.sh(everything);
    take(&repository);
    assert_eq!(repository.sh(everything), before);
    assert_eq!(repository.sh("find ../store ! -type l -perm /077"), "");
}

#[test]
fn a_store_inside_the_work_tree_does_not_record_itself() {
    let repository = TestRepository::with(&FILES);
    let inside = Checkpoints::in_folder(repository.root.join("state"));
    assert_eq!(inside.take(&repository.root, PATIENCE).unwrap().tree, take(&repository));
}

#[test]
fn a_very_large_file_is_noted_and_left_out_of_the_patch() {
    let repository = TestRepository::with(&FILES);
    let start = take(&repository);
    repository.sh("truncate -s 20G huge b; echo uno > a");
    let grown = take(&repository);
    assert_eq!(take(&repository), grown);
    let summary = checkpoints(&repository).summary(&start, &grown, 20, PATIENCE).unwrap();
    assert!(summary.contains("[cut: ") && summary.ends_with(": b, huge"), "{summary}");
    assert_eq!(undo(&repository, &start), [Path::new("b"), Path::new("huge")]);
    assert_eq!(changed_by(&repository, "echo more >> huge; rm b"), ["b", "huge"]);
}

#[test]
fn what_a_kill_or_a_power_cut_leaves_is_cleared() {
    let repository = TestRepository::with(&FILES);
    let stale = "for i in ../store/*.index; do touch $i.lock; done; echo uno > a";
    assert_eq!(changed_by(&repository, stale), ["a"]);
    let damaged = "for i in ../store/*.index ../store/source.json; do : > $i; done; echo dos > b";
    assert_eq!(changed_by(&repository, damaged), ["b"]);
}

#[test]
fn a_file_whose_commit_is_gone_is_left_out_and_later_checkpoints_work() {
    let repository = TestRepository::with(&FILES);
    let start = take(&repository);
    repository.sh("echo uno > a; git commit -qa --amend -m other
         git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(undo(&repository, &start), [Path::new("a")]);
    assert_eq!(changed_by(&repository, "echo dos > b"), ["b"]);
}

#[test]
fn a_worktree_from_another_branch_shows_only_what_was_done_in_it() {
    let repository = TestRepository::with(&FILES);
    repository.sh(
        "git checkout -qb other; echo other > b; echo 'b eol=crlf' > .gitattributes; git add -A
             git commit -qm other; git checkout -q main",
    );
    let (started_at, store) = (clock::now(), checkpoints(&repository));
    take(&repository);
    repository.sh("git worktree add -q ../tree other; cd ../tree; echo uno > a; git commit -qam work; touch d");
    let tree = repository.beside("tree");
    let now = store.take(&tree.join("sub"), PATIENCE).unwrap().tree;
    let start = store.start_of_worktree(&tree, &now, started_at, PATIENCE).unwrap();
    assert_eq!(paths(&repository, &start, &now), ["a", "d"]);

    let is_unknown = |folder: &PathBuf, started_at| {
        let start = store.start_of_worktree(folder, &now, started_at, PATIENCE);
        matches!(start, Err(CheckpointError::UnknownStart(_)))
    };
    assert!(is_unknown(&tree, started_at + Duration::from_secs(600)));
    assert!(is_unknown(&repository.root, clock::Timestamp::UNIX_EPOCH));
    repository.sh("sed -i 1d .git/worktrees/tree/logs/HEAD");
    assert!(is_unknown(&tree, started_at));
}

#[test]
fn each_reason_for_having_no_checkpoint_is_told_apart() {
    let (repository, plain) = (TestRepository::with(&[]), TestRepository::outside_git(&[]));
    let store = checkpoints(&repository);
    assert!(matches!(store.take(&plain.root, PATIENCE), Err(CheckpointError::NotARepository(_))));
    let hurried = store.take(&repository.root, Duration::ZERO);
    assert!(matches!(hurried, Err(CheckpointError::TimedOut(_))));
    take(&repository);
    plain.sh("git init -q");
    assert!(matches!(store.take(&plain.root, PATIENCE), Err(CheckpointError::OtherRepository(_))));
}
