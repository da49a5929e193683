//! Gathering the one view that every output shows. Nothing here writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::infer::{self, Guesses};
use super::look::{Inputs, Known, TICK};
use super::memo::Memo;
use super::survey::Survey;
use super::tmux::Servers;
use super::{
    Asking, Detail, Phase, SessionState, SessionView, Source, StatusView, jobs, loops, merge,
    roster,
};
use crate::claude::SessionId;
use crate::claude::host::env::REVIEWER_MARKER;
use crate::claude::host::session_file::SessionFile;
use crate::claude::host::traces;
use crate::claude::transcript::{self, Usage};
use crate::session::Live;
use crate::session::activity::{Activity, Pane};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::{self};

/// The transcript lags, and a changeover or a subagent's result may never come.
const AFTERMATH: Duration = Duration::from_secs(6);

pub struct Observer {
    store: Store,
    claude_dir: Option<PathBuf>,
    reader: roster::Reader,
    servers: Servers,
    /// Of the sessions' processes, those that were suspended.
    suspended: Survey<HashSet<Process>, HashSet<Process>>,
    guesses: Guesses,
    usage: Memo<Usage>,
    own_resumes: Memo<Timestamp>,
    loops: loops::Reader,
}

/// A session, before tmux has been asked where it is.
struct Found {
    entry: SessionView,
    process: Option<Process>,
    pane: Option<Pane>,
}

impl Observer {
    pub fn new(store: Store, claude_dir: Option<PathBuf>) -> Self {
        let (reader, servers, suspended, guesses, usage, own_resumes, loops) = Default::default();
        Self { store, claude_dir, reader, servers, suspended, guesses, usage, own_resumes, loops }
    }

    pub fn view(&mut self) -> Result<StatusView> {
        Ok(self.look(&Known::default())?.0)
    }

    pub(super) fn look(&mut self, known: &Known<'_>) -> Result<(StatusView, Inputs)> {
        let roster = self.reader.read(&self.store, self.claude_dir.as_deref(), known)?;
        self.loops.note_changes(known);
        let mut inputs = Inputs { folders: roster.folders.clone(), ..Inputs::default() };
        let now = clock::now();

        let mut found = Vec::new();
        for (live, activity) in roster.recorded(now, known) {
            found.push(self.recorded(live, activity, roster.file_of(live), now, &mut inputs));
        }
        let recorded: HashSet<_> =
            found.iter().filter_map(|session| session.process.as_ref()).collect();
        let unrecorded = roster.files().filter(|(file, _)| !recorded.contains(&file.process));
        for (file, claude_dir) in unrecorded.collect::<Vec<_>>() {
            found.extend(self.self_reported(file, claude_dir, now, &mut inputs));
        }
        let panes = found.iter().filter_map(|session| session.pane.clone()).collect();
        self.servers.refresh(panes, known.will_return);
        self.add_from_panes(&mut found, now);
        inputs.processes = found.iter().filter_map(|session| session.process.clone()).collect();
        if known.will_return {
            self.suspended.refresh(inputs.processes.clone(), true, |processes, _| {
                processes.iter().filter(|process| process.is_suspended()).cloned().collect()
            });
        }
        let is_suspended = |process: &Process| {
            (!known.will_return || self.suspended.facts.contains(process)) && process.is_suspended()
        };

        if self.servers.panes().next().is_some() {
            inputs.expire_in(TICK);
        }
        let place = |Found { mut entry, process, pane }| {
            let Phase { state, since, .. } = entry.phase;
            if state == SessionState::Busy || clock::between(since, now) < AFTERMATH {
                inputs.expire_in(TICK);
            }
            if state == SessionState::Busy && process.as_ref().is_some_and(is_suspended) {
                entry.phase =
                    Phase { state: SessionState::Waiting, detail: Some(Detail::Suspended), since };
            }
            let place = pane.as_ref().and_then(|pane| self.servers.place_of(pane));
            entry.channel = place.map(|place| place.channel.clone());
            entry.window = place
                .map(|place| format!("{}:{}", place.channel, place.window))
                .or_else(|| process.as_ref()?.terminal());
            entry.pane = pane.as_ref().map(|pane| pane.id.clone());
            entry.tmux_pane = pane.filter(|_| place.is_some());
            entry.pid = process.as_ref().map(|process| process.pid);
            entry
        };
        let sessions: Vec<SessionView> = found.into_iter().map(place).collect();
        let running = sessions.iter().filter_map(|entry| entry.session_id.as_ref()).collect();
        let loops = self.loops.recent(&self.store, &running, &mut inputs);
        let (jobs, queue) = jobs::read(&self.store, self.claude_dir.as_deref(), &mut inputs);
        let view = StatusView::new(sessions, loops, jobs, queue);
        self.usage.forget_unused();
        self.own_resumes.forget_unused();
        self.loops.forget_unused();
        self.guesses.forget_the_dead();
        Ok((view, inputs))
    }

