//! Waiting inside the Stop hook. `claude -p` exits when its turn ends, and takes its
//! background commands and its schedule with it.

use std::time::Duration;

use anyhow::Result;

use super::access::{note_time_passed, own_loop, send};
use crate::claude::hooks::background::Awaited;
use crate::claude::hooks::event::Stop;
use crate::claude::host::env::Host;
use crate::claude::transcript::prompt_queue;
use crate::loops::rules::{Action, Cue};
use crate::loops::store::LoopFolder;
use crate::loops::{Loop, Sender};
use crate::session::Call;
use crate::sys::clock::{self, Timestamp};
use crate::sys::wait::Abort;

const POLL: Duration = Duration::from_millis(250);

/// `stopped_at` is when the agent stopped.
pub fn if_needed(
    call: &mut Call<'_>,
    waiting: &Loop,
    stop: &Stop,
    stopped_at: Timestamp,
) -> Result<()> {
    let (Host::Print, Some(awaited), Some(wake)) =
        (Host::current(), waiting.awaited(), waiting.wake())
    else {
        return Ok(());
    };
    if awaited.is_agent() {
        return Ok(());
    }
    let wake_up =
        stop.wake_up.and_then(|wake_up| wake_up.at).filter(|_| awaited == Awaited::WakeUp);
    let cutoff = clock::after(clock::now(), call.time_left(call.config.settings.stop_timeout.0));
    let due = wake_up.unwrap_or(wake.at).min(wake.at).min(cutoff);

    let abort = Abort::watch(call.session.live.process.as_ref())?;
    let (folder, transcript) =
        (LoopFolder::of(&call.session.store, &waiting.id), call.event.transcript.as_deref());
    let is_over = || {
        // A report may have been queued while this hook was starting.
        let since = stopped_at - Duration::from_secs(1);
        transcript.is_some_and(|path| prompt_queue::has_reported(&stop.background, path, since))
            || folder.load().ok().flatten().is_none_or(|stored| stored.wake() != Some(wake))
    };
    let is_due = call.session.run_unlocked(|| {
        while !is_over() && abort.sleep(POLL).unwrap_or(false) {
            if clock::now() >= due {
                return true;
            }
        }
        false
    })?;
    note_time_passed(call);
    // A report begins a turn of its own, once this one has ended.
    if let Some(mut locked) = own_loop(call)?.filter(|_| is_due) {
        send(
            call,
            &mut locked,
            Sender::Machine,
            Action::Prompt { cue: Cue::Alarm, silence: Duration::ZERO },
        )?;
        call.reply.continue_if_instructed();
    }
    Ok(())
}
