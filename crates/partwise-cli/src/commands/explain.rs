//! `partwise explain`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use partwise::{Error, ExplainOptions, OutputFile};

use crate::exit::Outcome;
use crate::flags::{EngineFlags, InputFlags};
use crate::terminal::{self, VisibleStdout};

const EXAMPLES: &str = r#"Examples:
  The plan, and the costs of some layouts that it picks:
    partwise explain "SELECT region, sum(reading_m3) FROM meters GROUP BY region"
  Compare your own keys:
    partwise explain "SELECT customer, median(ms) FROM 'log.csv' GROUP BY 1" --by day --by "hash(customer, 16)"
  Predict seconds and memory on this machine, as a page:
    partwise explain "SELECT day, count(*) FROM 'logs' GROUP BY day" --calibrate -o report.html"#;

/// Show a query's plan, and what partitioning its table by other keys would cost
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Explain {
    /// One SELECT, as for `partwise query`
    sql: String,
    /// A column, an expression or hash(column, buckets) to compare; repeatable [default: it picks some]
    #[arg(long, value_name = "KEY")]
    by: Vec<String>,
    /// Time the start of the input, to find the costs here and predict seconds and memory
    #[arg(long)]
    calibrate: bool,
    /// Also run the query and each partition, and set measured beside predicted
    #[arg(long)]
    analyze: bool,
    /// Touching a row [default: 1]
    #[arg(long, value_name = "UNITS", help_heading = "Costs", value_parser = cost)]
    touch_cost: Option<f64>,
    /// Shuffling a row [default: 10]
    #[arg(long, value_name = "UNITS", help_heading = "Costs", value_parser = cost)]
    shuffle_cost: Option<f64>,
    /// Coordinating a partition [default: 2000]
    #[arg(long, value_name = "UNITS", help_heading = "Costs", value_parser = cost)]
    partition_cost: Option<f64>,
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// By default the file's extension decides, or else it is text
    #[arg(long, value_enum, help_heading = "Output")]
    format: Option<Form>,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    #[value(alias = "table")]
    Text,
    Json,
    #[value(alias = "htm")]
    Html,
}

fn cost(text: &str) -> Result<f64, &'static str> {
    let cost = text
        .parse()
        .ok()
        .filter(|cost: &f64| cost.is_finite() && *cost >= 0.0);
    cost.ok_or("a cost is a number that is not negative")
}

impl Explain {
    pub(crate) fn run(self) -> Outcome {
        let path = self.output.filter(|path| path != Path::new("-"));
        let by_extension =
            || clap::ValueEnum::from_str(path.as_ref()?.extension()?.to_str()?, true).ok();
        let form = self.format.or_else(by_extension).unwrap_or(Form::Text);
        let file = path.map(OutputFile::create).transpose()?;
        let session = self.input.session(self.engine.options())?;
        let options = ExplainOptions {
            by: self.by,
            touch: self.touch_cost,
            shuffle: self.shuffle_cost,
            coordinate: self.partition_cost,
            calibrate: self.calibrate,
            analyze: self.analyze,
        };
        let explanation =
            terminal::with_progress(|progress| session.explain(&self.sql, &options, progress))?;
        let text = match form {
            Form::Text => explanation.to_string(),
            Form::Json => {
                serde_json::to_string_pretty(&explanation).expect("it is plain data") + "\n"
            }
            Form::Html => explanation.to_html(),
        };
        let printed = match (file, terminal::screen()) {
            (Some(file), _) => return Ok(file.commit_with(text.as_bytes())?),
            (None, Some(_)) => VisibleStdout.write_all(text.as_bytes()),
            (None, None) => io::stdout().write_all(text.as_bytes()),
        };
        Ok(printed.map_err(|cause| Error::output("the explanation", cause))?)
    }
}
