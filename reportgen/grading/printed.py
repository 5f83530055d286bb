"""Read the figures that a notebook printed, from the lines and tables that its assignment declares."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from reportgen.course import layout
from reportgen.course.assignment import PLACEHOLDER, Assignment, Printed
from reportgen.course.keys import OWNERS, Key, Owners
from reportgen.grading.notebook import Grid, ParsedNotebook
from reportgen.tables.numbers import read_number

# A longer line is not searched for figures, which bounds the time that the patterns take.
_LONGEST_LINE = 400
_NUMBER = r"(?:np\.\w+\(|tensor\()?(?:[-+−]?(?:\d[\d,]*)?\.?\d+(?:e[-+]?\d+)?|nan)\)?"
_SHAPES = {"model": r"[^\W_][\w.+/ -]*?", "worst.name": ".+?", "bootstrap.excludes_zero": r"\w+"}
# Patterns for the characters that students retype in other ways, and for the wildcard.
_ALIKE = {"→": "(?:→|-+>|=>|to)", "—": "[—–:-]+", "*": ".*?"}

Figures = Iterator[tuple[Key, object]]


def printed_figures(notebook: ParsedNotebook, assignment: Assignment) -> list[list[tuple[Key, object]]]:
    """Return the figures that the notebook printed, in one list for each entry of the assignment's `printed`."""
    lines = [line for text in notebook.printed for line in text.splitlines() if 0 < len(line) <= _LONGEST_LINE]
    lines = [line for line in lines if not line.isspace()]
    return [
        list(_in_tables(block.table, lines, notebook.tables) if block.table else _in_lines(block, lines))
        for block in assignment.printed
    ]


def declared(assignment: Assignment) -> Iterator[tuple[str, bool]]:
    """Yield the name of each figure that should be printed, and whether it is given per model."""
    for block in assignment.printed:
        yield from layout.declared(block.table or {})
        for line in block.lines:
            names = PLACEHOLDER.findall(f"{block.under or ''}{line}")
            yield from layout.declared({name: name for name in names})


def wildcard(text: str) -> str:
    """Return a regular expression for the text with any spacing, in which `*` matches anything."""
    return "".join(
        r"\s*" if character.isspace() else _ALIKE.get(character) or re.escape(character) for character in text
    )


def _in_lines(block: Printed, lines: Sequence[str]) -> Figures:
    """Yield the figures of the lines that match the block. One under a title ends after two other lines in a row."""
    owners, rank, strangers = None if block.under else Owners(), 0, 0
    for line in lines:
        text = " ".join(line.split())
        values = next(filter(None, (_values(template, text, whole=False) for template in block.lines)), None)
        if values and owners is not None:
            rank, strangers = rank + 1, 0
            line_owners = owners._replace(rank=rank, **{name: values[name] for name in OWNERS if name in values})
            yield from (
                (Key.named(name).owned(line_owners), value) for name, value in values.items() if name not in OWNERS
            )
        elif block.under and (opening := _values(block.under, text.strip("=-#*: "), whole=True)) is not None:
            owners, rank, strangers = Owners(**opening), 0, 0
        elif block.under and any(map(str.isalnum, text)) and (strangers := strangers + 1) > 1:
            owners = None


def _values(template: str, line: str, *, whole: bool) -> dict[str, Any] | None:
    """Return what the line has in each placeholder of the template, or None if it does not match."""
    pattern, names = _compiled(template)
    if not (match := pattern.fullmatch(line) if whole else pattern.match(line)):
        return None
    values: dict[str, Any] = dict(zip(names, match.groups(), strict=True))
    shares = (name for name in names if f"{{{name}}}%" in template and ".pct_" not in name)
    # Rounding removes the floating-point error of the division.
    return values | {name: round(read_number(values[name]) / 100, 12) for name in shares}


@cache
def _compiled(template: str) -> tuple[re.Pattern[str], list[str]]:
    parts = PLACEHOLDER.split(template)
    texts, names = parts[::2], parts[1::2]
    shapes = [_SHAPES.get(name, r"\S+" if name in OWNERS else _NUMBER) for name in names]
    pattern = "".join(rf"{wildcard(text)}\s*({shape})\s*" for text, shape in zip(texts, shapes, strict=False))
    ending = "$" if names and not texts[-1] and shapes[-1].endswith("?") and shapes[-1] != _NUMBER else ""
    return re.compile(pattern + wildcard(texts[-1]) + ending, re.I), names


def _in_tables(columns: Mapping[str, Any], lines: Sequence[str], displayed: Sequence[Grid]) -> Figures:
    """Yield the figures of the tables whose header has every owner column and at least two figures (or all)."""
    owners = {name for name in columns.values() if name in OWNERS}

    def fits(header: Sequence[str]) -> bool:
        known = [name for name, _, _ in layout.entries(columns, dict.fromkeys(header))]
        return owners <= set(known) and len(known) >= min(len(owners) + 2, len(columns))

    grids = [grid for grid in displayed if grid and fits(grid[0])]
    starts = [index for index, line in enumerate(lines) if fits(_cells(line))]
    grids += [list(_text_grid(lines[start:end])) for start, end in pairwise([*starts, len(lines)])]
    for header, *rows in grids:
        yield from layout.read([columns], [dict(zip(header, row[-len(header) :], strict=False)) for row in rows])


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip(" |").split("|")] if "|" in line else line.split()


def _text_grid(lines: Sequence[str]) -> Iterator[list[str]]:
    """Yield the rows of a printed table. pandas aligns cells to the right, so the header shows where each one ends."""
    yield (header := _cells(lines[0]))
    ends = [word.end() for word in re.finditer(r"\S+", lines[0])]
    for line in lines[1:]:
        cells = _cells(line)
        if not any(map(str.isalnum, line)):
            continue
        if len(cells) > len(header) and len(line.rstrip()) == ends[-1] and "|" not in line:
            cells = [line[left:right].strip() for left, right in zip([0, *ends], ends, strict=False)]
            cells[0] = re.sub(r"^\d+\s+", "", cells[0])
        if len(cells) - len(header) not in (0, 1) or not any(re.fullmatch(_NUMBER, cell, re.I) for cell in cells[1:]):
            return
        yield cells
