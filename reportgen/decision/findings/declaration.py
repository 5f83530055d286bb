"""How a finding is declared: when it is true, its priority, whether it blocks a release, its next step and figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from reportgen.decision.choice import Choice
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.requirements import RequirementsByModel
from reportgen.decision.sealed_test import SealedTest, SealedTestResult
from reportgen.diagnostics.claim import Claim, Family, Kind, Place
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results

Facts = Iterator[dict[str, Any]]
_PLACES: tuple[Place, ...] = ("", "summary.chart", "summary.findings", "summary.risk", "recommendation.findings")


class Finding(Claim):
    """A `risk` can hurt whoever ships the chosen model. A `condition` also limits the choice."""

    risk: bool = False
    condition: bool = False

    @property
    def declared(self) -> FindingKind:
        return FINDINGS[self.kind]

    @property
    def blocks(self) -> bool:
        return self.declared.blocks and self.condition

    @property
    def casts_doubt(self) -> bool:
        """Whether it also makes the choice provisional."""
        return self.blocks and not self.declared.keeps_choice_proven


@dataclass(frozen=True)
class Case:
    """What findings are drawn from. `model` is the one that would ship, and is empty where none is usable.

    The release check judges its candidate without a `choice`. A stored memo has no `live_results`.
    """

    diagnostics: Diagnostics
    model: str
    requirements: RequirementsByModel
    test: SealedTest | None
    choice: Choice | None = None
    policy: PolicyResult | None = None
    live_results: Results | None = None

    @property
    def results(self) -> Results:
        if self.live_results is None:
            raise LookupError("a finding that needs the rows")
        return self.live_results

    @property
    def on_test(self) -> SealedTestResult | None:
        return self.test.final if self.test else None


_say = Family("sentences/findings.j2", Finding, {})


@dataclass(frozen=True)
class FindingKind:
    """Decorates a function that yields the facts of each finding of its kind, and gives the kind its name.

    priority: the lowest number comes first.
    about: "model" needs a model to ship, "pair" needs that no model of the pair is broken, and "memo" needs nothing.
    severity: the default for `Finding.risk` and `Finding.condition`.
    blocks: it stops the release, and fails the check. Unless it `keeps_choice_proven`, the choice also becomes
    provisional.
    step: the kind of the next step that it calls for. Deploying the policy comes first where `policy_fixes` it.
    in_headline: the headline mentions it, by the macro `<kind>_caveat`.
    minor: it stays off page one. A `filler` is stated only where there is little else.
    verdicts, figures: as for any kind of claim.

    Among the facts, `applies=False` withholds a finding whose figures a stored memo of version 1 may still ask for.
    """

    priority: int
    about: Literal["model", "pair", "memo"] = "model"
    severity: Literal["note", "risk", "condition"] = "note"
    blocks: bool = False
    keeps_choice_proven: bool = False
    step: str | None = None
    policy_fixes: bool = False
    in_headline: bool = False
    minor: bool = False
    filler: bool = False
    verdicts: Sequence[str | None] = ()
    figures: dict[str, Any] = field(default_factory=dict)

    def __call__(self, detect: Callable[[Case], Facts]) -> Callable[[Case], Facts]:
        _say.add(**{detect.__name__: Kind(_PLACES, *self.verdicts, **self.figures)})
        FINDINGS[detect.__name__], _DETECTORS[detect.__name__] = self, detect
        return detect


FINDINGS: dict[str, FindingKind] = {}
_DETECTORS: dict[str, Callable[[Case], Facts]] = {}


def findings_of_kind(kind: str, case: Case, *, withheld_too: bool = False) -> Iterator[Finding]:
    declared = FINDINGS[kind]
    if not {"model": case.model, "pair": not case.diagnostics.broken, "memo": True}[declared.about]:
        return
    is_condition = declared.blocks or declared.severity == "condition"
    defaults = {
        "model": case.model if declared.about == "model" else None,
        "risk": is_condition or declared.severity == "risk",
        "condition": is_condition,
    }
    for facts in _DETECTORS[kind](case):
        if facts.pop("applies", True) or withheld_too:
            yield _say(kind, **defaults | facts)
