"""Writes a run's results into the documentation."""

import math
import os
import platform
import re
from html import escape
from importlib.metadata import version
from pathlib import Path

from suite import Report

PACKAGES = {
    "DuckDB": "duckdb",
    "Polars": "polars",
    "DataFusion": "datafusion",
    "ClickHouse": "chdb-core",
}

WIDTH, LABEL_WIDTH, BARS_WIDTH, ROW_HEIGHT = 720, 170, 480, 18
WIN, LOSS = "#2b6cb0", "#c05621"


def machine(threads: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    peers = ", ".join(f"{peer} {version(package)}" for peer, package in PACKAGES.items())
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} logical cores, "
        f"{memory:.0f} GiB, {platform.system()}; {threads} threads each. {peers}."
    )


def write_docs(folder: Path, machine: str, reports: dict[str, Report], charted: set[str]) -> None:
    page = folder / "benchmarks.md"
    text = fill(page.read_text(encoding="utf-8"), "machine", machine)
    for name, report in reports.items():
        text = fill(text, name, markdown(report))
    page.write_text(text, encoding="utf-8")
    ratios = {name: report.ratios for name, report in reports.items() if name in charted}
    if ratios:
        (folder / "benchmarks.svg").write_text(chart(ratios), encoding="utf-8")


def fill(text: str, name: str, content: str) -> str:
    """Replaces what stands between the two marks called `name`."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = text.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"benchmarks.md needs the lines {begin} and {end}")
    return f"{before}{begin}\n{content}\n{end}{after}"


def markdown(report: Report) -> str:
    alignments = ["---"] + ["--:"] * (len(report.columns) - 1)
    lines = [f"| {' | '.join(row)} |" for row in [list(report.columns), alignments, *report.rows]]
    return "\n".join([*lines, "", report.conclusion]).rstrip()


def chart(suites: dict[str, dict[str, float]]) -> str:
    """One bar a query, from 1x on a logarithmic axis, so that a loss shows as much as a win."""
    powers = [math.log2(ratio) for ratios in suites.values() for ratio in ratios.values()]
    low, high = min(math.floor(min(powers)), 0), max(math.ceil(max(powers)), 1)

    def x(power: float) -> float:
        return round(LABEL_WIDTH + (power - low) / (high - low) * BARS_WIDTH, 1)

    def text(left: float, top: float, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{top}" {style}>{escape(words)}</text>'

    bold = 'font-weight="bold"'
    shapes, y = [text(12, 22, "The fastest peer's time over partwise's", bold)], 44
    for suite, ratios in suites.items():
        y += ROW_HEIGHT + 4
        shapes.append(text(12, y, suite, bold))
        for case, ratio in ratios.items():
            y += ROW_HEIGHT
            left, right = sorted([x(0), x(math.log2(ratio))])
            shapes += [
                text(24, y, case.partition("/")[2]),
                f'<rect x="{left}" y="{y - 11}" width="{right - left:.1f}" height="13" '
                f'fill="{WIN if ratio >= 1 else LOSS}"/>',
                text(right + 5, y, f"{ratio:.2f}x"),
            ]
    grid = [
        f'<path d="M{x(power)} 52V{y + 8}" stroke="{"#ddd" if power else "#222"}"/>'
        + text(x(power), 46, f"{2.0**power:g}x", 'text-anchor="middle"')
        for power in range(low, high + 1)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 20}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            *grid,
            *shapes,
            "</svg>\n",
        ]
    )
