"""One stage against another: "the scaled encoder beats the raw decoder", "F1 is higher after than before"."""

import re
from collections.abc import Iterator
from itertools import product

from reportgen.course.keys import Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.calibration import AFTER, BEFORE
from reportgen.grading.statements.clauses import CALIBRATION, NOT, SentenceClause
from reportgen.grading.statements.facts import ReferenceFacts, decided, unanimous

_STAGES = {
    "pre": rf"{BEFORE}|\b(?:earlier|previous\w*|t ?= ?1(?![.\d]))",
    "post": rf"{AFTER}|\b(?:the calibrated|t ?= ?1\.\d|temperature of)",
}
_GOOD = r"\b(?:better|best|superior|tighter|beats?|more (?:reliable|trustworthy|honest))\b"
_BAD = r"\b(?:worse|worst|poorer|inferior|less (?:well|reliable|trustworthy|honest))\b"
_SMALL = r"\b(?:lower|lowest|smaller|smallest|below)\b"
_LARGE = r"\b(?:higher|highest|larger|largest|bigger|greater|above|exceeds?)\b"
_AGAINST = r"\bthan\b|(?<=exceeds)|(?<=beats)|(?<=below)|(?<=above)"
_OF_ALL = r"\b(?:of (?:the |all )?four|in the table|of all|configurations?)\b"
_ELSEWHERE = (
    r"[#&][A-Z]|\b(?:slices?|class(?:es)?|bins?|both|gap|difference|overall|full|whole|times|twice|even)\b(?! after)"
)


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    is_f1, is_ece = clause.has(r"\bf1\b"), clause.has(CALIBRATION)
    if clause.hedged or clause.has(_ELSEWHERE) or clause.has(NOT) or bool(is_f1) == bool(is_ece):
        return
    smaller = {_GOOD: bool(is_ece), _BAD: not is_ece, _SMALL: True, _LARGE: False}
    ways = {way for words, way in smaller.items() if clause.has(words)}
    if len(ways) != 1 or (clause.has(rf"{_SMALL}|{_LARGE}") and not clause.has(r"\b(?:ece|f1)\b")):
        return
    subject, others = _sides(clause, facts, "f1" if is_f1 else "ece")
    if subject and others:
        sign, keys = -1 if ways.pop() else 1, list(dict.fromkeys([*subject, *others]))
        pairs = zip(subject, others, strict=True) if len(subject) == len(others) else product(subject, others)
        leads = [sign * ((facts.number(one) or 0) - (facts.number(other) or 0)) > 0 for one, other in pairs]
        is_true = all(leads) if len(subject) == 1 else unanimous(leads)
        yield None if None in map(facts.number, keys) else decided("scaling" if is_f1 else "calibration", is_true, keys)


def _sides(clause: SentenceClause, facts: ReferenceFacts, measure: str) -> tuple[list[Key], list[Key]]:
    """Return the keys on the two sides of a comparison, or none unless one is before scaling and the other after.

    A side that names no model takes the other's.
    """

    def keys(models: list[str], stage: str) -> list[Key]:
        return facts.of_models(Key("calibration", f"{measure}_{stage}"), models)

    left, *rest = re.split(_AGAINST, clause.text)
    if len(rest) == 1 and (right := _stage(rest[0])) and (left_stage := _stage(left)) and left_stage != right:
        return keys(clause.models(left), left_stage), keys(clause.models(rest[0]) or clause.models(left), right)
    if (
        not rest
        and measure == "ece"
        and clause.has(_OF_ALL)
        and clause.has(r"\w+st\b")
        and (left_stage := _stage(left))
    ):
        best = keys(clause.models(), left_stage) if len(clause.models()) == 1 else []
        return best, [key for stage in _STAGES for key in keys([], stage) if key not in best]
    return [], []


def _stage(text: str) -> str | None:
    stages = [stage for stage, words in _STAGES.items() if re.search(words, text)]
    return stages[0] if len(stages) == 1 else None
