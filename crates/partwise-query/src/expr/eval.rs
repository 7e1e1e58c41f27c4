//! Evaluates expressions a batch at a time.
//!
//! Every operation runs on the whole batch, also inside `CASE`, `AND` and their like. Only when one
//! fails is it tried again without the rows whose result nobody wants.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{Array, BooleanArray, DictionaryArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::call::{Call, Operand, mask};
use super::choose::Choice;
use super::{Comparison, Expr, Op, arithmetic, compare, math, strings, time};
use crate::{Batch, Column, Result, Type, Value};

/// How many results are kept for reuse. Each lookup compares with all of them.
const REMEMBERED: usize = 64;

impl Expr {
    /// The value for each row of `batch`.
    pub fn evaluate(&self, batch: &Batch) -> Result<Column> {
        Evaluator::new(batch).column(self, None)
    }

    /// The value of each of `expressions`, computing what they share once.
    pub fn evaluate_all(expressions: &[Self], batch: &Batch) -> Result<Vec<Column>> {
        let mut evaluator = Evaluator::new(batch);
        let column = |expression| evaluator.column(expression, None);
        expressions.iter().map(column).collect()
    }

    /// The rows of `batch` for which every one of `conditions` is true. A condition cannot fail on
    /// a row that an earlier one has ruled out.
    pub fn select(conditions: &[Self], batch: &Batch) -> Result<BooleanBuffer> {
        let mut evaluator = Evaluator::new(batch);
        let mut keep = BooleanBuffer::new_set(batch.rows);
        for condition in conditions {
            keep = &keep & &evaluator.rows_where(condition, true, Some(&keep))?;
            if none(&keep) {
                break;
            }
        }
        Ok(keep)
    }
}

/// The rows whose result is wanted, unless all are. The others get an arbitrary one.
type Wanted<'a> = Option<&'a BooleanBuffer>;

struct Evaluator<'a> {
    batch: &'a Batch,
    known: Vec<(&'a Expr, Operand)>,
}

impl<'a> Evaluator<'a> {
    fn new(batch: &'a Batch) -> Self {
        let known = Vec::new();
        Self { batch, known }
    }

    fn column(&mut self, expr: &'a Expr, wanted: Wanted) -> Result<Column> {
        let operand = self.operand(expr, wanted)?;
        Ok(spread(operand, expr.ty, self.batch.rows))
    }

    fn operand(&mut self, expr: &'a Expr, wanted: Wanted) -> Result<Operand> {
        if let Op::Column(position) = expr.op {
            return Ok(self.batch.column(position).clone().into());
        }
        if let Op::Literal(value) = &expr.op {
            return Ok(constant(value, expr.ty));
        }
        if let Some((_, operand)) = self.known.iter().find(|(known, _)| *known == expr) {
            return Ok(operand.clone());
        }
        let operand = Operand::from(match expr.op {
            Op::And => self.connect(&expr.arguments, false, wanted),
            Op::Or => self.connect(&expr.arguments, true, wanted),
            Op::Case => self.case(expr, wanted),
            Op::Coalesce => self.coalesce(expr, wanted),
            _ => self.function(expr, wanted),
        }?);
        if wanted.is_none() && self.known.len() < REMEMBERED {
            self.known.push((expr, operand.clone()));
        }
        Ok(operand)
    }

    fn rows_where(&mut self, expr: &'a Expr, is: bool, wanted: Wanted) -> Result<BooleanBuffer> {
        Ok(rows_where(&self.column(expr, wanted)?, is))
    }

    fn rows_wanted(&self, wanted: Wanted) -> BooleanBuffer {
        wanted.map_or_else(|| BooleanBuffer::new_set(self.batch.rows), Clone::clone)
    }

