//! `pre_loop_continue`: a command whose output joins each continuation.

use std::time::Instant;

use serde_json::{Value, json};

use super::job::Job;
use super::record::Entry;
use super::template::MAX_VALUE_BYTES;
use super::view::View;
use crate::config::value::Folder;
use crate::sys::child::Keep;
use crate::sys::clock;
use crate::text;

/// Its output, or why it has none. `continuation` is what the agent would be told without it.
pub fn run(job: &mut Job<'_>, continuation: &str) -> Result<String, String> {
    let started = Instant::now();
    let result = output(job, continuation);
    let outcome = if result.is_ok() { "passed" } else { "failed" };
    let detail = result.as_ref().err().map(String::as_str);
    job.record(Entry::new("pre_loop_continue", Some(outcome), detail), started);
    result.map_err(|why| format!("pre_loop_continue {why}"))
}

fn output(job: &Job<'_>, continuation: &str) -> Result<String, String> {
    let settings = job.settings;
    let mut input = input(job, continuation);
    let whole = input.to_string();
    let (_scratch, input_file) = job.scratch_file("input.json", &whole)?;
    if whole.len() > MAX_VALUE_BYTES {
        shorten(&mut input);
        input["truncated"] = true.into();
    }
    let placeholders = job.placeholders(
        "CC_LOOP_PRE_LOOP_",
        vec![
            ("INPUT_JSON", input.to_string()),
            ("INPUT_FILE", input_file.display().to_string()),
            ("CONTINUATION_REASON", continuation.into()),
        ],
    );
    let mut command = placeholders.command(&settings.pre_loop_command)?;
    command.current_dir(match settings.pre_loop_cwd {
        Folder::SessionCwd => &job.event.cwd,
        Folder::WorkspaceRoot => &job.root,
    });
    let keep = Keep::Start(settings.pre_loop_output_bytes.0 as usize);
    let finished = job.ask(command, &whole, settings.pre_loop_timeout.0, keep)?;
    if !finished.succeeded() {
        return Err(finished.failure());
    }
    Ok(finished.stdout_text() + if finished.cut { "\n[cut]" } else { "" })
}

/// The fields are cc-loop's.
fn input(job: &Job<'_>, continuation: &str) -> Value {
    let (it, now) = (job.it, clock::now());
    json!({
        "event_name": "pre_loop_continue",
        "session_id": it.session_id,
        "cwd": job.event.cwd.to_string_lossy(),
        "workspace_root": job.root.to_string_lossy(),
        "loop": View::of(it),
        "stop": {
            "transcript_path": job.event.transcript.as_ref().map(|path| path.to_string_lossy()),
            "last_assistant_message": job.message,
        },
        "continuation_reason": continuation,
        "remaining_seconds": it.spec.min_seconds.map(|_| it.time_left(now).as_secs()),
        "aggressive": it.nudged,
        "continuing_at": now,
    })
}

/// Cuts long strings, so that the JSON fits in an argument and is still JSON.
fn shorten(value: &mut Value) {
    match value {
        Value::String(long) => *long = text::clip(long, 2000).into(),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
