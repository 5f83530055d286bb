"""A notebook's prose and printed outputs, from an .ipynb or either style of HTML export. Nothing is run."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bs4 import BeautifulSoup, NavigableString, PageElement, ParserRejectedMarkup, Tag
from markdown_it import MarkdownIt

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {*_LEVELS, "p", "li", "tr", "pre", "div", "blockquote"}
# The CSS classes of JupyterLab's export and of the classic one.
_CODE_CELLS = {"jp-CodeCell", "code_cell"}
_CELLS = {*_CODE_CELLS, "jp-Cell", "text_cell"}
_OUTPUTS = {"jp-OutputArea-output", "output_subarea"}
_NOT_PROSE_CLASSES = {*_CODE_CELLS, "anchor-link", "jp-InputPrompt", "prompt"}
_NOT_PROSE_TAGS = {"title", "script", "style", "svg", "template"}
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Pygments wraps each token of the code in a span. They are most of an export's tags, and only their text matters.
_TOKEN_SPANS = re.compile(r'<span class="\w{1,3}">([^<]*)</span>')
# These bound the time and memory that one file can take. An ordinary export has some thousand tags, a few dozen deep.
_MAX_TAGS, _MAX_DEPTH = 1_000_000, 2000
# The open tags that each tag ends, since HTML lets a table leave out its end tags.
_IMPLIED_ENDS = {"td": ("td", "th"), "th": ("td", "th"), "tr": ("td", "th", "tr"), "tbody": ("td", "th", "tr", "thead")}
_DIVS = re.compile(r"<(/?)div\b")

Grid = list[list[str]]


@dataclass(frozen=True)
class Paragraph:
    """A block of prose. Each row of a table is one too, and its `above` is the table's first row.

    `level` is the level of a heading, or 0. `lead` is the bold text with which the paragraph opens.
    """

    text: str
    level: int = 0
    above: str = ""
    lead: str = ""


@dataclass(frozen=True)
class ParsedNotebook:
    """`printed` is the text that each code cell printed, and `tables` the data frames that were displayed."""

    prose: list[Paragraph]
    printed: list[str] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)
    exported: bool = False

    @property
    def headings(self) -> list[Paragraph]:
        return [paragraph for paragraph in self.prose if paragraph.level]


def from_cells(cells: Sequence[object]) -> ParsedNotebook:
    prose, printed, tables = [], [], []
    for cell in (cell for cell in cells if isinstance(cell, dict)):
        if cell.get("cell_type") != "code":
            prose.append(_markdown().render(_joined(cell.get("source"))))
            continue
        outputs, texts = cell.get("outputs"), []
        for output in (output for output in outputs if isinstance(output, dict)) if isinstance(outputs, list) else ():
            shown = data if isinstance(data := output.get("data"), dict) else {}
            grids = list(_grids(_parsed(_joined(shown["text/html"])))) if "text/html" in shown else []
            tables += grids
            if output.get("name") != "stderr" and not grids:
                texts.append(_joined(output.get("text")) or f"{_joined(shown.get('text/plain'))}\n")
        printed.append(_COLOURS.sub("", "".join(texts)))
    return ParsedNotebook(list(_paragraphs(_parsed("".join(prose)))), printed, tables)


def from_html(html: str) -> ParsedNotebook:
    page, printed, tables = _parsed(html), [], []
    cells = _with_class(page, _CELLS)
    for cell in (cell for cell in cells if _has_class(cell, _CODE_CELLS)):
        outputs = [output for output in _with_class(cell, _OUTPUTS) if "stderr" not in str([*output.attrs.values()])]
        tables += [grid for output in outputs for grid in _grids(output)]
        printed.append("\n".join(pre.get_text().strip("\n") for output in outputs for pre in output.find_all("pre")))
    return ParsedNotebook(list(_paragraphs(page)), printed, tables, exported=bool(cells))


class _Soup(BeautifulSoup):
    """Repair, as a browser does, two things that Python's parser leaves open: table cells and mismatched headings."""

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        while self.currentTag and self.currentTag.name in _IMPLIED_ENDS.get(name, ()):
            self.handle_endtag(self.currentTag.name)
        return super().handle_starttag(name, *args, **kwargs)

    def handle_endtag(self, name: str, nsprefix: str | None = None) -> None:
        current = self.currentTag.name if self.currentTag else ""
        super().handle_endtag(current if name in _LEVELS and current in _LEVELS else name, nsprefix)


