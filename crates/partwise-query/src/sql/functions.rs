//! Calls of functions by name.

use sqlparser::ast;

use super::fault::{Bind, Fault, start, unknown};
use super::scope::{Clause, Scope};
use super::typing::{self, Kind, node};
use super::{aggregates, list, literal, time};
use crate::expr::{Arithmetic, Comparison, Expr, Math, Op, Rounding, TextFunction};
use crate::{Type, Value};

/// A call, reduced to the parts that are supported.
pub(super) struct Written<'q> {
    /// In lower case.
    pub(super) name: String,
    /// None for `count(*)`.
    pub(super) arguments: Vec<&'q ast::Expr>,
    pub(super) distinct: bool,
    pub(super) filter: Option<&'q ast::Expr>,
    pub(super) within_group: &'q [ast::OrderByExpr],
}

impl<'q> Written<'q> {
    pub(super) fn new(function: &'q ast::Function) -> Bind<Self> {
        let ast::Function {
            name,
            uses_odbc_syntax: _,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function;
        let name = list::single(name)?.value.to_lowercase();
        if over.is_some() {
            return Err("window functions (OVER) are not supported; use GROUP BY".into());
        }
        if CLOCKS.contains(&name.as_str()) {
            let reason = "the same query on the same data always gives the same answer";
            return Err(format!("{name} is not supported, so that {reason}").into());
        }
        let (ast::FunctionArguments::List(list), ast::FunctionArguments::None, None) =
            (args, parameters, null_treatment)
        else {
            return Err(format!("this way of calling {name} is not supported").into());
        };
        let ast::FunctionArgumentList {
            duplicate_treatment,
            args,
            clauses,
        } = list;
        if !clauses.is_empty() {
            return Err(
                format!("ORDER BY and other clauses within {name}(...) are not supported").into(),
            );
        }
        let distinct = *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let mut arguments = Vec::new();
        for argument in args {
            match argument {
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr)) => arguments.push(expr),
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)
                    if name == "count" && args.len() == 1 && !distinct => {}
                ast::FunctionArg::Unnamed(_) => return Err("only count(*) takes a *".into()),
                _ => return Err("named arguments are not supported".into()),
            }
        }
        Ok(Self {
            name,
            arguments,
            distinct,
            filter: filter.as_deref(),
            within_group,
        })
    }
}

const CLOCKS: [&str; 7] = [
    "now",
    "today",
    "current_date",
    "current_timestamp",
    "localtimestamp",
    "random",
    "uuid",
];

/// A function that is one operation: its names, what it takes, how much of that it needs, and its type.
struct Plain(&'static [&'static str], Op, &'static [Kind], usize, Type);

const PLAIN: &[Plain] = {
    use Kind::{Float as F, Integer as I, Text as T};
    use Math::*;
    use TextFunction::*;
    &[
        Plain(&["sign"], Op::Math(Sign), &[Kind::Number], 1, Type::Int),
        Plain(&["sqrt"], Op::Math(Sqrt), &[F], 1, Type::Float),
        Plain(&["pow", "power"], Op::Math(Pow), &[F, F], 2, Type::Float),
        Plain(&["exp"], Op::Math(Exp), &[F], 1, Type::Float),
        Plain(&["ln"], Op::Math(Ln), &[F], 1, Type::Float),
        Plain(&["log2"], Op::Math(Log2), &[F], 1, Type::Float),
        Plain(&["log10"], Op::Math(Log10), &[F], 1, Type::Float),
        Plain(&["sin"], Op::Math(Sin), &[F], 1, Type::Float),
        Plain(&["cos"], Op::Math(Cos), &[F], 1, Type::Float),
        Plain(&["tan"], Op::Math(Tan), &[F], 1, Type::Float),
        Plain(&["asin"], Op::Math(Asin), &[F], 1, Type::Float),
        Plain(&["acos"], Op::Math(Acos), &[F], 1, Type::Float),
        Plain(&["atan"], Op::Math(Atan), &[F], 1, Type::Float),
        Plain(&["radians"], Op::Math(Radians), &[F], 1, Type::Float),
        Plain(&["degrees"], Op::Math(Degrees), &[F], 1, Type::Float),
        Plain(&["atan2"], Op::Math(Atan2), &[F, F], 2, Type::Float),
        Plain(&["isnan"], Op::Math(Isnan), &[F], 1, Type::Bool),
        Plain(&["isinf"], Op::Math(Isinf), &[F], 1, Type::Bool),
        Plain(&["isfinite"], Op::Math(Isfinite), &[F], 1, Type::Bool),
        Plain(&["lower", "lcase"], Op::Text(Lower), &[T], 1, Type::Text),
        Plain(&["upper", "ucase"], Op::Text(Upper), &[T], 1, Type::Text),
        Plain(
            &["length", "len", "char_length"],
            Op::Text(Length),
            &[T],
            1,
            Type::Int,
        ),
        Plain(&["trim"], Op::Text(Trim), &[T, T], 1, Type::Text),
        Plain(&["ltrim"], Op::Text(Ltrim), &[T, T], 1, Type::Text),
        Plain(&["rtrim"], Op::Text(Rtrim), &[T, T], 1, Type::Text),
        Plain(
            &["substr", "substring"],
            Op::Text(Substr),
            &[T, I, I],
            2,
            Type::Text,
        ),
        Plain(&["left"], Op::Text(Left), &[T, I], 2, Type::Text),
        Plain(&["right"], Op::Text(Right), &[T, I], 2, Type::Text),
        Plain(&["lpad"], Op::Text(Lpad), &[T, I, T], 3, Type::Text),
        Plain(&["rpad"], Op::Text(Rpad), &[T, I, T], 3, Type::Text),
        Plain(&["replace"], Op::Text(Replace), &[T, T, T], 3, Type::Text),
        Plain(
            &["split_part"],
            Op::Text(SplitPart),
            &[T, T, I],
            3,
            Type::Text,
        ),
        Plain(
            &["strpos", "instr"],
            Op::Text(Strpos),
            &[T, T],
            2,
            Type::Int,
        ),
        Plain(&["contains"], Op::Text(Contains), &[T, T], 2, Type::Bool),
        Plain(
            &["starts_with"],
            Op::Text(StartsWith),
            &[T, T],
            2,
            Type::Bool,
        ),
        Plain(&["ends_with"], Op::Text(EndsWith), &[T, T], 2, Type::Bool),
    ]
};

