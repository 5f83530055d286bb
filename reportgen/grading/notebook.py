"""Find the five written answers in a notebook, as plain text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bs4 import BeautifulSoup, NavigableString, ParserRejectedMarkup, Tag
from markdown_it import MarkdownIt

SECTIONS = range(1, 6)
_HEADING = r"<h[1-6]\b[^<>]*+>(?:\s|<(?!h[1-6])[^<>]*+>)*+"
_FIRST = re.compile(_HEADING + r"MEMO\s+SECTION\s+[1-5]", re.I)
_LAST = re.compile(_HEADING + r"Wrap.?up\b", re.I)
_SECTION = re.compile(r"MEMO SECTION ([1-5])\b", re.I)
_RESPONSE = re.compile(r"YOUR RESPONSE ?:")
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = _HEADINGS | {"p", "li", "tr", "pre", "div", "blockquote"}
_NOT_PROSE = {"jp-CodeCell", "code_cell", "anchor-link", "jp-InputPrompt", "prompt"}


@dataclass(frozen=True)
class Paragraph:
    """A table's row is a paragraph too; `above` is then the table's first row."""

    text: str
    heading: bool = False
    above: str = ""


Answers = dict[int, list[Paragraph]]


def from_cells(cells: Sequence[object]) -> Answers:
    sources = (cell.get("source") for cell in cells if isinstance(cell, dict) and cell.get("cell_type") != "code")
    texts = ("".join(map(str, source)) for source in sources if isinstance(source, list | str))
    return from_html("".join(_markdown().render(text) for text in texts))


def from_html(html: str) -> Answers:
    """Empty where the page has none of the headings."""
    # An export is mostly styles, code and images, which take far longer to parse than the answers do.
    starts = [found.start() for found in _FIRST.finditer(html)]
    if not starts:
        return {}
    end = _LAST.search(html, starts[-1])
    try:
        soup = BeautifulSoup(html[starts[0] : end.start() if end else None], "html.parser")
    except ParserRejectedMarkup:
        return {}
    sections: list[tuple[int, list[Paragraph]]] = []
    for paragraph in _paragraphs(soup):
        if paragraph.heading and (found := _SECTION.match(paragraph.text)):
            sections.append((int(found[1]), []))
        elif sections:
            sections[-1][1].append(paragraph)
    answers: Answers = {}
    for number, paragraphs in sections:
        answers.setdefault(number, []).extend(_after_prompt(paragraphs))
    return answers


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _after_prompt(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Where the student deleted the line that ends the prompt, all of it is kept."""
    for at, paragraph in enumerate(paragraphs):
        if found := _RESPONSE.search(paragraph.text):
            rest = paragraph.text[found.end() :].lstrip("* ")
            return ([replace(paragraph, text=rest)] if rest else []) + paragraphs[at + 1 :]
    return paragraphs


def _paragraphs(soup: BeautifulSoup) -> Iterator[Paragraph]:
    blocks: list[tuple[Tag, list[str]]] = []
    pending: list[tuple[object, Tag]] = [(soup, soup)]
    while pending:
        node, block = pending.pop()
        text = ""
        if isinstance(node, Tag):
            if node.name in ("script", "style", "svg") or _NOT_PROSE.intersection(node.get_attribute_list("class")):
                continue
            block = node if node.name in _BLOCKS and block.name != "tr" else block
            pending.extend((child, block) for child in reversed(node.contents))
            text = " | " if node.name in ("td", "th") else " " if node.name == "br" else ""
        elif type(node) is NavigableString:
            text = str(node)
        if text:
            if not blocks or blocks[-1][0] is not block:
                blocks.append((block, []))
            blocks[-1][1].append(text)
    above = ""
    for block, texts in blocks:
        if text := " ".join("".join(texts).split()).removeprefix("| "):
            above = (above or text) if block.name == "tr" else ""
            yield Paragraph(text, block.name in _HEADINGS, above)
