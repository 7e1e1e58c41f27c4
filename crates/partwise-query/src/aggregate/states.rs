//! A column of summaries of one kind, whatever their Rust type.

use std::any::Any;

use partwise_summary::Summary;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::Bytes;

use super::{Function, Kind, State};
use crate::{Column, Error, Result, Routing, Type};

/// A summary that can answer aggregate functions.
pub(super) trait Answering: Summary + Serialize + DeserializeOwned + 'static {
    /// The answers to `function`, which reads this kind of summary of arguments of these `types`.
    fn answers(summaries: &[Self], function: &Function, types: &[Type]) -> Result<Column>;
}

/// A kind of summary with the types of its arguments, which together fix its Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Form {
    pub(super) kind: Kind,
    /// [`Type::Null`] where there is no argument.
    pub(super) types: [Type; 2],
}

impl Form {
    pub(super) fn of(state: &State) -> Self {
        let ty = |position| {
            state
                .arguments
                .get(position)
                .map_or(Type::Null, |argument: &crate::expr::Expr| argument.ty)
        };
        Self {
            kind: state.kind,
            types: [ty(0), ty(1)],
        }
    }
}

/// One summary for each of some groups.
pub struct States {
    form: Form,
    summaries: Box<dyn Summaries>,
}

impl States {
    /// Wraps summaries computed elsewhere, such as in a database.
    ///
    /// # Errors
    /// `S` is not the summary that `state` uses.
    pub fn from_summaries<S: 'static>(state: &State, summaries: Vec<S>) -> Result<Self> {
        let mut states = Form::of(state).accumulator()?.into_states();
        let held: &mut dyn Any = states.summaries.as_mut();
        *held.downcast_mut().ok_or_else(unlike)? = summaries;
        Ok(states)
    }

    pub(super) fn new<S: Answering>(form: Form, summaries: Vec<S>) -> Self {
        Self {
            form,
            summaries: Box::new(summaries),
        }
    }

    /// The summaries, if they are of type `S`.
    pub fn summaries<S: 'static>(&self) -> Result<&[S]> {
        let held: &dyn Any = self.summaries.as_ref();
        held.downcast_ref::<Vec<S>>()
            .map(Vec::as_slice)
            .ok_or_else(unlike)
    }

    /// The kind of summary.
    pub fn kind(&self) -> Kind {
        self.form.kind
    }

    /// The number of groups.
    pub fn groups(&self) -> usize {
        self.summaries.groups()
    }

    /// The memory held.
    pub fn bytes(&self) -> usize {
        self.summaries.bytes()
    }

    /// Each group's answer to `function`.
    ///
    /// # Errors
    /// These states do not answer it, or an integer sum is past 128 bits.
    pub fn answers(&self, function: &Function) -> Result<Column> {
        if !Kind::of(function).is_some_and(|kind| self.form.kind.covers(kind)) {
            return Err(unlike());
        }
        self.summaries.answers(function, &self.form.types)
    }

    /// One or more columns of the same summary, end to end.
    ///
    /// # Errors
    /// There are none, or their kinds or types differ.
    pub fn concat(parts: Vec<Self>) -> Result<Self> {
        let groups: usize = parts.iter().map(Self::groups).sum();
        let mut parts = parts.into_iter();
        let mut all = parts.next().ok_or_else(unlike)?;
        for part in parts {
            all.summaries.append(part.summaries, groups)?;
        }
        Ok(all)
    }

    pub(super) fn deal(self, routing: &Routing) -> Vec<Self> {
        self.summaries.deal(routing, self.form)
    }
}

fn unlike() -> Error {
    Error::Value("the partials hold another kind of summary than the query needs".into())
}

trait Summaries: Any + Send + Sync {
    fn groups(&self) -> usize;
    fn bytes(&self) -> usize;
    fn answers(&self, function: &Function, types: &[Type]) -> Result<Column>;
    fn deal(self: Box<Self>, routing: &Routing, form: Form) -> Vec<States>;
    /// Makes room for `groups` in all, and moves `other` to the end.
    fn append(&mut self, other: Box<dyn Summaries>, groups: usize) -> Result<()>;
    fn encode(&self) -> Option<Vec<u8>>;
    fn decode(&mut self, bytes: &[u8]) -> Option<()>;
}

impl<S: Answering> Summaries for Vec<S> {
    fn groups(&self) -> usize {
        self.len()
    }

    fn bytes(&self) -> usize {
        self.capacity() * size_of::<S>() + self.iter().map(S::heap_bytes).sum::<usize>()
    }

    fn answers(&self, function: &Function, types: &[Type]) -> Result<Column> {
        S::answers(self, function, types)
    }

    fn deal(self: Box<Self>, routing: &Routing, form: Form) -> Vec<States> {
        routing
            .deal(*self)
            .into_iter()
            .map(|part| States::new(form, part))
            .collect()
    }

    fn append(&mut self, other: Box<dyn Summaries>, groups: usize) -> Result<()> {
        let other = (other as Box<dyn Any>).downcast::<Self>();
        self.reserve_exact(groups - self.len());
        self.extend(*other.map_err(|_| unlike())?);
        Ok(())
    }

    fn encode(&self) -> Option<Vec<u8>> {
        postcard::to_vec(self).ok()
    }

    fn decode(&mut self, bytes: &[u8]) -> Option<()> {
        *self = postcard::from_bytes(bytes).ok()?;
        Some(())
    }
}

impl std::fmt::Debug for States {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} states of {:?}", self.groups(), self.form)
    }
}

impl Serialize for States {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = self.summaries.encode();
        let bytes = bytes.ok_or_else(|| ser::Error::custom("states that cannot be encoded"))?;
        (self.form, Bytes::new(&bytes)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for States {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (form, bytes) = <(Form, &Bytes)>::deserialize(deserializer)?;
        let mut states = form.accumulator().map_err(de::Error::custom)?.into_states();
        let decoded = states.summaries.decode(bytes);
        decoded.ok_or_else(|| de::Error::custom("damaged states"))?;
        Ok(states)
    }
}
