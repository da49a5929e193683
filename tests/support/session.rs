//! Plays Claude Code: a process to belong to, and events shaped like the real ones.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Home, Reply, Running, Signal, merge, read, run, until, usage_line, uuid};

pub struct Session {
    pub id: String,
    /// Has the variables that Claude Code sets for a hook. Add more with `set_env`.
    pub home: Home,
    /// Passed after `hook` on every event, as a registration's arguments are.
    pub args: Vec<String>,
    process: Arc<Running>,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    prompt_id: Option<String>,
    has_stopped: bool,
}

impl Session {
    /// A session that has sent nothing yet.
    pub fn new(home: &Home) -> Self {
        Self::with_id(home, &uuid())
    }

    /// A new process for this id, as after `--resume`.
    pub fn with_id(home: &Home, id: &str) -> Self {
        let process = Running::start(home.command("sleep").arg("900"), "");
        Self::in_process(home, id, Arc::new(process))
    }

    fn in_process(home: &Home, id: &str, process: Arc<Running>) -> Self {
        let mut home = home.clone();
        home.set_env("CLAUDECODE", "1");
        home.set_env("CLAUDE_PID", process.pid().to_string());
        home.set_env("CLAUDE_PROJECT_DIR", home.project());
        home.set_env("CLAUDE_CODE_SESSION_ID", id);
        home.set_env("CLAUDE_CODE_ENTRYPOINT", "cli");
        home.set_env("CLAUDE_CODE_SESSION_ATTENDED", "1");
        Self { id: id.to_owned(), home, args: Vec::new(), process, turn: Mutex::default() }
    }

