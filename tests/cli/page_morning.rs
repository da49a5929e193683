//! The page as the morning's start: what needs the user, the queue, and texts from any language.

use serde_json::json;

use crate::page::{ANY_PORT, TITLE, session_in};
use crate::page_browser::Browser;
use crate::page_loops::stretch;
use crate::support::*;

fn open(home: &Home) -> Option<(Browser, Service)> {
    let mut browser = Browser::launch(home)?;
    let service = Service::start(home, &ANY_PORT);
    browser.open(&service.location);
    Some((browser, service))
}

/// Two results, a question, and two jobs for the next night.
fn a_night_of_jobs() -> Queue {
    let queue = Queue::new();
    queue.project_file("clock.py", "def next_hour(hour):\n    return hour + 1\n");
    queue.sh("git add -A; git commit -qm 'Add the clock'");
    let mend = "sed -i 's/hour + 1/(hour + 1) % 24/' clock.py";
    queue.finished("fix-the-rollover", mend, &["--check", "grep -q 24 clock.py"]);
    stretch(&queue, &[9, 2]);
    queue.finished("tidy-the-imports", "seq 14 > a.txt; rm b.txt", &["--check", "true"]);
    stretch(&queue, &[4]);
    let question = "[[LOOP_BLOCKED Should the migration run on staging, or on a copy?]]";
    queue.add("migrate-orders", &format!("seq 62 > orders.sql; say '{question}'"), &[]);
    queue.work();
    stretch(&queue, &[21]);
    let hours = queue.sh("printf %s-%s $(date -d 15hours +%H:00) $(date -d 22hours +%H:00)");
    queue.configure(&format!("status.details = true\nqueue.hours = '{hours}'"));
    queue.add("port-the-parser", CLAIM, &[]);
    queue.add("update-the-guide", CLAIM, &[]);
    queue
}

#[test]
fn a_night_of_jobs_is_counted_until_each_is_dealt_with() {
    let queue = a_night_of_jobs();
    let Some((mut browser, service)) = open(&queue) else { return };
    // The fourth is the queue, which has no worker.
    browser.wait_for_title(&format!("(4) {TITLE}"));
    assert_eq!(browser.texts("h1"), json!(["4 things need you"]));
    assert_eq!(browser.texts("#waiting .title"), json!(["migrate-orders"]));
    assert_eq!(browser.texts("#results .title"), json!(["fix-the-rollover", "tidy-the-imports"]));
    assert_eq!(browser.texts("#results .size"), json!(["1 file +1 −1", "2 files +14 −2"]));
    assert_eq!(browser.texts("#queue .title"), json!(["port-the-parser", "update-the-guide"]));
    assert_eq!(browser.texts("#loops li, #sessions li"), json!([]));
    browser.wait_for_text("#waiting .asking", "on staging, or on a copy?");
    browser.wait_for_text("#results .cost", "10k tokens");
    browser.wait_for_text("#notices", "The queue waits for a worker");
    let _worker = queue.start_worker();
    browser.wait_for_text("#wait", "when queue.hours begin");
    assert_eq!(
        browser.eval("[...document.querySelectorAll('#results > ol > li')].map(it => it.dataset.tone == 'done')"),
        json!([true, false])
    );

    browser.click("#results .head");
    browser.wait_for_text(".diff ins", "return (hour + 1) % 24");
    browser.assert_fits(&queue, "morning");
    browser.eval("addEventListener('copy', () => window.copied = String(getSelection()))");
    browser.click("#results .command");
    let copied = browser.eval("window.copied");
    assert_eq!(copied, "claude-hooks job accept fix-the-rollover");

    queue.sh(copied.as_str().unwrap());
    browser.wait_for_title(&format!("(2) {TITLE}"));
    queue.text(&["job", "drop", "tidy-the-imports"]);
    queue.text(&["job", "reply", "migrate-orders", "on a copy"]);
    browser.wait_for_text("h1", "Nothing is waiting");
    queue.add("one-more", CLAIM, &[]);
    browser.wait_for_text("#queue li:last-child", "one-more");
    let id = queue.job("one-more")["id"].take();
    write(queue.state().join(format!("jobs/{}/job.json", id.as_str().unwrap())), "{");
    browser.wait_for_text("h1", "1 thing needs you");
    browser.assert_quiet(&service);
}

