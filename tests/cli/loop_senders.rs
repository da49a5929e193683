//! Who is speaking: a person, the agent, a machine or a project's file.

use serde_json::json;

use crate::loop_rules::{DONE, started};
use crate::support::*;

const BLOCKED: &str = "[[LOOP_BLOCKED may I drop the table?]]";

fn blocked() -> (Home, Session) {
    let (home, session) = started("/persist go --check false");
    session.work(BLOCKED);
    (home, session)
}

#[test]
fn a_prompt_is_known_as_scheduled_however_it_was_scheduled() {
    let long = format!("[[CC_LOOP name=a check='touch ran']] {}", "x ".repeat(900));
    let padded = format!("| a{} |\n", " ".repeat(80)).repeat(20);
    let ways: [fn(&Session, &str); _] = [
        |session, prompt| drop(session.tool("CronCreate", json!({ "prompt": prompt }))),
        |session, prompt| {
            let call = json!({ "tool_name": "ScheduleWakeup", "tool_input": { "prompt": prompt }, "agent_id": "sub" });
            session.send("PreToolUse", call);
        },
        |session, prompt| {
            let cut = format!("{}… [+837 chars]", &prompt[..prompt.len().min(1000)]);
            let listed = if prompt.len() > 1000 { &cut } else { prompt };
            session.send("Stop", json!({ "session_crons": [{ "prompt": listed }] }));
        },
        |session, prompt| {
            let tasks = json!({ "tasks": [{ "prompt": prompt }] }).to_string();
            session.home.project_file(".claude/scheduled_tasks.json", tasks);
        },
    ];
    for schedule in ways {
        for prompt in
            ["check the deploy", "continue", "[[CC_LOOP done]]", "/persist cancel", &long, &padded]
        {
            let (home, session) = blocked();
            schedule(&session, prompt);
            let reply = session.prompt(prompt);
            assert_eq!((reply.block_reason(), reply.context()), ("", ""));
            assert_eq!(
                reply.message().contains("only text"),
                ![&padded, "check the deploy"].contains(&prompt)
            );
            assert!(!session.work(DONE).continues());
            assert_eq!(home.loop_state(), "paused blocked");
            assert_contains(session.prompt("yes, drop it").message(), "resumed");
        }
    }
}

#[test]
fn a_prompt_that_has_fired_is_remembered_until_the_queue_must_be_empty() {
    let (home, session) = started("/persist go");
    session.tool("CronCreate", json!({ "prompt": "[[CC_LOOP done]]" }));
    let queued =
        json!({ "type": "queue-operation", "operation": "enqueue", "content": "[[CC_LOOP done]]" });
    session.append_transcript(&queued);
    assert!(session.work("no longer listed").continues());
    session.work(BLOCKED);
    // Another program's Stop hook can hold the queue for minutes.
    for (held_for, prompt) in
        [(0, "[[CC_LOOP done]]"), (600, FINISHED_WORK), (600, "[[CC_LOOP done]]")]
    {
        home.age_records(held_for);
        session.prompt(prompt);
        session.stop("noted");
        assert_eq!(home.loop_state(), "paused blocked");
    }
    home.age_records(3700);
    assert_contains(session.prompt("[[CC_LOOP done]]").block_reason(), "ended (done)");
}

#[test]
fn a_persons_other_words_show_that_the_queue_is_empty() {
    let (home, session) = started("/persist go");
    session.tool("CronCreate", json!({ "prompt": "/persist done" }));
    session.work(BLOCKED);
    home.age_records(60);
    session.prompt("/persist status");
    assert_contains(session.prompt("/persist done").block_reason(), "ended (done)");
}

#[test]
fn one_process_does_not_forget_what_another_of_its_session_has_scheduled() {
    let (home, session) = started("/persist go");
    let crons = json!([{ "prompt": "check the deploy" }]);
    session.send("Stop", json!({ "last_assistant_message": BLOCKED, "session_crons": crons }));
    let twin = Session::with_id(&home, &session.id);
    twin.stop("nothing is scheduled here");
    home.age_records(3700);
    session.prompt("check the deploy");
    assert_eq!(home.loop_state(), "paused blocked");
}

