//! Lesson 1: mergeable summaries.

mod files;
mod moments;
mod shuffles;
mod sketches;

use partwise::Dataset;
use partwise_engine::Engine;
use partwise_engine::partition::Key;

use crate::{Result, data, page};

/// Enough that every sketch is past the size up to which it is exact.
const EVENTS: u64 = 60_000;

#[test]
fn lesson() -> Result {
    let engine = Engine::new(data::settings()?)?;
    let events = data::generate(Dataset::events(EVENTS), |_| true)?;
    let days = engine.partition(&events, &Key::column("day"))?;
    let log = files::Log::write(&days)?;
    let tables = [
        ("variance", moments::variance()?),
        ("distance", moments::distance()?),
        ("means", moments::means()?),
        ("distinct", sketches::distinct(&engine, &days)?),
        ("quantiles", sketches::quantiles(&events, &days)?),
        ("frequent", sketches::frequent(&days)?),
        (
            "pre-aggregation",
            shuffles::pre_aggregation(&engine, &days)?,
        ),
        ("skew", shuffles::skew(&engine, &events)?),
        ("week", log.week()?),
        ("columns", log.columns()?),
    ];
    page::publish("summaries", &tables, &[])
}
