//! An explanation as blocks, which the text and the page each show in their own way.

use super::chart::Chart;
use super::{Calibration, Explanation, Layout, PartitionSize};
use crate::message::{counted, marked, receipt_line, size, thousands};

pub(super) enum Block {
    Heading(String),
    Paragraph(String),
    /// Terms, and what is said of each.
    Terms(Vec<(&'static str, String)>),
    Table(Table),
    Chart(Chart),
}

/// The first column holds names, and the others figures.
pub(super) struct Table {
    pub(super) header: Vec<&'static str>,
    pub(super) rows: Vec<Vec<String>>,
    /// For each row, the length of a closing bar, from 0 to 1. Empty for a table without bars.
    pub(super) bars: Vec<f64>,
}

impl Explanation {
    /// With at most `most_listed` partitions of each layout.
    pub(super) fn blocks(&self, most_listed: usize) -> Vec<Block> {
        let steps = self.steps.iter().map(|step| (step.kind, step.text.clone()));
        let mut blocks = vec![Block::Heading("Plan".into()), Block::Terms(steps.collect())];
        for layout in &self.layouts {
            blocks.extend(self.sizes(layout, most_listed));
        }
        if !self.layouts.is_empty() {
            blocks.extend(self.costs());
        }
        blocks.extend(
            self.calibration
                .iter()
                .flat_map(|measured| self.times(measured)),
        );
        blocks
    }

    fn sizes(&self, layout: &Layout, most_listed: usize) -> Vec<Block> {
        let shown = |field, figure: String| marked(layout.estimated.contains(&field), figure);
        let share = |rows: u64| format!("{:.1}%", 100.0 * rows as f64 / self.rows as f64);
        let listed = &layout.sizes[..layout.sizes.len().min(most_listed)];
        let was_run = listed.iter().any(|size| size.run.is_some());
        let row = |size: &PartitionSize| {
            let mut cells = vec![name(&size.name), shown("sizes", thousands(size.rows))];
            match size.run {
                Some(run) => cells.extend([
                    thousands(run.rows),
                    size.groups.map_or("?".into(), thousands),
                    thousands(run.groups),
                    duration(run.predicted_seconds),
                    duration(run.seconds),
                ]),
                None => cells.push(share(size.rows)),
            }
            cells
        };
        let table = Table {
            header: match was_run {
                true => vec![
                    "partition",
                    "rows",
                    "measured",
                    "groups",
                    "measured",
                    "time",
                    "measured",
                ],
                false => vec!["partition", "rows", "share"],
            },
            rows: listed.iter().map(row).collect(),
            bars: (listed
                .iter()
                .map(|size| size.rows as f64 / listed[0].rows as f64))
            .collect(),
        };

        let partitions = shown("partitions", counted(layout.partitions, "partition"));
        let mut blocks = vec![Block::Heading(format!("By {}: {partitions}", layout.key))];
        blocks.extend((!listed.is_empty()).then_some(Block::Table(table)));
        let mut notes = Vec::new();
        let unlisted = layout.partitions - listed.len() as u64;
        if unlisted > 0 {
            let rest = self.rows - listed.iter().map(|size| size.rows).sum::<u64>();
            let more = if listed.is_empty() {
                "None stands out: "
            } else {
                "The other "
            };
            let (count, rest) = (
                shown("partitions", thousands(unlisted)),
                counted(rest, "row"),
            );
            notes.push(format!("{more}{count} with {rest}."));
        }
        // Of a key by value, the heaviest are the partitions themselves.
        let are_listed = (layout.heaviest.iter().zip(&layout.sizes))
            .all(|(key, size)| (&key.value, key.rows) == (&size.name, size.rows));
        if !are_listed {
            let keys = layout.heaviest.iter();
            let keys = keys.map(|key| {
                format!(
                    "{} ({})",
                    name(&key.value),
                    shown("heaviest", counted(key.rows, "row"))
                )
            });
            notes.push(format!(
                "Heaviest keys: {}.",
                Vec::from_iter(keys).join(", ")
            ));
        }
        blocks.extend((!notes.is_empty()).then(|| Block::Paragraph(notes.join(" "))));
        blocks
    }

    fn costs(&self) -> Vec<Block> {
        let row = |layout: &Layout| {
            let is = |field| layout.estimated.contains(&field);
            let (sized, any) = (
                is("sizes"),
                is("sizes") || is("aligned") || is("rows_shuffled"),
            );
            let two_places = |figure: Option<f64>| figure.map_or("-".into(), |x| format!("{x:.2}"));
            vec![
                layout.key.clone(),
                marked(sized, thousands(layout.partitions)),
                marked(sized, two_places(layout.skew)),
                marked(
                    is("aligned"),
                    layout
                        .aligned
                        .map_or("-", |is| if is { "yes" } else { "no" })
                        .into(),
                ),
                marked(is("rows_shuffled"), thousands(layout.rows_shuffled)),
                marked(
                    sized || (any && layout.rows_moved > 0),
                    whole(layout.critical_path),
                ),
                marked(sized, whole(layout.coordination)),
                marked(any, whole(layout.total)),
                marked(any, two_places(layout.ratio)),
                layout
                    .break_even_rows
                    .map_or("never".into(), |rows| marked(any, thousands(rows))),
                thousands(layout.best_partitions),
            ]
        };
        let table = Table {
            header: vec![
                "key",
                "partitions",
                "skew",
                "aligned",
                "shuffled",
                "critical path",
                "coordination",
                "total",
                "ratio",
                "break-even rows",
                "best count",
            ],
            rows: self.layouts.iter().map(row).collect(),
            bars: Vec::new(),
        };
        let groups = self.groups.map(|groups| {
            format!(
                " in {}",
                marked(groups.estimated, counted(groups.count, "group"))
            )
        });
        let has_estimates = self
            .layouts
            .iter()
            .any(|layout| !layout.estimated.is_empty());
        let legend = format!(
            "Touching a row costs {}, shuffling one {} and coordinating a partition {}. The ratio is \
             one thread's cost over the total: above 1, a layout pays.{}",
            figure(self.constants.touch),
            figure(self.constants.shuffle),
            figure(self.constants.coordinate),
            if has_estimates {
                " ≈ marks an estimate."
            } else {
                ""
            },
        );
        let heading = format!(
            "Costs for {}{}",
            counted(self.rows, "row"),
            groups.unwrap_or_default()
        );
        let blocks = [
            Block::Heading(heading),
            Block::Table(table),
            Block::Paragraph(legend),
        ];
        (blocks
            .into_iter()
            .chain(self.charts().into_iter().map(Block::Chart)))
        .collect()
    }

    fn times(&self, calibration: &Calibration) -> Vec<Block> {
        let each = calibration.seconds_each;
        let memory = |memory: Option<u64>| memory.map_or("unknown memory".into(), size);
        let mut sampled = format!(
            "{}% of the input",
            figure(100.0 * calibration.sampled_share)
        );
        if !self.layouts.is_empty() {
            let [touch, shuffle, partition] =
                [each.touch, each.shuffle, each.coordinate].map(duration);
            sampled += &format!(
                ": touching a row takes a thread {touch}, shuffling one {shuffle} and a partition {partition}"
            );
        }
        let both = |seconds, bytes| format!("{}, {}", duration(seconds), memory(bytes));
        let predicted = both(
            calibration.predicted_seconds,
            calibration.predicted_memory_bytes,
        );
        let mut terms = vec![("sampled", sampled), ("predicted", predicted)];
        if let Some(run) = &self.run {
            terms.push(("measured", both(run.seconds, run.memory_bytes)));
            terms.push(("receipt", receipt_line(&run.receipt)));
        }
        vec![
            Block::Heading("On this machine".into()),
            Block::Terms(terms),
        ]
    }
}

/// A value, quoted where it could be taken for NULL or for nothing.
fn name(value: &Option<String>) -> String {
    match value.as_deref() {
        None => "NULL".into(),
        Some(text) if text == "NULL" || text.is_empty() || text.trim() != text => {
            format!("'{text}'")
        }
        Some(text) => text.into(),
    }
}

pub(super) fn whole(units: f64) -> String {
    match units < u64::MAX as f64 {
        true => thousands(units.round() as u64),
        false => format!("{units:.2e}"),
    }
}

/// To two digits, or to the nearest whole.
fn figure(number: f64) -> String {
    let two_digits = format!("{number:.1e}").parse::<f64>();
    match two_digits {
        Ok(rounded) if rounded < 10.0 => rounded.to_string(),
        _ => whole(number),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        ..1e-6 => (seconds * 1e9, "ns"),
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        ..120.0 => (seconds, "s"),
        ..7200.0 => (seconds / 60.0, "minutes"),
        _ => (seconds / 3600.0, "hours"),
    };
    format!("{} {unit}", figure(amount))
}
