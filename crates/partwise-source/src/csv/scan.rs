//! One reading of a file: what is wanted of it, and what to do when a guess fails.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use partwise_csv::{ColumnBuilder, Error as CsvError, Guess};
use partwise_query::source::{Offer, Request, Scan, ScanCounts, Source, Splits, Support};
use partwise_query::sync::lock;
use partwise_query::{Batch, Column, Error, Result, Schema, Value};

use super::portion::Mark;
use super::survey::Wanted;
use super::{CsvFile, Known, columns, splits};
use crate::part::{blame, check_readable, positions_in};

pub(super) struct CsvScan<'a> {
    pub(super) file: &'a CsvFile,
    offer: Offer,
    request: Request<'a>,
    table: &'a Schema,
    /// The needed columns that the file has, and their positions in the table.
    wanted: Vec<Wanted>,
    present: Vec<usize>,
    /// The positions in the table of those that it lacks.
    absent: Vec<usize>,
    /// For each of `wanted`, once a split has asked.
    guesses: OnceLock<Vec<Guess>>,
    /// Set when this scan cannot go on: with the file's fault, or without one to restart.
    ended: OnceLock<Option<Arc<CsvError>>>,
    tally: Mutex<Tally>,
}

/// What the splits have read.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) rows: u64,
    pub(super) blank_rows: u64,
    pub(super) repeated_headers: u64,
    pub(super) lines: u64,
    pub(super) bytes: u64,
    /// Of the text, for each split that gave rows or ended. An unfinished one ends at `u64::MAX`.
    pub(super) ranges: Vec<(usize, Range<u64>)>,
    /// How many splits there are, once that is known.
    pub(super) splits: Option<usize>,

    /// The last split with rows, and the column in which its last row says `Total`, if it does.
    pub(super) last_row: Option<(usize, Option<usize>)>,
}

