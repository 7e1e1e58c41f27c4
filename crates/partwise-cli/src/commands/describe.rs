//! `partwise describe`.

use crate::exit::Outcome;
use crate::flags::{InputFlags, OutputFlags, ReceiptFlags, ResourceFlags};

const EXAMPLES: &str = "Examples:
  partwise describe meters
  partwise describe 'logs/*.csv.gz'
  partwise describe sales.parquet -o profile.json";

/// Profile every column, in one pass
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Describe {
    /// A path, glob, folder or URL, - (stdin), meters or a --table name
    #[arg(value_name = "INPUT")]
    location: String,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    receipt: ReceiptFlags,
    #[command(flatten)]
    resources: ResourceFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Describe {
    pub(crate) fn run(self) -> Outcome {
        let session = self.input.session(self.resources.options())?;
        let receipt_file = self.receipt.create(self.output.path())?;
        let receipt = self.output.write(|sink, progress| {
            let profile = session.describe(&self.location, progress)?;
            let answer = match self.output.is_table() {
                true => profile.to_overview(),
                false => profile.to_answer(),
            };
            answer.send(sink).map(|()| profile.receipt)
        })?;
        receipt_file.present(&receipt)
    }
}