/// Functions with rules of their own, and the least and most arguments they take.
const SPECIAL: &[(&str, usize, usize)] = &[
    ("abs", 1, 1),
    ("round", 1, 2),
    ("trunc", 1, 2),
    ("floor", 1, 1),
    ("ceil", 1, 1),
    ("ceiling", 1, 1),
    ("mod", 2, 2),
    ("coalesce", 1, usize::MAX),
    ("ifnull", 2, 2),
    ("greatest", 1, usize::MAX),
    ("least", 1, usize::MAX),
    ("nullif", 2, 2),
    ("if", 3, 3),
    ("concat", 1, usize::MAX),
    ("concat_ws", 2, usize::MAX),
    ("log", 1, 2),
    ("pi", 0, 0),
];

pub(super) fn check_count(name: &str, given: usize, least: usize, most: usize) -> Bind<()> {
    let wanted = match most {
        _ if (least..=most).contains(&given) => return Ok(()),
        1 if least == 1 => "1 argument".into(),
        usize::MAX => format!("{least} or more arguments"),
        _ if least == most => format!("{least} arguments"),
        _ => format!("{least} or {most} arguments"),
    };
    Err(format!("{name} takes {wanted}, not {given}").into())
}

/// A call of one of the functions that are a single operation.
pub(super) fn plain(name: &str, arguments: Vec<Expr>) -> Bind<Expr> {
    let found = PLAIN.iter().find(|plain| plain.0.contains(&name));
    let Plain(_, op, kinds, least, ty) = found.expect("the name is in the table");
    check_count(name, arguments.len(), *least, kinds.len())?;
    let arguments = arguments.into_iter().zip(*kinds);
    let arguments = arguments.map(|(argument, kind)| typing::expect(argument, *kind, name));
    Ok(node(op.clone(), arguments.collect::<Bind<Vec<_>>>()?, *ty))
}

fn scalar_names<'a>() -> impl Iterator<Item = &'a str> {
    let plain = PLAIN.iter().flat_map(|plain| plain.0).copied();
    plain.chain(SPECIAL.iter().map(|special| special.0))
}

impl Scope<'_, '_> {
    pub(super) fn function(&mut self, function: &ast::Function, clause: Clause) -> Bind<Expr> {
        let call = Written::new(function)?;
        let name = call.name.as_str();
        if aggregates::names().any(|known| known == name) {
            return self.aggregate(&call, clause);
        }
        if !scalar_names()
            .chain(time::names())
            .any(|known| known == name)
        {
            let known = aggregates::names()
                .chain(scalar_names())
                .chain(time::names());
            return Err(match name {
                "first" | "last" | "any_value" => {
                    format!(
                        "{name} is not supported, as it depends on row order; use min or arg_min"
                    )
                }
                "string_agg" | "group_concat" | "list" | "array_agg" => {
                    format!("{name} is not supported, as it depends on row order; group by the value, or use approx_top_k")
                }
                _ if name.starts_with("regexp") => {
                    "regular expressions are not supported; use LIKE or split_part".into()
                }
                _ => unknown("function", name, known),
            }
            .into());
        }
        if call.distinct || call.filter.is_some() || !call.within_group.is_empty() {
            let problem = "is not an aggregate, so it takes no DISTINCT, FILTER or WITHIN GROUP";
            return Err(format!("{name} {problem}").into());
        }
        if time::names().any(|known| known == name) {
            return self.time_function(name, &call.arguments, clause);
        }
        self.call(name, &call.arguments, clause)
    }

