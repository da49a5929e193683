//! An independent reviewer's verdict on the goal. A failure is never a verdict.

use std::io::Read;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Finding, changes};
use crate::claude::headless::{self, Answer, Tools};
use crate::config::value::Effort;
use crate::loops::Pause;
use crate::loops::decide::Proof;
use crate::loops::job::Job;
use crate::loops::record::Entry;
use crate::loops::template::MAX_VALUE_BYTES;
use crate::loops::wording::model::Feedback;
use crate::loops::wording::reviewer;
use crate::sys::child::Keep;
use crate::sys::{clock, file, log};
use crate::text;

const ATTEMPTS: usize = 2;
/// For Claude Code's JSON, which is of no use once cut.
const RESULT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Verdict {
    completed: bool,
    #[serde(default)]
    unachievable: bool,
    #[serde(default)]
    confidence: f64,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    missing_work: Vec<String>,
    #[serde(default)]
    next_round_guidance: String,
}

pub fn run(job: &mut Job<'_>, check_output: Option<&str>) -> Finding {
    let changes = changes::describe(&job.root, job.it.baseline.as_ref());
    let prompt = reviewer::review(&job.it.spec, &job.root, &changes, check_output, job.message);
    let mut failure = None;
    for _ in 0..ATTEMPTS {
        let started = Instant::now();
        let Answer { value, cost_usd } =
            attempt(job, &prompt).unwrap_or_else(|why| Answer { value: Err(why), cost_usd: None });
        let (outcome, finding) = match &value {
            _ if job.abort.is_requested() => ("interrupted", Finding::interrupted()),
            Ok(verdict) => verdict.finding(),
            Err(why) => {
                ("failed", Finding::new(Proof::Unknown(Pause::ReviewFailed), format!("it {why}")))
            }
        };
        let step =
            Entry { cost_usd, ..Entry::new("review", Some(outcome), Some(&finding.summary)) };
        job.record(step, started);
        log_run(job, value.ok().as_ref());
        if finding.proof != Proof::Unknown(Pause::ReviewFailed) {
            return finding;
        }
        // The retry may fail only for want of time, so the first cause says more.
        failure.get_or_insert(finding);
    }
    failure.unwrap_or_else(Finding::interrupted)
}

impl Verdict {
    fn finding(&self) -> (&'static str, Finding) {
        let reason = self.reason.clone();
        match (self.completed, self.unachievable) {
            (true, false) => ("met", Finding::new(Proof::Holds, reason)),
            (false, true) => ("unachievable", Finding::new(Proof::Unachievable, reason)),
            (true, true) => {
                let why = "it called the goal both met and unachievable";
                ("failed", Finding::new(Proof::Unknown(Pause::ReviewFailed), why))
            }
            (false, false) => {
                let summary = format!("goal not met: {reason}");
                let (missing, guidance) =
                    (self.missing_work.clone(), self.next_round_guidance.clone());
                let feedback = Some(Feedback::Review { reason, missing, guidance });
                ("not_met", Finding { proof: Proof::Fails, summary, feedback })
            }
        }
    }
}

fn effort_word(effort: Option<Effort>) -> &'static str {
    effort.map_or("", Effort::word)
}

fn model_and_effort<'a>(job: &Job<'a>) -> (&'a str, &'static str) {
    let (spec, settings) = (&job.it.spec, job.settings);
    let model = spec.confirm_model.as_ref().unwrap_or(&settings.confirm_model);
    (model, effort_word(spec.confirm_reasoning_effort.or(settings.confirm_effort)))
}

fn attempt(job: &Job<'_>, prompt: &str) -> Result<Answer<Verdict>, String> {
    let settings = job.settings;
    if settings.confirm_command.is_empty() {
        return ask_claude(
            job,
            prompt,
            Tools::ReadOnly,
            model_and_effort(job),
            settings.review_timeout.0,
        );
    }
    let prompt = reviewer::interpretation(&ask_command(job, prompt)?);
    let interpreter = (settings.interpret_model.as_str(), effort_word(settings.interpret_effort));
    ask_claude(job, &prompt, Tools::None, interpreter, settings.interpret_timeout.0)
        .map_err(|why| format!("answered, but the interpreter {why}"))
}

