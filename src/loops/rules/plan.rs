//! What a plan adds to the rules: its items are finished one by one, or set aside for the user.

use super::change::Change;
use super::input::Round;
use crate::loops::state::Cause;
use crate::proof::plan::PlanStanding;
use crate::text::redact::Redacted;

/// The questions of one pause share this, so that all fit in one message.
const QUESTIONS_BYTES: usize = 4000;
const QUESTIONS_TITLE_BYTES: usize = 60;

impl Change<'_> {
    /// While the user is away, a question holds up only the item that it is about.
    pub(super) fn keep_question_for_later(&self, round: &mut Round) {
        let can_wait = self.current.limits.away && !self.current.is_spent();
        if let Some(plan) = round.plan_with_question.take().filter(|_| can_wait) {
            (round.survey.plan, round.marker, round.progress.lack) = (Some(plan), None, None);
        }
    }

    /// The title of the item that was next, if the round has finished any.
    pub(super) fn finished_item(&self, round: &Round) -> Option<String> {
        let (before, now) = self.plan_before_and_after(round)?;
        let title = || before.next.as_ref().map(|next| next.title.clone()).unwrap_or_default();
        (before.problem.is_none() && now.done > before.done).then(title)
    }

    /// The title of the first item that the round has set aside.
    pub(super) fn item_set_aside(&self, round: &Round) -> Option<String> {
        let (before, now) = self.plan_before_and_after(round)?;
        now.set_aside_since(before).next().map(|item| item.title.clone())
    }

    /// The user has answered a pause that showed them the questions.
    pub(super) fn reopen_items(&mut self) {
        self.current.evidence.latest.plan.iter_mut().for_each(PlanStanding::reopen);
    }

    fn plan_before_and_after<'a>(
        &'a self,
        round: &'a Round,
    ) -> Option<(&'a PlanStanding, &'a PlanStanding)> {
        self.current.evidence.latest.plan.as_ref().zip(round.survey.plan.as_ref())
    }
}

impl Round {
    /// Whether all that is left of the plan waits for the user.
    pub(super) fn is_held_up(&self) -> bool {
        self.survey.plan.as_ref().is_some_and(PlanStanding::is_held_up)
    }

    /// One for each item that is set aside.
    pub(super) fn questions(&self) -> impl Iterator<Item = Cause> {
        let entries = || self.survey.plan.iter().flat_map(PlanStanding::unanswered);
        let share = QUESTIONS_BYTES / entries().count().max(1);
        entries().map(move |entry| Cause::SetAside {
            item: Redacted::line(&entry.item.title, QUESTIONS_TITLE_BYTES),
            why: Cause::excerpt(&Redacted::line(entry.why(), share)),
        })
    }
}
