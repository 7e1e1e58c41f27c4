"""Times the cases of the `python` suite, in an interpreter that has partwise and Spark.

Prints a line of JSON for each: its name, and each engine's seconds.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

import answers
import inputs
import queries
from engines import question
from store import Store
from workloads import WORKLOADS, Workload

Timings = dict[str, float]
Engines = Mapping[str, Callable[[], Any]]

TINY_RUNS = 300
# An engine that has used this much on a case, after its warm-up, gets no further run.
ENOUGH_SECONDS = 3
WARM_UP_SECONDS = 8


@dataclass(frozen=True)
class Case:
    kind: str
    workload: Workload
    # Of a call or a frame: whose frame it is.
    library: str = "polars"
    # On Spark: how many times the file is in the table.
    copies: int = 1


TINY = Workload(inputs.ROWS_1000, queries.TOTALS)
CASES = {
    f"python/{name}": case
    for name, case in {
        **{f"call-{name}": Case("call", TINY, name) for name in ("arrow", "pandas", "polars")},
        **{
            f"frame-h2o-{n}": Case("frame", WORKLOADS[f"parquet/h2o-{n}"])
            for n in (1, 2, 3, 4, 5, 7)
        },
        **{
            f"frame-pandas-h2o-{n}": Case("frame", WORKLOADS[f"parquet/h2o-{n}"], "pandas")
            for n in (1, 3)
        },
        "spark-1000-rows": Case("spark-tiny", TINY),
        **{f"spark-csv-h2o-{n}": Case("spark-csv", WORKLOADS[f"csv/h2o-{n}"]) for n in (1, 3)},
        **{
            f"spark-parquet-{name}": Case("spark-parquet", WORKLOADS[f"parquet/{name}"])
            for name in ("h2o-1", "h2o-3", "tpch-1")
        },
        "spark-parquet-h2o-1-x10": Case("spark-parquet", WORKLOADS["parquet/h2o-1"], copies=10),
    }.items()
}


class Bench:
    def __init__(self, store: Store, threads: int, runs: int, stack: ExitStack) -> None:
        self.store, self.threads, self.runs, self.stack = store, threads, runs, stack

    def time(self, case: Case) -> Timings:
        on_spark = case.kind.startswith("spark")
        engines = self.on_spark(case) if on_spark else self.in_memory(case)
        # These runs warm up too.
        ours, *others = (pa.table(run()) for run in engines.values())
        for other in others:
            answers.compare(other, ours, question(case.workload).keys, answers.PEERS)
        if case.copies == 1:
            answers.check(self.store, case.workload, ours, answers.OURS)
        runs = TINY_RUNS if case.workload is TINY else self.runs
        # The first Spark case goes on until Java has compiled its busiest code.
        seconds = WARM_UP_SECONDS if case.kind == "spark-tiny" else ENOUGH_SECONDS
        timings: Timings = {}
        for name, run in engines.items():
            peer = name.partition("/")[0]
            timings[peer] = min(timings.get(peer, float("inf")), *repeat(run, runs, seconds))
        return timings

    def in_memory(self, case: Case) -> Engines:
        """partwise and DuckDB read the same frame, and Polars one of its own."""
        query, path = question(case.workload), self.store.path(case.workload.source)
        sql, table = query.sql.format(t="t"), frame(path, case.library)
        database = duckdb.connect(
            config={"threads": self.threads, "preserve_insertion_order": False}
        )
        database.register("t", table)
        ours = partial(
            importlib.import_module("partwise").query, threads=self.threads, unordered=True
        )
        lazy = query.polars(frame(path, "polars").lazy())
        return {
            "partwise": lambda: ours(sql, {"t": table}).to_arrow(),
            "DuckDB": lambda: database.sql(sql).to_arrow_table(),
            "Polars/in-memory": lambda: lazy.collect(engine="in-memory"),
            "Polars/streaming": lambda: lazy.collect(engine="streaming"),
        }

    @cached_property
    def spark(self) -> Any:
        cluster = importlib.import_module("local_clusters").spark(self.threads, megabytes=2048)
        spark = self.stack.enter_context(cluster)
        # The default of 200 is for far larger clusters.
        spark.conf.set("spark.sql.shuffle.partitions", self.threads)
        return spark

    def on_spark(self, case: Case) -> Engines:
        """Spark SQL has listed the files and is told the types before the clock starts."""
        spark, source = self.spark, case.workload.source
        path, sql = self.store.path(source), question(case.workload).sql.format(t="t")
        links = Path(self.stack.enter_context(TemporaryDirectory()))
        for copy in range(case.copies):
            (links / f"{copy}{source.extension}").symlink_to(path)
        if source.is_parquet:
            table = spark.read.parquet(str(links))
        else:
            sample = pl.read_csv(path, n_rows=1000).to_arrow()
            table = spark.read.csv(str(links), spark.createDataFrame(sample).schema, header=True)
        table.createOrReplaceTempView("t")
        ours = partial(importlib.import_module("partwise.spark").query, spark, unordered=True)
        return {
            "partwise": lambda: ours(sql, {"t": [path] * case.copies}).toArrow(),
            "Spark SQL": lambda: spark.sql(sql).toArrow(),
        }


@cache
def frame(path: Path, library: str) -> Any:
    if library == "polars":
        return pl.read_parquet(path).rechunk()
    table = frame(path, "polars").to_arrow()
    return table.to_pandas() if library == "pandas" else table


def repeat(run: Callable[[], Any], runs: int, seconds: float) -> Iterator[float]:
    began = time.perf_counter()
    for _ in range(runs):
        started = time.perf_counter()
        run()
        yield time.perf_counter() - started
        if time.perf_counter() - began > seconds:
            return


def main(folder: str, scale: str, threads: str, runs: str, *cases: str) -> None:
    with ExitStack() as stack:
        bench = Bench(Store(Path(folder), float(scale)), int(threads), int(runs), stack)
        for name in cases:
            print(json.dumps([name, bench.time(CASES[name])]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
