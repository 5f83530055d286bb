"""A statement of the memo, and the declaration that gives each kind its places, verdicts and typed figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, Literal, NotRequired, Self, TypedDict, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationInfo, field_validator, model_validator, with_config

from reportgen.record import Interval, Record, Verdict
from reportgen.spec.document import SectionName

# Where a claim is said, as "section.spot". One at a bare section's name becomes a paragraph at that section's end.
PageOnePlace = Literal[
    "summary.headline",
    "summary.why",
    "summary.how_sure",
    "summary.check",
    "summary.chart",
    "summary.ranking",
    "summary.requirements",
    "summary.findings",
    "summary.risk",
    "summary.next_step",
    "summary.would_change",
    "summary.caveats",
]
SlicesPlace = Literal[
    "slices.lead",
    "slices.answer",
    "slices.result",
    "slices.axis",
    "slices.advice",
    "slices.untested",
    "slices.notes",
    "slices.search",
    "slices.discovered",
]
CalibrationPlace = Literal[
    "calibration.lead",
    "calibration.answer",
    "calibration.advice",
    "calibration.notes",
    "calibration.target",
    "calibration.trust",
    "calibration.costs",
    "calibration.risk",
    "calibration.scope",
]
ConfusionPlace = Literal[
    "confusion.answer", "confusion.remedy", "confusion.tried", "confusion.cuts", "confusion.worst", "confusion.notes"
]
NoiseFloorPlace = Literal[
    "noise_floor.lead",
    "noise_floor.answer",
    "noise_floor.bound",
    "noise_floor.bootstrap",
    "noise_floor.recipes",
    "noise_floor.limits",
]
RecommendationPlace = Literal[
    "recommendation.prior",
    "recommendation.reasons",
    "recommendation.findings",
    "recommendation.price",
    "recommendation.frontier",
    "recommendation.policy",
    "recommendation.promises",
]
AppendixPlace = Literal[
    "health.answer",
    "test.outcome",
    "test.policy",
    "baseline.against",
    "baseline.curve",
    "disagreements.labels",
    "disagreements.cascade",
    "audit.health",
    "audit.notes",
    "audit.figures",
    "methods.scores",
]
SectionPlace = Literal[SectionName, SlicesPlace, CalibrationPlace, ConfusionPlace, NoiseFloorPlace, RecommendationPlace]
# A finding has no place until it is chosen for one.
Place = Literal[PageOnePlace, SectionPlace, AppendixPlace, ""]
GAP_VERDICTS: tuple[str, ...] = get_args(Verdict)


class Kind:
    """The declaration of one kind of claim: where it is said, the verdicts that it may have, and its figures' types.

    A figure whose type allows None may be left out. A claim has no verdict unless some are listed.
    """

    def __init__(self, place: Place | tuple[Place, ...], /, *verdicts: str | None, **figures: Any) -> None:
        self.places = (place,) if isinstance(place, str) else place
        self.verdicts, self.figures = verdicts or (None,), figures

    @cached_property
    def adapter(self) -> TypeAdapter:
        fields = {
            name: NotRequired[type_] if NoneType in get_args(type_) else type_ for name, type_ in self.figures.items()
        }
        figures = TypedDict("Figures", fields)  # type: ignore[misc]
        return TypeAdapter(with_config(ConfigDict(extra="forbid", allow_inf_nan=False))(figures))


def _list_kinds(schema: dict[str, Any], record: type) -> None:
    """Add each kind's places, verdicts and figures to the JSON schema."""
    kinds = {name: family.kinds[name] for name, family in FAMILIES.items() if family.record is record}
    schema["properties"]["kind"]["enum"] = list(kinds)
    schema["allOf"] = [
        {
            "if": {"properties": {"kind": {"const": name}}},
            "then": {
                "properties": {
                    "place": {"enum": list(kind.places)},
                    "verdict": {"enum": list(kind.verdicts)},
                    "figures": kind.adapter.json_schema(),
                }
            },
        }
        for name, kind in kinds.items()
    ]


class Claim(Record, json_schema_extra=_list_kinds):
    """Something that the memo asserts. Its place, verdict and figures are checked against the declaration of its kind.

    It is about `model`, `axis` and `slice`, and about the models, axes or classes in `names`. `index` points into the
    list that has the rest of what is known about it.
    """

    kind: str
    place: Place = ""
    verdict: str | None = None
    reason: str | None = None
    model: str | None = None
    axis: str | None = None
    slice: str | None = None
    names: list[str] = []
    index: int | None = None
    figures: Mapping[str, int | float | Interval | None] = {}

    @field_validator("kind")
    @classmethod
    def _is_declared(cls, kind: str) -> str:
        if kind not in FAMILIES:
            raise ValueError(f"no claim is of the kind {kind!r}")
        return kind

    @field_validator("figures")
    @classmethod
    def _has_declared_figures(cls, figures: Mapping[str, Any], info: ValidationInfo) -> Mapping[str, Any]:
        kind = info.data.get("kind")
        return FAMILIES[kind].kinds[kind].adapter.validate_python(figures) if kind else figures

    @model_validator(mode="after")
    def _has_declared_place_and_verdict(self) -> Self:
        kind = FAMILIES[self.kind].kinds[self.kind]
        if self.place not in kind.places or self.verdict not in kind.verdicts:
            raise ValueError(f"{self.kind} cannot be said at {self.place!r} with the verdict {self.verdict!r}")
        return self

    @property
    def wording(self) -> str:
        """The template that has a macro with the name of this kind."""
        return FAMILIES[self.kind].wording

    def at(self, place: Place) -> Self:
        return self.model_validate(dict(self) | {"place": place})

    def __getitem__(self, figure: str) -> object:
        """Lets a template write `claim.gap` for `claim.figures["gap"]`."""
        return self.figures[figure]


@dataclass(frozen=True)
class Family[Statement: Claim]:
    """Kinds of claim that one template words. Calling it makes a claim."""

    wording: str
    record: type[Statement]
    kinds: dict[str, Kind]

    def add(self, **kinds: Kind) -> Self:
        if taken := kinds.keys() & FAMILIES.keys():
            raise ValueError(f"{sorted(taken)} are declared twice")
        self.kinds.update(kinds)
        FAMILIES.update(dict.fromkeys(kinds, self))
        return self

    def __call__(self, kind: str, verdict: str | None = None, /, **facts: Any) -> Statement:
        """Facts that are not fields of the claim are its figures. It is said at its kind's first place by default."""
        fields = {name: facts.pop(name) for name in facts.keys() & self.record.model_fields.keys()}
        defaults = {"kind": kind, "place": self.kinds[kind].places[0], "verdict": verdict}
        return self.record(**defaults | fields, figures=facts)


# By the name of each kind.
FAMILIES: dict[str, Family] = {}


def declare(wording: str, /, **kinds: Kind) -> Family[Claim]:
    return Family(wording, Claim, {}).add(**kinds)
