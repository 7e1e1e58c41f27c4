"""Every input. Parquet comes from DuckDB with its defaults, unless the name says otherwise."""

from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from store import Input, derived, generated, rewritten, scattered

H2O_CSV = Input("h2o.csv", generated("h2o", 10_000_000))
H2O = Input("h2o.parquet", derived(H2O_CSV))
STATIONS_CSV = Input("stations.csv", generated("stations", 30_000_000), delimiter=";")
EVENTS_CSV = Input("events.csv", generated("events", 10_000_000), has_dates=True)
EVENTS = Input("events.parquet", derived(EVENTS_CSV))

LINEITEM_CSV = Input("lineitem.csv", generated("lineitem", 6_000_000), has_dates=True)
DECIMALS = ", ".join(
    f"{column}::DECIMAL(15, 2) AS {column}"
    for column in ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
)
LINEITEM = Input(
    "lineitem.parquet", derived(LINEITEM_CSV, f"SELECT * REPLACE ({DECIMALS}) FROM {{t}}")
)

# Ten rows a key, far apart. The multiplier is prime, so it only reorders the keys.
TEN_A_KEY = Input(
    "ten-a-key.parquet",
    derived(
        EVENTS,
        """SELECT row_number() OVER () * 15485863 % greatest(count(*) OVER () // 10, 1) AS k,
                  visitor, latency_ms FROM {t}""",
    ),
)

# A table, and the same shape with ten times the rows.
STATIONS_10M_CSV = Input("stations-10M.csv", generated("stations", 10_000_000), delimiter=";")
STATIONS_100M_CSV = Input("stations-100M.csv", generated("stations", 100_000_000), delimiter=";")
STATIONS_10M = Input("stations-10M.parquet", derived(STATIONS_10M_CSV))
STATIONS_100M = Input("stations-100M.parquet", derived(STATIONS_100M_CSV))

# The inputs of the `wide` suite.

WIDE_ROWS = 3_000_000
BASE = Input("base.parquet", derived(H2O, rows=WIDE_ROWS))


def both(name: str, sql: str, has_nulls: bool = False, rows: int = 0) -> tuple[Input, Input]:
    """The same table as CSV and as Parquet."""
    write = derived(BASE, sql, rows=rows)
    return (
        Input(f"{name}.csv", write, has_nulls=has_nulls),
        Input(f"{name}.parquet", write, has_nulls=has_nulls),
    )


def with_pyarrow(source: Path, target: Path) -> None:
    pq.write_table(pq.read_table(source), target)


def without_dictionaries(source: Path, target: Path) -> None:
    pq.write_table(pq.read_table(source), target, use_dictionary=False)


def with_polars(source: Path, target: Path) -> None:
    pl.read_parquet(source).write_parquet(target)


PYARROW = Input("pyarrow.parquet", rewritten(BASE, with_pyarrow))
POLARS = Input("polars.parquet", rewritten(BASE, with_polars))
PLAIN = Input("plain.parquet", rewritten(BASE, without_dictionaries))
GZIP = Input("gzip.parquet", derived(BASE, options="COMPRESSION gzip"))
ZSTD = Input("zstd.parquet", derived(BASE, options="COMPRESSION zstd"))
GZIP_CSV = Input("base.csv.gz", derived(BASE))
ZSTD_CSV = Input("base.csv.zst", derived(BASE))
MANY_FILES_CSV = Input("many-files.csv", scattered(BASE, 2000), is_folder=True)
MANY_FILES = Input("many-files.parquet", scattered(BASE, 2000), is_folder=True)

QUOTED_CSV = Input(
    "quoted.csv",
    derived(
        BASE,
        """SELECT id1 || ', Ltd' AS id1, id2, id3, v1, v3,
                  CASE WHEN id4 = 1 THEN 'first line' || chr(10) || 'second line'
                       WHEN id4 < 20 THEN 'said "' || id2 || '", then left'
                       ELSE 'no remarks' END AS remark FROM {t}""",
        options=r"FORCE_QUOTE (id1, id2, id3, remark), NEW_LINE '\r\n'",
    ),
    has_quoted_newlines=True,
)
NON_ASCII_CSV, NON_ASCII = both(
    "non-ascii",
    """SELECT ['Zürich', 'Αθήνα', 'Київ', '東京都', 'القاهرة'][v1] || ' ' || id4 AS id1,
              'très bien 👍 ' || id2 AS id2, v1, v2, v3 FROM {t}""",
)
LONG_KEYS_CSV, LONG_KEYS = both(
    "long-keys",
    """SELECT 'https://shop.example.com/catalogue/products/' || md5(id3) || '?item=' || id3 AS id3,
              v1, v3 FROM {t}""",
)
NULLS_CSV, NULLS = both(
    "nulls",
    """SELECT id1, if(id5 > 10, id4, NULL) AS id4, if(id6 % 3 > 0, v1, NULL) AS v1,
              if(id6 % 2 > 0, v2, NULL) AS v2, if(id6 % 5 > 0, v3, NULL) AS v3 FROM {t}""",
    has_nulls=True,
)
# Seventeen digits, both signs and nine orders of magnitude.
FLOATS_CSV, FLOATS = both(
    "floats", "SELECT id1, id4, (sin(id6) + 0.5) * exp(v3 / 5 - 10) AS v3 FROM {t}"
)
SORTED_CSV, SORTED = both("sorted", "FROM {t} ORDER BY id6")
FILLERS = ", ".join(
    f"{['id2', f'(id6 + {index}) % 1000', f'round(v3 + {index}, 2)'][index % 3]} AS c{index}"
    for index in range(197)
)
COLUMNS_200_CSV, COLUMNS_200 = both(
    "200-columns", f"SELECT id1, {FILLERS}, v1, v3 FROM {{t}}", rows=300_000
)
ROWS_1000_CSV, ROWS_1000 = both("1000-rows", "FROM {t} LIMIT 1000")
LOG_CSV = Input("log.csv", derived(EVENTS, rows=WIDE_ROWS), has_dates=True)
