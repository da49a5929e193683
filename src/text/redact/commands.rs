//! A password that only its place gives away, in a command, a call or a statement.

use memchr::memmem;

use super::place_of;
use super::value::{Look, Value};

type Test = fn(&Value<'_>) -> bool;
const LOGIN: Test = |value| value.is_login();
/// With docker, `-p` gives ports.
const ANY: Test = |value| {
    let is_ports = value.text.contains(':') && !value.text.contains(char::is_alphabetic);
    value.look(true) >= Look::Words && !is_ports
};
const QUOTED: Test = |value| value.quote.is_some() && ANY(value);
const MIXED: Test = |value| value.look(false) >= Look::Mixed;

/// How the programs' names start, and their flags. A blank may follow a flag only where it is shown.
const FLAGS: [(&[&str], &[&str], Test); 8] = [
    (
        &["curl", "http", "smbclient"],
        &["-u ", "-u", "-U ", "--user ", "--user=", "--proxy-user ", "-a ", "--auth "],
        LOGIN,
    ),
    (&["mysql", "mariadb", "7z", "rar", "unrar"], &["-p"], ANY),
    (&["sshpass", "login", "mongo", "mosquitto_"], &["-p ", "-p", "-P "], ANY),
    (&["sqlcmd", "bcp", "zip", "unzip", "ipmitool"], &["-P ", "-P"], ANY),
    (&["redis-cli", "valkey-cli"], &["-a "], ANY),
    (&["ldap", "add-generic-password"], &["-w "], ANY),
    (&["snmp"], &["-c "], MIXED),
    (&["secret"], &["-b ", "--body ", "--value "], ANY),
];
/// Sentences name programs too, as in "start mongo with docker run -p 27017".
const MAX_WORDS_BEFORE_FLAGS: usize = 2;

/// A phrase in lower case, and how many arguments lie between it and the password.
const PHRASES: [(&[&str], usize, Test); 9] = [
    (
        &[
            "identified by ",
            "with password ",
            "encrypted password ",
            "login password ",
            "-securestring ",
        ],
        0,
        QUOTED,
    ),
    (&["bearer "], 0, |value| value.text.len() >= 12 && MIXED(value)),
    (&["net user ", "add_user ", "change_password "], 1, MIXED),
    (&["auth=(", "auth(", "login(", "credential(", "credentials("], 1, |it| {
        QUOTED(it) && MIXED(it)
    }),
    (&["connect(", "connection("], 2, |it| QUOTED(it) && MIXED(it)),
    (&["htpasswd -"], 3, MIXED),
    (&["sqlplus "], 0, |value| value.text.contains('/') && MIXED(value)),
    // A line of .pgpass, and a Telegram bot's token
    (&[":5432:"], 0, |value| value.text.matches(':').count() >= 2),
    (&[":aa"], 0, |value| value.text.len() >= 30 && value.look(false) == Look::Random),
];
/// These read a password that is piped to them.
const READERS: [&str; 4] = ["sudo -S", "chpasswd", "-stdin", "--with-token"];

/// The tails of `text` that start with such a password. `lower` is the same in lower case.
pub fn find<'a>(text: &'a str, lower: &str) -> Vec<&'a str> {
    let mut found = piped(text);
    let mut keep = |tail: Option<&'a str>, test: Test| {
        found.extend(tail.filter(|tail| test(&Value::starting(tail))));
    };
    for (programs, flags, test) in FLAGS {
        if programs.iter().any(|program| text.contains(program)) {
            for tail in flags_of(programs, text) {
                keep(flags.iter().find_map(|flag| tail.strip_prefix(flag)), test);
            }
        }
    }
    for (phrases, skipped, test) in PHRASES {
        for phrase in phrases {
            for at in memmem::find_iter(lower.as_bytes(), phrase) {
                keep(argument(&text[at + phrase.len()..], skipped), test);
            }
        }
    }
    found
}

/// The tails of `text` that start with a flag of one of the `programs`.
fn flags_of<'a>(programs: &[&str], text: &'a str) -> impl Iterator<Item = &'a str> {
    let mut words_left = 0;
    text.split_inclusive([' ', '\t', '\n']).filter(|word| *word != " ").filter_map(move |spaced| {
        let word = spaced.trim_end();
        let is_flag = word.starts_with('-') && words_left > 0;
        let name = word.rsplit(|c| "/\"'`(=:;|&".contains(c)).find(|name| !name.is_empty());
        let is_end = ["|", "&&", ";"].iter().any(|end| word.ends_with(end))
            || (spaced.ends_with('\n') && word != "\\");
        words_left = match name {
            _ if is_end => 0,
            _ if is_flag => usize::MAX,
            Some(name) if programs.iter().any(|start| name.starts_with(start)) => {
                words_left.max(MAX_WORDS_BEFORE_FLAGS + 1)
            }
            _ => words_left.saturating_sub(usize::from(word.starts_with(char::is_alphabetic))),
        };
        is_flag.then(|| &text[place_of(spaced, text).start..])
    })
}

/// The tail of `text` after so many arguments, if they are on one line.
fn argument(text: &str, skipped: usize) -> Option<&str> {
    let line = text[..text.floor_char_boundary(200)].lines().next()?;
    let argument = line.split([' ', ',']).filter(|word| !word.is_empty()).nth(skipped)?;
    Some(&text[place_of(argument, text).start..])
}

/// `echo PASSWORD | sudo -S`
fn piped(text: &str) -> Vec<&str> {
    let commands = text.split("echo ").skip(1).map(|echoed| echoed.trim_start_matches("-n "));
    let is_read = |echoed: &&str| {
        let reader = echoed.lines().next().and_then(|line| line.split('|').nth(1));
        reader.is_some_and(|reader| READERS.iter().any(|it| reader.contains(it)))
    };
    commands.filter(is_read).filter(|echoed| ANY(&Value::starting(echoed))).collect()
}
