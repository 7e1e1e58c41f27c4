//! What a summary knows of itself and its inputs. The serde forms of these types are the saved
//! format: changing a field, a variant or their order needs a new [`VERSION`](crate::VERSION).

use std::fmt;

use partwise_query::Schema;
use serde::{Deserialize, Serialize};

use crate::Shape;

/// All of a summary but its partials.
#[derive(Clone, Debug, PartialEq)]
pub struct Ledger {
    /// What holds for the whole summary.
    pub head: Head,
    /// Every version of every input that the file knows.
    pub inputs: Vec<Input>,
}

impl Ledger {
    /// The ledger of a summary of `query` that has no inputs yet.
    pub fn new(query: &str) -> Self {
        Self {
            head: Head {
                query: query.into(),
                ..Head::default()
            },
            inputs: Vec::new(),
        }
    }

    /// The inputs that answers rest on.
    pub fn counted(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| input.is_counted())
    }
}

/// What holds for a whole summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The query, as SQL without passwords.
    pub query: String,
    /// The columns of the counted inputs, taken as one table.
    pub columns: Schema,
    /// The keys as SQL, for people.
    pub keys: Vec<String>,
    /// The states and the parameters of their sketches, for people.
    pub states: Vec<String>,
    /// The ways in which inputs were read. Parts name one by its position.
    pub readings: Vec<Reading>,
    /// The folder that the summary was in when its inputs were last looked for.
    pub home: String,
}

impl Head {
    /// Makes `shape` that of the whole table.
    pub fn describe(&mut self, shape: &Shape) {
        self.columns = bare(shape.columns());
        (self.keys, self.states) = (shape.key_names(), shape.state_names().concat());
    }

    /// The position of `reading`, which is added if it is new.
    pub fn number_of(&mut self, reading: Reading) -> usize {
        let reading = Reading {
            columns: bare(&reading.columns),
            own: bare(&reading.own),
            ..reading
        };
        let known = self.readings.iter().position(|known| *known == reading);
        known.unwrap_or_else(|| {
            self.readings.push(reading);
            self.readings.len() - 1
        })
    }
}

/// Only names and types are saved.
pub(crate) fn bare(schema: &Schema) -> Schema {
    let fields = schema.fields.iter();
    fields
        .map(|field| partwise_query::Field::new(&field.name, field.ty))
        .collect()
}

/// How some rows were read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The columns over which the query was planned. They give the partials their types.
    pub columns: Schema,
    /// The same columns in the input's own types, which may be narrower.
    pub own: Schema,
    /// Stands for the options given to the reader, and is only ever compared. Empty for none.
    pub options: String,
}

impl Reading {
    /// Rows that were read in their own types, without options.
    pub fn plain(columns: Schema) -> Self {
        Self {
            own: columns.clone(),
            columns,
            options: String::new(),
        }
    }
}

/// One version of a file, a table or a piped text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Its row in the file, once it has one.
    #[serde(skip)]
    pub row: Option<i64>,
    /// What it is.
    pub kind: Kind,
    /// Made up when it was first seen. It stays through renames and merges, and passes to the
    /// version that corrects it.
    pub lineage: Hash,
    /// What the user calls it.
    pub name: String,
    /// The absolute path of a file, or what tells a table from all others.
    pub path: String,
    /// The machine on which it was last seen.
    pub host: String,
    /// Its `key=value` folders, sorted and joined by `/`.
    pub folders: String,
    /// Whether it counts.
    pub status: Status,
    /// What its path holds.
    pub place: Place,
    /// What the file system said of it.
    pub stamp: Option<Stamp>,
    /// Its text, once decompressed and decoded, or the bytes of a Parquet file.
    pub content: Content,
    /// The hash of the first [`Input::HEAD_BYTES`] of the content, if it has that many.
    pub head: Option<Hash>,
    /// The last few contents that it had before it grew, oldest first.
    pub earlier: Vec<Content>,
    /// The hash of the names of its columns.
    pub header: Hash,
    /// The offset after the last whole record, if reading can go on from there.
    pub whole_bytes: Option<u64>,
    /// When it was last read, or found rewritten, in microseconds since 1970.
    pub read_at: i64,
    /// Its rows, reduced.
    pub parts: Vec<Part>,
}

