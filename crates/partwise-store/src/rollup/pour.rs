//! Pours saved chunks into the tables of a query, as its feeds say.

use std::sync::Arc;

use partwise_query::aggregate::{Function, GroupTable, Kind, Partials, State, States};
use partwise_query::expr::Expr;
use partwise_query::source::BATCH_ROWS;
use partwise_query::{Batch, Column, Result, Routing, Type, Value};
use partwise_summary::{Count, ExactSum, ExactVariance, Number};

use super::feeds::{Feed, Feeds, View, Way};
use crate::chunks::counts;
use crate::{Chunk, Shape, Store};

/// A table for each grouping of the query.
pub(super) struct Tables<'a> {
    store: &'a Store,
    shape: &'a Shape,
    feeds: &'a Feeds,
    tables: Vec<GroupTable>,
    pub(super) rows_matched: u64,
    pub(super) bytes_read: u64,
}

/// Chunks of one grouping and one shape. Most are small, so they are worked on end to end.
pub(super) struct Bundle<'a> {
    pub(super) shape: Arc<Shape>,
    pub(super) grouping: usize,
    pub(super) chunks: Vec<&'a Chunk>,
}

/// The groups of a bundle that one view shows.
struct Chosen<'c> {
    bundle: &'c Bundle<'c>,
    /// Those of its chunks that have any.
    chunks: Vec<&'c Chunk>,
    /// Sends the chosen groups of those chunks to partition 1, unless all are chosen.
    routing: Option<Routing>,
    saved_keys: Batch,
    keys: Batch,
}

impl<'c> Chosen<'c> {
    fn new(bundle: &'c Bundle<'c>, view: &View, all_keys: &Batch) -> Result<Self> {
        let keep = Expr::select(&view.conditions, all_keys)?;
        let (mut chunks, mut masks, mut start) = (Vec::new(), Vec::new(), 0);
        for &chunk in &bundle.chunks {
            let mask = keep.slice(start, chunk.groups as usize);
            start += mask.len();
            if mask.count_set_bits() > 0 {
                chunks.push(chunk);
                masks.push(mask);
            }
        }
        let saved_keys = all_keys.select(keep);
        let are_all = masks.iter().map(|mask| mask.len()).sum::<usize>() == saved_keys.rows;
        let routes = || Routing::new(masks.iter().flatten().map(u32::from).collect(), 2);
        Ok(Self {
            bundle,
            chunks,
            routing: (!are_all).then(routes),
            keys: Batch::new(
                saved_keys.rows,
                Expr::evaluate_all(&view.keys, &saved_keys)?,
            ),
            saved_keys,
        })
    }
}

impl<'a> Tables<'a> {
    pub(super) fn new(store: &'a Store, shape: &'a Shape, feeds: &'a Feeds) -> Self {
        let table = |target: &Vec<Feed>| {
            let groupings = target.iter().map(|feed| feed.grouping.clone());
            GroupTable::new(&groupings.collect::<Vec<_>>())
        };
        Self {
            store,
            shape,
            feeds,
            tables: feeds.targets.iter().map(table).collect(),
            rows_matched: 0,
            bytes_read: 0,
        }
    }

    pub(super) fn into_partials(self) -> impl Iterator<Item = Partials> + use<> {
        let tables = self.tables.into_iter().enumerate();
        tables.map(|(grouping, table)| table.into_partials(grouping))
    }

    pub(super) fn take(&mut self, bundle: &Bundle) -> Result<()> {
        let (all_keys, feeds) = (self.keys(bundle)?, self.feeds);
        let views = feeds.views.iter().enumerate();
        for (number, view) in views.filter(|(_, view)| view.source == bundle.grouping) {
            let chosen = Chosen::new(bundle, view, &all_keys)?;
            if chosen.chunks.is_empty() {
                continue;
            }
            if number == feeds.matches {
                self.rows_matched += match chosen.routing {
                    None => chosen.chunks.iter().map(|chunk| chunk.rows).sum::<u64>(),
                    Some(_) => self.weights(&chosen)?.iter().sum(),
                };
            }
            for (target, feeds) in feeds.targets.iter().enumerate() {
                for (at, feed) in feeds.iter().enumerate().filter(|(_, it)| it.view == number) {
                    self.pour(&chosen, feed, (target, at))?;
                }
            }
        }
        Ok(())
    }

    /// The keys of a bundle, in the types of the whole table.
    fn keys(&mut self, bundle: &Bundle) -> Result<Batch> {
        let shapes = [&*bundle.shape, self.shape];
        let [own, wide] = shapes.map(|it| &it.recipe().groupings[bundle.grouping].keys);
        let mut keys = self.store.keys(&bundle.chunks, own.len())?;
        self.count_bytes(&bundle.chunks, 0);
        for (column, (own, wide)) in keys.columns.iter_mut().flatten().zip(own.iter().zip(wide)) {
            if own.ty != wide.ty {
                *column = column.widen_to(own.ty, wide.ty)?;
            }
        }
        Ok(keys)
    }

    fn count_bytes(&mut self, chunks: &[&Chunk], column: usize) {
        self.bytes_read += chunks
            .iter()
            .filter_map(|it| it.bytes.get(column))
            .sum::<u64>();
    }

