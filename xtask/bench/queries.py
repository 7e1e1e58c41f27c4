"""Every question, in each engine's words. In SQL, `{t}` stands for the input."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import polars as pl
from polars import col


@dataclass(frozen=True)
class Query:
    """A question whose answer starts with `keys` columns that identify a row."""

    sql: str
    keys: int
    polars: Callable[[pl.LazyFrame], pl.LazyFrame]
    # The SQL of the engines that spell it differently.
    dialects: Mapping[str, str] = field(default_factory=dict)
    # For an approximate question, the exact one that its error is measured against.
    exact: "Query | None" = None


def grouped(
    keys: str,
    aggregates: str,
    *expressions: pl.Expr,
    exact: Query | None = None,
    **dialects: str,
) -> Query:
    """A plain GROUP BY. `expressions` are the aggregates for Polars, `dialects` for other peers."""

    def sql(aggregates: str) -> str:
        return f"SELECT {keys}, {aggregates} FROM {{t}} GROUP BY {keys}"

    names = keys.split(", ")
    named = {f"value{index}": expression for index, expression in enumerate(expressions)}
    return Query(
        sql(aggregates),
        len(names),
        lambda table: table.group_by(names).agg(**named),
        {engine: sql(spelling) for engine, spelling in dialects.items()},
        exact,
    )


def filtered(query: Query, condition: str, predicate: pl.Expr) -> Query:
    def sql(text: str) -> str:
        return text.replace("{t}", f"{{t}} WHERE {condition}")

    return Query(
        sql(query.sql),
        query.keys,
        lambda table: query.polars(table.filter(predicate)),
        {engine: sql(text) for engine, text in query.dialects.items()},
    )


v1, v2, v3 = col("v1"), col("v2"), col("v3")

H2O = {
    1: grouped("id1", "sum(v1)", v1.sum()),
    2: grouped("id1, id2", "sum(v1)", v1.sum()),
    3: grouped("id3", "sum(v1), avg(v3)", v1.sum(), v3.mean()),
    4: grouped("id4", "avg(v1), avg(v2), avg(v3)", v1.mean(), v2.mean(), v3.mean()),
    5: grouped("id6", "sum(v1), sum(v2), sum(v3)", v1.sum(), v2.sum(), v3.sum()),
    6: grouped(
        "id4, id5",
        "median(v3), stddev_samp(v3)",
        v3.median(),
        v3.std(),
        # Its `median` samples.
        clickhouse="quantileExactInclusive(0.5)(v3), stddevSamp(v3)",
    ),
    7: grouped("id3", "max(v1) - min(v2)", v1.max() - v2.min()),
    9: grouped("id2, id4", "pow(corr(v1, v2), 2)", pl.corr("v1", "v2") ** 2),
    10: grouped("id1, id2, id3, id4, id5, id6", "sum(v3), count(*)", v3.sum(), pl.len()),
}
TOTALS = grouped("id1", "count(*), sum(v1), avg(v3)", pl.len(), v1.sum(), v3.mean())
SPREAD = grouped("id4", "sum(v3), stddev_samp(v3)", v3.sum(), v3.std())
RARE_ROWS = filtered(TOTALS, "id2 = 'id042' AND v2 > 12", (col("id2") == "id042") & (v2 > 12))

temperature = col("temperature")
STATIONS = grouped(
    "station",
    "min(temperature), avg(temperature), max(temperature)",
    temperature.min(),
    temperature.mean(),
    temperature.max(),
)

quantity, price = col("l_quantity"), col("l_extendedprice")
discount, shipdate = col("l_discount"), col("l_shipdate")
TPCH_1 = filtered(
    grouped(
        "l_returnflag, l_linestatus",
        """sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
           sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
           avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)""",
        quantity.sum(),
        price.sum(),
        (price * (1 - discount)).sum(),
        (price * (1 - discount) * (1 + col("l_tax"))).sum(),
        quantity.mean(),
        price.mean(),
        discount.mean(),
        pl.len(),
    ),
    "l_shipdate <= DATE '1998-09-02'",
    shipdate <= date(1998, 9, 2),
)
TPCH_6 = filtered(
    Query(
        "SELECT sum(l_extendedprice * l_discount) FROM {t}",
        0,
        lambda table: table.select((price * discount).sum()),
    ),
    """l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
       AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
    shipdate.is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left")
    & discount.is_between(Decimal("0.05"), Decimal("0.07"))
    & (quantity < 24),
)

visitor, latency = col("visitor"), col("latency_ms")


def distinct_visitors(key: str) -> Query:
    return grouped(key, "count(DISTINCT visitor)", visitor.n_unique())


def approximate_visitors(key: str) -> Query:
    return grouped(
        key,
        "approx_count_distinct(visitor)",
        visitor.approx_n_unique(),
        exact=distinct_visitors(key),
        datafusion="approx_distinct(visitor)",
        clickhouse="uniq(visitor)",
    )


def p95(key: str) -> Query:
    return grouped(
        key,
        "quantile_cont(latency_ms, 0.95)",
        latency.quantile(0.95, "linear"),
        clickhouse="quantileExactInclusive(0.95)(latency_ms)",
    )


def approximate_p95(key: str) -> Query:
    return grouped(
        key,
        "approx_quantile(latency_ms, 0.95)",
        latency.approx_quantile(0.95),
        exact=p95(key),
        datafusion="approx_percentile_cont(latency_ms, 0.95)",
        clickhouse="quantile(0.95)(latency_ms)",
    )


def latency_by(key: str) -> Query:
    return grouped(
        key, "count(*), avg(latency_ms), max(latency_ms)", pl.len(), latency.mean(), latency.max()
    )


ONE_DAY = filtered(latency_by("region"), "day = DATE '2024-03-15'", col("day") == date(2024, 3, 15))
HOURLY = Query(
    "SELECT date_trunc('hour', ts) AS h, count(*), avg(latency_ms) FROM {t} GROUP BY h",
    1,
    lambda table: table.group_by(col("ts").dt.truncate("1h")).agg(pl.len(), latency.mean()),
    {
        # Its plain `DateTime` leaves as an integer.
        "clickhouse": """SELECT toDateTime64(h, 6), n, mean FROM (
            SELECT toStartOfHour(ts) AS h, count(*) AS n, avg(latency_ms) AS mean
            FROM {t} GROUP BY h)"""
    },
)
