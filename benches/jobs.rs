//! `cargo bench --bench jobs`: what the queue itself costs, with a stand-in for Claude Code.

#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use self::support::{CLAIM, Queue, read, until};

const FILES: usize = 2000;
const JOBS: usize = 11;
const OLD_JOBS: usize = 1000;
const LISTINGS: usize = 101;

fn main() {
    let queue = Queue::new();
    (0..FILES).for_each(|number| {
        drop(queue.project_file(&format!("src/{}/{number}.py", number / 50), format!("{number}\n")))
    });
    // Older than the index, or git would read every file again on every run.
    queue.sh("find src -type f | xargs touch -d '1 hour ago'; git add . && git commit -qm files && git gc -q && sync");
    let git = |args: &[&str]| {
        time(|| assert!(queue.command("git").args(args).output().unwrap().status.success()))
    };
    let ours = |args: &[&str]| {
        time(|| assert!(queue.command(&queue.binary).args(args).output().unwrap().status.success()))
    };
    println!("| Case | Measured | Target |\n|---|---|---|");

    let (mut statuses, mut adds, mut checkouts) = (Vec::new(), Vec::new(), Vec::new());
    for name in (0..JOBS).map(|number| format!("job{number}")) {
        queue.steps(
            &name,
            &format!(
                "date +%s%N >> ~/times; trap 'date +%s%N >> ~/times' EXIT; touch work; {CLAIM}"
            ),
        );
        statuses.push(git(&["status"]));
        adds.push(ours(&["job", "add", &name]));
        checkouts.push(git(&["worktree", "add", "--detach", &format!("../{name}")]));
    }
    let (status, add, checkout) = (median(statuses), median(adds), median(checkouts));
    println!(
        "| `job add`, with no worker to start | {add:.0?}, {:.1}× `git status` | 10× |",
        add.div_duration_f64(status)
    );

    queue.sh("sync");
    queue.work();
    let times: Vec<u64> =
        read(queue.dir().join("times")).lines().map(|line| line.parse().unwrap()).collect();
    let gap = median(
        times[1..].chunks_exact(2).map(|pair| Duration::from_nanos(pair[1] - pair[0])).collect(),
    );
    println!(
        "| From one job's Claude Code to the next one's | {gap:.2?}, of which a checkout takes {checkout:.0?} | 2 s and the checkout |"
    );

    queue.text(&["job", "drop", "job0"]);
    let listing = || median((0..LISTINGS).map(|_| ours(&["job", "list"])).collect());
    let alone = listing();
    let id = queue.job("job0")["id"].as_str().unwrap().to_owned();
    queue.sh(&format!(
        "cd {}; for n in $(seq {OLD_JOBS}); do for in in closed-jobs loops; do cp -al $in/{id} $in/$(printf %012x $n); done; done; sync",
        queue.state().display()
    ));
    let among_old = listing();
    println!(
        "| `job list` with {OLD_JOBS} old jobs | {among_old:.1?}, {:.2}× its time with one | 1× |",
        among_old.div_duration_f64(alone)
    );

    std::fs::remove_file(queue.system_unit()).unwrap();
    queue.add("last", CLAIM, &[]);
    queue.await_job("last", "ended done");
    until("the worker to leave", || !queue.has_work_mark());
    std::thread::sleep(Duration::from_secs(1));
    let home = format!("HOME={}", queue.dir().display());
    let environments = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.ok()?.path().join("environ")).ok());
    let left = environments
        .filter(|all| all.split(|&byte| byte == 0).any(|pair| pair == home.as_bytes()))
        .count();
    println!("| Processes while the queue is empty | {left} | 0 |");
}

fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

fn time(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
