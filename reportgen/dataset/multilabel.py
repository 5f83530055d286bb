"""Refuse labels that are really sets of labels, whose combinations would pass for classes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from reportgen.errors import InputError, listed
from reportgen.tables.names import label_key

ADVICE = "That is multi-label data, and a memo needs one label in each row"
_QUOTED_LIST = re.compile(r"""[\[({]\s*(['"]).*\1\s*,?\s*[\])}]""")
_VECTOR = re.compile(r"\[\s*\d+\.?0*([\s,]+\d+\.?0*){2,}\s*\]")
# This many labels must look like sets, because spaces and recurring parts also occur in plain class names.
_SEVERAL = 3


def require_one_label(labels: Collection[str], classes: Iterable[str], where: str) -> None:
    """Refuse labels that look like sets of labels. One that is among `classes` is always a single class."""
    declared = set(map(label_key, classes))
    unlisted = {label: key for label in labels if (key := label_key(label)) not in declared}
    parts = {label: _parts(key, r"[,;|\n]") for label, key in unlisted.items()}
    alone = declared | {pieces[0] for pieces in parts.values() if len(pieces) == 1}
    joined = {label: pieces for label, pieces in parts.items() if len(pieces) > 1}
    # In a path such as `card|lost`, each part keeps its place. A tag does not.
    places = defaultdict(set)
    for pieces in joined.values():
        for index, part in enumerate(pieces):
            places[part].add(index)
    tags = alone | {part for part, seen in places.items() if len(seen) > 1}

    clear = [
        label
        for label, key in unlisted.items()
        if _VECTOR.fullmatch(key) or (label in joined and (_QUOTED_LIST.fullmatch(key) or alone >= set(joined[label])))
    ]
    likely = [label for label, pieces in joined.items() if tags >= set(pieces)]
    for separator in (r"\s+", r"[+&/#]| and "):
        split = {label: _parts(key, separator) for label, key in unlisted.items()}
        likely += [label for label, pieces in split.items() if len(set(pieces)) > 1 and alone >= set(pieces)]
    if sets := clear or (likely if len(likely) >= _SEVERAL else []):
        raise InputError(
            f"{where} gives some rows several labels ({listed(sets, 3)}). {ADVICE}. Compare the models on one label "
            "at a time, as yes or no. If each of these is one class, list it in `labels`."
        )


def _parts(label: str, separator: str) -> list[str]:
    return [part for piece in re.split(separator, label) if (part := piece.strip(" []{}'\""))] or [label]
