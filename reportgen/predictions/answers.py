"""Check a model's scores or answers, and express them in the memo's classes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.names import Names, as_position, tidy
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, listed, nearest
from reportgen.evidence import Model, Source
from reportgen.predictions.saved import Saved
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.softmax import Scores

_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?", re.I)


def from_saved(
    name: str,
    saved: Saved,
    outputs: Sequence[str] | None,
    rows: Rows,
    vocabulary: Vocabulary,
    aliases: Mapping[str, str],
) -> Model:
    file, order = saved.file.path.name, saved.order[rows.kept]
    _refuse(order < 0, rows, f"{file} has no prediction for the ids of", "Score every row.")
    if saved.labels is not None:
        _require_same_labels(saved.labels.iloc[order], rows, vocabulary, file)
    if saved.scores is not None and outputs:
        scores = _checked_scores(Scores(saved.scores, order), saved.file.kind, rows, file)
        kind = "probabilities" if scores.probabilities else "logits"
        return from_scores(name, scores, outputs, rows, vocabulary, Source(kind=kind, name=file))
    assert saved.answers is not None
    model = _from_answers(name, saved.answers.iloc[order], outputs, rows, vocabulary, {**aliases, **saved.file.aliases})
    answered = model.predicted < len(rows.classes)
    if not answered.any():
        raise InputError(
            f"No answer in {file} ({listed(model.off_list, 3)}) is one of the classes ({listed(rows.classes, 3)}). "
            "Check `prediction` and `labels`, or translate the answers with `aliases`."
        )
    confidence = (
        None if saved.confidence is None else _checked_confidence(saved.confidence[order], answered, rows, file)
    )
    return replace(model, confidence=confidence, source=Source(kind="top_class", name=file))


def from_scores(
    name: str, scores: Scores, outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary, source: Source
) -> Model:
    classes = _class_numbers(outputs, rows, vocabulary)
    merged = len(set(classes)) < len(classes)
    if merged:
        scores, classes = _add_merged_outputs(scores, classes)
    top, confidence = scores.top()
    return Model(
        name, classes[top], classes, confidence, scores, relabel_by=None if merged else "labels", source=source
    )


def _class_numbers(outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary) -> Ints:
    known = Names(rows.classes)
    numbers = [known.index(vocabulary.merge.output(output)) for output in outputs]
    if None in numbers:
        raise InputError(f"The class {outputs[numbers.index(None)]!r} is not among the memo's. Add it to `labels`.")
    return np.array(numbers)


def _add_merged_outputs(scores: Scores, classes: Ints) -> tuple[Scores, Ints]:
    """Outputs that the merge map joins are one class, with the sum of their probabilities."""
    order = np.argsort(classes, kind="stable")
    distinct, starts = np.unique(classes[order], return_index=True)
    logits = np.vstack([np.logaddexp.reduceat(block[:, order], starts, axis=1) for _, block in scores.logits()])
    return Scores(logits, np.arange(len(logits))), distinct


def _checked_scores(scores: Scores, kind: str | None, rows: Rows, file: str) -> Scores:
    with np.errstate(invalid="ignore", over="ignore"):
        facts = [(block.min(axis=1), block.max(axis=1), block.sum(axis=1, dtype=float)) for _, block in scores.blocks()]
    lowest, highest, total = (np.concatenate(column) for column in zip(*facts, strict=True))
    _refuse(
        ~np.isfinite(highest),
        rows,
        f"{file} has NaN, infinite or missing scores for",
        "Score those rows again.",
    )
    # Probabilities that were rounded for a report no longer add up exactly.
    slack = min(0.005 * scores.values.shape[1] + 0.001, 0.25)
    adds_up = (lowest >= 0) & ((np.abs(total - 1) <= slack) | (np.abs(total / 100 - 1) <= 0.005))
    if kind is None and not adds_up.all() and lowest.min() >= 0 and (highest.max() <= 1 or adds_up.mean() > 0.9):
        _refuse(
            ~adds_up,
            rows,
            f"{file} looks like probabilities, but they do not add up to 1 in",
            "Save all classes' softmax probabilities or, if these are logits, add `kind: logits`.",
        )
    if kind == "probabilities":
        _refuse(
            ~adds_up,
            rows,
            f"{file} is declared as probabilities, but they are negative or do not add up to 1 in",
            "Log-probabilities are `kind: logits`.",
        )
    return scores.as_probabilities() if kind != "logits" and adds_up.all() else scores


def _from_answers(
    name: str,
    answers: pd.Series,
    outputs: Sequence[str] | None,
    rows: Rows,
    vocabulary: Vocabulary,
    aliases: Mapping[str, str],
) -> Model:
    known, nicknames, none = Names(rows.classes), Names(aliases), len(rows.classes)
    for target in aliases.values():
        if known.index(target) is None:
            raise InputError(
                f"`aliases` of {name!r} leads to {target!r}, which is no class. {nearest(target, rows.classes)}"
            )

    def number(answer: str) -> int:
        alias = nicknames.spelling(answer)
        found = known.index(aliases[alias] if alias is not None else vocabulary.merge.output(answer))
        return none if found is None else found

    codes, distinct = pd.factorize(answers)
    numbers = np.array([number(answer) for answer in distinct])
    fractions = np.array([bool(_FRACTION.fullmatch(tidy(answer))) for answer in distinct])
    if (fractions & (numbers == none))[codes].mean() > 0.5:
        raise InputError(
            f"The answers of {name!r} look like scores ({listed(distinct[fractions], 3)}), not classes. "
            "Name the column of classes as `prediction`, or this one as `key` if it scores the second of two classes."
        )
    order = outputs or vocabulary.by_position
    positions = np.array([-1 if (at := as_position(answer)) is None else at for answer in distinct])
    in_range = (positions >= 0) & (positions < len(order or ()))
    classes = np.arange(none) if order is None else _class_numbers(order, rows, vocabulary)
    by_position = bool((numbers == none).all() and in_range.any())
    if by_position:
        numbers[in_range] = classes[positions[in_range]]
    predicted = numbers[codes]
    off_list = Counter(tidy(answer) for answer in answers[predicted == none])
    # A model that answers in words can give any class, listed for it or not.
    can_give = pd.unique(classes if by_position else np.concatenate([classes, np.arange(none)]))
    return Model(name, predicted, can_give, off_list=off_list, relabel_by="labels" if by_position else "aliases")


def _checked_confidence(confidence: Floats, answered: Bools, rows: Rows, file: str) -> Floats:
    """A row with no answer and no confidence was given none."""
    confidence = np.where(np.isnan(confidence) & ~answered, 0.0, confidence)
    _refuse(
        ~((confidence >= 0) & (confidence <= 1 + 1e-6)),
        rows,
        f"{file} has a confidence that is missing or not from 0 to 1 for",
        "Give shares such as 0.85 or 85%, or leave `confidence` out of the spec.",
    )
    return np.minimum(confidence, 1.0)


def _require_same_labels(labels: pd.Series, rows: Rows, vocabulary: Vocabulary, file: str) -> None:
    given = (labels.str.strip() != "").to_numpy(dtype=bool)
    if not given.any():
        return
    known = Names(rows.classes)
    names = vocabulary.translate(Counter(labels[given].tolist()), file)
    theirs = labels.map({label: known.index(name) for label, name in names.items()}).to_numpy(dtype=float)
    _refuse(
        given & (theirs != rows.truth),
        rows,
        f"The true labels in {file} disagree with the eval table for",
        "Its rows are in another order, or from another data set. Join them with `data.id`, or save it again.",
    )


def _refuse(faulty: Bools, rows: Rows, problem: str, fix: str) -> None:
    if faulty.any():
        numbers = listed(rows.numbers[faulty].tolist())
        raise InputError(f"{problem} rows {numbers} of {rows.source.table.name}. {fix}")
