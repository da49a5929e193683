//! `run` as the supervisor of a stand-in for Claude Code.

use serde_json::Value;

use crate::support::*;

const DONE: &str = "say '[[LOOP_DONE]]'";
const QUICK: &str = "[loop]\nretry_after = \"1s\"\n";

fn with_agent(steps: &str) -> Home {
    let home = Home::new();
    home.user_config(&format!("{QUICK}[notify]\ncommand = \"sh -c 'echo >> ~/notices'\"\n"));
    write(home.dir().join("notices"), "");
    home.stand_in(steps);
    home
}

fn notices(home: &Home) -> usize {
    read(home.dir().join("notices")).lines().count()
}

/// `run` goes on ignoring what its parent ignores, as a script's background job does SIGINT.
fn start(home: &Home, args: &[&str]) -> Running {
    let run = ["--default-signal", BINARY, "run", "go"];
    Running::start(home.command("env").args(run).args(args), "")
}

#[test]
fn the_first_lines_say_who_pays_and_each_format_is_printed_as_claude_code_would() {
    let home = with_agent(&format!(
        "begin; echo '{{\"type\":\"stream_event\"}}'; own_hook response; {DONE}"
    ));
    let run = home.run(&["run", "go"]);
    assert_contains(&run.stderr, ".\nIt is paid for by your subscription.\n");
    let run =
        home.with_env("ANTHROPIC_API_KEY", "x").run(&["run", "go", "--", "--output-format=json"]);
    assert_contains(&run.stderr, "an API key (ANTHROPIC_API_KEY)");
    assert_eq!(run.json()["type"], "result");
    let list = home.run(&["run", "go", "--", "--output-format", "json", "--verbose"]).json();
    let lines = home.text(&["run", "go", "--", "--output-format", "stream-json", "--verbose"]);
    let kinds =
        |all: Vec<Value>| all.into_iter().map(|line| line["type"].clone()).collect::<Vec<_>>();
    assert_eq!(kinds(list.as_array().unwrap().clone()), ["system", "assistant", "result"]);
    assert_eq!(
        kinds(lines.lines().map(|line| line.parse().unwrap()).collect()),
        ["system", "assistant", "result"]
    );
}

#[test]
fn a_claude_code_whose_hooks_do_not_report_is_stopped_at_its_first_answer() {
    let home = with_agent("init; while :; do call; done");
    assert_contains(
        home.run(&["run", "go", "--", "--bare"]).failure(1),
        "--bare switches hooks off",
    );
    assert!(home.traces("requests").len() <= 2);
    assert_eq!(home.loop_state(), "ended cancelled");
}

#[test]
fn an_agent_that_ignores_its_deadline_is_stopped_and_its_round_recorded() {
    let home = with_agent("begin; touch half-done; while :; do call; done");
    let said = home.run(&["run", "go", "--deadline", "1s"]).failure(3);
    assert_contains(&said, "ended (deadline)");
    assert_contains(&said, "did not end in time");
    assert_contains(home.text(&["loop", "diff"]), "half-done");
    assert_eq!(notices(&home), 1);
}

#[test]
fn nothing_outlives_the_loop_not_even_what_ignores_sigterm() {
    let home = with_agent(
        "begin; stray; stray 'trap \"\" TERM;'; leave() { result \"$1\"; hang; }; say 'Fine.\\n[[LOOP_DONE]]'",
    );
    assert_eq!(home.text(&["run", "go"]), "Fine.\n");
    assert_eq!((home.traces("pids").len(), home.leftovers()), (4, vec![]));
}

