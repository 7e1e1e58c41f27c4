"""The exact profile of a table, by DuckDB, and the comparison of profiles with it."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import duckdb
import pyarrow as pa

Row = dict[str, Any]

# Where DuckDB's SUMMARIZE has the figures that both profiles hold.
SUMMARIZE_NAMES = {
    "column_name": "column",
    "count": "rows",
    "approx_unique": "distinct",
    "avg": "mean",
    "std": "stddev",
    "q50": "median",
}
# The share of all rows by which a histogram's running total may be off.
HISTOGRAM_ERROR = 0.005


def exact_sql(table: str) -> str:
    """Gives a row for each column. Times are in seconds, and all figures are text or floats."""
    selects = []
    for name, kind, *_ in duckdb.execute(f"DESCRIBE FROM {table}").fetchall():
        is_time = kind.startswith(("DATE", "TIMESTAMP"))
        value = f'epoch("{name}")' if is_time else f'"{name}"'
        number = "NULL::DOUBLE" if kind == "VARCHAR" else value
        selects.append(
            f"""SELECT '{name}' AS "column", {is_time} AS is_time, count(*) AS "rows",
                count(*) - count({value}) AS "nulls", count(DISTINCT {value}) AS "distinct",
                min({value})::VARCHAR AS min, max({value})::VARCHAR AS max,
                avg({number}) AS mean, stddev({number}) AS stddev,
                quantile_cont({number}, 0.5) AS median, quantile_cont({number}, 0.95) AS p95
            FROM {table}"""
        )
    return " UNION ALL ".join(selects)


def paired(answer: pa.Table, exact: pa.Table) -> Iterator[tuple[Row, Row]]:
    rows = answer.rename_columns([SUMMARIZE_NAMES.get(name, name) for name in answer.column_names])
    by_name = {row["column"]: row for row in rows.to_pylist()}
    return ((by_name[truth["column"]], truth) for truth in exact.to_pylist())


def number(figure: Any, truth: Row) -> float:
    if truth["is_time"]:
        return datetime.fromisoformat(figure).replace(tzinfo=UTC).timestamp()
    return float(figure)


def worst_error(answer: pa.Table, exact: pa.Table) -> float:
    """Of the distinct counts and quantiles. That of a time is relative to the column's span."""
    errors = []
    for row, truth in paired(answer, exact):
        errors.append(abs(row["distinct"] / truth["distinct"] - 1))
        for name in ("median", "p95"):
            if truth[name] is not None and name in row:
                span = float(truth["max"]) - float(truth["min"])
                size = span if truth["is_time"] else abs(truth[name])
                errors.append(abs(number(row[name], truth) - truth[name]) / size)
    return float(max(errors))


def faults(table: str, answer: pa.Table, exact: pa.Table, float_error: float) -> Iterator[str]:
    """Names each figure that should be exact or within bounds, and is not."""
    for row, truth in paired(answer, exact):
        is_text = truth["mean"] is None
        right: dict[str, bool] = {
            name: row[name] == truth[name] for name in ("rows", "nulls") if name in row
        }
        for name in ("min", "max"):
            right[name] = (
                row[name] == truth[name]
                if is_text
                else math.isclose(number(row[name], truth), float(truth[name]), rel_tol=1e-15)
            )
        for name in () if is_text or truth["is_time"] else ("mean", "stddev"):
            right[name] = math.isclose(float(row[name]), truth[name], rel_tol=float_error)
        if "top" in row:
            right["top"] = top_is_right(table, row)
            right["histogram"] = is_text or histogram_is_right(table, row)
        yield from (
            f"{name} of {row['column']} is {row[name]}" for name in right if not right[name]
        )


def counts(table: str, row: Row, comparison: str, values: list[Any]) -> tuple[int, ...]:
    """For each of `values`, the rows whose cell compares so with it."""
    filters = ", ".join(f'count(*) FILTER ("{row["column"]}" {comparison} ?)' for _ in values)
    [found] = duckdb.execute(f"SELECT {filters} FROM {table}", values).fetchall()
    return tuple(found)


def top_is_right(table: str, row: Row) -> bool:
    """Each count lies within its bounds, and a value of over 1% of the rows is not missed."""
    [(most,)] = duckdb.execute(
        f'SELECT count(*) FROM {table} GROUP BY "{row["column"]}" ORDER BY 1 DESC LIMIT 1'
    ).fetchall()
    top = json.loads(row["top"] or "[]")
    found = counts(table, row, "=", [entry["value"] for entry in top]) if top else ()
    return (most in found or most < row["rows"] / 100) and all(
        entry["low"] <= count <= entry["high"] for entry, count in zip(top, found, strict=True)
    )


def histogram_is_right(table: str, row: Row) -> bool:
    bins = json.loads(row["histogram"])
    found = counts(table, row, "<=", [entry["up_to"] for entry in bins])
    return found[-1] == row["rows"] - row["nulls"] and all(
        abs(sum(entry["count"] for entry in bins[: at + 1]) - count) < HISTOGRAM_ERROR * row["rows"]
        for at, count in enumerate(found)
    )