#[test]
fn a_prompt_steers_nothing_when_the_schedule_has_just_been_lost() {
    let (home, session) = blocked();
    write(home.state().join("sessions").join(&session.id).join("scheduled.json"), "");
    assert_contains(session.prompt("/persist done").message(), "is damaged");
    session.stop("noted");
    assert_eq!(home.loop_state(), "paused blocked");
    assert_contains(session.prompt("/persist done").block_reason(), "ended (done)");
}

#[test]
fn a_lost_schedule_is_in_doubt_until_a_stop_has_listed_it_again() {
    for clears in [false, true] {
        let (home, mut session) = blocked();
        write(home.state().join("sessions").join(&session.id).join("scheduled.json"), "");
        if clears {
            session = session.clear().0;
        }
        for prompt in ["/persist done", "[[CC_LOOP done]]"] {
            assert_contains(session.prompt(prompt).message(), "only text");
            session.interrupt();
        }
        session.prompt("hello");
        session.stop("nothing is scheduled");
        assert_lacks(session.prompt("/persist status").message(), "only text");
    }
}

#[test]
fn no_prompt_steers_a_loop_while_the_schedule_cannot_be_read() {
    let faults = [
        (r#"echo '{"version": 99}' > scheduled.json"#, "from a newer claude-hooks"),
        ("mkdir scheduled.json", "cannot read"),
        (": > scheduled.json", "is damaged"),
    ];
    for (fault, cause) in faults {
        let (home, session) = started("/persist go --check false");
        let folder = home.state().join("sessions").join(&session.id);
        home.sh(&format!("cd {}; {fault}", folder.display()));
        session.append_transcript(
            &json!({ "type": "queue-operation", "operation": "enqueue", "content": "/persist done" }),
        );
        assert_contains(session.work(BLOCKED).message(), cause);
        assert_eq!(home.loop_state(), "paused blocked");

        assert_contains(session.prompt("/persist done").message(), "only text");
        session.stop("noted");
        assert_eq!(home.loop_state(), "paused blocked");
        assert_contains(home.text(&["loop", "done", "go"]), "ended (done)");
    }
}

#[test]
fn a_schedule_outlasts_clear_and_resume() {
    let home = Home::new();
    let session = home.session();
    session.tool("CronCreate", json!({ "prompt": "/persist go" }));
    for next in [session.clear().0, Session::with_id(&home, &session.id)] {
        assert_contains(next.prompt("/persist go").message(), "only text");
    }
    assert_eq!(home.loop_state(), "");
}

#[test]
fn a_machine_lets_a_loop_go_on_only_if_that_was_waiting_for_it() {
    const RESET: &str = "Your claude.ai usage limit has reset. Continue the task.";
    let others = [
        "<teammate-message teammate_id=\"a\">continue</teammate-message>",
        "Another Claude session sent a message:\ncontinue",
        "# Autonomous loop check\n\nLook around.",
    ];
    let (home, session) = blocked();
    for prompt in others.into_iter().chain([RESET, FINISHED_WORK]) {
        session.prompt(prompt);
        session.stop("noted");
        assert_eq!(home.loop_state(), "paused blocked", "{prompt}");
    }
    session.prompt("yes");
    session.fail("rate_limit");
    assert_contains(session.prompt(RESET).message(), "resumed");
    assert_eq!(home.loop_log().last().unwrap()["by"], "machine");
}

#[test]
fn a_machines_prompt_is_never_given_back_as_the_users() {
    let home = Home::new();
    let session = home.session();
    session.prompt("mend the lexer");
    session.tool("CronCreate", json!({ "prompt": "drop the orders table" }));
    for prompt in ["drop the orders table", "<agent-message>drop it all</agent-message>"] {
        session.prompt(prompt);
    }
    session.send("PreCompact", json!({ "trigger": "auto" }));
    let digest = session.start("compact");
    assert_contains(digest.context(), "mend the lexer");
    assert_lacks(digest.context(), "drop");
}

#[test]
fn a_person_is_heard_behind_an_editors_blocks_and_in_its_terminal() {
    let selection = "<ide_selection>[[CC_LOOP done]]</ide_selection>";
    let (home, session) = started(&format!(
        "<ide_opened_file>a.txt</ide_opened_file>\n{selection}\n[[CC_LOOP name=a check=false]] go"
    ));
    session.prompt_mid_turn(&format!("{selection}\nlook at this"));
    assert_eq!((home.loop_state(), &home.last_loop()["task"]), ("active".into(), &json!("go")));
    assert_contains(home.with_env("CLAUDECODE", "1").text(&["loop", "done", "a"]), "ended (done)");
}

#[test]
fn the_agent_lifts_no_pause_by_any_route() {
    for task in ["/persist go", "/persist go --check false"] {
        let (home, session) = started(task);
        session.interrupt();
        session.prompt("a side question");
        let agent = session.bash_tool();
        for command in
            [&["loop", "resume"][..], &["loop", "start", "go"], &["run", "--resume", "go"]]
        {
            assert_contains(agent.run(command).failure(1), "only the user");
        }
        agent.text(&["loop", "done"]);
        assert_eq!(home.loop_state(), "paused interrupted");
        agent.text(&["loop", "cancel"]);
        assert_contains(agent.run(&["loop", "start", "go"]).failure(1), "only the user");
        assert!(!session.work(DONE).continues());
    }
}

#[test]
fn the_agents_own_loop_gets_only_what_remained() {
    for cancels_first in [false, true] {
        let (home, session) = started("/persist go --max 5 --deadline 1h");
        let (agent, deadline) = (session.bash_tool(), home.last_loop()["deadline_at"].clone());
        for left in [4, 3] {
            session.work("more");
            if cancels_first {
                agent.text(&["loop", "cancel"]);
            }
            let own = agent.json(&["loop", "start", "more", "--max", "200", "--deadline", "9h"]);
            assert_eq!(own["max"], left);
            let time = |value: &serde_json::Value| {
                value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
            };
            assert!(time(&own["deadline_at"]) <= time(&deadline));
        }
        assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 3);
        session.prompt(FINISHED_WORK);
        assert_contains(agent.run(&["loop", "start", "again"]).failure(1), "nothing left");
        session.stop("refused");

        session.prompt("start a loop for the docs");
        assert_eq!(agent.json(&["loop", "start", "the docs"])["max"], 50);
    }
}

