//! JSON and JSON Lines.

use std::io::{self, Write};
use std::sync::Mutex;

use partwise_query::sync::{lock, unlocked};
use partwise_query::text::Printer;
use partwise_query::{Batch, Schema, Type};

use super::{Destination, Encoder, Step, print_rows, printers};

pub(super) struct Json<'a> {
    schema: Schema,
    /// For each column, all that comes before its value, such as `,"name":`.
    keys: Vec<Vec<u8>>,
    is_array: bool,
    written: Mutex<Written<'a>>,
}

struct Written<'a> {
    out: Destination<'a>,
    any_rows: bool,
}

impl<'a> Json<'a> {
    pub(super) fn lines(schema: Schema, out: Destination<'a>) -> Self {
        let keys = schema.fields.iter().enumerate().map(|(at, field)| {
            let mut key = vec![if at == 0 { b'{' } else { b',' }];
            print_string(&field.name, &mut key);
            key.push(b':');
            key
        });
        Self {
            keys: keys.collect(),
            schema,
            is_array: false,
            written: Mutex::new(Written {
                out,
                any_rows: false,
            }),
        }
    }

    pub(super) fn array(schema: Schema, mut out: Destination<'a>) -> io::Result<Self> {
        out.write_all(b"[")?;
        Ok(Self {
            is_array: true,
            ..Self::lines(schema, out)
        })
    }
}

impl Encoder for Json<'_> {
    fn prepare(&self, rows: Batch) -> io::Result<Step<'_>> {
        let columns = printers(&self.schema, &rows);
        let (before, after) = if self.is_array {
            (",\n", "}")
        } else {
            ("", "}\n")
        };
        let text = print_rows(rows.rows, |row, out| {
            out.extend_from_slice(before.as_bytes());
            for ((column, key), field) in columns.iter().zip(&self.keys).zip(&self.schema.fields) {
                out.extend_from_slice(key);
                print_value(column, field.ty, row, out);
            }
            out.extend_from_slice(after.as_bytes());
        });
        Ok(Box::new(move || {
            let written = &mut *lock(&self.written);
            let text = match text.strip_prefix(b",") {
                Some(first_rows) if !written.any_rows => first_rows,
                _ => &text,
            };
            written.any_rows |= !text.is_empty();
            written.out.write_all(text)
        }))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let Written { mut out, any_rows } = unlocked(self.written);
        if self.is_array {
            out.write_all(if any_rows { b"\n]\n" } else { b"]\n" })?;
        }
        out.flush()
    }
}

fn print_value(column: &Printer, ty: Type, row: usize, out: &mut Vec<u8>) {
    if column.is_null(row) {
        return out.extend_from_slice(b"null");
    }
    if let (Type::Text, Some(text)) = (ty, column.text(row)) {
        return print_string(text, out);
    }
    let start = out.len();
    column.print(row, out);
    let is_string = match ty {
        Type::Date | Type::Timestamp | Type::TimestampNanos => true,
        // JSON has no number for `nan` or `inf`.
        Type::Float => out.last().is_some_and(u8::is_ascii_alphabetic),
        _ => false,
    };
    if is_string {
        out.insert(start, b'"');
        out.push(b'"');
    }
}

fn print_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes every write");
}
