//! What statistics prove about some rows, and what a filter can make of those rows.

use std::cmp::Ordering;

use partwise_query::expr::{Comparison, Expr, Op};
use partwise_query::{Column, Type, Value};

/// What may be in one column of some rows. Whatever is not known may be there.
#[derive(Clone)]
pub(super) struct Zone<'a> {
    pub(super) may_have_nulls: bool,
    pub(super) may_have_values: bool,
    /// No value lies outside these, though neither need occur.
    pub(super) bounds: Option<[Bound; 2]>,
    /// Tells some of the values that are absent.
    pub(super) lacks: Option<&'a dyn Fn(&Value) -> bool>,
}

/// A value, or text that was cut short, perhaps within a character.
#[derive(Clone)]
pub(super) enum Bound {
    Value(Value),
    Bytes(Vec<u8>),
}

impl Bound {
    /// The order of queries: NaN equals itself and is above all else, and -0.0 equals 0.0.
    pub(super) fn order(&self, value: &Value) -> Option<Ordering> {
        match (self, value) {
            (Self::Bytes(own), Value::Text(text)) => Some(own[..].cmp(text.as_bytes())),
            (Self::Value(Value::Int(own)), Value::Int(value)) => Some(own.cmp(value)),
            (Self::Value(Value::Bool(own)), Value::Bool(value)) => Some(own.cmp(value)),
            (Self::Value(Value::Float(own)), Value::Float(value)) => {
                (own.partial_cmp(value)).or(Some(own.is_nan().cmp(&value.is_nan())))
            }
            _ => None,
        }
    }
}

impl Zone<'_> {
    pub(super) const UNKNOWN: Self = Self {
        may_have_nulls: true,
        may_have_values: true,
        bounds: None,
        lacks: None,
    };
    pub(super) const ALL_NULL: Self = Self {
        may_have_values: false,
        ..Self::UNKNOWN
    };

    /// The zone of the same values as type `to`. Only widening is known to keep their order.
    pub(super) fn cast(self, from: Type, to: Type) -> Self {
        if from == to {
            return self;
        }
        if !self.may_have_values {
            return Self::ALL_NULL;
        }
        if from.widen(to) != Some(to) {
            return Self::UNKNOWN;
        }
        let widen = |bound| match bound {
            Bound::Value(value) => {
                let wide = Column::from_values(from, [&value]).widen_to(from, to);
                Some(Bound::Value(wide.ok()?.value(0)))
            }
            Bound::Bytes(_) => None,
        };
        Self {
            bounds: (self.bounds).and_then(|[low, high]| Some([widen(low)?, widen(high)?])),
            lacks: None,
            ..self
        }
    }

    /// Whether some value here may be below `value`, equal to it, and above it.
    fn around(&self, value: &Value) -> [bool; 3] {
        let orders = (self.bounds.as_ref())
            .and_then(|[low, high]| Some((low.order(value)?, high.order(value)?)));
        let (low, high) = orders.unwrap_or((Ordering::Less, Ordering::Greater));
        [low.is_lt(), low.is_le() && high.is_ge(), high.is_gt()]
            .map(|may| may && self.may_have_values)
    }

    fn may_equal(&self, value: &Value) -> bool {
        self.around(value)[1] && !self.lacks.is_some_and(|lacks| lacks(value))
    }

    fn may_differ(&self, value: &Value) -> bool {
        let [below, _, above] = self.around(value);
        below || above
    }

    fn compare(&self, comparison: Comparison, value: &Value) -> Outcomes {
        let [below, equal, above] = self.around(value);
        let (holds, fails) = match comparison {
            Comparison::Equal => (self.may_equal(value), below || above),
            Comparison::NotEqual => (below || above, equal),
            Comparison::Less => (below, equal || above),
            Comparison::LessOrEqual => (below || equal, above),
            Comparison::Greater => (above, below || equal),
            Comparison::GreaterOrEqual => (above || equal, below),
        };
        self.outcomes(holds, fails)
    }

    fn outcomes(&self, holds: bool, fails: bool) -> Outcomes {
        Outcomes {
            holds,
            fails,
            is_null: self.may_have_nulls,
        }
    }
}

/// Which of its three results a condition may have.
#[derive(Clone, Copy)]
pub(super) struct Outcomes {
    pub(super) holds: bool,
    fails: bool,
    is_null: bool,
}

/// The zone of the table's column at a position.
pub(super) type Zones<'z, 'a> = &'z dyn Fn(usize) -> Zone<'a>;

impl Outcomes {
    const ANY: Self = Self {
        holds: true,
        fails: true,
        is_null: true,
    };

    pub(super) fn of(condition: &Expr, zones: Zones) -> Self {
        let each = || (condition.arguments.iter()).map(|argument| Self::of(argument, zones));
        match (&condition.op, &condition.arguments[..]) {
            (Op::And, _) => Self::all(each()),
            (Op::Or, _) => Self::all(each().map(Self::not)).not(),
            (Op::Not, [argument]) => Self::of(argument, zones).not(),
            (Op::Column(position), _) => {
                zones(*position).compare(Comparison::Equal, &Value::Bool(true))
            }
            (Op::IsNull, [argument]) => {
                let zone = zone_of(argument, zones);
                Self {
                    holds: zone.may_have_nulls,
                    fails: zone.may_have_values,
                    is_null: false,
                }
            }
            (Op::Compare(comparison), [left, right]) => match &right.op {
                Op::Literal(value) if *value != Value::Null => {
                    zone_of(left, zones).compare(*comparison, value)
                }
                _ => Self::ANY,
            },
            (Op::In(values), [argument]) => {
                let zone = zone_of(argument, zones);
                zone.outcomes(
                    values.iter().any(|value| zone.may_equal(value)),
                    values.iter().all(|value| zone.may_differ(value)),
                )
            }
            _ => Self::ANY,
        }
    }

    /// Whether every row passes.
    pub(super) fn always_holds(self) -> bool {
        !self.fails && !self.is_null
    }

    fn not(self) -> Self {
        Self {
            holds: self.fails,
            fails: self.holds,
            ..self
        }
    }

    fn all(conditions: impl Iterator<Item = Self>) -> Self {
        let both = |a: Self, b: Self| Self {
            holds: a.holds && b.holds,
            fails: a.fails || b.fails,
            is_null: a.is_null || b.is_null,
        };
        conditions.reduce(both).unwrap_or(Self::ANY)
    }
}

fn zone_of<'a>(expression: &Expr, zones: Zones<'_, 'a>) -> Zone<'a> {
    match (&expression.op, &expression.arguments[..]) {
        (Op::Column(position), _) => zones(*position),
        (Op::Cast, [inner]) => zone_of(inner, zones).cast(inner.ty, expression.ty),
        _ => Zone::UNKNOWN,
    }
}
