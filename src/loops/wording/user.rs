//! What a loop tells the user.

use std::io;
use std::path::Path;

use super::{evidence, night};
use crate::claude::background::Awaited;
use crate::claude::env::CONTINUATION_CAP;
use crate::claude::registration::OUTDATED_LIMITS;
use crate::claude::version::{self, Version};
use crate::loops::invalid::Invalid;
use crate::loops::rules::{News, Refusal};
use crate::loops::setting::SETTINGS;
use crate::loops::syntax::Spelling;
use crate::loops::{Ending, Loop, LoopState, Pause};
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::text::{self, duration, tokens};

pub const NO_LOOP: &str = "No loop is running in this session. Start one with /persist <task>.";
pub const SWITCHED_OFF: &str = "loops are switched off; `claude-hooks config show` says where";
pub const QUEUE_CANCELLED: &str = "The loop that was waiting to start is cancelled.";
pub const AT_NEXT_PROMPT: &str = "It goes on after your next prompt, such as \"continue\".";
pub const AT_ONCE: &str = "It goes on now.";
pub const ONLY_TEXT: &str = "that prompt was scheduled, so it is only text and steers no loop. \
    If you typed it, use other words, or `claude-hooks loop` in another terminal";
pub const CANNOT_GO_ON: &str = "the loop cannot go on";
pub const UPGRADED_MID_CHECK: &str = "the upgrade of claude-hooks cut its check or review short";
pub const KILLED: &str = "its Claude Code was killed, or crashed";
pub const REWOUND: &str = "you rewound the conversation to before it started";
pub const MISSED_STOP: &str =
    "the last round's end was not recorded; `claude-hooks doctor` may say why";
/// Every line about a loop starts with the first, and has the second while the loop runs.
pub const TITLE_OPENING: &str = "Loop \"";
pub const TO_STOP: &str = "To stop: ";

/// Where a line is read, which decides the commands that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Session,
    Terminal,
    Run,
}

impl Surface {
    /// A command for this loop, as the user would type it here. A flag is as in ` --max 20`.
    fn command(self, current: &Loop, verb: &str, flags: &str) -> String {
        match self {
            Self::Session if current.spec.is_from_header => {
                let settings =
                    flags.split(" --").skip(1).map(|flag| format!(" {}", flag.replace(' ', "=")));
                format!("[[CC_LOOP {verb}{}]]", settings.collect::<String>())
            }
            Self::Session => format!("/persist {verb}{flags}"),
            Self::Run if verb == "resume" => {
                format!("`claude-hooks run --resume {}{flags}`", current.id)
            }
            Self::Terminal | Self::Run => {
                format!("`claude-hooks loop {verb} {}{flags}`", current.id)
            }
        }
    }

    fn resume(self, current: &Loop, flags: &str) -> String {
        self.command(current, "resume", flags)
    }

    fn how_to_stop(self, current: &Loop) -> String {
        TO_STOP.to_owned() + &self.command(current, "cancel", "")
    }
}

/// A line for the session that ends by saying how to stop the loop.
fn while_running(current: &Loop, news: &str) -> String {
    format!("{}{news} {}", title(current), Surface::Session.how_to_stop(current))
}

fn title(current: &Loop) -> String {
    format!("{TITLE_OPENING}{}\"", text::one_line(&current.name(), 60))
}

/// "round 2 of 3, 5m to the deadline"
pub fn progress(current: &Loop, now: Timestamp) -> String {
    let round = current.round();
    let mut parts =
        vec![
            match (current.spec.rounds.filter(|&rounds| rounds >= round), current.most_rounds()) {
                (Some(rounds), _) => format!("round {round} of {rounds}"),
                (None, Some(most)) => format!("round {round} of at most {most}"),
                (None, None) => format!("round {round}"),
            },
        ];
    let plan = current.evidence.latest.plan.as_ref();
    parts.extend(plan.map(|plan| format!("plan {}/{}", plan.done, plan.total)));
    if !current.time_owed(now).is_zero() {
        parts.push(format!("at least {} more", duration::show(current.time_owed(now))));
    }
    parts.extend(night::budget(current));
    let to_deadline =
        current.deadline().map(|deadline| duration::show(clock::between(now, deadline)));
    parts.extend(to_deadline.map(|left| format!("{left} to the deadline")));
    parts.join(", ")
}