    /// The process that stands in for Claude Code.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// Ends that process with no event, as SIGKILL does.
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
        until("the stand-in for Claude Code to die", || !self.process.is_running());
    }

    /// The environment of the agent's Bash tool, for running the CLI in.
    pub fn bash_tool(&self) -> Home {
        let mut home = self.home.clone();
        home.remove_env("CLAUDE_PROJECT_DIR");
        home
    }

    /// Missing until something is appended.
    pub fn transcript(&self) -> PathBuf {
        let project = self
            .home
            .project()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.home.claude_dir().join(format!("projects/{project}/{}.jsonl", self.id))
    }

    pub fn append_transcript(&self, line: &Value) {
        let path = self.transcript();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// An event of the current turn. `fields` add to the usual ones, or replace them.
    pub fn event(&self, name: &str, fields: Value) -> Value {
        let mut event = json!({
            "session_id": self.id,
            "transcript_path": self.transcript(),
            "cwd": self.home.project(),
            "hook_event_name": name,
        });
        let turn = self.turn.lock().unwrap();
        if let Some(prompt_id) = &turn.prompt_id {
            merge(&mut event, json!({ "prompt_id": prompt_id }));
        }
        if name.contains("Stop")
            || name.contains("Tool")
            || matches!(name, "PermissionRequest" | "Interrupt")
        {
            let window = json!({ "context_window_size": 1_000_000 });
            merge(
                &mut event,
                json!({ "permission_mode": "default", "model": "claude-opus-5-6", "context_window": window }),
            );
        }
        if matches!(name, "Stop" | "SubagentStop") {
            merge(
                &mut event,
                json!({ "stop_hook_active": turn.has_stopped, "background_tasks": [], "session_crons": [] }),
            );
        }
        merge(&mut event, fields);
        event
    }

    /// `claude-hooks hook`, to be given to [`run`] or [`Running::start`] with an event.
    pub fn command(&self, extra_args: &[&str]) -> Command {
        let mut command = self.home.command(&self.home.binary);
        command.arg("hook").args(extra_args).args(&self.args);
        command
    }

    /// Sends any event, and asserts that the hook exits 0.
    #[track_caller]
    pub fn send(&self, name: &str, fields: Value) -> Reply {
        let reply = Reply::of(run(&mut self.command(&[]), self.event(name, fields).to_string()));
        self.turn.lock().unwrap().has_stopped |= name == "Stop";
        reply
    }

    /// `source` is `startup`, `resume`, `clear`, `compact` or `fork`.
    #[track_caller]
    pub fn start(&self, source: &str) -> Reply {
        self.send("SessionStart", json!({ "source": source }))
    }

    /// A prompt that begins a turn.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> Reply {
        *self.turn.lock().unwrap() = Turn { prompt_id: Some(uuid()), has_stopped: false };
        self.prompt_mid_turn(text)
    }

    /// Text typed while a turn runs, which carries that turn's `prompt_id`.
    #[track_caller]
    pub fn prompt_mid_turn(&self, text: &str) -> Reply {
        self.send("UserPromptSubmit", json!({ "permission_mode": "default", "prompt": text }))
    }

    /// A whole tool call. Gives the answer to its `PreToolUse`.
    #[track_caller]
    pub fn tool(&self, name: &str, input: Value) -> Reply {
        let mut call = json!({ "tool_name": name, "tool_input": input, "tool_use_id": format!("toolu_{}", uuid()) });
        let reply = self.send("PreToolUse", call.clone());
        if reply.deny_reason().is_empty() {
            merge(
                &mut call,
                json!({ "tool_response": { "stdout": "", "stderr": "" }, "duration_ms": 20 }),
            );
            self.send("PostToolUse", call);
        }
        reply
    }

    /// An answer of so many tokens with one call, of which only the `PostToolBatch` is sent.
    #[track_caller]
    pub fn batch(&self, tokens: u64, tool: &str, input: &str, result: &str) -> Reply {
        let (id, mut line) = (uuid(), usage_line(&uuid(), json!({ "input_tokens": tokens })));
        line["message"]["content"] = json!([{ "id": id }]);
        // With no tokens, it is only there to be found.
        line["timestamp"] = json!(line["timestamp"].as_str().filter(|_| tokens > 0));
        self.append_transcript(&line);
        let call = json!({ "tool_name": tool, "tool_input": { "command": input }, "tool_use_id": id, "tool_response": result });
        self.send("PostToolBatch", json!({ "tool_calls": [call] }))
    }

    #[track_caller]
    pub fn stop(&self, last_message: &str) -> Reply {
        self.send("Stop", json!({ "last_assistant_message": last_message }))
    }

    /// A round of real work: a tool call that is new, then a Stop.
    #[track_caller]
    pub fn work(&self, last_message: &str) -> Reply {
        self.tool("Bash", json!({ "command": format!("ls {}", uuid()) }));
        self.stop(last_message)
    }

    /// The turn ends on an API error, such as `rate_limit`.
    #[track_caller]
    pub fn fail(&self, error: &str) -> Reply {
        self.send("StopFailure", json!({ "error": error, "last_assistant_message": "API Error" }))
    }

    /// The sleeper that starts with this event, once it has taken its place in the record.
    #[track_caller]
    pub fn sleeper(&self, event: &str) -> Running {
        let sleeper = Running::start(
            &mut self.command(&["--sleeper"]),
            self.event(event, json!({})).to_string(),
        );
        let entry = format!("\"sleeper\":{{\"pid\":{},", sleeper.pid());
        let record = self.home.state().join(format!("live/{}@{}.json", self.id, self.pid()));
        until("the sleeper to register", || read(&record).contains(&entry));
        sleeper
    }

    /// The prompt with which a sleeper's words reach the session.
    #[track_caller]
    pub fn wake(&self, words: &str) -> Reply {
        self.prompt(&format!("<task-notification>\n</task-notification>\n<system-reminder>\nclaude-hooks wake: {words}"))
    }

    /// Writes an answer with this many tokens into the transcript.
    pub fn spend(&self, tokens: u64) {
        self.append_transcript(&usage_line(&uuid(), json!({ "input_tokens": tokens })));
    }

    /// The user presses Esc.
    #[track_caller]
    pub fn interrupt(&self) -> Reply {
        self.send("Interrupt", json!({ "source": "user", "reason": "stop", "via": "terminal" }))
    }

    /// `reason` is `prompt_input_exit`, `clear`, `resume` or `other`.
    #[track_caller]
    pub fn end(&self, reason: &str) -> Reply {
        self.send("SessionEnd", json!({ "reason": reason }))
    }

    /// `/clear`: gives the next session of this process, and the answer to its start.
    #[track_caller]
    pub fn clear(&self) -> (Self, Reply) {
        self.send("SessionEnd", json!({ "reason": "clear", "prompt_id": uuid() }));
        self.succeeded_by("clear")
    }

    /// The next session of this process, and the answer to its start.
    #[track_caller]
    pub fn succeeded_by(&self, source: &str) -> (Self, Reply) {
        let mut next = Self::in_process(&self.home, &uuid(), Arc::clone(&self.process));
        next.args.clone_from(&self.args);
        let reply = next.start(source);
        (next, reply)
    }
}
