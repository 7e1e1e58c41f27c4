//! How the work is done.

use clap::builder::RangedU64ValueParser;
use partwise::{Options, Push, Settings};

use super::one_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Work")]
pub(crate) struct ThreadFlags {
    /// Threads to use [default: the cores]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=Settings::MOST_THREADS as u64))]
    threads: Option<usize>,
}

impl ThreadFlags {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.engine.pin_threads = true;
        options.engine.threads = self.threads.unwrap_or(options.engine.threads);
        options
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Work")]
pub(crate) struct ResourceFlags {
    #[command(flatten)]
    threads: ThreadFlags,
    /// Spill to disk past this, such as 500MB [default: a share of what the process may use]
    #[arg(long, value_name = "SIZE", value_parser = partwise::parse_memory)]
    memory: Option<usize>,
}

impl ResourceFlags {
    pub(crate) fn options(&self) -> Options {
        let mut options = self.threads.options();
        options.engine.memory = self.memory.unwrap_or(options.engine.memory);
        options
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Work")]
pub(crate) struct EngineFlags {
    #[command(flatten)]
    resources: ResourceFlags,
    /// Without ORDER BY, do not sort groups by key
    #[arg(long)]
    unordered: bool,
    /// How far work moves to the source
    #[arg(long, value_name = "DEGREE", default_value = "auto", value_parser = one_of(&Push::NAMED))]
    push: Push,
    /// The relative error allowed in float sums by PostgreSQL; 0 keeps them exact [default: 1e-6]
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("write a number from 0 to below 1, such as 1e-9")
}

impl EngineFlags {
    pub(crate) fn options(&self) -> Options {
        let mut options = self.resources.options();
        options.engine.unordered = self.unordered;
        options.engine.push = self.push;
        let database = &mut options.source.database;
        database.tolerance = self.tolerance.unwrap_or(database.tolerance);
        options
    }
}
