//! Groups of options that commands share.

mod duplicates;
mod engine;
mod input;
mod output;
mod receipt;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(crate) use duplicates::DuplicateFlags;
pub(crate) use engine::{EngineFlags, ResourceFlags, ThreadFlags};
pub(crate) use input::InputFlags;
pub(crate) use output::OutputFlags;
pub(crate) use receipt::ReceiptFlags;

/// Takes one of the names of `choices`, and lists them in help and completions.
fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| name)).map(|given| {
        let chosen = choices.iter().find(|(name, _)| *name == given);
        chosen.expect("only the names get through").1
    })
}
