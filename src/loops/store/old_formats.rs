//! The records of earlier releases. Each step rewrites the JSON of one format as that of the next,
//! so a step that has been released never has to change.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::claude::SessionId;
use crate::loops::history::{Happening, HistoryEntry, RetryCause};
use crate::loops::{Loop, LoopId, Pause};
use crate::sys::clock::Timestamp;
use crate::sys::record::{Unparsed, Unreadable};

/// A record's fields. One that it lacks is null.
#[derive(Deserialize)]
struct Fields(Map<String, Value>);

impl Fields {
    fn take(&mut self, name: &str) -> Value {
        self.0.remove(name).unwrap_or_default()
    }

    fn take_flag(&mut self, name: &str) -> bool {
        self.take(name) == true
    }

    fn take_or(&mut self, name: &str, default: Value) -> Value {
        self.0.remove(name).unwrap_or(default)
    }

    fn add(&mut self, fields: Value) {
        if let Value::Object(fields) = fields {
            self.0.extend(fields);
        }
    }
}

/// Format 1 had no id, and its history was part of the record.
pub fn from_format_1(file: &Unparsed<'_>) -> Result<(Loop, Vec<HistoryEntry>), Unreadable> {
    #[derive(Deserialize)]
    struct Typed {
        session_id: SessionId,
        started_at: Timestamp,
        log: Vec<HistoryEntry>,
    }
    let Typed { session_id, started_at, log } = file.parse_as()?;
    let mut old: Fields = file.parse_as()?;
    let briefed_at = old.take_flag("attached").then_some(started_at);
    let reason = old.0.get("status").and_then(|status| status["reason"].as_str());
    // It did not note whether a person has spoken since, so the limit has to hold.
    let is_at_limit = matches!(reason, Some("max" | "deadline"));
    let deadline_seconds = old.0.get("spec").and_then(|spec| spec.get("deadline_seconds")).cloned();
    old.0.retain(|name, _| name != "log" && name != "baseline");
    old.add(json!({
        "id": LoopId::of_format_1(&session_id, started_at),
        "briefed_at": briefed_at,
        "deadline_seconds": deadline_seconds,
        "sequel": if is_at_limit { "none" } else { "any" },
    }));
    Ok((file.convert(format_2_to_3(old))?, log))
}

pub fn from_format_2(file: &Unparsed<'_>) -> Result<Loop, Unreadable> {
    file.convert(format_2_to_3(file.parse_as()?))
}

fn format_2_to_3(mut old: Fields) -> Value {
    let earlier_contexts = old.take_or("earlier_contexts", json!([]));
    let driver = match old.take_flag("is_from_run") || earlier_contexts != json!([]) {
        true => json!({ "run": { "earlier_contexts": earlier_contexts } }),
        false => json!("session"),
    };
    let mut limits = json!({
        "max": old.take("max"),
        "deadline_seconds": old.take("deadline_seconds"),
        "budget": old.take("budget"),
        "away": old.take_flag("away"),
    });
    if let Some(configured) = old.0.remove("configured") {
        limits["configured"] = configured;
    }
    let mut evidence = old.take_or("evidence", json!({}));
    if let Some(evidence) = evidence.as_object_mut() {
        evidence.remove("first_commit");
        evidence.remove("asked_about");
        evidence.insert("last_message".into(), old.take("last_message"));
    }
    let new = json!({
        "state": state_of_format_2(&mut old),
        "driver": driver,
        "limits": limits,
        "evidence": evidence,
        "stall": {
            "rounds": old.take_or("idle_rounds", json!(0)),
            "slow_rounds": old.take_or("slow_idle_rounds", json!(0)),
            "waits": old.take_or("idle_waits", json!(0)),
            "is_nudged": old.take_flag("nudged"),
            "was_lifted": old.take_flag("was_revived"),
        },
        "caveats": old.take_or("caveats", json!([])),
        "spending": old.take_or("spending", json!({})),
        "waits_in_round": old.take_or("waits_in_round", json!(0)),
    });
    old.add(new);
    old.0.into()
}

fn state_of_format_2(old: &mut Fields) -> Value {
    let (status, detail, sequel) = (old.take("status"), old.take("detail"), old.take("sequel"));
    let (wake, worker) = (old.take("wake"), old.take("worker"));
    let [is_claimed, awaits_context, was_cut_short, is_unanswered] =
        ["claimed", "awaits_context", "was_cut_short", "is_unanswered"]
            .map(|name| old.take_flag(name));
    let halt = json!({
        "causes": if detail.is_null() { json!([]) } else { json!([{ "quote": detail }]) },
        "is_announced": old.take_flag("announced"),
        "owes_notice": old.take_flag("owes_notice"),
        "is_answered": !is_unanswered && (sequel.is_null() || sequel == "any"),
    });
    let phase = match wake["purpose"].get("look") {
        _ if !worker.is_null() => json!({ "running_commands": worker }),
        _ if awaits_context => json!("between_contexts"),
        Some(awaited) => json!({ "waiting": [awaited, wake] }),
        None if wake["purpose"] == "resume" => json!({ "resumed": wake }),
        None => json!("working"),
    };
    match status["state"].as_str() {
        Some("active") => json!({ "active": { "phase": phase, "is_claimed": is_claimed } }),
        Some("paused") => json!({ "paused": {
            "reason": status["reason"], "halt": halt, "retry": wake, "killed_commands": was_cut_short,
        } }),
        _ => json!({ "ended": {
            "reason": status["reason"], "halt": halt, "allows_successor": sequel == "remainder",
        } }),
    }
}

/// A history is never rewritten. In format 2 a retry's cause showed only in the details.
pub fn complete_entry(entry: &mut HistoryEntry, previous: Option<&HistoryEntry>) {
    let Happening::Retry { cause: cause @ None, .. } = &mut entry.happening else { return };
    *cause = match previous.map(|pause| (&pause.happening, &pause.detail)) {
        _ if entry.detail.is_some() => Some(RetryCause::UsageLimit),
        Some((Happening::Paused { reason: Pause::ReviewFailed }, _)) => Some(RetryCause::Reviewer),
        Some((_, Some(code))) => Some(RetryCause::ApiError(code.to_string())),
        _ => None,
    };
}
