//! What is read, and how.

use std::num::NonZeroU8;

use partwise::source::csv::{self, DecimalMark, Encoding, RepeatedHeaders, Type};
use partwise::{Options, Session};

use super::one_of;
use crate::exit::Outcome;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputFlags {
    /// Name a path, glob, folder or URL. The same name twice is the union
    #[arg(long = "table", value_name = "NAME=LOCATION", value_parser = named_location)]
    tables: Vec<(String, String)>,
    #[command(flatten)]
    csv: CsvFlags,
}

impl InputFlags {
    /// A session that reads as these flags say.
    pub(crate) fn session(self, mut options: Options) -> Outcome<Session> {
        options.source.csv.format = self.csv.into();
        let mut session = Session::new(options)?;
        for (name, location) in self.tables {
            session.table(&name, location);
        }
        Ok(session)
    }
}

fn named_location(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        // With a slash, this is a location whose name was forgotten.
        Some((name, location))
            if !(name.is_empty() || name.contains('/') || location.is_empty()) =>
        {
            Ok((name.into(), location.into()))
        }
        _ => Err("write NAME=LOCATION, such as sales=sales.csv"),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "CSV input (detected unless given)")]
struct CsvFlags {
    /// What separates cells: one character, or tab
    #[arg(long, value_name = "CHAR", value_parser = csv::Options::parse_delimiter)]
    delimiter: Option<u8>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", hide_possible_values = true)]
    #[arg(value_parser = one_of(&[("yes", true), ("no", false)]))]
    header: Option<bool>,
    /// Rows that the header takes, such as 2 with a row of units
    #[arg(long, value_name = "N")]
    header_rows: Option<NonZeroU8>,
    /// What to do with a later row that repeats the header
    #[arg(long, value_name = "skip|keep")]
    repeated_headers: Option<RepeatedHeaders>,
    /// Lines above the table
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// Lines below the table, blank ones aside
    #[arg(long, value_name = "N")]
    skip_footer: Option<u64>,
    /// A text that means NULL in every column; repeatable
    #[arg(long = "null", value_name = "TEXT", allow_negative_numbers = true)]
    nulls: Vec<String>,
    /// A column's type: boolean, integer, float, date, timestamp or text; repeatable
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = csv::Options::parse_column_type)]
    types: Vec<(String, Type)>,
    /// How dates are written, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
}

impl From<CsvFlags> for csv::Options {
    fn from(flags: CsvFlags) -> Self {
        Self {
            delimiter: flags.delimiter,
            header: flags.header,
            header_rows: flags.header_rows,
            repeated_headers: flags.repeated_headers,
            skip_rows: flags.skip_rows,
            skip_footer: flags.skip_footer,
            nulls: flags.nulls,
            types: flags.types,
            date_format: flags.date_format,
            decimal: flags.decimal,
            encoding: flags.encoding,
        }
    }
}
