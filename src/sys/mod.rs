//! Files, processes, clocks and the log. Every Linux-only call is in this folder.

pub mod awake;
pub mod child;
pub mod clock;
pub mod descriptors;
pub mod file;
pub mod folder_watch;
pub mod git;
pub mod keeper;
pub mod local_socket;
pub mod lock;
pub mod log;
pub mod paths;
pub mod private_view;
pub mod process;
pub mod record;
pub mod signals;
pub mod stdin;
pub mod stored_path;
pub mod tail;
pub mod terminal;
pub mod user;
pub mod wait;
pub mod watchdog;

/// A variable's value; an empty one counts as unset.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether a variable is set to one of the usual spellings of "yes".
pub fn flag(name: &str) -> bool {
    var(name).and_then(|value| yes_or_no(&value)) == Some(true)
}

pub fn yes_or_no(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
