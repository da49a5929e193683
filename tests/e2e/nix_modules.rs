//! The Claude Code that NixOS 26.05 ships, on the files that each Nix module evaluates to.

use std::process::Command;

use crate::managed::{assert_loop_done, nixos_host};
use crate::support::{Answer, BINARY, Lab, Release, cannot_run, run};

#[test]
fn a_loop_completes_under_the_nixos_module() {
    if let Some(lab) = nixos_host(Release::OLDEST, false) {
        complete_a_loop(&lab);
    }
}

#[test]
fn a_loop_completes_on_the_settings_that_home_manager_writes() {
    if let Some(lab) = activated_home(true) {
        assert!(lab.claude_dir().join("settings.json").is_symlink());
        complete_a_loop(&lab);
    }
}

#[test]
fn a_loop_completes_on_the_settings_that_activation_installs_into() {
    if let Some(lab) = activated_home(false) {
        assert!(!lab.claude_dir().join("settings.json").is_symlink());
        complete_a_loop(&lab);
    }
}

/// In the terminal, where an event that this release does not know would open a dialog.
#[track_caller]
fn complete_a_loop(lab: &Lab) {
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist mend the parser");
    terminal.wait_for("Mended.");
    assert_loop_done(lab);
}

fn activated_home(has_generated_settings: bool) -> Option<Lab> {
    if Command::new("nix-build").arg("--version").output().is_err() {
        cannot_run("no Nix: run tests/nix/setup");
        return None;
    }
    let lab = Lab::new(Release::OLDEST, |request| match request.number {
        1 => Answer::text("Half way."),
        _ => Answer::text("Mended.\n[[LOOP_DONE]]"),
    });
    let mut build = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nix/home-generation"));
    build
        .env("CLAUDE_HOOKS_BIN", BINARY)
        .args([lab.root().join("nix"), lab.dir()])
        .arg(has_generated_settings.to_string());
    let generation = run(&mut build, "").success();
    let generation = generation.trim();
    // Activation must find this Claude Code, where its own installer puts it, before any of the host's.
    lab.sh(&format!(
        "cd && mkdir -p .local/bin && ln -s '{}' .local/bin/claude \
         && ln -s '{generation}/home-path' .nix-profile && '{generation}/activate'",
        Release::OLDEST.binary().display()
    ));
    Some(lab)
}
