//! A misbehaving agent on a failing machine. `SEED` and `NIGHTS` make other runs.

use fastrand::Rng;

use crate::support::*;

/// Five requests.
const BUDGET: &str = "50k";
const MOST_REQUESTS: usize = 5 + 3;

/// Each happens between two requests.
const MISHAPS: [&str; 16] = [
    "true",
    "stray",
    "trap '' TERM",
    "claude-hooks loop cancel >/dev/null 2>&1",
    "claude-hooks loop start other >/dev/null 2>&1",
    "hook() { :; }",
    "rm -rf ~/.local/state/claude-hooks",
    // The record can still be read, but nothing can be added to its history.
    "for h in ~/.local/state/claude-hooks/loops/*/history.jsonl; do ln -sf /dev/full $h; done",
    "crash",
    "leave 'I give up.'",
    "api_error server_error 500",
    "api_error invalid_request 400",
    "date +%N > work; say 'More to do.'",
    "kill -KILL $PPID",
    "kill -KILL $(cat ~/run.pid)",
    "kill -HUP $(cat ~/run.pid)",
];

/// Gives the number of requests.
fn try_seed(seed: u64) -> usize {
    let (home, mut rng) = (Home::new(), Rng::with_seed(seed));
    home.user_config("[loop]\nretry_after = \"1s\"\nretry_for = \"3s\"");
    let mut launch = |number| {
        let steps = (0..3).map(|_| format!("call; {}\n", MISHAPS[rng.usize(..MISHAPS.len())]));
        format!("{number})\n{};;\n", steps.collect::<String>())
    };
    let agent =
        format!("begin\ncase $launch in\n{}{}esac\nwhile :; do call; done", launch(1), launch(2));
    home.stand_in(&agent);
    let check = if rng.bool() { "--check false" } else { "" };
    let away = if rng.u8(..4) > 0 { "--away" } else { "" };
    let line =
        format!("echo $$ > ~/run.pid; exec claude-hooks run go --budget {BUDGET} {check} {away}");
    let run = Running::start(home.command("sh").args(["-c", &line]), "").finish();
    let story = format!("SEED={seed} NIGHTS=1\n{line}\n{agent}\n{}", run.stderr);

    let requests = home.traces("requests").len();
    assert!(requests <= MOST_REQUESTS, "{requests} requests\n{story}");
    assert_eq!(home.leftovers(), [0; 0], "{story}");
    let loops = home.json(&["loop", "status", "--all"]);
    let is_active = |stored: &serde_json::Value| stored["state"] == "active";
    assert!(!loops.as_array().unwrap().iter().any(is_active), "{loops}\n{story}");
    assert_ne!(run.code, Some(0), "{story}");
    requests
}

#[test]
fn no_budget_is_overrun_no_process_is_left_and_no_loop_stays_active() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, nights) = (number("SEED", 1), number("NIGHTS", 10));
    let requests: Vec<usize> = (first..first + nights).map(try_seed).collect();
    println!("requests in each night: {requests:?}");
    assert!(nights == 1 || requests.iter().any(|&count| count > 5), "no night reached its budget");
}
