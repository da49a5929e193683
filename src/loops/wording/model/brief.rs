//! The standing instructions, and what each round adds to them.
//!
//! Each part has a budget in bytes, and together they fit Claude Code's output limit.

use std::path::Path;
use std::time::Duration;

use super::{interruptions, plan, proofs};
use crate::claude::hooks::reply::MAX_CHARS;
use crate::config::Settings;
use crate::loops::rules::{Briefing, News};
use crate::loops::state::Shortage;
use crate::loops::wording::user;
use crate::loops::{Loop, Spec};
use crate::proof::plan::PlanStanding;
use crate::sys::clock::Timestamp;
use crate::text::{self, duration};

const TASK_BYTES: usize = 2500;
const FIELD_BYTES: usize = 600;
const GUIDANCE_BYTES: usize = 1500;
const LEAST_FOR_REPORTS: usize = 2000;

const MARKER_IGNORED: &str = "The marker in your last message did not count. If you meant it, \
    write it alone on the last line of your message, outside any code block.";

/// What the standing instructions are made from.
pub struct Brief<'a> {
    pub current: &'a Loop,
    pub settings: &'a Settings,
    /// Where [`overflow`] was written.
    pub overflow: &'a Path,
    pub skill_file: Option<&'a Path>,
    pub now: Timestamp,
}

fn fields(spec: &Spec) -> impl Iterator<Item = (&'static str, &str, usize)> {
    let goal = spec.goal.as_deref().filter(|goal| !goal.is_empty());
    [
        ("Task", Some(spec.task.as_str()), TASK_BYTES),
        ("Done when", spec.criteria.as_deref(), FIELD_BYTES),
        ("Goal", goal, FIELD_BYTES),
        ("The check, a command that must exit 0", spec.check.as_deref(), FIELD_BYTES),
    ]
    .into_iter()
    .filter_map(|(label, value, budget)| Some((label, value?, budget)))
}

/// The whole brief, for a file, if some of it has to be cut from a message.
pub fn overflow(spec: &Spec) -> Option<String> {
    let whole = fields(spec).map(|(label, value, _)| format!("# {label}\n{value}\n\n"));
    is_cut(spec).then(|| whole.collect())
}

fn is_cut(spec: &Spec) -> bool {
    fields(spec).any(|(_, value, budget)| value.len() > budget)
}

fn leaves_criteria_to_agent(spec: &Spec) -> bool {
    spec.criteria.is_none() && !spec.needs_proof() && !spec.claim_optional
}