impl<'a> CsvScan<'a> {
    pub(super) fn new(file: &'a CsvFile, request: &Request<'a>) -> Result<Self> {
        let table = request.schema;
        let filters = vec![Support::No; request.filters.len()];
        let mut own = vec![None; table.fields.len()];
        for (at, position) in positions_in(table, &file.schema()?).into_iter().enumerate() {
            position.inspect(|&position| own[position] = Some(at));
        }
        let (mut wanted, mut present, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for position in request.columns_needed(&filters) {
            let field = &table.fields[position];
            check_readable(&file.input.name, field)?;
            if let Some(at) = own[position] {
                wanted.push((at, columns::csv_type(field.ty)));
                present.push(position);
            } else {
                absent.push(position);
            }
        }
        let size = match file.input.is_plain() {
            true => file.range.end - file.range.start,
            false => file.input.length,
        };
        Ok(Self {
            file,
            offer: Offer {
                description: format!("CSV file {}", file.input.name),
                filters,
                partials: false,
                size: Some(size),
            },
            request: *request,
            table,
            wanted,
            present,
            absent,
            guesses: OnceLock::new(),
            ended: OnceLock::new(),
            tally: Mutex::default(),
        })
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(&self.tally)
    }

    /// A builder for each wanted column.
    pub(super) fn builders(&self) -> Result<Vec<ColumnBuilder>> {
        self.check_going()?;
        if self.guesses.get().is_none() {
            self.choose_guesses()?;
        }
        Ok(self.chosen().iter().map(Guess::builder).collect())
    }

    fn chosen(&self) -> &[Guess] {
        self.guesses.get().map_or(&[], Vec::as_slice)
    }

    /// Reads on while a column can be read in two ways.
    fn choose_guesses(&self) -> Result<()> {
        let mut known = self.file.known();
        self.check_going()?;
        let settled = |_, guesses: &[Guess]| !guesses.iter().any(Guess::is_open);
        if !settled(0, &known.guesses(&self.wanted)) {
            let surveyed = self.file.survey(&mut known, &self.wanted, settled);
            surveyed.map_err(|fault| self.end(Some(fault)))?;
        }
        let guesses = known.guesses(&self.wanted);
        let fits = |(guess, &position): (&Guess, &usize)| {
            let wanted = self.table.fields[position].ty;
            columns::query_type(guess.data_type()).widen(wanted) == Some(wanted)
        };
        if !guesses.iter().zip(&self.present).all(fits) {
            known.keep(&self.wanted, guesses);
            return Err(self.end(None));
        }
        self.guesses.get_or_init(|| guesses);
        Ok(())
    }

    /// The `rows` that `builders` have collected, as the table wants them.
    pub(super) fn batch(&self, builders: &mut [ColumnBuilder], rows: usize) -> Result<Batch> {
        let fields = &self.table.fields;
        let mut columns = vec![None; fields.len()];
        for ((builder, guess), &position) in
            builders.iter_mut().zip(self.chosen()).zip(&self.present)
        {
            let (own, field) = (columns::query_type(guess.data_type()), &fields[position]);
            let mut column = columns::wrap(builder.take(), rows);
            if own != field.ty {
                column = (column.widen_to(own, field.ty))
                    .map_err(|cause| blame(&self.file.input.name, field, cause))?;
            }
            columns[position] = Some(column);
        }
        for &position in &self.absent {
            columns[position] = Some(Column::repeat(fields[position].ty, &Value::Null, rows));
        }
        Ok(Batch { rows, columns })
    }

    /// What to make of `trouble` met before `offset`, where the guesses may be to blame.
    pub(super) fn recover(&self, trouble: CsvError, offset: u64) -> Error {
        if let CsvError::Io(cause) = trouble {
            return self.file.fault(cause);
        }
        self.correct(&mut self.file.known(), offset)
    }

    /// The first time this reads only up to `offset`, which mostly suffices; then it reads all, so
    /// that the same columns never cause a third restart.
    fn correct(&self, known: &mut Known, offset: u64) -> Error {
        if let Err(ended) = self.check_going() {
            return ended;
        }
        let until = if std::mem::replace(&mut known.surveyed, true) {
            u64::MAX
        } else {
            offset
        };
        let surveyed = self.file.survey(known, &self.wanted, |at, _| at >= until);
        self.end(surveyed.err())
    }

    /// Passes on the `error` that a split's rows caused, unless the split did not start at `start`.
    pub(super) fn blame(&self, error: Error, number: usize, start: u64) -> Error {
        let mut known = self.file.known();
        if number >= known.starts.len()
            && let Err(fault) = self
                .file
                .walk(&mut known, |at, _| Ok(at >= self.file.cut(number)))
        {
            return self.end(Some(fault));
        }
        match known.starts.get(number) == Some(&start) {
            true => error,
            false => self.end(None),
        }
    }

    /// Fails if a last row with `Total` in column `label` would vanish into the other rows' sums,
    /// here or wherever the rows go.
    fn refuse_total(&self, label: usize) -> Result<()> {
        let file = self.file;
        if !file.minds_totals {
            return Ok(());
        }
        let mut wanted = self.wanted.iter().zip(&self.present);
        if let Some((_, position)) = wanted.find(|((own, _), _)| *own == label) {
            let keys = self.request.aggregation.iter().flat_map(|it| &it.keys);
            let mut telling = keys.chain(self.request.filters);
            if telling.any(|expression| expression.columns().contains(position)) {
                return Ok(());
            }
        }
        let text =
            (file.input.text(file.layout.data_start())).map_err(|cause| file.fault(cause))?;
        (file.layout.refuse_total(text)).map_err(|cause| file.fault(cause))
    }

    /// Ends the scan, so that every split gives the same error from now on.
    fn end(&self, fault: Option<CsvError>) -> Error {
        self.error_of(self.ended.get_or_init(|| fault.map(Arc::new)))
    }

    fn check_going(&self) -> Result<()> {
        self.ended
            .get()
            .map_or(Ok(()), |end| Err(self.error_of(end)))
    }

    fn error_of(&self, end: &Option<Arc<CsvError>>) -> Error {
        end.clone()
            .map_or(Error::Restart, |fault| self.file.fault(fault))
    }
}

impl Scan for CsvScan<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        splits::list(self)
    }

    fn settle(&self) -> Result<()> {
        let mut builders = self.builders()?;
        let mut known = self.file.known();
        // Parsing is quicker than surveying, and nearly always finds nothing.
        let parsed = self.file.walk(&mut known, |_, block| {
            for builder in &mut builders {
                builder.append(block)?;
                builder.take();
            }
            Ok(false)
        });
        parsed
            .map(drop)
            .map_err(|_| self.correct(&mut known, u64::MAX))
    }

    fn finish(&self) -> Result<ScanCounts> {
        self.check_going()?;
        let mut tally = std::mem::take(&mut *self.tally());
        tally.ranges.sort_unstable_by_key(|(number, _)| *number);
        let ended = |range: &Range<u64>| range.end != u64::MAX;
        let misses = |[(a, before), (b, after)]: &[(usize, Range<u64>); 2]| {
            a + 1 == *b && ended(before) && before.end != after.start
        };
        if tally.ranges.array_windows().any(misses) {
            return Err(self.correct(&mut self.file.known(), u64::MAX));
        }
        let whole = tally.splits == Some(tally.ranges.len())
            && tally.ranges.iter().all(|(_, range)| ended(range));
        let (file, layout) = (self.file, &self.file.layout);
        if whole && file.input.is_extensible() {
            file.known().end = tally.ranges.last().map(|(_, last)| Mark {
                offset: last.end,
                lines: tally.lines,
            });
        }
        let from_top = u64::from(file.range.start == layout.data_start());
        if let Some((_, Some(label))) = tally.last_row
            && whole
            && file.has_read_last_row()
        {
            self.refuse_total(label)?;
        }
        let top_bytes = from_top * u64::from(file.input.is_plain()) * layout.data_start();
        Ok(ScanCounts {
            rows_in_source: whole.then_some(tally.rows),
            rows_scanned: Some(tally.rows),
            blank_rows: tally.blank_rows + from_top * layout.blank_rows(),
            title_rows: from_top * layout.title_rows()
                + tally.repeated_headers
                + file.input.footer.map_or(0, |it| it.lines),
            files_read: u64::from(whole || !tally.ranges.is_empty()),
            bytes_read: Some(tally.bytes + top_bytes),
            ..ScanCounts::default()
        })
    }
}
