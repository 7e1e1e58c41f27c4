"""Rewrites the answers in the files of `duckdb/` with those that DuckDB gives."""

import contextlib
from pathlib import Path

import duckdb

HERE = Path(__file__).parent
TYPES = {
    "DECIMAL": "decimal",
    "DOUBLE": "float",
    "FLOAT": "float",
    "VARCHAR": "text",
    "TIMESTAMP": "timestamp",
    "DATE": "date",
    "BOOLEAN": "boolean",
    '"NULL"': "null",
}


def type_name(name: str) -> str:
    if name.endswith(("INT", "INTEGER", ", 0)", ",0)")):
        return "integer"
    return next((ours for theirs, ours in TYPES.items() if name.startswith(theirs)), name)


def cell(text: str | None) -> str:
    if text is None:
        return "NULL"
    text = text.removesuffix("+00").replace("-nan", "nan")
    return text if text and text == text.strip() else f"'{text}'"


def answer(database: duckdb.DuckDBPyConnection, sql: str) -> list[str]:
    """The types, and then the rows."""
    try:
        rows = database.sql(sql)
        as_text = ", ".join(f"#{number + 1}::VARCHAR" for number in range(len(rows.types)))
        lines = [[cell(text) for text in row] for row in rows.project(as_text).fetchall()]
    except duckdb.Error:
        return ["error"]
    return [" | ".join(line) for line in [[type_name(str(it)) for it in rows.types], *lines]]


def case(database: duckdb.DuckDBPyConnection, line: str) -> str:
    if not line or line.startswith("#"):
        return line
    if line.upper().startswith(("SELECT", "FROM", "WITH")):
        return "\n    ".join([line, *answer(database, line)])
    expression = line.partition(" => ")[0]
    return f"{expression} => {' '.join(answer(database, f'SELECT {expression}'))}"


def main() -> None:
    with contextlib.chdir(HERE), duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'; SET threads = 1")
        database.execute("CREATE TABLE t AS FROM 'orders.csv'")
        for path in Path("duckdb").glob("*.txt"):
            lines = [line for line in path.read_text().splitlines() if not line.startswith(" ")]
            path.write_text("".join(f"{case(database, line)}\n" for line in lines))


if __name__ == "__main__":
    main()
