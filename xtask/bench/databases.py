"""The suite of pushdown: databases against SQL written by hand and ConnectorX, and file pruning."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import connectorx
import duckdb
import polars as pl

import answers
import cluster
import command
import inputs
from store import Input, Store, derived
from suite import Report, Settings, milliseconds, verdict

MOST_OVER_HAND = 1.2
LEAST_OVER_FETCHING = 2
MOST_BYTES_READ = 0.03
# A peer that takes longer than this runs once: its data is already in the page cache.
SLOW_SECONDS = 2

CREATE = """CREATE TABLE t (id1 TEXT, id2 TEXT, id3 TEXT, id4 INTEGER, id5 INTEGER, id6 INTEGER,
                            v1 INTEGER, v2 INTEGER, v3 DOUBLE PRECISION)"""


@dataclass(frozen=True)
class Question:
    key: str
    totals: str
    columns: str
    where: str = "true"
    # For a database that lacks one of the functions.
    totals_in_sqlite: str = ""

    def sql(self, totals: str = "") -> str:
        return f"SELECT {self.key}, {totals or self.totals} FROM t WHERE {self.where} GROUP BY 1"


QUESTIONS = {
    "filtered-sum": Question("id1", "sum(v3) AS s", "v3", "id4 <= 25"),
    "float-sum": Question("id1", "sum(v3) AS s", "v3"),
    "integers": Question("id4", "count(*) AS n, sum(v1) AS s, max(v2) AS m", "v1, v2"),
    "variance": Question(
        "id4", "var_pop(v3) AS v", "v3", totals_in_sqlite="avg(v3 * v3) - avg(v3) * avg(v3)"
    ),
}


def write_sqlite(store: Store, path: Path) -> None:
    load = f".import --csv --skip 1 {json.dumps(str(store.path(inputs.H2O_CSV)))} t"
    subprocess.run(["sqlite3", path, "PRAGMA journal_mode = OFF", CREATE, load], check=True)


SQLITE = Input("h2o.sqlite", write_sqlite)
SORTED = Input("h2o-sorted.parquet", derived(inputs.H2O, "FROM {t} ORDER BY id6"))
PRUNING = "databases/parquet-pruning"


@dataclass(frozen=True)
class Database:
    url: str
    location: str
    # The command that takes SQL as its last argument.
    shell: list[str]
    # Conditions that cut the table into a piece for each thread.
    pieces: list[str]


def cut(size: int, threads: int) -> Iterator[tuple[int, int]]:
    return pairwise((size + 1) * piece // threads for piece in range(threads + 1))


@contextmanager
def sqlite(settings: Settings) -> Iterator[Database]:
    settings.store.warm(SQLITE)
    path = settings.store.path(SQLITE)
    shell = [shutil.which("sqlite3") or "sqlite3", "-readonly", str(path)]
    rows = int(subprocess.check_output([*shell, "SELECT max(rowid) FROM t"]))
    pieces = [f"rowid >= {a} AND rowid < {b}" for a, b in cut(rows, settings.threads)]
    yield Database(f"sqlite://{path}", f"sqlite://{path}?table=t", shell, pieces)


@contextmanager
def postgres(settings: Settings) -> Iterator[Database]:
    with cluster.throwaway() as server, settings.store.path(inputs.H2O_CSV).open() as rows:
        url = f"{server.url}?sslmode=disable"
        shell = [str(server.psql), url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c"]
        load = f"{CREATE}; COPY t FROM STDIN (FORMAT csv, HEADER, FREEZE)"
        subprocess.run([*shell, load, "-c", "VACUUM ANALYZE t"], stdin=rows, check=True)
        pages = int(subprocess.check_output([*shell, "SELECT pg_relation_size('t') / 8192"]))
        pieces = [
            f"ctid >= '({a},0)' AND ctid < '({b},0)'" for a, b in cut(pages, settings.threads)
        ]
        yield Database(url, f"{url}&table=t", shell, pieces)


DATABASES = {"sqlite": sqlite, "postgres": postgres}


def best_of(runs: int, *contenders: Callable[[], float]) -> list[float]:
    """The least time of each, ours first. They take turns, so that a slow spell falls on all."""
    best = [contender() for contender in contenders]
    for _ in range(runs - 1):
        for index, contender in enumerate(contenders):
            if index == 0 or best[index] < SLOW_SECONDS:
                best[index] = min(best[index], contender())
    return best


def compare(
    settings: Settings, binary: Path, database: Database, question: Question
) -> list[float]:
    """The seconds that partwise, the SQL by hand, and ConnectorX with Polars take."""
    with duckdb.connect() as reference:
        reference.execute(f"CREATE VIEW t AS FROM {settings.store.literal(inputs.H2O)}")
        expected = reference.sql(question.sql()).to_arrow_table()

    def ours() -> float:
        options = ["--table", f"t={database.location}", "--threads", str(settings.threads)]
        with tempfile.NamedTemporaryFile() as output:
            arguments = ["query", question.sql(), *options, "--format", "arrow"]
            usage = command.run(binary, arguments, Path(output.name))
            answers.compare(answers.read(Path(output.name)), expected, 1, answers.OURS)
        return usage.seconds

    def by_hand() -> float:
        program, *options = database.shell
        sql = question.sql(question.totals_in_sqlite if database.url.startswith("sqlite") else "")
        return command.run(Path(program), [*options, sql]).seconds

    def fetching() -> float:
        started = time.perf_counter()
        fetch = f"SELECT {question.key}, {question.columns} FROM t WHERE {question.where}"
        pieces = [f"{fetch} AND {piece}" for piece in database.pieces]
        rows = pl.DataFrame(connectorx.read_sql(database.url, pieces, return_type="arrow"))
        totals = question.totals.replace("var_pop(v3)", "variance(v3) * (1 - 1.0 / count(v3))")
        answer = rows.sql(f"SELECT {question.key}, {totals} FROM self GROUP BY 1")
        seconds = time.perf_counter() - started
        answers.compare(answer.to_arrow(), expected, 1, answers.PEERS)
        return seconds

    return best_of(settings.runs, ours, by_hand, fetching)


def share_of_bytes_read(store: Store, binary: Path) -> float:
    """For a filter that keeps 1% of the rows of a sorted file, and a query on all its columns."""
    table = store.literal(SORTED)
    [(low, high)] = duckdb.execute(
        f"SELECT quantile_disc(id6, 0.5), quantile_disc(id6, 0.51) FROM {table}"
    ).fetchall()
    sql = f"SELECT * FROM {table} WHERE id6 >= {low} AND id6 < {high}"
    with tempfile.NamedTemporaryFile() as file:
        command.run(binary, ["query", sql, "--format", "arrow", "--receipt", file.name])
        receipt = json.loads(Path(file.name).read_text())
    [(rows,)] = duckdb.execute(f"SELECT count(*) FROM ({sql})").fetchall()
    if receipt["rows_matched"] != rows:
        raise answers.WrongAnswerError(f"{receipt['rows_matched']} rows match, not {rows}")
    return int(receipt["bytes_read"]) / store.path(SORTED).stat().st_size


class Databases:
    name = "databases"

    def cases(self) -> list[str]:
        return [*(f"databases/{kind}-{name}" for kind in DATABASES for name in QUESTIONS), PRUNING]

    def prepare(self, store: Store, case: str) -> None:
        store.path(inputs.H2O)
        store.path(SORTED if case == PRUNING else SQLITE if "sqlite" in case else inputs.H2O_CSV)

    def run(self, settings: Settings, cases: list[str]) -> Report:
        times = {"partwise ms": 12, "by hand ms": 11, "ConnectorX ms": 14}
        ratios = {"ours / by hand": 15, "ConnectorX / ours": 18}
        report = Report({"case": 22, **times, **ratios, "verdict": 8})
        if settings.binary is None:
            return report
        with ExitStack() as stack:
            opened: dict[str, Database] = {}
            for case in (case for case in cases if case != PRUNING):
                own_name = case.partition("/")[2]
                kind, _, name = own_name.partition("-")
                with report.noting_failure(case):
                    if kind not in opened:
                        opened[kind] = stack.enter_context(DATABASES[kind](settings))
                    seconds = compare(settings, settings.binary, opened[kind], QUESTIONS[name])
                    cost, gain = seconds[0] / seconds[1], seconds[2] / seconds[0]
                    met = verdict(cost <= MOST_OVER_HAND and gain >= LEAST_OVER_FETCHING)
                    report.figures[case] = dict(
                        zip(["partwise", "by_hand", "connectorx"], seconds, strict=True)
                    )
                    report.add(
                        own_name, *map(milliseconds, seconds), f"{cost:.2f}x", f"{gain:.1f}x", met
                    )
        if PRUNING in cases:
            with report.noting_failure(PRUNING):
                share = share_of_bytes_read(settings.store, settings.binary)
                report.figures[PRUNING] = {"share_of_bytes_read": share}
                report.conclusion = (
                    f"A filter on 1% of a sorted Parquet file reads {share:.1%} of its bytes "
                    f"(target: under {MOST_BYTES_READ:.0%}, {verdict(share < MOST_BYTES_READ)})."
                )
        return report
