//! The two questions of lesson 2, and the three ways to partition their data.

use std::collections::BTreeMap;
use std::fmt;

use partwise::Dataset;
use partwise_engine::partition::{Function, GroupBy, Key, Layout, Outcome, Table};
use partwise_engine::{Engine, Settings};

use crate::{Result, data};

/// How far a subscriber's last reading must exceed the first to count in query B.
const RISE: f64 = 5.0;

/// The meter readings, in the columns that the questions and keys use.
pub(super) fn meters(scale: u32) -> Result<Table> {
    data::generate(Dataset::meters(scale), |name| {
        !matches!(name, "meter_id" | "tier")
    })
}

/// Nothing here reads groups in order, and sorting them is not part of the model.
pub(super) fn engine(settings: Settings) -> Result<Engine> {
    Ok(Engine::new(Settings {
        unordered: true,
        ..settings
    })?)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Region,
    Subscriber,
    Period,
}

impl By {
    pub(super) const ALL: [Self; 3] = [Self::Region, Self::Subscriber, Self::Period];

    pub(super) fn key(self) -> Key<'static> {
        match self {
            Self::Region => Key::column("region"),
            Self::Subscriber => Key::new(|row| Ok(row.get::<i64>("subscriber_id")? % 4)),
            Self::Period => Key::column("period"),
        }
    }
}

impl fmt::Display for By {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Region => "region",
            Self::Subscriber => "subscriber mod 4",
            Self::Period => "period",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Query {
    /// The total reading of each region.
    A,
    /// The subscribers whose last reading exceeds their first by more than [`RISE`].
    B,
}

#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Totals(BTreeMap<String, f64>),
    Subscribers(usize),
}

impl Query {
    /// The key whose values the query looks at one by one.
    pub(super) fn key(self) -> Key<'static> {
        Key::column(match self {
            Self::A => "region",
            Self::B => "subscriber_id",
        })
    }

    pub(super) fn on_partitions(self, engine: &Engine, layout: &Layout) -> Result<Outcome<Answer>> {
        if self == Self::A {
            let outcome = layout.aggregate(&totals_by_region())?;
            let answer = read_totals(&outcome.answer)?;
            return Ok(outcome.map(|_| answer));
        }
        let aligned = match layout.is_aligned_with(&self.key())? {
            true => layout.clone(),
            false => layout.redistribute(&self.key())?,
        };
        let counts = aligned.run(|partition| count_rises(engine, partition))?;
        Ok(counts.map(|counts| Answer::Subscribers(counts.iter().sum())))
    }

    pub(super) fn on_whole(self, engine: &Engine, table: &Table) -> Result<Answer> {
        Ok(match self {
            Self::A => read_totals(&engine.aggregate(table, &totals_by_region())?)?,
            Self::B => Answer::Subscribers(count_rises(engine, table)?),
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subscribers(count) => write!(f, "{count} subscribers"),
            Self::Totals(totals) => {
                let all: f64 = totals.values().sum();
                write!(f, "{all:.1} in {} regions", totals.len())
            }
        }
    }
}

fn totals_by_region() -> GroupBy {
    GroupBy::new(["region"]).measure("total", Function::Sum, ["reading_m3"])
}

fn read_totals(answer: &Table) -> Result<Answer> {
    let regions = answer.column::<String>("region")?.into_iter();
    Ok(Answer::Totals(
        regions.zip(answer.column("total")?).collect(),
    ))
}

/// Right only if `rows` has all the readings of its subscribers.
fn count_rises(engine: &Engine, rows: &Table) -> partwise::Result<usize> {
    let question = GroupBy::new(["subscriber_id"])
        .measure("first", Function::ArgMin, ["reading_m3", "period"])
        .measure("last", Function::ArgMax, ["reading_m3", "period"]);
    let ends = engine.aggregate(rows, &question)?;
    let pairs = ends
        .column::<f64>("first")?
        .into_iter()
        .zip(ends.column::<f64>("last")?);
    // Readings have one decimal, and as floats two of them may differ by a hair more than they do.
    let rises = pairs.map(|(first, last)| ((last - first) * 10.0).round() / 10.0);
    Ok(rises.filter(|&rise| rise > RISE).count())
}
