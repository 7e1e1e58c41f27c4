//! Turns SQL into a checked [`Plan`].

mod aggregates;
mod bounds;
mod distinct;
mod fault;
mod from;
mod functions;
mod grouping;
mod guesses;
mod interval;
mod list;
mod literal;
mod names;
mod order;
mod parse;
mod prune;
mod query;
mod quoting;
mod scalar;
mod scope;
mod select;
mod subquery;
mod time;
mod typing;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use sqlparser::ast;

use self::fault::Bind;
pub use self::fault::unknown;
use self::from::Table;
use self::parse::Text;
use self::query::Relation;
use self::scope::{Clause, Scope};
use crate::expr::Expr;
use crate::source::Source;
use crate::{Batch, Plan, Result, Schema};

pub use parse::without_commented_passwords;
pub(crate) use quoting::identifier;
pub use quoting::{quote_name, quote_text};

/// The longest query, in bytes.
const MAX_LENGTH: usize = 2 << 20;
/// How deep brackets, calls and subqueries may nest, and how many queries may feed one another.
const MAX_NESTING: usize = 64;
/// The deepest expression. Each operator of a chain other than `AND` and `OR` is a level. Whatever
/// walks an expression recursively can do so on a 2 MB stack.
const MAX_DEPTH: usize = 256;
/// The most terms in a query once aliases and `WITH` names are written out.
const MAX_TERMS: usize = 1_000_000;

/// Where the names and paths after `FROM` lead.
pub trait Catalog {
    /// The table called `name`, if there is one.
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>>;

    /// The names of all tables.
    fn table_names(&self) -> Vec<String>;

    /// The table at a path, glob or other location.
    fn open(&self, location: &str) -> Result<Arc<dyn Source>>;

    /// The answer of a subquery whose values the rest of the query needs.
    fn run(&self, plan: &Plan) -> Result<Vec<Batch>>;
}

/// What shapes a plan besides its SQL.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether `NAME_low` and `NAME_high` follow each approximate number.
    pub bounds: bool,
}

/// Checks one query against the tables of `catalog`.
///
/// # Errors
/// [`Error::Query`](crate::Error::Query) for SQL that is wrong, unsupported or too large, and
/// unchanged whatever the catalog or a source returns.
pub fn plan(sql: &str, catalog: &dyn Catalog, options: Options) -> Result<Plan> {
    parse::with_parsed(sql, parse::query, |query, text| {
        let relation = Binder::new(text, Some(catalog), options).query(query)?;
        let mut plan = relation.into_answer()?;
        prune::subqueries(&mut plan);
        Ok(plan)
    })
}

/// Checks one expression, without aggregates or subqueries, over the columns of `schema`.
///
/// # Errors
/// [`Error::Query`](crate::Error::Query) for SQL that is wrong, unsupported or too large.
pub fn expression(text: &str, schema: &Schema) -> Result<Expr> {
    parse::with_parsed(text, parse::expression, |expr, text| {
        let mut binder = Binder::new(text, None, Options::default());
        let table = Table::of_schema(schema);
        Scope::new(&mut binder, &table, schema).root(expr, Clause::rows("a key"))
    })
}

/// What lasts while one whole query is checked.
struct Binder<'a> {
    text: &'a Text,
    catalog: Option<&'a dyn Catalog>,
    options: Options,
    /// The `WITH` queries in sight, innermost last.
    named: Vec<(String, Relation)>,
    /// A subquery runs once, however often an alias repeats it.
    answers: HashMap<*const ast::Query, Rc<subquery::Answer>>,
    /// The input's columns whose types may be the cause of the fault at hand.
    doubted: Vec<usize>,
    /// How many expressions enclose the one being checked.
    depth: usize,
    terms: usize,
}

impl<'a> Binder<'a> {
    fn new(text: &'a Text, catalog: Option<&'a dyn Catalog>, options: Options) -> Self {
        Self {
            text,
            catalog,
            options,
            named: Vec::new(),
            answers: HashMap::new(),
            doubted: Vec::new(),
            depth: 0,
            terms: 0,
        }
    }

    fn catalog(&self) -> Bind<&'a dyn Catalog> {
        Ok(self.catalog.ok_or("a subquery is not allowed here")?)
    }

    fn count_terms(&mut self, terms: usize) -> Bind<()> {
        self.terms += terms;
        if self.terms > MAX_TERMS {
            let problem = format!("the query has over {MAX_TERMS} terms once it is written out");
            return Err(problem.into());
        }
        Ok(())
    }

    /// A copy that counts towards the limit, since copies of copies grow exponentially.
    fn copy(&mut self, expr: &Expr) -> Bind<Expr> {
        self.count_terms(size(expr))?;
        Ok(expr.clone())
    }
}

/// The number of terms in an expression.
fn size(expr: &Expr) -> usize {
    let terms = |node: &Expr| match &node.op {
        crate::expr::Op::In(values) => 1 + values.len(),
        crate::expr::Op::Literal(crate::Value::Text(text)) => 1 + text.len() / size_of::<Expr>(),
        _ => 1,
    };
    expr.nodes().map(terms).sum()
}
