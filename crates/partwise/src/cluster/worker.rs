//! The tasks.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use partwise_engine::Progress;
use partwise_query::aggregate::Partials;
use partwise_query::source::{Piece, Source};
use partwise_query::sync::{lock, unlocked};
use partwise_query::{
    Batch, Column, Error, Field, Input, Plan, Result, Routing, Schema, Type, stable_row_hashes,
};
use partwise_source::{Memory, Union, unite};
use rayon::prelude::*;
use serde_bytes::Bytes;

use super::division::numbered;
use super::report::Report;
use super::wire::{Contents, Output, Share, Work, decode, encode, stack, unpack};
use super::{Parcel, inbox};
use crate::Session;
use crate::restart::MOST_RESTARTS;

/// Schedulers hold several parcels in one buffer, whose size is limited.
const PARCEL_BYTES: usize = 16 << 20;

/// For each bucket, its encoded pieces.
type Sent = Vec<Vec<Vec<u8>>>;

impl Session {
    /// Does a job's first step, whose [`code`](super::Step::code) is given, for one of its splits.
    ///
    /// # Errors
    /// If the driver is of another release, or `progress` is cancelled. Faults of the query and
    /// its input go to the driver, in the parcels.
    pub fn reduce_split(
        &self,
        code: &[u8],
        split: &[u8],
        progress: &Progress,
    ) -> Result<Vec<Parcel>> {
        let work = Work::from_code(code)?;
        let Share { task, portions } = decode(split)?;
        let (mut report, options) = (work.report(task), &self.options.source);
        let opened: Vec<_> =
            (self.engine).install(|| portions.par_iter().map(|one| one.open(options)).collect());
        let sent = opened
            .into_iter()
            .collect::<Result<Vec<_>>>()
            .and_then(|opened| {
                let sources = opened.iter().map(|portion| portion.source.clone());
                let sent =
                    self.read_files(&work, Union::new(sources.collect()), &mut report, progress);
                report.findings = opened.iter().map(|portion| portion.finding()).collect();
                sent
            });
        work.pack(sent, report, Vec::new())
    }

    /// As [`Session::reduce_split`], for some `batches` of a table that the scheduler holds.
    /// The numbers of a job's tasks differ, and ascend in the table's order.
    ///
    /// # Errors
    /// As [`Session::reduce_split`].
    pub fn reduce_batches(
        &self,
        code: &[u8],
        task: u64,
        schema: &arrow_schema::Schema,
        batches: Vec<RecordBatch>,
        progress: &Progress,
    ) -> Result<Vec<Parcel>> {
        let work = Work::from_code(code)?;
        let mut report = work.report(task);
        let input = Input::Table(
            Arc::new(Memory::from_arrow(schema, batches)),
            work.input.clone(),
        );
        let sent = self.perform(&work, input, &mut report, progress);
        work.pack(sent, report, Vec::new())
    }

    /// Does a later step for one bucket, given each of its `parcels` once, in any order.
    ///
    /// # Errors
    /// As [`Session::reduce_split`].
    pub fn merge_bucket(
        &self,
        code: &[u8],
        bucket: u32,
        parcels: &[&[u8]],
        progress: &Progress,
    ) -> Result<Vec<Parcel>> {
        let work = Work::from_code(code)?;
        let mut report = work.report(bucket.into());
        let (earlier, pieces) = unpack(parcels.iter().copied())?;
        let input = inbox::input(work.input.clone(), &pieces);
        let sent = self.perform(&work, input, &mut report, progress);
        work.pack(sent, report, earlier)
    }

    /// Reads again while the files can correct their guesses without changing the job's types.
    fn read_files(
        &self,
        work: &Work,
        files: Union,
        report: &mut Report,
        progress: &Progress,
    ) -> Result<Sent> {
        let files: Arc<dyn Source> = Arc::new(files);

        let types = |schema: &Schema| Vec::from_iter(schema.fields.iter().map(|field| field.ty));
        for _ in 0..MOST_RESTARTS {
            let input = Input::Table(files.clone(), work.input.clone());
            match self.perform(work, input, report, progress) {
                Err(Error::Restart)
                    if types(&unite([&work.input, &files.schema()?])) == types(&work.input) => {}
                outcome => return outcome,
            }
        }
        Err(Error::Restart)
    }

