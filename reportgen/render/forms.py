"""Make the files of a memo in this process."""

from collections.abc import Iterable
from pathlib import Path

from reportgen.memo import MemoData
from reportgen.render import pdf
from reportgen.render.page import Page
from reportgen.tables.csv_text import as_csv


def make_forms(memo: MemoData, formats: Iterable[str], templates: Path | None) -> dict[str, str | bytes]:
    page = Page.of(memo, templates)
    files: dict[str, str | bytes] = {}
    for name in formats:
        match name:
            case "html":
                files["memo.html"] = page.html()
            case "pdf":
                files["memo.pdf"] = pdf.to_pdf(page.html(for_print=True))
            case "md":
                files["memo.md"] = _markdown(
                    Page(memo.document, "brief.html.j2", page.context | {"brief": True}, templates, charts=False)
                )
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
