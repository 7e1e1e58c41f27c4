//! Random aggregates: their SQL, and their value for a group.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::dice::Dice;
use super::exact::{Numbers, quotient, root};
use super::expression::{Expression, Scope};
use super::table::{Cell, Kind, Row, compare_rows};

pub(super) struct Aggregate {
    pub(super) sql: String,
    pub(super) kind: Kind,
    function: &'static str,
    arguments: Vec<Expression>,
    /// For quantiles, in quarters, so that positions need no rounding.
    quarters: usize,
    filter: Option<Expression>,
}

const OF_ANYTHING: [&str; 6] = [
    "count",
    "count distinct",
    "min",
    "max",
    "mode",
    "quantile_disc",
];
const OF_A_NUMBER: [&str; 8] = [
    "sum",
    "sum",
    "avg",
    "avg",
    "var_samp",
    "var_pop",
    "stddev_samp",
    "stddev_pop",
];

impl Aggregate {
    pub(super) fn random(dice: &mut Dice, scope: &Scope) -> Self {
        let mut numbers = vec![
            Kind::Small,
            Kind::Large,
            Kind::Eighths,
            Kind::Float,
            Kind::Float,
        ];
        numbers.extend(
            scope
                .0
                .iter()
                .map(|leaf| leaf.kind)
                .filter(|&kind| kind == Kind::Cents),
        );
        let (functions, kinds): (&[_], &[&[Kind]]) = match dice.below(12) {
            0 => (&["count"], &[]),
            1..4 => (&OF_ANYTHING, &[&[]]),
            4..8 => (&OF_A_NUMBER, &[&numbers]),
            8 => (&["arg_min", "arg_max"], &[&[], &[]]),
            9 => (&["covar_samp", "covar_pop", "corr"], &[&numbers, &numbers]),
            10 => (
                &["median", "quantile_cont"],
                &[&[Kind::Small, Kind::Eighths]],
            ),
            _ => (&["bool_and", "bool_or"], &[&[Kind::Bool]]),
        };
        let argument = |kinds: &&[Kind]| match kinds {
            [] => scope.any(dice, 1),
            _ => {
                let kind = dice.pick(kinds);
                scope.expression(dice, kind, 1)
            }
        };
        let arguments: Vec<_> = kinds.iter().map(argument).collect();
        let function = dice.pick(functions);
        let quarters = if function == "median" {
            2
        } else {
            dice.below(5)
        };
        let filter = dice.one_in(4).then(|| scope.condition(dice, 1));

        let listed: Vec<_> = arguments
            .iter()
            .map(|argument| argument.sql.as_str())
            .collect();
        let mut sql = match (function, listed.join(", ")) {
            (_, none) if none.is_empty() => "count(*)".into(),
            ("count distinct", x) => format!("count(DISTINCT {x})"),
            ("quantile_cont" | "quantile_disc", x) => {
                format!("{function}({x}, {:?})", quarters as f64 / 4.0)
            }
            (_, listed) => format!("{function}({listed})"),
        };
        sql.extend(
            filter
                .iter()
                .map(|filter| format!(" FILTER (WHERE {})", filter.sql)),
        );
        let kind = match (function, arguments.first().map(|argument| argument.kind)) {
            ("count" | "count distinct", _) | (_, None) => Kind::Small,
            ("stddev_samp" | "stddev_pop" | "corr", _) | ("sum", Some(Kind::Large)) => Kind::Final,
            ("avg" | "var_samp" | "var_pop" | "covar_samp" | "covar_pop", _) => Kind::Float,
            ("median" | "quantile_cont", _) => Kind::Float,
            (_, Some(same)) => same,
        };
        Self {
            sql,
            kind,
            function,
            arguments,
            quarters,
            filter,
        }
    }

