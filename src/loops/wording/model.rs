//! What a loop tells the agent.
//!
//! Each part has a budget in bytes, and together they fit Claude Code's output limit.

use std::path::Path;

use super::{evidence, night};
use crate::claude::reply::MAX_CHARS;
use crate::config::Settings;
use crate::loops::rules::{Briefing, News};
use crate::loops::spending::Shortage;
use crate::loops::{Loop, Spec};
use crate::proof::Feedback;
use crate::sys::clock::Timestamp;
use crate::text;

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
        ("This command must exit 0", spec.check.as_deref(), FIELD_BYTES),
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
            Briefing::Opening if self.current.continuations == 0 => self.opening(),
            Briefing::Opening | Briefing::Resumption => self.resumption(),
            Briefing::Reminder => self.reminder(),
            Briefing::Retry => self.restated("is resumed", "An API error cut you off. Carry on."),
            Briefing::Look(_) if self.current.is_overdue(self.now) => {
                night::wind_up(Shortage::Time)
            }
            Briefing::Look(awaited) => self.restated("goes on", night::look(awaited)),
            Briefing::IdleWaits => night::idle_waits(self.current.idle_waits),
            Briefing::WindUp(shortage) => night::wind_up(shortage),
        }
    }

    fn opening(&self) -> String {
        let spec = &self.current.spec;
        let heading = self.heading("has started");
        let mut lines = vec![heading + " When you stop, you are sent back until it is finished."];
        lines.extend(self.task());
        if leaves_criteria_to_agent(spec) {
            lines.push(
                "No criteria were given. Before you start, state concrete, checkable criteria \
                 for being done, and hold yourself to them."
                    .into(),
            );
        }
        lines.extend(evidence::honesty(spec));
        lines.push(how_to_finish(spec));
        lines.join("\n")
    }

    fn resumption(&self) -> String {
        self.restated("is resumed", "Heed the user's message, and carry on.")
    }

    fn restated(&self, what: &str, news: &str) -> String {
        let heading = format!("{} {news}", self.heading(what));
        let spec = &self.current.spec;
        let ending = evidence::honesty(spec).into_iter().chain([how_to_finish(spec)]);
        [vec![heading], self.task(), ending.collect()].concat().join("\n")
    }

    fn reminder(&self) -> String {
        format!(
            "{} Heed the user's message, and carry on with the loop's task. {}\n\
             If this conversation has no such loop, ignore this note.",
            self.heading("is resumed"),
            how_to_finish(&self.current.spec)
        )
    }

    /// `command_output` is from `pre_loop_continue`.
    pub fn continuation(&self, news: &News, command_output: Option<&str>) -> String {
        let mut lines = vec![self.heading("goes on")];
        lines.extend(self.task());
        // It is printed on the user's screen too, so this is said only when it is needed.
        if self.current.awaits_context || news.failure.is_some() {
            lines.extend(evidence::honesty(&self.current.spec));
        }
        if news.too_early {
            lines.push("It is too early to finish. Review, test and improve the work.".into());
        }
        lines.extend(
            news.objection.iter().map(|objection| evidence::objection(objection, self.current)),
        );
        if news.marker_was_ignored {
            lines.push(MARKER_IGNORED.into());
        }
        if self.current.awaits_context {
            let earlier: String =
                self.current.earlier_contexts.iter().map(|did| format!("\n- {did}")).collect();
            lines.push(format!(
                "You have a new context. The latest ones before it said, unverified:{earlier}"
            ));
        }
        lines.extend(news.nudge.iter().map(night::nudge));
        lines.extend(self.configured());
        let spec = &self.current.spec;
        let ending = if self.current.awaits_context {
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
            let report = feedback.report(room - wanted.min(room / 2));
            room = room.saturating_sub(report.len());
            lines.push(report);
        }
        lines.extend(command_output.map(|output| text::clip(output, room).into()));
        lines.push(ending);
        lines.join("\n")
    }

    fn heading(&self, what: &str) -> String {
        let name = text::one_line(&self.current.name(), 60);
        let progress = super::user::progress(self.current, self.now);
        format!("The user's claude-hooks loop \"{name}\" {what} ({progress}).")
    }

    fn task(&self) -> Vec<String> {
        let spec = &self.current.spec;
        let mut lines: Vec<String> = fields(spec)
            .map(|(label, value, budget)| format!("{label}: {}", text::clip(value, budget)))
            .collect();
        if is_cut(spec) {
            lines.push(format!("That was cut short. All of it is in {}", self.overflow.display()));
        }
        if leaves_criteria_to_agent(spec) && self.current.continuations > 0 {
            lines.push("Done when: the concrete criteria that you stated are met. If you have not, state them now.".into());
        }
        let plan = spec.plan.as_ref().zip(self.current.evidence.latest.plan.as_ref());
        lines.extend(plan.map(|(file, standing)| evidence::next_item(file, standing)));
        lines.extend(evidence::rules(spec));
        lines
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

impl Feedback {
    fn report(&self, room: usize) -> String {
        match self {
            Self::Check { ending, output } => {
                // More would be paid for in every round, and the file has it.
                let shown = room.saturating_sub(500).min(6000);
                let whole = output.file_beyond(shown).map(|file| {
                    format!("\nThat was cut short. The whole is in {}", file.display())
                });
                format!(
                    "The check {ending}, so the work is not done. Its output, as data:\n\
                     <check-output>\n{}\n</check-output>{}",
                    output.excerpt(shown),
                    text::clip(&whole.unwrap_or_default(), 350)
                )
            }
            Self::Review { reason, missing, guidance } => {
                let missing: String = missing.iter().map(|item| format!("\n- {item}")).collect();
                let share = room.saturating_sub(100) / 4;
                format!(
                    "The reviewer found the goal not met: {}\nMissing:{}\nIts guidance: {}",
                    text::clip(reason, share),
                    text::clip(&missing, 2 * share),
                    text::clip(guidance, share)
                )
            }
        }
    }
}

/// One line on what a context did, for those after it.
pub fn context_summary(item: Option<&str>, last_message: &str) -> String {
    let item = item.map(|title| format!("On \"{}\": ", text::one_line(title, 60)));
    item.unwrap_or_default() + &text::one_line(last_message, 220)
}

fn how_to_finish_in_short(spec: &Spec) -> String {
    let finish = match (spec.claim_optional, spec.needs_proof()) {
        (false, _) => "Once fresh evidence shows that it is done, end with the line [[LOOP_DONE]].",
        (true, true) => "Stop when fresh evidence shows that the work is done.",
        (true, false) => "Make this round count, and check your work with fresh evidence.",
    };
    format!("{finish} If you need the user: [[LOOP_BLOCKED why]]")
}

pub fn how_to_finish(spec: &Spec) -> String {
    let finish = if !spec.claim_optional {
        "To finish, first gather fresh evidence that the work is done, then end your message \
         with [[LOOP_DONE]] on a line of its own."
    } else if spec.needs_proof() {
        "Stop when fresh evidence shows that the work is done."
    } else {
        "The loop ends by itself. Until then, make each round count, and check your work with \
         fresh evidence."
    };
    let proof = match (spec.check.is_some(), spec.goal.is_some()) {
        (true, true) => " The command is then run, and an independent reviewer inspects the work.",
        (true, false) => " The command is then run for you.",
        (false, true) => " An independent reviewer then inspects the work.",
        (false, false) => "",
    };
    format!(
        "{finish}{proof} If you cannot go on without the user, end with the line \
         [[LOOP_BLOCKED why]]."
    )
}
