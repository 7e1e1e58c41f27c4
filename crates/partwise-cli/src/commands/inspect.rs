//! `partwise inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use partwise::{Error, Options, Session};

use crate::exit::Outcome;
use crate::terminal;

/// Show a summary's query, inputs, groups and sizes, and check that it is whole
#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// The summary
    #[arg(value_name = "FILE")]
    summary: PathBuf,
    /// Write JSON instead of text
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(crate) fn run(self) -> Outcome {
        let inspection = Session::new(Options::default())?.inspect(self.summary)?;
        if !self.json {
            return Ok(terminal::print(inspection)?);
        }
        let json = serde_json::to_string_pretty(&inspection).expect("it is plain data");
        let written = writeln!(io::stdout(), "{json}");
        Ok(written.map_err(|cause| Error::output("standard output", cause))?)
    }
}
