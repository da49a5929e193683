//! Noticing, within a round, an agent that keeps making the same calls with the same results.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::folder::LoopFolder;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};

/// An agent may also go round in a circle of up to so many answers.
const ANSWERS_REMEMBERED: usize = 8;

/// By subagent. The main agent has the empty name.
#[derive(Default, Serialize, Deserialize)]
struct Repeats {
    agents: BTreeMap<String, Streak>,
}

#[derive(Default, Serialize, Deserialize)]
struct Streak {
    round_began_at: Timestamp,
    /// A hash of the calls and results of each recent answer that had news.
    recent: VecDeque<u64>,
    news_at: Timestamp,
    times: u32,
    /// A call since the last answer took its time, as one that polls does.
    has_waited: bool,
}

impl Record for Repeats {
    const DURABILITY: Durability = Durability::Scratch;
}

/// One agent's repeats. The caller has the loop's lock.
pub struct Watch<'a> {
    pub folder: LoopFolder,
    pub agent: Option<&'a str>,
    /// Only the main agent has rounds.
    pub round_began_at: Timestamp,
}

impl Watch<'_> {
    pub fn note_wait(&self) -> Result<()> {
        self.update(|streak| streak.has_waited = true)
    }

    /// Gives how many answers in a row have had no news. Waiting excuses that, but only until
    /// there has been none for `patience`.
    pub fn note_answer(&self, results: u64, now: Timestamp, patience: Duration) -> Result<u32> {
        self.update(|streak| {
            let has_waited = std::mem::take(&mut streak.has_waited);
            if !streak.recent.contains(&results) {
                streak.recent.truncate(ANSWERS_REMEMBERED - 1);
                streak.recent.push_front(results);
                (streak.news_at, streak.times) = (now, 0);
            } else if has_waited && clock::between(streak.news_at, now) < patience {
                streak.times = 0;
            } else {
                streak.times += 1;
            }
            streak.times
        })
    }

    pub fn forget(&self) -> Result<()> {
        let mut repeats = self.load();
        match repeats.agents.remove(self.agent.unwrap_or_default()) {
            Some(_) => record::save(&self.folder.repeats_path(), &repeats),
            None => Ok(()),
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Streak) -> T) -> Result<T> {
        let mut repeats = self.load();
        let streak = repeats.agents.entry(self.agent.unwrap_or_default().into()).or_default();
        if self.agent.is_none() && streak.round_began_at != self.round_began_at {
            *streak = Streak { round_began_at: self.round_began_at, ..Streak::default() };
        }
        let result = change(streak);
        record::save(&self.folder.repeats_path(), &repeats).map(|()| result)
    }

    /// A power cut may have emptied it.
    fn load(&self) -> Repeats {
        record::load(&self.folder.repeats_path()).ok().flatten().unwrap_or_default()
    }
}
