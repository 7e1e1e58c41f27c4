//! Text for people, safe to put on a terminal.

use partwise_engine::Receipt;
use partwise_query::text::without_passwords;
use unicode_width::UnicodeWidthStr;

/// `text` on one line, with control characters and changes of writing direction spelt out.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let rearranges = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || rearranges {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// As [`visible`], but line feeds and tabs stay.
pub fn visible_lines(text: &str) -> String {
    let pieces = text.split_inclusive(['\n', '\t']).map(|piece| {
        let body = piece.trim_end_matches(['\n', '\t']);
        visible(body) + &piece[body.len()..]
    });
    pieces.collect()
}

/// An error as it may be shown: [`visible_lines`], with the passwords of URLs hidden.
pub fn harmless(error: &dyn std::fmt::Display) -> String {
    visible_lines(&without_passwords(&error.to_string()))
}

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 row`, `1,200 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number))
}

/// `1234` as `1.2 kB`.
pub(crate) fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.iter().find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// `figure`, after `≈` if it is an estimate.
pub(crate) fn marked(is_estimate: bool, figure: String) -> String {
    if is_estimate {
        format!("≈{figure}")
    } else {
        figure
    }
}

/// `cell`, ending in `…` if it is wider than `width`.
pub(crate) fn cut(cell: &str, width: usize) -> String {
    if cell.width() <= width {
        return cell.into();
    }
    let ends: Vec<_> = cell.char_indices().map(|(end, _)| end).collect();
    let fitting = ends.partition_point(|&end| cell[..end].width() < width);
    format!("{}…", &cell[..ends[fitting.saturating_sub(1)]])
}

/// A line for each of `rows`, in columns: the first to the left, the others to the right.
pub(crate) fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let widest = |at: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(at)?.width()))
            .max()
    };
    let widths: Vec<_> = (0..).map_while(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(at, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                match at {
                    0 => format!("{cell}{padding}"),
                    _ => format!("  {padding}{cell}"),
                }
            });
        cells.collect()
    };
    rows.iter().map(line).collect()
}

/// What a query did, in one line that leaves out what is unknown or unremarkable.
pub fn receipt_line(receipt: &Receipt) -> String {
    let any = |number: u64| Some(number).filter(|&number| number > 0);
    let scanned = receipt
        .rows_scanned
        .map(|scanned| match receipt.rows_in_source {
            Some(held) if held != scanned => {
                format!("{} of {} scanned", thousands(scanned), counted(held, "row"))
            }
            _ => format!("{} scanned", counted(scanned, "row")),
        });
    let matched = receipt
        .rows_matched
        .filter(|&rows| Some(rows) != receipt.rows_scanned);
    let inexact = receipt.approximate.len() as u64;
    let parts = [
        scanned,
        matched.map(|rows| format!("{} matched", thousands(rows))),
        receipt.groups.map(|groups| counted(groups, "group")),
        any(receipt.files_read).map(|files| format!("{} read", counted(files, "file"))),
        any(receipt.files_skipped).map(|files| format!("{} skipped", counted(files, "file"))),
        any(receipt.title_rows).map(|rows| counted(rows, "title row")),
        any(receipt.blank_rows).map(|rows| counted(rows, "blank row")),
        any(receipt.rows_shuffled).map(|rows| format!("{} shuffled", thousands(rows))),
        any(receipt.bytes_spilled).map(|bytes| format!("{} spilled", size(bytes))),
        Some(any(inexact).map_or("exact".into(), |n| counted(n, "approximate column"))),
        Some(format!("{:.3} s", receipt.seconds)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminals_are_given_no_commands() {
        assert_eq!(
            visible("a\x1b[2J\r\n\u{9b}\u{202e}é"),
            r"a\u{1b}[2J\r\n\u{9b}\u{202e}é"
        );
        assert_eq!(visible_lines("a\x07\tb\n\nc"), "a\\u{7}\tb\n\nc");
    }

    #[test]
    fn digits_come_in_threes() {
        assert_eq!(
            [0, 999, 1_002_030].map(thousands),
            ["0", "999", "1,002,030"]
        );
    }
}
