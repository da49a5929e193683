//! Running the rules whose triggers occur in a text.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::lowered::Lowered;
use super::names::{self, Name};
use super::rules::{RULES, Rule, Trigger};
use super::value::{self, Value};
use super::verdict::Candidate;

/// How much of a value is judged. Only a secret is read to its end, and it is then skipped, which
/// keeps `token=token=token=…` linear.
const JUDGED_BYTES: usize = 200;

static COMPILED: [OnceLock<Option<Regex>>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let lower = Lowered::new(text);
    let names = names::find(text, &lower);
    let mut secrets = Vec::new();
    for (rule, compiled) in RULES.iter().zip(&COMPILED) {
        if is_triggered(rule, &lower, &names)
            && let Some(regex) = compiled.get_or_init(|| compile(rule))
        {
            secrets.extend(Search { text, rule, regex, secrets: Vec::new() }.run(&names));
        }
    }
    secrets
}

fn is_triggered(rule: &Rule, lower: &Lowered, names: &[Name<'_>]) -> bool {
    let has_any = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    match rule.trigger {
        Trigger::Name(is_wanted) => names.iter().any(is_wanted),
        Trigger::Words(first, second) => has_any(first) && (second.is_empty() || has_any(second)),
    }
}

/// A test sees to it that every rule compiles.
fn compile(rule: &Rule) -> Option<Regex> {
    // The trigger has done a prefilter's work, and most texts are too short to repay more.
    let engines = Regex::config().utf8_empty(false).auto_prefilter(false).onepass(false);
    let bytes = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder().configure(engines).syntax(bytes).build(rule.pattern).ok()
}

/// One rule, on one text.
struct Search<'a> {
    text: &'a str,
    rule: &'a Rule,
    regex: &'a Regex,
    secrets: Vec<Range<usize>>,
}

impl Search<'_> {
    fn run(mut self, names: &[Name<'_>]) -> Vec<Range<usize>> {
        match self.rule.trigger {
            Trigger::Name(is_wanted) => {
                for name in names.iter().filter(|name| is_wanted(name)) {
                    let end = self.text.len() - name.after.len();
                    if self.secrets.last().is_none_or(|secret| secret.end <= end) {
                        self.next_from(end, Some(name));
                    }
                }
            }
            Trigger::Words(..) => {
                let mut resume_at = 0;
                while let Some(end) = self.next_from(resume_at, None) {
                    resume_at = end;
                }
            }
        }
        self.secrets
    }

    /// Judges the next match, and says where to go on.
    fn next_from(&mut self, start: usize, name: Option<&Name<'_>>) -> Option<usize> {
        let text = self.text;
        let anchored = if name.is_some() { Anchored::Yes } else { Anchored::No };
        let mut captures = self.regex.create_captures();
        self.regex.captures(Input::new(text).range(start..).anchored(anchored), &mut captures);
        let whole = captures.get_match()?.range();
        let group = captures.iter().skip(1).flatten().next();
        let group = group.map(|group| Value { place: group.range(), is_quoted: true });
        let judged = &text[..text.ceil_char_boundary(whole.end + JUDGED_BYTES)];
        let is_group = group.is_some();
        let Value { place, is_quoted } = group.unwrap_or_else(|| value::read(judged, whole.end));
        let candidate = Candidate {
            name,
            lead: text.get(whole.start..place.start)?,
            value: text.get(place.clone())?,
            is_quoted,
            after: &text[place.end..],
        };
        if !(self.rule.is_secret)(&candidate) {
            return Some(whole.end);
        }
        let place = if is_group { place } else { value::read(text, whole.end).place };
        let end = place.end.max(whole.end);
        self.secrets.push(place);
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles() {
        for rule in RULES {
            assert!(compile(rule).is_some(), "{}", rule.pattern);
        }
    }

    #[test]
    fn an_ordinary_prompt_compiles_no_rule() {
        for prompt in [
            "Make the tests pass, then commit. The key is to keep the public API as it is.",
            "The token is expired after a password reset; see src/auth/session.rs:120 and fix it",
            "Read https://example.org/docs/login and move the secret key into the environment",
            "Revert 3f786850e387550fdab836ed7e6dc881de23001b, it broke mysql and curl on CI",
            "loop: paused (blocked)",
            "Set token_lifetime: 3600, and see why password_reset_mail fails in v2.10.1",
        ] {
            let lower = Lowered::new(prompt);
            let names = names::find(prompt, &lower);
            let triggered = RULES.iter().find(|rule| is_triggered(rule, &lower, &names));
            assert_eq!(triggered.map(|rule| rule.pattern), None, "{prompt}");
        }
    }
}
