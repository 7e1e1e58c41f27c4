//! One reading of a Parquet file: its splits and its counts.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partwise_query::Result;
use partwise_query::source::{Offer, Piece, Request, Scan, ScanCounts, Split, Splits, Support};

use super::ParquetFile;
use super::group::Group;
use super::prune::{Pruner, intersect};
use super::rows::RowReader;
use super::storage::Storage;
use crate::part::{check_readable, or_error, own_positions};

pub(super) struct ParquetScan<'a> {
    file: &'a ParquetFile,
    request: Request<'a>,
    /// The file's columns to filter or hand over: their positions in the table, and here.
    read: Vec<(usize, usize)>,
    /// The row groups that statistics leave, and which filters each still needs.
    groups: Vec<(usize, Vec<bool>)>,
    offer: Offer,
    rows_scanned: AtomicU64,
    rows_pruned: AtomicU64,
    bytes_read: AtomicU64,
}

impl<'a> ParquetScan<'a> {
    pub(super) fn new(file: &'a ParquetFile, request: &Request<'a>) -> Result<Self> {
        let own = own_positions(request.schema, &file.schema);
        let mut read = Vec::new();
        for position in request.columns_needed(&vec![Support::No; request.filters.len()]) {
            check_readable(&file.place, &request.schema.fields[position])?;
            read.extend(own[position].map(|own| (position, own)));
        }
        let (mut groups, mut size, mut rows_pruned) = (Vec::new(), 0, 0);
        for index in 0..file.groups().len() {
            let group = Group::new(file, index, &read);
            match Pruner::new(request, &group).filters_needed() {
                Some(needed) if group.rows > 0 => {
                    groups.push((index, needed));
                    size += group.size();
                }
                _ => rows_pruned += group.rows as u64,
            }
        }
        let (kept, all) = (groups.len(), file.groups().len());
        Ok(Self {
            file,
            request: *request,
            read,
            groups,
            offer: Offer {
                description: format!("Parquet file {} ({kept} of {all} row groups)", file.place),
                filters: vec![Support::Exact; request.filters.len()],
                partials: false,
                size: Some(size),
            },
            rows_scanned: AtomicU64::new(0),
            rows_pruned: AtomicU64::new(rows_pruned),
            bytes_read: AtomicU64::new(file.footer_bytes),
        })
    }

    /// Runs `work` with the file open, and counts what it reads even if it ends early.
    fn with_storage<T>(&self, work: impl FnOnce(&Storage) -> Result<T>) -> Result<T> {
        let storage = self.file.reopen()?;
        let outcome = work(&storage);
        self.bytes_read.fetch_add(storage.bytes_read(), Relaxed);
        outcome
    }

    fn splits_of<'s>(&'s self, index: usize, needed: &'s [bool]) -> Result<Splits<'s>> {
        let group = Arc::new(Group::new(self.file, index, &self.read));
        // A large group is pruned here, once for all of its splits.
        let (cuts, left) = if group.rows / 2 < self.file.split_rows {
            (Vec::from_iter(iter::once(0..group.rows)), None)
        } else {
            self.with_storage(|storage| {
                let left = Pruner::new(&self.request, &group).rows_left(storage, needed)?;
                Ok((group.cut(storage)?, Some(left)))
            })?
        };
        Ok(Box::new(cuts.into_iter().map(move |rows| {
            Ok(Box::new(ParquetSplit {
                scan: self,
                group: Arc::clone(&group),
                needed,
                left: left.as_ref().map(|left| intersect(left, [&rows])),
                rows,
            }) as Box<dyn Split>)
        })))
    }
}

impl Scan for ParquetScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(self.groups.iter().flat_map(|(index, needed)| {
            or_error(self.splits_of(*index, needed))
        })))
    }

    fn finish(&self) -> Result<ScanCounts> {
        let groups = self.file.groups().iter();
        let rows: u64 = groups.map(|group| group.num_rows() as u64).sum();
        let rows_scanned = self.rows_scanned.load(Relaxed);
        Ok(ScanCounts {
            rows_in_source: Some(rows),
            rows_scanned: Some(rows_scanned),
            bytes_read: Some(self.bytes_read.load(Relaxed)),
            files_read: (rows_scanned > 0 || rows == 0).into(),
            files_skipped: (rows > 0 && self.rows_pruned.load(Relaxed) == rows).into(),
            ..ScanCounts::zero()
        })
    }
}

struct ParquetSplit<'a> {
    scan: &'a ParquetScan<'a>,
    group: Arc<Group<'a>>,
    needed: &'a [bool],
    rows: Range<usize>,
    /// What pruning leaves of `rows`, if that is known already.
    left: Option<Vec<Range<usize>>>,
}

impl Split for ParquetSplit<'_> {
    fn size(&self) -> u64 {
        let size = u128::from(self.group.size());
        let before = |row: usize| (size * row as u128 / self.group.rows as u128) as u64;
        before(self.rows.end) - before(self.rows.start)
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let Self {
            scan,
            group,
            needed,
            rows,
            left,
        } = *self;
        scan.with_storage(|storage| {
            let left = match left {
                Some(left) => left,
                None => Pruner::new(&scan.request, &group).rows_left(storage, needed)?,
            };
            let pruned = rows.len() - left.iter().map(Range::len).sum::<usize>();
            scan.rows_pruned.fetch_add(pruned as u64, Relaxed);
            if left.is_empty() {
                return Ok(());
            }
            // A filter that every row is known to pass needs no column.
            let support = |&needed| if needed { Support::No } else { Support::Exact };
            let wanted = (scan.request).columns_needed(&Vec::from_iter(needed.iter().map(support)));
            let mut reader =
                RowReader::new(group.decoders(&scan.request, storage, &wanted)?, needed);
            let mut scanned = 0;
            let outcome = left.into_iter().try_for_each(|mut rows| {
                while !rows.is_empty() {
                    let (end, batch) = reader.next_batch(rows.clone())?;
                    scanned += end - rows.start;
                    rows.start = end;
                    batch.map_or(Ok(()), |batch| consume(Piece::Rows(batch)))?;
                }
                Ok(())
            });
            scan.rows_scanned.fetch_add(scanned as u64, Relaxed);
            outcome
        })
    }
}
