//! `/persist report`, typed in a session.

use anyhow::Result;

use super::{Report, changes, terminal};
use crate::loops::find::{self, Search};
use crate::loops::request::syntax::{self, Request};
use crate::loops::wording::user::{self, Surface};
use crate::session::Call;

/// Answers with the session's loop, or else the project's latest.
pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let request = call.event.typed_prompt().filter(|text| text.len() < 100).and_then(syntax::parse);
    if !matches!(request, Some((_, Ok(parsed))) if parsed.request == Request::Report) {
        return Ok(());
    }
    let (store, live) = (call.session.store.clone(), &call.session.live);
    let latest = || Search::new(&store).latest_in_project(|root| root == live.workspace_root);
    let answer = match find::linked_to(&store, &live.session_id).ok().flatten().or_else(latest) {
        Some(shown) => {
            let time_to_look = Some(call.time_left(changes::TIME_LIMIT * 2) / 3);
            let report = call.session.run_unlocked(|| {
                Report::for_surface(&store, &shown, Surface::Session, time_to_look)
            })?;
            report.map_or_else(
                |error| format!("claude-hooks: {error:#}"),
                |report| terminal::full(&report),
            )
        }
        None => user::NO_LOOP.into(),
    };
    call.reply.refuse(answer);
    Ok(())
}