    fn states(&mut self, chosen: &Chosen, state: usize) -> Result<States> {
        let states = self.store.states(&chosen.chunks, state)?;
        self.count_bytes(&chosen.chunks, 1 + state);
        let Some(routing) = &chosen.routing else {
            return Ok(states);
        };
        let all = Partials {
            grouping: 0,
            keys: Batch::new(states.groups(), []),
            states: vec![states],
        };
        Ok(all.deal(routing).remove(1).states.remove(0))
    }

    fn weights(&mut self, chosen: &Chosen) -> Result<Vec<u64>> {
        counts(&self.states(chosen, self.shape.count_state(chosen.bundle.grouping))?)
    }

    fn pour(&mut self, chosen: &Chosen, feed: &Feed, (target, at): (usize, usize)) -> Result<()> {
        let poured = match &feed.way {
            Way::Keys => Poured::Once(Vec::new()),
            Way::Saved(state) => self.saved(chosen, *state, &feed.grouping.states[0])?,
            Way::Weighted(arguments) => {
                let arguments = Expr::evaluate_all(arguments, &chosen.saved_keys)?;
                match feed.kind() {
                    Kind::Min | Kind::Max | Kind::ArgMin | Kind::ArgMax => Poured::Once(arguments),
                    _ => weighted(&feed.grouping.states[0], arguments, self.weights(chosen)?)?,
                }
            }
        };
        let (table, keys) = (&mut self.tables[target], chosen.keys.clone());
        let rows = |arguments| Batch::new(keys.rows, keys.present().cloned().chain(arguments));
        match poured {
            Poured::Once(arguments) => table.update(at, &rows(arguments)),
            Poured::Repeated(arguments, weights) => {
                let rows = rows(arguments);
                let repeats = |(row, times)| (0..times).map(move |_| row);
                let mut positions = (0_u32..).zip(weights).flat_map(repeats).peekable();
                while positions.peek().is_some() {
                    let some = positions.by_ref().take(BATCH_ROWS).collect();
                    table.update(at, &rows.take(&some));
                }
            }
            Poured::States(states) => {
                let partials = Partials {
                    grouping: at,
                    keys,
                    states: vec![states],
                };
                table.merge(at, &partials)?;
            }
        }
        Ok(())
    }

    /// The saved state at `position`, as one of the kind and types that are `wanted`.
    fn saved(&mut self, chosen: &Chosen, position: usize, wanted: &State) -> Result<Poured> {
        let saved = &chosen.bundle.shape.recipe().groupings[0].states[position];
        if saved.arguments.iter().any(|it| it.ty == Type::Null) {
            let nulls = |it: &Expr| Column::repeat(it.ty, &Value::Null, chosen.keys.rows);
            return Ok(Poured::Once(wanted.arguments.iter().map(nulls).collect()));
        }
        let states = self.states(chosen, position)?;
        let types = (saved.arguments.first().zip(wanted.arguments.first()))
            .map(|(own, wide)| (own.ty, wide.ty));
        Ok(match (saved.kind, wanted.kind, types) {
            (Kind::Min | Kind::Max, kind, Some((own, wide))) if own != wide => {
                let function = if kind == Kind::Min {
                    Function::Min
                } else {
                    Function::Max
                };
                Poured::Once(vec![states.answers(&function)?.widen_to(own, wide)?])
            }
            (Kind::Variance, Kind::Sum, _) => {
                let sums = states.summaries::<ExactVariance>()?.iter();
                let sums = sums.map(|variance| variance.total().clone()).collect();
                Poured::States(States::from_summaries(wanted, sums)?)
            }
            (Kind::Variance | Kind::Sum, Kind::Count, _) => {
                weighted(wanted, Vec::new(), counts(&states)?)?
            }
            _ => Poured::States(states),
        })
    }
}

/// What a feed gives for each chosen group.
enum Poured {
    States(States),
    /// Arguments.
    Once(Vec<Column>),
    /// Arguments, and how often each row of them occurs.
    Repeated(Vec<Column>, Vec<u64>),
}

/// Counts and sums take a value many times at once. Other states get it row by row.
fn weighted(wanted: &State, arguments: Vec<Column>, weights: Vec<u64>) -> Result<Poured> {
    fn each<S: Default + 'static>(
        wanted: &State,
        (argument, weights): (Option<&Column>, &[u64]),
        update: impl Fn(&mut S, &Number, u64),
    ) -> Result<Poured> {
        let summaries = weights.iter().enumerate().map(|(row, &times)| {
            let mut summary = S::default();
            match argument.map(|column| column.value(row)) {
                Some(Value::Null) => {}
                Some(Value::Int(number)) => update(&mut summary, &number.into(), times),
                Some(Value::Float(number)) => update(&mut summary, &number.into(), times),
                // Only counted.
                _ => update(&mut summary, &Number::Integer(0), times),
            }
            summary
        });
        States::from_summaries(wanted, summaries.collect()).map(Poured::States)
    }
    let values = (arguments.first(), &weights[..]);
    match wanted.kind {
        Kind::Count => each(wanted, values, |count: &mut Count, _, times| {
            count.update_repeated(&(), times);
        }),
        Kind::Sum => each(wanted, values, ExactSum::update_repeated),
        Kind::Variance => each(wanted, values, ExactVariance::update_repeated),
        _ => Ok(Poured::Repeated(arguments, weights)),
    }
}
