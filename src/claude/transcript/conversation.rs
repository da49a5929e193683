//! Which prompts in a transcript are a person's, and which of those still stand.
//!
//! A withdrawn prompt is never erased. After `/rewind`, or an Esc before the answer, the next
//! line names the same parent as the first prompt that was taken back.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;

use super::REACH;
use crate::claude::json::Object;
use crate::claude::prompt::{Author, as_typed};
use crate::sys::file;

/// Meant to span a whole context, with the tools' results.
const LONG_REACH: u64 = 64 << 20;
/// Claude Code writes these in the user's name.
const NOT_TYPED: [&str; 5] =
    ["<command-name>", "<local-command-", "<bash-", "<system-reminder>", "[Request interrupted"];
/// In the line that reports a prompt that a hook has blocked.
const BLOCKED: [&str; 2] = ["UserPromptSubmit operation blocked", "Original prompt: "];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
    /// False if it was withdrawn or blocked, or if a machine sent it.
    pub stands: bool,
}

/// The prompts towards the end of the transcript, oldest first.
pub fn recent_prompts(transcript: &Path) -> Vec<Prompt> {
    let size = transcript.metadata().map_or(0, |file| file.len());
    Reader::through(lines(transcript, size.saturating_sub(LONG_REACH), LONG_REACH)).prompts
}

/// The session's first request. `None` if the transcript starts from a summary, as a fork's can.
pub fn first_request(transcript: &Path) -> Option<String> {
    let Reader { prompts, before_compaction, .. } = Reader::through(lines(transcript, 0, REACH));
    let early = prompts.into_iter().take(before_compaction.unwrap_or(usize::MAX));
    early.filter(|prompt| prompt.stands).map(|prompt| prompt.text).next()
}

/// Whether a compaction has been written down since the transcript had `size` bytes.
pub fn has_compacted_since(transcript: &Path, size: u64) -> bool {
    Reader::through(lines(transcript, size, REACH)).before_compaction.is_some()
}

fn lines(transcript: &Path, start: u64, length: u64) -> impl Iterator<Item = Vec<u8>> {
    let open = || {
        let (mut file, _) = file::open_regular(transcript).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        Some(BufReader::with_capacity(256 << 10, file.take(length)).split(b'\n'))
    };
    open().into_iter().flatten().map_while(Result::ok)
}

#[derive(Default)]
struct Reader {
    prompts: Vec<Prompt>,
    /// The places that a rewind can go back to, by the id of the line before them.
    turns: HashMap<String, TurnStart>,
    /// A compaction or a resume can write a line a second time.
    seen: HashSet<String>,
    /// How many prompts came before the first compaction.
    before_compaction: Option<usize>,
}

struct TurnStart {
    id: String,
    prompts_before: usize,
}

impl Reader {
    fn through(lines: impl Iterator<Item = Vec<u8>>) -> Self {
        let wanted = ["\"user\"", "\"system\"", "\"attachment\"", "\"queue-operation\""]
            .map(memmem::Finder::new);
        let mut reader = Self::default();
        let may_matter = |line: &Vec<u8>| {
            line.starts_with(b"{") && wanted.iter().any(|word| word.find(line).is_some())
        };
        for line in lines.filter(may_matter) {
            if let Ok(fields) = Object::parse(&line) {
                reader.take_in(&fields);
            }
        }
        reader
    }

    fn take_in(&mut self, line: &Object<'_>) {
        let is_repeat = line.text("uuid").is_some_and(|id| !self.seen.insert(id));
        if is_repeat || line.get("isSidechain") == Some(true) {
            return;
        }
        match line.text("type").unwrap_or_default().as_str() {
            "user" => self.take_in_message(line),
            "system" if line.text("subtype").as_deref() == Some("compact_boundary") => {
                self.take_in_compaction(line);
            }
            kind @ ("system" | "attachment" | "queue-operation") => {
                self.go_back_to(line.text("parentUuid"));
                self.prompts.extend(outside_a_turn(kind, line));
            }
            _ => {}
        }
    }

    fn take_in_message(&mut self, line: &Object<'_>) {
        let Some(text) = words_in(&line.object("message"), "content") else { return };
        // The first line of a conversation has no parent, and neither has the one in its place.
        let parent = line.text("parentUuid").unwrap_or_default();
        self.go_back_to(Some(parent.clone()));
        if let Some(id) = line.text("uuid") {
            self.turns.insert(parent, TurnStart { id, prompts_before: self.prompts.len() });
        }
        self.prompts.extend(prompt(line, text));
    }