    /// `AND`, which a false term decides, or `OR`, which a true one does.
    fn connect(&mut self, terms: &'a [Expr], decisive: bool, wanted: Wanted) -> Result<Column> {
        let mut open = self.rows_wanted(wanted);
        let mut complete = None;
        for term in terms {
            let column = self.column(term, Some(&open))?;
            open = &open & &!&rows_where(&column, decisive);
            complete = NullBuffer::union(complete.as_ref(), column.nulls());
            if none(&open) {
                break;
            }
        }
        let decided = !&open;
        let nulls = complete.map(|complete| NullBuffer::new(complete.inner() | &decided));
        let values = if decisive { decided } else { open };
        Ok(Column::Bool(BooleanArray::new(values, nulls)))
    }

    fn case(&mut self, expr: &'a Expr, wanted: Wanted) -> Result<Column> {
        let mut open = self.rows_wanted(wanted);
        let mut choice = Choice::new(self.batch.rows);
        for branch in expr.arguments.chunks(2) {
            let taken = match branch {
                [condition, _] => &open & &self.rows_where(condition, true, Some(&open))?,
                _ => open.clone(),
            };
            if !none(&taken) {
                let result = self.operand(&branch[branch.len() - 1], Some(&taken))?;
                open = &open ^ &taken;
                choice.add(taken, result);
            }
        }
        Ok(choice.finish(expr.ty))
    }

    fn coalesce(&mut self, expr: &'a Expr, wanted: Wanted) -> Result<Column> {
        let mut open = self.rows_wanted(wanted);
        let mut choice = Choice::new(self.batch.rows);
        for argument in &expr.arguments {
            let operand = self.operand(argument, Some(&open))?;
            let taken = &open & &present(&operand, self.batch.rows);
            open = &open ^ &taken;
            choice.add(taken, operand);
            if none(&open) {
                break;
            }
        }
        Ok(choice.finish(expr.ty))
    }

    fn function(&mut self, expr: &'a Expr, wanted: Wanted) -> Result<Column> {
        let mut arguments = Vec::with_capacity(expr.arguments.len());
        for argument in &expr.arguments {
            arguments.push(self.operand(argument, wanted)?);
        }
        apply(expr, arguments, self.batch.rows, wanted)
    }
}

fn constant(value: &Value, ty: Type) -> Operand {
    Operand {
        column: Column::from_values(ty, [value]),
        constant: true,
    }
}

/// The operand with a cell for every row.
fn spread(operand: Operand, ty: Type, rows: usize) -> Column {
    if operand.constant {
        Column::repeat(ty, &operand.column.value(0), rows)
    } else {
        operand.column
    }
}

fn none(rows: &BooleanBuffer) -> bool {
    rows.set_indices().next().is_none()
}

fn rows_where(column: &Column, is: bool) -> BooleanBuffer {
    let Column::Bool(cells) = column else {
        unreachable!("a condition is boolean")
    };
    let rows = if is {
        cells.values().clone()
    } else {
        !cells.values()
    };
    match column.nulls() {
        Some(nulls) => &rows & nulls.inner(),
        None => rows,
    }
}

/// The rows that are not NULL.
fn present(operand: &Operand, rows: usize) -> BooleanBuffer {
    match operand.column.nulls() {
        None => BooleanBuffer::new_set(rows),
        Some(_) if operand.constant => BooleanBuffer::new_unset(rows),
        Some(nulls) => nulls.inner().clone(),
    }
}

