//! Checks the law of the parser that `PARSER` names. `fuzz/run` starts it.

#![no_main]

#[path = "../tests/properties/laws.rs"]
mod laws;

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "header" => laws::header(&text),
        "slash" => laws::slash(&text),
        "duration" => laws::duration(&text),
        "marker" => laws::marker(&text),
        "transcript" => laws::transcript(bytes),
        "event" => laws::event(bytes),
        other => panic!("no parser is named {other:?}"),
    }
});
