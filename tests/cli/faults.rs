//! After any fault the hook returns, each record is the old one or the new one, and the next
//! event works. `SEED` and `FAULT_RUNS` make another or a longer run.

use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn seeds() -> impl Iterator<Item = fastrand::Rng> {
    let first = setting("SEED", 1);
    (first..first + setting("FAULT_RUNS", 2)).map(|seed| {
        println!("seed {seed}");
        fastrand::Rng::with_seed(seed)
    })
}

fn looping() -> (Home, Session) {
    let home = Home::new();
    let session = home.session();
    session.prompt("/persist go --max 200");
    session.work("more");
    (home, session)
}

/// Every record, each of which must be whole.
fn records(home: &Home) -> Vec<Value> {
    let paths = home.sh(&format!("find {} -name '*.json' | sort", home.state().display()));
    paths.lines().map(|path| serde_json::from_str(&read(path)).unwrap()).collect()
}

fn stop_event(session: &Session) -> String {
    session.event("Stop", json!({ "last_assistant_message": "more" })).to_string()
}

fn stored_loop(session: &Session) -> Value {
    let load = |path: String| {
        let json = std::fs::read(session.home.state().join(path));
        json.map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap())
    };
    let link = load(format!("sessions/{}/loop.json", session.id));
    link["loop"].as_str().map_or(Value::Null, |id| load(format!("loops/{id}/loop.json")))
}

fn is_done(record: &Value) -> bool {
    record["state"]["ended"]["reason"] == "done"
}

fn random_event(rng: &mut fastrand::Rng, session: &Session) -> Value {
    let prompts = [
        "/persist go --max 3",
        "/persist go --max 3 --check 'test -e proof'",
        "[[CC_LOOP name=a rounds=2 max=3 check='test -e proof']] go",
        "continue",
        "continue",
        "/persist resume",
        "[[CC_LOOP cancel]]",
        "<task-notification>",
    ];
    let messages = ["more", "more", "[[LOOP_DONE]]", "[[LOOP_BLOCKED why]]"];
    let others =
        ["Interrupt", "StopFailure", "SessionStart", "SessionEnd", "PostCompact", "SubagentStop"];
    let (name, mut fields) = match rng.u8(..16) {
        0..4 => ("UserPromptSubmit", json!({ "prompt": rng.choice(prompts) })),
        4..11 => ("Stop", json!({ "last_assistant_message": rng.choice(messages) })),
        11..15 => (rng.choice(["PreToolUse", "PostToolUse"]).unwrap(), json!({})),
        _ => (rng.choice(others).unwrap(), json!({})),
    };
    fields["prompt_id"] = (rng.u8(..12) / 11).to_string().into();
    session.event(name, fields)
}

#[test]
fn events_that_are_repeated_reordered_or_cut_short_break_no_invariant() {
    let mut held = 0;
    for mut rng in seeds() {
        let home = Home::new();
        let sessions = [home.session(), home.session()];
        let mut sent: Vec<(&Session, Value)> = Vec::new();
        for _ in 0..250 {
            let (session, event) = match rng.choice(&sent).filter(|_| rng.u8(..4) == 0) {
                Some(again) => again.clone(),
                None => rng.choice(&sessions).map(|it| (it, random_event(&mut rng, it))).unwrap(),
            };
            let has_proof = rng.bool();
            let _ = std::fs::remove_file(home.project().join("proof"));
            if has_proof {
                home.project_file("proof", "");
            }
            let mut input = event.to_string();
            if rng.u8(..10) == 0 {
                input.truncate(rng.usize(..input.len()));
            }
            let other = sessions.iter().find(|it| it.id != session.id).unwrap();
            let (before, others_before) = (stored_loop(session), stored_loop(other));
            let reply = Reply::of(run(&mut session.command(&[]), input));
            let after = stored_loop(session);

            assert_eq!(stored_loop(other), others_before);
            assert!(after["continuations"].as_u64() <= Some(3));
            if event["hook_event_name"] == "Stop" && reply.continues() {
                held += 1;
                assert!(after["state"]["active"].is_object());
                let is_new = after["started_at"] != before["started_at"];
                assert!(
                    is_new
                        || after["continuations"] == before["continuations"].as_u64().unwrap() + 1
                );
            }
            if is_done(&after) && !(is_done(&before) && before["id"] == after["id"]) {
                assert!(
                    after["spec"]["claim_optional"] == true
                        || event["last_assistant_message"] == "[[LOOP_DONE]]"
                );
                assert!(after["spec"]["check"].is_null() || has_proof);
            }
            sent.push((session, event));
        }
        assert_lacks(read(home.state().join("errors.jsonl")), "panic");
    }
    assert!(held > 0, "no sequence reached a running loop");
}

#[test]
fn a_hook_killed_at_any_moment_leaves_whole_records() {
    for mut rng in seeds() {
        let (home, session) = looping();
        for _ in 0..40 {
            let started = Instant::now();
            assert!(session.work("more").continues());
            let whole_call = started.elapsed() / 3;
            session.tool("Bash", json!({}));
            let before = stored_loop(&session)["continuations"].as_u64().unwrap();
            let hook = Running::start(&mut session.command(&[]), stop_event(&session));
            std::thread::sleep(whole_call.mul_f64(rng.f64()));
            drop(hook);
            assert!(!records(&home).is_empty());
            let after = stored_loop(&session)["continuations"].as_u64().unwrap();
            assert!((before..=before + 1).contains(&after));
            let logged = home.loop_decisions().iter().filter(|it| *it == "continue").count();
            assert_eq!(logged as u64, after);
        }
    }
}

