//! The page, in a real browser.
//!
//! With `SCREENSHOTS` set to a folder, pictures of it are saved there.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::page_browser::Browser;
use crate::support::*;

const TITLE: &str = "Claude Code sessions";

/// Serves the address in `upstream` under `/team/claude`, and gives that URL.
fn reverse_proxy(upstream: Arc<Mutex<String>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/team/claude", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let address = upstream.lock().unwrap().clone();
            thread::spawn(move || forward(client, &address));
        }
    });
    url
}

fn forward(mut client: TcpStream, address: &str) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(&client), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let rest = head.strip_prefix("GET /team/claude").map(|rest| rest.trim_start_matches('/'));
    let (Some(rest), Ok(mut server)) = (rest, TcpStream::connect(address)) else {
        return client.write_all(b"HTTP/1.0 502 Bad Gateway\r\n\r\n");
    };
    write!(server, "GET /{}", rest.replace("keep-alive", "close"))?;
    io::copy(&mut server, &mut client).map(drop)
}

fn session_in(home: &Home, project: &str) -> Session {
    let mut session = Session::new(home);
    session.home.set_env("CLAUDE_PROJECT_DIR", home.dir().join(project));
    session.start("startup");
    session
}

/// Sessions in every state, the most urgent first.
fn a_busy_afternoon(home: &Home, tmux: &Tmux) -> Vec<Session> {
    let scene = [
        ("api", "billing-service", "go", 252, 310, 252),
        ("infra", "fleet-config", "go", 47, 120, 47),
        ("parser", "query-engine", "[[CC_LOOP name=fuzz-the-lexer rounds=8]] go", 1490, 580, 8),
        ("web", "storefront", "go", 3100, 880, 95),
        ("docs", "handbook", "/persist translate the guide", 3545, 440, 3545),
        ("", "dotfiles", "go", 9400, 60, 9400),
    ];
    let sessions = scene.map(|(channel, project, prompt, _, thousands, cached)| {
        let place = if channel.is_empty() { home.clone() } else { tmux.channel(channel) };
        let session = session_in(&place, project);
        session.prompt(prompt);
        session.append_transcript(&answer_line(thousands * 1000, "1h", cached));
        session.tool("Read", json!({}));
        session
    });
    let [api, infra, parser, web, docs, dotfiles] = &sessions;
    api.ask("Bash");
    infra.ask("AskUserQuestion");
    for _ in 0..4 {
        parser.work("more to do");
    }
    web.send("Stop", json!({ "background_tasks": [{ "id": "a", "type": "subagent" }] }));
    for _ in 0..4 {
        docs.stop("nothing left to do");
    }
    dotfiles.stop("done");
    for (session, (.., seconds, _, _)) in sessions.iter().zip(scene) {
        session.backdate("/status/since", seconds);
    }
    sessions.into()
}

#[test]
fn the_page_shows_every_session_in_both_themes_and_on_a_phone() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let tmux = Tmux::new(&home, "one");
    let sessions = a_busy_afternoon(&home, &tmux);
    let service = Service::start(&home, &["--listen", "127.0.0.1:0"]);
    browser.open(&service.location);
    browser.wait_for_title(&format!("(2) {TITLE}"));
    assert_eq!(
        browser.texts(".name"),
        json!(["api", "infra", "parser", "web", "docs", "dotfiles"])
    );
    assert_eq!(
        browser.texts(".state"),
        json!([
            "Needs permission",
            "Has a question",
            "Working",
            "Subagent at work",
            "Idle",
            "Idle"
        ])
    );
    assert_eq!(browser.texts(".loop:not([hidden]) b"), json!(["Round 5 of 8", "Paused: stalled"]));
    assert_eq!(browser.texts(".context b")[0], "31%");
    assert_eq!(browser.texts(".cache b")[5], "cold");
    let countdown = browser.texts(".cache b")[0].take();
    until("the countdown to run", || browser.texts(".cache b")[0] != countdown);

    let mut backgrounds = Vec::new();
    for (name, width, height, theme) in
        [("light", 1080, 640, "light"), ("dark", 1080, 640, "dark"), ("phone", 360, 900, "light")]
    {
        browser.emulate(width, height, theme);
        assert_eq!(browser.eval("document.documentElement.scrollWidth"), width, "{name}");
        let is_cut =
            "[...document.querySelectorAll('b')].some(it => it.scrollWidth > it.clientWidth)";
        assert_eq!(browser.eval(is_cut), false, "{name}");
        backgrounds.push(browser.eval("getComputedStyle(document.body).backgroundColor"));
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            browser.screenshot(&home, &std::path::Path::new(&folder).join(format!("{name}.png")));
        }
    }
    assert_ne!(backgrounds[0], backgrounds[1]);

    sessions[0].kill();
    browser.wait_for_title(&format!("(1) {TITLE}"));
    let own = format!("http://{}/", service.address());
    for event in &browser.events {
        let url = event["params"]["request"]["url"].as_str().unwrap_or(&own);
        assert!(url.starts_with(&own) || url.starts_with("data:"), "{url}");
        let is_complaint =
            matches!(event["method"].as_str(), Some("Runtime.exceptionThrown" | "Log.entryAdded"));
        assert!(!is_complaint, "{event}");
    }
}

#[test]
fn behind_a_proxy_it_needs_the_token_once_reconnects_and_keeps_names_as_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    home.project_file("token", "secret");
    let start = || Service::start(&home, &["--listen", "127.0.0.1:0", "--token-file", "token"]);
    let service = start();
    let upstream = Arc::new(Mutex::new(service.address().to_owned()));
    let url = reverse_proxy(Arc::clone(&upstream));
    browser.open(&format!("{url}/?token=secret"));
    until("the empty page", || browser.texts("h1") == json!(["No sessions"]));
    assert_eq!(browser.eval("location.href"), format!("{url}/"));

    let tmux = Tmux::new(&home, "one");
    let session = session_in(&tmux.channel(MARKUP), MARKUP);
    session.prompt(&format!("[[CC_LOOP name=\"{MARKUP}\" rounds=2]] go"));
    browser.open(&url);
    until("the names", || {
        browser.texts(".name, .project, .loop small") == json!([MARKUP, MARKUP, MARKUP])
    });
    assert_eq!(browser.texts("img"), json!([]));

    // Its port may go to another test's service.
    upstream.lock().unwrap().clear();
    service.stop().success();
    browser.wait_for_title(&format!("(offline) {TITLE}"));
    session.ask("Bash");
    let service = start();
    *upstream.lock().unwrap() = service.address().into();
    browser.wait_for_title(&format!("(1) {TITLE}"));
    assert_eq!(browser.eval("document.querySelector('#offline').hidden"), true);
}
