//! The smallest and largest value, and the argument at which it occurs.

use std::borrow::Borrow;
use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};

use crate::{Mismatch, Summary, float};

/// A value with a total order: `i64`, `i128`, `f64`, `bool` or `String`.
///
/// Among floats NaN equals NaN and is above everything, and -0.0 is 0.0. Text compares by bytes.
pub trait Ordered:
    Borrow<Self::Borrowed> + Clone + Send + Sync + Serialize + DeserializeOwned
{
    /// The form in which values are handed in: `str` for `String`, else the type itself.
    type Borrowed: ?Sized + ToOwned<Owned = Self>;

    /// The order of two values.
    fn compare(left: &Self::Borrowed, right: &Self::Borrowed) -> Ordering;

    /// The copy to keep, which is the same for all values that compare equal.
    #[inline]
    fn keep(value: &Self::Borrowed) -> Self {
        value.to_owned()
    }

    /// Memory held beyond `size_of::<Self>()`.
    #[inline]
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Writes the value so that every format reads it back.
    fn encode<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialize(serializer)
    }

    /// Reads what [`encode`](Self::encode) wrote.
    fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

macro_rules! ordered_by_ord {
    ($($type:ty),*) => {$(
        impl Ordered for $type {
            type Borrowed = Self;

            #[inline]
            fn compare(left: &Self, right: &Self) -> Ordering {
                left.cmp(right)
            }
        }
    )*};
}

ordered_by_ord!(i64, i128, bool);

impl Ordered for String {
    type Borrowed = str;

    #[inline]
    fn compare(left: &str, right: &str) -> Ordering {
        left.cmp(right)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.capacity()
    }
}

impl Ordered for f64 {
    type Borrowed = Self;

    #[inline]
    fn compare(left: &Self, right: &Self) -> Ordering {
        left.partial_cmp(right)
            .unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
    }

    #[inline]
    fn keep(value: &Self) -> Self {
        float::canonical(*value)
    }

    fn encode<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        float::serialize(self, serializer)
    }

    fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        float::deserialize(deserializer)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
struct Kept<T: Ordered>(#[serde(serialize_with = "T::encode", deserialize_with = "T::decode")] T);

impl<T: Ordered> Kept<T> {
    /// `Less` when `value` should replace this one.
    #[inline]
    fn rank_of<const LARGEST: bool>(&self, value: &T::Borrowed) -> Ordering {
        let order = T::compare(value, self.0.borrow());
        if LARGEST { order.reverse() } else { order }
    }
}

/// The smallest value.
pub type Min<T> = Extreme<T, false>;
/// The largest value.
pub type Max<T> = Extreme<T, true>;

/// The summary behind [`Min`] and [`Max`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Extreme<T: Ordered, const LARGEST: bool>(Option<Kept<T>>);

impl<T: Ordered, const LARGEST: bool> Extreme<T, LARGEST> {
    /// The answer, without a copy.
    #[inline]
    pub fn value(&self) -> Option<&T::Borrowed> {
        self.0.as_ref().map(|kept| kept.0.borrow())
    }
}

impl<T: Ordered, const LARGEST: bool> Default for Extreme<T, LARGEST> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Ordered, const LARGEST: bool> Summary for Extreme<T, LARGEST> {
    type Item = T::Borrowed;
    type Answer = Option<T>;

    #[inline]
    fn update(&mut self, item: &T::Borrowed) {
        if self
            .0
            .as_ref()
            .is_none_or(|best| best.rank_of::<LARGEST>(item).is_lt())
        {
            self.0 = Some(Kept(T::keep(item)));
        }
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        if let Some(value) = other.value() {
            self.update(value);
        }
        Ok(())
    }

    #[inline]
    fn finish(&self) -> Option<T> {
        self.value().map(T::keep)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |kept| kept.0.heap_bytes())
    }
}

/// The argument `A` of the smallest value `V`. A tie takes the smallest argument.
pub type ArgMin<A, V> = ArgExtreme<A, V, false>;
/// The argument `A` of the largest value `V`. A tie takes the smallest argument.
pub type ArgMax<A, V> = ArgExtreme<A, V, true>;

/// The summary behind [`ArgMin`] and [`ArgMax`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ArgExtreme<A: Ordered, V: Ordered, const LARGEST: bool>(Option<(Kept<A>, Kept<V>)>);

impl<A: Ordered, V: Ordered, const LARGEST: bool> ArgExtreme<A, V, LARGEST> {
    /// Like [`update`](Summary::update), but copies the pair only if it is the best so far.
    #[inline]
    pub fn observe(&mut self, argument: &A::Borrowed, value: &V::Borrowed) {
        let is_best = self.0.as_ref().is_none_or(|(best_argument, best_value)| {
            let by_value = best_value.rank_of::<LARGEST>(value);
            by_value
                .then_with(|| best_argument.rank_of::<false>(argument))
                .is_lt()
        });
        if is_best {
            self.0 = Some((Kept(A::keep(argument)), Kept(V::keep(value))));
        }
    }

    /// The best argument and its value, without a copy.
    #[inline]
    pub fn best(&self) -> Option<(&A::Borrowed, &V::Borrowed)> {
        self.0
            .as_ref()
            .map(|(argument, value)| (argument.0.borrow(), value.0.borrow()))
    }
}

impl<A: Ordered, V: Ordered, const LARGEST: bool> Default for ArgExtreme<A, V, LARGEST> {
    fn default() -> Self {
        Self(None)
    }
}

impl<A: Ordered, V: Ordered, const LARGEST: bool> Summary for ArgExtreme<A, V, LARGEST> {
    type Item = (A, V);
    type Answer = Option<A>;

    #[inline]
    fn update(&mut self, (argument, value): &(A, V)) {
        self.observe(argument.borrow(), value.borrow());
    }

    #[inline]
    fn merge(&mut self, other: &Self) -> Result<(), Mismatch> {
        if let Some((argument, value)) = other.best() {
            self.observe(argument, value);
        }
        Ok(())
    }

    #[inline]
    fn finish(&self) -> Option<A> {
        self.best().map(|(argument, _)| A::keep(argument))
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |(argument, value)| {
            argument.0.heap_bytes() + value.0.heap_bytes()
        })
    }
}
