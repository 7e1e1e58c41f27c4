//! The engine on inputs that the tests make themselves.

mod failures;
mod log;
mod partition;
mod receipts;
mod repeatable;
