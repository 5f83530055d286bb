"""Tell labels and texts from other columns by their content, where no header names them."""

from dataclasses import replace

import pandas as pd

from reportgen.spec import Data
from reportgen.tables.table import Table

TEXT_COLUMNS = tuple(
    "text sentence content body narrative message review comment query question utterance tweet input prompt".split()
)
# The first cells of a column, by which it is judged to be prose.
PROSE_SAMPLE = 1000


def with_found_columns(table: Table, data: Data) -> Table:
    """In a table with no header, name the only column that can be the labels, and likewise for the texts."""
    if not table.headless:
        return table
    columns = {header: table.strings(index) for index, header in enumerate(table.headers)}
    free = [header for header in columns if header not in (data.label, *data.text, data.id, data.group, data.date)]
    repeating = [header for header in free if 1 < columns[header].nunique() <= len(table) / 2]
    candidates = {}
    if "label" not in data.model_fields_set or len(columns) == 1:
        candidates[data.label] = free if len(columns) == 1 else repeating
    if "text" not in data.model_fields_set:
        candidates["text"] = [
            header for header in free if is_prose(columns[header]) and [header] != candidates.get(data.label)
        ]
    names = {headers[0]: name for name, headers in candidates.items() if len(headers) == 1}
    return replace(table, frame=table.frame.rename(columns=names))


def is_prose(cells: pd.Series) -> bool:
    """Whether the cells have three words or more on average. Three CJK characters (from U+2E80) count as a word."""
    sample = [cell for cell in cells.iloc[:PROSE_SAMPLE].tolist() if cell]
    sizes = [len(cell.split()) + sum(letter >= "\u2e80" for letter in cell[:20]) / 3 for cell in sample]
    return bool(sample) and sum(sizes) >= 3 * len(sample)
