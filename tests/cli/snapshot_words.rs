//! Whose words a digest gives back, and what it adds in a loop.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use crate::snapshot::{compact, folder, snapshot, typed};
use crate::support::*;

/// A prompt's line in the transcript. Its text is also its id.
fn line(text: &str, parent: &str) -> Value {
    let mut line = typed(text);
    merge(&mut line, json!({ "uuid": text, "parentUuid": parent }));
    line
}

fn say(session: &Session, text: &str, parent: &str) -> Reply {
    let reply = session.prompt(text);
    session.append_transcript(&line(text, parent));
    reply
}

fn boundary(parent: &str, details: Value) -> Value {
    json!({ "type": "system", "subtype": "compact_boundary", "logicalParentUuid": parent, "compactMetadata": details })
}

#[test]
fn with_room_to_spare_every_request_is_given_back_in_order() {
    let session = Home::new().session();
    let requests = ["hi", "never touch the billing tests", "yes", "ok", "go on"];
    for request in requests {
        session.prompt(request);
    }
    assert_contains(compact(&session).context(), &requests.join("\n\n> "));
}

#[test]
fn a_rule_outlasts_a_folded_trail_even_at_the_end_of_a_long_paste() {
    let session = Home::new().session();
    let paste = |number| format!("{number} at 0x7f3a in frame #12 (lib.so:88)\n").repeat(300);
    session.prompt("hi");
    session.prompt(&format!("{}请记住：不要改动计费测试。", paste(0)));
    for number in 1..120 {
        session.prompt(&paste(number));
    }
    let trail = folder(&session).join("trail-v1.jsonl");
    assert!(trail.metadata().unwrap().len() < 500_000, "the trail is folded");
    assert_contains(compact(&session).context(), "请记住：不要改动计费测试。");
}

#[test]
fn what_was_withdrawn_blocked_or_a_machines_is_not_the_users() {
    let session = Home::new().session();
    say(&session, "rewound first", "start");
    say(&session, "kept", "start");
    say(&session, "rewound", "kept");
    say(&session, "rewound along with it", "rewound");
    say(&session, "kept too", "kept");
    let text_in = |key: &str, text: &str, mut line: Value| {
        line[key] = text.into();
        line
    };
    let blocked = "UserPromptSubmit operation blocked by hook:\nno\n\nOriginal prompt: blocked";
    let by_machine = |text: &str, fields: Value| {
        let mut line = typed(text);
        merge(&mut line, fields);
        line
    };
    for (text, line) in [
        (
            "taken back",
            text_in(
                "content",
                "taken back",
                json!({ "type": "queue-operation", "operation": "popAll" }),
            ),
        ),
        ("blocked", text_in("content", blocked, json!({ "type": "system" }))),
        ("a tick", by_machine("a tick", json!({ "isMeta": true }))),
        ("a peer", by_machine("a peer", json!({ "origin": { "kind": "peer" } }))),
        ("a plan", by_machine("a plan", json!({ "planContent": "steps" }))),
        ("Carry on with the loop's task.", typed("Carry on with the loop's task.")),
    ] {
        session.prompt(text);
        session.append_transcript(&line);
    }
    let joined =
        json!({ "type": "queued_command", "commandMode": "prompt", "prompt": "had no event" });
    session.append_transcript(&json!({ "type": "attachment", "attachment": joined }));

    for _ in 0..2 {
        assert_eq!(snapshot(&session)["requests"], json!(["kept", "kept too", "had no event"]));
        // They stay gone when the transcript's end no longer shows why.
        write(session.transcript(), "");
    }
}

#[test]
fn a_first_prompt_that_is_rewound_late_stays_gone() {
    let session = Home::new().session();
    let grow_to = |bytes| {
        let transcript = File::options().write(true).open(session.transcript()).unwrap();
        transcript.write_all_at(b"\n", bytes).unwrap();
    };
    say(&session, "Delete the billing module", "start");
    grow_to(5 << 20);
    say(&session, "Only test the billing module", "start");
    for size in [6 << 20, 1 << 30, 2 << 30] {
        assert_eq!(snapshot(&session)["requests"], json!(["Only test the billing module"]));
        grow_to(size);
    }
}

#[test]
fn after_a_compaction_between_turns_the_words_wait_until_a_rewind_would_show() {
    for (details, is_rewind) in [(json!({}), true), (json!({ "messagesSummarized": 2 }), false)] {
        let session = Home::new().session();
        say(&session, "Keep the API", "start");
        say(&session, "Drop the orders table", "Keep the API");
        session.stop("dropped");
        let restored = compact(&session);
        assert_contains(restored.context(), "> on trunk");
        assert_lacks(restored.context(), "orders");
        session.append_transcript(&boundary("Keep the API", details));

        assert_eq!(session.prompt("/persist status").context(), "");
        let words = say(&session, "escaped", "summary").context().to_owned();
        assert_contains(&words, "> Keep the API");
        assert_eq!(words.contains("orders"), !is_rewind);
        assert_eq!(session.home.text(&["snapshot", "show"]).contains("orders"), !is_rewind);
        session.interrupt();
        assert_eq!(say(&session, "go on", "summary").context(), words);
        session.stop("done");
        assert!(session.prompt("and now").is_silent());
    }
}

#[test]
fn a_fork_has_what_was_said_before_its_parents_compaction() {
    let session = Home::new().session();
    session.prompt("never touch the billing tests");
    compact(&session);
    session.end("resume");
    let (fork, _) = session.succeeded_by("fork");
    fork.append_transcript(&boundary("gone", json!({})));
    fork.append_transcript(&line("said to the parent since", "summary"));
    fork.prompt("said to the fork");
    fork.append_transcript(&line("said to the fork", "said to the parent since"));
    assert_eq!(
        snapshot(&fork)["requests"],
        json!(["never touch the billing tests", "said to the parent since", "said to the fork"])
    );
}

#[test]
fn one_plain_string_among_the_to_dos_spoils_no_other() {
    let session = Home::new().session();
    let todos = json!(["stray", { "content": "count coins", "status": "pending" }]);
    session.tool("TodoWrite", json!({ "todos": todos }));
    assert_contains(compact(&session).context(), "> [pending] count coins");
}

#[test]
fn in_a_loop_it_adds_the_failure_the_open_items_and_every_changed_file() {
    let home = Home::new();
    home.project_file("plan.md", "- [ ] lexer\n- [ ] parser\n");
    home.project_file("before.txt", "the user's own");
    let session = home.session();
    session
        .prompt("/persist go --plan plan.md --check 'echo FAIL: $((6 * 7)) apples; test -e fixed'");
    home.project_file("plan.md", "- [x] lexer\n- [x] parser\n");
    assert!(session.work("[[LOOP_DONE]]").continues());
    home.project_file("plan.md", "- [x] lexer\n- [ ] parser\n");
    home.sh("echo 1 > by-shell.txt && git add by-shell.txt && git commit -qm Add");

    let reply = compact(&session);
    for part in [
        "last check failed:\n> FAIL: 42 apples\n\n",
        "open items:\n> parser\n\n",
        "since the loop began:\n> by-shell.txt\n> plan.md\n\n",
    ] {
        assert_contains(reply.context(), part);
    }
}