pub fn started(current: &Loop, dialogs: &str, now: Timestamp) -> String {
    let proofs = [("check", current.spec.check.as_deref()), ("goal", current.spec.goal())];
    let proofs: String = proofs
        .into_iter()
        .filter_map(|(kind, value)| Some(format!(", {kind} \"{}\"", text::one_line(value?, 80))))
        .collect();
    let protection = evidence::protection(&current.spec).map(|what| format!(", protecting {what}"));
    let (progress, protection) = (progress(current, now), protection.unwrap_or_default());
    let away = if current.away { ", away" } else { "" };
    while_running(
        current,
        &format!(" started: {progress}{proofs}{protection}{away}.{}{dialogs}", caveats(current)),
    )
}

/// Each starts with a space.
pub fn caveats(current: &Loop) -> String {
    current.caveats.iter().map(|caveat| format!(" {}", text::one_line(caveat, 250))).collect()
}

pub fn missing_program(name: &str) -> String {
    format!("The check's \"{name}\" does not exist yet, or cannot be run.")
}

pub fn ignored_setting(flag: &str) -> String {
    format!("What looks like {flag} was taken as part of the task, and sets nothing.")
}

pub fn ignored_limit(flag: &str) -> String {
    let instead = match flag {
        "--budget" => "put it first or last",
        _ if flag.contains("budget") || flag.contains("cost") || flag.contains("tokens") => {
            "--budget does"
        }
        _ => "--deadline and --max do",
    };
    format!("{flag} was taken as part of the task, and sets no limit; {instead}.")
}

pub fn unmatched_glob(glob: &str) -> String {
    format!("No file matches \"{glob}\" yet.")
}

pub fn no_checkpoint(cause: &str) -> String {
    format!("No checkpoint could be taken, so what it changes will be unknown: {cause}.")
}

pub fn no_baseline(cause: &str) -> String {
    format!("Changes to the tests will not be noticed: {cause}.")
}

pub fn not_started(why: &anyhow::Error) -> String {
    format!("No loop was started or changed: {why}.")
}

pub fn outdated_registration() -> String {
    format!(
        " An older release registered these hooks, so they {OUTDATED_LIMITS}. \
         Run `claude-hooks install`, or rebuild if Nix manages them."
    )
}

pub fn bare_registration() -> String {
    format!(
        " This program runs hooks without their arguments, as old releases of Claude Code do, and \
         those cannot be sent back to work. Loops need Claude Code {} or later: {}.",
        Version::OLDEST_WORKING,
        version::how_to_get_newer()
    )
}

pub fn too_old(running: Version) -> String {
    format!(
        "Claude Code {running} lets no hook send the agent back to work. Loops need {} or \
         later: {}.",
        Version::OLDEST_WORKING,
        version::how_to_get_newer()
    )
}

pub fn superseded(old: &Loop) -> String {
    format!("{} is superseded.", title(old))
}

pub fn replaced_by_run(old: &Loop) -> String {
    let instead = match old.state.is_final() {
        true => String::new(),
        false => format!(" To go on with that one instead: {}.", Surface::Run.resume(old, "")),
    };
    format!(
        "this is a new loop. It replaces \"{}\", {}, and keeps none of its proofs.{instead}",
        text::one_line(&old.name(), 60),
        old.state
    )
}

pub fn resumed(current: &Loop, now: Timestamp) -> String {
    while_running(current, &format!(" resumed: {}.", progress(current, now)))
}

pub fn followed(current: &Loop, now: Timestamp) -> String {
    while_running(current, &format!(" goes on here: {}.", progress(current, now)))
}

/// For a loop that was started or resumed from outside its session.
pub fn introduced(current: &Loop, dialogs: &str, now: Timestamp) -> String {
    while_running(current, &format!(": {}.{}{dialogs}", progress(current, now), caveats(current)))
}

pub fn round(current: &Loop, news: &News, now: Timestamp) -> String {
    let why = match news {
        News { objection: Some(objection), .. } => {
            format!(" ({})", evidence::objection_in_short(objection))
        }
        News { failure: Some((summary, _)), .. } => {
            format!(" ({})", text::one_line(summary, 160))
        }
        News { nudge: Some(stall), .. } => format!(" (nudged: {})", night::pattern(stall)),
        _ => String::new(),
    };
    let checkpoint = current.evidence.latest.checkpoint.as_ref();
    let unknown = checkpoint.and_then(|checkpoint| checkpoint.tree.get().err());
    let unknown = unknown.map(|cause| format!(" No checkpoint could be taken: {cause}."));
    while_running(
        current,
        &format!(": {}{why}.{}", progress(current, now), unknown.unwrap_or_default()),
    )
}