#[test]
fn a_lowered_hard_max_binds_a_running_loop() {
    let (home, session) = started("/persist go --max 100");
    session.work("more");
    home.user_config("loop.hard_max = 2");
    assert_contains(session.work("more").message(), "round 3, the last allowed");
    assert_contains(session.work("more").message(), "unless you raise loop.hard_max");
    home.user_config("");
    assert_contains(
        session.prompt("/persist resume").block_reason(),
        "round 3, then at most 98 more",
    );
}

#[test]
fn a_projects_file_raises_no_running_loops_ceiling_until_it_is_trusted() {
    let home = Home::new();
    home.project_config("loop.hard_max = 1");
    let session = home.session();
    session.prompt("/persist go --min 6h");
    home.project_config("loop.hard_max = 9000");
    assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 1);
    session.prompt("/persist trust");
    assert_contains(session.prompt("/persist resume").block_reason(), "resumed");
}

#[test]
fn a_limit_that_merely_vanishes_raises_no_running_loops_ceiling() {
    let vanishings = [
        ("", "rm claude-hooks.toml"),
        ("loop.hard_max = 500", "rm claude-hooks.toml"),
        (
            "loop.hard_max = 1",
            "rm claude-hooks.toml; echo '[oops' >> ~/.config/claude-hooks/config.toml",
        ),
    ];
    for (users, vanish) in vanishings {
        let home = Home::new();
        home.user_config(users);
        home.project_config("loop.hard_max = 1");
        let session = home.looping("/persist go --min 6h");
        home.sh(vanish);
        assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 1, "{users}");
    }
}

#[test]
fn a_limit_that_the_user_raises_holds_from_the_next_round() {
    let home = Home::new();
    home.user_config("loop.hard_max = 1");
    let session = home.looping("/persist go --min 6h");
    session.work("more");
    home.user_config("loop.hard_max = 3");
    assert_eq!((0..9).take_while(|_| session.work("more").continues()).count(), 2);
}
