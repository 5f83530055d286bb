"""fastText's format: marked labels, either each with its probability or all before a text."""

import re

import pandas as pd

from reportgen.tables.names import FASTTEXT_MARK
from reportgen.tables.table import Table

_SCORED = re.compile(rf"{FASTTEXT_MARK}(\S+)\s+([0-9.]+(?:e-?\d+)?)(?:\s+|$)")
_LABELLED = re.compile(rf"((?:{FASTTEXT_MARK}\S+\s*)*)(.*)")


def read_fasttext(name: str, text: str) -> Table | None:
    """Read lines in fastText's format, or return None if they are not."""
    if not text[:10_000].lstrip().startswith(FASTTEXT_MARK):
        return None
    lines = [line.strip() for line in text.removesuffix("\n").split("\n")]
    if not all(line.startswith(FASTTEXT_MARK) for line in lines if line):
        return None
    index = range(1, len(lines) + 1)
    if not any(_SCORED.sub("", line) for line in lines):
        # fastText adds 0.00001 to each probability.
        cells = [{label: min(float(score), 1) for label, score in _SCORED.findall(line)} or None for line in lines]
        return Table(name, pd.DataFrame({"probabilities": cells}, index))
    parts = [match.groups() for line in lines if (match := _LABELLED.match(line))]
    labels = [", ".join(marked.replace(FASTTEXT_MARK, "").split()) for marked, _ in parts]
    if any(texts := [rest for _, rest in parts]):
        return Table(name, pd.DataFrame({"label": labels, "text": texts}, index))
    return Table(name, pd.DataFrame({"column 1": labels}, index), headless=True)
