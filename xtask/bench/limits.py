"""The suite of promises that involve no peer: start-up, memory, scaling and the floor."""

import filecmp
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow.parquet as pq

import command
import inputs
import queries
from answers import WrongAnswerError
from command import Usage
from store import Input, Store, built
from suite import Report, Settings, verdict

# A run of a few milliseconds is cheap to repeat, and easily disturbed.
TINY_RUNS = 20
SKETCHES = """SELECT k, approx_count_distinct(visitor), approx_quantile(latency_ms, 0.95)
              FROM {t} GROUP BY k"""
FLOOR = Input("floor", built("partwise-source", "floor"))
TENFOLD = {
    inputs.STATIONS_10M_CSV: inputs.STATIONS_100M_CSV,
    inputs.STATIONS_10M: inputs.STATIONS_100M,
}


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    unit: str
    under: float | None = None
    at_least: float | None = None

    def cells(self) -> list[str]:
        measured = f"{self.value:,.{2 if self.unit == 'x' else 1}f} {self.unit}"
        if self.under is not None:
            target, met = f"under {self.under:,g}", self.value < self.under
        elif self.at_least is not None:
            target, met = f"at least {self.at_least:,g}", self.value >= self.at_least
        else:
            return [self.label, measured, "", ""]
        return [self.label, measured, f"{target} {self.unit}", verdict(met)]


@dataclass(frozen=True)
class Job:
    """One query, to be run with various options."""

    settings: Settings
    binary: Path
    source: Input
    # `{t}` stands for the input.
    sql: str

    def arguments(self, *options: str, threads: int = 0) -> list[str]:
        sql = self.sql.format(t=self.settings.store.literal(self.source))
        return ["query", sql, "--threads", str(threads or self.settings.threads), *options]

    def time(self, *options: str, threads: int = 0, runs: int = 0) -> Usage:
        arguments = self.arguments(*options, "--format", "arrow", threads=threads)
        return command.best(self.binary, arguments, runs or self.settings.runs)


def start_up(job: Job) -> Iterator[Figure]:
    yield Figure("wall time", 1000 * job.time(runs=TINY_RUNS).seconds, "ms", under=10)


def peak_under(megabytes: int) -> Callable[[Job], Iterator[Figure]]:
    def procedure(job: Job) -> Iterator[Figure]:
        usage = job.time()
        yield Figure("wall time", 1000 * usage.seconds, "ms")
        yield Figure("peak memory", usage.peak_bytes / 1e6, "MB", under=megabytes)

    return procedure


def from_stdin(job: Job) -> Iterator[Figure]:
    arguments = replace(job, sql=job.sql.format(t="'-'")).arguments()
    usage = command.run(job.binary, arguments, stdin=job.settings.store.path(job.source))
    yield Figure("wall time", 1000 * usage.seconds, "ms")
    yield Figure("peak memory", usage.peak_bytes / 1e6, "MB", under=100)


def tenfold(job: Job) -> Iterator[Figure]:
    small = job.time()
    job.settings.store.warm(TENFOLD[job.source])
    large = replace(job, source=TENFOLD[job.source]).time()
    yield Figure("wall time, 100M rows", 1000 * large.seconds, "ms")
    yield Figure("against 10M rows", large.seconds / small.seconds, "x", under=11)
    yield Figure("peak memory, 10M rows", small.peak_bytes / 1e6, "MB")
    yield Figure("peak memory, 100M rows", large.peak_bytes / 1e6, "MB", under=100)


def floor(job: Job) -> Iterator[Figure]:
    settings, path = job.settings, job.settings.store.path(job.source)
    columns = pq.read_schema(path).names if job.source.is_parquet else []
    used = [column for column in columns if column in re.findall(r"\w+", job.sql)]
    program, arguments = settings.store.path(FLOOR), [str(settings.threads), str(path), *used]
    least = command.best(program, arguments, settings.runs).seconds
    yield Figure("read and decompress", 1000 * least, "ms")
    yield Figure("the query against that", job.time("--unordered").seconds / least, "x")


