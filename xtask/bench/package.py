"""The suite of the Python package: calls, frames in memory, and a Spark cluster."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

from package_cases import CASES, Timings
from store import REPOSITORY, Store
from suite import Report, Settings, milliseconds, verdict

CRATE = REPOSITORY / "crates" / "partwise-python"
CALL_TARGET_SECONDS = 0.001
RATIO_TARGETS = {"frame": 1.5, "spark-csv": 3, "spark-parquet": 3}


class Package:
    name = "python"

    def cases(self) -> list[str]:
        return list(CASES)

    def prepare(self, store: Store, case: str) -> None:
        store.path(CASES[case].workload.source)

    def run(self, settings: Settings, cases: list[str]) -> Report:
        report = Report({"case": 28, "partwise ms": 12, "peer": 10, "peer ms": 9, "ratio": 7})
        if settings.binary is None:
            return report
        store = settings.store
        arguments = map(str, [store.folder, store.scale, settings.threads, settings.runs, *cases])
        command = [interpreter(), str(Path(__file__).with_name("package_cases.py")), *arguments]
        paths = os.pathsep.join(
            [str(CRATE / "tests"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        )
        environment = os.environ | {
            "POLARS_MAX_THREADS": str(settings.threads),
            "PYTHONPATH": paths,
        }
        with (
            report.noting_failure(self.name),
            subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process,
        ):
            for line in process.stdout or []:
                add(report, *json.loads(line))
            if process.wait():
                raise RuntimeError("its process failed")
        report.conclusion = conclusion(report)
        return report


def interpreter() -> str:
    """One with the package, built for release, and its peers."""
    if chosen := os.environ.get("PARTWISE_PYTHON"):
        return chosen
    folder = REPOSITORY / "target" / "python" / "package-bench"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    requirements = CRATE / "tests" / "requirements-spark.txt"
    subprocess.run(
        [folder / "bin/pip", "install", "--quiet", "-r", requirements, CRATE], check=True
    )
    return str(folder / "bin/python")


def add(report: Report, case: str, timings: Timings) -> None:
    report.figures[case] = dict(timings)
    ours = timings.pop("partwise")
    peer = min(timings, key=timings.__getitem__)
    ratio = timings[peer] / ours
    if CASES[case].kind in RATIO_TARGETS:
        report.ratios[case] = ratio
    shown = [
        f"{1000 * time:.2f}" if time < 0.01 else milliseconds(time)
        for time in (ours, timings[peer])
    ]
    report.add(case.partition("/")[2], shown[0], peer, shown[1], f"{ratio:.2f}x")


def conclusion(report: Report) -> str:
    sentences = []
    calls = [
        times["partwise"] for case, times in report.figures.items() if CASES[case].kind == "call"
    ]
    if calls:
        met = verdict(max(calls) < CALL_TARGET_SECONDS)
        sentences.append(f"`call`: at most {1000 * max(calls):.2f} ms (target 1 ms: {met}).")
    for kind, target in RATIO_TARGETS.items():
        if ratios := [ratio for case, ratio in report.ratios.items() if CASES[case].kind == kind]:
            mean = math.prod(ratios) ** (1 / len(ratios))
            sentences.append(
                f"`{kind}`: geometric mean {mean:.2f}x (target {target}x: "
                f"{verdict(mean >= target)}), worst {min(ratios):.2f}x."
            )
    return "\n".join(sentences)
