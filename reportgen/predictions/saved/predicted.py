"""Work out how a model's predicted labels stand for classes: by name, as yes or no, or by number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.dataset.classes import numberings
from reportgen.errors import InputError, nearest
from reportgen.evidence.models import NUMBERED_FROM, LabelForm
from reportgen.evidence.task import RARE
from reportgen.predictions.models import class_numbers
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.class_lookup import ClassLookup, without_formatting
from reportgen.reader.parts import Cells
from reportgen.stats.arrays import Ints
from reportgen.tables.names import Names, as_position, by_truth, class_number, label_key, tidy

# The labels rule out a reading of two classes if the opposite reading is right this many times as often.
_CLEARLY_MORE = 1.5
# The numbering of saved true labels is judged by this many rows.
_SAMPLE = 1000


@dataclass(frozen=True)
class PredictedClasses:
    """A column of predictions as class numbers. In `predicted`, an unparsed reply is one past the last class."""

    predicted: Ints
    form: LabelForm
    key: ClassLookup
    restyled: int
    off_list: dict[str, Ints]

    @property
    def by_position(self) -> bool:
        return self.form not in ("names", "yes_or_no")


def read_predictions(scoring: Scoring, cells: Cells) -> PredictedClasses:
    rows, key = scoring.rows, ClassLookup(scoring.rows.classes, _aliases(scoring))
    codes, uniques = pd.factorize(cells.values.to_numpy(dtype=object)[scoring.order])
    distinct: list[str] = uniques.tolist()
    form: LabelForm = "names"
    best, shown = key.read(distinct), _numbering_shown(scoring)
    for other_form, other_key in _other_keys(scoring, key, distinct, has_names=bool((best >= 0).any())):
        # Another reading must read more of the predictions. The labels only rule out one that would be mostly wrong.
        other = other_key.read(distinct)
        more = int((other[codes] >= 0).sum()) - int((best[codes] >= 0).sum())
        is_better = _right(scoring, other[codes]) > _right(scoring, best[codes]) or not scoring.labelled
        # Against labels of 0 and 1, the predictions -1 and 1 are two classes, even where 1 is always right by name.
        is_better |= len(other_key.numbers) == 2 and other_form == "from_minus_1" and bool((other >= 0).all())
        if (more > 0 and (is_better or (best < 0).all())) or (more == 0 and other_form == shown and is_better):
            form, key, best = other_form, other_key, other
    if len(key.numbers) == 2 and (form == "from_minus_1" or (form == "from_0" and not scoring.vocabulary.numbering)):
        form, key = _of_two_classes(scoring, cells, form, key, distinct, codes)
        best = key.read(distinct)

    missed = np.flatnonzero(best[codes] < 0)
    texts = np.array([tidy(prediction) for prediction in distinct], dtype=object)
    is_plain = np.array([key.phrases.plain(prediction) is not None for prediction in distinct])
    return PredictedClasses(
        np.where(best < 0, len(rows.classes), best)[codes],
        form,
        key,
        restyled=int((~is_plain & (best >= 0))[codes].sum()) if form == "names" else 0,
        off_list={
            str(text): missed[positions]
            for text, positions in pd.Series(missed).groupby(texts[codes[missed]]).indices.items()
        },
    )


def _right(scoring: Scoring, predictions: Ints) -> int:
    return int(((predictions == scoring.rows.truth) & (predictions >= 0)).sum())


def _aliases(scoring: Scoring) -> dict[str, str]:
    """Return the spec's aliases, and one for each label that was merged into another class."""
    classes, merge, declared = scoring.rows.classes, scoring.vocabulary.merge, scoring.saved.file.aliases
    known, replaced = Names(classes), Names(declared)
    for target in declared.values():
        if known.index(target) is None:
            raise InputError(f"`aliases` leads to {target!r}, which is no class. {nearest(target, classes)}")
    merged = {name: merge.output(name) for name in merge.entries if known.index(name) is replaced.index(name) is None}
    return {name: spelt for name, target in (merged | dict(declared)).items() if (spelt := known.spelling(target))}


