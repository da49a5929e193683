//! `cargo bench --bench checkpoint`: what a round's end costs in a large repository.

#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use self::support::Home;

const ROUNDS: usize = 21;
const CHANGED: usize = 5;

fn main() {
    println!(
        "| Files | `git status` | Start | Stop | Ratio | With a proof | Index | Rest | Growth per round |"
    );
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for count in [2000, 100_000] {
        measure(count);
    }
}

fn measure(count: usize) {
    let home = Home::new();
    // One file in ten is a test.
    let file = |number: usize| {
        let top = if number.is_multiple_of(10) { "tests" } else { "src" };
        format!("{top}/{}/{}/{number}.py", number / 2500, number / 50)
    };
    (0..count).for_each(|number| drop(home.project_file(&file(number), format!("{number}\n"))));
    // Older than the index, or git would read every file again on every run.
    home.sh("find src tests -type f | xargs touch -d '1 hour ago'");
    home.sh("git add . && git -c gc.auto=0 commit -qm files && git gc -q && sync");

    let (proven, plain) = (home.session(), home.session());
    proven.prompt("/persist go --check false --protect-tests");
    let start = time(|| plain.prompt("/persist go"));
    let folder = home.loop_folder().join("checkpoints");
    let kib = |paths: &str| -> usize {
        let line = format!("du -ck {}/{paths} | tail -1 | cut -f1", folder.display());
        home.sh(&line).trim().parse().unwrap()
    };
    let at_start = kib("");

    let mut samples: [Vec<Duration>; 3] = Default::default();
    for round in 0..ROUNDS {
        for number in (0..CHANGED).map(|nth| nth * count / CHANGED + 1) {
            home.project_file(&file(number), format!("round {round}\n"));
        }
        samples[0].push(time(|| home.command("git").arg("status").output().unwrap()));
        for (session, samples) in [&plain, &proven].into_iter().zip(&mut samples[1..]) {
            session.tool("Bash", serde_json::json!({}));
            samples.push(time(|| assert!(session.stop("More to do.").continues())));
        }
    }
    let [status, stop, proven_stop] = samples.map(|mut samples| {
        samples.sort();
        samples[ROUNDS / 2]
    });
    let index = kib("*.index");
    println!(
        "| {count} | {status:.0?} | {start:.0?} | {stop:.0?} | {:.1}× | {proven_stop:.0?} | {index} KiB | {} KiB | {} KiB |",
        stop.div_duration_f64(status),
        at_start - index,
        (kib("") - at_start) / ROUNDS,
    );
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
