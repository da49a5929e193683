//! `install` and `uninstall`: what they add, and what they leave alone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{BINARY, Home, assert_contains, assert_lacks, read, run, write};

pub fn settings(home: &Home) -> PathBuf {
    home.claude_dir().join("settings.json")
}

pub fn skill(home: &Home) -> PathBuf {
    home.claude_dir().join("skills/persist/SKILL.md")
}

pub fn binary(home: &Home) -> PathBuf {
    home.dir().join(".local/share/claude-hooks/bin/claude-hooks")
}

pub fn drop_in(home: &Home) -> PathBuf {
    home.etc().join("claude-code/managed-settings.d/50-claude-hooks.json")
}

fn link(home: &Home) -> PathBuf {
    home.dir().join(".local/bin/claude-hooks")
}

pub fn parsed(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

/// Every file and link that an install could touch, with its inode, which a rewrite changes.
pub fn files(home: &Home) -> String {
    home.sh("cd .. && find . -path ./project -prune -o ! -type d -printf '%p %i %m\\n' | sort")
}

fn mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn it_registers_a_copy_of_the_binary_and_adds_the_skill() {
    let home = Home::new();
    home.script("claude", "echo '2.1.358 (Claude Code)'");
    let output = home.run(&["install"]);
    assert_eq!(output.stderr, "");
    assert_contains(output.success(), "/persist <task>");

    let hooks = &parsed(settings(&home))["hooks"];
    let handler = json!({
        "type": "command",
        "command": binary(&home),
        "args": ["hook", "--source", "user", "--timeout", "2700"],
        "timeout": 2700,
    });
    assert_eq!(hooks["Stop"][0], json!({ "hooks": [handler] }));
    assert_eq!(hooks["Stop"][1]["hooks"][0]["args"][1], "--sleeper");
    assert_eq!(hooks["Stop"][1]["hooks"][0]["asyncRewake"], true);
    assert_eq!(hooks["Interrupt"][0]["hooks"][0]["timeout"], 10);
    assert_contains(read(skill(&home)), "name: persist");
    assert!(!binary(&home).is_symlink());
    assert_contains(run(home.command(link(&home)).arg("version"), "").success(), "claude-hooks");
}

#[test]
fn a_second_run_changes_nothing_and_uninstall_leaves_nothing() {
    let home = Home::new();
    let empty = files(&home);
    home.text(&["install"]);
    let installed = files(&home);
    assert_eq!(home.text(&["upgrade"]), "Already up to date.\n");
    assert_eq!(files(&home), installed);
    home.text(&["uninstall"]);
    assert_eq!(files(&home), empty);
    assert_eq!(home.text(&["uninstall"]), "Nothing to remove.\n");
}

#[test]
fn running_it_again_renews_the_binary_the_skill_and_the_entries() {
    let home = Home::new();
    write(settings(&home), "{\"model\": \"opus\"}");
    home.text(&["install", "--claude-version", "2.1.358"]);
    write(binary(&home), "an older build");
    write(skill(&home), "<!-- Installed by claude-hooks long ago -->");
    home.user_config("[hooks]\nstop_timeout_seconds = 99\n");
    home.project_config("[hooks]\nstop_timeout_seconds = 5\n");

    home.text(&["install", "--claude-version", "2.1.220"]);
    let hooks = &parsed(settings(&home))["hooks"];
    let timeouts: Vec<_> = hooks["Stop"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| &group["hooks"][0]["timeout"])
        .collect();
    assert_eq!(timeouts, [691_200, 99]);
    assert_eq!(hooks["Interrupt"], Value::Null);
    assert!(fs::read(binary(&home)).unwrap() == fs::read(BINARY).unwrap());
    assert_contains(read(skill(&home)), "$ARGUMENTS");
    assert_eq!(
        read(home.claude_dir().join("settings.json.before-claude-hooks")),
        "{\"model\": \"opus\"}"
    );
}

#[test]
fn an_event_is_registered_only_if_claude_code_is_known_to_have_it() {
    let home = Home::new();
    let has_interrupt = || parsed(settings(&home))["hooks"].get("Interrupt").is_some();
    let install = || home.run(&["install", "--command", BINARY]).stderr;
    assert_contains(install(), "npm install -g @anthropic-ai/claude-code");
    assert!(!has_interrupt());
    for (version, knows) in
        [("2.1.337", true), ("2.1.336", false), ("2.10.0", true), ("2.1.200", false)]
    {
        home.script("claude", &format!("echo '{version} (Claude Code)'"));
        assert_eq!(install(), "");
        assert_eq!(has_interrupt(), knows, "{version}");
    }
    home.script("claude", "echo 'node: not found' >&2; exit 127");
    assert_contains(install(), "node: not found");
    assert_contains(
        home.run(&["install", "--claude-version", "new"]).failure(2),
        "such as 2.1.358",
    );
}

#[test]
fn a_dry_run_names_each_change_and_makes_none() {
    let home = Home::new();
    for (command, verb) in [("install", "Would write"), ("uninstall", "Would remove")] {
        let before = files(&home);
        let account = home.text(&[command, "--dry-run"]);
        for (what, path) in [("the binary", binary(&home)), ("the hooks", settings(&home))] {
            assert_contains(&account, &format!("{verb} {what}: {}", path.display()));
        }
        assert_eq!(files(&home), before);
        home.text(&[command]);
    }
}

#[test]
fn config_folders_share_the_binary_until_the_last_is_uninstalled() {
    let home = Home::new();
    let by_variable = home.with_env("CLAUDE_CONFIG_DIR", home.dir().join("at work"));
    by_variable.text(&["install"]);
    by_variable.text(&["install", "--claude-config-dir", "../home/hobby/"]);
    assert!(home.dir().join("at work/skills/persist/SKILL.md").exists());
    assert!(home.dir().join("hobby/settings.json").exists());
    assert!(!home.claude_dir().exists());

    assert_contains(by_variable.run(&["uninstall"]).stderr, "hobby/settings.json still uses it");
    assert!(binary(&home).exists());
    home.text(&["uninstall", "--claude-config-dir", home.dir().join("hobby").to_str().unwrap()]);
    assert!(!binary(&home).exists());
}

#[test]
fn a_given_command_is_registered_as_it_is_and_nothing_is_copied() {
    let home = Home::new();
    let before = files(&home);
    let command = home.root().join("pro file/bin/hooks");
    let output = home.run(&["install", "--command", command.to_str().unwrap()]);
    assert_contains(output.stderr, "There is no program at");
    assert_eq!(parsed(settings(&home))["hooks"]["Stop"][0]["hooks"][0]["command"], json!(command));
    assert!(!home.dir().join(".local").exists());
    home.text(&["uninstall"]);
    assert_eq!(files(&home), before);
}

#[test]
fn the_users_own_skill_command_and_program_are_never_touched() {
    let home = Home::new();
    let own = [skill(&home), home.claude_dir().join("commands/persist.md"), link(&home)];
    for path in &own {
        write(path, "mine");
    }
    let notes = home.run(&["install"]).stderr;
    assert_contains(&notes, "SKILL.md is yours");
    assert_contains(&notes, "bin/claude-hooks was there already");
    home.text(&["uninstall"]);
    assert_eq!(own.map(read), ["mine"; 3]);
}

#[test]
fn it_says_when_the_command_is_not_on_the_path() {
    let home = Home::new();
    fs::remove_file(home.bin().join("claude-hooks")).unwrap();
    assert_contains(home.run(&["install"]).stderr, ".local/bin is not on your PATH");
    let on_path = home.with_env("PATH", home.dir().join(".local/bin"));
    assert_lacks(on_path.run(&["install"]).stderr, "not on your PATH");
}

#[test]
fn records_stay_unless_purged() {
    let home = Home::new();
    home.text(&["install"]);
    home.session();
    let config = home.user_config("");
    assert_contains(home.run(&["uninstall"]).stderr, "--purge");
    assert!(home.state().exists());
    home.text(&["uninstall", "--purge"]);
    assert!(!home.state().exists());
    assert!(config.exists());
}

#[test]
fn a_managed_install_is_readable_by_all_and_takes_only_the_hosts_settings() {
    let home = Home::new();
    home.system_config("[hooks]\nstop_timeout_seconds = 77\n");
    home.user_config("[hooks]\nstop_timeout_seconds = 5\n");
    write(home.etc().join("claude-code/managed-settings.json"), "{}");
    let before = files(&home);
    home.sh("umask 077 && claude-hooks install --managed");

    let handler = &parsed(drop_in(&home))["hooks"]["Stop"][0]["hooks"][0];
    assert_eq!(handler["args"], json!(["hook", "--source", "managed", "--timeout", "77"]));
    let program = home.root().join("usr/local/lib/claude-hooks/bin/claude-hooks");
    assert_eq!(handler["command"], json!(program));
    let skill = home.etc().join("claude-code/.claude/skills/persist/SKILL.md");
    for (file, wanted, new_folders) in
        [(program, 0o755, 5), (drop_in(&home), 0o644, 1), (skill, 0o644, 3)]
    {
        assert_eq!(mode(&file), wanted);
        assert!(file.ancestors().skip(1).take(new_folders).all(|folder| mode(folder) == 0o755));
    }
    assert!(!home.claude_dir().exists());
    home.text(&["uninstall", "--managed"]);
    assert_eq!(files(&home), before);
}

#[test]
fn a_linked_settings_file_stays_a_link_and_keeps_its_mode() {
    let home = Home::new();
    let real = write(home.dir().join("dotfiles/claude.json"), "{ \"model\": \"opus\" }\n");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.claude_dir()).unwrap();
    symlink("../dotfiles/claude.json", settings(&home)).unwrap();

    home.text(&["install"]);
    assert!(settings(&home).is_symlink());
    assert!(parsed(&real)["hooks"]["Stop"].is_array());
    assert_eq!(home.sh("ls ../home/dotfiles"), "claude.json\n");
    assert_eq!(mode(home.claude_dir().join("settings.json.before-claude-hooks")), 0o600);
    home.text(&["uninstall"]);
    assert!(settings(&home).is_symlink());
    assert_eq!((read(&real).as_str(), mode(&real)), ("{ \"model\": \"opus\" }\n", 0o640));
}