def _parsed(html: str) -> Tag:
    """Raises ValueError for HTML that is malformed, or too large or deep."""
    html = "".join(_TOKEN_SPANS.split(html)).replace("\0", "").encode(errors="replace").decode()
    # Browsers read `</br>` as a break too, and BeautifulSoup takes quadratic time on many that are not self-closed.
    html = re.sub("</?br>", "<br/>", html)
    if html.count("<") > _MAX_TAGS:
        raise ValueError("too many tags")
    depth = 0
    for tag in _DIVS.finditer(html):
        if (depth := max(depth + (-1 if tag[1] else 1), 0)) > _MAX_DEPTH:
            raise ValueError("nested too deeply")
    try:
        # BeautifulSoup warns about text that looks like XML, a URL or a file name.
        with warnings.catch_warnings(action="ignore"):
            return _Soup(html, "html.parser")
    except ParserRejectedMarkup as error:
        raise ValueError("not HTML") from error


def _has_class(tag: Tag, classes: set[str]) -> bool:
    return not classes.isdisjoint(tag.get("class") or ())


def _with_class(root: Tag, classes: set[str]) -> list[Tag]:
    """Find the tags that have any of the classes. It is several times faster than a CSS selector."""
    return [node for node in root.descendants if isinstance(node, Tag) and _has_class(node, classes)]


@cache
def _markdown() -> MarkdownIt:
    """Jupyter shows the HTML in a Markdown cell, and so does its export."""
    return MarkdownIt("commonmark").enable("table")


def _joined(source: object) -> str:
    return "".join(map(str, source)) if isinstance(source, list | str) else ""


def _grids(node: Tag) -> Iterator[Grid]:
    """Yield each table as rows of cells.

    The second header row of a named pandas index joins the first.
    """
    for table in node.find_all("table"):
        rows = [[cell.get_text().strip() for cell in row.find_all(["th", "td"])] for row in table.find_all("tr")]
        if table.thead and len(table.thead.find_all("tr")) == 2:
            rows[:2] = [[upper or lower for upper, lower in zip(*rows[:2], strict=False)]]
        yield rows


def _paragraphs(root: Tag) -> Iterator[Paragraph]:
    # Each block element, with its pieces of text and those of them that form its bold opening.
    blocks: list[tuple[Tag, list[str], list[str]]] = []
    pending: list[tuple[PageElement, Tag, bool]] = [(root, root, False)]
    while pending:
        node, block, bold = pending.pop()
        if not isinstance(node, Tag):
            # Comments and declarations are subclasses.
            text = str(node) if type(node) is NavigableString else ""
        elif node.name in _NOT_PROSE_TAGS or _has_class(node, _NOT_PROSE_CLASSES):
            continue
        else:
            block = node if node.name in _BLOCKS and block.name != "tr" else block
            bold |= node.name in ("strong", "b")
            pending += [(child, block, bold) for child in reversed(node.contents)]
            text = " | " if node.name in ("td", "th") else " " if node.name == "br" else ""
        if text:
            if not blocks or blocks[-1][0] is not block:
                blocks.append((block, [], []))
            _, texts, lead = blocks[-1]
            if len(lead) == len(texts) and (bold or text.isspace()):
                lead.append(text)
            texts.append(text)
    above = ""
    for block, texts, lead in blocks:
        if text := " ".join("".join(texts).split()).removeprefix("| "):
            above = (above or text) if block.name == "tr" else ""
            opening = "" if block.name == "tr" else " ".join("".join(lead).split())
            yield Paragraph(text, _LEVELS.get(block.name, 0), above, opening)
