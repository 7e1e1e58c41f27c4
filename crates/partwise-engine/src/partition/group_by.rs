//! A grouped question, asked without SQL.

use std::sync::Arc;

use partwise_query::aggregate::{Aggregate, Aggregation, Function};
use partwise_query::expr::Expr;
use partwise_query::source::Source;
use partwise_query::{Error, Field, Input, Plan, Result, Schema};

use super::Table;
use super::table::position;
use crate::{Engine, Progress, Receipt};

/// Columns to group by, and what to compute for each group.
///
/// The answer has the keys, then the measures. Its groups are sorted by key, unless
/// [`Settings::unordered`](crate::Settings::unordered) is set.
#[derive(Clone, Debug)]
pub struct GroupBy {
    keys: Vec<String>,
    measures: Vec<Measure>,
}

#[derive(Clone, Debug)]
struct Measure {
    name: String,
    function: Function,
    arguments: Vec<String>,
}

impl GroupBy {
    /// Groups by these columns. Without any, all rows are one group.
    pub fn new<'n>(keys: impl IntoIterator<Item = &'n str>) -> Self {
        Self {
            keys: keys.into_iter().map(String::from).collect(),
            measures: Vec::new(),
        }
    }

    /// Adds a column called `name` to the answer: `function` of the columns `arguments`.
    #[must_use]
    pub fn measure<'n>(
        mut self,
        name: &str,
        function: Function,
        arguments: impl IntoIterator<Item = &'n str>,
    ) -> Self {
        self.measures.push(Measure {
            name: name.into(),
            function,
            arguments: arguments.into_iter().map(String::from).collect(),
        });
        self
    }

    /// Runs the question on `engine` as any other query.
    pub(super) fn answer(
        &self,
        engine: &Engine,
        source: impl Source + 'static,
    ) -> Result<(Table, Receipt)> {
        let plan = self.plan(Arc::new(source))?;
        let (batches, receipt) = engine.collect(&plan, &Progress::default())?;
        let schema = plan.schema;
        Ok((Table { schema, batches }, receipt))
    }

    fn plan(&self, source: Arc<dyn Source>) -> Result<Plan> {
        let input = source.schema()?;
        let keys = columns(&input, &self.keys)?;
        let mut fields: Vec<_> = (self.keys.iter().zip(&keys))
            .map(|(name, key)| Field::new(name, key.ty))
            .collect();
        let mut aggregates = Vec::new();
        for measure in &self.measures {
            let aggregate = measure.bind(&input)?;
            fields.push(Field {
                approximate: measure.function.approximation(),
                ..Field::new(&measure.name, aggregate.ty())
            });
            aggregates.push(aggregate);
        }
        let schema = Schema { fields };
        Ok(Plan {
            aggregation: Some(Aggregation { keys, aggregates }),
            ..Plan::new(
                Input::Table(source, input),
                Expr::columns_of(&schema),
                schema,
            )
        })
    }
}

impl Measure {
    fn bind(&self, input: &Schema) -> Result<Aggregate> {
        let Self { name, function, .. } = self;
        let arguments = columns(input, &self.arguments)?;
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        let fault = match *function {
            _ if function.answer_type(&types).is_none() => {
                format!("{function:?} does not take columns of the types {types:?}")
            }
            Function::QuantileCont(quantile)
            | Function::QuantileDisc(quantile)
            | Function::ApproxQuantile(quantile, _)
                if !(0.0..=1.0).contains(&quantile) =>
            {
                format!("the quantile {quantile} is not from 0 to 1")
            }
            _ => {
                return Ok(Aggregate {
                    function: function.clone(),
                    arguments,
                    filter: None,
                });
            }
        };
        Err(Error::Query(format!("cannot compute {name:?}: {fault}")))
    }
}

fn columns(schema: &Schema, names: &[String]) -> Result<Vec<Expr>> {
    let column = |at: usize| Expr::column(at, schema.fields[at].ty);
    (names.iter().map(|name| position(schema, name).map(column))).collect()
}
