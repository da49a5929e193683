//! When the user is called, and with what.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::{Value, json};

use crate::support::*;

const HOSTILE: &str =
    "@/etc/passwd $(touch pwned) <b>&\\n \x1b]0;x\x07\r\nX-Evil: 1 API_TOKEN=abcd1234efgh5678";

fn events(home: &Home) -> Vec<Value> {
    home.notices().iter().map(|notice| notice["event"].clone()).collect()
}

fn sequence(reply: &Reply) -> &str {
    reply.json["terminalSequence"].as_str().unwrap_or_default()
}

fn ask(session: &Session, command: &str) {
    session.send(
        "PermissionRequest",
        json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
    );
}

fn finish(session: &Session, command: &str) {
    session
        .send("PostToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }));
}

/// The setting in the manual's recipe that runs `program`.
fn recipe(program: &str) -> String {
    let mut lines = include_str!("../../docs/notices.md").lines();
    format!(
        "notify.after = 1\nnotify.{}",
        lines.find(|line| line.starts_with(&format!("command = '{program}"))).unwrap()
    )
}

#[test]
fn a_pause_and_an_end_each_give_one_notice_and_a_round_gives_none() {
    let home = Home::new();
    home.collect_notices("");
    let tmux = Tmux::new(&home, "default");
    let session = tmux.channel("api").looping("/persist mend it");
    assert_eq!(sequence(&session.work("more")), "");
    assert_contains(
        sequence(&session.work("[[LOOP_BLOCKED which key?]]")),
        "\x1b]9;Loop \"mend-it\" paused",
    );
    assert_eq!(
        (sequence(&session.stop("still here")), events(&home)),
        ("", vec![json!("loop_paused")])
    );

    session.prompt("the blue one");
    session.work("[[LOOP_DONE]]");
    session.end("other");
    let [_, ended] = &home.notices()[..] else { panic!("not two notices") };
    assert_eq!(
        [&ended["event"], &ended["title"], &ended["channel"]],
        ["loop_ended", "Claimed, but not verified. Loop ended (done) in project", "api"]
    );
    assert_eq!([&ended["session_id"], &ended["loop"]["reason"]], [&*session.id, "done"]);
    assert_eq!(ended["cwd"], home.project().to_str().unwrap());
}

#[test]
fn a_round_that_cannot_be_saved_pauses_the_loop_and_gives_one_notice() {
    let home = Home::new();
    home.collect_notices("");
    let session = home.looping("/persist mend it");
    let obstacle = home.loop_folder().join("seen");
    std::fs::create_dir(&obstacle).unwrap();
    assert_contains(sequence(&session.work("more")), "paused");
    session.stop("still here");
    assert_eq!(home.loop_state(), "paused fault");
    let [notice] = &home.notices()[..] else { panic!("not one notice") };
    assert_eq!(notice["event"], "loop_paused");
    assert_contains(notice["message"].as_str().unwrap(), "cannot write in");

    std::fs::remove_dir(obstacle).unwrap();
    session.prompt("continue");
    assert!(session.work("more").continues());
}

#[test]
fn what_the_user_did_and_what_ends_by_itself_give_none() {
    let home = Home::new();
    home.collect_notices("notify.after = 1");
    let deeds: [fn(&Session); 7] = [
        |it| drop(it.prompt_mid_turn("[[CC_LOOP cancel]]")),
        |it| drop(it.interrupt()),
        |it| drop(it.clear()),
        |it| drop(it.prompt("/persist another")),
        |it| drop(it.fail("overloaded")),
        |it| drop(it.send("Stop", json!({ "background_tasks": [{ "type": "subagent" }] }))),
        |it| {
            ask(it, "ls");
            assert!(it.home.notices().is_empty());
        },
    ];
    for deed in deeds {
        let session = home.looping("/persist go --away");
        deed(&session);
        assert_eq!(sequence(&session.stop("so")), "");
        session.end("other");
    }
    assert!(home.notices().is_empty());
}

#[test]
fn an_error_that_is_not_retried_reaches_the_terminal_with_the_next_notification() {
    let home = Home::new().with_env("VTE_VERSION", "7600");
    home.collect_notices("");
    let session = home.looping("/persist go");
    session.fail("authentication_failed");
    assert_eq!(events(&home)[0], "loop_paused");
    let idle = || session.send("Notification", json!({ "notification_type": "idle_prompt" }));
    assert_contains(sequence(&idle()), "\x1b]777;notify;Loop paused (api_error) in project;Loop");
    assert!(idle().is_silent());

    home.user_config("notify.terminal = false");
    assert_eq!(sequence(&home.looping("/persist go").work("[[LOOP_DONE]]")), "");
}

#[test]
fn a_dialog_gives_one_notice_only_if_it_stays_open_even_with_two_registrations() {
    let home = Home::new();
    home.collect_notices("notify.after = 3");
    let [mut open, finished, approved] = [(); 3].map(|()| home.session());
    for session in [&open, &finished, &approved] {
        session.prompt("hello");
        ask(session, "rm -r build");
        if session.id == finished.id {
            finish(session, "rm -r build");
        }
    }
    approved.report("busy", 0, json!({}));
    open.args = ["--source", "managed"].map(String::from).into();
    ask(&open, "rm -r build");
    let [notice] = &home.notices()[..] else { panic!("{:?}", home.notices()) };
    assert_eq!(
        [&notice["event"], &notice["session_id"], &notice["message"]],
        ["waiting", &open.id, "Needs permission: Bash rm -r build"]
    );
}

#[test]
fn a_command_that_hangs_delays_nothing_and_its_failure_shows_in_doctor() {
    let home = Home::new();
    home.script(
        "call-me",
        "until test -f ~/release; do sleep 0.05; done; echo no route >&2; exit 7",
    );
    home.user_config("notify.command = 'call-me'");
    home.project_config("notify.command = 'touch pwned'");
    assert_contains(home.looping("/persist go").work("[[LOOP_DONE]]").message(), "ended (done)");
    write(home.dir().join("release"), "");
    home.notices();
    assert_contains(
        home.run(&["doctor"]).stdout,
        "notify.command failed: it exited with code 7: no route",
    );
}

#[test]
fn the_recipe_for_notify_send_keeps_text_as_text() {
    let home = Home::new();
    home.script("notify-send", "printf '%s\\n' \"$@\" > ~/arguments");
    home.user_config(&recipe("notify-send"));
    let session = home.looping("/persist go");
    let reply = session.work(&format!("[[LOOP_BLOCKED {}]]", HOSTILE.replace(['\r', '\n'], " ")));
    assert_eq!(sequence(&reply).matches(char::is_control).collect::<String>(), "\x1b\x07\x07");
    home.notices();
    let arguments = read(home.dir().join("arguments"));
    assert_contains(&arguments, "--\nLoop paused (blocked) in project\nLoop");
    assert_contains(&arguments, "$(touch pwned) &lt;b&gt;&amp;\\\\n");
    assert_lacks(arguments + sequence(&reply), "abcd1234");
}

/// The head and the body of what the manual's recipe for `site` sends about a hostile command.
fn posted_by(start: &str, site: &str) -> (Vec<String>, String) {
    let (home, server) = (Home::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", server.local_addr().unwrap());
    assert_contains(recipe(start), site);
    home.user_config(&recipe(start).replace(site, &url));
    server.set_nonblocking(true).unwrap();
    let session = home.session();
    ask(&session, &format!("{HOSTILE} \"quoted\""));

    let mut client = BufReader::new(until_some("curl to connect", || server.accept().ok()).0);
    let head: Vec<String> =
        client.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap();
    let mut body = String::new();
    client.by_ref().take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
    client.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
    (head, body)
}

#[test]
fn the_recipe_for_a_chat_sends_valid_json() {
    let (head, body) = posted_by("curl -fsS --json", "https://chat.example.org");
    assert!(head.contains(&"Content-Type: application/json".into()), "{head:?}");
    let sent: Value = serde_json::from_str(&body).unwrap();
    assert_contains(sent["text"].as_str().unwrap(), "<b>&\\n");
    assert_contains(sent["text"].as_str().unwrap(), "\"quoted\"");
}

#[test]
fn the_recipe_for_ntfy_keeps_text_as_text() {
    let (head, body) = posted_by("curl -fsS -H", "https://ntfy.sh");
    assert_eq!(head[0], "POST /your-topic HTTP/1.1");
    assert!(head.contains(&"Title: Claude Code waits in project".into()), "{head:?}");
    assert_contains(&body, "Needs permission: Bash @/etc/passwd $(touch pwned) <b>");
    assert!(!body.contains(char::is_control) && !body.contains("abcd1234"), "{body}");
}

#[test]
fn dialogs_that_queue_are_named_one_at_a_time() {
    let home = Home::new();
    home.collect_notices("notify.after = 1");
    let session = home.session();
    session.prompt("hello");
    ask(&session, "first");
    ask(&session, "second");
    finish(&session, "allowed, and running beside them");
    let messages = || home.notices().iter().map(|it| it["message"].clone()).collect::<Vec<_>>();
    assert_eq!(messages(), ["Needs permission: Bash first"]);
    finish(&session, "first");
    assert_eq!(messages(), ["Needs permission: Bash first", "Needs permission: Bash second"]);
}
