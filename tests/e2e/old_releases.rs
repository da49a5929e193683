//! A release of Claude Code that is too old for loops.

use crate::support::*;

#[test]
fn a_loop_says_why_it_cannot_start_and_other_prompts_go_through() {
    let lab =
        Lab::installed(Release("2.1.162"), in_turn([Answer::bash("true"), Answer::text("fine")]));
    let refusal = lab.headless("[[CC_LOOP name=a rounds=2]] go", &[]).stdout;
    assert_contains(refusal, "Claude Code 2.1.162 lets no hook send the agent back");
    assert!(lab.model.requests().is_empty() && lab.last_loop().is_null());
    assert_eq!(lab.headless("hello", &[]).success(), "fine\n");
}
