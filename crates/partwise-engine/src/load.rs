//! The forms in which a piece waits.

use partwise_query::source::Piece;
use partwise_query::{Batch, Routing};
use serde::{Deserialize, Serialize};

use crate::bags::Bags;
use crate::packed::Packed;

#[derive(Serialize, Deserialize)]
pub(crate) enum Load {
    Piece(Piece),
    Packed(Packed),
    Bags(Bags),
}

impl Load {
    pub(crate) fn packed(rows: &Batch) -> Self {
        Self::Packed(Packed::parts(rows, &Routing::new(vec![0; rows.rows], 1)).remove(0))
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Piece(piece) => piece.keys().rows,
            Self::Packed(packed) => packed.rows,
            Self::Bags(bags) => bags.rows(),
        }
    }

    /// The memory held now, and as a piece.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        match self {
            Self::Piece(piece) => (piece.bytes(), piece.bytes()),
            Self::Packed(packed) => packed.bytes(),
            Self::Bags(bags) => bags.bytes(),
        }
    }

    pub(crate) fn look<T>(&self, look: impl FnOnce(&Piece) -> T) -> T {
        match self {
            Self::Piece(piece) => look(piece),
            Self::Packed(packed) => look(&Piece::Rows(packed.unpack())),
            Self::Bags(bags) => look(&Piece::Rows(bags.unpack())),
        }
    }

    pub(crate) fn into_piece(self) -> Piece {
        match self {
            Self::Piece(piece) => piece,
            rows => Piece::Rows(rows.look(|rows| rows.keys().clone())),
        }
    }
}

impl From<Piece> for Load {
    fn from(piece: Piece) -> Self {
        Self::Piece(piece)
    }
}
