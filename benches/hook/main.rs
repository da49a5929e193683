//! `cargo bench --bench hook`: what a call of the hook costs, as a whole process.
//!
//! `BINARY=/path` times another build, such as the one for musl.

#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

mod cases;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use self::cases::Case;
use self::support::{BINARY, Home, Running, answer_line, read, until, write};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hook/programs");

fn main() {
    let runs = std::env::var("RUNS").map_or(300, |runs| runs.parse().unwrap());
    let binary = std::env::var("BINARY").unwrap_or_else(|_| build_as_shipped());
    let mut home = Home::new();
    home.binary = installed(&home, &binary);
    let [empty, measure] = ["empty", "measure"].map(|name| compile(&home, name));
    let mut cases = cases::yardsticks(&home, &empty);
    cases.extend(cases::of(&home.binary));

    // Interleaved and shuffled, so that drift and warm caches fall on every case alike.
    let mut samples = vec![Vec::new(); cases.len()];
    let mut order: Vec<usize> = (0..cases.len()).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for run in 0..runs {
        rng.shuffle(&mut order);
        for &index in order.iter().filter(|&&index| run % cases[index].every == 0) {
            samples[index].push(sample(&measure, &cases[index], run));
        }
    }
    let results: Vec<Sample> = samples.into_iter().map(summarize).collect();

    println!("\n{binary}\n\n| Case | Median | Ratio | To | Peak memory |\n|---|--:|--:|---|--:|");
    for (case, result) in cases.iter().zip(&results) {
        let unit = cases.iter().position(|other| other.name == case.compared_to).unwrap();
        println!(
            "| {} | {:.2} ms | {:.2}× | {} | {:.1} MiB |",
            case.name,
            result.time.as_secs_f64() * 1000.0,
            result.time.div_duration_f64(results[unit].time),
            case.compared_to,
            result.peak_kib as f64 / 1024.0,
        );
    }
    waiting_sleeper(&home);
}

/// Replaces `BINARY`. For a benchmark, cargo adds to it the features that the tests' libraries want.
fn build_as_shipped() -> String {
    let build = Command::new(env!("CARGO")).args(["build", "--release", "--locked"]).status();
    assert!(build.unwrap().success());
    BINARY.into()
}

/// A copy, as `install` makes. The file that a linker has just written maps a tenth more slowly.
fn installed(home: &Home, binary: &str) -> PathBuf {
    let copy = write(home.dir().join("claude-hooks"), std::fs::read(binary).unwrap());
    home.sh(&format!("chmod +x {}", copy.display()));
    copy
}

fn compile(home: &Home, name: &str) -> PathBuf {
    home.sh(&format!("cc -O2 -static -o ~/{name} {PROGRAMS}/{name}.c"));
    home.dir().join(name)
}

#[derive(Clone, Copy)]
struct Sample {
    time: Duration,
    peak_kib: u64,
}

fn sample(measure: &Path, case: &Case, run: usize) -> Sample {
    let input = write(case.home.root().join("input"), (case.prepare)(run));
    let mut command = case.home.command(measure);
    command.args(&case.words).stdin(File::open(input).unwrap()).stdout(Stdio::null());
    let output = command.output().unwrap();
    let figures = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{}: {figures}", case.name);
    let (nanoseconds, kib) = figures.split_once(' ').unwrap();
    Sample {
        time: Duration::from_nanos(nanoseconds.parse().unwrap()),
        peak_kib: kib.parse().unwrap(),
    }
}

/// The median time, and the highest peak.
fn summarize(mut samples: Vec<Sample>) -> Sample {
    samples.sort_by_key(|sample| sample.time);
    let peak_kib = samples.iter().map(|sample| sample.peak_kib).max().unwrap();
    Sample { peak_kib, ..samples[samples.len() / 2] }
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