impl Brief<'_> {
    pub fn briefing(&self, kind: Briefing) -> String {
        match kind {
            Briefing::Opening if self.current.continuations() == 0 => self.opening(),
            Briefing::Opening | Briefing::Resumption => self.resumption(),
            Briefing::Reminder => self.reminder(),
            Briefing::Retry => self.restated("is resumed", "An API error cut you off. Carry on."),
            Briefing::Look(_) if self.current.is_overdue(self.now) => {
                interruptions::wind_up(Shortage::Time)
            }
            Briefing::Look(awaited) => {
                self.restated("goes on", interruptions::waited_long_enough(awaited))
            }
            Briefing::IdleWaits => interruptions::idle_waits(self.current.stall().waits),
            Briefing::Repeating(times) => interruptions::repeating(times),
            Briefing::WindUp(shortage) => interruptions::wind_up(shortage),
        }
    }

    fn opening(&self) -> String {
        let spec = &self.current.spec;
        let heading = self.heading("has started");
        let mut lines = vec![
            heading
                + " Each time you stop, you are sent back for another round, until it is finished.",
        ];
        lines.extend(self.task());
        if leaves_criteria_to_agent(spec) {
            lines.push(
                "No criteria were given. Before you start, state concrete, checkable criteria \
                 for being done, and hold yourself to them."
                    .into(),
            );
        }
        lines.extend(proofs::when_tests_may_change(spec));
        lines.push(how_to_finish(spec));
        lines.join("\n")
    }

    fn resumption(&self) -> String {
        self.restated(
            "is resumed",
            "If the user has sent a message, heed it. Carry on with the task.",
        )
    }

    fn restated(&self, what: &str, news: &str) -> String {
        let heading = format!("{} {news}", self.heading(what));
        let spec = &self.current.spec;
        let tests =
            proofs::failing_original_tests(self.current).or(proofs::when_tests_may_change(spec));
        let ending = tests.into_iter().chain([how_to_finish(spec)]);
        [vec![heading], self.task(), ending.collect()].concat().join("\n")
    }

    fn reminder(&self) -> String {
        // The agent was last told to leave these items.
        let has_reopened = self.plan().is_some_and(|plan| plan.answered().next().is_some());
        let item = self.next_item().filter(|_| has_reopened).map(|item| item + "\n");
        format!(
            "{} Heed the user's message, and carry on with the loop's task. {}\n\
             {}If nothing earlier in this conversation mentions this loop, ignore this note.",
            self.heading("is resumed"),
            how_to_finish(&self.current.spec),
            item.unwrap_or_default()
        )
    }

    /// `command_output` is from `pre_loop_continue`.
    pub fn continuation(&self, news: &News, command_output: Option<&str>) -> String {
        let mut lines = vec![self.heading("goes on")];
        lines.extend(self.task());
        // It is printed on the user's screen too, so this is said only when it is needed.
        if self.current.awaits_new_context() || news.failure.is_some() {
            lines.extend(proofs::when_tests_may_change(&self.current.spec));
        }
        if news.too_early {
            lines.push(self.why_too_early());
        }
        lines.extend(
            news.objection.iter().map(|objection| proofs::objection(objection, self.current)),
        );
        if news.marker_was_ignored {
            lines.push(MARKER_IGNORED.into());
        }
        if self.current.awaits_new_context() {
            let earlier: String = self
                .current
                .driver()
                .earlier_contexts()
                .iter()
                .map(|did| format!("\n- {did}"))
                .collect();
            lines.push(format!(
                "You have a new context. Earlier ones have worked on this task, and the latest \
                 of them ended with these words, which nobody has verified:{earlier}"
            ));
        }
        lines.extend(news.nudge.iter().map(interruptions::nudge));
        lines.extend(self.configured());
        let spec = &self.current.spec;
        let ending = if self.current.awaits_new_context() {
            how_to_finish(spec)
        } else {
            how_to_finish_in_short(spec)
        };

        // The two reports share what room is left.
        let standing = lines.join("\n");
        let mut lines = vec![text::clip(&standing, MAX_CHARS - LEAST_FOR_REPORTS).into_owned()];
        let used = lines[0].len() + 1;
        let mut room = MAX_CHARS.saturating_sub(used + ending.len() + 100);
        let wanted = command_output.map_or(0, str::len);
        if let Some((_, feedback)) = &news.failure {
            let report = proofs::failure(feedback, self.current, room - wanted.min(room / 2));
            room = room.saturating_sub(report.len());
            lines.push(report);
        }
        lines.extend(command_output.map(|output| text::clip(output, room).into()));
        lines.push(ending);
        lines.join("\n")
    }

    fn why_too_early(&self) -> String {
        let (current, time_left) = (self.current, self.current.time_owed(self.now));
        let rounds = current.spec.rounds.filter(|&rounds| rounds >= current.round());
        let (asked, from_when) = match rounds {
            _ if !time_left.is_zero() => {
                let asked = Duration::from_secs(current.spec.min_seconds.unwrap_or_default());
                (duration::show(asked) + " of work", format!("in {}", duration::show(time_left)))
            }
            Some(rounds) if rounds > current.round() => {
                (text::count(rounds, "round"), format!("at the end of round {rounds}"))
            }
            _ => (text::count(current.round(), "round"), "at the end of this round".into()),
        };
        format!(
            "You said that you were done, but the user asked for at least {asked}. The loop can \
             finish {from_when} at the earliest. Until then, review, test and improve the work."
        )
    }

    fn heading(&self, what: &str) -> String {
        let name = text::one_line(&self.current.name(), 60);
        let progress = user::progress(self.current, self.now);
        format!("The user's claude-hooks loop \"{name}\" {what} ({progress}).")
    }

    fn task(&self) -> Vec<String> {
        let spec = &self.current.spec;
        let mut lines: Vec<String> = fields(spec)
            .map(|(label, value, budget)| format!("{label}: {}", text::clip(value, budget)))
            .collect();
        if is_cut(spec) {
            lines.push(format!(
                "The text above was cut short. Read all of it in {}",
                self.overflow.display()
            ));
        }
        if leaves_criteria_to_agent(spec) && self.current.continuations() > 0 {
            lines.push("Done when: the concrete criteria that you stated are met. If you have stated none, state them now.".into());
        }
        lines.extend(self.next_item());
        lines.extend(proofs::protections(spec));
        lines
    }

    fn next_item(&self) -> Option<String> {
        let (file, standing) = (self.current.spec.plan.as_ref()?, self.plan()?);
        Some(plan::next_item(file, standing, self.current.limits().away))
    }

    fn plan(&self) -> Option<&PlanStanding> {
        self.current.evidence().latest.plan.as_ref()
    }

    fn configured(&self) -> Vec<String> {
        let Settings { skill_name, guidance, .. } = self.settings;
        let name = text::one_line(skill_name, 100);
        let skill = match (name.as_str(), self.skill_file.map(Path::display)) {
            ("", None) => None,
            ("", Some(file)) => Some(format!("Follow the skill in {file}.")),
            (name, None) => Some(format!("Use the skill \"{name}\".")),
            (name, Some(file)) => Some(format!("Use the skill \"{name}\", in {file}.")),
        };
        let guidance = (!guidance.is_empty()).then(|| text::clip(guidance, GUIDANCE_BYTES).into());
        skill.into_iter().chain(guidance).collect()
    }
}

