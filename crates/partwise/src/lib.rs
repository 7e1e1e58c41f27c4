//! Exact grouped statistics over data in pieces.
