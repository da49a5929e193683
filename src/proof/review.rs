//! An independent reviewer's verdict on the goal. A failure is never a verdict.

use std::io::Read;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::job::Job;
use super::question::Question;
use super::template::MAX_VALUE_BYTES;
use super::{CommandRun, Demands, Failure, Feedback, Finding, Gap, Proof, ReviewOutcome, wording};
use crate::claude::headless::login::Withheld;
use crate::claude::headless::{self, Answer, NoValue, Tools};
use crate::claude::host::env;
use crate::config::Settings;
use crate::config::value::Effort;
use crate::sys::child::{Exit, Finished, Keep};
use crate::sys::{self, clock, file, log};
use crate::text;
use crate::text::redact::redact;

const ATTEMPTS: usize = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Opinion {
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
    #[serde(default)]
    task_asks_for_test_changes: bool,
}

pub struct Review {
    pub finding: Finding,
    pub runs: Vec<CommandRun<ReviewOutcome>>,
    /// The task asks for behaviour that the original tests reject.
    pub allows_test_changes: bool,
}

/// The model and the effort.
type Reviewer<'a> = (&'a str, Option<Effort>);

/// A reviewer that will not be able to log in.
#[derive(Debug, thiserror::Error)]
#[error("the {role} will not be able to log in, as {cause}; {}", Withheld::FIX)]
pub struct LoginProblem {
    role: &'static str,
    cause: Withheld,
}

/// For the session that started us. `None` in doubt. It starts no process.
pub fn login_problem(settings: &Settings) -> Option<LoginProblem> {
    let session = env::process().filter(|_| sys::var(env::RUN_SOCKET).is_none())?;
    let project = env::workspace_root(&session.cwd()?);
    let cause = Withheld::in_session_of(&session, &env::config_dir()?, &project)?;
    let role = match settings.confirm_command.is_empty() {
        true => "reviewer",
        false => "interpreter of goal.confirm_command",
    };
    Some(LoginProblem { role, cause })
}

pub fn run(job: &Job<'_>, demands: &Demands<'_>, prompt: &str) -> Review {
    let settings = job.settings;
    let model = demands.model.unwrap_or(&settings.confirm_model);
    let reviewer = (model, demands.effort.or(settings.confirm_effort));
    let (mut first_failure, mut runs, mut spent) = (None, Vec::new(), 0);
    for _ in 0..ATTEMPTS {
        let (started, spent_before) = (Instant::now(), spent);
        let (verdict, cost_usd) = match attempt(job, reviewer, prompt, &mut spent) {
            Ok(Answer { value, cost_usd, met_outage }) => {
                let failure = if met_outage { Failure::Outage } else { Failure::NoVerdict };
                let verdict = value.map(Opinion::redacted);
                (verdict.map_err(|NoValue(said)| failure(redact(&said).into())), cost_usd)
            }
            Err(failure) => (Err(failure), None),
        };
        let (outcome, finding) = match &verdict {
            _ if job.abort.is_requested() => (ReviewOutcome::Interrupted, Finding::interrupted()),
            Ok(verdict) => verdict.finding(),
            Err(failure) => failed(failure),
        };
        let run = CommandRun {
            cost_usd,
            tokens: spent - spent_before,
            ..CommandRun::since(started, outcome, Some(finding.summary.clone()))
        };
        let allows_test_changes = verdict.as_ref().is_ok_and(|it| it.task_asks_for_test_changes);
        log_run(job, reviewer, &run, verdict.ok().as_ref());
        runs.push(run);
        if outcome != ReviewOutcome::Failed {
            return Review { finding, runs, allows_test_changes };
        }
        // The retry may fail only for want of time, so the first cause says more.
        first_failure.get_or_insert(finding);
        if job.tokens_left.is_some_and(|left| spent >= left) {
            break;
        }
    }
    let finding = first_failure.unwrap_or_else(Finding::interrupted);
    Review { finding, runs, allows_test_changes: false }
}

fn failed(failure: &Failure) -> (ReviewOutcome, Finding) {
    let gap = if matches!(failure, Failure::Outage(_)) { Gap::Outage } else { Gap::Review };
    (ReviewOutcome::Failed, Finding::new(Proof::Unknown(gap), failure))
}

impl Opinion {
    /// Its words go to the runs log and the loop's record, and may quote the work.
    fn redacted(mut self) -> Self {
        let texts = [&mut self.reason, &mut self.next_round_guidance];
        for text in texts.into_iter().chain(&mut self.missing_work) {
            *text = redact(text).into_owned();
        }
        self
    }

