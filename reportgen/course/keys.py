"""The figures that an assignment can ask for, and their names."""

from typing import Literal, NamedTuple, cast, get_args

Part = Literal["slices", "calibration", "worst", "bootstrap", "overall", "tail", "class_sizes", "flawed"]
Value = bool | float | str

PARTS: tuple[Part, ...] = get_args(Part)
FIELDS: dict[Part, tuple[str, ...]] = {
    "slices": ("n", "f1", "diff"),
    "calibration": ("T", "ece_pre", "ece_post", "f1_pre", "f1_post"),
    "worst": ("class_id", "name", "f1"),
    "bootstrap": ("mean", "low", "high", "excludes_zero", "share_positive"),
    "overall": ("accuracy", "macro_f1", "ece"),
    "tail": ("n_tail_examples", "n_tail_errors", "pct_to_head", "pct_to_mid", "pct_to_tail"),
    "class_sizes": ("0", "1", "2", "3-4", "5-10", "11-50", "51+"),
    "flawed": ("shift_k", "accuracy_before_fix", "macro_f1_before_fix", "accuracy_after_fix", "macro_f1_after_fix"),
}
FIGURES = tuple(f"{part}.{field}" for part, fields in FIELDS.items() for field in fields)
# A cell or a placeholder with one of these names says whose the figures beside it are.
OWNERS = ("model", "axis", "slice")


class Key(NamedTuple):
    """Names one figure. `model` is null for a gap, and for what belongs to no model."""

    part: Part
    field: str
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    rank: int | None = None

    @classmethod
    def named(cls, figure: str) -> Key:
        part, _, field = figure.partition(".")
        return cls(cast(Part, part), field)

    @property
    def figure(self) -> str:
        return f"{self.part}.{self.field}"

    def owned(self, owners: Owners) -> Key:
        model = None if self.figure in ("slices.n", "slices.diff") else owners.model
        rank = owners.rank if self.part == "worst" else None
        return self._replace(model=model, axis=owners.axis, slice=owners.slice, rank=rank)


class Owners(NamedTuple):
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    rank: int | None = None


def plain(name: object) -> str:
    """A name without the differences that typing or a spreadsheet makes."""
    return " ".join(str(name).replace("’", "'").replace("–", "-").casefold().split())
