//! Operators and the other forms of expression that have their own syntax.

use sqlparser::ast::{self, BinaryOperator as Operator};

use super::fault::{Bind, Fault, start};
use super::interval::is_interval;
use super::scope::{Clause, Scope};
use super::typing::{self, Kind, node, not};
use super::{functions, literal};
use crate::expr::{Arithmetic, Comparison, Expr, Op, TextFunction};
use crate::{Type, Value};

pub(super) fn unbracketed(mut written: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = written {
        written = inner;
    }
    written
}

/// The terms of `a op b op c ...`, without recursion.
pub(super) fn chain<'q>(mut written: &'q ast::Expr, operator: &Operator) -> Vec<&'q ast::Expr> {
    let mut terms = Vec::new();
    while let ast::Expr::BinaryOp { left, op, right } = written
        && op == operator
    {
        terms.push(&**right);
        written = left;
    }
    terms.push(written);
    terms.reverse();
    terms
}

fn negate_if(negated: bool, expr: Expr) -> Expr {
    if negated { not(expr) } else { expr }
}

fn comparison(operator: &Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::Eq => Comparison::Equal,
        Operator::NotEq => Comparison::NotEqual,
        Operator::Lt => Comparison::Less,
        Operator::LtEq => Comparison::LessOrEqual,
        Operator::Gt => Comparison::Greater,
        Operator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

fn not_distinct(left: Expr, right: Expr) -> Bind<Expr> {
    let (sides, _) = typing::unify(vec![left, right], "compare")?;
    Ok(node(Op::NotDistinct, sides, Type::Bool))
}

impl Scope<'_, '_> {
    pub(super) fn condition(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        typing::condition(self.bind(written, clause)?).map_err(|fault| fault.at(start(written)))
    }

    pub(super) fn scalar(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        use ast::Expr::*;
        match written {
            Identifier(name) => self.name(name, clause),
            CompoundIdentifier(parts) => match &parts[..] {
                [table, column] => self
                    .check_table_name(table)
                    .and_then(|()| self.column(column)),
                _ => Err("a name with dots goes in double quotes".into()),
            },
            Value(value) => literal::value(&value.value),
            TypedString(ast::TypedString {
                data_type,
                value,
                uses_odbc_syntax: _,
            }) => literal::cast(literal::value(&value.value)?, data_type, false),
            Nested(inner) => self.bind(inner, clause),
            Cast {
                kind,
                expr,
                data_type,
                format: None,
            } => {
                let or_null = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                literal::cast(self.bind(expr, clause)?, data_type, or_null)
            }
            UnaryOp { op, expr } => self.unary(op, expr, clause),
            BinaryOp {
                op: op @ (Operator::And | Operator::Or),
                ..
            } => {
                let terms = chain(written, op)
                    .into_iter()
                    .map(|term| self.condition(term, clause));
                let op = if *op == Operator::And {
                    Op::And
                } else {
                    Op::Or
                };
                Ok(node(op, terms.collect::<Bind<Vec<_>>>()?, Type::Bool))
            }
            BinaryOp { left, op, right } => self.binary(left, op, right, clause),
            IsNull(expr) | IsNotNull(expr) | IsUnknown(expr) | IsNotUnknown(expr) => {
                let test = node(Op::IsNull, [self.bind(expr, clause)?], Type::Bool);
                Ok(negate_if(
                    matches!(written, IsNotNull(_) | IsNotUnknown(_)),
                    test,
                ))
            }
            IsTrue(expr) | IsNotTrue(expr) | IsFalse(expr) | IsNotFalse(expr) => {
                let wanted = literal::boolean(matches!(written, IsTrue(_) | IsNotTrue(_)));
                let test = not_distinct(self.condition(expr, clause)?, wanted)?;
                Ok(negate_if(
                    matches!(written, IsNotTrue(_) | IsNotFalse(_)),
                    test,
                ))
            }
            IsDistinctFrom(left, right) | IsNotDistinctFrom(left, right) => {
                let test = not_distinct(self.bind(left, clause)?, self.bind(right, clause)?)?;
                Ok(negate_if(matches!(written, IsDistinctFrom(..)), test))
            }
            Between {
                expr,
                negated,
                low,
                high,
            } => Ok(negate_if(*negated, self.between(expr, low, high, clause)?)),
            In {
                expr,
                target,
                negated,
                global: false,
            } => Ok(negate_if(*negated, self.among(expr, target, clause)?)),
            Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            }
            | ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => {
                let parts = [expr, pattern]
                    .into_iter()
                    .chain(escape_char)
                    .map(|part| &**part);
                Ok(negate_if(
                    *negated,
                    self.like(parts, matches!(written, ILike { .. }), clause)?,
                ))
            }
            Case {
                operand,
                conditions,
                else_result,
                case_token: _,
                end_token: _,
            } => self.case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                clause,
            ),
            Function(function) => self.function(function, clause),
            Subquery(query) => self.single_value(query),
            Exists { subquery, negated } => Ok(negate_if(*negated, self.exists(subquery)?)),
            _ => self.keyword_function(written, clause),
        }
    }

    /// Functions that the parser gives a form of their own.
    fn keyword_function(&mut self, written: &ast::Expr, clause: Clause) -> Bind<Expr> {
        use ast::Expr::*;
        const PLAIN: ast::CeilFloorKind =
            ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        let one = ast::Expr::value(ast::Value::Number("1".into(), false));
        let (name, arguments): (_, Vec<&ast::Expr>) = match written {
            Extract {
                field,
                expr,
                syntax: _,
            } => {
                return self.extract(field.to_string().trim_matches('\''), expr, clause);
            }
            Ceil { expr, field } if *field == PLAIN => ("ceil", vec![expr]),
            Floor { expr, field } if *field == PLAIN => ("floor", vec![expr]),
            Position { expr, r#in } => ("strpos", vec![r#in, expr]),
            Substring {
                expr,
                substring_from,
                substring_for,
                special: _,
                shorthand: _,
            } => {
                let start = substring_from
                    .as_deref()
                    .or(substring_for.as_ref().map(|_| &one));
                (
                    "substr",
                    [&**expr]
                        .into_iter()
                        .chain(start)
                        .chain(substring_for.as_deref())
                        .collect(),
                )
            }
            Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "trim",
                };
                let characters = trim_what
                    .as_deref()
                    .into_iter()
                    .chain(trim_characters.iter().flatten());
                (name, [&**expr].into_iter().chain(characters).collect())
            }
            _ => return Err(refusal(written).into()),
        };
        self.call(name, &arguments, clause)
    }

    fn unary(
        &mut self,
        op: &ast::UnaryOperator,
        written: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        match (op, written) {
            (ast::UnaryOperator::Not, _) => Ok(not(self.condition(written, clause)?)),
            (ast::UnaryOperator::Plus, _) => {
                typing::expect(self.bind(written, clause)?, Kind::Number, "+")
            }
            (ast::UnaryOperator::Minus, _) => {
                let operand = typing::expect(self.bind(written, clause)?, Kind::Number, "-")?;
                typing::arithmetic(Arithmetic::Multiply, literal::integer(-1), operand)
            }
            _ => Err(format!("the operator {op} is not supported").into()),
        }
    }

    fn binary(
        &mut self,
        left: &ast::Expr,
        op: &Operator,
        right: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        match op {
            Operator::Plus | Operator::Minus if is_interval(right) => {
                return self.shift(left, right, *op == Operator::Minus, clause);
            }
            Operator::Plus if is_interval(left) => {
                return self.shift(right, left, false, clause);
            }
            _ => {}
        }
        match comparison(op) {
            Some(how) if is_interval(right) => {
                return self.compare_elapsed(how, left, right, clause);
            }
            Some(how) if is_interval(left) => {
                return self.compare_elapsed(how.mirrored(), right, left, clause);
            }
            Some(how) => {
                return typing::compare(how, self.bind(left, clause)?, self.bind(right, clause)?);
            }
            None => {}
        }
        let (left, right) = (self.bind(left, clause)?, self.bind(right, clause)?);
        match op {
            Operator::Plus => typing::arithmetic(Arithmetic::Add, left, right),
            Operator::Minus => typing::arithmetic(Arithmetic::Subtract, left, right),
            Operator::Multiply => typing::arithmetic(Arithmetic::Multiply, left, right),
            Operator::Divide => typing::arithmetic(Arithmetic::Divide, left, right),
            Operator::DuckIntegerDivide => typing::arithmetic(Arithmetic::Quotient, left, right),
            Operator::Modulo => typing::arithmetic(Arithmetic::Remainder, left, right),
            Operator::BitwiseXor => functions::plain("pow", vec![left, right]),
            Operator::StringConcat => {
                let parts = [
                    typing::cast(left, Type::Text)?,
                    typing::cast(right, Type::Text)?,
                ];
                Ok(node(Op::Text(TextFunction::Concat), parts, Type::Text))
            }
            _ => Err(format!("the operator {op} is not supported").into()),
        }
    }

    /// `operand` compared with `other`, leaving `operand` for further comparisons.
    fn compare_copy(
        &mut self,
        how: Comparison,
        operand: &Expr,
        other: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        let test = typing::compare(how, self.binder.copy(operand)?, self.bind(other, clause)?);
        test.map_err(|fault: Fault| fault.at(start(other)))
    }

    fn between(
        &mut self,
        written: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
        clause: Clause,
    ) -> Bind<Expr> {
        let operand = self.bind(written, clause)?;
        let above = self.compare_copy(Comparison::GreaterOrEqual, &operand, low, clause)?;
        let below = self.compare_copy(Comparison::LessOrEqual, &operand, high, clause)?;
        Ok(node(Op::And, [above, below], Type::Bool))
    }

    fn among(&mut self, written: &ast::Expr, target: &ast::InTarget, clause: Clause) -> Bind<Expr> {
        let operand = self.bind(written, clause)?;
        let list = match target {
            ast::InTarget::List(list) => list,
            ast::InTarget::Subquery(query) => {
                return typing::among(operand, self.all_values(query)?);
            }
            _ => return Err("IN takes a list in brackets, or a subquery".into()),
        };
        let (mut constants, mut tests) = (Vec::new(), Vec::new());
        for item in list {
            match self.bind(item, clause)? {
                item if item.as_literal().is_some() => constants.push(item),
                item => tests.push(typing::compare(
                    Comparison::Equal,
                    self.binder.copy(&operand)?,
                    item,
                )?),
            }
        }
        let found = typing::among(operand, constants)?;
        if tests.is_empty() {
            return Ok(found);
        }
        tests.insert(0, found);
        Ok(node(Op::Or, tests, Type::Bool))
    }

    fn like<'q>(
        &mut self,
        parts: impl Iterator<Item = &'q ast::Expr>,
        any_case: bool,
        clause: Clause,
    ) -> Bind<Expr> {
        let mut arguments = Vec::new();
        for part in parts {
            let text = typing::expect(self.bind(part, clause)?, Kind::Text, "LIKE")?;
            arguments.push(if any_case {
                functions::plain("lower", vec![text])?
            } else {
                text
            });
        }
        Ok(node(Op::Text(TextFunction::Like), arguments, Type::Bool))
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        written: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
        clause: Clause,
    ) -> Bind<Expr> {
        let operand = operand
            .map(|operand| self.bind(operand, clause))
            .transpose()?;
        let mut branches = Vec::new();
        for ast::CaseWhen { condition, result } in written {
            let condition = match &operand {
                Some(operand) => {
                    self.compare_copy(Comparison::Equal, operand, condition, clause)?
                }
                None => self.condition(condition, clause)?,
            };
            branches.push((condition, self.bind(result, clause)?));
        }
        let otherwise = otherwise
            .map(|otherwise| self.bind(otherwise, clause))
            .transpose()?;
        typing::case(
            branches,
            otherwise.unwrap_or(Expr::literal(Value::Null, Type::Null)),
        )
    }
}

fn refusal(written: &ast::Expr) -> &'static str {
    use ast::Expr::*;
    match written {
        Interval(_) => {
            "an interval can only move a time, compare with end - start, or size a time_bucket"
        }
        Rollup(_) | Cube(_) | GroupingSets(_) => "ROLLUP, CUBE and GROUPING SETS are not supported",
        Tuple(_) => {
            "a row of several values is not supported; use AND, or SELECT DISTINCT a, b in a subquery"
        }
        Array(_) | CompoundFieldAccess { .. } | Struct { .. } => {
            "lists and structs are not supported"
        }
        AtTimeZone { .. } => "time zones are not supported: all times are UTC",
        Collate { .. } => "COLLATE is not supported: text compares by bytes",
        SimilarTo { .. } | RLike { .. } => "regular expressions are not supported; use LIKE",
        AnyOp { .. } | AllOp { .. } => "ANY and ALL are not supported; use IN",
        _ => "this kind of expression is not supported",
    }
}
