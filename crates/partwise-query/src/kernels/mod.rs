//! Small loops over codes and masks that grouping, shuffling and sources share.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod scatter;
mod select;
mod tally;
mod translate;

pub use scatter::scatter;
pub use select::{members, selected, set_positions};
pub use tally::tally;
pub use translate::largest;
pub(crate) use translate::translate;
