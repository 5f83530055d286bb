"""The part of the spec that says where rows and predictions come from."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reportgen.spec.fields import (
    Encoding,
    File,
    FileOrValue,
    FolderOrHubId,
    InMemory,
    Name,
    Part,
    Positive,
    Text,
    one_or_more,
    shorthand,
    unless_in_memory,
)


class TableSource(Part):
    path: File | None = None
    sheet: Text | None = None
    encoding: Encoding | None = None
    header: bool | None = None
    hub: FolderOrHubId | None = None
    config: str | None = None
    revision: Text | None = None
    split: str | None = None
    rows: File | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.hub is None) and not isinstance(self, TableInMemory):
            raise ValueError("give either `path` or `hub`")
        if self.hub and not self.split:
            raise ValueError("a hub data set needs a `split`")
        return self


class TableInMemory(TableSource):
    """A table that is already read, so it has neither `path` nor `hub`. YAML cannot produce one."""

    table: Any = Field(repr=False)


Table = Annotated[TableSource, shorthand("path", TableSource)]


class Data(Part):
    eval: Table
    train: Table | None = None
    test: Table | None = None
    train_counts: FileOrValue | None = None
    text: Annotated[tuple[Name, ...], Field(min_length=1, max_length=2), one_or_more(str)] = ("text",)
    label: Name = "label"
    id: Name | None = None
    subset: bool = False
    group: Name | None = None
    group_near_duplicates: bool | None = None
    weight: Name | None = None
    date: Name | None = None
    merge: File | None = None
    min_class_count: int = Field(default=1, ge=0, le=10**9)
    encoding: Encoding = "utf-8-sig"
    about: str | None = None
    chose_models: bool = True

    @model_validator(mode="after")
    def _one_source_of_counts(self) -> Self:
        if self.train and self.train_counts:
            raise ValueError("give `train` or `train_counts`, not both")
        return self


class LabelList(Part):
    path: File | None = None
    names: tuple[Name, ...] = ()
    encoding: Encoding | None = None


def in_output_order(mapping: Mapping[Any, Any]) -> list[str] | None:
    """List the names of a map between positions and names, in order. Return None if it is no such map.

    >>> in_output_order({"spam": 1, "ham": 0}), in_output_order({2: "spam", 1: "ham"})
    (['ham', 'spam'], ['ham', 'spam'])
    """
    by_key = {str(position): str(name) for position, name in mapping.items()}
    by_value = {str(position): str(name) for name, position in mapping.items()}
    for first in (0, 1):
        places = [str(position) for position in range(first, first + len(mapping))]
        for names in (by_key, by_value):
            if set(names) == set(places):
                return [names[place] for place in places]
    return None


def _file_or_names(value: object) -> object:
    if isinstance(value, dict) and len(value) > 1 and (names := in_output_order(value)):
        return {"names": names}
    if isinstance(value, dict | LabelList):
        return value
    return {"names": value} if isinstance(value, list | tuple) else {"path": value}


Labels = Annotated[
    LabelList, BeforeValidator(_file_or_names, json_schema_input_type=LabelList | str | list[Name] | dict[str, Name])
]


class PredictionFile(Part):
    path: FileOrValue
    key: str | None = None
    kind: Literal["logits", "probabilities", "log_probabilities", "scores"] | None = None
    scored_class: Name | None = Field(default=None, alias="class")
    prediction: Name | None = None
    confidence: Name | None = None
    id: Name | None = None
    row: Name | None = None
    ignore: Annotated[tuple[Name, ...], one_or_more(str)] = ()
    header: bool | None = None
    aliases: dict[str, Text] = Field(default_factory=dict)
    sheet: Text | None = None
    encoding: Encoding | None = None


Saved = Annotated[PredictionFile, shorthand("path", PredictionFile)]
_FolderOrModel = Annotated[str | InMemory, unless_in_memory(FolderOrHubId)]
_NameOrFunction = Annotated[str | InMemory, unless_in_memory(Name)]


# Marks a key that names a kind of model, which a file in predictions/kinds/ then opens.
KIND = object()


class ModelSpec(Part):
    checkpoint: Annotated[tuple[FolderOrHubId, ...], one_or_more(str), KIND] = ()
    predictions: Annotated[tuple[Saved, ...], one_or_more(PredictionFile | str), KIND] = ()
    estimator: Annotated[tuple[FileOrValue, ...], one_or_more(str), KIND] = ()
    setfit: Annotated[tuple[_FolderOrModel, ...], one_or_more(str), KIND] = ()
    function: Annotated[tuple[_NameOrFunction, ...], one_or_more(str), KIND] = ()
    test_predictions: Saved | None = None
    labels: Labels | None = None
    aliases: dict[str, Text] = Field(default_factory=dict)
    threshold: float | None = None
    unread_answers: Literal["hold", "wrong"] = "hold"
    base: FolderOrHubId | None = None
    revision: Text | None = None
    max_length: int | None = Field(default=None, ge=3, le=10**6)
    input: str | None = None
    precision: Literal["fp32", "bf16"] | None = None
    trust_remote_code: bool = False
    trusted: bool = False
    features: Annotated[tuple[Name, ...], one_or_more(str)] = ()
    version: Text | None = None
    batch_size: int = Field(default=32, ge=1, le=10**6)
    latency_ms: Positive | None = None
    cost_per_1k: Positive | None = None
    measures: dict[Name, Positive] = Field(default_factory=dict, max_length=10)
    in_production: bool = False
    properties: Annotated[tuple[Name, ...], one_or_more(str)] = ()

    @property
    def kind(self) -> str:
        return next(key for key in KIND_KEYS if getattr(self, key))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(getattr(self, key)) for key in KIND_KEYS) != 1:
            raise ValueError("give exactly one of " + ", ".join(f"`{key}`" for key in KIND_KEYS))
        if self.features and not (self.estimator or self.function):
            raise ValueError("`features` is for an `estimator` or a `function`")
        if self.input is not None and (self.estimator or self.setfit or self.function):
            raise ValueError("`input` is for a `checkpoint`")
        if self.input is not None and "{text}" not in self.input:
            raise ValueError("`input` must hold {text}, where the row's text goes")
        return self


KIND_KEYS = tuple(key for key, field in ModelSpec.model_fields.items() if KIND in field.metadata)


class BaselineSpec(Part):
    """`checkpoint_rows` training rows are also scored by each checkpoint, for its train-to-validation gap."""

    enabled: bool = True
    checkpoint_rows: int = Field(default=0, ge=0)


class DisagreementsSpec(Part):
    export: bool = False
    tags: File | None = None


class Course(Part):
    flawed: ModelSpec | None = None
