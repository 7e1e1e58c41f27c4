//! What a summary does with the same bytes under a second name.

use partwise::summaries::Duplicates;

use super::one_of;

#[derive(clap::Args)]
pub(crate) struct DuplicateFlags {
    /// For the same bytes under a second name: stop and name both, count them once, or count both
    #[arg(long = "duplicates", value_name = "ACTION", default_value = "stop")]
    #[arg(value_parser = one_of(&Duplicates::NAMED))]
    pub(crate) action: Duplicates,
}
