"""Who is said to be ahead of whom in a clause."""

import re
from dataclasses import dataclass

from reportgen.grading.statements.clauses import MODEL, SentenceClause

_NOT_THE_SUBJECT = re.compile(
    rf"\b(?:against|than|vs\.?|versus|unlike|over|to|with|behind|instead of) (?:the |\S+ of )?{MODEL}|"
    rf"{MODEL} \d*\.\d+(?=.*{MODEL})|\.\d+ for (?:the )?{MODEL}"
)
_NO_SUBJECT = re.compile(
    r"(?:(?:is|was|has|had|have|gets?|remains|stays|keeps?|starts|the|an?|also|both|then|still|comes?|out|ends?|"
    r"up|finishes|gives|\w+ly) )*"
)
_PASSIVE = re.compile(r"\b(?:is|was|are|were|gets?|being|been) (?:(?:\w+ly|not|never|always|ever) )*$")


@dataclass(frozen=True)
class StatedComparison:
    """A claim that `model` is `ahead` of `rival`, or behind it. With no rival, it is compared with all others."""

    model: str
    rival: str | None
    ahead: bool
    negated: bool


def comparison(clause: SentenceClause, ahead: str, behind: str) -> StatedComparison | None:
    """Read who is ahead, from the patterns for `ahead` and `behind`. Return None unless exactly one matches."""
    up, down = clause.has(ahead), clause.has(behind)
    if up and down and down.start() <= up.start() < down.end():
        up = None
    elif up and down and up.start() <= down.start() < up.end():
        down = None
    if not (match := up or down) or (up and down) or (negated := clause.negated(match)) is None:
        return None
    start, end = clause.text[: match.start()], clause.text[match.end() :]
    is_ahead, subjects = match is up, clause.models(_NOT_THE_SUBJECT.sub("", start))
    if subjects and _PASSIVE.search(start) and re.match(r"beaten|edged|overtaken|out\w+ed|\w+passed", match[0]):
        is_ahead = not is_ahead
    if not subjects:
        named = re.search(rf"\b(?:by|is|for) (?:the )?({MODEL})(?!'s)", end)
        if re.search(r"\b(?:it|its|whose)\b", start) or (clause.before and _NO_SUBJECT.fullmatch(start)):
            subjects = _antecedent(clause)
        elif named and not re.search(r"\b(?:both|either|neither|each|models?|one)\b", start):
            subjects = clause.models(named[1])
    if len(subjects) != 1 or re.search(r"\b(?:both|either) models?|\bneither\b", start):
        return None
    rivals = [model for model in clause.models() if model != subjects[0]]
    return StatedComparison(subjects[0], rivals[0] if rivals else None, is_ahead, negated) if len(rivals) < 2 else None


def _antecedent(clause: SentenceClause) -> list[str]:
    return clause.models(_NOT_THE_SUBJECT.sub("", clause.before))
