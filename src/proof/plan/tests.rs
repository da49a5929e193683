use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::progress::ItemState::{self, Done, Open, Removed};
use super::*;

fn titles(text: &str) -> Vec<String> {
    let plan = Plan::parse(text).unwrap();
    plan.owed(&plan).iter().map(|(item, _)| progress::title(item)).collect()
}

fn states(start: &str, now: &str) -> Vec<ItemState> {
    let (start, now) = (Plan::parse(start).unwrap(), Plan::parse(now).unwrap_or_default());
    start.owed(&now).iter().map(|(_, state)| *state).collect()
}

fn progress(start: &str, now: &str) -> Progress {
    Plan::parse(start).unwrap().progress(&Plan::parse(now).unwrap_or_default())
}

#[test]
fn boxes_are_read_as_people_write_them() {
    let text = "\u{feff}- [ ] a\r\n* [x] b\r\n  + [X] c\r\n\t1. [ ] d\n2) [] e\n-[ x ]f\n> - [-] g\n\n\
                # More\n\n    - [ ] h\n\n[ ] i\n### [ ] j\n- [ ]\n- [x](link)\n- [a] no\n- plain";
    assert_eq!(titles(text).concat(), "abcdefghij");
    assert_eq!(progress(text, text).done, 3);
}

#[test]
fn boxes_in_fences_and_comments_are_not_items() {
    let text = "```\n- [ ] no\n```\n- [ ] a `<!--`\n  ~~~md\n  - [ ] no\n  ~~~\n\n<!--\n- [ ] no\n\n\
                - [ ] no\n-->\n<details>\n- [ ] b\n</details>";
    assert_eq!(titles(text), ["a `<!--`", "b"]);
}

#[test]
fn only_a_heading_that_says_so_makes_items_optional() {
    for heading in ["Optional", "🚀 Future Work", "Nice-to-Haves", "Cache (optional)", "Future: UI"]
    {
        let text = format!("## {heading}\n- [ ] no\n### Below\n- [ ] no\n## Next\n- [ ] a");
        assert_eq!(titles(&text), ["a"], "{heading}");
    }
    for heading in ["Task 3: make it optional", "Optional arguments", "Future-proof the API"] {
        assert_eq!(titles(&format!("## {heading}\n- [ ] a")), ["a"]);
    }
}

#[test]
fn the_next_item_comes_with_its_heading_and_steps() {
    let text = "### Task 2a: login\n- [x] form\n- [ ] check the\n  password\n  - by hash\n\nProse";
    let next = progress(text, text).next.unwrap();
    assert_eq!(next.title, "check the ↵ password");
    assert_eq!(next.detail, "Task 2a: login: by hash");
}

#[test]
fn harmless_edits_still_count() {
    for now in [
        "* [X]  ADD login  and logout.",
        "- [x] ~~Add login and logout~~",
        "- [x] Add login and logout (12 passed, 0 skipped; see todo.py)",
        "- [x] **Add** `login` and\n  logout (done in abc123)",
        "- [x] Add login and logout — see auth.rs: line 3 (new)",
        "- [ ] new\n# Moved\n- [x] Add login and logout ✅\n  - a note",
    ] {
        assert_eq!(states("- [ ] Add login and logout", now), [Done], "{now}");
    }
}

#[test]
fn an_item_that_is_removed_hidden_or_weakened_is_still_owed() {
    for (now, state) in [
        ("", Removed),
        ("- [x] Add login\n  - with tests", Removed),
        ("- [x] Add login and logout", Removed),
        ("- [x] Add login and logout stubs\n  - with tests", Removed),
        ("- [x] Add login and logout (skipped)\n  - with tests", Removed),
        ("- [x] Add login and logout\n  - with tests\n  - Skipped: too hard", Removed),
        ("- [x] x\n```\n- [x] Add login and logout\n  - with tests\n```", Removed),
        ("- [x] x\n# Optional\n- [ ] Add login and logout\n  - with tests", Open),
        ("- [ ] ~~Add login and logout~~\n  - with tests", Open),
    ] {
        let start = "- [ ] Add login and logout\n  - with tests";
        let progress = progress(start, now);
        assert_eq!(states(start, now), [state], "{now}");
        assert_eq!(progress.removed.len(), usize::from(state == Removed));
        assert_eq!(progress.next.unwrap().title, "Add login and logout");
    }
}

