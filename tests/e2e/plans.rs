//! A plan, worked through in one context and in one context for each item.

use crate::loops::DONE;
use crate::support::*;

each_release!(the_terminal_shows_a_plan_being_worked_through, run_fresh_gives_each_item_a_context);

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
