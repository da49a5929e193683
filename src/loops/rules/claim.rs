//! What stands between a claim and its proofs: the plan, and the proof's own files.

use std::path::PathBuf;

use super::change::Change;
use super::input::Round;
use super::outcome::Objection;
use crate::loops::state::history::{Happening, Refused};
use crate::proof::Verdict;
use crate::proof::files::Change as FileChange;
use crate::proof::survey::Survey;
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
        self.breach(survey).or(open_items).or_else(|| {
            let asked = &self.current.evidence.asked_about;
            let is_new =
                |change: &&FileChange| change.is_suspect() && !asked.contains(&change.path);
            let suspects: Vec<_> = survey.changed_files().iter().filter(is_new).cloned().collect();
            (!suspects.is_empty()).then_some(Objection::Question(suspects))
        })
    }

    /// For work whose proofs hold.
    pub(super) fn verdict(&self, survey: &Survey) -> Verdict {
        match self.current.spec.check {
            None => Verdict::Reviewed,
            Some(_) if survey.is_untouched() => Verdict::Unchanged,
            Some(_) => Verdict::Passes,
        }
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
        if let Some(rejection) =
            round.finding.as_ref().and_then(|finding| finding.rejection.clone())
        {
            self.current.evidence.rejection = Some(rejection);
        }
    }

    pub(super) fn refuse_claim(&mut self, objection: &Objection) {
        let paths: Vec<PathBuf> =
            objection.files().iter().map(|change| change.path.clone()).collect();
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let reason = match objection {
            Objection::Breach(_) => Refused::Protected,
            Objection::OpenItems => Refused::PlanOpen,
            Objection::Question(_) => Refused::ProofChanged,
        };
        self.note_with(Happening::Refused { reason }, Some(names.join(", ")));
        if let Objection::Question(_) = objection {
            self.current.evidence.asked_about.extend(paths);
            self.current.evidence.awaits_answer = true;
        }
    }
}
