//! Starting the loop that a person has typed.

use std::time::Duration;

use anyhow::Result;

use super::access::{control, own_loop, seat};
use crate::claude::host::env;
use crate::loops::control::{Steered, begin};
use crate::loops::{Loop, LoopId, Seat, Sender, Spec};
use crate::session::Call;
use crate::workspace;

/// What a prompt's hook is registered with.
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

/// Where the user is working now.
pub fn present_seat(call: &Call<'_>) -> Seat {
    let seat = seat(call);
    let root = env::session_folder(&seat.session_id).unwrap_or(seat.workspace_root);
    Seat { workspace_root: workspace::working_folder(&root, &call.event.cwd), ..seat }
}

pub fn draft(call: &mut Call<'_>, id: LoopId, spec: Spec) -> Result<Loop> {
    let (store, seat, settings) =
        (call.session.store.clone(), present_seat(call), &call.config.settings);
    let time_limit = call.time_left(USUAL_TIMEOUT).min(USUAL_TIMEOUT);
    let draft = call
        .session
        .run_unlocked(|| begin::draft(&store, id, spec, seat, settings, time_limit))??;
    call.now = draft.started_at;
    Ok(draft)
}

pub fn now(call: &mut Call<'_>, id: LoopId, spec: Spec) -> Result<Steered> {
    let draft = draft(call, id, spec)?;
    call.session.live.blocked_prompts = None;
    let old = own_loop(call)?;
    control(call, Sender::Person, true).start(old, draft)
}