def _numbering_shown(scoring: Scoring) -> LabelForm | None:
    """Return how the saved true labels are numbered, if they are the classes' numbers shifted by one."""
    rows, labels = scoring.rows, scoring.saved.labels
    if labels is None or not all(class_number(name) is not None for name in rows.classes):
        return None
    saved_labels = labels.values.to_numpy(dtype=object)[scoring.order[:_SAMPLE]]
    saved, true = (np.array([class_number(name) for name in names], float) for names in (saved_labels, rows.classes))
    shift, *others = set((saved - true[rows.truth[:_SAMPLE]]).tolist())
    return NUMBERED_FROM.get(int(true.min() + shift)) if shift in (-1, 1) and not others else None


def _of_two_classes(
    scoring: Scoring, cells: Cells, form: LabelForm, key: ClassLookup, distinct: Sequence[str], codes: Ints
) -> tuple[LabelForm, ClassLookup]:
    """Decide which of two classes each of two numbers means.

    True is the class in the header, or else the positive one.
    """
    (low, first), (high, second) = key.numbers.items()
    swapped, rows = replace(key, numbers={low: second, high: first}), scoring.rows

    def is_ruled_out(one: ClassLookup, other: ClassLookup) -> bool:
        right = [_right(scoring, candidate.read(distinct)[codes]) for candidate in (one, other)]
        return scoring.labelled and right[1] > _CLEARLY_MORE * right[0]

    if form == "from_minus_1":
        # An outlier detector predicts -1 for few rows, and means the rarer class.
        is_seldom = (key.read(distinct)[codes] == rows.classes.index(first)).mean() < 0.5
        is_rarer = (rows.truth == rows.classes.index(second)).mean() < 0.5
        return ("outliers", swapped) if is_seldom and is_rarer and is_ruled_out(key, swapped) else (form, key)
    are_words = any(label_key(prediction) in ("true", "false") for prediction in distinct)
    if not (are_words or cells.of_class):
        return form, key
    is_first = Names(rows.classes).spelling(cells.of_class or scoring.positive) == first
    meant, opposite = (swapped, key) if is_first else (key, swapped)
    if is_ruled_out(meant, opposite):
        yes, no = ("'True'", "'False'") if are_words else ("1", "0")
        lines = (f"aliases: {{{yes}: {one!r}, {no}: {other!r}}}" for one, other in ((first, second), (second, first)))
        raise InputError(f"{yes} in {scoring.file} could mean either class. Give the model {' or '.join(lines)}.")
    return "yes_or_no", meant


def _other_keys(
    scoring: Scoring, key: ClassLookup, predictions: Sequence[str], *, has_names: bool
) -> Iterator[tuple[LabelForm, ClassLookup]]:
    """Yield the readings other than by name that could fit: yes or no, and each usual numbering."""
    rows, vocabulary, order = scoring.rows, scoring.vocabulary, scoring.listed_order
    words = list(map(without_formatting, predictions))
    are_numbers = all(class_number(name) is not None for name in rows.classes)
    no, yes = (by_truth(word, rows.classes) for word in ("no", "yes"))
    # Numbers are not read as yes or no if a list gives them positions, or if they include both -1 and 1.
    numbers = {as_position(word) for word in words} - {None}
    if no and yes and not (numbers and (order or numbers >= {-1, 1})):
        yield "yes_or_no", replace(key, numbers={0: no, 1: yes}, yes_or_no=True)
    if order is None and not (are_numbers or has_names) and len(rows.classes) == 2:
        is_clear = scoring.spec.decision.positive or (rows.truth == vocabulary.positive).mean() < RARE
        if is_clear and set(map(label_key, words)) - {""} <= ({"-1", "1"} if numbers else {"true", "false"}):
            order = (rows.classes[1 - vocabulary.positive], scoring.positive)
    if order is None and are_numbers:
        order = tuple(sorted(rows.classes, key=lambda name: class_number(name) or 0))
        # Without a list, the classes show their positions only where none is skipped.
        if tuple(map(class_number, order)) not in numberings(len(order)):
            return
    if order is None or (has_names and not are_numbers):
        return
    classes, choices = [rows.classes[index] for index in class_numbers(order, rows, vocabulary)], numberings(len(order))
    # `LABEL_n` and True count from 0, however the labels count.
    is_digits = not any(label_key(word).startswith(("label_", "true", "false")) for word in words)
    if is_digits and vocabulary.numbering in choices:
        choices.sort(key=lambda candidate: candidate != vocabulary.numbering)
    for numbering in choices if is_digits else choices[:1]:
        yield NUMBERED_FROM[numbering[0]], replace(key, numbers=dict(zip(numbering, classes, strict=True)))
