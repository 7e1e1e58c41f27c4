"""How each peer is asked a question. Caches of results and of file contents are off."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol

import duckdb
import polars as pl
import pyarrow as pa

from queries import Query
from store import Input, Store, quoted
from workloads import Workload


class Engine(Protocol):
    def run(self, store: Store, workload: Workload) -> Any:
        """Goes from the input's name to the whole answer in memory. This is what is timed."""

    def to_arrow(self, answer: Any) -> pa.Table:
        """Converts an answer for checking."""


def question(workload: Workload) -> Query:
    assert workload.query, "only DuckDB is asked for profiles"
    return workload.query


def sql(workload: Workload, dialect: str, table: str) -> str:
    query = question(workload)
    return query.dialects.get(dialect, query.sql).format(t=table)


class DuckDB:
    def __init__(self, threads: int) -> None:
        self.database = duckdb.connect(
            config={
                "threads": threads,
                "enable_external_file_cache": False,
                "preserve_insertion_order": False,
            }
        )
        self.database.execute("SET enable_progress_bar = false")

    def run(self, store: Store, workload: Workload) -> pa.Table:
        table = store.literal(workload.source)
        text = sql(workload, "duckdb", table) if workload.query else f"SUMMARIZE FROM {table}"
        return self.database.sql(text).to_arrow_table()

    def to_arrow(self, answer: pa.Table) -> pa.Table:
        return answer


class Polars:
    def __init__(self, engine: Literal["in-memory", "streaming"], threads: int) -> None:
        assert pl.thread_pool_size() == threads, "POLARS_MAX_THREADS is read at start-up"
        self.engine = engine

    def run(self, store: Store, workload: Workload) -> pl.DataFrame:
        source, pattern = workload.source, store.pattern(workload.source)
        if source.is_parquet:
            table = pl.scan_parquet(pattern)
        else:
            table = pl.scan_csv(
                pattern, separator=source.delimiter, try_parse_dates=source.has_dates
            )
        return question(workload).polars(table).collect(engine=self.engine)

    def to_arrow(self, answer: pl.DataFrame) -> pa.Table:
        return answer.to_arrow()


class DataFusion:
    def __init__(self, threads: int) -> None:
        # Imported here, like chdb, so that only the process that needs it pays for it.
        import datafusion

        self.csv_options = datafusion.CsvReadOptions
        self.context = datafusion.SessionContext(
            datafusion.SessionConfig().with_target_partitions(threads)
        )

    def run(self, store: Store, workload: Workload) -> list[pa.RecordBatch]:
        source, path = workload.source, str(store.path(workload.source))
        self.context.deregister_table("t")
        if source.is_parquet:
            self.context.register_parquet("t", path)
        else:
            options = self.csv_options(
                delimiter=source.delimiter,
                newlines_in_values=source.has_quoted_newlines,
                file_extension=source.extension,
                file_compression_type={".csv.gz": "gzip", ".csv.zst": "zstd"}.get(
                    source.extension, ""
                ),
            )
            if source.has_quoted_newlines:
                # On this input its usual 1,000 records end in an error about unequal lengths.
                options = options.with_schema_infer_max_records(50)
            self.context.register_csv("t", path, options=options)
        return list(self.context.sql(sql(workload, "datafusion", "t")).collect())

    def to_arrow(self, answer: list[pa.RecordBatch]) -> pa.Table:
        return pa.Table.from_batches(answer)


class ClickHouse:
    def __init__(self, threads: int) -> None:
        from chdb.session import Session

        self.session = Session()
        self.session.query(
            f"""SET max_threads = {threads}, max_parsing_threads = {threads},
                use_query_cache = 0, use_query_condition_cache = 0,
                use_cache_for_count_from_files = 0, session_timezone = 'UTC',
                input_format_try_infer_exponent_floats = 1,
                output_format_arrow_compression_method = 'none'"""
        )

    @staticmethod
    def settings(source: Input) -> str:
        # Its nullable columns are slower, so it is told when there is no need for them.
        return f"""SETTINGS format_csv_delimiter = {quoted(source.delimiter)},
            schema_inference_make_columns_nullable = {int(source.has_nulls)}"""

    def run(self, store: Store, workload: Workload) -> Any:
        source = workload.source
        table = (
            f"file({store.literal(source)}, {'Parquet' if source.is_parquet else 'CSVWithNames'})"
        )
        text = f"{sql(workload, 'clickhouse', table)} {self.settings(source)}"
        return self.session.query(text, "ArrowStream")

    def to_arrow(self, answer: Any) -> pa.Table:
        return pa.ipc.open_stream(answer.bytes()).read_all()


# Each peer's engines, given a thread count. A peer's time is that of its fastest engine.
ENGINES: dict[str, list[Callable[[int], Engine]]] = {
    "DuckDB": [DuckDB],
    "Polars": [partial(Polars, "in-memory"), partial(Polars, "streaming")],
    "DataFusion": [DataFusion],
    "ClickHouse": [ClickHouse],
}
