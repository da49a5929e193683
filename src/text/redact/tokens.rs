//! Tokens that need no name beside them: by an issuer's prefix, or by sheer randomness.

use std::ops::Range;

use super::look;

const MIN_TOKEN_BYTES: usize = 18;
const MIN_UNPREFIXED_BYTES: usize = 32;
/// How much of what follows a prefix is judged, which keeps `sk-sk-sk-…` linear.
const JUDGED_BYTES: usize = 64;

/// How issuers start their tokens, and the least that follows.
const PREFIXES: [(&[&str], usize); 7] = [
    // Code hosts and CI
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-"], 16),
    (&["glptt-", "ATATT", "ATBB", "bkua_", "CCIPAT_", "sqp_", "squ_", "sntrys_", "glsa_"], 16),
    // Models
    (&["sk-", "gsk_", "xai-", "pplx-", "hf_", "r8_", "nvapi-", "lsv2_"], 16),
    // Clouds and vaults
    (&["AKIA", "ASIA", "AIza", "GOCSPX-", "ya29.", "dop_v1_", "doo_v1_", "dapi", "sbp_"], 16),
    (&["hvs.", "hvb.", "dp.st.", "dp.pt.", "tskey-", "AGE-SECRET-KEY-", "pscale_", "nfp_"], 16),
    // Payments, shops, chat and mail
    (
        &[
            "sk_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_", "sq0atp-", "sq0csp-",
            "SG.", "xoxa-", "xoxb-", "xoxc-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "xkeysib-",
            "key-",
        ],
        13,
    ),
    // Registries, tools and JWTs
    (&["npm_", "pypi-", "rubygems_", "dckr_pat_", "lin_api_", "ntn_", "PMAK-", "NRAK-", "eyJ"], 24),
];
/// How hashes, public keys and the ids of requests start.
const PUBLIC_STARTS: &str = "sha1- sha256- sha384- sha512- AAAA pk_ msg_ req_ toolu_ srvtoolu_ \
    call_ chatcmpl- Qm";
/// What they are called.
const PUBLIC_NAMES: &str = "id ids uuid guid hash sha sha1 sha256 sha512 md5 h1 ;base64 integrity \
    checksum digest etag nonce cursor fingerprint publickey public_key pubkey pagetoken page_token";

pub fn find(text: &str) -> Vec<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+/~".contains(byte);
    let (mut found, mut start) = (Vec::new(), 0);
    for length in text.as_bytes().split(|byte| !is_in_word(byte)).map(<[u8]>::len) {
        if length >= MIN_TOKEN_BYTES {
            let word = start..start + text[start..start + length].trim_end_matches('.').len();
            if is_unprefixed_token(&text[..start], &text[word.clone()]) {
                let padding = text[word.end..].bytes().take(2).take_while(|&byte| byte == b'=');
                found.push(start..word.end + padding.count());
            }
            find_prefixed(&text[..word.end], start, &mut found);
        }
        start += length + 1;
    }
    found
}

/// In the word from `at` to the end of `text`.
fn find_prefixed(text: &str, mut at: usize, found: &mut Vec<Range<usize>>) {
    while at + MIN_TOKEN_BYTES <= text.len() {
        match is_boundary(&text.as_bytes()[..at]).then(|| prefixed_length(&text[at..])).flatten() {
            Some(length) => {
                found.push(at..at + length);
                at += length;
            }
            None => at += 1,
        }
    }
}

fn is_boundary(before: &[u8]) -> bool {
    match before {
        // An escape in a string or a URL, or the end of a colour.
        [.., b'\\', b'n' | b't'] | [.., b'%', _, _] | [.., b'[' | b';', _, _, b'm'] => true,
        _ => !before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}

fn prefixed_length(word: &str) -> Option<usize> {
    let (prefix, least) = PREFIXES.iter().find_map(|(prefixes, least)| {
        Some((prefixes.iter().find(|prefix| word.starts_with(**prefix))?, *least))
    })?;
    let body = |text: &str| text.find(['/', '+', '~']).unwrap_or(text.len());
    let rest = &word[prefix.len()..];
    let start = &rest[..rest.len().min(JUDGED_BYTES)];
    let start = &start[..body(start)];
    // `sk-2024-storefront-web` has words, and `sk-2024-q3-v2-ui-fix` no long run.
    let run = look::longest_run(start);
    let is_one_run = run >= least && start.bytes().any(|byte| byte.is_ascii_digit());
    let is_token = start.len() >= least && (is_one_run || (run >= 9 && look::is_random(start)));
    is_token.then(|| prefix.len() + body(rest))
}

/// Hex and other single-case strings are left alone: nearly all are hashes and ids.
fn is_unprefixed_token(before: &str, word: &str) -> bool {
    let is_common = |kind: fn(&u8) -> bool| word.bytes().filter(kind).count() * 6 >= word.len();
    let is_path =
        || word.contains('/') && (word.starts_with('/') || word.contains(['.', '_', '-']));
    word.len() >= MIN_UNPREFIXED_BYTES
        && is_common(u8::is_ascii_uppercase)
        && is_common(u8::is_ascii_lowercase)
        && look::longest_run(word) >= 16
        && !is_path()
        && look::is_random(word)
        && !is_public(before, word)
}

fn is_public(before: &str, word: &str) -> bool {
    let near = |bytes| &before[before.ceil_char_boundary(before.len().saturating_sub(bytes))..];
    let name = near(32).trim_end_matches(|c| "\"'\\:=, ".contains(c));
    let is_in_public_block = || {
        let header = near(4096).rsplit_once("-----BEGIN ").map(|(_, block)| block);
        header.is_some_and(|block| {
            (block.starts_with("CERTIFICATE") || block.starts_with("PUBLIC KEY"))
                && !block.contains("-----END ")
        })
    };
    PUBLIC_STARTS.split(' ').any(|start| word.starts_with(start))
        || PUBLIC_NAMES.split(' ').any(|known| ends_with_word(name, known))
        || is_in_public_block()
}

/// `user_id` and `userId` end with the word `id`, and `valid` does not.
fn ends_with_word(name: &str, word: &str) -> bool {
    let (before, end) = name.as_bytes().split_at(name.len().saturating_sub(word.len()));
    let is_joined = before.last().zip(end.first()).is_some_and(|(last, first)| {
        first.is_ascii_lowercase() && last.is_ascii_alphabetic()
            || first.is_ascii_uppercase() && last.is_ascii_uppercase()
    });
    end.eq_ignore_ascii_case(word.as_bytes()) && !is_joined
}
