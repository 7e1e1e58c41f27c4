//! Where the answer goes, and in which format.

use std::io;
use std::path::{Path, PathBuf};

use partwise::{Format, Progress, Sink, Writer};

use super::one_of;
use crate::exit::{Failure, Outcome};
use crate::terminal::{self, VisibleStdout};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// By default the file's extension decides; a terminal gets a table and a pipe CSV
    #[arg(long, value_parser = one_of(&Format::NAMED))]
    format: Option<Format>,
}

impl OutputFlags {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output
            .as_deref()
            .filter(|path| *path != Path::new("-"))
    }

    /// Whether the answer becomes a table for people.
    pub(crate) fn is_table(&self) -> bool {
        let by_default = || self.path().is_none() && terminal::screen().is_some();
        self.format
            .map_or_else(by_default, |format| format == Format::Table)
    }

    /// Opens the output, has `work` fill it, and completes it.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(&mut dyn Sink, &Progress) -> partwise::Result<T>,
    ) -> Outcome<T> {
        let path = self.path();
        let (mut writer, streams_to_terminal) = match (path, terminal::screen(), self.format) {
            (Some(path), _, format) => {
                let format = format.map_or_else(|| Format::for_path(path), Ok);
                (
                    Writer::create(format.map_err(Failure::usage)?, path)?,
                    false,
                )
            }
            (None, None, format) => (
                Writer::new(format.unwrap_or(Format::Csv), io::stdout()),
                false,
            ),
            (None, Some(screen), None) => (
                Writer::new(Format::Table, io::stdout()).on_screen(screen),
                false,
            ),
            (None, Some(_), Some(format)) if format.is_binary() => {
                return Err(Failure::usage(
                    "this format is not text; write it with -o FILE or into a pipe",
                ));
            }
            (None, Some(_), Some(format)) => (Writer::new(format, VisibleStdout), true),
        };
        // A bar would draw over rows as they arrive.
        let outcome = match streams_to_terminal {
            true => work(&mut writer, &Progress::default()),
            false => terminal::with_progress(|progress| work(&mut writer, progress)),
        }?;
        writer.finish()?;
        Ok(outcome)
    }
}