#[test]
fn a_signal_pauses_the_loop_and_run_dies_of_it() {
    for (which, owed) in [(Signal::INT, 0), (Signal::TERM, 0), (Signal::HUP, 1), (Signal::KILL, 1)]
    {
        let home = with_agent("begin; stray; call; touch half-done; hang");
        let run = start(&home, &["--away"]);
        until("the agent to hang", || home.stand_in_hangs());
        run.signal(which);
        assert_eq!(run.finish().code, None);
        until("the checkpoint", || home.loop_decisions().contains(&"checkpoint".into()));
        until("the notice", || notices(&home) == owed);
        assert_eq!(home.leftovers(), [0; 0]);
        assert!(!std::path::Path::new(&home.traces("settings")[0]).exists());
        assert_eq!(home.last_loop()["state"], "paused");
        assert_contains(home.last_loop()["detail"].as_str().unwrap(), "`run` ");
    }
}

#[test]
fn under_nohup_a_hang_up_is_ignored_and_ctrl_z_stops_claude_code_too() {
    let home = with_agent("begin; hang");
    let run = Running::start(home.command("nohup").args([BINARY, "run", "go"]), "");
    until("the agent to hang", || home.stand_in_hangs());
    let is_stopped = |pid: &str| read(format!("/proc/{pid}/stat")).contains(") T ");
    let claude = &home.traces("pids")[0];
    run.signal(Signal::HUP);
    run.signal(Signal::TSTP);
    until("both to stop", || is_stopped(claude) && is_stopped(&run.pid().to_string()));
    run.signal(Signal::CONT);
    until("Claude Code to go on", || !is_stopped(claude));
    assert_eq!(home.loop_state(), "active");
    home.text(&["loop", "cancel", "go"]);
    run.finish().failure(5);
}

#[test]
fn a_crash_or_a_silence_is_outlasted_only_when_away_and_not_for_ever() {
    let home = with_agent("begin; call; crash");
    assert_contains(home.run(&["run", "go"]).failure(1), "Claude Code was killed by signal: 9");
    assert_eq!((home.traces("launches").len(), notices(&home)), (1, 1));
    assert_contains(
        home.run(&["run", "--resume", "go", "--away"]).failure(1),
        "started again 5 times",
    );
    assert_eq!((home.traces("launches").len(), notices(&home)), (7, 2));

    let home = with_agent(&format!("begin; call; ((launch > 1)) || hang; {DONE}"));
    home.user_config(&format!("{QUICK}stale_after = \"4s\""));
    assert_contains(home.run(&["run", "go", "--away"]).stderr, "Claude Code was silent for 4s");
    assert_eq!(home.loop_state(), "ended done");
    assert_contains(&home.traces("launches")[1], "--resume");
}

#[test]
fn a_refused_conversation_is_left_for_a_new_one_that_has_the_users_words() {
    let home = with_agent(&format!("begin; ((launch > 2)) || api_error unknown 400; {DONE}"));
    home.run(&["run", "mend it", "--name", "go"]).failure(4);
    home.run(&["run", "--resume", "go", "--away", "use staging"]).success();
    assert!(home.traces("launches").iter().all(|launch| !launch.contains("--resume")));
    let prompt = home.traces("prompt.3").join("\n");
    assert!(prompt.contains("mend it") && prompt.contains("use staging"), "{prompt}");
}

#[test]
fn flags_are_stored_apart_from_secrets_and_a_done_loop_takes_feedback() {
    let home = with_agent(&format!("begin; {DONE}"));
    let settings = r#"--settings={"env":{"DB_PASSWORD":"x7Kq92LmPz4w"}}"#;
    home.text(&["run", "go", "--", "--allowedTools", "Bash", "Edit", "--model", "small", settings]);
    assert_eq!(home.sh(&format!("grep -rl x7Kq92LmPz4w {} || true", home.state().display())), "");
    assert_contains(
        home.run(&["run", "--resume", "go", "add a test"]).failure(2),
        "Give it again: -- --settings",
    );
    assert_contains(
        home.run(&["run", "--resume", "go", "--", settings]).failure(1),
        "ended (done)",
    );

    home.text(&["run", "--resume", "go", "add a test", "--", settings, "--model", "large"]);
    let launch = &home.traces("launches")[1];
    assert!(launch.ends_with("--allowedTools Bash Edit --model large"), "{launch}");
    assert_eq!(home.traces("prompt.2").last().unwrap(), "add a test");
    assert_eq!((home.loop_state(), &home.last_loop()["round"]), ("ended done".into(), &2.into()));
}

