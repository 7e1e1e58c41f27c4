"""The suite of saved summaries: a late file, a roll-up, the first build, and many files."""

import datetime
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

import command
from answers import WrongAnswerError
from limits import TINY_RUNS, Figure
from store import Input, Store, Writer, quoted
from suite import Report, Settings

DAYS, ROWS, REGIONS = 365, 30_000, 60
FIRST_DAY = datetime.date(2026, 1, 1)

MEANS = "count(*), avg(ms)"
VISITORS = f"{MEANS}, approx_count_distinct(visitor)"
DAILY = "SELECT day, region, {aggregates} FROM {t} GROUP BY ALL"
ROLL_UP = "SELECT region, {value} FROM {t} WHERE day >= '2026-03-01' GROUP BY region"
EXPORT = """CREATE TABLE states AS
            SELECT day, region, count(*) EXPORT_STATE AS n, avg(ms) EXPORT_STATE AS ms,
                   approx_count_distinct(visitor) EXPORT_STATE AS visitors
            FROM {t} GROUP BY ALL ORDER BY day"""


def write_day(database: duckdb.DuckDBPyConnection, day: int, rows: int, path: Path) -> None:
    date = FIRST_DAY + datetime.timedelta(day)
    database.execute(
        f"""COPY (SELECT DATE '{date}' AS day,
                         'region-' || hash(i, 1) % {REGIONS} AS region,
                         hash(i, 2) % 2000000 AS visitor,
                         '/page/' || hash(i, 3) % 10000 AS page,
                         hash(i, 4) % 500000 / 1000 AS ms
                  FROM range({day * rows}, {(day + 1) * rows}) t(i)) TO {quoted(path)}"""
    )


def daily(days: int, rows: int) -> Writer:
    def write(store: Store, folder: Path) -> None:
        folder.mkdir()
        with duckdb.connect() as database:
            for day in range(days):
                write_day(database, day, store.rows(rows), folder / f"{day:04}.csv")

    return write


