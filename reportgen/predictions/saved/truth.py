"""Check the true labels that were saved with predictions against the table's."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.dataset.classes import numberings
from reportgen.errors import InputError, listed
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.parts import Cells
from reportgen.stats.arrays import Bools
from reportgen.tables.names import Names, class_number


def disagreeing(scoring: Scoring, cells: Cells) -> Bools:
    """Mark the rows whose saved label is not the table's, under the numbering of classes that fits best."""
    rows, vocabulary = scoring.rows, scoring.vocabulary
    codes, labels = pd.factorize(cells.values.to_numpy(dtype=object)[scoring.order])
    counts = Counter(label for label in labels if label.strip())
    readings = []
    with suppress(InputError):
        readings.append(vocabulary.translate(counts, scoring.file) if counts else {})
    for order in {scoring.classes, vocabulary.by_position or rows.classes}:
        for numbering in numberings(len(order)):
            by_number: dict[int | None, str] = dict(zip(numbering, map(vocabulary.merge.output, order), strict=True))
            readings.append({label: by_number.get(class_number(label), "") for label in counts})
    known, given = Names(rows.classes), np.array([label in counts for label in labels])[codes]
    given &= rows.truth >= 0
    theirs = (np.array([known.index(reading.get(label, "")) for label in labels], dtype=float) for reading in readings)
    return min((given & (classes[codes] != rows.truth) for classes in theirs), key=np.count_nonzero)


def require_same_labels(scoring: Scoring, cells: Cells, *, positional: bool) -> None:
    """Refuse saved true labels that differ from the table's.

    A `positional` model gives its classes by number, so the saved labels' numbers show the order of its outputs.
    """
    if not (faulty := disagreeing(scoring, cells)).any():
        return
    rows, values = scoring.rows, cells.values.to_numpy(dtype=object)[scoring.order]
    pairs = pd.DataFrame({"saved": values, "true": rows.truth}).drop_duplicates()
    if not (pairs["saved"].is_unique and pairs["true"].is_unique and len(values) > 2 * len(pairs)):
        scoring.refuse(
            faulty,
            f"The true labels in {scoring.file} disagree with the eval table for",
            "Its rows are in another order, or from another data set. Join them with `data.id`, or reorder them.",
        )
    numbers = [class_number(label) for label in pairs["saved"]]
    if positional and None not in numbers:
        order = [rows.classes[index] for _, index in sorted(zip(numbers, pairs["true"], strict=True))]
        raise InputError(
            f"The true labels in {scoring.file} fit the rows, but number the classes in another order than `labels`: "
            f"{listed(order, 8)}. Give this model its own `labels`, in that order."
        )
