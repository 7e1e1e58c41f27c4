//! The cost curves, and how to draw them as SVG.

use std::fmt::{self, Write};
use std::num::NonZeroU64;
use std::ops::RangeInclusive;

use super::{Explanation, Layout};

const POINTS: u32 = 80;
/// The drawing, and the plot within it.
const SIZE: (f64, f64) = (520.0, 300.0);
const PLOT_X: (f64, f64) = (52.0, 500.0);
const PLOT_Y: (f64, f64) = (256.0, 12.0);

/// Curves on two logarithmic axes, one for each layout.
pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) caption: &'static str,
    x_name: &'static str,
    /// A dashed line at this height stands for one thread.
    one_thread: f64,
    pub(super) curves: Vec<Curve>,
}

pub(super) struct Curve {
    pub(super) name: String,
    points: Vec<(f64, f64)>,
    /// Where the measured layout lies.
    dot: (f64, f64),
}

impl Explanation {
    pub(super) fn charts(&self) -> Vec<Chart> {
        let (constants, rows) = (self.constants, self.rows);
        if rows == 0 || constants.touch == 0.0 {
            return Vec::new();
        }
        let thresholds = self
            .layouts
            .iter()
            .filter_map(|layout| layout.break_even_rows);
        let marks: Vec<_> = thresholds.chain([rows]).map(|rows| rows as f64).collect();
        let sizes = decades(&marks);
        let by_rows = |layout: &Layout| Curve {
            name: layout.key.clone(),
            points: (steps((sizes.start() - 1).max(0)..=sizes.end() + 1).filter_map(|rows| {
                let units = constants.price_at(layout.scaling.as_ref()?, rows);
                Some((rows as f64, units.ratio()?))
            }))
            .collect(),
            dot: (rows as f64, layout.ratio.unwrap_or(1.0)),
        };
        let counts = self
            .layouts
            .iter()
            .map(|layout| layout.partitions.max(4 * layout.best_partitions));
        let most = *decades(&[counts.max().unwrap_or(1) as f64]).end();
        let by_count = |layout: &Layout| Curve {
            name: layout.key.clone(),
            points: (steps(0..=most).filter_map(NonZeroU64::new).map(|count| {
                (
                    count.get() as f64,
                    constants.price(&layout.evenly(rows, count)).total,
                )
            }))
            .collect(),
            dot: (layout.partitions as f64, layout.total),
        };
        vec![
            Chart {
                title: "Ratio as the table grows",
                caption: "A layout pays above the dashed line. Dots are this table.",
                x_name: "rows",
                one_thread: 1.0,
                curves: self.layouts.iter().map(by_rows).collect(),
            },
            Chart {
                title: "Total cost by partition count",
                caption: "Curves assume equal partitions, dots are as measured, and the dashed line is one thread.",
                x_name: "partitions",
                one_thread: constants.touch * rows as f64,
                curves: self.layouts.iter().map(by_count).collect(),
            },
        ]
    }
}

/// Whole numbers, evenly spread over some powers of ten.
fn steps(powers: RangeInclusive<i32>) -> impl Iterator<Item = u64> {
    let (start, span) = (
        f64::from(*powers.start()),
        f64::from(powers.end() - powers.start()),
    );
    (0..=POINTS).map(move |step| {
        10_f64
            .powf(start + span * f64::from(step) / f64::from(POINTS))
            .round() as u64
    })
}

/// The powers of ten that enclose the positive ones among `values`.
fn decades(values: &[f64]) -> RangeInclusive<i32> {
    let powers = || {
        values
            .iter()
            .filter(|value| **value > 0.0)
            .map(|value| value.log10())
    };
    let low = powers().reduce(f64::min).unwrap_or(0.0).floor() as i32;
    let high = powers().reduce(f64::max).unwrap_or(0.0).ceil() as i32;
    low..=high.max(low + 1)
}

fn power_of_ten(power: i32) -> String {
    match power {
        -3..0 => 10_f64.powi(power).to_string(),
        0..15 => format!(
            "{}{}",
            10_u32.pow(power as u32 % 3),
            ["", "k", "M", "G", "T"][power as usize / 3]
        ),
        _ => format!("1e{power}"),
    }
}

/// Places values between two pixels.
struct Axis {
    powers: RangeInclusive<i32>,
    pixels: (f64, f64),
}

impl Axis {
    fn place(&self, value: f64) -> f64 {
        let (low, high) = (
            f64::from(*self.powers.start()),
            f64::from(*self.powers.end()),
        );
        let along = ((value.log10() - low) / (high - low)).clamp(0.0, 1.0);
        self.pixels.0 + along * (self.pixels.1 - self.pixels.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let powers = self
            .powers
            .clone()
            .step_by(self.powers.clone().count().div_ceil(10));
        powers.map(|power| (self.place(10_f64.powi(power)), power_of_ten(power)))
    }
}

impl Chart {
    /// Draws figures alone: curve `n` has the class `cn`, and no text of the user's appears.
    pub(super) fn write_svg(&self, out: &mut String) -> fmt::Result {
        let points = self
            .curves
            .iter()
            .flat_map(|curve| curve.points.iter().chain([&curve.dot]));
        let (xs, mut ys): (Vec<_>, Vec<_>) = points.copied().unzip();
        ys.push(self.one_thread);
        let x = Axis {
            powers: decades(&xs),
            pixels: PLOT_X,
        };
        let y = Axis {
            powers: decades(&ys),
            pixels: PLOT_Y,
        };
        let ((width, height), (left, right), (bottom, top)) = (SIZE, PLOT_X, PLOT_Y);
        write!(
            out,
            r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="{}">"#,
            self.title
        )?;
        for (at, label) in x.ticks() {
            write!(out, r#"<path class="grid" d="M{at:.1} {top}V{bottom}"/>"#)?;
            write!(
                out,
                r#"<text x="{at:.1}" y="{}">{label}</text>"#,
                bottom + 18.0
            )?;
        }
        for (at, label) in y.ticks() {
            write!(out, r#"<path class="grid" d="M{left} {at:.1}H{right}"/>"#)?;
            write!(
                out,
                r#"<text class="y" x="{}" y="{:.1}">{label}</text>"#,
                left - 8.0,
                at + 4.0
            )?;
        }
        write!(
            out,
            r#"<text x="{}" y="{}">{}</text>"#,
            (left + right) / 2.0,
            height - 6.0,
            self.x_name
        )?;
        write!(
            out,
            r#"<path class="level" d="M{left} {:.1}H{right}"/>"#,
            y.place(self.one_thread)
        )?;
        for (number, curve) in self.curves.iter().enumerate() {
            write!(
                out,
                r#"<g class="c{}"><polyline points=""#,
                number % COLOURS
            )?;
            for point in &curve.points {
                write!(out, "{:.1},{:.1} ", x.place(point.0), y.place(point.1))?;
            }
            let (cx, cy) = (x.place(curve.dot.0), y.place(curve.dot.1));
            write!(out, r#""/><circle cx="{cx:.1}" cy="{cy:.1}" r="4.5"/></g>"#)?;
        }
        out.write_str("</svg>")
    }
}

/// As many as the style sheet has.
pub(super) const COLOURS: usize = 6;
