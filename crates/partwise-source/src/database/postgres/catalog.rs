//! What the server says of a table, and how each of its types becomes one of ours.

use partwise_query::sql::quote_name;
use partwise_query::{Field, Type};
use postgres::Client;
use postgres::types::Type as Pg;

use crate::database::no_such_table;

/// The digits that 128 bits always hold.
const MOST_DIGITS: i32 = 38;
/// A float keeps every number of this many digits.
const FLOAT_DIGITS: i32 = 15;

const RELATIONS: &str = "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE c.relkind IN ('r', 'm', 'p', 'v', 'f')";

pub(super) struct Relation {
    /// With its schema, and quoted.
    pub(super) name: String,
    /// With its database too.
    pub(super) full_name: String,
    pub(super) columns: Vec<Column>,
    /// For a table that can be read by ranges of pages, their number.
    pub(super) pages: Option<u64>,
    /// Otherwise the server orders text unlike us, and cannot be sent every character.
    pub(super) is_utf8: bool,
}

#[derive(Clone)]
pub(super) struct Column {
    pub(super) field: Field,
    /// The SQL of its value, in a type that we decode.
    pub(super) sql: String,
    pub(super) fits_a_float: bool,
    /// A `numeric` that declares no scale: only its values tell its type.
    pub(super) needs_measuring: bool,
}

impl Relation {
    /// The table `wanted`, or else the words that say why there is none.
    pub(super) fn read(
        client: &mut Client,
        wanted: Option<&str>,
    ) -> Result<Result<Self, String>, postgres::Error> {
        // Before version 14, each range of pages would cost a whole scan.
        let find = format!(
            "SELECT c.oid, format('%I.%I', n.nspname, c.relname), \
               CASE WHEN c.relkind IN ('r', 'm') AND NOT c.relhassubclass \
                 AND current_setting('server_version_num')::int >= 140000 \
                 AND has_table_privilege(c.oid, 'SELECT') \
               THEN pg_relation_size(c.oid) / current_setting('block_size')::int END, \
               current_setting('server_encoding') = 'UTF8', quote_ident(current_database()) \
             {RELATIONS} AND (lower(c.relname) = lower($1) AND pg_table_is_visible(c.oid) \
               OR lower(n.nspname || '.' || c.relname) = lower($1)) \
             ORDER BY $1 IN (c.relname, n.nspname || '.' || c.relname) DESC, \
               c.relname = lower(c.relname) DESC, c.oid LIMIT 1"
        );
        let Some(found) = client.query_opt(&find, &[&wanted])? else {
            let list = format!(
                "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname || '.' END \
                   || c.relname {RELATIONS} AND n.nspname !~ '^(pg_|information_schema$)'"
            );
            let names = client
                .query(&list, &[])?
                .into_iter()
                .map(|row| row.try_get(0));
            return Ok(Err(no_such_table(wanted, names.collect::<Result<_, _>>()?)));
        };
        let (id, name): (u32, String) = (found.try_get(0)?, found.try_get(1)?);
        let loose = "SELECT a.attnum FROM pg_attribute a JOIN pg_collation k \
            ON k.oid = a.attcollation WHERE a.attrelid = $1 AND NOT k.collisdeterministic";
        let loose = client
            .query(loose, &[&id])?
            .into_iter()
            .map(|row| row.try_get(0).map(Some));
        let loose = loose.collect::<Result<Vec<_>, _>>()?;
        let everything = client.prepare(&format!("SELECT * FROM {name}"))?;
        let column = |own: &postgres::Column| Column::new(own, loose.contains(&own.column_id()));
        Ok(Ok(Self {
            full_name: format!("table {}.{name}", found.try_get::<_, &str>(4)?),
            name,
            columns: everything.columns().iter().map(column).collect(),
            pages: found
                .try_get::<_, Option<i64>>(2)?
                .map(|pages| pages as u64),
            is_utf8: found.try_get(3)?,
        }))
    }
}

impl Column {
    /// A column `is_loose` if its collation finds texts equal whose bytes differ.
    fn new(own: &postgres::Column, is_loose: bool) -> Self {
        let declared = digits(own.type_modifier()).filter(|_| *own.type_() == Pg::NUMERIC);
        let (ty, cast) = match *own.type_() {
            Pg::BOOL => (Type::Bool, ""),
            Pg::INT2 | Pg::INT4 | Pg::INT8 => (Type::Int, ""),
            Pg::OID => (Type::Int, "::int8"),
            Pg::FLOAT4 => (Type::Float, "::float8"),
            Pg::FLOAT8 => (Type::Float, ""),
            Pg::NUMERIC => (Type::Decimal(declared.map_or(0, |(_, scale)| scale)), ""),
            Pg::DATE => (Type::Date, ""),
            Pg::TIMESTAMP | Pg::TIMESTAMPTZ => (Type::Timestamp, ""),
            Pg::TEXT | Pg::VARCHAR => (Type::Text, ""),
            Pg::JSON | Pg::JSONB => (Type::Json, "::text"),
            // This also drops the padding of CHAR.
            _ => (Type::Text, "::text"),
        };
        let sql = quote_name(own.name()) + cast;
        Self {
            field: Field::new(own.name(), ty),
            sql: if is_loose && ty.is_text() {
                format!("({sql} COLLATE \"C\")")
            } else {
                sql
            },
            fits_a_float: matches!(*own.type_(), Pg::INT2 | Pg::INT4)
                || declared.is_some_and(|(digits, _)| digits <= FLOAT_DIGITS),
            needs_measuring: *own.type_() == Pg::NUMERIC && declared.is_none(),
        }
    }

    /// The SQL for what [`Column::measured`] takes.
    pub(super) fn measures(&self) -> String {
        // NaN and the infinities have no scale.
        format!(
            "coalesce(max(coalesce(scale({0}), {MOST_DIGITS} + 1)) FILTER (WHERE {0} IS NOT NULL), 0), \
             coalesce(length(trunc(max(abs({0})))::text), 0)",
            self.sql
        )
    }

    /// Takes in the most digits that a value has after its point, and before it.
    pub(super) fn measured(&mut self, scale: i32, whole_digits: i32) {
        self.needs_measuring = false;
        self.fits_a_float = scale + whole_digits <= FLOAT_DIGITS;
        self.field.ty = match scale + whole_digits {
            ..=MOST_DIGITS => Type::Decimal(scale as u8),
            // Whole numbers this long are names, which rounding would make equal.
            _ if scale == 0 => {
                self.sql += "::text";
                self.field.text_because =
                    Some(format!("it holds a number of {whole_digits} digits"));
                Type::Text
            }
            _ => {
                self.sql += "::float8";
                Type::Float
            }
        };
    }
}

/// The digits and the scale that a `numeric` declares, if a decimal of ours can take them.
fn digits(modifier: i32) -> Option<(i32, u8)> {
    // After a header of 4, the precision is in the upper half and the scale in the lowest 11 bits.
    let packed = Some(modifier - 4).filter(|packed| *packed >= 0)?;
    let (precision, scale) = (packed >> 16, packed << 21 >> 21);
    let digits = precision.max(scale) - scale.min(0);
    (digits <= MOST_DIGITS).then_some((digits, scale.max(0) as u8))
}
