//! What a scan has asked of its database and received, for the receipt.

use partwise_query::Batch;
use partwise_query::source::ScanCounts;

#[derive(Default)]
pub(super) struct Ledger {
    statements: Vec<String>,
    /// Splits that were read to their end.
    pub(super) splits_read: u64,
    /// Rows that passed the `WHERE` clause, whether they left as rows or within partials.
    pub(super) rows_selected: u64,
    pub(super) rows_in_partials: u64,
    received: Transfer,
    handed_over: Transfer,
}

#[derive(Clone, Copy, Default)]
struct Transfer {
    rows: i64,
    values: i64,
}

impl Transfer {
    fn plus(self, rows: usize, width: usize) -> Self {
        Self {
            rows: self.rows + rows as i64,
            values: self.values + (rows * width) as i64,
        }
    }
}

impl Ledger {
    pub(super) fn sent(&mut self, statement: &impl ToString) {
        let statement = statement.to_string();
        if !self.statements.contains(&statement) {
            self.statements.push(statement);
        }
    }

    /// Counts selected `rows` that left the database, and what the engine gets for them.
    pub(super) fn fetched(&mut self, rows: &Batch, handed_over: &Batch) {
        self.received(rows.rows, rows.present().count());
        self.rows_selected += rows.rows as u64;
        self.handed_over(handed_over.rows, handed_over.present().count());
    }

    /// Counts `rows` of `width` values that left the database.
    pub(super) fn received(&mut self, rows: usize, width: usize) {
        self.received = self.received.plus(rows, width);
    }

    /// Counts `rows` of `width` values that the engine gets, and counts too.
    pub(super) fn handed_over(&mut self, rows: usize, width: usize) {
        self.handed_over = self.handed_over.plus(rows, width);
    }

    /// What the next attempt's receipt must say of this one.
    pub(super) fn abandoned(&self) -> Self {
        Self {
            statements: self.statements.clone(),
            received: self.received,
            ..Self::default()
        }
    }

    /// `rows_in_source` is known where it was counted, or where every row was selected.
    pub(super) fn counts(&self, rows_in_source: Option<u64>) -> ScanCounts {
        ScanCounts {
            rows_in_source,
            // How many rows a database visits to select some is its own affair.
            rows_scanned: rows_in_source.filter(|&rows| rows == self.rows_selected),
            rows_in_partials: Some(self.rows_in_partials),
            rows_unseen: self.received.rows - self.handed_over.rows,
            values_unseen: self.received.values - self.handed_over.values,
            statements: self.statements.clone(),
            ..ScanCounts::default()
        }
    }
}
