"""Runs each peer in a process of its own, so that none shares threads or a heap with another."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

import answers
from engines import ENGINES, Engine
from store import Store
from workloads import WORKLOADS


@dataclass(frozen=True)
class Timing:
    seconds: float
    # The worst relative error of an approximate answer.
    error: float | None = None


@dataclass(frozen=True)
class Contender:
    """One engine of one peer."""

    peer: str
    engine: int


class Peers:
    def __init__(self, store: Store, threads: int) -> None:
        # Thread pools that can be sized only before their library loads.
        os.environ["POLARS_MAX_THREADS"] = os.environ["TOKIO_WORKER_THREADS"] = str(threads)
        self.store, self.threads = store, threads
        self.processes: dict[str, ProcessPoolExecutor] = {}

    def contenders(self, name: str) -> list[Contender]:
        peers = list(ENGINES) if WORKLOADS[name].query else ["DuckDB"]
        return [Contender(peer, index) for peer in peers for index in range(len(ENGINES[peer]))]

    def time(self, contender: Contender, name: str, check: bool) -> Timing:
        if contender.peer not in self.processes:
            context = multiprocessing.get_context("spawn")
            self.processes[contender.peer] = ProcessPoolExecutor(1, context)
        process = self.processes[contender.peer]
        return process.submit(time_here, contender, self.threads, self.store, name, check).result()

    def close(self) -> None:
        while self.processes:
            self.processes.popitem()[1].shutdown()


@cache
def start(contender: Contender, threads: int) -> Engine:
    return ENGINES[contender.peer][contender.engine](threads)


def time_here(contender: Contender, threads: int, store: Store, name: str, check: bool) -> Timing:
    engine, workload = start(contender, threads), WORKLOADS[name]
    started = time.perf_counter()
    answer = engine.run(store, workload)
    seconds = time.perf_counter() - started
    if not check:
        return Timing(seconds)
    return Timing(seconds, answers.check(store, workload, engine.to_arrow(answer), answers.PEERS))
