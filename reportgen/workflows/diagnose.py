"""Check whether the models of a spec are broken, without building a memo."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from reportgen.course.conventions import conventions_of
from reportgen.diagnostics.claim import Claim
from reportgen.diagnostics.model import health, scores
from reportgen.diagnostics.model.health import Health
from reportgen.diagnostics.model.scores import ModelScores
from reportgen.diagnostics.results import Results
from reportgen.inputs import Inputs
from reportgen.inputs.description import cover, summarise_data
from reportgen.memo.description import Cover, DataSummary
from reportgen.render.page import Page
from reportgen.render.tables import signature
from reportgen.render.templating import as_text
from reportgen.spec import Settings, Spec
from reportgen.spec.inputs import BaselineSpec
from reportgen.spec.settings import Decision


@dataclass(frozen=True)
class Diagnosis:
    document: Cover
    data: DataSummary
    models: dict[str, ModelScores]
    health: dict[str, Health]
    claims: list[Claim]

    def text(self) -> str:
        return as_text("terminal/diagnose.j2", document=self.document, **self._context())

    def files(self) -> dict[str, str | bytes]:
        return {
            "diagnosis.html": Page(self.document, "diagnosis.html.j2", self._context()).html(),
            "diagnosis.json": TypeAdapter(dict[str, dict[str, Health]]).dump_json({"health": self.health}, indent=1),
        }

    def _context(self) -> dict[str, Any]:
        return {"memo": self, "names": list(self.health), "tables": {"signature": list(signature(self))}}  # type: ignore[arg-type]


def diagnose_spec(spec: Spec, only: str | None = None) -> Diagnosis:
    models = {name: model for name, model in spec.models.items() if only in (None, name)}
    # Only the rows and the models matter here, so nothing else in the spec may stop it or cost time.
    unused = dict(Settings(seed=spec.seed)) | {"slices": (), "baseline": BaselineSpec(enabled=False)}
    unused |= {
        "data": spec.data.model_copy(update={"date": None}),
        "decision": Decision(positive=spec.decision.positive),
        "quotes": spec.quotes,
    }
    spec = spec.model_copy(update=unused | {"models": models, "title": " and ".join(models)})
    inputs = Inputs.open(spec, conventions_of(spec))
    results = Results(inputs.evidence())
    health_of = results.of(health.diagnose)
    return Diagnosis(
        cover(spec), summarise_data(inputs), results.of(scores.diagnose), health_of, list(health.claims(health_of))
    )
