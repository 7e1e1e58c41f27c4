"""Tests that Spark and Dask both pass. `ask` gives their answers as Arrow tables."""

import json
import random

import pyarrow
import pyarrow.parquet
import pytest

import partwise

ROWS = 12_000
EVERY_EXACT_AGGREGATE = """
    SELECT shop, day, count(*) AS n, sum(amount) AS total, avg(amount) AS mean,
           stddev(amount) AS spread, corr(amount, units) AS r, sum(units) AS units,
           arg_max(note, amount) AS note, count(DISTINCT customer) AS customers,
           median(amount) AS middle, mode(customer) AS usual,
           approx_count_distinct(customer) AS about, approx_count_of(customer, 7) AS sevens
    FROM t GROUP BY ALL"""


def write_sales(folder):
    """Floats whose plain sum depends on the order, notes of several lines, and a late 0.5."""
    dice = random.Random(1)
    lines = ["shop,day,customer,amount,units,note"]
    for row in range(ROWS):
        shop = dice.choice(["", "a", "b", "Zürich"])
        amount = dice.uniform(-1, 1) * 10 ** dice.randrange(16)
        units = 0.5 if row == ROWS - 3 else dice.randrange(100)
        note = dice.choice(["none", f'"row {row}\nb,2026-01-01,1,1,1,no"'])
        customer = int(dice.paretovariate(0.3)) % 5000
        lines.append(f"{shop},2026-01-0{1 + row % 3},{customer},{amount!r},{units},{note}")
    (folder / "t.csv").write_text("\n".join(lines) + "\n")
    table = partwise.query("FROM t", {"t": folder / "t.csv"}).to_arrow()
    pyarrow.parquet.write_table(table, folder / "t.parquet", row_group_size=1000)


def bits(table):
    """`repr` tells every two floats apart."""
    return table.column_names, repr([column.to_pylist() for column in table.columns])


def on_one_machine(sql, tables):
    return bits(partwise.query(sql, tables).to_arrow())


class OnAnyCluster:
    @pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
    def test_answers_are_those_of_one_machine(self, ask, sales, name):
        tables = {"t": sales / name}
        answer = ask(EVERY_EXACT_AGGREGATE, tables, partitions=3)
        assert bits(answer) == on_one_machine(EVERY_EXACT_AGGREGATE, tables)

    @pytest.mark.parametrize(
        "sql",
        [
            "SELECT customer, sum(amount) FROM t GROUP BY 1 ORDER BY count(*) LIMIT 9 OFFSET 2",
            """SELECT n, count(*) AS customers
               FROM (SELECT customer, count(*) AS n FROM t
                     WHERE amount > (SELECT avg(amount) FROM t) GROUP BY customer) GROUP BY n""",
            "SELECT note FROM t WHERE customer = 77",
            "SELECT count(*) AS n, sum(amount) AS s FROM t WHERE customer % 2 = 5",
        ],
        ids=["order and limit", "subqueries", "rows", "no rows"],
    )
    def test_clauses_keep_their_meaning(self, ask, sales, sql):
        tables = {"t": sales / "t.parquet"}
        assert bits(ask(sql, tables, partitions=3)) == on_one_machine(sql, tables)

    def test_sketches_keep_their_bounds(self, ask, sales):
        tables = {"t": sales / "t.parquet"}
        sql = "SELECT approx_quantile(amount, 0.9) AS q, approx_top_k(customer, 3) AS top FROM t"
        [row] = ask(sql, tables, partitions=3, bounds=True).to_pylist()
        truth = pyarrow.parquet.read_table(tables["t"]).to_pandas()
        assert row["q_low"] <= truth["amount"].quantile(0.9) <= row["q_high"]
        counts, top = truth["customer"].value_counts(), json.loads(row["top"])
        assert [item["value"] for item in top] == list(counts.index[:3])
        assert all(item["low"] <= counts[item["value"]] <= item["high"] for item in top)

    def test_a_changed_file_gives_its_new_answer_or_its_fault(self, ask, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        for digit in (1, 2):
            (tmp_path / "t.csv").write_text("k;n\n" + f"a;{digit},5\n" * 4000)
            answer = ask("SELECT sum(n) AS n FROM 't.csv'", decimal=",")
            assert answer.to_pylist() == [{"n": 4000 * (digit + 0.5)}]
        with open(tmp_path / "t.csv", "a") as file:
            file.write("a;1;1\n")
        with pytest.raises(partwise.InputError, match="line 4002 has 3 fields"):
            ask("SELECT sum(n) FROM 't.csv'", partitions=2)

    def test_what_only_the_driver_has_is_queried_there(self, ask):
        sql = "SELECT t, sum(n) AS n, t + INTERVAL 1 DAY AS t, NULL AS nothing FROM t GROUP BY 1"
        times = pyarrow.array([1, None], "timestamp[us]")
        tables = {"t": pyarrow.table({"t": times, "n": [2**63 - 1, None]})}
        assert bits(ask(sql, tables)) == on_one_machine(sql, tables)

    def test_a_worker_killed_while_merging_changes_nothing(self, ask, sales, kill_once):
        tables = {"t": sales / "t.parquet"}
        answer = ask(EVERY_EXACT_AGGREGATE, tables, partitions=4)
        assert kill_once.exists()
        assert bits(answer) == on_one_machine(EVERY_EXACT_AGGREGATE, tables)
