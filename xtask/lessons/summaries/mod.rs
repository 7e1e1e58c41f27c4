//! Lesson 1: mergeable summaries.

mod files;
mod late;
mod moments;
mod shuffles;
mod sketches;

use std::sync::Arc;

use partwise::{Dataset, Push};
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
    let mut session = data::session(Push::Auto)?;
    session.source("events", Arc::new(data::in_memory(&events)));
    let by_day = files::Folder::write(&session, "day")?;
    let by_customer = files::Folder::write(&session, "hash(customer, 8)")?;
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
        ("week", files::week(&by_day)?),
        ("columns", files::columns(&by_day)?),
        ("hashing", files::hashing(&by_day, &by_customer)?),
        ("late-data", late::late_data(&mut session)?),
    ];
    page::publish("summaries", &tables, &[])
}
