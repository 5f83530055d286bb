"""The figures that an assignment can ask for, and the keys that name them."""

from typing import Literal, NamedTuple, cast

Part = Literal["slices", "calibration", "worst", "bootstrap", "overall", "tail", "class_sizes", "flawed"]
Value = bool | float | str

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
# A cell or a placeholder with one of these names says which model, axis or slice the figures beside it belong to.
OWNERS = ("model", "axis", "slice")


class Key(NamedTuple):
    """The name of one figure. `model` is None for a gap between two models, and for a figure of the data."""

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

    @property
    def is_gap(self) -> bool:
        """Whether the figure is the difference of two models' scores."""
        return self.field == "diff" or self == Key("bootstrap", "mean")

    @property
    def scale(self) -> int:
        """100 for a percentage, and otherwise 1."""
        return 100 if self.field.startswith("pct_") else 1

    def score_of(self, model: str) -> Key:
        """Return the key of one model's score, where this is the key of a gap."""
        return self._replace(field="f1" if self.field == "diff" else self.field, model=model)

    def owned(self, owners: Owners) -> Key:
        """Return this key with the model, axis, slice and rank that apply to its figure."""
        model = None if self.figure in ("slices.n", "slices.diff") else owners.model
        rank = owners.rank if self.part == "worst" else None
        return self._replace(model=model, axis=owners.axis, slice=owners.slice, rank=rank)


GAP_ENDS = (Key("bootstrap", "low"), Key("bootstrap", "high"))


class Owners(NamedTuple):
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    rank: int | None = None


def plain(name: object) -> str:
    """Normalise a name's case, spacing, apostrophes and dashes, so that retyped names compare equal."""
    return " ".join(str(name).replace("’", "'").replace("–", "-").casefold().split())
