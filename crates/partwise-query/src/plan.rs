//! A checked query, ready to run.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::aggregate::Aggregation;
use crate::expr::Expr;
use crate::source::{Push, Request, Source};
use crate::{Schema, Type};

/// One level of a query: scan, filter, aggregate, filter again, compute, sort, cut.
///
/// `filters` and `aggregation` read the input's columns. With an aggregation, `having`, `outputs`
/// and `order` read its keys followed by its aggregates; without one they read the input too.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Where rows come from.
    pub input: Input,
    /// Conditions that must all hold.
    pub filters: Vec<Expr>,
    /// The grouping, if any.
    pub aggregation: Option<Aggregation>,
    /// The condition on groups.
    pub having: Option<Expr>,
    /// One expression for each column of `schema`.
    pub outputs: Vec<Expr>,
    /// The columns of the answer.
    pub schema: Schema,
    /// `ORDER BY`. The engine breaks ties by group key, or by input order.
    pub order: Vec<SortKey>,
    /// Rows to pass over.
    pub offset: u64,
    /// The most rows to give.
    pub limit: Option<u64>,
}

impl Plan {
    /// Computes `outputs`, which are the columns of `schema`, for each row of `input`.
    pub fn new(input: Input, outputs: Vec<Expr>, schema: Schema) -> Self {
        Self {
            input,
            filters: Vec::new(),
            aggregation: None,
            having: None,
            outputs,
            schema,
            order: Vec::new(),
            offset: 0,
            limit: None,
        }
    }

    /// `SELECT * FROM input`.
    pub fn every_row(input: Input) -> Self {
        let schema = input.schema().clone();
        Self::new(input, Expr::columns_of(&schema), schema)
    }

    /// The levels of the query, from the one that reads the table out to this one.
    pub fn levels(&self) -> Vec<&Self> {
        let mut levels = match &self.input {
            Input::Subquery(inner) => inner.levels(),
            _ => Vec::new(),
        };
        levels.push(self);
        levels
    }

    /// The input's columns to ask for, ascending: those used after filtering, or below
    /// [`Push::Columns`] all that can be read.
    pub fn columns_to_request(&self, push: Push) -> Vec<usize> {
        if push < Push::Columns {
            let fields = &self.input.schema().fields;
            return (0..fields.len())
                .filter(|&at| fields[at].ty != Type::Unsupported)
                .collect();
        }
        let users: Vec<&Expr> = match &self.aggregation {
            Some(Aggregation { keys, aggregates }) => {
                let inputs = aggregates
                    .iter()
                    .flat_map(|call| call.arguments.iter().chain(&call.filter));
                keys.iter().chain(inputs).collect()
            }
            None => self
                .outputs
                .iter()
                .chain(self.order.iter().map(|key| &key.expr))
                .collect(),
        };
        let columns: BTreeSet<_> = users.into_iter().flat_map(Expr::columns).collect();
        columns.into_iter().collect()
    }

    /// What the plan asks of its input, given its [`Plan::columns_to_request`].
    pub fn request<'a>(&'a self, columns: &'a [usize], push: Push) -> Request<'a> {
        Request {
            schema: self.input.schema(),
            columns,
            filters: if push == Push::None {
                &[]
            } else {
                &self.filters
            },
            aggregation: self.aggregation.as_ref(),
            push,
        }
    }
}

/// What `FROM` names.
#[derive(Clone)]
pub enum Input {
    /// A table, with the columns it had when the query was checked.
    Table(Arc<dyn Source>, Schema),
    /// The answer of another query.
    Subquery(Box<Plan>),
    /// No `FROM`: one row without columns.
    OneRow,
}

impl Input {
    /// The input's columns.
    pub fn schema(&self) -> &Schema {
        static EMPTY: Schema = Schema { fields: Vec::new() };
        match self {
            Self::Table(_, schema) => schema,
            Self::Subquery(plan) => &plan.schema,
            Self::OneRow => &EMPTY,
        }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Table(_, schema) => f.debug_tuple("Table").field(schema).finish(),
            Self::Subquery(plan) => plan.fmt(f),
            Self::OneRow => f.write_str("OneRow"),
        }
    }
}

/// One term of `ORDER BY`.
#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    /// What is compared.
    pub expr: Expr,
    /// Largest first.
    pub descending: bool,
    /// NULL before all values, whatever the direction.
    pub nulls_first: bool,
}
