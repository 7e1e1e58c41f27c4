//! The integration tests, in one binary so that they link once.

mod agreement;
mod databases;
mod describe;
mod files;
mod formats;
mod partition;
mod random;
mod session;
mod sql;
