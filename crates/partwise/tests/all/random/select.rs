//! Random queries: their SQL, and their answer.

use std::cmp::Ordering;

use super::aggregate::Aggregate;
use super::dice::Dice;
use super::expression::{Expression, Scope};
use super::table::{Cell, Kind, Row, Table, compare_rows};

pub(super) struct Select {
    pub(super) sql: String,
    pub(super) answer: Table,
    /// Whether `ORDER BY` fixes the order of all rows.
    pub(super) is_sorted: bool,
}

impl Select {
    /// A query on `table`, which the SQL calls `t`.
    pub(super) fn random(dice: &mut Dice, table: &Table) -> Self {
        if !dice.one_in(4) {
            return Self::one_level(dice, "t", table, "c");
        }
        let inner = Self::one_level(dice, "t", table, "i");
        if dice.one_in(2) {
            return Self::one_level(dice, &format!("({})", inner.sql), &inner.answer, "c");
        }
        let mut outer = Self::one_level(dice, "w", &inner.answer, "c");
        outer.sql = format!("WITH w AS ({}) {}", inner.sql, outer.sql);
        outer
    }

    /// A query whose columns are called `prefix` and a number.
    fn one_level(dice: &mut Dice, from: &str, table: &Table, prefix: &str) -> Self {
        let scope = Scope::of(table);
        let mut clauses = format!("FROM {from}");
        let mut rows = table.rows.clone();
        if dice.one_in(2) {
            keep(&mut rows, &scope.condition(dice, 2), "WHERE", &mut clauses);
        }
        let outputs = match dice.one_in(4) {
            true => (0..=dice.below(3)).map(|_| scope.any(dice, 2)).collect(),
            false => grouped(dice, &scope, &mut rows, &mut clauses),
        };
        for row in &mut rows {
            *row = outputs.iter().map(|output| (output.value)(row)).collect();
        }
        let names: Vec<_> = (0..outputs.len())
            .map(|at| format!("{prefix}{at}"))
            .collect();
        let named = outputs.iter().zip(&names);
        let list: Vec<_> = named
            .map(|(output, name)| format!("{} AS {name}", output.sql))
            .collect();

        let is_comparable = outputs.iter().all(|output| output.kind != Kind::Final);
        let is_distinct = is_comparable && dice.one_in(6);
        if is_distinct {
            rows.sort_by(|a, b| compare_rows(a, b));
            rows.dedup_by(|a, b| compare_rows(a, b).is_eq());
        }
        let is_sorted = is_comparable && dice.one_in(2);
        if is_sorted {
            sort_and_cut(dice, &names, &mut rows, &mut clauses);
        }
        let distinct = if is_distinct { "DISTINCT " } else { "" };
        let columns = names
            .into_iter()
            .zip(outputs.iter().map(|output| output.kind))
            .collect();
        Self {
            sql: format!("SELECT {distinct}{} {clauses}", list.join(", ")),
            answer: Table { columns, rows },
            is_sorted,
        }
    }
}

fn keep(rows: &mut Vec<Row>, condition: &Expression, keyword: &str, clauses: &mut String) {
    rows.retain(|row| (condition.value)(row).is_true());
    *clauses += &format!(" {keyword} {}", condition.sql);
}

/// Turns `rows` into one row of keys and aggregates for each group, and returns what to select.
fn grouped(
    dice: &mut Dice,
    scope: &Scope,
    rows: &mut Vec<Row>,
    clauses: &mut String,
) -> Vec<Expression> {
    let mut keys: Vec<_> = (0..dice.pick(&[0, 1, 1, 1, 2, 3]))
        .map(|_| scope.any(dice, 1))
        .collect();
    // A constant would be read as a position, or be left out of `GROUP BY ALL`.
    keys.retain(|key| !key.is_constant);
    let aggregates: Vec<_> = (0..=dice.below(4))
        .map(|_| Aggregate::random(dice, scope))
        .collect();

    let key_of = |row: &Row| keys.iter().map(|key| (key.value)(row)).collect::<Row>();
    let mut keyed: Vec<_> = rows.iter().map(|row| (key_of(row), row)).collect();
    keyed.sort_by(|a, b| compare_rows(&a.0, &b.0));
    let mut groups: Vec<_> = keyed
        .chunk_by(|a, b| compare_rows(&a.0, &b.0).is_eq())
        .collect();
    if keys.is_empty() {
        groups = vec![&keyed];
    }
    let summarize = |group: &[(Row, &Row)]| {
        let members: Vec<_> = group.iter().map(|member| member.1).collect();
        let key = group
            .first()
            .into_iter()
            .flat_map(|member| member.0.clone());
        key.chain(aggregates.iter().map(|aggregate| aggregate.value(&members)))
            .collect()
    };
    *rows = groups.into_iter().map(summarize).collect();

    if !keys.is_empty() {
        let texts: Vec<_> = keys.iter().map(|key| key.sql.clone()).collect();
        let positions: Vec<_> = (1..=keys.len()).map(|at| at.to_string()).collect();
        let spellings = [texts.join(", "), positions.join(", "), "ALL".into()];
        *clauses += &format!(" GROUP BY {}", dice.pick(&spellings));
    }
    let parts = keys.iter().map(|key| (&key.sql, key.kind));
    let parts = parts.chain(
        aggregates
            .iter()
            .map(|aggregate| (&aggregate.sql, aggregate.kind)),
    );
    let parts = parts
        .enumerate()
        .map(|(at, (sql, kind))| Expression::column(sql, kind, at));
    let mut outputs: Vec<_> = parts.collect();
    if dice.one_in(4) {
        keep(
            rows,
            &Scope(outputs.clone()).condition(dice, 1),
            "HAVING",
            clauses,
        );
    }
    if dice.one_in(4) {
        outputs.push(Scope(outputs[keys.len()..].to_vec()).any(dice, 1));
    }
    outputs
}

/// Sorts by every column, so that no tie is left for a limit to break.
fn sort_and_cut(dice: &mut Dice, names: &[String], rows: &mut Vec<Row>, clauses: &mut String) {
    let term = |at| {
        (
            at,
            dice.pick(&["", " ASC", " DESC"]),
            dice.pick(&["", " NULLS FIRST"]),
        )
    };
    let mut terms: Vec<_> = (0..names.len()).map(term).collect();
    terms.rotate_left(dice.below(names.len()));
    let order = |a: &Cell, b: &Cell, direction: &str, nulls: &str| {
        let reversed = match a.is_null() || b.is_null() {
            true => !nulls.is_empty(),
            false => direction == " DESC",
        };
        if reversed { b.compare(a) } else { a.compare(b) }
    };
    rows.sort_by(|a, b| {
        let each = terms
            .iter()
            .map(|&(at, direction, nulls)| order(&a[at], &b[at], direction, nulls));
        each.fold(Ordering::Equal, Ordering::then)
    });
    let spelt = terms
        .iter()
        .map(|(at, direction, nulls)| format!("{}{direction}{nulls}", names[*at]));
    *clauses += &format!(" ORDER BY {}", spelt.collect::<Vec<_>>().join(", "));
    if dice.one_in(2) {
        let (limit, offset) = (dice.pick(&[0, 1, 3, 20]), dice.pick(&[0, 0, 2]));
        *rows = rows.drain(..).skip(offset).take(limit).collect();
        *clauses += &format!(" LIMIT {limit} OFFSET {offset}");
    }
}
