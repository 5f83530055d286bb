"""Find each section's answer in a notebook's prose, under the heading that was handed out or the student's own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reportgen.course.assignment import Assignment, RubricSection
from reportgen.grading.notebook import Paragraph, ParsedNotebook
from reportgen.grading.printed import wildcard

# The paragraphs of each section, numbered from 1. A section whose heading was not found has no entry.
Answers = dict[int, list[Paragraph]]

# Bold text of more words than this is a sentence, not a heading.
_MAX_HEADING_WORDS = 16
# Only the start of a paragraph is matched against a pattern, so that a huge one costs no time.
_HEADING_CHARACTERS, _PLACEHOLDER_CHARACTERS = 300, 200
# How well a heading fits a section, from worst to best: by what it has of the section's number and keywords.
_NO_FIT, _BY_NUMBER, _BY_WORD, _BY_BOTH = range(4)
# Bold text ranks after the six levels of heading.
_BOLD_LEVEL = 7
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
    answers = _answers_under(prose, starts, stops, assignment)
    inside = {index for start in starts for index in range(start, _end(start, {*starts, *stops}, len(prose)))}
    for number in (number for number in range(1, len(assignment.sections) + 1) if not answers.get(number)):
        fits = {
            index: fit
            for index, paragraph in enumerate(prose)
            if index not in stops
            and index not in starts
            and (fit := _heading_fit(_heading(paragraph), number, assignment.sections))
            # A subheading in another answer does not fill a section that was left blank.
            if fit == _BY_BOTH or index not in inside or number not in answers
        }
        last = max(fixed, default=-1)
        # Among the exercises, a heading is one of the student's notes, unless it has the section's number too.
        if fits := {index: fit for index, fit in fits.items() if index > last or fit == _BY_BOTH}:
            starts[
                min(fits, key=lambda index: (index < last, -fits[index], prose[index].level or _BOLD_LEVEL, index))
            ] = number
    return _answers_under(prose, starts, stops, assignment)


def belongs_to(assignment: Assignment, notebook: ParsedNotebook, blocks_printed: int) -> bool:
    """Whether the notebook is for this assignment.

    A title that names an assignment decides. Otherwise most of the handed-out headings, printed blocks or section
    keywords must be there, or the notebook must be untitled and have a section's heading.
    """
    layout, headings = assignment.notebook, [heading.text for heading in notebook.headings]
    for title in headings[:2]:
        if _mentions(title, [layout.title]) or _mentions(title, layout.other_titles):
            return _mentions(title, [layout.title])
    landmarks = sum(any(_begins(heading, [known]) for heading in headings) for known in layout.before)
    leads = [*map(_heading, notebook.prose)]
    worded = sum(any(_mentions(lead, section.words) for lead in leads) for section in assignment.sections)
    shares = (landmarks, layout.before), (blocks_printed, assignment.printed), (worded, assignment.sections)
    if any(2 * seen > len(all_of_them) for seen, all_of_them in shares):
        return True
    titled = any(heading.level == 1 for heading in notebook.headings)
    return not titled and any(_begins(lead, [section.heading]) for lead in leads for section in assignment.sections)


def _heading(paragraph: Paragraph) -> str:
    """Return a heading's text, or else the bold words that open the paragraph, which can serve as one."""
    return paragraph.text if paragraph.level else paragraph.lead


def _begins(text: str, starts: Iterable[str]) -> bool:
    return any(re.match(rf"\W*{_loose(start)}(?:(?<!\w)|(?!\w))", text, re.I) for start in starts)


def _mentions(text: str, words: Iterable[str]) -> bool:
    return any(re.search(rf"\b{_loose(word)}(?!\d)", text[:_HEADING_CHARACTERS], re.I) for word in words)


def _loose(words: str) -> str:
    return wildcard(words.replace("-", " ")).replace(r"\s*", r"[\s_-]*")


def _heading_fit(heading: str, number: int, sections: Sequence[RubricSection]) -> int:
    """Rate a heading as that of section `number`. A number alone counts only if no keyword names another section."""
    if not 0 < len(heading.split()) <= _MAX_HEADING_WORDS:
        return _NO_FIT
    written = match[1].lower() if (match := _NUMBERED.match(heading)) else ""
    numbered = written.lstrip("0") == str(number) or written in _ROMAN[number - 1 : number]
    worded = [index for index, section in enumerate(sections, 1) if _mentions(heading, [section.title, *section.words])]
    if numbered and (number in worded or not worded):
        return _BY_BOTH if worded else _BY_NUMBER
    return _BY_WORD if number in worded and not any(written == str(other) for other in worded) else _NO_FIT


def _end(start: int, bounds: Iterable[int], last: int) -> int:
    return min((index for index in bounds if index > start), default=last)


def _answers_under(
    prose: Sequence[Paragraph], starts: dict[int, int], stops: set[int], assignment: Assignment
) -> Answers:
    answers: Answers = {}
    for start, number in sorted(starts.items()):
        first = prose[start]
        rest = "" if first.level else first.text.removeprefix(first.lead).lstrip(":.—– ")
        below = [*([Paragraph(rest)] if rest else []), *prose[start + 1 : _end(start, {*starts, *stops}, len(prose))]]
        written = _after_prompt(below, assignment.notebook.prompt_ends)
        is_blank = all(
            paragraph.level or _NOTHING.fullmatch(paragraph.text[:_PLACEHOLDER_CHARACTERS]) for paragraph in written
        )
        answers.setdefault(number, []).extend([] if is_blank else written)
    return answers


def _after_prompt(paragraphs: list[Paragraph], ends: Sequence[str]) -> list[Paragraph]:
    """Drop the prompt, up to the first of `ends` that occurs. If the student deleted them all, keep everything."""
    for end in ends:
        pattern = re.compile(wildcard(end) + ("$" if end.endswith("*") else ""))
        for index, paragraph in enumerate(paragraphs):
            if match := pattern.search(paragraph.text):
                rest = paragraph.text[match.end() :].lstrip("* ")
                return ([replace(paragraph, text=rest)] if rest else []) + paragraphs[index + 1 :]
    return paragraphs
