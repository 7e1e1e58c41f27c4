"""What a suite is given, and what it hands back."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from store import Store

# On a shared host a short run is easily disturbed, so it is repeated for at least this long.
LEAST_SECONDS = 0.6
MOST_QUICK_RUNS = 30


def is_enough(times: list[float], runs: int) -> bool:
    """Whether a measurement that asks for `runs` may stop. It is the same for every engine."""
    return len(times) >= runs and (sum(times) >= LEAST_SECONDS or len(times) >= MOST_QUICK_RUNS)


@dataclass(frozen=True)
class Settings:
    store: Store
    # `None` when only the peers are timed.
    binary: Path | None
    threads: int
    runs: int
    reuse_peers: bool


@dataclass
class Report:
    """A suite's table. Rows are printed as they come, since a run takes minutes."""

    # Each column's title and width on a terminal.
    columns: dict[str, int]
    rows: list[list[str]] = field(default_factory=list)
    conclusion: str = ""
    # For the chart: the fastest peer's time over ours.
    ratios: dict[str, float] = field(default_factory=dict)
    # For the JSON file: the unrounded figures of each case.
    figures: dict[str, Any] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, *cells: str) -> None:
        if not self.rows:
            self.print_line(list(self.columns))
        self.rows.append(list(cells))
        self.print_line(cells)

    def print_line(self, cells: Sequence[str]) -> None:
        (first, width), *rest = zip(cells, self.columns.values(), strict=True)
        print(first.ljust(width), *(cell.rjust(width) for cell, width in rest), flush=True)

    @contextmanager
    def noting_failure(self, subject: str) -> Iterator[None]:
        """Lets the other cases run after an error or a wrong answer, which still fails the run."""
        try:
            yield
        except Exception as error:
            self.failures.append(f"{subject}: {error}")
            print(f"FAILED {self.failures[-1]}", file=sys.stderr)


class Suite(Protocol):
    """A procedure and its cases. To add one, write this and list it in `__main__.SUITES`."""

    @property
    def name(self) -> str: ...

    def cases(self) -> list[str]:
        """The cases' names, each `SUITE/CASE`."""

    def prepare(self, store: Store, case: str) -> None:
        """Makes whatever the case reads. Nothing is timed until every case is prepared."""

    def run(self, settings: Settings, cases: list[str]) -> Report: ...


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f}"


def verdict(met: bool) -> str:
    return "met" if met else "missed"