    fn finding(&self) -> (ReviewOutcome, Finding) {
        let reason = self.reason.clone();
        match (self.completed, self.unachievable) {
            (true, false) => (ReviewOutcome::Met, Finding::new(Proof::Holds, reason)),
            (false, true) => {
                (ReviewOutcome::Unachievable, Finding::new(Proof::Unachievable, reason))
            }
            (true, true) => failed(&Failure::Contradiction),
            (false, false) => {
                let summary = format!("goal not met: {reason}");
                let (missing, guidance) =
                    (self.missing_work.clone(), self.next_round_guidance.clone());
                let feedback = Feedback::Review { reason, missing, guidance };
                (ReviewOutcome::NotMet, Finding::new(Proof::Fails(feedback), summary))
            }
        }
    }
}

fn effort_word(effort: Option<Effort>) -> &'static str {
    effort.map_or("", Effort::word)
}

/// `spent` is the tokens of all attempts, and grows even if this one fails.
fn attempt(
    job: &Job<'_>,
    reviewer: Reviewer<'_>,
    prompt: &str,
    spent: &mut u64,
) -> Result<Answer<Opinion>, Failure> {
    let settings = job.settings;
    if settings.confirm_command.is_empty() {
        return ask_claude(
            job,
            prompt,
            Tools::ReadOnly,
            reviewer,
            settings.review_timeout.0,
            spent,
        );
    }
    let prompt = wording::interpretation(&ask_command(job, reviewer, prompt)?);
    let interpreter = (settings.interpret_model.as_str(), settings.interpret_effort);
    ask_claude(job, &prompt, Tools::None, interpreter, settings.interpret_timeout.0, spent)
        .map_err(|failure| Failure::Interpreter(failure.into()))
}

fn ask_claude(
    job: &Job<'_>,
    prompt: &str,
    tools: Tools,
    (model, effort): Reviewer<'_>,
    timeout: Duration,
    spent: &mut u64,
) -> Result<Answer<Opinion>, Failure> {
    let (prompt, model, folder) = (prompt.into(), model.into(), job.root.clone());
    let budget = job.tokens_left.map(|left| left.saturating_sub(*spent));
    let finished = Question { prompt, tools, model, effort, folder, timeout, budget }.ask(job)?;
    let tokens = headless::tokens_in(&finished.stdout);
    *spent = spent.saturating_add(tokens);
    // 2.1.220 answers our SIGTERM with an error of its own, which is not the cause.
    let was_stopped = matches!(finished.exit, Exit::TimedOut(_) | Exit::Aborted);
    match Answer::parse(&finished.stdout).filter(|_| !was_stopped) {
        Some(answer) if finished.succeeded() || answer.value.is_err() => Ok(answer),
        None if finished.succeeded() => Err(Failure::NoResult),
        _ if finished.exit == Exit::Aborted && budget.is_some_and(|budget| tokens >= budget) => {
            Err(Failure::OverBudget)
        }
        _ if tokens == 0 => Err(Failure::of(&finished)),
        // Its output is then a stream of messages, whose end explains nothing.
        _ => Err(Failure::of(&Finished { stdout: Vec::new(), ..finished })),
    }
}

/// The prose that `goal.confirm_command` answers with.
fn ask_command(
    job: &Job<'_>,
    (model, effort): Reviewer<'_>,
    prompt: &str,
) -> Result<String, Failure> {
    let effort = effort_word(effort);
    let (scratch, prompt_file) = job.scratch_file("prompt.md", prompt)?;
    let output_file = scratch.path().join("review.md");
    let inline = match prompt.len() {
        ..=MAX_VALUE_BYTES => prompt.into(),
        _ => format!(
            "Read {} and do as it says. It is too long to pass here.",
            prompt_file.display()
        ),
    };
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
        return Err(Failure::of(&finished));
    }
    let written = end_of_file(&output_file, limit).unwrap_or_default();
    let mut answers = [written, finished.stdout_text()].into_iter();
    answers.find(|answer| !answer.is_empty()).ok_or(Failure::NoOutput)
}

fn end_of_file(path: &std::path::Path, limit: usize) -> std::io::Result<String> {
    use std::io::{Seek, SeekFrom};
    let (mut file, size) = file::open_regular(path)?;
    file.seek(SeekFrom::Start(size.saturating_sub(limit as u64)))?;
    let mut bytes = Vec::new();
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(text::plain_output(String::from_utf8_lossy(&bytes).trim()))
}

fn log_run(
    job: &Job<'_>,
    (model, effort): Reviewer<'_>,
    run: &CommandRun<ReviewOutcome>,
    verdict: Option<&Opinion>,
) {
    let line = json!({
        "version": 1,
        "at": clock::now(),
        "session_id": job.subject.session_id,
        "loop_name": job.subject.name,
        "round": job.subject.round,
        "model": model,
        "reasoning_effort": effort_word(effort),
        "outcome": run.outcome,
        "detail": run.detail,
        "duration_ms": run.duration_ms,
        "cost_usd": run.cost_usd,
        "verdict": verdict,
    });
    if let Err(error) = log::append(&job.subject.runs_log, &line) {
        log::error(&format!("cannot write the runs log: {error}"));
    }
}
