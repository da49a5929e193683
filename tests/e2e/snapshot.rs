//! Snapshots, across Claude Code's own compactions.

use serde_json::json;

use crate::support::{
    Answer, Kind, Lab, Release, Request, Terminal, assert_contains, assert_lacks,
    each_release_and_oldest, until, write,
};

each_release_and_oldest!(
    a_loop_goes_on_from_the_digest_after_an_automatic_compaction + oldest,
    a_manual_compaction_shows_one_line_and_keeps_the_to_do_list,
    a_fork_keeps_the_first_request_and_the_edits,
    a_compaction_goes_ahead_when_nothing_can_be_saved,
    a_rule_from_the_second_prompt_outlasts_forty_prompts_and_two_compactions,
    what_was_rewound_just_before_a_compaction_stays_gone + oldest,
);

const DIGEST: &str = "claude-hooks snapshot of the work";

fn write_file() -> Answer {
    Answer::tool("Write", json!({ "file_path": "basket.txt", "content": "apples" }))
}

fn a_loop_goes_on_from_the_digest_after_an_automatic_compaction(release: Release) {
    let mut lab = Lab::installed(release, |request| match request.number {
        1 => write_file(),
        2 => Answer::text("round one is over").usage(json!({ "input_tokens": 985_000 })),
        3 => Answer::text("round two is over"),
        _ => Answer::text("[[LOOP_DONE]]"),
    });
    // Without it, the old release does not compact on the scripted model's token count.
    lab.set_env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
    let terminal = lab.terminal(&["--permission-mode", "acceptEdits"]);
    terminal.submit("/persist fill the basket --criteria 'it holds fruit'");

    let after = lab.model.request(3).conversation();
    assert_eq!(lab.model.requests_of(Kind::Compaction).len(), 1);
    let (_, digest) = after.split_once(DIGEST).expect("the digest");
    for part in ["> /persist fill the basket", "A loop is active, in round 2", "> basket.txt"] {
        assert_contains(digest, part);
    }
    assert_contains(lab.model.request(4).said(), "it holds fruit");
    until("the loop to end", || lab.json(&["loop", "status", "--all"])[0]["reason"] == "done");
    terminal.wait_for("claude-hooks: snapshot 1 restored");
    let stored = lab.json(&["snapshot", "show"]);
    assert_eq!(stored["trigger"], "auto");
    assert_contains(stored["summary"].as_str().unwrap(), "The work so far.");
}

fn a_manual_compaction_shows_one_line_and_keeps_the_to_do_list(release: Release) {
    let mut lab = Lab::installed(release, |request| match request.number {
        1 => Answer::tool("TaskCreate", json!({ "subject": "wash pears", "description": "all" })),
        2 => Answer::tool("TaskCreate", json!({ "subject": "peel plums", "description": "all" })),
        3 => Answer::tool("TaskUpdate", json!({ "taskId": "1", "status": "completed" })),
        _ => Answer::text("that is the plan"),
    });
    lab.set_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    let terminal = lab.terminal(&[]);
    terminal.submit("plan the salad");
    terminal.wait_for("that is the plan");
    terminal.submit("/compact");
    terminal.wait_for("snapshot 1 restored (trunk, 0 changed paths, 0 edited files, 1 open to-do)");
    assert!(!terminal.shows("systemMessage"));
    terminal.submit("go on");

    let after = lab.model.request(5).conversation();
    assert_eq!(after.matches(DIGEST).count(), 1);
    assert_contains(&after, "override earlier ones:\n> plan the salad");
    assert_contains(&after, "Your open to-do items:\n> [pending] peel plums\n\n");
    assert_eq!(lab.json(&["snapshot", "show"])["trigger"], "manual");
}

fn a_fork_keeps_the_first_request_and_the_edits(release: Release) {
    let todos = json!([{ "content": "buy figs", "status": "pending", "activeForm": "Buying" }]);
    let mut lab = Lab::installed(release, move |request| match request.number {
        1 => write_file(),
        2 | 4 => Answer::tool("TodoWrite", json!({ "todos": todos })),
        _ => Answer::text("ok"),
    });
    lab.set_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    lab.set_env("CLAUDE_CODE_ENABLE_TASKS", "0");
    lab.headless("fill the basket", &["--permission-mode", "acceptEdits"]).success();
    lab.headless("try another way", &["--continue", "--fork-session"]).success();
    lab.headless("/compact", &["--continue"]).success();

    let stored = lab.json(&["snapshot", "show"]);
    assert_eq!(stored["first_request"], "fill the basket");
    assert_eq!(stored["latest_requests"], json!(["try another way"]));
    assert_contains(stored["edited_files"].to_string(), "basket.txt");
    assert_eq!(stored["todos"], json!([{ "text": "buy figs", "in_progress": false }]));
}

