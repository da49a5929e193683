//! Which requests stand, going by both our trail and the transcript.
//!
//! The trail reaches back to the start, but no event tells it of a withdrawal. The transcript
//! shows those, but only its end is read.

use std::collections::{BTreeMap, HashMap};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::requests::GAP;
use crate::claude::transcript::conversation::Prompt;

/// The two spell a prompt's blank space differently.
fn key(text: &str) -> String {
    text.split_whitespace().collect()
}

pub fn includes(requests: &[String], wanted: &str) -> bool {
    let wanted = key(wanted);
    requests.iter().any(|request| key(request) == wanted)
}

pub fn is_withdrawn(request: &str, written: &[Prompt]) -> bool {
    let wanted = key(request);
    let mut copies = written.iter().filter(|prompt| key(&prompt.text) == wanted).peekable();
    copies.peek().is_some() && copies.all(|copy| !copy.stands)
}

fn parts(thinned: &str) -> impl Iterator<Item = &str> {
    thinned.split(GAP.trim()).map(str::trim)
}

/// A request that was thinned out in the trail would not be recognised in the transcript.
fn make_whole(noted: &mut [String], written: &[Prompt]) {
    let mut by_longest_part: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (place, request) in noted.iter().enumerate().filter(|(_, text)| text.contains(GAP.trim())) {
        let longest = parts(request).max_by_key(|part| part.len()).filter(|part| !part.is_empty());
        by_longest_part.entry(longest.unwrap_or(request).into()).or_default().push(place);
    }
    let (patterns, mut waiting): (Vec<_>, Vec<_>) = by_longest_part.into_iter().unzip();
    // The default, a DFA, is very slow to build for a pasted log that repeats itself.
    let build =
        || AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&patterns);
    let Some(Ok(finder)) = (!patterns.is_empty()).then(build) else {
        return;
    };
    // The latest that stands is preferred.
    let (standing, others): (Vec<_>, Vec<_>) =
        written.iter().rev().partition(|prompt| prompt.stands);
    for Prompt { text, .. } in standing.into_iter().chain(others) {
        for found in finder.find_overlapping_iter(text) {
            waiting[found.pattern()].retain(|&place| {
                let is_source = parts(&noted[place]).all(|part| text.contains(part));
                if is_source {
                    noted[place].clone_from(text);
                }
                !is_source
            });
        }
    }
}

/// `noted`, less what `written` shows as withdrawn or a machine's, and with what only `written`
/// has. All are oldest first.
pub fn requests(mut noted: Vec<String>, written: &[Prompt]) -> Vec<String> {
    make_whole(&mut noted, written);
    // If only the last copy is gone, `written` gives the place of the one before.
    let last_stands: HashMap<String, bool> =
        written.iter().map(|prompt| (key(&prompt.text), prompt.stands)).collect();
    noted.retain(|request| last_stands.get(&key(request)) != Some(&false));
    let mut places: HashMap<String, Vec<usize>> = HashMap::new();
    for (place, request) in noted.iter().enumerate() {
        places.entry(key(request)).or_default().push(place);
    }

    // One that only `written` has goes after the last that both have, or else before the next.
    let (mut unnoted, mut waiting) = (Vec::new(), Vec::new());
    let mut last_shared: Option<usize> = None;
    for prompt in written.iter().filter(|prompt| prompt.stands) {
        match (places.get(&key(&prompt.text)), last_shared) {
            (Some(places), _) => {
                let next = places.iter().copied().find(|&place| Some(place) > last_shared);
                unnoted.extend(waiting.drain(..).map(|text| (next.unwrap_or(0), text)));
                last_shared = next.or(last_shared);
            }
            (None, Some(shared)) => unnoted.push((shared + 1, prompt.text.clone())),
            (None, None) => waiting.push(prompt.text.clone()),
        }
    }
    unnoted.extend(waiting.into_iter().map(|text| (noted.len(), text)));

    let mut all: Vec<(usize, String)> =
        unnoted.into_iter().chain(noted.into_iter().enumerate()).collect();
    all.sort_by_key(|(place, _)| *place);
    all.into_iter().map(|(_, text)| text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a request, and a capital one that does not stand.
    fn merged(noted: &str, written: &str) -> String {
        let prompt =
            |c: char| Prompt { text: c.to_lowercase().collect(), stands: c.is_lowercase() };
        let written: Vec<Prompt> = written.chars().map(prompt).collect();
        requests(noted.chars().map(String::from).collect(), &written).concat()
    }

    #[test]
    fn a_thinned_request_is_still_recognised() {
        let written = [("Keep it. All of it.", true), ("Drop it. Now.", false)];
        let written = written.map(|(text, stands)| Prompt { text: text.into(), stands });
        let noted = vec!["Keep it. […]".into(), "[…] Now.".into()];
        assert_eq!(requests(noted, &written), ["Keep it. All of it."]);
    }

    #[test]
    fn what_is_gone_goes_and_what_no_hook_saw_takes_its_place_in_order() {
        for (noted, written, expected) in [
            ("abc", "", "abc"),
            ("abc", "aBc", "ac"),
            ("abb", "aBb", "abb"),
            ("abcb", "abcB", "abc"),
            ("acb", "abcB", "abc"),
            ("ab", "abA", "ab"),
            ("abd", "bcdX", "abcd"),
            ("ade", "bcd", "abcde"),
            ("ab", "cd", "abcd"),
            ("ayy", "aybyc", "aybyc"),
        ] {
            assert_eq!(merged(noted, written), expected, "{noted} with {written}");
        }
    }
}
