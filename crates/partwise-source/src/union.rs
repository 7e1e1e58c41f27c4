//! Several sources as one table.

use std::sync::Arc;

use partwise_query::expr::Expr;
use partwise_query::source::{Request, Scan, Source};
use partwise_query::{Field, Result, Schema, Type, same_name};

use crate::part::positions_in;

/// The rows of several sources, end to end.
///
/// Columns match by name, and one that a part lacks is NULL there. Types widen; a column whose
/// types have nothing in common is text.
pub struct Union {
    parts: Vec<Arc<dyn Source>>,
}

impl Union {
    /// The union of `parts`, in their order.
    pub fn new(parts: Vec<Arc<dyn Source>>) -> Self {
        Self { parts }
    }
}

impl Source for Union {
    fn schema(&self) -> Result<Schema> {
        let parts = self.parts.iter().map(|part| part.schema());
        Ok(unite(&parts.collect::<Result<Vec<_>>>()?))
    }

    /// Those of any part whose inputs keep their types here, unless the name has another meaning too.
    fn computed_columns(&self) -> Vec<(String, Expr)> {
        let mut all = Vec::new();
        for part in &self.parts {
            let computed = part.computed_columns();
            if !computed.is_empty()
                && let (Ok(own), Ok(table)) = (part.schema(), self.schema())
            {
                let positions = positions_in(&table, &own);
                let position = |at: usize| positions[at].expect("a union has every column");
                let is_kept = |&at: &usize| table.fields[position(at)].ty == own.fields[at].ty;
                for (name, expr) in computed {
                    let fits = table.find(&name).is_none() && expr.columns().iter().all(is_kept);
                    all.push((
                        name,
                        fits.then(|| expr.substitute(&|at, ty| Expr::column(position(at), ty))),
                    ));
                }
            }
        }
        let is_agreed = |(name, expr): &&(String, Option<Expr>)| {
            (all.iter()).all(|(other, theirs)| !same_name(name, other) || expr == theirs)
        };
        let agreed = all.iter().filter(is_agreed).cloned();
        let mut columns: Vec<_> = agreed
            .filter_map(|(name, expr)| Some((name, expr?)))
            .collect();
        columns.sort_by(|a, b| a.0.cmp(&b.0));
        columns.dedup();
        columns
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let mut scans = Vec::with_capacity(self.parts.len());
        for part in &self.parts {
            scans.extend(part.plan(request)?);
        }
        Ok(scans)
    }
}

/// The columns of a [`Union`] whose parts have these.
pub fn unite<'a>(parts: impl IntoIterator<Item = &'a Schema>) -> Schema {
    let mut table = Schema::default();
    for part in parts {
        for (field, position) in part.fields.iter().zip(positions_in(&table, part)) {
            match position {
                Some(position) => widen(&mut table.fields[position], field),
                None => table.fields.push(field.clone()),
            }
        }
    }
    table
}

/// Makes `field` take the values of `other` too.
fn widen(field: &mut Field, other: &Field) {
    let (ours, theirs) = (field.ty, other.ty);
    field.text_because = field
        .text_because
        .take()
        .or_else(|| other.text_because.clone());
    field.ty = match ours.widen(theirs) {
        Some(wide) => wide,
        None if ours == Type::Unsupported || theirs == Type::Unsupported => Type::Unsupported,
        None => {
            field.text_because.get_or_insert_with(|| {
                format!("some inputs hold it as {ours} and others as {theirs}")
            });
            Type::Text
        }
    };
}
