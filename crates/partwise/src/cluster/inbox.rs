//! The pieces that other tasks sent, as a table.

use std::sync::Arc;

use partwise_query::source::{
    Offer, Piece, Request, Scan, ScanCounts, Source, Split, Splits, Support,
};
use partwise_query::{Input, Result, Schema};

use super::wire::decode;

/// Rows with all columns of `schema`, or partials of the one aggregation that is asked of it.
struct Inbox {
    schema: Schema,
    pieces: Vec<Vec<u8>>,
}

/// Each of `pieces` is a split, and is decoded by the thread that reads it.
pub(super) fn input(schema: Schema, pieces: &[&[u8]]) -> Input {
    let inbox = Inbox {
        schema: schema.clone(),
        pieces: pieces.iter().map(|piece| piece.to_vec()).collect(),
    };
    Input::Table(Arc::new(inbox), schema)
}

impl Source for Inbox {
    fn schema(&self) -> Result<Schema> {
        Ok(self.schema.clone())
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        let offer = Offer {
            description: "what other tasks sent".into(),
            filters: vec![Support::No; request.filters.len()],
            partials: request.aggregation.is_some(),
            size: None,
        };
        Ok(vec![Box::new(Opening(self, offer))])
    }
}

struct Opening<'a>(&'a Inbox, Offer);

impl Scan for Opening<'_> {
    fn offer(&self) -> &Offer {
        &self.1
    }

    fn splits(&self) -> Result<Splits<'_>> {
        let pieces = self.0.pieces.iter();
        Ok(Box::new(
            pieces.map(|piece| Ok(Box::new(Encoded(piece)) as _)),
        ))
    }

    fn finish(&self) -> Result<ScanCounts> {
        Ok(ScanCounts::default())
    }
}

struct Encoded<'a>(&'a [u8]);

impl Split for Encoded<'_> {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(self: Box<Self>, consume: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        consume(decode(self.0)?)
    }
}
