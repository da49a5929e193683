//! Where the check runs, when the agent or the user has moved.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release!(
    the_check_follows_the_agent_into_a_worktree,
    a_worktree_that_a_hook_puts_beside_the_repository_is_checked,
);

fn the_check_follows_the_agent_into_a_worktree(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::tool("EnterWorktree", json!({ "name": "side" })),
        2 => Answer::bash("touch fixed"),
        _ => Answer::text(DONE),
    });
    let flags = ["--", "--allowedTools", "Bash,EnterWorktree"];
    lab.text(&[&["run", "go", "--max", "1", "--check", "test -e fixed"][..], &flags].concat());
    assert!(!lab.project().join("fixed").exists());
}

fn a_worktree_that_a_hook_puts_beside_the_repository_is_checked(release: Release) {
    let lab = Lab::installed(release, |request| match request.number {
        1 => Answer::tool("EnterWorktree", json!({ "name": "work" })),
        2 => Answer::bash("touch broken"),
        4 => Answer::bash("mv broken mended"),
        _ => Answer::text(DONE),
    });
    let beside = lab.root().join("beside");
    let create = format!("git worktree add -q {0} >&2 && echo {0}", beside.display());
    let hooks =
        json!({ "WorktreeCreate": [{ "hooks": [{ "type": "command", "command": create }] }] });
    lab.project_file(".claude/settings.json", json!({ "hooks": hooks }).to_string());
    let prompt = "/persist go --check 'test ! -e broken'";
    lab.headless(prompt, &["--allowedTools", "Bash,EnterWorktree"]).success();
    assert_contains(lab.loop_decisions().join(", "), "check failed, continue, check passed");
    assert_eq!(lab.last_loop()["worktree"], json!(beside));
    assert_contains(lab.text(&["loop", "diff", "go"]), "b/mended");
}

#[test]
fn after_cd_a_new_loop_is_rooted_there() {
    let lab = Lab::installed(Release::NEW, |_| Answer::text(DONE));
    let inner = lab.project_file("inner/proof", "").parent().unwrap().to_owned();
    let terminal = lab.terminal(&[]);
    terminal.submit(&format!("/cd {}", inner.display()));
    terminal.wait_for("Moved to");
    terminal.submit("/persist go --check 'test -e proof'");
    terminal.wait_for("ended (done) after 1 round");
    assert_eq!(lab.last_loop()["workspace_root"], json!(inner));
}

#[test]
fn run_can_start_claude_code_in_a_worktree_from_a_subfolder() {
    let lab = Lab::new(Release::NEW, |_| Answer::text(DONE));
    lab.sh("mkdir app; touch app/proof; git add .; git commit -qm app");
    lab.sh("cd app; claude-hooks run go --max 1 --check 'test -e proof' -- --worktree w");
    assert_eq!(lab.last_loop()["worktree"], json!(lab.project().join(".claude/worktrees/w/app")));
}
