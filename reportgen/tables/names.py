"""Decide when two spellings are the same label, id or column."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from reportgen import limits
from reportgen.errors import InputError, listed

FASTTEXT_MARK = "__label__"
_SPREADSHEET_INTEGER = re.compile(r"(-?\d+)(?:\.0+|,00?)")
_NUMPY_INTEGER = re.compile(r"-?[0-9]\.[0-9]{0,3}0{15}e\+0[0-3]")
# Maps the full-width forms of ASCII characters, which East Asian keyboards type, to the plain ones.
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TYPOGRAPHY = str.maketrans("‘’“”−–", "''\"\"--", "\u200b\ufeff") | NARROW


def tidy(value: str) -> str:
    """Drop stray spaces, and the decimals that a spreadsheet or `np.savetxt` puts on an integer.

    >>> [tidy(value) for value in (" late  fee ", "1.0", "01", "1.10", "1.200000000000000000e+01")]
    ['late fee', '1', '01', '1.10', '12']
    """
    value = " ".join(value.split())
    # `np.savetxt` writes 18 decimals, so no shorter value needs the pattern.
    if len(value) > 20 and _NUMPY_INTEGER.fullmatch(value):
        return f"{float(value):g}"
    return match[1] if (match := _SPREADSHEET_INTEGER.fullmatch(value)) else value


@lru_cache(maxsize=20_000)
def label_key(label: str) -> str:
    return tidy(unicodedata.normalize("NFC", label).translate(_TYPOGRAPHY).removeprefix(FASTTEXT_MARK)).casefold()


def column_key(header: str) -> str:
    return re.sub(r"[\s_-]+", " ", label_key(header)).strip()


def as_position(label: str) -> int | None:
    """Read a label that is a plain integer of up to 18 digits, which fits in 64 bits. Return None for any other."""
    return int(value) if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", value := tidy(label)) else None


def class_number(label: str) -> int | None:
    """Return the number that a label stands for, however a library writes it.

    >>> [class_number(label) for label in ("2", "LABEL_2", "__label__2", "tensor(2)", "True", "two")]
    [2, 2, 2, 2, 1, None]
    """
    key = re.sub(r"^label_|^(tensor|np\.int\d+)\(\[?(.*?)\]?\)$", r"\2", label_key(label))
    return {"false": 0, "true": 1}.get(key, as_position(key))


def truth_value(label: str) -> bool | None:
    key = label_key(label)
    return True if key in ("true", "yes", "1") else False if key in ("false", "no", "0", "-1") else None


def by_truth(word: str, classes: Sequence[str]) -> str | None:
    """Return the class that a word for yes or no means, if there are just two classes and they mean yes and no.

    >>> by_truth("True", ["yes", "no"]), by_truth("no", ["0", "1"]), by_truth("True", ["ham", "spam"])
    ('yes', '0', None)
    """
    meanings = {truth_value(name): name for name in classes[:3]}
    return meanings.get(truth_value(word)) if len(classes) == 2 and set(meanings) == {True, False} else None


class Names:
    """Finds a name as it is written or, where only one fits, in another case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._exact = {name: index for index, name in enumerate(self.names)}
        self._loose: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            self._loose[label_key(name)].append(index)

    def index(self, name: str) -> int | None:
        for spelling in (name, tidy(name)):
            if spelling in self._exact:
                return self._exact[spelling]
        fits = self._loose.get(label_key(name), [])
        return fits[0] if len(fits) == 1 else None

    def spelling(self, name: str) -> str | None:
        return None if (index := self.index(name)) is None else self.names[index]


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each value to the commonest way in which it is written.

    >>> usual_spellings({"Spam": 9, "spam ": 1})
    {'Spam': 'Spam', 'spam ': 'Spam'}
    """
    usual: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: -counts[value]):
        usual.setdefault(label_key(value), tidy(value))
    return {value: usual[label_key(value)] for value in counts}


def checked_labels(names: Sequence[str], where: str) -> tuple[str, ...]:
    labels = tuple(tidy(name) for name in names)
    if len(labels) < 2 or "" in labels:
        raise InputError(f"{where} must list two or more class names, none of them empty.")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise InputError(f"{where} lists {listed(repeated)} more than once. Give each class its own name.")
    require_few_classes(len(labels), where)
    return labels


def require_few_classes(count: int, where: str) -> None:
    if count > limits.CLASSES:
        raise InputError(
            f"{where} has {count:,} classes, over the limit of {limits.CLASSES:,}. "
            "Check that it holds class names and not free text or ids."
        )
