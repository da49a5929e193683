//! The real Claude Code in a throw-away home, talking to a scripted model.

use std::ops::{Deref, DerefMut};

use serde_json::json;

use super::{
    Answer, Home, Model, Output, Release, Request, Running, Terminal, cannot_run, run, write,
};

const API_KEY: &str = "sk-ant-not-a-key-for-the-scripted-model";

/// Also a [`Home`], with `claude` on its PATH.
pub struct Lab {
    pub model: Model,
    home: Home,
    /// What comes before `claude` on a command line.
    launcher: Vec<String>,
}

impl Lab {
    /// With `claude-hooks install` done. `agent` answers the agent's requests.
    #[track_caller]
    pub fn installed(
        release: Release,
        agent: impl FnMut(&Request) -> Answer + Send + 'static,
    ) -> Self {
        let lab = Self::new(release, agent);
        lab.text(&["install"]);
        lab
    }

    /// With no hooks registered.
    pub fn new(release: Release, agent: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let (mut home, model) = (Home::new(), Model::start(agent));
        std::os::unix::fs::symlink(release.binary(), home.bin().join("claude")).unwrap();
        home.set_env("ANTHROPIC_BASE_URL", &model.url);
        home.set_env("ANTHROPIC_API_KEY", API_KEY);
        home.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        home.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
        home.set_env("SHELL", home.sh("command -v bash").trim());
        let first_run_answers = json!({
            "theme": "dark",
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": { "approved": [&API_KEY[API_KEY.len() - 20..]] },
            "projects": { home.project().to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        write(home.dir().join(".claude.json"), first_run_answers.to_string());
        Self { model, home, launcher: Vec::new() }
    }

    /// Logs in to the scripted model with made-up tokens, in place of the API key.
    /// `tier` is as in `default_claude_max_20x`.
    pub fn subscribe(&mut self, tier: &str) {
        self.remove_env("ANTHROPIC_API_KEY");
        let login = json!({
            "accessToken": "scripted", "refreshToken": "scripted",
            "expiresAt": jiff::Timestamp::now().as_millisecond() + 86_400_000,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max", "rateLimitTier": tier,
        });
        write(
            self.claude_dir().join(".credentials.json"),
            json!({ "claudeAiOauth": login }).to_string(),
        );
    }

    /// Whether Claude Code's sandbox works here. If not, it reports that the test cannot run.
    pub fn has_sandbox(&self) -> bool {
        let trial = "command -v socat && bwrap --ro-bind / / --unshare-all true";
        let works = run(self.command("sh").args(["-c", trial]), "").code == Some(0);
        if !works {
            cannot_run("Claude Code's sandbox needs bubblewrap, socat and user namespaces");
        }
        works
    }

    /// The pids of the installed hooks that run with this argument.
    pub fn hooks_with(&self, argument: &str) -> Vec<u32> {
        let home = self.dir().display().to_string();
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(|pid| {
            let command =
                std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            command.starts_with(&home) && command.contains(argument)
        })
        .collect()
    }

    /// From now on Claude Code starts in a mount namespace where [`Home::etc`] is laid over `/etc`.
    ///
    /// Where that is not permitted, it reports that the test cannot run and gives `None`.
    pub fn with_private_etc(mut self) -> Option<Self> {
        let namespaces = if rustix::process::geteuid().is_root() { "-m" } else { "-rm" };
        let mount = r#"mount -t overlay overlay -o "ro,lowerdir=$0:/etc" /etc && exec "$@""#;
        let etc = self.etc();
        let args = [namespaces, "sh", "-c", mount, etc.to_str().unwrap()];
        let trial = run(self.command("env").arg("unshare").args(args).arg("true"), "");
        if trial.code != Some(0) {
            cannot_run(&format!("no private /etc: {}", trial.stderr));
            return None;
        }
        self.launcher = ["unshare"].into_iter().chain(args).map(String::from).collect();
        Some(self)
    }

    /// Runs any command where Claude Code would run: under the private `/etc`, if there is one.
    pub fn launch(&self, words: &[&str]) -> Output {
        run(self.command("env").args(&self.launcher).args(words), "")
    }

    /// Runs `claude -p` to its end.
    pub fn headless(&self, prompt: &str, flags: &[&str]) -> Output {
        self.start_headless(prompt, flags).finish()
    }

    pub fn start_headless(&self, prompt: &str, flags: &[&str]) -> Running {
        let words = self.claude(&[&["-p"], flags].concat());
        Running::start(self.command(&words[0]).args(&words[1..]), prompt)
    }

    /// Opens the terminal UI, and waits until it takes input.
    #[track_caller]
    pub fn terminal(&self, flags: &[&str]) -> Terminal {
        Terminal::open(&self.home, &self.claude(flags))
    }

    /// Releases start in different permission modes, so one is always named.
    fn claude(&self, flags: &[&str]) -> Vec<String> {
        let mode: &[&str] = if flags.contains(&"--permission-mode") {
            &[]
        } else {
            &["--permission-mode", "default"]
        };
        let words = [&["claude"], mode, flags].concat();
        self.launcher.iter().cloned().chain(words.into_iter().map(String::from)).collect()
    }
}

impl Deref for Lab {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl DerefMut for Lab {
    fn deref_mut(&mut self) -> &mut Home {
        &mut self.home
    }
}
