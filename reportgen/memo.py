"""The memo as data. Saved as memo.json, it is enough to render every other file."""

import json
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from reportgen.course.figures import CourseFigures
from reportgen.dataset.files import read_json
from reportgen.dataset.rows import SetAside
from reportgen.decision.recommendation import Recommendation
from reportgen.decision.release import Release
from reportgen.diagnostics.registry import Diagnostics
from reportgen.errors import InputError
from reportgen.evidence import AnswerForm
from reportgen.record import Record
from reportgen.spec.document import Noun, Section
from reportgen.spec.settings import ClassSet, MetricName

SCHEMA_VERSION = 1


class Front(Record):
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
    labels_as: AnswerForm
    no_label: list[str]
    texts: list[str]
    copies_by: str | None
    withheld: int


class DataSummary(Record):
    name: str
    about: str | None
    rows: int
    rows_in_table: int
    set_aside: SetAside
    classes: int
    groups: int
    grouped_by: Literal["column", "text", "near_duplicates"] | None
    training_rows: int | None
    commonest_class: str
    commonest_share: float
    commonest_error_rate: float
    period: tuple[str, str] | None
    overlaps_training_period: bool | None
    chose_models: bool
    reading: TableReading | None = None


class Terms(Record):
    """What the comparison was asked to judge by."""

    metric: MetricName
    positive: str | None
    margin: float
    class_set: ClassSet
    mix_axis: str | None
    mix: dict[str, float] | None


class Provenance(Record):
    versions: dict[str, str]
    seed: int
    rows_fingerprint: str


class Memo(Diagnostics):
    schema_version: Literal[1] = 1
    document: Front
    data: DataSummary
    decision: Terms
    recommendation: Recommendation | None = None
    check: Release | None = None
    course: CourseFigures | None = None
    provenance: Provenance

    @classmethod
    def load(cls, path: str | Path) -> "Memo":
        path = Path(path)
        value = read_json(path)
        version = value.get("schema_version") if isinstance(value, dict) else None
        if isinstance(version, int) and version > SCHEMA_VERSION:
            raise InputError(f"{path.name} was written by a later reportgen (format {version}). Upgrade reportgen.")
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{path.name} is not a memo.json ({place}: {first['msg']}). Build the memo again."
            ) from None

    def to_json(self) -> str:
        value = self.model_dump(mode="json")
        first = {key: value[key] for key in ("schema_version", "document", "data", "decision", "recommendation")}
        return json.dumps(first | value, ensure_ascii=False, allow_nan=False, indent=1) + "\n"

    def save(self, out: str | Path, formats: tuple[str, ...] | list[str] = ("html", "pdf", "json")) -> list[Path]:
        from reportgen.pipeline import render

        return render(self, out=out, formats=formats)

    def _repr_html_(self) -> str:
        from reportgen.render.page import notebook_frame

        return notebook_frame(self)

    def __repr__(self) -> str:
        return f"<Memo {self.document.title!r}: {self.data.rows:,} rows>"
