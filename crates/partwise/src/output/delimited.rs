//! CSV and TSV.

use std::io::{self, Write};
use std::sync::Mutex;

use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, Schema};

use super::{Destination, Encoder, Step, print_rows, printers};

pub(super) struct Delimited<'a> {
    schema: Schema,
    delimiter: u8,
    out: Mutex<Destination<'a>>,
}

impl<'a> Delimited<'a> {
    pub(super) fn new(
        schema: &Schema,
        delimiter: u8,
        mut out: Destination<'a>,
    ) -> io::Result<Self> {
        let mut header = Vec::new();
        for field in &schema.fields {
            print_text(field.name.as_bytes(), delimiter, &mut header);
            header.push(delimiter);
        }
        end_line(&mut header);
        out.write_all(&header)?;
        Ok(Self {
            schema: schema.clone(),
            delimiter,
            out: Mutex::new(out),
        })
    }
}

impl Encoder for Delimited<'_> {
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>> {
        let columns = printers(&self.schema, &rows);
        let text = print_rows(rows.rows, |row, out| {
            for column in &columns {
                if !column.is_null(row) {
                    match column.text(row) {
                        Some(text) => print_text(text.as_bytes(), self.delimiter, out),
                        None => column.print(row, out),
                    }
                }
                out.push(self.delimiter);
            }
            end_line(out);
        });
        Ok(Box::new(move || lock(&self.out).write_all(&text)))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        unlocked(self.out).flush()
    }
}

/// Turns the delimiter after the last cell into a line feed.
fn end_line(out: &mut [u8]) {
    if let Some(last) = out.last_mut() {
        *last = b'\n';
    }
}

#[inline]
fn print_text(text: &[u8], delimiter: u8, out: &mut Vec<u8>) {
    // Every byte that matters sorts no later than the comma, so most text passes this one test.
    let lowest = text.iter().fold(u8::MAX, |lowest, &byte| lowest.min(byte));
    if text.is_empty() || (lowest <= b',' && needs_quotes(text, delimiter)) {
        print_quoted(text, out);
    } else {
        out.extend_from_slice(text);
    }
}

/// Quotes also keep outer spaces, which readers may take for padding.
fn needs_quotes(text: &[u8], delimiter: u8) -> bool {
    let special = |byte: &u8| matches!(byte, b'"' | b'\n' | b'\r') || *byte == delimiter;
    text.trim_ascii().len() < text.len() || text.iter().any(special)
}

fn print_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for piece in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        if piece.ends_with(b"\"") {
            out.push(b'"');
        }
    }
    out.push(b'"');
}
