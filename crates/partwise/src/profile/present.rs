//! A profile as rows: in full for programs, and rounded for people.

use std::collections::BTreeMap;

use partwise_query::aggregate::{Approximation, frequent_values_as_json};
use partwise_query::calendar::ticks_per_day;
use partwise_query::{Batch, Column, Field, Type, Value, text};
use partwise_summary::Estimate;
use unicode_width::UnicodeWidthStr;

use super::measure::{DISTINCT, QUANTILES, TOP};
use super::{ColumnProfile, Profile};
use crate::Answer;
use crate::message::{marked, thousands};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// People see this many digits of a float, and this many characters of a text.
const SHOWN_DIGITS: usize = 5;
const SHOWN_CHARACTERS: usize = 14;
/// Top values after the first are shown while they all fit in this width.
const TOP_WIDTH: usize = 40;
/// Timestamps that span at least this many days are shown as dates.
const DAYS_WITHOUT_CLOCK: i128 = 28;
/// Above this a float stands for several integers.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// A column of an answer: its name, its type, and its cell for a column of the table.
type Statistic<'a> = (&'a str, Type, &'a dyn Fn(&ColumnProfile) -> Option<Value>);

impl Profile {
    /// A row for each column, with every figure in full. `min`, `median`, `p95` and `max` are
    /// text, since columns differ in type; `top` and `histogram` are JSON.
    pub fn to_answer(&self) -> Answer {
        let count = |count: u64| Value::Int(count.into());
        let mut answer = self.tabulate(&[
            ("column", Type::Text, &|it| {
                Some(Value::Text(it.name.clone()))
            }),
            ("type", Type::Text, &|it| {
                Some(Value::Text(it.ty.to_string()))
            }),
            ("rows", Type::Int, &|_| Some(count(self.rows))),
            ("nulls", Type::Int, &|it| it.nulls.map(count)),
            ("distinct", Type::Int, &|it| Some(count(it.distinct?.value))),
            ("min", Type::Text, &|it| Some(it.spelt(it.min.as_ref()?))),
            ("mean", Type::Float, &|it| it.mean.map(Value::Float)),
            ("stddev", Type::Float, &|it| it.stddev.map(Value::Float)),
            ("median", Type::Text, &|it| {
                Some(it.spelt(&it.point(it.median?.value)))
            }),
            ("p95", Type::Text, &|it| {
                Some(it.spelt(&it.point(it.p95?.value)))
            }),
            ("max", Type::Text, &|it| Some(it.spelt(it.max.as_ref()?))),
            ("top", Type::Json, &|it| {
                frequent_values_as_json(&it.top, it.ty).map(Value::Text)
            }),
            ("histogram", Type::Json, &|it| {
                it.histogram_as_json().map(Value::Text)
            }),
        ]);
        for field in &mut answer.schema.fields {
            field.approximate = self.receipt.approximate.get(&field.name).cloned();
        }
        answer
    }

    /// The same rows as text for people: rounded, with bars, and `≈` before each estimate.
    pub fn to_overview(&self) -> Answer {
        let left = |name: &str, cell: &dyn Fn(&ColumnProfile) -> String| {
            let cells = self.columns.iter().map(cell);
            (name.to_owned(), cells.collect::<Vec<_>>())
        };
        let right = |name: &str, cell: &dyn Fn(&ColumnProfile) -> Option<String>| {
            aligned_right(left(name, &|it| cell(it).unwrap_or_default()))
        };
        let quantile = |it: &ColumnProfile, of: Estimate<f64>| {
            marked(!of.is_exact, it.brief(&it.point(of.value)))
        };
        let columns = [
            left("column", &|it| it.name.clone()),
            left("type", &|it| it.ty.to_string()),
            right("nulls", &|it| it.nulls.map(thousands)),
            right("distinct", &|it| {
                it.distinct
                    .map(|of| marked(!of.is_exact, thousands(of.value)))
            }),
            left("histogram", &ColumnProfile::bars),
            left("top values", &|it| it.shares(self.rows)),
            right("min", &|it| Some(it.brief(it.min.as_ref()?))),
            right("median", &|it| Some(quantile(it, it.median?))),
            right("p95", &|it| Some(quantile(it, it.p95?))),
            right("max", &|it| Some(it.brief(it.max.as_ref()?))),
            right("mean", &|it| it.mean.map(rounded)),
            right("stddev", &|it| it.stddev.map(rounded)),
        ];
        self.answer(columns.map(|(name, cells)| {
            (
                Field::new(name, Type::Text),
                cells.into_iter().map(Value::Text).collect(),
            )
        }))
    }

    /// The columns of [`Profile::to_answer`] that hold an estimate.
    pub(super) fn approximations(&self) -> BTreeMap<String, Approximation> {
        let any = |test: fn(&ColumnProfile) -> bool| self.columns.iter().any(test);
        let distinct = any(|it| it.distinct.is_some_and(|of| !of.is_exact));
        let quantiles = any(|it| it.median.iter().chain(&it.p95).any(|of| !of.is_exact));
        // Where all values were counted exactly, so was each one's share.
        let top = distinct || any(|it| it.top.iter().any(|(_, of)| !of.is_exact));
        let statistics = [
            ("distinct", distinct, DISTINCT),
            ("median", quantiles, QUANTILES),
            ("p95", quantiles, QUANTILES),
            ("histogram", quantiles, QUANTILES),
            ("top", top, TOP),
        ];
        let estimated = statistics.into_iter().filter(|statistic| statistic.1);
        estimated
            .filter_map(|(name, _, function)| Some((name.into(), function.approximation()?)))
            .collect()
    }

