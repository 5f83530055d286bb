"""Work out what kind of scores a file has. If their values leave that open, the user is asked."""

from typing import NoReturn

import numpy as np

from reportgen.dataset.multilabel import ADVICE
from reportgen.errors import InputError
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.headers import LOGARITHMS, LOGITS, words
from reportgen.reader.parts import Matrix, Number, Parts
from reportgen.reader.scores import ROUNDING, ConfidenceKind, ScoreKind
from reportgen.stats.arrays import Floats
from reportgen.stats.softmax import Scores

SCORE_AGAIN = "Score those rows again."
# In fewer rows, real logits can happen to look like something else.
_ENOUGH_ROWS = 20


def matrix_kind(scoring: Scoring, matrix: Matrix, scores: Scores) -> ScoreKind:
    saved, refuse, name, declared = scoring.saved, scoring.refuse, scoring.file, scoring.saved.file.kind
    with np.errstate(invalid="ignore", over="ignore"):
        facts = [(block.min(axis=1), block.max(axis=1), block.sum(axis=1, dtype=float)) for _, block in scores.blocks()]
    lowest, highest, total = (np.concatenate(column) for column in zip(*facts, strict=True))
    refuse(~np.isfinite(highest), f"{name} has NaN, infinite or missing scores for", SCORE_AGAIN)
    if declared in ("logits", "log_probabilities"):
        return declared
    opening = next(scores.blocks())[1]
    if declared is None:
        _require_one_for_each_class(scoring, matrix, opening, total)
    # Each probability may have been rounded to two decimals, so a row's sum may be off by 0.005 for each class.
    slack = min(0.005 * scores.values.shape[1] + 0.001, 0.25)
    is_positive, is_share = lowest >= 0, (lowest >= 0) & (highest <= 1 + ROUNDING)
    whole = 1 if (abs(total - 1) <= slack).mean() >= (abs(total / 100 - 1) <= slack).mean() else 100
    adds_up = (lowest >= -ROUNDING) & (abs(total / whole - 1) <= slack)
    if adds_up.all():
        return "probabilities" if whole == 1 else "percentages"
    if declared == "scores":
        return "one_vs_rest" if is_positive.all() else "ranks"
    # If nine rows in ten add up, these are probabilities with some faulty rows.
    if adds_up.mean() > 0.9 and is_positive.all():
        refuse(
            ~adds_up,
            f"{name} looks like probabilities, but they do not add up to {whole} in",
            f"{SCORE_AGAIN} If each class is scored by itself, say so: {saved.line(kind='scores')}.",
        )
    says_logits = declared is None and bool(set(words(matrix.columns[0])) & LOGITS)
    if is_share.all() and not says_logits:
        return "one_vs_rest"
    if declared == "probabilities":
        refuse(
            ~is_share,
            f"{name} is declared as probabilities, but they are negative or do not add up to 1 in",
            "Remove `kind` if they are logits or log-probabilities.",
        )
    if says_logits or len(total) < _ENOUGH_ROWS or len(np.unique(opening)) <= 2:
        return "logits"
    if is_positive.all() and np.allclose(total, total[0]):
        return "votes"
    if is_positive.all():
        raise InputError(
            f"The scores in {name} are never negative, as logits would be, and are not probabilities either. "
            f"If they are votes, or percentages of each class by itself: {saved.line(kind='scores')}. "
            f"If they go into a softmax: {saved.line(kind='logits')}."
        )
    # A least-squares fit to marks of 0 and 1 adds up to 1, and strays below 0.
    return "ranks" if (abs(total - 1) <= slack).all() else "logits"


def _require_one_for_each_class(scoring: Scoring, matrix: Matrix, opening: np.ndarray, total: Floats) -> None:
    size = opening.shape[1]
    is_varied = len(total) >= _ENOUGH_ROWS and len(np.unique(opening)) > size > 2
    if is_varied and not matrix.names and (opening[:, 1:] <= opening[:, :-1]).all():
        raise InputError(
            f"Each row of {scoring.file} lists its scores from the highest down, so they are not by class. "
            "Give them in the order of `labels`, or name the column of answers as `prediction`."
        )
    if (total < size).any() and np.isin(opening, (0, 1)).all():
        scoring.refuse(total > 1, f"{scoring.file} marks several classes in", f"{ADVICE}. Give the scores instead.")


def number_kind(saved: Parts, number: Number, values: Floats, *, has_cut: bool) -> ScoreKind:
    """Return the kind of one class's score.

    `has_cut` says that a threshold or the file's predictions give the classes.
    """
    declared, header_words = saved.file.kind, set(words(number.column))
    low, high = values.min(), values.max()
    if declared in ("logits", "log_probabilities"):
        return declared
    if declared == "scores":
        return "ranks" if has_cut else _ask(saved, number, "only rank the rows")
    if low >= -ROUNDING * high and high <= 1 + ROUNDING and (declared or not header_words & LOGITS):
        return "probabilities"
    if header_words & LOGITS and not declared:
        return "logits"
    # Percentages reach both the lowest quarter and the upper half of 0 to 100.
    if low >= 0 and 50 < high <= 100 and low < 25:
        return "percentages"
    if declared:
        raise InputError(
            f"{saved.file.name} is declared as probabilities, but they run from {low:.3g} to {high:.3g}. "
            "Remove `kind`, and give the model its `threshold`."
        )
    if high <= 0 and header_words & LOGARITHMS:
        return "log_probabilities"
    # Logits lie on both sides of 0, and reach well below it or well above 1. The outer 2% at each end are ignored.
    inner = np.quantile(values, [0.02, 0.98])
    is_open = low >= 0 or -0.2 < high <= 0 or (inner[0] > -0.75 and inner[1] < 1.75 and values.mean() > 0)
    if not is_open or (len(values) < _ENOUGH_ROWS and low < 0 < high):
        return "logits"
    return "ranks" if has_cut else _ask(saved, number, f"run from {low:.3g} to {high:.3g}, and may not be logits")


def confidence_kind(saved: Parts, number: Number, values: Floats) -> ConfidenceKind:
    known = values[np.isfinite(values)]
    is_logarithm = saved.file.kind == "log_probabilities" or bool(set(words(number.column)) & LOGARITHMS)
    if is_logarithm and (known <= 0).all():
        return "log_probabilities"
    # A scale of 1 to 5 or 10 is no percentage.
    return "percentages" if len(np.unique(known)) > 1 and np.median(known) > 10 else "probabilities"


def _ask(saved: Parts, number: Number, problem: str) -> NoReturn:
    logarithms = f" If they are log-probabilities: {saved.line(kind='log_probabilities')}."
    raise InputError(
        f"The scores in {number.column!r} of {saved.file.name} {problem}, so the cut between the classes is "
        "unknown. Give the model the score from which it answers with the positive class, such as `threshold: 0.5`. "
        f"If they are logits, cut at 0: {saved.line(kind='logits')}." + logarithms * bool(np.nanmax(number.values) <= 0)
    )
