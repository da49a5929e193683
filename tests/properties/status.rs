//! What the status reads from outside, and the state machine under any order of events.

use claude_hooks::pure::state::{Ending, Pause};
use claude_hooks::pure::{
    Activity, Address, Event, Process, Reply, SessionFile, SessionState, Turn, shows_spinner,
    status_line,
};
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use strum::VariantArray;

const EVENTS: &str = "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
    Notification SubagentStop Stop StopFailure Interrupt PreCompact PostCompact";

fn any_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        select(vec![json!(null), json!([]), json!("busy"), json!("waiting"), json!("7"), json!(7)]),
        any::<u64>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        ".{0,8}".prop_map(Value::from),
    ]
}

fn event(name: &str, agent: Option<&str>, turn: u8, tasks: &Value) -> Event {
    let fields = json!({
        "hook_event_name": name, "session_id": "a", "cwd": "/", "agent_id": agent, "tool_name": "Bash",
        "prompt_id": turn.to_string(), "notification_type": "permission_prompt", "background_tasks": tasks,
    });
    Event::parse(fields.to_string().as_bytes()).unwrap().unwrap()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn after_any_events_a_dialog_waits_a_stop_is_idle_and_tool_calls_change_nothing(
        history in vec((select(EVENTS.split_whitespace().collect::<Vec<_>>()), select(vec![None, None, Some("x"), Some("y")]), 0..3u8), 0..30),
    ) {
        let (mut activity, mut turn, mut clock) = (Activity::default(), Turn::default(), 0);
        let mut take = |event: Event| {
            clock += 1;
            let position = turn.observe(&event);
            activity.observe((&event, b"{}"), position, &Reply::default(), Timestamp::from_second(clock).unwrap());
            turn.settle(&event, &Reply::default());
            activity.clone()
        };
        for (name, agent, turn) in history {
            let state = take(event(name, agent, turn, &json!([{ "id": "x", "type": "subagent" }]))).phase().state;
            prop_assert!(name != "PermissionRequest" || state == SessionState::Waiting);
        }
        let mut next = |name| take(event(name, None, 9, &json!([])));
        let working = next("UserPromptSubmit");
        prop_assert_eq!(working.phase().state, SessionState::Busy);
        prop_assert_eq!(&next("PreToolUse"), &working);
        prop_assert_eq!(&next("PostToolUse"), &working);
        prop_assert_eq!(next("Stop").phase().state, SessionState::Idle);
    }

    #[test]
    fn a_session_file_counts_only_for_the_process_that_wrote_it(values in vec(any_value(), 4)) {
        let json = json!({ "sessionId": "a", "procStart": values[0], "status": values[1], "waitingFor": values[2], "statusUpdatedAt": values[3] });
        let file = SessionFile::parse(json.to_string().as_bytes(), Process { pid: 1, start: 7, boot: String::new(), namespace: None });
        prop_assert_eq!(file.is_some(), values[0] == 7 || values[0] == "7");
    }

    #[test]
    fn a_status_lines_context_is_a_percentage(values in vec(any_value(), 3)) {
        let window = json!({ "context_window_size": values[0], "current_usage": { "input_tokens": values[1] } });
        let json = json!({ "context_window": window, "prompt_cache": { "expires_at": values[2] } });
        prop_assert!(status_line::Input::read(json.to_string().as_bytes()).unwrap().context_percent <= Some(100));
    }

    #[test]
    fn a_spinner_is_seen_only_at_the_start_of_a_line(frame in "[·✢✳✶✻✽*]", verb in "[A-Za-zé ]{1,12}", noise in "[a-z❯─ \n]{0,15}") {
        let (spinner, finished) = (format!("{frame} {verb}… (3s)"), format!("{frame} {verb} for 3s"));
        let shows = |line: &str| shows_spinner(&[&noise, line, &noise].join("\n"));
        prop_assert_eq!([shows(&spinner), shows(&format!("> {spinner}")), shows(&finished)], [true, false, false]);
    }

    #[test]
    fn an_address_is_a_path_or_reads_back_the_same(socket: std::net::SocketAddrV4, rest in ".{0,12}") {
        prop_assert_eq!(socket.to_string().parse(), Ok(Address::Tcp(socket.into())));
        let path = format!("/{rest}");
        prop_assert_eq!(path.parse(), Ok(Address::Unix(path.into())));
    }
}

/// The compiler cannot tell that the page's script lacks one.
#[test]
fn the_page_has_words_for_every_reason() {
    let words = include_str!("../../src/serve/page/words.js");
    let pauses = Pause::VARIANTS.iter().map(<&str>::from);
    for reason in pauses.chain(Ending::VARIANTS.iter().map(<&str>::from)) {
        assert!(words.contains(&format!("\n  {reason}: [")), "{reason}");
    }
}
