//! Saved summaries and their ledger of inputs.
