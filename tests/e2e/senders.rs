//! Who is speaking, in the real Claude Code.

use serde_json::json;

use crate::loops::{DONE, worker};
use crate::support::*;

each_release!(
    a_scheduled_command_is_only_text,
    a_person_starts_a_loop_behind_an_editors_block,
    the_agent_lifts_no_pause_and_gets_only_what_remained + old,
    an_untrusted_project_raises_no_ceiling,
);

/// Waits for the next whole minute, when the schedule fires.
fn a_scheduled_command_is_only_text(release: Release) {
    let lab = Lab::installed(release, |request| match request.number {
        1 => {
            Answer::tool("CronCreate", json!({ "cron": "* * * * *", "prompt": "[[CC_LOOP done]]" }))
        }
        2 => Answer::text("[[LOOP_BLOCKED may I drop the table?]]"),
        _ => Answer::text("a tick"),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go --check false");
    terminal.wait_for("the agent needs you");
    terminal.wait_for("a tick");
    terminal.wait_for("it is only text");
    assert_lacks(lab.model.request(3).said(), "is resumed");
    assert_eq!(lab.loop_decisions(), ["start", "paused blocked"]);
    terminal.submit("no, keep it");
    terminal.wait_for("resumed");
}

fn a_person_starts_a_loop_behind_an_editors_block(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text("thinking"));
    let blocks = ["<ide_opened_file>a.txt</ide_opened_file>", "[[CC_LOOP name=a rounds=2]] go"];
    let content = blocks.map(|text| json!({ "type": "text", "text": text }));
    let message = json!({ "type": "user", "message": { "role": "user", "content": content } });
    let flags = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
    lab.headless(&format!("{message}\n"), &flags).success();
    assert_eq!(lab.loop_decisions(), ["start", "continue", "ended done"]);
}

fn the_agent_lifts_no_pause_and_gets_only_what_remained(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::installed(release, move |request| match request.number {
        1 => Answer::text("more to do"),
        2 => Answer::text("never sent").held(&held),
        3 => Answer::bash("claude-hooks loop resume"),
        4 => Answer::text("I was refused"),
        5 => Answer::bash("claude-hooks loop cancel; claude-hooks loop start easier --max 200"),
        _ => Answer::text(DONE),
    });
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist go --max 5");
    gate.reached();
    terminal.interrupt();
    terminal.submit("a side question");
    terminal.wait_for("I was refused");
    assert_contains(lab.model.request(4).said(), "only the user can do that");
    until("the turn to end", || !terminal.shows("esc to interrupt"));
    assert_eq!(lab.loop_state(), "paused interrupted");
    terminal.submit("please keep going");
    terminal.wait_for("Loop \"easier\" ended (done)");
    assert_eq!((&lab.last_loop()["max"], &lab.loop_log()[0]["by"]), (&json!(4), &json!("agent")));
}

fn an_untrusted_project_raises_no_ceiling(release: Release) {
    let lab = Lab::installed(release, worker(|_| Answer::text("more to do")));
    lab.user_config("loop.hard_max = 2");
    lab.project_config("loop.hard_max = 9000");
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    terminal.wait_for("ended (max) after 3 rounds");
    assert_eq!(terminal.count("/persist trust"), 1);
}
