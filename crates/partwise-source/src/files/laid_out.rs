//! Files whose records agree on a layout: filters prune by bucket, and groups can stay whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use partwise_query::expr::Expr;
use partwise_query::source::{Offer, Request, Scan, ScanCounts, Source, Splits, Support};
use partwise_query::{Field, PartitionKey, Result, Schema, Value, same_name, text};

use super::chain::Chained;
use super::record::{Record, RecordedKey};
use super::{DataFile, OpenFile};
use crate::Union;

/// The columns that the folders of `file` give it, as its `record` knows them.
pub(super) fn folder_columns(file: &DataFile, record: &Record) -> Vec<(Field, Value)> {
    let column = |(field, value): &(Field, Value)| {
        let is_label = |key: &RecordedKey| key.label.as_ref() == Some(&field.name);
        if record.keys.iter().any(is_label) {
            return None;
        }
        // Among only some of the folders, a text can look like a number.
        let key = record.keys.iter().find(|key| key.column == field.name);
        let typed = key.and_then(|key| {
            let value = match value {
                Value::Null => Value::Null,
                _ => text::parse(&text::to_string(value, field.ty), key.ty)?,
            };
            Some((Field::new(&field.name, key.ty), value))
        });
        Some(typed.unwrap_or_else(|| (field.clone(), value.clone())))
    };
    file.folders.iter().filter_map(column).collect()
}

/// Whether a folder above the layout's own replaces a column that the `record` relies on.
pub(super) fn is_overridden(file: &DataFile, record: &Record) -> bool {
    let outer = &file.folders[..file.folders.len().saturating_sub(record.keys.len())];
    let mut relied_on = record.keys.iter().flat_map(|key| {
        let inputs = key.inputs.iter().map(|input| &input.name);
        inputs.chain([&key.column])
    });
    relied_on.any(|name| (outer.iter()).any(|(field, _)| same_name(&field.name, name)))
}

/// The table of `files`, which uses their layout if all of them record the same one.
pub(super) fn table(files: Vec<OpenFile>) -> Arc<dyn Source> {
    let keys_of = |at: usize| Some(&files[at].record.as_ref()?.keys);
    let has_layout = keys_of(0).is_some() && (1..files.len()).all(|at| keys_of(at) == keys_of(0));
    let union = Chained::new(Union::new(
        files.iter().map(|file| file.source.clone()).collect(),
    ));
    if !has_layout {
        return match &files[..] {
            [only] => only.source.clone(),
            _ => Arc::new(union),
        };
    }
    let recorded = |file: OpenFile| Some((file.source, file.record?));
    Arc::new(LaidOut {
        union,
        files: files.into_iter().filter_map(recorded).collect(),
    })
}

struct LaidOut {
    union: Chained,
    files: Vec<(Arc<dyn Source>, Record)>,
}

impl LaidOut {
    fn keys(&self) -> &[RecordedKey] {
        &self.files[0].1.keys
    }
}

impl RecordedKey {
    /// The key over `table`, unless other parts of the table have changed a type that it reads.
    fn bound_to(&self, table: &Schema) -> Option<PartitionKey> {
        let is_kept = |input: &Field| {
            let found = table.find(&input.name);
            found.is_some_and(|at| table.fields[at].ty == input.ty)
        };
        let key = PartitionKey::parse(&self.text, table).ok();
        key.filter(|_| self.inputs.iter().all(is_kept))
    }

    fn is_aligned_with(&self, table: &Schema, group_keys: &[Expr]) -> bool {
        let column = table.find(&self.column).map(|at| Expr::column(at, self.ty));
        column.is_some_and(|column| group_keys.contains(&column))
            || (self.bound_to(table)).is_some_and(|key| key.is_aligned_with(group_keys))
    }
}

impl Source for LaidOut {
    fn schema(&self) -> Result<Schema> {
        self.union.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let buckets = self.keys().iter().map(|key| {
            key.bound_to(request.schema)?
                .buckets_passing(request.filters)
        });
        let buckets: Vec<_> = buckets.collect();
        let mut scans: Vec<Box<dyn Scan>> = Vec::new();
        for (file, record) in &self.files {
            let is_ruled_out = buckets
                .iter()
                .zip(&record.folders)
                .any(|(passing, folder)| {
                    let own = || folder.rsplit('=').next()?.parse().ok();
                    (passing.as_ref().zip(own()))
                        .is_some_and(|(passing, own)| !passing.contains(&own))
                });
            match is_ruled_out {
                true => scans.push(Box::new(Pruned::new(record, request))),
                false => scans.extend(file.plan(request)?),
            }
        }
        Ok(self.union.join(scans))
    }

    fn aligned_partitions(&self, table: &Schema, group_keys: &[Expr]) -> Vec<Arc<dyn Source>> {
        let levels = (0..self.keys().len())
            .filter(|&level| self.keys()[level].is_aligned_with(table, group_keys));
        let levels: Vec<_> = levels.collect();
        if levels.is_empty() {
            return Vec::new();
        }
        let mut partitions = BTreeMap::<_, Vec<_>>::new();
        for (source, record) in &self.files {
            let folders: Vec<_> = levels.iter().map(|&at| &record.folders[at]).collect();
            partitions.entry(folders).or_default().push(OpenFile {
                source: source.clone(),
                record: Some(record.clone()),
            });
        }
        partitions.into_values().map(self::table).collect()
    }
}

/// A file in a bucket that the filters rule out.
struct Pruned {
    offer: Offer,
    rows: u64,
}

impl Pruned {
    fn new(record: &Record, request: &Request) -> Self {
        Self {
            offer: Offer {
                description: format!("{}, which the filter rules out", record.folders.join("/")),
                filters: vec![Support::Exact; request.filters.len()],
                partials: false,
                size: Some(0),
            },
            rows: record.rows,
        }
    }
}

impl Scan for Pruned {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(std::iter::empty()))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts {
            rows_in_source: Some(self.rows),
            files_skipped: 1,
            ..ScanCounts::zero()
        })
    }
}
