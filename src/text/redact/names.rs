//! The names under which secrets are kept, such as `DB_PASSWORD` and `apiKey`.

use std::ops::Range;

use memchr::memmem;

use super::look;
use super::lowered::Lowered;

/// Each name that [`Kind::of`] knows has one of these.
const STEMS: &str = "pass pw psk secret token key cred auth sess sig salt sid _pat appid";
const MAX_NAME_BYTES: usize = 80;
/// These may end a name and leave its meaning as it is, as in `SECRET_KEY_BASE`.
const TRAILERS: &str = "base b hex value data string str raw plain text prod production live dev \
    staging test old new v confirmation";
/// These make a `key` a secret.
const SECRET_KEYS: &str = "api access secret private account signing encryption master license \
    licence auth app client subscription shared service admin";
/// These make a `key`, a `token` or a `secret` none.
const PUBLIC: &str = "public pub publishable idempotency continuation existing use has is";
/// These make a `key` none.
const PUBLIC_KEYS: &str = "cache partition sort foreign object page host gpg";
/// Before `page_token` these make it a place in a list, which `FB_PAGE_TOKEN` is not.
const PAGES: [&str; 5] = ["", "next", "prev", "previous", "start"];
/// After a secret's name these make it a fact about the secret, as in `PASSWORD_FILE`.
const ATTRIBUTES: &str = "file path dir url uri endpoint address name id ids arn ref env var field \
    header prefix label hint type version length len min max size count pattern regex policy hash \
    digest fingerprint ttl timeout expiry command cmd";
/// These make a `pass` no password.
const OTHER_PASSES: &str = "by com sur tres encom over under multi single first second last next \
    one two render compiler lint test tests should must all low high band";

/// These stand between a name and its value.
const LINKS: [&str; 7] = ["is", "are", "was", "to", "now", "Basic", "Token"];

/// How much a name promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// People choose these, so even a plain word may be one.
    Password,
    Secret,
    /// Parsers and models have tokens too.
    Token,
    /// Most keys and sessions are no secret.
    Vague,
}

pub struct Name<'a> {
    pub kind: Kind,
    /// Whether more follows the part that gives the kind, as in `DB_PASSWORD_ADMIN`.
    pub has_suffix: bool,
    pub word: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

impl Kind {
    /// By the last of a name's `parts`, which are in lower case.
    fn of(parts: &[String]) -> Option<Self> {
        let mut parts = (parts.iter().rev().map(String::as_str))
            .skip_while(|part| is_in(TRAILERS, part) || part.starts_with(char::is_numeric));
        let (last, qualifier) = (parts.next()?, parts.next().unwrap_or_default());
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
        // As in `dbpass` and `apikey`.
        let qualifier_of =
            |stem| last.strip_suffix(stem).map(|own| if own.is_empty() { qualifier } else { own });
        Some(match last {
            _ if ends_in(&["password", "passwd", "passphrase", "passcode", "passwort"]) => {
                Self::Password
            }
            "requirepass" | "masterauth" | "pwd" | "pw" | "psk" | "creds" => Self::Password,
            _ if let Some(owner) = qualifier_of("pass") => {
                (!is_in(OTHER_PASSES, owner)).then_some(Self::Password)?
            }
            _ if is_in(PUBLIC, qualifier) => return None,
            "token" if qualifier == "page" && PAGES.contains(&parts.next().unwrap_or_default()) => {
                return None;
            }
            _ if ends_in(&["secret"]) => Self::Secret,
            _ if ends_in(&["token", "credential", "credentials", "authorization"]) => Self::Token,
            _ if is_in(PUBLIC_KEYS, qualifier) => return None,
            _ if qualifier_of("key").is_some_and(|owner| is_in(SECRET_KEYS, owner)) => Self::Secret,
            _ if ends_in(&["key", "sessionid", "sessid"]) => Self::Vague,
            "keys" | "tokens" | "secrets" | "auth" | "session" | "sid" | "sig" | "signature"
            | "salt" | "pat" | "appid" => Self::Vague,
            _ => return None,
        })
    }

    /// By an earlier part. Too many names have a vague one.
    fn before_suffix(parts: &[String]) -> Option<Self> {
        (1..parts.len())
            .rev()
            .take_while(|&end| !is_in(ATTRIBUTES, &parts[end]))
            .find_map(|end| Self::of(&parts[..end]).filter(|&kind| kind != Self::Vague))
    }
}

