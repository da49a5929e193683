//! Aligned columns for a terminal.

use unicode_width::UnicodeWidthStr;

const MAX_CELL_BYTES: usize = 200;

/// Every cell becomes one printable line, so callers may pass users' text as it is.
pub fn table<const N: usize>(
    headers: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = std::iter::once(headers.map(String::from))
        .chain(rows)
        .map(|row| row.map(|cell| super::one_line(&cell, MAX_CELL_BYTES)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].width());
        widths.max().unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths);
        let line: String = cells
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)))
            .collect();
        line.trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