    fn perform(
        &self,
        work: &Work,
        input: Input,
        report: &mut Report,
        progress: &Progress,
    ) -> Result<Sent> {
        let plan = stack(input, &work.levels);
        let most_bytes = match work.output {
            Output::Partials { buckets } => {
                return self.deal_partials(&plan, buckets, report, progress);
            }
            Output::Rows { most_bytes } => most_bytes,
            Output::Arrow => usize::MAX,
        };
        let (batches, receipt) = self.engine.collect(&plan, progress)?;
        report.receipt = receipt;
        report.rows_sent = vec![batches.iter().map(|batch| batch.rows as u64).sum()];
        let (mut pieces, mut rows, mut bytes) = (Vec::new(), 0, 0);
        for batch in batches {
            let first_row = rows;
            rows += batch.rows;
            pieces.push(match work.output {
                Output::Arrow => to_ipc(batch, &plan.schema, report.task, first_row)?,
                _ => encode(&Piece::Rows(batch))?,
            });
            bytes += pieces.last().map_or(0, Vec::len);
            if bytes > most_bytes {
                report.is_withheld = true;
                return Ok(Vec::new());
            }
        }
        Ok(vec![pieces])
    }

    fn deal_partials(
        &self,
        plan: &Plan,
        buckets: u32,
        report: &mut Report,
        progress: &Progress,
    ) -> Result<Sent> {
        let keys = plan
            .aggregation
            .iter()
            .flat_map(|aggregation| &aggregation.keys);
        let key_types: Vec<_> = keys.map(|key| key.ty).collect();
        let buckets = buckets as usize;
        let dealt = Mutex::new((vec![Vec::new(); buckets], vec![0; buckets]));
        let deal = |partials: Partials| {
            // The values of a median or a distinct count follow the group's keys and are left out,
            // so that they meet in the group's bucket.
            let keys = partials.keys.present().zip(key_types.iter().copied());
            let routing = Routing::by_hash(&stable_row_hashes(keys, partials.keys.rows), buckets);
            for (bucket, share) in partials.deal(&routing).into_iter().enumerate() {
                if let rows @ 1.. = share.keys.rows as u64 {
                    let piece = encode(&Piece::Partials(share))?;
                    let (sent, rows_sent) = &mut *lock(&dealt);
                    sent[bucket].push(piece);
                    rows_sent[bucket] += rows;
                }
            }
            Ok(())
        };
        report.receipt = self.engine.reduce(plan, deal, progress)?;
        let sent;
        (sent, report.rows_sent) = unlocked(dealt);
        Ok(sent)
    }
}

/// The columns of [`Output::Arrow`].
pub(super) fn arrow_columns(schema: &Schema) -> Schema {
    let mut columns = numbered(schema);
    (columns.fields).extend(["task", "row"].map(|name| Field::new(name, Type::Int)));
    columns
}

fn to_ipc(mut batch: Batch, schema: &Schema, task: u64, first_row: usize) -> Result<Vec<u8>> {
    let rows = (first_row..first_row + batch.rows).map(|row| row as i64);
    let tasks = vec![task as i64; batch.rows];
    (batch.columns).extend([Column::Int(tasks.into()), Column::Int(rows.collect())].map(Some));
    let batch = batch.to_arrow(&arrow_columns(schema))?;
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(&batch)?;
    Ok(writer.into_inner()?)
}

impl Work {
    fn report(&self, task: u64) -> Report {
        Report {
            step: self.step,
            task,
            ..Report::default()
        }
    }

    /// Bucket 0 always gets a parcel, with the task's report and the `earlier` ones that it got.
    fn pack(
        &self,
        sent: Result<Sent>,
        mut report: Report,
        mut earlier: Vec<Report>,
    ) -> Result<Vec<Parcel>> {
        let sent = match sent {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            sent => sent.map_err(|error| report.fault = Some(error.into())),
        };
        let (task, sent) = (report.task, sent.unwrap_or_default());
        earlier.push(report);
        if let Output::Arrow = self.output {
            // No driver is waiting for these.
            if let Some(fault) = earlier.into_iter().find_map(|report| report.fault) {
                return Err(fault.into());
            }
            let streams = sent.into_iter().flatten();
            return Ok(streams.map(|bytes| Parcel { bucket: 0, bytes }).collect());
        }
        let mut parcels = Vec::new();
        let mut post = |bucket, reports, pieces: &[Vec<u8>]| {
            let contents = Contents {
                origin: (task, parcels.len()),
                reports,
                pieces: pieces.iter().map(|piece| Bytes::new(piece)).collect(),
            };
            encode(&contents).map(|bytes| parcels.push(Parcel { bucket, bytes }))
        };
        post(0, earlier, &[])?;
        for (bucket, pieces) in (0..).zip(sent) {
            let (mut start, mut bytes) = (0, 0);
            for (end, piece) in (1..).zip(&pieces) {
                bytes += piece.len();
                if bytes >= PARCEL_BYTES || end == pieces.len() {
                    post(bucket, Vec::new(), &pieces[start..end])?;
                    (start, bytes) = (end, 0);
                }
            }
        }
        Ok(parcels)
    }
}
