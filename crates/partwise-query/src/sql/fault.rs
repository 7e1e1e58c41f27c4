//! Errors in a query: what is wrong, where, and what may have been meant.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::identifier;
use crate::Error;
use crate::expr::Expr;

/// How many characters of a long line are shown on each side of the place.
const CONTEXT: usize = 70;
/// Up to this many names are listed when none is near.
const LISTED: usize = 30;

pub(super) type Bind<T> = Result<T, Fault>;

pub(super) enum Fault {
    Query {
        message: String,
        /// Empty until some enclosing part of the query knows it.
        place: Span,
        /// For a fault of types that is yet to be explained, the columns behind its text.
        text_columns: Option<Vec<usize>>,
    },
    Other(Error),
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Query {
            message,
            place: Span::empty(),
            text_columns: None,
        }
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    pub(super) fn new(message: impl Into<Self>, place: Span) -> Self {
        message.into().at(place)
    }

    /// A fault in the types of `operands`.
    pub(super) fn of_types<'a>(
        message: String,
        operands: impl IntoIterator<Item = &'a Expr>,
    ) -> Self {
        let texts = operands.into_iter().filter(|operand| operand.ty.is_text());
        Self::Query {
            message,
            place: Span::empty(),
            text_columns: Some(texts.flat_map(Expr::columns).collect()),
        }
    }

    pub(super) fn is_of_types(&self) -> bool {
        matches!(
            self,
            Self::Query {
                text_columns: Some(_),
                ..
            }
        )
    }

    /// Gives the fault a place, unless it has one.
    pub(super) fn at(mut self, span: Span) -> Self {
        if let Self::Query { place, .. } = &mut self
            && *place == Span::empty()
        {
            *place = span;
        }
        self
    }

    pub(super) fn into_error(self, sql: &str) -> Error {
        match self {
            Self::Other(error) => error,
            Self::Query { message, place, .. } => {
                // Here a quote in a password is not doubled, and so would end the URL.
                let message = crate::text::without_passwords(&message);
                let message: String = conceal(&message).into_iter().collect();
                Error::Query(message + &excerpt(sql, place).unwrap_or_default())
            }
        }
    }
}

/// The line of `sql` that holds `place`, with carets below.
fn excerpt(sql: &str, place: Span) -> Option<String> {
    let number = usize::try_from(place.start.line).ok()?;
    let line = conceal(sql.lines().nth(number.checked_sub(1)?)?);
    let at = (place.start.column as usize).clamp(1, line.len() + 1) - 1;
    let (start, end) = (at.saturating_sub(CONTEXT), line.len().min(at + CONTEXT));
    let cut = |is_cut| if is_cut { "..." } else { "" };
    let before: String = line[start..at].iter().collect();
    let before = format!("line {number}: {}{before}", cut(start > 0));
    let after: String = line[at..end].iter().collect();
    let length = match place.end.line == place.start.line {
        true => place.end.column.saturating_sub(place.start.column) as usize,
        false => 1,
    };
    Some(format!(
        "\n  {before}{after}{}\n  {}{}",
        cut(end < line.len()),
        " ".repeat(unicode_width::UnicodeWidthStr::width(before.as_str())),
        "^".repeat(length.clamp(1, CONTEXT)),
    ))
}

/// The characters of `text`, without control codes or the rest of a URL, which may hold a password.
fn conceal(text: &str) -> Vec<char> {
    let mut shown = Vec::new();
    let mut in_url = false;
    let (mut characters, mut in_pair) = (text.chars().peekable(), false);
    while let Some(character) = characters.next() {
        // Two quotes in a row stand for one, and end nothing.
        let is_lone_quote = character == '\'' && !in_pair;
        in_pair = is_lone_quote && characters.peek() == Some(&'\'');
        in_url = (in_url || shown.ends_with(&[':', '/', '/'])) && (in_pair || !is_lone_quote);
        shown.push(match character {
            _ if in_url => '*',
            _ if character.is_control() => ' ',
            _ => character,
        });
    }
    shown
}

/// Says that there is no `kind` called `name`, and which of `known` may have been meant.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let folded: String = name.to_lowercase().chars().take(CONTEXT).collect();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        let extends = folded.len() > 2 && other.contains(&folded);
        strsim::normalized_damerau_levenshtein(&folded, &other).max(if extends { 0.6 } else { 0.0 })
    };
    let scored = known.iter().rev().map(|other| (likeness(other), other));
    let hint = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((0.55.., near)) => format!("; did you mean {}?", identifier(near)),
        Some(_) if known.len() <= LISTED => {
            let all: Vec<_> = known.iter().copied().map(identifier).collect();
            format!("; the {kind}s are {}", all.join(", "))
        }
        _ => String::new(),
    };
    format!("there is no {kind} {}{hint}", identifier(name))
}

/// The first word of `expr` whose place is known. Does not recurse: chains can be very long.
pub(super) fn start(mut expr: &ast::Expr) -> Span {
    use ast::Expr::*;
    loop {
        expr = match expr {
            Identifier(name) => return name.span,
            CompoundIdentifier(names) => return Span::union_iter(names.iter().map(|n| n.span)),
            Value(value) => return value.span,
            TypedString(typed) => return typed.value.span,
            Function(function) => return ast::Spanned::span(&function.name),
            Case { case_token, .. } => return case_token.0.span,
            Subquery(query)
            | Exists {
                subquery: query, ..
            } => return query_start(query),
            Interval(interval) => &interval.value,
            Tuple(items) | Array(ast::Array { elem: items, .. }) if !items.is_empty() => &items[0],
            BinaryOp { left: expr, .. }
            | AnyOp { left: expr, .. }
            | AllOp { left: expr, .. }
            | AtTimeZone {
                timestamp: expr, ..
            }
            | CompoundFieldAccess { root: expr, .. }
            | UnaryOp { expr, .. }
            | In { expr, .. }
            | Between { expr, .. }
            | Like { expr, .. }
            | ILike { expr, .. }
            | SimilarTo { expr, .. }
            | Collate { expr, .. }
            | Cast { expr, .. }
            | Extract { expr, .. }
            | Ceil { expr, .. }
            | Floor { expr, .. }
            | Position { expr, .. }
            | Substring { expr, .. }
            | Trim { expr, .. }
            | IsDistinctFrom(expr, _)
            | IsNotDistinctFrom(expr, _)
            | IsNull(expr)
            | IsNotNull(expr)
            | IsTrue(expr)
            | IsNotTrue(expr)
            | IsFalse(expr)
            | IsNotFalse(expr)
            | Nested(expr) => expr,
            _ => return Span::empty(),
        }
    }
}

/// The `SELECT` of a query, or its `FROM` if that comes first.
pub(super) fn query_start(query: &ast::Query) -> Span {
    let mut body = &*query.body;
    loop {
        body = match body {
            ast::SetExpr::Select(select) => return select.select_token.0.span,
            ast::SetExpr::Query(query) => &query.body,
            ast::SetExpr::SetOperation { left, .. } => left,
            _ => return Span::empty(),
        }
    }
}
