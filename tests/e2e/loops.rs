//! Loops in the real Claude Code, headless and in the terminal.

use serde_json::json;

use crate::support::*;

each_release_and_oldest!(
    a_twelve_round_loop_shows_a_line_per_round + oldest,
    each_kind_of_header_runs_headless,
    a_loop_without_tools_stalls_or_meets_the_cap,
    esc_pauses_and_continue_resumes + old + oldest,
    an_api_error_pauses_until_the_next_prompt + oldest,
    a_cancel_typed_or_sent_during_a_turn_ends_the_loop + oldest,
    a_header_typed_during_a_turn_waits_for_the_model + oldest,
    a_header_that_joins_the_running_turn_starts_in_it + oldest,
    a_queued_answer_resumes_and_a_queued_command_replaces + oldest,
    a_pasted_header_starts_its_loop,
    a_misplaced_option_or_marker_is_pointed_out,
    commands_make_no_model_call_and_clear_ends_the_loop,
    a_resumed_session_is_told_of_its_loop + oldest,
    hooks_registered_twice_count_each_round_once + oldest,
);

pub const DONE: &str = "All done.\n[[LOOP_DONE]]";

/// An agent that uses a tool in each round, and then says what `ending` gives for that round.
pub fn worker(
    mut ending: impl FnMut(usize) -> Answer + Send + 'static,
) -> impl FnMut(&Request) -> Answer + Send + 'static {
    let mut round = 0;
    move |request| {
        if !request.follows_tool() {
            return Answer::bash(&format!("true {round}"));
        }
        round += 1;
        ending(round)
    }
}

fn done_in_round(last: usize) -> impl FnMut(usize) -> Answer + Send + 'static {
    move |round| Answer::text(if round < last { "more to do" } else { DONE })
}

/// Holds the end of round 2 at the gate, and would claim in round 4.
pub fn held_in_round_two(release: Release) -> (Lab, Gate) {
    let gate = Gate::new();
    let (held, mut ending) = (gate.clone(), done_in_round(4));
    let script = move |round| if round == 2 { ending(round).held(&held) } else { ending(round) };
    (Lab::installed(release, worker(script)), gate)
}

fn a_twelve_round_loop_shows_a_line_per_round(release: Release) {
    let lab = Lab::installed(release, worker(done_in_round(12)));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist fix the parser --criteria \"tests pass\"");
    terminal.wait_for("Loop \"fix-the-parser\" ended (done) after 12 rounds");
    for round in 2..=12 {
        let line = format!(
            "Loop \"fix-the-parser\": round {round}, then at most {} more. To stop:",
            51 - round
        );
        assert_eq!(terminal.count(&line), 1, "{line}");
    }
    assert!(!terminal.shows("hook error"));
    assert_contains(lab.model.request(1).said(), "[[LOOP_DONE]]");
    assert_contains(lab.model.request(23).said(), "Task: fix the parser\nDone when: tests pass");
    assert_eq!(lab.model.requests().len(), 24);
}

fn a_misplaced_option_or_marker_is_pointed_out(release: Release) {
    let script = |round| match round {
        1 => Answer::text("Two tests fail. [[LOOP_DONE]]"),
        _ => Answer::text("I need your help: [[LOOP_BLOCKED is 'a  b' right?\nOr not?]]"),
    };
    let lab = Lab::installed(release, worker(script));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist port it --max 2");
    terminal.wait_for("Your next prompt resumes it");
    assert!(terminal.shows("started: round 1, then at most 2 more"));
    assert!(terminal.shows("right? ↵ Or not?"));
    assert_contains(lab.model.request(3).said(), "alone on the last line");

    terminal.submit("/persist port it --budget 2M overnight");
    terminal.wait_for("end the prompt with --budget TOKENS");
    assert_eq!(lab.model.requests().len(), 4);
}

