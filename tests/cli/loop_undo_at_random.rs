//! Random trees, ignore rules, git settings and agents. `SEED` and `UNDO_RUNS` make other runs.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::proofs::{DONE, started};
use crate::support::*;

const PATHS: [&str; 12] = [
    "a",
    "b.txt",
    "c.up",
    ".env",
    "x.log",
    "d",
    "d/a",
    "d/.env",
    "d/e/f.txt",
    "build/out",
    "inner/a",
    "odd é\"\n*",
];
const IGNORED: [&str; 7] = [".env", "*.log", "build/", "/d", "*", "!*.txt", "a"];
const ATTRIBUTES: [&str; 6] =
    ["*.up filter=up", "* text=auto", "*.txt eol=crlf", "a ident", "* -diff", "*.txt text"];
const SETTINGS: [&str; 8] = [
    "git config core.autocrlf true",
    "git config core.autocrlf input",
    "git config core.eol crlf",
    "git config core.splitIndex true",
    "git config diff.noprefix true",
    "git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'sed s/^/-/'",
    "git update-index --assume-unchanged a b.txt",
    "git init -q inner",
];
const GIT: [&str; 9] = [
    "git add -A",
    "git add -Af",
    "git commit -qam work",
    "git reset -q --hard",
    "git stash -qu",
    "git rm -rq --cached .",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git init -q inner",
    "rm -rf inner/.git",
];

/// Each file's bytes or link, and its mode.
type Tree = BTreeMap<PathBuf, (Vec<u8>, u32)>;

struct Script {
    rng: Rng,
    files_written: u32,
}

impl Script {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn rules(&mut self, choices: &[&'static str], file: &str) -> String {
        format!("printf '%s\\n' '{}' '{}' > {file}", self.pick(choices), self.pick(choices))
    }

    /// No two files have the same content, so each can be followed wherever it is moved.
    fn write(&mut self) -> String {
        self.files_written += 1;
        let form = self.pick(&[r"%s\n$Id$\n", r"%s\r\nb\r\n", r"%s\r\nb\n", r"%s\0\377", "%s"]);
        let (path, number) = (self.pick(&PATHS), self.files_written);
        format!(
            "mkdir -p \"$(dirname '{path}')\"; rm -rf '{path}'; printf '{form}' {number} > '{path}'"
        )
    }

    fn step(&mut self) -> String {
        let (path, other) = (self.pick(&PATHS), self.pick(&PATHS));
        match self.rng.u32(..14) {
            0..4 => self.write(),
            4 => format!("rm -rf '{path}'"),
            5 | 6 => format!("mv '{path}' '{other}'"),
            7 => format!("test -f '{path}' && chmod {} '{path}'", self.pick(&["+x", "-x"])),
            8 => format!("ln -sfT nowhere{} '{path}'", self.rng.u32(..)),
            9 => {
                let file = self.pick(&[".gitignore", "d/.gitignore", ".git/info/exclude"]);
                self.rules(&IGNORED, file)
            }
            10 => self.rules(&ATTRIBUTES, ".gitattributes"),
            11 => self.pick(&SETTINGS).into(),
            _ => self.pick(&GIT).into(),
        }
    }

    fn steps(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.step()).collect()
    }
}

fn read_tree(top: &Path, folder: &Path) -> Tree {
    let mut tree = Tree::new();
    for entry in fs::read_dir(top.join(folder)).unwrap().map(Result::unwrap) {
        let (path, found) = (folder.join(entry.file_name()), entry.metadata().unwrap());
        if found.is_symlink() {
            tree.insert(
                path,
                (fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes(), 0),
            );
        } else if found.is_file() {
            tree.insert(path, (fs::read(entry.path()).unwrap(), found.mode()));
        } else if entry.file_name() != ".git" {
            tree.extend(read_tree(top, &path));
        }
    }
    tree
}

