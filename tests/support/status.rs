//! What the tests of the status ask of a home, and a tmux server to put sessions in.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Home, Session, merge, read, run, until, write};

impl Home {
    /// The state of each session and its detail, the most urgent first: `waiting question`.
    #[track_caller]
    pub fn states(&self) -> Vec<String> {
        let view = self.json(&["status"]);
        let state = |it: &Value| {
            let words = [&it["state"], &it["detail"]].into_iter().filter_map(Value::as_str);
            words.collect::<Vec<_>>().join(" ")
        };
        view["sessions"].as_array().unwrap().iter().map(state).collect()
    }

    /// Has each notice added to a file, with these other settings.
    pub fn collect_notices(&self, settings: &str) {
        self.user_config(&format!("notify.command = \"sh -c 'cat >> ~/notices'\"\n{settings}"));
    }

    /// The notices, once every process that may yet deliver one has gone.
    #[track_caller]
    pub fn notices(&self) -> Vec<Value> {
        let ours = format!("HOME={}\0", self.dir().display());
        let has = |pid: &PathBuf, file, part: &str| {
            std::fs::read_to_string(pid.join(file)).is_ok_and(|it| it.contains(part))
        };
        until("the couriers to finish", || {
            let mut pids = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
            !pids.any(|pid| has(&pid, "cmdline", "--courier") && has(&pid, "environ", &ours))
        });
        let lines = std::fs::read_to_string(self.dir().join("notices")).unwrap_or_default();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn first_live_record(&self) -> PathBuf {
        let files =
            std::fs::read_dir(self.state().join("live")).unwrap().map(|it| it.unwrap().path());
        files.into_iter().find(|path| path.extension().is_some_and(|it| it == "json")).unwrap()
    }

    #[track_caller]
    pub fn first_session(&self) -> Value {
        self.json(&["status"])["sessions"][0].clone()
    }
}

impl Session {
    /// A dialog opens for this tool.
    #[track_caller]
    pub fn ask(&self, tool: &str) {
        self.send("PermissionRequest", json!({ "tool_name": tool }));
    }

    /// Writes Claude Code's own file about this process, `age_ms` after the status changed.
    pub fn report(&self, status: &str, age_ms: i64, extra: Value) -> PathBuf {
        let stat = read(format!("/proc/{}/stat", self.pid()));
        let mut file = json!({
            "pid": self.pid(),
            "procStart": stat.rsplit_once(") ").unwrap().1.split(' ').nth(19),
            "sessionId": self.id,
            "cwd": self.home.project(),
            "entrypoint": "cli",
            "status": status,
            // Rounded up, so that it is newer than an event in the same millisecond.
            "statusUpdatedAt": jiff::Timestamp::now().as_millisecond() + 1 - age_ms,
        });
        merge(&mut file, extra);
        let path = write(
            self.home.claude_dir().join(format!("sessions/{}.json", self.pid())),
            file.to_string(),
        );
        std::thread::sleep(std::time::Duration::from_millis(2));
        path
    }

    /// Rewrites a time in the live record, such as `/status/since`, as `seconds` ago.
    pub fn backdate(&self, pointer: &str, seconds: i64) {
        let records = std::fs::read_dir(self.home.state().join("live")).unwrap();
        let mut paths = records.map(|entry| entry.unwrap().path());
        let path = paths.find(|path| path.to_string_lossy().contains(&self.id)).unwrap();
        let mut record: Value = serde_json::from_str(&read(&path)).unwrap();
        let then = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - seconds);
        *record.pointer_mut(pointer).unwrap() = json!(then.unwrap());
        write(path, record.to_string());
    }
}

/// A private server, ended when dropped. The one named `default` is the home's default.
pub struct Tmux {
    home: Home,
    name: String,
}

impl Tmux {
    pub fn new(home: &Home, name: &str) -> Self {
        Self { home: home.clone(), name: name.into() }
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let mut tmux = self.home.command("tmux");
        run(tmux.args(["-f", "/dev/null", "-L", &self.name]).args(args), "").success()
    }

    /// Opens a tmux session, and gives the environment of a program in its pane.
    #[track_caller]
    pub fn channel(&self, name: &str) -> Home {
        let format = "#{pane_id} #{socket_path},#{pid},0";
        // tmux expands formats in a new name.
        let name = name.replace('#', "##");
        let made =
            self.run(&["new-session", "-d", "-s", &name, "-P", "-F", format, "sleep", "900"]);
        let (pane, server) = made.trim().split_once(' ').unwrap();
        self.home.with_env("TMUX", server).with_env("TMUX_PANE", pane)
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        run(self.home.command("tmux").args(["-L", &self.name, "kill-server"]), "");
    }
}