fn a_compaction_goes_ahead_when_nothing_can_be_saved(release: Release) {
    let mut lab = Lab::installed(release, |_| Answer::text("noted"));
    let blocked = write(lab.root().join("a-file"), "").join("state");
    lab.set_env("CLAUDE_HOOKS_STATE_DIR", blocked);
    let terminal = lab.terminal(&[]);
    terminal.submit("hello");
    terminal.wait_for("noted");
    // One exchange is too short to compact.
    terminal.submit("hello again");
    until("the second answer", || terminal.count("noted") == 2);
    terminal.submit("/compact");
    terminal.wait_for("Compacted");
    terminal.wait_for("claude-hooks: no snapshot was saved: cannot create");
    assert_eq!(terminal.count("no snapshot was saved"), 1);
    assert_lacks(lab.model.requests_of(Kind::Compaction)[0].said(), "claude-hooks");
}

/// Answers each request with its number, so that a test can wait for the turn.
fn numbered(request: &Request) -> Answer {
    Answer::text(format!("answer {}.", request.number))
}

fn say(terminal: &Terminal, number: usize, prompt: &str) {
    terminal.submit(prompt);
    terminal.wait_for(&format!("answer {number}."));
    until("the turn to end", || !terminal.shows("esc to interrupt"));
}

fn a_rule_from_the_second_prompt_outlasts_forty_prompts_and_two_compactions(release: Release) {
    const RULE: &str = "Never touch the billing tests.";
    let mut lab = Lab::installed(release, |request| match request.number {
        39 => numbered(request).usage(json!({ "input_tokens": 985_000 })),
        _ => numbered(request),
    });
    lab.set_env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
    let terminal = lab.terminal(&[]);
    let chore = |number| {
        format!(
            "Chore {number}: open the next module of the shop, mend the warnings that the compiler \
             gives for it, and then tell me in a few words what was wrong there."
        )
    };
    for number in 1..=40 {
        let prompt = match number {
            1 => "hi".into(),
            2 => RULE.into(),
            _ if number % 5 == 0 => "ok".into(),
            _ => chore(number),
        };
        say(&terminal, number, &prompt);
        if number == 20 {
            terminal.submit("/compact");
            terminal.wait_for("snapshot 1 restored");
        }
    }

    assert_eq!(lab.model.requests_of(Kind::Compaction).len(), 2);
    assert_contains(lab.model.request(21).conversation(), &format!("> {RULE}"));
    let last = lab.model.request(40).conversation();
    assert_eq!(last.matches(RULE).count(), 1, "{last}");
    assert_contains(&last, &format!("override earlier ones:\n> {RULE}\n\n> Chore 3:"));
    assert_contains(&last, &format!("> {}", chore(39)));
    assert_lacks(&last, "> ok\n");
}

fn what_was_rewound_just_before_a_compaction_stays_gone(release: Release) {
    let lab = Lab::installed(release, numbered);
    let terminal = lab.terminal(&[]);
    for (number, prompt) in (1..).zip(["Mend the basket", "Keep the API", "Drop the orders table"])
    {
        say(&terminal, number, prompt);
    }
    terminal.submit("/rewind");
    terminal.answer("❯ (current)", "Up");
    terminal.answer("(current)", "Enter");
    terminal.answer("Restore conversation", "Enter");
    terminal.submit("/compact");
    terminal.wait_for("snapshot 1 restored");
    terminal.submit("go on");

    let after = lab.model.request(4).conversation();
    assert_contains(&after, "> Mend the basket\n\n> Keep the API");
    assert_lacks(&after, "orders table");
    assert_lacks(lab.text(&["snapshot", "show"]), "orders table");
}

#[test]
fn a_teams_to_do_list_is_kept_also_after_clear() {
    let mut lab = Lab::installed(Release::NEW, |request| match request.number {
        1 => Answer::tool("TaskCreate", json!({ "subject": "wash pears", "description": "all" })),
        2 => Answer::tool("TaskUpdate", json!({ "taskId": "1", "owner": "bob" })),
        _ => numbered(request),
    });
    lab.set_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    lab.set_env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
    let terminal = lab.terminal(&[]);
    say(&terminal, 3, "plan the salad");
    for number in [4, 6] {
        say(&terminal, number, "anything else?");
        terminal.submit("/compact");
        terminal.wait_for("snapshot 1 restored");
        say(&terminal, number + 1, "go on");
        let after = lab.model.request(number + 1).conversation();
        assert_contains(&after, "Your open to-do items:\n> [pending, with bob] wash pears");
        terminal.submit("/clear");
        until("the screen to clear", || !terminal.shows("snapshot 1 restored"));
    }
}
