"""The forms in which a memo can be written."""

from collections.abc import Collection, Iterable
from pathlib import Path

from reportgen.errors import InputError, nearest
from reportgen.evidence import Axis
from reportgen.memo import Memo
from reportgen.render import pdf
from reportgen.render.csv_text import as_csv
from reportgen.render.format_names import format_names
from reportgen.render.page import Page
from reportgen.render.templating import check_overrides
from reportgen.render.worker import Worker

FORMATS = ("html", "pdf", "json", "md", "csv", "charts")
DEFAULT_FORMATS = ("html", "pdf", "json")


def check_formats(formats: Iterable[str], templates: Path | None = None, worker: Worker | None = None) -> list[str]:
    """Refuse what cannot be made, before any work is spent on it."""
    names = format_names(formats)
    for name in names:
        if name not in FORMATS:
            raise InputError(f"{name!r} is not a format. {nearest(name, FORMATS)}")
    if "pdf" in names and not (worker and worker.loaded_pdf_engine()):
        pdf.require_engine()
    if templates:
        check_overrides(templates)
    return names


def certain_files(formats: Iterable[str], sections: Collection[str] = (), axes: Iterable[Axis] = ()) -> list[str]:
    """The files that these formats give whatever the models answer."""
    names = [f"memo.{name}" for name in formats if name not in ("csv", "charts")]
    if "csv" in formats:
        tables = {"confusion": "classes", "noise_floor": "class_sizes"}
        if any(len(axis.slices) > 1 and not axis.reason for axis in axes):
            tables["slices"] = "slices"
        made = (table for section, table in tables.items() if section in sections or "recommendation" in sections)
        names += [f"tables/{table}.csv" for table in ("models", *made)]
    return names


def render_files(memo: Memo, formats: Iterable[str], templates: Path | None = None) -> dict[str, str | bytes]:
    page = Page.of(memo, templates)
    files: dict[str, str | bytes] = {}
    for name in formats:
        match name:
            case "html":
                files["memo.html"] = page.html()
            case "pdf":
                files["memo.pdf"] = pdf.to_pdf(page.html(for_print=True))
            case "json":
                files["memo.json"] = memo.to_json()
            case "md":
                files["memo.md"] = _markdown(Page.of(memo, templates, template="brief.html.j2", charts=False))
            case "csv":
                tables = page.context["tables"].items()
                files |= {f"tables/{key}.csv": as_csv(rows[0], (row.values() for row in rows)) for key, rows in tables}
            case "charts" if page.body:
                files |= {f"charts/{key}.svg": svg for key, svg in page.drawn.items()}
    return files


def _markdown(page: Page) -> str:
    from markdownify import markdownify

    # A pull request reads @name as a mention, and "!" before a link as an image. The joiner is invisible.
    return (
        markdownify(
            page.body.replace("@", "@\u2060").replace("!<a ", "!\u2060<a "),
            heading_style="ATX",
            bullets="-",
            escape_misc=True,
            wrap=True,
            wrap_width=None,
        ).strip()
        + "\n"
    )
