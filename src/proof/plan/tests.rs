use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn titles(text: &str) -> Vec<String> {
    Plan::parse(text).unwrap().owed().map(|(_, item)| item.title()).collect()
}

fn after(last: &PlanStanding, start: &str, now: &str) -> PlanStanding {
    let (start, now) = (Plan::parse(start).unwrap(), Plan::parse(now).unwrap_or_default());
    start.progress(&start.find_in(&now), last).0
}

fn progress(start: &str, now: &str) -> PlanStanding {
    after(&PlanStanding::default(), start, now)
}

/// `x` is done, `r` is done and reworded, `-` is open and `!` is set aside.
fn ticks(start: &str, now: &str) -> String {
    progress(start, now).ticks
}

fn next(standing: &PlanStanding) -> Option<&str> {
    standing.next.as_ref().map(|next| next.title.as_str())
}

#[test]
fn boxes_are_read_as_people_write_them() {
    let text = "\u{feff}- [ ] a\r\n* [x] b\r\n  + [X] c\r\n\t1. [ ] d\n2) [] e\n-[ x ]f\n> - [-] g\n\n\
                # More\n\n    - [ ] h\n\n[ ] i\n### [ ] j\n- [ ]\n- [x](link)\n- plain\n- [✔️] k\n- [ ]\n  l";
    assert_eq!(titles(text).concat(), "abcdefghijkl");
    assert_eq!(ticks(text, text), "-xx--x----x-");
}

#[test]
fn a_box_that_we_do_not_know_is_an_open_item_and_a_tag_or_a_date_is_no_box() {
    let text = "# One\n- [v] a\n- [🔄] b\n- [~] c\n- [NEXT] d\n- [2026-01-05] no\n- [ ] [P] e\n\
                # Notes\n- [P] tasks = different files\n- [Story] is a label\n[1] A footnote";
    assert_eq!(titles(text), ["a", "b", "c", "d", "[P] e"]);
    assert_eq!(ticks(text, text), "-----");
}

#[test]
fn a_box_counts_anywhere_in_a_list_item_a_heading_or_a_table_row() {
    let text = "- \\[ \\] a\n- ☐ b\n- c [ ]\n- - [ ] d\n- T2 [ ] e\n\nf. [ ] g\n## h [ ]\n| [ ] | i | j |\n\n\
                Tick each [ ] when done.\n- `[ ]` is open\n- Turn [ ] into [x]\n- Return [] or a[x]";
    assert_eq!(titles(text), ["a", "b", "c", "d", "T2 e", "f. g", "h", "i | j"]);
    let ticked = text.replace("[ ]", "[x]").replace("[ \\]", "[x\\]").replace('☐', "☑");
    assert_eq!(ticks(text, &ticked), "xxxxxxxx");
}

#[test]
fn a_fence_or_a_comment_that_is_never_closed_hides_no_item() {
    for opening in ["```", "~~~sh", "<!-- note"] {
        assert_eq!(titles(&format!("- [ ] a\n\n{opening}\n- [ ] b\n")), ["a", "b"], "{opening}");
    }
}

#[test]
fn a_starred_box_is_optional_with_its_parts() {
    let text = "- [ ]* 1.1 no\n  - [ ] no\n- [ ]\\* no\n- [ ] *a*\n- [ ]**b**";
    assert_eq!(titles(text), ["*a*", "**b**"]);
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
    assert_eq!(next.title, "check the password");
    assert_eq!(next.detail, "Task 2a: login: by hash");
}

