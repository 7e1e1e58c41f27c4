//! Picks keys worth comparing, from the query and the first rows of its table.

use std::num::NonZeroU32;

use partwise_query::expr::Expr;
use partwise_query::group::Grouper;
use partwise_query::{Batch, Error, PartitionKey, Plan, Result, Type};

use super::Subject;

const MOST_CANDIDATES: usize = 6;
const FIRST_ROWS: usize = 16_384;
/// A column with more values among the first rows is hashed, not given a partition for each.
const FEW_VALUES: usize = 128;

impl Subject<'_> {
    /// The group's own key, then columns of few values, then the column that spreads rows best.
    pub(super) fn candidates(&self) -> Result<Vec<PartitionKey>> {
        let table = self.table();
        let rows = match self.first_rows(self.readable_columns(), FIRST_ROWS) {
            // A fault in a column that the query leaves alone is no reason to stop.
            Err(Error::Input { .. }) => self.first_rows(self.columns_used(), FIRST_ROWS),
            rows => rows,
        };
        let Some(rows) = rows? else {
            return Ok(Vec::new());
        };
        let buckets = NonZeroU32::new(if rows.rows < FIRST_ROWS { 4 } else { 16 });
        let key = |values: &[Expr], is_hashed: bool| {
            let texts = Vec::from_iter(values.iter().map(|value| value.sql(table))).join(", ");
            let buckets = buckets.filter(|_| is_hashed);
            PartitionKey {
                text: buckets.map_or(texts.clone(), |count| format!("hash({texts}, {count})")),
                alias: None,
                values: values.into(),
                buckets,
            }
        };
        let mut keys = Vec::new();
        match self.group_keys() {
            [] => {}
            group_keys @ [one] => keys.push(key(group_keys, distinct(one, &rows)? > FEW_VALUES)),
            group_keys => keys.push(key(group_keys, true)),
        }

        let mut columns = Vec::new();
        for (at, field) in table.fields.iter().enumerate() {
            let column = Expr::column(at, field.ty);
            let value = match field.ty {
                _ if rows.columns[at].is_none() => continue,
                Type::Text | Type::Int | Type::Bool => column,
                ty if ty.is_time() => {
                    let month = format!("date_trunc('month', {})", column.sql(table));
                    keys.push(PartitionKey::parse(&month, table)?);
                    continue;
                }
                _ => continue,
            };
            columns.push((distinct(&value, &rows)?, value));
        }
        // The first rows of a sorted column can all be the same, so one value is a last choice.
        columns.sort_by_key(|(values, _)| (*values == 1, std::cmp::Reverse(*values)));
        let few = columns.iter().filter(|(values, _)| *values <= FEW_VALUES);
        keys.extend(few.map(|(_, column)| key(std::slice::from_ref(column), false)));
        let widest = columns.first().filter(|(values, _)| *values > FEW_VALUES);
        let widest = widest.map(|(_, column)| key(std::slice::from_ref(column), true));

        let mut picked: Vec<PartitionKey> = Vec::new();
        for key in keys {
            if picked.len() < MOST_CANDIDATES - 1 && !picked.contains(&key) {
                picked.push(key);
            }
        }
        picked.extend(widest.filter(|key| !picked.contains(key)));
        Ok(picked)
    }

    /// Up to `most` rows that pass the filter, with the table's columns at `positions`.
    pub(super) fn first_rows(&self, positions: Vec<usize>, most: usize) -> Result<Option<Batch>> {
        if !self.has_rows()? {
            return Ok(None);
        }
        let plan = Plan {
            limit: Some(most as u64),
            ..self.matching_rows(positions.iter().copied())
        };
        let (batches, _) = self.session.engine.collect(&plan, self.progress)?;
        Ok((!batches.is_empty()).then(|| {
            let packed = Batch::concat(&batches);
            let mut columns = vec![None; self.table().fields.len()];
            for (at, column) in positions.into_iter().zip(packed.columns) {
                columns[at] = column;
            }
            Batch {
                rows: packed.rows,
                columns,
            }
        }))
    }
}

fn distinct(value: &Expr, rows: &Batch) -> Result<usize> {
    let values = Batch::new(rows.rows, [value.evaluate(rows)?]);
    Ok(Grouper::new([value.ty]).assign(&values).count)
}
