"""Extract a chat model's reply from the envelope in which a service returns it."""

import json
from dataclasses import replace
from typing import Any

from reportgen.tables.table import LISTS, Table

REPLY = "(reply)"
_COLUMNS = ("response", "result", "modelOutput", "choices", "candidates", "message")
# Where the reply is, within each layer. Of several alternative replies, the first counts.
_WITHIN = "body message choices candidates output content parts text tool_calls function arguments generation".split()
_ALTERNATIVES = ("choices", "candidates")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


def with_replies(table: Table) -> Table:
    """Replace the first column of envelopes by their replies, unless the table has a column `prediction`."""
    envelopes = [(index, column) for index, column in enumerate(table.headers) if column in _COLUMNS]
    if envelopes and table.find("prediction") is None:
        for index, column in envelopes:
            cells = table.frame.iloc[:, index]
            if any(not isinstance(cell, str) and _text({column: cell}, column) for cell in cells[:100]):
                frame = table.frame.copy()
                frame.isetitem(index, [_text({column: cell}, column) for cell in cells])
                return replace(table, frame=frame.rename(columns={column: f"{column} {REPLY}"}))
    return table


def _text(value: Any, *keys: str) -> str:
    if isinstance(value, LISTS):
        return "\n".join(filter(None, map(_text, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    if value.get("thought") or value.get("type") in _THOUGHTS:
        return ""
    if value.get("type") == "tool_use":
        return json.dumps(value.get("input"), default=str)
    parts = ((key, value.get(key)) for key in keys or _WITHIN)
    texts = (_text(part[:1] if key in _ALTERNATIVES and isinstance(part, LISTS) else part) for key, part in parts)
    return next(filter(None, texts), "")
