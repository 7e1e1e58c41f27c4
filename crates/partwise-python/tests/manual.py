"""Runs the Python examples of the manual, but for those under a line `<!-- not run: WHY -->`."""

import contextlib
import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[3]
EXAMPLE = re.compile(r"(<!-- not run: .+\n)? *```python\n((?s:.*?)) *```")
ADAPTER = re.compile(r"partwise\.(?:dask|spark)")


def run_examples(folder: Path, adapter: str | None = None, **names: object) -> None:
    """Runs in order those that need no cluster, and those for the one of `adapter`."""
    adapters = set()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        scope = dict(names)
        for excuse, code in EXAMPLE.findall(page.read_text()):
            needed = next(iter(ADAPTER.findall(code)), None)
            if not excuse and needed in (None, adapter):
                with contextlib.chdir(folder):
                    exec(compile(textwrap.dedent(code), f"an example in {page}", "exec"), scope)
                adapters.add(needed)
    assert adapter in adapters, "no example was found"
