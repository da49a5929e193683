//! The worker, with a stand-in for Claude Code.

use crate::support::*;

const QUESTION: &str = "say '[[LOOP_BLOCKED which database?]]'";

#[test]
fn jobs_run_in_order_beside_the_users_work_and_the_morning_fits_a_screen() {
    let queue = Queue::new();
    queue.add(
        "mend",
        &format!("echo mended > a.txt; rm b.txt; {CLAIM}"),
        &["--check", "grep mended a.txt"],
    );
    queue.add("size", &format!("((turn > 1)) || {{ touch half; {QUESTION}; }}; {CLAIM}"), &[]);
    queue.add("broken", CLAIM, &["--setup", "echo no network; exit 3"]);
    queue.sh("echo mine > a.txt; git commit -qam Mine; echo staged > b.txt; git add b.txt");
    write(queue.project().join(".git/hooks/pre-commit"), "exit 1");
    queue.sh("chmod +x .git/hooks/pre-commit; git config commit.gpgSign true");
    let before = queue.users_side();
    queue.work();

    assert_eq!((queue.turns(), queue.users_side()), (vec!["mend".into(), "size".into()], before));
    assert_eq!(
        queue.sh("git show job/mend:a.txt; git ls-tree --name-only job/size half"),
        "mended\nhalf\n"
    );
    let mend = queue.job("mend");
    assert_eq!(
        [&mend["files"], &mend["added"], &mend["removed"], &mend["tokens"]],
        [2, 1, 2, 10_000]
    );
    let screen = queue.text(&["job"]);
    assert!(screen.starts_with("size asks: which database?\n"), "{screen}");
    assert_contains(&screen, "broken: the set-up exited with code 3: no network");
    assert_contains(&screen, "2 files, +1 -2");
    assert_contains(&screen, "claude-hooks job accept mend");
    let notices = queue.notices();
    assert_eq!((notices.len(), &notices[0]["event"]), (1, &"queue_done".into()));
    assert_eq!(notices[0]["title"], "Jobs: 1 question, 1 paused job, 1 result");
    assert!(!queue.has_work_mark());

    // Its loop is the project's, and only a reply resumes it.
    assert_eq!(queue.json(&["loop", "report"])["name"], "size");
    assert_contains(
        queue.text(&["loop", "report"]),
        "`claude-hooks job reply size \"YOUR ANSWER\"`",
    );
    assert_contains(queue.text(&["loop", "diff", "mend"]), "+mended");
    for resume in [&["loop", "resume", "size"][..], &["run", "--resume", "size"]] {
        assert_contains(queue.run(resume).failure(1), "job reply size");
    }
    queue.age_records(86_400);
    queue.text(&["job", "reply", "size", "use staging"]);
    queue.text(&["job", "reply", "broken", "--setup", "true"]);
    queue.work();
    assert_eq!([queue.job_state("size"), queue.job_state("broken")], ["ended done"; 2]);
    assert_eq!(queue.traces("jobs")[1], queue.traces("jobs")[2]);
    assert_eq!(queue.traces("prompt.3").last().unwrap(), "use staging");
    assert_eq!(queue.notices().len(), 2);
}

#[test]
fn with_no_unit_adding_starts_a_worker_that_leaves_when_it_is_done() {
    let queue = Queue::new();
    std::fs::remove_file(queue.system_unit()).unwrap();
    let worker = "grep -o '\"pid\":[0-9]*' ~/.local/state/claude-hooks/job-worker/worker.json | cut -d: -f2 >> ~/claude/pids";
    assert_contains(queue.add("one", &format!("{worker}; {CLAIM}"), &[]), "install --worker");
    queue.add("two", &format!("{worker}; {CLAIM}"), &[]);
    queue.await_job("two", "ended done");
    until("the worker to leave", || queue.leftovers().is_empty() && !queue.has_work_mark());
    assert_eq!((queue.turns().join(" "), queue.traces("pids").len()), ("one two".into(), 4));
}

