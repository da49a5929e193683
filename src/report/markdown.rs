//! A report for a pull request. All that comes from the session is code, where no markup,
//! link or mention works.

use super::{Report, rows};
use crate::loops::wording::user;
use crate::text;

const ITEMS_SHOWN: usize = 30;

pub fn of(report: &Report) -> String {
    let detail = report.detail.as_ref().map(|detail| format!(": {}", span(detail)));
    let mut lines = vec![
        format!("### {}Loop {}\n", user::lead(report.verdict), span(&report.name)),
        format!("**Outcome:** {}{}\n", report.outcome, detail.unwrap_or_default()),
    ];
    lines.extend(report.task.iter().map(|task| format!("- **Task:** {}", span(task))));
    for row in rows::of(report) {
        let subject = row.subject.as_ref().map(|subject| format!(": {}", span(subject)));
        lines.push(format!("- **{}:** {}{}", row.label, row.summary, subject.unwrap_or_default()));
        let shown = &row.items[..row.items.len().min(ITEMS_SHOWN)];
        lines.extend(shown.iter().map(|item| {
            let rewording = item.rewording.as_deref().map(span).unwrap_or_default();
            format!("  - {} {} {rewording}", span(&item.text), item.note).trim_end().into()
        }));
        if let more @ 1.. = row.item_count.saturating_sub(shown.len()) {
            lines.push(format!("  - and {more} more"));
        }
        lines.extend(row.output.iter().map(|output| block(output, "  ")));
    }
    if let Some(message) = &report.last_message {
        lines.push(format!(
            "\nThe agent's last message, which nothing has verified:\n\n{}",
            block(message, "")
        ));
    }
    lines.join("\n")
}

/// Longer than any run of backticks in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn span(text: &str) -> String {
    let line = text::one_line(text, 400);
    let (fence, pad) =
        (fence(&line, 1), if line.is_empty() || line.contains('`') { " " } else { "" });
    format!("{fence}{pad}{line}{pad}{fence}")
}

fn block(text: &str, indent: &str) -> String {
    let text = text::printable(text);
    let fence = fence(&text, 3);
    let lines = [&*fence].into_iter().chain(text.lines()).chain([&*fence]);
    lines.map(|line| format!("{indent}{line}")).collect::<Vec<_>>().join("\n")
}
