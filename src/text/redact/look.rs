//! What a value looks like, whatever stands beside it.

use super::MARK;

/// What people write where a secret would go.
const STAND_INS: [&str; 13] = [
    "your",
    "xxxx",
    "****",
    "...",
    "changeme",
    "change_me",
    "change-me",
    "placeholder",
    "redacted",
    "replace",
    "${",
    "{{",
    "%s",
];
/// What code, schemas and messages put after the name of a secret.
const KEYWORDS: &str = "true false null none undefined string text bytes boolean number integer \
    varchar required optional missing invalid incorrect wrong expired empty unset hidden value \
    input enabled disabled include inherit omit same-origin default example test todo unknown \
    option argument parameter switch instead";

const EXTENSIONS: [&str; 12] =
    ["pem", "key", "crt", "p12", "jks", "json", "yml", "yaml", "toml", "txt", "env", "age"];

/// The runs of digits and of letters, with camel case taken apart: `get`, `HTTP`, `Code`, `2`.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let run = |from: usize, is_wanted: fn(&u8) -> bool| {
            bytes[from..].iter().take_while(|byte| is_wanted(byte)).count()
        };
        let length = match run(0, u8::is_ascii_uppercase) {
            0 if bytes.first()?.is_ascii_digit() => run(0, u8::is_ascii_digit),
            capitals @ (0 | 1) => capitals + run(capitals, u8::is_ascii_lowercase),
            capitals if bytes.get(capitals).is_some_and(u8::is_ascii_lowercase) => capitals - 1,
            capitals => capitals,
        };
        let part;
        (part, rest) = rest.split_at(length);
        Some(part)
    })
}

/// Whether it could be said aloud.
fn is_word(part: &str) -> bool {
    let among = |letters: &[u8], byte: &u8| letters.contains(&byte.to_ascii_lowercase());
    let bytes = part.as_bytes();
    let vowels = bytes.iter().filter(|byte| among(b"aeiouy", byte)).count();
    let rare = bytes.iter().filter(|byte| among(b"jqxz", byte)).count();
    (3..=20).contains(&bytes.len())
        && vowels * if bytes.len() < 8 { 7 } else { 4 } >= bytes.len()
        && rare <= usize::from(bytes.len() > 3)
        && bytes.split(|byte| among(b"aeiouy", byte)).all(|consonants| consonants.len() <= 4)
}

/// Whether a machine made it up: words make up little of it, or it is long and all short parts.
pub fn is_random(value: &str) -> bool {
    let all: usize = parts(value).map(str::len).sum();
    let in_words: usize = parts(value).filter(|part| is_word(part)).map(str::len).sum();
    let is_choppy = all >= 20 && parts(value).count() * 3 > all;
    all >= 8
        && (in_words * 5 < all * 3 || is_choppy)
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// The length of its longest run of letters and digits.
pub fn longest_run(value: &str) -> usize {
    value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0)
}

/// Whether it mixes letters with digits or symbols, as passwords do and words do not.
pub fn is_mixed(value: &str) -> bool {
    // These make a reference or a pointer of a word.
    let value = value.trim_start_matches(['&', '*']);
    value.contains(char::is_alphabetic)
        && value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*+".contains(c))
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Whether it stands for a secret that is elsewhere, or for none.
pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_enclosed = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')]
        .iter()
        .any(|&(opening, closing)| value.starts_with(opening) && value.ends_with(closing));
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with('(') || name.chars().all(|c| c.is_alphanumeric() || "_:.->".contains(c))
    });
    is_enclosed
        || is_variable
        || value.contains(&MARK[..5])
        || STAND_INS.iter().any(|word| lower.contains(word))
        || KEYWORDS.split(' ').any(|word| word == lower)
}

/// Whether it says where something is: a path or a URL.
pub fn is_location(value: &str) -> bool {
    let is_base64 = || longest_run(value) >= 12 && is_random(value) && !value.contains(['.', '-']);
    let is_file = value.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&end));
    value.contains("://")
        || is_file
        || ["./", "../", "~/", "arn:"].iter().any(|start| value.starts_with(start))
        || (value.starts_with('/') && !is_base64())
}

/// Whether, with no quotes around it, it is a call, an index, a field or a type.
pub fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@', ':', '$']);
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || "_.:?".contains(c);
    let (head, rest) = value.split_at(value.find(|c| !is_in_path(c)).unwrap_or(value.len()));
    let reads_well = parts(head).count() * 3 <= head.len() + 2 && longest_run(head) < 32;
    let is_path = rest.is_empty() && (head.contains("::") || head.contains('.'));
    let is_call = rest.starts_with(['(', '[', '<', '{']) || rest.starts_with("->");
    reads_well && (is_call || (is_path && !is_random(head)))
}
