//! Jobs with the real Claude Code: in its sandbox, and for a whole night under systemd.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use crate::loops::DONE;
use crate::support::*;

const PROJECT: &str = r#"
mkdir tests; echo 'echo 1' > count.sh; echo '[ "$(sh count.sh)" = 2 ]' > tests/count.sh; echo one > notes.txt
git init -q -b trunk; git add .; git commit -qm Start
"#;

/// Gives each job its own answers in turn. A job is known by its task.
fn by_task<const N: usize>(
    scripts: [(&'static str, Vec<Answer>); N],
) -> impl FnMut(&Request) -> Answer + Send {
    let mut scripts: HashMap<_, _> = scripts.map(|(task, answers)| (task, in_turn(answers))).into();
    move |request| {
        let conversation = request.conversation();
        scripts.iter_mut().find(|(task, _)| conversation.contains(&format!("\n{task}"))).unwrap().1(
            request,
        )
    }
}

#[test]
fn in_the_recommended_sandbox_a_job_writes_only_its_worktree() {
    let manual = include_str!("../../docs/jobs.md");
    let config = manual.split("```toml").nth(1).unwrap();
    let escape = "echo 'echo 2' > count.sh; touch ~/escaped $(git rev-parse --git-common-dir)/../escaped; sh tests/count.sh";
    let lab = Lab::new(Release::NEW, in_turn([Answer::bash(escape), Answer::text(DONE)]));
    if !lab.has_sandbox() {
        return;
    }
    lab.user_config(config.split("```").next().unwrap());
    lab.sh(&format!("rm -r .git; {PROJECT}"));
    lab.text(&["job", "add", "count to two", "--check", "sh tests/count.sh"]);
    lab.await_job("count-to-two", "ended done");
    assert_contains(lab.model.request(2).said(), "Read-only file system");
    assert!(!lab.dir().join("escaped").exists() && !lab.project().join("escaped").exists());
    assert_eq!(lab.sh("git diff --name-only trunk job/count-to-two"), "count.sh\n");
    lab.text(&["job", "accept", "count-to-two"]);
    assert_eq!(lab.sh("sh count.sh; git status --short"), "2\n");
}

#[test]
fn a_night_of_five_jobs_outlasts_a_logout_a_usage_limit_and_a_reboot() {
    let (logged_out, never) = (Gate::new(), Gate::new());
    let (done, bash) = (|| Answer::text(DONE), Answer::bash);
    let mut scripts = by_task([
        ("fix the count", vec![bash("echo 'echo 2' > count.sh").held(&logged_out), done()]),
        (
            "size the table",
            vec![
                Answer::text("[[LOOP_BLOCKED which database?]]"),
                bash("echo staging > size.txt"),
                done(),
            ],
        ),
        ("weaken the test", vec![bash("echo true > tests/count.sh"), done()]),
        (
            "write the notes",
            vec![
                bash("echo job > notes.txt"),
                Answer::error(429),
                done(),
                bash("echo both > notes.txt"),
                done(),
            ],
        ),
        (
            "list the parts",
            vec![
                bash("echo 1 >> parts.txt"),
                done().held(&never),
                bash("echo 2 >> parts.txt"),
                done(),
            ],
        ),
    ]);
    let mut lab = Lab::new(Release::NEW, move |request| match scripts(request) {
        // Its reset counts from the moment of the request.
        answer if answer.is_error() => Answer::usage_limit(15),
        answer => answer,
    });
    lab.subscribe("default_claude_max_20x");
    lab.user_config(
        r#"loop.retry_after = 2
           queue.claude_args = "--permission-mode acceptEdits --allowedTools Bash"
           notify.command = "sh -c 'cat >> ~/notices'""#,
    );
    let Some(mut machine) = Machine::boot(&lab) else { return };
    let long = Duration::from_secs(400);
    let notices = |machine: &Machine| -> Vec<Value> {
        let lines = std::fs::read_to_string(machine.in_home("notices")).unwrap_or_default();
        lines.lines().map(|line| line.parse().unwrap()).collect()
    };
    let await_notice = |machine: &Machine, number: usize| {
        let notice = within(long, || notices(machine).get(number - 1).cloned());
        notice.unwrap_or_else(|| {
            panic!(
                "{}",
                machine.as_user(
                    "claude-hooks job; tail -n 30 .local/state/claude-hooks/jobs/*/output.log"
                )
            )
        })
    };

    machine.as_user(&format!("for name in shop api; do mkdir $name; (cd $name; {PROJECT}); done; claude-hooks install --worker"));
    let doctor = machine.try_as_user("claude-hooks doctor | grep -E ' (worker|linger)'").stdout;
    assert_eq!(doctor.lines().filter(|line| line.starts_with("ok")).count(), 4, "{doctor}");
    let evening = machine.as_user(
        "cd shop; claude-hooks job add 'fix the count' --check 'sh tests/count.sh'; claude-hooks job add 'size the table' --name size
         cd ../api; claude-hooks job add 'weaken the test' --check 'sh tests/count.sh'
         claude-hooks job add 'write the notes' --check 'test -s notes.txt'; claude-hooks job add 'list the parts' --budget 3M",
    );
    assert_lacks(&evening, "mends that");
    logged_out.open();
    assert_eq!(await_notice(&machine, 1)["event"], "queue_held");
    within(long, || {
        lab.model
            .requests()
            .iter()
            .any(|it| it.body.to_string().contains("echo 1 >> parts.txt"))
            .then_some(())
    })
    .unwrap();
    machine.reboot();
    assert_eq!(await_notice(&machine, 2)["title"], "Jobs: 1 question, 4 results");

    println!("{evening}\n{}", machine.as_user("claude-hooks job"));
    let jobs = machine.try_as_user("claude-hooks job --json").json();
    let line = |job: &Value| {
        ["name", "reason", "verdict"].map(|key| job[key].as_str().unwrap_or("-")).join(" ")
    };
    assert_eq!(
        jobs.as_array().unwrap().iter().map(line).collect::<Vec<_>>(),
        [
            "size blocked -",
            "fix-the-count done proven",
            "weaken-the-test tests_changed tests_changed",
            "write-the-notes done passes",
            "list-the-parts done claimed"
        ]
    );
    // The last job went on in its worktree and its conversation.
    assert_eq!(
        machine.as_user("git -C api show job/list-the-parts:parts.txt; git -C api status --short"),
        "1\n2\n"
    );
    assert_contains(lab.model.requests().last().unwrap().body.to_string(), "echo 1 >> parts.txt");

    machine.as_user("cd api; echo mine > notes.txt; git commit -qam Mine");
    assert_contains(
        machine.try_as_user("claude-hooks job accept write-the-notes").failure(1),
        "conflicts in notes.txt",
    );
    machine.as_user("claude-hooks job reply write-the-notes");
    await_notice(&machine, 3);
    machine.as_user("claude-hooks job reply size 'use the staging database'");
    await_notice(&machine, 4);
    lab.model.request_saying("use the staging database");
    println!("{}", machine.as_user("claude-hooks job accept fix-the-count write-the-notes; claude-hooks job drop weaken-the-test"));
    let results = "sh shop/count.sh; cat api/notes.txt; git -C api branch --format '%(refname:short)'; git -C shop show job/size:size.txt";
    assert_eq!(machine.as_user(results), "2\nboth\njob/list-the-parts\ntrunk\nstaging\n");
    until("the worker to leave", || {
        machine.as_user("systemctl --user show -P ActiveState claude-hooks-worker.service")
            == "inactive\n"
    });
    assert_eq!(notices(&machine).len(), 4);
}
