"""Read a column of answers as classes: by name, through their formatting, or by number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.dataset.classes import Vocabulary, by_truth, numberings
from reportgen.dataset.names import Names, as_position, class_number, label_key, tidy
from reportgen.dataset.numbers import MISSING
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, nearest
from reportgen.evidence import NUMBERED_FROM, AnswerForm
from reportgen.predictions.models import class_numbers
from reportgen.predictions.saved.contents import Cells
from reportgen.predictions.saved.phrases import Phrases, bare
from reportgen.predictions.saved.scoring import Scoring
from reportgen.stats.arrays import Bools, Ints


@dataclass(frozen=True)
class Answers:
    """`predicted` is one past the last class where an answer is none. Those that are not blank are `unread`."""

    predicted: Ints
    form: AnswerForm
    restyled: int
    off_list: dict[str, Ints]
    unread: Bools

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
    for other_form, other in _other_readings(distinct, best < none, order, rows, vocabulary):
        # Another reading must read more of the answers. The labels only rule out one that would be mostly wrong.
        more = (other[codes] < none).sum() > (best[codes] < none).sum()
        right = [(each[codes] == rows.truth).sum() for each in (best, other)]
        if more and ((best == none).all() or right[1] > right[0] or not scoring.labelled):
            form, best = other_form, other

    predicted = best[codes]
    missed = np.flatnonzero(predicted == none)
    texts = np.array([tidy(answer) for answer in distinct], dtype=object)
    silent = np.array([bool(MISSING.fullmatch(text)) for text in texts])
    return Answers(
        predicted,
        form,
        restyled=int(((plain == none) & (best < none))[codes].sum()) if form == "names" else 0,
        off_list={
            str(text): missed[at] for text, at in pd.Series(missed).groupby(texts[codes[missed]]).indices.items()
        },
        unread=(predicted == none) & ~silent[codes],
    )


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
