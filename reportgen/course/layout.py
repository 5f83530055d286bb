"""Write figures in the layout that an assignment declares for a JSON file, and read them back from it.

A layout is the file with each value replaced by its figure's name. `{model}` in a key repeats it for every model, and
a list of one mapping stands for rows.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from reportgen.course.assignment import leaves
from reportgen.course.keys import OWNERS, Key, Owners, plain

_MODEL = "{model}"
_ABSENT = object()


def write(layout: Any, figures: Mapping[Key, object], models: Sequence[str], axis_name: Callable[[str], str]) -> Any:
    """Fill the layout with `figures`. A figure that is missing is left out, and so is a part that is then empty."""

    def fill(part: Any, owners: Owners) -> Any:
        if isinstance(part, str):
            if part in OWNERS:
                return axis_name(owners.axis or "") if part == "axis" else getattr(owners, part)
            return figures.get(Key.named(part).owned(owners), _ABSENT)
        if isinstance(part, dict):
            pairs = [
                (name.replace(_MODEL, model or ""), fill(inner, owners._replace(model=model)))
                for name, inner in part.items()
                for model in (models if _MODEL in name else [owners.model])
            ]
            return {name: value for name, value in pairs if value is not _ABSENT} or (_ABSENT if part else {})
        rows = [(part[0], row_owners) for row_owners in _rows_due(part[0], figures, owners)] if _is_rows(part) else None
        values = [fill(*item) for item in (rows if rows is not None else [(inner, owners) for inner in part])]
        return values if values and _ABSENT not in values else _ABSENT

    written = fill(layout, Owners())
    return {} if written is _ABSENT else written


def read(layout: Any, value: object, owners: Owners | None = None) -> Iterator[tuple[Key, object]]:
    """Yield each figure of `value` with its key, in which models, axes and slices are spelled as in the file."""
    owners = owners or Owners()
    if isinstance(layout, str):
        if layout not in OWNERS:
            yield Key.named(layout).owned(owners), value
    elif isinstance(layout, dict):
        known = list(entries(layout, value))
        owners = owners._replace(
            **{inner: str(content) for inner, content, _ in known if isinstance(inner, str) and inner in OWNERS}  # type: ignore[arg-type]
        )
        for inner, content, model in known:
            yield from read(inner, content, owners._replace(model=model or owners.model))
    elif _is_rows(layout):
        for rank, row in enumerate(_rows(value), 1):
            yield from read(layout[0], row, owners._replace(rank=rank))
    else:
        values = value.strip("[]() ").split(",") if isinstance(value, str) else value
        if isinstance(values, list) and len(values) == len(layout):
            for inner, content in zip(layout, values, strict=True):
                yield from read(inner, content, owners)


def entries(layout: Mapping[str, Any], value: object) -> Iterator[tuple[Any, object, str | None]]:
    """For each key of `value` that the layout knows: its layout, its value, and the model that it names."""
    exact = {_spelling(name): inner for name, inner in layout.items() if _MODEL not in name}
    patterns = sorted((name for name in layout if _MODEL in name), key=len, reverse=True)
    for name, content in value.items() if isinstance(value, dict) else ():
        if _spelling(name) in exact:
            yield exact[_spelling(name)], content, None
            continue
        for pattern in patterns:
            start, _, end = pattern.casefold().partition(_MODEL)
            text = str(name).strip()
            if len(text) > len(start + end) and text.casefold().startswith(start) and text.casefold().endswith(end):
                yield layout[pattern], content, text[len(start) : len(text) - len(end)]
                break


def declared(layout: Any, by_model: bool = False) -> Iterator[tuple[str, bool]]:
    """Yield the name of each figure of a layout, and whether it is given per model."""
    if isinstance(layout, dict):
        by_model |= "model" in layout.values()
        for name, inner in layout.items():
            yield from declared(inner, by_model or _MODEL in name)
    elif isinstance(layout, list):
        for inner in layout:
            yield from declared(inner, by_model)
    elif layout not in OWNERS:
        yield layout, Key.named(layout).owned(Owners("any" if by_model else None)).model is not None


def _spelling(name: object) -> str:
    return plain(name).replace(" ", "").replace("_", "")


def _is_rows(layout: list[Any]) -> bool:
    return len(layout) == 1 and isinstance(layout[0], dict)


def _rows_due(row: Mapping[str, Any], figures: Mapping[Key, object], owners: Owners) -> list[Owners]:
    names = set(leaves(row))
    due = (
        Owners(key.model if "model" in names else owners.model, key.axis, key.slice, key.rank)
        for key in figures
        if key.figure in names and owners.model in (None, key.model)
    )
    return list(dict.fromkeys(due))


def _rows(value: object) -> list[object]:
    """Return the rows of a list of records, or of the columns that `DataFrame.to_dict()` gives by default."""
    if isinstance(value, dict):
        rows: dict[str, dict[str, object]] = {}
        for column, cells in value.items():
            for index, cell in (
                enumerate(cells) if isinstance(cells, list) else cells.items() if isinstance(cells, dict) else ()
            ):
                rows.setdefault(str(index), {})[column] = cell
        return list(rows.values())
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
