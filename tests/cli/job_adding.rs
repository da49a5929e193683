//! `job add`: what it says, what it refuses, and what it stores.

use crate::support::*;

#[test]
fn adding_says_when_from_what_and_who_pays_and_touches_nothing() {
    let queue = Queue::new();
    queue.sh("echo more >> a.txt; echo new > new.txt; git add new.txt; echo '- [ ] one' > PLAN.md");
    let (before, commit) = (queue.users_side(), queue.sh("git rev-parse --short=10 HEAD"));
    let said = queue.text(&["job", "add", "fix the rollover"]);
    assert_contains(
        &said,
        "Job \"fix-the-rollover\" starts now. It is paid for by your subscription.",
    );
    assert_contains(&said, &format!("from commit {}, to be accepted into trunk", commit.trim()));
    assert_contains(&said, "Not in that commit: a.txt, new.txt, PLAN.md");

    std::fs::remove_file(queue.system_unit()).unwrap();
    write(
        queue.dir().join(".config/systemd/user/claude-hooks-worker.path"),
        "DirectoryNotEmpty=%h/.local/state/claude-hooks/queued-work",
    );
    queue.script("systemctl", "echo \"$*\" >> ~/systemctl");
    let said = queue.text(&["job", "add", "--plan", "PLAN.md"]);
    assert_contains(&said, "\"plan-md\" starts after 1 other");
    assert_contains(&said, "Taken along: PLAN.md\nNot in that commit: a.txt, new.txt\n");
    assert_contains(&said, "loginctl enable-linger");
    assert_contains(
        read(queue.dir().join("systemctl")),
        "--user start --no-block claude-hooks-worker.service",
    );
    assert_eq!(queue.users_side(), before);

    let job = queue.job("plan-md");
    let fields: Vec<_> = job.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        fields.join(" "),
        "id name task repository branch worktree state reason detail verdict files added removed tokens added_at updated_at has_loop needs_user obstacle next_command"
    );
    assert_eq!((&job["state"], &job["branch"]), (&"queued".into(), &"job/plan-md".into()));
    assert_contains(queue.run(&["loop", "report", "plan-md"]).failure(1), "has not run yet");
}

