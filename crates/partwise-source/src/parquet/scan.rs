//! One reading of a Parquet file: its splits and its counts.

use std::sync::atomic::{AtomicU64, Ordering};

use partwise_query::Result;
use partwise_query::source::{Offer, Piece, Request, Scan, ScanCounts, Split, Splits, Support};

use super::ParquetFile;
use super::arrow::ArrowDecoder;
use super::rows::{RowReader, Stored};
use crate::part::{check_readable, own_positions};

pub(super) struct ParquetScan<'a> {
    file: &'a ParquetFile,
    request: Request<'a>,
    /// The file's columns to filter or hand over: their positions in the request, and here.
    read: Vec<(usize, usize)>,
    offer: Offer,
    rows_scanned: AtomicU64,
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
        let mut scan = Self {
            file,
            request: *request,
            read,
            offer: Offer {
                description: format!("Parquet file {}", file.place),
                filters: vec![Support::Exact; request.filters.len()],
                partials: false,
                size: None,
            },
            rows_scanned: AtomicU64::new(0),
            bytes_read: AtomicU64::new(file.footer_bytes),
        };
        scan.offer.size = Some((0..file.groups().len()).map(|at| scan.size(at)).sum());
        Ok(scan)
    }

    fn size(&self, group: usize) -> u64 {
        let group = &self.file.groups()[group];
        let chunks = (self.read.iter()).map(|&(_, own)| group.column(self.file.leaves[own]));
        1 + chunks.map(|chunk| chunk.byte_range().1).sum::<u64>()
    }
}

impl Scan for ParquetScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new((0..self.file.groups().len()).map(|group| {
            Ok(Box::new(ParquetSplit { scan: self, group }) as Box<dyn Split>)
        })))
    }

    fn finish(&self) -> Result<ScanCounts> {
        let groups = self.file.groups().iter();
        Ok(ScanCounts {
            rows_in_source: Some(groups.map(|group| group.num_rows() as u64).sum()),
            rows_scanned: Some(self.rows_scanned.load(Ordering::Relaxed)),
            bytes_read: Some(self.bytes_read.load(Ordering::Relaxed)),
            files_read: 1,
            ..ScanCounts::zero()
        })
    }
}

struct ParquetSplit<'a> {
    scan: &'a ParquetScan<'a>,
    group: usize,
}

impl Split for ParquetSplit<'_> {
    fn size(&self) -> u64 {
        self.scan.size(self.group)
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let (scan, file) = (self.scan, self.scan.file);
        let storage = file.reopen()?;
        let mut reader = RowReader {
            place: &file.place,
            request: &scan.request,
            columns: scan.request.schema.fields.iter().map(|_| None).collect(),
        };
        for &(position, own) in &scan.read {
            let decoder = ArrowDecoder::new(file, storage.clone(), self.group, file.leaves[own]);
            reader.columns[position] = Some(Stored {
                decoder: Box::new(decoder),
                ty: file.schema.fields[own].ty,
            });
        }
        let mut rows = 0..file.groups()[self.group].num_rows() as usize;
        (scan.rows_scanned).fetch_add(rows.len() as u64, Ordering::Relaxed);
        while !rows.is_empty() {
            let (end, batch) = reader.next_batch(rows.clone())?;
            rows.start = end;
            if let Some(batch) = batch {
                consume(Piece::Rows(batch))?;
            }
        }
        (scan.bytes_read).fetch_add(storage.bytes_read(), Ordering::Relaxed);
        Ok(())
    }
}
