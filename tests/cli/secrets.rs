//! Secrets that come in by every route, and the places where they must not turn up.

use serde_json::json;

use crate::proofs::{DONE, reviewer_answers};
use crate::support::*;

/// It does not look like a token, so only the name beside it gives it away.
const SECRET: &str = "walrus4711";

fn planted(route: &str) -> String {
    format!("{route} DB_PASSWORD={SECRET}")
}

fn home_with(settings: &str) -> Home {
    let home = Home::new();
    home.collect_notices(&format!("status.details = true\nnotify.after = 1\n{settings}"));
    home
}

/// The names and the contents of all that is stored.
fn stored(home: &Home) -> String {
    home.sh("cd ~/.local/state; find .; find . -type f -exec cat {} + | tr -cd '[:print:]\\n'")
}

fn notified(home: &Home) -> String {
    json!(home.notices()).to_string()
}

fn served(home: &Home) -> String {
    let service = Service::start(home, &[]);
    let report = format!("/loops/{}", home.last_loop()["id"].as_str().unwrap());
    ["/status", "/metrics", &report].map(|path| service.get(path, &[]).text()).concat()
}

/// The text of each of `routes` has arrived, and its secret has not.
#[track_caller]
fn assert_redacted(text: &str, routes: &[&str]) {
    assert_lacks(text, SECRET);
    for route in routes {
        assert_contains(text, &format!("{route} DB_PASSWORD=[redacted]"));
    }
}

#[test]
fn the_task_is_kept_as_typed_but_is_not_named_served_or_sent_so() {
    let home = home_with("");
    let session = home.looping(&format!("/persist DB_PASSWORD={SECRET} make it pass"));
    assert_contains(home.last_loop()["task"].as_str().unwrap(), SECRET);
    assert_eq!(home.last_loop()["name"], "db-password-redacted-make");
    assert_lacks(home.text(&["status"]), SECRET);
    session.work(DONE);
    assert_contains(notified(&home), "db-password-redacted-make");
    assert_lacks(notified(&home) + &served(&home), SECRET);
    let holders = home.sh(&format!("cd ~/.local/state/claude-hooks; grep -rl {SECRET} ."));
    assert_eq!(
        holders,
        format!("./loops/{}/loop.json\n", home.last_loop()["id"].as_str().unwrap())
    );
}

#[test]
fn what_the_user_and_the_agent_say_is_redacted_everywhere() {
    let home = home_with("");
    let test = home.project_file("tests/test_a.py", "def test_a(): pass\n");
    home.script("suite", &format!("echo {}; ! test -e tests/test_a.py", planted("replay")));
    let session = home.looping("/persist go --check suite");
    session.prompt_mid_turn(&planted("prompt"));
    std::fs::remove_file(test).unwrap();
    session.work(DONE);
    session.work(&planted("answer"));
    session.work(&format!("{}\n[[LOOP_BLOCKED {}]]", planted("message"), planted("blocked")));
    assert_redacted(&served(&home), &["answer", "message", "blocked", "replay"]);

    session.prompt("go on");
    session.ask_to_run(&planted("dialog"));
    assert_redacted(&notified(&home), &["blocked", "dialog"]);
    assert_redacted(&served(&home), &["dialog"]);
    assert_redacted(&stored(&home), &["prompt", "answer", "message", "blocked", "dialog"]);
}

#[test]
fn what_commands_print_is_redacted_everywhere() {
    let home = home_with("pre_loop_continue.command = 'prepare'");
    home.script("prepare", &format!("echo {} >&2; exit 1", planted("stderr")));
    home.script("suite", &format!(r"printf 'check \033[1mDB_PASSWORD\033[0m={SECRET}'; exit 1"));
    let session = home.looping("/persist go --check suite");
    assert_redacted(session.work(DONE).context(), &["check"]);
    assert_redacted(&stored(&home), &["check", "stderr"]);
    assert_redacted(&served(&home), &["check"]);

    // The cut to a command's last words falls between the name and the value.
    let padding = "x ".repeat(140);
    home.script("suite", &format!("echo {} {padding}; exit 127", planted("cut")));
    session.work(DONE);
    session.work(DONE);
    assert_contains(notified(&home), "[redacted] x x");
    assert_lacks(stored(&home) + &notified(&home) + &served(&home), SECRET);
}

