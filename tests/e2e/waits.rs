//! Background work, for which a loop waits without spending rounds.

use serde_json::json;

use crate::loops::DONE;
use crate::support::*;

each_release!(
    a_subagent_a_workflow_and_a_working_teammate_cost_no_round,
    a_dev_server_is_looked_at_and_not_waited_for_forever,
    run_waits_for_a_background_build_and_for_its_subagents,
    run_gives_up_on_a_subagent_that_hangs,
);

fn a_subagent_a_workflow_and_a_working_teammate_cost_no_round(release: Release) {
    let script = format!(
        "export const meta = {{ name: 'w', description: 'd' }}\nawait agent('{SUBAGENT_TASK}')"
    );
    let teammate = json!({ "description": "d", "prompt": SUBAGENT_TASK, "name": "mate" });
    for (start, awaited) in [
        (Answer::subagent(), "subagent"),
        (Answer::tool("Workflow", json!({ "script": script })), "workflow"),
        (Answer::tool("Agent", teammate), "teammate"),
    ] {
        let gate = Gate::new();
        let main = in_turn([start, Answer::text("waiting for it"), Answer::text(DONE)]);
        let subagent = in_turn([Answer::text("side job done").held(&gate)]);
        let mut lab = Lab::installed(release, with_subagent(main, subagent));
        lab.set_env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
        let terminal = lab.terminal(&["--allowedTools", "Workflow"]);
        terminal.submit("/persist go");
        terminal.wait_for(&format!("waits for a {awaited}"));
        assert_eq!(lab.last_loop()["awaiting"], awaited);
        assert_eq!(lab.first_session()["state"], "busy");
        gate.open();
        terminal.wait_for("ended (done) after 1 round");
    }
}

/// In 2.1.220 the tool does nothing outside `/loop`.
#[test]
fn a_scheduled_wake_up_costs_no_round() {
    let wake_up =
        json!({ "delaySeconds": 1200, "reason": "CI", "prompt": "look at CI", "noop": false });
    let lab = Lab::installed(
        Release::NEW,
        in_turn([Answer::tool("ScheduleWakeup", wake_up), Answer::text("later")]),
    );
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    terminal.wait_for("waits for a scheduled wake-up, and looks again in 2");
    assert_eq!((lab.states(), lab.model.requests().len()), (vec!["busy background".into()], 2));
}

fn a_dev_server_is_looked_at_and_not_waited_for_forever(release: Release) {
    let agent =
        || in_turn([Answer::in_background("sleep 600"), Answer::text("It is still running.")]);
    let lab = Lab::installed(release, agent());
    lab.user_config("[loop]\nretry_after = 1\nstall_rounds = 2");
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist go");
    terminal.wait_for("nothing came of 3 waits for a background command");
    assert!(
        ["1s", "4s", "16s"].iter().all(|wait| terminal.shows(&format!("looks again in {wait};")))
    );
    assert_contains(lab.model.request(4).said(), "go on without waiting for it");
    assert_eq!((&lab.last_loop()["round"], lab.model.requests().len()), (&json!(2), 6));
}

fn run_waits_for_a_background_build_and_for_its_subagents(release: Release) {
    let lab = Lab::new(release, |request| match request.number {
        1 => Answer::in_background(
            "until test -f release; do sleep 0.1; done; echo $CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS > built",
        ),
        _ if request.said().contains("<task-notification>") => Answer::text(DONE),
        _ => Answer::text("It is building."),
    });
    lab.user_config("[loop]\nretry_after = 2");
    let args = ["run", "go", "--check", "test -f built", "--", "--allowedTools", "Bash"];
    let run = Running::start(lab.command(BINARY).args(args), "");
    until("a second wait", || run.stderr().matches("round 2: wait (shell)").count() == 2);
    lab.project_file("release", "");
    run.finish().success();
    assert_eq!(read(lab.project().join("built")), "0\n");
    assert_eq!(lab.last_loop()["round"], 2);
}

fn run_gives_up_on_a_subagent_that_hangs(release: Release) {
    let main = in_turn([Answer::subagent(), Answer::text("waiting for it")]);
    let lab =
        Lab::new(release, with_subagent(main, in_turn([Answer::text("never").held(&Gate::new())])));
    lab.user_config("[loop]\nstale_after = 8");
    assert_contains(lab.run(&["run", "go"]).failure(4), "a subagent was silent for 8s");
}

#[test]
fn a_subagent_that_hangs_does_not_hold_run_far_past_its_deadline() {
    let main = in_turn([Answer::subagent(), Answer::text("waiting for it")]);
    let hung = in_turn([Answer::text("never").held(&Gate::new())]);
    let lab = Lab::new(Release::NEW, with_subagent(main, hung));
    assert_contains(lab.run(&["run", "go", "--deadline", "8s"]).failure(3), "ended (deadline)");
}
