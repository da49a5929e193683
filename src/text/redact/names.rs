//! A value beside a secret's name, as in `DB_PASSWORD=…`, `"apiKey": "…"` or "the token is …".

use std::collections::BTreeSet;

use memchr::memmem;

use super::value::{Look, Value};
use super::{is_in, look, place_of};

/// Each name that [`kind_of_part`] knows has one of these.
const STEMS: &str = "pass pw psk secret token key cred auth sess sig salt sid _pat appid";
/// After a secret's name these make it a fact about the secret, as in `PASSWORD_FILE`.
const FACTS: &str = "file path dir url uri endpoint address name id ids arn ref env var field \
    header prefix label hint type version length len min max size count pattern regex policy hash \
    digest fingerprint ttl timeout expiry command cmd";
/// These may end a name and leave its meaning as it is, as in `SECRET_KEY_BASE`.
const TRAILERS: &str = "base hex value data raw prod production live dev staging test old new";
/// These make a `key` a secret.
const SECRET_KEYS: &str = "api access secret private account signing encryption master license \
    licence auth app client subscription shared service admin";
/// These make a `key` none.
const OTHER_KEYS: &str = "cache partition sort foreign object page host gpg";
/// These make a `pass` no password.
const OTHER_PASSES: &str = "by com sur tres multi single first second last next render test tests";
/// These make any name harmless.
const PUBLIC: &str = "public pub publishable idempotency continuation existing use has is";
/// These may stand between a name and its value.
const LINKS: &str = "value default string key cdata some bearer basic token bot apikey";
const VERBS: &str = "is are was to now";
const SIGNS: &str = ":= :** : === == => = ?= > ( [ , |";
const MAX_LINK_BYTES: usize = 100;
/// These look like passwords, and often stand next to that word.
const ALGORITHMS: &str = "sha scram argon pbkdf base oauth";

/// How much a name promises.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// People choose these, so even a plain word may be one.
    Password,
    Secret,
    /// Parsers and models have tokens too.
    Token,
    /// Most keys and sessions are no secret.
    Vague,
}

/// The tails of `text` that start with such a value. `lower` is the same in lower case.
pub fn find<'a>(text: &'a str, lower: &str) -> Vec<&'a str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let stems = STEMS.split(' ').flat_map(|stem| memmem::find_iter(lower.as_bytes(), stem));
    let (mut found, mut end) = (Vec::new(), 0);
    for at in BTreeSet::from_iter(stems) {
        if at >= end {
            let before = text[..at].trim_end_matches(is_in_name);
            end = text.len() - text[at..].trim_start_matches(is_in_name).len();
            let name = text[before.len()..end].trim_end_matches(['.', '-']);
            found.extend(secret_after(name, before, &text[before.len() + name.len()..]));
        }
    }
    found
}

/// The less the name promises, and the looser it is tied to its value, the more the value must.
fn secret_after<'a>(name: &str, before: &str, after: &'a str) -> Option<&'a str> {
    let (kind, has_suffix) = kind_of(name, before)?;
    let (link, tail) = after.split_at(link_length(after)?);
    let value = Value::starting(tail);
    let rest = &tail[place_of(value.text, tail).end..];
    let is_flag = name.starts_with('-') && link == " " && !before.ends_with("the ");
    let is_exported = link == "=" && !name.contains(char::is_lowercase);
    let is_assigned = link.contains(['=', ':', '>']);
    // `PASS: TestLogin` and `PASS=12 FAIL=0` are a test's results, and `token.rs:12` is a place.
    let is_result = name == "PASS" && (!link.contains('=') || rest.starts_with(" FAIL"));
    let is_place = has_suffix && name.contains('.') && link == ":";
    let is_next_key = link.contains('\n') && rest.starts_with(':');
    let is_in_call = before.trim_end_matches(['"', '\'']).ends_with('(');
    let is_next_item = link.trim_end().ends_with(',') && !is_in_call;
    if is_result || is_place || is_next_item || is_next_key || (has_suffix && !is_assigned) {
        return None;
    }
    let is_given = (is_flag || is_assigned) && !has_suffix;
    let may_be_words = match kind {
        Kind::Password if is_setting(value.text, if is_flag { "" } else { rest }) => true,
        Kind::Password | Kind::Secret => is_exported || value.quote.is_some(),
        Kind::Token => is_exported || link.to_lowercase().ends_with("basic "),
        Kind::Vague => false,
    };
    let least = match kind {
        Kind::Vague if !is_given || (is_uuid(value.text) && !is_exported) => return None,
        Kind::Vague => Look::Random,
        _ if is_given && may_be_words && !is_label(value.text) => Look::Words,
        _ if is_given => Look::Mixed,
        Kind::Password if !is_label(value.text) && !is_prose(value.text) => Look::Mixed,
        _ => Look::Random,
    };
    (value.look(is_flag || is_exported) >= least).then_some(tail)
}