#[test]
fn a_job_has_the_projects_config_and_trust_and_nothing_that_leads_into_the_checkout() {
    let queue = Queue::new();
    queue.project_config("loop.hard_max = 7\n[queue]\nsetup = 'echo $WRAPPED > ~/setup'\nwrapper = ['env', 'WRAPPED=yes']");
    queue.text(&["trust"]);
    queue.sh("mkdir -p .venv/bin sub; echo 'exit 0' > .venv/bin/pytest; chmod +x .venv/bin/pytest");
    let (venv, tools) = (queue.project().join(".venv"), queue.root().join("tools"));
    let path = format!("{}/bin:{}", venv.display(), queue.sh("printf %s \"$PATH\""));
    let shell =
        queue.with_env("VIRTUAL_ENV", &venv).with_env("PATH", &path).with_env("EDITOR", "ed");
    queue.steps("go", &format!("env > ~/env; {CLAIM}"));
    let said = shell.sh(&format!(
        "cd sub; PATH={}:$PATH claude-hooks job add go --check 'test $WRAPPED'",
        tools.display()
    ));
    assert_contains(said, &format!("Left off its PATH: {}/bin", venv.display()));
    shell.text(&["job", "work"]);

    let env = read(queue.dir().join("env"));
    assert_lacks(&env, queue.project().to_str().unwrap());
    for kept in [
        &format!("/redirects/bin:{}:", tools.display()),
        "EDITOR=ed",
        "WRAPPED=yes",
        "/project/sub\n",
    ] {
        assert_contains(&env, kept);
    }
    assert_eq!(
        (queue.job_state("go"), read(queue.dir().join("setup"))),
        ("ended done".into(), "yes\n".into())
    );
    assert_eq!(queue.last_loop()["max"], 7);
}

#[test]
fn what_is_installed_from_the_checkout_is_tested_as_the_job_has_it() {
    let queue = Queue::new();
    // Python's two kinds of editable install, and a program as `npm link` leaves it.
    queue.sh(r#"
        mkdir src flat; echo 'N = 1' | tee src/by_path.py flat/__init__.py; echo 'echo 1' > tool; chmod +x tool
        git add .; git commit -qm Code; ln -s "$PWD/tool" ../bin/tool; git worktree add -q ../side
        site=$(python3 -m site --user-site); mkdir -p $site; printf "$PWD/src\nimport finder\n" > $site/editable.pth
        mkdir ~/own; echo 'import os; os.environ["OWN"] = "1"' > ~/own/sitecustomize.py
        cat > $site/finder.py <<END
import sys, importlib.util
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, "$PWD/flat/__init__.py") if name == "by_finder" else None
sys.meta_path.append(Finder)
END"#);
    let check = "echo $(tool) $(python3 -Bc 'import os, by_path, by_finder; print(by_path.N, by_finder.N, os.environ[\"OWN\"])') >> ~/seen";
    queue.steps("go", &format!("sed -i s/1/22/ tool src/by_path.py flat/__init__.py; {CLAIM}"));
    queue.configure("loop.replay = false");
    queue.with_env("CHECK", check).with_env("PYTHONPATH", queue.dir().join("own")).sh(
        "cd ../side; claude-hooks job add go --check \"$CHECK\" && claude-hooks job work && claude-hooks job accept go",
    );
    assert_eq!(read(queue.dir().join("seen")), "22 22 22 1\n".repeat(2));
}

#[test]
fn what_was_brought_is_never_committed_even_by_the_agent() {
    let setup = "mkdir out; echo big > out/dep; echo made > made.txt; echo locked >> b.txt";
    for committing in ["", "git add -A;", "git add -A; git commit -qm All;"] {
        let queue = Queue::new();
        queue.sh("echo KEY=1 > .env; echo no > other.txt; printf '\\357\\273\\277.env\\r\\n' > .worktreeinclude");
        queue.finished(
            "go",
            &format!(
                "cp .env ~/seen; : > .gitignore; echo work > new.txt; {committing} : > package.json"
            ),
            &["--setup", setup],
        );
        assert_eq!(read(queue.dir().join("seen")), "KEY=1\n");
        assert_eq!(
            queue.sh("git log --format= --name-only trunk..job/go"),
            ".gitignore\nnew.txt\n",
            "{committing}"
        );
        assert_eq!(read(queue.job_worktree("go").join("b.txt")), "b\nlocked\n");
    }
}

#[test]
fn the_result_reaches_the_jobs_branch_wherever_the_agent_has_left_git() {
    for (name, mess) in [
        ("detached", "git checkout -q --detach; touch one; git add one; git commit -qm One"),
        ("own-branch", "git checkout -qb feature; touch one; git add one; git commit -qm One"),
        ("locked", "touch one \"$(git rev-parse --git-dir)/index.lock\""),
        ("no-git", "touch one; rm .git"),
        ("folder", "rm a.txt; mkdir a.txt; touch one a.txt/inside"),
    ] {
        let queue = Queue::new();
        queue.add(name, &format!("{mess}; echo 2 > 'tw o'; {CLAIM}"), &[]);
        queue.work();
        assert_eq!(
            queue.sh(&format!("git ls-tree --name-only job/{name} one 'tw o'")),
            "one\ntw o\n",
            "{}",
            queue.job(name)
        );
    }
}

