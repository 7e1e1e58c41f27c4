//! Random expressions: their SQL, and their value for a row.

use std::cmp::Ordering;
use std::rc::Rc;

use super::dice::Dice;
use super::table::{Cell, Kind, Table};

/// Takes a row, or the values of an operation's operands.
type Meaning = dyn Fn(&[Cell]) -> Cell;

#[derive(Clone)]
pub(super) struct Expression {
    pub(super) sql: String,
    pub(super) kind: Kind,
    pub(super) is_constant: bool,
    pub(super) value: Rc<Meaning>,
}

impl Expression {
    pub(super) fn column(sql: &str, kind: Kind, position: usize) -> Self {
        Self {
            sql: sql.into(),
            kind,
            is_constant: false,
            value: Rc::new(move |row| row[position].clone()),
        }
    }

    fn literal(cell: Cell, kind: Kind) -> Self {
        let sql = match &cell {
            Cell::Null => "NULL".into(),
            Cell::Text(text) => format!("'{}'", text.replace('\'', "''")),
            Cell::Float(_) => format!("CAST('{cell}' AS DOUBLE)"),
            Cell::Date(_) => format!("DATE '{cell}'"),
            _ => format!("({cell})"),
        };
        let value = Rc::new(move |_: &[Cell]| cell.clone());
        Self {
            sql,
            kind,
            is_constant: true,
            value,
        }
    }

    /// `pattern` with the operands in place of its `#` marks.
    fn of(
        pattern: &str,
        kind: Kind,
        operands: Vec<Self>,
        meaning: impl Fn(&[Cell]) -> Cell + 'static,
    ) -> Self {
        let texts = operands
            .iter()
            .map(|operand| operand.sql.as_str())
            .chain([""]);
        let sql: String = pattern
            .split('#')
            .zip(texts)
            .flat_map(<[_; 2]>::from)
            .collect();
        let is_constant = operands.iter().all(|operand| operand.is_constant);
        let value = Rc::new(move |row: &[Cell]| {
            let values: Vec<_> = operands
                .iter()
                .map(|operand| (operand.value)(row))
                .collect();
            meaning(&values)
        });
        Self {
            sql: format!("({sql})"),
            kind,
            is_constant,
            value,
        }
    }
}

/// `meaning`, unless an operand is NULL.
fn strict(meaning: impl Fn(&[Cell]) -> Cell) -> impl Fn(&[Cell]) -> Cell {
    move |cells| match cells.iter().any(Cell::is_null) {
        true => Cell::Null,
        false => meaning(cells),
    }
}

fn compared(a: &Cell, b: &Cell, holds: fn(Ordering) -> bool) -> Cell {
    match a.is_null() || b.is_null() {
        true => Cell::Null,
        false => Cell::Bool(holds(a.compare(b))),
    }
}

/// OR if `decisive` is true, AND if it is false.
fn junction(decisive: bool, cells: &[Cell]) -> Cell {
    if cells
        .iter()
        .any(|cell| matches!(cell, Cell::Bool(truth) if *truth == decisive))
    {
        return Cell::Bool(decisive);
    }
    strict(|_| Cell::Bool(!decisive))(cells)
}

fn arithmetic(operator: char, cells: &[Cell]) -> Cell {
    fn apply<T: num_traits::Num>(operator: char, a: T, b: T) -> T {
        match operator {
            '+' => a + b,
            '-' => a - b,
            '*' => a * b,
            '/' => a / b,
            _ => a % b,
        }
    }
    match *cells {
        [Cell::Int(a), Cell::Int(b)] if operator == '/' => Cell::Float(a as f64 / b as f64),
        [Cell::Int(a), Cell::Int(b)] => Cell::Int(apply(operator, a, b)),
        [Cell::Cents(a), Cell::Cents(b) | Cell::Int(b)] => Cell::Cents(apply(operator, a, b)),
        [Cell::Float(a), Cell::Float(b)] => Cell::Float(apply(operator, a, b)),
        [Cell::Float(a), Cell::Int(b)] => Cell::Float(apply(operator, a, b as f64)),
        _ => panic!("{cells:?} take no arithmetic"),
    }
}

fn like(text: &[char], pattern: &[char]) -> bool {
    match (pattern, text) {
        (['%', rest @ ..], _) => (0..=text.len()).any(|skip| like(&text[skip..], rest)),
        ([wanted, rest @ ..], [first, more @ ..]) => {
            (*wanted == '_' || wanted == first) && like(more, rest)
        }
        _ => pattern.is_empty() && text.is_empty(),
    }
}

