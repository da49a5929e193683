//! The status of the real Claude Code in tmux, polled ten times a second.
//!
//! With `--nocapture` each test prints how far the status lagged behind at worst.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

each_release_and_oldest!(
    dialogs_escapes_and_errors_show_without_flicker + old + oldest,
    a_session_stays_busy_for_as_long_as_its_work_goes_on,
    a_session_without_hooks_is_listed_from_its_own_file + oldest,
);

const DIALOG: &str = "Do you want to proceed?";
const QUESTION: &str = "to navigate";
/// Needs permission, and runs until the test makes the file.
const LONG_COMMAND: &str = "sh -c 'touch started; until [ -e finish ]; do sleep 0.1; done'";
/// Longer than anything that the view waits out, so that a late flicker is caught.
const POLLS_HELD: usize = 7;

struct Poller {
    home: Home,
    samples: Arc<Mutex<Vec<(Instant, String)>>>,
    shown: String,
    worst_lag: Duration,
}

impl Poller {
    fn start(home: &Home) -> Self {
        until("an idle session", || summary(home) == "idle");
        let samples = Arc::new(Mutex::new(Vec::new()));
        let (sink, polled) = (Arc::downgrade(&samples), home.clone());
        thread::spawn(move || {
            while let Some(sink) = sink.upgrade() {
                let next = Instant::now() + Duration::from_millis(100);
                let state = summary(&polled);
                sink.lock().unwrap().push((Instant::now(), state));
                thread::sleep(next.saturating_duration_since(Instant::now()));
            }
        });
        Self { home: home.clone(), samples, shown: "idle".into(), worst_lag: Duration::ZERO }
    }

    /// The state goes straight to `next`, and stays there.
    #[track_caller]
    fn expect(&mut self, next: &str) {
        self.expect_via(&[], next);
    }

    /// As [`Self::expect`], by way of states that may be too short to be seen.
    #[track_caller]
    fn expect_via(&mut self, between: &[&str], next: &str) {
        let called = Instant::now();
        let samples = until_some(&format!("{next:?} after {:?}", self.shown), || {
            let mut samples = self.samples.lock().unwrap();
            let held = samples.iter().rev().take_while(|(at, state)| *at > called && state == next);
            (held.count() >= POLLS_HELD).then(|| std::mem::take(&mut *samples))
        });
        let mut seen: Vec<&str> = samples.iter().map(|(_, state)| state.as_str()).collect();
        seen.dedup();
        let mut allowed = [&[self.shown.as_str()], between, &[next]].concat().into_iter();
        assert!(seen.iter().all(|state| allowed.any(|it| it == *state)), "flicker: {seen:?}");

        let (arrived, _) = samples.iter().rev().take_while(|(_, it)| it == next).last().unwrap();
        self.worst_lag = self.worst_lag.max(arrived.saturating_duration_since(called));
        self.shown = next.into();
    }

    fn session(&self) -> Value {
        self.home.json(&["status"])["sessions"][0].clone()
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        eprintln!("worst lag: {:?}", self.worst_lag);
    }
}

/// The state of the channel, with what its one session waits for.
fn summary(home: &Home) -> String {
    let view = home.json(&["status"]);
    let state = view["channels"]["work"]["state"].as_str();
    match (view["sessions"].as_array().unwrap().as_slice(), state) {
        ([], None) => "gone".into(),
        ([session], Some("waiting")) => session["detail"].as_str().unwrap().into(),
        ([_], Some(state)) => state.into(),
        _ => view.to_string(),
    }
}

/// An Esc can leave earlier prompts in the same request, so the last word counts.
fn last_of<'a>(words: &[&'a str], request: &Request) -> Option<&'a str> {
    let said = request.said();
    let found = words.iter().filter_map(|word| Some((said.rfind(word)?, *word)));
    found.max().map(|(_, word)| word)
}

fn question() -> Answer {
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": label }));
    let question = json!({ "question": "Which colour?", "header": "Pick", "options": options, "multiSelect": false });
    Answer::tool("AskUserQuestion", json!({ "questions": [question] }))
}

fn answer_dialog(terminal: &Terminal, text: &str, key: &str) {
    terminal.press(&[key]);
    until("the dialog to close", || !terminal.shows(text));
}

