//! A table as the lessons print it.

use std::fmt;

/// Adds a row of anything that displays to a [`Sheet`].
macro_rules! row {
    ($sheet:expr, $($cell:expr),+ $(,)?) => {
        $sheet.push(vec![$($cell.to_string()),+])
    };
}
pub(crate) use row;

/// Displays as a Markdown table that also reads well as plain text.
pub(crate) struct Sheet {
    /// The header comes first.
    rows: Vec<Vec<String>>,
}

impl Sheet {
    pub(crate) fn new<'h>(header: impl IntoIterator<Item = &'h str>) -> Self {
        Self {
            rows: vec![header.into_iter().map(String::from).collect()],
        }
    }

    pub(crate) fn push(&mut self, row: Vec<String>) {
        assert_eq!(
            row.len(),
            self.rows[0].len(),
            "{row:?} does not fit the header"
        );
        self.rows.push(row);
    }

    fn width(&self, column: usize) -> usize {
        let widths = self.rows.iter().map(|row| row[column].chars().count());
        widths.fold(1, usize::max)
    }

    fn has_numbers(&self, column: usize) -> bool {
        let is_number = |cell: &str| cell.trim_end_matches('%').parse::<f64>().is_ok();
        self.rows[1..].iter().any(|row| is_number(&row[column]))
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = (0..self.rows[0].len())
            .map(|column| (self.width(column), self.has_numbers(column)))
            .collect();
        for (position, row) in self.rows.iter().enumerate() {
            for (cell, &(width, has_numbers)) in row.iter().zip(&columns) {
                match has_numbers {
                    true => write!(f, "| {cell:>width$} ")?,
                    false => write!(f, "| {cell:<width$} ")?,
                }
            }
            writeln!(f, "|")?;
            if position == 0 {
                for &(width, has_numbers) in &columns {
                    let end = if has_numbers { ':' } else { '-' };
                    write!(f, "|-{}{end}", "-".repeat(width))?;
                }
                writeln!(f, "|")?;
            }
        }
        Ok(())
    }
}

/// `number` to so many decimals, or a dash if there is none.
pub(crate) fn fixed(number: impl Into<Option<f64>>, decimals: usize) -> String {
    (number.into()).map_or("-".into(), |number| format!("{number:.decimals$}"))
}

pub(crate) fn percent(share: f64, decimals: usize) -> String {
    fixed(100.0 * share, decimals) + "%"
}

pub(crate) fn yes_or_no(holds: bool) -> &'static str {
    if holds { "yes" } else { "no" }
}

pub(crate) fn list<T: ToString>(items: &[T]) -> String {
    let items: Vec<_> = items.iter().map(T::to_string).collect();
    items.join(", ")
}
