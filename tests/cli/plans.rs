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
        "sed -i 's/- . . printer/# Optional\\n&/' plan.md",
        "rm plan.md",
        "echo '- [x] everything' > plan.md",
        "sed -i 's/. . printer/[x] painter/' plan.md",
    ] {
        let home = with_plan();
        let session = started(&home, "/persist go --plan plan.md");
        tick(&home, "parser");
        home.sh(edit);
        assert_contains(session.work(DONE).context(), "the plan has open items");
    }
}

#[test]
fn a_reworded_item_is_done_and_the_report_has_both_wordings() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] Add login and logout\n- [ ] Ship it\n");
    let session = started(&home, "/persist --plan plan.md");
    home.project_file("plan.md", "- [x] Added login and logout pages\n- [x] Ship it\n");
    let reply = session.work(DONE);
    assert_contains(reply.message(), "ended (done)");
    assert_contains(reply.message(), "Plan 2/2, 1 reworded.");
    let report = home.text(&["loop", "report"]);
    assert_contains(&report, "Add login and logout  done, reworded as\n");
    assert_contains(&report, "→ Added login and logout pages\n");
    assert_contains(
        home.text(&["loop", "report", "--markdown"]),
        "as `Added login and logout pages`",
    );
    assert_eq!(
        home.json(&["loop", "report"])["plan"]["items"][0]["reworded"],
        json!({ "was": "Add login and logout", "now": "Added login and logout pages" })
    );
}

#[test]
fn items_are_followed_into_an_archive() {
    let home = with_plan();
    let session = started(&home, "/persist --plan plan.md");
    home.sh("sed -i /parser/d plan.md && echo '- [x] parser' > DONE.md");
    assert_contains(session.work("Tidied.").message(), "plan 2/3");
    home.sh("mkdir -p docs/old && mv plan.md docs/old/2026-plan.md");
    assert_contains(
        session.work("Archived.").context(),
        "Next item of docs/old/2026-plan.md: printer",
    );
    home.sh(r"sed -i 's/\[ \]/[x]/' docs/old/2026-plan.md");
    assert_contains(session.work(DONE).message(), "ended (done)");
}

#[test]
fn an_older_plan_with_the_same_items_ticks_nothing() {
    let home = with_plan();
    home.project_file("old/plan.md", "- [x] lexer\n- [x] parser\n- [x] printer\n");
    let session = started(&home, "/persist --plan plan.md");
    home.sh("rm plan.md && sed -i 's/$/ (2025)/' old/plan.md");
    assert_contains(session.work(DONE).context(), "the plan file does not exist");
}

#[test]
fn an_excused_item_waits_for_the_rest_and_then_for_an_answer() {
    let home = with_plan();
    let session = started(&home, "/persist --plan plan.md");
    home.sh(r"sed -i 's/\[ \] parser/[x] parser (skipped: no grammar)/' plan.md");
    let reply = session.work("On to the next.");
    assert_contains(reply.message(), r#"set aside "parser""#);
    assert_contains(reply.context(), "plan.md: printer");
    tick(&home, "printer");
    assert_contains(session.work(DONE).message(), r#""parser": (skipped: no grammar)"#);
    assert_eq!(home.loop_state(), "paused blocked");

    assert_contains(session.prompt("use the JSON grammar").context(), "plan.md: parser");
    assert_contains(session.work(DONE).context(), "the plan has open items");
    home.sh("sed -i 's/ (skipped.*)//' plan.md");
    assert_contains(session.work(DONE).message(), "ended (done)");
}

#[test]
fn while_the_user_is_away_the_questions_are_kept_for_one_pause() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] T1 db\n- [ ] T2 api, on T1\n- [ ] logo\n- [ ] docs\n");
    let session = started(&home, "/persist --plan plan.md --away --check true");
    assert_contains(session.work("[[LOOP_BLOCKED which database?]]").context(), "plan.md: logo");
    tick(&home, "logo");
    let reply = session.work("[[LOOP_BLOCKED which language?]]");
    let questions = r#""T1 db": which database?; "docs": which language?"#;
    assert_contains(reply.message(), questions);
    assert_eq!(home.loop_state(), "paused blocked");
    assert_eq!(outcomes(&home, "check"), ["passed"]);
    let report = home.json(&["loop", "report"]);
    assert_eq!(report["plan"]["items"][3]["set_aside"], "which language?");
    assert_contains(home.text(&["loop", "report"]), "│   which language?");

    assert_contains(session.prompt("Postgres, in English").context(), "plan.md: T1 db");
    tick(&home, "T1");
    assert_contains(session.work("There.").context(), "plan.md: T2 api");
}

#[test]
fn with_the_user_there_a_question_pauses_at_once_and_brings_the_earlier_ones() {
    let home = with_plan();
    let session = started(&home, "/persist --plan plan.md");
    home.project_file("plan.md", "- [!] parser: LL or LR?\n- [ ] printer\n");
    session.work("Next.");
    let reply = session.work("[[LOOP_BLOCKED tabs or spaces?]]");
    assert_contains(reply.message(), r#"tabs or spaces?; "parser": LL or LR?"#);
}

#[test]
fn setting_items_aside_is_no_stall() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] step\n".repeat(12));
    let session = started(&home, "/persist --plan plan.md --away");
    for number in 0..12 {
        session.work(&format!("[[LOOP_BLOCKED {}question {number}?]]", "a long ".repeat(20)));
    }
    assert_eq!(home.loop_state(), "paused blocked");
    assert_contains(home.last_loop()["detail"].as_str().unwrap(), "question 11?");
}

#[test]
fn a_plan_with_more_items_than_rounds_is_said_at_the_start() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] step\n".repeat(300));
    home.project_file("short.md", "- [ ] step\n".repeat(3));
    let first_line =
        |options| home.session().prompt(&format!("/persist --plan {options}")).message().to_owned();
    assert_contains(first_line("plan.md"), "300 open items, and the loop only 201 rounds");
    assert_contains(first_line("plan.md"), "loop.hard_max");
    assert_contains(first_line("short.md --max 1"), "--max 2");
    assert_lacks(first_line("short.md --max 2"), "open items");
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
    for step in ["mv plan.md ../away.md", "mv ../away.md plan.md"] {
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
    home.project_file("folder.md/a", "");
    home.project_file("future.md", "# Future\n- [ ] a");
    home.project_file("package.json", r#"{"name": "package", "cases": [{"status": 200}]}"#);
    for (file, cause) in [
        ("noted.json", "not valid JSON"),
        ("future.md", "are optional"),
        ("package.json", "has no items"),
        ("folder.md", "cannot be read"),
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
