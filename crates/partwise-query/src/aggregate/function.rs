//! The aggregate functions: what each takes and gives.

use serde::{Deserialize, Serialize};

use crate::expr::Expr;
use crate::{Type, Value};

/// Keys and what is computed for each of their groups.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Aggregation {
    /// `GROUP BY`. Without keys there is exactly one group, even of no rows.
    pub keys: Vec<Expr>,
    /// The aggregates.
    pub aggregates: Vec<Aggregate>,
}

/// One call of an aggregate function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregate {
    /// The function, with its constant parameters.
    pub function: Function,
    /// The arguments that vary by row.
    pub arguments: Vec<Expr>,
    /// `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
}

/// Which number of an approximate answer is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// The best estimate.
    Estimate,
    /// The low end of its interval.
    Low,
    /// The high end of its interval.
    High,
}

/// How an inexact column was computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approximation {
    /// The sketch or the place of computation.
    pub method: String,
    /// How far off it can be.
    pub error: String,
}

/// An aggregate function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    /// `count(x)`, or without an argument `count(*)`.
    Count,
    /// `min(x)`, and `bool_and(x)`.
    Min,
    /// `max(x)`, and `bool_or(x)`.
    Max,
    /// `arg_min(argument, value)`.
    ArgMin,
    /// `arg_max(argument, value)`.
    ArgMax,
    /// `sum(x)`.
    Sum,
    /// `avg(x)`.
    Avg,
    /// `var_samp(x)`.
    VarSamp,
    /// `var_pop(x)`.
    VarPop,
    /// `stddev_samp(x)`.
    StddevSamp,
    /// `stddev_pop(x)`.
    StddevPop,
    /// `covar_samp(y, x)`.
    CovarSamp,
    /// `covar_pop(y, x)`.
    CovarPop,
    /// `corr(y, x)`.
    Corr,
    /// `count(DISTINCT x)`.
    CountDistinct,
    /// `quantile_cont(x, q)`, and `median(x)` of numbers and times.
    QuantileCont(f64),
    /// `quantile_disc(x, q)`, and `median(x)` of other types.
    QuantileDisc(f64),
    /// `mode(x)`.
    Mode,
    /// `approx_count_distinct(x, precision)`.
    ApproxCountDistinct(u8, Bound),
    /// `approx_quantile(x, q)`.
    ApproxQuantile(f64, Bound),
    /// `approx_top_k(x, k)`.
    ApproxTopK(u32),
    /// `approx_count_of(x, value)`, with the value in the type of `x`.
    ApproxCountOf(Value, Bound),
}

impl Function {
    /// The type of the answer for arguments of these types, or `None` if it does not take them.
    pub fn answer_type(&self, arguments: &[Type]) -> Option<Type> {
        use Function::*;
        let number = |ty: &Type| ty.is_number() || *ty == Type::Null;
        let time = |ty: &Type| matches!(ty, Type::Timestamp | Type::TimestampNanos);
        Some(match (self, arguments) {
            (Count, [] | [_]) => Type::Int,
            (CountDistinct | ApproxCountDistinct(..) | ApproxCountOf(..), [_]) => Type::Int,
            (Min | Max | Mode | QuantileDisc(_), [x]) | (ArgMin | ArgMax, [x, _]) => *x,
            (Sum, [Type::Float]) => Type::Float,
            (Sum, [x]) if number(x) => Type::Decimal(x.scale()),
            (Avg | VarSamp | VarPop | StddevSamp | StddevPop, [x]) if number(x) => Type::Float,
            (CovarSamp | CovarPop | Corr, [y, x]) if number(y) && number(x) => Type::Float,
            (QuantileCont(_) | ApproxQuantile(..), [x]) if number(x) => Type::Float,
            (QuantileCont(_) | ApproxQuantile(..), [x]) if time(x) => *x,
            (ApproxTopK(_), [_]) => Type::Json,
            _ => return None,
        })
    }

    /// The method and error, if the answer rests on a sketch.
    pub fn approximation(&self) -> Option<Approximation> {
        let (method, error) = match self {
            Self::ApproxCountDistinct(precision, _) => (
                format!("HyperLogLog++, precision {precision}"),
                "exact while small; 95% interval".into(),
            ),
            Self::ApproxQuantile(..) => (
                "t-digest".into(),
                "exact while small; empirical interval".into(),
            ),
            Self::ApproxTopK(_) => (
                "frequent items".into(),
                "each count lies between its low and high".into(),
            ),
            Self::ApproxCountOf(..) => ("Count-Min".into(), "never too low".into()),
            _ => return None,
        };
        Some(Approximation { method, error })
    }
}

impl Aggregate {
    /// The type of the answer.
    ///
    /// # Panics
    /// If the function does not take its arguments.
    pub fn ty(&self) -> Type {
        let arguments: Vec<_> = self.arguments.iter().map(|argument| argument.ty).collect();
        self.function
            .answer_type(&arguments)
            .expect("the arguments were checked")
    }
}
