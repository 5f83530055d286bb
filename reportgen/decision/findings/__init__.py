"""What the diagnostics found that bears on the decision. Each module here declares the findings of one topic."""

from collections.abc import Iterable

from reportgen.decision.findings import blockers, comparison, model, policy, slices
from reportgen.decision.findings.declaration import FINDINGS, Case, Finding, findings_of_kind

__all__ = ["FINDINGS", "Case", "Finding", "blockers", "comparison", "detect", "model", "policy", "ranked", "slices"]

# Each interval is another chance of a false statement, so fillers are stated only beside fewer findings than this.
_FEW = 3


def detect(case: Case, *, blocking: bool) -> list[Finding]:
    """Of the kinds that can block a release, or of the others: the first finding of each kind about each model."""
    first: dict[tuple[str, str | None], Finding] = {}
    for kind in (kind for kind, declared in FINDINGS.items() if declared.blocks == blocking):
        for finding in findings_of_kind(kind, case):
            first.setdefault((kind, finding.model), finding)
    return sorted(first.values(), key=lambda finding: finding.declared.priority)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """From the most important down."""
    findings = sorted(findings, key=lambda finding: finding.declared.priority)
    substantial = [finding for finding in findings if not finding.declared.filler]
    return findings if len(substantial) < _FEW else substantial
