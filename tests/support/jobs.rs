//! A queue whose worker the test starts, with a stand-in for each job's agent.

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;

use super::{BINARY, Home, Running, read, until, write};

pub const CLAIM: &str = "say '[[LOOP_DONE]]'";
const CONFIG: &str = r#"
loop.retry_after = "1s"
queue.claude_args = "--allowedTools Bash"
notify.command = "sh -c 'cat >> ~/notices'"
"#;
const AGENT: &str = r#"
job=$(git branch --show-current) && job=${job#job/}
echo "$job $session $PWD" >>"$traces/jobs"
turn=$(grep -c "^$job " "$traces/jobs")
begin
source "$HOME/steps/$job"
"#;

pub struct Queue(Home);

impl Queue {
    /// The project has `a.txt` and `b.txt`, and ignores `.env` and `out/`.
    pub fn new() -> Self {
        let queue = Self(Home::new());
        queue.stand_in(AGENT);
        queue.configure("");
        write(queue.dir().join("notices"), "");
        queue.sh("echo a > a.txt; echo b > b.txt; printf '.env\nout/\n' > .gitignore; git add .; git commit -qm Files");
        // With this, `job add` leaves the start to systemd, which is not there.
        write(queue.system_unit(), "DirectoryNotEmpty=%h/.local/state/claude-hooks/queued-work\n");
        queue
    }

    pub fn system_unit(&self) -> PathBuf {
        self.etc().join("systemd/system/claude-hooks-worker-tester.path")
    }

    pub fn configure(&self, more: &str) {
        self.user_config(&format!("{CONFIG}{more}"));
    }

    /// `steps` are as for [`Home::stand_in`]. `$turn` counts this job's Claude Codes from 1.
    pub fn steps(&self, name: &str, steps: &str) {
        write(self.dir().join("steps").join(name), steps);
    }

    #[track_caller]
    pub fn add(&self, name: &str, steps: &str, flags: &[&str]) -> String {
        self.steps(name, steps);
        self.text(&[&["job", "add", name], flags].concat())
    }

    /// Adds a job whose agent does this and is done, and runs the queue.
    #[track_caller]
    pub fn finished(&self, name: &str, work: &str, flags: &[&str]) {
        self.add(name, &format!("{work}; {CLAIM}"), flags);
        self.work();
        assert_eq!(self.job_state(name), "ended done", "{}", self.job(name));
    }

    #[track_caller]
    pub fn work(&self) {
        self.text(&["job", "work"]);
    }

    pub fn start_worker(&self) -> Running {
        Running::start(self.command(BINARY).args(["job", "work"]), "")
    }

    pub fn has_work_mark(&self) -> bool {
        self.state().join("queued-work").read_dir().is_ok_and(|mut marks| marks.next().is_some())
    }

    pub fn notices(&self) -> Vec<Value> {
        read(self.dir().join("notices")).lines().map(|line| line.parse().unwrap()).collect()
    }

    /// The name of the job of each Claude Code so far.
    pub fn turns(&self) -> Vec<String> {
        self.traces("jobs").iter().map(|line| line.split(' ').next().unwrap().into()).collect()
    }

    pub fn last_prompt(&self) -> String {
        self.traces(&format!("prompt.{}", self.traces("launches").len())).join("\n")
    }

    /// All that a job must leave alone: HEAD, the index, the files and the user's branches.
    pub fn users_side(&self) -> String {
        self.sh(
            "git symbolic-ref HEAD; git for-each-ref refs/heads | grep -v job/; git ls-files -s; \
                 find . -name .git -prune -o -type f -exec cksum {} + | sort",
        )
    }
}

impl Deref for Queue {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

impl Home {
    /// The latest of this name.
    #[track_caller]
    pub fn job(&self, name: &str) -> Value {
        let all = self.json(&["job", "list", "--all"]);
        let named = all.as_array().unwrap().iter().filter(|job| job["name"] == name);
        let latest = named.max_by_key(|job| {
            job["added_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
        });
        latest.unwrap_or_else(|| panic!("no job {name} in {all}")).clone()
    }

    /// As in "ended done".
    #[track_caller]
    pub fn job_state(&self, name: &str) -> String {
        let job = self.job(name);
        let words = [&job["state"], &job["reason"]].map(Value::as_str);
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn job_worktree(&self, name: &str) -> PathBuf {
        self.job(name)["worktree"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn await_job(&self, name: &str, state: &str) {
        until(&format!("{name} to be {state}"), || self.job_state(name) == state);
    }
}
