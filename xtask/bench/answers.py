"""Reference answers from DuckDB, and the comparison of any answer with them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

import profiles
from store import Store, whole_or_nothing
from workloads import Workload


class WrongAnswerError(Exception):
    """An answer differs from the reference."""


@dataclass(frozen=True)
class Tolerance:
    """The relative error allowed in each kind of column. Integers and text must be equal."""

    floats: float
    decimals: float
    approximate: float


# The float sums of the reference are themselves inexact.
OURS = Tolerance(floats=1e-9, decimals=0.0, approximate=0.05)
# Some peers round decimal products and means to a few places, or have coarse sketches.
PEERS = Tolerance(floats=1e-4, decimals=1e-4, approximate=float("inf"))
# Nearer to zero than this, errors are taken relative to this.
NEAR_ZERO = 1e-6


def read(path: Path) -> pa.Table:
    return pa.ipc.open_stream(pa.memory_map(str(path))).read_all()


def reference(store: Store, workload: Workload) -> Path:
    """The file with the exact answer, which is computed once."""
    query = workload.query
    sql = (
        (query.exact or query).sql if query else profiles.exact_sql(store.literal(workload.source))
    )
    digest = hashlib.sha256(sql.encode()).hexdigest()[:12]
    path = store.folder / "answers" / f"{workload.source.name}-{digest}.arrows"
    if not path.exists():
        with duckdb.connect() as database:
            table = database.sql(sql.format(t=store.literal(workload.source))).to_arrow_table()
        with whole_or_nothing(path) as draft, pa.ipc.new_stream(str(draft), table.schema) as out:
            out.write_table(table)
    return path


def check(store: Store, workload: Workload, answer: pa.Table, allowed: Tolerance) -> float | None:
    """Raises unless `answer` is right. If it is approximate, gives its worst relative error."""
    expected = read(reference(store, workload))
    query = workload.query
    if query is None:
        faults = list(
            profiles.faults(store.literal(workload.source), answer, expected, allowed.floats)
        )
        error = profiles.worst_error(answer, expected)
        if faults or error > allowed.approximate:
            raise WrongAnswerError("; ".join(faults) or f"an estimate is off by {error:.1%}")
        return error
    if query.exact is None:
        compare(answer, expected, query.keys, allowed)
        return None
    return compare(answer, expected, query.keys, allowed, approximate=True)


def compare(
    answer: pa.Table, expected: pa.Table, keys: int, allowed: Tolerance, approximate: bool = False
) -> float:
    """Matches columns by position and rows by key. Gives the worst relative error."""
    if answer.shape != expected.shape:
        raise WrongAnswerError(f"(rows, columns) is {answer.shape}, not {expected.shape}")

    errors, faults = ["0.0"], ["found IS NULL"]
    for index, kind in list(enumerate(expected.schema.types))[keys:]:
        got, wanted = f"a{index}", f"e{index}"
        unequal = f"{got} IS DISTINCT FROM {wanted}"
        if approximate:
            limit = allowed.approximate
        elif pa.types.is_floating(kind):
            limit = allowed.floats
        elif pa.types.is_decimal(kind):
            limit = allowed.decimals
        else:
            limit = 0.0
        if limit > 0:
            error = f"abs({got}::DOUBLE - {wanted}::DOUBLE) / greatest(abs({wanted}), {NEAR_ZERO})"
            errors.append(f"if({unequal}, {error}, 0)")
            # A NULL or NaN on one side alone is never within the limit.
            unequal += f" AND NOT coalesce({error} <= '{limit}'::DOUBLE, false)"
        faults.append(f"({unequal})")

    def numbered(table: pa.Table, prefix: str) -> pa.Table:
        return table.rename_columns([f"{prefix}{index}" for index in range(table.num_columns)])

    # With equal row counts and distinct expected keys, a match for every expected row leaves no
    # room for an extra or repeated one.
    same_key = " AND ".join(f"a{n} IS NOT DISTINCT FROM e{n}" for n in range(keys)) or "true"
    pairs = f"expected LEFT JOIN (SELECT *, true AS found FROM answer) ON {same_key}"
    is_wrong = " OR ".join(faults)
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        database.register("answer", numbered(answer, "a"))
        database.register("expected", numbered(expected, "e"))
        [(wrong, worst)] = database.execute(
            f"SELECT count(*) FILTER ({is_wrong}), max(greatest({', '.join(errors)})) FROM {pairs}"
        ).fetchall()
        if wrong:
            [row] = database.execute(
                f"SELECT COLUMNS('^[ae][0-9]')::VARCHAR FROM {pairs} WHERE {is_wrong} LIMIT 1"
            ).fetchall()
            width = expected.num_columns
            raise WrongAnswerError(f"{wrong} rows differ, such as {row[width:]} for {row[:width]}")
    return float(worst or 0)
