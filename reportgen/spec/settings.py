"""The part of the spec that the diagnostics and the decision read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import Field, WrapValidator, model_validator

from reportgen.errors import nearest
from reportgen.spec.fields import FolderOrHubId, Name, Part, Positive, Share, one_or_more, shorthand
from reportgen.stats.metrics import CUSTOM, METRICS

BuiltInAxis = Literal["char_length", "token_length", "redaction", "numeric", "opener", "all_caps"]
ClassSet = Literal["true", "true_or_predicted"]
BUILT_IN_AXES: tuple[str, ...] = get_args(BuiltInAxis)
# With fewer classes there are no head, mid and tail tiers.
MIN_TIERED_CLASSES = 6


class Condition(Part):
    """Rows that contain some words, have a value in a column, lie in a slice of an axis, or fall in a cluster."""

    words: Name | None = None
    column: Name | None = None
    value: Name | None = None
    axis: Name | None = None
    slice: Name | None = None
    cluster: int | None = Field(default=None, ge=0)
    about: Name | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {name for name, value in self if value is not None} - {"about"}
        if given not in ({"words"}, {"column", "value"}, {"axis", "slice"}, {"cluster"}):
            raise ValueError("give `words`, or `column` and `value`, or `axis` and `slice`, or `cluster`")
        return self


class AxisSpec(Part):
    name: Name
    column: Name | None = None
    pattern: str | None = Field(default=None, max_length=10_000)
    where: Annotated[tuple[Condition, ...], one_or_more(Condition)] = ()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.pattern == "":
            raise ValueError("`pattern` is empty")
        if self.where and (self.column or self.pattern):
            raise ValueError("`where` goes without `column` and `pattern`")
        if not (self.column or self.pattern or self.where) and self.name not in BUILT_IN_AXES:
            raise ValueError(
                f"{self.name!r} is not a built-in axis, so it needs a `column` or a `pattern`. "
                + nearest(self.name, BUILT_IN_AXES)
            )
        return self


class Tiers(Part):
    head: int = Field(ge=1)
    mid: int = Field(ge=1)


class Floor(Part):
    """A least accuracy on one slice, or a least recall on one class."""

    axis: Name | None = None
    slice: Name | None = None
    label: Name | None = Field(default=None, alias="class")
    at_least: Share

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.axis is None) != (self.slice is None) or (self.axis is None) == (self.label is None):
            raise ValueError("give either `class`, or both `axis` and `slice`")
        return self


class Requirements(Part):
    max_latency_ms: Positive | None = None
    max_cost_per_1k: Positive | None = None
    max_ece: Share | None = None
    min_accuracy: Share | None = None
    floors: Annotated[tuple[Floor, ...], one_or_more(Floor)] = ()
    properties: Annotated[tuple[Name, ...], one_or_more(str)] = ()


Shares = dict[str, Annotated[float, Field(ge=0, le=1e15)]]


class Mix(Part):
    """The expected traffic: by the slices of an axis, or by class."""

    axis: Name | None = None
    shares: Shares = {}
    classes: Shares | Literal["training", "evaluation"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.axis) != bool(self.shares) or bool(self.axis) == bool(self.classes):
            raise ValueError("give `axis` and `shares`, or `classes`")
        return self


class MetricFunction(str):
    """A function that was passed to `compare`. As a string it is the name of the registry's entry for functions."""

    function: Callable[..., Any]

    def __new__(cls, function: Callable[..., Any]) -> Self:
        name = super().__new__(cls, CUSTOM)
        name.function = function
        return name


if TYPE_CHECKING:
    _NamedMetric = str
else:
    _NamedMetric = Literal[*(name for name in METRICS if name != CUSTOM)]
_OR_FUNCTION = WrapValidator(lambda value, validate: MetricFunction(value) if callable(value) else validate(value))


class Decision(Part):
    prior: Name | None = None
    prior_reasons: Annotated[tuple[Name, ...], one_or_more(str), Field(max_length=10)] = ()
    metric: Annotated[_NamedMetric, _OR_FUNCTION] = "macro_f1"
    positive: Name | None = None
    required_precision: float = Field(default=0.9, gt=0, lt=1)
    out_of_scope: Name | None = None
    margin: float | None = Field(default=None, gt=0, lt=1e15)
    class_set: ClassSet | None = None
    requirements: Requirements = Requirements()
    mix: Mix | None = None
    looks: int = Field(default=1, ge=1, le=25)

    @model_validator(mode="after")
    def _fits_the_metric(self) -> Self:
        metric = METRICS[self.metric]
        if metric.requires == "positive" and self.positive is None:
            raise ValueError(f"the metric {self.metric} needs `positive`, the class that it is about")
        if self.prior_reasons and self.prior is None:
            raise ValueError("`prior_reasons` needs `prior`, the model that was picked for them")
        if metric.unit.in_points and (self.margin or 0) >= 1:
            raise ValueError("`margin` is a share of a perfect score, so it must be less than 1")
        if not metric.fixes_precision and "required_precision" in self.model_fields_set:
            raise ValueError("`required_precision` goes with `metric: recall_at_precision`")
        return self


class Costs(Part):
    wrong: Positive | None = None
    review: Positive | None = None
    miss: Positive | None = None
    false_alarm: Positive | None = None

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        given = {name for name, value in self if value is not None}
        if given not in ({"wrong", "review"}, {"miss", "false_alarm"}):
            raise ValueError("give `wrong` and `review`, or `miss` and `false_alarm`")
        return self


class Gate(Part):
    threshold: Share = 0.9
    target_accuracy: float = Field(default=0.9, gt=0, lt=1)
    target_rejection: float = Field(default=0.9, gt=0, lt=1)
    costs: Costs | None = None


class Protected(Part):
    """A class or a slice; a bare `name` is looked up among both."""

    name: Name | None = None
    label: Name | None = Field(default=None, alias="class")
    axis: Name | None = None
    slice: Name | None = None

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(part is not None for part in (self.name, self.label, self.slice or self.axis)) != 1:
            raise ValueError("give a name, `class`, or `axis` and `slice`")
        return self


class Check(Part):
    candidate: Name
    rule: Literal["no_worse", "better"] = "no_worse"
    protect: Annotated[
        tuple[Annotated[Protected, shorthand("name", Protected)], ...], one_or_more(Protected | str)
    ] = ()


class Discover(Part):
    enabled: bool = True
    embeddings: FolderOrHubId | None = None
    clusters: int = Field(default=12, ge=2, le=100)


class Settings(Part):
    discover: Annotated[Discover, shorthand("enabled", Discover | bool)] = Discover()
    tiers: Tiers | None = None
    null_within: Share = 0.1
    resamples: int = Field(default=1000, ge=1000, le=100_000)
    gate: Gate = Gate()
    decision: Decision = Decision()
    check: Check | None = None
    quotes: bool = False
    seed: int = Field(default=42, ge=0, lt=2**31)
