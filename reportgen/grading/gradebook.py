"""The gradebook: what needs attention comes first, and what the teacher typed into the last one stays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from reportgen.course.assignment import Assignment
from reportgen.errors import InputError
from reportgen.grading.results import Graded
from reportgen.grading.submissions import Submission
from reportgen.output import file_name
from reportgen.output.sheet import Sheet, checks, short_hash, typed_over
from reportgen.render.text import printable

GRADEBOOK, FEEDBACK = "gradebook.csv", "feedback"
_FIRST = ("submission", "outcome", "attention")
_LAST = (
    *("figures", "matching", "differing", "missing", "likely_slips", "answers_found", "sections_missing"),
    *("claims_confirmed", "claims_contradicted", "same_text_as", "shares_text_with"),
    *("numbers_in_answers", "numbers_confirmed", "files_read", "files_unreadable", "feedback"),
)
_KEY, _COMMENT, _GONE = "row_key", "comment", "not_in_this_run"
_PLACE_SIZE = 8

Row = dict[str, str]


@dataclass(frozen=True)
class Earlier:
    """`added` are the columns that are not rewritten."""

    sheet: Sheet = field(default_factory=Sheet)
    added: Sequence[str] = ()
    rows: Sequence[Row] = ()

    @cached_property
    def by_name(self) -> dict[str, Row]:
        """The row under each name's key. Of a row and its copy, that is the first that still shows the name."""
        return {_key_parts(row)[0]: row for row in sorted(self.rows, key=_is_renamed)[::-1]}

    def marked(self) -> list[Row]:
        return [row for row in self.rows if any(_typed(row, self.added).values())]


def page_name(name: str) -> str:
    return f"{FEEDBACK}/{file_name(name)}.html"


def read_earlier(path: Path) -> Earlier | None:
    """None where there is no gradebook whose marks can be carried over."""
    try:
        if _KEY.encode() not in path.read_bytes():
            return None
    except OSError:
        return None
    try:
        sheet = Sheet.read(path, [*_FIRST, _KEY])
    except InputError as error:
        raise InputError(f"The marks in {path} cannot be kept, so nothing was written. {error}") from None
    headers: list[str] = []
    for name in sheet.header:
        headers.append(f"{name} ({len(headers) + 1})" if name in headers else name)
    if _KEY not in headers:
        return None
    rows = [dict(zip(headers, line, strict=True)) for line in sheet.lines]
    sheet.require_whole_lines(
        "submission", ((_name_key(row.get("submission", "")), _key_parts(row)[0]) for row in rows)
    )
    added = [name for name in headers if name not in (*_FIRST, *_LAST, _KEY)]
    return Earlier(replace(sheet, header=headers), added, rows)


def with_own_rows(submissions: Sequence[Submission], earlier: Earlier | None) -> list[Submission]:
    """Under names that keep each from another student's row.

    A name such as `hw.ipynb` says nothing of whose it is. So one that was named by its path has the row of that path,
    or else a row of its name that is not known to be another file's.
    """
    rows = earlier.by_name if earlier else {}

    def origin_of(name: str) -> str:
        return _key_parts(rows.get(_name_key(name), {}))[2]

    def names_for(path: Path) -> list[str]:
        """Each name that it has had, or could be given."""
        longer = printable(f"{path.parent.name}/{path.name}")
        copies = range(2, len(rows) + len(submissions) + 2)
        return [printable(path.stem), printable(path.name), longer, *(f"{longer} ({copy})" for copy in copies)]

    names = {index: submission.name for index, submission in enumerate(submissions) if not (submission.origin and rows)}
    for index in (at for at, name in names.items() if _name_key(name) not in rows):
        # A Mac writes an accent as a character of its own.
        others = (*submissions[index].other_names, normalize("NFC", names[index]), normalize("NFD", names[index]))
        names[index] = next(
            (name for name in others if _name_key(name) in rows and name not in names.values()), names[index]
        )
    unnamed = [
        (index, submission, submission.origin.path)
        for index, submission in enumerate(submissions)
        if submission.origin and rows
    ]
    for index, each, path in unnamed:
        own = (name for name in (each.name, *names_for(path)) if name not in names.values())
        if name := next((name for name in own if origin_of(name).startswith(_origin_key(each)[:_PLACE_SIZE])), None):
            names[index] = name
    for index, each, path in (each for each in unnamed if each[0] not in names):
        free = (name for name in (each.name, *names_for(path)[2:]) if name not in names.values())
        # A file that has only moved is known by its content.
        names[index] = next(
            name for name in free if origin_of(name)[_PLACE_SIZE:] in ("", _origin_key(each)[_PLACE_SIZE:])
        )
    return [replace(submission, name=names[index]) for index, submission in enumerate(submissions)]