#[test]
fn what_is_known_to_fail_is_refused_and_leaves_nothing() {
    let queue = Queue::new();
    let refusal =
        |args: &[&str], code| queue.run(&[&["job", "add", "go"], args].concat()).failure(code);
    assert_contains(refusal(&["--budget", "lots"], 2), "budget");
    assert_contains(refusal(&["--min", "5h"], 2), "deadline");
    assert_contains(refusal(&["--base", "nowhere"], 1), "no commit called nowhere");
    assert_contains(refusal(&["--plan", "none.md"], 1), "does not exist");
    assert_contains(
        refusal(&["--check", &format!("cd {} && make", queue.project().display())], 1),
        "your checkout",
    );
    for check in ["cd ~/project; make", "make -C \"$HOME\"/project", "${HOME}/project/test"] {
        let at_home = queue.with_env("HOME", queue.root());
        let args = ["job", "add", "go", "--check", check, "--", "--allowedTools", "Bash"];
        assert_contains(at_home.run(&args).failure(1), "your checkout");
    }
    assert_contains(refusal(&["--", "--allowedTools", "Bash", "--worktree"], 2), "--worktree");
    assert_contains(
        refusal(&["--", r#"--settings={"env":{"DB_PASSWORD":"x7Kq92LmPz4w"}}"#], 2),
        "secret",
    );

    let agent = queue.with_env("CLAUDE_CODE_CHILD_SESSION", "1");
    for command in
        [&["add", "go"][..], &["reply", "go"], &["accept", "go"], &["drop", "go"], &["work"]]
    {
        assert_contains(agent.run(&[&["job"], command].concat()).failure(1), "only the user");
    }
    let inside = queue.with_env("CLAUDE_HOOKS_STATE_DIR", queue.project().join("state"));
    assert_contains(inside.run(&["job", "add", "go"]).failure(1), "outside the repository");

    queue.project_config("queue.setup = 'make'");
    assert_contains(refusal(&[], 1), "sets queue.setup, and is not trusted");
    queue.sh("rm claude-hooks.toml");
    queue.configure("queue.hours = 'at night'");
    assert_contains(refusal(&[], 1), "22:00-07:00");
    queue.configure("");
    queue.sh("git checkout -q --detach");
    assert_contains(refusal(&[], 1), "--base BRANCH");
    queue.sh("git checkout -q --orphan empty");
    assert_contains(refusal(&[], 1), "has none yet");
    queue.sh("git checkout -q trunk; rm ../bin/claude");
    assert_contains(refusal(&[], 1), "no `claude`");
    assert_eq!(queue.sh("git branch --list 'job/*'; rm -rf .git"), "");
    assert_contains(refusal(&[], 1), "needs a git repository");
    assert_eq!(queue.text(&["job", "--json"]), "[]\n");
    assert!(!queue.has_work_mark());
}

#[test]
fn an_agent_that_could_edit_nothing_is_refused_with_a_line_that_works() {
    let queue = Queue::new();
    queue.user_config("");
    let add = |flags: &[&str]| queue.run(&[&["job", "add", "go", "--"], flags].concat());
    let refusal = add(&[]).failure(1);
    assert_contains(&refusal, "\n  -- --permission-mode acceptEdits --allowedTools Bash\n");
    for flags in [
        &["--allowedTools", "Read", "Bash(git status)"][..],
        &["--permission-mode=plan", "--allowedTools=Edit"],
    ] {
        add(flags).failure(1);
    }
    for flags in [
        &["--allowed-tools=Read,Edit(src/**)"][..],
        &["--permission-mode", "acceptEdits"],
        &["--settings", r#"{"permissions":{"allow":["Write"]}}"#],
    ] {
        add(flags).success();
    }

    queue.project_file(".claude/settings.json", r#"{"permissions":{"allow":["Edit"]}}"#);
    add(&[]).failure(1);
    let trust = serde_json::json!({ "projects": { queue.project().to_str().unwrap(): { "hasTrustDialogAccepted": true } } });
    write(queue.dir().join(".claude.json"), trust.to_string());
    add(&[]).success();
    queue.sh("rm -r .claude");
    queue.user_config(refusal.lines().last().unwrap());
    add(&[]).success();
}

#[test]
fn the_payer_that_is_named_is_the_services_as_it_is_now() {
    let queue = Queue::new();
    std::fs::remove_file(queue.system_unit()).unwrap();
    std::fs::create_dir_all(queue.root().join("run/systemd/system")).unwrap();
    let service = "env -u ANTHROPIC_API_KEY $(cat ~/drop-in) claude-hooks job work --detached";
    queue.script(
        "systemctl",
        &format!("case $* in *' start '*) setsid -w sh -c '{service} >/dev/null 2>&1 &' ;; esac"),
    );
    write(queue.dir().join("drop-in"), "");
    queue.text(&["install", "--worker"]);
    for (name, of_shell, of_service, payer) in [
        ("one", "key", "", "your subscription"),
        ("two", "", "ANTHROPIC_API_KEY=key", "an API key"),
    ] {
        write(queue.dir().join("drop-in"), of_service);
        queue.steps(name, CLAIM);
        let said = queue.with_env("ANTHROPIC_API_KEY", of_shell).text(&["job", "add", name]);
        assert_contains(said, &format!("paid for by {payer}"));
        queue.await_job(name, "ended done");
        until("the worker to leave", || !queue.has_work_mark());
    }
}

#[test]
fn many_adds_at_once_get_a_name_and_a_branch_each() {
    let queue = Queue::new();
    queue.sh("git branch job/go-2");
    let adds: Vec<_> = (0..12)
        .map(|_| Running::start(queue.command(BINARY).args(["job", "add", "go"]), ""))
        .collect();
    adds.into_iter().for_each(|add| _ = add.finish().success());
    let jobs = queue.json(&["job"]);
    let names: Vec<_> =
        jobs.as_array().unwrap().iter().map(|job| job["name"].as_str().unwrap()).collect();
    assert_eq!(names.join(" "), "go go-3 go-4 go-5 go-6 go-7 go-8 go-9 go-10 go-11 go-12 go-13");
    assert_eq!(queue.sh("git branch --list 'job/*'").lines().count(), 13);
}

#[test]
fn a_recurring_job_waits_for_its_review_unless_it_changed_nothing() {
    let queue = Queue::new();
    let add = |steps: &str| {
        queue.add("lints", steps, &["--recurring", "--name", "lints", "--check", "true"])
    };
    add(CLAIM);
    queue.work();
    assert_eq!(
        (queue.text(&["job", "--json"]), queue.sh("git branch --list 'job/*'")),
        ("[]\n".into(), "".into())
    );
    assert_eq!(queue.notices().len(), 0);

    add(&format!("echo tidy > a.txt; {CLAIM}"));
    queue.work();
    assert_contains(add(CLAIM), "not added again");
    assert_eq!(queue.json(&["job"]).as_array().unwrap().len(), 1);
    queue.text(&["job", "accept", "lints"]);
    assert_contains(add(CLAIM), "starts now");
}

#[test]
fn the_units_keep_odd_paths_as_text_and_go_with_uninstall() {
    let queue = Queue::new();
    std::fs::remove_file(queue.system_unit()).unwrap();
    queue.script("systemctl", "echo \"$*\" >> ~/systemctl");
    let odd = queue.root().join("100% \"odd\" $HOME");
    let home =
        queue.with_env("CLAUDE_HOOKS_STATE_DIR", &odd).with_env("ANTHROPIC_API_KEY", "the-key");
    assert_contains(home.run(&["install", "--worker"]).stderr, "loginctl enable-linger");
    let (folder, root) = (home.dir().join(".config/systemd/user"), home.root().display());
    let (service, path) =
        (folder.join("claude-hooks-worker.service"), folder.join("claude-hooks-worker.path"));
    assert_contains(
        read(&path),
        &format!("\nDirectoryNotEmpty={root}/100%% \"odd\" $HOME/queued-work\n"),
    );
    assert_contains(
        read(&service),
        &format!(r#"Environment="CLAUDE_HOOKS_STATE_DIR={root}/100%% \"odd\" $HOME""#),
    );
    assert_lacks(read(&service), "the-key");
    assert_contains(read(home.dir().join("systemctl")), "--user enable claude-hooks-worker.path");
    assert!(!home.claude_dir().join("settings.json").exists());
    assert_lacks(home.text(&["job", "add", "go"]), "install --worker");

    assert_contains(
        home.run(&["uninstall", "--purge"]).failure(1),
        "accept or drop them first: go",
    );
    assert!(service.exists());
    home.text(&["job", "drop", "go"]);
    home.text(&["uninstall", "--purge"]);
    assert!(!service.exists() && !path.exists() && !odd.exists());

    write(&service, "[Service]\n");
    assert_contains(home.run(&["install", "--worker"]).failure(1), "is yours");
}

#[test]
fn doctor_names_what_the_workers_unit_lacks() {
    let queue = Queue::new();
    std::fs::remove_file(queue.system_unit()).unwrap();
    let findings = |active: &str, environment: &str| {
        queue.script("systemctl", &format!("case $* in *ActiveState*) echo {active} ;; *UnitFileState*) echo enabled ;; *'Environment '*) echo \"{environment}\" ;; esac"));
        queue.text(&["install", "--worker"]);
        let all = queue.run(&["doctor", "--json"]).json()["findings"].as_array().unwrap().clone();
        let ours = all.iter().filter(|it| {
            ["worker", "linger"].iter().any(|name| it["check"].as_str().unwrap().starts_with(name))
        });
        ours.map(|it| {
            format!("{} {}", it["check"].as_str().unwrap(), it["level"].as_str().unwrap())
        })
        .collect::<Vec<_>>()
        .join(", ")
    };
    queue.script("claude", "echo '2.1.358 (Claude Code)'");
    assert_eq!(
        findings("failed", "PATH=/nowhere"),
        "worker error, linger warning, worker-path error, worker-login error"
    );
    write(queue.root().join("var/lib/systemd/linger/tester"), "");
    assert_eq!(
        findings("active", "PATH=$PATH ANTHROPIC_API_KEY=x"),
        "worker ok, linger ok, worker-path ok, worker-login warning"
    );
    write(queue.claude_dir().join(".credentials.json"), "{}");
    assert_eq!(
        findings("active", "PATH=$PATH"),
        "worker ok, linger ok, worker-path ok, worker-login ok"
    );
}
