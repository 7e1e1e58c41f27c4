//! The one form in which unfinished summaries travel, spill and are saved.

use serde::{Deserialize, Serialize};

use super::States;
use crate::{Batch, Error, Result, Routing};

/// Unfinished summaries by key.
#[derive(Debug, Serialize, Deserialize)]
pub struct Partials {
    /// The position of their grouping in the [`Recipe`](super::Recipe).
    pub grouping: usize,
    /// A row for each group.
    pub keys: Batch,
    /// A column for each state of the grouping.
    pub states: Vec<States>,
}

impl Partials {
    /// The memory held.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.states.iter().map(States::bytes).sum::<usize>()
    }

    /// Whether merging in another order could change an answer.
    pub fn depend_on_order(&self) -> bool {
        self.states
            .iter()
            .any(|states| states.kind().depends_on_order())
    }

    /// Each partition's groups.
    pub fn deal(self, routing: &Routing) -> Vec<Self> {
        let part = |keys| Self {
            grouping: self.grouping,
            keys,
            states: Vec::with_capacity(self.states.len()),
        };
        let mut parts: Vec<_> = routing
            .deal_rows(&self.keys)
            .into_iter()
            .map(part)
            .collect();
        for states in self.states {
            for (part, states) in parts.iter_mut().zip(states.deal(routing)) {
                part.states.push(states);
            }
        }
        parts
    }

    /// The partials as bytes, without a version or a checksum.
    pub fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_vec(self)
            .map_err(|cause| Error::Value(format!("cannot encode partials: {cause}")))
    }

    /// Reads what [`Partials::encode`] wrote.
    ///
    /// # Errors
    /// The bytes are not partials.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let is_whole = |partials: &Self| {
            let keys = partials
                .keys
                .columns
                .iter()
                .map(|key| key.as_ref().map(|key| key.len()));
            let mut lengths =
                keys.chain(partials.states.iter().map(|states| Some(states.groups())));
            lengths.all(|length| length == Some(partials.keys.rows))
        };
        let partials = postcard::from_bytes(bytes).ok().filter(is_whole);
        partials.ok_or_else(|| Error::Value("the partials are damaged".into()))
    }
}
