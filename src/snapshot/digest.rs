//! Fitting sections of text into a fixed number of characters.

use super::requests;
use crate::claude::hooks::reply::{length, start};
use crate::text;

/// Less than this says nothing useful.
const LEAST_ROOM: usize = 150;

#[derive(Debug, Default)]
pub struct Section {
    /// Our own words. All other text goes in `items`, which are quoted line by line.
    pub title: String,
    pub items: Vec<String>,
    /// Items that the snapshot itself left out.
    pub more: usize,
    /// The percentage of the room that it gets before any section gets more.
    pub share: usize,
    /// The user's words are cut by their worth. All else is cut from the end.
    pub is_requests: bool,
}

impl Section {
    pub fn whole(&self) -> String {
        self.cut(usize::MAX)
    }

    /// As much as fits in `room`, with a count of the rest. Empty if nothing does.
    fn cut(&self, room: usize) -> String {
        let rest = |shown: usize| match self.items.len() + self.more - shown {
            0 => String::new(),
            left => format!("(and {left} more)\n"),
        };
        let mut text = format!("\n{}\n", self.title);
        let mut used = length(&text);
        if self.is_requests {
            let free = room.saturating_sub(used + length(&rest(0)));
            let kept = quote_requests(&self.items, free);
            return if kept.is_empty() {
                String::new()
            } else {
                text + &kept.join("\n") + &rest(kept.len())
            };
        }
        let mut shown = 0;
        for item in &self.items {
            let free = room.saturating_sub(used + length(&rest(shown + 1)));
            let quoted = quote(item);
            let quoted = match length(&quoted) {
                whole if whole <= free => quoted,
                _ if free >= LEAST_ROOM || (shown == 0 && free >= LEAST_ROOM / 3) => {
                    shorten(&quoted, free)
                }
                _ => break,
            };
            used += length(&quoted);
            text += &quoted;
            shown += 1;
        }
        if shown == 0 && !self.items.is_empty() {
            return String::new();
        }
        Some(text + &rest(shown)).filter(|text| length(text) <= room).unwrap_or_default()
    }
}

/// Each is quoted, and has room for a blank line to part it from the next.
fn quote_requests(all: &[String], room: usize) -> Vec<String> {
    let chosen = requests::choose(all, room, |text| length(&quote(text)) + 1);
    if chosen.is_empty() && room >= LEAST_ROOM / 3 {
        return requests::best(all).map(|best| shorten(&quote(best), room)).into_iter().collect();
    }
    chosen.iter().map(|request| quote(request)).collect()
}

/// The texts that make up a digest, and for each whether it is the user's words.
pub struct Digest(Vec<(String, bool)>);

impl Digest {
    pub fn whole(&self) -> String {
        self.join(true)
    }

    pub fn without_requests(&self) -> String {
        self.join(false)
    }

    fn join(&self, with_requests: bool) -> String {
        let parts = self.0.iter().filter(|(_, is_requests)| with_requests || !is_requests);
        parts.map(|(text, _)| text.as_str()).collect::<String>().trim_end().into()
    }
}

/// `sections` come most important first, and the last ones give way.
pub fn fit(preamble: &str, sections: &[Section], room: usize) -> Digest {
    let preamble = start(preamble, room);
    let mut free = room - length(preamble);
    let mut texts = vec![String::new(); sections.len()];
    for within_share in [true, false] {
        for (section, text) in sections.iter().zip(&mut texts) {
            free += length(text);
            let share = (room * section.share / 100).max(LEAST_ROOM);
            *text = section.cut(if within_share { share.min(free) } else { free });
            free -= length(text);
        }
    }
    let parts = texts.into_iter().zip(sections.iter().map(|section| section.is_requests));
    Digest(std::iter::once((preamble.into(), false)).chain(parts).collect())
}

/// Every line is marked, and no tag can close, so the text cannot pass for ours or the host's.
fn quote(item: &str) -> String {
    let item = text::printable(item).replace("</", "<\\/");
    item.split(['\n', '\u{2028}', '\u{2029}']).map(|line| format!("> {line}\n")).collect()
}

fn shorten(quoted: &str, room: usize) -> String {
    let note = |left: usize| format!("… ({left} more characters)\n");
    let kept = start(quoted, room - length(&note(quoted.len()))).trim_end_matches(['\n', '>', ' ']);
    format!("{kept}{}", note(quoted[kept.len()..].trim_end().chars().count()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn section() -> impl Strategy<Value = Section> {
        let items = prop::collection::vec("x[a-z😀\n</ ]{0,300}", 1..6);
        (items, 0..2000_usize, 0..30_usize, any::<bool>()).prop_map(
            |(items, more, share, is_requests)| Section {
                title: "Title:".into(),
                items,
                more,
                share,
                is_requests,
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_fits_and_all_foreign_text_is_quoted(
            sections in prop::collection::vec(section(), 1..8),
            room in 500..9000_usize,
        ) {
            let digest = fit("Title:\n", &sections, room).whole();
            prop_assert!(length(&digest) <= room && !digest.contains("</"));
            prop_assert!(digest.contains("> x"));
            for line in digest.lines().filter(|line| !["", "Title:"].contains(line)) {
                prop_assert!(line.starts_with('>') || line.starts_with("(and "), "{line}");
            }
        }
    }
}
