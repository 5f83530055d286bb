"""Which strings of the rows may appear in the output. docs/memo.md states the rule."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reportgen import limits
from reportgen.spec import Spec
from reportgen.tables.names import class_number, label_key

STAND_IN = re.compile(r"\(label of (\w+ )?(row|output) \d+\)")


@dataclass(frozen=True)
class Disclosure:
    """`spelled_out` are the strings that the spec or a list of classes gives, as label keys."""

    quotes: bool = True
    spelled_out: frozenset[str] = frozenset()

    @classmethod
    def of(cls, spec: Spec, classes: Iterable[str] = ()) -> Disclosure:
        decision = spec.decision
        parts = [*decision.requirements.floors, *(spec.check.protect if spec.check else ())]
        parts += [condition for axis in spec.slices for condition in axis.where]
        names = [value for part in parts for _, value in part if isinstance(value, str)]
        # A protected slice may be written `axis.slice`.
        names += [name[len(axis.name) + 1 :] for name in names for axis in spec.slices if name.startswith(axis.name)]
        names += [*classes, decision.positive or "", *(decision.mix.shares if decision.mix else ())]
        return cls(spec.quotes, frozenset(map(label_key, names)))

    def allows(self, value: str, rows: Iterable[int], texts: Sequence[str] | None) -> bool:
        """Whether a value may be written out. `rows` are those that have it, and copies of one text count once."""
        if self.quotes or not value or label_key(value) in self.spelled_out:
            return True
        different: set[object] = set()
        for row in rows:
            different.add(row if texts is None else texts[row])
            if len(different) >= limits.ROWS_TO_DISCLOSE:
                return True
        return False


def is_class_number(label: str) -> bool:
    return class_number(label) in range(-1, limits.CLASSES + 1)


def stand_in(row: int, table: str = "") -> str:
    """Make the name of a withheld label, which says where to look the label up."""
    return f"(label of {table} row {row})".replace("  ", " ")
