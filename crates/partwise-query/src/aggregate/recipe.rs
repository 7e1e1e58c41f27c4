//! Which states an aggregation needs.

use serde::{Deserialize, Serialize};

use super::{Aggregate, Aggregation, Function};
use crate::expr::{Expr, Op};
use crate::{Batch, Result, Type};

/// The groupings that answer an [`Aggregation`].
///
/// The first has the aggregation's keys and a state for most aggregates. An aggregate that needs
/// every value, such as a median, gets a further grouping, which counts the rows of each key and
/// value. So those too are ordinary partials, and one large group spreads over all partitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The main grouping, then the value groupings.
    pub groupings: Vec<Grouping>,
    /// For each aggregate, its grouping and its state there.
    pub places: Vec<(usize, usize)>,
}

/// Keys, and the states kept for each of their groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grouping {
    /// In a value grouping, the value comes last.
    pub keys: Vec<Expr>,
    /// The states. A value grouping has one, the count of rows.
    pub states: Vec<State>,
    /// Conditions on the rows that take part.
    pub filters: Vec<Expr>,
    /// Whether this value grouping serves quantiles, which need a key's values together.
    pub ranks: bool,
}

/// One summary for each group. Several aggregates can share it, as `sum` and `avg` do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Which summary.
    pub kind: Kind,
    /// What it takes in. A row with a NULL among them is passed over.
    pub arguments: Vec<Expr>,
    /// The condition on rows, if any.
    pub filter: Option<Expr>,
}

/// The kinds of summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Rows.
    Count,
    /// The smallest value.
    Min,
    /// The largest value.
    Max,
    /// The argument at the smallest value.
    ArgMin,
    /// The argument at the largest value.
    ArgMax,
    /// Count and exact sum.
    Sum,
    /// Count, exact sum and exact sum of squares.
    Variance,
    /// The exact sums behind covariance and correlation.
    Covariance,
    /// A HyperLogLog of this precision.
    DistinctCount(u8),
    /// A t-digest.
    Quantiles,
    /// A sketch of this many most frequent items.
    TopK(u32),
    /// A Count-Min sketch.
    CountMin,
}

impl Kind {
    /// The summary that `function` reads, or `None` if it needs every value.
    pub fn of(function: &Function) -> Option<Self> {
        use Function as F;
        Some(match function {
            F::Count => Self::Count,
            F::Min => Self::Min,
            F::Max => Self::Max,
            F::ArgMin => Self::ArgMin,
            F::ArgMax => Self::ArgMax,
            F::Sum | F::Avg => Self::Sum,
            F::VarSamp | F::VarPop | F::StddevSamp | F::StddevPop => Self::Variance,
            F::CovarSamp | F::CovarPop | F::Corr => Self::Covariance,
            F::ApproxCountDistinct(precision, _) => Self::DistinctCount(*precision),
            F::ApproxQuantile(..) => Self::Quantiles,
            F::ApproxTopK(k) => Self::TopK(*k),
            F::ApproxCountOf(..) => Self::CountMin,
            F::CountDistinct | F::QuantileCont(_) | F::QuantileDisc(_) | F::Mode => return None,
        })
    }

    /// Whether the answer can change with the order of rows and merges.
    pub fn depends_on_order(self) -> bool {
        matches!(self, Self::Quantiles | Self::TopK(_))
    }

    /// Whether a state of this kind answers all that one of `other` does.
    pub fn covers(self, other: Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::Variance, Self::Sum | Self::Count) | (Self::Sum, Self::Count)
            )
    }
}

impl State {
    /// Whether this state answers all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.kind.covers(other.kind)
            && self.arguments == other.arguments
            && self.filter == other.filter
    }
}

impl Aggregation {
    /// The fewest groupings and states that answer every aggregate.
    pub fn recipe(&self) -> Recipe {
        let state_of = |aggregate: &Aggregate| {
            let (arguments, filter) = (aggregate.arguments.clone(), aggregate.filter.clone());
            Kind::of(&aggregate.function).map(|kind| State {
                kind,
                arguments,
                filter,
            })
        };
        let mut states: Vec<State> = Vec::new();
        for state in self.aggregates.iter().filter_map(state_of) {
            if !states.iter().any(|kept| kept.covers(&state)) {
                states.retain(|kept| !state.covers(kept));
                states.push(state);
            }
        }
        let mut groupings = vec![Grouping {
            keys: self.keys.clone(),
            states,
            filters: Vec::new(),
            ranks: false,
        }];
        let places = self
            .aggregates
            .iter()
            .map(|aggregate| match state_of(aggregate) {
                Some(state) => {
                    let covering = groupings[0]
                        .states
                        .iter()
                        .position(|kept| kept.covers(&state));
                    (0, covering.expect("every state was kept or is covered"))
                }
                None => (
                    position_or_push(&mut groupings, self.value_grouping(aggregate)),
                    0,
                ),
            });
        Recipe {
            places: places.collect(),
            groupings,
        }
    }

    fn value_grouping(&self, aggregate: &Aggregate) -> Grouping {
        let condition = |op, argument| Expr {
            op,
            arguments: vec![argument],
            ty: Type::Bool,
        };
        let has_value = condition(
            Op::Not,
            condition(Op::IsNull, aggregate.arguments[0].clone()),
        );
        Grouping {
            keys: self
                .keys
                .iter()
                .chain(&aggregate.arguments)
                .cloned()
                .collect(),
            states: vec![State {
                kind: Kind::Count,
                arguments: Vec::new(),
                filter: None,
            }],
            filters: aggregate
                .filter
                .iter()
                .cloned()
                .chain([has_value])
                .collect(),
            ranks: matches!(
                aggregate.function,
                Function::QuantileCont(_) | Function::QuantileDisc(_)
            ),
        }
    }
}

impl Grouping {
    /// Whether some state can change with the order of rows and merges.
    pub fn depends_on_order(&self) -> bool {
        self.states
            .iter()
            .any(|state| state.kind.depends_on_order())
    }

    /// What a [`GroupTable`](super::GroupTable) takes from each row: the keys, then every other
    /// argument and filter of the states, once.
    pub fn inputs(&self) -> Vec<Expr> {
        let mut inputs = self.keys.clone();
        for input in self
            .states
            .iter()
            .flat_map(|state| state.arguments.iter().chain(&state.filter))
        {
            position_or_push(&mut inputs, input.clone());
        }
        inputs
    }

    /// A function from source rows to the [`inputs`](Self::inputs) of those that take part.
    pub fn evaluator(&self) -> impl Fn(&Batch) -> Result<Batch> + Send + Sync + use<> {
        let (inputs, filters) = (self.inputs(), self.filters.clone());
        move |rows| {
            let kept;
            let rows = match filters.is_empty() {
                true => rows,
                false => {
                    kept = rows.select(Expr::select(&filters, rows)?);
                    &kept
                }
            };
            Ok(Batch::new(rows.rows, Expr::evaluate_all(&inputs, rows)?))
        }
    }
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items
        .iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            items.push(item);
            items.len() - 1
        })
}
