"""The keyword arguments that every function takes."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class Options(TypedDict, total=False):
    """Each is named as the command's flag is. What is not given of a CSV file is detected.

    threads           threads to use; by default the cores
    memory            spill to disk past this: bytes, or text such as "500MB"
    unordered         without ORDER BY, do not sort groups by key
    bounds            add NAME_low and NAME_high after each approximate number
    push              how far work moves to the source
    tolerance         the relative error allowed in float sums by PostgreSQL; 0 keeps them exact
    delimiter         what separates a CSV file's cells
    header            whether its first row names the columns
    header_rows       rows that its header takes, such as 2 with a row of units
    repeated_headers  what to do with a later row that repeats the header
    skip_rows         lines above its table
    skip_footer       lines below it
    null              one or more texts that mean NULL in every column
    types             by column: boolean, integer, float, date, timestamp or text
    date_format       how dates are written, such as "%d/%m/%Y"
    decimal           the decimal mark
    encoding          the encoding of a file that is not UTF-8, such as "windows-1252"
    """

    threads: int
    memory: int | str
    unordered: bool
    bounds: bool
    push: Literal["none", "filter", "columns", "aggregate", "auto"]
    tolerance: float
    delimiter: str
    header: bool
    header_rows: int
    repeated_headers: Literal["skip", "keep"]
    skip_rows: int
    skip_footer: int
    null: str | Sequence[str]
    types: dict[str, str]
    date_format: str
    decimal: Literal[".", ","]
    encoding: str
