"""Run diagnostics on one evidence: each after those that it needs, and none twice."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from reportgen.diagnostics.about import DECLARED, Diagnostic
from reportgen.diagnostics.model import health
from reportgen.evidence import Evidence, Pair


@dataclass(frozen=True)
class Results:
    """Diagnostics about a pair are about the `chosen` one or, with one or two models, about those."""

    evidence: Evidence
    _known: dict[Diagnostic, Any] = field(default_factory=dict)
    chosen: Pair | None = None

    @cached_property
    def pair(self) -> Pair:
        """After the bug hunt."""
        pair, health_of = self.chosen or self.evidence.pair(*self.evidence.names), self.of(health.diagnose)
        return replace(pair, broken=tuple(name for name in pair.names if health_of[name].broken))

    def about(self, pair: Pair) -> Results:
        """What is known of the data and of each model carries over."""
        known = {each: result for each, result in self._known.items() if DECLARED[each].subject != "pair"}
        return Results(self.evidence, known, pair)

    def of(self, diagnostic: Diagnostic) -> Any:
        if diagnostic not in self._known:
            self._known[diagnostic] = self._run(diagnostic)
        return self._known[diagnostic]

    def _run(self, diagnostic: Diagnostic) -> Any:
        evidence, declared = self.evidence, DECLARED[diagnostic]
        needs = {name: self.of(each) for name, each in declared.needs.items()}
        match declared.subject:
            case "data":
                return diagnostic(evidence, **needs)
            case "model":
                return {model.name: diagnostic(evidence, model, **needs) for model in evidence.models}
            case "pair":
                return diagnostic(evidence, self.pair, **needs)
