//! A summary's query, planned over some columns.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use partwise_query::aggregate::{Aggregate, Aggregation, Function, Kind, Recipe, State};
use partwise_query::expr::Expr;
use partwise_query::source::{Request, Scan, Source};
use partwise_query::sync::lock;
use partwise_query::{Batch, Error, Input, Plan, Result, Schema, sql};

/// What a query's `FROM` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A bare name.
    Table(String),
    /// A quoted path, glob or URL.
    Location(String),
}

impl Origin {
    /// What `query` reads.
    ///
    /// # Errors
    /// The query is no SQL, or has no `FROM`.
    pub fn of(query: &str) -> Result<Self> {
        let catalog = OneTable::default();
        let planned = sql::plan(query, &catalog, sql::Options::default());
        match (catalog.named.into_inner(), planned) {
            (Some(origin), _) => Ok(origin),
            (None, Ok(_)) => Err(refusal("needs a FROM")),
            (None, Err(error)) => Err(error),
        }
    }
}

/// Gives the same columns for whatever a query names. Without any, it only notes the name.
#[derive(Default)]
struct OneTable<'a> {
    columns: Option<&'a Schema>,
    named: RefCell<Option<Origin>>,
}

impl OneTable<'_> {
    fn find(&self, origin: Origin) -> Result<Arc<dyn Source>> {
        if *self.named.borrow_mut().get_or_insert(origin.clone()) != origin {
            return Err(refusal("can read only one table"));
        }
        let columns = self.columns.ok_or(Error::Cancelled)?;
        Ok(Arc::new(NoRows(columns.clone())))
    }
}

impl sql::Catalog for OneTable<'_> {
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>> {
        self.find(Origin::Table(name.into())).map(Some)
    }

    fn table_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        self.find(Origin::Location(location.into()))
    }

    fn run(&self, _: &Plan) -> Result<Vec<Batch>> {
        Err(refusal(
            "cannot use the answer of a subquery, which late data would change",
        ))
    }
}

struct NoRows(Schema);

impl Source for NoRows {
    fn schema(&self) -> Result<Schema> {
        Ok(self.0.clone())
    }

    fn plan<'a>(&'a self, _: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        Ok(Vec::new())
    }
}

fn refusal(problem: &str) -> Error {
    Error::Query(format!("the query of a summary {problem}"))
}

/// A summary's query over columns of certain types: its filters, keys and states.
#[derive(Debug)]
pub struct Shape {
    plan: Plan,
    recipe: Recipe,
}

impl Shape {
    /// Plans `query` as if its `FROM` had these `columns`.
    ///
    /// # Errors
    /// The query is wrong, or is not one whose partials can be saved input by input.
    pub fn new(query: &str, columns: &Schema) -> Result<Self> {
        let catalog = OneTable {
            columns: Some(columns),
            ..OneTable::default()
        };
        let mut plan = sql::plan(query, &catalog, sql::Options::default())?;
        let clauses = [
            (plan.having.is_some(), "HAVING"),
            (!plan.order.is_empty(), "ORDER BY"),
            (plan.limit.is_some() || plan.offset > 0, "LIMIT or OFFSET"),
        ];
        let (Input::Table(..), Some(aggregation)) = (&plan.input, &mut plan.aggregation) else {
            return Err(refusal(
                "must group or aggregate the rows of its input, once; \
                 what follows from the groups can be asked of the summary",
            ));
        };
        if let Some((_, clause)) = clauses.iter().find(|(is_there, _)| *is_there) {
            return Err(refusal(&format!(
                "keeps every group, so it takes no {clause}; use that when querying the summary"
            )));
        }
        // The rows of each group give receipts their figures, and keys their weight.
        aggregation.aggregates.push(Aggregate {
            function: Function::Count,
            arguments: Vec::new(),
            filter: None,
        });
        let recipe = aggregation.recipe();
        Ok(Self { plan, recipe })
    }

    /// The columns that it was planned over.
    pub fn columns(&self) -> &Schema {
        self.plan.input.schema()
    }

    /// The groupings and states that are saved.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The plan that reduces `source`, which finds its columns among these by name.
    pub fn over(&self, source: Arc<dyn Source>) -> Plan {
        Plan {
            input: Input::Table(source, self.columns().clone()),
            ..self.plan.clone()
        }
    }

