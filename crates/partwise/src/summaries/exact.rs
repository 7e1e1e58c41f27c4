//! A source whose partials are fit to be saved.

use std::sync::Arc;

use partwise_query::aggregate::{Aggregation, Kind};
use partwise_query::source::{Push, Request, Scan, Source};
use partwise_query::{Result, Schema, Type};

/// Keeps a database from adding up floats itself, which would round what is saved as exact.
pub(super) struct Exact(pub(super) Arc<dyn Source>);

impl Source for Exact {
    fn schema(&self) -> Result<Schema> {
        self.0.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let adds_floats = |aggregation: &Aggregation| {
            aggregation.aggregates.iter().any(|aggregate| {
                let kind = Kind::of(&aggregate.function);
                matches!(kind, Some(Kind::Sum | Kind::Variance | Kind::Covariance))
                    && aggregate.arguments.iter().any(|it| it.ty == Type::Float)
            })
        };
        let push = match request.aggregation.is_some_and(adds_floats) {
            true => request.push.min(Push::Columns),
            false => request.push,
        };
        self.0.plan(&Request { push, ..*request })
    }
}
