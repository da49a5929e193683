//! The page's link to the service: proxies, tokens, silence and many tabs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::page::{ANY_PORT, TITLE};
use crate::page_browser::Browser;
use crate::support::*;

/// Serves the address in `upstream` under `/team/claude`.
#[derive(Default)]
struct Proxy {
    upstream: Mutex<String>,
    /// Drops what the service says, and closes nothing.
    is_silent: AtomicBool,
}

impl Proxy {
    /// Also gives its URL.
    fn start(service: &Service) -> (Arc<Self>, String) {
        let proxy = Arc::new(Self::default());
        proxy.point_at(service.address());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/team/claude", listener.local_addr().unwrap());
        let own = Arc::clone(&proxy);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let own = Arc::clone(&own);
                thread::spawn(move || own.forward(client));
            }
        });
        (proxy, url)
    }

    fn point_at(&self, address: &str) {
        *self.upstream.lock().unwrap() = address.into();
    }

    /// The service's port may go to another test's.
    fn stop(&self, service: Service) {
        self.point_at("");
        service.stop().success();
    }

    fn forward(&self, mut client: TcpStream) -> io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(&client), String::new());
        while reader.read_line(&mut head)? > "\r\n".len() {}
        let rest = head.strip_prefix("GET /team/claude").map(|rest| rest.trim_start_matches('/'));
        let address = self.upstream.lock().unwrap().clone();
        let (Some(rest), Ok(mut server)) = (rest, TcpStream::connect(address)) else {
            return client.write_all(b"HTTP/1.0 502 Bad Gateway\r\n\r\n");
        };
        write!(server, "GET /{rest}")?;
        let (mut buffer, mut is_dead) = ([0; 4096], false);
        while let length @ 1.. = server.read(&mut buffer)? {
            is_dead |= self.is_silent.load(Ordering::SeqCst);
            if !is_dead {
                client.write_all(&buffer[..length])?;
            }
        }
        Ok(())
    }
}

fn service_with_token(home: &Home, token: &str) -> Service {
    home.project_file("token", token);
    Service::start(home, &["--listen", "127.0.0.1:0", "--token-file", "token"])
}

fn submit(browser: &mut Browser, token: &str) {
    browser.eval(&format!("document.querySelector('[name=token]').value = {token:?}"));
    browser.click("#token button");
}

#[test]
fn behind_a_proxy_it_needs_the_token_once_and_reconnects() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let service = service_with_token(&home, "secret");
    let (proxy, url) = Proxy::start(&service);
    browser.open(&format!("{url}/?token=secret"));
    browser.wait_for_text("h1", "No sessions");
    assert_eq!(browser.eval("location.href"), format!("{url}/"));

    let session = home.looping("/persist go");
    browser.open(&url);
    browser.wait_for_text("#loops", "Running");
    browser.click("#loops .head");
    browser.wait_for_text(".report", "active in round 1");

    proxy.stop(service);
    browser.wait_for_title(&format!("(offline) {TITLE}"));
    session.ask("Bash");
    let service = service_with_token(&home, "secret");
    proxy.point_at(service.address());
    browser.wait_for_title(&format!("(1) {TITLE}"));
    assert_eq!(browser.eval("document.querySelector('#offline').hidden"), true);
}

#[test]
fn a_link_that_drops_in_silence_and_a_status_that_cannot_be_read_show_as_such() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let (session, service) = (home.session(), service_with_token(&home, "secret"));
    let (proxy, url) = Proxy::start(&service);
    browser.open(&format!("{url}/?token=secret"));
    browser.wait_for_text("h1", "Nothing is waiting");
    proxy.is_silent.store(true, Ordering::SeqCst);
    browser.wait_for_text("#offline", "Last heard at ");
    browser.assert_fits(&home, "stale");
    session.ask("Bash");
    proxy.is_silent.store(false, Ordering::SeqCst);
    browser.wait_for_title(&format!("(1) {TITLE}"));

    let mend = home.make_sessions_unreadable();
    browser.wait_for_text("#offline", "cannot read ");
    assert_eq!(
        browser.texts("h1, .stale .state"),
        json!(["The status is unknown", "Needs permission"])
    );
    mend();
    browser.wait_for_title(&format!("(1) {TITLE}"));
}

#[test]
fn a_form_asks_for_a_token_that_is_missing_or_has_changed() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let service = service_with_token(&home, "a#b&c+d%41");
    let (proxy, url) = Proxy::start(&service);
    browser.open(&url);
    browser.wait_for_text("#token", "Connect");
    submit(&mut browser, "wrong");
    browser.wait_for_text("#token", "That is not the token");
    browser.assert_fits(&home, "token");
    submit(&mut browser, " a#b&c+d%41 ");
    browser.wait_for_text("h1", "No sessions");

    proxy.stop(service);
    let service = service_with_token(&home, "changed");
    proxy.point_at(service.address());
    browser.wait_for_text("#offline", "--token-file");
    submit(&mut browser, &format!("{url}/?token=changed"));
    browser.wait_for_text("h1", "No sessions");
}

#[test]
fn a_token_works_in_the_address_just_as_it_is_in_the_file() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    for token in ["a&b=%41+", "a#b&c", "<a'#\"b`"] {
        let service = service_with_token(&home, token);
        browser.open(&format!("{}?token={token}", service.location));
        browser.wait_for_text("h1", "No sessions");
        assert_eq!(browser.eval("location.href"), service.location);
    }
}

#[test]
fn more_tabs_than_a_browser_has_connections_all_stay_live() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    let (session, service) = (home.session(), Service::start(&home, &ANY_PORT));
    let open = |_| {
        let tab = browser.new_tab();
        browser.open(&service.location);
        browser.wait_for_text("h1", "Nothing is waiting");
        tab
    };
    let tabs: Vec<_> = (0..8).map(open).collect();
    session.ask("Bash");
    for tab in &tabs {
        browser.use_tab(tab);
        browser.wait_for_title(&format!("(1) {TITLE}"));
    }

    // The oldest tab has the stream.
    browser.use_tab(&tabs[0]);
    browser.open("about:blank");
    session.interrupt();
    for tab in &tabs[1..] {
        browser.use_tab(tab);
        browser.wait_for_title(TITLE);
    }
}
