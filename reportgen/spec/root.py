"""The whole spec, and the rules that tie its parts together."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from reportgen import limits
from reportgen.errors import nearest, setting
from reportgen.spec.document import Document, Section
from reportgen.spec.fields import FolderOrHubId, one_or_more, shorthand
from reportgen.spec.inputs import BaselineSpec, Course, Data, DisagreementsSpec, Labels, ModelSpec
from reportgen.spec.places import Places
from reportgen.spec.settings import BUILT_IN_AXES, AxisSpec, Settings
from reportgen.stats.metrics import CUSTOM, METRICS


class MistakeAt(ValueError):
    """A mistake that a rule about several keys finds at one of them."""

    def __init__(self, keys: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.keys = keys


class Spec(Settings, Document):
    data: Data
    labels: Labels | None = None
    models: dict[Annotated[str, Field(min_length=1, max_length=80)], ModelSpec]
    slices: Annotated[tuple[Annotated[AxisSpec, shorthand("name", AxisSpec)], ...], one_or_more(AxisSpec | str)] = (
        Field(default=tuple(AxisSpec(name=name) for name in BUILT_IN_AXES), max_length=100)
    )
    tokenizer: FolderOrHubId | None = None
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    precision: Literal["fp32", "bf16"] = "fp32"
    baseline: Annotated[BaselineSpec, shorthand("enabled", BaselineSpec | bool)] = BaselineSpec(enabled=False)
    disagreements: DisagreementsSpec = DisagreementsSpec()
    protocol: Literal["course"] | None = None
    course: Course = Course()

    _folder: Path = PrivateAttr(default=Path())
    _places: Places = PrivateAttr(default_factory=Places)

    @property
    def places(self) -> Places:
        return self._places

    @property
    def folder(self) -> Path:
        """What checkpoints, tokenizers and data set folders are relative to."""
        return self._folder

    @field_validator("models")
    @classmethod
    def _few_models(cls, models: dict[str, ModelSpec]) -> dict[str, ModelSpec]:
        if not 1 <= len(models) <= limits.MODELS:
            raise ValueError(f"a memo is about one to {limits.MODELS} models, and this names {len(models)}")
        if len({name.casefold() for name in models}) < len(models):
            raise ValueError("the names must differ by more than case")
        if sum(model.in_production for model in models.values()) > 1:
            raise ValueError("only one model can be `in_production`")
        return models

    @field_validator("sections", "slices")
    @classmethod
    def _named_once(cls, parts: tuple[Section | AxisSpec, ...]) -> tuple[Section | AxisSpec, ...]:
        for name, count in Counter(part.name for part in parts).items():
            if count > 1:
                raise ValueError(f"{name!r} is listed twice; remove or rename one")
        return parts

    @model_validator(mode="after")
    def _references_hold(self, info: ValidationInfo) -> Self:
        self._folder = Path((info.context or {}).get("folder", "."))
        self._places = (info.context or {}).get("places") or self._places
        named = {
            ("decision", "prior"): self.decision.prior,
            ("check", "candidate"): self.check.candidate if self.check else None,
        }
        for keys, name in named.items():
            if name is not None and name not in self.models:
                raise MistakeAt(keys, f"{name!r} is not one of the models. {nearest(name, self.models)}")
        if self.gate.costs and self.gate.costs.miss and self.decision.positive is None:
            raise MistakeAt(("gate", "costs"), f"`miss` and `false_alarm` need {setting('decision.positive')}")
        if METRICS[self.decision.metric].requires == "costs" and not (self.gate.costs and self.gate.costs.miss):
            raise MistakeAt(
                ("decision", "metric"),
                f"{self.decision.metric} needs `gate: {{costs: {{miss: 20, false_alarm: 1}}}}`, with yours",
            )
        if self.decision.metric == CUSTOM and self.data.test:
            raise MistakeAt(("decision", "metric"), "a sealed test cannot be judged by a function; name a metric")
        if self.baseline.enabled and self.data.train is None:
            raise MistakeAt(("baseline",), f"a baseline is trained on {setting('data.train')}; give that table")
        if self.course.flawed and self.protocol is None:
            raise MistakeAt(("course",), "this needs `protocol: course`")
        if self.protocol and len(self.models) != 2:
            raise MistakeAt(("protocol",), "the course compares exactly two models")
        if len(self.models) == 1 and self.disagreements != DisagreementsSpec():
            raise MistakeAt(("disagreements",), "this needs a second model; remove it")
        if len(self.models) == 1 and self.check and (self.check.protect or self.check.rule == "better"):
            raise MistakeAt(("check",), "`protect` and `better` need a second model; use `decision.requirements`")
        return self
