//! Names the folders of a layout, so that every reader gets the values back as they were.
//!
//! Readers guess a folder column's type from the names alone, and some file systems ignore case. So
//! a key's values go into `name=value` only if none of that can change them. Otherwise the column
//! stays in the files, and the folders only label it.

use std::collections::HashSet;
use std::fmt::Write;

use partwise_query::group::stable_hashes;
use partwise_query::{Column, Error, PartitionKey, Result, Schema, Type, Value, text};
use partwise_source::RecordedKey;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// File systems allow a name 255 bytes.
const MOST_VALUE_BYTES: usize = 160;
const MOST_SLUG_BYTES: usize = 64;
/// Words that some reader takes for a number, a truth value or a time.
const TYPED_WORDS: [&str; 10] = [
    "true",
    "false",
    "nan",
    "inf",
    "infinity",
    "epoch",
    "now",
    "today",
    "tomorrow",
    "yesterday",
];

/// One level of folders.
pub(super) struct Level {
    pub(super) key: RecordedKey,
    /// For each partition.
    pub(super) folders: Vec<String>,
}

/// Hands out column names that differ from each other and from the table's.
pub(super) struct Names(HashSet<String>);

impl Names {
    pub(super) fn beside(schema: &Schema) -> Self {
        let names = schema.fields.iter().map(|field| field.name.to_lowercase());
        Self(names.collect())
    }

    /// The column that will hold the value or bucket of `key`.
    pub(super) fn column(&mut self, key: &PartitionKey, schema: &Schema) -> Result<String> {
        match (&key.alias, key.as_column()) {
            (Some(alias), _) if self.0.insert(alias.to_lowercase()) => Ok(alias.clone()),
            (Some(alias), _) => Err(Error::Query(format!(
                "there is a column {alias:?} already; give the key {} another name",
                key.text
            ))),
            (None, Some(at)) => Ok(schema.fields[at].name.clone()),
            (None, None) if key.buckets.is_some() => {
                let values: Vec<_> = key.values.iter().map(|value| value.sql(schema)).collect();
                Ok(self.fresh(&values.join("_"), "_bucket"))
            }
            (None, None) => Ok(self.fresh(&key.text, "")),
        }
    }

    fn fresh(&mut self, text: &str, suffix: &str) -> String {
        let stem = match slug(text) {
            stem if stem.starts_with(|first: char| first.is_ascii_alphabetic()) => stem,
            stem => format!("key{stem}"),
        };
        let numbered = (2..).map(|number| format!("{stem}{suffix}_{number}"));
        let mut names = std::iter::once(format!("{stem}{suffix}")).chain(numbered);
        let free = names.find(|name| self.0.insert(name.clone()));
        free.expect("the numbers never end")
    }

    /// The folders for the `values` of a key. With `stays`, its column must stay in the files.
    pub(super) fn level(&mut self, mut key: RecordedKey, values: &Column, stays: bool) -> Level {
        let texts = (0..values.len()).map(|row| match values.value(row) {
            Value::Null => None,
            value => Some(text::to_string(&value, key.ty)),
        });
        let texts: Vec<_> = texts.collect();
        let distinct: HashSet<_> = texts.iter().flatten().map(String::as_str).collect();
        if stays || !is_plain_name(&key.column) || !survive_as_folders(&distinct, key.ty) {
            key.label = Some(self.fresh(&key.column, "_key"));
        }
        let hashes = stable_hashes(values, key.ty);
        let name = key.label.as_ref().unwrap_or(&key.column);
        let folder = |(text, hash): (&Option<String>, u64)| match (text, &key.label) {
            (None, None) => format!("{name}={NULL}"),
            (None, Some(_)) => format!("{name}=~null"),
            (Some(text), None) => format!("{name}={}", escaped(text)),
            (Some(text), Some(_)) => format!("{name}={}", label(text, hash)),
        };
        let folders = texts.iter().zip(hashes).map(folder).collect();
        Level { key, folders }
    }
}

fn is_plain_name(name: &str) -> bool {
    name.len() <= MOST_SLUG_BYTES + 16
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn survive_as_folders(values: &HashSet<&str>, ty: Type) -> bool {
    let fits = |text: &&str| {
        (1..=MOST_VALUE_BYTES).contains(&escaped(text).len())
            && !text.eq_ignore_ascii_case("null")
            && !text.eq_ignore_ascii_case(NULL)
    };
    let folded = || values.iter().map(|text| text.to_uppercase().to_lowercase());
    match ty {
        _ if values.is_empty() => false,
        Type::Int => true,
        Type::Date => values.iter().all(|date| has_shape(date, "0000-00-00")),
        Type::Text => {
            values.iter().all(fits)
                && values.iter().any(|text| is_surely_text(text))
                && folded().collect::<HashSet<_>>().len() == values.len()
        }
        _ => false,
    }
}

fn is_surely_text(text: &str) -> bool {
    let is_typed = |word: &&str| text.trim().eq_ignore_ascii_case(word);
    has_shape(text, "0000-00")
        || text.starts_with(char::is_alphabetic) && !TYPED_WORDS.iter().any(is_typed)
}

/// Whether `text` is `shape` with any digits for its zeros.
fn has_shape(text: &str, shape: &str) -> bool {
    let zeroed = |c: char| if c.is_ascii_digit() { '0' } else { c };
    text.chars().map(zeroed).eq(shape.chars())
}

/// Letters of all scripts stay as they are, since Spark reads each escaped byte as a character.
fn escaped(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        // Windows drops a closing point.
        let is_inner_point = character == '.' && at + 1 < text.len();
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '_' | '\u{80}'.. => name.push(character),
            _ if is_inner_point => name.push(character),
            _ => write!(name, "%{:02X}", character as u32).expect("a string grows"),
        }
    }
    name
}

/// A name that tells `text` from all other values, on any file system.
fn label(text: &str, hash: u64) -> String {
    let is_simple = (1..=MOST_SLUG_BYTES).contains(&text.len())
        && text
            .bytes()
            .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.'))
        && !text.ends_with('.')
        && !text.eq_ignore_ascii_case(NULL);
    match is_simple {
        true => text.into(),
        false => format!("{}~{hash:016x}", slug(text)),
    }
}

/// The ASCII words of `text` in lower case, joined by `_`.
fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("_").to_ascii_lowercase();
    slug.truncate(MOST_SLUG_BYTES);
    slug
}
