//! `partwise partition`.

use std::path::PathBuf;

use partwise::Partitioned;
use partwise::message::{counted, thousands, visible};

use crate::exit::Outcome;
use crate::flags::{InputFlags, ReceiptFlags, ResourceFlags};
use crate::terminal;

const EXAMPLES: &str = r#"Examples:
  A folder for each value:
    partwise partition sales.csv --by region --into by-region
  Sixteen buckets, so that questions by customer need no shuffle:
    partwise partition 'logs/*.csv' --by "hash(customer, 16)" --into by-customer
  Two levels, one of them computed:
    partwise partition sales.csv --by "year(sold) AS year" --by region --into by-year"#;

/// Write a table as Parquet files in a folder for each partition
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Partition {
    /// A path, glob, folder or URL, - (stdin), meters, a --table name or a SELECT
    #[arg(value_name = "INPUT")]
    source: String,
    /// A column, an expression or hash(column, buckets), perhaps with AS name; repeat it to nest
    #[arg(long, value_name = "KEY", required = true)]
    by: Vec<String>,
    /// A new or empty folder, which appears whole or not at all
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    #[command(flatten)]
    receipt: ReceiptFlags,
    #[command(flatten)]
    resources: ResourceFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Partition {
    pub(crate) fn run(self) -> Outcome {
        let session = self.input.session(self.resources.options())?;
        let receipt_file = self.receipt.create(Some(&self.into))?;
        let written = terminal::with_progress(|progress| {
            session.partition(&self.source, &self.by, &self.into, progress)
        })?;
        receipt_file.present(&written.receipt)?;
        terminal::note(|| summary(&written));
        Ok(())
    }
}

fn summary(written: &Partitioned) -> String {
    let sizes = &written.receipt.partition_rows;
    let mut lines = vec![format!(
        "{} written; the largest has {} of {}",
        counted(sizes.len() as u64, "partition"),
        thousands(sizes.first().copied().unwrap_or(0)),
        counted(sizes.iter().sum(), "row"),
    )];
    for key in written.keys.iter().filter(|_| !sizes.is_empty()) {
        lines.extend(key.label.as_ref().map(|label| {
            format!(
                "{} stays in the files, since folder names could change it; the folders are {label}=",
                visible(&key.column)
            )
        }));
    }
    lines.join("\n")
}
