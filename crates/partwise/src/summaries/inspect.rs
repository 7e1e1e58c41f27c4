//! What a summary holds, for people.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use partwise_engine::Progress;
use partwise_query::{Error, Result, Type, Value, text};
use partwise_store::{Input, Ledger, Place, Shape, Status, Summary, VERSION};
use serde::Serialize;

use super::report::status_of;
use crate::Session;
use crate::message::{aligned, counted, size, thousands, visible, visible_lines};

/// This many digits of a content's hash name a version of an input.
pub(super) const VERSION_DIGITS: usize = 8;

/// What a summary holds. It displays as a page of text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The version of the file's format.
    pub format: u32,
    /// The query, without passwords.
    pub query: String,
    /// The name and type of each column that the query reads.
    pub columns: Vec<(String, String)>,
    /// The keys, as SQL.
    pub keys: Vec<String>,
    /// The different groups over all counted inputs.
    pub groups: u64,
    /// The rows of the counted inputs, before any filter.
    pub rows: u64,
    /// The size of the file.
    pub bytes: u64,
    /// What the counted inputs take, state by state.
    pub holdings: Vec<Holding>,
    /// Every version of every input, by name.
    pub inputs: Vec<InspectedInput>,
}

/// One kind of thing that a summary saves.
#[derive(Clone, Debug, Serialize)]
pub struct Holding {
    /// What it can answer, with the parameters of any sketch.
    pub what: String,
    /// Its size in the file.
    pub bytes: u64,
    /// Where every value is kept: how many, over all groups and inputs.
    pub values: Option<u64>,
}

/// One version of an input.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedInput {
    /// Its name.
    pub name: String,
    /// `counted`, `gone` (which still counts), `replaced` or `skipped`.
    pub status: &'static str,
    /// Its rows, before any filter.
    pub rows: u64,
    /// Its saved groups.
    pub groups: u64,
    /// The size of its partials.
    pub bytes: u64,
    /// The start of the hash of its content.
    pub version: String,
    /// When it was last read, or found rewritten, in UTC.
    pub read_at: String,
}

impl Session {
    /// What the summary at `path` holds. This checks every checksum in it.
    ///
    /// # Errors
    /// The file is missing, damaged, no summary, or of a newer version.
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Inspection> {
        let path = path.as_ref();
        let summary = Arc::new(Summary::open(path)?);
        summary.verify()?;
        let (ledger, shape) = (summary.ledger(), summary.shape());
        let mut keys_only = shape.over(summary.clone());
        (keys_only.aggregation.iter_mut()).for_each(|it| it.aggregates.clear());
        let receipt = (self.engine).reduce(&keys_only, |_| Ok(()), &Progress::default())?;

        let mut inputs: Vec<_> = ledger.inputs.iter().filter(|it| !is_dropped(it)).collect();
        inputs.sort_by_key(|input| (&input.name, input.read_at));
        let used = shape.used_columns().into_iter();
        let used = used.map(|at| &shape.columns().fields[at]);
        let file = path
            .metadata()
            .map_err(|cause| Error::input(path.display(), cause))?;
        Ok(Inspection {
            format: VERSION,
            query: ledger.head.query.clone(),
            columns: used
                .map(|it| (it.name.clone(), it.ty.to_string()))
                .collect(),
            keys: shape.key_names(),
            groups: receipt.groups.unwrap_or(0),
            rows: ledger.counted().map(Input::rows).sum(),
            bytes: file.len(),
            holdings: holdings(ledger, shape),
            inputs: inputs.into_iter().map(inspected).collect(),
        })
    }
}

fn inspected(input: &Input) -> InspectedInput {
    let main = input.chunks().filter(|chunk| chunk.grouping == 0);
    let whole_seconds = input.read_at - input.read_at % 1_000_000;
    InspectedInput {
        name: input.name.clone(),
        status: status_of(input),
        rows: input.rows(),
        groups: main.map(|chunk| chunk.groups).sum(),
        bytes: input.saved_bytes(),
        version: version_of(input),
        read_at: text::to_string(&Value::Int(whole_seconds.into()), Type::Timestamp),
    }
}

/// Whether compacting has left of it only enough to recognise it.
pub(super) fn is_dropped(input: &Input) -> bool {
    input.status == Status::Replaced && input.parts.is_empty() && input.place != Place::Present
}

pub(super) fn version_of(input: &Input) -> String {
    input.content.hash.to_string()[..VERSION_DIGITS].into()
}

pub(super) fn holdings(ledger: &Ledger, shape: &Shape) -> Vec<Holding> {
    let mut holdings = Vec::new();
    for (grouping, names) in shape.state_names().into_iter().enumerate() {
        let all = || ledger.counted().flat_map(Input::chunks);
        let chunks = || all().filter(|chunk| chunk.grouping == grouping);
        if grouping > 0 {
            holdings.push(Holding {
                what: names.concat(),
                bytes: chunks().flat_map(|chunk| &chunk.bytes).sum(),
                values: Some(chunks().map(|chunk| chunk.groups).sum()),
            });
            continue;
        }
        let columns = ["the keys".to_owned()].into_iter().chain(names).enumerate();
        holdings.extend(columns.map(|(column, what)| Holding {
            what,
            bytes: chunks().filter_map(|chunk| chunk.bytes.get(column)).sum(),
            values: None,
        }));
    }
    holdings
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.columns.iter().map(|(name, ty)| format!("{name} {ty}"));
        let facts = [
            ("query", self.query.trim().replace('\n', "\n         ")),
            ("columns", columns.collect::<Vec<_>>().join(", ")),
            ("keys", self.keys.join(", ")),
            ("groups", thousands(self.groups)),
            ("rows", thousands(self.rows)),
            (
                "file",
                format!("{}, format {}", size(self.bytes), self.format),
            ),
        ];
        for (label, fact) in facts.iter().filter(|(_, fact)| !fact.is_empty()) {
            writeln!(f, "{label:<9}{}", visible_lines(fact))?;
        }
        let holdings = self.holdings.iter().map(|it| match it.values {
            Some(values) => [
                format!("{}: {}", it.what, counted(values, "value")),
                size(it.bytes),
            ],
            None => [it.what.clone(), size(it.bytes)],
        });
        table(f, ["holds", "size"], holdings)?;
        let inputs = self.inputs.iter().map(|it| {
            let (rows, groups, size) = (thousands(it.rows), thousands(it.groups), size(it.bytes));
            let (name, version, read_at) =
                (it.name.clone(), it.version.clone(), it.read_at.clone());
            [name, it.status.into(), rows, groups, size, version, read_at]
        });
        let titles = [
            "input",
            "status",
            "rows",
            "groups",
            "size",
            "version",
            "as of (UTC)",
        ];
        table(f, titles, inputs)
    }
}

/// A blank line, then aligned columns.
fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows = rows.map(|row| row.map(|cell| visible(&cell)));
    let rows = [titles.map(String::from)].into_iter().chain(rows);
    writeln!(
        f,
        "\n{}",
        aligned(&Vec::from_iter(rows.map(Vec::from))).join("\n")
    )
}
