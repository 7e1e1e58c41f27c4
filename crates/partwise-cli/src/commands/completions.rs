//! `partwise completions`.

use std::io::{self, Write};

use clap::CommandFactory;
use partwise::Error;

use crate::exit::Outcome;

const EXAMPLES: &str = "Examples:
  partwise completions bash > ~/.local/share/bash-completion/completions/partwise
  partwise completions fish > ~/.config/fish/completions/partwise.fish";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Completions {
    /// Which shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Outcome {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        let mut command = crate::Arguments::command();
        clap_complete::generate(self.shell, &mut command, "partwise", &mut script);
        let written = io::stdout().write_all(&script);
        Ok(written.map_err(|cause| Error::output("the script", cause))?)
    }
}