fn each_kind_of_header_runs_headless(release: Release) {
    let lab = Lab::installed(release, worker(|_| Answer::text("more to do")));
    lab.model.on(Kind::Review, |_| Answer::structured(verdict(true, "it is there")));
    for (header, state, continuations) in [
        ("\r\n[[cc_loop name = ‘a’ rounds=3]]\r\ngo", "ended done", Some(2)),
        ("[[CC_LOOP name=\"b\" min=\"2s\"]]\ngo", "ended done", None),
        ("[[CC_LOOP name=\"c\" goal=\"\"]]\ngo", "ended done", Some(0)),
        ("[[CC_LOOP name=\"d\" max=\"1\"]]\ngo", "ended max", Some(1)),
        ("[[CC_LOOP name=\"e\" deadline=\"2s\" max=\"200\"]]\ngo", "ended deadline", None),
    ] {
        assert_eq!(lab.headless(header, &[]).success(), "more to do\n");
        assert_eq!(lab.loop_state(), state, "{header}");
        assert!(continuations.is_none_or(|count| lab.last_loop()["continuations"] == count));
    }
}

fn a_loop_without_tools_stalls_or_meets_the_cap(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text("nothing left to do"));
    lab.headless("/persist go", &[]).success();
    assert_eq!((lab.loop_state(), lab.model.requests().len()), ("paused stalled".into(), 3));
    assert_contains(lab.model.request(3).said(), "no tool");

    lab.headless("[[CC_LOOP name=a rounds=12]] go", &[]).success();
    assert_eq!((lab.loop_state(), lab.model.requests().len()), ("paused host_cap".into(), 3 + 9));
}

fn esc_pauses_and_continue_resumes(release: Release) {
    let (lab, gate) = held_in_round_two(release);
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    gate.reached();
    terminal.interrupt();
    terminal.submit("a side question");
    terminal.wait_for("paused (interrupted)");
    until("the side question's answer", || {
        terminal.count("more to do") == 2 && !terminal.shows("esc to interrupt")
    });
    assert_eq!(lab.last_loop()["continuations"], 1);
    terminal.submit("continue");
    terminal.wait_for("resumed");
    terminal.wait_for("ended (done)");
}

fn an_api_error_pauses_until_the_next_prompt(release: Release) {
    let lab = Lab::installed(
        release,
        worker(|round| match round {
            2 => Answer::error(429),
            5 => Answer::error(401),
            3 => Answer::text(DONE),
            _ => Answer::text("more to do"),
        }),
    );
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    until("the pause", || lab.loop_state() == "paused api_error");
    terminal.submit("try again");
    terminal.wait_for("resumed");
    terminal.wait_for("ended (done)");

    lab.headless("/persist headless", &[]).failure(1);
    assert_eq!(lab.loop_state(), "paused api_error");
}

fn a_cancel_typed_or_sent_during_a_turn_ends_the_loop(release: Release) {
    for typed in [Some("[[CC_LOOP cancel]]"), Some("/persist cancel"), None] {
        let (lab, gate) = held_in_round_two(release);
        let terminal = lab.terminal(&[]);
        terminal.submit("/persist go");
        gate.reached();
        match typed {
            Some(line) => terminal.submit(line),
            None => drop(lab.text(&["loop", "cancel", "go"])),
        }
        // Where no event fires for the line, the next Stop finds it in the transcript.
        let queued = || transcript(&lab).contains("\"enqueue\"");
        until("the cancel to arrive", || lab.loop_state() == "ended cancelled" || queued());
        gate.open();
        terminal.wait_for("ended (cancelled)");
        terminal.wait_for("more to do");
        terminal.exit();
        assert_eq!(lab.model.requests().len(), 4, "{typed:?}");
    }
}