#[test]
fn a_disk_that_takes_no_write_lets_the_stop_through_and_says_why() {
    let full = r#"cp -a "$0" kept && mount -t tmpfs -o size=256k none "$0" && cp -a kept/. "$0" && { cat /dev/zero > "$0"/filler; true; }"#;
    let read_only = r#"mount --bind "$0" "$0" && mount -o remount,bind,ro "$0""#;
    for (fault, cause) in
        [(full, "No space left"), (read_only, "Read-only"), ("ulimit -f 0", "File too large")]
    {
        let (home, session) = looping();
        let under_fault = |command: &str| {
            let mut unshare = session.home.command("unshare");
            unshare.args(["-rm", "sh", "-c", &format!("{fault} && {command}")]).arg(home.state());
            run(&mut unshare, stop_event(&session))
        };
        let trial = under_fault("true");
        if trial.code != Some(0) {
            return cannot_run(&format!("no mount namespace: {}", trial.stderr));
        }
        let before = records(&home);
        let reply = Reply::of(under_fault(&format!("{BINARY} hook")));
        assert!(!reply.continues());
        assert_contains(reply.message(), "the loop cannot go on");
        assert_contains(reply.message(), cause);
        assert_contains(reply.json["terminalSequence"].as_str().unwrap_or_default(), "paused");
        assert_eq!(records(&home), before);
        assert!(session.work("more").continues());
    }
}

#[test]
fn damage_to_any_record_is_set_aside() {
    for mut rng in seeds() {
        let (home, session) = looping();
        for _ in 0..15 {
            let read_by_a_stop = [
                home.loop_folder().join("loop.json"),
                home.state().join(format!("sessions/{}/loop.json", session.id)),
                home.state().join(format!("live/{}@{}.json", session.id, session.pid())),
            ];
            let path = rng.choice(&read_by_a_stop).unwrap();
            let mut bytes = std::fs::read(path).unwrap();
            let at = rng.usize(..bytes.len() - 2);
            match rng.u8(..3) {
                0 => bytes.truncate(at),
                1 => bytes.fill(0),
                _ => bytes[at] = 1,
            }
            write(path, &bytes);
            let told = session.work("more");
            let (_, kept) = told.message().split_once("It is kept as ").expect("no word of it");
            assert_eq!(std::fs::read(kept.lines().next().unwrap()).unwrap(), bytes);
            session.prompt("/persist go");
            assert!(session.work("more").continues());
        }
    }
}

#[test]
fn a_lock_holder_that_hangs_is_not_waited_for() {
    let (home, session) = looping();
    let before = records(&home);
    let folder = std::fs::File::open(home.state().join("sessions").join(&session.id)).unwrap();
    folder.lock().unwrap();
    assert_contains(session.work("more").message(), "another claude-hooks process holds it");
    assert_eq!(home.loop_state(), "active");
    assert!(home.session().prompt("another session is not held up").is_silent());
    assert!(before.iter().all(|record| records(&home).contains(record)));
    folder.unlock().unwrap();
    assert!(session.work("more").continues());
}

#[test]
fn stdin_that_never_closes_is_not_waited_for() {
    let (home, session) = looping();
    for input in [String::new(), stop_event(&session)] {
        let mut hook =
            session.command(&[]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let mut stdin = hook.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        until("the hook to give up", || !is_alive(hook.id()));
        assert!(hook.wait().unwrap().success());
    }
    assert_eq!(home.last_loop()["continuations"], 2);
}

#[test]
fn a_clock_that_jumps_neither_traps_nor_loses_a_loop() {
    let (home, session) = looping();
    home.age_records(-86_400 * 365);
    assert!(session.work("set back a year").continues());
    home.age_records(86_400 * 365);
    assert_contains(session.stop("set forward a year").message(), "paused (stale)");
    session.prompt("continue");
    assert_contains(session.work("[[LOOP_DONE]]").message(), "ended (done)");
}

#[test]
fn a_fifo_a_device_or_a_huge_file_as_config_is_refused_in_little_memory() {
    for (make, cause) in [
        ("mkfifo", "not a regular file"),
        ("ln -s /dev/zero", "not a regular file"),
        ("truncate -s 1G", "larger than 256 KiB"),
    ] {
        let (home, session) = looping();
        home.sh(&format!("{make} claude-hooks.toml"));
        let mut capped = session.home.command("sh");
        let reply = Reply::of(run(
            capped.args(["-c", "ulimit -v 100000; exec $0 hook", BINARY]),
            stop_event(&session),
        ));
        assert_contains(reply.message(), cause);
        assert!(reply.continues());
    }
}

#[test]
fn a_run_with_no_temporary_folder_leaves_no_active_loop() {
    let home = Home::new();
    home.script("claude", "exit 0");
    let said = home.with_env("TMPDIR", home.root().join("gone")).run(&["run", "go"]).failure(1);
    assert_eq!(home.last_loop()["state"], "ended");
    assert_contains(said, "cannot make a temporary file");
}
