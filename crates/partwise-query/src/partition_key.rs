//! What decides the partition of a row: a value, or the bucket of a stable hash.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use partwise_summary::hash::hash_integer;

use crate::expr::{Comparison, Expr, Op};
use crate::group::stable_hashes;
use crate::{Batch, Column, Error, Result, Schema, Type, Value, sql};

/// A column, an expression or `hash(a, b, n)`, perhaps followed by `AS name`.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionKey {
    /// The key as it was written, without its name.
    pub text: String,
    /// The name after `AS`.
    pub alias: Option<String>,
    /// The value, or those that are hashed.
    pub values: Vec<Expr>,
    /// For a hash, the number of buckets.
    pub buckets: Option<NonZeroU32>,
}

impl PartitionKey {
    /// The most partitions that a table can be written in, and so the most buckets of a hash.
    pub const MOST_PARTITIONS: u32 = 100_000;

    /// Checks `text` against the columns of `schema`.
    ///
    /// # Errors
    /// [`Error::Query`] if it is none of the forms above, or reads no column.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        let (text, alias) = match schema.find(text) {
            Some(_) => (text, None),
            None => split_alias(text.trim()),
        };
        let wrong = |problem: &str| Error::Query(format!("the key {text:?} {problem}"));
        let (parts, buckets) = match hash_arguments(text).as_deref() {
            Some([parts @ .., count]) if schema.find(text).is_none() => {
                let count = count.parse().ok().and_then(NonZeroU32::new);
                let count = count.filter(|n| n.get() <= Self::MOST_PARTITIONS && !parts.is_empty());
                let most = Self::MOST_PARTITIONS;
                let advice =
                    format!("needs a value and 1 to {most} buckets, as hash(customer, 16)");
                (parts.to_vec(), Some(count.ok_or_else(|| wrong(&advice))?))
            }
            _ => (vec![text], None),
        };
        // A shell has often taken the quotes off a name with spaces.
        let value = |part| match schema.find(part).map(|at| (at, schema.fields[at].ty)) {
            Some((_, Type::Unsupported)) => Err(wrong("is of a type that cannot be read")),
            Some((at, ty)) => Ok(Expr::column(at, ty)),
            None => sql::expression(part, schema),
        };
        let key = Self {
            text: text.into(),
            alias: alias.map(Into::into),
            values: parts.into_iter().map(value).collect::<Result<_>>()?,
            buckets,
        };
        match key.columns().is_empty() {
            true => Err(wrong("reads no column")),
            false => Ok(key),
        }
    }

    /// The positions of the columns that the key reads.
    pub fn columns(&self) -> BTreeSet<usize> {
        self.values.iter().flat_map(Expr::columns).collect()
    }

    /// The position of the column, if the key is just one.
    pub fn as_column(&self) -> Option<usize> {
        match (&self.values[0].op, self.buckets) {
            (Op::Column(position), None) => Some(*position),
            _ => None,
        }
    }

    /// The type of [`PartitionKey::partitions`].
    pub fn ty(&self) -> Type {
        self.buckets.map_or(self.values[0].ty, |_| Type::Int)
    }

    /// The value or bucket of each of `rows`.
    pub fn evaluate(&self, rows: &Batch) -> Result<Column> {
        Ok(self.partitions(&Expr::evaluate_all(&self.values, rows)?))
    }

    /// The value or bucket of each row, given the columns of its [`values`](Self::values).
    pub fn partitions(&self, values: &[Column]) -> Column {
        let Some(buckets) = self.buckets else {
            return values[0].clone();
        };
        let types = self.values.iter().map(|value| value.ty);
        let hashes = stable_row_hashes(values.iter().zip(types), values[0].len());
        let bucket = |hash: u64| (hash % u64::from(buckets.get())) as i64;
        Column::Int(hashes.into_iter().map(bucket).collect::<Vec<_>>().into())
    }

    /// Whether rows that agree on `group_keys` always share a partition, whatever the data.
    pub fn is_aligned_with(&self, group_keys: &[Expr]) -> bool {
        fn follows(value: &Expr, keys: &[Expr]) -> bool {
            // 0.0 and -0.0 are one group, but a function can tell them apart.
            (value.ty != Type::Float && keys.contains(value))
                || (!matches!(value.op, Op::Column(_))
                    && value.arguments.iter().all(|part| follows(part, keys)))
        }
        let is_fixed = |value| group_keys.contains(value) || follows(value, group_keys);
        self.values.iter().all(is_fixed)
    }

    /// The only buckets in which rows can pass all `filters`, if the filters name them.
    pub fn buckets_passing(&self, filters: &[Expr]) -> Option<BTreeSet<u32>> {
        self.buckets?;
        let choices = self.values.iter().map(|value| fewest(value, filters));
        let choices: Vec<Vec<&Value>> = choices.collect::<Option<_>>()?;
        let rows = (choices.iter()).try_fold(1_usize, |rows, some| rows.checked_mul(some.len()));
        let rows = rows.filter(|&rows| rows <= Self::MOST_PARTITIONS as usize)?;
        let mut stride = 1;
        let combinations = self.values.iter().zip(&choices).map(|(value, some)| {
            let cells = (0..rows).map(|row| some[row / stride % some.len()]);
            let column = Column::from_values(value.ty, cells);
            stride *= some.len();
            column
        });
        let Column::Int(buckets) = self.partitions(&combinations.collect::<Vec<_>>()) else {
            unreachable!("buckets are integers")
        };
        Some(buckets.values().iter().map(|&at| at as u32).collect())
    }
}

