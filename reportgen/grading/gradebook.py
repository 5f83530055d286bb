"""The gradebook: what needs attention comes first, and what the teacher typed into the last one stays."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from reportgen.course.assignment import Assignment
from reportgen.errors import InputError
from reportgen.grading.results import Graded
from reportgen.grading.submissions import Origin, Submission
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
# Hexadecimal digits of the hashes in a row's key. Gradebooks store them, so they cannot change.
_NAME_HASH_LENGTH, _ORIGIN_HASH_LENGTH = 10, 8

Row = dict[str, str]


@dataclass(frozen=True)
class EarlierGradebook:
    """The gradebook of the last run. `added` names the teacher's columns, which grading does not rewrite."""

    sheet: Sheet = field(default_factory=Sheet)
    added: Sequence[str] = ()
    rows: Sequence[Row] = ()

    @cached_property
    def by_name(self) -> dict[str, Row]:
        """The rows by the hash of their name. If a row was copied, the first that still shows the name is taken."""
        return {_key_parts(row)[0]: row for row in sorted(self.rows, key=_is_renamed)[::-1]}

    def marked(self) -> list[Row]:
        return [row for row in self.rows if any(_typed(row, self.added).values())]


def page_name(name: str) -> str:
    return f"{FEEDBACK}/{file_name(name)}.html"


def read_earlier(path: Path) -> EarlierGradebook | None:
    """Read the last gradebook, or return None if there is none whose marks can be carried over."""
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
    return EarlierGradebook(replace(sheet, header=headers), added, rows)


def with_gradebook_names(submissions: Sequence[Submission], earlier: EarlierGradebook | None) -> list[Submission]:
    """Rename the submissions so that each gets its row of the earlier gradebook, and never another student's.

    A student in a class's folder is known by name. A submission that was named by its path is known by that path, or
    else by its content, since a name such as `hw.ipynb` does not say whose it is.
    """
    if not (rows := earlier.by_name if earlier else {}):
        return list(submissions)
    names = {index: submission.name for index, submission in enumerate(submissions) if not submission.origin}
    origins = {index: submission.origin for index, submission in enumerate(submissions) if submission.origin}

    def take_first_free(index: int, candidates: Iterable[str]) -> None:
        if free := next((name for name in candidates if name not in names.values()), None):
            names[index] = free

    def recorded_origin(name: str) -> tuple[str, str]:
        hashes = _key_parts(rows.get(_name_key(name), {}))[2]
        return hashes[:_ORIGIN_HASH_LENGTH], hashes[_ORIGIN_HASH_LENGTH:]

    def long_names(path: Path) -> list[str]:
        name = printable(f"{path.parent.name}/{path.name}")
        return [name, *(f"{name} ({copy})" for copy in range(2, len(rows) + len(submissions) + 2))]

    for index, name in names.items():
        if _name_key(name) not in rows:
            # A Mac writes an accent as a character of its own.
            spellings = (*submissions[index].other_names, normalize("NFC", name), normalize("NFD", name))
            take_first_free(index, (other for other in spellings if _name_key(other) in rows))
    for index, origin in origins.items():
        path, place = origin.path, _origin_hashes(origin)[0]
        candidates = [submissions[index].name, printable(path.stem), printable(path.name), *long_names(path)]
        take_first_free(index, (name for name in candidates if recorded_origin(name)[0] == place))
    for index, origin in origins.items():
        if index not in names:
            candidates, content = [submissions[index].name, *long_names(origin.path)], _origin_hashes(origin)[1]
            take_first_free(index, (name for name in candidates if recorded_origin(name)[1] in ("", content)))
    return [replace(submission, name=names[index]) for index, submission in enumerate(submissions)]


def gradebook(
    results: Sequence[Graded],
    submissions: Sequence[Submission],
    assignment: Assignment,
    earlier: EarlierGradebook | None,
    words: Any,
) -> str:
    """Return the gradebook as CSV, with the teacher's earlier cells. `words` are the macros of grading/names.j2."""
    earlier = earlier or EarlierGradebook()
    origins = {submission.name: "".join(_origin_hashes(submission.origin)) for submission in submissions}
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
    """Return the teacher's cells of a row. Anything typed over a cell that grading writes moves to the comment."""
    ours, typed = (*_FIRST, *_LAST), {name: old.get(name, "") for name in added}
    changed = typed_over([old.get(name, "") for name in ours], _key_parts(old)[1])
    over = [f"{ours[index]}: {old[ours[index]]}" for index in changed]
    return typed | {_COMMENT: "; ".join(filter(None, [old.get(_COMMENT), *over]))} if over else typed


def _key(name_key: str, row: Row, origin: str) -> str:
    """Make a row's key, which survives a spreadsheet's changes to the name and shows which cells were typed over."""
    return "-".join(filter(None, [name_key, checks(row.get(name, "") for name in (*_FIRST, *_LAST)), origin]))


def _key_parts(row: Row) -> tuple[str, str, str]:
    name, checked, origin, *_ = [*row.get(_KEY, "").split("-"), "", ""]
    return name, checked, origin


def _is_renamed(row: Row) -> bool:
    return _name_key(row.get("submission", "")) != _key_parts(row)[0]


def _name_key(name: str) -> str:
    return f"k{short_hash(name, _NAME_HASH_LENGTH)}"


def _origin_hashes(origin: Origin | None) -> tuple[str, str]:
    """Return the hashes of a submission's path and of its content, which end its row's key."""
    if origin is None:
        return "", ""
    return short_hash(str(origin.path), _ORIGIN_HASH_LENGTH), short_hash(origin.content, _ORIGIN_HASH_LENGTH)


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
