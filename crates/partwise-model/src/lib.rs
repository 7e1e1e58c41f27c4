//! A unit-count cost model for partitioned work.