/// Whether it could be a secret's name, as `$db_pass` could.
pub fn has_stem(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    STEMS.split(' ').any(|stem| lower.contains(stem))
}

fn is_in(list: &str, part: &str) -> bool {
    list.split(' ').any(|word| word == part)
}

impl Name<'_> {
    /// Whether it is spelt as an environment variable is.
    pub fn is_variable(&self) -> bool {
        !self.word.contains(char::is_lowercase)
    }

    pub fn is_flag(&self) -> bool {
        self.word.starts_with('-')
    }

    /// Whether one of `signs` comes next, after any closing quotes and blanks.
    pub fn is_followed_by(&self, signs: &[&str]) -> bool {
        let next =
            self.after.trim_start_matches(|c: char| c.is_whitespace() || "\"'`*]\\".contains(c));
        signs.iter().any(|sign| next.starts_with(sign))
    }

    /// As in `PASS: TestLogin` and `PASS=1204 FAIL=0`.
    fn is_test_result(&self) -> bool {
        self.word == "PASS" && (!self.is_followed_by(&["="]) || self.is_near_word(&["FAIL"]))
    }

    /// Whether it is given something that could be a secret, and is no `password.rs:12`.
    fn may_be_setting(&self) -> bool {
        let is_file = self.word.contains('.') && self.after.starts_with(':');
        self.is_followed_by(&["=", ":", "value"]) && !is_file && self.is_near_possible_secret()
    }

    /// Whether it is a function, or a function's first argument.
    pub fn is_in_call(&self) -> bool {
        self.after.starts_with('(')
            || ["(\"", "('"].iter().any(|opening| self.before.ends_with(opening))
    }

    fn near(&self) -> &str {
        &self.after[..self.after.floor_char_boundary(120)]
    }

    pub fn is_near_word(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.near().contains(word))
    }

    /// Whether a word that could be a secret comes next, or soon after "is", a colon or the like.
    pub fn is_near_possible_secret(&self) -> bool {
        let is_unlike_a_word =
            |word: &str| word.len() >= 6 && (look::is_mixed(word) || look::is_random(word));
        let leads_on = |word: &str| {
            !word.ends_with(char::is_alphanumeric)
                || LINKS.contains(&word.trim_start_matches(['"', '\'']))
        };
        let words = || self.near().split_whitespace().take(7);
        let mut pairs = std::iter::once("").chain(words()).zip(words());
        self.kind != Kind::Vague
            && pairs.any(|(before, word)| leads_on(before) && is_unlike_a_word(word))
    }
}

/// The names in `text`, in order.
pub fn find<'a>(text: &'a str, lower: &Lowered) -> Vec<Name<'a>> {
    let mut places = Vec::new();
    for stem in STEMS.split(' ').filter(|stem| lower.contains(stem)) {
        let mut end = 0;
        for at in memmem::find_iter(lower.text.as_bytes(), stem) {
            if at >= end {
                let place = identifier_around(text.as_bytes(), at);
                end = place.end;
                places.push(place);
            }
        }
    }
    places.sort_unstable_by_key(|place| place.start);
    places.dedup();
    let name = |place: Range<usize>| {
        let word = text[place.clone()].trim_end_matches(['.', '-']);
        let (before, after) = (&text[..place.start], &text[place.start + word.len()..]);
        // In prose, "API key" and "public key" are one name.
        let start = match before.strip_suffix(' ') {
            Some(earlier) if word.eq_ignore_ascii_case("key") => {
                earlier.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()
            }
            _ => place.start,
        };
        let end = place.start + word.len();
        let whole = &text[start.max(end.saturating_sub(MAX_NAME_BYTES))..end];
        let parts: Vec<String> = look::parts(whole).map(str::to_ascii_lowercase).collect();
        let name = Name { kind: Kind::Password, has_suffix: false, word, before, after };
        match Kind::of(&parts) {
            Some(_) if name.is_test_result() => None,
            Some(kind) => Some(Name { kind, ..name }),
            None if name.may_be_setting() => {
                Some(Name { kind: Kind::before_suffix(&parts)?, has_suffix: true, ..name })
            }
            None => None,
        }
    };
    places.into_iter().filter_map(name).collect()
}

fn identifier_around(text: &[u8], at: usize) -> Range<usize> {
    let belongs = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let (before, after) = text.split_at(at);
    at - before.iter().rev().take_while(belongs).count()
        ..at + after.iter().take_while(belongs).count()
}
