"""Run diagnostics on one evidence: each after those that it needs, and none twice."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from reportgen.diagnostics.about import DECLARED, Diagnostic
from reportgen.diagnostics.model import health
from reportgen.evidence import Evidence, Pair


@dataclass(frozen=True)
class Results:
    evidence: Evidence
    _known: dict[Diagnostic, Any] = field(default_factory=dict)

    @cached_property
    def pair(self) -> Pair:
        """The models in the spec's order, after the bug hunt."""
        pair, hunted = self.evidence.pair(*self.evidence.names), self.of(health.diagnose)
        return replace(pair, broken=tuple(name for name in pair.names if hunted[name].broken))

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
