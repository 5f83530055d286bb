"""The parts of a memo that describe it."""

from typing import Literal

from reportgen.dataset.rows import SetAside
from reportgen.dataset.split import GroupedBy
from reportgen.evidence.models import LabelForm
from reportgen.record import Record
from reportgen.spec.document import Noun, Section
from reportgen.spec.settings import ClassSet
from reportgen.stats.metrics import MetricName


class Cover(Record):
    """The author's part. `logo` is a data URL."""

    title: str
    authors: list[str]
    date: str | None
    logo: str | None
    accent: str
    paper: Literal["a4", "letter"]
    noun: Noun
    sections: list[Section]


class TableReading(Record):
    """How the eval table was read. `withheld` counts the labels that are named by their place."""

    headless: bool
    labels: str
    labels_as: LabelForm
    no_label: list[str]
    texts: list[str]
    copies_by: str | None
    withheld: int


class DataSummary(Record):
    name: str
    about: str | None
    rows: int
    sampled_from: int | None = None
    rows_in_table: int
    set_aside: SetAside
    out_of_scope_rows: int = 0
    classes: int
    groups: int
    grouped_by: GroupedBy | None
    training_rows: int | None
    commonest_class: str
    commonest_share: float
    commonest_error_rate: float
    period: tuple[str, str] | None
    overlaps_training_period: bool | None
    chose_models: bool
    reading: TableReading | None = None


class DecisionTerms(Record):
    """What the comparison was asked to judge by. `function` names the function where the metric is "custom".

    `confidence_level` is that of the deciding pair's intervals. It rises with `looks`, and with many models.
    """

    metric: MetricName
    function: str | None = None
    confidence_level: float | None = None
    positive: str | None
    margin: float
    margin_declared: bool
    class_set: ClassSet
    mix_axis: str | None
    mix: dict[str, float] | None
    mix_of_classes: bool = False
    looks: int | None = None
    weighted_by: str | None = None
    required_precision: float | None = None
    costs: dict[str, float] | None = None


class Provenance(Record):
    versions: dict[str, str]
    seed: int
    rows_fingerprint: str
