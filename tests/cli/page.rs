//! The page's sessions, in a real browser.
//!
//! With `SCREENSHOTS` set to a folder, the tests of the page save pictures there.

use serde_json::json;

use crate::page_browser::Browser;
use crate::support::*;

pub const TITLE: &str = "Claude Code sessions";
pub const ANY_PORT: [&str; 2] = ["--listen", "127.0.0.1:0"];

pub fn session_in(home: &Home, project: &str) -> Session {
    let mut session = Session::new(home);
    session.home.set_env("CLAUDE_PROJECT_DIR", home.dir().join(project));
    session.start("startup");
    session
}

/// Sessions in every state, the most urgent first.
fn a_busy_afternoon(home: &Home, tmux: &Tmux) -> Vec<Session> {
    let scene = [
        ("docs", "handbook", "/persist translate the guide", 3545, 440, 3545),
        ("api", "billing-service", "go", 252, 310, 252),
        ("infra", "fleet-config", "go", 47, 120, 47),
        ("parser", "query-engine", "[[CC_LOOP name=fuzz-the-lexer rounds=8]] go", 1490, 580, 8),
        ("web", "storefront", "go", 3100, 880, 95),
        ("", "dotfiles", "/persist tidy the aliases", 9400, 60, 9400),
    ];
    let sessions = scene.map(|(channel, project, prompt, _, thousands, cached)| {
        let place = if channel.is_empty() { home.clone() } else { tmux.channel(channel) };
        let session = session_in(&place, project);
        session.append_transcript(&answer_line(thousands * 1000, "1h", cached));
        session.prompt(prompt);
        session.tool("Read", json!({}));
        session
    });
    let [docs, api, infra, parser, web, dotfiles] = &sessions;
    api.ask_to_run("terraform apply -auto-approve");
    let questions = json!({ "questions": [{ "question": "Which region goes first?" }] });
    infra.send(
        "PermissionRequest",
        json!({ "tool_name": "AskUserQuestion", "tool_input": questions }),
    );
    for _ in 0..4 {
        parser.work("more to do");
    }
    web.send("Stop", json!({ "background_tasks": [{ "id": "a", "type": "subagent" }] }));
    while docs.stop("nothing left to do").continues() {}
    dotfiles.stop("[[LOOP_DONE]]");
    // A session whose loop needs the user has waited since that loop paused.
    home.age_records(3545);
    for (session, (.., seconds, _, _)) in sessions.iter().zip(scene) {
        session.backdate("/status/since", seconds);
    }
    sessions.into()
}

#[test]
fn each_session_shows_where_it_is_what_it_asks_and_how_its_loop_stands() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    home.user_config("status.details = true");
    let tmux = Tmux::new(&home, "one");
    let sessions = a_busy_afternoon(&home, &tmux);
    let service = Service::start(&home, &ANY_PORT);
    browser.open(&service.location);
    browser.wait_for_title(&format!("(3) {TITLE}"));
    browser.assert_fits(&home, "sessions");
    assert_eq!(
        browser.texts(".name, #waiting .folder"),
        json!(["api:0", "infra:0", "handbook · docs:0", "parser:0", "web:0", "dotfiles"])
    );
    assert_eq!(
        browser.texts(".state, #waiting .outcome"),
        json!([
            "Needs permission",
            "Has a question",
            "Stalled",
            "Working",
            "Subagent at work",
            "Idle"
        ])
    );
    assert_eq!(
        browser.texts(".session .asking > *"),
        json!(["Bash", "terraform apply -auto-approve", "Which region goes first?"])
    );
    assert_eq!(
        browser.texts(".loop b"),
        json!(["Round 5 of 8", "Claimed, but not verified after round 1"])
    );
    assert_eq!(browser.texts(".context b")[0], "31%");
    assert_eq!(browser.texts(".cache b")[4], "cold");
    let countdown = browser.texts(".cache b")[0].take();
    until("the countdown to run", || browser.texts(".cache b")[0] != countdown);

    let backgrounds = ["light", "dark"].map(|theme| {
        browser.emulate(1280, 800, theme);
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);

    browser.click(".gauge.loop");
    browser.wait_for_text("[aria-expanded=true] ~ .report", "active in round 5");
    sessions[1].kill();
    browser.wait_for_title(&format!("(2) {TITLE}"));
    browser.assert_quiet(&service);
}

#[test]
fn rows_that_are_nearly_alike_are_told_apart_and_a_long_name_can_be_read() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let tmux = Tmux::new(&home, "one");
    let first = tmux.channel("work");
    let another = |how| {
        let pane = tmux.run(&[how, "-d", "-t", "work:", "-P", "-F", "#{pane_id}", "sleep", "900"]);
        first.with_env("TMUX_PANE", pane.trim())
    };
    let long = "0123456789".repeat(10);
    let sessions = [
        session_in(&first, "app"),
        session_in(&another("split-window"), "app"),
        session_in(&another("new-window"), "app"),
        session_in(&tmux.channel("payments-service-api"), "payments"),
        session_in(&tmux.channel("payments-service-web"), "payments"),
        session_in(&tmux.channel(&long), &long),
    ];
    sessions[5].prompt(&format!("[[CC_LOOP name={long} rounds=2]] go"));
    sessions[5].ask("Bash");
    let service = Service::start(&home, &ANY_PORT);
    browser.open(&service.location);
    browser.wait_for_text(".name", &long);
    browser.assert_fits(&home, "alike");
    let mut rows: Vec<String> = serde_json::from_value(browser.texts(".session .who")).unwrap();
    rows.sort();
    assert_eq!(
        rows[1..],
        [
            "payments-service-api:0payments",
            "payments-service-web:0payments",
            "work:0app · pane %0",
            "work:0app · pane %1",
            "work:1app"
        ]
    );
    assert_eq!(browser.texts(".title, .loop small"), json!([long, long]));
}
