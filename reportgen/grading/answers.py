"""Find each section's answer in a notebook's prose, under the heading that was handed out or the student's own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reportgen.course.assignment import Assignment, RubricSection
from reportgen.grading.notebook import Paragraph, ParsedNotebook
from reportgen.grading.printed import wildcard

# By section, from 1. A section without a heading has no entry.
Answers = dict[int, list[Paragraph]]

_LONGEST_HEADING = 16
_NUMBERED = re.compile(
    r"(?:memo\W*)?(?:section|sec|question|answer|part|q|s|§)?\W*(\d{1,2}|[ivx]{1,4})\b(?!\.\d)", re.I
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NOTHING = re.compile(
    r"[\W_]*(?:todo|tbd|to do|n/?a|x+|(?:(?:write|type|put|insert) )?(?:your )?(?:answer|"
    r"response)(?: goes)? here)?[\W_]*",
    re.I,
)


def find_answers(notebook: ParsedNotebook, assignment: Assignment) -> Answers:
    prose, layout = notebook.prose, assignment.notebook
    fixed = [
        index
        for index, paragraph in enumerate(prose)
        if paragraph.level and _begins(paragraph.text, [layout.title, *layout.before])
    ]
    closing = [
        index for index, paragraph in enumerate(prose) if paragraph.level and _begins(paragraph.text, layout.after)
    ]
    starts = {
        index: number
        for index, paragraph in enumerate(prose)
        for number, section in enumerate(assignment.sections, 1)
        if _begins(_heading(paragraph), [section.heading])
    }
    stops = {*fixed, *closing}
    answers = _under(prose, starts, stops, assignment)
    inside = {index for start in starts for index in range(start, _end(start, {*starts, *stops}, len(prose)))}
    for number in (number for number in range(1, len(assignment.sections) + 1) if not answers.get(number)):
        fits = {
            index: fit
            for index, paragraph in enumerate(prose)
            if index not in stops
            and index not in starts
            and (fit := _fit(_heading(paragraph), number, assignment.sections))
            # A subheading in another answer does not fill a section that was left blank.
            if fit == 3 or index not in inside or number not in answers
        }
        last = max(fixed, default=-1)
        # Among the exercises, a heading is one of the student's notes, unless it has the section's number too.
        if fits := {index: fit for index, fit in fits.items() if index > last or fit == 3}:
            starts[min(fits, key=lambda index: (index < last, -fits[index], prose[index].level or 7, index))] = number
    return _under(prose, starts, stops, assignment)


def is_of(assignment: Assignment, notebook: ParsedNotebook, blocks_printed: int) -> bool:
    """Its title decides where that names an assignment. One that shows no sign either way is taken as this one's."""
    layout, headings = assignment.notebook, [heading.text for heading in notebook.headings]
    for title in headings[:2]:
        if _holds(title, [layout.title]) or _holds(title, layout.other_titles):
            return _holds(title, [layout.title])
    landmarks = sum(any(_begins(heading, [known]) for heading in headings) for known in layout.before)
    leads = [*map(_heading, notebook.prose)]
    worded = sum(any(_holds(lead, section.words) for lead in leads) for section in assignment.sections)
    shares = (landmarks, layout.before), (blocks_printed, assignment.printed), (worded, assignment.sections)
    if any(2 * seen > len(all_of_them) for seen, all_of_them in shares):
        return True
    titled = any(heading.level == 1 for heading in notebook.headings)
    return not titled and any(_begins(lead, [section.heading]) for lead in leads for section in assignment.sections)


def _heading(paragraph: Paragraph) -> str:
    """Bold words that open a paragraph can stand for a heading."""
    return paragraph.text if paragraph.level else paragraph.lead


def _begins(text: str, starts: Iterable[str]) -> bool:
    return any(re.match(rf"\W*{_loose(start)}(?:(?<!\w)|(?!\w))", text, re.I) for start in starts)


def _holds(text: str, words: Iterable[str]) -> bool:
    return any(re.search(rf"\b{_loose(word)}(?!\d)", text[:300], re.I) for word in words)


def _loose(words: str) -> str:
    return wildcard(words.replace("-", " ")).replace(r"\s*", r"[\s_-]*")


def _fit(heading: str, number: int, sections: Sequence[RubricSection]) -> int:
    """3 for the section's number and one of its words, 2 for a word, and 1 for a number that no word gainsays."""
    if not 0 < len(heading.split()) <= _LONGEST_HEADING:
        return 0
    written = match[1].lower() if (match := _NUMBERED.match(heading)) else ""
    numbered = written.lstrip("0") == str(number) or written in _ROMAN[number - 1 : number]
    worded = [index for index, section in enumerate(sections, 1) if _holds(heading, [section.title, *section.words])]
    if numbered and (number in worded or not worded):
        return 3 if worded else 1
    return 2 if number in worded and not any(written == str(other) for other in worded) else 0


def _end(start: int, bounds: Iterable[int], last: int) -> int:
    return min((index for index in bounds if index > start), default=last)


def _under(prose: Sequence[Paragraph], starts: dict[int, int], stops: set[int], assignment: Assignment) -> Answers:
    answers: Answers = {}
    for start, number in sorted(starts.items()):
        first = prose[start]
        rest = "" if first.level else first.text.removeprefix(first.lead).lstrip(":.—– ")
        below = [*([Paragraph(rest)] if rest else []), *prose[start + 1 : _end(start, {*starts, *stops}, len(prose))]]
        written = _after_prompt(below, assignment.notebook.prompt_ends)
        is_blank = all(paragraph.level or _NOTHING.fullmatch(paragraph.text[:200]) for paragraph in written)
        answers.setdefault(number, []).extend([] if is_blank else written)
    return answers


def _after_prompt(paragraphs: list[Paragraph], ends: Sequence[str]) -> list[Paragraph]:
    """The first of `ends` that is there counts. Where the student deleted them all, everything is kept."""
    for end in ends:
        pattern = re.compile(wildcard(end) + ("$" if end.endswith("*") else ""))
        for index, paragraph in enumerate(paragraphs):
            if match := pattern.search(paragraph.text):
                rest = paragraph.text[match.end() :].lstrip("* ")
                return ([replace(paragraph, text=rest)] if rest else []) + paragraphs[index + 1 :]
    return paragraphs