fn dialogs_escapes_and_errors_show_without_flicker(release: Release) {
    let lab = Lab::installed(release, |request| {
        match last_of(&["PONDER", "RUN IT", "ASK ME", "FAIL NOW"], request) {
            Some("PONDER") => Answer::text("never said").held(&Gate::new()),
            Some("RUN IT") => Answer::bash(LONG_COMMAND),
            Some("ASK ME") => question(),
            Some(_) => Answer::error(429),
            None => Answer::text("that is all").cached(250_000, "1h"),
        }
    });
    let terminal = lab.terminal(&[]);
    let mut status = Poller::start(&lab);
    let ask = |status: &mut Poller, prompt, shown, state| {
        terminal.submit(prompt);
        terminal.wait_for(shown);
        status.expect_via(&["busy"], state);
    };

    terminal.submit("PONDER");
    lab.model.request(1);
    status.expect("busy");
    terminal.interrupt();
    status.expect("idle");

    ask(&mut status, "RUN IT", DIALOG, "permission");
    answer_dialog(&terminal, DIALOG, "Escape");
    status.expect_via(&["busy"], "idle");

    ask(&mut status, "RUN IT", DIALOG, "permission");
    answer_dialog(&terminal, DIALOG, "Enter");
    status.expect("busy");
    until("the approved command to run", || lab.project().join("started").exists());
    terminal.interrupt();
    status.expect("idle");

    ask(&mut status, "ASK ME", QUESTION, "question");
    answer_dialog(&terminal, QUESTION, "Escape");
    status.expect_via(&["busy"], "idle");

    ask(&mut status, "FAIL NOW", "429", "api_error");
    assert_eq!(status.session()["error"], "rate_limit");

    ask(&mut status, "ASK ME", QUESTION, "question");
    answer_dialog(&terminal, QUESTION, "Enter");
    terminal.wait_for("that is all");
    // That release's own file calls the question a permission prompt, and lags behind the answer.
    let lag: &[&str] = if release == Release::OLDEST { &["permission"] } else { &[] };
    status.expect_via(&[lag, &["busy"]].concat(), "idle");
    let before = status.session();
    assert_eq!(before["source"], "hook");
    assert_eq!(
        before["context_percent"],
        if release == Release::NEW { json!(25) } else { json!(null) }
    );
    assert!(before["cache_expires_at"].is_string(), "{before}");

    terminal.submit("/clear");
    until("the next session", || status.session()["session_id"] != before["session_id"]);
    status.expect("idle");

    terminal.submit("PONDER");
    status.expect("busy");
    terminal.kill();
    status.expect("gone");
}

fn a_session_stays_busy_for_as_long_as_its_work_goes_on(release: Release) {
    let gates = [(); 5].map(|()| Gate::new());
    let [last_round, compaction, after_compaction, subagent, result] = gates.clone();
    let summarizing = compaction.clone();
    let mut lab = Lab::installed(release, move |request| {
        let [last_round, _, after_compaction, subagent, result] = &gates;
        let errand = json!({ "description": "look", "prompt": "SIDE JOB", "subagent_type": "general-purpose", "run_in_background": true });
        let is_subagent = !request.conversation().contains("DELEGATE");
        match (request.number, request.said()) {
            (1..=3, _) => Answer::text("one more round"),
            (4, _) => Answer::text("the last round").held(last_round),
            (5, _) => Answer::bash("ls").usage(json!({ "input_tokens": 995_000 })),
            (6, _) => Answer::text("compacted").held(after_compaction),
            (7, _) => Answer::tool("Agent", errand),
            _ if is_subagent && request.follows_tool() => Answer::text("side job done"),
            _ if is_subagent => Answer::bash(LONG_COMMAND).held(subagent),
            (_, said) if said.contains("<task-notification>") => Answer::text("noted").held(result),
            _ => Answer::text("waiting for it"),
        }
    });
    lab.set_env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
    lab.model.on(Kind::Compaction, move |_| {
        Answer::text("<summary>so far</summary>").held(&summarizing)
    });
    let terminal = lab.terminal(&[]);
    let mut status = Poller::start(&lab);

    terminal.submit("[[CC_LOOP name=tidy rounds=4]] go");
    last_round.reached();
    status.expect("busy");
    assert_eq!(status.session()["loop"]["round"], 4);
    last_round.open();
    terminal.wait_for("ended (done)");
    status.expect("idle");

    terminal.submit("fill the context");
    compaction.reached();
    status.expect("busy");
    assert_eq!(status.session()["detail"], "compacting");
    compaction.open();
    after_compaction.reached();
    status.expect("busy");
    after_compaction.open();
    status.expect("idle");

    terminal.submit("DELEGATE");
    terminal.wait_for("waiting for it");
    until("the turn to end", || status.session()["detail"] == "subagent");
    status.expect("busy");
    assert_eq!(status.session()["background"][0]["kind"], "subagent");
    subagent.open();
    terminal.wait_for(DIALOG);
    status.expect("permission");
    answer_dialog(&terminal, DIALOG, "Enter");
    status.expect("busy");
    lab.project_file("finish", "");
    result.reached();
    status.expect("busy");
    result.open();
    terminal.wait_for("noted");
    status.expect("idle");
}

fn a_session_without_hooks_is_listed_from_its_own_file(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::new(release, move |_| Answer::text("hello").held(&held).cached(250_000, "1h"));
    let line = json!({ "statusLine": { "type": "command", "command": "claude-hooks statusline", "refreshInterval": 1 } });
    write(lab.claude_dir().join("settings.json"), line.to_string());
    let terminal = lab.terminal(&[]);
    let mut status = Poller::start(&lab);
    terminal.submit("hi");
    gate.reached();
    status.expect("busy");
    assert_eq!(status.session()["source"], "inferred");
    assert!(claude_hooks::pure::shows_spinner(&terminal.screen()));
    gate.open();
    status.expect("idle");
    assert!(!claude_hooks::pure::shows_spinner(&terminal.screen()));
    terminal.wait_for("context 25% · cache 5");
}