/// What expressions are built from: the columns of a table, or the keys and aggregates of a group.
pub(super) struct Scope(pub(super) Vec<Expression>);

impl Scope {
    pub(super) fn of(table: &Table) -> Self {
        let columns = table.columns.iter().enumerate();
        Self(
            columns
                .map(|(at, (name, kind))| Expression::column(name, *kind, at))
                .collect(),
        )
    }

    fn some(&self, dice: &mut Dice, wanted: impl Fn(Kind) -> bool) -> Option<Expression> {
        let fitting: Vec<_> = self.0.iter().filter(|leaf| wanted(leaf.kind)).collect();
        (!fitting.is_empty()).then(|| dice.pick(&fitting).clone())
    }

    /// An expression of one of the kinds in scope.
    pub(super) fn any(&self, dice: &mut Dice, depth: usize) -> Expression {
        let leaf = self.some(dice, |kind| kind != Kind::Final);
        self.expression(dice, leaf.map_or(Kind::Small, |leaf| leaf.kind), depth)
    }

    pub(super) fn expression(&self, dice: &mut Dice, kind: Kind, depth: usize) -> Expression {
        if depth == 0 || dice.one_in(3) {
            let column = self.some(dice, |own| own == kind);
            return column.unwrap_or_else(|| constant(dice, kind));
        }
        let depth = depth - 1;
        match kind {
            _ if dice.one_in(5) => self.choice(dice, kind, depth),
            Kind::Bool => self.condition(dice, depth),
            Kind::Small => self.small(dice, depth),
            Kind::Text => self.text(dice, depth),
            Kind::Float | Kind::Cents => self.measure(dice, kind, depth),
            _ => self.expression(dice, kind, 0),
        }
    }

    fn operand(&self, dice: &mut Dice, kind: Kind, depth: usize) -> Expression {
        match dice.one_in(2) {
            true => constant(dice, kind),
            false => self.expression(dice, kind, depth),
        }
    }

    fn choice(&self, dice: &mut Dice, kind: Kind, depth: usize) -> Expression {
        let [a, b] = [
            self.expression(dice, kind, depth),
            self.operand(dice, kind, depth),
        ];
        let either = |first: bool, a: &Cell, b: &Cell| if first { a.clone() } else { b.clone() };
        match dice.below(4) {
            0 => Expression::of("coalesce(#, #)", kind, vec![a, b], move |v| {
                either(!v[0].is_null(), &v[0], &v[1])
            }),
            1 => Expression::of("nullif(#, #)", kind, vec![a, b], move |v| {
                either(v[0].compare(&v[1]).is_ne(), &v[0], &Cell::Null)
            }),
            2 => {
                let operands = vec![self.condition(dice, depth), a];
                Expression::of("CASE WHEN # THEN # END", kind, operands, move |v| {
                    either(v[0].is_true(), &v[1], &Cell::Null)
                })
            }
            _ => {
                let operands = vec![self.condition(dice, depth), a, b];
                Expression::of("CASE WHEN # THEN # ELSE # END", kind, operands, move |v| {
                    either(v[0].is_true(), &v[1], &v[2])
                })
            }
        }
    }

