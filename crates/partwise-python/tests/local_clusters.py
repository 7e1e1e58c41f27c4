"""Real clusters of two worker processes, which listen on loopback alone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


@contextmanager
def spark(workers: int = 2, megabytes: int = 512, java_options: str = "") -> Iterator[Any]:
    import pyspark
    from pyspark.sql import SparkSession

    with TemporaryDirectory() as scratch:
        # The cluster keeps its executors' folders in Spark's home.
        home = Path(scratch)
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(Path(pyspark.__file__).parent / part)
        os.environ.update(
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_LOCAL_HOSTNAME="localhost",
            SPARK_HOME=str(home),
            SPARK_SCALA_VERSION="2.13",
            PYSPARK_PYTHON=sys.executable,
        )
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.master.rest.enabled": "false",
            "spark.executor.memory": f"{megabytes}m",
            "spark.driver.extraJavaOptions": java_options,
            "spark.executor.extraJavaOptions": java_options,
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": str(workers),
            "spark.sql.warehouse.dir": str(home / "warehouse"),
        }
        master = f"local-cluster[{workers},1,{2 * megabytes}]"
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        try:
            yield session
        finally:
            session.stop()


@contextmanager
def dask(workers: int = 2) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