/// One hash for each of `rows` rows of some typed columns, as stable as [`stable_hashes`].
pub fn stable_row_hashes<'a>(
    columns: impl IntoIterator<Item = (&'a Column, Type)>,
    rows: usize,
) -> Vec<u64> {
    let join = |mut hashes: Vec<u64>, next: Vec<u64>| {
        for (hash, next) in hashes.iter_mut().zip(next) {
            *hash = hash_integer(*hash as i64) ^ next;
        }
        hashes
    };
    let each = columns
        .into_iter()
        .map(|(column, ty)| stable_hashes(column, ty));
    each.reduce(join).unwrap_or_else(|| vec![0; rows])
}

/// The shortest list of what `value` can be where all `conditions` hold.
fn fewest<'a>(value: &Expr, conditions: &'a [Expr]) -> Option<Vec<&'a Value>> {
    let lists = conditions.iter().filter_map(|one| allowed(value, one));
    lists.min_by_key(Vec::len)
}

/// All that `value` can be where `condition` holds, if the condition lists it.
fn allowed<'a>(value: &Expr, condition: &'a Expr) -> Option<Vec<&'a Value>> {
    match (&condition.op, &condition.arguments[..]) {
        (Op::Compare(Comparison::Equal) | Op::NotDistinct, [left, right])
            if left == value && right.ty == value.ty =>
        {
            Some(vec![right.as_literal()?])
        }
        (Op::In(listed), [left]) if left == value => Some(listed.iter().collect()),
        (Op::IsNull, [left]) if left == value => Some(vec![&Value::Null]),
        (Op::And, all) => fewest(value, all),
        (Op::Or, any) => {
            let lists = any.iter().map(|one| allowed(value, one));
            Some(lists.collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

/// Takes a closing `AS name` off.
fn split_alias(text: &str) -> (&str, Option<&str>) {
    let last_word = |text| str::rsplit_once(text, char::is_whitespace);
    let parts = last_word(text).and_then(|(rest, name)| {
        let (key, word) = last_word(rest.trim_end())?;
        let name = name.trim_matches('"');
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        (is_name && word.eq_ignore_ascii_case("as")).then_some((key.trim_end(), Some(name)))
    });
    parts.unwrap_or((text, None))
}

/// The arguments, if `text` is one call of `hash`.
fn hash_arguments(text: &str) -> Option<Vec<&str>> {
    let (function, rest) = text.split_once('(')?;
    let inside = rest.strip_suffix(')')?;
    if !function.trim().eq_ignore_ascii_case("hash") {
        return None;
    }
    let (mut depth, mut quote) = (0, None);
    let is_separator = |character| {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0 && quote.is_none()
    };
    Some(inside.split(is_separator).map(str::trim).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Field;

    fn schema() -> Schema {
        let columns = [
            ("id", Type::Int),
            ("shop name", Type::Text),
            ("price", Type::Float),
        ];
        (columns.into_iter().map(|(name, ty)| Field::new(name, ty))).collect()
    }

    fn key(text: &str) -> PartitionKey {
        PartitionKey::parse(text, &schema()).unwrap()
    }

    fn expressions(texts: &[&str]) -> Vec<Expr> {
        let parse = |text: &&str| sql::expression(text, &schema()).unwrap();
        texts.iter().map(parse).collect()
    }

    #[test]
    fn keys_are_columns_expressions_or_hashes() {
        assert_eq!(key("Shop Name").as_column(), Some(1));
        assert_eq!(key("CAST(price AS BIGINT)").alias, None);
        let named = key("HASH(shop name, coalesce(id, length(',)')), 8) as part");
        assert_eq!((named.values.len(), named.buckets), (2, NonZeroU32::new(8)));
        assert_eq!(named.alias.as_deref(), Some("part"));
        for wrong in [
            "hash(id)",
            "hash(4)",
            "hash(id, 0)",
            "hash(id, 100001)",
            "1",
            "idd",
            "",
        ] {
            assert!(PartitionKey::parse(wrong, &schema()).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_key_is_aligned_if_the_group_decides_it() {
        for (text, groups, aligned) in [
            ("hash(id, 4)", &["price", "id"][..], true),
            ("id % 4", &["id"], true),
            ("id", &["id % 4"], false),
            ("hash(id, price, 4)", &["id"], false),
            ("price", &["price"], true),
            ("CAST(price AS TEXT)", &["price"], false),
            ("id", &[], false),
        ] {
            let found = key(text).is_aligned_with(&expressions(groups));
            assert_eq!(found, aligned, "{text} for {groups:?}");
        }
    }

    #[test]
    fn only_filters_that_list_values_name_buckets() {
        for (text, filters, buckets) in [
            ("hash(id, 99999)", &["id = 7", "price > 1"][..], Some(1)),
            ("hash(id, 99999)", &["id IN (1, 2) OR id IS NULL"], Some(3)),
            ("hash(id, 99999)", &["id = 7 OR price = 7"], None),
            ("hash(id, 99999)", &["id <> 7"], None),
            ("hash(id, price, 99999)", &["id = 7"], None),
            (
                "hash(id, price, 99999)",
                &["id IN (1, 2)", "price IN (1, 2)"],
                Some(4),
            ),
        ] {
            let found = key(text).buckets_passing(&expressions(filters));
            assert_eq!(found.map(|found| found.len()), buckets, "{filters:?}");
        }
    }
}