    pub(super) fn condition(&self, dice: &mut Dice, depth: usize) -> Expression {
        let a = self.any(dice, depth);
        let kind = a.kind;
        match dice.below(10) {
            0 => Expression::of("# IS NULL", Kind::Bool, vec![a], |v| {
                Cell::Bool(v[0].is_null())
            }),
            1 => {
                let last = dice.pick(&[kind, kind, Kind::Final]);
                let list = [kind, kind, last].map(|kind| constant(dice, kind));
                Expression::of(
                    "# IN (#, #, #)",
                    Kind::Bool,
                    [&[a], &list[..]].concat(),
                    |v| {
                        junction(
                            true,
                            &[1, 2, 3].map(|at| compared(&v[0], &v[at], Ordering::is_eq)),
                        )
                    },
                )
            }
            2 => {
                let operands = vec![a, self.operand(dice, kind, 0), constant(dice, kind)];
                Expression::of("# BETWEEN # AND #", Kind::Bool, operands, |v| {
                    let ends = [(&v[1], &v[0]), (&v[0], &v[2])];
                    junction(
                        false,
                        &ends.map(|(low, high)| compared(low, high, Ordering::is_le)),
                    )
                })
            }
            3 => {
                let pattern = dice.pick(&["a%", "%b", "_", "%e b%", "%", "__", "t%s_", "ab", ""]);
                let operands = vec![self.expression(dice, Kind::Text, depth)];
                let chars = |text: &str| text.chars().collect::<Vec<_>>();
                let meaning =
                    strict(move |v| Cell::Bool(like(&chars(&v[0].to_string()), &chars(pattern))));
                Expression::of(
                    &format!("# LIKE '{pattern}'"),
                    Kind::Bool,
                    operands,
                    meaning,
                )
            }
            4 if depth > 0 => {
                let meaning = strict(|v| Cell::Bool(!v[0].is_true()));
                Expression::of(
                    "NOT #",
                    Kind::Bool,
                    vec![self.condition(dice, depth - 1)],
                    meaning,
                )
            }
            5 | 6 if depth > 0 => {
                let (pattern, decisive) = dice.pick(&[("# OR #", true), ("# AND #", false)]);
                let operands = [(); 2].map(|()| self.condition(dice, depth - 1)).into();
                Expression::of(pattern, Kind::Bool, operands, move |v| {
                    junction(decisive, v)
                })
            }
            _ => {
                let (pattern, holds) = dice.pick(&[
                    ("# = #", Ordering::is_eq as fn(Ordering) -> bool),
                    ("# <> #", Ordering::is_ne),
                    ("# < #", Ordering::is_lt),
                    ("# <= #", Ordering::is_le),
                    ("# > #", Ordering::is_gt),
                    ("# >= #", Ordering::is_ge),
                ]);
                let mut operands = vec![a, self.operand(dice, kind, depth)];
                operands.rotate_left(dice.below(2));
                Expression::of(pattern, Kind::Bool, operands, move |v| {
                    compared(&v[0], &v[1], holds)
                })
            }
        }
    }

    fn small(&self, dice: &mut Dice, depth: usize) -> Expression {
        let (pattern, kind) = dice.pick(&[
            ("", Kind::Small),
            ("", Kind::Small),
            ("", Kind::Large),
            ("abs(#)", Kind::Small),
            ("length(#)", Kind::Text),
            ("extract(month FROM #)", Kind::Date),
        ]);
        let a = self.expression(dice, kind, depth);
        match (pattern, kind) {
            ("", Kind::Large) => operation('%', Kind::Small, a, divisor(dice)),
            ("", _) => {
                let b = self.operand(dice, kind, 0);
                operation(dice.pick(&['+', '-', '*']), kind, a, b)
            }
            _ => {
                let meaning = strict(|v| match &v[0] {
                    Cell::Int(number) => Cell::Int(number.abs()),
                    Cell::Date(day) => Cell::Int(day.1),
                    text => Cell::Int(text.to_string().chars().count() as i128),
                });
                Expression::of(pattern, Kind::Small, vec![a], meaning)
            }
        }
    }

    fn text(&self, dice: &mut Dice, depth: usize) -> Expression {
        let (pattern, change) = dice.pick(&[
            ("lower(#)", str::to_lowercase as fn(&str) -> String),
            ("upper(#)", str::to_uppercase),
            ("trim(#)", |text| text.trim_matches(' ').into()),
            ("substr(#, 2, 13)", |text| {
                text.chars().skip(1).take(13).collect()
            }),
        ]);
        let meaning = strict(move |v| Cell::Text(change(&v[0].to_string())));
        Expression::of(
            pattern,
            Kind::Text,
            vec![self.expression(dice, Kind::Text, depth)],
            meaning,
        )
    }

    fn measure(&self, dice: &mut Dice, kind: Kind, depth: usize) -> Expression {
        let a = self.expression(dice, kind, depth);
        match dice.below(4) {
            0 => operation('*', kind, a, self.expression(dice, Kind::Small, 0)),
            1 if kind == Kind::Float => {
                let whole = self.expression(dice, Kind::Small, depth);
                operation('/', kind, dice.pick(&[a, whole]), divisor(dice))
            }
            _ => operation(
                dice.pick(&['+', '-']),
                kind,
                a,
                self.operand(dice, kind, depth),
            ),
        }
    }
}

fn constant(dice: &mut Dice, kind: Kind) -> Expression {
    Expression::literal(Cell::random(dice, kind), kind)
}

fn divisor(dice: &mut Dice) -> Expression {
    Expression::literal(Cell::Int(dice.pick(&[2, 3, -7])), Kind::Small)
}

fn operation(operator: char, kind: Kind, a: Expression, b: Expression) -> Expression {
    let meaning = strict(move |v| arithmetic(operator, v));
    Expression::of(&format!("# {operator} #"), kind, vec![a, b], meaning)
}
