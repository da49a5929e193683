//! The options that count only in a run of valid options before or after the task, so that
//! `fix terraform --plan out.tf handling` is a task.

use super::Spec;
use super::option::{TypedOption, first_word};

/// More than every setting with all its repeats.
const MAX_RUN: usize = 128;

#[derive(Default)]
pub struct Edges {
    /// How much text was left where the last run broke off. No earlier start is tried again.
    left_at_break: Option<usize>,
}

impl Edges {
    /// The option that `text` starts with, if it counts there. `leads` is true before the task.
    pub fn option_at<'a>(
        &mut self,
        text: &'a str,
        leads: bool,
        spec: &Spec,
    ) -> Option<TypedOption<'a>> {
        let option = TypedOption::read_at_edge(text)?;
        let counts = if leads {
            option.is_taken_by(&mut spec.clone())
        } else {
            self.is_all_options(text, spec)
        };
        counts.then_some(option)
    }

    /// Ends the unquoted prose of `option`, read from `text`, where a run that counts begins.
    pub fn end_open_value<'a>(
        &mut self,
        option: &mut TypedOption<'a>,
        text: &'a str,
        leads: bool,
        spec: &Spec,
    ) {
        if !option.is_open_ended() {
            return;
        }
        let end = text.len() - option.rest.len();
        let start = end - option.value.len();
        // Before the task, the run has only to reach the end of the value.
        let (reach, runs) = if leads { (end, &mut Self::default()) } else { (text.len(), self) };
        let mut word_start = start;
        while word_start < end {
            let (value, run) = (text[start..word_start].trim_end(), &text[word_start..reach]);
            let may_end = !value.is_empty() || option.setting.key == "goal";
            if may_end && runs.option_at(run, false, spec).is_some() {
                (option.value, option.rest) = (value.into(), &text[start + value.len()..]);
                return;
            }
            word_start = reach - run[first_word(run).len()..].trim_start().len();
        }
    }

    fn is_all_options(&mut self, text: &str, spec: &Spec) -> bool {
        if self.left_at_break.is_some_and(|left| text.len() > left) {
            return false;
        }
        let mut spec = spec.clone();
        let mut rest = text;
        for _ in 0..MAX_RUN {
            let option =
                TypedOption::read_at_edge(rest).or_else(|| TypedOption::read(rest).ok()?);
            match option {
                Some(option) if option.is_taken_by(&mut spec) => {
                    rest = option.rest.trim_start();
                }
                _ => break,
            }
        }
        if !rest.is_empty() {
            self.left_at_break = Some(rest.len());
        }
        rest.is_empty()
    }
}
