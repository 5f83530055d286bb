"""The forms in which a memo can be written."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from reportgen.errors import InputError, nearest
from reportgen.evidence import Axis
from reportgen.memo import MemoData
from reportgen.render import pdf, worker
from reportgen.render.forms import make_forms
from reportgen.render.templating import check_overrides

FORMATS = ("html", "pdf", "json", "md", "csv", "charts", "policy", "rows")
DEFAULT_FORMATS = ("html", "pdf", "json")


def check_formats(formats: Iterable[str], templates: Path | None = None) -> list[str]:
    """Refuse what cannot be made, before any work is spent on it."""
    names = worker.format_names(formats)
    for name in names:
        if name not in FORMATS:
            raise InputError(f"{name!r} is not a format. {nearest(name, FORMATS)}")
    if "pdf" in names and not worker.loaded_pdf_engine():
        pdf.require_engine()
    if templates:
        check_overrides(templates)
    return names


def check_note_formats(formats: Iterable[str], templates: Path | None) -> list[str]:
    names = check_formats(formats, templates)
    if unsupported := set(names) - set(DEFAULT_FORMATS):
        raise InputError(f"The note cannot be written as {unsupported.pop()}. Choose from html, pdf and json.")
    return names


def certain_files(formats: Iterable[str], sections: Collection[str] = (), axes: Iterable[Axis] = ()) -> list[str]:
    """Return the files that these formats will give whatever the models predict."""
    names = [f"memo.{name}" for name in formats if name in ("html", "pdf", "json", "md")]
    names += [file for name, file in (("policy", "policy/policy.json"), ("rows", "rows.csv")) if name in formats]
    if "csv" in formats:
        tables = {"confusion": "classes", "noise_floor": "class_sizes"}
        if any(len(axis.slices) > 1 and not axis.reason for axis in axes):
            tables["slices"] = "slices"
        made = (table for section, table in tables.items() if section in sections or "recommendation" in sections)
        names += [f"tables/{table}.csv" for table in ("models", *made)]
    return names


def render_files(memo: MemoData, formats: Sequence[str], templates: Path | None, stored: str) -> dict[str, str | bytes]:
    """Render the memo in each format, in the worker process if there is one. `stored` is the memo as JSON."""
    files = worker.make_forms(memo, formats, templates) or make_forms(memo, formats, templates)
    return {"memo.json": stored, **files} if "json" in formats else files
