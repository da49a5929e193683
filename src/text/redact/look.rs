//! What a value looks like, whatever stands beside it.

use super::is_in;

/// What people write where a secret would go.
const STAND_INS: &str = "your changeme change_me change-me placeholder redacted replace";
/// What is left where a secret was hidden. The last is our own mark, which an excerpt may cut.
const MASKS: [&str; 4] = ["xxxx", "****", "...", "[reda"];
/// Where a template or a format string puts a value.
const SLOTS: [&str; 3] = ["${", "{{", "%s"];
/// What code, schemas and messages put after the name of a secret.
const KEYWORDS: &str = "true false null none undefined string text bytes boolean number integer \
    varchar required optional missing invalid incorrect wrong expired empty unset hidden value \
    input enabled disabled include inherit omit same-origin default example test todo unknown \
    option argument parameter switch instead";
const EXTENSIONS: &str = "pem key crt p12 jks json yml yaml toml txt env age";

/// The runs of ASCII letters, digits and `signs`.
pub fn runs<'a>(text: &'a str, signs: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !signs.contains(c))
}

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
    let is_long_and_choppy = all >= 20 && parts(value).count() * 3 > all;
    all >= 8
        && (in_words * 5 < all * 3 || is_long_and_choppy)
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// The length of its longest run of letters and digits.
pub fn longest_run(value: &str) -> usize {
    runs(value, "").map(str::len).max().unwrap_or(0)
}

/// Whether it mixes letters with digits or symbols, as passwords do and words do not.
pub fn is_mixed(value: &str) -> bool {
    // These make a reference or a pointer of a word.
    let value = value.trim_start_matches(['&', '*']);
    value.contains(char::is_alphabetic)
        && value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*+".contains(c))
}

/// Whether it stands for a secret that is elsewhere, or for none.
pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_enclosed = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')]
        .iter()
        .any(|&(opening, closing)| value.starts_with(opening) && value.ends_with(closing));
    let is_template = is_enclosed || SLOTS.iter().any(|slot| lower.contains(slot));
    // `your-s3-key` and `yourpassword` are stand-ins. `loveyourdog` and `yourself99` are not.
    let (is_plain, is_in_word) = (!is_mixed(value), char::is_alphanumeric);
    let has_word = |word: &str| {
        lower.match_indices(word).any(|(at, _)| {
            !lower[..at].ends_with(is_in_word)
                && (is_plain || !lower[at + word.len()..].starts_with(is_in_word))
        })
    };
    (is_template && !is_scrambled(value))
        || MASKS.iter().any(|mask| lower.contains(mask))
        || STAND_INS.split(' ').any(has_word)
        || is_in(KEYWORDS, value)
}

/// Whether it is `$name` or `$(command)`.
pub fn is_expansion(value: &str) -> bool {
    value.strip_prefix('$').is_some_and(|name| {
        name.starts_with('(') || name.chars().all(|c| c.is_alphanumeric() || "_:.->".contains(c))
    })
}

/// Whether its parts are too short for names that people would write.
fn is_choppy(value: &str) -> bool {
    parts(value).count() * 3 > value.len() + 2
}

/// Whether it is a generator's work, in which any bracket or sign is there by chance.
fn is_scrambled(value: &str) -> bool {
    is_choppy(value) && value.contains(char::is_uppercase) && value.contains(char::is_lowercase)
}

/// Whether it says where something is: a path or a URL.
pub fn is_location(value: &str) -> bool {
    let is_base64 = || longest_run(value) >= 12 && is_random(value) && !value.contains(['.', '-']);
    let is_file = value.rsplit_once('.').is_some_and(|(_, end)| is_in(EXTENSIONS, end));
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
    // `pair.0` is a field, and `Summer.2024` is not.
    let is_number = |field: &str| field.bytes().take_while(u8::is_ascii_digit).count() > 1;
    let reads_well = !is_choppy(head)
        && !is_scrambled(value)
        && longest_run(head) < 32
        && !head.split('.').skip(1).any(is_number);
    let is_path = rest.is_empty() && (head.contains("::") || head.contains('.'));
    let is_call = rest.starts_with(['(', '[', '<', '{']) || rest.starts_with("->");
    reads_well && (is_call || (is_path && !is_random(head)))
}