fn apply(expr: &Expr, mut arguments: Vec<Operand>, rows: usize, wanted: Wanted) -> Result<Column> {
    if arguments.iter().all(|argument| argument.constant) {
        arguments[0] = spread(arguments[0].clone(), expr.arguments[0].ty, rows).into();
    }
    let boolean = |cells| Column::Bool(BooleanArray::new(cells, None));
    let holds = |comparison, pair: &[Operand]| -> Result<_> {
        let test = Expr::new(Op::Compare(comparison), [], Type::Bool);
        Ok(rows_where(&strict(&test, pair, rows)?, true))
    };
    match expr.op {
        Op::IsNull => Ok(boolean(!&present(&arguments[0], rows))),
        Op::NotDistinct => {
            let either = &present(&arguments[0], rows) | &present(&arguments[1], rows);
            Ok(boolean(&holds(Comparison::Equal, &arguments)? | &!&either))
        }
        Op::Greatest | Op::Least => {
            let beats = match expr.op {
                Op::Greatest => Comparison::Greater,
                _ => Comparison::Less,
            };
            let mut best = arguments[0].clone();
            for next in &arguments[1..] {
                let pair = [next.clone(), best];
                let wins = &holds(beats, &pair)? | &!&present(&pair[1], rows);
                let mut choice = Choice::new(rows);
                for (taken, operand) in [wins.clone(), !&wins].into_iter().zip(pair) {
                    choice.add(taken, operand);
                }
                best = choice.finish(expr.ty).into();
            }
            Ok(best.column)
        }
        _ => strict(expr, &arguments, rows).or_else(|error| {
            let wanted = wanted.ok_or(error)?;
            let unwanted = BooleanArray::new(!wanted, None);
            for argument in arguments.iter_mut().filter(|argument| !argument.constant) {
                let blanked = arrow_select::nullif::nullif(argument.column.storage(), &unwanted)?;
                argument.column = Column::from_storage(&blanked);
            }
            strict(expr, &arguments, rows)
        }),
    }
}

/// An operation that gives NULL where any argument is NULL.
fn strict(expr: &Expr, arguments: &[Operand], rows: usize) -> Result<Column> {
    let is_null = |argument: &Operand| argument.constant && argument.column.nulls().is_some();
    if arguments.iter().any(is_null) {
        return Ok(Column::repeat(expr.ty, &Value::Null, rows));
    }
    let mut varying = (0..arguments.len()).filter(|at| !arguments[*at].constant);
    if let (Some(only), None) = (varying.next(), varying.next())
        && let Column::Dictionary(codes) = &arguments[only].column
        && codes.values().len() < rows
    {
        let mut entries = arguments.to_vec();
        entries[only].column = Column::from_storage(codes.values());
        // An entry that fails may be one that no row uses: then the rows decide.
        if let Ok(results) = kernel(&Call::new(expr, &entries, codes.values().len())) {
            return look_up(results, codes);
        }
    }
    kernel(&Call::new(expr, arguments, rows))
}

/// For each row, the result of its dictionary entry.
fn look_up(results: Column, codes: &DictionaryArray<Int32Type>) -> Result<Column> {
    Ok(match results {
        Column::Text(texts) if texts.null_count() == 0 => {
            Column::Dictionary(codes.with_values(Arc::new(texts)))
        }
        Column::Bool(holds) if holds.null_count() == 0 => {
            let holds: Vec<bool> = holds.values().iter().collect();
            let cells = mask(codes.keys().values(), |code| {
                holds.get(code as usize).copied().unwrap_or_default()
            });
            Column::Bool(BooleanArray::new(cells, codes.nulls().cloned()))
        }
        _ => {
            let cells = arrow_select::take::take(results.storage(), codes.keys(), None)?;
            Column::from_storage(&cells)
        }
    })
}

fn kernel(call: &Call) -> Result<Column> {
    let (expr, first) = (call.expr, &call.arguments[0].column);
    match &expr.op {
        Op::Compare(comparison) => Ok(call.booleans(compare::compare(*comparison, call))),
        Op::In(values) => Ok(compare::among(values, call)),
        Op::Not => Ok(call.booleans(rows_where(first, false))),
        Op::Cast => first.cast(expr.arguments[0].ty, expr.ty),
        Op::TryCast => first.try_cast(expr.arguments[0].ty, expr.ty),
        Op::Within { low, high, or_null } => math::within(*low..=*high, *or_null, call),
        Op::Arithmetic(operator) => arithmetic::apply(*operator, call),
        Op::Round(rounding, digits) => math::round(*rounding, *digits, call),
        Op::Math(function) => math::apply(*function, call),
        Op::Text(function) => strings::apply(*function, call),
        Op::Time(function) => time::apply(function, call),
        other => unreachable!("{other:?} can give a value for NULL"),
    }
}
