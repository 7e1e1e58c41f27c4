//! An explanation for a terminal.

use std::fmt::{self, Formatter};

use unicode_width::UnicodeWidthStr;

use super::Explanation;
use super::document::{Block, Table};
use crate::message::{aligned, cut, visible};

const MOST_LISTED: usize = 12;
const LINE_WIDTH: usize = 100;
const WIDEST_NAME: usize = 48;
const BAR_WIDTH: f64 = 30.0;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verdict = [
            Block::Heading("Verdict".into()),
            Block::Paragraph(self.verdict.clone()),
        ];
        for (position, block) in self.blocks(MOST_LISTED).iter().chain(&verdict).enumerate() {
            match block {
                Block::Heading(text) if position == 0 => writeln!(f, "{}", visible(text))?,
                Block::Heading(text) => writeln!(f, "\n{}", visible(text))?,
                Block::Paragraph(text) => write_wrapped(f, " ", text)?,
                Block::Terms(terms) => {
                    let width = terms.iter().map(|(term, _)| term.len()).max().unwrap_or(0);
                    for (term, text) in terms {
                        write_wrapped(f, &format!("  {term:width$} "), text)?;
                    }
                }
                Block::Table(table) => write_table(f, table)?,
                Block::Chart(_) => {}
            }
        }
        Ok(())
    }
}

/// Writes `text` after `opening`, and indents its further lines as far.
fn write_wrapped(f: &mut Formatter, opening: &str, text: &str) -> fmt::Result {
    let mut line = opening.to_owned();
    for word in visible(text).split(' ') {
        if line.len() > opening.len() && line.width() + word.width() >= LINE_WIDTH {
            writeln!(f, "{line}")?;
            line = " ".repeat(opening.len());
        }
        line.extend([" ", word]);
    }
    writeln!(f, "{line}")
}

fn write_table(f: &mut Formatter, table: &Table) -> fmt::Result {
    let shown = |cell: &str| cut(&visible(cell), WIDEST_NAME);
    let header: Vec<_> = table.header.iter().map(|title| shown(title)).collect();
    let rows = table
        .rows
        .iter()
        .map(|row| row.iter().map(|cell| shown(cell)).collect());
    let rows: Vec<Vec<_>> = std::iter::once(header).chain(rows).collect();

    let bars = table
        .bars
        .iter()
        .map(|length| "█".repeat((length * BAR_WIDTH).ceil() as usize));
    let mut bars = std::iter::once(String::new()).chain(bars);
    for row in aligned(&rows) {
        let line = format!("  {row}  {}", bars.next().unwrap_or_default());
        writeln!(f, "{}", line.trim_end())?;
    }
    Ok(())
}
