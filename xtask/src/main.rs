//! Development tasks: tests, lessons and benchmarks.

fn main() {}
