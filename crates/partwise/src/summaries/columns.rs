//! The columns of all inputs as one table, and which inputs do not fit its types.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use partwise_query::{Error, Field, Result, Schema, Type};
use partwise_source::unite;
use partwise_store::{Head, Input, Ledger, Shape, Shapes};

/// The columns that the counted inputs call for. One that cannot be read again keeps the types
/// that it was read in, even if other inputs were the reason for those.
pub(super) fn called_for(
    head: &Head,
    inputs: &[Input],
    can_reread: &dyn Fn(usize) -> bool,
) -> Schema {
    let counted = inputs.iter().enumerate().filter(|(_, it)| it.is_counted());
    let readings: BTreeSet<_> = counted
        .flat_map(|(at, input)| {
            input
                .parts
                .iter()
                .map(move |it| (it.reading, can_reread(at)))
        })
        .collect();
    unite(
        readings
            .into_iter()
            .map(|(reading, is_free)| match is_free {
                true => &head.readings[reading].own,
                false => &head.readings[reading].columns,
            }),
    )
}

/// Gives the ledger the columns that its inputs call for. Returns the query over those, and the
/// inputs to read again because their partials do not fit. Fails if one cannot be read again.
pub(super) fn settle(
    ledger: &mut Ledger,
    shapes: &Shapes,
    can_reread: &dyn Fn(usize) -> bool,
) -> Result<(Arc<Shape>, Vec<usize>)> {
    let mut columns = called_for(&ledger.head, &ledger.inputs, can_reread);
    if columns.fields.is_empty() {
        columns = ledger.head.columns.clone();
    }
    let table = shapes.over(&columns)?;
    let (mut known, mut misfits) = (HashMap::new(), Vec::new());
    for (at, input) in ledger.inputs.iter().enumerate() {
        let saved = input
            .parts
            .iter()
            .filter(|part| !part.chunks.is_empty() || part.rows > 0);
        for part in saved.filter(|_| input.is_counted()) {
            let own = &ledger.head.readings[part.reading].columns;
            let fits = || shapes.over(own).is_ok_and(|own| own.widens_to(&table));
            if *known.entry(part.reading).or_insert_with(fits) {
                continue;
            }
            if !can_reread(at) {
                return Err(misfit(ledger, input, own, &table));
            }
            misfits.push(at);
            break;
        }
    }
    ledger.head.describe(&table);
    Ok((table, misfits))
}

/// Names the column, an input that has its wide type, and the input that cannot follow.
fn misfit(ledger: &Ledger, stuck: &Input, own: &Schema, table: &Shape) -> Error {
    let type_in =
        |columns: &Schema, wide: &Field| columns.find(&wide.name).map(|at| columns.fields[at].ty);
    let used = table.used_columns().into_iter();
    let mut used = used.map(|at| &table.columns().fields[at]);
    let remedy = format!("`partwise forget` {} if it need not count", stuck.name);
    let Some(wide) = used.rfind(|wide| type_in(own, wide) != Some(wide.ty)) else {
        let cause = format!("its partials do not fit the columns of the other inputs; {remedy}");
        return Error::input(&stuck.name, cause);
    };
    let narrow = type_in(own, wide).unwrap_or(Type::Null);
    let widens = |input: &&Input| {
        let mut readings = input
            .parts
            .iter()
            .map(|it| &ledger.head.readings[it.reading]);
        readings.any(|it| type_in(&it.own, wide).is_some_and(|ty| narrow.widen(ty) != Some(narrow)))
    };
    let culprit = ledger.counted().filter(widens).last().unwrap_or(stuck);
    let was = match narrow {
        Type::Null => "without values in it".into(),
        narrow => format!("with it as {narrow}"),
    };
    let cause = format!(
        "it makes column {:?} {}, but {} was summarised {was} and is not at hand to be read \
         again; correct this input, give the column one type with --type, or {remedy}",
        wide.name, wide.ty, stuck.name,
    );
    Error::input(&culprit.name, cause)
}
