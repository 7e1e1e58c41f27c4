//! Runs the partitions of a layout one by one, to set what they do beside what was predicted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use partwise_engine::Gathered;
use partwise_query::sync::{lock, unlocked};
use partwise_query::{Batch, PartitionKey, Plan, Result, Value, text};

use super::calibrate::Forecast;
use super::prefix::on_prefix;
use super::{Layout, PartitionRun, Subject};

impl Subject<'_> {
    /// Adds its run to each listed partition of `layout`, unless it has too many to write.
    pub(super) fn run_partitions(
        &self,
        key: &PartitionKey,
        forecast: &Forecast,
        layout: &mut Layout,
    ) -> Result<()> {
        if layout.partitions > PartitionKey::MOST_PARTITIONS.into() {
            return Ok(());
        }
        let columns: BTreeSet<_> = self
            .columns_used()
            .into_iter()
            .chain(key.columns())
            .collect();
        let rows = self.matching_rows(columns);
        let sampled = self.run_each(&on_prefix(&rows, forecast.splits()).0, key)?;
        let seconds: f64 = sampled.values().map(|run| run.seconds).sum();
        let sampled_rows: u64 = sampled.values().map(|run| run.rows).sum();
        let seconds_per_row = seconds / sampled_rows.max(1) as f64;
        let runs = self.run_each(&rows, key)?;
        for size in &mut layout.sizes {
            size.run = runs.get(&size.name).map(|run| PartitionRun {
                predicted_seconds: seconds_per_row * size.rows as f64,
                ..*run
            });
        }
        Ok(())
    }

    fn run_each(
        &self,
        rows: &Plan,
        key: &PartitionKey,
    ) -> Result<HashMap<Option<String>, PartitionRun>> {
        let runs = Mutex::new(HashMap::new());
        let prepare = |values: &Batch| {
            let (values, runs) = (values.column(0).clone(), &runs);
            Ok(move |partition: Gathered| {
                let value = values.value(partition.number());
                let name = (value != Value::Null).then(|| text::to_string(&value, key.ty()));
                let rows = partition.rows() as u64;
                let (groups, elapsed) = partition.aggregate_alone(self.scan())?;
                let run = PartitionRun {
                    rows,
                    groups,
                    predicted_seconds: 0.0,
                    seconds: elapsed.as_secs_f64(),
                };
                lock(runs).insert(name, run);
                Ok(())
            })
        };
        let keys = std::slice::from_ref(key);
        (self.session.engine).gather(rows, keys, prepare, self.progress)?;
        Ok(unlocked(runs))
    }
}
