//! Mean and variance from partitions that never see each other's values.

use partwise_summary::{Moments, Summary};

use crate::Result;
use crate::sheet::{Sheet, fixed, list, row};

const PARTITIONS: [&[f64]; 3] = [
    &[12.0, 15.0, 22.0, 30.0],
    &[41.0, 38.0, 25.0],
    &[14.0, 9.0, 61.0, 33.0, 20.0],
];

fn moments_of(values: &[f64]) -> Moments {
    let mut moments = Moments::default();
    values.iter().for_each(|value| moments.update(value));
    moments
}

/// All of `summaries` as one.
pub(super) fn merged<S: Summary>(summaries: &[S]) -> Result<S> {
    let (first, others) = summaries.split_first().ok_or("there is nothing to merge")?;
    let mut merged = first.clone();
    others.iter().try_for_each(|other| merged.merge(other))?;
    Ok(merged)
}

pub(super) fn variance() -> Result<Sheet> {
    let mut sheet = Sheet::new(["values", "count", "mean", "M2", "sample variance"]);
    let parts = PARTITIONS.map(moments_of);
    let wholes = [
        ("the three summaries, merged".to_string(), merged(&parts)?),
        (
            "all values, in one pass".to_string(),
            moments_of(&PARTITIONS.concat()),
        ),
    ];
    for (values, moments) in PARTITIONS.map(list).into_iter().zip(parts).chain(wholes) {
        let (mean, variance) = (fixed(moments.mean(), 2), fixed(moments.finish(), 3));
        row!(
            sheet,
            values,
            moments.count(),
            mean,
            fixed(moments.m2(), 2),
            variance
        );
    }
    Ok(sheet)
}

pub(super) fn distance() -> Result<Sheet> {
    let mut sheet = Sheet::new(["summary", "count", "mean", "M2"]);
    let (a, b) = (Moments::new(2, 10.0, 2.0), Moments::new(2, 20.0, 2.0));
    for (name, moments) in [("a", a), ("b", b), ("merged", merged(&[a, b])?)] {
        row!(
            sheet,
            name,
            moments.count(),
            fixed(moments.mean(), 0),
            moments.m2()
        );
    }
    Ok(sheet)
}

pub(super) fn means() -> Result<Sheet> {
    let mut sheet = Sheet::new(["method", "mean"]);
    let parts = PARTITIONS.map(moments_of);
    let means: Vec<_> = parts.iter().filter_map(Moments::mean).collect();
    for (method, moments) in [
        ("the mean of the three means (wrong)", moments_of(&means)),
        ("the means, weighted by their counts", merged(&parts)?),
    ] {
        row!(sheet, method, fixed(moments.mean(), 2));
    }
    Ok(sheet)
}