/// By the last telling part of `name`, and whether more follows it, as in `DB_PASSWORD_ADMIN`.
fn kind_of(name: &str, before: &str) -> Option<(Kind, bool)> {
    let parts = look::parts(name).filter(|part| !part.starts_with(char::is_numeric));
    let mut parts: Vec<String> = parts.map(str::to_ascii_lowercase).collect();
    while parts.pop_if(|last| is_in(TRAILERS, last)).is_some() {}
    // In prose, "API key" and "public key" are one name.
    let earlier = before.strip_suffix(' ').and_then(|it| it.rsplit(' ').next()).unwrap_or_default();
    let (at, kind) = (0..parts.len()).rev().find_map(|at| {
        let is_prose = at == 0 && parts[at] == "key";
        let owner = at.checked_sub(1).map_or(if is_prose { earlier } else { "" }, |it| &parts[it]);
        let kind = kind_of_part(&parts[at], owner)?;
        // Too many names have a vague part.
        (kind != Kind::Vague || at + 1 == parts.len()).then_some((at, kind))
    })?;
    let is_fact = parts[at + 1..].iter().any(|part| is_in(FACTS, part));
    let is_page = is_in("pagetoken nextpagetoken prevpagetoken startpagetoken", &parts.concat());
    (!is_fact && !is_page).then_some((kind, at + 1 < parts.len()))
}

/// The `owner` is the part before it.
fn kind_of_part(part: &str, owner: &str) -> Option<Kind> {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| part.ends_with(ending));
    // As in `dbpass` and `apikey`.
    let owner_of =
        |stem| part.strip_suffix(stem).map(|own| if own.is_empty() { owner } else { own });
    let kind = match part {
        _ if ends_in(&["password", "passwd", "passphrase", "passcode", "passwort"]) => {
            Kind::Password
        }
        "masterauth" | "pwd" | "pw" | "psk" | "creds" => Kind::Password,
        _ if owner_of("pass").is_some_and(|owner| !is_in(OTHER_PASSES, owner)) => Kind::Password,
        _ if ends_in(&["secret"]) => Kind::Secret,
        _ if owner_of("key").is_some_and(|owner| is_in(SECRET_KEYS, owner)) => Kind::Secret,
        _ if ends_in(&["token", "credential", "credentials", "authorization"]) => Kind::Token,
        _ if ends_in(&["key", "sessionid", "sessid"]) && !is_in(OTHER_KEYS, owner) => Kind::Vague,
        "keys" | "tokens" | "secrets" | "auth" | "session" | "sid" | "sig" | "signature"
        | "salt" | "pat" | "appid" => Kind::Vague,
        _ => return None,
    };
    (kind == Kind::Password || !is_in(PUBLIC, owner)).then_some(kind)
}

/// How much of what follows a name leads to its value: [`SIGNS`], with [`LINKS`] between them.
fn link_length(after: &str) -> Option<usize> {
    let near = &after[..after.floor_char_boundary(MAX_LINK_BYTES)];
    let mut rest = near;
    // "the password for the staging box is …"
    if [" for ", " of ", " on "].iter().any(|word| rest.starts_with(word)) {
        let line = rest.lines().next()?;
        rest = &rest[[" is ", " was ", ": "].iter().filter_map(|it| line.find(it)).min()?..];
    }
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    loop {
        rest = rest.trim_start_matches(|c| "\"'`*]\\".contains(c)).trim_start_matches(is_blank);
        let sign = SIGNS.split(' ').find(|sign| rest.starts_with(sign)).unwrap_or_default();
        rest = rest[sign.len()..].trim_start_matches(is_blank);
        // In YAML and XML, a value may have the next line to itself.
        let next_line = rest.trim_start_matches(['|', '>', '-', '\r']).strip_prefix('\n');
        rest = next_line.filter(|_| [":", ">"].contains(&sign)).map_or(rest, str::trim_start);
        let next =
            rest.trim_start_matches(|c: char| c.is_whitespace() || "\"'\\&{</![".contains(c));
        let (word, beyond) = next.split_at(look::runs(next, "").next()?.len());
        let is_type = sign == ":" && !word.is_empty() && beyond.starts_with(" = ");
        let is_link = is_in(LINKS, word) || (next == rest && is_in(VERBS, word));
        let leads_on = is_link && beyond.starts_with(|c| " \"'\\=:>([".contains(c));
        if !is_type && !leads_on {
            return Some(near.len() - rest.len()).filter(|&length| length > 0);
        }
        rest = beyond;
    }
}

/// As in `password: swordfish`. A type has a capital, a variable a sign, and a sentence goes on.
fn is_setting(value: &str, rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '\t', '\r']);
    value.len() >= 6
        && value.chars().all(|c| c.is_lowercase() || c.is_numeric() || c == '-')
        && (rest.is_empty() || rest.starts_with(['\n', '#', '<', '&']))
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// A message about a secret, or the name of its field or variable.
fn is_label(value: &str) -> bool {
    (value.contains('_') && !value.contains(char::is_lowercase))
        || (value.contains(' ') && value.starts_with(char::is_uppercase))
        || look::parts(value).any(|part| is_in("password passwd secret token key", part))
}

/// An algorithm, an address, or a measure such as `12-character`.
fn is_prose(value: &str) -> bool {
    look::parts(value).next().is_some_and(|first| is_in(ALGORITHMS, first))
        || value.split_once('@').is_some_and(|(_, host)| host.contains('.'))
        || value.split_once('-').is_some_and(|(number, _)| number.parse::<u16>().is_ok())
}