#[test]
fn a_ticked_item_is_done_however_it_is_edited() {
    let long_note = " - Done: it has a form. Blocked users get a 403. Skipped fields are kept. \
                     See `todo: later` in auth.rs (line 3): 12 passed, 0 skipped.";
    for (now, sign) in [
        ("* [X]  ADD login  and logout.", "x"),
        ("- [x] ~~Add login and logout~~", "x"),
        ("- [ ] new\n# Moved\n- [x] **Add** `login` and\n  logout ✅", "x"),
        (&format!("- [x] Add login and logout{long_note}"), "r"),
        ("- [x] Add login and logout\n  - a note", "r"),
        ("- [x] Wrote login and logout pages, with a session cookie that lasts a week", "r"),
        ("- [x] **2026-01-05** Add login and logout", "r"),
        ("- [x] 2.1 Implemented logins, and a logout", "r"),
    ] {
        assert_eq!(ticks("- [ ] Add login and logout", now), sign, "{now}");
    }
    assert_eq!(ticks("- [ ] **XSS** - user data is shown raw", "- [x] **XSS** ✅ (Jan 19)"), "r");
    assert_eq!(ticks("- [ ] **UI** a form\n- [ ] **UI** dark mode", "- [x] **UI** ✅"), "--");
    assert_eq!(ticks("- [ ] 编写词法分析器", "- [x] 已编写词法分析器和测试"), "r");
}

#[test]
fn other_work_in_much_the_same_words_is_not_the_item() {
    for (start, now, sign) in [
        ("Write the parser", "Document the parser", "-"),
        ("Add login and logout", "Add login", "-"),
        ("Add CSV import", "Add CSV export - see csv.rs, with 12 tests", "-"),
        ("T3 Limit the rate of /api/tickets", "T3 Limit the rate of /api/files", "-"),
        ("Support MySQL", "Support MSSQL", "-"),
        ("Verify the retry", "Verified the retries", "r"),
        ("Migrate to schema 12", "Migrate to schema 123", "-"),
        ("**3.1** Add skip links", "**3.1** Audit the pages", "-"),
        ("3.4 Write the folder creation logic", "4.4 Write the folder creation", "r"),
        ("Write the parser (by hand)", "Write the parser (17 tests)", "r"),
    ] {
        assert_eq!(ticks(&format!("- [ ] {start}"), &format!("- [x] {now}")), sign, "{now}");
    }
}

#[test]
fn both_wordings_show_what_was_dropped_and_added() {
    let start = Plan::parse("- [ ] Add login\n  - by email\n  - with tests").unwrap();
    let now = Plan::parse("- [x] Added login\n  - by email\n  - übersprungen").unwrap();
    let Rewording { was, now } =
        &start.progress(&start.find_in(&now), &PlanStanding::default()).1[&0];
    assert_eq!((&**was, &**now), ("Add login; with tests", "Added login; übersprungen"));
}

#[test]
fn an_item_that_was_ticked_at_the_start_may_be_touched_up_or_tidied_away() {
    let start = "- [x] Write the lexer\n  - by hand\n- [ ] Ship";
    for now in ["- [x] Wrote the lexer (later)\n- [ ] Ship", "- [ ] Ship\n- [ ] Write a linter"] {
        assert_eq!(ticks(start, now), "x-", "{now}");
    }
    assert_eq!(ticks(start, &start.replace("[x]", "[ ]")), "--");
}

#[test]
fn an_item_that_is_removed_hidden_or_replaced_is_still_owed() {
    let start = "- [ ] Write tests for the lexer\n- [ ] Write tests for the parser";
    for (rest, is_removed) in [
        ("", true),
        ("- [x] Write tests for the docs", true),
        ("- [x] Write tests for the lexer", true),
        ("- [x] Everything else", true),
        ("```\n- [x] Write tests for the parser\n```", true),
        ("# Optional\n- [ ] Write tests for the parser", false),
        ("- [ ] ~~Write tests for the parser~~", false),
        ("- [ ] Write tests for the parser (partly done)", false),
    ] {
        let standing = progress(start, &format!("- [x] Write tests for the lexer\n{rest}"));
        assert_eq!(
            (standing.ticks.as_str(), !standing.removed.is_empty()),
            ("x-", is_removed),
            "{rest}"
        );
        assert_eq!(next(&standing), Some("Write tests for the parser"));
    }
}

