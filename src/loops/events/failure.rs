//! An API error: pause the loop, and plan a retry if the error may pass.

use anyhow::Result;

use super::{control, count, own_loop, pause, seat};
use crate::claude::api_error::{self, ApiError};
use crate::loops::meter::Whose;
use crate::loops::rules::{Action, Prospect, Sender};
use crate::loops::{Pause, alarm};
use crate::session::{Call, Hush};

pub fn on_api_error(call: &mut Call<'_>, code: &str) -> Result<()> {
    let was_running = own_loop(call)?.is_some_and(|locked| locked.get().runs_at(&seat(call)));
    // First, as `claude -p` does not wait for this hook.
    pause(call, Pause::ApiError, Some(code.into()))?;
    if !was_running || !alarm::can_wake(&call.session.live) {
        call.session.live.hush.take_if(|hush| *hush == Hush::LimitReset);
        return Ok(());
    }
    let (transcript, since) = (call.event.transcript.as_deref(), call.rounds_began_at.current);
    let error = call.session.run_unlocked(|| ApiError::behind(code, transcript, since))?;
    let Some(mut locked) = own_loop(call)?.filter(|_| error.is_passing()) else { return Ok(()) };
    count(call, &mut locked, Whose::All);

    let live = &mut call.session.live;
    let own_resume_ends_at = error
        .own_resume_ends_at()
        .filter(|_| api_error::host_waits_for_reset(&live.workspace_root));
    if error.resets_at.is_some() {
        live.hush = Some(Hush::LimitReset);
    }
    let prospect =
        Prospect { resets_at: error.resets_at, own_resume_ends_at, by: live.process.clone() };
    control(call, Sender::Machine, false).send(&mut locked, Action::Retry(prospect)).map(drop)
}
