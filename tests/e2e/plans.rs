//! A plan, worked through in one context and in one context for each item.

use crate::loops::DONE;
use crate::support::*;

each_release!(
    the_terminal_shows_a_plan_being_worked_through,
    run_fresh_gives_each_item_a_context,
    a_question_in_the_night_waits_until_the_other_items_are_done,
    run_fresh_stays_in_its_worktree_and_stays_fresh_when_it_is_resumed,
);

/// Does the item that it is told of, and claims after each, as an eager model does.
fn with_plan(lab: impl FnOnce(Box<dyn FnMut(&Request) -> Answer + Send>) -> Lab) -> Lab {
    let mut item = String::new();
    let lab = lab(Box::new(move |request| {
        let said = request.said();
        match said.split("Next item of plan.md: ").nth(1).and_then(|rest| rest.lines().next()) {
            Some(next) => {
                item = next.into();
                Answer::bash(&format!(
                    r"echo secret-of-{item}; sed -i 's/. . {item}$/[x] {item}/' plan.md"
                ))
            }
            None => Answer::text(format!("I wrote the {item}.\n{DONE}")),
        }
    }));
    lab.project_file("plan.md", "- [ ] lexer\n- [ ] parser\n- [ ] printer\n");
    lab
}

fn the_terminal_shows_a_plan_being_worked_through(release: Release) {
    let lab = with_plan(|agent| Lab::installed(release, agent));
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist --plan plan.md --check true");
    terminal.wait_for("ended (done) after 3 rounds");
    assert!(terminal.shows("plan 2/3") && terminal.shows("Plan 3/3."), "{}", terminal.screen());
}

fn a_question_in_the_night_waits_until_the_other_items_are_done(release: Release) {
    let lab = Lab::installed(release, |request: &Request| {
        let (said, is_answered) = (request.said(), request.conversation().contains("use LALR"));
        match said.split("Next item of plan.md: ").nth(1).and_then(|rest| rest.lines().next()) {
            Some("parser") if !is_answered => Answer::text("[[LOOP_BLOCKED LL or LALR?]]"),
            Some(item) => {
                Answer::bash(&format!(r"sed -i 's/. . {item}$/[x] {item} - in src/' plan.md"))
            }
            None => Answer::text(format!("I wrote it.\n{DONE}")),
        }
    });
    lab.project_file("plan.md", "- [ ] parser\n- [ ] printer\n");
    let terminal = lab.terminal(&["--allowedTools", "Bash"]);
    terminal.submit("/persist --plan plan.md --away");
    terminal.wait_for("paused (blocked)");
    assert_eq!(read(lab.project().join("plan.md")), "- [ ] parser\n- [x] printer - in src\n");
    assert_contains(lab.last_loop()["detail"].as_str().unwrap(), r#""parser": LL or LALR?"#);
    terminal.submit("use LALR");
    terminal.wait_for("ended (done)");
}

fn run_fresh_gives_each_item_a_context(release: Release) {
    let lab = with_plan(|agent| Lab::new(release, agent));
    let output = lab.run(&["run", "--fresh", "--plan", "plan.md", "--", "--allowedTools", "Bash"]);
    assert_contains(&output.stderr, "ended (done) after 3 rounds");
    assert_eq!(output.success(), "I wrote the printer.\nAll done.\n");
    let last = lab.model.request_saying("Next item of plan.md: printer").conversation();
    assert_contains(&last, "I wrote the lexer.");
    assert_contains(&last, "I wrote the parser.");
    assert_lacks(&last, "secret-of-");
    assert_eq!(lab.model.requests().len(), 6);
}

fn run_fresh_stays_in_its_worktree_and_stays_fresh_when_it_is_resumed(release: Release) {
    let lab = with_plan(|agent| Lab::new(release, agent));
    lab.sh("echo '- [ ] manual' >> plan.md && git add . && git commit -qm plan");
    let flags = ["--", "--allowedTools", "Bash", "--max-budget-usd", "5"];
    let start = ["run", "--fresh", "--plan", "plan.md", "--max", "1"];
    lab.run(&[&start[..], &flags, &["--worktree", "w"]].concat()).failure(3);
    let second = lab.run(&["run", "--resume", "plan.md", "--max", "3"]);
    assert_contains(&second.stderr, "Plan 4/4. The work is in");
    assert_lacks(read(lab.project().join("plan.md")), "[x]");
    let last = lab.model.request_saying("Next item of plan.md: manual").conversation();
    assert_lacks(last, "secret-of-");
}