impl Input {
    /// How much of the content [`Input::head`] covers.
    pub const HEAD_BYTES: u64 = 4096;
    /// How many of its earlier contents it remembers, for merges to recognise.
    pub const EARLIER_CONTENTS: usize = 16;

    /// A counted input without rows, which is in no known place.
    pub fn new(kind: Kind, name: &str) -> Self {
        Self {
            row: None,
            kind,
            lineage: Hash::default(),
            name: name.into(),
            path: String::new(),
            host: String::new(),
            folders: String::new(),
            status: Status::Counted,
            place: Place::Elsewhere,
            stamp: None,
            content: Content::default(),
            head: None,
            earlier: Vec::new(),
            header: Hash::default(),
            whole_bytes: None,
            read_at: 0,
            parts: Vec::new(),
        }
    }

    /// Whether answers rest on it.
    pub fn is_counted(&self) -> bool {
        self.status == Status::Counted
    }

    /// Its rows, before any filter.
    pub fn rows(&self) -> u64 {
        self.parts.iter().map(|part| part.rows).sum()
    }

    /// The chunks of all its parts.
    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.parts.iter().flat_map(|part| &part.chunks)
    }

    /// The size of its partials in the file.
    pub fn saved_bytes(&self) -> u64 {
        self.parts.iter().map(Part::saved_bytes).sum()
    }

    /// Gives it `content`, which starts with the present one.
    pub fn grow_to(&mut self, content: Content) {
        let before = std::mem::replace(&mut self.content, content);
        if before != content && before.bytes > 0 {
            self.earlier.push(before);
            self.earlier
                .drain(..self.earlier.len().saturating_sub(Self::EARLIER_CONTENTS));
        }
    }

    /// Whether it has `content` or grew from it.
    pub fn has_had(&self, content: Content) -> bool {
        self.content == content || self.earlier.contains(&content)
    }
}

/// The kinds of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// Known by its content and its path.
    File,
    /// Standard input or a named pipe, known by its content alone.
    Pipe,
    /// A table, known by its place in a database or else by its name.
    Table,
}

/// Whether an input counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Answers rest on it.
    Counted,
    /// Another version counts instead. Its partials stay until the file is compacted.
    Replaced,
    /// It repeats an input that counts, and has no partials.
    Copy,
}

/// What an input's path held when it was last looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// This content.
    Present,
    /// Not this content. What turns up there is a correction.
    Missing,
    /// The path says nothing: it is on another machine, or has passed to another input.
    Elsewhere,
}

/// What tells that a file has not changed, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Its stored length.
    pub bytes: u64,
    /// When its content last changed, in nanoseconds since 1970.
    pub modified: i64,
    /// When anything about it last changed. Unlike `modified`, no program can set this.
    pub changed: i64,
    /// Its number in the file system, or 0.
    pub inode: u64,
    /// Whether it was old enough, when read, for any later write to change these times.
    pub is_proof: bool,
}

/// Some bytes, by their number and hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    /// How many there are.
    pub bytes: u64,
    /// Their hash.
    pub hash: Hash,
}

/// An XXH3 of 128 bits. It displays as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(#[serde(with = "postcard::fixint::be")] pub u128);

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Rows of one input that were reduced together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The position of its [`Reading`].
    pub reading: usize,
    /// Its rows, before any filter.
    pub rows: u64,
    /// Whether this is a last line without a line end, to be read again when the file grows.
    pub is_open: bool,
    /// Its partials.
    pub chunks: Vec<Chunk>,
}

impl Part {
    /// The size of its partials in the file.
    pub fn saved_bytes(&self) -> u64 {
        self.chunks.iter().flat_map(|chunk| &chunk.bytes).sum()
    }
}

/// Saved partials of one grouping.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    /// Its number, which no other chunk of the file has ever had.
    pub number: u32,
    /// The position of its grouping in the query's recipe.
    pub grouping: usize,
    /// Its groups.
    pub groups: u64,
    /// The rows behind them.
    pub rows: u64,
    /// The saved size of its keys, then of each state.
    pub bytes: Vec<u64>,
}
