//! Tells a fault in a query's types from a source's wrong guess at them.

use crate::source::{Push, Request, Source};
use crate::{Error, Result, Schema};

/// Has `source` check the types that it guessed for `columns`, which restarts the query if one
/// was wrong: `code = 'A7'` is no fault when a late row shows that `code` is text.
pub(super) fn settle(source: &dyn Source, schema: &Schema, mut columns: Vec<usize>) -> Result<()> {
    columns.retain(|at| {
        schema
            .fields
            .get(*at)
            .is_some_and(|field| !field.ty.is_text())
    });
    columns.sort_unstable();
    columns.dedup();
    if columns.is_empty() {
        return Ok(());
    }
    let request = Request {
        schema,
        columns: &columns,
        filters: &[],
        aggregation: None,
        push: Push::Columns,
    };
    match source.plan(&request) {
        Ok(scans) => scans.iter().try_for_each(|scan| scan.settle()),
        Err(Error::Restart) => Err(Error::Restart),
        // A source without rows, such as a summary, has no guesses either.
        Err(_) => Ok(()),
    }
}