/// One line on what a context did, for those after it.
pub fn context_summary(item: Option<&str>, last_message: &str) -> String {
    let item = item.map(|title| format!("On \"{}\": ", text::one_line(title, 60)));
    item.unwrap_or_default() + &text::one_line(last_message, 220)
}

/// What has to be done before the loop can end. With a plan, "it" could be the item in hand.
fn all_the_work(spec: &Spec) -> &'static str {
    if spec.plan.is_some() { "every item of the plan" } else { "the whole task" }
}

/// For a loop that needs no `[[LOOP_DONE]]`.
fn how_it_ends_by_itself(spec: &Spec) -> String {
    let ending = match spec.needs_proof() {
        true => format!("The loop ends by itself once {} is done.", all_the_work(spec)),
        false => "The loop ends by itself. Until then, make each round count.".into(),
    };
    format!("{ending} Check your work with fresh evidence before you stop.")
}

fn how_to_finish_in_short(spec: &Spec) -> String {
    let finish = match spec.claim_optional {
        true => how_it_ends_by_itself(spec),
        false => format!(
            "Once fresh evidence shows that {} is done, end with the line [[LOOP_DONE]].",
            all_the_work(spec)
        ),
    };
    format!("{finish} If you need the user: [[LOOP_BLOCKED why]]")
}

pub fn how_to_finish(spec: &Spec) -> String {
    let finish = match spec.claim_optional {
        true => how_it_ends_by_itself(spec),
        false => format!(
            "To finish, first gather fresh evidence that {} is done, then end your message with \
             [[LOOP_DONE]] on a line of its own. Do not write that marker before then.",
            all_the_work(spec)
        ),
    };
    let proof = match (spec.check.is_some(), spec.goal.is_some()) {
        (true, true) => " The check must pass, and an independent reviewer must agree.",
        (true, false) => " The loop runs the check too, and ends only if it passes.",
        (false, true) => " An independent reviewer inspects the work, and must agree.",
        (false, false) => "",
    };
    format!(
        "{finish}{proof} If you cannot go on without the user, end with the line \
         [[LOOP_BLOCKED why]], with what you need in place of \"why\"."
    )
}
