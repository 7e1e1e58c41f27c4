//! Cells as text and text as cells, spelt as DuckDB spells them.
//!
//! ```
//! use partwise_query::{Type, Value, text};
//!
//! assert_eq!(text::parse("12.5", Type::Decimal(2)), Some(Value::Int(1250)));
//! assert_eq!(text::to_string(&Value::Int(19_783), Type::Date), "2024-03-01");
//! ```

mod parse;
mod passwords;
mod print;

pub use parse::parse;
pub use passwords::without_passwords;
pub use print::{Printer, to_json, to_string};
