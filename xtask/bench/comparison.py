"""The suites that time the same workload on partwise and on each peer."""

import json
import statistics
import tempfile
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import answers
import command
from command import Usage
from engines import ENGINES
from peers import Contender, Peers, Timing
from store import Store, whole_or_nothing
from suite import MOST_QUICK_RUNS, Report, Settings, is_enough, megabytes, milliseconds, verdict
from workloads import WORKLOADS, Workload

# A peer is not run again once it is this many times slower than the best peer: after its warm-up,
# which may be unlucky, and after any later run. Quick runs are always repeated.
FAR_BEHIND_AFTER_WARM_UP = 2.5
FAR_BEHIND = 1.5
QUICK_SECONDS = 0.3


@dataclass(frozen=True)
class Comparison:
    """The workloads whose names start with `name`, and the ratios that they should reach."""

    name: str
    mean_target: float
    worst_target: float

    def cases(self) -> list[str]:
        return [name for name in WORKLOADS if name.startswith(f"{self.name}/")]

    def prepare(self, store: Store, case: str) -> None:
        store.path(WORKLOADS[case].source)
        answers.reference(store, WORKLOADS[case])

    def run(self, settings: Settings, cases: list[str]) -> Report:
        columns = {"query": 20, "partwise ms": 14, "peak MB": 7}
        report = Report(columns | {f"{peer} ms": 14 for peer in ENGINES} | {"ratio": 6})
        with closing(Peers(settings.store, settings.threads)) as peers:
            for case in cases:
                measure(settings, peers, case, report)
        report.conclusion = self.conclusion(report.ratios)
        return report

    def conclusion(self, ratios: dict[str, float]) -> str:
        if not ratios:
            return ""
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios.values())
        total = len(self.cases())
        return (
            f"Geometric mean {mean:.2f}x "
            f"(target {self.mean_target:g}x, {verdict(mean >= self.mean_target)}); "
            f"worst {worst:.2f}x "
            f"(target {self.worst_target:g}x, {verdict(worst >= self.worst_target)})"
            + ("." if len(ratios) == total else f"; only {len(ratios)} of {total} queries.")
        )


def measure(settings: Settings, peers: Peers, case: str, report: Report) -> None:
    workload = WORKLOADS[case]
    settings.store.warm(workload.source)
    ours, peak_bytes = None, None
    if settings.binary:
        with report.noting_failure(f"{case}, partwise"):
            usage, error = time_ours(settings, settings.binary, workload)
            ours, peak_bytes = Timing(usage.seconds, error), usage.peak_bytes
    theirs = peer_timings(settings, peers, case, report)

    if ours and theirs:
        report.ratios[case] = min(timing.seconds for timing in theirs.values()) / ours.seconds
    report.figures[case] = {
        "partwise": ours and asdict(ours) | {"peak_bytes": peak_bytes},
        "peers": {peer: asdict(timing) for peer, timing in theirs.items()},
        "ratio": report.ratios.get(case),
    }
    report.add(
        case.partition("/")[2],
        cell(ours),
        megabytes(peak_bytes) if peak_bytes else "-",
        *(cell(theirs.get(peer)) for peer in ENGINES),
        f"{report.ratios[case]:.2f}x" if case in report.ratios else "-",
    )


def cell(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    return milliseconds(timing.seconds) + ("" if timing.error is None else f" ({timing.error:.2%})")


def time_ours(settings: Settings, binary: Path, workload: Workload) -> tuple[Usage, float | None]:
    """Checks the answer of a warm-up run, then times runs whose output is discarded."""
    store, source = settings.store, workload.source
    if workload.query:
        arguments = ["query", workload.query.sql.format(t=store.literal(source)), "--unordered"]
    else:
        arguments = ["describe", store.pattern(source)]
    arguments += ["--threads", str(settings.threads), "--format", "arrow"]
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        output = Path(folder) / "answer.arrows"
        command.run(binary, arguments, output)
        error = answers.check(store, workload, answers.read(output), answers.OURS)
    return command.best(binary, arguments, settings.runs), error


def peer_timings(settings: Settings, peers: Peers, case: str, report: Report) -> dict[str, Timing]:
    """Each peer's best, measured now and saved, or as last saved."""
    saved = settings.store.folder / "peers" / f"{case}-{settings.threads}-threads.json"
    if settings.reuse_peers:
        figures = json.loads(saved.read_text()) if saved.exists() else {}
        return {peer: Timing(**timing) for peer, timing in figures.items()}
    timings = time_peers(settings.runs, peers, case, report)
    with whole_or_nothing(saved) as draft:
        draft.write_text(json.dumps({peer: asdict(timing) for peer, timing in timings.items()}))
    return timings


def time_peers(runs: int, peers: Peers, case: str, report: Report) -> dict[str, Timing]:
    best: dict[Contender, Timing] = {}
    for contender in peers.contenders(case):
        with report.noting_failure(f"{case}, {contender.peer}"):
            best[contender] = peers.time(contender, case, check=True)

    times: dict[Contender, list[float]] = {contender: [] for contender in best}
    for run in range(max(runs, MOST_QUICK_RUNS)):
        fastest = min((timing.seconds for timing in best.values()), default=0)
        limit = max(QUICK_SECONDS, fastest * (FAR_BEHIND if run else FAR_BEHIND_AFTER_WARM_UP))
        for contender, timing in best.items():
            if timing.seconds <= limit and not is_enough(times[contender], runs):
                times[contender].append(peers.time(contender, case, check=False).seconds)
                best[contender] = Timing(min(*times[contender], timing.seconds), timing.error)

    slowest_first = sorted(best.items(), key=lambda item: -item[1].seconds)
    return {contender.peer: timing for contender, timing in slowest_first}
