//! A report as plain text that fits one screen.

use super::Report;
use super::rows::{self, Row};
use crate::loops::wording::user;
use crate::text;

const ITEMS_SHOWN: usize = 3;
const MESSAGE_LINES: usize = 6;
const LINE_BYTES: usize = 100;
const LABEL_WIDTH: usize = 12;

pub fn full(report: &Report) -> String {
    let mut lines = vec![headline(report)];
    lines.extend(report.next_step.iter().map(|step| labelled("Next", step)));
    lines
        .extend(report.task.iter().map(|task| labelled("Task", &text::one_line(task, LINE_BYTES))));
    for row in rows::of(report) {
        lines.push(first_line(&row));
        // One more item takes no more room than saying that there is one.
        let shown = if row.item_count == ITEMS_SHOWN + 1 { row.item_count } else { ITEMS_SHOWN };
        for item in row.items.iter().take(shown) {
            lines.push(labelled(
                "",
                format!("  {}  {}", text::one_line(&item.text, LINE_BYTES), item.note).trim_end(),
            ));
            let rewording = item.rewording.iter().map(|now| text::one_line(now, 2 * LINE_BYTES));
            lines.extend(rewording.map(|now| labelled("", &format!("    → {now}"))));
        }
        if let more @ 1.. = row.item_count.saturating_sub(shown.min(row.items.len())) {
            lines.push(labelled("", &format!("  and {more} more")));
        }
        lines.extend(
            row.output
                .iter()
                .flat_map(|output| quoted(output, usize::MAX))
                .map(|line| labelled("", &line)),
        );
    }
    if let Some(message) = &report.last_message {
        lines.push("The agent's last message, which nothing has verified:".into());
        lines.extend(quoted(message, MESSAGE_LINES));
    }
    lines.join("\n")
}

/// One line for each row.
pub fn short(report: &Report) -> String {
    rows::of(report).iter().map(first_line).collect::<Vec<_>>().join("\n")
}

fn headline(report: &Report) -> String {
    let detail = report.detail.as_ref().map(|detail| format!(": {}", text::one_line(detail, 400)));
    format!(
        "{}Loop \"{}\" {}{}",
        user::lead(report.verdict),
        text::one_line(&report.name, 200),
        report.outcome,
        detail.unwrap_or_default()
    )
}

fn first_line(row: &Row) -> String {
    let subject =
        row.subject.as_ref().map(|subject| format!(": {}", text::one_line(subject, LINE_BYTES)));
    labelled(row.label, &(row.summary.clone() + &subject.unwrap_or_default()))
}

fn labelled(label: &str, line: &str) -> String {
    format!("{label:LABEL_WIDTH$}{line}")
}

/// Each line is marked, so that none can pass for one of ours.
fn quoted(text: &str, most: usize) -> Vec<String> {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let more = (lines.len() > most).then_some("…");
    let shown = lines.into_iter().take(most).chain(more);
    shown
        .map(|line| {
            format!("  │ {}", text::printable(&text::clip(line.trim_end(), 3 * LINE_BYTES)))
        })
        .collect()
}