    pub(super) fn value(&self, group: &[&Row]) -> Cell {
        let passes = |row: &&&Row| {
            self.filter
                .iter()
                .all(|filter| (filter.value)(row).is_true())
        };
        let arguments = |row: &&Row| self.arguments.iter().map(|a| (a.value)(row)).collect();
        let mut inputs: Vec<Row> = group.iter().filter(passes).map(arguments).collect();
        inputs.retain(|cells| !cells.iter().any(Cell::is_null));
        inputs.sort_by(|a, b| compare_rows(a, b));
        let runs = || inputs.chunk_by(|a, b| compare_rows(a, b).is_eq());
        let n = inputs.len();
        let chosen = match self.function {
            "count" => return Cell::Int(n as i128),
            "count distinct" => return Cell::Int(runs().count() as i128),
            _ if n == 0 => return Cell::Null,
            "min" | "bool_and" => inputs.first(),
            "max" | "bool_or" => inputs.last(),
            // `min_by` takes the first of equals, which is the smallest argument.
            "arg_min" => inputs.iter().min_by(|a, b| a[1].compare(&b[1])),
            "arg_max" => inputs.iter().min_by(|a, b| b[1].compare(&a[1])),
            "mode" => runs().min_by_key(|run| n - run.len()).map(|run| &run[0]),
            "quantile_disc" => inputs.get((n * self.quarters).div_ceil(4).saturating_sub(1)),
            "median" | "quantile_cont" => return interpolated(&inputs, self.quarters),
            _ => return self.statistic(&inputs),
        };
        chosen.unwrap()[0].clone()
    }

    fn statistic(&self, inputs: &[Row]) -> Cell {
        let n = inputs.len();
        let column = |at: usize| {
            let cells: Vec<_> = inputs.iter().map(|row| row[at].clone()).collect();
            Numbers::of(&cells)
        };
        let freedom = n - usize::from(self.function.ends_with("_samp"));
        let (x, y) = match (self.function, column(0), column(self.arguments.len() - 1)) {
            _ if freedom == 0 => return Cell::Null,
            (_, Ok(x), Ok(y)) => (x, y),
            ("sum" | "avg", Err(beyond), _) => return Cell::Float(beyond),
            // As in DuckDB, one value does not vary, whatever it is.
            ("var_pop" | "stddev_pop", ..) if n == 1 => return Cell::Float(0.0),
            _ => return Cell::Float(f64::NAN),
        };
        let whole = |number: BigInt| i128::try_from(number / &x.denominator).unwrap();
        let divisor = &x.denominator * &y.denominator * n * freedom;
        match (self.function, &inputs[0][0]) {
            ("sum", Cell::Int(_)) => Cell::Int(whole(x.sum())),
            ("sum", Cell::Cents(_)) => Cell::Cents(whole(x.sum() * 100)),
            ("sum", _) => Cell::Float(quotient(&x.sum(), &x.denominator)),
            ("avg", _) => Cell::Float(quotient(&x.sum(), &(&x.denominator * n))),
            ("stddev_samp" | "stddev_pop", _) => Cell::About(root(&x.co_moment(&x), &divisor)),
            ("corr", _) => correlation(&x, &y),
            _ => Cell::Float(quotient(&x.co_moment(&y), &divisor)),
        }
    }
}

fn correlation(x: &Numbers, y: &Numbers) -> Cell {
    let (together, apart) = (x.co_moment(y), x.co_moment(x) * y.co_moment(y));
    if apart.is_zero() {
        return Cell::Float(f64::NAN);
    }
    let size = root(&together.pow(2), &apart);
    Cell::About(if together.is_negative() { -size } else { size })
}

fn interpolated(sorted: &[Row], quarters: usize) -> Cell {
    let position = (sorted.len() - 1) * quarters;
    let [low, high] = [position / 4, position.div_ceil(4)]
        .map(|at| sorted[at][0].to_string().parse::<f64>().unwrap());
    Cell::Float(low + (high - low) * (position % 4) as f64 / 4.0)
}