fn ask_claude(
    job: &Job<'_>,
    prompt: &str,
    tools: Tools,
    (model, effort): (&str, &str),
    timeout: Duration,
) -> Result<Answer<Verdict>, String> {
    let mut command = headless::question(&reviewer::verdict_schema(), tools, model, effort);
    command.current_dir(&job.root);
    let finished = job.ask(command, prompt, timeout, Keep::Start(RESULT_BYTES))?;
    match Answer::parse(&finished.stdout) {
        Some(answer) if finished.succeeded() || answer.value.is_err() => Ok(answer),
        None if finished.succeeded() => Err("printed no result".into()),
        _ => Err(finished.failure()),
    }
}

/// The prose that `goal.confirm_command` answers with.
fn ask_command(job: &Job<'_>, prompt: &str) -> Result<String, String> {
    let (scratch, prompt_file) = job.scratch_file("prompt.md", prompt)?;
    let output_file = scratch.path().join("review.md");
    let inline = match prompt.len() {
        ..=MAX_VALUE_BYTES => prompt.into(),
        _ => format!(
            "Read {} and do as it says. It is too long to pass here.",
            prompt_file.display()
        ),
    };
    let (model, effort) = model_and_effort(job);
    let mut placeholders = job.placeholders(
        "CC_LOOP_CONFIRM_",
        vec![
            ("PROMPT", inline),
            ("PROMPT_FILE", prompt_file.display().to_string()),
            ("CONFIRM_OUTPUT_PATH", output_file.display().to_string()),
            ("MODEL", model.into()),
            ("REASONING_EFFORT", effort.into()),
        ],
    );
    placeholders.lists = vec![
        ("MODEL_ARGV", headless::model_args(model)),
        ("REASONING_ARGV", headless::effort_args(effort)),
    ];
    let mut command = placeholders.command(&job.settings.confirm_command)?;
    command.current_dir(&job.root);

    // A review concludes at its end.
    let limit = job.settings.review_output_bytes.0 as usize;
    let finished = job.ask(command, prompt, job.settings.review_timeout.0, Keep::End(limit))?;
    if !finished.succeeded() {
        return Err(finished.failure());
    }
    let written = end_of_file(&output_file, limit).unwrap_or_default();
    let mut answers = [written, finished.stdout_text()].into_iter();
    answers.find(|answer| !answer.is_empty()).ok_or_else(|| "printed nothing".into())
}

fn end_of_file(path: &std::path::Path, limit: usize) -> std::io::Result<String> {
    use std::io::{Seek, SeekFrom};
    let (mut file, size) = file::open_regular(path)?;
    file.seek(SeekFrom::Start(size.saturating_sub(limit as u64)))?;
    let mut bytes = Vec::new();
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(text::plain_output(String::from_utf8_lossy(&bytes).trim()))
}

/// Adds the step that has just been recorded to the runs log.
fn log_run(job: &Job<'_>, verdict: Option<&Verdict>) {
    let Some(step) = job.steps.last() else { return };
    let (model, effort) = model_and_effort(job);
    let line = json!({
        "version": 1,
        "at": clock::now(),
        "session_id": job.it.session_id,
        "loop_name": job.it.name(),
        "round": job.it.round(),
        "model": model,
        "reasoning_effort": effort,
        "outcome": step.reason,
        "detail": step.detail,
        "duration_ms": step.duration_ms,
        "cost_usd": step.cost_usd,
        "verdict": verdict,
    });
    if let Err(error) = log::append(&job.files.runs_log(), &line) {
        log::error(&format!("cannot write the runs log: {error}"));
    }
}
