//! Streams a dataset to standard output as CSV, in constant memory.

use std::error::Error;
use std::io::Write;

use partwise_datagen::Dataset;

const USAGE: &str = "usage: csv h2o|stations|lineitem|events ROWS, or csv meters SCALE";
const ROWS_PER_WRITE: u64 = 16_384;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, size] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let dataset = match name.as_str() {
        "meters" => Dataset::meters(size.parse()?),
        "h2o" => Dataset::h2o(size.parse()?),
        "stations" => Dataset::stations(size.parse()?),
        "lineitem" => Dataset::lineitem(size.parse()?),
        "events" => Dataset::events(size.parse()?),
        _ => return Err(USAGE.into()),
    };

    let mut out = std::io::stdout().lock();
    out.write_all(dataset.csv_header().as_bytes())?;
    let mut records = Vec::new();
    for start in (0..dataset.rows()).step_by(ROWS_PER_WRITE as usize) {
        records.clear();
        dataset.append_csv(start..start + ROWS_PER_WRITE, &mut records);
        out.write_all(&records)?;
    }
    Ok(())
}
