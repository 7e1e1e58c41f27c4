//! Values as they cross the wire: parameters out as text, results back in binary form.

use bytes::BytesMut;
use partwise_query::Type;
use partwise_query::calendar::MICROS_PER_DAY;
use postgres::Row;
use postgres::types::{Format, FromSql, IsNull, ToSql, Type as Pg, to_sql_checked};

use crate::database::Outcome;
use crate::database::rows::Cell;

/// PostgreSQL counts time from 2000-01-01.
const EPOCH_DAYS: i64 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS * MICROS_PER_DAY;

/// A parameter that the server reads as the type that the statement casts it to.
#[derive(Debug)]
pub(super) struct Parameter(pub(super) String);

impl ToSql for Parameter {
    fn to_sql(&self, _: &Pg, out: &mut BytesMut) -> Outcome<IsNull> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Pg) -> bool {
        true
    }

    fn encode_format(&self, _: &Pg) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Pg, bytes: &'a [u8]) -> Outcome<Self> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Pg) -> bool {
        true
    }
}

/// What a value is, where no cell of its column can hold it.
pub(super) struct Unfit(pub(super) &'static str);

const DAMAGED: Unfit = Unfit("a damaged value");

/// The value at position `at` of `row`, as a cell of type `ty`.
#[inline]
pub(super) fn cell(row: &Row, at: usize, ty: Type) -> Result<Cell<'_>, Unfit> {
    let Some(Raw(bytes)) = row.try_get(at).map_err(|_| DAMAGED)? else {
        return Ok(Cell::Null);
    };
    match ty {
        Type::Text | Type::Json => str::from_utf8(bytes).map(Cell::Text).map_err(|_| DAMAGED),
        Type::Decimal(scale) if *row.columns()[at].type_() == Pg::NUMERIC => {
            numeric(bytes, scale).map(Cell::Wide)
        }
        _ => {
            let word = match *bytes {
                [byte] => byte.into(),
                [a, b] => i16::from_be_bytes([a, b]).into(),
                [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
                _ => i64::from_be_bytes(bytes.try_into().map_err(|_| DAMAGED)?),
            };
            of_word(word, ty)
        }
    }
}

fn of_word(word: i64, ty: Type) -> Result<Cell<'static>, Unfit> {
    const INFINITE: Unfit = Unfit("an infinite time");
    Ok(match ty {
        Type::Bool => Cell::Bool(word != 0),
        Type::Float => Cell::Float(f64::from_bits(word as u64)),
        Type::Date if word.unsigned_abs() >= i32::MAX as u64 => return Err(INFINITE),
        Type::Date => Cell::Int(word + EPOCH_DAYS),
        Type::Timestamp if word == i64::MIN => return Err(INFINITE),
        Type::Timestamp => Cell::Int(word.checked_add(EPOCH_MICROS).ok_or(INFINITE)?),
        _ => Cell::Int(word),
    })
}

/// A `numeric` times ten to the power of `scale`. It comes as 16-bit words: the number of digits,
/// the weight of the first, the sign, the scale to print, and the digits to base 10,000.
fn numeric(bytes: &[u8], scale: u8) -> Result<i128, Unfit> {
    const TOO_LONG: Unfit = Unfit("a number with too many digits");
    let ([_, weight, sign, _, digits @ ..], []) = bytes.as_chunks::<2>() else {
        return Err(DAMAGED);
    };
    let sign = match u16::from_be_bytes(*sign) {
        0 => 1,
        0x4000 => -1,
        _ => return Err(Unfit("NaN or an infinity")),
    };
    let mut exponent = 4 * i32::from(i16::from_be_bytes(*weight)) + i32::from(scale);
    let mut total = 0_i128;
    for digit in digits {
        let digit = i128::from(u16::from_be_bytes(*digit));
        let power = 10_i128
            .checked_pow(exponent.unsigned_abs())
            .ok_or(TOO_LONG)?;
        let term = match exponent {
            0.. => digit.checked_mul(power),
            _ => (digit % power == 0).then(|| digit / power),
        };
        total = term
            .and_then(|term| total.checked_add(sign * term))
            .ok_or(TOO_LONG)?;
        exponent -= 4;
    }
    Ok(total)
}
