//! How much each passage of the user's requests is worth keeping.
//!
//! A few words mark a rule in the languages that we know. All else goes by what holds in any
//! language: a passage says more if its terms are rare in the session, a paste has many passages
//! and few letters, and a session's start and end matter more than its middle.

use std::collections::HashMap;
use std::ops::Range;

use super::passages::{split, terms, weight};
use super::vocabulary::Vocabulary;

/// With less weight than this, a request may be a "yes" or a "go on" in some language.
const LEAST_WEIGHT: usize = 10;
/// A term in no more passages than this names a subject.
const RARE: usize = 3;
/// A passage that shares this many rare terms with an earlier rule may change it, or lift it.
const SAME_SUBJECT: usize = 2;
/// More rules than this that open alike in one request, and with no rule's word, are a tool's output.
const MOST_ALIKE: usize = 3;

/// The first is given up first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Acknowledgement,
    /// Code, a log or the like.
    Paste,
    /// A few words that we do not know.
    Brief,
    Substance,
    /// How the first request that says something starts.
    FirstOpening,
    LatestOpening,
    Rule,
}

pub struct Passage {
    pub request: usize,
    pub range: Range<usize>,
    pub rank: Rank,
    terms: Vec<String>,
    /// Orders the passages of one rank.
    worth: f64,
}

pub fn best_first(requests: &[String], room: usize) -> Vec<Passage> {
    let vocabulary = Vocabulary::new();
    let numbered = requests.iter().enumerate();
    let mut passages: Vec<Passage> =
        numbered.flat_map(|(number, text)| read(number, text, room, &vocabulary)).collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for term in passages.iter().flat_map(|passage| &passage.terms) {
        *counts.entry(term.clone()).or_default() += 1;
    }
    raise_amendments(&mut passages, &counts);
    raise_openings(&mut passages);
    for of_request in passages.chunk_by_mut(|one, other| one.request == other.request) {
        weigh(of_request, requests.len(), &counts);
    }
    sort_best_first(&mut passages);
    passages
}

fn sort_best_first(passages: &mut [Passage]) {
    passages
        .sort_by(|one, other| other.rank.cmp(&one.rank).then(other.worth.total_cmp(&one.worth)));
}

fn read(request: usize, text: &str, room: usize, vocabulary: &Vocabulary) -> Vec<Passage> {
    let mut is_fenced = false;
    let mut openings: HashMap<String, usize> = HashMap::new();
    let mut is_one_of_many = |rule: &str| {
        let words = rule.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let opening = words.take(2).collect::<Vec<_>>().join(" ");
        let is_plain = !vocabulary.marks_a_rule(&opening);
        is_plain
            && *openings.entry(opening).and_modify(|count| *count += 1).or_insert(1) > MOST_ALIKE
    };
    let passage = |range: Range<usize>| {
        let words = text[range.clone()].trim().to_lowercase();
        let is_whole = range.len() == text.len();
        let is_fence = !is_whole && words.starts_with("```");
        is_fenced ^= is_fence;
        let rank = if is_fence || is_fenced || (!is_whole && !is_prose(&words)) {
            Rank::Paste
        } else if vocabulary.only_acknowledges(&words) {
            Rank::Acknowledgement
        } else if vocabulary.marks_a_rule(&words) && !is_one_of_many(&words) {
            Rank::Rule
        } else if is_whole && weight(&words) < LEAST_WEIGHT {
            Rank::Brief
        } else {
            Rank::Substance
        };
        Passage { request, range, rank, terms: terms(&words), worth: 0.0 }
    };
    split(text, room).into_iter().map(passage).collect()
}

fn is_prose(text: &str) -> bool {
    let signs = text.chars().filter(|c| c.is_ascii_punctuation() || c.is_numeric()).count();
    signs * 3 < weight(text)
}

/// A rule must not outlive the words that took it back.
fn raise_amendments(passages: &mut [Passage], counts: &HashMap<String, usize>) {
    // For each term, the latest rule that has it, and how many terms that rule has.
    let mut rule_about: HashMap<&str, (usize, usize)> = HashMap::new();
    for (index, Passage { rank, terms, .. }) in passages.iter_mut().enumerate() {
        let subjects: Vec<&str> =
            terms.iter().map(String::as_str).filter(|term| weight(term) > 3).collect();
        let is_amendment = match *rank {
            Rank::Rule => {
                rule_about.extend(subjects.iter().map(|&term| (term, (index, subjects.len()))));
                false
            }
            Rank::Brief => subjects.iter().any(|term| rule_about.contains_key(term)),
            Rank::Substance => {
                let rare = subjects.iter().filter(|&&term| counts[term] <= RARE);
                let mut rules: Vec<_> = rare.filter_map(|term| rule_about.get(term)).collect();
                rules.sort_unstable();
                // In "never push", only one term is left to share.
                let is_enough = |shared, of_rule| shared >= SAME_SUBJECT || of_rule <= SAME_SUBJECT;
                rules.chunk_by(PartialEq::eq).any(|same| is_enough(same.len(), same[0].1))
            }
            _ => false,
        };
        if is_amendment {
            *rank = Rank::Rule;
        }
    }
}

fn raise_openings(passages: &mut [Passage]) {
    let says_something = |passage: &Passage| passage.rank >= Rank::Substance;
    let mut saying =
        passages.iter().filter(|passage| says_something(passage)).map(|passage| passage.request);
    let ends = [(saying.next(), Rank::FirstOpening), (saying.next_back(), Rank::LatestOpening)];
    for (request, rank) in ends {
        let is_opening =
            |passage: &&mut Passage| Some(passage.request) == request && says_something(passage);
        if let Some(opening) = passages.iter_mut().find(is_opening) {
            opening.rank = opening.rank.max(rank);
        }
    }
}

/// `passages` are those of one request, out of `requests`.
fn weigh(passages: &mut [Passage], requests: usize, counts: &HashMap<String, usize>) {
    for passage in passages.iter_mut() {
        let rarity: f64 = passage.terms.iter().map(|term| 1.0 / counts[term] as f64).sum();
        // One rare word alone does not make a passage weighty.
        let novelty = rarity / (passage.terms.len() + 3) as f64;
        let (since_start, until_end) = (passage.request + 1, requests - passage.request);
        passage.worth = novelty * (1.0 + 1.0 / since_start as f64 + 2.0 / until_end as f64);
    }
    // Each further passage counts for less, so that one long request cannot crowd out the rest.
    sort_best_first(passages);
    for (place, passage) in passages.iter_mut().enumerate() {
        passage.worth /= (place + 1) as f64;
    }
}
