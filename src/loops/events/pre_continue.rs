//! `pre_loop_continue`: a command whose output joins each continuation.

use std::time::Instant;

use serde_json::{Value, json};

use crate::claude::hooks::event::Event;
use crate::config::value::Folder;
use crate::loops::Loop;
use crate::loops::history::CommandOutcome;
use crate::loops::view::LoopView;
use crate::proof::template::MAX_VALUE_BYTES;
use crate::proof::{CommandRun, Failure, Job};
use crate::sys::child::Keep;
use crate::sys::clock;
use crate::text;

/// `continuation` is what the agent would be told without it.
pub fn run(
    job: &Job<'_>,
    current: &Loop,
    stop: &Event,
    continuation: &str,
) -> (Result<String, Failure>, CommandRun<CommandOutcome>) {
    let started = Instant::now();
    let result = output(job, input(job, current, stop, continuation), continuation);
    let outcome = if result.is_ok() { CommandOutcome::Passed } else { CommandOutcome::Failed };
    let detail = result.as_ref().err().map(Failure::to_string);
    (result, CommandRun::since(started, outcome, detail))
}

fn output(job: &Job<'_>, mut input: Value, continuation: &str) -> Result<String, Failure> {
    let settings = job.settings;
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
        Folder::SessionCwd => job.cwd,
        Folder::WorkspaceRoot => &job.root,
    });
    let keep = Keep::Start(settings.pre_loop_output_bytes.0 as usize);
    let finished = job.ask(command, &whole, settings.pre_loop_timeout.0, keep)?;
    if !finished.succeeded() {
        return Err(Failure::of(&finished));
    }
    Ok(finished.stdout_text() + if finished.cut { "\n[cut]" } else { "" })
}

/// The fields are cc-loop's.
fn input(job: &Job<'_>, current: &Loop, stop: &Event, continuation: &str) -> Value {
    let now = clock::now();
    json!({
        "event_name": "pre_loop_continue",
        "session_id": current.session_id(),
        "cwd": job.cwd.to_string_lossy(),
        "workspace_root": job.root.to_string_lossy(),
        "loop": LoopView::of(current),
        "stop": {
            "transcript_path": stop.transcript.as_ref().map(|path| path.to_string_lossy()),
            "last_assistant_message": job.message,
        },
        "continuation_reason": continuation,
        "remaining_seconds": current.spec.min_seconds.map(|_| current.time_owed(now).as_secs()),
        "aggressive": current.stall().is_nudged,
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
