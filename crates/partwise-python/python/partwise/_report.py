"""What `summarize` and `explain` give."""

import json
from typing import Any


class Report(dict[str, Any]):
    """The fields of the command's JSON, which print as the command's text."""

    def __init__(self, fields: str, text: str) -> None:
        super().__init__(json.loads(fields))
        self._text = text.rstrip()

    def __repr__(self) -> str:
        return self._text