def gradebook(
    results: Sequence[Graded],
    submissions: Sequence[Submission],
    assignment: Assignment,
    earlier: Earlier | None,
    words: Any,
) -> str:
    """`words` holds the macros that name slips and reasons for attention."""
    earlier, origins = earlier or Earlier(), {submission.name: _origin_key(submission) for submission in submissions}
    marks = [f"mark {section.title} (of {section.points:g})" for section in assignment.sections]
    added = list(dict.fromkeys([*marks, _COMMENT, *earlier.added]))
    places, rows = {id(row): index for index, row in enumerate(earlier.rows)}, list[tuple[int | None, Row]]()
    for graded in results:
        row, old = _row(graded, words), earlier.by_name.get(_name_key(graded.name), {})
        key = _key(_name_key(graded.name), row, origins[graded.name])
        rows.append((places.pop(id(old), None), row | _typed(old, earlier.added) | {_KEY: key}))
    for index in places.values():
        name, _, origin = _key_parts(old := earlier.rows[index])
        if not name or earlier.by_name[name] is not old:
            rows.append((index, old | {_KEY: ""} if name else old))
        elif any((typed := _typed(old, earlier.added)).values()):
            kept = {"submission": old.get("submission", ""), "outcome": _GONE, "feedback": old.get("feedback", "")}
            rows.append((index, kept | typed | {_KEY: _key(name, kept, origin)}))
    header = [*_FIRST, *added, *_LAST, _KEY]
    return earlier.sheet.rewritten(header, [(index, [row.get(name, "") for name in header]) for index, row in rows])


def _typed(old: Row, added: Sequence[str]) -> Row:
    """The teacher's cells. What was typed over one of ours moves to the comment."""
    ours, typed = (*_FIRST, *_LAST), {name: old.get(name, "") for name in added}
    changed = typed_over([old.get(name, "") for name in ours], _key_parts(old)[1])
    over = [f"{ours[index]}: {old[ours[index]]}" for index in changed]
    return typed | {_COMMENT: "; ".join(filter(None, [old.get(_COMMENT), *over]))} if over else typed


def _key(name_key: str, row: Row, origin: str) -> str:
    """Finds the row again whatever a spreadsheet makes of the name, and shows which cells were typed over."""
    return "-".join(filter(None, [name_key, checks(row.get(name, "") for name in (*_FIRST, *_LAST)), origin]))


def _key_parts(row: Row) -> tuple[str, str, str]:
    name, checked, origin, *_ = [*row.get(_KEY, "").split("-"), "", ""]
    return name, checked, origin


def _is_renamed(row: Row) -> bool:
    return _name_key(row.get("submission", "")) != _key_parts(row)[0]


def _name_key(name: str) -> str:
    return f"k{short_hash(name, 10)}"


def _origin_key(submission: Submission) -> str:
    if (origin := submission.origin) is None:
        return ""
    return short_hash(str(origin.path), _PLACE_SIZE) + short_hash(origin.content, _PLACE_SIZE)


def _row(graded: Graded, words: Any) -> Row:
    statuses, answers = Counter(mark.status for mark in graded.marks), graded.answers
    of_answers = {
        "answers_found": len(answers) - len(graded.missing_sections),
        "sections_missing": " and ".join(str(missing_section.section) for missing_section in graded.missing_sections),
        "claims_confirmed": len(graded.statements("confirmed")),
        "claims_contradicted": len(graded.statements("contradicted")),
        "numbers_in_answers": sum(len(answer.numbers) for answer in answers),
        "numbers_confirmed": sum(len(answer.confirmed) for answer in answers),
    }
    cells = {
        "submission": graded.name,
        "outcome": graded.outcome,
        "attention": " ".join(words.attention(graded).unescape().split()),
        "figures": len(graded.marks),
        "matching": statuses["matches"],
        "differing": statuses["differs"],
        "missing": statuses["missing"],
        "likely_slips": "; ".join(words.slips[slip] for slip in graded.slips),
        "same_text_as": "; ".join(graded.same_text),
        "shares_text_with": "; ".join(
            f"{name} (section {', '.join(map(str, sections))})" for name, sections in graded.shared_text.items()
        ),
        "files_read": "; ".join(file.name for file in graded.files if file.was_read),
        "files_unreadable": "; ".join(file.name for file in graded.files if file.problem),
        "feedback": page_name(graded.name),
    }
    return {name: str(cell) for name, cell in (cells | (of_answers if answers else {})).items()}
