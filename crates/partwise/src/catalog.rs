//! Finds the tables that one query names.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use partwise_datagen::Dataset;
use partwise_engine::Progress;
use partwise_query::source::Source;
use partwise_query::sync::lock;
use partwise_query::{Batch, Plan, Result, sql};
use partwise_source::Union;

use crate::Session;
use crate::generated::Generated;

const BUILT_IN: &str = "meters";

/// One part of a named table.
pub(crate) enum Part {
    Location(String),
    Source(Arc<dyn Source>),
}

/// Lives for one query, so that the next one sees changed files, while a restart of this one
/// finds its sources with all that they have learnt.
pub(crate) struct Catalog<'a> {
    session: &'a Session,
    progress: &'a Progress,
    opened: Mutex<HashMap<String, Arc<dyn Source>>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(session: &'a Session, progress: &'a Progress) -> Self {
        Self {
            session,
            progress,
            opened: Mutex::default(),
        }
    }
}

impl Session {
    /// How `FROM` spells `input`, which is the name of a table or else a location.
    pub(crate) fn table_in_sql(&self, input: &str) -> String {
        let name = input.to_lowercase();
        let is_built_in = name == BUILT_IN && !std::path::Path::new(input).exists();
        match self.tables.contains_key(&name) || is_built_in {
            true => sql::quote_name(input),
            false => sql::quote_text(input),
        }
    }
}

impl sql::Catalog for Catalog<'_> {
    fn table(&self, name: &str) -> Result<Option<Arc<dyn Source>>> {
        let name = name.to_lowercase();
        let Some(parts) = self.session.tables.get(&name) else {
            let meters = || Arc::new(Generated(Dataset::meters(1))) as _;
            return Ok((name == BUILT_IN).then(meters));
        };
        let sources = parts.iter().map(|part| match part {
            Part::Location(location) => self.open(location),
            Part::Source(source) => Ok(source.clone()),
        });
        let mut sources = sources.collect::<Result<Vec<_>>>()?;
        Ok(match sources.len() {
            1 => sources.pop(),
            _ => Some(Arc::new(Union::new(sources))),
        })
    }

    fn table_names(&self) -> Vec<String> {
        let own = self.session.tables.keys().filter(|name| *name != BUILT_IN);
        own.cloned().chain([BUILT_IN.into()]).collect()
    }

    fn open(&self, location: &str) -> Result<Arc<dyn Source>> {
        let mut opened = lock(&self.opened);
        if let Some(source) = opened.get(location) {
            return Ok(source.clone());
        }
        let source = self.session.open(location)?;
        opened.insert(location.into(), source.clone());
        Ok(source)
    }

    fn run(&self, plan: &Plan) -> Result<Vec<Batch>> {
        Ok(self.session.engine.collect(plan, self.progress)?.0)
    }
}
