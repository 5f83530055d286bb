"""Run diagnostics on one evidence: each after those that it needs, and none twice."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, overload

from reportgen.diagnostics.about import AnyDiagnostic, Diagnostic
from reportgen.diagnostics.model import health
from reportgen.evidence import Evidence, Pair


@dataclass(frozen=True)
class Results:
    """Diagnostics about a pair are about the `chosen` one or, with one or two models, about those."""

    evidence: Evidence
    _known: dict[AnyDiagnostic, Any] = field(default_factory=dict)
    chosen: Pair | None = None

    @cached_property
    def pair(self) -> Pair:
        """The pair, with its broken models marked."""
        pair, health_of = self.chosen or self.evidence.pair(*self.evidence.names), self.of(health.diagnose)
        return replace(pair, broken=tuple(name for name in pair.names if health_of[name].broken))

    def about(self, pair: Pair) -> Results:
        """The results for another pair. What is known of the data and of each model carries over."""
        known = {diagnostic: result for diagnostic, result in self._known.items() if diagnostic.subject != "pair"}
        return Results(self.evidence, known, pair)

    @overload
    def of[Result](self, diagnostic: Diagnostic[Literal["model"], ..., Result]) -> dict[str, Result]: ...

    @overload
    def of[Result](self, diagnostic: Diagnostic[Literal["data"], ..., Result]) -> Result: ...

    @overload
    def of[Result](self, diagnostic: Diagnostic[Literal["pair"], ..., Result]) -> Result: ...

    def of(self, diagnostic: AnyDiagnostic) -> Any:
        """The result of a diagnostic about a model is a dict by model name."""
        if diagnostic not in self._known:
            self._known[diagnostic] = self._run(diagnostic)
        return self._known[diagnostic]

    def _run(self, diagnostic: AnyDiagnostic) -> Any:
        evidence = self.evidence
        needs = {name: self.of(needed) for name, needed in diagnostic.needs.items()}
        match diagnostic.subject:
            case "data":
                return diagnostic(evidence, **needs)
            case "model":
                return {model.name: diagnostic(evidence, model, **needs) for model in evidence.models}
            case "pair":
                return diagnostic(evidence, self.pair, **needs)
        raise ValueError(f"a diagnostic cannot be about {diagnostic.subject!r}")
