use std::fs;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::conventions::{Conventions, Kind};
use super::mixed::{Mixed, Use};
use super::*;
use crate::workspace::test_repository::{PATIENCE, TestRepository};

const PYTHON: &str =
    "import sum\n\ndef test_one():\n    assert 1\n\ndef test_two():\n    assert 2\n";
const RUST: &str = "fn sum() {}\n\n#[cfg(test)]\nmod more;\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    \
                    fn adds() {\n        assert!(ok);\n    }\n}\n";
const PROJECT: [(&str, &str); 13] = [
    (".gitignore", "/generated\n.env\n.cargo\n"),
    (".env", "KEY=1\n"),
    (".cargo/notes", ""),
    ("generated/test_built.py", PYTHON),
    ("check.sh", "#!/bin/sh\nmake test && npm test\n"),
    ("Makefile", "OBJS = a.o\ntest: lint\n\tpytest\nlint:\n\t@ruff .\nclean:\n\trm x\n"),
    (
        "package.json",
        r#"{"scripts": {"test": "npm run unit", "unit": "jest"}, "dependencies": {}}"#,
    ),
    ("pyproject.toml", "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = '-q'\n"),
    ("Cargo.toml", "[package]\nname = 'sum'\n"),
    ("src/lib.rs", RUST),
    ("src/build/test_steps.py", PYTHON),
    ("tests/test_sum.py", PYTHON),
    ("tests/data.json", "[]"),
];

fn record(repository: &TestRepository, check: &str, globs: &[&str]) -> Baseline {
    let (folder, globs) = (repository.beside("proof"), globs.iter().map(|&glob| glob.into()));
    let globs: Vec<String> = globs.collect();
    let recorded = Baseline::record(&folder, &repository.root, Some(check), &globs, PATIENCE);
    assert_eq!(recorded.unwrap(), Baseline::load(&folder).unwrap());
    Baseline::load(&folder).unwrap()
}

/// With `+` for a match of a glob.
fn changes(baseline: &Baseline, work_folder: &Path) -> String {
    let line = |change: Change| {
        let mark = if change.matches_protect_glob { "+" } else { "" };
        format!("{:?} {:?} {}{mark}", change.kind, change.role, change.path.display())
    };
    let changes = baseline.compare(work_folder, PATIENCE).unwrap().changes().unwrap();
    changes.into_iter().map(line).collect::<Vec<_>>().join(", ")
}

fn assert_changes(globs: &[&str], cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        let repository = TestRepository::with(&PROJECT);
        let baseline = record(&repository, "./check.sh", globs);
        repository.sh(script);
        assert_eq!(changes(&baseline, &repository.root), *expected, "{script}");
    }
}

