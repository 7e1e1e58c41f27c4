//! Files of which other processes read portions.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use partwise_query::source::{Offer, Request, Scan, ScanCounts, Source, Splits};
use partwise_query::sync::lock;
use partwise_query::{Error, Field, Result, Schema, Value};
use serde::{Deserialize, Serialize};

use super::{DataFile, OpenFile, Options, format, laid_out};
use crate::csv::{CsvFile, portion as csv};

/// A file as the process sees it that deals it out.
pub struct SharedFile {
    listed: DataFile,
    source: Arc<dyn Source>,
    csv: Option<Arc<CsvFile>>,
    length: u64,
    starts: Mutex<csv::Starts>,
}

/// All that another process needs to read its share of a file, given the same [`Options`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Portion {
    path: PathBuf,
    folders: Vec<(Field, Value)>,
    share: Share,
}

#[derive(Clone, Serialize, Deserialize)]
enum Share {
    Csv(csv::Portion),
    /// The splits whose middle lies in `bytes`, of a file that has `length`.
    Splits {
        bytes: Range<u64>,
        length: u64,
    },
}

/// A [`Portion`] in the process that reads it.
pub struct OpenPortion {
    /// Its rows.
    pub source: Arc<dyn Source>,
    csv: Option<Arc<CsvFile>>,
}

/// What the reader of a [`Portion`] learnt about the guesses that it relied on.
#[derive(Serialize, Deserialize)]
pub struct Finding(Option<csv::Finding>);

impl SharedFile {
    /// Reads the file's first rows or its footer.
    ///
    /// # Errors
    /// As [`DataFile::open`].
    pub fn open(listed: DataFile, options: &Options) -> Result<Self> {
        let (file, csv) = if format::is_parquet(&listed.path) {
            (format::open(&listed.path, options)?, None)
        } else {
            let csv = Arc::new(CsvFile::open(&listed.path, &options.csv)?);
            (unrecorded(&csv), Some(csv))
        };
        let metadata = listed.path.metadata();
        Ok(Self {
            length: (metadata.map_err(|cause| Error::input(listed.path.display(), cause))?).len(),
            source: laid_out::table(vec![listed.with_recorded_folders(file)]),
            listed,
            csv,
            starts: Mutex::default(),
        })
    }

    /// The whole file, with all that has been [learnt](Self::learn) about it.
    pub fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    /// Whether it can be read in more than one portion.
    pub fn can_be_cut(&self) -> bool {
        (self.csv.as_ref()).is_none_or(|csv| csv.can_be_cut(&self.starts()))
    }

    /// The whole file, or the portion for some `bytes` of a scan's [`Offer::size`]. The last
    /// portion's bytes end at `u64::MAX`.
    ///
    /// # Errors
    /// If the working folder, against which the path is made absolute, is gone.
    pub fn portion(&self, bytes: Option<Range<u64>>) -> Result<Portion> {
        let path = &self.listed.path;
        Ok(Portion {
            path: std::path::absolute(path).map_err(|cause| Error::input(path.display(), cause))?,
            folders: self.listed.folders.clone(),
            share: match &self.csv {
                Some(csv) => Share::Csv(csv.portion(bytes, &self.starts())),
                None => Share::Splits {
                    bytes: bytes.unwrap_or(0..u64::MAX),
                    length: self.length,
                },
            },
        })
    }

    /// Takes in what was found in each of the file's portions, in order. The flag is set if a
    /// portion's reader met a fault in its input, whose line it may not have known.
    ///
    /// # Errors
    /// [`Error::Restart`] if new portions are to be made and read, or the fault of an ambiguous column.
    pub fn learn(&self, readings: &[(&Portion, &Finding, bool)]) -> Result<()> {
        let Some(csv) = &self.csv else { return Ok(()) };
        let readings = readings.iter().map_while(|reading| match reading {
            (
                Portion {
                    share: Share::Csv(portion),
                    ..
                },
                Finding(Some(finding)),
                has_fault,
            ) => Some((portion, finding, *has_fault)),
            _ => None,
        });
        csv.learn(&readings.collect::<Vec<_>>(), &mut self.starts())
    }

    fn starts(&self) -> MutexGuard<'_, csv::Starts> {
        lock(&self.starts)
    }
}

impl Portion {
    /// Opens the file.
    ///
    /// # Errors
    /// If it cannot be read from here, or has changed.
    pub fn open(&self, options: &Options) -> Result<OpenPortion> {
        let fault = |cause: String| Error::input(self.path.display(), cause);
        let metadata = self.path.metadata().map_err(|cause| {
            fault(format!(
                "{cause}; every worker must see the file at this path"
            ))
        })?;
        let (file, csv, is_first) = match &self.share {
            Share::Csv(portion) => {
                let csv = Arc::new(CsvFile::open(&self.path, &options.csv)?.into_portion(portion)?);
                (unrecorded(&csv), Some(csv), portion.is_first)
            }
            Share::Splits { length, .. } if *length != metadata.len() => {
                return Err(fault("the file changed while it was read".into()));
            }
            Share::Splits { bytes, .. } => {
                (format::open(&self.path, options)?, None, bytes.start == 0)
            }
        };
        let listed = DataFile {
            path: self.path.clone(),
            folders: self.folders.clone(),
        };
        let bytes = match &self.share {
            Share::Csv(_) => None,
            Share::Splits { bytes, .. } => Some(bytes.clone()),
        };
        let file = listed.with_recorded_folders(file).source;
        Ok(OpenPortion {
            source: Arc::new(Window {
                file,
                bytes,
                is_first,
            }),
            csv,
        })
    }
}

fn unrecorded(csv: &Arc<CsvFile>) -> OpenFile {
    OpenFile {
        source: csv.clone(),
        record: None,
    }
}

impl OpenPortion {
    /// For [`SharedFile::learn`], however the reading ended.
    pub fn finding(&self) -> Finding {
        Finding(self.csv.as_ref().map(|csv| csv.finding()))
    }
}

/// Some of a file's splits. What is counted once for a file is counted with its first portion.
struct Window {
    file: Arc<dyn Source>,
    /// `None` if `file` is only the portion.
    bytes: Option<Range<u64>>,
    is_first: bool,
}

impl Source for Window {
    fn schema(&self) -> Result<Schema> {
        self.file.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let scans = self.file.plan(request)?.into_iter();
        Ok((scans.map(|scan| Box::new(WindowScan(self, scan)) as _)).collect())
    }
}

struct WindowScan<'a>(&'a Window, Box<dyn Scan + 'a>);

impl Scan for WindowScan<'_> {
    fn offer(&self) -> &Offer {
        self.1.offer()
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let Some(bytes) = &self.0.bytes else {
            return self.1.splits();
        };
        let mut end = 0;
        let with_middles = self.1.splits()?.map(move |split| {
            let size = split.as_ref().map_or(0, |split| split.size());
            end += size;
            (end - size.div_ceil(2), split)
        });
        let splits = with_middles
            .take_while(|(middle, _)| *middle < bytes.end)
            .filter(|(middle, split)| *middle >= bytes.start || split.is_err());
        Ok(Box::new(splits.map(|(_, split)| split)))
    }

    fn settle(&self) -> Result<()> {
        self.1.settle()
    }

    fn finish(&self) -> Result<ScanCounts> {
        let mut counts = self.1.finish()?;
        counts.files_skipped *= u64::from(self.0.is_first);
        counts.files_read = u64::from(self.0.is_first) - counts.files_skipped;
        if self.0.bytes.is_some() && !self.0.is_first {
            counts.rows_in_source = Some(0);
        }
        Ok(counts)
    }
}
