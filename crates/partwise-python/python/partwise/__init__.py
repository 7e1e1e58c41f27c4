"""Exact grouped statistics over data in pieces.

>>> import partwise
>>> partwise.query("SELECT count(DISTINCT region) > 1 FROM meters").rows()
[(True,)]

`partwise.spark` and `partwise.dask` run the same queries on a cluster.
"""

from typing import Unpack

from . import _native, _tables
from ._errors import ComputeError, Error, InputError, OutputError, QueryError
from ._options import Options
from ._result import Result
from ._tables import Table, Tables

__version__ = _native.VERSION
__all__ = [
    "ComputeError",
    "Error",
    "InputError",
    "Options",
    "OutputError",
    "QueryError",
    "Result",
    "Table",
    "Tables",
    "query",
]


def query(sql: str, tables: Tables | None = None, **options: Unpack[Options]) -> Result:
    """Answers `sql`.

    Each of `tables` is a path, glob, folder or URL; an Arrow, pandas or Polars frame; a list of
    those, which is their union; or an iterator of frames, which is used up.
    """
    return Result(_tables.session(tables, options).query(sql))
