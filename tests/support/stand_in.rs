//! A stand-in for Claude Code under `run`, for tests in which the real one would add only time.

use super::{Home, is_alive, read, write};

impl Home {
    /// `steps` is shell code, made of the functions in `claude.sh`. `$launch` counts from 1.
    pub fn stand_in(&self, steps: &str) {
        let program = write(self.root().join("claude.sh"), include_str!("claude.sh"));
        self.script("claude", &format!("exec bash {} \"$@\"", program.display()));
        write(self.dir().join("agent.sh"), steps);
    }

    /// The lines of `launches`, `requests`, `pids`, `settings`, `prompt.N` or `briefing.N`.
    pub fn traces(&self, name: &str) -> Vec<String> {
        let path = self.dir().join("claude").join(name);
        if path.exists() { read(path).lines().map(String::from).collect() } else { Vec::new() }
    }

    pub fn stand_in_hangs(&self) -> bool {
        self.dir().join("claude/hangs").exists()
    }

    /// The stand-ins, and what they have started, that are still alive.
    pub fn leftovers(&self) -> Vec<u32> {
        let pids = self.traces("pids").into_iter().map(|pid| pid.parse().unwrap());
        pids.filter(|&pid| is_alive(pid)).collect()
    }
}
