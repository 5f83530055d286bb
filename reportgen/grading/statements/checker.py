"""Check each clause against each topic, and keep the verdicts that the student's matching figures agree with."""

import re
from collections.abc import Iterable, Mapping

from reportgen.course.assignment import RubricSection
from reportgen.course.keys import Key, Value
from reportgen.grading.reference import Reference
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements import calibration, interval, lead, scaling, stages, tail
from reportgen.grading.statements.clauses import SentenceClause, TokenGlossary, clauses
from reportgen.grading.statements.doubt import is_in_doubt, is_taken_back
from reportgen.grading.statements.facts import ReferenceFacts

_TOPICS = (interval, lead, calibration, scaling, tail)
# A sentence of more characters is left unchecked. One of at most so many words may be a note, such as "F1: up".
_LONGEST_SENTENCE, _LONGEST_NOTE = 600, 16
_SAYS_MORE = (
    r"\b(?:far|much|huge\w*|dramatic\w*|wide margin|\w+ (?:percentage )?points|twice|times)\b|"
    r"@\w.*, .*@\w (?:only|wins|takes|leads)"
)
_FIGURE = re.compile(r"(?<![\w.])(\d*\.\d+|\d+(?= ?%))( ?%)?")


class Checker:
    """Checks sentences against the reference. `matched` are the student's figures that matched it."""

    def __init__(self, reference: Reference, matched: Mapping[Key, Value]) -> None:
        self._vocabulary = TokenGlossary.of(reference)
        self._facts = [
            ReferenceFacts(reference, figures)
            for figures in (reference.expected.figures, {**reference.expected.figures, **matched})
        ]

    def check(self, sentence: str, section: RubricSection) -> tuple[list[ClaimCheck], bool]:
        """Return the claims that could be decided, and whether they are all that the sentence says of the figures."""
        if len(sentence) > _LONGEST_SENTENCE:
            return [], False
        checks, whole = self._check(clauses(sentence, self._vocabulary, section))
        if not checks and len(sentence.split()) <= _LONGEST_NOTE and re.search(": |->|→", sentence):
            checks, whole = self._check(clauses(sentence, self._vocabulary, section, as_note=True))
        return checks, whole and self._quotes_known_figures(sentence)

    def _check(self, parts: Iterable[SentenceClause]) -> tuple[list[ClaimCheck], bool]:
        checks, whole = [], True
        for index, clause in enumerate(parts := list(parts)):
            if is_in_doubt(clause.sentence) or is_taken_back(clause, parts[index + 1 :]):
                whole = False
                continue
            right, by_student = (_read(clause, facts) if clause.asserted else [] for facts in self._facts)
            if not any(right) and clause.asserted and (shorter := clause.without_afterthought()):
                right, by_student = ([*_read(shorter, facts), None] for facts in self._facts)
            # How much, and what else is said of another model, is not checked.
            whole &= not clause.has(_SAYS_MORE)
            agreed = [check for check in right if check and check in by_student]
            checks += agreed
            whole &= len(agreed) == len(right) and (bool(agreed) or not clause.asserted or not clause.says_something)
        return checks, whole

    def _quotes_known_figures(self, sentence: str) -> bool:
        return all(
            any(facts.has_figure(match[1], percent=bool(match[2])) for facts in self._facts)
            for match in _FIGURE.finditer(re.sub(r"95 ?%|\b5 ?%|0?\.05\b", "", sentence))
        )


def _read(clause: SentenceClause, facts: ReferenceFacts) -> list[ClaimCheck | None]:
    """Return the clause's claims, with None for one that was recognised but could not be decided."""
    return [*stages.read(clause, facts)] or [check for topic in _TOPICS for check in topic.read(clause, facts)]
