"""Saved predictions: what a file holds, which row each line is for, and what its numbers mean."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.dataset.files import read_file
from reportgen.dataset.names import Names, as_position
from reportgen.dataset.numbers import is_number
from reportgen.dataset.tables import Table
from reportgen.errors import InputError
from reportgen.predictions.saved.alignment import line_up
from reportgen.predictions.saved.columns import Columns
from reportgen.predictions.saved.contents import Saved
from reportgen.predictions.saved.layout import ANSWER_COLUMNS, LIST_COLUMNS, Layout
from reportgen.predictions.saved.replies import with_replies
from reportgen.spec import PredictionFile, Spec, TableSource

__all__ = ["Saved", "from_table", "read_saved"]


def read_saved(file: PredictionFile, model: str, spec: Spec, evaluation: Table, classes: Sequence[str]) -> Saved:
    """`classes` are the names by which score columns and answers are known."""
    data = spec.data
    named = [column for column in (file.key, file.prediction, file.confidence, file.id, file.row) if column]
    usual = [f"{model}_{kind}" for kind in LIST_COLUMNS] + [*LIST_COLUMNS, *ANSWER_COLUMNS, "confidence"]
    wanted = [*named, *(() if file.key or file.prediction else usual), data.id or "id", "true_label", "y_true"]

    def read(header: bool | None) -> Table:
        encoding = file.encoding or data.encoding
        return read_file(file.path, sheet=file.sheet, encoding=encoding, wanted=wanted, header=header)

    table = read(file.header)
    if file.header is None and (header := _header_by_count(table, len(evaluation), classes)) is not None:
        table = read(header)
    return from_table(file, model, spec, table, evaluation, classes)


def from_table(
    file: PredictionFile, model: str, spec: Spec, whole: Table, evaluation: Table, classes: Sequence[str]
) -> Saved:
    data, table = spec.data, _in_use(file, _rows_of(whole, len(evaluation)))
    tables = [each for each in (data.eval, data.test) if each]
    rivals = [own for name, own in spec.models.items() if name != model]
    others: list[TableSource | PredictionFile] = [*tables]
    others += [each for own in rivals for each in (*own.predictions, own.test_predictions) if each]
    aliases = {**(spec.models[model].aliases if model in spec.models else {}), **file.aliases}
    shared = any((each.path, each.sheet) == (file.path, file.sheet) for each in others)
    columns = Columns(table, file, model, data, evaluation, classes, list(aliases), shared)
    saved = Layout(columns).read()
    if table.name == evaluation.name and table.frame.equals(evaluation.frame):
        return replace(saved, labels=None)
    free = [at for at in range(len(table.headers)) if at not in columns.taken]
    subset = data.subset or any(each.rows for each in tables)
    return replace(saved, order=line_up(saved, table, evaluation, data, free, subset=subset))


def _header_by_count(table: Table, rows: int, classes: Sequence[str]) -> bool | None:
    """A first row of class names or small numbers can be a header or a row. The count of rows tells which."""
    size = len(table.without_empty_rows())
    if table.arrays or abs(size - rows) != 1:
        return None
    if table.headless:
        first = [cell for at in range(len(table.headers)) if (cell := table.strings(at, 1).iloc[0])]
        is_header = len(set(first)) == len(first) and all(as_position(cell) is not None for cell in first)
        # In a single column, any class but 0 is a row.
        return True if size > rows and is_header and (len(first) > 1 or first == ["0"]) else None
    is_row = len(table.headers) == 1 and Names(classes).index(table.headers[0]) is not None
    return False if size < rows and (is_row or all(map(is_number, table.headers))) else None


def _rows_of(whole: Table, wanted: int) -> Table:
    table = whole.without_empty_rows()
    # With no other column to fill its row, a blank answer looks like an empty row.
    fits = len(whole) == wanted or (len(whole) > wanted and len(whole.headers) == 1)
    if len(table) < wanted and fits and table.frame.index.isin(whole.frame.index[:wanted]).all():
        return whole.head(wanted)
    if not len(table):
        raise InputError(f"{table.name} has no rows. Check that it is the right file.")
    return table


def _in_use(file: PredictionFile, table: Table) -> Table:
    """Without the columns to `ignore`, and with any chat replies out of their envelopes."""
    table = table if file.prediction or file.key else with_replies(table)
    dropped = {table.find(column) for column in file.ignore}
    frame = (
        table.frame.iloc[:, [at for at in range(len(table.headers)) if at not in dropped]] if dropped else table.frame
    )
    return replace(
        table, frame=frame, arrays={key: each for key, each in table.arrays.items() if key not in file.ignore}
    )