fn a_header_typed_during_a_turn_waits_for_the_model(release: Release) {
    let gate = Gate::new();
    let held = gate.clone();
    let lab = Lab::installed(release, move |request| match request.number {
        1 => Answer::text("first job done").held(&held),
        _ => Answer::text("thinking"),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("the first job");
    gate.reached();
    terminal.submit("[[CC_LOOP name=next rounds=2]] the second job");
    gate.open();
    terminal.wait_for("ended (done) after 2 rounds");
    assert_contains(lab.model.request(2).said(), "[[CC_LOOP name=next");
    assert_eq!(lab.model.requests().len(), 3);
}

fn commands_make_no_model_call_and_clear_ends_the_loop(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text("Stuck.\n[[LOOP_BLOCKED which branch?]]"));
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist go");
    terminal.wait_for("the agent needs you: which branch?");
    for (command, answer) in [
        ("/persist status", "Task: go"),
        ("/persist fix it --mxa 3", "did you mean --max?"),
        ("/persist report", "none changed"),
        ("/persist help", "--budget TOKENS"),
    ] {
        terminal.submit(command);
        terminal.wait_for(answer);
    }
    terminal.submit("/clear");
    terminal.wait_for("ended (cleared)");
    assert_eq!(lab.model.requests().len(), 1);
}

fn a_resumed_session_is_told_of_its_loop(release: Release) {
    let (lab, gate) = held_in_round_two(release);
    let first = lab.terminal(&[]);
    first.submit("/persist go");
    gate.reached();
    until_transcript_holds(&lab, "more to do");
    first.kill();
    let terminal = lab.terminal(&["--resume", lab.last_loop()["session_id"].as_str().unwrap()]);
    terminal.wait_for("paused (session_ended)");
    terminal.submit("continue");
    terminal.wait_for("ended (done) after 3 rounds");
}

fn hooks_registered_twice_count_each_round_once(release: Release) {
    let lab = Lab::installed(release, worker(done_in_round(3)));
    let again = read(lab.claude_dir().join("settings.json")).replace("\"user\"", "\"managed\"");
    let again = lab.project_file("again.json", again);
    lab.headless("/persist go", &["--settings", again.to_str().unwrap()]).success();
    assert_eq!(
        (lab.loop_state(), &lab.last_loop()["continuations"]),
        ("ended done".into(), &json!(2))
    );
    assert_eq!(lab.model.request(3).said().matches("Task: go").count(), 1);
    assert_eq!(lab.json(&["loop", "status", "--all"]).as_array().unwrap().len(), 1);
}

fn a_pasted_header_starts_its_loop(release: Release) {
    let lab = Lab::installed(release, |_| Answer::text("thinking"));
    let task = "a line of the task\n".repeat(20);
    let clipboard = lab.project_file("clipboard", format!("[[CC_LOOP name=a rounds=2]]\n{task}"));
    let terminal = lab.terminal(&[]);
    terminal.tmux(&["load-buffer", clipboard.to_str().unwrap(), ";", "paste-buffer", "-p"]);
    terminal.wait_for("Pasted text");
    until("the prompt to be sent", || {
        terminal.press(&["Enter"]);
        terminal.shows("ended (done) after 2 rounds")
    });
    assert_eq!(lab.last_loop()["task"], task.trim_end());
}

fn a_header_that_joins_the_running_turn_starts_in_it(release: Release) {
    let (tool_call, answer) = (Gate::new(), Gate::new());
    let gates = (tool_call.clone(), answer.clone());
    let lab = Lab::installed(release, move |request| match request.number {
        1 => Answer::bash("true").held(&gates.0),
        _ => Answer::text("thinking").held(&gates.1),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("the first job");
    tool_call.reached();
    terminal.submit("[[CC_LOOP name=next rounds=2]] the second job");
    until_transcript_holds(&lab, "\"enqueue\"");
    tool_call.open();
    until_transcript_holds(&lab, "\"remove\"");
    answer.open();
    terminal.wait_for("ended (done) after 2 rounds");
    assert_contains(lab.model.request(2).said(), "the second job");
    assert_eq!(lab.json(&["loop", "status", "--all"]).as_array().unwrap().len(), 1);
}

fn transcript(lab: &Lab) -> String {
    lab.sh("cat ~/.claude/projects/*/*.jsonl || true")
}

#[track_caller]
pub fn until_transcript_holds(lab: &Lab, text: &str) {
    until(&format!("{text} in the transcript"), || transcript(lab).contains(text));
}

fn a_queued_answer_resumes_and_a_queued_command_replaces(release: Release) {
    let gates = [Gate::new(), Gate::new()];
    let held = gates.clone();
    let lab = Lab::installed(release, move |request| match request.number {
        1 => Answer::text("[[LOOP_BLOCKED which database?]]").held(&held[0]),
        2 => Answer::text("more to do"),
        3 => Answer::text("more to do").held(&held[1]),
        _ => Answer::text(DONE),
    });
    let terminal = lab.terminal(&[]);
    terminal.submit("/persist the first job");
    for (gate, typed) in gates.iter().zip(["use postgres", "/persist the second job"]) {
        gate.reached();
        terminal.submit(typed);
        until_transcript_holds(&lab, typed);
        gate.open();
    }
    terminal.wait_for("Loop \"the-second-job\" ended (done) after 1 round");
    assert!(terminal.shows("resumed") && terminal.shows("superseded"));
}
