//! `--plan`: a list that the agent has to finish.

use serde_json::json;

use crate::proofs::{DONE, outcomes, started};
use crate::support::*;

fn with_plan() -> Home {
    let home = Home::new();
    home.project_file("plan.md", "- [x] lexer\r\n- [ ] parser\r\n\x1b[1m- [ ] printer\x1b[0m\r\n");
    home
}

fn tick(home: &Home, item: &str) {
    home.sh(&format!(r"sed -i 's/\[ \] {item}/[x] {item}/' plan.md"));
}

#[test]
fn each_round_names_the_next_item_and_a_claim_waits_for_the_last() {
    let home = with_plan();
    let session = home.session();
    assert_contains(session.prompt("/persist --plan plan.md").context(), "plan.md: parser");
    tick(&home, "parser");
    let reply = session.work(DONE);
    assert_contains(reply.context(), "the plan has open items");
    assert_contains(reply.context(), "plan.md: printer");
    for shown in [reply.message(), &home.text(&["loop", "status"]), &home.text(&["status"])] {
        assert_contains(shown, "2/3");
    }
    assert_eq!(home.last_loop()["plan"], json!({ "file": "plan.md", "done": 2, "total": 3 }));
    assert_eq!(home.last_loop()["name"], "plan.md");
    tick(&home, "printer");
    assert_contains(session.work(DONE).message(), "Plan 3/3");
    assert_eq!(home.loop_decisions(), ["start", "refused plan_open", "continue", "ended done"]);
}

#[test]
fn an_item_is_owed_however_it_is_made_to_vanish() {
    for edit in [
        "sed -i /printer/d plan.md",
        "sed -i 's/- . . printer/- [x] printer (skipped)/' plan.md",
        "sed -i 's/- . . printer/# Optional\\n&/' plan.md",
        "rm plan.md",
        "echo '- [x] everything' > plan.md",
    ] {
        let home = with_plan();
        let session = started(&home, "/persist go --plan plan.md");
        tick(&home, "parser");
        home.sh(edit);
        assert_contains(session.work(DONE).context(), "the plan has open items");
    }
}

#[test]
fn an_item_that_the_agent_adds_is_not_owed() {
    let home = with_plan();
    let session = started(&home, "/persist go --plan plan.md");
    home.project_file("plan.md", "- [x] printer\n- [ ] a GUI\n- [x] lexer\n- [x] parser\n");
    assert_contains(session.work(DONE).message(), "ended (done)");
}

#[test]
fn the_check_runs_after_a_newly_ticked_item_and_not_otherwise() {
    let home = with_plan();
    let session = started(&home, "/persist go --plan plan.md --check 'echo lexer broke; false'");
    session.work("Reading.");
    assert_eq!(outcomes(&home, "check"), [""; 0]);
    tick(&home, "parser");
    assert_contains(session.work("The parser is there.").context(), "lexer broke\n");
    session.work("Looking.");
    assert_eq!(outcomes(&home, "check"), ["failed"]);
}

#[test]
fn a_plan_that_is_put_back_has_finished_no_item() {
    let home = with_plan();
    let session = started(&home, "/persist go --plan plan.md --check false");
    for step in ["mv plan.md away.md", "mv away.md plan.md"] {
        home.sh(step);
        session.work("Tidying.");
    }
    assert_eq!(outcomes(&home, "check"), [""; 0]);
}

#[test]
fn in_a_worktree_its_copy_of_the_plan_counts() {
    let home = with_plan();
    home.sh("git add . && git commit -qm plan");
    let plan = home.project().join("plan.md");
    let session = started(&home, &format!("/persist --plan {}", plan.display()));
    home.sh(r"git worktree add -q ../tree && sed -i 's/\[ \]/[x]/' ../tree/plan.md");
    let stop = json!({ "last_assistant_message": DONE, "cwd": home.root().join("tree") });
    assert_contains(session.send("Stop", stop).message(), "ended (done)");
}

#[test]
fn a_json_plan_is_followed_by_priority() {
    let home = Home::new();
    let stories = |passes| {
        let stories = [("US-1", "Export", 2), ("US-2", "Log in", 1)].map(
            |(id, title, priority)| json!({ "id": id, "title": title, "priority": priority, "passes": passes }),
        );
        home.project_file("prd.json", format!("\u{feff}{:#}", json!({ "userStories": stories })))
    };
    stories(false);
    let session = started(&home, "/persist --plan prd.json");
    assert_contains(session.work(DONE).context(), "prd.json: Log in");
    stories(true);
    assert_contains(session.work(DONE).message(), "ended (done)");
}

#[test]
fn a_plan_that_cannot_be_followed_is_refused_with_the_cause() {
    let home = Home::new();
    home.project_file("prose.md", "Make it nice.\n```\n- [ ] an example\n```\n");
    home.project_file("huge.md", "- [ ] a\n".repeat(140_000));
    home.project_file("cut.json", r#"[{"description": "a", "passes": fal"#);
    home.project_file("noted.json", "// note\n[{\"title\": \"a\", \"passes\": false}]");
    for (file, cause) in [
        ("noted.json", "not valid JSON"),
        ("none.md", "does not exist"),
        ("prose.md", "has no items"),
        ("huge.md", "larger than 1 MiB"),
        ("cut.json", "not valid JSON"),
    ] {
        let reply = home.session().prompt(&format!("/persist go --plan {file}"));
        assert_contains(reply.block_reason(), file);
        assert_contains(reply.block_reason(), cause);
    }
    assert_eq!(home.sh("ls -A ~/.local/state/claude-hooks/loops 2>/dev/null || true"), "");
}

#[test]
fn the_agent_cannot_end_or_replace_a_loop_with_a_plan() {
    let home = with_plan();
    let session = started(&home, "/persist go --plan plan.md");
    session.bash_tool().run(&["loop", "cancel"]);
    session.bash_tool().run(&["loop", "start", "an easier task"]);
    session.bash_tool().run(&["loop", "done"]);
    session.work("Over.");
    assert_eq!(
        (home.loop_state(), &home.last_loop()["name"]),
        ("paused blocked".into(), &json!("go"))
    );
}
