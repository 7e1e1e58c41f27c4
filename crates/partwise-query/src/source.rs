//! What the engine asks of a place that holds data, and what that place answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::aggregate::{Aggregation, Approximation, Partials};
use crate::expr::Expr;
use crate::{Batch, Result, Schema};

/// A table that can be read in splits.
pub trait Source: Send + Sync {
    /// The columns, as far as they are known. After [`Error::Restart`](crate::Error::Restart)
    /// their types may be wider.
    fn schema(&self) -> Result<Schema>;

    /// Says what the source will do of `request`, without reading rows. A table made of unlike
    /// parts gives a scan for each.
    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>>;

    /// What tells a database's table from all others, however its location is spelt. It holds no
    /// password.
    fn identity(&self) -> Option<String> {
        None
    }

    /// Further columns that a query may name, each an expression over those of the schema.
    fn computed_columns(&self) -> Vec<(String, Expr)> {
        Vec::new()
    }

    /// The table in parts that share no group of `group_keys`, which read the columns of `table`.
    /// Empty unless the source knows of such parts.
    fn aligned_partitions(&self, _table: &Schema, _group_keys: &[Expr]) -> Vec<Arc<dyn Source>> {
        Vec::new()
    }
}

/// Rows that a source hands over at a time: a handful of columns stay in the second-level cache.
pub const BATCH_ROWS: usize = 4096;

/// How far work moves to the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Push {
    /// Every row and column leaves the source.
    None,
    /// The source filters.
    Filter,
    /// It also leaves out the columns that the query does not use.
    Columns,
    /// It also aggregates, if it can.
    Aggregate,
    /// It aggregates if it can and expects to hand over fewer values that way.
    #[default]
    Auto,
}

impl Push {
    /// Every degree, by name.
    pub const NAMED: [(&str, Self); 5] = [
        ("none", Self::None),
        ("filter", Self::Filter),
        ("columns", Self::Columns),
        ("aggregate", Self::Aggregate),
        ("auto", Self::Auto),
    ];
}

/// What a query needs of a source. Expressions and batches number columns as `schema` does.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The whole table. A source that is one part of it finds its columns here by name, hands
    /// them over in the type given here, which may be wider than its own, and gives NULL for
    /// those it lacks.
    pub schema: &'a Schema,
    /// The columns that the query uses after filtering, ascending.
    pub columns: &'a [usize],
    /// Conditions that must all hold. Empty at [`Push::None`].
    pub filters: &'a [Expr],
    /// What the query computes from the rows that pass, if it aggregates.
    pub aggregation: Option<&'a Aggregation>,
    /// Below [`Push::Aggregate`], a source that has rows hands over rows.
    pub push: Push,
}

impl Request<'_> {
    /// The columns to hand over, ascending, given what the source does with each filter.
    pub fn columns_needed(&self, support: &[Support]) -> Vec<usize> {
        let mut needed = self.columns.to_vec();
        for (filter, support) in self.filters.iter().zip(support) {
            if *support != Support::Exact {
                needed.extend(filter.columns());
            }
        }
        needed.sort_unstable();
        needed.dedup();
        needed
    }
}

/// What a source does with one filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Support {
    /// Exactly the rows that pass come out.
    Exact,
    /// Some failing rows are left out; the engine still checks the others.
    Inexact,
    /// Nothing.
    No,
}

/// A source's answer to a [`Request`].
#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    /// What is read, in a few words for people, without any password.
    pub description: String,
    /// For each of the request's filters. All are exact if `partials` is set.
    pub filters: Vec<Support>,
    /// Whether splits give [`Piece::Partials`] instead of rows.
    pub partials: bool,
    /// The sum of the splits' [`Split::size`], where known.
    pub size: Option<u64>,
}

/// The splits of a scan, in the table's order. Workers take turns to call `next`.
pub type Splits<'a> = Box<dyn Iterator<Item = Result<Box<dyn Split + 'a>>> + Send + 'a>;

