//! A release of Claude Code that is too old for loops.

use crate::support::*;

#[test]
fn a_loop_says_why_it_cannot_start_and_other_prompts_go_through() {
    let lab =
        Lab::installed(Release("2.1.162"), in_turn([Answer::bash("true"), Answer::text("fine")]));
    let terminal = lab.terminal(&[]);
    terminal.submit("[[CC_LOOP name=a rounds=2]] go");
    terminal.wait_for("Claude Code 2.1.162 lets no hook send the agent back");
    assert!(lab.model.requests().is_empty() && lab.last_loop().is_null());
    assert_eq!(lab.headless("hello", &[]).success(), "fine\n");
}

#[test]
fn run_says_why_it_cannot_go_on() {
    let lab = Lab::new(Release("2.1.162"), |_| Answer::text("one"));
    let output = lab.launch(&["claude-hooks", "run", "--rounds", "2", "go"]);
    assert_eq!(output.code, Some(4), "{output:?}");
    assert_contains(output.stderr, "Claude Code 2.1.162 lets no hook send the agent back");
}
