"""The folder of generated inputs, and the ways to write one."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

REPOSITORY = Path(__file__).resolve().parents[2]

Writer = Callable[["Store", Path], None]


@dataclass(frozen=True)
class Input:
    """A file, or a folder of files. The name's ending gives the format."""

    name: str
    write: Writer
    delimiter: str = ","
    has_nulls: bool = False
    has_dates: bool = False
    has_quoted_newlines: bool = False
    is_folder: bool = False

    @property
    def is_parquet(self) -> bool:
        return self.name.endswith(".parquet")

    @property
    def extension(self) -> str:
        return "".join(Path(self.name).suffixes)


@dataclass(frozen=True)
class Store:
    """Makes each input when it is first needed, and keeps it."""

    folder: Path
    scale: float

    def rows(self, at_full_scale: int) -> int:
        return max(1, round(at_full_scale * self.scale))

    def path(self, source: Input) -> Path:
        path = self.folder / source.name
        if not path.exists():
            print(f"writing {path}", file=sys.stderr)
            with whole_or_nothing(path) as draft:
                source.write(self, draft)
        return path

    def pattern(self, source: Input) -> str:
        """The input as a path or glob."""
        path = self.path(source)
        return str(path / f"*{source.extension}" if source.is_folder else path)

    def literal(self, source: Input) -> str:
        """The input as it is written after FROM."""
        return quoted(self.pattern(source))

    def warm(self, source: Input) -> None:
        """Brings the input into the page cache, so that the first engine does not pay for all."""
        path = self.path(source)
        for file in path.iterdir() if source.is_folder else [path]:
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


def quoted(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def column_names(table: str) -> list[str]:
    with duckdb.connect() as database:
        return [row[0] for row in database.execute(f"DESCRIBE FROM {table}").fetchall()]


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """Gives a place to write, which becomes `path` only if the writing ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder) / path.name
        yield draft
        shutil.move(draft, path)


def generated(dataset: str, rows: int) -> Writer:
    """CSV from `partwise-datagen`."""

    def write(store: Store, path: Path) -> None:
        example = ["--package", "partwise-datagen", "--example", "csv"]
        command = ["cargo", "run", "--quiet", "--release", *example, dataset, str(store.rows(rows))]
        with path.open("wb") as out:
            subprocess.run(command, stdout=out, cwd=REPOSITORY, check=True)

    return write


def built(package: str, example: str) -> Writer:
    """A program, kept like the inputs so that it is built before anything is timed."""

    def write(_: Store, path: Path) -> None:
        shutil.copy(build("--package", package, "--example", example), path)

    return write


def build(*target: str) -> Path:
    """Builds one program for release."""
    command = ["cargo", "build", "--release", *target, "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(command, cwd=REPOSITORY)
    [binary] = filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))
    return Path(binary)


def derived(source: Input, sql: str = "FROM {t}", options: str = "", rows: int = 0) -> Writer:
    """DuckDB's output for `sql`, in which `{t}` is `source`, or its first `rows` rows."""

    def write(store: Store, path: Path) -> None:
        table = store.literal(source)
        if rows:
            table = f"(FROM {table} LIMIT {store.rows(rows)})"
        settings = f"({options})" if options else ""
        with duckdb.connect() as database:
            database.execute(f"COPY ({sql.format(t=table)}) TO {quoted(path)} {settings}")

    return write


def rewritten(source: Input, rewrite: Callable[[Path, Path], None]) -> Writer:
    """`source` as another library saves it."""
    return lambda store, path: rewrite(store.path(source), path)


def scattered(source: Input, files: int) -> Writer:
    """`source` cut into a folder of equal files."""

    def write(store: Store, path: Path) -> None:
        path.mkdir()
        count = store.rows(files)
        with duckdb.connect() as database:
            database.execute(f"CREATE TABLE t AS FROM {store.literal(source)}")
            [(rows,)] = database.execute("SELECT count(*) FROM t").fetchall()
            for index in range(count):
                start, end = rows * index // count, rows * (index + 1) // count
                file = quoted(path / f"{index:05}{path.suffix}")
                database.execute(
                    f"COPY (FROM t WHERE rowid >= {start} AND rowid < {end}) TO {file}"
                )

    return write
