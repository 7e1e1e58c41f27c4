//! Line plots on logarithmic axes, as SVG.

use std::ops::Range;

use partwise::message::thousands;
use plotters::prelude::*;

use crate::Result;

/// Points are rounded to whole pixels, so the plot is drawn large and shown smaller.
const SIZE: (u32, u32) = (1600, 900);
const FONT: (&str, u32) = ("sans-serif", 32);
/// From the palette of Okabe and Ito, which stays distinct for colour-blind readers.
const COLOURS: [RGBColor; 4] = [
    BLACK,
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
];

pub(crate) type Point = (f64, f64);

pub(crate) struct Plot {
    pub(crate) x_label: &'static str,
    pub(crate) x_range: Range<f64>,
    pub(crate) y_range: Range<f64>,
    pub(crate) lines: Vec<(String, Vec<Point>)>,
    /// Points to single out, each with the text that stands above it.
    pub(crate) marks: Vec<(String, Point)>,
    pub(crate) legend: SeriesLabelPosition,
}

impl Plot {
    pub(crate) fn svg(self) -> Result<String> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())?;
        Ok(svg)
    }

    fn draw(self, area: DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result {
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(30)
            .margin_right(100)
            .x_label_area_size(100)
            .y_label_area_size(210)
            .build_cartesian_2d(self.x_range.log_scale(), self.y_range.log_scale())?;
        let whole = |number: &f64| thousands(number.round() as u64);
        chart
            .configure_mesh()
            .x_desc(self.x_label)
            .y_desc("cost in units")
            .label_style(FONT)
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .light_line_style(TRANSPARENT)
            .draw()?;
        for ((name, points), colour) in self.lines.into_iter().zip(COLOURS.iter().cycle()) {
            let style = colour.stroke_width(5);
            chart
                .draw_series([PathElement::new(points, style)])?
                .label(name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 40, y)], style));
        }
        chart.draw_series(self.marks.into_iter().map(|(text, point)| {
            EmptyElement::at(point)
                + Circle::new((0, 0), 10, BLACK.filled())
                + Text::new(text, (-70, -64), FONT)
        }))?;
        chart
            .configure_series_labels()
            .position(self.legend)
            .label_font(FONT)
            .legend_area_size(55)
            .margin(20)
            .background_style(WHITE)
            .border_style(BLACK.mix(0.3))
            .draw()?;
        Ok(area.present()?)
    }
}

/// Whole numbers from one end of `range` to the other, evenly spaced on a logarithmic axis.
pub(crate) fn steps(range: &Range<f64>) -> Vec<u64> {
    let grow = |&step: &u64| Some(step + step.div_ceil(16));
    let steps = std::iter::successors(Some(range.start as u64), grow);
    let end = range.end as u64;
    steps.take_while(|&step| step < end).chain([end]).collect()
}