/// What an active loop is doing, after its title.
fn activity(current: &Loop, now: Timestamp) -> String {
    match current.awaited().zip(current.wake.as_ref()) {
        Some((awaited, wake)) => format!(
            " waits for {}, and looks again in {}; no round is spent.",
            night::name_of(awaited),
            duration::show(clock::between(now, wake.at))
        ),
        None => format!(": {}.", progress(current, now)),
    }
}

pub fn looking(current: &Loop, awaited: Awaited) -> String {
    while_running(
        current,
        &format!(" has waited for {}, and looks again.", night::name_of(awaited)),
    )
}

/// "at 07:00, in 5m"
pub fn when(at: Timestamp, now: Timestamp) -> String {
    format!("at {}, in {}", clock::local_near(at, now), duration::show(clock::between(now, at)))
}

pub fn held_elsewhere(current: &Loop) -> String {
    let resume = Surface::Session.resume(current, "");
    format!(
        "{} runs in another Claude Code with this session. {resume} moves it here.",
        title(current)
    )
}

pub fn stays_behind(current: &Loop) -> String {
    let resume = Surface::Session.resume(current, "");
    format!("{} stays with the original session. {resume} moves it here.", title(current))
}

pub fn not_here(other: &Loop) -> String {
    format!(
        "No loop is running in this session. {} is {} in session {}, and {} takes it up here.",
        title(other),
        other.state,
        other.session_id.short(),
        Surface::Session.resume(other, "")
    )
}

pub fn no_such_loop(name: &str) -> String {
    format!(
        "No loop is called \"{}\". /persist resume alone resumes this session's. If that was a task, put -- before it.",
        text::one_line(name, 60)
    )
}

pub fn records_gone(state_dir: &Path) -> String {
    format!(
        "this session's loop has stopped, because its records in {} have been removed. Start it again with /persist",
        state_dir.display()
    )
}

pub fn unsaved_round(state_dir: &Path, error: &io::Error) -> String {
    format!("the last round's end could not be saved in {}: {error}", state_dir.display())
}

/// One line on where the loop stands, and what the user can do about it.
pub fn state(current: &Loop, surface: Surface, now: Timestamp) -> String {
    let news = match current.state {
        LoopState::Active => activity(current, now),
        _ => format!(" {}{}", outcome(current), evidence::for_outcome(current)),
    };
    let report = || format!("{} shows what was done.", surface.command(current, "report", ""));
    let has_run = matches!(current.state, LoopState::Ended(Ending::Done | Ending::Unachievable));
    let next = next_step(current, surface, now).or_else(|| has_run.then(report));
    format!("{}{news}{}", title(current), next.map(|next| format!(" {next}")).unwrap_or_default())
}

/// `None` for a loop that is over for good.
pub fn next_step(current: &Loop, surface: Surface, now: Timestamp) -> Option<String> {
    let (resume, stop) = (surface.resume(current, ""), surface.how_to_stop(current));
    Some(match (current.state, surface) {
        (LoopState::Active, _) => stop,
        _ if let Some(at) = current.retry_at() => {
            format!("It tries again {}. {stop}", when(at, now))
        }
        (LoopState::Paused(_), _) if current.is_from_run && surface != Surface::Session => {
            format!("{} takes it up.", Surface::Run.resume(current, ""))
        }
        (LoopState::Paused(_), Surface::Run) => format!("{resume} takes it up."),
        (LoopState::Paused(pause), Surface::Terminal)
            if pause == Pause::SessionEnded || is_left(current) =>
        {
            format!(
                "Type \"continue\" in `claude --resume {}`, or use {}.",
                current.session_id,
                Surface::Run.resume(current, "")
            )
        }
        (LoopState::Paused(Pause::Blocked), Surface::Terminal) => {
            format!("Answer it in its session; {}", how_to_get_there(current))
        }
        (LoopState::Paused(_), Surface::Terminal) => format!("{resume} takes it up."),
        (LoopState::Paused(pause), _) if pause.needs_explicit_resume() => {
            format!(
                "Type \"continue\" to resume it, or {}.",
                surface.command(current, "cancel", "")
            )
        }
        (LoopState::Paused(_), _) => "Your next prompt resumes it.".into(),
        (LoopState::Ended(Ending::Cleared), Surface::Session) => {
            format!("{resume} takes it up here.")
        }
        // Its session has gone, so it has to be resumed from another.
        (LoopState::Ended(Ending::Cleared), _) => format!(
            "/persist resume {} in a session takes it up, and so does {}.",
            current.id,
            Surface::Run.resume(current, "")
        ),
        (LoopState::Ended(ending), _) if ending.is_ceiling() => {
            how_to_allow_more(current, current.is_at_ceiling(), surface, now)
        }
        (LoopState::Ended(_), _) => return None,
    })
}

