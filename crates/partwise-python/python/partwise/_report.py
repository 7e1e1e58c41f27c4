"""What `summarize` and `explain` give."""

import json
from html import escape
from typing import Any


class Report(dict[str, Any]):
    """The fields of the command's JSON, which print as the command's text."""

    def __init__(self, fields: str, text: str) -> None:
        super().__init__(json.loads(fields))
        self._text = text.rstrip()

    def __repr__(self) -> str:
        return self._text


class Explanation(Report):
    """A report that is also a page."""

    def __init__(self, fields: str, text: str, page: str) -> None:
        super().__init__(fields, text)
        self._page = page

    def to_html(self) -> str:
        """A whole page, which needs no other file."""
        return self._page

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles leave the notebook alone.
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self._page)}"></iframe>'