    fn recorded(
        &mut self,
        live: &Live,
        activity: &Activity,
        file: Option<&SessionFile>,
        now: Timestamp,
        inputs: &mut Inputs,
    ) -> Found {
        let is_ours = |file: &&SessionFile| file.session_id == live.session_id;
        let report =
            file.filter(is_ours).filter(|_| live.ended.is_none()).and_then(|file| file.report);
        let age = report.map(|report| clock::between(report.at, now));
        if let Some(left) = age.and_then(|age| merge::BLIP.checked_sub(age)) {
            inputs.expire_in(left);
        }
        if clock::between(live.active_at, now) < AFTERMATH {
            inputs.expire_in(TICK);
        }
        let phase = merge::phase(live, activity, report, now);
        let id = Some(live.session_id.clone());
        let mut entry = SessionView::new(id, phase, Source::Hook, &live.workspace_root);
        entry.error = activity.error.clone().filter(|_| phase.detail == Some(Detail::ApiError));
        entry.background.clone_from(&activity.background);
        entry.background.retain(|task| phase.state != SessionState::Idle || !task.is_subagent());
        self.add_usage(&mut entry, live.transcript.as_deref(), activity.context_window);

        let request = activity.requests.first().filter(|request| {
            phase.detail == Some(request.dialog.into()) || phase.detail == Some(Detail::Permission)
        });
        entry.asking = request
            .filter(|request| request.tool.is_some())
            .map(|request| Asking { tool: request.tool.clone(), text: request.text.clone() });
        let held = self.loops.of_session(&self.store, live, inputs);
        let own_resume =
            entry.error.as_ref().and_then(|_| self.own_resume(live)).filter(|&at| at > now);
        merge::heed_loop(&mut entry, held.as_deref(), own_resume);

        let process = live.process.clone().or_else(|| Some(file?.process.clone()));
        Found { entry, process, pane: activity.pane.clone() }
    }

    /// By when Claude Code will have gone on by itself after a usage limit.
    fn own_resume(&mut self, live: &Live) -> Option<Timestamp> {
        let transcript = live
            .transcript
            .as_deref()
            .filter(|_| live.status.as_ref().is_some_and(|activity| activity.waits_for_reset))?;
        self.own_resumes.get(transcript, |path| transcript::final_error(path)?.own_resume_ends_at())
    }

    fn self_reported(
        &mut self,
        file: &SessionFile,
        claude_dir: &Path,
        now: Timestamp,
        inputs: &mut Inputs,
    ) -> Option<Found> {
        let var = file.process.variables();
        if var(REVIEWER_MARKER).and_then(|value| sys::yes_or_no(&value)) == Some(true) {
            return None;
        }
        let pane = Pane::from_variables(var);
        let transcript = traces::transcript(claude_dir, &file.cwd, &file.session_id);
        let phase = file.report.map(Phase::from).unwrap_or_else(|| {
            inputs.expire_in(TICK);
            self.guesses.phase(&file.process, pane.as_ref(), Some(&transcript), now)
        });
        let mut entry =
            SessionView::new(Some(file.session_id.clone()), phase, Source::Inferred, &file.cwd);
        self.add_usage(&mut entry, Some(&transcript), None);
        Some(Found { entry, process: Some(file.process.clone()), pane })
    }

    /// Adds each Claude Code that runs in a pane and has left no other sign.
    fn add_from_panes(&mut self, found: &mut Vec<Found>, now: Timestamp) {
        let taken: HashSet<&Pane> =
            found.iter().filter_map(|session| session.pane.as_ref()).collect();
        let others = self.servers.panes().filter(|(pane, _)| !taken.contains(pane));
        let with_claude_code: Vec<_> = others
            .filter_map(|(pane, place)| Some((pane, infer::claude_code_in_front_of(place.pid)?)))
            .collect();
        if with_claude_code.is_empty() {
            return;
        }
        let known: HashSet<Process> =
            found.iter().filter_map(|session| session.process.clone()).collect();
        let mut named: HashSet<SessionId> =
            found.iter().filter_map(|session| session.entry.session_id.clone()).collect();
        for (pane, process) in
            with_claude_code.into_iter().filter(|(_, process)| !known.contains(process))
        {
            let cwd = process.cwd().unwrap_or_default();
            let transcript = self.claude_dir.as_deref().and_then(|claude_dir| {
                let sessions = traces::sessions_in(claude_dir, &cwd);
                let (_, id) = sessions.filter(|(_, id)| !named.contains(id)).max()?;
                named.insert(id.clone());
                Some(traces::transcript(claude_dir, &cwd, &id))
            });
            let phase = self.guesses.phase(&process, Some(pane), transcript.as_deref(), now);
            let entry = SessionView::new(None, phase, Source::Inferred, &cwd);
            found.push(Found { entry, process: Some(process), pane: Some(pane.clone()) });
        }
    }

    fn add_usage(
        &mut self,
        entry: &mut SessionView,
        transcript: Option<&Path>,
        window: Option<u64>,
    ) {
        if let Some(usage) = transcript.and_then(|path| self.usage.get(path, Usage::read)) {
            entry.context_tokens = Some(usage.context_tokens);
            entry.context_percent = window.map(|window| usage.percent_of(window));
            entry.cache_expires_at = usage.cache_expires_at();
        }
    }
}
