//! What `install` writes, as the real Claude Code takes it, and what `doctor` makes of that.

use serde_json::json;

use crate::support::{
    Answer, Lab, Release, Request, assert_contains, assert_lacks, each_release, write,
};

each_release!(
    hooks_run_after_the_build_folder_is_gone_and_stop_after_uninstall,
    the_terminal_starts_with_no_dialog_and_knows_the_skill + old,
    a_managed_install_runs_under_a_policy_that_hides_the_users,
);

fn two_rounds(request: &Request) -> Answer {
    Answer::text(if request.number == 1 { "half way" } else { "finished\n[[LOOP_DONE]]" })
}

fn hooks_run_after_the_build_folder_is_gone_and_stop_after_uninstall(release: Release) {
    let mut lab = Lab::new(release, two_rounds);
    // A shell would trip over this path, so the test also shows that none is needed.
    let data = lab.dir().join("it's $(my) data");
    lab.set_env("XDG_DATA_HOME", data);
    write(
        lab.claude_dir().join("settings.json"),
        "\u{feff}{\r\n\t\"cleanupPeriodDays\": 30\r\n}\r\n",
    );
    lab.sh("mkdir ../build && cp -L ../bin/claude-hooks ../build && ../build/claude-hooks install && rm -r ../build");

    assert_contains(lab.headless("/persist tidy up", &[]).success(), "finished");
    assert_eq!(lab.model.requests().len(), 2);
    let report = lab.text(&["doctor"]);
    assert_contains(&report, release.0);
    assert_lacks(&report, "WARNING");

    lab.text(&["uninstall", "--purge"]);
    lab.headless("hello", &[]).success();
    assert!(!lab.state().exists());
}

fn the_terminal_starts_with_no_dialog_and_knows_the_skill(release: Release) {
    let lab = Lab::installed(release, two_rounds);
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist tidy up");
    terminal.wait_for("finished");
    assert_contains(lab.model.request(1).said(), "The user wants this worked on until it is done");
    assert_lacks(terminal.screen().to_lowercase(), "error");
}

fn a_managed_install_runs_under_a_policy_that_hides_the_users(release: Release) {
    let Some(lab) = Lab::installed(release, |_| Answer::text("ok")).with_private_etc() else {
        return;
    };
    for (key, value) in [
        ("disableAllHooks", json!(true)),
        ("strictPluginOnlyCustomization", json!(["hooks"])),
        ("allowManagedHooksOnly", json!(true)),
    ] {
        write(
            lab.etc().join("claude-code/managed-settings.json"),
            json!({ key: value }).to_string(),
        );
        lab.headless("hello", &[]).success();
        let report = lab.run(&["doctor"]);
        assert_eq!(report.code, Some(1));
        assert_contains(&report.stdout, "no hook has fired");
        assert_contains(&report.stdout, &format!("{key} in "));
    }

    lab.text(&["uninstall"]);
    lab.text(&["install", "--managed"]);
    lab.headless("/persist tidy up --max 1", &[]).success();
    assert_eq!(lab.model.requests().len(), 3 + 2);
    assert_lacks(lab.text(&["doctor"]), "WARNING");
}