    /// A call of a function of numbers, text or any type.
    pub(super) fn call(
        &mut self,
        name: &str,
        written: &[&ast::Expr],
        clause: Clause,
    ) -> Bind<Expr> {
        let arguments = written.iter().map(|argument| self.bind(argument, clause));
        let mut arguments = arguments.collect::<Bind<Vec<_>>>()?;
        let Some((_, least, most)) = SPECIAL.iter().find(|special| special.0 == name) else {
            return plain(name, arguments);
        };
        check_count(name, arguments.len(), *least, *most)?;
        let among_all = |op, arguments| {
            let (arguments, ty) = typing::unify(arguments, "mix")?;
            Ok(node(op, arguments, ty))
        };
        match name {
            "coalesce" | "ifnull" => return among_all(Op::Coalesce, arguments),
            "greatest" => return among_all(Op::Greatest, arguments),
            "least" => return among_all(Op::Least, arguments),
            "concat" => return concat(arguments),
            "pi" => {
                return Ok(Expr::literal(
                    Value::Float(std::f64::consts::PI),
                    Type::Float,
                ));
            }
            _ => {}
        }
        let first = arguments.remove(0);
        match name {
            "abs" => {
                let number = typing::expect(first, Kind::Number, name)?;
                let ty = number.ty;
                Ok(node(Op::Math(Math::Abs), [number], ty))
            }
            "concat_ws" => {
                // The separator goes before each part, and the first one is cut off again.
                let separator = typing::expect(first, Kind::Text, name)?;
                let mut parts = Vec::new();
                for part in arguments {
                    let pair = [
                        self.binder.copy(&separator)?,
                        typing::cast(part, Type::Text)?,
                    ];
                    parts.push(node(Op::Text(TextFunction::Concat), pair, Type::Text));
                }
                let skipped = plain("length", vec![separator])?;
                let start = typing::arithmetic(Arithmetic::Add, skipped, literal::integer(1))?;
                plain("substr", vec![concat(parts)?, start])
            }
            "log" if arguments.is_empty() => plain("log10", vec![first]),
            "log" => typing::arithmetic(
                Arithmetic::Divide,
                plain("log10", arguments)?,
                plain("log10", vec![first])?,
            ),
            "mod" => typing::arithmetic(Arithmetic::Remainder, first, arguments.remove(0)),
            "nullif" => {
                let equal = typing::compare(
                    Comparison::Equal,
                    self.binder.copy(&first)?,
                    arguments.remove(0),
                )?;
                typing::case(vec![(equal, literal::null(first.ty))], first)
            }
            "if" => typing::case(
                vec![(typing::condition(first)?, arguments.remove(0))],
                arguments.remove(0),
            ),
            _ => {
                let digits = arguments
                    .first()
                    .map(|digits| whole_number(digits, "the number of digits", -38..=38));
                let digits = digits
                    .transpose()
                    .map_err(|fault: Fault| fault.at(start(written[1])))?;
                round(
                    name,
                    typing::expect(first, Kind::Number, name)?,
                    digits.unwrap_or(0) as i8,
                )
            }
        }
    }
}

/// `parts` as one text, to which NULL adds nothing.
fn concat(parts: Vec<Expr>) -> Bind<Expr> {
    let or_empty = |part| {
        let choices = [typing::cast(part, Type::Text)?, literal::string("")];
        Ok(node(Op::Coalesce, choices, Type::Text))
    };
    let parts = parts.into_iter().map(or_empty).collect::<Bind<Vec<_>>>()?;
    Ok(node(Op::Text(TextFunction::Concat), parts, Type::Text))
}

/// A parameter that must be a constant integer within `range`.
pub(super) fn whole_number(
    expr: &Expr,
    what: &str,
    range: std::ops::RangeInclusive<i128>,
) -> Bind<i128> {
    match (expr.as_literal(), expr.ty) {
        (Some(Value::Int(value)), Type::Int | Type::Decimal(0)) if range.contains(value) => {
            Ok(*value)
        }
        _ => Err(format!(
            "{what} must be a constant integer from {} to {}",
            range.start(),
            range.end()
        )
        .into()),
    }
}

fn round(name: &str, mut number: Expr, digits: i8) -> Bind<Expr> {
    let rounding = match name {
        "round" => Rounding::Round,
        "trunc" => Rounding::Trunc,
        "floor" => Rounding::Floor,
        _ => Rounding::Ceil,
    };
    if number.ty == Type::Int && matches!(rounding, Rounding::Floor | Rounding::Ceil) {
        number = typing::cast(number, Type::Float)?;
    }
    let ty = match number.ty {
        Type::Decimal(scale) => Type::Decimal(scale.min(digits.max(0) as u8)),
        ty => ty,
    };
    Ok(node(Op::Round(rounding, digits), [number], ty))
}
