//! The engine on inputs that the tests make themselves.

mod partition;
