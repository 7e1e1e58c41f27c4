//! Excel workbooks. No cell is ever a formula, and a value that a sheet would round becomes text.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::sync::Mutex;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Field, Schema, Type, Value, text};
use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::{Destination, Encoder, Step};

const MOST_ROWS: usize = 1_048_576;
const MOST_COLUMNS: usize = 16_384;
const MOST_CHARACTERS: usize = 32_767;
/// The digits of a whole or decimal number that a sheet keeps.
const MOST_DIGITS: u32 = 15;

/// 1970-01-01 in the day count of spreadsheets.
const UNIX_EPOCH: i128 = 25_569;
/// 1900-03-01 to 9999-12-31: programs disagree about earlier days, and know no later ones.
const DAYS: std::ops::Range<i128> = 61..2_958_466;
const MILLISECONDS_PER_DAY: i128 = 86_400_000;

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const CONTENT: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const PROLOGUE: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;

/// The positions of the cell formats in [`STYLES`].
#[derive(Clone, Copy)]
enum Style {
    Plain,
    Header,
    Date,
    Timestamp,
}

const STYLES: &str = concat!(
    r#"<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/>"#,
    r#"<numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>"#,
    r#"<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>"#,
    r#"<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>"#,
    r#"<fills count="2"><fill><patternFill patternType="none"/></fill>"#,
    r#"<fill><patternFill patternType="gray125"/></fill></fills>"#,
    r#"<borders count="1"><border/></borders>"#,
    r#"<cellStyleXfs count="1"><xf/></cellStyleXfs>"#,
    r#"<cellXfs count="4"><xf/><xf fontId="1" applyFont="1"/>"#,
    r#"<xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/></cellXfs>"#,
    r#"<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#,
);

pub(super) struct Workbook<'a> {
    schema: Schema,
    sheet: Mutex<Sheet<'a>>,
}

struct Sheet<'a> {
    /// The rows wait in a file, so that nothing is written of an answer that turns out too long.
    xml: BufWriter<std::fs::File>,
    rows: usize,
    out: Destination<'a>,
}

impl<'a> Workbook<'a> {
    pub(super) fn new(schema: &Schema, out: Destination<'a>) -> io::Result<Self> {
        if schema.fields.len() > MOST_COLUMNS {
            return Err(past_limit(MOST_COLUMNS, "columns"));
        }
        let mut xml = BufWriter::new(tempfile::tempfile()?);
        write!(
            xml,
            r#"{PROLOGUE}<worksheet xmlns="{MAIN}"><sheetViews><sheetView workbookViewId="0">"#
        )?;
        write!(xml, r#"<pane ySplit="1" topLeftCell="A2" state="frozen"/>"#)?;
        write!(xml, "</sheetView></sheetViews><cols>")?;
        for (number, field) in (1..).zip(&schema.fields) {
            let width = column_width(field);
            write!(
                xml,
                r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#
            )?;
        }
        write!(xml, "</cols><sheetData><row>")?;
        for field in &schema.fields {
            write_text(&field.name, Style::Header, &mut xml)?;
        }
        write!(xml, "</row>")?;
        Ok(Self {
            schema: schema.clone(),
            sheet: Mutex::new(Sheet { xml, rows: 1, out }),
        })
    }
}

impl Encoder for Workbook<'_> {
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>> {
        let mut xml = Vec::new();
        for row in 0..rows.rows {
            xml.extend_from_slice(b"<row>");
            for (column, field) in rows.present().zip(&self.schema.fields) {
                write_cell(&column.value(row), field.ty, &mut xml)?;
            }
            xml.extend_from_slice(b"</row>");
        }
        let count = rows.rows;
        Ok(Box::new(move || {
            let sheet = &mut *lock(&self.sheet);
            sheet.rows += count;
            if sheet.rows > MOST_ROWS {
                return Err(past_limit(MOST_ROWS, "rows"));
            }
            sheet.xml.write_all(&xml)
        }))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let Sheet { mut xml, out, .. } = unlocked(self.sheet);
        write!(xml, "</sheetData></worksheet>")?;
        let mut sheet = xml.into_inner()?;
        sheet.rewind()?;
        let mut archive = ZipArchiveWriter::new(out);
        for (name, xml) in fixed_parts() {
            add(&mut archive, name, [PROLOGUE, &xml].concat().as_bytes()).map_err(cause)?;
        }
        add(&mut archive, "xl/sheet.xml", sheet).map_err(cause)?;
        archive.finish().map_err(cause)?.flush()
    }
}

fn past_limit(most: usize, what: &str) -> io::Error {
    let most = crate::message::thousands(most as u64);
    io::Error::other(format!(
        "a sheet holds at most {most} {what}; write CSV or Parquet instead"
    ))
}

/// A date in too narrow a column shows as `####`.
fn column_width(field: &Field) -> usize {
    let values = match field.ty {
        Type::Timestamp | Type::TimestampNanos | Type::Text | Type::Json => 20,
        _ => 12,
    };
    (field.name.chars().count() + 2).clamp(values, 60)
}

