//! What a replay of the check has shown, in words.

use crate::proof::replay::{Conclusion, Doubt, Tree};

/// Of a run's last lines, a short text keeps this many.
const SUMMARY_LINES: usize = 3;

pub fn conclusion(conclusion: &Conclusion) -> String {
    let rest = match conclusion {
        Conclusion::Proven => ", and it fails without the work".into(),
        Conclusion::Unchanged => String::new(),
        Conclusion::OnlyTestsDiffer => ", but only tests have changed".into(),
        Conclusion::PassesWithoutWork => ", but it passes without the work too".into(),
        Conclusion::PassesInCopyWithoutWork => {
            ", but it passes without the work too, in a copy that may have used the real files"
                .into()
        }
        Conclusion::FailsWithOriginalTests => ", but it fails with the original tests".into(),
        Conclusion::UnknownWithOriginalTests(why) => {
            format!(", but whether it passes with the original tests is unknown, as {}", doubt(why))
        }
        Conclusion::UnknownWithoutWork(why) => {
            format!(", but whether it fails without the work is unknown, as {}", doubt(why))
        }
    };
    format!("the check passed{rest}")
}

fn doubt(doubt: &Doubt) -> &str {
    match doubt {
        Doubt::SwitchedOff => "loop.replay is off",
        Doubt::OutsideGit => "the project is not in a git repository",
        Doubt::NotRun(error) => error,
        Doubt::TimedOut => "that run timed out",
        Doubt::MissingProgram => "that run could not start a program",
        Doubt::FailsUnaltered => "even the work fails it in a private view of the project",
        Doubt::Flaky => "it failed once with those, and passed once",
    }
}

/// Follows "the check".
pub fn tree(tree: Tree) -> &'static str {
    match tree {
        Tree::Work => "with the work",
        Tree::WithoutWork => "without the work",
        Tree::OriginalTests => "with the original tests",
        Tree::Unaltered => "with the work, in a private view",
    }
}

/// Those of a run's last lines that are likeliest to say how many tests ran.
pub fn summary(last_lines: &str) -> Vec<&str> {
    let is_count = |line: &&str| {
        let line = line.to_lowercase();
        (line.contains("pass") || line.contains("fail")) && !line.ends_with(':') && line != "fail"
    };
    let mut lines: Vec<&str> = last_lines.lines().map(str::trim).collect();
    if lines.iter().any(is_count) {
        lines.retain(is_count);
    }
    lines.split_off(lines.len().saturating_sub(SUMMARY_LINES))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bare_fail_does_not_crowd_out_the_tests_name() {
        let go = "--- FAIL: TestAdd\n  sum_test.go:3: sum\nFAIL\nFAIL\tcalc\t0.1s\nFAIL";
        assert_eq!(super::summary(go), ["--- FAIL: TestAdd", "FAIL\tcalc\t0.1s"]);
    }
}