#[test]
fn a_reviewers_words_are_redacted_everywhere() {
    let home = home_with("");
    let mut rejection = verdict(false, &planted("reason"));
    rejection["missing_work"] = json!([planted("missing")]);
    rejection["next_round_guidance"] = planted("guidance").into();
    reviewer_answers(&home, &rejection);
    let session = home.looping("/persist go --goal works");
    session.work(DONE);
    assert_redacted(&stored(&home), &["reason", "missing", "guidance"]);
    assert_redacted(&served(&home), &["reason"]);
}

#[test]
fn an_error_is_logged_without_the_secret_that_it_quotes() {
    let home = Home::new();
    home.user_config(&format!("notify.command = \"'{}'\"", planted("program")));
    home.looping("/persist go").work(DONE);
    assert!(home.notices().is_empty());
    assert_redacted(&stored(&home), &["could not start program"]);
}

#[test]
fn what_an_older_release_stored_is_served_and_sent_redacted() {
    let home = home_with("");
    let session = home.looping("/persist go");
    session.work("message OLD\n[[LOOP_BLOCKED blocked OLD]]");
    let record = home.loop_folder().join("loop.json");
    write(&record, read(&record).replace(" OLD", &planted("")));
    assert_redacted(&served(&home), &["message", "blocked"]);
}

#[test]
fn the_service_does_not_quote_a_secret_from_a_damaged_record() {
    let home = home_with("");
    let _session = home.looping("/persist go");
    let path = format!("/loops/{}", home.last_loop()["id"].as_str().unwrap());
    let record = home.loop_folder().join("loop.json");
    let damage = format!(r#""continuations":"{}""#, planted("damaged"));
    write(&record, read(&record).replace(r#""continuations":0"#, &damage));
    assert_redacted(&Service::start(&home, &[]).get(&path, &[]).text(), &["damaged"]);
}

#[test]
fn a_folder_that_looks_like_a_token_is_still_the_loops_key() {
    let home = home_with("");
    let folder = home.root().join(format!("ghp_{}", "Zq7".repeat(12)));
    std::fs::create_dir(&folder).unwrap();
    let mut session = Session::new(&home);
    session.home.set_env("CLAUDE_PROJECT_DIR", &folder);
    session.start("startup");
    session.prompt("/persist go");
    assert!(session.work("more").continues());
    session.work(DONE);
    assert_eq!(home.last_loop()["workspace_root"], json!(folder));
    assert_eq!(home.notices()[0]["cwd"], json!(folder));
}

#[test]
fn what_one_context_leaves_for_the_next_is_redacted() {
    let home = home_with("pre_loop_continue.command = 'prepare'");
    home.script("prepare", &format!("echo {}", planted("stdout")));
    home.script("suite", &format!("echo {}; exit 1", planted("check")));
    home.stand_in(&format!("begin; say '{}\\n[[LOOP_DONE]]'", planted("summary")));
    home.run(&["run", "go", "--fresh", "--check", "suite", "--max", "1"]).failure(3);
    let told = [home.traces("prompt.2"), home.traces("briefing.2")].concat().concat();
    assert_redacted(&told, &["summary", "stdout", "check"]);
    assert_lacks(stored(&home), SECRET);
}

#[test]
fn no_cut_in_a_long_prompt_leaves_half_a_secret() {
    let home = Home::new();
    let session = home.session();
    // Redacted, such a list is so short that all of it fits.
    let line = format!("DB_PASSWORD={}\n", SECRET.repeat(30));
    for shift in [0, 100, 200] {
        session.prompt(&format!("{}{} which one is stale?", line.repeat(100), "x".repeat(shift)));
        session.stop("the first");
    }
    assert_contains(stored(&home), "which one is stale?");
    assert_lacks(stored(&home), SECRET);
}
