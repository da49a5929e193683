//! What every session is doing.
//!
//! Hooks keep an [`Activity`] per session. An [`Observer`] weighs it against what else can
//! be seen, by the rules in `merge`, and makes the one [`StatusView`] that every output shows.

mod activity;
mod infer;
mod jobs;
mod look;
mod loops;
mod memo;
mod merge;
mod mirror;
mod observer;
pub mod render;
mod roster;
mod survey;
mod tmux;
mod view;
mod watch;

use anyhow::Result;

pub use jobs::Queue;
pub use loops::{Progress, RecentLoop};
pub use mirror::Mirror;
pub use observer::Observer;
pub use view::{Asking, Detail, Phase, SessionState, SessionView, Source, StatusView, project_of};
pub use watch::Watcher;

use crate::claude::hooks::event::Kind;
use crate::claude::host::env;
use crate::session::Call;
use crate::session::activity::{Activity, Pane};
use crate::sys;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let live = &mut call.session.live;
    let begin = || Activity::new(Pane::from_variables(sys::var), call.now);
    let activity = live.status.get_or_insert_with(begin);
    if let Kind::PermissionRequest(_) = call.event.kind
        && let Some(report) = env::session_file(&call.event.session_id).and_then(|file| file.report)
    {
        activity.drop_answered_dialogs(report);
    }
    activity.observe((call.event, call.json), call.position, &call.reply, call.now);
    if let Kind::StopFailure { .. } = call.event.kind {
        activity.waits_for_reset = env::waits_for_reset(&live.workspace_root);
    }
    Ok(())
}
