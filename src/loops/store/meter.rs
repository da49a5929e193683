//! Counting a loop's tokens, reading only what is new in its transcripts.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::folder::LoopFolder;
use crate::claude::transcript::spending::{self, Cursor};
use crate::loops::Loop;
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record};

/// Whose transcripts to read.
#[derive(Clone, Copy)]
pub enum Whose<'a> {
    Main,
    Subagent(&'a str),
    All,
}

/// It changes at most tool calls, so it is kept apart from the loop's record.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Meter {
    tenths: u64,
    /// The loop's record already had what came before.
    made_at: Timestamp,
    main: Option<Cursor>,
    subagents: BTreeMap<String, Cursor>,
}

impl Record for Meter {
    const DURABILITY: Durability = Durability::Scratch;
}

/// The tokens that the agents have used for `current`. The caller has its lock.
pub fn read(store: &Store, current: &Loop, transcript: &Path, whose: Whose<'_>) -> Result<u64> {
    let path = LoopFolder::of(store, &current.id).meter_path();
    // A power cut may have emptied it.
    let saved: Option<Meter> = record::load(&path).ok().flatten();
    let mut meter = saved.clone().unwrap_or_else(|| Meter::after(current));
    let since = meter.made_at.max(current.spending().counted_from.unwrap_or(current.started_at));
    let takes_new_subagents = current.is_active() || current.limits_outlast_halt();
    match meter.advance(transcript, whose, since, takes_new_subagents) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(error).context("cannot count the tokens in the transcript");
        }
        _ if saved.as_ref() != Some(&meter) => record::save(&path, &meter)?,
        _ => {}
    }
    Ok(meter.tenths / 10)
}

/// Leaves to `new` all that `old` has not recorded. Otherwise an agent could outrun its budget by
/// replacing its loop before the transcript shows each answer.
pub fn hand_on(store: &Store, old: &Loop, new: &Loop) -> Result<()> {
    let saved = record::load::<Meter>(&LoopFolder::of(store, &old.id).meter_path());
    let Ok(Some(mut meter)) = saved else { return Ok(()) };
    meter.tenths = meter.tenths.saturating_sub(old.spending().agents.saturating_mul(10));
    meter.made_at = new.started_at;
    let cursors = meter.main.iter_mut().chain(meter.subagents.values_mut());
    cursors.for_each(|cursor| cursor.pass(new.started_at));
    record::save(&LoopFolder::of(store, &new.id).meter_path(), &meter)
}

impl Meter {
    fn after(current: &Loop) -> Self {
        let known = current.spending().agents;
        let made_at = if known == 0 { current.started_at } else { current.updated_at() };
        Self { tenths: known.saturating_mul(10), made_at, main: None, subagents: BTreeMap::new() }
    }

    fn advance(
        &mut self,
        transcript: &Path,
        whose: Whose<'_>,
        since: Timestamp,
        takes_new_subagents: bool,
    ) -> io::Result<()> {
        let known = |agent: &str| Some((agent.to_owned(), self.subagents.get(agent)?.path.clone()));
        let listed = || spending::subagent_transcripts(transcript);
        let subagents: Vec<_> = match whose {
            Whose::Main => Vec::new(),
            Whose::Subagent(agent) => {
                known(agent).or_else(|| listed().find(|(id, _)| id == agent)).into_iter().collect()
            }
            Whose::All => listed().collect(),
        };
        for (agent, path) in subagents {
            let cursor = self.subagents.get(&agent).cloned();
            let is_at_work =
                || matches!(whose, Whose::Subagent(_)) || file::modified_at(&path) >= Some(since);
            if cursor.is_some() || (takes_new_subagents && is_at_work()) {
                let mut cursor = placed(cursor, &path, since)?;
                // One that the loop has started works for it, also during a pause.
                self.add(&mut cursor, self.made_at)?;
                self.subagents.insert(agent, cursor);
            }
        }
        if !matches!(whose, Whose::Subagent(_)) {
            let mut cursor = placed(self.main.clone(), transcript, since)?;
            self.add(&mut cursor, since)?;
            self.main = Some(cursor);
        }
        Ok(())
    }

    fn add(&mut self, cursor: &mut Cursor, since: Timestamp) -> io::Result<()> {
        self.tenths = self.tenths.saturating_add(cursor.advance(since)?);
        // The clock has gone back, so no later answer would look new.
        if since > clock::now() {
            cursor.pass(since);
        }
        Ok(())
    }
}

fn placed(cursor: Option<Cursor>, path: &Path, since: Timestamp) -> io::Result<Cursor> {
    match cursor {
        Some(cursor) if cursor.path == path => Ok(cursor),
        Some(cursor) => cursor.move_to(path, since),
        None => Cursor::seek(path, since),
    }
}
