//! Which requests stand, going by both our trail and the transcript.
//!
//! The trail reaches back to the start, but no event tells it of a withdrawal. The transcript
//! shows those, but only its end is read.

use std::collections::{HashMap, HashSet};

use super::requests::GAP;
use crate::claude::conversation::Prompt;

/// The two spell a prompt's blank space differently.
fn key(text: &str) -> String {
    text.split_whitespace().collect()
}

pub fn includes(requests: &[String], wanted: &str) -> bool {
    let wanted = key(wanted);
    requests.iter().any(|request| key(request) == wanted)
}

/// A request that was thinned out in the trail would not be recognised in the transcript.
fn made_whole(request: String, written: &[Prompt]) -> String {
    if !request.contains(GAP.trim()) {
        return request;
    }
    let parts: Vec<&str> = request.split(GAP.trim()).map(str::trim).collect();
    let sources = written.iter().filter(|it| parts.iter().all(|part| it.text.contains(part)));
    sources.max_by_key(|source| source.stands).map_or(request, |source| source.text.clone())
}

/// `noted`, less what `written` shows only as withdrawn or a machine's, and with what only
/// `written` has. All are oldest first.
pub fn requests(noted: Vec<String>, written: &[Prompt]) -> Vec<String> {
    let noted: Vec<String> = noted.into_iter().map(|it| made_whole(it, written)).collect();
    let keys = |stands: bool| -> HashSet<String> {
        written.iter().filter(|it| it.stands == stands).map(|it| key(&it.text)).collect()
    };
    let gone = &keys(false) - &keys(true);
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

    let kept = noted.into_iter().enumerate().filter(|(_, text)| !gone.contains(&key(text)));
    let mut all: Vec<(usize, String)> = unnoted.into_iter().chain(kept).collect();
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
            ("abd", "bcdX", "abcd"),
            ("ade", "bcd", "abcde"),
            ("ab", "cd", "abcd"),
            ("ayy", "aybyc", "aybyc"),
        ] {
            assert_eq!(merged(noted, written), expected, "{noted} with {written}");
        }
    }
}
