"""The rule that names a model. docs/decision.md states it in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.decision.requirements import Requirement
from reportgen.diagnostics.pair.gaps import Gap
from reportgen.diagnostics.pair.price import Price

DECISIVE_RATIO = 1.5

Rule = Literal[
    "neither_usable",
    "other_broken",
    "other_fails",
    "proven_gap",
    "keep_production",
    "replace_production",
    "cheaper",
    "faster",
    "steadier",
    "prior",
    "higher_score",
    "tie",
]


@dataclass(frozen=True)
class Facts:
    gap: Gap
    margin: float
    broken: Sequence[str]
    requirements: Mapping[str, Sequence[Requirement]]
    cost: Price | None
    latency: Price | None
    production: str | None
    steadier: str | None
    prior: str | None


@dataclass(frozen=True)
class Choice:
    model: str | None
    rule: Rule
    proven: bool


def choose(facts: Facts) -> Choice:
    gap = facts.gap
    failed = {name: [each for each in facts.requirements[name] if each.status == "failed"] for name in gap.pair}
    usable = [name for name in gap.pair if name not in facts.broken and not failed[name]]
    surely_out = all(
        name in usable or name in facts.broken or any(each.certain for each in failed[name]) for name in gap.pair
    )
    if not usable:
        return Choice(None, "neither_usable", surely_out)
    if len(usable) == 1:
        return Choice(
            usable[0], "other_broken" if facts.broken else "other_fails", surely_out or gap.winner == usable[0]
        )
    if gap.winner is not None:
        return Choice(gap.winner, "proven_gap", True)

    equivalent = gap.verdict == "equivalent"
    if facts.production is not None:
        (challenger,) = set(usable) - {facts.production}
        price, worst = facts.cost or facts.latency, gap.worst_lead(challenger)
        if worst is not None and worst > -facts.margin and price and price.clear and price.lower == challenger:
            return Choice(challenger, "replace_production", True)
        return Choice(facts.production, "keep_production", equivalent)

    def decisive(price: Price | None) -> str | None:
        return price.lower if price and price.ratio >= DECISIVE_RATIO else None

    tie_breaks: list[tuple[Rule, str | None]] = [
        ("cheaper", decisive(facts.cost)),
        ("faster", decisive(facts.latency)),
        ("steadier", facts.steadier),
        ("prior", facts.prior),
        ("higher_score", usable[int(gap.gap > 0)] if gap.gap else None),
        ("tie", usable[0]),
    ]
    return next(Choice(model, rule, equivalent) for rule, model in tie_breaks if model is not None)
