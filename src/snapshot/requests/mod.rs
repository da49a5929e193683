//! Choosing which of the user's words to keep when not all of them fit.

mod passages;
mod rank;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use rank::{Passage, Rank};

/// Stands where part of a request is left out.
pub const GAP: &str = " […] ";
const PASSES: usize = 3;

/// What is left of `requests` within `room`, in their order. `cost` is the room that a text
/// takes, and no text may cost more than its parts do.
pub fn choose(requests: &[String], room: usize, cost: impl Fn(&str) -> usize) -> Vec<String> {
    if requests.iter().map(|request| cost(request)).sum::<usize>() <= room {
        return requests.to_vec();
    }
    let passages = rank::best_first(requests, room);
    let mut choice = Choice { requests, cost: &cost, left: passages, kept: Vec::new() };
    // At first the rules leave some room, or a flood of them would hide what is being worked on.
    choice.add(Rank::Rule..=Rank::Rule, room * 3 / 4);
    choice.add(Rank::FirstOpening..=Rank::LatestOpening, room);
    // Neighbours need no gap between them, so a pass can leave room for another.
    for _ in 0..PASSES {
        choice.add(Rank::Paste..=Rank::Rule, room);
    }
    if choice.left.iter().all(|passage| passage.rank == Rank::Acknowledgement) {
        choice.add(Rank::Acknowledgement..=Rank::Acknowledgement, room);
    }
    choice.texts()
}

struct Choice<'a> {
    requests: &'a [String],
    cost: &'a dyn Fn(&str) -> usize,
    /// The best first.
    left: Vec<Passage>,
    /// In the order in which they were said.
    kept: Vec<Passage>,
}

impl Choice<'_> {
    /// Keeps the passages of these ranks that fit, with `room` for all that is kept.
    fn add(&mut self, ranks: RangeInclusive<Rank>, room: usize) {
        let mut used: usize = self.texts().iter().map(|text| (self.cost)(text)).sum();
        let mut begun: HashSet<usize> = self.kept.iter().map(|passage| passage.request).collect();
        let fitting = self.left.extract_if(.., |Passage { request, range, rank, .. }| {
            let text = &self.requests[*request];
            // A gap may follow each passage, and another may come before the first.
            let gaps = usize::from(range.end < text.len())
                + usize::from(range.start > 0 && !begun.contains(request));
            let needed = (self.cost)(&text[range.clone()]) + gaps * GAP.len();
            let fits = ranks.contains(rank) && used + needed <= room;
            if fits {
                used += needed;
                begun.insert(*request);
            }
            fits
        });
        self.kept.extend(fitting);
        self.kept.sort_by_key(|passage| (passage.request, passage.range.start));
    }

    fn texts(&self) -> Vec<String> {
        let by_request = self.kept.chunk_by(|one, other| one.request == other.request);
        by_request.map(|kept| with_gaps(&self.requests[kept[0].request], kept)).collect()
    }
}

/// The passage that would be given up last.
pub fn best(requests: &[String]) -> Option<&str> {
    let best = rank::best_first(requests, usize::MAX).into_iter().next()?;
    Some(requests[best.request][best.range].trim())
}

fn with_gaps(request: &str, kept: &[Passage]) -> String {
    let (mut text, mut end) = (String::new(), 0);
    let ranges = kept.iter().map(|passage| passage.range.clone());
    for range in ranges.chain(std::iter::once(request.len()..request.len())) {
        if range.start > end {
            text.truncate(text.trim_end().len());
            text += GAP;
        }
        end = range.end;
        text += &request[range];
    }
    text.trim().into()
}
