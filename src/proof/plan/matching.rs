//! Which of a file's items each item of the start has become.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::{Item, key_words, plain_words};

/// The least likeness of two wordings of one item.
const LEAST_LIKENESS: f64 = 0.5;
/// What the same heading or id adds, when pairs compete.
const LABEL_WEIGHT: f64 = 0.2;
/// About so many pairs are compared. In a plan with more, those nearest in place are.
const MOST_PAIRS: usize = 4000;
const COMPARED_CHARS: usize = 200;

/// For each original item, the index of the current one that it has become. None serves for two.
pub fn counterparts(originals: &[Item], current: &[Item]) -> Vec<Option<usize>> {
    let mut matcher = Matcher {
        originals: originals.iter().map(Known::of).collect(),
        current: current.iter().map(Known::of).collect(),
        found: vec![None; originals.len()],
        origin: vec![None; current.len()],
    };
    matcher.pair_equal(|item| Some((item.words.clone(), item.label.clone())));
    matcher.pair_equal(|item| Some(item.words.clone()));
    matcher.pair_alike(|old, new| key_words::are_kept(&originals[old].text, &current[new].text));
    // A name that several items have is a topic.
    let mut bearers: HashMap<String, usize> = HashMap::new();
    originals.iter().filter_map(name).for_each(|name| *bearers.entry(name).or_default() += 1);
    matcher.pair_equal(|item| item.name.clone().filter(|name| bearers.get(name) == Some(&1)));
    matcher.found
}

/// What an item is known by.
struct Known {
    words: String,
    /// The start of `words`, in ASCII: `strsim` counts bytes, and so underrates other scripts.
    opening: String,
    name: Option<String>,
    label: String,
    is_ticked: bool,
}

struct Matcher {
    originals: Vec<Known>,
    current: Vec<Known>,
    /// For each original item.
    found: Vec<Option<usize>>,
    /// For each current item.
    origin: Vec<Option<usize>>,
}

impl Known {
    fn of(item: &Item) -> Self {
        let words = Some(plain_words(&item.text)).filter(|words| !words.is_empty());
        let words = words.unwrap_or_else(|| item.text.clone());
        let fold =
            |c: char| if c.is_ascii() { c } else { char::from(b'!' + (c as u32 % 94) as u8) };
        let opening = words.chars().take(COMPARED_CHARS).map(fold).collect();
        Self {
            words,
            opening,
            name: name(item),
            label: plain_words(&item.label),
            is_ticked: item.ticked,
        }
    }
}

/// Of "**Rate limits** - there are none yet", agents keep the name and rewrite the rest.
fn name(item: &Item) -> Option<String> {
    let bold = plain_words(item.text.strip_prefix("**")?.split_once("**")?.0);
    // A number says only where it stands.
    (!bold.ends_with(char::is_numeric)).then_some(bold)
}

impl Matcher {
    fn pair(&mut self, original: usize, current: usize) {
        (self.found[original], self.origin[current]) = (Some(current), Some(original));
    }

    /// Items with equal keys are paired in their order.
    fn pair_equal<K: Eq + Hash>(&mut self, key: impl Fn(&Known) -> Option<K>) {
        let mut groups: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for index in unpaired(&self.found) {
            groups.entry(key(&self.originals[index])).or_default().0.push(index);
        }
        for index in unpaired(&self.origin) {
            groups.entry(key(&self.current[index])).and_modify(|group| group.1.push(index));
        }
        groups.remove(&None);
        for (waiting, mut offered) in groups.into_values() {
            // A ticked copy does not stand in for an item that is still there and open.
            offered.sort_by_key(|&index| self.current[index].is_ticked);
            offered.truncate(waiting.len());
            offered.sort_unstable();
            waiting.into_iter().zip(offered).for_each(|(original, now)| self.pair(original, now));
        }
    }

    /// The most alike go first.
    fn pair_alike(&mut self, is_same_work: impl Fn(usize, usize) -> bool) {
        let mut rated = Vec::new();
        for (original, current, distance) in self.candidates() {
            let (before, now) = (&self.originals[original], &self.current[current]);
            let (best, whole) = likeness(&before.opening, &now.opening);
            // New work that resembles old does not open the old again.
            let reopens = before.is_ticked && !now.is_ticked;
            if best >= 1.0 || (best >= LEAST_LIKENESS && !reopens) {
                let label = if before.label == now.label { LABEL_WEIGHT } else { 0.0 };
                let rating = (1000.0 * (2.0 * best + whole + label)) as u32;
                rated.push((Reverse(rating), distance, original, current));
            }
        }
        rated.sort_unstable();
        for (_, _, original, current) in rated {
            let are_free = self.found[original].is_none() && self.origin[current].is_none();
            if are_free && is_same_work(original, current) {
                self.pair(original, current);
            }
        }
    }

    /// The pairs to compare, each with how far it is from where the item was expected.
    fn candidates(&self) -> Vec<(usize, usize, usize)> {
        let waiting: Vec<usize> = unpaired(&self.found).collect();
        if waiting.is_empty() {
            return Vec::new();
        }
        let known: HashSet<&str> = self.originals.iter().map(|it| it.words.as_str()).collect();
        let mut by_words: HashMap<&str, Vec<usize>> = HashMap::new();
        for &index in &waiting {
            by_words.entry(&self.originals[index].opening).or_default().push(index);
        }
        let reach = (MOST_PAIRS / 2 / unpaired(&self.origin).count().max(1)).max(1);
        let (mut pairs, mut expected) = (Vec::new(), 0);
        for (index, item) in self.current.iter().enumerate() {
            if let Some(original) = self.origin[index] {
                expected = original + 1;
            } else if !known.contains(item.words.as_str()) {
                // One that has only gained a note is found however far it has moved.
                let words = item.opening.as_str();
                let mut ends = words.rmatch_indices(' ').map(|(end, _)| end);
                let extended = by_words
                    .get(words)
                    .or_else(|| ends.find_map(|end| by_words.get(&words[..end])));
                let extended = extended.map_or(&[][..], |all| near(all, expected, reach));
                for &original in extended.iter().chain(near(&waiting, expected, reach)) {
                    pairs.push((original, index, original.abs_diff(expected)));
                }
                expected = if let [only] = extended { only + 1 } else { expected + 1 };
            }
        }
        pairs
    }
}

fn unpaired(partners: &[Option<usize>]) -> impl Iterator<Item = usize> {
    (0..partners.len()).filter(|&index| partners[index].is_none())
}

/// Up to `reach` of the sorted `indices` on each side of `place`.
fn near(indices: &[usize], place: usize, reach: usize) -> &[usize] {
    let middle = indices.partition_point(|&index| index < place);
    &indices[middle.saturating_sub(reach)..indices.len().min(middle + reach)]
}

/// From 0 to 1: at best, when a note after the new wording is left out, and as they stand.
fn likeness(before: &str, now: &str) -> (f64, f64) {
    let whole = strsim::sorensen_dice(before, now);
    let rest = now.get(before.len()..).unwrap_or_default();
    // "Step 1" is not the start of "Step 12".
    let word_end = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
    let without_note = &now[..now.len() - rest.len() + word_end];
    match without_note.len() < now.len() {
        true => (whole.max(strsim::sorensen_dice(before, without_note)), whole),
        false => (whole, whole),
    }
}
