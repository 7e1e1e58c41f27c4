"""Runs queries on a Dask cluster, each of whose workers has partwise installed."""

from collections import defaultdict
from functools import partial
from operator import getitem
from typing import TYPE_CHECKING, Any, Unpack

from . import _native, _tables
from ._cluster import Cluster, Parcel
from ._options import Options
from ._result import Result
from ._tables import Tables

if TYPE_CHECKING:
    from distributed import Client

# The scheduler's time for a task. Each parcel is picked out by a task of its own.
TASK_SECONDS = 0.002


def query(
    client: "Client",
    sql: str,
    tables: Tables | None = None,
    *,
    partitions: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """As `partwise.query`, with files read and partials merged on the workers of `client`.

    Every worker must see the files at the same paths. `partitions` is the number of tasks in each
    step, which the cost model chooses by default. `memory` holds for each task.
    """
    slots = sum(client.nthreads().values())
    cluster = Cluster(slots, TASK_SECONDS, TASK_SECONDS, partitions)
    run = partial(_run, client, options)
    answer = _native.query_on(_tables.session(tables, options), cluster, run, sql)
    assert isinstance(answer, _native.Answer), "no answer is too large to gather"
    return Result(answer)


def _run(client: "Client", options: Options, job: _native.Job) -> list[bytes]:
    """The futures of earlier steps are let go of, so that workers can free their parcels."""
    return [parcel for sent in client.gather(_submit(client, options, job)) for parcel in sent[0]]


def _submit(client: "Client", options: Options, job: _native.Job) -> list[Any]:
    # A pure task would give its old result for a file that has changed.
    (code, buckets), *later_steps = job.steps
    sent: list[Any] = client.map(_reduce_split, job.splits, code=code, options=options, pure=False)
    for code, next_buckets in later_steps:
        shares = [client.map(getitem, sent, [bucket] * len(sent)) for bucket in range(buckets)]
        sent = client.map(
            _merge_bucket, range(buckets), shares, code=code, options=options, pure=False
        )
        buckets = next_buckets
    return sent


# A worker runs as many tasks as it has threads, so each task takes one core.


def _reduce_split(split: bytes, code: bytes, options: Options) -> dict[int, list[bytes]]:
    return _by_bucket(_native.Tasks(options, 1).reduce_split(code, split))


def _merge_bucket(
    bucket: int, shares: list[list[bytes]], code: bytes, options: Options
) -> dict[int, list[bytes]]:
    parcels = [parcel for share in shares for parcel in share]
    return _by_bucket(_native.Tasks(options, 1).merge_bucket(code, bucket, parcels))


def _by_bucket(parcels: list[Parcel]) -> dict[int, list[bytes]]:
    buckets = defaultdict(list)
    for bucket, parcel in parcels:
        buckets[bucket].append(parcel)
    return buckets
