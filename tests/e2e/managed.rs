//! The real Claude Code on the files that the NixOS module evaluates to.

use std::process::Command;

use crate::support::{
    Answer, BINARY, Lab, Release, assert_contains, cannot_run, each_release, run, until,
};

each_release!(a_loop_completes_on_the_managed_settings, a_loop_completes_on_the_drop_in,);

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

#[track_caller]
pub fn assert_loop_done(lab: &Lab) {
    until("the loop to be done", || lab.json(&["loop", "status", "--all"])[0]["reason"] == "done");
    assert_eq!(lab.model.requests().len(), 2);
    assert_contains(lab.model.request(1).said(), "worked on until it is done");
}

/// A lab whose Claude Code sees the system's `/etc` and `/run/current-system`.
pub fn nixos_host(release: Release, drop_in: bool) -> Option<Lab> {
    if Command::new("nix-build").arg("--version").output().is_err() {
        cannot_run("no Nix: run tests/nix/setup");
        return None;
    }
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::text("Half way."),
        _ => Answer::text("Mended.\n[[LOOP_DONE]]"),
    })
    .with_private_etc()?;

    let mut build = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nix/managed-system"));
    build
        .env("CLAUDE_HOOKS_BIN", BINARY)
        .arg(lab.root().join("nix"))
        .args([release.0, &drop_in.to_string()]);
    let system = run(&mut build, "").success();
    let system = system.trim();

    lab.sh(&format!("cp -dr '{system}'/etc/claude-* '{}'", lab.etc().display()));
    let enter = r#"mount -t tmpfs tmpfs /run && ln -s "$0" /run/current-system && exec "$@""#;
    lab.script(
        "claude",
        &format!(
            r#"unset CLAUDE_HOOKS_SYSTEM_DIR; exec unshare -m sh -c '{enter}' '{system}' '{}' "$@""#,
            release.binary().display()
        ),
    );
    Some(lab)
}