pub fn at_dialog(current: &Loop) -> String {
    format!("It waits for you at a dialog; {}", how_to_get_there(current))
}

fn how_to_get_there(current: &Loop) -> String {
    format!("`claude-hooks jump {}` goes there.", current.session_id.short())
}

fn is_left(current: &Loop) -> bool {
    current.process.as_ref().is_some_and(Process::has_ended)
}

/// Names every ceiling that is in the way, since a resume has to lift them all.
fn how_to_allow_more(
    current: &Loop,
    needs_rounds: bool,
    surface: Surface,
    now: Timestamp,
) -> String {
    // No session is open for it to go on in.
    let surface = if (current.is_from_run || is_left(current)) && surface == Surface::Terminal {
        Surface::Run
    } else {
        surface
    };
    let time = if current.is_overdue(now) { " --deadline 1h" } else { "" };
    let budget = current.budget.filter(|_| current.is_spent());
    let budget =
        budget.map(|budget| format!(" --budget {}", tokens::show(budget.div_ceil(2).max(1000))));
    let (what, time) = match budget {
        None if !time.is_empty() => (" time", time.into()),
        budget => ("", budget.unwrap_or_default() + time),
    };
    match current.configured.hard_max.saturating_sub(current.continuations).min(20) {
        _ if !needs_rounds => format!("{} allows more{what}.", surface.resume(current, &time)),
        0 => "No loop may run longer unless you raise loop.hard_max.".into(),
        more => {
            format!("{} allows more.", surface.resume(current, &format!(" --max {more}{time}")))
        }
    }
}

/// Why the loop has paused or ended.
fn outcome(current: &Loop) -> String {
    let detail = current.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    let stop = if detail.ends_with(['.', '?', '!', '…']) { "" } else { "." };
    format!("{}{detail}{stop}", standing(current))
}

/// The same in our own words alone: "paused (stalled) in round 4: the agent makes no progress".
pub fn standing(current: &Loop) -> String {
    let round = current.round();
    let how = match current.state {
        LoopState::Active => format!("in round {round}"),
        // Its detail names a cause other than the usual one.
        LoopState::Paused(Pause::Interrupted | Pause::SessionEnded) if current.detail.is_some() => {
            format!("in round {round}")
        }
        LoopState::Paused(pause) => format!("in round {round}: {}", why_paused(pause)),
        LoopState::Ended(ending) => {
            let took = duration::show(clock::between(current.started_at, current.updated_at));
            let used = Some(current.tokens()).filter(|_| current.budget.is_some());
            let used =
                used.map(|used| format!(" with {} tokens", tokens::show(used))).unwrap_or_default();
            format!("after {} in {took}{used}{}", text::count(round, "round"), why_ended(ending))
        }
    };
    format!("{} {how}", current.state)
}

fn why_paused(pause: Pause) -> String {
    match pause {
        Pause::ApiError => "the API gave an error",
        Pause::ContextFull => "the context is full, so run /compact",
        Pause::Blocked => "the agent needs you",
        Pause::Stalled => "the agent makes no progress",
        Pause::CheckFailed => "the check gave no verdict",
        Pause::ReviewFailed => "the reviewer gave no verdict",
        Pause::Interrupted => "you interrupted the turn",
        Pause::SessionEnded => "its session was closed",
        Pause::Stale => "the session was silent for too long",
        Pause::HostCap => {
            return format!(
                "Claude Code allows no more rounds without a tool call. To raise that cap, \
                 start it with {CONTINUATION_CAP} set higher (0 removes it)"
            );
        }
    }
    .into()
}

