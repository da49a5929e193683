//! Putting what a loop has to say into the hook's reply.

use crate::claude::host::env::Host;
use crate::loops::rules::{Effect, Notice};
use crate::loops::store::LoopFolder;
use crate::loops::wording::model::Brief;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Cause, Loop};
use crate::session::{Call, Registered};
use crate::sys::file;

const MAX_HANDOVER_BYTES: u64 = 64 << 10;

/// Performs the effects that are only words.
pub fn perform(call: &mut Call<'_>, current: &Loop, effects: &[Effect]) {
    for effect in effects {
        match effect {
            Effect::Tell(notice) => {
                let line = line(call, current, *notice);
                call.reply.tell(line);
            }
            Effect::Brief(kind) => {
                let handover = take_handover(call, current);
                let briefing =
                    handover.unwrap_or_else(|| brief(call, current, |brief| brief.briefing(*kind)));
                call.reply.instruct(briefing);
            }
            Effect::Prove(_)
            | Effect::SendBack(_)
            | Effect::Notify
            | Effect::DenyTool
            | Effect::CutOff
            | Effect::StopWorker(_)
            | Effect::LimitSuccessor(_) => {}
        }
    }
}

/// Under `run --fresh`: what the last context left for this one. Answers only once.
fn take_handover(call: &Call<'_>, current: &Loop) -> Option<String> {
    let path = LoopFolder::of(&call.session.store, &current.id).handover_path();
    let handover = file::read_text(&path, MAX_HANDOVER_BYTES).ok()??;
    std::fs::remove_file(path).ok().map(|()| handover)
}

fn line(call: &Call<'_>, current: &Loop, notice: Notice) -> String {
    let caveat = match call.registered {
        Registered { is_bare: true, .. } => format!(" {}", Cause::BareRegistration),
        Registered { is_outdated: true, .. } => user::outdated_registration(),
        _ => String::new(),
    };
    let dialogs = match Host::current() {
        Host::Print => "",
        _ => user::dialogs(call.event.permission_mode, current.limits().away),
    };
    let dialogs = &if current.spec.is_from_header {
        dialogs.replace("--away", "`away` in the header")
    } else {
        dialogs.into()
    };
    match notice {
        Notice::Started => user::started(current, dialogs, current.started_at) + &caveat,
        Notice::Introduced => user::introduced(current, dialogs, call.now) + &caveat,
        Notice::Resumed => user::resumed(current, call.now),
        Notice::Followed => user::followed(current, call.now),
        Notice::StaysBehind => user::stays_behind(current),
        Notice::HeldElsewhere => user::held_elsewhere(current),
        Notice::Looking(awaited) => user::looking(current, awaited),
        Notice::Waiting | Notice::Halted => user::state(current, Surface::Session, call.now),
    }
}

/// Words a message to the agent.
pub fn brief(
    call: &mut Call<'_>,
    current: &Loop,
    message: impl FnOnce(&Brief<'_>) -> String,
) -> String {
    let settings = &call.config.settings;
    let root = current.workspace_root();
    let skill_file = (!settings.skill_path.is_empty()).then(|| {
        let file = root.join(&settings.skill_path).canonicalize().ok()?;
        (file.is_file() && file.starts_with(root.canonicalize().ok()?)).then_some(file)
    });
    if skill_file == Some(None) {
        let origin = call.config.origin("optional_skill_path");
        call.warn_once(&format!(
            "{origin}: optional_skill_path is not a file in the workspace, and is ignored"
        ));
    }
    warn_if_untrusted(call);
    message(&Brief {
        current,
        settings,
        overflow: &LoopFolder::of(&call.session.store, &current.id).brief_path(),
        skill_file: skill_file.flatten().as_deref(),
        now: call.now,
    })
}

pub fn warn_if_untrusted(call: &mut Call<'_>) {
    if let Some(file) = &call.config.untrusted {
        // Each edit revokes the trust anew, and deserves its own line.
        let edited = file.metadata().and_then(|metadata| metadata.modified());
        call.warn_once_per(&format!("{file:?} {edited:?}"), &user::untrusted(file));
    }
}
