"""The rule that names a model. docs/decision.md states it in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from reportgen.decision.requirements import RequirementsByModel
from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair.price import Price
from reportgen.diagnostics.registry import Diagnostics

# Where none is in production, a model wins a tie on cost or speed only if the other takes this many times as much.
DECISIVE_RATIO = 1.5

Rule = Literal[
    "neither_usable",
    "only_model",
    "other_broken",
    "other_fails",
    "proven_gap",
    "keep_production",
    "replace_production",
    "meets_requirements",
    "cheaper",
    "faster",
    "steadier",
    "prior",
    "higher_score",
    "tie",
]


@dataclass(frozen=True)
class RuleInputs:
    """What the rule decides on. `steadier` names a model whose training runs vary much less than the other's."""

    gap: ScoreGap
    broken: Sequence[str]
    requirements: RequirementsByModel
    cost: Price | None
    latency: Price | None
    production: str | None
    steadier: str | None
    earlier_pick: str | None

    @classmethod
    def of(cls, comparison: Comparison, diagnostics: Diagnostics, requirements: RequirementsByModel) -> Self:
        runs = diagnostics.noise_floor and diagnostics.noise_floor.recipes
        return cls(
            gap=comparison.gap,
            broken=comparison.pair.broken,
            requirements=requirements,
            cost=diagnostics.price.cost,
            latency=diagnostics.price.latency,
            production=next((model.name for model in comparison.pair.models if model.source.in_production), None),
            steadier=runs.steadier if runs else None,
            earlier_pick=comparison.evidence.settings.decision.prior,
        )


@dataclass(frozen=True)
class Choice:
    model: str | None
    rule: Rule
    proven: bool


def choose(inputs: RuleInputs) -> Choice:
    gap = inputs.gap
    statuses = {name: {requirement.status for requirement in inputs.requirements[name]} for name in gap.pair}
    usable = [name for name in gap.pair if name not in inputs.broken and "failed" not in statuses[name]]
    if not usable:
        return Choice(None, "neither_usable", True)
    if len(gap.pair) == 1:
        return Choice(usable[0], "only_model", statuses[usable[0]] == {"met"})
    if len(usable) == 1:
        return Choice(usable[0], "other_broken" if inputs.broken else "other_fails", True)
    if gap.winner is not None:
        return Choice(gap.winner, "proven_gap", True)

    equivalent = gap.verdict == "equivalent"
    if inputs.production is not None:
        (challenger,) = set(usable) - {inputs.production}
        price = inputs.cost or inputs.latency
        if gap.is_non_inferior(challenger) and price and price.clear and price.lower == challenger:
            return Choice(challenger, "replace_production", True)
        return Choice(inputs.production, "keep_production", equivalent)

    def decisive(price: Price | None) -> str | None:
        return price.lower if price and price.ratio >= DECISIVE_RATIO else None

    meeting = [name for name in usable if statuses[name] <= {"met"}]
    tie_breaks: list[tuple[Rule, str | None]] = [
        ("meets_requirements", meeting[0] if len(meeting) == 1 else None),
        ("cheaper", decisive(inputs.cost)),
        ("faster", decisive(inputs.latency)),
        ("steadier", inputs.steadier),
        ("prior", inputs.earlier_pick if inputs.earlier_pick in usable else None),
        ("higher_score", usable[int(gap.gap > 0)] if gap.gap else None),
        ("tie", usable[0]),
    ]
    return next(Choice(model, rule, equivalent) for rule, model in tie_breaks if model is not None)
