//! Keyword arguments as options. Each is named as the command's flag is.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use partwise::source::csv;
use partwise::{Options, Push, Settings, parse_memory};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Asking the system for its cores and memory takes longer than a small query.
pub(crate) fn defaults() -> Options {
    static DEFAULTS: LazyLock<Options> = LazyLock::new(Options::default);
    DEFAULTS.clone()
}

/// `options`, changed as `keywords` say.
pub(crate) fn parse(keywords: &Bound<PyDict>, mut options: Options) -> PyResult<Options> {
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let name: String = name.extract()?;
        set(&mut options, &name, &value).map_err(|error| {
            let message = format!("option {name}: {}", error.value(value.py()));
            match error.is_instance_of::<PyTypeError>(value.py()) {
                true => PyTypeError::new_err(message),
                false => PyValueError::new_err(message),
            }
        })?;
    }
    Ok(options)
}

fn set(options: &mut Options, name: &str, value: &Bound<PyAny>) -> PyResult<()> {
    let (engine, format) = (&mut options.engine, &mut options.source.csv.format);
    let text = || value.extract::<String>();
    match name {
        "threads" => match value.extract::<i64>()?.try_into() {
            Ok(threads @ 1..=Settings::MOST_THREADS) => engine.threads = threads,
            _ => return Err(wrong(format_args!("give 1 to {}", Settings::MOST_THREADS))),
        },
        "memory" => {
            let amount = value.extract::<i64>().map(|bytes| format!("{bytes} B"));
            engine.memory = parse_memory(&amount.or_else(|_| text())?).map_err(wrong)?;
        }
        "unordered" => engine.unordered = value.extract()?,
        "push" => engine.push = one_of(&Push::NAMED, &text()?).map_err(wrong)?,
        "tolerance" => match value.extract()? {
            share @ 0.0..1.0 => options.source.database.tolerance = share,
            _ => return Err(wrong("give a number from 0 to below 1, such as 1e-9")),
        },
        "bounds" => options.bounds = value.extract()?,
        "delimiter" => {
            format.delimiter = Some(csv::Options::parse_delimiter(&text()?).map_err(wrong)?);
        }
        "header" => format.header = Some(value.extract()?),
        "header_rows" => format.header_rows = Some(value.extract()?),
        "repeated_headers" => format.repeated_headers = Some(text()?.parse().map_err(wrong)?),
        "skip_rows" => format.skip_rows = Some(value.extract()?),
        "skip_footer" => format.skip_footer = Some(value.extract()?),
        "null" => format.nulls = text().map(|one| vec![one]).or_else(|_| value.extract())?,
        "types" => {
            for (column, ty) in value.extract::<BTreeMap<String, String>>()? {
                format.types.push((column, ty.parse().map_err(wrong)?));
            }
        }
        "date_format" => format.date_format = Some(text()?),
        "decimal" => format.decimal = Some(text()?.parse().map_err(wrong)?),
        "encoding" => format.encoding = Some(text()?.parse().map_err(wrong)?),
        _ => {
            let remedy = "there is no such option; see help(partwise.Options)";
            return Err(PyTypeError::new_err(remedy));
        }
    }
    Ok(())
}

/// The choice called `given`, or else the advice of which there are.
pub(crate) fn one_of<T: Copy>(choices: &[(&str, T)], given: &str) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| *name == given);
    chosen.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let (last, others) = names.split_last().expect("there are choices");
        format!("give {} or {last}", others.join(", "))
    })
}

fn wrong(problem: impl Display) -> PyErr {
    PyValueError::new_err(problem.to_string())
}
