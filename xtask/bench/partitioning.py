"""The suite that times `partwise partition` beside DuckDB's partitioned COPY."""

import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb

import command
import inputs
from answers import WrongAnswerError
from command import Usage
from store import Input, Store, column_names, derived, quoted
from suite import Report, Settings, megabytes, milliseconds, verdict

TARGET = 1.5
MOST_MEMORY = 500_000_000
MOST_DESCRIPTORS = 256

MANY_VALUES = Input(
    "10k-values.parquet", derived(inputs.H2O, "SELECT id6 % 10000 AS k, * FROM {t}")
)


@dataclass(frozen=True)
class Case:
    source: Input
    key: str
    # DuckDB has no buckets, so it partitions by a column that it computes.
    duckdb_key: str = ""
    # Whether partwise runs under both limits. DuckDB then runs once, with neither.
    is_limited: bool = False


CASES = {
    "partitioning/100-values": Case(inputs.H2O, "id1"),
    "partitioning/100-values-csv": Case(inputs.H2O_CSV, "id1"),
    "partitioning/regions": Case(inputs.EVENTS, "region"),
    "partitioning/sorted-days": Case(inputs.EVENTS, "day"),
    "partitioning/skewed-hash": Case(inputs.EVENTS, "hash(customer, 16)", "hash(customer) % 16"),
    "partitioning/10k-values": Case(MANY_VALUES, "k", is_limited=True),
}


def fingerprint(table: str, columns: list[str]) -> list[tuple[int, int]]:
    """The count of the rows, and a sum of their hashes, which any changed cell changes."""
    with duckdb.connect() as database:
        cells = ", ".join(columns)
        return database.execute(f"SELECT count(*), sum(hash({cells})) FROM {table}").fetchall()


def check(source: str, folder: Path) -> None:
    """DuckDB must read the same rows from `folder` as from `source`."""
    columns = column_names(source)
    if fingerprint(quoted(folder / "**/*.parquet"), columns) != fingerprint(source, columns):
        raise WrongAnswerError("the folder does not hold the input's rows")


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.parquet"))


def run_partwise(settings: Settings, binary: Path, case: Case, into: Path) -> Usage:
    arguments = ["partition", settings.store.pattern(case.source), "--by", case.key]
    arguments += ["--into", str(into), "--threads", str(settings.threads)]
    if not case.is_limited:
        return command.run(binary, arguments)
    limited = ["-c", f'ulimit -n {MOST_DESCRIPTORS} && exec "$@"', "sh", str(binary), *arguments]
    return command.run(Path("/bin/sh"), [*limited, "--memory", f"{MOST_MEMORY}B"])


def run_duckdb(settings: Settings, case: Case, into: Path) -> float:
    computed, key = (f", {case.duckdb_key} AS b", "b") if case.duckdb_key else ("", case.key)
    with duckdb.connect(config={"threads": settings.threads}) as database:
        database.execute("SET preserve_insertion_order = false")
        started = time.perf_counter()
        database.execute(
            f"""COPY (SELECT *{computed} FROM {settings.store.literal(case.source)})
                TO {quoted(into)} (FORMAT parquet, PARTITION_BY ({key}))"""
        )
        return time.perf_counter() - started


def measure(settings: Settings, binary: Path, name: str, report: Report) -> None:
    case = CASES[name]
    ours, theirs, sizes = [], [], (0, 0)
    for run in range(1 if case.is_limited else settings.runs):
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch, "partwise"), Path(scratch, "duckdb")
            ours.append(run_partwise(settings, binary, case, folders[0]))
            theirs.append(run_duckdb(settings, case, folders[1]))
            if run == 0:
                check(settings.store.literal(case.source), folders[0])
                sizes = folder_bytes(folders[0]), folder_bytes(folders[1])
    usage = command.summary(ours)
    if case.is_limited and usage.peak_bytes > MOST_MEMORY:
        report.failures.append(f"{name}: {megabytes(usage.peak_bytes)} MB is over the limit")
    ratio = min(theirs) / usage.seconds
    report.ratios[name.partition("/")[2]] = ratio
    report.figures[name] = {**asdict(usage), "duckdb_seconds": min(theirs), "bytes": sizes}
    report.add(
        name.partition("/")[2],
        milliseconds(usage.seconds),
        milliseconds(min(theirs)),
        f"{ratio:.2f}x",
        megabytes(usage.peak_bytes),
        *map(megabytes, sizes),
    )


class Partitioning:
    name = "partitioning"

    def cases(self) -> list[str]:
        return list(CASES)

    def prepare(self, store: Store, case: str) -> None:
        store.path(CASES[case].source)

    def run(self, settings: Settings, cases: list[str]) -> Report:
        titles = ["partwise ms", "DuckDB ms", "ratio", "peak MB", "our files MB", "its files MB"]
        report = Report({"case": 16} | dict.fromkeys(titles, 12))
        if settings.binary is None:
            return report
        for name in cases:
            settings.store.warm(CASES[name].source)
            with report.noting_failure(name):
                measure(settings, settings.binary, name, report)
        if report.ratios:
            worst = min(report.ratios.values())
            report.conclusion = (
                f"The worst ratio is {worst:.2f}x (target {TARGET}x: {verdict(worst >= TARGET)})."
            )
        return report
