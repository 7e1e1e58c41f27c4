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
    /// As in [`ScanCounts`].
    rows_unseen: i64,
    values_unseen: i64,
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
        self.rows_selected += rows.rows as u64;
        self.unseen(rows.rows as i64, rows.present().count());
        self.unseen(-(handed_over.rows as i64), handed_over.present().count());
    }

    /// Counts `rows` of `width` values that the engine does not count as they are.
    pub(super) fn unseen(&mut self, rows: i64, width: usize) {
        self.rows_unseen += rows;
        self.values_unseen += rows * width as i64;
    }

    /// `rows_in_source` is known where it was counted, or where every row was selected.
    pub(super) fn counts(&self, rows_in_source: Option<u64>) -> ScanCounts {
        ScanCounts {
            rows_in_source,
            // How many rows a database visits to select some is its own affair.
            rows_scanned: rows_in_source.filter(|&rows| rows == self.rows_selected),
            rows_in_partials: Some(self.rows_in_partials),
            rows_unseen: self.rows_unseen,
            values_unseen: self.values_unseen,
            statements: self.statements.clone(),
            ..ScanCounts::default()
        }
    }
}
