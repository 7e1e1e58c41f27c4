"""`partwise.query` on one machine."""

import doctest
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import duckdb
import manual
import numpy
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import partwise
from partwise._pandas import SAMPLE_ROWS

COLUMNS = {"k": ["b", "a", "b", None], "n": [1, 2, 3, 4], "x": [1e16, 0.5, 1.0, None]}
TOTALS = "SELECT k, count(*) AS rows, sum(n) AS n, sum(x) AS x FROM t GROUP BY k"
EXPECTED = [("a", 1, 2, 0.5), ("b", 2, 4, 1e16), (None, 1, 4, None)]


def saved(folder, name):
    path = folder / name
    frame = polars.DataFrame(COLUMNS)
    (frame.write_csv if name.endswith(".csv") else frame.write_parquet)(path)
    return path


TABLES = {
    "arrow table": lambda _: pyarrow.table(COLUMNS),
    "arrow batch": lambda _: pyarrow.record_batch(COLUMNS),
    "arrow reader": lambda _: pyarrow.table(COLUMNS).to_reader(1),
    "polars": lambda _: polars.DataFrame(COLUMNS),
    "polars categories": lambda _: polars.DataFrame(COLUMNS).cast({"k": polars.Categorical}),
    "pandas": lambda _: pandas.DataFrame(COLUMNS),
    "pandas objects": lambda _: pandas.DataFrame(COLUMNS, dtype=object),
    "pandas categories": lambda _: pandas.DataFrame(COLUMNS).astype({"k": "category"}),
    "pandas nullable": lambda _: pandas.DataFrame(COLUMNS).astype({"n": "Int64", "x": "Float64"}),
    "pandas index": lambda _: pandas.DataFrame(COLUMNS).set_index("k"),
    "duckdb": lambda _: duckdb.from_arrow(pyarrow.table(COLUMNS)),
    "answer": lambda _: partwise.query("FROM t", {"t": pyarrow.table(COLUMNS)}),
    "csv": lambda folder: saved(folder, "t.csv"),
    "parquet": lambda folder: str(saved(folder, "t.parquet")),
    "list": lambda _: [pyarrow.table(COLUMNS)[:1], pandas.DataFrame(COLUMNS)[1:]],
    "chunks": lambda folder: pandas.read_csv(saved(folder, "t.csv"), chunksize=1),
    "generator": lambda _: iter(polars.DataFrame(COLUMNS).iter_slices(3)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_same_answer(kind, tmp_path):
    answer = partwise.query(TOTALS, {"t": TABLES[kind](tmp_path)})
    assert answer.rows() == EXPECTED
    assert (answer.receipt["rows_scanned"], answer.receipt["groups"]) == (4, 3)
    assert partwise.query("SELECT count(*) FROM t", {"t": TABLES[kind](tmp_path)}).rows() == [(4,)]


@pytest.mark.parametrize("wrap", [pyarrow.table, polars.DataFrame, pandas.DataFrame])
def test_frames_are_not_copied(wrap):
    numbers = numpy.arange(1000)
    frame = wrap({"n": numbers}, **({"copy": False} if wrap is pandas.DataFrame else {}))
    session = partwise._tables.session({"t": frame}, {})
    numbers[0] = 1000
    assert partwise.Result(session.query("SELECT max(n) FROM t")).rows() == [(1000,)]


def test_frames_are_let_go_of():
    before = pyarrow.total_allocated_bytes()
    partwise.query("SELECT sum(n) FROM t", {"t": pyarrow.table({"n": range(1000)})})
    assert pyarrow.total_allocated_bytes() == before


def test_pandas_objects():
    late = 2 * SAMPLE_ROWS
    frame = pandas.DataFrame(
        {
            "widens": pandas.Series([1] * late + [0.5], dtype=object),
            "mixed": [1] * late + ["one"],
            "money": [None] * late + [Decimal("0.10")],
            "odd": [1j] * (late + 1),
            7: 1,
        }
    )
    sql = 'SELECT sum(widens), max(mixed), sum(money), sum("7") FROM t'
    assert partwise.query(sql, {"t": frame}).rows() == [
        (late + 0.5, "one", Decimal("0.10"), late + 1)
    ]
    with pytest.raises(partwise.Error, match="odd"):
        partwise.query("SELECT max(odd) FROM t", {"t": frame})


@pytest.mark.parametrize("memory", ["1GB", "20kB"])
def test_chunks_fold_exactly_though_their_types_differ(memory, tmp_path):
    values = [10**15] * 300 + [0.1] * 300 + [-(10**15)] * 300
    lines = (f"{value},{'late' if row > 800 else ''}\n" for row, value in enumerate(values))
    (tmp_path / "t.csv").write_text("x,note\n" + "".join(lines))
    chunks = pandas.read_csv(tmp_path / "t.csv", chunksize=100)
    above = "count(*) FILTER (WHERE x > (SELECT median(x) FROM t))"
    sql = f"SELECT sum(x), count(note), {above} FROM t"
    answer = partwise.query(sql, {"t": chunks}, memory=memory)
    assert answer.rows() == [(float(sum(map(Fraction, values))), 99, 300)]


def test_an_iterator_that_fails_gives_no_answer():
    def frames():
        yield pyarrow.table(COLUMNS)
        raise KeyError("the next page")

    with pytest.raises(KeyError, match="the next page"):
        partwise.query(TOTALS, {"t": frames()})


def test_no_rows():
    for table in [pyarrow.table(COLUMNS)[:0].to_reader(), pandas.DataFrame(COLUMNS)[:0]]:
        answer = partwise.query(TOTALS, {"t": table})
        assert answer.to_pandas().shape == answer.to_polars().shape == (0, 4)
    assert partwise.query("SELECT count(*) FROM t", {"t": []}).rows() == [(0,)]


def test_answers_keep_their_values_in_every_form(tmp_path):
    cells = {
        "big": [2**53 + 1, None],
        "money": [Decimal("-0.05"), None],
        "day": [date(1969, 12, 31), None],
        "at": [datetime(2026, 1, 2, 3, 4, 5, 6), None],
        "flag": [True, None],
    }
    sql = "SELECT sum(big) AS big, money, day, at, flag FROM t GROUP BY ALL"
    answer = partwise.query(sql, {"t": pyarrow.table(cells)})
    assert (answer.columns, len(answer)) == (list(cells), 2)
    assert answer.rows() == list(zip(*cells.values(), strict=True))
    assert answer.to_arrow().to_pydict() == pyarrow.table(answer).to_pydict() == cells
    assert answer.to_polars().to_dict(as_series=False) == cells
    assert answer.to_polars()["big"].dtype == polars.Int64
    assert answer.to_pandas()["big"].tolist() == [2**53 + 1, pandas.NA]
    answer.write(tmp_path / "answer.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "answer.parquet").to_pydict() == cells


def test_sums_past_64_bits_stay_whole():
    answer = partwise.query("SELECT sum(n) AS n FROM t", {"t": pyarrow.table({"n": [2**62] * 4})})
    assert answer.to_pandas()["n"][0] == answer.to_polars()["n"][0] == 2**64


def test_views_show_the_ends_and_keep_text_as_text():
    table = pyarrow.table({"<b>": [f"<script>{row:02}\x1b" for row in range(50)]})
    answer = partwise.query(
        'SELECT "<b>", approx_count_distinct(1) AS n FROM t GROUP BY 1', {"t": table}
    )
    page = answer._repr_html_()
    assert "<script>" not in page and "<b>" not in page and "≈ n" in page
    for view in (page, repr(answer)):
        assert re.findall(r"(\d\d)\\u", view) == [f"{n:02}" for n in [*range(10), *range(40, 50)]]
        assert "50 groups" in view


def test_csv_options(tmp_path):
    (tmp_path / "t.csv").write_bytes("note\nZürich|01/02/2026|1,250|7\n-|-|-|-\n".encode("cp1252"))
    answer = partwise.query(
        "FROM t",
        {"t": tmp_path / "t.csv"},
        delimiter="|",
        header=False,
        skip_rows=1,
        null="-",
        types={"column3": "text"},
        date_format="%d/%m/%Y",
        decimal=",",
        encoding="windows-1252",
    )
    assert answer.rows() == [("Zürich", date(2026, 2, 1), 1.25, "7"), (None,) * 4]
    for text, option in [
        ("x\nkg\n1\n2\n", {"header_rows": 2}),
        ("x\n1\nx\n2\n", {"repeated_headers": "skip"}),
    ]:
        (tmp_path / "t.csv").write_text(text)
        assert partwise.query("FROM t", {"t": tmp_path / "t.csv"}, **option).rows() == [(1,), (2,)]


@pytest.mark.parametrize(
    ("sql", "arguments", "kind", "words"),
    [
        ("SELECT regin FROM meters", {}, partwise.QueryError, "region"),
        ("FROM 'nowhere.csv'", {}, partwise.InputError, "nowhere.csv"),
        ("SELECT CAST(region AS INT) FROM meters", {}, partwise.ComputeError, "TRY_CAST"),
        ("FROM t", {"tables": {"t": 5}}, TypeError, "'t' is of type int"),
        ("FROM t", {"tables": {"t": iter([5])}}, TypeError, "not a frame"),
        ("FROM meters", {"thread": 1}, TypeError, "thread: there is no such option"),
        ("FROM meters", {"types": {"regoin": "text"}}, partwise.QueryError, "did you mean region"),
        ("FROM meters", {"tolerance": 2}, ValueError, "tolerance: give a number from 0"),
        ("FROM meters", {"threads": 0}, ValueError, "threads: give 1 to"),
        ("FROM meters", {"memory": "lots"}, ValueError, "500MB"),
        ("FROM meters", {"header": "yes"}, TypeError, "header"),
    ],
)
def test_errors(sql, arguments, kind, words):
    with pytest.raises(kind, match=words):
        partwise.query(sql, **arguments)


def test_describe(tmp_path):
    for table in (pandas.DataFrame(COLUMNS), saved(tmp_path, "t.csv")):
        profile = partwise.describe(table).to_polars()
        assert profile.select("column", "type", "nulls", "distinct").rows() == [
            ("k", "text", 1, 2),
            ("n", "integer", 0, 4),
            ("x", "float", 1, 3),
        ]


def test_summarize_reads_only_what_is_new(tmp_path):
    days, summary = tmp_path / "days", tmp_path / "days.partwise"
    days.mkdir()
    for day in (1, 2):
        (days / f"{day}.csv").write_text(f"k,n,x\na,{day},0.1\n")
        report = partwise.summarize(TOTALS, summary, {"t": days})
        assert (report["inputs"], report["receipt"]["files_read"]) == (day, 1)
        assert f"{day}.csv" in repr(report)
    assert partwise.query(TOTALS, {"t": summary}).rows() == [("a", 2, 3, 0.2)]

    partwise.summarize(TOTALS, tmp_path / "frame.partwise", {"t": pandas.DataFrame(COLUMNS)})
    assert partwise.query(TOTALS, {"t": tmp_path / "frame.partwise"}).rows() == EXPECTED


def test_explain():
    explanation = partwise.explain(TOTALS, {"t": pandas.DataFrame(COLUMNS)}, by="k")
    assert "4 rows in memory" in repr(explanation)
    assert "4 rows in memory" in json.dumps(explanation)
    assert "4 rows in memory" in explanation._repr_html_()
    with pytest.raises(ValueError, match="not negative"):
        partwise.explain("FROM meters", touch_cost=-1)


def test_other_threads_run_during_a_query(tmp_path):
    # The query can end only if this thread feeds the pipe meanwhile.
    os.mkfifo(tmp_path / "pipe.csv")
    answers = []
    asking = threading.Thread(
        target=lambda: answers.append(partwise.query(f"SELECT sum(n) FROM '{tmp_path}/pipe.csv'"))
    )
    asking.start()
    with open(tmp_path / "pipe.csv", "w") as pipe:
        assert partwise.query("SELECT 1").rows() == [(1,)]
        pipe.write("n\n1\n2\n")
    asking.join()
    assert answers[0].rows() == [(3,)]


ENDLESS = """
import partwise, pyarrow
batch = pyarrow.record_batch({"x": range(1_000_000)})
table = pyarrow.Table.from_batches([batch] * 100_000)
try:
    print(flush=True)
    partwise.query("SELECT sum(ln(x + 1)) FROM t", {"t": table})
except KeyboardInterrupt:
    print(partwise.query("SELECT 'interrupted'").rows()[0][0])
"""


def test_ctrl_c_ends_a_query_and_leaves_python_usable():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(2)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == b"interrupted\n"
        finally:
            child.kill()


def count_meters(_=None):
    return partwise.query("SELECT count(*) FROM meters").rows()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_starts_its_own_threads():
    expected = count_meters()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_meters).get(60) == expected


def test_the_examples_in_the_docs():
    assert doctest.testmod(partwise) == (0, 2)
    readme = Path(__file__).parents[1] / "README.md"
    failed, tried = doctest.testfile(str(readme), module_relative=False)
    assert failed == 0 < tried


def test_the_examples_in_the_manual(tmp_path):
    manual.run_examples(tmp_path)
