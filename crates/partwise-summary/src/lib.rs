//! Exact, mergeable summaries and sketches with honest bounds.
