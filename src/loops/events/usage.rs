//! Learning how much of the subscription is used, at the end of a round in a session.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::headless::subscription;
use crate::claude::usage::Usage;
use crate::loops::Loop;
use crate::loops::store::LoopFolder;
use crate::loops::wording::user;
use crate::session::Call;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};

const ASK_EVERY: Duration = Duration::from_secs(180);
/// How long an answer stands in for later ones that fail, so that a hiccup pauses nothing.
const GOOD_FOR: Duration = Duration::from_secs(1800);
const TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Known {
    asked_at: Timestamp,
    answer: Option<(Timestamp, Usage)>,
}

impl Record for Known {
    const DURABILITY: Durability = Durability::Scratch;
}

/// `run` reads the usage from Claude Code's output.
pub fn matters(call: &Call<'_>, current: &Loop) -> bool {
    let must_not_pay = current.limits().away && !call.config.settings.extra_usage;
    !current.driver().is_run() && (must_not_pay || current.reserve().is_some())
}

/// It may start a Claude Code, so do not hold the loop's lock.
pub fn learn(call: &mut Call<'_>, current: &Loop) -> Result<Usage> {
    let (path, now) = (LoopFolder::of(&call.session.store, &current.id).usage_path(), call.now);
    let is_within = |age, at| at <= now && clock::between(at, now) < age;
    let before: Option<Known> = record::load(&path).ok().flatten();
    let known = match before.filter(|known| is_within(ASK_EVERY, known.asked_at)) {
        Some(recent) => recent,
        None => {
            let time = TIME_LIMIT.min(call.time_left(TIME_LIMIT) / 4);
            let told =
                call.session.run_unlocked(|| subscription::ask(current.workspace_root(), time))?;
            let earlier = || before?.answer.filter(|(at, _)| is_within(GOOD_FOR, *at));
            let known = Known { asked_at: now, answer: told.map(|it| (now, it)).or_else(earlier) };
            record::save(&path, &known)?;
            known
        }
    };
    // With a reserve, the pause says it.
    if known.answer.is_none() && current.reserve().is_none() {
        call.warn_once(user::USAGE_UNKNOWN);
    }
    Ok(known.answer.map(|(_, usage)| usage).unwrap_or_default())
}

/// Whatever lifts a pause for usage may have changed it.
pub fn forget(call: &Call<'_>, current: &Loop) {
    let _ = std::fs::remove_file(LoopFolder::of(&call.session.store, &current.id).usage_path());
}
