"""Runs queries on a Spark cluster, each of whose executors has partwise installed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import BinaryType, IntegerType, StructField, StructType

from . import _native, _tables
from ._cluster import Cluster, Parcel
from ._errors import ComputeError
from ._options import Options
from ._result import Result
from ._tables import Table

# What a further task adds to a job, and a further row of bytes to a shuffle.
TASK_SECONDS = 0.02
PARCEL_SECONDS = 0.00002
# Spark keeps a DataFrame of up to 48 MB in the driver.
MOST_GATHERED_BYTES = 32 << 20
# A DataFrame's partition is reduced this much at a time.
CHUNK_BYTES = 64 << 20
CHUNKS_PER_PARTITION = 1 << 32

PARCELS = StructType([StructField("bucket", IntegerType()), StructField("parcel", BinaryType())])


def query(
    spark: SparkSession,
    sql: str,
    tables: Mapping[str, DataFrame | Table] | None = None,
    *,
    partitions: int | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """As `partwise.query`, with files read and partials merged on the executors of `spark`.

    A table can also be a Spark DataFrame. Every executor must see files at the same paths.
    `partitions` is the number of tasks in each step, which the cost model chooses by default.
    `memory` holds for each task.

    The query runs at once, and the DataFrame has its `receipt`. An answer of over 32 MB does not
    pass through the driver: as with any DataFrame, the cluster computes it when it is used.
    """
    held = {name: table for name, table in (tables or {}).items() if isinstance(table, DataFrame)}
    others = {name: table for name, table in (tables or {}).items() if name not in held}
    heads = [(name, frame.limit(0).toArrow()) for name, frame in held.items()]
    cluster = Cluster(
        _slots(spark), TASK_SECONDS, PARCEL_SECONDS, partitions, heads, MOST_GATHERED_BYTES
    )

    def run(job: _native.Job) -> list[bytes]:
        return [bytes(row.parcel) for row in _parcels(spark, job, held, options).collect()]

    outcome = _native.query_on(_tables.session(others, options), cluster, run, sql)
    if isinstance(outcome, _native.Left):
        result = Result(outcome.head)
        frame = _rows(_parcels(spark, outcome.job, held, options), outcome)
    else:
        result = Result(outcome)
        table = _for_spark(result.to_arrow())
        frame = spark.createDataFrame(table, _spark_schema(table))
    frame.receipt = result.receipt
    return frame


def _slots(spark: SparkSession) -> int:
    try:
        cores = int(spark.sparkContext.defaultParallelism)
    except PySparkException:
        # Spark Connect has no context, but cuts a range by the same number.
        ids = spark.range(1 << 16).select(functions.spark_partition_id())
        cores = ids.distinct().count()
    return max(1, cores // int(spark.conf.get("spark.task.cpus", "1")))


def _parcels(
    spark: SparkSession, job: _native.Job, held: Mapping[str, DataFrame], options: Options
) -> DataFrame:
    first, *later_steps = (_Step(code, options) for code, _ in job.steps)
    if len(splits := job.splits) == 1 and all(buckets == 1 for _, buckets in job.steps):
        # A shuffle would take longer than work so small.
        one = spark.range(1, numPartitions=1)
        return one.mapInArrow(lambda rows: first.do_all(splits[0], later_steps, rows), PARCELS)
    if job.table is None:
        numbers = spark.range(len(splits), numPartitions=len(splits))
        parcels = numbers.mapInArrow(lambda numbers: first.reduce_splits(splits, numbers), PARCELS)
    else:
        names = job.columns
        # `mapInArrow` cannot take a name with a dot in it, nor rows without columns.
        quoted = (functions.col("`" + name.replace("`", "``") + "`") for name in names)
        columns = (column.alias(f"c{at}") for at, column in enumerate(quoted))
        rows = held[job.table].select(functions.lit(True).alias("row"), *columns)
        parcels = rows.mapInArrow(lambda batches: first.reduce_rows(names, batches), PARCELS)
        # A DataFrame may have no partitions, and the later steps must run all the same.
        nothing = spark.range(1, numPartitions=1).mapInArrow(first.reduce_nothing, PARCELS)
        parcels = parcels.union(nothing)
    for step in later_steps:
        parcels = parcels.groupBy("bucket").applyInArrow(step.merger(), PARCELS)
    return parcels


@dataclass(frozen=True)
class _Step:
    """What executors do."""

    code: bytes
    options: Options

    def tasks(self) -> _native.Tasks:
        # An executor's Python sees every core of its machine.
        return _native.Tasks(self.options, TaskContext.get().cpus())

    def reduce_splits(self, splits: list[bytes], numbers: Iterator[Any]) -> Iterator[Any]:
        for batch in numbers:
            for number in batch["id"].to_pylist():
                yield from _batches(self.tasks().reduce_split(self.code, splits[number]))

    def do_all(self, split: bytes, later: list["_Step"], rows: Iterator[Any]) -> Iterator[Any]:
        for _ in rows:
            tasks = self.tasks()
            parcels = tasks.reduce_split(self.code, split)
            for step in later:
                parcels = tasks.merge_bucket(step.code, 0, [parcel for _, parcel in parcels])
            yield from _batches(parcels)

    def reduce_rows(self, names: list[str], batches: Iterator[Any]) -> Iterator[Any]:
        first_task = 1 + TaskContext.get().partitionId() * CHUNKS_PER_PARTITION
        for task, chunk in enumerate(_chunks(batches), first_task):
            rows = chunk.remove_column(0).rename_columns(names) if names else chunk.select([])
            yield from _batches(self.tasks().reduce_frame(self.code, task, rows))

    def reduce_nothing(self, rows: Iterator[Any]) -> Iterator[Any]:
        # Spark keeps a Python process for the next task only if it has read all its input.
        for _ in rows:
            yield from _batches(self.tasks().reduce_frame(self.code, 0, pyarrow.table({})))

    def merger(self) -> Callable[[Any], Any]:
        """Spark counts a function's parameters, and would take `self` for the key."""
        return lambda sent: self.merge_bucket(sent)

    def merge_bucket(self, sent: Any) -> Any:
        bucket, parcels = sent["bucket"][0].as_py(), sent["parcel"].to_pylist()
        merged = self.tasks().merge_bucket(self.code, bucket, parcels)
        return pyarrow.Table.from_batches(_batches(merged), ARROW_PARCELS)


