//! What needs no name beside it: an issuer's token, a random string, a private key or a hash.

use std::ops::Range;

use super::{is_in, look, place_of};

/// How issuers start their tokens.
const PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- ATATT ATBB \
    bkua_ CCIPAT_ sqp_ squ_ sntrys_ glsa_ sk- gsk_ xai- pplx- hf_ r8_ nvapi- lsv2_ AKIA ASIA AIza \
    GOCSPX- ya29. dop_v1_ doo_v1_ dapi sbp_ hvs. hvb. dp.st. dp.pt. tskey- AGE-SECRET-KEY- pscale_ \
    nfp_ sk_ rk_live_ rk_test_ whsec_ shpat_ shpss_ sq0atp- sq0csp- SG. xoxa- xoxb- xoxc- xoxp- \
    xoxr- xoxs- xapp- xkeysib- key- npm_ pypi- rubygems_ dckr_pat_ lin_api_ ntn_ PMAK- NRAK- eyJ";
const MIN_AFTER_PREFIX: usize = 16;
const MIN_UNPREFIXED: usize = 32;
/// How hashes, public keys and the ids of requests start.
const PUBLIC_STARTS: &str = "sha1- sha256- sha384- sha512- AAAA pk_ msg_ req_ toolu_ srvtoolu_ \
    call_ chatcmpl- Qm";
/// What they are called, without digits and signs.
const PUBLIC_NAMES: &str = "id ids uuid guid hash sha md integrity checksum digest etag nonce \
    cursor fingerprint publickey pubkey pagetoken";
/// How the hash of a password starts, as in `/etc/shadow`.
const HASHES: [&str; 8] = ["$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"];
const KEY_HEADERS: &str = "Proc Type ENCRYPTED Info EDE3";

pub fn find(text: &str) -> Vec<Range<usize>> {
    let long: Vec<&str> =
        text.split_ascii_whitespace().filter(|it| it.len() > MIN_AFTER_PREFIX).collect();
    let words = |signs, least| {
        let words = long.iter().flat_map(move |word| look::runs(word, signs));
        let words = words.map(|word| word.trim_end_matches('.'));
        words.filter(move |word| word.len() >= least).map(|word| place_of(word, text))
    };
    let prefixed = words("_-.", MIN_AFTER_PREFIX).filter_map(|Range { start, end }| {
        (start..end).find(|&at| starts_token(&text[..at], &text[at..end])).map(|at| at..end)
    });
    let random = words("_-.+/~", MIN_UNPREFIXED)
        .filter(|word| is_random(&text[word.clone()]) && !is_public(text, word.start))
        .map(|word| word.start..text.len() - text[word.end..].trim_start_matches('=').len());
    let hashes = words("./$=,+", MIN_UNPREFIXED).filter_map(|word| {
        let (_, hash) = HASHES.iter().find_map(|start| text[word.clone()].split_once(start))?;
        (hash.len() >= 20).then_some(hash)
    });
    let keys = text.split("PRIVATE KEY").skip(1).filter_map(key_body);
    prefixed.chain(random).chain(hashes.chain(keys).map(|it| place_of(it, text))).collect()
}

fn starts_token(before: &str, word: &str) -> bool {
    let is_boundary = match before.as_bytes() {
        // An escape in a string or a URL, or the end of a colour.
        [.., b'\\', b'n' | b't'] | [.., b'%', _, _] | [.., b'[' | b';', _, _, b'm'] => true,
        bytes => !bytes.last().is_some_and(u8::is_ascii_alphanumeric),
    };
    // Judging only the start keeps `sk-sk-sk-…` linear.
    let start = &word[..word.len().min(80)];
    // `sk-2024-storefront-web` has words, and `sk-2024-q3-v2-ui-fix` no long run.
    let is_body = |body: &str| match look::longest_run(body) {
        MIN_AFTER_PREFIX.. if body.contains(char::is_numeric) => true,
        run => run >= 9 && body.len() >= MIN_AFTER_PREFIX && look::is_random(body),
    };
    is_boundary
        && look::longest_run(start) >= 9
        && PREFIXES.split(' ').filter_map(|prefix| start.strip_prefix(prefix)).any(is_body)
}

/// Hex and other single-case strings are left alone: nearly all are hashes and ids.
fn is_random(word: &str) -> bool {
    let is_common = |kind: fn(&u8) -> bool| word.bytes().filter(kind).count() * 6 >= word.len();
    let is_path = word.starts_with('/') || (word.contains('/') && word.contains(['.', '_', '-']));
    is_common(u8::is_ascii_uppercase)
        && is_common(u8::is_ascii_lowercase)
        && look::longest_run(word) >= 16
        && !is_path
        && look::is_random(word)
}

/// Whether the word at `start` is marked as a hash, an id, a public key or a certificate.
fn is_public(text: &str, start: usize) -> bool {
    let before = |bytes| &text[text.ceil_char_boundary(start.saturating_sub(bytes))..start];
    let name = look::runs(before(32).trim_end_matches(|c| "\"'\\:=, ".contains(c)), "_").last();
    let parts =
        look::parts(name.unwrap_or_default()).filter(|it| !it.starts_with(char::is_numeric));
    let parts: Vec<&str> = parts.collect();
    let block = before(4096).rsplit_once("-----BEGIN ").map_or("", |(_, block)| block);
    PUBLIC_STARTS.split(' ').any(|known| text[start..].starts_with(known))
        || [";base64,", " h1:"].iter().any(|known| before(32).ends_with(known))
        || (0..parts.len()).any(|first| is_in(PUBLIC_NAMES, &parts[first..].concat()))
        || ["CERTIFICATE", "PUBLIC KEY"].iter().any(|known| block.starts_with(known))
            && !block.contains("-----END ")
}

/// What follows `PRIVATE KEY`, if it is a key, whole or cut off. A mere mention has no body.
fn key_body(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(" BLOCK").strip_prefix("-----")?;
    let is_line = |run: &&str| run.len() >= 12;
    let body = rest.split_once("-----END").map(|(whole, _)| whole).or_else(|| {
        let is_between_lines = |run: &str| run.len() <= 3 || is_in(KEY_HEADERS, run);
        let runs = look::runs(rest, "+/=").take_while(|run| is_line(run) || is_between_lines(run));
        Some(&rest[..place_of(runs.filter(is_line).last()?, rest).end])
    })?;
    look::runs(body, "+/=").filter(is_line).any(look::is_random).then_some(body)
}
