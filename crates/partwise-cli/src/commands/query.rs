//! `partwise query`.

use crate::exit::Outcome;
use crate::flags::{EngineFlags, InputFlags, OutputFlags, ReceiptFlags};

const EXAMPLES: &str = r#"Examples:
  Try it on the built-in table:
    partwise query "SELECT region, sum(reading_m3) FROM meters GROUP BY region"
  Read a file, a glob or a folder, and write Parquet:
    partwise query "SELECT day, max(ms) FROM 'logs' GROUP BY 1" -o days.parquet
  Read a pipe:
    cat sales.csv | partwise query "SELECT avg(price) FROM '-'"
  Make one table of old and new data:
    partwise query "SELECT count(*) FROM t" --table t=archive --table t=new.csv
  Estimate, with the interval:
    partwise query "SELECT approx_count_distinct(meter_id) FROM meters" --bounds"#;

/// Answer a question in SQL
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Query {
    /// One SELECT. FROM takes 'path', 'glob', 'folder', '-' (stdin), meters or a --table name
    sql: String,
    #[command(flatten)]
    output: OutputFlags,
    /// Add NAME_low and NAME_high after each approximate number
    #[arg(long, help_heading = "Output")]
    bounds: bool,
    #[command(flatten)]
    receipt: ReceiptFlags,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Query {
    pub(crate) fn run(self) -> Outcome {
        let mut options = self.engine.options();
        options.bounds = self.bounds;
        let session = self.input.session(options)?;
        let receipt_file = self.receipt.create(self.output.path())?;
        let receipt = self
            .output
            .write(|sink, progress| session.query_into(&self.sql, sink, progress))?;
        receipt_file.present(&receipt)
    }
}
