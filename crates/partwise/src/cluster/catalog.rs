//! Finds a query's tables, and remembers which of them workers can read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use partwise_query::source::Source;
use partwise_query::{Batch, Plan, Result, sql};
use partwise_source::{Memory, SharedFile, Union};
use rayon::prelude::*;

use super::driver::Driver;
use crate::catalog::{Catalog, Part};
use crate::location::Location;

/// How workers get at a table.
#[derive(Clone)]
pub(super) enum Reach {
    Files(Vec<Arc<SharedFile>>),
    /// The name of one of the scheduler's tables.
    Held(String),
}

/// Lives for one query, as the catalog of one machine does. It leaves to that what only the driver
/// can read: databases, saved summaries, pipes and tables in its memory.
pub(super) struct ClusterCatalog<'a> {
    pub(super) driver: &'a Driver<'a>,
    local: Catalog<'a>,
    opened: RefCell<HashMap<String, Vec<Arc<SharedFile>>>>,
    reachable: RefCell<Vec<(Arc<dyn Source>, Reach)>>,
}

impl<'a> ClusterCatalog<'a> {
    pub(super) fn new(driver: &'a Driver<'a>) -> Self {
        Self {
            driver,
            local: Catalog::new(driver.session, driver.progress),
            opened: RefCell::default(),
            reachable: RefCell::default(),
        }
    }

    pub(super) fn reach(&self, source: &Arc<dyn Source>) -> Option<Reach> {
        let reachable = self.reachable.borrow();
        let found = reachable.iter().find(|(own, _)| Arc::ptr_eq(own, source));
        found.map(|(_, reach)| reach.clone())
    }

    fn remember(&self, source: Arc<dyn Source>, reach: Reach) -> Arc<dyn Source> {
        self.reachable.borrow_mut().push((source.clone(), reach));
        source
    }

    /// The union of `locations`, if they are all files that workers can open.
    fn shared<'l>(
        &self,
        locations: impl Iterator<Item = Option<&'l str>>,
    ) -> Result<Option<Arc<dyn Source>>> {
        let mut files = Vec::new();
        for location in locations {
            match location
                .map(|location| self.files(location))
                .transpose()?
                .flatten()
            {
                Some(more) => files.extend(more),
                None => return Ok(None),
            }
        }
        let union = Union::new(files.iter().map(|file| file.source().clone()).collect());
        Ok(Some(self.remember(Arc::new(union), Reach::Files(files))))
    }

    fn files(&self, location: &str) -> Result<Option<Vec<Arc<SharedFile>>>> {
        if let Some(files) = self.opened.borrow().get(location) {
            return Ok(Some(files.clone()));
        }
        if !matches!(Location::of(location), Location::Files) {
            return Ok(None);
        }
        let listed = partwise_source::list(location)?;
        if !listed.iter().all(|file| file.path.is_file()) {
            return Ok(None);
        }
        let options = &self.driver.session.options.source;
        let open = |file| SharedFile::open(file, options).map(Arc::new);
        let files: Vec<_> = listed.into_par_iter().map(open).collect();
        let files = files.into_iter().collect::<Result<Vec<_>>>()?;
        (self.opened.borrow_mut()).insert(location.into(), files.clone());
        Ok(Some(files))
    }
}

impl sql::Catalog for ClusterCatalog<'_> {
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>> {
        let (folded, mut held) = (name.to_lowercase(), self.driver.cluster.tables.iter());
        if let Some((name, schema)) = held.find(|(own, _)| own.to_lowercase() == folded) {
            let columns = Arc::new(Memory::new(schema.clone(), Vec::new()));
            return Ok(Some(self.remember(columns, Reach::Held(name.clone()))));
        }
        let shared = match self.driver.session.tables.get(&folded) {
            Some(parts) => self.shared(parts.iter().map(|part| match part {
                Part::Location(location) => Some(location.as_str()),
                Part::Source(_) => None,
            }))?,
            None => None,
        };
        shared.map_or_else(|| self.local.table(name), |shared| Ok(Some(shared)))
    }

    fn table_names(&self) -> Vec<String> {
        let held = self
            .driver
            .cluster
            .tables
            .iter()
            .map(|(name, _)| name.clone());
        held.chain(self.local.table_names()).collect()
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        let shared = self.shared([Some(location)].into_iter())?;
        shared.map_or_else(|| self.local.open(location), Ok)
    }

    fn run(&self, plan: &Plan) -> Result<Vec<Batch>> {
        Ok(self.gather(plan)?.batches)
    }
}
