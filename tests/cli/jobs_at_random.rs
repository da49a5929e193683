//! Nights in which the worker is killed at random moments, and mornings in which `job accept` is.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::support::*;

const JOBS: [&str; 3] = ["one", "two", "three"];
/// Each step is a round, and leaves a file. `flock` fails if two agents ever work at once.
const STEPS: &str = r#"
exec 9>~/agent.lock; flock -n 9 || touch ~/overlap
[[ -f set-up ]] || touch ~/no-setup
for step in 1 2 3; do [[ -s $job.$step ]] || { echo $step > $job.$step; say Working.; }; done
say '[[LOOP_DONE]]'
"#;

fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Parents come first.
fn descendants(pid: u32) -> Vec<u32> {
    let children =
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children
        .split_whitespace()
        .flat_map(|child| child.parse().ok())
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// Gives whether it was still running. With `is_power_cut`, all that it has started dies with it.
fn kill_after(process: Running, delay: Duration, is_power_cut: bool) -> bool {
    if within(delay, || (!process.is_running()).then_some(())).is_some() {
        return false;
    }
    let send = |pid: u32, signal| {
        _ = rustix::process::kill_process(
            rustix::process::Pid::from_raw(pid as i32).unwrap(),
            signal,
        )
    };
    let mut doomed = vec![process.pid()];
    // Stopped first, so that none has the time to tidy up, or to start another.
    send(process.pid(), Signal::STOP);
    while let Some(next) =
        descendants(process.pid()).into_iter().find(|pid| is_power_cut && !doomed.contains(pid))
    {
        send(next, Signal::STOP);
        doomed.push(next);
    }
    doomed.into_iter().rev().for_each(|pid| send(pid, Signal::KILL));
    true
}

fn night(seed: u64) -> usize {
    let (mut random, queue) = (fastrand::Rng::with_seed(seed), Queue::new());
    let flags = ["--setup", "echo made > set-up", "--check", "test -f set-up", "--budget", "5M"];
    // Kills are spread over the time that a job takes on this machine.
    let started = Instant::now();
    queue.add("timed", STEPS, &flags);
    queue.work();
    let (job_time, started) = (started.elapsed(), Instant::now());
    queue.text(&["job", "accept", "timed"]);
    let accept_time = started.elapsed();

    JOBS.iter().for_each(|name| _ = queue.add(name, STEPS, &flags));
    let (before, mut kills) = (queue.users_side(), 0);
    while kills < 9
        && kill_after(queue.start_worker(), job_time.mul_f64(random.f64() * 0.8), random.bool())
    {
        kills += 1;
    }
    queue.work();
    assert_eq!((queue.users_side(), queue.leftovers()), (before, vec![]));
    assert!(!queue.dir().join("overlap").exists() && !queue.dir().join("no-setup").exists());
    let mut order = queue.turns();
    order.dedup();
    assert_eq!(order[1..], JOBS);
    for name in JOBS {
        assert_eq!(queue.job_state(name), "ended done", "{}", queue.job(name));
        assert_eq!(
            queue.sh(&format!("git diff --name-only trunk job/{name}")),
            format!("{name}.1\n{name}.2\n{name}.3\n")
        );
        let log = queue.json(&["loop", "log", name]);
        let count = |decision: &str| {
            log.as_array()
                .unwrap()
                .iter()
                .filter(|it| it["decision"] == decision && it["reason"] != "cancelled")
                .count()
        };
        assert_eq!((count("start"), count("ended")), (1, 1), "{log:#}");
        assert_eq!(queue.json(&["loop", "report", name])["budget"], 5_000_000);
        let turns = queue.traces("jobs").into_iter().filter(|line| line.starts_with(name));
        assert_eq!(turns.collect::<HashSet<_>>().len(), 1, "one worktree and one conversation");
    }

    for name in JOBS {
        // A power cut in the middle of git's own checkout is for git to mend.
        let accept = Running::start(queue.command(BINARY).args(["job", "accept", name]), "");
        kills += usize::from(kill_after(accept, accept_time.mul_f64(random.f64() * 1.2), false));
        until("the job to be accepted", || {
            queue.run(&["job", "accept", name]);
            queue.job_state(name) == "accepted done"
        });
    }
    until("all to be cleared away", || {
        queue.text(&["job"]);
        queue.state().join("jobs").read_dir().unwrap().count() == 0
    });
    assert_eq!(
        queue.sh(
            "git status --short; git worktree list | wc -l; git branch | wc -l; cat *.[123] | wc -l"
        ),
        "1\n1\n12\n"
    );
    kills
}

#[test]
fn no_job_is_lost_or_run_twice_whenever_its_worker_is_killed() {
    let first = number("SEED", 1);
    let kills =
        (first..first + number("NIGHTS", 1)).inspect(|seed| println!("SEED={seed}")).map(night);
    let kills: usize = kills.sum();
    println!("{kills} kills");
    assert!(kills > 0);
}
