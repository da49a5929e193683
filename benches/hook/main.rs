//! `cargo bench --bench hook`: what a call of the hook costs, as a whole process.

#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

mod cases;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use self::cases::Case;
use self::support::{Home, Running, answer_line, read, until, write};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hook/programs");

fn main() {
    let runs = std::env::var("RUNS").map_or(300, |runs| runs.parse().unwrap());
    let home = Home::new();
    let [empty, peak] = ["empty", "peak"].map(|name| compile(&home, name));
    let cases = cases::all(&home, &empty);

    // Interleaved and shuffled, so that drift and warm caches fall on every case alike.
    let mut times = vec![Vec::new(); cases.len()];
    let mut order: Vec<usize> = (0..cases.len()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for run in 0..runs {
        rng.shuffle(&mut order);
        for &index in order.iter().filter(|&&index| run % cases[index].every == 0) {
            times[index].push(time(&home, &cases[index], run));
        }
    }
    let medians: Vec<Duration> = times.into_iter().map(median).collect();

    println!("| Case | Median | Ratio | To | Peak memory |\n|---|--:|--:|---|--:|");
    for (case, median) in cases.iter().zip(&medians) {
        let unit = cases.iter().position(|other| other.name == case.compared_to).unwrap();
        println!(
            "| {} | {:.2} ms | {:.2}× | {} | {:.1} MiB |",
            case.name,
            median.as_secs_f64() * 1000.0,
            median.div_duration_f64(medians[unit]),
            case.compared_to,
            peak_kib(&home, &peak, case) / 1024.0,
        );
    }
    waiting_sleeper(&home);
}

fn compile(home: &Home, name: &str) -> PathBuf {
    home.sh(&format!("cc -O2 -static -o ~/{name} {PROGRAMS}/{name}.c"));
    home.dir().join(name)
}

/// Gives `command` the case's input, prepared outside the timing.
fn feed(home: &Home, command: &mut Command, case: &Case, run: usize) {
    let input = write(home.root().join("input"), (case.prepare)(run));
    command.stdin(File::open(input).unwrap()).stdout(Stdio::null());
}

fn time(home: &Home, case: &Case, run: usize) -> Duration {
    let mut command = case.home.command(&case.words[0]);
    feed(home, command.args(&case.words[1..]), case, run);
    let started = Instant::now();
    assert!(command.status().unwrap().success(), "{}", case.name);
    started.elapsed()
}

fn peak_kib(home: &Home, peak: &Path, case: &Case) -> f64 {
    let mut command = case.home.command(peak);
    feed(home, command.args(&case.words), case, 0);
    String::from_utf8(command.output().unwrap().stderr).unwrap().parse().unwrap()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn waiting_sleeper(home: &Home) {
    const WATCHED: Duration = Duration::from_secs(10);
    let session = home.session();
    session.append_transcript(&answer_line(50_000, "1h", 0));
    session.stop("idle");
    let event = session.event("Stop", json!({})).to_string();
    let sleeper = Running::start(&mut session.command(&["--sleeper"]), event);
    let task = format!("/proc/{0}/task/{0}", sleeper.pid());
    let status = |field: &str| -> f64 {
        let status = read(format!("{task}/status"));
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    let has_timer = || home.sh(&format!("ls -l {task}/fd/ || true")).contains("timerfd");
    until("the sleeper to wait", || has_timer() && read(format!("{task}/stat")).contains(") S "));
    let before = status("voluntary_ctxt_switches:");
    std::thread::sleep(WATCHED);
    println!(
        "\nA waiting sleeper: {} thread, {} children, {:.1} MiB, {} wake-ups in {WATCHED:?}.",
        status("Threads:"),
        read(format!("{task}/children")).split_whitespace().count(),
        status("VmRSS:") / 1024.0,
        status("voluntary_ctxt_switches:") - before,
    );
}
