"""A notebook's prose and printed outputs, from an .ipynb or either style of HTML export. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {*_LEVELS, "p", "li", "tr", "pre", "div", "blockquote"}
_CODE_CELLS = ".jp-CodeCell, .code_cell"
_OUTPUTS = ".jp-OutputArea-output, .output_subarea"
_NOT_PROSE = "script, style, svg, .anchor-link, .jp-InputPrompt, .prompt"
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# The parser's time grows with the square of the depth, and no export comes near this.
_MAX_DEPTH = 2000
_DIVS = re.compile(r"<(/?)div\b")

Grid = list[list[str]]


@dataclass(frozen=True)
class Paragraph:
    """A table's row is a paragraph too; `above` is then the table's first row.

    `level` is that of a heading, or 0. `lead` is the bold text with which a paragraph opens.
    """

    text: str
    level: int = 0
    above: str = ""
    lead: str = ""


@dataclass(frozen=True)
class ParsedNotebook:
    """`printed` holds the text that each code cell printed, and `tables` the data frames that were displayed."""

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
    cells = page.css(_CODE_CELLS)
    for cell in cells:
        outputs = [
            output for output in cell.css(_OUTPUTS) if "stderr" not in " ".join(map(str, output.attributes.values()))
        ]
        tables += [grid for output in outputs for grid in _grids(output)]
        printed.append("\n".join(text.text().removesuffix("\n") for output in outputs for text in output.css("pre")))
    exported = bool(cells or page.css_first(".jp-Cell, .text_cell"))
    return ParsedNotebook(list(_paragraphs(page)), printed, tables, exported)


def _parsed(html: str) -> LexborNode:
    depth = 0
    for tag in _DIVS.finditer(html):
        if (depth := max(depth + (-1 if tag[1] else 1), 0)) > _MAX_DEPTH:
            raise ValueError("nested too deeply")
    if (root := LexborHTMLParser(html.encode(errors="replace")).root) is None:
        raise ValueError("no document")
    return root


@cache
def _markdown() -> MarkdownIt:
    """Jupyter shows the HTML in a Markdown cell, and so does its export."""
    return MarkdownIt("commonmark").enable("table")


def _joined(source: object) -> str:
    return "".join(map(str, source)) if isinstance(source, list | str) else ""


def _grids(node: LexborNode) -> Iterator[Grid]:
    """A data frame's named index has its header in a second row."""
    for table in node.css("table"):
        rows = [[cell.text().strip() for cell in row.css("th, td")] for row in table.css("tr")]
        if len(table.css("thead tr")) == 2:
            rows[:2] = [[upper or lower for upper, lower in zip(*rows[:2], strict=False)]]
        yield rows


def _paragraphs(root: LexborNode) -> Iterator[Paragraph]:
    skipped = {node.mem_id for node in root.css(f"head, {_CODE_CELLS}, {_NOT_PROSE}")}
    blocks: list[tuple[LexborNode, list[str], list[str]]] = []
    pending = [(root, root, False)]
    while pending:
        node, block, bold = pending.pop()
        if node.mem_id in skipped:
            continue
        if node.tag == "-text":
            text = node.text_content or ""
        else:
            block = node if node.tag in _BLOCKS and block.tag != "tr" else block
            bold |= node.tag in ("strong", "b")
            pending += [(child, block, bold) for child in reversed(list(node.iter(include_text=True)))]
            text = " | " if node.tag in ("td", "th") else " " if node.tag == "br" else ""
        if text:
            if not blocks or blocks[-1][0].mem_id != block.mem_id:
                blocks.append((block, [], []))
            _, texts, lead = blocks[-1]
            if len(lead) == len(texts) and (bold or text.isspace()):
                lead.append(text)
            texts.append(text)
    above = ""
    for block, texts, lead in blocks:
        if text := " ".join("".join(texts).split()).removeprefix("| "):
            above = (above or text) if block.tag == "tr" else ""
            opening = "" if block.tag == "tr" else " ".join("".join(lead).split())
            yield Paragraph(text, _LEVELS.get(block.tag or "", 0), above, opening)