YEAR = Input("daily.csv", daily(DAYS, ROWS), is_folder=True)
# A refresh does not read what it has seen, so these can be small.
DECADE = Input("daily-decade.csv", daily(10 * DAYS, ROWS // 10), is_folder=True)


def best(runs: int, work: Callable[[], object]) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(seconds() for _ in range(1 + runs))


@dataclass(frozen=True)
class Bench:
    settings: Settings
    binary: Path
    # For summaries and late files.
    scratch: Path

    def partwise(self, *arguments: str, output: Path = Path(os.devnull)) -> float:
        threads = ["--threads", str(self.settings.threads)]
        return command.run(self.binary, [*arguments, *threads], output).seconds

    def answer(self, sql: str) -> list[tuple[Any, ...]]:
        output = self.scratch / "answer.arrow"
        self.partwise("query", sql, "--format", "arrow", output=output)
        with pa.ipc.open_stream(output) as stream:
            return [tuple(row.values()) for row in stream.read_all().to_pylist()]

    def duckdb(self, file: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
        threads = self.settings.threads
        return duckdb.connect(
            file, config={"threads": threads, "enable_external_file_cache": False}
        )

    def summary(self, source: Input) -> Path:
        """The summary of `source` with sketches, made when first needed."""
        path = self.scratch / f"{source.name}.summary"
        if not path.exists():
            self.settings.store.warm(source)
            sql = DAILY.format(aggregates=VISITORS, t=self.settings.store.literal(source))
            self.partwise("summarize", sql, "--into", str(path))
        return path

    def fold_in_late_files(self, source: Input) -> float:
        """The best time of some refreshes, each of which finds one more file."""
        store, late = self.settings.store, Path(tempfile.mkdtemp(dir=self.scratch))
        summary = shutil.copy(self.summary(source), self.scratch / f"{late.name}.summary")
        tables = [f"--table=t={place}" for place in (store.pattern(source), late)]
        sql, times = DAILY.format(aggregates=VISITORS, t="t"), []
        for number in range(1 + 2 * self.settings.runs):
            with duckdb.connect() as database:
                write_day(database, 5000 + number, store.rows(ROWS), late / f"{number}.csv")
            os.sync()
            times.append(self.partwise("summarize", sql, *tables, "--into", str(summary)))
        files = f"[{store.literal(source)}, {quoted(late / '*.csv')}]"
        with self.duckdb() as database:
            expected = database.sql(f"SELECT count(*) FROM read_csv({files})").fetchall()
        if self.answer(f"SELECT count(*) FROM {quoted(summary)}") != expected:
            raise WrongAnswerError("the summary has other rows than its files")
        return min(times)


def late_file(bench: Bench) -> Iterator[Figure]:
    ours = bench.fold_in_late_files(YEAR)
    sql = DAILY.format(aggregates=VISITORS, t=bench.settings.store.literal(YEAR))
    with bench.duckdb() as database:
        rescan = best(bench.settings.runs, lambda: database.sql(sql).to_arrow_table())
    yield Figure("refresh", 1000 * ours, "ms")
    yield Figure("DuckDB's rescan", 1000 * rescan, "ms")
    yield Figure("ratio", rescan / ours, "x", at_least=50)


def roll_up(value: str, state: str, exact: str, tolerance: float) -> "Procedure":
    def procedure(bench: Bench) -> Iterator[Figure]:
        files, saved = bench.settings.store.literal(YEAR), bench.scratch / "states.duckdb"
        if not saved.exists():
            with bench.duckdb(saved) as database:
                database.execute(EXPORT.format(t=files))
        sql = ROLL_UP.format(value=value, t=quoted(bench.summary(YEAR)))
        theirs = ROLL_UP.format(value=f"finalize(combine_aggr({state}))", t="states")

        def open_and_ask() -> None:
            with bench.duckdb(saved) as database:
                database.sql(theirs).to_arrow_table()

        with bench.duckdb() as database:
            truth = dict(database.sql(ROLL_UP.format(value=exact, t=files)).fetchall())
        with bench.duckdb(saved) as database:
            already_open = best(TINY_RUNS, lambda: database.sql(theirs).to_arrow_table())
            their_rows = database.sql(theirs).fetchall()
        opening = best(TINY_RUNS, open_and_ask)
        arguments = ["query", sql, "--format", "arrow"]
        ours = min(bench.partwise(*arguments) for _ in range(1 + TINY_RUNS))

        def worst_error(rows: list[tuple[Any, ...]]) -> float:
            if len(rows) != len(truth):
                return math.inf
            return max(abs(float(found / truth[region]) - 1) for region, found in rows)

        error = worst_error(bench.answer(sql))
        if error > tolerance:
            raise WrongAnswerError(f"{value} is off by {error:.2g}")
        yield Figure("query", 1000 * ours, "ms")
        yield Figure("DuckDB, opening its file", 1000 * opening, "ms")
        yield Figure("ratio", opening / ours, "x", at_least=2)
        yield Figure("DuckDB, file already open", 1000 * already_open, "ms")
        yield Figure("ratio", already_open / ours, "x", at_least=2)
        if value != exact:
            yield Figure("worst error", 100 * error, "%")
            yield Figure("DuckDB's worst error", 100 * worst_error(their_rows), "%")

    return procedure


def first_build(aggregates: str) -> "Procedure":
    def procedure(bench: Bench) -> Iterator[Figure]:
        bench.settings.store.warm(YEAR)
        sql = DAILY.format(aggregates=aggregates, t=bench.settings.store.literal(YEAR))
        summary, saved, unsaved = bench.scratch / "first.summary", [], []
        for _ in range(bench.settings.runs):
            summary.unlink(missing_ok=True)
            os.sync()
            saved.append(bench.partwise("summarize", sql, "--into", str(summary)))
            unsaved.append(bench.partwise("query", sql, "--unordered", "--format", "arrow"))
        yield Figure("summarize", 1000 * min(saved), "ms")
        yield Figure("the query, unsaved", 1000 * min(unsaved), "ms")
        yield Figure("cost of saving", min(saved) / min(unsaved), "x", under=2)
        yield Figure("size", summary.stat().st_size / 1e6, "MB")

    return procedure


def many_files(bench: Bench) -> Iterator[Figure]:
    def listing(source: Input) -> float:
        folder = bench.settings.store.path(source)
        return best(TINY_RUNS, lambda: [entry.stat() for entry in os.scandir(folder)])

    few, many = bench.fold_in_late_files(YEAR), bench.fold_in_late_files(DECADE)
    more_files = 9 * DAYS
    yield Figure("refresh, 3,650 files", 1000 * many, "ms")
    yield Figure("each further file", 1e6 * (many - few) / more_files, "µs")
    yield Figure(
        "listing one, in Python", 1e6 * (listing(DECADE) - listing(YEAR)) / more_files, "µs"
    )


Procedure = Callable[[Bench], Iterator[Figure]]

CASES: dict[str, Procedure] = {
    "summaries/late-file": late_file,
    "summaries/roll-up": roll_up("avg(ms)", "ms", "avg(ms)", 1e-9),
    "summaries/roll-up-distinct": roll_up(
        "approx_count_distinct(visitor)", "visitors", "count(DISTINCT visitor)", 0.05
    ),
    "summaries/first-build": first_build(MEANS),
    "summaries/first-build-distinct": first_build(VISITORS),
    "summaries/many-inputs": many_files,
}


class Summaries:
    name = "summaries"

    def cases(self) -> list[str]:
        return list(CASES)

    def prepare(self, store: Store, case: str) -> None:
        store.path(YEAR)
        if CASES[case] is many_files:
            store.path(DECADE)

    def run(self, settings: Settings, cases: list[str]) -> Report:
        report = Report({"case": 20, "figure": 26, "measured": 12, "target": 16, "verdict": 8})
        if settings.binary is None:
            return report
        with tempfile.TemporaryDirectory(dir=settings.store.folder) as scratch:
            bench = Bench(settings, settings.binary, Path(scratch))
            for case in cases:
                with report.noting_failure(case):
                    for figure in CASES[case](bench):
                        report.figures.setdefault(case, []).append(asdict(figure))
                        report.add(case.partition("/")[2], *figure.cells())
        return report