#[test]
fn an_answer_past_the_deadline_is_refused_with_nothing_lost_and_the_next_line_works() {
    let home = with_agent(&format!(
        "begin; ((launch > 1)) || say '[[LOOP_BLOCKED which database?]]'; {DONE}"
    ));
    home.run(&["run", "go", "--deadline", "1h", "--", "--model", "small"]).failure(4);
    home.age_records(7200);
    assert_contains(
        home.run(&["run", "--resume", "go", "use staging"]).failure(1),
        "--deadline 1h",
    );
    assert_eq!(home.loop_state(), "paused blocked");
    let next = home.json(&["loop", "report"])["next_step"].as_str().unwrap().to_owned();
    home.sh(&format!("{} 'use staging'", next.split('`').nth(1).unwrap()));
    assert_eq!(home.traces("prompt.2").last().unwrap(), "use staging");
    assert!(home.traces("launches")[1].ends_with("--model small"));
}

#[test]
fn claude_codes_own_limits_hold_for_the_whole_loop() {
    let home = with_agent("begin; call; call; api_error overloaded 529");
    let limits = ["--max-turns", "5", "--max-budget-usd", "1"];
    let said = home.run(&[&["run", "go", "--away", "--"], &limits[..]].concat()).failure(3);
    assert_contains(&home.traces("launches")[1], "--max-turns 3 --max-budget-usd 0.98");
    assert_contains(&said, "-- --max-turns 5`");
    assert_contains(home.run(&["run", "--resume", "go"]).failure(1), "-- --max-turns 5`");

    // What a Claude Code cost that has crashed is unknown, so the limit could not be kept.
    let home = with_agent("begin; call; crash");
    assert_contains(
        home.run(&["run", "go", "--away", "--", "--max-budget-usd", "1"]).failure(1),
        "what it cost",
    );
    assert_eq!(home.traces("launches").len(), 1);
}

#[test]
fn extra_usage_and_the_reserve_pause_the_loop_at_once() {
    let paid = r#"{"status":"rejected","isUsingOverage":true,"resetsAt":'$(($(date +%s) + 2))'}"#;
    let week = r#"{"status":"allowed","unifiedWindows":{"seven_day":{"utilization":0.8}}}"#;
    for (usage, setting) in [(paid, "--max=9"), (week, "--reserve=30%"), ("{}", "--reserve=30%")] {
        let home = with_agent(&format!("begin; call; usage '{usage}'; while :; do call; done"));
        assert_contains(home.run(&["run", "go", setting]).failure(4), "paused (usage)");
        assert!(home.traces("requests").len() <= 3);
    }
    let home =
        with_agent(&format!("begin; call; ((launch > 1)) || {{ usage '{paid}'; hang; }}; {DONE}"));
    assert_contains(home.run(&["run", "go", "--away"]).stderr, "resume (usage)");
    assert_eq!(home.loop_state(), "ended done");
}

#[test]
fn the_users_stop_hook_is_neither_a_silence_nor_cut_short_at_the_end() {
    let home = with_agent(&format!(
        "slow() {{ own_hook started; sleep 6; own_hook response; }}
        leave() {{ slow; touch ~/finished; result; hang; }}; begin; call; slow; {DONE}"
    ));
    home.user_config("[loop]\nstale_after = \"4s\"");
    home.text(&["run", "go"]);
    assert!(home.dir().join("finished").exists());
}

#[test]
fn the_structured_answer_of_a_done_loop_is_waited_for() {
    let home =
        with_agent(&format!("leave() {{ sleep 6; call; result '[1]'; exit; }}; begin; {DONE}"));
    assert_eq!(home.text(&["run", "go", "--", "--json-schema", "{}"]), "[1]\n");
}

