//! `claude-hooks hook`: one event goes to each feature, and comes back as one reply.

mod invocation;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use self::invocation::Invocation;
use crate::claude::hooks::event::{self, Event, Kind, Start};
use crate::claude::hooks::reply::Reply;
use crate::claude::host::env;
use crate::config::Config;
use crate::session::{Call, Session, prune};
use crate::storage::Store;
use crate::sys::stdin::{self, Input};
use crate::sys::{self, clock, log};
use crate::{handoff, loops, notify, report, snapshot, status, wake};

/// Exits 0 whatever happens. Only the sleeper exits otherwise, to wake the model.
pub fn main(args: impl Iterator<Item = OsString>) -> ExitCode {
    let invocation = Invocation::parse(args);
    answer(&invocation, stdin::read_json(event::MAX_BYTES, invocation.patience_for_input()))
}

/// Some programs run a hook's `command` without its `args`, and take a usage error's exit 2 as
/// an order to block. `None` if there is no event on stdin.
pub fn bare() -> Option<ExitCode> {
    if std::io::stdin().is_terminal() {
        return None;
    }
    let input = stdin::read_json(event::MAX_BYTES, stdin::USUAL_PATIENCE);
    let may_be_event =
        |input: &Input| input.is_late || input.bytes.trim_ascii_start().starts_with(b"{");
    input.as_ref().map_or(true, may_be_event).then(|| answer(&Invocation::bare(), input))
}

fn answer(invocation: &Invocation, input: Result<Input>) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        // The panic's own message could quote a prompt.
        let place = panic.location().map(ToString::to_string);
        log::error(&format!("panic at {}", place.unwrap_or_default()));
        std::process::exit(0);
    }));
    env::adopt_parent();
    input.and_then(|input| run(invocation, &input.bytes)).unwrap_or_else(|error| {
        log::error(&format!("{error:#}"));
        ExitCode::SUCCESS
    })
}

fn run(invocation: &Invocation, input: &[u8]) -> Result<ExitCode> {
    let Some(mut event) = Event::parse(input)?.filter(|_| !invocation.stands_down()) else {
        return Ok(ExitCode::SUCCESS);
    };
    log::about(event.session_id.as_str(), &event.name);
    log::debug("event received");
    // No input makes the hook panic, so the test of what follows a panic has to ask for one.
    debug_assert!(!sys::flag("CLAUDE_HOOKS_TEST_PANIC"));

    let root = env::workspace_root(&event.cwd);
    let config = Config::load(env::config_dir().as_deref(), &event.cwd, &root);
    if invocation.sleeper {
        return wake::sleeper::run(&event, &config, root, invocation.timeout);
    }
    if invocation.decliner {
        let reply = loops::decliner::run(&event, input, &config, root, &invocation.registration)?;
        return print(reply, &event).map(|()| ExitCode::SUCCESS);
    }
    if !config.settings.any_feature_enabled() {
        return Ok(ExitCode::SUCCESS);
    }

    let now = clock::now();
    let reply = match Session::open(&event, root, now) {
        Ok(mut session) => {
            if !session.live.claim(&invocation.registration, &event) {
                return Ok(ExitCode::SUCCESS);
            }
            let followed = session.follow_schedule(&mut event, now);
            let mut call = Call::new(&event, input, &config, session, now, invocation.registered());
            if let Err(error) = followed {
                let problem = format!("{error:#}");
                log::error(&problem);
                call.warn_once(&problem);
            }
            respond(call)
        }
        Err(error) => {
            log::error(&format!("{error:#}"));
            apologize(&event, &config, &error)
        }
    };
    print(reply, &event)?;
    if let Kind::SessionStart { source: Start::Startup, .. } = event.kind {
        prune::run_if_due(&Store::locate()?, config.days_to_keep(), loops::sweep);
    }
    Ok(ExitCode::SUCCESS)
}

fn print(reply: Reply, event: &Event) -> Result<()> {
    reply.render(event).map_or(Ok(()), |json| Ok(writeln!(std::io::stdout(), "{json}")?))
}

type Feature = fn(&mut Call<'_>) -> Result<()>;

fn respond(mut call: Call<'_>) -> Reply {
    let config = call.config;
    let settings = &config.settings;
    if !settings.loop_enable {
        loops::when_switched_off(&mut call);
    }
    // Each needs to know what those before it have answered, such as whether the turn goes on.
    let features: [(&str, bool, Feature); _] = [
        ("report", settings.loop_enable, report::on_event),
        ("loop", settings.loop_enable, loops::on_event),
        ("snapshot", settings.snapshot_enable, snapshot::on_event),
        ("hand-off", settings.handoff_enable, handoff::on_event),
        ("status", settings.status_enable, status::on_event),
        ("notice", true, notify::on_event),
    ];
    for (name, enabled, on_event) in features {
        if enabled && let Err(error) = on_event(&mut call) {
            let problem = format!("{name}: {error:#}");
            log::error(&problem);
            // Each request for a loop that fails deserves its own answer.
            let request = loops::is_expected_at(call.event).then_some(&call.event.prompt_id);
            call.warn_once_per(&format!("{problem} {request:?}"), &problem);
        }
    }
    wake::on_event(&mut call);
    call.session.live.turn.settle(call.event, &call.reply);

    for problem in &config.problems {
        call.warn_once(&problem.to_string());
    }
    call.report_damage();
    if let Err(error) = call.session.save() {
        log::error(&format!("{error:#}"));
        if matches!(call.event.kind, Kind::Stop(_)) && !call.reply.continues() {
            loops::on_unsaved_stop(&call, &error);
        }
    }
    call.reply
}

/// With no state, we can only stop an agent that has limits, and tell a user who expected more.
fn apologize(event: &Event, config: &Config, error: &anyhow::Error) -> Reply {
    let (mut reply, why) = (Reply::default(), format!("{error:#}"));
    if loops::note_failure(event, &why, &mut reply) {
        notify::of_fault(event, config, &why);
    }
    let lost = match event.kind {
        _ if config.settings.loop_enable && loops::is_expected_at(event) => "the loop cannot run",
        Kind::SessionStart { source: Start::Compact, .. } if config.settings.snapshot_enable => {
            "no snapshot was saved"
        }
        _ => return reply,
    };
    reply.tell(format!("claude-hooks: {lost}: {why}"));
    reply
}
