"""Read one file, and tell by its content what it is. Nothing that a student hands in can stop the run."""

import codecs
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.course.files import student_files
from reportgen.errors import InputError
from reportgen.grading import notebook
from reportgen.grading.results import FileRead, Problem
from reportgen.grading.sheet import Json, is_homework, is_lab
from reportgen.memo import Memo
from reportgen.render.text import printable

_MOST_BYTES = 200_000_000
_EXPECTED = (".json", ".ipynb", ".html", ".htm")


@dataclass(frozen=True)
class Document:
    file: FileRead
    homework: Json | None = None
    lab: Json | None = None
    memo: Memo | None = None
    answers: notebook.Answers = field(default_factory=dict)


def read_document(path: Path) -> Document:
    name, expected = printable(path.name), path.suffix.lower() in _EXPECTED
    try:
        if not path.is_file():
            return _unreadable(name, "cannot_open" if path.exists() else "not_found")
        with path.open("rb") as file:
            opening = _decoded(file.read(4096)).lstrip()[:1]
        if not expected and opening not in ("{", "<"):
            return _other(name)
        if path.stat().st_size > _MOST_BYTES:
            return _unreadable(name, "too_large")
        text = _decoded(path.read_bytes())
    except OSError:
        return _unreadable(name, "cannot_open")
    if not text.strip():
        return _unreadable(name, "empty")
    if opening == "<" and (answers := notebook.from_html(text)):
        return Document(FileRead(name=name, kind="exported_notebook"), answers=answers)
    if opening == "<" and path.suffix.lower() not in (".json", ".ipynb"):
        return _other(name)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        if path.suffix.lower() in (".html", ".htm", ".ipynb"):
            return _unreadable(name, "bad_notebook")
        return _unreadable(name, "bad_json") if expected or '"' in text[:200] else _other(name)
    return _recognised(name, value) if isinstance(value, dict) else _other(name)


def _recognised(name: str, value: dict[str, Any]) -> Document:
    if "schema_version" in value and "models" in value:
        try:
            memo = Memo.from_stored(value, name)
            student_files(memo, memo.course)
        except (
            InputError,
            ValueError,
            KeyError,
        ):  # An edited memo can be valid, yet lack a model that it names elsewhere.
            return _unreadable(name, "bad_memo")
        return Document(FileRead(name=name, kind="memo"), memo=memo)
    if isinstance(value.get("cells"), list):
        answers = notebook.from_cells(value["cells"])
        return Document(FileRead(name=name, kind="notebook"), answers=answers) if answers else _other(name)
    if is_homework(value):
        return Document(FileRead(name=name, kind="homework"), value, value if is_lab(value) else None)
    return Document(FileRead(name=name, kind="lab"), lab=value) if is_lab(value) else _other(name)


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")


def _other(name: str) -> Document:
    return Document(FileRead(name=name, kind="other"))


def _unreadable(name: str, problem: Problem) -> Document:
    return Document(FileRead(name=name, kind="unreadable", problem=problem))