#[test]
fn a_link_into_a_read_only_store_is_refused_with_what_to_do() {
    let home = Home::new();
    let real = write(home.root().join("store/settings.json"), "{}");
    fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
    fs::create_dir(home.claude_dir()).unwrap();
    symlink(&real, settings(&home)).unwrap();
    let before = files(&home);
    let refusal = home.run(&["install"]).failure(1);
    assert_contains(&refusal, "store/settings.json: it is read-only");
    assert_contains(&refusal, "claudeHooks.enable");
    assert_eq!(files(&home), before);
}

#[test]
fn a_version_of_two_numbers_means_its_first_release() {
    let home = Home::new();
    for (version, knows) in [("2.1", false), ("2.2", true)] {
        home.text(&["install", "--command", BINARY, "--claude-version", version]);
        assert_eq!(parsed(settings(&home))["hooks"].get("Interrupt").is_some(), knows);
    }
}

#[test]
fn a_container_that_shares_the_settings_is_told_what_it_replaced() {
    let host = Home::new();
    assert_lacks(host.run(&["install"]).stderr, "replaces");
    let container = host.with_env("XDG_DATA_HOME", host.root().join("container"));
    let note = container.run(&["install"]).stderr;
    assert_contains(&note, &format!("replaces {}", binary(&host).display()));
    assert_contains(&note, "--command claude-hooks");
    assert_lacks(container.run(&["install"]).stderr, "replaces");
}

