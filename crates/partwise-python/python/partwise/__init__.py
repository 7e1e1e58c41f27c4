"""Exact grouped statistics over data in pieces.

>>> import partwise
>>> partwise.query("SELECT count(DISTINCT region) > 1 FROM meters").rows()
[(True,)]

`partwise.spark` and `partwise.dask` run the same queries on a cluster.
"""

import os
from collections.abc import Sequence
from typing import Literal, Unpack

from . import _native, _tables
from ._errors import ComputeError, Error, InputError, OutputError, QueryError
from ._options import Options
from ._report import Explanation, Report
from ._result import Result
from ._tables import Table, Tables

__version__ = _native.VERSION
__all__ = [
    "ComputeError",
    "Error",
    "Explanation",
    "InputError",
    "Options",
    "OutputError",
    "QueryError",
    "Report",
    "Result",
    "Table",
    "Tables",
    "describe",
    "explain",
    "query",
    "summarize",
]


def query(sql: str, tables: Tables | None = None, **options: Unpack[Options]) -> Result:
    """Answers `sql`.

    Each of `tables` is a path, glob, folder or URL; an Arrow, pandas or Polars frame; a list of
    those, which is their union; or an iterator of frames, which is used up.
    """
    return Result(_tables.session(tables, options).query(sql))


def describe(table: Table, **options: Unpack[Options]) -> Result:
    """Profiles `table` in one pass, with a row for each of its columns."""
    if isinstance(table, str | os.PathLike):
        return Result(_tables.session(None, options).describe(os.fspath(table)))
    return Result(_tables.session({"frame": table}, options).describe("frame"))


def summarize(
    sql: str,
    into: str | os.PathLike[str],
    tables: Tables | None = None,
    *,
    duplicates: Literal["stop", "skip", "count"] = "stop",
    **options: Unpack[Options],
) -> Report:
    """Creates or refreshes the saved summary `into`, reading only the files that it lacks.

    A frame is one input, known by its table's name, which each refresh replaces whole.
    `duplicates` says what to do with two files that hold the same rows.
    """
    return Report(*_tables.session(tables, options).summarize(sql, into, duplicates))


def explain(
    sql: str,
    tables: Tables | None = None,
    *,
    by: str | Sequence[str] = (),
    calibrate: bool = False,
    analyze: bool = False,
    touch_cost: float | None = None,
    shuffle_cost: float | None = None,
    partition_cost: float | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """The plan of `sql`, what its source takes on, and its cost when partitioned `by` each key.

    `calibrate` times the start of the input to predict seconds, and `analyze` also runs the query.
    """
    keys = [by] if isinstance(by, str) else list(by)
    costs = [touch_cost, shuffle_cost, partition_cost]
    return Explanation(
        *_tables.session(tables, options).explain(sql, keys, costs, calibrate, analyze)
    )
