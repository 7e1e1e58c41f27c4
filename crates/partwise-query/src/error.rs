//! The one error type that sources, the engine and sinks share.

use std::fmt::Display;

/// Why a query gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The question is wrong or unsupported. The text points at the place.
    #[error("{0}")]
    Query(String),
    /// An input is missing, broken or ambiguous.
    #[error("{place}: {cause}")]
    Input {
        /// The file or table, and the line where one is known.
        place: String,
        /// What went wrong there.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A value cannot be computed: an overflow, or a cast that does not fit.
    #[error("{0}")]
    Value(String),
    /// The answer or a temporary file cannot be written.
    #[error("cannot write {place}: {cause}")]
    Output {
        /// What was being written.
        place: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A source found one of its guesses wrong and has corrected it: plan and run again.
    #[error("the input's types or record boundaries kept changing while it was read")]
    Restart,
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// The result of anything that can fail a query.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An [`Error::Input`] at `place`.
    pub fn input(
        place: impl Display,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::Input {
            place: place.to_string(),
            cause: cause.into(),
        }
    }

    /// An [`Error::Output`] at `place`.
    pub fn output(place: impl Display, cause: std::io::Error) -> Self {
        Self::Output {
            place: place.to_string(),
            cause,
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Value(error.to_string())
    }
}
