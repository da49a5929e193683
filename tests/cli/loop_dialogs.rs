//! The hook that declines dialogs, and who may set `away`.

use serde_json::json;

use crate::support::*;

fn dialog(session: &Session, command: &str) -> Running {
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": command } });
    Running::start(
        &mut session.command(&["--decliner"]),
        session.event("PermissionRequest", call).to_string(),
    )
}

fn is_declined(decliner: Running) -> bool {
    let reply = Reply::of(decliner.finish());
    assert!(
        reply.is_silent() || reply.json["hookSpecificOutput"]["decision"]["behavior"] == "deny"
    );
    !reply.is_silent()
}

#[test]
fn only_a_running_away_loop_declines_and_its_history_keeps_no_secret() {
    let home = Home::new();
    home.user_config("loop.away_after = 1");
    assert!(!is_declined(dialog(&home.session(), "ls")));
    assert!(!is_declined(dialog(&home.looping("/persist go"), "ls")));

    let session = home.looping("/persist go --away");
    assert!(is_declined(dialog(&session, "API_TOKEN=abcd1234efgh5678 deploy \x1b[31m")));
    let log = home.text(&["loop", "log", &session.id]);
    assert!(
        log.contains("Bash: API_TOKEN=") && !log.contains("abcd") && !log.contains('\x1b'),
        "{log}"
    );
    session.stop("[[LOOP_BLOCKED may I deploy?]]");
    assert!(!is_declined(dialog(&session, "ls")));
}

#[test]
fn a_decliner_ends_with_its_own_call_or_with_the_turn() {
    let home = Home::new();
    let session = home.looping("/persist go --away");
    let [first, second] = ["one", "two"].map(|command| {
        let decliner = dialog(&session, command);
        until("it to register", || {
            read(home.first_live_record()).contains(&format!("\"pid\":{},", decliner.pid()))
        });
        decliner
    });
    session.tool("Bash", json!({ "command": "one" }));
    assert!(!is_declined(first) && second.is_running());
    session.interrupt();
    assert!(!is_declined(second) && home.loop_details("declined").is_empty());
}

#[test]
fn of_two_registrations_only_one_declines() {
    let home = Home::new();
    home.user_config("loop.away_after = 1");
    let mut session = home.looping("/persist go --away");
    session.args = ["--source", "managed"].map(String::from).into();
    assert!(!is_declined(dialog(&session, "ls")));
}

#[test]
fn the_first_line_says_when_a_dialog_will_hold_the_loop() {
    let home = Home::new();
    let line = |mode: &str, prompt: &str| {
        let event = json!({ "permission_mode": mode, "prompt": prompt });
        home.session().send("UserPromptSubmit", event).message().to_owned()
    };
    assert_contains(line("default", "/persist go"), "dialog will hold it until you answer; --away");
    assert_contains(line("plan", "/persist go"), "dialog will hold it until you accept a plan");
    assert_contains(line("plan", "/persist --away go"), "cannot change anything until you accept");
    assert_lacks(
        line("default", "[[CC_LOOP name=a away]] go") + &line("auto", "/persist go"),
        "dialog",
    );
    assert_contains(line("default", "/persist add an `--away` flag"), "dialog will hold it");
}

#[test]
fn a_project_sets_away_only_once_trusted_and_a_fleet_can_forbid_it() {
    let home = Home::new();
    home.project_config("loop.away = true");
    home.looping("/persist go");
    assert_eq!(home.last_loop()["away"], false);
    home.text(&["trust"]);
    home.looping("/persist go");
    assert_eq!(home.last_loop()["away"], true);

    home.system_config("locked = ['loop.away']");
    assert_contains(home.session().prompt("/persist go --away").block_reason(), "locks loop.away");
}
