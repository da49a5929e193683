//! Floors, ceilings and guards, and what resumes a pause.

use serde_json::json;

use crate::support::*;

pub const DONE: &str = "Finished.\n[[LOOP_DONE]]";

pub fn started(prompt: &str) -> (Home, Session) {
    let home = Home::new();
    let session = home.session();
    assert_contains(session.prompt(prompt).message(), "started");
    (home, session)
}

#[test]
fn each_round_restates_the_loop_until_the_claim() {
    let (home, session) = started("/persist fix the parser --criteria \"tests pass\"");
    home.project_file("skills/review.md", "");
    home.project_config("optional_skill_name = 'review'\noptional_skill_path = 'skills/review.md'\nextra_continuation_guidance = 'Commit often.'");
    for round in 2..=12 {
        let reply = session.work("more");
        let progress = format!("round {round}, then at most {} more", 51 - round);
        assert_eq!(
            reply.message(),
            format!("Loop \"fix-the-parser\": {progress}. To stop: /persist cancel")
        );
        for part in [
            &progress,
            "fix the parser",
            "tests pass",
            "fresh evidence",
            "[[LOOP_DONE]]",
            "[[LOOP_BLOCKED",
            "\"review\"",
            "skills/review.md",
            "Commit often.",
        ] {
            assert_contains(reply.context(), part);
        }
    }
    assert_contains(session.work(DONE).message(), "ended (done) after 12 rounds");
    assert!(session.work("afterwards").is_silent());
}

#[test]
fn without_criteria_the_agent_is_asked_to_state_some() {
    let session = Home::new().session();
    assert_contains(session.prompt("/persist go").context(), "state concrete, checkable criteria");
    assert_lacks(session.prompt("/persist go --criteria x").context(), "state concrete");
}

#[test]
fn a_skill_outside_the_workspace_is_not_offered() {
    let (home, session) = started("/persist go");
    home.project_config("optional_skill_path = '../home/.gitconfig'");
    let reply = session.work("more");
    assert_lacks(reply.context(), "gitconfig");
    assert_contains(reply.message(), "not a file in the workspace");
}

#[test]
fn a_continuation_fits_the_output_limit_and_points_to_the_whole_task() {
    let task = "語".repeat((1 << 20) / 3);
    let (home, session) = started(&format!(
        "/persist --criteria {} -- {task}",
        format_args!("\"{}\"", "c".repeat(60_000))
    ));
    home.project_config(&format!("extra_continuation_guidance = '{}'", "g".repeat(50_000)));
    let reply = session.work("more");
    assert!(reply.context().encode_utf16().count() <= 10_000);
    assert!(reply.context().ends_with("[[LOOP_BLOCKED why]]"));
    let file = home.loop_folder().join("task.md");
    assert_contains(reply.context(), file.to_str().unwrap());
    assert!(read(file).contains(&task) && home.last_loop()["task"] == task);
}

#[test]
fn rounds_are_honoured_without_tools_and_a_claim_does_not_cut_them() {
    let (home, session) = started("[[CC_LOOP name=a rounds=6]] go");
    assert_contains(session.stop(DONE).context(), "the user asked for at least");
    assert_eq!((0..9).take_while(|_| session.stop("thinking").continues()).count(), 4);
    assert_eq!(home.loop_state(), "ended done");
}

#[test]
fn a_slash_command_needs_the_claim_even_after_its_floor() {
    let (home, session) = started("/persist go --rounds 2");
    assert!(session.work(DONE).continues());
    assert!(session.work("more").continues());
    session.work(DONE);
    assert_eq!(home.loop_state(), "ended done");
}

#[test]
fn min_holds_until_its_time_and_the_default_max_counts_from_there() {
    let home = Home::new();
    home.user_config("loop.default_max = 2");
    let session = home.session();
    session.prompt("/persist go --min 1h");
    (0..4).for_each(|_| assert_contains(session.work(DONE).message(), "at least"));
    home.age_records(3601);
    assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 2);
    assert_eq!(home.loop_state(), "ended max");

    session.prompt("[[CC_LOOP name=a min=1h]] go");
    home.age_records(3601);
    assert_contains(session.work("more").message(), "ended (done)");
}

#[test]
fn ceilings_end_a_loop_but_a_claim_in_the_last_round_counts() {
    let (home, session) = started("/persist go --max 1");
    assert!(session.work("more").continues());
    assert_contains(session.work("more").message(), "ended (max)");

    session.prompt("/persist go --max 1");
    session.work("more");
    assert_contains(session.work(DONE).message(), "ended (done)");

    session.prompt("/persist go --deadline 10m");
    home.age_records(601);
    assert_contains(session.work("more").message(), "ended (deadline)");

    home.user_config("loop.hard_max = 2");
    session.prompt("[[CC_LOOP name=a min=6h]] go");
    assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 2);
}

#[test]
fn three_rounds_without_a_tool_stall_after_one_nudge() {
    let (home, session) = started("/persist go");
    assert_lacks(session.stop("nothing left to do").context(), "no tool");
    assert_contains(session.stop("nothing left to do").context(), "no tool");
    assert_contains(session.stop("nothing left to do").message(), "paused (stalled)");
    assert_contains(session.prompt(FINISHED_WORK).message(), "resumed");
    assert!(session.stop("looking").continues());
    assert_eq!(home.loop_state(), "active");
}

