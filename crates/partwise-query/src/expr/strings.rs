//! Functions of text.

use arrow_buffer::BooleanBufferBuilder;

use super::TextFunction::{self, *};
use super::call::Call;
use super::like::Pattern;
use crate::{Column, Result};

/// Each row of a batch may grow to this many characters.
const LONGEST_PADDED: i128 = 10_000;

pub(super) fn apply(function: TextFunction, call: &Call) -> Result<Column> {
    let text = |row| call.text(0, row);
    let second = |row| call.text(1, row);
    let number = |argument, row| call.exact(argument, row);
    let given = |argument| argument < call.arguments.len();
    Ok(match function {
        Like => return like(call),
        Lpad | Rpad => return pad(function == Lpad, call),
        Length => Column::Int(call.checked(|row| Some(length(text(row)) as i64))?),
        Strpos => Column::Int(call.checked(|row| {
            let found = text(row).find(second(row));
            Some(found.map_or(0, |at| length(&text(row)[..at]) as i64 + 1))
        })?),
        Contains => call.test(|row| text(row).contains(second(row))),
        StartsWith => call.test(|row| text(row).starts_with(second(row))),
        EndsWith => call.test(|row| text(row).ends_with(second(row))),
        Concat => call.write(|row, out| {
            out.extend((0..call.arguments.len()).map(|argument| call.text(argument, row)));
        }),
        Lower => call.write(|row, out| recase(text(row), out, str::make_ascii_lowercase, lower)),
        Upper => call.write(|row, out| recase(text(row), out, str::make_ascii_uppercase, upper)),
        Trim | Ltrim | Rtrim => call.write(|row, out| {
            let unwanted = |character: char| match given(1) {
                true => second(row).contains(character),
                false => is_space(character),
            };
            out.push_str(match function {
                Ltrim => text(row).trim_start_matches(unwanted),
                Rtrim => text(row).trim_end_matches(unwanted),
                _ => text(row).trim_matches(unwanted),
            });
        }),
        Substr => call.write(|row, out| {
            let start = match number(1, row) {
                from_end @ ..0 => length(text(row)) + from_end,
                from_start => from_start - 1,
            };
            let end = given(2).then(|| start + number(2, row));
            let end = end.unwrap_or(i128::MAX);
            out.push_str(characters(text(row), start.min(end), start.max(end)));
        }),
        Left | Right => call.write(|row, out| {
            let (all, count) = (length(text(row)), number(1, row));
            let kept = if count < 0 { all + count } else { count };
            let start = if function == Left { 0 } else { all - kept };
            out.push_str(characters(text(row), start, start + kept));
        }),
        Replace => call.write(|row, out| match second(row) {
            "" => out.push_str(text(row)),
            from => *out = text(row).replace(from, call.text(2, row)),
        }),
        SplitPart => call.write(|row, out| {
            out.push_str(split_part(text(row), second(row), number(2, row)).unwrap_or_default());
        }),
    })
}

fn length(text: &str) -> i128 {
    text.chars().count() as i128
}

/// The characters from `start` up to `end`, counted from 0, as far as there are any.
fn characters(text: &str, start: i128, end: i128) -> &str {
    let within = |position: i128| position.clamp(0, text.len() as i128) as usize;
    let (start, end) = (within(start), within(end.max(start)));
    if text.is_ascii() {
        return &text[start..end];
    }
    let offset = |position| {
        text.char_indices()
            .nth(position)
            .map_or(text.len(), |c| c.0)
    };
    &text[offset(start)..offset(end)]
}

fn split_part<'a>(text: &'a str, separator: &str, number: i128) -> Option<&'a str> {
    let pieces = || text.split(separator);
    let index = match number {
        ..0 if separator.is_empty() => length(text) + number,
        ..0 => pieces().count() as i128 + number,
        _ => number - 1,
    };
    match separator {
        "" => Some(characters(text, index, index + 1)),
        _ => pieces().nth(index.try_into().ok()?),
    }
}

/// Unicode's space separators, which leave out tabs and line ends.
fn is_space(character: char) -> bool {
    character.is_whitespace()
        && !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}')
}

fn recase(text: &str, out: &mut String, ascii: fn(&mut str), other: fn(char) -> char) {
    if text.is_ascii() {
        out.push_str(text);
        ascii(out);
    } else {
        out.extend(text.chars().map(other));
    }
}

// Case changes one character into one, so that lengths stay the same.
fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper(character: char) -> char {
    let mut mapped = character.to_uppercase();
    match (mapped.next(), mapped.next()) {
        (Some(single), None) => single,
        _ if character == 'ß' => 'ẞ',
        _ => character,
    }
}

fn pad(before: bool, call: &Call) -> Result<Column> {
    let missing = |row| call.exact(1, row) - length(call.text(0, row));
    for row in (0..call.rows).filter(|row| call.is_valid(*row) && missing(*row) > 0) {
        if call.text(2, row).is_empty() {
            return Err(call.fail(row, "has nothing to fill with"));
        } else if call.exact(1, row) > LONGEST_PADDED {
            return Err(call.fail(row, &format!("is over {LONGEST_PADDED} characters long")));
        }
    }
    Ok(call.write(|row, out| {
        let kept = characters(call.text(0, row), 0, call.exact(1, row)).chars();
        let filler = call
            .text(2, row)
            .chars()
            .cycle()
            .take(missing(row).max(0) as usize);
        match before {
            true => out.extend(filler.chain(kept)),
            false => out.extend(kept.chain(filler)),
        }
    }))
}

fn like(call: &Call) -> Result<Column> {
    let pattern = |row| {
        let escape = call.arguments.get(2).map_or("", |_| call.text(2, row));
        Pattern::new(call.text(1, row), escape).map_err(|problem| call.fail(row, problem))
    };
    let fixed = call.arguments[1..].iter().all(|argument| argument.constant);
    if fixed && let Some(row) = (0..call.rows).find(|row| call.is_valid(*row)) {
        let pattern = pattern(row)?;
        return Ok(call.test(|row| pattern.matches(call.text(0, row))));
    }
    let mut cells = BooleanBufferBuilder::new(call.rows);
    for row in 0..call.rows {
        cells.append(call.is_valid(row) && pattern(row)?.matches(call.text(0, row)));
    }
    Ok(call.booleans(cells.finish()))
}
