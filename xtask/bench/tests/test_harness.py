"""The harness must refuse a wrong answer, and measure the command and nothing else."""

import sys
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

import command
import publish
from answers import OURS, WrongAnswerError, compare
from comparison import Comparison

BIG = 2**60
ROWS = [
    ("a", BIG, 0.5, Decimal("1000000000000.01")),
    ("b", 2, None, Decimal("2.00")),
    (None, 3, 0.0, Decimal("3.00")),
]


def table(rows):
    return pa.table(list(map(list, zip(*rows, strict=True))), names=list("wxyz")[: len(rows[0])])


def changed(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = value
    return rows


class Answers(unittest.TestCase):
    def test_order_and_float_rounding_are_free(self):
        rows = changed(0, 2, 0.5 + 1e-13)[::-1]
        self.assertLess(compare(table(rows), table(ROWS), 1, OURS), 1e-12)

    def test_every_kind_of_difference_is_refused(self):
        for name, rows in {
            "row missing": ROWS[:2],
            "row repeated": [ROWS[0], ROWS[1], ROWS[1]],
            "column missing": [row[:3] for row in ROWS],
            "key": changed(2, 0, ""),
            "integer": changed(0, 1, BIG + 1),
            "float": changed(0, 2, 0.500001),
            "NaN": changed(0, 2, float("nan")),
            "NULL for zero": changed(2, 2, None),
            "zero for NULL": changed(1, 2, 0.0),
            "decimal": changed(0, 3, Decimal("1000000000000.02")),
        }.items():
            with self.subTest(name), self.assertRaises(WrongAnswerError):
                compare(table(rows), table(ROWS), 1, OURS)

    def test_an_estimate_gives_its_worst_error_within_a_limit(self):
        exact = table([("a", 100), ("b", 1000)])
        error = compare(table([("a", 98), ("b", 1001)]), exact, 1, OURS, approximate=True)
        self.assertAlmostEqual(error, 0.02)
        with self.assertRaises(WrongAnswerError):
            compare(table([("a", 90), ("b", 1000)]), exact, 1, OURS, approximate=True)


class Command(unittest.TestCase):
    def test_peak_memory_is_the_commands_own(self):
        held = b"x" * 200_000_000
        usage = command.run(Path(sys.executable), ["-c", "b'x' * 50_000_000"])
        self.assertTrue(50_000_000 < usage.peak_bytes < len(held) / 2, usage)

    def test_a_failure_carries_its_message(self):
        with self.assertRaisesRegex(RuntimeError, "no such column"):
            command.run(Path(sys.executable), ["-c", "raise SystemExit('no such column')"])


class Reports(unittest.TestCase):
    def test_the_conclusion_owns_up_to_misses_and_gaps(self):
        self.assertEqual(
            Comparison("csv", 3, 2).conclusion({"csv/h2o-1": 16, "csv/h2o-2": 1}),
            "Geometric mean 4.00x (target 3x, met); worst 1.00x (target 2x, missed); "
            "only 2 of 7 queries.",
        )

    def test_only_the_marked_text_is_rewritten(self):
        page = "a\n<!-- begin x -->\nold\n<!-- end x -->\nb"
        self.assertEqual(publish.fill(page, "x", "new"), page.replace("old", "new"))
        with self.assertRaises(ValueError):
            publish.fill(page, "y", "new")
