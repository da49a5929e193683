//! How the check and the reviewer are run: their environment, output, login and containment.

use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use serde_json::{Value, json};

use crate::support::*;

const DONE: &str = "It all works.\n[[LOOP_DONE]]";
/// Never ends, and leaves a grandchild of each kind that [`assert_all_die`] names.
const HANG: &str = "env -i sleep 900 & echo $! > in-group
    (setsid sleep 900 & echo $! > orphan)
    setsid env -i sleep 900 & echo $! > bare
    trap '' TERM; echo $$ > leader; wait";

#[track_caller]
fn assert_all_die(home: &Home) {
    for name in ["in-group", "orphan", "bare", "leader"] {
        let pid = home.pid_in(name);
        until(&format!("{name} to die"), || !is_alive(pid));
    }
}

fn started(home: &Home, prompt: &str) -> Session {
    let session = home.session();
    assert_contains(session.prompt(prompt).message(), "started");
    session
}

fn stopping(session: &Session) -> Running {
    let event = session.event("Stop", json!({ "last_assistant_message": DONE }));
    Running::start(&mut session.command(&[]), event.to_string())
}

fn env_file(session: &Session, name: &str, code: &str) {
    write(session.home.claude_dir().join("session-env").join(&session.id).join(name), code);
}

#[test]
fn the_check_gets_the_sessions_env_files_in_claude_codes_order() {
    let mut home = Home::new();
    home.set_env("CLAUDE_ENV_FILE", write(home.dir().join("own.sh"), "export ORDER=own"));
    home.set_env("UNWANTED", "1");
    let session = started(&home, r#"/persist go --check 'echo "$ORDER$UNWANTED $PWD"; false'"#);
    for name in ["cwdchanged-hook-0", "sessionstart-hook-10", "sessionstart-hook-2", "other-hook-0"]
    {
        env_file(&session, &format!("{name}.sh"), &format!("ORDER+=' {name}'"));
    }
    env_file(&session, "setup-hook-0.sh", "list=(a b); echo noise; unset UNWANTED; cd /");
    env_file(&session, "filechanged-hook-0.sh", "export PATH=/nowhere; false");
    let expected = format!(
        "<check-output>\nown sessionstart-hook-2 sessionstart-hook-10 cwdchanged-hook-0 {}\n",
        home.project().display()
    );
    assert_contains(session.work(DONE).context(), &expected);
}

#[test]
fn a_broken_env_file_is_never_a_pass() {
    for code in ["exit 0", "exec true", "export A='open", "trap 'exit 0' EXIT; exit 1", "sleep 900"]
    {
        let home = Home::new();
        if code.starts_with("sleep") {
            home.user_config("loop.check_timeout = '1s'");
        }
        let session = started(&home, "/persist go --check true");
        env_file(&session, "sessionstart-hook-0.sh", code);
        assert_contains(session.work(DONE).message(), "CLAUDE_ENV_FILE");
        assert_eq!(home.loop_state(), "paused check_failed", "{code}");
    }
}

#[test]
fn the_agent_gets_the_start_the_failure_the_end_and_the_path_of_the_whole() {
    let home = Home::new();
    home.script(
        "suite",
        "test -e fixed && exit; echo collected; seq 9000; echo a XFAIL; seq 9000
        echo 'test_sum FAILED'; echo '4 is not 5'; seq -f 'covered %g' 900; exit 1",
    );
    let session = started(&home, "/persist go --check suite");
    let reply = session.work(DONE);
    let whole = home.loop_folder().join("check-output.txt");
    for part in
        ["collected\n1\n", "\ntest_sum FAILED\n4 is not 5\n", "covered 900\n</check-output>"]
    {
        assert_contains(reply.context(), part);
    }
    assert_contains(reply.context(), whole.to_str().unwrap());
    assert_eq!(read(&whole), home.sh("suite || true"));
    assert_eq!(whole.metadata().unwrap().mode() & 0o777, 0o600);

    home.project_file("fixed", "");
    session.work(DONE);
    assert!(!whole.exists());
}

#[test]
fn only_the_two_ends_of_a_flood_are_kept() {
    let home = Home::new();
    home.script(
        "suite",
        "echo first; yes | head -c 200000000; grep VmHWM /proc/$(cat ~/hook)/status; exit 1",
    );
    let session = started(&home, "/persist go --check 'echo $PPID > ~/hook; suite'");
    session.work(DONE);
    let kept = read(home.loop_folder().join("check-output.txt"));
    assert!(kept.starts_with("first\ny\n") && kept.contains(" bytes left out]\n"));
    assert!(kept.len() < (8 << 20) + 100);
    let peak_kib: u32 = kept.split_whitespace().nth_back(1).unwrap().parse().unwrap();
    assert!(peak_kib < 64 << 10, "{peak_kib}");
}

#[test]
fn a_killed_hook_leaves_no_process_of_any_command() {
    for (config, prompt) in [
        ("", "/persist go --check claude"),
        ("", "/persist go --goal works"),
        ("goal.confirm_command = 'claude'", "/persist go --goal works"),
        ("pre_loop_continue.command = 'claude'", "/persist go --check false"),
    ] {
        let home = Home::new();
        home.script("claude", HANG);
        home.user_config(config);
        let session = started(&home, prompt);
        let hook = stopping(&session);
        home.pid_in("leader");
        hook.signal(Signal::KILL);
        assert_all_die(&home);
    }
}

#[test]
fn a_check_that_exits_may_leave_a_daemon() {
    let home = Home::new();
    home.script(
        "suite",
        "setsid sh -c 'echo $$ > daemon; exec sleep 900' &\nuntil [ -s daemon ]; do :; done",
    );
    started(&home, "/persist go --check suite").work(DONE);
    let daemon = home.pid_in("daemon");
    assert!(is_alive(daemon));
    signal(daemon, Signal::KILL);
}

/// A `run` whose session only waits, and whose reviewer is `script`. Gives its socket's name too.
fn idle_run(home: &Home, script: &str) -> (Running, String) {
    let session = "echo $CLAUDE_HOOKS_RUN_SOCKET > ~/socket; echo $$ > session
        exec tail --pid=$PPID -f /dev/null";
    home.script("claude", &format!("[ \"$CLAUDE_HOOKS_REVIEWER\" ] || {{ {session}; }}\n{script}"));
    let mut command = home.with_env("LOGIN", "made-up").command(BINARY);
    let run = Running::start(command.args(["run", "wait", "--", "--setting-sources", "user"]), "");
    home.pid_in("session");
    (run, read(home.dir().join("socket")).trim().into())
}

#[test]
fn run_starts_the_interpreter_with_its_login_but_not_a_configured_command() {
    let home = Home::new();
    let result = json!({ "structured_output": verdict(true, "fine") });
    let (_run, socket) = idle_run(&home, &format!("echo $LOGIN \"$@\" > ~/asked; echo '{result}'"));
    home.script("judge", "echo \"login=$LOGIN\" | tee ~/judged");
    home.user_config("goal.confirm_command = 'judge'");
    let session =
        started(&home.with_env("CLAUDE_HOOKS_RUN_SOCKET", socket), "/persist go --goal works");
    assert_contains(session.work(DONE).message(), "ended (done)");
    assert_contains(read(home.dir().join("asked")), "made-up -p --setting-sources user");
    assert_eq!(read(home.dir().join("judged")), "login=\n");
}

#[test]
fn a_reviewer_that_run_started_dies_with_whatever_stops_the_review() {
    type Stopper = fn(&Running, &Running);
    let cases: [(&str, Stopper); _] = [
        ("goal.timeout_seconds = 2", |_, _| ()),
        ("", |_, hook| hook.signal(Signal::TERM)),
        ("", |_, hook| hook.signal(Signal::KILL)),
        ("", |run, _| run.signal(Signal::TERM)),
        ("", |run, _| run.signal(Signal::KILL)),
    ];
    for (config, stop_it) in cases {
        let home = Home::new();
        home.user_config(config);
        let (run, socket) =
            idle_run(&home, &format!("[ $LOGIN ] && mkdir ~/tried || exit\n{HANG}"));
        let session =
            started(&home.with_env("CLAUDE_HOOKS_RUN_SOCKET", socket), "/persist go --goal works");
        let hook = stopping(&session);
        home.pid_in("leader");
        stop_it(&run, &hook);
        assert_all_die(&home);
        assert_lacks(hook.finish().stdout, "(done)");
    }
}

#[test]
fn run_refuses_a_request_that_is_more_than_a_review() {
    let home = Home::new();
    let (_run, socket) = idle_run(&home, "pwd >> ~/reviewed");
    home.sh("mkdir sub; git clone -q . ../clone; git worktree add -q ../beside");
    let ask = |field: &str, value: Value| {
        let mut request = json!({
            "prompt": "judge", "tools": "read_only", "model": "opus", "effort": "low",
            "folder": home.project(), "timeout": { "secs": 60, "nanos": 0 },
        });
        request[field] = value;
        let address = SocketAddr::from_abstract_name(&socket).unwrap();
        let mut stream = UnixStream::connect_addr(&address).unwrap();
        writeln!(stream, "{request}").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        serde_json::from_str::<Value>(&reply).unwrap()["Err"].clone()
    };
    assert_eq!(ask("args", json!(["--tools", "Bash"])), "malformed");
    assert_eq!(ask("tools", json!("Bash")), "malformed");
    assert_eq!(ask("effort", json!("--bare")), "malformed");
    assert_eq!(ask("model", json!("--settings=own.json")), "model");
    assert_eq!(ask("folder", json!(home.root().join("clone"))), "folder");
    assert_eq!(ask("folder", json!(home.project().join("sub"))), "folder");
    assert_eq!(ask("folder", json!(home.root().join("beside"))), Value::Null);
    assert_eq!(read(home.dir().join("reviewed")), format!("{}/beside\n", home.root().display()));
}

#[test]
fn doctor_says_when_the_reviewer_will_have_no_login() {
    let finding = |home: &Home| {
        let report = home.run(&["doctor", "--json"]).json();
        assert_lacks(report.to_string(), "made-up");
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|it| it["check"] == "reviewer").map(|it| it["message"].to_string())
    };
    let home = Home::new();
    let token = home.with_env("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
    let key = token.with_env("ANTHROPIC_API_KEY", "made-up");
    let scrubbed = key.with_env("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "1");
    assert_eq!((finding(&home), finding(&key)), (None, None));
    assert_contains(finding(&token).unwrap(), "CLAUDE_CODE_OAUTH_TOKEN");
    assert_contains(finding(&scrubbed).unwrap(), "keeps ANTHROPIC_API_KEY from hooks");

    let session = Session::new(&token);
    let mut inside = session.bash_tool();
    inside.remove_env("CLAUDE_CODE_OAUTH_TOKEN");
    assert!(finding(&inside).is_some());

    for (name, content) in
        [(".credentials.json", "{}"), ("settings.json", r#"{"apiKeyHelper":"x"}"#)]
    {
        let file = write(home.claude_dir().join(name), content);
        assert_eq!(finding(&token), None, "{name}");
        std::fs::remove_file(file).unwrap();
    }
}
