//! The partwise command.

fn main() {}