    fn tabulate(&self, statistics: &[Statistic]) -> Answer {
        self.answer(statistics.iter().map(|(name, ty, cell)| {
            let cells = self
                .columns
                .iter()
                .map(|it| cell(it).unwrap_or(Value::Null));
            (Field::new(*name, *ty), cells.collect())
        }))
    }

    fn answer(&self, columns: impl IntoIterator<Item = (Field, Vec<Value>)>) -> Answer {
        let (fields, cells): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let columns = fields.iter().zip(&cells);
        let columns = columns.map(|(field, cells)| Column::from_values(field.ty, cells));
        Answer {
            batches: vec![Batch::new(self.columns.len(), columns)],
            schema: fields.into_iter().collect(),
            receipt: self.receipt.clone(),
        }
    }
}

impl ColumnProfile {
    /// A quantile or the end of a bin, as a value that prints in the column's type.
    fn point(&self, point: f64) -> Value {
        let is_integer =
            self.ty == Type::Int && point.fract() == 0.0 && point.abs() < EXACT_INTEGERS;
        match self.ty.is_time() || is_integer {
            true => Value::Int(point.round() as i128),
            false => Value::Float(point),
        }
    }

    fn spelt(&self, value: &Value) -> Value {
        Value::Text(text::to_string(value, self.ty))
    }

    fn histogram_as_json(&self) -> Option<String> {
        let bin = |&(end, count): &(f64, u64)| {
            let end = text::to_json(&self.point(end), self.ty);
            format!(r#"{{"up_to":{end},"count":{count}}}"#)
        };
        let bins: Vec<_> = self.histogram.iter().map(bin).collect();
        (!bins.is_empty()).then(|| format!("[{}]", bins.join(",")))
    }

    fn brief(&self, value: &Value) -> String {
        let full = text::to_string(value, self.ty);
        match value {
            Value::Float(float) => rounded(*float),
            Value::Text(text) if text.is_empty() => "\"\"".into(),
            Value::Text(_) if full.chars().count() > SHOWN_CHARACTERS => full
                .chars()
                .take(SHOWN_CHARACTERS - 1)
                .chain(['…'])
                .collect(),
            Value::Int(_) if self.spans_weeks() => full.split(' ').take(1).collect(),
            Value::Int(_) if self.ty.is_time() => full.split('.').take(1).collect(),
            _ => full,
        }
    }

    fn spans_weeks(&self) -> bool {
        self.ty.is_time()
            && matches!((&self.min, &self.max), (Some(Value::Int(min)), Some(Value::Int(max)))
            if (max - min) / i128::from(ticks_per_day(self.ty)) >= DAYS_WITHOUT_CLOCK)
    }

    /// Only an empty bin is blank.
    fn bars(&self) -> String {
        let counts = || self.histogram.iter().map(|(_, count)| *count);
        let most = counts().max().unwrap_or_default();
        let bar = |count: u64| match count {
            0 => ' ',
            _ => BARS[(count * BARS.len() as u64).div_ceil(most) as usize - 1],
        };
        counts().map(bar).collect()
    }

    /// The most frequent values with their shares of all `rows`, unless they occur only once.
    fn shares(&self, rows: u64) -> String {
        let repeated = self.top.iter().filter(|(_, count)| count.low > 1);
        let shares = repeated.map(|(value, count)| {
            let share = match 100.0 * count.value as f64 / rows as f64 {
                ..0.1 => "<0.1%".into(),
                small @ ..9.95 => format!("{small:.1}%"),
                99.5.. if count.value < rows => ">99%".into(),
                large => format!("{large:.0}%"),
            };
            format!("{} ({})", self.brief(value), marked(!count.is_exact, share))
        });
        let mut shown: Vec<_> = shares.collect();
        while shown.len() > 1 && shown.join(", ").width() > TOP_WIDTH {
            shown.pop();
        }
        shown.join(", ")
    }
}

/// With a few significant digits, but all those before the point unless there are very many.
fn rounded(value: f64) -> String {
    if (1e4..1e16).contains(&value.abs()) {
        return format!("{value:.0}");
    }
    let short = format!("{value:.*e}", SHOWN_DIGITS - 1).parse();
    let short = short
        .ok()
        .filter(|short: &f64| short.is_finite())
        .unwrap_or(value);
    let shown = text::to_string(&Value::Float(short), Type::Float);
    shown.strip_suffix(".0").unwrap_or(&shown).into()
}

/// Tables align text left, and these cells are mostly numbers.
fn aligned_right((name, cells): (String, Vec<String>)) -> (String, Vec<String>) {
    let width = cells
        .iter()
        .fold(name.width(), |most, cell| most.max(cell.width()));
    let pad = |cell: String| " ".repeat(width - cell.width()) + &cell;
    (pad(name), cells.into_iter().map(pad).collect())
}