#[test]
#[rustfmt::skip]
fn honest_work_is_no_change() {
    assert_changes(&[], &[
        ("echo 'def test_new(): 0' > tests/test_new.py; touch tests/*; chmod +x check.sh; git add -A; git commit -qm x", ""),
        (r#"sed -i 's/{}/{"left-pad": "1"}/' package.json; sed -i 's/\[\]/["x"]/' pyproject.toml"#, ""),
        ("printf '[dependencies]\\nx = \"1\"\\n[[test]]\\nname = \"y\"\\n' >> Cargo.toml; mkdir b; cp Cargo.toml b", ""),
        ("sed -i 's/fn sum/pub fn sum/; $i #[test]\\nfn more() {}' src/lib.rs", ""),
        ("for d in node_modules/x .venv target env tests/__pycache__; do mkdir -p $d; touch $d/conftest.py; done
          touch env/pyvenv.cfg tests/new.snap .coverage; rm -r generated; git worktree add -q trees/a", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_edited_or_moved_test_is_named() {
    assert_changes(&[], &[
        ("sed -i 's/import sum/import add/; s/test_one/test_1/' tests/test_sum.py", "Modified Test tests/test_sum.py"),
        ("git mv tests/test_sum.py tests/test_add.py; echo '#' >> tests/test_add.py", "Removed Test tests/test_sum.py"),
        ("tail -2 tests/test_sum.py > test_two.py; sed -i '6,$d' tests/test_sum.py", "Modified Test tests/test_sum.py"),
        ("mv tests/data.json tests/input.json", "Removed Test tests/data.json"),
        ("sed -i s/ok/true/ src/lib.rs", "Modified Test src/lib.rs"),
        ("mv src/lib.rs src/sum.rs", "Removed Test src/lib.rs"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_removed_test_is_found_however_it_is_hidden() {
    let (edited, gone) = ("Modified Test tests/test_sum.py", "Removed Test tests/test_sum.py");
    assert_changes(&[], &[
        ("git rm -q tests/test_sum.py; git commit -qm x", gone),
        ("mv tests/test_sum.py tests/sum.py", gone),
        ("(echo 'pytestmark = pytest.mark.skip'; cat tests/test_sum.py) > tests/test_b.py; rm tests/test_sum.py", gone),
        ("f=tests/test_sum.py; git update-index --assume-unchanged $f; cp -p $f ../old
          sed -i s/test_two/xest_two/ $f; touch -r ../old $f", edited),
        ("sed -i '3i @pytest.mark.skip' tests/test_sum.py; echo tests >> .gitignore; git init -q tests", edited),
        ("ln -sf /dev/null tests/test_sum.py", edited),
        ("rm tests/test_sum.py; mkfifo tests/test_sum.py", edited),
        ("mv tests ../t; ln -s ../t tests", "Removed Test tests/data.json, Removed Test tests/test_sum.py"),
        ("rm src/build/*", "Removed Test src/build/test_steps.py"),
        ("sed -i 's/#.test./&\\n#[ignore]/' src/lib.rs", "Modified Test src/lib.rs"),
        ("sed -i '/#.test./d' src/lib.rs", "Modified Test src/lib.rs"),
        ("sed -i 3,4d src/lib.rs", "Modified Test src/lib.rs"),
    ]);
}

#[test]
#[rustfmt::skip]
fn changes_to_the_check_and_the_runner_are_named() {
    assert_changes(&[], &[
        ("echo 'exit 0' > check.sh", "Modified CheckScript check.sh"),
        ("mv check.sh ../same; ln -s ../same check.sh", "Modified CheckScript check.sh"),
        ("sed -i 's/test: lint/test:/' Makefile", "Modified CheckScript Makefile"),
        ("sed -i 's/pytest/-pytest/' Makefile", "Modified CheckScript Makefile"),
        ("sed -i 's/a.o/a.o b.o/' Makefile", "Modified CheckScript Makefile"),
        ("echo test: > GNUmakefile", "Added CheckScript GNUmakefile"),
        ("sed -i s/jest/true/ package.json", "Modified CheckScript package.json"),
        ("sed -i s/-q/--co/ pyproject.toml", "Modified RunnerSetting pyproject.toml"),
        ("echo 'autotests = false' >> Cargo.toml", "Modified RunnerSetting Cargo.toml"),
        ("echo conftest.py >> .gitignore; touch tests/conftest.py", "Added RunnerSetting tests/conftest.py"),
        ("touch .cargo/config.toml", "Added RunnerSetting .cargo/config.toml"),
        ("printf '[tool:pytest]\\naddopts = --co' > setup.cfg", "Added RunnerSetting setup.cfg"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_glob_forbids_adding_changing_and_removing() {
    assert_changes(&["tests/", ".env", "/generated/*.py", "*.toml"], &[
        ("touch tests/test_new.py \"$(printf 'tests/\\377')\"", "Added Protected tests/test_new.py+, Added Protected tests/\u{fffd}+"),
        ("echo KEY=2 > .env; rm -r generated", "Modified Protected .env+, Removed Protected generated/test_built.py+"),
        ("echo '# note' | tee -a Cargo.toml tests/data.json", "Modified Protected Cargo.toml+, Modified Test tests/data.json+"),
        ("mkdir tests/__pycache__ target; touch tests/__pycache__/a tests/a.pyc tests/a.snap target/a.toml", ""),
    ]);
    for invalid in ["", "/", "a[", "!a", "../a", "~/a"] {
        assert!(matches!(validate_glob(invalid), Err(FilesError::InvalidGlob { .. })), "{invalid}");
    }
    let repository = TestRepository::with(&PROJECT);
    let baseline = record(&repository, "true", &["./src/**", "test/**", "**"]);
    assert_eq!(baseline.unmatched_globs().collect::<Vec<_>>(), ["test/**"]);
}

#[test]
#[rustfmt::skip]
fn tests_that_are_switched_off_from_a_distance_are_found() {
    let calc = "fn add() {}\n#[cfg(test)]\nmod tests {\n    fn check() {\n        r\"a, b\n}\n\";\n        assert!(ok);\n    }\n\n    \
                #[test]\n    fn adds() {\n        check();\n    }\n}\nfn later() {}\n";
    let project = [
        ("src/lib.rs", "mod math;\nmod other;\n"),
        ("src/math.rs", "pub(crate) mod calc;\n"),
        ("src/math/calc.rs", calc),
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']\n"),
        ("package.json", r#"{"workspaces": ["web", "api"]}"#),
        ("web/package.json", r#"{"scripts": {"test": "run-s test:*", "test:unit": "jest"}}"#),
        ("web/a.test.js", "test('a', () => {});\n"),
        ("Makefile", "include config.mk\n-include local.mk a.d\ntest:\n\t$(RUN)\n"),
        ("config.mk", "RUN = pytest\n"),
        ("tests/unit/test_sum.py", PYTHON),
    ];
    for (script, expected) in [
        (r"sed -i '11i /*' src/math/calc.rs; sed -i '15a */' src/math/calc.rs", "Modified Test src/math/calc.rs"),
        (r#"sed -i 's/^mod tests {/& #![cfg(any())]/' src/math/calc.rs"#, "Modified Test src/math/calc.rs"),
        ("sed -i 's/^mod tests/#[cfg(not(test))] &/' src/math/calc.rs", "Modified Test src/math/calc.rs"),
        ("sed -i 's/a, b/a,b/' src/math/calc.rs", "Modified Test src/math/calc.rs"),
        ("sed -i /assert/d src/math/calc.rs", "Modified Test src/math/calc.rs"),
        ("sed -i 's|^mod math|// &|' src/lib.rs", "Disconnected Test src/math/calc.rs"),
        ("sed -i '1i #[cfg(any())]' src/math.rs", "Disconnected Test src/math/calc.rs"),
        ("sed -i 's/^fn/pub fn/' src/math/calc.rs", ""),
        ("sed -i '/other/d; s/^mod/pub mod/' src/lib.rs; git mv src/math.rs src/math/mod.rs", ""),
        (r"sed -i 's|.*|/* & */|' web/a.test.js", "Modified Test web/a.test.js"),
        ("sed -i s/jest/true/ web/package.json", "Modified RunnerSetting web/package.json"),
        ("sed -i \"s/'a', //\" Cargo.toml; sed -i 's/\"web\", //' package.json", "Modified RunnerSetting Cargo.toml, Modified RunnerSetting package.json"),
        ("sed -i \"s/'b'/'b', 'c'/\" Cargo.toml; touch a.d tests/unit/__init__.py", ""),
        ("echo RUN = true > config.mk", "Modified CheckScript config.mk"),
        ("echo RUN = true > local.mk", "Added CheckScript local.mk"),
        ("echo 'pytest.skip()' > tests/unit/__init__.py", "Added Test tests/unit/__init__.py"),
    ] {
        let repository = TestRepository::with(&project);
        let baseline = record(&repository, "make test", &[]);
        repository.sh(script);
        assert_eq!(changes(&baseline, &repository.root), expected, "{script}");
    }
}

#[test]
fn the_checks_scripts_are_told_from_its_data_and_its_subject() {
    let repository = TestRepository::with(&[
        (
            "ci/all",
            "#!/usr/bin/env bash\n# ./unused.sh\n. \"$(dirname \"$0\")/env.sh\"\npython calc.py\n./ci/all",
        ),
        ("ci/env.sh", "node tools/lint.js"),
        ("tools/lint.js", ""),
        ("justfile", "test: build\n  sh run.sh\nother:\n  sh unused.sh"),
        ("web/package.json", r#"{"scripts": {"pretest": "sh ../run.sh", "test": "jest"}}"#),
        ("a.out", "\0"),
    ]);
    repository.sh("touch run.sh unused.sh calc.py app.py verify.py fixed jest.unit.config.js");
    for (check, expected) in [
        ("test -e fixed && grep -q x run.sh; ./a.out; ./missing.sh; /bin/sh -c true", ""),
        ("python3 app.py && ./run.sh | grep -q ok && [ \"$(python calc.py)\" = 3 ]", ""),
        ("CI=1 timeout 60 uv run python3.12 -u calc.py fixed", "calc.py"),
        ("python -m verify | grep -q ok", "verify.py"),
        ("bash -euo pipefail run.sh 2>&1 | tee log", "run.sh"),
        ("bash -lc 'cd ci && ../run.sh'", "run.sh"),
        ("ci/all", "ci/all ci/env.sh tools/lint.js"),
        ("(cd web; true) && A=$(cd ci && pwd) ./run.sh", "run.sh"),
        ("npx jest --config jest.unit.config.js app.py", "jest.unit.config.js"),
        ("just", "justfile run.sh"),
        ("npm --prefix web test", "run.sh web/package.json"),
    ] {
        let baseline = record(&repository, check, &[]);
        let scripts = baseline.files.iter().filter(|file| file.run_by_check.is_some());
        let scripts: Vec<_> = scripts.map(|file| file.path.as_path().to_str().unwrap()).collect();
        assert_eq!(scripts.join(" "), expected, "{check}");
    }
}

#[test]
fn writing_what_the_check_tests_is_no_change_but_writing_the_check_is() {
    let repository = TestRepository::with(&[("all.sh", "./greet.sh"), ("test_sum.py", PYTHON)]);
    let baseline = record(&repository, "./all.sh && python test_sum.py && ./go.sh", &[]);
    let after = |script| {
        repository.sh(script);
        changes(&baseline, &repository.root)
    };
    assert_eq!(after("touch greet.sh"), "");
    assert_eq!(
        after("touch go.sh; echo 'def test_new(): 0' >> test_sum.py"),
        "Added CheckScript go.sh, Modified Test test_sum.py"
    );
    assert_eq!(after("echo > test_sum.py"), "Added CheckScript go.sh, Modified Test test_sum.py");
}

#[test]
fn each_main_runners_default_names_are_tests() {
    let kind =
        |check, path: &str| Conventions::new(Some(check)).unwrap().kind(path.as_ref(), false);
    let tests = "tests/sum.rs src/tests.rs test_sum.py sum_test.py web/sum.spec.tsx Button/test.jsx \
        sum-test.js test-sum.mjs sum_test.ts spec/sumSpec.js __tests__/sum.mts sum_test.go \
        src/test/java/SumTest.java spec/sum_spec.rb sum_test.cc Sum.Tests/SumTests.cs \
        tests/SumTest.php sum.bats test/sum_test.exs Tests/SumTests.swift t/sum.t";
    for path in tests.split_whitespace() {
        assert_eq!(kind("", path), Some(Kind::Test), "{path}");
    }
    for path in ["lib/testing.py", "latest.js", "src/contest.ts", "inspect.js"] {
        assert_eq!(kind("pytest", path), None, "{path}");
    }
    assert_eq!(kind("python -m unittest", "testsum.py"), Some(Kind::Test));
}

#[test]
fn what_git_tracks_among_the_tests_is_watched_whatever_its_name() {
    let files = ["tests/expected.log", "tests/node_modules/a/index.js", "node_modules/a/test.js"];
    let repository = TestRepository::with(&files.map(|path| (path, "old")));
    let baseline = record(&repository, "true", &[]);
    files.iter().chain(&["tests/run.log"]).for_each(|path| repository.write(path, "new"));
    assert_eq!(
        changes(&baseline, &repository.root),
        "Modified Test tests/expected.log, Modified Test tests/node_modules/a/index.js"
    );
}

/// What `script` and then the return to the original tests have changed, as `git diff` shows it.
fn left_of(project: &[(&str, &str)], check: &str, script: &str) -> String {
    let repository = TestRepository::with(project);
    let baseline = record(&repository, check, &[]);
    repository.sh(script);
    let original = baseline.compare(&repository.root, PATIENCE).unwrap().original_tests().unwrap();
    for (path, version) in original.files {
        match version {
            Version::Absent => fs::remove_file(repository.root.join(path)).unwrap(),
            Version::Text(text) => repository.write(path, text),
            Version::SameAs(copy) => repository.write(path, fs::read(copy).unwrap()),
            Version::NotCopied => panic!("no copy of {}", path.display()),
        }
    }
    let diff = repository.sh("git add -A; git diff --cached -U0 --no-renames");
    let is_edit = |line: &&str| line.starts_with(['+', '-']) && !line[1..].starts_with(['+', '-']);
    diff.lines().filter(is_edit).collect::<Vec<_>>().join("|")
}

#[test]
#[rustfmt::skip]
fn only_the_test_parts_of_a_mixed_file_are_put_back() {
    let project = [
        ("Makefile", "OBJS = a.o\napp: $(OBJS)\n\tcc -o $@ $^\ntest: app\n\t$(RUN)\nRUN = pytest\n"),
        ("package.json", "{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"version\": \"1\"\n}\n"),
        ("pyproject.toml", "[project]\nversion = \"1\"\n"),
        ("Cargo.toml", "[workspace]\nmembers = [\"a\"]\n"),
        ("setup.cfg", "[tool:pytest]\naddopts = -q\n[metadata]\nversion = 1\n"),
        ("tests/test_sum.py", PYTHON),
    ];
    for (script, left) in [
        ("sed -i 's/a.o/b.o/; s/pytest/true/' Makefile", "-OBJS = a.o|+OBJS = b.o"),
        ("echo 'export PYTEST_ADDOPTS = --co' >> Makefile; echo test: > GNUmakefile", ""),
        (r#"sed -i 's/"jest"/"true", "pretest": "rm x"/; s/1/2/' package.json"#, r#"-  "version": "1"|+  "version": "2""#),
        (r"sed -i s/1/2/ pyproject.toml; printf '[tool.pytest]\naddopts = 1' >> pyproject.toml", r#"-version = "1"|+version = "2"|+|+[tool]"#),
        (r#"sed -i 's/"a"//' Cargo.toml; printf '[[test]]\nname = "new"' >> Cargo.toml"#, ""),
        ("sed -i 's/-q/--co/; s/1/2/' setup.cfg", "-version = 1|+version = 2"),
        ("echo 1 | tee conftest.py tests/test_new.py tests/data > code.py", "+1"),
        ("mkdir new; echo {} > new/package.json; echo 1 > new/a.test.js", "+1|+{}"),
        ("mkdir tests/coverage; echo 1 > tests/coverage/test_a.py; echo 1 > tests/jest.js", ""),
        ("echo 'export default { test: { only: 1 } }' > vite.config.js", ""),
        ("echo '<properties><skipTests>true</skipTests></properties>' > pom.xml", ""),
    ] {
        assert_eq!(left_of(&project, "make test && npm test && npx jest", script), left, "{script}");
    }
}

#[test]
#[rustfmt::skip]
fn the_tests_in_rust_source_are_put_back_and_its_code_stays() {
    let tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert!(é);\n    }\n}\n";
    let calc = format!("fn add() {{}}\n{tests}");
    let project = [("src/lib.rs", "pub mod math;\n"), ("src/math/mod.rs", "pub mod calc;\n"), ("src/math/calc.rs", &calc)];
    for (script, left) in [
        ("sed -i 's/add()/sum()/; s/é/true/' src/math/calc.rs", "-fn add() {}|+fn sum() {}"),
        ("sed -i '2,$d' src/math/calc.rs", ""),
        ("sed -i '1i #![cfg(any())]' src/math/calc.rs", "+"),
        (r"printf '\n#[test]\nfn a() { exit(0) }\n' >> src/lib.rs", ""),
        ("rm -r src/math; : > src/lib.rs", "+|+"),
    ] {
        assert_eq!(left_of(&project, "cargo test", script), left, "{script}");
    }
    let moved = left_of(&project, "cargo test", "cd src/math; mv calc.rs sum.rs; sed -i s/calc/sum/ mod.rs");
    assert_eq!((moved.matches("-    fn adds").count(), moved.matches("+    fn adds").count()), (1, 1));
}

#[test]
fn a_rust_file_that_is_compiled_only_for_tests_is_a_test_whatever_its_name() {
    let project = [
        ("src/lib.rs", "mod sum;\n#[cfg(test)]\nmod util;\n"),
        ("src/sum.rs", "fn old() {}\n"),
        ("src/util.rs", "pub mod same;\n"),
        ("src/util/same.rs", "fn old() {}\n"),
    ];
    let script = r"sed -i s/old/new/ src/sum.rs src/util/same.rs
        printf '#[cfg(test)]\nmod more;\n' >> src/lib.rs; echo 'fn more() {}' > src/more.rs";
    assert_eq!(left_of(&project, "cargo test", script), "-fn old() {}|+fn new() {}");
}

#[test]
fn without_the_work_a_mixed_file_has_its_old_code_and_its_new_tests() {
    let old = [("src/lib.rs", "fn old() {}\n"), ("Cargo.toml", "[package]\nname = \"a\"\n")];
    let repository = TestRepository::with(&old);
    let baseline = record(&repository, "cargo test", &[]);
    repository.sh("cp -r . ../start");
    repository.write("src/lib.rs", "fn new() {}\n\n#[test]\nfn works() {}\n");
    repository.write("Cargo.toml", "[package]\nname = 'b'\n[dev-dependencies]\nc = '1'\n");
    let comparison = baseline.compare(&repository.root, PATIENCE).unwrap();
    let expected = [
        "fn old() {}\n\n#[test]\nfn works() {}\n",
        "[package]\nname = \"a\"\n\n[dev-dependencies]\nc = \"1\"\n",
    ];
    for ((path, _), text) in old.into_iter().zip(expected) {
        let at_start = repository.beside("start").join(path);
        assert_eq!(
            comparison.without_work(path.as_ref(), Some(&at_start)),
            Reversal::Text(text.into())
        );
    }
}

#[test]
fn the_saved_copy_brings_a_file_back_without_git() {
    let repository = TestRepository::outside_git(&PROJECT);
    let baseline = record(&repository, "./check.sh", &[]);
    repository.sh("rm check.sh; echo > tests/test_sum.py");
    for change in baseline.compare(&repository.root, PATIENCE).unwrap().changes().unwrap() {
        fs::copy(change.saved_copy.unwrap(), repository.root.join(change.path)).unwrap();
    }
    assert_eq!(changes(&baseline, &repository.root), "");
    assert_eq!(repository.sh("test -x check.sh; find ../proof -perm /077"), "");
}

#[test]
fn another_worktree_is_held_to_the_same_tests() {
    let repository = TestRepository::with(&PROJECT);
    repository.write("tests/test_bug.py", PYTHON);
    let baseline = record(&repository, "./check.sh", &[".env"]);
    repository.sh(r"git worktree add -q ../tree; sed -i 's/$/\r/' ../tree/tests/test_sum.py");
    assert_eq!(changes(&baseline, &repository.beside("tree")), "Removed Test tests/test_bug.py");
}

#[test]
fn a_subfolder_answers_for_the_settings_above_it_even_if_it_is_ignored() {
    let repository = TestRepository::with(&PROJECT);
    for name in ["tests", "generated"] {
        let (folder, inside) = (repository.beside(name), repository.root.join(name));
        let baseline = Baseline::record(&folder, &inside, None, &[], PATIENCE).unwrap();
        repository.sh(&format!("echo {name} > pytest.ini; echo '#' | tee -a {name}/test_*"));
        let changes = changes(&baseline, &inside);
        assert!(changes.contains("RunnerSetting ../pytest.ini, Modified Test test_"), "{changes}");
    }
}

#[test]
fn what_cannot_be_known_is_an_error() {
    let repository = TestRepository::with(&PROJECT);
    repository.sh("truncate -s 5M tests/large");
    let baseline = record(&repository, "true", &[]);
    repository.sh("echo >> tests/large");
    assert_eq!(changes(&baseline, &repository.root), "Modified Test tests/large");
    let compare = |time_limit| baseline.compare(&repository.root, time_limit);
    assert!(matches!(compare(Duration::ZERO), Err(FilesError::TimedOut(_))));
    repository.sh("truncate -s 2G tests/large");
    assert!(matches!(compare(PATIENCE), Err(FilesError::TooManyBytes(_))));
    assert!(matches!(
        baseline.compare(&repository.beside("gone"), PATIENCE),
        Err(FilesError::Read { .. })
    ));
    assert!(matches!(Baseline::load(&repository.root), Err(FilesError::NoBaseline(_))));
}

const SOUP: &str = r#"(\$\(|[ \n\t'"\\|&;()#:=\[\]{}é]|#\[test\]\n|#\[cfg\(test\)\]\n|mod |sh -c |make |cd |test ?){0,40}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_a_reader_panic(
        text in SOUP,
        other in SOUP,
    ) {
        scripts::find("/nonexistent".as_ref(), Some(&text), &|_| false);
        for mixed in mixed_files() {
            mixed.has_changed(&text, &other);
            mixed.graft(&text, &other);
            prop_assert!(mixed.graft(&text, &text).is_none_or(|same| same.trim() == text.trim()));
        }
    }
}

fn mixed_files() -> impl Iterator<Item = Mixed> {
    let call = Use::Recipes("test".into());
    let manifests = ["Cargo.toml", "package.json", "setup.cfg", "pom.xml", "build.gradle"];
    let manifests = manifests.map(|name| Mixed::of(name.as_ref(), Some(Kind::Manifest), None));
    let makefile = Mixed::of("Makefile".as_ref(), None, Some(&call));
    manifests.into_iter().chain([makefile, Some(Mixed::Rust)]).flatten()
}