/// One planned reading of a source.
pub trait Scan: Send + Sync {
    /// What this scan does.
    fn offer(&self) -> &Offer;

    /// Lists the splits. They never depend on the number of threads or on the memory limit.
    fn splits(&self) -> Result<Splits<'_>>;

    /// Checks every guess about types and boundaries now, so that no split asks for a restart
    /// later. Called before rows that cannot be taken back are written.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Confirms the guesses that the splits which were read relied on, and counts what was done.
    /// A `LIMIT` may have ended the scan after some first splits, or within one.
    fn finish(&self) -> Result<ScanCounts>;
}

/// A piece of input that one worker reads.
pub trait Split: Send {
    /// About how many bytes of input this is, for progress.
    fn size(&self) -> u64;

    /// Hands the split to `consume` in order, a few thousand rows at a time, and passes on any
    /// error of `consume` unchanged.
    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()>;
}

/// What leaves a source.
#[derive(Debug, Serialize, Deserialize)]
pub enum Piece {
    /// Rows with the columns of [`Request::columns_needed`].
    Rows(Batch),
    /// Partials of the request's aggregation. A key may occur more than once.
    Partials(Partials),
}

impl Piece {
    /// The rows, or the keys of the partials.
    pub fn keys(&self) -> &Batch {
        match self {
            Self::Rows(rows) => rows,
            Self::Partials(partials) => &partials.keys,
        }
    }

    /// The memory held.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.bytes(),
            Self::Partials(partials) => partials.bytes(),
        }
    }
}

/// What a scan did. A figure that the source cannot know is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScanCounts {
    /// Rows that the source holds.
    pub rows_in_source: Option<u64>,
    /// Rows read after pruning.
    pub rows_scanned: Option<u64>,
    /// Rows behind the partials. The engine counts the matches among rows itself.
    pub rows_in_partials: Option<u64>,
    /// Rows passed over because no cell had a value.
    pub blank_rows: u64,
    /// Rows passed over above or below a table.
    pub title_rows: u64,
    /// Files of which rows were read.
    pub files_read: u64,
    /// Files pruned whole.
    pub files_skipped: u64,
    /// Bytes read from storage.
    pub bytes_read: Option<u64>,
    /// Rows that left the source, less those that the engine was given. The two differ where a
    /// driver unpacks what it receives, or drops it.
    pub rows_unseen: i64,
    /// Likewise for values.
    pub values_unseen: i64,
    /// The SQL sent to a database.
    pub statements: Vec<String>,
    /// Aggregates, by position, whose partials the source computed inexactly.
    pub inexact: Vec<(usize, Approximation)>,
}

impl ScanCounts {
    /// The counts of no scans at all, from which a total starts.
    pub fn zero() -> Self {
        Self {
            rows_in_source: Some(0),
            rows_scanned: Some(0),
            bytes_read: Some(0),
            ..Self::default()
        }
    }

    /// Adds another scan's counts. One unknown figure makes the total unknown.
    pub fn add(&mut self, other: Self) {
        let both = |a: Option<u64>, b: Option<u64>| Some(a? + b?);
        self.rows_in_source = both(self.rows_in_source, other.rows_in_source);
        self.rows_scanned = both(self.rows_scanned, other.rows_scanned);
        self.bytes_read = both(self.bytes_read, other.bytes_read);
        self.rows_in_partials = self
            .rows_in_partials
            .into_iter()
            .chain(other.rows_in_partials)
            .reduce(|a, b| a + b);
        self.blank_rows += other.blank_rows;
        self.title_rows += other.title_rows;
        self.files_read += other.files_read;
        self.files_skipped += other.files_skipped;
        self.rows_unseen += other.rows_unseen;
        self.values_unseen += other.values_unseen;
        self.statements.extend(other.statements);
        for (position, how) in other.inexact {
            match self.inexact.iter_mut().find(|(at, _)| *at == position) {
                Some((_, known)) => known.error += &format!("; from another source, {}", how.error),
                None => self.inexact.push((position, how)),
            }
        }
    }
}
