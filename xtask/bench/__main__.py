"""Times partwise beside DuckDB, Polars, DataFusion and ClickHouse, and checks every answer."""

import argparse
import json
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import command
import publish
from comparison import Comparison
from databases import Databases
from limits import Limits
from package import Package
from partitioning import Partitioning
from predictions import Predictions
from store import REPOSITORY, Store
from suite import Report, Settings, Suite
from summaries import Summaries

SUITES: list[Suite] = [
    Comparison("csv", mean_target=3, worst_target=2),
    Comparison("parquet", mean_target=2, worst_target=1.2),
    Comparison("shuffle", mean_target=2, worst_target=1.2),
    Comparison("describe", mean_target=2, worst_target=2),
    Comparison("wide", mean_target=2, worst_target=1.2),
    Limits(),
    Databases(),
    Summaries(),
    Partitioning(),
    Predictions(),
    Package(),
]
CHARTED = {"csv", "parquet", "shuffle", "wide"}
TARGET = REPOSITORY / "target" / "bench"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="csv, csv/h2o-1, h2o-1, '*-csv' (default: all)")
    add("--list", action="store_true", help="print the names of the cases, and stop")
    add("--prepare", action="store_true", help="write inputs and reference answers, and stop")
    add("--threads", type=int, default=os.cpu_count(), help="for each engine (default: all cores)")
    add("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    add("--scale", type=float, default=1, help="multiplies the rows of the inputs (default: 1)")
    add("--binary", type=Path, help="time this partwise, and skip the build")
    add("--data", type=Path, default=TARGET, help="keep inputs here (default: target/bench)")
    add("--python", type=Path, help="an interpreter that has the peers, to skip their installation")
    add("--json", type=Path, default=TARGET / "results.json", help="write the figures here")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode(
        "--reuse-peers", action="store_true", help="time only partwise; show the peers' last times"
    )
    mode("--peers-only", action="store_true", help="time only the peers")
    mode("--write-docs", action="store_true", help="rewrite docs/benchmarks.md and its chart")

    options = parser.parse_args()
    if min(options.threads, options.runs, options.scale) <= 0:
        parser.error("--threads, --runs and --scale must be above zero")
    if options.binary and not options.binary.is_file():
        parser.error(f"--binary: no file {options.binary}")
    for name in options.names:
        if not any(is_named(case, name) for suite in SUITES for case in suite.cases()):
            parser.error(f"nothing is called {name!r}; see --list")
    whole_suites = set(options.names) <= {suite.name for suite in SUITES}
    if options.write_docs and not (whole_suites and options.scale == 1):
        parser.error("--write-docs takes whole suites at full scale")
    return options


def is_named(case: str, name: str) -> bool:
    suite, _, own_name = case.partition("/")
    if any(name == suite.name for suite in SUITES):
        return name == suite
    return fnmatchcase(case, name) or fnmatchcase(own_name, name)


def run(settings: Settings, chosen: list[tuple[Suite, list[str]]]) -> dict[str, Report]:
    reports = {}
    for suite, cases in chosen:
        print(f"\n{suite.name}", flush=True)
        reports[suite.name] = suite.run(settings, cases)
        print(reports[suite.name].conclusion)
    return reports


def main() -> int:
    options = parse_arguments()
    names = options.names or ["*"]
    chosen = [
        (suite, cases)
        for suite in SUITES
        if (cases := [case for case in suite.cases() if any(is_named(case, n) for n in names)])
    ]
    if options.list:
        print(*(case for _, cases in chosen for case in cases), sep="\n")
        return 0

    folder = options.data if options.scale == 1 else options.data / f"scale-{options.scale:g}"
    store = Store(folder.resolve(), options.scale)
    for suite, cases in chosen:
        for case in cases:
            suite.prepare(store, case)
    if options.prepare:
        return 0

    binary = None if options.peers_only else options.binary or command.build()
    machine = publish.machine(options.threads)
    print(machine)
    if options.reuse_peers:
        print("The peers' times are reused from an earlier run; '-' means that there was none.")
    settings = Settings(store, binary, options.threads, options.runs, options.reuse_peers)
    reports = run(settings, chosen)

    failures = [failure for report in reports.values() for failure in report.failures]
    results = {
        "machine": machine,
        "scale": options.scale,
        "peers_reused": options.reuse_peers,
        "suites": {name: report.figures for name, report in reports.items()},
        "failures": failures,
    }
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(results, indent=2) + "\n")
    if failures:
        print(f"\n{len(failures)} failed:", *failures, sep="\n", file=sys.stderr)
        return 1
    if options.write_docs:
        publish.write_docs(REPOSITORY / "docs", machine, reports, CHARTED)
    return 0


if __name__ == "__main__":
    sys.exit(main())
