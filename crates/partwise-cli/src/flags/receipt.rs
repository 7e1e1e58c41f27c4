//! Where the receipt goes.

use std::path::{Path, PathBuf};

use partwise::message::receipt_line;
use partwise::{OutputFile, Receipt};

use crate::exit::{Failure, Outcome};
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
    /// Call this before the work, so that a wrong path wastes none. `result` is what the work writes.
    pub(crate) fn create(&self, result: Option<&Path>) -> Outcome<ReceiptFile> {
        let file = self.receipt.as_ref().map(OutputFile::create).transpose()?;
        match file.as_ref().zip(result) {
            Some((file, result)) if file.replaces(result) => Err(Failure::usage(format!(
                "the receipt would replace {}; give --receipt a file of its own",
                result.display()
            ))),
            _ => Ok(ReceiptFile(file)),
        }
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
