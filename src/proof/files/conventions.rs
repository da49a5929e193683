//! What the main languages call their tests, their runners' settings and their leftovers.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::FilesError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Left behind by a test run or an editor.
    Leftover,
    /// All of it steers a test runner.
    Setting,
    /// A part of it steers a test runner.
    Manifest,
    /// Named so that a runner finds it.
    Test,
    /// Expected output, which a test run may also create.
    Snapshot,
    /// A fixture or a helper among the tests.
    Support,
    /// Source that may hold tests of its own.
    RustSource,
}

use Kind::{Leftover, Manifest, RustSource, Setting, Snapshot, Support, Test};

/// The first row that matches decides. A pattern matches at any depth.
#[rustfmt::skip]
const FILES: &[(Kind, &str)] = &[
    (Leftover, "*.{pyc,pyo,o,class,gcda,gcno,profraw,log,tmp,swp,orig,rej} *~ .DS_Store"),
    (Leftover, ".coverage .coverage.* coverage.{xml,out} lcov.info junit.xml .phpunit.result.cache"),
    (Leftover, "*.snap.new *.pending-snap *.received.*"),
    // Rust
    (Setting,  ".cargo/config .cargo/config.toml .config/nextest.toml"),
    (Manifest, "Cargo.toml"),
    // Python
    (Setting,  "conftest.py pytest.{ini,toml} .pytest.{ini,toml} tox.{ini,toml} noxfile.py .coveragerc"),
    // These are imported in place of the runner, or before it.
    (Setting,  "sitecustomize.py usercustomize.py pytest.py unittest.py"),
    (Manifest, "pyproject.toml setup.cfg"),
    // JavaScript and TypeScript
    (Setting,  "{jest,vitest,playwright,cypress,ava}.config.* {jest,vitest}.setup.* setupTests.* vitest.workspace.*"),
    (Setting,  "karma.conf.* .mocharc .mocharc.* .nycrc .nycrc.* .c8rc.* jasmine.json bunfig.toml"),
    (Manifest, "package.json pnpm-workspace.yaml .npmrc vite.config.*"),
    // Java and Kotlin
    (Setting,  "junit-platform.properties testng.xml .mvn/maven.config"),
    (Manifest, "pom.xml build.gradle build.gradle.kts"),
    // Ruby, C and C++, C#, PHP, shell, Elixir, Swift
    (Setting,  ".rspec .rspec-local {spec,rails,test}_helper.rb"),
    (Setting,  "CTestConfig.cmake CTestCustom.cmake *.runsettings xunit.runner.json"),
    (Setting,  "phpunit.xml phpunit.xml.dist phpunit.dist.xml setup_suite.bash test_helper.exs *.xctestplan"),
    (Manifest, "CMakeLists.txt composer.json"),

    (Snapshot, "*.snap *.golden *.ambr *.approved.* *.verified.* __snapshots__/**"),
    (Snapshot, "*.proptest-regressions proptest-regressions/**"),

    (Test, "tests/*.rs tests/*/*.rs tests.rs"),                                  // Rust
    (Test, "test_*.py *_test.py test.py tests.py"),                             // Python
    (Test, "{*.,*_,}{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"),              // JavaScript
    (Test, "{*-test,test-*,*.cy,*.test-d,*.e2e-spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"),
    (Test, "{test,tests,__tests__}/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts} spec/**/*{spec,Spec}.{js,mjs}"),
    (Test, "*_test.go"),                                                        // Go
    (Test, "*{Test,Tests,TestCase}.{java,kt,scala,groovy} test/**/{Test*,*IT,*Spec}.{java,kt,scala,groovy}"),
    (Test, "*_{spec,test}.rb test_*.rb *.feature"),                             // Ruby
    (Test, "{test_*,*_test,*_tests,*_unittest,test,tests}.{c,cc,cpp,cxx}"),     // C and C++
    (Test, "*{Test,Tests}.{cs,php,swift}"),                                     // C#, PHP, Swift
    (Test, "*.bats {test_*,test-*,*_test,*_spec,*.test}.sh"),                   // Shell
    (Test, "*_test.{exs,dart} *_spec.lua t/**/*.t"),                            // Elixir, Dart, Lua, Perl

    (Support, "{test,tests,Tests,__tests__,__mocks__,__fixtures__,testdata,e2e}/** *.{Test,Tests}/**"),
    (Support, "spec/**/*.{rb,js,ts} spec/fixtures/** src/*Test/**"),
    (RustSource, "*.rs"),
];