#[test]
fn a_skills_folder_that_cannot_be_written_costs_only_the_skill() {
    let home = Home::new();
    // Root may write to a folder of any mode, but not to this one.
    fs::create_dir(home.claude_dir()).unwrap();
    symlink(home.root().join("unmounted"), home.claude_dir().join("skills")).unwrap();
    let output = home.run(&["install"]);
    assert_contains(&output.stderr, "The /persist skill is not installed");
    output.success();
    assert!(parsed(settings(&home))["hooks"]["Stop"].is_array());
    assert_contains(home.run(&["install", "--skill-only"]).failure(1), "is not a folder");
}

#[test]
fn the_skill_can_come_and_go_alone() {
    let home = Home::new();
    write(settings(&home), "not even JSON");
    let before = files(&home);
    home.text(&["install", "--skill-only"]);
    assert_contains(read(skill(&home)), "name: persist");
    assert_eq!(files(&home).lines().count(), before.lines().count() + 1);
    home.text(&["uninstall", "--skill-only"]);
    assert_eq!(files(&home), before);
}

#[test]
fn a_developers_own_claude_is_hidden_from_the_tests_and_the_tools_beside_it_are_not() {
    let home = Home::new();
    let profile = home.root().join("profile");
    for name in ["claude", "claude-hooks", "tmux"] {
        write(profile.join(name), "");
    }
    let path = crate::support::search_path(home.root(), profile.as_os_str());
    let found = |name| std::env::split_paths(&path).filter(|at| at.join(name).exists()).count();
    // The one claude-hooks is the binary under test.
    assert_eq!(["claude", "claude-hooks", "tmux"].map(found), [0, 1, 1]);
}