def spilling(job: Job) -> Iterator[Figure]:
    limit = ["--memory", "200MB"]
    with tempfile.TemporaryDirectory(dir=job.settings.store.folder) as folder:
        free_output, limited_output = Path(folder) / "free.csv", Path(folder) / "limited.csv"
        command.run(job.binary, job.arguments("--format", "csv"), free_output)
        command.run(job.binary, job.arguments("--format", "csv", *limit), limited_output)
        if not filecmp.cmp(free_output, limited_output, shallow=False):
            raise WrongAnswerError("the output changes with --memory")
        same_bytes = free_output.stat().st_size

    free, limited = job.time(), job.time(*limit)
    yield Figure("wall time, no limit", 1000 * free.seconds, "ms")
    yield Figure("peak memory, no limit", free.peak_bytes / 1e6, "MB")
    yield Figure("slowdown with 200MB", limited.seconds / free.seconds, "x", under=2)
    yield Figure("peak memory with 200MB", limited.peak_bytes / 1e6, "MB", under=300)
    yield Figure("output, the same bytes", same_bytes / 1e6, "MB")


def second_thread(job: Job) -> Iterator[Figure]:
    one, two = (job.time("--unordered", threads=threads).seconds for threads in (1, 2))
    yield Figure("two threads against one", one / two, "x", at_least=1.8)
    # By Amdahl's law. Waiting for memory counts as serial too.
    yield Figure("serial share", 100 * max(0, 2 * two / one - 1), "%")


CASES: dict[str, tuple[Callable[[Job], Iterator[Figure]], Input, str]] = {
    "limits/tiny-csv": (start_up, inputs.ROWS_1000_CSV, queries.TOTALS.sql),
    "limits/tiny-parquet": (start_up, inputs.ROWS_1000, queries.TOTALS.sql),
    "limits/few-groups-csv": (peak_under(100), inputs.H2O_CSV, queries.TOTALS.sql),
    "limits/few-groups-parquet": (peak_under(100), inputs.LINEITEM, queries.TPCH_1.sql),
    "limits/few-groups-gzip": (peak_under(100), inputs.GZIP_CSV, queries.TOTALS.sql),
    "limits/few-groups-stdin": (from_stdin, inputs.H2O_CSV, queries.TOTALS.sql),
    "limits/tenfold-csv": (tenfold, inputs.STATIONS_10M_CSV, queries.STATIONS.sql),
    "limits/tenfold-parquet": (tenfold, inputs.STATIONS_10M, queries.STATIONS.sql),
    "limits/floor-csv": (floor, inputs.H2O_CSV, queries.H2O[1].sql),
    "limits/floor-gzip": (floor, inputs.GZIP_CSV, queries.TOTALS.sql),
    "limits/floor-zstd": (floor, inputs.ZSTD_CSV, queries.TOTALS.sql),
    "limits/floor-h2o-4": (floor, inputs.H2O, queries.H2O[4].sql),
    "limits/floor-tpch-6": (floor, inputs.LINEITEM, queries.TPCH_6.sql),
    "limits/10M-groups": (spilling, inputs.H2O, queries.H2O[10].sql),
    "limits/1M-sketches": (peak_under(1000), inputs.TEN_A_KEY, SKETCHES),
    "limits/threads-csv": (second_thread, inputs.STATIONS_CSV, queries.STATIONS.sql),
    "limits/threads-parquet": (second_thread, inputs.H2O, queries.H2O[5].sql),
    "limits/threads-shuffle": (second_thread, inputs.EVENTS, queries.p95("customer").sql),
}


class Limits:
    name = "limits"

    def cases(self) -> list[str]:
        return list(CASES)

    def prepare(self, store: Store, case: str) -> None:
        procedure, source, _ = CASES[case]
        store.path(source)
        if procedure is tenfold:
            store.path(TENFOLD[source])
        if procedure is floor:
            store.path(FLOOR)

    def run(self, settings: Settings, cases: list[str]) -> Report:
        report = Report({"case": 20, "figure": 24, "measured": 12, "target": 16, "verdict": 8})
        if settings.binary is None:
            return report
        for case in cases:
            procedure, source, sql = CASES[case]
            settings.store.warm(source)
            job = Job(settings, settings.binary, source, sql)
            with report.noting_failure(case):
                for figure in procedure(job):
                    report.figures.setdefault(case, []).append(asdict(figure))
                    report.add(case.partition("/")[2], *figure.cells())
        return report
