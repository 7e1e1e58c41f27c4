"""An answer, and the ways to look at it or take it elsewhere."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

SHOWN_ROWS = 20


class Result:
    """The rows of an answer, and its receipt. Whatever reads Arrow streams can read it."""

    def __init__(self, answer: _native.Answer) -> None:
        self._answer = answer

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name, *_ in self._answer.columns()]

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """What was read, moved and estimated, as the command's `--receipt` writes it."""
        receipt: dict[str, Any] = json.loads(self._answer.receipt_json())
        return receipt

    def rows(self) -> list[tuple[Any, ...]]:
        """The rows as Python values. Timestamps are naive, in UTC, and cut to microseconds."""
        columns = []
        for position, (_, kind, scale, _) in enumerate(self._answer.columns()):
            cells = self._answer.cells(position)
            if convert := converter(kind, scale):
                cells = [None if cell is None else convert(cell) for cell in cells]
            columns.append(cells)
        return list(zip(*columns, strict=True))

    def to_arrow(self) -> "pyarrow.Table":
        """An Arrow table. A sum of integers is a decimal of 38 digits."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self._answer).read_all()

    def to_pandas(self) -> "pandas.DataFrame":
        """A pandas frame. A sum of integers is `int64` if it fits, or `Int64` beside a NULL."""
        import pandas

        table = Result(self._answer.narrowed()).to_arrow()
        frame = table.to_pandas()
        for position, column in enumerate(table.columns):
            # As floats, large integers would be rounded.
            if column.null_count and column.type == "int64":
                frame.isetitem(position, pandas.Int64Dtype().__from_arrow__(column))
        return frame

    def to_polars(self) -> "polars.DataFrame":
        """A Polars frame. A sum of integers is `Int64` if it fits."""
        import polars

        return polars.DataFrame(self._answer.narrowed())

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a file, whole or not at all, in the format that its name ends in."""
        self._answer.write(path)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._answer.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._answer)

    def __repr__(self) -> str:
        table = self._answer.table(SHOWN_ROWS, shutil.get_terminal_size().columns)
        return table + self._answer.receipt_line()

    def _repr_html_(self) -> str:
        columns, count, half = self._answer.columns(), len(self), SHOWN_ROWS // 2
        shown = range(count) if count <= SHOWN_ROWS else [*range(half), *range(count - half, count)]
        rows = [html_row("td", self._answer.printed_row(row)) for row in shown]
        if count > SHOWN_ROWS:
            rows.insert(half, html_row("td", "⋮" * len(columns)))
        titles = (f"≈ {name}" if is_approximate else name for name, *_, is_approximate in columns)
        size = f"{count:,} row{'' if count == 1 else 's'}"
        return (
            f"<table><thead>{html_row('th', titles)}</thead><tbody>{''.join(rows)}</tbody></table>"
            f"<small>{size}; {escape(self._answer.receipt_line())}</small>"
        )


def html_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def converter(kind: str, scale: int) -> Callable[[int], object] | None:
    """For the types that are held as integers but are none."""
    match kind:
        case "decimal":
            return lambda digits: Decimal(f"{digits}e-{scale}")
        case "date":
            return lambda days: date(1970, 1, 1) + timedelta(days=days)
        case "timestamp":
            step = 10 ** (scale - 6)
            return lambda ticks: datetime(1970, 1, 1) + timedelta(microseconds=ticks // step)
    return None
