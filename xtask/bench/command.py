"""Runs the `partwise` command as a whole process."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import store
from suite import is_enough

LAUNCHER = Path(__file__).with_name("launch.py")


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int


def build() -> Path:
    """Builds the release binary."""
    return store.build("--package", "partwise-cli")


def run(
    binary: Path,
    arguments: Sequence[str],
    output: Path = Path(os.devnull),
    stdin: Path = Path(os.devnull),
) -> Usage:
    launcher = [sys.executable, "-I", "-S", str(LAUNCHER), str(output)]
    with stdin.open("rb") as stream:
        process = subprocess.run(
            [*launcher, str(binary), *arguments], stdin=stream, capture_output=True, text=True
        )
    if process.returncode:
        raise RuntimeError(process.stderr.strip())
    seconds, peak_bytes = process.stdout.split()
    return Usage(float(seconds), int(peak_bytes))


def summary(runs: Iterable[Usage]) -> Usage:
    """The least time and the most memory."""
    runs = list(runs)
    return Usage(min(run.seconds for run in runs), max(run.peak_bytes for run in runs))


def best(binary: Path, arguments: Sequence[str], runs: int) -> Usage:
    usages: list[Usage] = []
    while not is_enough([usage.seconds for usage in usages], runs):
        usages.append(run(binary, arguments))
    return summary(usages)
