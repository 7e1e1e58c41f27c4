//! Pushdown sources for partwise: memory, CSV, Parquet, SQLite and PostgreSQL.
