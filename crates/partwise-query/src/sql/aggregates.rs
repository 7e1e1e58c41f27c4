//! Calls of aggregate functions.

use partwise_summary::DistinctCount;
use sqlparser::ast;

use super::fault::{Bind, Fault};
use super::functions::{Written, check_count, whole_number};
use super::scope::{Clause, Scope};
use super::typing::{self, Kind};
use crate::aggregate::{Aggregate, Bound, Function};
use crate::expr::{Comparison, Expr, Op};
use crate::{Type, Value};

const PRECISIONS: std::ops::RangeInclusive<i128> = 4..=18;
const TOP_COUNTS: std::ops::RangeInclusive<i128> = 1..=10_000;

/// Aggregates without parameters: their names, and how many arguments they take.
const PLAIN: &[(&[&str], Function, usize)] = &[
    (&["min", "bool_and"], Function::Min, 1),
    (&["max", "bool_or"], Function::Max, 1),
    (&["arg_min", "argmin", "min_by"], Function::ArgMin, 2),
    (&["arg_max", "argmax", "max_by"], Function::ArgMax, 2),
    (&["sum", "fsum", "count_if", "countif"], Function::Sum, 1),
    (&["avg", "mean", "favg"], Function::Avg, 1),
    (&["var_samp", "variance"], Function::VarSamp, 1),
    (&["var_pop"], Function::VarPop, 1),
    (&["stddev_samp", "stddev"], Function::StddevSamp, 1),
    (&["stddev_pop"], Function::StddevPop, 1),
    (&["covar_samp"], Function::CovarSamp, 2),
    (&["covar_pop"], Function::CovarPop, 2),
    (&["corr"], Function::Corr, 2),
    (&["mode"], Function::Mode, 1),
    (&["count_star"], Function::Count, 0),
];

/// The others, with the least and most arguments they take. A second one is a constant.
const SPECIAL: &[(&str, usize, usize)] = &[
    ("count", 0, 1),
    ("median", 1, 1),
    ("quantile", 2, 2),
    ("quantile_cont", 2, 2),
    ("quantile_disc", 2, 2),
    ("percentile_cont", 2, 2),
    ("percentile_disc", 2, 2),
    ("approx_count_distinct", 1, 2),
    ("approx_quantile", 2, 2),
    ("approx_top_k", 2, 2),
    ("approx_count_of", 2, 2),
];

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let plain = PLAIN.iter().flat_map(|plain| plain.0).copied();
    SPECIAL.iter().map(|special| special.0).chain(plain)
}

impl Scope<'_, '_> {
    /// The column that stands for an aggregate's answer.
    pub(super) fn aggregate(&mut self, call: &Written, clause: Clause) -> Bind<Expr> {
        let name = call.name.as_str();
        if !clause.allows_aggregates {
            let remedy = match clause.name {
                "WHERE" => "; HAVING filters groups",
                INSIDE => "; put the inner one in a subquery",
                _ => "",
            };
            return Err(
                format!("the aggregate {name} cannot be in {}{remedy}", clause.name).into(),
            );
        }
        let inside = Clause {
            aliases: clause.aliases,
            ..Clause::rows(INSIDE)
        };
        let mentions = self.mentions.len();
        let written = ordered_by(call)?
            .into_iter()
            .chain(call.arguments.iter().copied());
        let arguments = written.map(|argument| self.root(argument, inside));
        let mut arguments = arguments.collect::<Bind<Vec<_>>>()?;
        let filter = call
            .filter
            .map(|filter| self.root_condition(filter, inside))
            .transpose()?;
        self.mentions.truncate(mentions);

        let mut function = function(name, &mut arguments)?;
        match function {
            Function::Count if call.distinct && arguments.len() == 1 => {
                function = Function::CountDistinct
            }
            Function::Min | Function::Max | Function::ApproxCountDistinct(..) => {}
            _ if call.distinct => {
                let remedy = "aggregate a SELECT DISTINCT subquery";
                return Err(format!("{name}(DISTINCT ...) is not supported; {remedy}").into());
            }
            Function::Count => {
                arguments.retain(|it| it.as_literal().is_none_or(|it| *it == Value::Null))
            }
            _ => {}
        }
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let Some(ty) = function.answer_type(&types) else {
            let wrong = types.iter().find(|ty| !ty.is_number()).unwrap_or(&types[0]);
            return Err(Fault::of_types(
                format!("{name} needs a number, not {wrong}"),
                &arguments,
            ));
        };

        let aggregate = Aggregate {
            function,
            arguments,
            filter,
        };
        let position = self.register(aggregate.clone());
        let exact_input = self
            .approximation(aggregate.arguments.iter().chain(&aggregate.filter))
            .is_none();
        if self.binder.options.bounds
            && exact_input
            && let [Some(low), Some(high)] =
                [Bound::Low, Bound::High].map(|end| end_of(&aggregate.function, end))
        {
            let ends = [low, high].map(|function| {
                self.register(Aggregate {
                    function,
                    ..aggregate.clone()
                })
            });
            self.ends[position] = Some(ends);
        }
        Ok(Expr::column(position, ty))
    }

