//! Several sources as one table.

use std::sync::Arc;

use partwise_query::source::{Request, Scan, Source};
use partwise_query::{Field, Result, Schema, Type};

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
