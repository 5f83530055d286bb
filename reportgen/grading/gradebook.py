"""The gradebook: what needs attention comes first, and what the teacher typed into the last one stays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from reportgen.course.assignment import Assignment
from reportgen.dataset.files import read_file
from reportgen.errors import InputError
from reportgen.grading.results import Graded
from reportgen.output import file_name
from reportgen.render.csv_text import as_csv, as_typed, from_cell

GRADEBOOK, FEEDBACK = "gradebook.csv", "feedback"
_FIRST = ("submission", "outcome", "attention")
_LAST = (
    *("figures", "matching", "differing", "missing", "likely_slips", "answers_found", "sections_missing"),
    *("claims_confirmed", "claims_contradicted", "same_text_as", "shares_text_with"),
    *("numbers_in_answers", "numbers_confirmed", "files_read", "files_unreadable", "feedback"),
)
_KEY, _COMMENT, _GONE = "row_key", "comment", "not_in_this_run"

Row = dict[str, str]


@dataclass(frozen=True)
class Earlier:
    """`added` are the columns that are not rewritten."""

    added: Sequence[str] = ()
    rows: Sequence[Row] = ()


def page_name(graded: Graded) -> str:
    return f"{FEEDBACK}/{file_name(graded.name)}.html"


def read_earlier(path: Path) -> Earlier | None:
    """None where there is no gradebook whose marks can be carried over."""
    try:
        if _KEY.encode() not in path.read_bytes():
            return None
    except OSError:
        return None
    try:
        table = read_file(path, sheet=None, encoding="utf-8-sig", wanted=[*_FIRST, _KEY]).without_empty_rows()
    except InputError as error:
        raise InputError(f"The marks in {path} cannot be kept, so nothing was written. {error}") from None
    headers: list[str] = []
    for name in map(from_cell, table.headers):
        headers.append(f"{name} ({len(headers) + 1})" if name in headers else name)
    if _KEY not in headers:
        return None
    columns = [map(from_cell, table.strings(at).tolist()) for at in range(len(headers))]
    rows = [dict(zip(headers, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return Earlier([name for name in headers if name not in (*_FIRST, *_LAST, _KEY)], rows)


def gradebook(results: Sequence[Graded], assignment: Assignment, earlier: Earlier | None, words: Any) -> str:
    """`words` holds the macros that name slips and reasons for attention."""
    earlier = earlier or Earlier()
    marks = [f"mark {each.title} (of {each.points:g})" for each in assignment.sections]
    added = list(dict.fromkeys([*marks, _COMMENT, *earlier.added]))
    left, rows = list(earlier.rows), []
    for graded in results:
        row = _row(graded, words)
        key = _row_key(graded.name, row)
        if old := next((each for each in left if each[_KEY].partition("-")[0] == key.partition("-")[0]), None):
            left.remove(old)
        rows.append(row | _typed(old or {}, earlier.added) | {_KEY: key})
    for old in left:
        if any((typed := _typed(old, earlier.added)).values()) or not old[_KEY]:
            kept = {"submission": old.get("submission", ""), "outcome": _GONE} if old[_KEY] else old
            rows.append(kept | typed | {_KEY: old[_KEY] and f"{old[_KEY].partition('-')[0]}-{_checks(kept)}"})
    header = [*_FIRST, *added, *_LAST, _KEY]
    return as_csv(header, [[as_typed(row.get(name, "")) for name in header] for row in rows])


def _typed(old: Row, added: Sequence[str]) -> Row:
    """The teacher's cells. What was typed over one of ours moves to the comment."""
    written, now = old.get(_KEY, "").partition("-")[2], _checks(old)
    over = [
        f"{name}: {old[name]}"
        for at, name in enumerate((*_FIRST, *_LAST))
        if old.get(name) and written and written[2 * at : 2 * at + 2] != now[2 * at : 2 * at + 2]
    ]
    return {name: old.get(name, "") for name in added} | {_COMMENT: "; ".join(filter(None, [old.get(_COMMENT), *over]))}


def _row_key(name: str, row: Row) -> str:
    """Finds the row again whatever a spreadsheet makes of the name, and shows which cells were typed over."""
    return f"k{xxhash.xxh64_hexdigest(name.encode(errors='replace'))[:10]}-{_checks(row)}"


def _checks(row: Row) -> str:
    digits = "0123456789abcdefghijklmnopqrstuvwxyz"
    cells = (row.get(name, "").strip().removesuffix(".0") for name in (*_FIRST, *_LAST))  # pandas saves 5 as 5.0
    hashes = (xxhash.xxh32_intdigest(cell.encode(errors="replace")) for cell in cells)
    return "".join(digits[each % 36] + digits[each // 36 % 36] for each in hashes)


def _row(graded: Graded, words: Any) -> Row:
    statuses, answers = Counter(mark.status for mark in graded.marks), graded.answers
    of_answers = {
        "answers_found": len(answers) - len(graded.missing_sections),
        "sections_missing": " and ".join(str(each.section) for each in graded.missing_sections),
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
        "feedback": page_name(graded),
    }
    return {name: str(cell) for name, cell in (cells | (of_answers if answers else {})).items()}
