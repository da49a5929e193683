//! Blanking what looks like a credential.
//!
//! Every prompt passes through here, so it is one scan with no pattern to compile.

use std::borrow::Cow;
use std::ops::Range;

pub const MARK: &str = "[redacted]";

/// How a token starts, and the least that follows.
const TOKENS: [(&[&str], usize); 5] = [
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-"], 16),
    (&["sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "GOCSPX-", "AGE-SECRET-KEY-"], 16),
    (&["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], 10),
    (&["AKIA", "ASIA"], 16),
    (&["AIza", "ya29.", "npm_", "pypi-", "hf_", "hvs.", "dop_v1_", "tskey-", "SG.", "eyJ"], 30),
];
/// How the name of a secret ends, in lower case with its separators left out.
const NAMES: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
    "secretkey",
    "credentials",
    "authorization",
];
/// Endings that mean a secret only in an environment variable.
const VARIABLES: [&str; 3] = ["_KEY", "_PASS", "_PWD"];

pub fn redact(text: &str) -> Cow<'_, str> {
    let mut redacted = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(gap) = text.as_bytes()[at..].iter().position(u8::is_ascii_alphanumeric) {
        at += gap;
        let (before, rest) = text.split_at(at);
        let word = run(rest, |c| c.is_ascii_alphanumeric());
        let secret = token(before, rest)
            .or_else(|| private_key(rest))
            .or_else(|| url_login(rest, word))
            .or_else(|| bearer(rest, word))
            .or_else(|| named_value(text, at + word).map(|value| shift(value, word)));
        match secret {
            Some(secret) => {
                redacted.push_str(&text[copied..at + secret.start]);
                redacted.push_str(MARK);
                at += secret.end;
                copied = at;
            }
            None => at += word,
        }
    }
    if copied == 0 { text.into() } else { (redacted + &text[copied..]).into() }
}

/// The start of `text`, redacted first, since half of a token is not recognised.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    super::clip(&redact(&super::clip(text, max_bytes + 1024)), max_bytes).into_owned()
}

/// The length of the start of `text` that is all `wanted`.
fn run(text: &str, wanted: impl Fn(char) -> bool) -> usize {
    text.find(|c| !wanted(c)).unwrap_or(text.len())
}

fn shift(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

fn in_token(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Words have no digit, and no capital past their first letter.
fn looks_random(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
        || value.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
}

fn token(before: &str, text: &str) -> Option<Range<usize>> {
    let (prefix, least) = TOKENS.iter().find_map(|(prefixes, least)| {
        Some((prefixes.iter().find(|prefix| text.starts_with(**prefix))?, *least))
    })?;
    let body = &text[prefix.len()..];
    // A bounded look first, or `sk-sk-sk-…` would take quadratic time.
    let start = &body[..body.floor_char_boundary(64)];
    let start = &start[..run(start, in_token)];
    let is_one_letter = start.bytes().all(|byte| start.as_bytes()[0] == byte);
    // `sk-` is also the middle of names such as `lang-sk-2024-translations`.
    let is_mid_name = *prefix == "sk-" && before.ends_with('-');
    (start.len() >= least && (looks_random(start) || is_one_letter) && !is_mid_name).then(|| {
        let token = &text[..prefix.len() + run(body, in_token)];
        0..token.trim_end_matches('.').len().max(prefix.len())
    })
}

/// What follows a PEM header, up to its footer or the end of the text.
fn private_key(text: &str) -> Option<Range<usize>> {
    let label = text.strip_prefix("BEGIN ")?;
    let label = &label[..label.floor_char_boundary(48)];
    let (label, _) = label.split_once("-----").filter(|(name, _)| name.contains("PRIVATE KEY"))?;
    let start = "BEGIN ".len() + label.len() + "-----".len();
    Some(start..text[start..].find("-----END ").map_or(text.len(), |end| start + end))
}

/// The `user:password` of a URL. Over HTTP a lone user name is as a rule a token.
fn url_login(text: &str, scheme: usize) -> Option<Range<usize>> {
    let rest = text[scheme..].strip_prefix("://")?;
    let authority = &rest[..run(rest, |c| !c.is_whitespace() && !"/\"<>`".contains(c))];
    let (login, _) = authority.rsplit_once('@')?;
    let is_http = ["http", "https"].iter().any(|name| text[..scheme].eq_ignore_ascii_case(name));
    (is_http || login.contains(':')).then(|| shift(0..login.len(), scheme + "://".len()))
}

fn bearer(text: &str, word: usize) -> Option<Range<usize>> {
    let rest = text[word..].strip_prefix(' ')?;
    text[..word].eq_ignore_ascii_case("bearer").then_some(())?;
    let value = &rest[..run(rest, |c| in_token(c) || "+/=~".contains(c))];
    (value.len() >= 12 && looks_random(value)).then(|| shift(0..value.len(), word + 1))
}

/// The value in `API_KEY=value`, `"password": "value"` or `--token value`, counted from
/// the name's end.
fn named_value(text: &str, name_end: usize) -> Option<Range<usize>> {
    let (before, after) = text.split_at(name_end);
    let letters = || before.bytes().rev().take(32).filter(|byte| !b"_-".contains(byte));
    let ends_with = |name: &&str| {
        letters().take(name.len()).map(|byte| byte.to_ascii_lowercase()).eq(name.bytes().rev())
    };
    let variable = || VARIABLES.into_iter().find(|ending| before.ends_with(ending));
    let name = NAMES.into_iter().find(ends_with).or_else(variable)?;
    let is_blank = |c| matches!(c, ' ' | '\t' | '\u{a0}');
    let at_sign = after.trim_start_matches(['"', '\'', '*', '`']).trim_start_matches(is_blank);
    let value = match [":=", "=>", "=", ":"].iter().find_map(|sign| at_sign.strip_prefix(sign)) {
        // A comparison, or a path in code.
        Some(value) if value.starts_with(['=', ':']) => return None,
        Some(value) => value.strip_prefix("** ").unwrap_or(value).trim_start_matches(is_blank),
        None if after.starts_with(' ') && ends_with_flag(before) => at_sign,
        None => return None,
    };
    let schemes = ["Bearer ", "bearer ", "Basic ", "basic ", "Token ", "token "];
    let value = schemes.iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'));
    let value = &value[quote.map_or(0, char::len_utf8)..];
    let in_value = |c: char| match quote {
        Some(quote) => c != quote && c != '\n',
        None => !c.is_whitespace() && !"\"'`".contains(c),
    };
    let start = &value[..value.floor_char_boundary(64)];
    let start = &start[..run(start, in_value)];
    // In prose, as in "token: refresh it daily", a plain word is no secret.
    let is_assigned = quote.is_some() || after.starts_with('=');
    let is_secret = (is_assigned && start.len() >= 4)
        || (start.len() >= 6 && (looks_random(start) || name.starts_with("pass")))
        || start.len() >= 16;
    let is_reference = start.starts_with(['$', '<', '{', '-']) || start.starts_with(MARK);
    (is_secret && !is_reference).then(|| shift(0..run(value, in_value), after.len() - value.len()))
}

fn ends_with_flag(text: &str) -> bool {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(40))..];
    end.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with("--"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn blanks_only_the_secret() {
        for (before, secret, after) in [
            ("git clone https://", "me:p@ss", "@example.org/a.git"),
            ("https://", "0123abcd", "@example.org"),
            ("postgres://", "app:hunter", "@db:5432/app"),
            ("export AWS_SECRET_ACCESS_KEY=", "wJal/rXU+tnF", "\nnext"),
            ("{\"apiKey\": \"", "two words", "\", \"a\": 1}"),
            ("DB_PASS=", "hunter", " make"),
            ("db_password: ", "swordfish", " # old"),
            ("**Token:** ", "a1b2c3d4", ""),
            ("client-secret = '", "abcd", "'"),
            ("login --token ", "a1b2c3d4", " --verbose"),
            ("-H 'Authorization: Basic ", "dXNlcjpwYXNz", "'"),
            ("send Bearer ", "abc123def456ghi", " along"),
            ("-----BEGIN RSA PRIVATE KEY-----", "\nMIIE\nabc\n", "-----END RSA PRIVATE KEY-----"),
            ("-----BEGIN PRIVATE KEY-----", "\ncut off here", ""),
        ] {
            assert_eq!(redact(&[before, secret, after].concat()), [before, MARK, after].concat());
        }
    }

    #[test]
    fn leaves_ordinary_text_alone() {
        for text in [
            "Fix the token: it expires early. The password reset is broken.",
            "task-management-for-the-whole-team and sk-learn-based-classifier",
            "ssh://git@example.org/a.git git@example.org:a.git https://example.org/@me",
            "max_tokens=4096, Token::Comma, if token == other, PASSWORD=$PASSWORD",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b in src/token.rs:120",
            "npm_config_registry_for_scoped_packages, the bearer of responsibilities",
            "-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
        ] {
            assert!(matches!(redact(text), Cow::Borrowed(_)), "{}", redact(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_token_is_gone_wherever_it_stands_or_is_cut(
            prefix in prop::sample::select(TOKENS.iter().flat_map(|kind| kind.0.to_vec()).collect::<Vec<_>>()),
            body in "7[A-Za-z0-9]{35}",
            before in "(\\PC{0,20}[ \n=(\"/é])?",
            after in "\\PC{0,20}",
            limit in 4..200_usize,
        ) {
            let redacted = excerpt(&format!("{before}{prefix}{body}{after}"), limit);
            prop_assert!(!redacted.contains(&body[..8]), "{redacted}");
        }

        #[test]
        fn near_misses_keep_their_plain_ending(
            text in "(token|--secret|Bearer|https|://|@|:|=|\"|'| |\\*|é|😀|sk-|eyJ|\\.|A1b2|\n){0,40}",
        ) {
            let text = text + "\nthe end";
            prop_assert!(redact(&text).ends_with("\nthe end"));
        }
    }
}