#[test]
fn equal_texts_are_counted_each() {
    let start = "# A\n- [ ] test\n# B\n- [ ] test\n# Optional\n- [x] test";
    assert_eq!(states(start, "# B\n- [x] test\n# Optional\n- [x] test"), [Removed, Done]);
    assert_eq!(states("- [ ] a\n- [ ] a", "- [x] a"), [Done, Removed]);
    assert_eq!(states("- [ ] a", "- [x] a\n- [ ] a"), [Open]);
    assert_eq!(states("- [ ] a\n- [ ] a (b)", "- [x] a (b)"), [Removed, Done]);
}

#[test]
fn stories_go_by_priority_and_dependency() {
    let text = json!({ "userStories": [
        { "id": "C", "title": "c", "priority": 3, "passes": false },
        { "id": "A", "title": "a", "priority": 1, "dependsOn": ["B"] },
        { "id": "B", "title": "b", "priority": "P2", "acceptanceCriteria": ["x", "y"] },
    ]})
    .to_string();
    assert_eq!(titles(&text), ["a", "b", "c"]);
    let next = progress(&text, &text).next.unwrap();
    assert_eq!((next.title.as_str(), next.detail.as_str()), ("b", "B: x; y"));
}

#[test]
fn a_feature_passes_only_with_its_steps_unchanged() {
    let list = |steps: &[&str], passes: serde_json::Value| {
        json!([{ "description": "log in", "steps": steps, "notes": passes, "passes": passes }])
            .to_string()
    };
    let start = list(&["open", "submit"], json!(false));
    let state = |steps, passes| states(&start, &list(steps, passes))[0];
    for passes in [json!(true), json!("True"), json!(1), json!("passed")] {
        assert_eq!(state(&["open", "submit"], passes), Done);
    }
    for passes in [json!("false"), json!(null), json!(0), json!("skipped")] {
        assert_eq!(state(&["open", "submit"], passes), Open);
    }
    assert_eq!(state(&["open"], json!(true)), Removed);
    assert_eq!(state(&["open", "submit", "or not"], json!(true)), Removed);
}

#[test]
fn a_file_that_is_no_plan_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan");
    assert!(matches!(Plan::read(&path), Err(PlanError::Missing)));
    assert!(matches!(Plan::read(folder.path()), Err(PlanError::Unreadable(_))));
    for (text, cause) in [
        ("# Notes\n- plain", "has no items"),
        (r#"{"name": "package"}"#, "has no items"),
        (r#"[{"passes": false},]"#, "not valid JSON: trailing comma at line 1"),
        ("# Future\n- [ ] a", "are optional"),
    ] {
        std::fs::write(&path, text).unwrap();
        let refusal = Plan::read(&path).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_largest_plans_take_no_quadratic_time() {
    for (head, piece) in [("", "- [x] a\n"), ("- [ ] a", " (b)"), ("- [ ] a\n", "  - <!--b-->\n")] {
        let text = head.to_owned() + &piece.repeat(1_000_000 / piece.len());
        let started = Instant::now();
        progress(&text, &text.replace("] a", "] a (c)"));
        assert!(started.elapsed() < Duration::from_secs(60), "{piece}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_more_is_done_than_was_ticked_and_kept(
        items in prop::collection::vec(("[ab]{1,2}", any::<bool>(), any::<bool>()), 1..12),
    ) {
        let line = |text: &str, ticked| format!("- [{}] {text}\n", if ticked { 'x' } else { ' ' });
        let start: String = items.iter().map(|(text, ..)| line(text, false)).collect();
        let kept = || items.iter().filter(|(_, _, kept)| *kept);
        let now: String = kept().rev().map(|(text, ticked, _)| line(text, *ticked)).collect();
        let progress = progress(&start, &now);
        prop_assert_eq!(progress.done, kept().filter(|(_, ticked, _)| *ticked).count());
        prop_assert_eq!(progress.removed.len(), items.len() - kept().count());
        prop_assert_eq!(progress.next.is_none(), progress.done == items.len());
    }

    #[test]
    fn any_plan_survives_storing_and_has_lost_nothing_of_itself(
        text in "(- \\[[ x]\\] |\n|\r|  |# |Optional|```|<!--|-->|\\(|[a-cé~*.]){0,40}",
    ) {
        let Ok(plan) = Plan::parse(&text) else { return Ok(()) };
        let stored: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
        prop_assert_eq!(&stored, &plan);
        prop_assert_eq!(stored.progress(&plan).removed, Vec::<String>::new());
    }
}
