//! What holds for any input to each parser. The property tests and the fuzzers both check these.

use std::io::Write;

use claude_hooks::pure::syntax::marker::{self, Marker};
use claude_hooks::pure::syntax::{self, Request};
use claude_hooks::pure::transcript::{self, Usage};
use claude_hooks::pure::{Bookmark, Event, Spec, Tail, duration, prompt_queue};

fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The settings of `spec` that are set, each with its value in quotes.
fn settings(spec: &Spec) -> impl Iterator<Item = (&'static str, String)> {
    let seconds = |seconds: u64| format!("{seconds}s");
    [
        ("name", spec.name.clone()),
        ("criteria", spec.criteria.clone()),
        ("check", spec.check.clone()),
        ("goal", spec.goal.clone()),
        ("plan", spec.plan.clone()),
        ("protect_tests", spec.protect_tests.then(|| "true".into())),
        ("max", spec.max.map(|max| max.to_string())),
        ("rounds", spec.rounds.map(|rounds| rounds.to_string())),
        ("min", spec.min_seconds.map(seconds)),
        ("deadline", spec.deadline_seconds.map(seconds)),
        ("deadline", spec.deadline_time.map(|time| time.strftime("%H:%M").to_string())),
        ("budget", spec.budget.map(|tokens| tokens.to_string())),
        ("reserve", spec.reserve.map(|percent| format!("{percent}%"))),
        ("away", spec.away.then(|| "true".into())),
        ("confirm_model", spec.confirm_model.clone()),
        ("confirm_reasoning_effort", spec.confirm_reasoning_effort.map(|it| it.word().into())),
    ]
    .into_iter()
    .chain(spec.protect.clone().into_iter().map(|glob| ("protect", Some(glob))))
    .filter_map(|(key, value)| Some((key, quoted(&value?))))
}

/// The loop that `prompt` starts. A refusal must be short and fit for a terminal.
pub fn started_by(prompt: &str) -> Option<Spec> {
    match syntax::parse(prompt)?.1.map(|parsed| parsed.request) {
        Ok(Request::Start(spec)) => Some(*spec),
        Ok(_) => None,
        Err(invalid) => {
            let why = invalid.to_string();
            assert!(why.len() < 400 && !why.contains(char::is_control), "{why:?}");
            None
        }
    }
}

/// What a header starts, its tidy spelling starts too.
pub fn header(rest: &str) {
    let Some(spec) = started_by(&format!("[[CC_LOOP {rest}")) else { return };
    let attributes: String =
        settings(&spec).map(|(key, value)| format!(" {key}={value}")).collect();
    assert_eq!(started_by(&format!("[[CC_LOOP{attributes}]]\n{}", spec.task)), Some(spec));
}

/// Likewise for `/persist`. No option is left in the task unless it is quoted, and with no option
/// the task is all that was typed.
pub fn slash(rest: &str) {
    let Some(spec) = started_by(&format!("/persist {rest}")) else { return };
    let may_hide_options = rest.contains(['"', '\'', '`', '“', '‘'])
        || rest.split_whitespace().any(|word| word == "--");
    let is_option =
        |word: &str| ["--max", "--check", "--budget", "--plan", "--away"].contains(&word);
    assert!(may_hide_options || !spec.task.split_whitespace().any(is_option), "{spec:?}");
    let options: String = settings(&spec).map(|(key, value)| format!(" --{key}={value}")).collect();
    // A switch that is set to false leaves no trace.
    if options.is_empty() && !rest.trim_start().starts_with("--") && !rest.contains('=') {
        assert_eq!(spec.task.trim(), rest.trim());
    }
    assert_eq!(started_by(&format!("/persist{options} --\n{}", spec.task)), Some(spec));
}

/// A duration is in range, and what is shown of it reads back, a little shorter at most.
pub fn duration(text: &str) {
    let Ok(parsed) = duration::parse(text) else { return };
    assert!((1..=365 * 86_400).contains(&parsed.as_secs()));
    assert_eq!(duration::parse(&text.to_ascii_uppercase()), Ok(parsed));
    let shown = duration::parse(&duration::show(parsed)).unwrap();
    assert!(shown <= parsed && parsed - shown <= parsed / 24);
}

/// Taking a marker out adds nothing. Only the last line claims for certain, nothing counts in a
/// fence, and a call for help outweighs a claim.
pub fn marker(message: &str) {
    let (text, found) = marker::split(message);
    let mut original = message.chars();
    assert!(text.chars().all(|kept| original.any(|c| c == kept)));
    assert!(found > Some(Marker::InCode) || text == message);

    let decides = |message: String| marker::split(&message).1;
    assert_ne!(decides(format!("{message}\nHold on.")), Some(Marker::Done));
    let fence = "~".repeat(message.len() + 3);
    let fenced = format!("{fence}\n{message}\n{fence}");
    assert_eq!(decides(fenced.clone()), found.map(|_| Marker::InCode));
    assert_eq!(decides(format!("{fenced}\n[[LOOP_DONE]]")), Some(Marker::Done));
    let with_call = decides(format!("Help: [[LOOP_BLOCKED why]]\n{message}"));
    assert!(matches!(with_call, Some(Marker::Blocked(_))));
}

/// Reading backwards gives the lines that reading forwards does, and a half-written
/// last line changes nothing.
pub fn transcript(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let lines = |reach| Tail::open(file.path(), reach).unwrap().filter(|line| !line.is_empty());
    let expected: Vec<_> =
        bytes.rsplit(|&byte| byte == b'\n').filter(|line| !line.is_empty()).collect();
    assert!(lines(u64::MAX).eq(expected.iter().copied()));
    assert!(lines(bytes.len() as u64 / 2).zip(&expected).all(|(line, whole)| line == *whole));

    let read = |path: &std::path::Path| {
        let usage = Usage::read(path);
        let derived = usage.map(|usage| (usage.cache_expires_at(), usage.percent_of(1)));
        (
            usage,
            derived,
            transcript::final_error(path),
            prompt_queue::changes(path, Default::default()),
        )
    };
    let whole = read(file.path());
    let bookmark = Bookmark::at_end_of(file.path()).unwrap();
    file.write_all(b"\n{\"type\":\"assistant\",\"message\":{\"usage\":{\"input_tokens\":9")
        .unwrap();
    assert_eq!(read(file.path()), whole);
    assert_eq!(bookmark.went_back_before(Default::default(), file.path()), None);
}

/// An event that is accepted names a session that is safe as a folder.
pub fn event(bytes: &[u8]) {
    if let Ok(Some(event)) = Event::parse(bytes) {
        let mut parts = std::path::Path::new(event.session_id.as_str()).components();
        assert!(matches!(
            (parts.next(), parts.next()),
            (Some(std::path::Component::Normal(_)), None)
        ));
    }
}