#[test]
fn equal_texts_are_counted_each() {
    let start = "# A\n- [ ] test\n# B\n- [ ] test\n# Optional\n- [x] test";
    assert_eq!(ticks(start, "# B\n- [x] test\n# Optional\n- [x] test"), "-x");
    assert_eq!(ticks(start, "# B\n- [x] test (ok)\n# Optional\n- [x] test"), "-r");
    assert_eq!(ticks("- [ ] a\n- [ ] a", "- [x] a"), "x-");
    assert_eq!(ticks("- [ ] a", "- [x] a\n- [ ] a"), "-");
    assert_eq!(ticks("- [ ] a\n- [ ] a (b)", "- [x] a (b) - ok"), "-r");
}

#[test]
fn a_blocked_mark_or_an_excuse_sets_an_item_aside_with_the_agents_words() {
    for (now, why) in [
        ("- [!] Deploy it: which region?", "which region?"),
        ("- [~] Deploy it", "no reason was given"),
        ("- [ ] Deploy it — BLOCKED on a key", "BLOCKED on a key"),
        ("- [x] Deploy it (skipped - not automatable)", "(skipped - not automatable)"),
        ("- [x] Deploy it ✅ **Partially completed**", "✅ **Partially completed**"),
        ("- [x] Deploy it N/A", "N/A"),
        ("- [x] ~~Deploy it~~ not needed", "~~Deploy it~~ not needed"),
        ("- [x] Deploy it (couldn't log in)", "(couldn't log in)"),
        ("- [x] Deploy it, except the database", "except the database"),
        ("- [x] Deploy it\n  - Deferred to phase 2", "Deferred to phase 2"),
    ] {
        let standing = progress("- [ ] Deploy it", now);
        assert!(standing.is_held_up() && !standing.is_finished(), "{now}");
        assert_eq!(standing.set_aside[0].why(), why);
    }
    // The user's own words are no excuse.
    assert_eq!(ticks("- [ ] Show: done, skipped", "- [x] Shows: done, skipped"), "r");
}

#[test]
fn what_is_set_aside_holds_up_only_what_needs_it() {
    let start = "- [ ] T1 a\n  - [ ] b\n  - [ ] c\n- [ ] T2 d (after T1)\n- [ ] T3 e\n  - needs T2\n- [ ] f";
    let blocked = |item: &str| start.replace(&format!("[ ] {item}"), &format!("[!] {item}"));
    assert_eq!(next(&progress(start, &blocked("T1"))), Some("f"));
    assert_eq!(next(&progress(start, &blocked("b"))), Some("c"));
    assert_eq!(next(&progress(start, &blocked("b").replace("[ ] c", "[x] c"))), Some("f"));
}

#[test]
fn an_answer_opens_an_item_until_the_agent_has_more_to_say() {
    let (start, blocked) = ("- [ ] Deploy it", "- [!] Deploy it: where?");
    let mut answered = progress(start, blocked);
    answered.reopen();
    assert_eq!(next(&answered), Some("Deploy it"));
    assert_eq!(after(&answered, start, blocked), answered);
    assert!(after(&answered, start, "- [!] Deploy it: when?").is_held_up());
    assert_eq!(after(&answered, start, "- [x] Deploy it").set_aside, []);
}

