//! The page's loops and their reports, in a real browser.

use serde_json::{Value, json};

use crate::page::{ANY_PORT, session_in};
use crate::page_browser::Browser;
use crate::proofs::DONE;
use crate::serve_loops::loop_that_says;
use crate::support::*;

/// Spreads the last loop's history over a night, with these minutes between its entries.
pub fn stretch(home: &Home, minutes: &[i64]) {
    let (log, folder) = (home.loop_log(), home.loop_folder());
    let gaps = || minutes.iter().cycle().take(log.len()).map(|minutes| minutes * 60);
    let mut second = jiff::Timestamp::now().as_second() - gaps().sum::<i64>() - 600;
    let mut times = Vec::new();
    let history = read(folder.join("history.jsonl"));
    let lines = history.lines().zip(gaps()).map(|(line, gap)| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        second += gap;
        entry["at"] = json!(jiff::Timestamp::from_second(second).unwrap());
        times.push(entry["at"].clone());
        // The record knows the history's length.
        format!("{:width$}\n", entry.to_string(), width = line.chars().count())
    });
    write(folder.join("history.jsonl"), lines.collect::<String>());
    let mut record: Value = serde_json::from_str(&read(folder.join("loop.json"))).unwrap();
    (record["started_at"], record["updated_at"]) = (times[0].clone(), times.pop().unwrap());
    write(folder.join("loop.json"), record.to_string());
}

/// One loop that stalled, one that ran out of rounds, and one that is done and has gone.
fn a_night(home: &Home, tmux: &Tmux) -> Vec<Session> {
    let stalled = tmux.channel("docs").looping("/persist translate the guide");
    stalled.spend(84_000);
    stalled.work("Chapter 1 is done.");
    while stalled.stop("Nothing is left to do.").continues() {}
    stretch(home, &[9, 4, 2]);
    stalled.backdate("/status/since", 900);

    let long = home.looping("/persist fix the flaky upload --max 79 --check false");
    long.spend(3_100_000);
    for round in 0..80 {
        long.work(if round % 20 == 19 { DONE } else { "Still looking." });
    }
    stretch(home, &[2, 5, 1, 3]);
    long.kill();

    home.project_file("plan.md", "- [ ] Lexer\n- [ ] Parser\n- [ ] Error messages\n");
    let done = home
        .looping("/persist port the query parser --plan plan.md --check 'test -e src/errors.rs'");
    done.spend(1_240_000);
    let finish = |item: &str, file: &str, lines: u32| {
        home.sh(&format!(
            r"mkdir -p src; seq {lines} > src/{file}; sed -i 's/\[ \] {item}/[x] {item}/' plan.md
            git add -A; GIT_COMMITTER_DATE=$(date -Rd -1hour) git commit -qm 'Port {file}'"
        ));
    };
    finish("Lexer", "lexer.rs", 212);
    done.work("The lexer is ported.");
    done.stop("Thinking.");
    done.fail("overloaded");
    done.wake("the user's loop goes on.");
    finish("Parser", "parser.rs", 486);
    done.work("The parser is ported.");
    finish("Error", "messages.rs", 31);
    done.work(DONE);
    home.sh("seq 97 > src/errors.rs");
    done.work("All three parts are ported, and the check passes.\n[[LOOP_DONE]]");
    stretch(home, &[0, 34, 12, 20, 0, 45, 28, 26, 1, 17, 1]);
    done.kill();

    let asking = session_in(&tmux.channel("api"), "billing-service");
    asking.append_transcript(&answer_line(310_000, "1h", 252));
    asking.prompt("go");
    asking.ask_to_run("terraform apply -auto-approve");
    asking.backdate("/status/since", 252);
    vec![stalled, asking]
}

#[test]
fn the_loops_of_a_night_look_different_and_open_to_their_reports() {
    let home = Home::new();
    let Some(mut browser) = Browser::launch(&home) else { return };
    home.user_config("status.details = true");
    let tmux = Tmux::new(&home, "one");
    let sessions = a_night(&home, &tmux);
    let service = Service::start(&home, &ANY_PORT);
    browser.open(&service.location);
    browser.wait_for_text("#loops", "Proven");
    assert_eq!(browser.texts(".outcome"), json!(["Stalled", "Out of rounds", "Proven"]));
    let shapes = "new Set([...document.querySelectorAll('.head path')].map(it => it.outerHTML))";
    assert_eq!(browser.eval(&format!("{shapes}.size")), 3);

    browser.click("#loops .head");
    for part in [
        "src/parser.rs",
        "Port lexer.rs",
        "3 of 3 done",
        "passed in round 5",
        "failed without the work",
        "All three",
    ] {
        browser.wait_for_text("#loops .report", part);
    }
    browser.assert_fits(&home, "night");
    let cells = "[...document.querySelectorAll('.strip li')].map(cell => \
        [...cell.querySelectorAll('i, svg')].map(it => [...it.classList].at(-1)).join(' '))";
    assert_eq!(
        browser.eval(cells),
        json!(["fail progress", "still", "fail progress wait", "fail progress", "pass progress"])
    );

    browser.click("#results .head");
    browser.click("#waiting button.head");
    browser.wait_for_text("#results .report", "3 rounds in each cell");
    browser.wait_for_text("#waiting .report", "no progress");
    browser.assert_fits(&home, "reports");

    // An open report follows its loop, also to another place in the list.
    sessions[0].prompt("continue");
    sessions[0].work(DONE);
    browser.wait_for_text("#loops li .report", "translate the guide");
    browser.wait_for_text("#loops li .report", "It all works");
    browser.assert_quiet(&service);
}

#[test]
fn hostile_text_stays_text_and_is_shown_only_with_details() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let home = Home::new();
    let tmux = Tmux::new(&home, "one");
    let _session = loop_that_says(&tmux.channel(MARKUP), MARKUP, MARKUP);
    for (has_details, last_words) in [(false, "status.details"), (true, "nothing has verified")] {
        home.user_config(&format!("status.details = {has_details}"));
        let service = Service::start(&home, &ANY_PORT);
        let Some(mut browser) = Browser::launch(&home) else { return };
        browser.open(&service.location);
        browser.wait_for_text(".title", MARKUP);
        browser.click("button.head");
        browser.wait_for_text(".report", last_words);
        browser.assert_fits(&home, &format!("hostile-{has_details}"));
        assert_eq!(browser.texts("img"), json!([]));
        for selector in [".asking", ".report"] {
            let text = browser.texts(selector).to_string();
            assert_eq!(text.contains(MARKUP), has_details, "{text}");
            assert!(!text.contains("null") && !text.contains("undefined"), "{text}");
        }
        browser.assert_quiet(&service);
    }
}
