//! The secrets of HTTP that have no name: a URL's login, a webhook's path, and cookies.

use std::ops::Range;

use super::value::{Look, Value};
use super::{MARK, look, place_of};

/// What follows these in a URL is its password.
const WEBHOOKS: [&str; 7] = [
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hc-ping.com/",
    "/webhookb2/",
    "/hooks/",
    "/webhooks/",
    "/webhook/",
];
const COOKIES: [&str; 5] = ["cookie:", "cookie\":", "cookie':", "--cookie ", " -b "];

/// `lower` is `text` in lower case.
pub fn find(text: &str, lower: &str) -> Vec<Range<usize>> {
    let ends_url = |c: char| c.is_whitespace() || "\"<>`".contains(c);
    let urls = text.split("://").skip(1).filter_map(|rest| rest.split(ends_url).next());
    let mut found: Vec<&str> = urls.flat_map(|url| [login(url), webhook(url)]).flatten().collect();
    // Go's driver for MySQL has no scheme.
    let before_tcp = text.rsplit("@tcp(").skip(1).filter_map(|it| it.rsplit(ends_url).next());
    found.extend(before_tcp.filter(|&text| Value { text, quote: None }.is_login()));
    for rest in COOKIES.iter().flat_map(|header| lower.split(header).skip(1)) {
        found.extend(cookies(&text[place_of(rest, lower)]));
    }
    found.into_iter().map(|secret| place_of(secret, text)).collect()
}

/// `user:password@host`, where the password may hold `/` and `@`, or `token@host`.
fn login(url: &str) -> Option<&str> {
    let first = url.find('@')?;
    let host = url[first..].find(['/', '\'']).map_or(url.len(), |slash| first + slash);
    let login = Value { text: &url[..url[..host].rfind('@')?], quote: None };
    // `localhost:5173/@vite` has a path, and no login.
    let (authority, _) = login.text.split_once(['/', '?', '#']).unwrap_or((":", ""));
    let is_path = authority.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    let is_token = login.look(true) >= Look::Mixed && look::is_random(login.text);
    let is_secret = (login.is_login() || is_token) && !login.text.contains(MARK);
    (is_secret && !is_path && !url[first..].starts_with("@sha256:")).then_some(login.text)
}

fn webhook(url: &str) -> Option<&str> {
    let (_, rest) = WEBHOOKS.iter().find_map(|start| url.split_once(start))?;
    look::runs(rest, "_/@-").next().filter(|path| path.len() >= 14 && look::is_random(path))
}

/// `name=value; name=value`, if any of the values is random.
fn cookies(header: &str) -> Option<&str> {
    let list = header.trim_start_matches([' ', '"', '\'']).split(['"', '\'', '\r', '\n']).next()?;
    let pairs = list.split(';').map_while(|pair| pair.split_whitespace().next()?.split_once('='));
    let values: Vec<&str> = pairs.map(|(_, value)| value).collect();
    let is_secret = values.iter().any(|value| look::is_random(value) && !look::is_stand_in(value));
    Some(&list[..place_of(values.last()?, list).end]).filter(|_| is_secret)
}
