"""The memo as data. Saved as memo.json, it is enough to render every other file."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Tag, ValidationError

from reportgen.course.figures import CourseFigures
from reportgen.dataset.files import read_json
from reportgen.decision.claims import decision_claims
from reportgen.decision.finding_details import FindingDetail
from reportgen.decision.findings import Finding
from reportgen.decision.recommendation import DecisionRecords
from reportgen.diagnostics.claim import FAMILIES, Claim
from reportgen.diagnostics.registry import By, Diagnostics
from reportgen.errors import InputError
from reportgen.memo import version_1
from reportgen.memo.description import Cover, DataSummary, DecisionTerms, Provenance
from reportgen.stats.means import ALPHA

# The format of memo.json. A version that only adds keys keeps the number.
SCHEMA_VERSION = 2


def _record_of(claim: Any) -> str:
    kind = claim.get("kind") if isinstance(claim, dict) else getattr(claim, "kind", None)
    return FAMILIES[kind].record.__name__ if kind in FAMILIES else "Claim"


AnyClaim = Annotated[
    Annotated[Claim, Tag("Claim")]
    | Annotated[Finding, Tag("Finding")]
    | Annotated[FindingDetail, Tag("FindingDetail")],
    Discriminator(_record_of),
]


class MemoData(DecisionRecords, Diagnostics):
    schema_version: Literal[2] = 2
    document: Cover
    data: DataSummary
    decision: DecisionTerms
    course: Annotated[CourseFigures | None, By("reportgen.course.figures", on_request=True)] = None
    claims: list[AnyClaim] = []
    provenance: Provenance

    @property
    def chosen(self) -> str | None:
        return self.recommendation.model if self.recommendation else None

    @property
    def grouped_by(self) -> str | None:
        return self.data.grouped_by

    @property
    def failed_on_test(self) -> dict[str, list[str]]:
        """The models whose temperature, and those whose threshold, is shown to fail on the sealed test."""
        models = self.test.final.models if self.test and self.test.final else {}
        return {
            "temperature": [name for name, tested in models.items() if tested.temperature_held is False],
            "threshold": [name for name, tested in models.items() if tested.gate_held is False],
        }

    def with_claims(self) -> Self:
        """Claims follow from the other parts alone, so a memo of an earlier format gets them too."""
        decided = decision_claims(self, self, self.grouped_by)
        return self.model_copy(update={"claims": [*decided, *self.claims_of_parts()]})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_stored(read_json(Path(path)), Path(path).name)

    @classmethod
    def from_stored(cls, value: Any, name: str) -> Self:
        """`value` is the content of a memo.json of any format so far."""
        version = value.get("schema_version", 1) if isinstance(value, dict) else None
        if isinstance(version, int) and version > SCHEMA_VERSION:
            raise InputError(f"{name} was written by a later reportgen (format {version}). Upgrade reportgen.")
        try:
            if version != 1:
                return cls.model_validate(_in_spec_order(value))._with_confidence_level()
            memo = cls.model_validate(_in_spec_order(version_1.with_new_keys(value)))._with_confidence_level()
            recommendation = memo.recommendation and version_1.completed(
                memo.recommendation, value["recommendation"]["findings"], memo, memo
            )
            return memo.model_copy(
                update={"recommendation": recommendation, "ranking": version_1.ranking(memo)}
            ).with_claims()
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            fault = f"its parts do not fit together at {error}"
        raise InputError(f"{name} is not a memo.json ({fault}). Build the memo again.")

    def _with_confidence_level(self) -> Self:
        """Versions up to 0.2 did not store it. It follows from `looks`, unless there were three or more models."""
        if self.decision.confidence_level or len(self.models) > 2:
            return self
        level = round(1 - ALPHA / (self.decision.looks or 1), 6)
        return self.model_copy(update={"decision": self.decision.model_copy(update={"confidence_level": level})})

    def to_json(self) -> str:
        value = self.model_dump(mode="json")
        first = ("schema_version", "document", "data", "decision", "pair", "ranking", "recommendation", "claims")
        ordered = {key: value[key] for key in first} | value
        return json.dumps(ordered, ensure_ascii=False, allow_nan=False, indent=1) + "\n"

    def __repr__(self) -> str:
        return f"<Memo {self.document.title!r}: {self.data.rows:,} rows>"


def _in_spec_order(stored: Any) -> Any:
    """Whatever is keyed by the pair or by all models lists them as the spec does, even if a program sorted the keys."""
    if not isinstance(stored, dict):
        return stored
    everyone = [ranked["model"] for ranked in sorted(stored.get("ranking", ()), key=lambda entry: entry["position"])]
    orders = {frozenset(names): names for names in (everyone, stored.get("pair") or ())}

    def ordered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ordered(value[key]) for key in orders.get(frozenset(value), value)}
        return list(map(ordered, value)) if isinstance(value, list) else value

    return ordered(stored)
