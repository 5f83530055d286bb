"""Mark the written answers, sentence by sentence: what each claims, and which of its numbers are the reference's."""

import re
from collections.abc import Iterator, Sequence

from reportgen.grading.answers import Answers
from reportgen.grading.quoted import Quoted
from reportgen.grading.reference import Reference
from reportgen.grading.results import Answer, Mark, Statement
from reportgen.grading.statements import Checker

_ABBREVIATIONS = ("vs", "e.g", "i.e", "n.s", "approx", "al", "sig", "temp", "calib", "err")
_SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{re.escape(abbreviation)})" for abbreviation in _ABBREVIATIONS) + r"[.!?][\"”)]? ", re.I
)
# "Does it exclude zero? No." is one claim.
_REPLY = re.compile(r"(?<=\? )(?:yes|no|it (?:does|did|is)(?: not|n't)?)[.,:;!]", re.I)
# No answer of three pages comes near this, and the rest of a longer one is shown unchecked.
_MAX_SENTENCES = 400


def mark_answers(reference: Reference, answers: Answers, marks: Sequence[Mark]) -> list[Answer]:
    """Check the claims and the numbers in each section's answer.

    A student's figure counts as true if it matched, since T and resampled figures need not equal the reference's.
    """
    matched = {mark.key: mark.given for mark in marks if mark.status == "matches" and mark.given is not None}
    checker, quoted, marked = Checker(reference, matched), Quoted(reference, matched), []
    for number, section in enumerate(reference.assignment.sections, 1):
        paragraphs, left = [], _MAX_SENTENCES
        for paragraph in answers.get(number, ()):
            statements = []
            for text in sentences(paragraph.text):
                left -= 1
                checks, whole = (
                    ([], False) if paragraph.level or paragraph.above or left < 0 else checker.check(text, section)
                )
                # A true number in a false sentence confirms nothing.
                stands = left >= 0 and all(check.is_true for check in checks)
                pieces = quoted.pieces(text, paragraph.above, section if stands else None)
                statements.append(Statement(pieces=pieces, checks=checks, whole=whole))
            paragraphs.append(statements)
        state = "answered" if paragraphs else "blank" if number in answers else "no_heading"
        marked.append(Answer(section=number, state=state, paragraphs=paragraphs))
    return marked


def sentences(text: str) -> Iterator[str]:
    """
    >>> list(sentences("It is 0.2 vs. 0.3. Is it? No"))
    ['It is 0.2 vs. 0.3. ', 'Is it? ', 'No']
    """
    ends = [match.end() for match in _SENTENCE_END.finditer(text) if not _REPLY.match(text, match.end())]
    return filter(None, (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)))