    /// The positions of the columns that the query reads, ascending.
    pub fn used_columns(&self) -> Vec<usize> {
        let mut used: Vec<_> = self.inputs().flat_map(Expr::columns).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Whether `other`, planned over the same columns, has the same filters, keys and aggregates.
    pub fn asks_the_same(&self, other: &Self) -> bool {
        (&self.plan.filters, self.aggregation()) == (&other.plan.filters, other.aggregation())
            && self.named_keys() == other.named_keys()
    }

    /// The keys as SQL, each with the name that the query gave it.
    pub fn key_names(&self) -> Vec<String> {
        let named = self.named_keys();
        let spell = |key: &Expr| {
            let sql = key.sql(self.columns());
            match named.iter().find(|(_, named)| named == key) {
                Some((name, _)) if name.contains('(') => name.to_string(),
                Some((name, _)) => format!("{sql} AS {name}"),
                None => sql,
            }
        };
        self.aggregation().keys.iter().map(spell).collect()
    }

    /// For each grouping, what each of its states can answer.
    pub fn state_names(&self) -> Vec<Vec<String>> {
        let (main, values) = self.recipe.groupings.split_at(1);
        let states = main[0].states.iter().map(|state| self.state_name(state));
        let values = values.iter().map(|grouping| {
            let value = grouping.keys[grouping.keys.len() - 1].sql(self.columns());
            // The last filter only leaves out NULL.
            let filter = self.filter_name(grouping.filters.iter().rev().nth(1));
            vec![format!("every value of {value}{filter}")]
        });
        [states.collect()].into_iter().chain(values).collect()
    }

    pub(crate) fn state_name(&self, state: &State) -> String {
        let arguments = state.arguments.iter().map(|it| it.sql(self.columns()));
        let of = arguments.collect::<Vec<_>>().join(", ");
        let name = match state.kind {
            Kind::Count if of.is_empty() => "count(*)".into(),
            Kind::Count => format!("count({of})"),
            Kind::Min => format!("min({of})"),
            Kind::Max => format!("max({of})"),
            Kind::ArgMin => format!("arg_min({of})"),
            Kind::ArgMax => format!("arg_max({of})"),
            Kind::Sum => format!("count/sum/avg({of})"),
            Kind::Variance => format!("count/sum/avg/variance/stddev({of})"),
            Kind::Covariance => format!("covar_samp/covar_pop/corr({of})"),
            Kind::DistinctCount(precision) => format!("approx_count_distinct({of}, {precision})"),
            Kind::Quantiles => format!("approx_quantile({of}, any)"),
            Kind::TopK(k) => format!("approx_top_k({of}, {k})"),
            Kind::CountMin => format!("approx_count_of({of}, any)"),
        };
        name + &self.filter_name(state.filter.as_ref())
    }

    fn filter_name(&self, filter: Option<&Expr>) -> String {
        let spell = |filter: &Expr| format!(" FILTER (WHERE {})", filter.sql(self.columns()));
        filter.map(spell).unwrap_or_default()
    }

    pub(crate) fn filters(&self) -> &[Expr] {
        &self.plan.filters
    }

    fn aggregation(&self) -> &Aggregation {
        self.plan.aggregation.as_ref().expect("checked in `new`")
    }

    /// The position of the state that counts the rows of each group of a grouping.
    pub(crate) fn count_state(&self, grouping: usize) -> usize {
        match (grouping, self.recipe.places.last()) {
            (0, Some(&(_, state))) => state,
            _ => 0,
        }
    }

    /// The selected columns that follow from the keys, unless an input's column has that name.
    pub(crate) fn named_keys(&self) -> Vec<(&str, Expr)> {
        let keys = &self.aggregation().keys;
        let outputs = self.plan.schema.fields.iter().zip(&self.plan.outputs);
        outputs
            .filter(|(field, output)| {
                output.columns().iter().all(|&at| at < keys.len())
                    && self.columns().find(&field.name).is_none()
            })
            .map(|(field, output)| (&*field.name, output.substitute(&|at, _| keys[at].clone())))
            .collect()
    }

    /// Every expression over the input, in an order that depends only on the query.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Expr> {
        let groupings = self.recipe.groupings.iter().flat_map(|grouping| {
            let states = grouping.states.iter();
            let states = states.flat_map(|state| state.arguments.iter().chain(&state.filter));
            grouping.keys.iter().chain(&grouping.filters).chain(states)
        });
        self.plan.filters.iter().chain(groupings)
    }
}

/// The shapes of one query, each planned once.
#[derive(Debug)]
pub struct Shapes {
    query: String,
    planned: Mutex<Vec<Arc<Shape>>>,
}

impl Shapes {
    /// None is planned yet.
    pub fn new(query: &str) -> Self {
        Self {
            query: query.into(),
            planned: Mutex::default(),
        }
    }

    /// The query over `columns`.
    ///
    /// # Errors
    /// As [`Shape::new`].
    pub fn over(&self, columns: &Schema) -> Result<Arc<Shape>> {
        let mut planned = lock(&self.planned);
        let fits = |shape: &&Arc<Shape>| {
            let (ours, theirs) = (shape.columns().fields.iter(), columns.fields.iter());
            (ours.map(|field| (&field.name, field.ty))).eq(theirs.map(|it| (&it.name, it.ty)))
        };
        if let Some(shape) = planned.iter().find(fits) {
            return Ok(shape.clone());
        }
        let shape = Arc::new(Shape::new(&self.query, columns)?);
        planned.push(shape.clone());
        Ok(shape)
    }
}
