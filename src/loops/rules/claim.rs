//! What stands between a claim and its proofs, and what the loop keeps of them.

use super::change::Change;
use super::input::Round;
use super::outcome::Objection;
use crate::loops::state::history::{Happening, Refused};
use crate::loops::state::{Cause, Ending};
use crate::proof::survey::Survey;
use crate::proof::{Finding, Proof, Verdict};
use crate::text::redact::Redacted;

const MAX_ANSWER_BYTES: usize = 2000;

impl Change<'_> {
    pub(super) fn breach(&self, survey: &Survey) -> Option<Objection> {
        let protect_tests = self.current.spec.protect_tests;
        let breaches =
            survey.changed_files().iter().filter(|change| change.breaches(protect_tests));
        Some(Objection::Breach(breaches.cloned().collect()))
            .filter(|breach| !breach.files().is_empty())
    }

    pub(super) fn objection(&self, survey: &Survey) -> Option<Objection> {
        let is_finished = survey.plan.as_ref().is_some_and(|plan| plan.is_finished());
        let open_items =
            (self.current.spec.plan.is_some() && !is_finished).then_some(Objection::OpenItems);
        self.breach(survey).or(open_items)
    }

    /// How a loop ends whose work needs no more rounds.
    pub(super) fn conclude(&mut self, finding: Option<&Finding>) {
        let (spec, replay) = (&self.current.spec, finding.and_then(|it| it.replay.as_deref()));
        let verdict = match replay {
            Some(replay) => replay.verdict(),
            None if finding.is_some() && spec.goal.is_some() => Verdict::Reviewed,
            None => Verdict::Claimed,
        };
        let is_asked_for = !spec.protect_tests && replay.is_some_and(|it| it.is_change_asked_for);
        let ending = match verdict {
            Verdict::TestsChanged if !spec.demands().allows_test_changes && !is_asked_for => {
                Ending::TestsChanged
            }
            _ => Ending::Done,
        };
        let review = finding.filter(|it| spec.goal.is_some() && it.proof == Proof::Holds);
        let review = review.and_then(|review| Cause::quote(&review.summary));
        let shown = replay.map(|replay| Cause::Replayed(replay.conclusion.clone()));
        self.end_with(ending, Some(verdict), shown.into_iter().chain(review));
    }

    /// Why it cannot be told whether the protected files are as they were.
    pub(super) fn unknown_protection<'a>(&self, survey: &'a Survey) -> Option<&'a str> {
        let cause =
            survey.files.as_ref().map_or(Some("they were not compared"), |files| files.get().err());
        cause.filter(|_| self.current.spec.is_protected())
    }

    /// Stores what a round has left, just before its decision is noted.
    pub(super) fn take_in(&mut self, round: &Round) {
        if std::mem::take(&mut self.current.evidence.awaits_answer) {
            let answer = Redacted::line(&round.message, MAX_ANSWER_BYTES);
            self.note_with(Happening::Answer, Some(&answer));
            self.current.evidence.answer = Some(answer);
        }
        let message = Redacted::excerpt(round.message.trim(), MAX_ANSWER_BYTES);
        self.current.evidence.last_message = Some(message).filter(|message| !message.is_empty());
        self.current.evidence.latest = round.survey.clone();
        let evidence = &mut self.current.evidence;
        if round.finding.is_some() || round.trial.is_some() {
            evidence.was_told_check_is_missing = false;
        }
        if let Some(Finding { rejection, replay, .. }) = round.finding.clone() {
            evidence.rejection = rejection.or(evidence.rejection.take());
            // The answer was about tests that pass now, and does not cover a later change.
            evidence
                .answer
                .take_if(|_| replay.as_ref().is_some_and(|it| it.passes_original_tests()));
            evidence.replay = replay;
        }
    }

    pub(super) fn refuse_claim(&mut self, objection: &Objection) {
        let names: Vec<_> = objection.files().iter().map(|it| it.path.to_string_lossy()).collect();
        let reason = match objection {
            Objection::Breach(_) => Refused::Protected,
            Objection::OpenItems => Refused::PlanOpen,
        };
        self.note_with(Happening::Refused { reason }, Some(names.join(", ")));
    }
}