#[test]
fn a_question_and_an_unfinished_loop_outlast_their_session_and_the_day() {
    let home = Home::new();
    home.user_config("status.details = true");
    let asking = home.looping("/persist ask");
    asking.work("[[LOOP_BLOCKED Is this right?\n\nif 'a  b':\n    pass]]");
    asking.end("other");
    let spent = home.looping("/persist spent --max 1 --check false");
    while spent.work("[[LOOP_DONE]]").continues() {}
    spent.end("other");
    home.age_records(200_000);
    home.sh(&format!("touch -d -3days {}/recent-loops/*", home.state().display()));
    // A loop's end clears old ones away.
    home.looping("/persist later").work("[[LOOP_DONE]]");

    let Some((mut browser, _service)) = open(&home) else { return };
    browser.wait_for_title(&format!("(2) {TITLE}"));
    assert_eq!(
        browser.texts("#waiting .prose div"),
        json!(["Is this right?", "", "if 'a  b':", "    pass"])
    );
    browser.wait_for_text(".asking", "if 'a  b':\n    pass");
    browser.wait_for_text("#waiting .next", "ANSWER");
    assert_eq!(browser.texts("#waiting .command")[0], format!("claude --resume {}", asking.id));
    for section in ["#waiting", "#results"] {
        browser.wait_for_text(&format!("{section} .next"), "loop cancel");
        browser.assert_fits(&home, "closed");
        let commands = browser.texts(&format!("{section} .next .command:last-of-type"));
        home.sh(commands[0].as_str().unwrap());
    }
    browser.wait_for_text("h1", "Nothing is waiting");
    assert_eq!(home.json(&["loop", "report", "spent"])["reason"], "max");
}

#[test]
fn an_open_report_follows_a_dialog_and_status_details() {
    let home = Home::new();
    home.user_config("status.details = true");
    let session = home.looping("/persist one two three four private");
    home.sh("echo private > notes; chmod +x notes");
    session.work("more to do");
    let Some((mut browser, _service)) = open(&home) else { return };
    browser.wait_for_text("#loops .size", "1 file +1");
    browser.click("#loops .head");
    browser.wait_for_text(".diff", "new file mode 100755\n@@ -0,0 +1 @@\n+private");
    assert_eq!(browser.texts(".loop b"), json!(["Round 2"]));
    session.ask("Bash");
    browser.wait_for_text(".report", "It waits for you at a dialog");
    home.user_config("status.details = false");
    until("the text to go", || !browser.texts("main").to_string().contains("private"));
}

#[test]
fn folders_are_told_apart_and_each_text_has_its_own_direction() {
    let home = Home::new();
    home.user_config("status.details = true");
    let sessions = ["clientA/api", "clientB/api", "abc\u{202e}def"].map(|it| session_in(&home, it));
    for session in &sessions {
        session.prompt("/persist go");
    }
    sessions[2].work("[[LOOP_BLOCKED PostgreSQL أم قاعدة أخرى؟\nOr SQLite, يعني?]]");
    let Some((mut browser, _service)) = open(&home) else { return };
    browser.wait_for_text(".asking", "PostgreSQL");
    browser.assert_fits(&home, "directions");
    assert_eq!(browser.texts("#waiting .folder"), json!(["abc<U+202E>def"]));
    assert_eq!(browser.texts("#loops .folder"), json!(["clientB/api", "clientA/api"]));
    assert_eq!(browser.texts(".name"), json!(["clientB/api", "clientA/api"]));
    assert_eq!(
        browser.eval("[...document.querySelectorAll('.asking .prose div')].map(it => getComputedStyle(it).direction)"),
        json!(["rtl", "ltr"])
    );
}

#[test]
fn a_link_with_a_token_opens_its_loop_or_says_why_not() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let _session = home.looping("/persist go");
    let (service, id) = (Service::start(&home, &ANY_PORT), home.last_loop()["id"].take());
    let link = format!("#loop-{}", id.as_str().unwrap());
    browser.open(&format!("{}{link}", service.location));
    browser.wait_for_text(".report", "active in round 1");
    assert_eq!(browser.eval("location.search + location.hash"), link);
    browser.eval("location.hash = 'loop-0123456789ab'");
    browser.wait_for_text("#notices", "loop report 0123456789ab");
}
