"""Which question is asked of which input. Adding a workload is adding a line."""

from dataclasses import dataclass

import inputs as i
import queries as q
from queries import Query
from store import Input


@dataclass(frozen=True)
class Workload:
    """A question and its input. Without a question, the input's columns are profiled."""

    source: Input
    query: Query | None


WORKLOADS: dict[str, Workload] = {
    **{f"csv/h2o-{n}": Workload(i.H2O_CSV, q.H2O[n]) for n in (1, 2, 3, 4, 5, 7)},
    "csv/stations": Workload(i.STATIONS_CSV, q.STATIONS),
    **{f"parquet/h2o-{n}": Workload(i.H2O, q.H2O[n]) for n in (1, 2, 3, 4, 5, 7)},
    "parquet/tpch-1": Workload(i.LINEITEM, q.TPCH_1),
    "parquet/tpch-6": Workload(i.LINEITEM, q.TPCH_6),
    **{f"shuffle/h2o-{n}": Workload(i.H2O, q.H2O[n]) for n in (6, 9, 10)},
    "shuffle/distinct": Workload(i.EVENTS, q.distinct_visitors("day")),
    "shuffle/distinct-skewed": Workload(i.EVENTS, q.distinct_visitors("customer")),
    "shuffle/approx-distinct": Workload(i.EVENTS, q.approximate_visitors("region")),
    "shuffle/p95": Workload(i.EVENTS, q.p95("region")),
    "shuffle/p95-skewed": Workload(i.EVENTS, q.p95("customer")),
    "shuffle/approx-p95": Workload(i.EVENTS, q.approximate_p95("region")),
    "describe/csv": Workload(i.LOG_CSV, None),
    "describe/parquet": Workload(i.EVENTS, None),
    "wide/pyarrow-parquet": Workload(i.PYARROW, q.H2O[3]),
    "wide/polars-parquet": Workload(i.POLARS, q.H2O[3]),
    "wide/plain-parquet": Workload(i.PLAIN, q.TOTALS),
    "wide/gzip-csv": Workload(i.GZIP_CSV, q.TOTALS),
    "wide/gzip-parquet": Workload(i.GZIP, q.TOTALS),
    "wide/zstd-csv": Workload(i.ZSTD_CSV, q.TOTALS),
    "wide/zstd-parquet": Workload(i.ZSTD, q.TOTALS),
    "wide/quoted-csv": Workload(i.QUOTED_CSV, q.TOTALS),
    "wide/non-ascii-csv": Workload(i.NON_ASCII_CSV, q.H2O[2]),
    "wide/non-ascii-parquet": Workload(i.NON_ASCII, q.H2O[2]),
    "wide/long-keys-csv": Workload(i.LONG_KEYS_CSV, q.H2O[3]),
    "wide/long-keys-parquet": Workload(i.LONG_KEYS, q.H2O[3]),
    "wide/skewed-csv": Workload(i.LOG_CSV, q.latency_by("page")),
    "wide/skewed-parquet": Workload(i.EVENTS, q.latency_by("customer")),
    "wide/nulls-csv": Workload(i.NULLS_CSV, q.H2O[4]),
    "wide/nulls-parquet": Workload(i.NULLS, q.H2O[4]),
    "wide/floats-csv": Workload(i.FLOATS_CSV, q.SPREAD),
    "wide/floats-parquet": Workload(i.FLOATS, q.SPREAD),
    "wide/timestamps-csv": Workload(i.LOG_CSV, q.HOURLY),
    "wide/timestamps-parquet": Workload(i.EVENTS, q.HOURLY),
    "wide/200-columns-csv": Workload(i.COLUMNS_200_CSV, q.TOTALS),
    "wide/200-columns-parquet": Workload(i.COLUMNS_200, q.TOTALS),
    "wide/many-files-csv": Workload(i.MANY_FILES_CSV, q.TOTALS),
    "wide/many-files-parquet": Workload(i.MANY_FILES, q.TOTALS),
    "wide/selective-csv": Workload(i.SORTED_CSV, q.RARE_ROWS),
    "wide/selective-parquet": Workload(i.H2O, q.RARE_ROWS),
    "wide/pruned-parquet": Workload(i.EVENTS, q.ONE_DAY),
    "wide/sorted-csv": Workload(i.SORTED_CSV, q.H2O[5]),
    "wide/sorted-parquet": Workload(i.SORTED, q.H2O[5]),
    "wide/1000-rows-csv": Workload(i.ROWS_1000_CSV, q.TOTALS),
    "wide/1000-rows-parquet": Workload(i.ROWS_1000, q.TOTALS),
}
