//! What a summary does with the same bytes under a second name.

use partwise::summaries::Duplicates;

use super::one_of;

const CHOICES: [(&str, Duplicates); 3] = [
    ("stop", Duplicates::Stop),
    ("skip", Duplicates::Skip),
    ("count", Duplicates::Count),
];

#[derive(clap::Args)]
pub(crate) struct DuplicateFlags {
    /// For the same bytes under a second name: stop and name both, count them once, or count both
    #[arg(long = "duplicates", value_name = "ACTION", default_value = "stop")]
    #[arg(value_parser = one_of(&CHOICES))]
    pub(crate) action: Duplicates,
}
