//! Joins the scans of many files, so that a plan does not grow with their number.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use partwise_query::source::{Offer, Request, Scan, ScanCounts, Source, Splits};
use partwise_query::{Error, Result, Schema};
use rayon::prelude::*;

use crate::Union;
use crate::part::or_error;

/// A union of files, in which neighbours that offer the same are one scan.
pub(super) struct Chained {
    files: Union,
    has_restarted: AtomicBool,
}

impl Chained {
    pub(super) fn new(files: Union) -> Self {
        Self {
            files,
            has_restarted: AtomicBool::new(false),
        }
    }

    /// Joins the neighbours that offer the same among `scans`, which are of these files.
    pub(super) fn join<'a>(&'a self, scans: Vec<Box<dyn Scan + 'a>>) -> Vec<Box<dyn Scan + 'a>> {
        let mut chains: Vec<Chain> = Vec::new();
        for scan in scans {
            let offer = scan.offer();
            let is_empty = |offer: &Offer| offer.size == Some(0);
            match chains.last_mut() {
                // A scan with nothing to read, such as a pruned one, keeps any promise.
                Some(chain) if is_empty(offer) => chain.scans.push(scan),
                Some(chain) if is_empty(&chain.offer) => {
                    chain.offer = offer.clone();
                    chain.scans.push(scan);
                }
                Some(chain)
                    if chain.offer.filters == offer.filters
                        && chain.offer.partials == offer.partials =>
                {
                    chain.offer.size = chain.offer.size.zip(offer.size).map(|(a, b)| a + b);
                    chain.scans.push(scan);
                }
                _ => chains.push(Chain {
                    offer: offer.clone(),
                    scans: vec![scan],
                    has_restarted: &self.has_restarted,
                }),
            }
        }
        chains.into_iter().map(Chain::described).collect()
    }
}

impl Source for Chained {
    fn schema(&self) -> Result<Schema> {
        self.files.schema()
    }

    fn plan<'a>(&'a self, request: &Request<'a>) -> Result<Vec<Box<dyn Scan + 'a>>> {
        Ok(self.join(self.files.plan(request)?))
    }
}

struct Chain<'a> {
    offer: Offer,
    scans: Vec<Box<dyn Scan + 'a>>,
    has_restarted: &'a AtomicBool,
}

impl<'a> Chain<'a> {
    fn described(mut self) -> Box<dyn Scan + 'a> {
        let files = self.scans.len();
        let offers = self.scans.iter().map(|scan| scan.offer());
        let read = offers.filter(|offer| offer.size != Some(0)).count();
        if files > 1 {
            let first = &self.offer.description;
            self.offer.description = format!("{read} of {files} files, starting with {first}");
        }
        Box::new(self)
    }
}

impl Scan for Chain<'_> {
    fn offer(&self) -> &Offer {
        &self.offer
    }

    fn splits(&self) -> Result<Splits<'_>> {
        Ok(Box::new(
            self.scans.iter().flat_map(|scan| or_error(scan.splits())),
        ))
    }

    fn settle(&self) -> Result<()> {
        self.ask_all(|scan| scan.settle())
    }

    fn finish(&self) -> Result<ScanCounts> {
        let mut total = ScanCounts::zero();
        let outcome = self.ask_all(|scan| scan.finish().map(|counts| total.add(counts)));
        if matches!(outcome, Err(Error::Restart)) && self.has_restarted.swap(true, Relaxed) {
            // Files come alike, so each could ask in its turn. Faults are met again afterwards.
            self.scans.par_iter().for_each(|scan| drop(scan.settle()));
        }
        outcome.map(|()| total)
    }
}

impl Chain<'_> {
    /// Asks every scan before passing a restart on, so that one restart corrects all the files.
    fn ask_all(&self, mut ask: impl FnMut(&dyn Scan) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        for scan in &self.scans {
            match ask(scan.as_ref()) {
                Ok(()) => {}
                Err(Error::Restart) => outcome = Err(Error::Restart),
                // After a wrong guess, another fault may be only its consequence.
                Err(error) => return outcome.and(Err(error)),
            }
        }
        outcome
    }
}