ARROW_PARCELS = pyarrow.schema({"bucket": pyarrow.int32(), "parcel": pyarrow.binary()})


def _batches(parcels: list[Parcel]) -> list[Any]:
    """One each, since an Arrow batch holds at most 2 GB of bytes."""
    return [pyarrow.record_batch([[bucket], [sent]], ARROW_PARCELS) for bucket, sent in parcels]


def _chunks(batches: Iterator[Any]) -> Iterator[Any]:
    chunk, size = [], 0
    for batch in batches:
        chunk.append(batch)
        size += batch.nbytes
        if size >= CHUNK_BYTES:
            yield pyarrow.Table.from_batches(chunk)
            chunk, size = [], 0
    if chunk:
        yield pyarrow.Table.from_batches(chunk)


def _rows(parcels: DataFrame, left: _native.Left) -> DataFrame:
    """The answer, from parcels that are Arrow streams."""
    schema = _spark_schema(_for_spark(Result(left.parcel_head).to_arrow()))
    rows = parcels.mapInArrow(_unpack, schema)
    if left.order:
        rows = rows.orderBy(*(_sorted(rows[at], *direction) for at, *direction in left.order))
    if left.offset:
        rows = rows.offset(left.offset)
    if left.limit is not None:
        rows = rows.limit(left.limit)
    return rows.select(*(rows[at].alias(name) for at, name in enumerate(Result(left.head).columns)))


def _unpack(batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        for parcel in batch["parcel"]:
            yield from _for_spark(pyarrow.ipc.open_stream(parcel.as_py()).read_all()).to_batches()


def _sorted(column: Column, descending: bool, nulls_first: bool) -> Column:
    if descending:
        return column.desc_nulls_first() if nulls_first else column.desc_nulls_last()
    return column.asc_nulls_first() if nulls_first else column.asc_nulls_last()


def _for_spark(table: Any) -> Any:
    for position, field in enumerate(table.schema):
        if field.type == pyarrow.timestamp("ns"):
            try:
                column = table.column(position).cast(pyarrow.timestamp("us"))
            except pyarrow.ArrowInvalid:
                raise ComputeError(
                    "the answer has a time in nanoseconds, which Spark cannot hold; "
                    "CAST it to TIMESTAMP or to VARCHAR"
                ) from None
            table = table.set_column(position, field.name, column)
    return table


def _spark_schema(table: Any) -> StructType:
    """Times are in UTC, whatever the zone of the Spark session."""
    return from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
