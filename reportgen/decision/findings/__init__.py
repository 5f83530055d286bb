"""What the diagnostics found that bears on the decision. Each module here declares the findings of one topic."""

from collections.abc import Iterable

from reportgen.decision.findings import blockers, comparison, model, policy, slices
from reportgen.decision.findings.declaration import FINDINGS, Case, Finding, findings_of_kind

__all__ = ["FINDINGS", "Case", "Finding", "blockers", "comparison", "detect", "model", "policy", "ranked", "slices"]

# Each interval is another chance of a false statement, so fillers are dropped beside this many other findings.
_FEW = 3


def detect(case: Case, *, blocking: bool) -> list[Finding]:
    """The first finding for each kind and model, of the blocking kinds or else of the others."""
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
