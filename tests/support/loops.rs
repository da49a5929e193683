//! What the tests of loops ask of a home.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Home, Session, assert_contains, read, until_some};

pub const FINISHED_WORK: &str = "<task-notification>\n<task-id>1</task-id>\n</task-notification>";

impl Home {
    /// A session in which `prompt` has started a loop.
    #[track_caller]
    pub fn looping(&self, prompt: &str) -> Session {
        let session = self.session();
        assert_contains(session.prompt(prompt).message(), "started");
        session
    }

    /// The time from the last entry of the log to this field of the loop, in whole seconds.
    #[track_caller]
    pub fn seconds_to(&self, field: &str) -> Option<i64> {
        let time = |value: &Value| value.as_str()?.parse::<jiff::Timestamp>().ok();
        let last = self.last_loop();
        Some(time(&last[field])?.duration_since(time(&last["updated_at"])?).as_secs())
    }

    /// The loop that was started last, as `loop status` shows it.
    #[track_caller]
    pub fn last_loop(&self) -> Value {
        let loops = self.json(&["loop", "status", "--all"]);
        loops.as_array().unwrap().last().cloned().unwrap_or_default()
    }

    /// `active`, or the state and its reason, as in `paused stalled`.
    #[track_caller]
    pub fn loop_state(&self) -> String {
        let last = self.last_loop();
        words([&last["state"], &last["reason"]])
    }

    #[track_caller]
    pub fn loop_log(&self) -> Vec<Value> {
        let id = self.last_loop()["id"].as_str().unwrap().to_owned();
        self.json(&["loop", "log", &id]).as_array().unwrap().clone()
    }

    /// The folder of the loop that was started last.
    #[track_caller]
    pub fn loop_folder(&self) -> PathBuf {
        self.state().join("loops").join(self.last_loop()["id"].as_str().unwrap())
    }

    /// The decisions in its log, each with its reason if it has one. A replay's runs are left out.
    #[track_caller]
    pub fn loop_decisions(&self) -> Vec<String> {
        let entries = self.loop_log().into_iter().filter(|entry| entry["decision"] != "replay");
        entries.map(|entry| words([&entry["decision"], &entry["reason"]])).collect()
    }

    /// The details of the entries with this decision.
    #[track_caller]
    pub fn loop_details(&self, decision: &str) -> Vec<String> {
        let entries = self.loop_log().into_iter().filter(|entry| entry["decision"] == decision);
        entries.map(|entry| entry["detail"].as_str().unwrap_or_default().into()).collect()
    }

    /// Dates each loop's start and each session's last activity `seconds` ago.
    pub fn age_records(&self, seconds: i64) {
        let then = seconds_ago(seconds);
        let edit = format!(r#"s/"(started|updated|active)_at":"[^"]*"/"\1_at":"{then}"/g"#);
        self.sh(&format!(
            "cd {}; find loops/*/loop.json live -type f | xargs sed -Ei '{edit}'",
            self.state().display()
        ));
    }

    /// Waits for a script to write a pid into this file in the project.
    #[track_caller]
    pub fn pid_in(&self, name: &str) -> u32 {
        let file = self.project().join(name);
        until_some(name, || file.exists().then(|| read(&file).trim().parse().ok())?)
    }
}

fn words(values: [&Value; 2]) -> String {
    values.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

pub fn verdict(completed: bool, reason: &str) -> Value {
    json!({
        "completed": completed,
        "confidence": 0.9,
        "reason": reason,
        "missing_work": if completed { json!([]) } else { json!(["the error path"]) },
        "next_round_guidance": if completed { "" } else { "start with lexer.rs" },
    })
}

/// A transcript's line for an answer, `age` seconds ago, that wrote to a `1h` or `5m` cache.
pub fn answer_line(tokens: u64, lifetime: &str, age: i64) -> Value {
    let at = seconds_ago(age);
    let written = json!({ format!("ephemeral_{lifetime}_input_tokens"): tokens });
    let usage = json!({ "cache_creation_input_tokens": tokens, "cache_creation": written });
    json!({ "type": "assistant", "isSidechain": false, "timestamp": at, "message": { "usage": usage } })
}

/// A transcript's line, written now, for a part of the answer `id`.
pub fn usage_line(id: &str, usage: Value) -> Value {
    json!({ "type": "assistant", "timestamp": jiff::Timestamp::now(), "message": { "id": id, "usage": usage } })
}

fn seconds_ago(seconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - seconds).unwrap()
}
