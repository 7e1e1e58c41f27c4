"""pandas frames as Arrow, column by column.

A frame's own stream converts every column, which is slow for Python objects and fails on mixed
ones, although the query may read none of them.
"""

from collections.abc import Iterable
from typing import Any

import numpy
import pandas
import pyarrow

SAMPLE_ROWS = 1000
# Stands for a column that Arrow has no type for. A query can pass over it but not read it.
UNREADABLE = pyarrow.list_(pyarrow.null())


class Frame:
    """NaN is NULL, as everywhere in pandas. A named index is a column."""

    def __init__(self, frame: pandas.DataFrame) -> None:
        named = [name for name in frame.index.names if name is not None and name not in frame]
        self.frame = frame.reset_index(named) if named else frame
        self.names = [str(name) for name in self.frame.columns]

    def head(self) -> Any:
        """No rows, with the types that the dtypes and the first objects suggest."""
        types = map(self.likely_type, range(len(self.names)), self.frame.dtypes)
        return pyarrow.RecordBatchReader.from_batches(
            pyarrow.schema(zip(self.names, types, strict=True)), []
        )

    def likely_type(self, position: int, dtype: Any) -> Any:
        if isinstance(dtype, numpy.dtype) and dtype.kind in "biuf":
            return pyarrow.from_numpy_dtype(dtype)
        if isinstance(dtype, pandas.StringDtype):
            return pyarrow.string()
        return array(self.frame.iloc[:SAMPLE_ROWS, position]).type

    def convert(self, positions: list[int]) -> Any:
        if not positions:
            return pyarrow.table([pyarrow.nulls(len(self.frame))], names=[""]).select([])
        return pyarrow.table(self.arrays(positions), names=[self.names[at] for at in positions])

    def as_chunk(self) -> Any:
        """pandas calls a column without values float, which says nothing of other chunks."""
        arrays = [
            pyarrow.nulls(len(column))
            if pyarrow.types.is_floating(column.type) and 0 < column.null_count == len(column)
            else column
            for column in self.arrays(range(len(self.names)))
        ]
        return pyarrow.table(arrays, names=self.names)

    def arrays(self, positions: Iterable[int]) -> list[Any]:
        return [array(self.frame.iloc[:, position]) for position in positions]


def array(column: Any) -> Any:
    if isinstance(column.dtype, pandas.SparseDtype):
        column = column.sparse.to_dense()
    # A minimum is NaN if any value is, and takes far less time than Arrow's search for them.
    if column.dtype == numpy.float64 and not numpy.isnan(column.to_numpy().min(initial=0)):
        return pyarrow.array(column.to_numpy())
    try:
        return pyarrow.array(column, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError):
        if column.dtype == object or isinstance(column.dtype, pandas.CategoricalDtype):
            # Values of unlike types are text, as in a CSV file.
            return pyarrow.array(column.astype("string"), from_pandas=True)
        return pyarrow.nulls(len(column), UNREADABLE)
