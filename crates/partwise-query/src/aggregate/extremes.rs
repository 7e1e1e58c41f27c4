//! `min`, `max`, `arg_min` and `arg_max` over every type of column.

use arrow_array::StringViewArray;
use partwise_summary::{ArgExtreme, Extreme, Ordered, Summary};

use super::Function;
use super::accumulator::{Accumulator, Each, Feeding};
use super::states::{Answering, Form};
use super::word_extremes::WordExtremes;
use crate::group::INLINE_BYTES;
use crate::{Column, Result, Type};

/// An ordered value that columns hold.
trait Cell: Ordered + 'static {
    /// The column in the layout that [`Cell::cells`] reads.
    fn prepare(column: &Column) -> Column;
    fn cells(prepared: &Column) -> impl Iterator<Item = &Self::Borrowed>;
    fn column<'a>(cells: impl Iterator<Item = Option<&'a Self::Borrowed>>, ty: Type) -> Column;
}

impl Cell for i64 {
    fn prepare(column: &Column) -> Column {
        match column {
            Column::Bool(array) => Column::Int(array.values().iter().map(i64::from).collect()),
            other => other.clone(),
        }
    }

    fn cells(prepared: &Column) -> impl Iterator<Item = &Self> {
        let Column::Int(array) = prepared else {
            unreachable!("prepared as integers")
        };
        array.values().iter()
    }

    fn column<'a>(cells: impl Iterator<Item = Option<&'a Self>>, ty: Type) -> Column {
        match ty {
            Type::Bool => Column::Bool(cells.map(|cell| cell.map(|&cell| cell != 0)).collect()),
            _ => Column::Int(cells.map(Option::<&Self>::copied).collect()),
        }
    }
}

impl Cell for i128 {
    fn prepare(column: &Column) -> Column {
        column.widen()
    }

    fn cells(prepared: &Column) -> impl Iterator<Item = &Self> {
        let Column::Wide(array) = prepared else {
            unreachable!("prepared as wide integers")
        };
        array.values().iter()
    }

    fn column<'a>(cells: impl Iterator<Item = Option<&'a Self>>, _: Type) -> Column {
        Column::Wide(cells.map(Option::<&Self>::copied).collect()).narrow()
    }
}

impl Cell for f64 {
    fn prepare(column: &Column) -> Column {
        column.clone()
    }

    fn cells(prepared: &Column) -> impl Iterator<Item = &Self> {
        let Column::Float(array) = prepared else {
            unreachable!("a float column")
        };
        array.values().iter()
    }

    fn column<'a>(cells: impl Iterator<Item = Option<&'a Self>>, _: Type) -> Column {
        Column::Float(cells.map(Option::<&Self>::copied).collect())
    }
}

impl Cell for String {
    fn prepare(column: &Column) -> Column {
        column.flatten()
    }

    fn cells(prepared: &Column) -> impl Iterator<Item = &str> {
        let Column::Text(array) = prepared else {
            unreachable!("prepared as flat text")
        };
        (0..prepared.len()).map(|row| array.value(row))
    }

    fn column<'a>(cells: impl Iterator<Item = Option<&'a str>>, _: Type) -> Column {
        Column::Text(StringViewArray::from_iter(cells))
    }
}

/// Evaluates `$body` with `$cell` naming the [`Cell`] that holds values of `$ty`.
macro_rules! with_cell {
    ($ty:expr, $cell:ident => $body:expr) => {
        match $ty {
            Type::Decimal(_) => {
                type $cell = i128;
                $body
            }
            Type::Float => {
                type $cell = f64;
                $body
            }
            Type::Text | Type::Json => {
                type $cell = String;
                $body
            }
            _ => {
                type $cell = i64;
                $body
            }
        }
    };
}

pub(super) fn extreme<const LARGEST: bool>(form: Form) -> Box<dyn Accumulator> {
    let ty = form.types[0];
    let summaries = with_cell!(ty, V => Each::boxed(form, Extreme::<V, LARGEST>::default()));
    WordExtremes::<LARGEST>::before(summaries, ty)
}

pub(super) fn arg_extreme<const LARGEST: bool>(form: Form) -> Box<dyn Accumulator> {
    with_cell!(form.types[0], A => {
        with_cell!(form.types[1], V => Each::boxed(form, ArgExtreme::<A, V, LARGEST>::default()))
    })
}

impl<V: Cell, const LARGEST: bool> Feeding for Extreme<V, LARGEST> {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        let mut values = V::prepare(&arguments[0]);
        if each.len() == 1
            && let Some(row) = best_short_text::<LARGEST>(&values)
        {
            values = values.slice(row..row + 1);
        }
        each.for_each(groups, V::cells(&values), Self::update);
    }
}

/// The row of the extreme, if all values are text that lies whole in its view and so compares as
/// an integer.
fn best_short_text<const LARGEST: bool>(values: &Column) -> Option<usize> {
    let Column::Text(texts) = values else {
        return None;
    };
    let is_inline = |view: &u128| *view as u32 <= INLINE_BYTES;
    let key = |view: &u128| StringViewArray::inline_key_fast(*view);
    let views = Some(texts.views()).filter(|views| views.iter().all(is_inline))?;
    let keys = views.iter().map(key);
    let best = if LARGEST { keys.max() } else { keys.min() }?;
    views.iter().position(|view| key(view) == best)
}

impl<V: Cell, const LARGEST: bool> Answering for Extreme<V, LARGEST> {
    fn answers(states: &[Self], _: &Function, types: &[Type]) -> Result<Column> {
        Ok(V::column(states.iter().map(Self::value), types[0]))
    }
}

impl<A: Cell, V: Cell, const LARGEST: bool> Feeding for ArgExtreme<A, V, LARGEST> {
    fn feed(each: &mut Each<Self>, groups: &[u32], arguments: &[Column]) {
        let (arguments, values) = (A::prepare(&arguments[0]), V::prepare(&arguments[1]));
        let pairs = A::cells(&arguments).zip(V::cells(&values));
        each.for_each(groups, pairs, |state, (argument, value)| {
            state.observe(argument, value)
        });
    }
}

impl<A: Cell, V: Cell, const LARGEST: bool> Answering for ArgExtreme<A, V, LARGEST> {
    fn answers(states: &[Self], _: &Function, types: &[Type]) -> Result<Column> {
        Ok(A::column(
            states.iter().map(|state| Some(state.best()?.0)),
            types[0],
        ))
    }
}