fn why_ended(ending: Ending) -> &'static str {
    match ending {
        Ending::Max => ", unfinished at its limit",
        Ending::Deadline => ", unfinished: its time is up",
        Ending::Budget => ", unfinished: its budget is spent",
        Ending::Unachievable => ": the reviewer found that the goal cannot be met",
        Ending::Done | Ending::Cancelled | Ending::Superseded | Ending::Cleared => "",
    }
}

pub fn refusal(current: &Loop, refusal: Refusal, surface: Surface, now: Timestamp) -> String {
    let (title, state) = (title(current), state(current, surface, now));
    match refusal {
        Refusal::NeedsPerson => format!(
            "only the user can do that, with /persist in the session or from another terminal. {state}"
        ),
        Refusal::HasProof => {
            format!("only the user can cancel or replace a loop that has a proof. {state}")
        }
        Refusal::WaitsForPerson => format!("only the user can start the next loop. {state}"),
        Refusal::NothingLeft => {
            format!("only the user can start the next loop, as this one has nothing left. {state}")
        }
        Refusal::HasEnded | Refusal::Unwanted => state,
        Refusal::NeedsMore(Ending::Budget) => {
            let advice = how_to_allow_more(current, current.is_at_ceiling(), surface, now);
            format!("{title} has spent its budget. {advice}")
        }
        Refusal::OverLockedBudget => format!(
            "{title} has used {} tokens, and that many more would pass the loop.budget that the \
             system's config locks. `claude-hooks config show` gives it.",
            tokens::show(current.tokens())
        ),
        Refusal::AwayIsLocked => format!("{title} is not resumed: {}.", Invalid::AwayIsLocked),
        Refusal::NeedsMore(Ending::Deadline) => {
            let advice = how_to_allow_more(current, current.is_at_ceiling(), surface, now);
            format!("{title} is past its deadline. {advice}")
        }
        Refusal::NeedsMore(_) => {
            format!("{title} is at its limit. {}", how_to_allow_more(current, true, surface, now))
        }
        Refusal::OverHardMax => format!(
            "{title} has had {} of the {} rounds that loop.hard_max allows. {}",
            current.round(),
            current.configured.hard_max.saturating_add(1),
            how_to_allow_more(current, true, surface, now)
        ),
        Refusal::OtherProject => format!(
            "{title} works in {}. Take it up in a session there.",
            current.workspace_root.display()
        ),
        Refusal::SessionIsTaken => {
            format!("{title} is {} in that session. Cancel it first.", current.state)
        }
    }
}

pub fn status(current: &Loop, now: Timestamp) -> String {
    let (spec, protection) = (&current.spec, evidence::protection(&current.spec));
    let used = current.known_tokens().map(tokens::show);
    let fields = [
        ("Task", Some(spec.task.as_str())),
        ("Criteria", spec.criteria.as_deref()),
        ("Check", spec.check.as_deref()),
        ("Goal", spec.goal()),
        ("Plan", spec.plan.as_deref()),
        ("Protected", protection.as_deref()),
        ("Tokens", used.as_deref()),
        ("Id", Some(current.id.as_str())),
    ];
    let lines = fields
        .into_iter()
        .filter_map(|(label, value)| Some(format!("\n{label}: {}", text::one_line(value?, 300))));
    state(current, Surface::Session, now) + &lines.collect::<String>()
}

pub fn invalid(spelling: Spelling, why: &Invalid) -> String {
    let example = match spelling {
        Spelling::Slash => {
            "/persist fix the parser --criteria \"tests pass\" --max 20\nMore: /persist help"
        }
        Spelling::Header => {
            "[[CC_LOOP name=\"parser\" rounds=\"3\"]]\nFix the parser.\nMore: [[CC_LOOP help]]"
        }
    };
    let why =
        if spelling == Spelling::Header { as_in_header(&why.to_string()) } else { why.to_string() };
    let end = if why.ends_with('?') { "" } else { "." };
    format!("No loop was started or changed: {why}{end}\nExample: {example}")
}

/// Names settings by their keys, and not by their flags.
pub fn as_in_header(line: &str) -> String {
    let longest_first = SETTINGS.iter().rev();
    longest_first.fold(line.into(), |line: String, it| {
        line.replace(&format!("--{}", it.long_flag()), it.key)
    })
}

pub fn untrusted(file: &Path) -> String {
    format!(
        "the commands in {} are skipped until you trust it: read it, then type /persist trust \
         or run `claude-hooks trust`",
        file.display()
    )
}
