//! The saved form of every sketch: version, kind, body and checksum.
//!
//! The checksum catches accidents. The body is validated all the same, since anyone can compute one.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    DistinctCount,
    Quantiles,
    CountMin,
    TopK,
}

/// A sketch that is saved as its body.
pub(super) trait Sealed: Sized {
    const KIND: Kind;
    /// Holds nothing that depends on the layout of memory.
    type Body: Serialize + de::DeserializeOwned;

    fn to_body(&self) -> Self::Body;
    /// `None` unless updates and merges could have led to this body.
    fn from_body(body: Self::Body) -> Option<Self>;
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    version: u8,
    kind: Kind,
    #[serde(with = "serde_bytes")]
    body: Vec<u8>,
    checksum: [u8; 4],
}

fn checksum(kind: Kind, body: &[u8]) -> [u8; 4] {
    (xxh3_64_with_seed(body, kind as u64) as u32).to_le_bytes()
}

pub(super) fn serialize<T: Sealed, S: Serializer>(
    sketch: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let body = postcard::to_vec(&sketch.to_body()).map_err(ser::Error::custom)?;
    Envelope {
        version: VERSION,
        kind: T::KIND,
        checksum: checksum(T::KIND, &body),
        body,
    }
    .serialize(serializer)
}

pub(super) fn deserialize<'de, T: Sealed, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let envelope = Envelope::deserialize(deserializer)?;
    let Envelope {
        version,
        kind,
        ref body,
        ..
    } = envelope;
    let problem = if version != VERSION {
        format!("the sketch has version {version}, and this release reads version {VERSION}")
    } else if kind != T::KIND {
        format!("expected a {:?} sketch, found a {kind:?} sketch", T::KIND)
    } else if envelope.checksum == checksum(kind, body)
        && let Ok((body, [])) = postcard::take_from_bytes(body)
        && let Some(sketch) = T::from_body(body)
    {
        return Ok(sketch);
    } else {
        format!("the {kind:?} sketch is damaged")
    };
    Err(de::Error::custom(problem))
}

macro_rules! serde_by_seal {
    ($sketch:ty) => {
        impl serde::Serialize for $sketch {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::sketch::seal::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $sketch {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::sketch::seal::deserialize(deserializer)
            }
        }
    };
}

pub(super) use serde_by_seal;