    /// The position of an aggregate, which is added unless an equal one is there.
    fn register(&mut self, aggregate: Aggregate) -> usize {
        if let Some(known) = self.aggregates.iter().position(|known| *known == aggregate) {
            return self.width() + known;
        }
        let mut read = aggregate.arguments.iter().flat_map(Expr::columns);
        let name = read
            .next()
            .map(|position| self.fields[position].name.clone());
        let mut field = self.derived_field(
            name.unwrap_or_default(),
            aggregate.ty(),
            &aggregate.arguments,
        );
        field.approximate = (aggregate.function.approximation())
            .or(field.approximate)
            .or_else(|| self.approximation(&aggregate.filter));
        self.fields.push(field);
        self.ends.push(None);
        self.aggregates.push(aggregate);
        self.fields.len() - 1
    }
}

const INSIDE: &str = "another aggregate";

/// The `x` of `WITHIN GROUP (ORDER BY x)`, which stands for a first argument.
fn ordered_by<'q>(call: &Written<'q>) -> Bind<Option<&'q ast::Expr>> {
    let takes_it = call.name == "mode" || call.name.starts_with("percentile");
    match call.within_group {
        [] => Ok(None),
        [
            ast::OrderByExpr {
                expr,
                options,
                with_fill: None,
            },
        ] if takes_it && matches!(options.sort, None | Some(ast::OrderBySort::Asc)) => {
            Ok(Some(expr))
        }
        _ => Err(
            "WITHIN GROUP is supported for percentiles and mode, with one ascending term".into(),
        ),
    }
}

/// The function called `name`. Takes its parameter out of `arguments`, and casts the rest as needed.
fn function(name: &str, arguments: &mut Vec<Expr>) -> Bind<Function> {
    if let Some((_, function, count)) = PLAIN.iter().find(|plain| plain.0.contains(&name)) {
        check_count(name, arguments.len(), *count, *count)?;
        if matches!(name, "bool_and" | "bool_or" | "count_if" | "countif") {
            arguments[0] = typing::condition(arguments[0].clone())?;
        }
        if matches!(function, Function::Sum | Function::Avg) && arguments[0].ty == Type::Bool {
            arguments[0] = typing::cast(arguments[0].clone(), Type::Int)?;
        }
        return Ok(function.clone());
    }
    let special = SPECIAL.iter().find(|special| special.0 == name);
    let (_, least, most) = special.expect("the name is in a table");
    check_count(name, arguments.len(), *least, *most)?;
    let parameter = (arguments.len() == 2).then(|| arguments.remove(1));
    let function = match (name, parameter) {
        ("count", _) => Function::Count,
        ("median", _) if matches!(arguments[0].ty, Type::Bool | Type::Text | Type::Json) => {
            Function::QuantileDisc(0.5)
        }
        ("median", _) => Function::QuantileCont(0.5),
        ("quantile_cont" | "percentile_cont", Some(q)) => Function::QuantileCont(fraction(q)?),
        ("approx_quantile", Some(q)) => Function::ApproxQuantile(fraction(q)?, Bound::Estimate),
        ("approx_top_k", Some(k)) => {
            Function::ApproxTopK(whole_number(&k, "k", TOP_COUNTS)? as u32)
        }
        ("approx_count_of", Some(value)) => {
            Function::ApproxCountOf(sought(&mut arguments[0], value)?, Bound::Estimate)
        }
        ("approx_count_distinct", precision) => {
            let precision = precision.map(|it| whole_number(&it, "the precision", PRECISIONS));
            let precision = precision
                .transpose()?
                .unwrap_or(DistinctCount::DEFAULT_PRECISION.into());
            Function::ApproxCountDistinct(precision as u8, Bound::Estimate)
        }
        (_, q) => Function::QuantileDisc(fraction(q.expect("quantiles take two arguments"))?),
    };
    if matches!(
        function,
        Function::QuantileCont(_) | Function::ApproxQuantile(..)
    ) && arguments[0].ty == Type::Date
    {
        arguments[0] = typing::cast(arguments[0].clone(), Type::Timestamp)?;
    }
    Ok(function)
}

fn fraction(q: Expr) -> Bind<f64> {
    match typing::expect(q, Kind::Float, "a quantile")?.as_literal() {
        Some(&Value::Float(q @ 0.0..=1.0)) => Ok(q),
        _ => Err("the quantile must be a constant from 0 to 1, such as 0.95".into()),
    }
}

/// `value` in the type of `counted`, which is widened if it cannot hold that value.
fn sought(counted: &mut Expr, value: Expr) -> Bind<Value> {
    let problem = "the value to count must be a constant other than NULL";
    if value.as_literal().is_none() || counted.as_literal().is_some() {
        return Err(problem.into());
    }
    let mut test = typing::compare(Comparison::Equal, counted.clone(), value)?;
    let Some(Op::Literal(value)) = test.arguments.pop().map(|constant| constant.op) else {
        return Err(problem.into());
    };
    *counted = test.arguments.remove(0);
    Ok(value)
}

/// The function that gives one end of the interval of `function`, if that has one.
fn end_of(function: &Function, end: Bound) -> Option<Function> {
    let mut function = function.clone();
    match &mut function {
        Function::ApproxCountDistinct(_, bound)
        | Function::ApproxQuantile(_, bound)
        | Function::ApproxCountOf(_, bound) => *bound = end,
        _ => return None,
    }
    Some(function)
}
