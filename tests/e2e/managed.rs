//! The real Claude Code on the files that the NixOS module evaluates to.

use std::process::Command;

use serde_json::json;

use crate::support::{
    Answer, BINARY, Lab, Release, Request, assert_contains, assert_lacks, cannot_run, each_release,
    each_release_and_oldest, run, until, write,
};

each_release!(a_loop_completes_on_the_managed_settings + old, a_loop_completes_on_the_drop_in,);
each_release_and_oldest!(a_policy_placed_by_hand_holds_in_a_loop_after_a_switch + oldest);

fn a_loop_completes_on_the_managed_settings(release: Release) {
    let Some(lab) = nixos_host(release, false) else {
        return;
    };
    // In the terminal, where an event that this release does not know would open a dialog.
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist mend the parser");
    terminal.wait_for("Mended.");
    assert_loop_done(&lab);
}

fn a_loop_completes_on_the_drop_in(release: Release) {
    let Some(lab) = nixos_host(release, true) else {
        return;
    };
    assert!(!lab.etc().join("claude-code/managed-settings.json").exists());
    lab.headless("/persist mend the parser", &[]).success();
    assert_loop_done(&lab);
}

fn a_policy_placed_by_hand_holds_in_a_loop_after_a_switch(release: Release) {
    let read = |file: &str| Answer::tool("Read", json!({ "file_path": file }));
    let agent = move |request: &Request| match request.number {
        1 => Answer::text("Half way."),
        2 => read(".env"),
        3 => read("key.txt"),
        4 => read("notes.txt"),
        _ => Answer::text("Mended.\n[[LOOP_DONE]]"),
    };
    let Some(host) = Nixos::build(release, false, agent) else {
        return;
    };
    let lab = &host.lab;
    lab.project_file(".env", "TOKEN=secret-one");
    lab.project_file("key.txt", "secret-two");
    lab.project_file("notes.txt", "open to all");
    let denial = |file| json!({ "permissions": { "deny": [format!("Read(./{file})")] } });
    let policy = lab.etc().join("claude-code/managed-settings.json");

    write(&policy, denial(".env").to_string());
    host.switch();
    write(lab.etc().join("policy.json"), denial("key.txt").to_string());
    lab.sh(&format!("ln -sf ../policy.json '{}'", policy.display()));
    host.switch();
    // A link to a file that is missing must not cost the other drop-ins.
    lab.sh(&format!("ln -sf missing.json '{}'", policy.display()));
    host.switch();

    lab.headless("/persist mend the parser", &[]).success();
    until("the loop to be done", || lab.json(&["loop", "status", "--all"])[0]["reason"] == "done");
    for after_denied_read in [3, 4] {
        let said = lab.model.request(after_denied_read).said();
        assert_lacks(&said, "secret-");
        assert_contains(&said, "denied");
    }
    assert_contains(lab.model.request(5).said(), "open to all");
}

#[track_caller]
pub fn assert_loop_done(lab: &Lab) {
    until("the loop to be done", || lab.json(&["loop", "status", "--all"])[0]["reason"] == "done");
    assert_eq!(lab.model.requests().len(), 2);
    assert_contains(lab.model.request(1).said(), "worked on until it is done");
}

/// A host that has switched to the module, with an agent that needs two rounds.
pub fn nixos_host(release: Release, drop_in: bool) -> Option<Lab> {
    let host = Nixos::build(release, drop_in, |request| match request.number {
        1 => Answer::text("Half way."),
        _ => Answer::text("Mended.\n[[LOOP_DONE]]"),
    })?;
    host.switch();
    Some(host.lab)
}

/// A system with the module enabled, and a lab whose Claude Code sees its `/run/current-system`.
struct Nixos {
    lab: Lab,
    system: String,
}

impl Nixos {
    fn build(
        release: Release,
        drop_in: bool,
        agent: impl FnMut(&Request) -> Answer + Send + 'static,
    ) -> Option<Self> {
        if Command::new("nix-build").arg("--version").output().is_err() {
            cannot_run("no Nix: run tests/nix/setup");
            return None;
        }
        let lab = Lab::new(release, agent).with_private_etc()?;

        let mut build =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nix/managed-system"));
        build
            .env("CLAUDE_HOOKS_BIN", BINARY)
            .arg(lab.root().join("nix"))
            .args([release.0, &drop_in.to_string()]);
        let system = run(&mut build, "").success().trim().to_owned();

        let enter = r#"mount -t tmpfs tmpfs /run && ln -s "$0" /run/current-system && exec "$@""#;
        lab.script(
            "claude",
            &format!(
                r#"unset CLAUDE_HOOKS_SYSTEM_DIR; exec unshare -m sh -c '{enter}' '{system}' '{}' "$@""#,
                release.binary().display()
            ),
        );
        Some(Self { lab, system })
    }

    /// Runs the system's activation script on the lab's `/etc`.
    fn switch(&self) {
        let activate =
            r#"mount --bind "$0" /etc && mount -t tmpfs tmpfs /run && exec "$1/activate""#;
        let etc = self.lab.etc().display().to_string();
        self.lab.launch(&["unshare", "-m", "sh", "-c", activate, &etc, &self.system]).success();
    }
}