#[test]
fn a_reader_that_takes_its_time_holds_up_no_limit_and_misses_nothing() {
    let home = with_agent("begin; printf '{\"long\":\"%0200000d\"}\\n' 0; while :; do call; done");
    let line = "claude-hooks run go --budget 20k -- --output-format stream-json 2>/dev/null \
                | { until [ -s ~/notices ]; do sleep 0.1; done; grep -c assistant; }";
    let run = Running::start(home.command("sh").args(["-c", line]), "");
    until("the notice", || notices(&home) == 1);
    assert!(run.finish().stdout.trim().parse::<u32>().unwrap() >= 2);
    assert_eq!(home.loop_state(), "ended budget");
}

#[test]
fn a_mistyped_flag_is_not_kept() {
    let home = with_agent(&format!("begin; {DONE}"));
    home.text(&["run", "go", "--", "--model", "small"]);
    home.run(&["run", "--resume", "go", "more", "--", "--mistyped"]).failure(1);
    home.text(&["run", "--resume", "go", "more"]);
    assert!(home.traces("launches")[2].ends_with("--model small"));
}

#[test]
fn a_retry_repeats_neither_the_users_message_nor_an_old_answer() {
    let home = with_agent(&format!(
        "begin; case $launch in 1) {DONE};; 2) call; result Old; crash;; 3) crash;; esac
        while :; do call; done"
    ));
    home.text(&["run", "go"]);
    let run = home.run(&["run", "--resume", "go", "revert it", "--away", "--budget", "20k"]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(3), ""));
    assert!(!home.traces("prompt.4").contains(&"revert it".into()));
}

#[test]
fn an_update_in_the_night_is_outlasted() {
    let home = with_agent(&format!(
        "begin; call; ((launch > 1)) || {{ cp ~/ours ~/new; mv ~/new ~/ours; touch ~/gone; crash; }}
        cp \"$(tail -1 $traces/settings)\" ~/hooks; {DONE}"
    ));
    let (ours, claude) = (home.dir().join("ours"), home.sh("command -v claude").trim().to_owned());
    home.sh(&format!("cp {BINARY} ~/ours; sed -i 's|touch ~/gone|mv {claude} ~/gone|' ~/agent.sh"));
    let run = Running::start(home.command(&ours).args(["run", "go", "--away"]), "");
    until("a start to fail", || {
        home.dir().join("gone").exists() && home.text(&["loop", "log"]).contains("code 127")
    });
    std::fs::rename(home.dir().join("gone"), claude).unwrap();
    run.finish().success();
    assert_contains(read(home.dir().join("hooks")), &format!("\"{}\"", ours.display()));
}

#[test]
fn a_run_that_cannot_go_on_says_why_and_plans_no_retry() {
    for mishap in ["rmdir ~/scratch", "rm -r ~/.local/state/claude-hooks"] {
        let home = with_agent("begin; call; rm ~/scratch/.tmp*; api_error overloaded 529");
        home.user_config(
            &read(home.dir().join(".config/claude-hooks/config.toml")).replace("1s", "5s"),
        );
        home.sh("mkdir ~/scratch");
        let mut command = home.command(BINARY);
        command.env("TMPDIR", home.dir().join("scratch")).args(["run", "go", "--away"]);
        let run = Running::start(&mut command, "");
        until("the retry", || home.json(&["loop", "status"])[0]["retry_at"].is_string());
        until("the checkpoint", || home.loop_decisions().contains(&"checkpoint".into()));
        home.sh(mishap);
        run.finish().failure(1);
        assert_eq!(notices(&home), 1, "{mishap}");
        assert!(home.json(&["loop", "status"])[0]["retry_at"].is_null());
    }
}

#[test]
fn a_loop_that_is_cancelled_before_its_prompt_blames_no_hook() {
    let home = with_agent("until [ -e ~/cancelled ]; do sleep 0.1; done; begin; leave Bye");
    let run = start(&home, &[]);
    until("Claude Code to start", || !home.traces("launches").is_empty());
    home.sh("claude-hooks loop cancel go; touch ~/cancelled");
    run.finish().failure(5);
}
