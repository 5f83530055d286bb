"""Read one file, and tell by its content what it is. Nothing that a student hands in can stop the run."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import IO, Any, Literal

import xxhash
from bs4 import UnicodeDammit

from reportgen.course import layout
from reportgen.course.assignment import Assignment
from reportgen.course.files import figures_of
from reportgen.course.keys import plain
from reportgen.errors import InputError
from reportgen.grading import notebook
from reportgen.grading.answers import Answers, belongs_to, find_answers
from reportgen.grading.figure_set import RawFigures
from reportgen.grading.printed import printed_figures
from reportgen.grading.results import FileRead, Problem
from reportgen.memo import MemoData
from reportgen.render.text import printable

# A file is read into memory whole, so a larger one is reported as too large.
MAX_BYTES = 100_000_000
_NOTEBOOKS = (".ipynb", ".html", ".htm")


@dataclass(frozen=True)
class ParsedDocument:
    file: FileRead
    figures: RawFigures = ()
    memo: MemoData | None = None
    answers: Answers = field(default_factory=dict)
    digest: str = ""

    @property
    def is_notebook(self) -> bool:
        return self.file.kind in ("notebook", "exported_notebook")


def read_document(name: str, size: int, opened: Callable[[], IO[bytes]], assignment: Assignment) -> ParsedDocument:
    name, suffix = printable(name), PurePath(name).suffix.lower()
    expected = suffix in (".json", *_NOTEBOOKS)
    with opened() as file:
        # The first character, after any byte order mark and white space, tells JSON from HTML.
        start = file.read(4096)
        opening = start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
        if not expected and opening not in (b"{", b"<"):
            return other(name)
        if size > MAX_BYTES:
            return unreadable(name, "too_large")
        text = UnicodeDammit(start + file.read(MAX_BYTES), user_encodings=["utf-8"]).unicode_markup or ""
    return replace(
        _from_text(name, text, opening, assignment), digest=xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))
    )


def _from_text(name: str, text: str, opening: bytes, assignment: Assignment) -> ParsedDocument:
    suffix = PurePath(name).suffix.lower()
    if not text.strip():
        return unreadable(name, "empty")
    try:
        if opening != b"<":
            value = json.loads(text)
            return _recognised(name, value, assignment) if isinstance(value, dict) else other(name)
        page = notebook.from_html(text)
        # An export that opens `<html>` and never closes it was cut off.
        if page.exported and "</html>" not in text[-2000:].lower() and "<html" in text[:2000].lower():
            return unreadable(name, "bad_notebook")
        document = _of_notebook(name, "exported_notebook", page, assignment)
        if document.is_notebook or page.exported:
            return document
        return unreadable(name, "bad_json") if suffix in (".json", ".ipynb") else other(name)
    except ValueError, RecursionError:
        if suffix in _NOTEBOOKS:
            return unreadable(name, "bad_notebook")
        return (
            unreadable(name, "bad_json")
            if suffix == ".json" or (opening == b"{" and '"' in text[:200])
            else other(name)
        )


def other(name: str) -> ParsedDocument:
    return ParsedDocument(FileRead(name=printable(name), kind="other"))


def unreadable(name: str, problem: Problem) -> ParsedDocument:
    return ParsedDocument(FileRead(name=printable(name), kind="unreadable", problem=problem))


def _recognised(name: str, value: dict[str, Any], assignment: Assignment) -> ParsedDocument:
    if "schema_version" in value and "models" in value:
        try:
            memo = MemoData.from_stored(value, name)
            figures_of(memo, memo.course, memo.names)
        except InputError, ValueError, KeyError:
            # An edited memo can be valid, yet lack a model that it names elsewhere.
            return unreadable(name, "bad_memo")
        return ParsedDocument(FileRead(name=name, kind="memo"), memo=memo)
    if isinstance(value.get("cells"), list):
        return _of_notebook(name, "notebook", notebook.from_cells(value["cells"]), assignment)
    contains = {
        file: shape for file, shape in assignment.files.items() if _has_layout(value, shape, [*assignment.models])
    }
    figures = [figure for shape in contains.values() for figure in layout.read(shape, value)]
    return (
        ParsedDocument(FileRead(name=name, kind="results", contains=tuple(contains)), figures)
        if contains
        else other(name)
    )


def _has_layout(value: dict[str, Any], shape: dict[str, Any], models: Sequence[str]) -> bool:
    """Whether the JSON object has any key of the layout.

    A bare `{model}` key would match any file, so it counts only if a figure is found under it.
    """
    bare = shape.get("{model}")
    return any(
        inner
        and (
            inner is not bare
            or ((not models or plain(model) in map(plain, models)) and any(layout.read(inner, content)))
        )
        for inner, content, model in layout.entries(shape, value)
    )


def _of_notebook(
    name: str, kind: Literal["notebook", "exported_notebook"], page: notebook.ParsedNotebook, assignment: Assignment
) -> ParsedDocument:
    blocks = printed_figures(page, assignment)
    if not belongs_to(assignment, page, sum(map(bool, blocks))):
        return ParsedDocument(FileRead(name=name, kind="other_assignment"))
    figures = [figure for block in blocks for figure in block]
    return ParsedDocument(FileRead(name=name, kind=kind), figures, answers=find_answers(page, assignment))