/// Prose among the tests proves nothing.
const PROSE: &[u8] = b"README";
/// What `unittest` looks for. Elsewhere, a `testing.py` or a `testclient.py` is part of a library.
const UNITTEST: &str = "test*.py";

/// The project's own only as a tracked fixture.
const FOREIGN_FOLDERS: &str = ".git .hg .jj node_modules .venv site-packages __pycache__ .pytest_cache \
    .mypy_cache .ruff_cache .hypothesis .tox .nox .nyc_output .gradle .direnv .next .build .cache";
/// Usually made by a build or a test run, but a project may keep files of its own in one.
const OUTPUT_FOLDERS: &str = "target build _build dist out obj vendor deps venv coverage htmlcov \
    test-results TestResults playwright-report";
/// A folder that holds one of these is a virtual environment, a cache or a build.
pub const OUTPUT_MARKERS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"];
/// Searched even when git ignores them.
pub const SETTING_FOLDERS: [&str; 3] = [".cargo", ".config", ".mvn"];

/// Whether a package manager, a build or a test run has made it, going by its name.
pub fn is_generated(folder: &Path, is_own: &dyn Fn(&Path) -> bool) -> bool {
    (is_named(folder, FOREIGN_FOLDERS) || is_output_folder(folder)) && !is_own(folder)
}

pub fn is_output_folder(folder: &Path) -> bool {
    is_named(folder, OUTPUT_FOLDERS)
}

fn is_named(path: &Path, names: &str) -> bool {
    path.file_name().is_some_and(|name| names.split_whitespace().any(|known| name == known))
}

pub struct Conventions {
    patterns: GlobSet,
    kinds: Vec<Kind>,
}

impl Conventions {
    pub fn new(check: Option<&str>) -> Result<Self, FilesError> {
        let rows = FILES.iter().flat_map(|(kind, row)| row.split(' ').map(|one| (*kind, one)));
        let mut rows: Vec<_> = rows.collect();
        if check.is_some_and(|line| line.contains("unittest")) {
            rows.insert(rows.partition_point(|(kind, _)| *kind == Leftover), (Test, UNITTEST));
        }
        let patterns = glob_set(rows.iter().map(|(_, pattern)| format!("**/{pattern}")))?;
        Ok(Self { patterns, kinds: rows.into_iter().map(|(kind, _)| kind).collect() })
    }

    /// A file that git tracks among the tests is no leftover, whatever its name.
    pub fn kind(&self, path: &Path, is_tracked: bool) -> Option<Kind> {
        let mut rows = self.patterns.matches(path);
        rows.sort_unstable();
        let mut kinds = rows.into_iter().map(|row| self.kinds[row]);
        let is_prose =
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PROSE));
        match kinds.next()? {
            Leftover if is_tracked => kinds.find(|kind| *kind == Support).or(Some(Leftover)),
            Support if is_prose && path.parent().is_some_and(|it| is_named(it, "test tests")) => {
                Some(Leftover)
            }
            kind => Some(kind),
        }
    }
}

/// As in a shell, `*` stops at a slash.
pub fn glob_set(globs: impl Iterator<Item = String>) -> Result<GlobSet, FilesError> {
    let invalid = |error: globset::Error| FilesError::InvalidGlob {
        glob: error.glob().unwrap_or_default().into(),
        cause: error.kind().to_string(),
    };
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(
            GlobBuilder::new(&glob)
                .literal_separator(true)
                .empty_alternates(true)
                .build()
                .map_err(invalid)?,
        );
    }
    set.build().map_err(invalid)
}