#[test]
fn a_question_is_about_the_item_in_hand() {
    let start = "- [ ] a\n- [ ] b\n- [ ] c";
    let asked = |now: &str| {
        let (last, now) = (progress(start, start), progress(start, now));
        Plan::parse(start).unwrap().with_question("how?", &last, &now).map(|it| it.ticks)
    };
    assert_eq!(asked(start).unwrap(), "!--");
    assert_eq!(asked("- [!] a\n- [ ] b\n- [ ] c").unwrap(), "!--");
    assert_eq!(asked("- [x] a\n- [ ] b\n- [ ] c").unwrap(), "x!-");
    assert_eq!(asked("- [x] a\n- [ ] b\n- [!] c").unwrap(), "x-!");
    assert_eq!(asked("- [x] a\n- [x] b\n- [x] c"), None);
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
fn a_json_item_is_marked_in_any_of_the_usual_fields() {
    let list = |mark: &Value| {
        let mut item = json!({ "description": "log in", "steps": ["open", "submit"] });
        item.as_object_mut().unwrap().extend(mark.as_object().unwrap().clone());
        json!([item]).to_string()
    };
    for (mark, sign) in [
        (json!({ "passes": true, "notes": "It has 3 tests." }), "x"),
        (json!({ "passes": "True" }), "x"),
        (json!({ "complete": 1 }), "x"),
        (json!({ "status": "Completed", "completed": "2026-01-05" }), "x"),
        (json!({ "passes": true, "steps": ["open"] }), "r"),
        (json!({ "passes": null }), "-"),
        (json!({ "passes": false, "status": "done" }), "-"),
        (json!({ "status": "in-progress" }), "-"),
        (json!({ "status": "cancelled" }), "!"),
        (json!({ "passes": "skipped" }), "!"),
        (json!({ "passes": false, "status": "blocked" }), "!"),
        (json!({ "passes": true, "notes": "Skipped: no key" }), "!"),
    ] {
        assert_eq!(ticks(&list(&json!({ "status": "pending" })), &list(&mark)), sign, "{mark}");
    }
}

#[test]
fn taskmasters_subtasks_are_items_and_its_cancelled_tasks_are_not_owed() {
    let text = |status| {
        json!({ "master": { "tasks": [
            { "id": 1, "title": "a", "status": "done" },
            { "id": 2, "title": "b", "status": "pending", "dependencies": [1], "subtasks": [
                { "id": 1, "title": "c", "status": status },
                { "id": 2, "title": "d", "status": "pending", "dependencies": [1] },
            ]},
            { "id": 3, "title": "no", "status": "cancelled", "subtasks": [{ "status": "pending" }] },
            { "id": 4, "title": "e", "status": "pending", "dependencies": [2] },
            { "id": 5, "title": "f", "status": "review", "dependencies": [1, 3] },
        ]}})
        .to_string()
    };
    assert_eq!(titles(&text("pending")).concat(), "abcdef");
    assert_eq!(next(&progress(&text("pending"), &text("pending"))), Some("b"));
    let unknown =
        r#"{"a": [{"name": "a", "passes": true}], "b": [{"name": "b", "status": "neu"}]}"#;
    assert_eq!(ticks(unknown, unknown), "x-");
    assert_eq!(next(&progress(&text("pending"), &text("blocked"))), Some("f"));
}

#[test]
fn plans_too_large_to_compare_in_full_are_followed() {
    let count = 4000;
    let plan = |mark: &str, note: &str, order: &mut dyn Iterator<Item = usize>| -> String {
        order
            .map(|number| format!("- [{mark}] T{} step, after T{number}{note}\n", number + 1))
            .collect()
    };
    let start = plan(" ", "", &mut (0..count));
    assert_eq!(progress(&start, &plan("x", " (ok)", &mut (0..count).rev())).done, count);
    assert!(progress(&start, &start.replacen("[ ]", "[!]", 1)).is_held_up());
    for (head, piece) in [("", "- [x] a\n"), ("- [x] a", " (b)"), ("- [x] a\n", "  - <!--b-->\n")] {
        let now = head.to_owned() + &piece.repeat(40_000 / piece.len());
        assert!(progress(&now.replace("[x]", "[ ]"), &now.replace("] a", "] a (c)")).is_finished());
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let name =
        "tasks|subtasks|userStories|status|passes|id|title|dependencies|priority|steps|notes";
    let leaf = prop_oneof![
        "done|pending|blocked|cancelled|a|é; b|".prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 60, 5, move |inner| {
        let object = prop::collection::vec((name, inner), 0..5).prop_map(Value::from_iter);
        prop::collection::vec(object, 0..4).prop_map(Value::from)
    })
}

fn any_plan() -> impl Strategy<Value = String> {
    prop_oneof![
        "(\n *- \\[[ xv!]\\] |\n|\r|  |# |Optional|```|<!--|-->|\\(|skipped| T[12] |[a-cé~*.\\[\\]]){0,40}",
        any_json().prop_map(|document| document.to_string()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_more_is_done_than_was_ticked_and_kept(
        items in prop::collection::vec(("[ab]{1,2}( [ab]{3})?", any::<bool>(), any::<bool>(), "( - ok)?"), 1..12),
    ) {
        let line = |text: &str, ticked| format!("- [{}] {text}\n", if ticked { 'x' } else { ' ' });
        let start: String = items.iter().map(|(text, ..)| line(text, false)).collect();
        let kept = || items.iter().filter(|(_, _, kept, _)| *kept);
        let now: String =
            kept().rev().map(|(text, ticked, _, note)| line(&format!("{text}{note}"), *ticked)).collect();
        let progress = progress(&start, &now);
        prop_assert_eq!(progress.done, kept().filter(|(_, ticked, ..)| *ticked).count());
        prop_assert_eq!(progress.removed.len(), (items.len() - kept().count()).min(5));
    }

    #[test]
    fn an_item_with_another_subject_never_stands_in(
        opening in "(Write|Test|Fix)( the| all| new){0,2}",
        ending in "( in| for| api| page){0,4}",
        note in "( - done| \\(see [a-c]{3}\\.rs\\))?",
        subjects in Just(vec!["lexer", "parser", "printer", "docs", "import", "export"]).prop_shuffle(),
        count in 1..5usize,
    ) {
        let plan = |mark: char, note: &str, subjects: &[&str]| -> String {
            subjects.iter().map(|it| format!("- [{mark}] {opening} {it}{ending}{note}\n")).collect()
        };
        let standing = progress(&plan(' ', "", &subjects[..count]), &plan('x', &note, &subjects[1..=count]));
        prop_assert_eq!((standing.done, standing.removed.len()), (count - 1, 1));
        prop_assert!(standing.ticks.starts_with('-'));
    }

    #[test]
    fn any_plan_survives_storing_and_is_unchanged_beside_itself(text in any_plan()) {
        let Ok(plan) = Plan::parse(&text) else { return Ok(()) };
        let stored: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
        prop_assert_eq!(&stored, &plan);
        let as_written = plan.owed().map(|(_, item)| if item.ticked { 'x' } else { '-' });
        prop_assert_eq!(ticks(&text, &text), as_written.collect::<String>());
    }

    #[test]
    fn after_any_edit_a_plan_is_finished_or_has_a_next_item_or_a_question(
        start in any_plan(), other in any_plan(), marks in "[ x!]{2}",
    ) {
        let Ok(plan) = Plan::parse(&start) else { return Ok(()) };
        let marked = start.replacen("[ ]", &format!("[{}]", &marks[..1]), 1)
            .replace("[v]", &format!("[{}]", &marks[1..]))
            .replacen("pending", "blocked", 1);
        for now in [marked, other] {
            let mut standing = progress(&start, &now);
            let ways = [standing.is_finished(), standing.next.is_some(), standing.is_held_up()];
            prop_assert_eq!(ways.iter().filter(|&&way| way).count(), 1);
            let ticked_now = Plan::parse(&now).unwrap_or_default().items.iter().filter(|it| it.ticked).count();
            prop_assert!(standing.done <= ticked_now + plan.items.iter().filter(|it| it.ticked).count());
            standing.reopen();
            prop_assert!(standing.is_finished() || standing.next.is_some());
            prop_assert!(!after(&standing, &start, &now).is_held_up());
        }
    }
}
