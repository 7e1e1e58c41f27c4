//! SQL plans, expressions, partials and the source and sink traits of partwise.
