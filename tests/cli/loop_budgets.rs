//! Tokens, budgets and deadlines.

use serde_json::{Value, json};

use crate::support::*;

fn read_file(session: &Session) -> Reply {
    session.tool("Read", json!({ "file_path": uuid() }))
}

/// A call that the transcript shows to be from this answer.
fn call_in_answer(session: &Session, answer: &str) -> Reply {
    let id = uuid();
    session.append_transcript(
        &json!({ "type": "assistant", "message": { "id": answer, "content": [{ "id": id }] } }),
    );
    session.send("PreToolUse", json!({ "tool_name": "Read", "tool_use_id": id }))
}

fn as_subagent(session: &Session, agent: &str) -> Reply {
    session.send("PreToolUse", json!({ "tool_name": "Read", "agent_id": agent }))
}

fn subagent_spends(session: &Session, file: &str, tokens: u64) {
    let path = session.transcript().with_extension("").join("subagents").join(file);
    let before = std::fs::read_to_string(&path).unwrap_or_default();
    write(path, format!("{before}{}\n", usage_line(&uuid(), json!({ "output_tokens": tokens }))));
}

fn tokens(home: &Home) -> Value {
    home.last_loop()["tokens"].clone()
}

#[test]
fn each_answer_counts_once_and_only_while_it_is_for_the_loop() {
    let home = Home::new();
    let session = home.session();
    session.spend(7_000_000);
    subagent_spends(&session, "agent-earlier.jsonl", 7_000_000);
    session.prompt("/persist go");
    for output in [1, 40] {
        let usage = json!({ "input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 5005, "output_tokens": output });
        session.append_transcript(&usage_line("one", usage));
        session.work("more");
    }
    subagent_spends(&session, "agent-a.jsonl", 1000);
    subagent_spends(&session, "workflows/wf_1/agent-b.jsonl", 2000);
    session.interrupt();
    assert_eq!(tokens(&home), 3840);

    session.prompt("something else");
    session.spend(7_000_000);
    session.stop("done with that");
    session.prompt("continue");
    session.spend(10);
    session.work("more");
    assert_eq!(tokens(&home), 3850);
}

#[test]
fn a_torn_line_a_rewritten_transcript_and_a_lost_meter_lose_no_token_and_add_none() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.spend(100);
    let first = read(session.transcript());
    let second = format!("{}\n", usage_line("two", json!({ "input_tokens": 20 })));
    for (transcript, expected) in
        [(first.clone() + &second[..40], 100), (first.clone() + &second, 120), (first, 120)]
    {
        write(session.transcript(), transcript);
        session.work("more");
        assert_eq!(tokens(&home), expected);
    }
    write(home.loop_folder().join("meter.json"), "");
    session.spend(3);
    session.work("more");
    assert_eq!(tokens(&home), 123);
}

#[test]
fn a_copied_conversation_is_not_counted_again() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.spend(100);
    session.work("more");
    let copy = home.session();
    write(copy.transcript(), read(session.transcript()));
    copy.prompt("/persist resume go");
    copy.prompt("continue");
    copy.spend(5);
    copy.work("more");
    assert_eq!(tokens(&home), 105);
}

#[test]
fn each_agent_is_told_once_to_wind_up_and_then_loses_its_tools() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 10k --check true --goal fine");
    session.spend(8000);
    assert!(read_file(&session).is_silent());
    subagent_spends(&session, "agent-a.jsonl", 600);
    assert_contains(as_subagent(&session, "a").context(), "budget is nearly spent");
    assert_contains(read_file(&session).context(), "Wind up now");
    assert!(read_file(&session).is_silent() && as_subagent(&session, "a").is_silent());

    session.spend(1400);
    for reply in [(); 3].map(|()| call_in_answer(&session, "one")) {
        assert!(reply.deny_reason().contains("tools are off") && reply.json["continue"].is_null());
    }
    assert_eq!(as_subagent(&session, "a").json["continue"], false);
    let last = session.stop("[[LOOP_DONE]]");
    assert_contains(last.message(), "the check passed, but no tokens were left for the reviewer");
    assert_eq!(home.loop_state(), "ended budget");
}

#[test]
fn a_call_in_a_later_answer_ends_the_turn_but_not_the_users_next_one() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 10k --check true");
    session.spend(10_000);
    call_in_answer(&session, "one");
    session.prompt_mid_turn("now run this for me");
    assert_contains(
        call_in_answer(&session, "two").message(),
        "its turn was ended; the check was not tried",
    );
    assert!(
        session.send("PreToolUse", json!({ "tool_name": "Read", "prompt_id": uuid() })).is_silent()
    );
}

#[test]
fn no_pause_is_a_way_round_a_spent_budget() {
    let halts: [fn(&Session) -> Reply; 2] =
        [|it| it.stop("[[LOOP_BLOCKED my tools are off]]"), |it| it.fail("billing_error")];
    for (halt, state) in halts.into_iter().zip(["ended budget", "paused api_error"]) {
        let home = Home::new();
        let session = home.looping("[[CC_LOOP name=a budget=10k check=true]] go");
        session.spend(10_000);
        halt(&session);
        assert_eq!(home.loop_state(), state);
        assert_contains(session.prompt(FINISHED_WORK).block_reason(), "budget is spent");
    }
}

#[test]
fn a_paused_loop_leaves_the_users_later_subagents_alone() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 10k --deadline 1h");
    session.spend(10_000);
    session.interrupt();
    home.age_records(3601);
    session.prompt("something else");
    assert!(as_subagent(&session, "new").is_silent() && read_file(&session).is_silent());
}

