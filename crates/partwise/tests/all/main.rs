//! The integration tests, in one binary so that they link once.

mod agreement;
mod files;
mod formats;
mod random;
mod session;
