//! Integers and floats, one at a time.
//!
//! Unless a column's type was `declared`, nothing is a number that would lose something by being
//! one: leading zeros, a currency, the digits of a long integer, or a magnitude beyond a float's.

/// What may stand between the digits of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Marks {
    /// `1234.5`
    Plain,
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Marks {
    pub(crate) fn decimal(self) -> u8 {
        if self == Self::Comma { b',' } else { b'.' }
    }
}

#[inline]
pub(crate) fn integer(text: &[u8], marks: Marks, declared: bool) -> Option<i64> {
    plain_integer(text, declared)
        .or_else(|| plain_integer(&respell(text, marks)?, declared))
        .or_else(|| integer(&declared.then(|| undressed(text))??, marks, declared))
}

#[inline]
pub(crate) fn float(text: &[u8], marks: Marks, declared: bool) -> Option<f64> {
    let as_written = marks != Marks::Comma || !text.contains(&b'.');
    as_written
        .then(|| plain_float(text, declared))
        .flatten()
        .or_else(|| plain_float(&respell(text, marks)?, declared))
        .or_else(|| float(&declared.then(|| undressed(text))??, marks, declared))
}

#[inline]
fn unsigned(text: &[u8]) -> &[u8] {
    match text {
        [b'-' | b'+', rest @ ..] => rest,
        _ => text,
    }
}

#[inline]
fn has_leading_zero(unsigned: &[u8]) -> bool {
    matches!(unsigned, [b'0', b'0'..=b'9', ..])
}

#[inline]
fn plain_integer(text: &[u8], declared: bool) -> Option<i64> {
    let digits = unsigned(text);
    if digits.is_empty() || !declared && has_leading_zero(digits) {
        return None;
    }
    let size = digits.iter().try_fold(0u64, |size, byte| {
        let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
        size.checked_mul(10)?.checked_add(digit)
    })?;
    match text[0] {
        b'-' => 0i64.checked_sub_unsigned(size),
        _ => i64::try_from(size).ok(),
    }
}

#[inline]
fn plain_float(text: &[u8], declared: bool) -> Option<f64> {
    /// Floats hold every integer below this.
    const GAPLESS: f64 = (1u64 << 53) as f64;
    let value: f64 = fast_float2::parse(text).ok()?;
    let digits = unsigned(text);
    let lossless = || {
        if value.abs() < GAPLESS {
            !has_leading_zero(digits)
        } else if digits.iter().all(u8::is_ascii_digit) {
            plain_integer(text, false).is_some_and(|exact| i128::from(exact) == value as i128)
        } else if value.is_finite() {
            !has_leading_zero(digits)
        } else {
            digits[0].is_ascii_alphabetic()
        }
    };
    (declared || lossless()).then_some(value)
}

/// `text` in the plain spelling, if its thousands are grouped properly.
fn respell(text: &[u8], marks: Marks) -> Option<Vec<u8>> {
    let thousands = match marks {
        Marks::Plain => return None,
        Marks::Point => ',',
        Marks::Comma => '.',
    };
    let text = str::from_utf8(text).ok()?.trim();
    let unsigned = text.strip_prefix(['-', '\u{2212}', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == ',' || first == '.') {
        return None;
    }
    let mut plain = Vec::with_capacity(text.len());
    if text.starts_with(['-', '\u{2212}']) {
        plain.push(b'-');
    }
    let decimal = char::from(marks.decimal());
    let (whole, fraction) = match unsigned.split_once(decimal) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (unsigned, None),
    };
    let mut groups = whole.split([thousands, '\'', '\u{a0}', '\u{202f}']);
    let first = groups.next()?;
    plain.extend(first.bytes());
    let mut grouped = 0;
    for group in groups {
        let well_formed = matches!(first.as_bytes(), [b'1'..=b'9', ..] if first.len() <= 3)
            && first
                .bytes()
                .chain(group.bytes())
                .all(|byte| byte.is_ascii_digit());
        (well_formed && group.len() == 3).then_some(())?;
        plain.extend(group.bytes());
        grouped += 1;
    }
    if grouped == 3 && text.parse::<std::net::Ipv4Addr>().is_ok() {
        return None;
    }
    if let Some(fraction) = fraction {
        plain.push(b'.');
        plain.extend(fraction.bytes());
    }
    Some(plain)
}

/// An amount such as `($1,200.50)`, `7.75-` or `1 200 €` as a bare number, unless it is one.
#[cold]
fn undressed(text: &[u8]) -> Option<Vec<u8>> {
    fn bare(text: &str) -> &str {
        text.trim_matches(|one: char| one.is_whitespace() || "$€£¥₹".contains(one))
    }
    let amount = bare(str::from_utf8(text).ok()?);
    let negated = (amount
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')')))
    .or(amount.strip_prefix('-'))
    .or(amount.strip_suffix('-'));
    let size = bare(negated.unwrap_or(amount));
    let is_size = size.starts_with(|first: char| first.is_ascii_digit())
        && size.ends_with(|last: char| last.is_ascii_digit());
    let sign = if negated.is_some() { "-" } else { "" };
    let number = format!("{sign}{}", size.replace(' ', "'")).into_bytes();
    (is_size && number != text).then_some(number)
}
