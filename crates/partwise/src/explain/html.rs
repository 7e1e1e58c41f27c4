//! An explanation as one page, which needs no script and no other file.

use std::fmt::{self, Write};

use super::Explanation;
use super::chart::{COLOURS, Chart};
use super::document::{Block, Table};
use crate::message::visible_lines;

const MOST_LISTED: usize = 40;

const HEAD: &str = concat!(
    r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>partwise explain</title>
<style>
"#,
    include_str!("page.css"),
    "</style>\n<h1>partwise explain</h1>\n"
);

impl Explanation {
    /// One self-contained page, with the cost curves and the sizes of the partitions.
    pub fn to_html(&self) -> String {
        let mut page = HEAD.into();
        self.write_body(&mut page).expect("a string grows");
        page
    }

    fn write_body(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "<pre>{}</pre>", escaped(&self.sql))?;
        writeln!(out, r#"<p class="verdict">{}</p>"#, escaped(&self.verdict))?;
        for block in self.blocks(MOST_LISTED) {
            match block {
                Block::Heading(text) => writeln!(out, "<h2>{}</h2>", escaped(&text))?,
                Block::Paragraph(text) => writeln!(out, "<p>{}</p>", escaped(&text))?,
                Block::Terms(terms) => {
                    let item = |(term, text): &(_, String)| {
                        format!("<dt>{term}</dt><dd>{}</dd>", escaped(text))
                    };
                    writeln!(
                        out,
                        "<dl>{}</dl>",
                        String::from_iter(terms.iter().map(item))
                    )?;
                }
                Block::Table(table) => write_table(out, &table)?,
                Block::Chart(chart) => write_figure(out, &chart)?,
            }
        }
        out.write_str("</html>\n")
    }
}

fn write_table(out: &mut String, table: &Table) -> fmt::Result {
    let header = table.header.iter().map(|title| format!("<th>{title}</th>"));
    writeln!(
        out,
        r#"<div class="table"><table><tr>{}</tr>"#,
        String::from_iter(header)
    )?;
    for (at, row) in table.rows.iter().enumerate() {
        let cells = row.iter().map(|cell| format!("<td>{}</td>", escaped(cell)));
        write!(out, "<tr>{}", String::from_iter(cells))?;
        if let Some(length) = table.bars.get(at) {
            write!(
                out,
                r#"<td class="bar"><div style="width: {:.1}%"></div></td>"#,
                100.0 * length
            )?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</table></div>")
}

fn write_figure(out: &mut String, chart: &Chart) -> fmt::Result {
    write!(out, "<figure><h3>{}</h3>", chart.title)?;
    chart.write_svg(out)?;
    write!(out, "<figcaption><ul>")?;
    for (number, curve) in chart.curves.iter().enumerate() {
        write!(
            out,
            r#"<li class="c{}">{}</li>"#,
            number % COLOURS,
            escaped(&curve.name)
        )?;
    }
    writeln!(out, "</ul>{}</figcaption></figure>", chart.caption)
}

/// For use between tags. No text of the user's goes into an attribute.
fn escaped(text: &str) -> String {
    let text = visible_lines(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}
