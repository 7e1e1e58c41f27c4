"""Tells the kinds of table apart, and hands each to a session."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from . import _native
from ._options import Options


class ArrowStream(Protocol):
    """Whatever offers the Arrow C stream interface: Arrow, pandas and Polars frames, and more."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Location: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Location | ArrowStream | Iterable["Table"]
Tables: TypeAlias = Mapping[str, Table]


def session(tables: Tables | None, options: Options) -> _native.Session:
    opened = _native.Session(options)
    for name, table in (tables or {}).items():
        add(opened, name, table)
    return opened


def add(session: _native.Session, name: str, table: Any) -> None:
    if isinstance(table, str | os.PathLike):
        session.add_location(name, os.fspath(table))
    elif is_pandas(table):
        from ._pandas import Frame

        frame = Frame(table)
        session.add_lazy(name, frame.head(), frame.convert)
    elif is_arrow(table):
        # What has no length is a reader, and may not fit in memory.
        if hasattr(table, "__len__"):
            session.add_frame(name, table)
        else:
            session.add_chunks(name, [table])
    elif isinstance(table, list | tuple):
        # Even an empty list names a table.
        for part in table or [iter(())]:
            add(session, name, part)
    elif isinstance(table, Iterable) and not isinstance(table, bytes | Mapping):
        session.add_chunks(name, (chunk(name, frame) for frame in table))
    else:
        raise TypeError(
            f"table {name!r} is of type {type(table).__name__}: give a path, a URL, a frame that "
            "offers __arrow_c_stream__, a list of those, or an iterator of frames"
        )


def chunk(name: str, frame: Any) -> Any:
    if is_pandas(frame):
        from ._pandas import Frame

        return Frame(frame).as_chunk()
    if not is_arrow(frame):
        raise TypeError(
            f"table {name!r} yields a {type(frame).__name__}, not a frame; give paths in a list"
        )
    return frame


def is_arrow(table: object) -> bool:
    return hasattr(type(table), "__arrow_c_stream__")


def is_pandas(table: object) -> bool:
    """Without importing pandas, which whoever has a frame has done."""
    return isinstance(table, getattr(sys.modules.get("pandas"), "DataFrame", ()))
