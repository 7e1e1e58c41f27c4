"""`partwise.dask` on two worker processes."""

import os
import signal

import local_clusters
import manual
import pytest
from on_any_cluster import ROWS, OnAnyCluster

import partwise.dask


@pytest.fixture(scope="module")
def client():
    with local_clusters.dask() as client:
        yield client


@pytest.fixture
def ask(client):
    return lambda *given, **named: partwise.dask.query(client, *given, **named).to_arrow()


@pytest.fixture
def kill_once(monkeypatch, tmp_path):
    """The first worker to merge dies, with the partials that it holds. Gives the proof."""
    proof = tmp_path / "killed"

    def merge_or_die(*given, **named):
        try:
            proof.touch(exist_ok=False)
        except FileExistsError:
            return partwise.dask._merge_bucket(*given, **named)
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(partwise.dask, "_merge_bucket", merge_or_die)
    return proof


class TestDask(OnAnyCluster):
    pass


def test_the_receipt_counts_the_shuffle_between_workers(client, sales):
    sql, tables = "SELECT day, count(*) FROM t GROUP BY day", {"t": sales / "t.csv"}
    receipt = partwise.dask.query(client, sql, tables, partitions=4).receipt
    assert (receipt["rows_scanned"], receipt["groups"], receipt["rows_shuffled"]) == (ROWS, 3, 12)
    assert partwise.dask.query(client, sql, tables).receipt["rows_shuffled"] == 3
    with pytest.raises(ValueError, match="partitions"):
        partwise.dask.query(client, sql, tables, partitions=0)


def test_the_example_in_the_manual(client, tmp_path):
    manual.run_examples(tmp_path, "partwise.dask", client=client)
