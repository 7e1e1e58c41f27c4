//! Reads `key=value` folder names as typed columns.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use partwise_query::{Field, Type, Value, same_name, text};
use percent_encoding::percent_decode_str;

use super::DataFile;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// The types that a folder column may have, in the order of trying.
const TYPES: [Type; 5] = [
    Type::Int,
    Type::Date,
    Type::Timestamp,
    Type::Float,
    Type::Bool,
];

/// `paths` with their folder columns, each typed to suit all of its values.
pub(super) fn with_columns(paths: Vec<PathBuf>) -> Vec<DataFile> {
    let pairs: Vec<_> = paths.iter().map(|path| pairs(path)).collect();
    let mut values: HashMap<String, Vec<&str>> = HashMap::new();
    for (key, value) in pairs.iter().flatten() {
        (values.entry(key.to_lowercase()).or_default()).extend(value.as_deref());
    }
    let types: HashMap<_, _> = (values.into_iter())
        .map(|(key, mut values)| {
            values.dedup();
            (key, type_of(&values))
        })
        .collect();
    let column = |(key, value): &(String, Option<String>)| {
        let (ty, odd) = &types[&key.to_lowercase()];
        let field = Field {
            text_because: odd.map(|odd| format!("there is a folder {key}={odd}")),
            ..Field::new(key, *ty)
        };
        let value = value.as_ref().map_or(Value::Null, |text| {
            as_written(text, *ty).unwrap_or_else(|| Value::Text(text.clone()))
        });
        (field, value)
    };
    (paths.into_iter().zip(&pairs))
        .map(|(path, pairs)| DataFile {
            path,
            folders: pairs.iter().map(column).collect(),
        })
        .collect()
}

/// The keys and values in the folders of `path`. Of a repeated key the innermost counts.
fn pairs(path: &Path) -> Vec<(String, Option<String>)> {
    // Escapes that spell no UTF-8 were not escapes.
    let decode = |text: &str| {
        let decoded = percent_decode_str(text).decode_utf8();
        decoded.unwrap_or(text.into()).into_owned()
    };
    let mut folders = Vec::new();
    for name in path.parent().into_iter().flatten() {
        if name == ".." {
            folders.pop();
        } else {
            folders.push(name.to_string_lossy());
        }
    }
    let mut pairs: Vec<(String, Option<String>)> = Vec::new();
    for (key, value) in folders.iter().filter_map(|name| name.split_once('=')) {
        if !key.is_empty() {
            let key = decode(key);
            pairs.retain(|(outer, _)| !same_name(outer, &key));
            pairs.push((key, (value != NULL).then(|| decode(value))));
        }
    }
    pairs
}

/// The first type in which all `values` read back as written. For text, also a value that is odd
/// among the others.
fn type_of<'a>(values: &[&'a str]) -> (Type, Option<&'a str>) {
    let misfit = |ty| (values.iter().copied()).find(|text| as_written(text, ty).is_none());
    if values.is_empty() {
        return (Type::Null, None);
    }
    if let Some(ty) = TYPES.into_iter().find(|ty| misfit(*ty).is_none()) {
        return (ty, None);
    }
    let likely =
        (TYPES.into_iter()).find(|ty| values.iter().any(|t| text::parse(t, *ty).is_some()));
    (Type::Text, likely.and_then(misfit))
}

fn as_written(text: &str, ty: Type) -> Option<Value> {
    text::parse(text, ty).filter(|value| text::to_string(value, ty) == text)
}
