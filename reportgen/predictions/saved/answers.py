"""Read a column of answers as classes: by name, through their formatting, or by number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.dataset.classes import Vocabulary, by_truth, numberings
from reportgen.dataset.names import Names, as_position, class_number, label_key, tidy
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, nearest
from reportgen.evidence.models import NUMBERED_FROM, AnswerForm
from reportgen.predictions.models import class_numbers
from reportgen.predictions.saved.contents import Cells
from reportgen.predictions.saved.phrases import Phrases, bare
from reportgen.predictions.saved.scoring import Scoring
from reportgen.stats.arrays import Bools, Ints


@dataclass(frozen=True)
class Answers:
    """`predicted` is one past the last class where an answer is none. `numbers` are those that stand for a class."""

    predicted: Ints
    form: AnswerForm
    restyled: int
    off_list: dict[str, Ints]
    numbers: dict[str, str]

    @property
    def by_position(self) -> bool:
        return self.form not in ("names", "yes_or_no")


def read_answers(scoring: Scoring, cells: Cells) -> Answers:
    rows, vocabulary, order = scoring.rows, scoring.vocabulary, scoring.listed_order
    none = len(rows.classes)
    phrases = _phrases(rows.classes, vocabulary, {**scoring.spec.aliases, **scoring.saved.file.aliases})
    codes, found = pd.factorize(cells.values.to_numpy(dtype=object)[scoring.order])
    distinct: list[str] = found.tolist()

    def numbers(found: Iterator[int | None]) -> Ints:
        return np.array([none if each is None else each for each in found])

    plain = numbers(map(phrases.plain, distinct))
    best = numbers(phrases.read(answer) if at == none else at for answer, at in zip(distinct, plain, strict=True))
    form: AnswerForm = "names"
    shown = _numbering_shown(scoring)
    for other_form, other in _other_readings(distinct, best < none, order, rows, vocabulary):
        # Another reading must read more of the answers. The labels only rule out one that would be mostly wrong.
        more = int((other[codes] < none).sum()) - int((best[codes] < none).sum())
        right = [(each[codes] == rows.truth).sum() for each in (best, other)]
        is_better = right[1] > right[0] or not scoring.labelled
        if (more > 0 and (is_better or (best == none).all())) or (more == 0 and other_form == shown and is_better):
            form, best = other_form, other
    if form == "from_0" and (said := _as_yes_or_no(scoring, cells, distinct, best, codes)) is not None:
        form, best = "yes_or_no", said

    predicted = best[codes]
    missed = np.flatnonzero(predicted == none)
    texts = np.array([tidy(answer) for answer in distinct], dtype=object)
    numbering = (
        next((each for each in numberings(len(order or ())) if NUMBERED_FROM[each[0]] == form), ()) if order else ()
    )
    numbered = dict(zip(map(str, numbering), map(vocabulary.merge.output, order or ()), strict=False))
    for answer, at in zip(distinct, best, strict=True) if form != "names" else ():
        numbered |= {answer: rows.classes[at]} if at < none and class_number(answer[:100]) is not None else {}
    return Answers(
        predicted,
        form,
        restyled=int(((plain == none) & (best < none))[codes].sum()) if form == "names" else 0,
        off_list={
            str(text): missed[at] for text, at in pd.Series(missed).groupby(texts[codes[missed]]).indices.items()
        },
        numbers=numbered,
    )


def _numbering_shown(scoring: Scoring) -> AnswerForm | None:
    """The way in which the true labels beside the answers are numbered, where that is not as the classes are named."""
    rows, labels = scoring.rows, scoring.saved.labels
    if labels is None or not all(class_number(name) is not None for name in rows.classes):
        return None
    own = labels.values.to_numpy(dtype=object)[scoring.order[:1000]]
    saved, true = (np.array([class_number(each) for each in names], float) for names in (own, rows.classes))
    shift, *others = set((saved - true[rows.truth[:1000]]).tolist())
    return NUMBERED_FROM.get(int(true.min() + shift)) if shift in (-1, 1) and not others else None


def _as_yes_or_no(scoring: Scoring, cells: Cells, answers: Sequence[str], found: Ints, codes: Ints) -> Ints | None:
    """Of two named classes, True is the one in the header, else the positive one. None where positions stand."""
    rows, known = scoring.rows, Names(scoring.rows.classes)
    are_words = any(label_key(answer) in ("true", "false") for answer in answers)
    if len(scoring.classes) != 2 or scoring.vocabulary.numbering or not (are_words or cells.of_class):
        return None
    one, other = class_numbers(scoring.classes, rows, scoring.vocabulary)
    swapped = np.where(found == one, other, np.where(found == other, one, found))
    meant, opposite = (
        (swapped, found) if known.index(cells.of_class or scoring.positive or "") == one else (found, swapped)
    )
    if scoring.labelled and (opposite[codes] == rows.truth).sum() > 1.5 * (meant[codes] == rows.truth).sum():
        yes, no = ("'True'", "'False'") if are_words else ("1", "0")
        lines = (
            f"aliases: {{{yes}: {first!r}, {no}: {second!r}}}"
            for first, second in (scoring.classes, scoring.classes[::-1])
        )
        raise InputError(f"{yes} in {scoring.file} could mean either class. Give the model {' or '.join(lines)}.")
    return meant


def _phrases(classes: Sequence[str], vocabulary: Vocabulary, aliases: Mapping[str, str]) -> Phrases:
    known = Names(classes)
    for target in aliases.values():
        if known.index(target) is None:
            raise InputError(f"`aliases` leads to {target!r}, which is no class. {nearest(target, classes)}")
    replaced = Names(aliases)
    own = {name: vocabulary.merge.output(name) for name in (*classes, *vocabulary.merge.entries)}
    own = {name: target for name, target in own.items() if name in classes or known.index(name) is None}
    targets = {name: target for name, target in own.items() if replaced.index(name) is None} | dict(aliases)
    return Phrases({name: at for name, target in targets.items() if (at := known.index(target)) is not None})


def _other_readings(
    answers: Sequence[str], is_name: Bools, order: Sequence[str] | None, rows: Rows, vocabulary: Vocabulary
) -> Iterator[tuple[AnswerForm, Ints]]:
    none, known = len(rows.classes), Names(rows.classes)
    words = [answer if class_number(answer[:100]) is not None else bare(answer[:100]) for answer in answers]
    counted = [class_number(word) for word in words]
    are_numbers = all(class_number(name) is not None for name in rows.classes)
    # A number is a position where a list gives positions, and True is not.
    if order is None or not any(as_position(word) is not None for word in words):
        meant = [by_truth(word, rows.classes) for word in words]
        yield "yes_or_no", np.array([none if name is None else known.index(name) for name in meant])
    if order is None and are_numbers:
        order = sorted(rows.classes, key=lambda name: class_number(name) or 0)
        # Without a list, the classes show their positions only where none is skipped.
        if tuple(map(class_number, order)) not in numberings(len(order)):
            return
    if order is None or (is_name.any() and not are_numbers):
        return
    classes, choices = class_numbers(order, rows, vocabulary), numberings(len(order))
    # `LABEL_n` and True count from 0, however the labels count.
    is_digits = not any(label_key(word).startswith(("label_", "true", "false")) for word in words)
    if is_digits and vocabulary.numbering in choices:
        choices.sort(key=lambda each: each != vocabulary.numbering)
    for numbering in choices if is_digits else choices[:1]:
        by_number: dict[int | None, int] = dict(zip(numbering, classes.tolist(), strict=True))
        yield NUMBERED_FROM[numbering[0]], np.array([by_number.get(number, none) for number in counted])
