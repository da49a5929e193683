//! What the agent is told of the plan.

use crate::proof::plan::PlanStanding;
use crate::text;

/// `is_away` if a question would not pause the loop.
pub fn next_item(file: &str, plan: &PlanStanding, is_away: bool) -> String {
    let file = text::one_line(plan.moved_to.as_deref().unwrap_or(file), 200);
    if let Some(problem) = &plan.problem {
        let problem = text::one_line(problem, 300);
        return format!("No item of {file} counts as done until you mend this: {problem}");
    }
    let mut lines = Vec::new();
    match &plan.next {
        Some(next) => {
            lines.push(format!("Next item of {file}: {}", next.title));
            lines.extend((!next.detail.is_empty()).then(|| format!("({})", next.detail)));
            let otherwise = if is_away {
                " If this one needs the user, ask for help: that sets it aside."
            } else {
                ""
            };
            lines.push(format!(
                "Do this item, mark it as done in that file, and end your message. If items are \
                 left, you are then given the next.{otherwise}"
            ));
        }
        None if plan.is_held_up() => {
            lines.push(format!(
                "All that is left of {file} waits for the user, so end your message."
            ));
        }
        None => lines.push(format!("Every item of {file} is ticked.")),
    }
    lines.extend(listing(
        "These items are gone from the plan, or changed past recognition, and are still owed. Put \
         each back in these words, and tick it only if it is done as it is written",
        plan.removed.iter(),
    ));
    lines.extend(listing(
        "These items are set aside for the user, as you asked about them or marked them as blocked \
         or skipped. Leave them, and what depends on them. Tick one, with no such note, only if it \
         is done in full",
        plan.unanswered().map(|entry| &entry.item.title),
    ));
    lines.extend(listing(
        "These items were set aside, and are open again now that the user is back. Once one is \
         done, tick it and remove any note that says otherwise. If it still needs the user, ask",
        plan.answered().map(|entry| &entry.item.title),
    ));
    lines.join("\n")
}

fn listing<'a>(opening: &str, titles: impl Iterator<Item = &'a String>) -> Option<String> {
    let quoted: Vec<_> = titles.map(|title| format!("\"{title}\"")).collect();
    (!quoted.is_empty()).then(|| format!("{opening}: {}", text::clip(&quoted.join(", "), 700)))
}
