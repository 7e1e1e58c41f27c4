"""The suite that sets what `partwise explain --calibrate` predicts beside what a query takes."""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import command
from store import Store, column_names
from suite import Report, Settings, megabytes, milliseconds, verdict
from workloads import WORKLOADS

CLOSE, FAR = 0.3, 2
CASES = {
    "predictions/" + name.replace("/", "-"): (workload.source, workload.query.sql)
    for name, workload in WORKLOADS.items()
    if workload.query and name.startswith(("csv/", "parquet/", "shuffle/"))
}


def measure(settings: Settings, binary: Path, sql: str, column: str) -> dict[str, Any]:
    threads = ["--threads", str(settings.threads)]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "out.json")
        command.run(
            binary,
            [
                "explain",
                sql,
                "--calibrate",
                "--by",
                f"hash({column}, 2)",
                "-o",
                str(file),
                *threads,
            ],
        )
        figures: dict[str, Any] = json.loads(file.read_text())["calibration"]
    query = ["query", sql, "--format", "arrow", *threads]
    runs = [command.run(binary, query) for _ in range(settings.runs)]
    seconds = statistics.median(run.seconds for run in runs)
    return figures | {"seconds": seconds, "peak_bytes": command.summary(runs).peak_bytes}


def conclusion(ratios: dict[str, float]) -> str:
    misses = [name for name, ratio in ratios.items() if abs(ratio - 1) > CLOSE]
    worst = max(max(ratio, 1 / ratio) for ratio in ratios.values())
    return (
        f"{len(ratios) - len(misses)} of {len(ratios)} times are within {CLOSE:.0%} "
        f"(target most: {verdict(2 * len(misses) < len(ratios))}). "
        f"The worst is off by {worst:.2f}x (target {FAR}x: {verdict(worst <= FAR)}). "
        f"Misses: {', '.join(misses) or 'none'}."
    )


class Predictions:
    name = "predictions"

    def cases(self) -> list[str]:
        return list(CASES)

    def prepare(self, store: Store, case: str) -> None:
        store.path(CASES[case][0])

    def run(self, settings: Settings, cases: list[str]) -> Report:
        titles = ["sampled", "predicted ms", "measured ms", "error", "predicted MB", "measured MB"]
        report = Report({"query": 24} | dict.fromkeys(titles, 12))
        if settings.binary is None:
            return report
        ratios = {}
        for case in cases:
            (source, sql), name = CASES[case], case.partition("/")[2]
            settings.store.warm(source)
            table = settings.store.literal(source)
            with report.noting_failure(case):
                # Any one key will do: the prediction does not depend on it.
                column = column_names(table)[0]
                found = measure(settings, settings.binary, sql.format(t=table), column)
                report.figures[case] = found
                ratios[name] = found["predicted_seconds"] / found["seconds"]
                report.add(
                    name,
                    f"{found['sampled_share']:.0%}",
                    milliseconds(found["predicted_seconds"]),
                    milliseconds(found["seconds"]),
                    f"{ratios[name] - 1:+.0%}",
                    megabytes(found["predicted_memory_bytes"]),
                    megabytes(found["peak_bytes"]),
                )
        if ratios:
            report.conclusion = conclusion(ratios)
        return report
