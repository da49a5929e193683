//! Keeping an idle machine from going to sleep, where systemd grants that.

use std::process::{Child, Command, Stdio};

use super::paths;

/// Lasts until it is dropped, or we are killed.
pub struct Awake(Child);

impl Awake {
    pub fn hold(why: &str) -> Option<Self> {
        paths::in_system("run/systemd/system").is_dir().then_some(())?;
        let mut inhibit = Command::new("systemd-inhibit");
        inhibit.args(["--what=idle", "--who=claude-hooks", "--why", why, "cat"]);
        inhibit.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        inhibit.spawn().ok().map(Self)
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
