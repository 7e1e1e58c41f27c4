//! The integration tests, in one binary so that they link once.

mod agreement;
mod cluster;
mod databases;
mod describe;
mod explain;
mod files;
mod formats;
mod partition;
mod random;
mod session;
mod sql;
mod summaries;
