//! Checks that the columns which the options give a type are columns of the query's tables.

use std::cell::RefCell;
use std::sync::Arc;

use partwise_query::source::Source;
use partwise_query::{Batch, Error, Plan, Result, Schema, sql};

use crate::Options;

impl Options {
    /// Plans `sql` over the tables of `catalog`.
    pub(crate) fn plan(&self, sql: &str, catalog: &dyn sql::Catalog) -> Result<Plan> {
        let bounds = self.bounds;
        let noting = Noting {
            catalog,
            sources: RefCell::default(),
        };
        let plan = sql::plan(sql, &noting, sql::Options { bounds });
        if self.source.csv.format.types.is_empty() {
            return plan;
        }
        let schemas = noting.sources.into_inner().into_iter();
        let schemas: Vec<_> = schemas.map(|it| it.schema()).collect::<Result<_>>()?;
        match (plan, self.check_declared(&schemas)) {
            // The type that went astray may be the cause.
            (Err(Error::Query(fault)), Err(stray)) => {
                Err(Error::Query(format!("{fault}\n{stray}")))
            }
            (plan, checked) => plan.and_then(|plan| checked.map(|()| plan)),
        }
    }

    /// Fails if a type is given for a column that none of `tables` has, unless all are empty files.
    pub(crate) fn check_declared(&self, tables: &[Schema]) -> Result<()> {
        let fields = tables.iter().flat_map(|table| &table.fields);
        let known: Vec<_> = fields.map(|field| field.name.as_str()).collect();
        let mut declared = self.source.csv.format.types.iter();
        match declared.find(|(name, _)| tables.iter().all(|table| table.find(name).is_none())) {
            Some((name, _)) if !known.is_empty() => {
                let problem = sql::unknown("column", name, known);
                Err(Error::Query(format!("--type: {problem}")))
            }
            _ => Ok(()),
        }
    }
}

/// Remembers the sources that a catalog hands out.
struct Noting<'a> {
    catalog: &'a dyn sql::Catalog,
    sources: RefCell<Vec<Arc<dyn Source>>>,
}

impl sql::Catalog for Noting<'_> {
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>> {
        let source = self.catalog.table(name)?;
        self.sources.borrow_mut().extend(source.clone());
        Ok(source)
    }

    fn table_names(&self) -> Vec<String> {
        self.catalog.table_names()
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        let source = self.catalog.open(location)?;
        self.sources.borrow_mut().push(source.clone());
        Ok(source)
    }

    fn run(&self, plan: &Plan) -> Result<Vec<Batch>> {
        self.catalog.run(plan)
    }
}