#[test]
fn after_the_budget_only_a_person_sets_the_model_to_work() {
    let home = Home::new();
    let session = home.looping("/persist go --budget 10k");
    session.send("Stop", json!({ "background_tasks": [{ "id": "a", "type": "subagent" }] }));
    subagent_spends(&session, "agent-a.jsonl", 10_000);
    assert_eq!(as_subagent(&session, "a").json["continue"], false);
    assert_contains(session.prompt(FINISHED_WORK).block_reason(), "ended (budget)");

    session.prompt("/persist status");
    assert_contains(
        session.prompt("<teammate-message>more").block_reason(),
        "before your next prompt",
    );
    assert_eq!(as_subagent(&session, "b").json["continue"], false);
    session.prompt("what is left?");
    assert!(read_file(&session).is_silent() && session.prompt_mid_turn(FINISHED_WORK).is_silent());
}

#[test]
fn a_resume_allows_that_many_more_tokens_up_to_a_locked_budget() {
    let home = Home::new();
    home.system_config("locked = ['loop.budget']\nloop.budget = '20k'");
    assert_contains(
        home.session().prompt("/persist go --budget 1M").block_reason(),
        "at most 20k tokens",
    );
    let session = home.looping("/persist go --budget 10k");
    session.spend(11_000);
    session.work("more");
    let resume = |flags: &[&str]| home.run(&[&["loop", "resume", "go"], flags].concat());
    assert_contains(resume(&[]).failure(1), "--budget 5k` allows more");
    assert_contains(resume(&["--budget", "10k"]).failure(1), "locks");
    assert_contains(resume(&["--budget", "5k"]).success(), "11k of 16k tokens");

    home.system_config("locked = ['loop.budget']\nloop.budget = 11000");
    session.prompt("continue");
    assert_contains(read_file(&session).deny_reason(), "budget is spent");
}

#[test]
fn neither_the_agent_nor_a_project_gets_round_a_budget() {
    let home = Home::new();
    home.user_config("loop.budget = '1M'");
    home.project_config("loop.budget = ''");
    let session = home.looping("/persist go --away");
    assert_eq!(home.last_loop()["budget"], 1_000_000);
    session.spend(400_000);
    session.work("more");
    session.bash_tool().text(&["loop", "start", "again", "--budget", "9M"]);
    assert_eq!(
        (&home.last_loop()["budget"], &home.last_loop()["away"]),
        (&json!(600_000), &json!(true))
    );
    home.session().bash_tool().text(&["loop", "start", "anew", "--budget", "9M"]);
    assert_eq!(home.last_loop()["budget"], 1_000_000);
}

#[test]
fn a_budget_in_dollars_is_refused_and_prose_about_one_is_a_task() {
    let home = Home::new();
    for prompt in [
        "/persist go --budget 5",
        "/persist --budget $5 go",
        "/persist go --budget 5 dollars --max 3",
        "[[CC_LOOP name=a budget=$5]] go",
    ] {
        assert_contains(home.session().prompt(prompt).block_reason(), "a budget counts tokens");
    }
    assert_contains(home.run(&["run", "go", "--budget", "5"]).failure(2), "not dollars");
    assert_contains(
        home.run(&["run", "go", "--budget", "2M", "--", "--no-session-persistence"]).failure(2),
        "transcript",
    );
    for (prompt, budget) in [
        ("/persist go --budget=1.5m", json!(1_500_000)),
        ("/persist --budget 2,000,000 tokens go", json!(2_000_000)),
        ("/persist document `--budget` handling", json!(null)),
        ("/persist make `--budget 5` print an error", json!(null)),
    ] {
        home.looping(prompt);
        assert_eq!(home.last_loop()["budget"], budget, "{prompt}");
    }
}

#[test]
fn a_budget_that_cannot_be_counted_says_so() {
    let session = Home::new().looping("/persist go --budget 1M");
    session.work("one");
    assert_contains(session.work("two").message(), "budget does not hold");
}

#[test]
fn a_deadline_can_be_the_next_time_that_the_local_clock_shows_it() {
    let home = Home::new().with_env("TZ", "<+0530>-5:30");
    for (typed, utc) in [
        ("07:00", "T01:30:0"),
        ("7am", "T01:30:0"),
        ("7:15 PM", "T13:45:0"),
        ("midnight", "T18:30:0"),
    ] {
        home.looping(&format!("/persist go --deadline {typed}"));
        assert_contains(home.last_loop()["deadline_at"].to_string(), utc);
        assert!(
            (0..=86_400).contains(&home.seconds_to("deadline_at").unwrap())
                && home.last_loop()["task"] == "go"
        );
    }
    assert_contains(
        home.session().prompt("/persist go --deadline 25:00").block_reason(),
        "nor a time of day",
    );
}

#[test]
fn an_agent_that_passes_the_deadline_is_told_to_wind_up() {
    let home = Home::new();
    let session = home.looping("/persist go --deadline 1h");
    assert!(read_file(&session).is_silent());
    home.age_records(3601);
    assert_contains(read_file(&session).context(), "its deadline has passed. Wind up now");
    assert!(read_file(&session).is_silent());
}

#[test]
fn a_round_is_counted_whether_or_not_it_takes_a_checkpoint() {
    for setup in ["true", "rm -r .git"] {
        let home = Home::new();
        home.sh(setup);
        let session = home.looping("/persist go");
        for (message, expected) in [("more", 10), ("[[LOOP_BLOCKED: no key]]", 20)] {
            session.spend(10);
            session.stop(message);
            assert_eq!(tokens(&home), expected, "{setup}");
        }
    }
}
