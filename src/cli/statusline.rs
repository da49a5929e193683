use anyhow::Result;
use serde_json::json;

use super::output;
use crate::claude::status_line::{self, Input};
use crate::loops::find;
use crate::status::{Progress, render};
use crate::storage::Store;
use crate::sys::{clock, stdin};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, for a status line of your own
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let json = stdin::read_json(status_line::MAX_BYTES, stdin::USUAL_PATIENCE)?.bytes;
    let input = Input::read(&json)?;
    let now = clock::now();
    let held =
        input.session_id.and_then(|id| find::in_session(&Store::locate().ok()?, &id).ok()?);
    let progress = held.as_ref().and_then(Progress::if_open);
    let last_loop = held.as_ref().and_then(Progress::if_just_ended);
    let (percent, expiry) = (input.context_percent, input.cache_expires_at);
    if args.json {
        let facts = json!({ "loop": progress, "last_loop": last_loop, "context_percent": percent, "cache_expires_at": expiry });
        return output::json(&facts);
    }
    output::say(render::status_line(progress.or(last_loop).as_ref(), percent, expiry, now))
}
