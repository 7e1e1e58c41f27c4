//! `partwise generate`.

use partwise::message::counted;
use partwise::{Dataset, Session};

use crate::exit::{Failure, Outcome};
use crate::flags::{OutputFlags, ThreadFlags};
use crate::terminal;

const EXAMPLES: &str = "Examples:
  partwise generate -o meters.csv
  partwise generate --scale 1000 -o meters.parquet
  partwise generate events --rows 10000000 -o events.csv";

const DEFAULT_ROWS: u64 = 1_000_000;

/// Write a sample dataset, the same on every run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Generate {
    /// Which dataset
    #[arg(value_enum, default_value_t = Shape::Meters)]
    dataset: Shape,
    /// For meters: K times 3,199 rows [default: 1]
    #[arg(long, value_name = "K")]
    scale: Option<u32>,
    /// For the other datasets: how many rows [default: 1000000]
    #[arg(long, value_name = "N")]
    rows: Option<u64>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    threads: ThreadFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    /// Water meter readings: the built-in table
    Meters,
    /// A request log in which one customer makes 40% of the rows
    Events,
    /// Temperatures of 413 stations
    Stations,
    /// The group-by table of the H2O benchmark
    H2o,
    /// Order lines in the shape of TPC-H
    Lineitem,
}

impl Generate {
    pub(crate) fn run(self) -> Outcome {
        let rows = self.rows.unwrap_or(DEFAULT_ROWS);
        let dataset = match (self.dataset, self.scale, self.rows) {
            (Shape::Meters, scale, None) => Dataset::meters(scale.unwrap_or(1)),
            (Shape::Meters, ..) => return Err(Failure::usage("meters takes --scale, not --rows")),
            (_, Some(_), _) => {
                return Err(Failure::usage("this dataset takes --rows, not --scale"));
            }
            (Shape::Events, ..) => Dataset::events(rows),
            (Shape::Stations, ..) => Dataset::stations(rows),
            (Shape::H2o, ..) => Dataset::h2o(rows),
            (Shape::Lineitem, ..) => Dataset::lineitem(rows),
        };
        let session = Session::new(self.threads.options())?;
        self.output
            .write(|sink, progress| session.generate(dataset, sink, progress))?;
        terminal::note(|| counted(dataset.rows(), "row"));
        Ok(())
    }
}
