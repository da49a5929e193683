//! Claude Code's terminal UI, on a tmux server of its own.

use std::path::PathBuf;
use std::time::Duration;

use super::wait::within;
use super::{Home, Output, Signal, is_alive, run, signal, until, uuid};

/// Ends Claude Code and tmux when dropped, and prints the screen if the test has failed.
pub struct Terminal {
    /// The tmux server's socket. Its one session is named `work`.
    pub socket: PathBuf,
    home: Home,
    pid: u32,
}

impl Terminal {
    #[track_caller]
    pub(super) fn open(home: &Home, command: &[String]) -> Self {
        let socket = home.root().join(format!("tmux-{}", &uuid()[..8]));
        let mut terminal = Self { socket, home: home.clone(), pid: 0 };
        // Tall, because a full-screen UI leaves no scrollback. The pane stays, to show why a program exited.
        let setup = "-f /dev/null set -g remain-on-exit on ; new-session -d -s work -x 200 -y 300 -P -F #{pane_pid}";
        let args: Vec<&str> = setup.split(' ').chain(command.iter().map(String::as_str)).collect();
        terminal.pid = terminal.tmux(&args).trim().parse().unwrap();
        until("Claude Code's input box", || terminal.input().is_some());
        terminal
    }

    /// Claude Code's process.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Runs a tmux command that must succeed.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        self.try_tmux(args, "").success()
    }

    fn try_tmux(&self, args: &[&str], stdin: &str) -> Output {
        run(self.home.command("tmux").arg("-S").arg(&self.socket).args(args), stdin)
    }

    /// The screen and its scrollback.
    pub fn screen(&self) -> String {
        let capture = self.try_tmux(&["capture-pane", "-p", "-S", "-"], "").stdout;
        capture.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// How often the screen shows `text`, however it is wrapped.
    pub fn count(&self, text: &str) -> usize {
        unspaced(&self.screen()).matches(&unspaced(text)).count()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        until(&format!("{text:?} on the screen"), || self.shows(text));
    }

    /// Presses keys, named as tmux names them: `Escape`, `Enter`, `C-c`, `1`.
    #[track_caller]
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// Waits for the dialog that shows `text`, and presses `key` until it has closed.
    #[track_caller]
    pub fn answer(&self, text: &str, key: &str) {
        self.wait_for(text);
        // A dialog ignores a key that comes too soon, and one that seems to be held down.
        until("the dialog to close", || {
            self.press(&[key]);
            within(Duration::from_secs(2), || (!self.shows(text)).then_some(())).is_some()
        });
    }

    /// Presses Esc during a turn, and waits for the turn to end.
    #[track_caller]
    pub fn interrupt(&self) {
        const BUSY: &str = "esc to interrupt";
        self.wait_for(BUSY);
        self.press(&["Escape"]);
        until("the turn to end", || !self.shows(BUSY));
    }

    /// Types a prompt of any number of lines, and sends it.
    #[track_caller]
    pub fn submit(&self, prompt: &str) {
        until(&format!("{prompt:?} in the input box"), || self.fill(prompt));
        // An Enter that comes hard on the text can be swallowed as part of a paste.
        until("the prompt to be sent", || {
            self.press(&["Enter"]);
            soon(|| !self.holds(prompt))
        });
    }

    /// Empties the box first, since an early Esc puts the interrupted prompt back in it.
    fn fill(&self, prompt: &str) -> bool {
        let mut typed = String::new();
        while let Some(old) = self.input().filter(|input| !input.is_empty()) {
            self.press(&["C-u", "BSpace"]);
            // What does not go away is a hint.
            if within(Duration::from_millis(500), || self.input().filter(|input| *input != old))
                .is_none()
            {
                break;
            }
        }
        prompt.split('\n').enumerate().all(|(index, line)| {
            if index > 0 {
                self.press(&["C-j"]);
            }
            if !line.is_empty() {
                // Through a buffer, since tmux gives `;` a meaning in an argument.
                self.try_tmux(&["load-buffer", "-", ";", "paste-buffer", "-d"], line).success();
            }
            typed += line;
            soon(|| self.holds(&typed))
        })
    }

    /// Leaves as a user does, so that `SessionEnd` fires.
    #[track_caller]
    pub fn exit(&self) {
        self.submit("/exit");
        until("Claude Code to exit", || !is_alive(self.pid));
    }

    /// Ends Claude Code with SIGKILL.
    #[track_caller]
    pub fn kill(&self) {
        signal(self.pid, Signal::KILL);
        until("Claude Code to die", || !is_alive(self.pid));
    }

    fn holds(&self, typed: &str) -> bool {
        // The `!` of a shell command turns into the box's own prompt sign.
        let typed = unspaced(typed.trim_start_matches('!'));
        is_alive(self.pid) && self.input().is_some_and(|input| input.starts_with(&typed))
    }

    /// What stands in the input box, which lies between the last two rules, without its spaces.
    fn input(&self) -> Option<String> {
        let screen = self.screen();
        let lines: Vec<&str> = screen.lines().collect();
        let input = unspaced(&lines.rsplit(|line| line.starts_with("────")).nth(1)?.concat());
        input.strip_prefix(['❯', '!']).map(String::from)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the screen:\n{}", self.screen());
        }
        self.try_tmux(&["kill-server"], "");
        // Claude Code writes to the home on its way out, so the home must be removed after that.
        if within(Duration::from_secs(10), || (!is_alive(self.pid)).then_some(())).is_none() {
            signal(self.pid, Signal::KILL);
        }
    }
}

/// For a step that is tried again if it has no effect.
fn soon(mut condition: impl FnMut() -> bool) -> bool {
    within(Duration::from_secs(8), || condition().then_some(())).is_some()
}

fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}