    fn take_in_compaction(&mut self, line: &Object<'_>) {
        self.before_compaction.get_or_insert(self.prompts.len());
        let parent = line.text("logicalParentUuid");
        let details = line.object("compactMetadata");
        // What follows the parent may have been set aside to be kept, or be what was summarised.
        let names = |turn: &TurnStart| details.raw().any(|(_, value)| value.contains(&turn.id));
        let is_kept = parent.as_ref().and_then(|parent| self.turns.get(parent)).is_some_and(names);
        if !is_kept && details.get::<u64>("messagesSummarized").is_none() {
            self.go_back_to(parent);
        }
        self.turns.retain(|parent, _| !parent.is_empty());
    }

    fn go_back_to(&mut self, parent: Option<String>) {
        if let Some(turn) = parent.and_then(|parent| self.turns.remove(&parent)) {
            self.prompts[turn.prompts_before..].iter_mut().for_each(|prompt| prompt.stands = false);
        }
    }
}

/// A prompt that joined a running turn, was taken out of the queue, or was blocked.
fn outside_a_turn(kind: &str, line: &Object<'_>) -> Option<Prompt> {
    let gone = |text: &str| Prompt { text: as_typed(text.into()), stands: false };
    match kind {
        "attachment" => {
            let attachment = line.object("attachment");
            (attachment.text("type")? == "queued_command").then_some(())?;
            prompt(&attachment, words_in(&attachment, "prompt")?)
        }
        "queue-operation" => {
            line.text("operation").filter(|operation| operation.starts_with("pop"))?;
            Some(gone(&line.text("content")?))
        }
        _ => Some(gone(line.text("content")?.strip_prefix(BLOCKED[0])?.split_once(BLOCKED[1])?.1)),
    }
}

/// A text, or the first of a list of blocks that is not an editor's or Claude Code's own.
fn words_in(holder: &Object<'_>, key: &str) -> Option<String> {
    let blocks = holder.list(key).filter_map(|block| block.text("text"));
    let mut texts = holder.text(key).into_iter().chain(blocks).map(as_typed);
    let first = texts.next()?;
    Some(if is_typed(&first) { first } else { texts.find(|text| is_typed(text)).unwrap_or(first) })
}

fn is_typed(text: &str) -> bool {
    !text.is_empty() && !NOT_TYPED.iter().any(|start| text.starts_with(start))
}

fn prompt(line: &Object<'_>, text: String) -> Option<Prompt> {
    let is_by_machine = ["isMeta", "isCompactSummary"].iter().any(|key| line.get(key) == Some(true))
        || line.object("origin").text("kind").is_some_and(|kind| kind != "human")
        || line.text("commandMode").is_some_and(|mode| mode != "prompt")
        // The agent's plan, which opens the context that was cleared for it.
        || line.text("planContent").is_some()
        || Author::of(&text) != Author::Person;
    is_typed(&text)
        .then(|| Prompt { text: skill_call(&text).unwrap_or(text), stands: !is_by_machine })
}

/// `/name arguments`, as it was typed.
fn skill_call(text: &str) -> Option<String> {
    let (_, rest) = text.strip_prefix("<command-message>")?.split_once("<command-name>")?;
    let (name, rest) = rest.split_once("</command-name>")?;
    let arguments = rest.trim().strip_prefix("<command-args>").unwrap_or_default();
    Some(format!("{name} {}", arguments.trim_end_matches("</command-args>")).trim_end().into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_request_is_found_among_noise_and_half_lines(text in "[a-z]\\PC{0,40}", noise: Vec<u8>, cut in 0..40_usize) {
            let line = json!({ "type": "user", "message": { "content": text } }).to_string();
            let lines = [line.as_bytes()[..cut].to_vec(), line.into_bytes(), noise];
            prop_assert_eq!(Reader::through(lines.into_iter()).prompts, [Prompt { text, stands: true }]);
        }

        #[test]
        fn after_any_rewinds_the_last_branch_stands(rewinds in prop::collection::vec(0..4_usize, 1..20)) {
            let (mut branch, mut lines) = (Vec::<String>::new(), Vec::new());
            for (number, back) in rewinds.into_iter().enumerate() {
                branch.truncate(branch.len().saturating_sub(back));
                let id = format!("p{number}");
                let line = json!({ "type": "user", "uuid": id, "parentUuid": branch.last(), "message": { "content": id } });
                lines.push(line.to_string().into_bytes());
                branch.push(id);
            }
            let standing = Reader::through(lines.into_iter()).prompts.into_iter().filter(|prompt| prompt.stands);
            prop_assert_eq!(standing.map(|prompt| prompt.text).collect::<Vec<_>>(), branch);
        }
    }
}