#[test]
fn a_usage_limit_holds_every_job_until_the_reset_and_is_no_working_time() {
    let queue = Queue::new();
    let limit = r#"usage '{"status":"rejected","isUsingOverage":true,"resetsAt":'$(($(date +%s) + 7200))'}'; hang"#;
    queue.add(
        "first",
        &format!("((turn > 1)) || {{ call; touch half; {limit}; }}; {CLAIM}"),
        &["--deadline", "1h"],
    );
    queue.add("second", CLAIM, &[]);
    let worker = queue.start_worker();
    until("the notice", || !queue.notices().is_empty());
    assert_eq!((&queue.notices()[0]["event"], queue.leftovers()), (&"queue_held".into(), vec![]));
    assert_contains(queue.job("second")["detail"].as_str().unwrap(), "when your usage is reset");
    assert_eq!((queue.turns().len(), queue.job("first")["files"].as_u64()), (1, Some(1)));
    assert!(queue.has_work_mark());

    // A reply tries at once.
    queue.text(&["job", "reply", "first"]);
    worker.finish().success();
    assert_eq!((queue.turns().join(" "), queue.notices().len()), ("first first second".into(), 2));
}

#[test]
fn a_lost_login_holds_every_job_for_a_person_but_a_bad_flag_only_its_own() {
    let queue = Queue::new();
    queue.add("typo", CLAIM, &["--", "--allowedTools", "Bash", "--modle"]);
    queue.add(
        "first",
        &format!("((turn > 1)) || api_error authentication_failed 401; {CLAIM}"),
        &[],
    );
    queue.add("second", CLAIM, &[]);
    let agent = queue.dir().join("agent.sh");
    write(
        &agent,
        format!(
            "[[ $PWD != *{}* ]] || {{ echo 'error: unknown option' >&2; exit 1; }}\n{}",
            queue.job("typo")["id"].as_str().unwrap(),
            read(&agent)
        ),
    );
    queue.work();
    assert_contains(queue.job("typo")["detail"].as_str().unwrap(), "unknown option");
    assert_eq!(
        [queue.job_state("first"), queue.job_state("second")],
        ["paused api_error", "queued"]
    );
    assert_contains(
        queue.notices()[0]["message"].as_str().unwrap(),
        "`claude-hooks job reply first`",
    );
    assert!(queue.notices().len() == 1 && !queue.has_work_mark());
    queue.text(&["job", "reply", "first"]);
    queue.work();
    assert_eq!(queue.job_state("second"), "ended done");
}

#[test]
fn a_job_pauses_before_any_request_if_someone_else_would_pay() {
    let queue = Queue::new();
    queue.add("go", CLAIM, &[]);
    let with_key = queue.with_env("ANTHROPIC_API_KEY", "the-key");
    with_key.text(&["job", "work"]);
    assert_eq!((queue.job_state("go"), queue.turns().len()), ("paused payer_changed".into(), 0));
    queue.text(&["job", "reply", "go"]);
    with_key.text(&["job", "work"]);
    assert_eq!(queue.job_state("go"), "ended done");
    assert_eq!(queue.sh(&format!("grep -rl the-key {} || true", queue.state().display())), "");
}

#[test]
fn outside_its_hours_the_queue_waits_and_at_their_end_a_job_is_put_off_to_the_next_night() {
    let queue = Queue::new();
    queue.configure("queue.hours = '22:00-07:00'");
    // A time zone can be off by seconds.
    let at = |seconds: i64| {
        let offset = (jiff::Timestamp::now().as_second() - seconds).rem_euclid(86_400);
        queue.with_env(
            "TZ",
            format!("AAA{}:{:02}:{:02}", offset / 3600, offset / 60 % 60, offset % 60),
        )
    };
    queue.steps(
        "go",
        &format!("((turn > 1)) || {{ until [[ $(date +%H) == 07 ]]; do sleep 0.2; done; sleep 3; say Working.; }}; {CLAIM}"),
    );
    assert_contains(at(12 * 3600).text(&["job", "add", "go"]), "waits until 22:00");

    let dawn = at(7 * 3600 - 12);
    let worker = Running::start(dawn.command(BINARY).args(["job", "work"]), "");
    until("the job to be put off", || worker.stderr().contains("go: queued"));
    assert_contains(dawn.text(&["job"]), "The queue waits until 22:00");
    assert_eq!(queue.loop_state(), "ended deadline");
    worker.signal(Signal::TERM);
    worker.finish().success();
    at(23 * 3600).text(&["job", "work"]);
    assert_eq!((queue.job_state("go"), queue.turns().len()), ("ended done".into(), 2));
}