fn write_cell(value: &Value, ty: Type, out: &mut Vec<u8>) -> io::Result<()> {
    let printed = || text::to_string(value, ty);
    let number = match (value, ty) {
        (Value::Null, _) => return write!(out, "<c/>"),
        (Value::Bool(cell), _) => return write!(out, r#"<c t="b"><v>{}</v></c>"#, u8::from(*cell)),
        (Value::Int(days), Type::Date) => moment(days * MILLISECONDS_PER_DAY, 1, Style::Date),
        (Value::Int(ticks), Type::Timestamp) => moment(*ticks, 1_000, Style::Timestamp),
        (Value::Int(ticks), Type::TimestampNanos) => moment(*ticks, 1_000_000, Style::Timestamp),
        (Value::Int(digits), _) => {
            (digits.unsigned_abs() < 10_u128.pow(MOST_DIGITS)).then(|| (printed(), Style::Plain))
        }
        (Value::Float(cell), _) => {
            (cell.is_normal() || *cell == 0.0).then(|| (printed(), Style::Plain))
        }
        (Value::Text(_), _) => None,
    };
    match number {
        Some((number, style)) => write!(out, r#"<c s="{}"><v>{number}</v></c>"#, style as u8),
        None => write_text(&printed(), Style::Plain, out),
    }
}

/// A time as spreadsheets count it, if it is a whole millisecond of a day that they know.
fn moment(ticks: i128, per_millisecond: i128, style: Style) -> Option<(String, Style)> {
    let milliseconds = ticks / per_millisecond + UNIX_EPOCH * MILLISECONDS_PER_DAY;
    let fits =
        ticks % per_millisecond == 0 && DAYS.contains(&(milliseconds / MILLISECONDS_PER_DAY));
    let days = milliseconds as f64 / MILLISECONDS_PER_DAY as f64;
    fits.then(|| (days.to_string(), style))
}

fn write_text(text: &str, style: Style, out: &mut impl Write) -> io::Result<()> {
    if text.encode_utf16().count() > MOST_CHARACTERS {
        return Err(past_limit(MOST_CHARACTERS, "characters in a cell"));
    }
    let style = style as u8;
    write!(
        out,
        r#"<c s="{style}" t="inlineStr"><is><t xml:space="preserve">"#
    )?;
    for (at, character) in text.char_indices() {
        match character {
            '&' => write!(out, "&amp;"),
            '<' => write!(out, "&lt;"),
            '>' => write!(out, "&gt;"),
            '\r' => write!(out, "&#13;"),
            '_' if looks_escaped(&text[at..]) => write!(out, "_x005F_"),
            '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}' => {
                write!(out, "_x{:04X}_", u32::from(character))
            }
            _ => out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }?;
    }
    write!(out, "</t></is></c>")
}

/// Whether `text` starts like `_x000A`, the format's spelling of a character that XML forbids.
fn looks_escaped(text: &str) -> bool {
    let digits = text.strip_prefix("_x").and_then(|rest| rest.get(..4));
    digits.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// Every part of the package but the sheet.
fn fixed_parts() -> [(&'static str, String); 5] {
    let links = |links: &[(&str, &str)]| {
        let each = links.iter().map(|(kind, target)| {
            format!(
                r#"<Relationship Id="{kind}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#
            )
        });
        let each: String = each.collect();
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{each}</Relationships>"#)
    };
    let types = [
        ("workbook", "sheet.main"),
        ("sheet", "worksheet"),
        ("styles", "styles"),
    ]
    .map(|(part, kind)| {
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{CONTENT}.{kind}+xml"/>"#)
    });
    let types = format!(
        r#"<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" ContentType="{}"/>{}</Types>"#,
        "application/vnd.openxmlformats-package.relationships+xml",
        types.concat(),
    );
    let workbook = format!(
        r#"<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}"><sheets>{}</sheets></workbook>"#,
        r#"<sheet name="answer" sheetId="1" r:id="worksheet"/>"#,
    );
    [
        ("[Content_Types].xml", types),
        (
            "_rels/.rels",
            links(&[("officeDocument", "xl/workbook.xml")]),
        ),
        ("xl/workbook.xml", workbook),
        (
            "xl/_rels/workbook.xml.rels",
            links(&[("worksheet", "sheet.xml"), ("styles", "styles.xml")]),
        ),
        (
            "xl/styles.xml",
            format!(r#"<styleSheet xmlns="{MAIN}">{STYLES}</styleSheet>"#),
        ),
    ]
}

fn add(
    archive: &mut ZipArchiveWriter<Destination>,
    name: &str,
    mut contents: impl Read,
) -> Result<(), rawzip::Error> {
    let part = archive.new_file(name);
    let (mut entry, config) = part
        .compression_method(CompressionMethod::DEFLATE)
        .start()?;
    let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::new(2)));
    io::copy(&mut contents, &mut writer)?;
    let (encoder, descriptor) = writer.finish()?;
    encoder.finish()?;
    entry.finish(descriptor).map(drop)
}

fn cause(error: rawzip::Error) -> io::Error {
    match error.kind() {
        rawzip::ErrorKind::IO(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
