//! Python bindings of partwise.