#[test]
fn a_reply_renews_the_deadline_and_not_the_budget_and_a_restart_grants_nothing_twice() {
    let queue = Queue::new();
    queue.add(
        "go",
        "((turn != 2)) || { call; say Working.; hang; }; while :; do call; done",
        &["--budget", "15k"],
    );
    queue.work();
    assert_eq!(queue.job_state("go"), "ended budget");
    assert_contains(
        queue.run(&["job", "reply", "go", "go on"]).failure(1),
        "job reply go --budget",
    );
    let spent = queue.job("go")["tokens"].as_u64().unwrap();
    queue.text(&["job", "reply", "go", "go on", "--budget", "50k"]);

    let worker = queue.start_worker();
    until("the agent to hang", || queue.stand_in_hangs());
    worker.signal(Signal::KILL);
    queue.work();
    assert_eq!(
        (queue.job_state("go"), &queue.last_loop()["budget"]),
        ("ended budget".into(), &(spent + 50_000).into())
    );
    assert!(
        queue.traces("prompt.2").contains(&"go on".into())
            && !queue.last_prompt().contains("go on\n")
    );
}

#[test]
fn a_running_job_can_be_cancelled_or_dropped_and_the_next_one_runs() {
    let queue = Queue::new();
    queue.add("cancelled", &format!("((turn > 1)) || hang; {CLAIM}"), &[]);
    queue.add("dropped", "echo work > half; hang", &[]);
    queue.add("in-setup", CLAIM, &["--setup", "touch ~/setup; sleep 600"]);
    let worker = queue.start_worker();
    until("the agent to hang", || queue.stand_in_hangs());
    assert_contains(
        queue.run(&["job", "accept", "cancelled", "--yes"]).failure(1),
        "it is running",
    );
    queue.sh("rm ~/claude/hangs; claude-hooks loop cancel cancelled");
    until("the next to hang", || queue.stand_in_hangs());
    let said = queue.text(&["job", "drop", "dropped"]);
    assert_eq!(
        queue.sh(&format!("git show {}:half", said.split_whitespace().last().unwrap())),
        "work\n"
    );
    until("the set-up", || queue.dir().join("setup").exists());
    queue.text(&["job", "drop", "in-setup"]);
    worker.finish().success();
    assert_eq!(
        (queue.job_state("cancelled"), queue.leftovers()),
        ("ended cancelled".into(), vec![])
    );
    assert_eq!(queue.text(&["loop", "status", "--json"]), "[]\n");
    queue.text(&["job", "reply", "cancelled"]);
    queue.work();
    assert_eq!(queue.job_state("cancelled"), "ended done");
}

#[test]
fn a_job_that_kills_its_worker_each_time_is_given_up() {
    let queue = Queue::new();
    let kill = "kill -KILL $(grep -o '\"pid\":[0-9]*' ~/.local/state/claude-hooks/job-worker/worker.json | cut -d: -f2); sleep 600";
    queue.add("fatal", CLAIM, &["--setup", kill]);
    queue.add("next", CLAIM, &[]);
    let kills = (0..20).take_while(|_| queue.run(&["job", "work"]).code.is_none()).count();
    assert_eq!(
        (kills, queue.job_state("fatal"), queue.job_state("next")),
        (10, "paused restarts".into(), "ended done".into())
    );
}

#[test]
fn pruning_takes_old_closed_jobs_and_never_an_open_one_or_its_loop() {
    let queue = Queue::new();
    queue.finished("open", "touch work", &[]);
    queue.finished("closed", "touch work", &[]);
    queue.text(&["job", "drop", "closed"]);
    for _ in 0..3 {
        queue.sh(&format!(
            "find {} -exec touch -h -d '90 days ago' {{}} +",
            queue.state().display()
        ));
        queue.session();
    }
    let all = queue.json(&["job", "list", "--all"]);
    assert_eq!((all.as_array().unwrap().len(), queue.job_state("open")), (1, "ended done".into()));
    assert!(queue.job_worktree("open").join("work").exists());
}