#[test]
fn claude_codes_own_cap_pauses_and_says_how_to_raise_it() {
    for (cap, continuations) in [("", 8), ("3", 3), ("0", 19)] {
        let session = Home::new().with_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", cap).session();
        session.prompt("[[CC_LOOP name=a rounds=20]] go");
        (0..continuations).for_each(|_| assert!(session.stop("words").continues()));
        let expected = if cap == "0" { "ended (done)" } else { "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP" };
        assert_contains(session.stop("words").message(), expected);
    }
}

#[test]
fn an_api_error_or_a_block_pauses_until_a_person_prompts() {
    let (home, session) = started("/persist go");
    session.send("StopFailure", json!({ "error": "rate_limit", "agent_id": "sub" }));
    assert_eq!(home.loop_state(), "active");
    session.fail("billing_error");
    assert_contains(session.prompt(FINISHED_WORK).message(), "paused (api_error)");
    assert!(!session.work("noted").continues());
    let reply = session.prompt("try again");
    assert_contains(reply.message(), "resumed");
    assert_contains(reply.context(), "\"go\" is resumed");

    assert_contains(
        session.work("[[LOOP_BLOCKED: which \x1b[31mkey?]]").message(),
        "which \u{fffd}[31mkey?",
    );
    session.prompt("the blue one");
    assert!(session.work("more").continues());
}

#[test]
fn after_esc_only_continue_or_resume_goes_on() {
    for has_interrupt_event in [true, false] {
        let (home, session) = started("/persist go");
        session.work("more");
        if has_interrupt_event {
            session.interrupt();
        }
        assert_contains(session.prompt("what time is it?").message(), "paused (interrupted)");
        assert!(session.work("noon").is_silent());
        assert!(session.prompt("continue with the other thing").is_silent());
        session.stop("ok");
        assert_contains(session.prompt(" Continue. ").message(), "resumed");
        assert!(session.work("more").continues());
        session.interrupt();
        assert_contains(session.prompt("/persist resume").block_reason(), "resumed");
        session.prompt("go on");
        assert_eq!(home.loop_state(), "active");
    }
}

#[test]
fn two_silent_hours_make_a_loop_stale_but_a_long_busy_round_does_not() {
    let (home, session) = started("/persist go");
    home.age_records(7300);
    assert!(session.work("a long round").continues());
    home.age_records(7300);
    assert_contains(session.stop("more").message(), "paused (stale)");
}

#[test]
fn a_full_context_pauses_only_if_no_compaction_will_come() {
    let stop = |session: &Session, window| {
        session.tool("Bash", json!({}));
        session.send("Stop", json!({ "context_window": window }))
    };
    let window = json!({ "context_window_size": 200_000 });
    let (home, mut session) = started("/persist go");
    session.append_transcript(&answer_line(190_000, "1h", 0));
    assert!(stop(&session, window.clone()).continues());

    session.send("PreCompact", json!({ "trigger": "auto" }));
    session.send("StopFailure", json!({ "error": "rate_limit", "agent_id": "compactor" }));
    assert_contains(stop(&session, window.clone()).message(), "paused (context_full)");
    session.start("compact");
    session.prompt("go on");

    session.home.set_env("DISABLE_AUTO_COMPACT", "1");
    assert!(stop(&session, json!(null)).continues(), "with no window reported, nothing is guessed");
    assert!(stop(&session, json!({ "context_window_size": 1_000_000 })).continues());
    stop(&session, window);
    assert_eq!(home.loop_state(), "paused context_full");
}

#[test]
fn a_half_written_or_huge_transcript_changes_no_decision() {
    let (_home, session) = started("/persist go");
    assert!(session.work("missing").continues());
    write(session.transcript(), "{\"type\":\"assistant\",\"message\":{\"usage\":{\"inp");
    assert!(session.work("half written").continues());
    std::fs::File::create(session.transcript()).unwrap().set_len(1 << 30).unwrap();
    assert!(session.work("huge").continues());
}

#[test]
fn a_loop_holds_only_its_own_session_and_process() {
    let (home, session) = started("/persist go");
    let neighbour = home.session();
    neighbour.prompt("hello");
    assert!(neighbour.work("hi").is_silent());

    let twin = Session::with_id(&home, &session.id);
    assert_contains(twin.start("resume").message(), "another Claude Code");
    twin.prompt("hello");
    assert!(twin.work("hi").is_silent());
    twin.end("other");
    assert!(session.work("more").continues());
}

#[test]
fn a_closed_or_killed_session_waits_for_continue_after_resume() {
    for killed in [false, true] {
        let (home, session) = started("/persist go");
        if !killed {
            session.end("prompt_input_exit");
        }
        session.kill();
        assert_eq!(home.loop_state(), "paused session_ended");
        let resumed = Session::with_id(&home, &session.id);
        assert_contains(resumed.start("resume").message(), "Type \"continue\"");
        resumed.prompt("continue");
        assert!(resumed.work("more").continues());
    }
}

#[test]
fn clear_ends_the_loop_and_says_so() {
    let (home, session) = started("/persist go");
    assert_contains(session.clear().1.message(), "ended (cleared)");
    assert_eq!(home.loop_state(), "ended cleared");
}

#[test]
fn switching_loops_off_under_a_running_one_is_said_once() {
    let (home, session) = started("/persist go");
    home.project_config("loop.enable = false");
    assert_contains(session.work("more").message(), "claude-hooks.toml:1");
    assert!(session.work("more").is_silent());
}
