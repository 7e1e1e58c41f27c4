//! Nanoseconds per row or per group, on one core: the best of several runs.
//!
//! `cargo bench -p partwise-summary --bench speed -- WORD...` runs the lines that have any word.

#[path = "../tests/summaries/random.rs"]
mod random;

use std::hint::black_box;
use std::time::Instant;

use partwise_summary::grouped::{Covariances, Numbers, Sums, Table, Variances};
use partwise_summary::hash::hash_integer;
use partwise_summary::{CountMin, DistinctCount, Quantiles, Summary, TopK};
use random::Random;

const ROWS: usize = 1 << 20;
const BATCH_ROWS: usize = 4096;
/// Values come from this many rows, so that they are in cache, as they are after decoding.
const CACHED_ROWS: usize = 4 * BATCH_ROWS;

fn is_wanted(name: &str) -> bool {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

fn nanoseconds<T>(units: usize, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64() * 1e9 / units as f64
    };
    (0..5).map(time).fold(f64::INFINITY, f64::min)
}

fn report<T>(name: &str, units: usize, work: impl FnMut() -> T) {
    if is_wanted(name) {
        println!("{name:42}{:9.2}", nanoseconds(units, work));
    }
}

fn filled<T: Table>(mut table: T, group_count: usize, groups: &[u32], batches: &[Numbers]) -> T {
    table.resize(group_count);
    for (index, groups) in groups.chunks(BATCH_ROWS).enumerate() {
        let columns = [
            batches[index % batches.len()],
            batches[(index + 1) % batches.len()],
        ];
        match group_count {
            1 => table.update_one(0, &columns[..T::COLUMNS]),
            _ => table.update(groups, &columns[..T::COLUMNS]),
        }
    }
    table
}

fn table_line<T: Table>(name: &str, layouts: &[(usize, Vec<u32>)], batches: &[Numbers]) {
    if is_wanted(name) {
        let times = layouts.iter().map(|(group_count, groups)| {
            let mut table = T::default();
            nanoseconds(ROWS, || {
                table = filled(std::mem::take(&mut table), *group_count, groups, batches)
            })
        });
        println!(
            "{name:42}{}",
            times.map(|time| format!("{time:9.2}")).collect::<String>()
        );
    }
}

fn tables(random: &mut Random) {
    let layouts = [1, 4, 100, 10_000, 100_000, 1_000_000].map(|count| {
        (
            count,
            (0..ROWS).map(|_| random.below(count) as u32).collect(),
        )
    });
    println!(
        "{:42}{}",
        "groups",
        layouts
            .each_ref()
            .map(|layout| format!("{:9}", layout.0))
            .concat()
    );
    let integers: Vec<i64> = (0..CACHED_ROWS).map(|_| random.below(100) as i64).collect();
    let mut floats =
        |value: fn(&mut Random) -> f64| (0..CACHED_ROWS).map(|_| value(random)).collect::<Vec<_>>();
    let floats = [
        ("floats", floats(|random| random.unit() * 100.0)),
        (
            "zeros and both signs",
            floats(|random| (random.below(3) as f64 - 1.0) * random.unit() / 3.0),
        ),
        (
            "10 orders of magnitude",
            floats(|random| 1e10f64.powf(random.unit())),
        ),
        (
            "20 orders of magnitude",
            floats(|random| 1e20f64.powf(random.unit())),
        ),
    ];
    let mut columns = vec![(
        "integers",
        integers
            .chunks(BATCH_ROWS)
            .map(Numbers::Integers)
            .collect::<Vec<_>>(),
    )];
    columns.extend(floats.iter().map(|(name, values)| {
        (
            *name,
            values.chunks(BATCH_ROWS).map(Numbers::Floats).collect(),
        )
    }));
    for (name, batches) in &columns {
        table_line::<Sums>(&format!("table of sums, {name}"), &layouts, batches);
        table_line::<Variances>(&format!("table of variances, {name}"), &layouts, batches);
    }
    table_line::<Covariances>("table of covariances, floats", &layouts, &columns[1].1);

    let (count, groups) = &layouts[3];
    let (groups, batches) = (&groups[..16 * BATCH_ROWS], &columns[1].1);
    let sums = filled(Sums::default(), *count, groups, batches).into_summaries();
    let variances = filled(Variances::default(), *count, groups, batches).into_summaries();
    report("state: merge sums", *count, || merged(&sums));
    report("state: merge variances", *count, || merged(&variances));
    report("state: sum", *count, || {
        sums.iter().filter_map(|state| state.sum()).sum::<f64>()
    });
    report("state: mean", *count, || {
        sums.iter().filter_map(|state| state.mean(0)).sum::<f64>()
    });
    report("state: variance", *count, || {
        variances
            .iter()
            .filter_map(|state| state.var_samp(0))
            .sum::<f64>()
    });
    report("state: deviation", *count, || {
        variances
            .iter()
            .filter_map(|state| state.stddev_samp(0))
            .sum::<f64>()
    });
    report("state: fill and empty a table of sums", *count, || {
        filled(Sums::default(), *count, &groups[..3 * BATCH_ROWS], batches).into_summaries()
    });
}

fn merged<S: Summary + Default>(states: &[S]) -> [S; 16] {
    let mut totals: [S; 16] = Default::default();
    for (index, state) in states.iter().enumerate() {
        totals[index % 16].merge(state).expect("equal parameters");
    }
    totals
}

/// Spreads the items over `group_count` sketches, and finishes those.
fn sketched<S: Summary<Item: Sized>>(
    empty: &S,
    group_count: usize,
    items: &[S::Item],
) -> Vec<S::Answer> {
    let mut sketches = vec![empty.clone(); group_count];
    for round in items.chunks(group_count) {
        sketches
            .iter_mut()
            .zip(round)
            .for_each(|(sketch, item)| sketch.update(item));
    }
    sketches.iter().map(S::finish).collect()
}

fn sketches(random: &mut Random) {
    let floats: Vec<f64> = (0..ROWS).map(|_| random.unit().ln()).collect();
    let tenths: Vec<f64> = floats.iter().map(|value| (value * 10.0).round()).collect();
    let hashes: Vec<u64> = (0..ROWS).map(|_| random.bits()).collect();
    let few: Vec<u64> = hashes
        .iter()
        .map(|hash| hash_integer((hash % 100) as i64))
        .collect();
    for count in [1, 100, 10_000] {
        report(&format!("sketch: distinct, {count} groups"), ROWS, || {
            sketched(&DistinctCount::default(), count, &hashes)
        });
        report(
            &format!("sketch: distinct of few, {count} groups"),
            ROWS,
            || sketched(&DistinctCount::default(), count, &few),
        );
        report(&format!("sketch: quantiles, {count} groups"), ROWS, || {
            sketched(&Quantiles::default(), count, &floats)
        });
        report(
            &format!("sketch: quantiles of few, {count} groups"),
            ROWS,
            || sketched(&Quantiles::default(), count, &tenths),
        );
    }
    report("sketch: count-min", ROWS, || {
        sketched(&CountMin::default(), 1, &hashes)
    });
    let texts: Vec<String> = (0..ROWS)
        .map(|_| format!("id{}", 1e6f64.powf(random.unit()) as u64))
        .collect();
    report("sketch: top 10", ROWS, || {
        let mut top = TopK::new(10).expect("a valid k");
        texts.iter().for_each(|text| top.update(text.as_bytes()));
        top
    });
}

fn main() {
    tables(&mut Random(1));
    sketches(&mut Random(2));
}
