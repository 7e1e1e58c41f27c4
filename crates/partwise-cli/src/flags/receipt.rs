//! Where the receipt goes.

use std::path::PathBuf;

use partwise::message::receipt_line;
use partwise::{OutputFile, Receipt};

use crate::exit::Outcome;
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct ReceiptFlags {
    /// Write what was read, moved and estimated to this file, as JSON
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
}

/// The file for a receipt, if one was asked for.
pub(crate) struct ReceiptFile(Option<OutputFile>);

impl ReceiptFlags {
    /// Call this before the work, so that a wrong path wastes none.
    pub(crate) fn create(&self) -> Outcome<ReceiptFile> {
        let file = self.receipt.as_ref().map(OutputFile::create);
        Ok(ReceiptFile(file.transpose()?))
    }
}

impl ReceiptFile {
    /// Writes the file, and one line for a terminal.
    pub(crate) fn present(self, receipt: &Receipt) -> Outcome {
        if let Some(file) = self.0 {
            let json = serde_json::to_string_pretty(receipt).expect("a receipt is plain data");
            file.commit_with(format!("{json}\n").as_bytes())?;
        }
        terminal::note(|| receipt_line(receipt));
        Ok(())
    }
}
