"""What the adapters for Spark and Dask share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ._tables import ArrowStream

MOST_PARTITIONS = 100_000

# A bucket, and bytes for it.
Parcel: TypeAlias = tuple[int, bytes]


@dataclass(frozen=True)
class Cluster:
    """What the driver knows of a cluster: `partwise::cluster::Cluster` in the Rust library."""

    slots: int
    task_seconds: float
    parcel_seconds: float
    partitions: int | None
    # The tables that the scheduler holds, without their rows.
    heads: Sequence[tuple[str, ArrowStream]] = ()
    most_gathered_bytes: int | None = None

    def __post_init__(self) -> None:
        if self.partitions is not None and not 1 <= self.partitions <= MOST_PARTITIONS:
            raise ValueError(f"option partitions: give 1 to {MOST_PARTITIONS}")