fn try_seed(seed: u64) -> usize {
    let (home, mut script) = (Home::new(), Script { rng: Rng::with_seed(seed), files_written: 0 });
    let mut story = format!("SEED={seed} UNDO_RUNS=1\n");
    // A step may well fail, as the agent's do.
    let mut run = |steps: Vec<String>| {
        story += &format!("{}\n# a checkpoint\n", steps.join("\n"));
        home.sh(&format!("exec 2>/dev/null\n{}\ntrue", steps.join("\n")));
    };
    let mut setup = vec!["mkdir .git/info".into(), script.pick(&SETTINGS).into()];
    setup.extend([
        script.rules(&IGNORED, ".gitignore"),
        script.rules(&ATTRIBUTES, ".gitattributes"),
    ]);
    setup.extend((0..10).map(|_| script.write()));
    setup
        .push("chmod 600 .env; find . -name .git -prune -o -exec touch -hd 2020-01-01 {} +".into());
    setup.push("git add -A; git commit -qm start".into());
    setup.extend(script.steps(3));
    run(setup);
    let tree = || read_tree(&home.project(), Path::new(""));
    let start = tree();
    let seen = home.sh("git ls-files -z --cached --others --exclude-standard");
    let recorded: Vec<&Path> =
        seen.split('\0').map(Path::new).filter(|path| start.contains_key(*path)).collect();

    let session = started(&home, "/persist go");
    for message in ["One.", "Two.", DONE] {
        run(script.steps(5));
        session.work(message);
    }
    let end = tree();
    let assert_nothing_is_lost = |now: &Tree| {
        let holds = |tree: &Tree, bytes: &Vec<u8>| tree.values().any(|(other, _)| other == bytes);
        for (path, (bytes, _)) in
            start.iter().filter(|(path, _)| !recorded.contains(&path.as_path()))
        {
            let is_rules = path.to_string_lossy().contains(".git");
            assert!(
                is_rules || !holds(&end, bytes) || holds(now, bytes),
                "{path:?} is lost\n{story}"
            );
        }
    };
    let names = |list: &serde_json::Value, key: Option<&str>| -> Vec<PathBuf> {
        let name =
            |item: &serde_json::Value| key.map_or(item, |key| &item[key]).as_str().unwrap().into();
        list.as_array().unwrap().iter().map(name).collect()
    };

    let undone = home.json(&["loop", "undo", "--yes"]);
    let (now, left) = (tree(), names(&undone["left_out"], Some("path")));
    assert_nothing_is_lost(&now);
    let restorable: Vec<_> =
        recorded.iter().filter(|path| !left.iter().any(|left| left == *path)).collect();
    for path in &restorable {
        let is_touched = end.get(**path).map(|(bytes, mode)| (bytes, mode & 0o100))
            != start.get(**path).map(|(bytes, mode)| (bytes, mode & 0o100));
        let expected = if is_touched { &start } else { &end };
        assert_eq!(now.get(**path), expected.get(**path), "{path:?} after the undo\n{story}");
    }
    let reasons = names(&undone["left_out"], Some("why"));
    for (path, why) in left.iter().zip(&reasons) {
        // Git shows a new repository one checkpoint after its folder's last recorded file has gone.
        let is_repository = home.project().join(path).join(".git").exists();
        assert!(why == "no_copy" || why == "in_the_way" || is_repository, "{undone}\n{story}");
    }

    let redone = home.json(&["loop", "redo", "--yes"]);
    assert_eq!(tree(), end, "after the undo {undone} and the redo {redone}\n{story}");

    let left = names(&home.json(&["loop", "diff"])["left_out"], None);
    let piped = run_line(&home, "claude-hooks loop diff | git apply -R --allow-empty");
    let now = tree();
    assert_nothing_is_lost(&now);
    // Git refuses the whole patch if an ignored file is in the way, as it was in the undo's.
    if piped.is_ok() || !reasons.iter().any(|why| why == "in_the_way") {
        for path in recorded.iter().filter(|path| !left.iter().any(|left| left == *path)) {
            let bytes = |tree: &Tree| tree.get(*path).map(|(bytes, _)| bytes.clone());
            assert_eq!(bytes(&now), bytes(&start), "{path:?} after the patch: {piped:?}\n{story}");
        }
    }
    restorable.iter().filter(|path| end.get(***path) != start.get(***path)).count()
}

fn run_line(home: &Home, line: &str) -> Result<(), String> {
    let output = home.command("sh").args(["-c", line]).output().unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn an_undo_gives_back_each_recorded_file_and_no_file_of_the_start_is_lost() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, runs) = (number("SEED", 1), number("UNDO_RUNS", 12));
    let restored: usize = (first..first + runs).map(try_seed).sum();
    assert!(runs == 1 || restored as u64 >= runs, "only {restored} files had to be restored");
}
