//! A simple count of a file's test cases, and of the marks that switch some off.

/// How a line that declares a test begins.
#[rustfmt::skip]
const DECLARATIONS: &[&str] = &[
    "def test", "async def test", "func Test", "func Fuzz", "func Example", "func test", "t.Run(",
    "it(", "it.each", "test(", "test.each", "Deno.test(", "it '", "it \"", "it {", "it do",
    "test '", "test \"", "specify ", "scenario ", "Scenario", "@test ", "TEST(", "TEST_",
    "BOOST_AUTO_TEST_CASE", "START_TEST", "void test", "static void test", "public function test",
    "function test", "test_",
];
/// These stand above the line that names the test.
#[rustfmt::skip]
const ANNOTATIONS: &[&str] = &[
    "@Test", "@ParameterizedTest", "@RepeatedTest", "[Fact", "[Theory", "[Test]", "[TestCase",
    "[TestMethod", "#[Test]",
];
/// To run only one test is to skip the others.
#[rustfmt::skip]
const SKIPS: &[&str] = &[
    "#[ignore", "cfg(any())", "cfg(false)",
    "mark.skip", "mark.xfail", "pytest.skip", "pytest.xfail", "unittest.skip", "@skip", "skipTest(",
    "SkipTest", "expectedFailure", "__test__",
    "it.skip", "test.skip", "describe.skip", "t.skip(", "this.skip(", "it.only", "test.only",
    "describe.only", "skip: true",
    "t.Skip", "go:build ignore",
    "@Disabled", "@Ignore", "[Ignore", "Skip =", "Skip=", "Assert.Ignore",
    "GTEST_SKIP", "DISABLED_", "markTestSkipped", "markTestIncomplete", "XCTSkip", "@tag :skip",
    "@moduletag :skip", "(.disabled",
];
/// These skip only as the first word of a line.
const SKIP_WORDS: [&str; 7] =
    ["skip", "pending", "xit", "xtest", "xdescribe", "xcontext", "fdescribe"];

#[derive(Default)]
pub struct Cases {
    /// The line that names each.
    pub declared: Vec<String>,
    pub skips: usize,
}

impl Cases {
    pub fn in_text(text: &str) -> Self {
        let mut cases = Self::default();
        let mut is_annotated = false;
        for line in uncommented(text).map(str::trim) {
            cases.skips += usize::from(is_skip(line));
            let begins = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
            is_annotated |= is_rust_test_attribute(line) || begins(ANNOTATIONS);
            let is_only_annotation = begins(&["#[", "@", "["]) && !line.ends_with(['{', '}']);
            if begins(DECLARATIONS) && declares(line) || is_annotated && !is_only_annotation {
                cases.declared.push(line.into());
                is_annotated = false;
            }
        }
        cases
    }
}

/// The lines outside `/* … */`. Only a comment that opens a line counts, so that `tests/*` is none.
pub fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    text.lines().filter(move |line| {
        let is_comment = is_inside || line.trim_start().starts_with("/*");
        is_inside = is_comment && !line.contains("*/");
        !is_comment || !(is_inside || line.trim_end().ends_with("*/"))
    })
}

/// Tells a shell function `test_sum() {` from a variable `test_data = …`.
fn declares(line: &str) -> bool {
    let after_name = line.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let is_macro = line.starts_with("TEST_") && !line.starts_with("TEST_ASSERT");
    match line.starts_with("test_") || line.starts_with("TEST_") {
        true => after_name.starts_with('(') && (is_macro || line.ends_with('{')),
        false => true,
    }
}

pub fn is_rust_test_attribute(line: &str) -> bool {
    let name = line.strip_prefix("#[").and_then(|rest| rest.split([']', '(']).next());
    name.is_some_and(|name| {
        matches!(name, "test" | "rstest" | "test_case") || name.ends_with("::test")
    })
}

pub fn is_skip(line: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (first_word, rest) = line.split_at(line.find(|c| !is_word(c)).unwrap_or(line.len()));
    let takes_a_reason = rest.is_empty() || rest.trim_start().starts_with(['(', '"', '\'']);
    let stands_alone = |mark: &&str| {
        let mut found = line.match_indices(*mark);
        found.any(|(at, _)| !mark.starts_with(is_word) || !line[..at].ends_with(is_word))
    };
    (SKIP_WORDS.contains(&first_word) && takes_a_reason) || SKIPS.iter().any(stands_alone)
}
