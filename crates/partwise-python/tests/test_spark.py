"""`partwise.spark` on two executors."""

import os
from datetime import datetime

import local_clusters
import manual
import psutil
import pyarrow
import pytest
from on_any_cluster import EVERY_EXACT_AGGREGATE, ROWS, OnAnyCluster, bits, on_one_machine

import partwise.spark


@pytest.fixture(scope="module")
def spark():
    # Short-lived machines start sooner without the optimising compiler.
    with local_clusters.spark(java_options="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") as spark:
        spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        yield spark


@pytest.fixture
def ask(spark):
    return lambda *given, **named: partwise.spark.query(spark, *given, **named).toArrow()


@pytest.fixture
def kill_once(monkeypatch, tmp_path):
    """The first executor to merge dies, with its shuffle files. Gives the proof."""
    proof, test = tmp_path / "killed", os.getpid()

    class Mortal(partwise.spark._Step):
        def merge_bucket(self, sent):
            try:
                proof.touch(exist_ok=False)
            except FileExistsError:
                return super().merge_bucket(sent)
            parents = psutil.Process().parents()
            assert test in [parent.pid for parent in parents]
            next(parent for parent in parents if parent.name() == "java").kill()
            os._exit(1)

    monkeypatch.setattr(partwise.spark, "_Step", Mortal)
    return proof


def test_a_dataframe_is_a_table(spark, sales):
    frame = spark.read.parquet(str(sales / "t.parquet")).repartition(3)
    frame = frame.selectExpr("*", "array(1) AS nested", "1 AS `odd.``name`")
    answer = partwise.spark.query(spark, EVERY_EXACT_AGGREGATE, {"T": frame})
    assert bits(answer.toArrow()) == on_one_machine(EVERY_EXACT_AGGREGATE, {"t": sales / "t.csv"})
    assert answer.receipt["rows_scanned"] == ROWS
    for table, count, total in [(frame, ROWS, ROWS), (frame.where("false"), 0, None)]:
        sql = 'SELECT count(*), (SELECT sum("odd.`name") FROM t) FROM t'
        assert partwise.spark.query(spark, sql, {"t": table}).collect() == [(count, total)]


def test_times_are_in_utc(spark, ask):
    frame = spark.sql("SELECT timestamp '2026-01-01 09:00:00' AS at")
    assert ask("FROM t", {"t": frame}).to_pylist() == [{"at": datetime(2026, 1, 1)}]
    with pytest.raises(partwise.ComputeError, match="nanoseconds"):
        ask("FROM t", {"t": pyarrow.table({"at": pyarrow.array([1], "timestamp[ns]")})})


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT shop, sum(units) AS units FROM t GROUP BY shop, customer",
        "SELECT note, day FROM t ORDER BY shop DESC NULLS FIRST LIMIT 500 OFFSET 3",
    ],
)
def test_a_large_answer_stays_on_the_cluster(spark, sales, sql, monkeypatch):
    monkeypatch.setattr(partwise.spark, "MOST_GATHERED_BYTES", 100)
    tables = {"t": sales / "t.csv"}
    answer = partwise.spark.query(spark, sql, tables, partitions=2)
    assert not answer.isLocal()
    assert bits(answer.toArrow()) == on_one_machine(sql, tables)


class TestSpark(OnAnyCluster):
    pass


def test_the_example_in_the_manual(spark, tmp_path):
    manual.run_examples(tmp_path, "partwise.spark", spark=spark)
