"""Narrow three or more models down to the pair on which the rule then decides."""

from collections.abc import Sequence

from reportgen.decision.choice import DECISIVE_RATIO
from reportgen.decision.requirements import RequirementsByModel, check_requirements
from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.field.contest import MultipleComparison, among, contest
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair import price
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Pair
from reportgen.stats.means import ALPHA


@about("data", competing=contest, requirements=check_requirements)
def finalists(
    evidence: Evidence, competing: MultipleComparison | None, requirements: RequirementsByModel
) -> MultipleComparison | None:
    """The comparison among the models that no requirement rules out."""
    if competing is None:
        return None
    usable = [
        name for name in competing.scores if all(requirement.status != "failed" for requirement in requirements[name])
    ]
    return competing if usable == list(competing.scores) else among(evidence, usable)


def with_deciding_pair(results: Results) -> Results:
    evidence, competing = results.evidence, results.of(finalists)
    if competing is None:
        return results
    ranked = _ranked(results, competing)
    if len(competing.contenders) < 2:
        return results.about(_pair(evidence, competing, *ranked[:2]))
    requirements = results.of(check_requirements)
    meeting = [
        name for name in competing.contenders if all(requirement.status == "met" for requirement in requirements[name])
    ]
    if (production := in_production(evidence)) and production in competing.contenders:
        favourite = production
        rivals = [name for name in competing.contenders if _could_replace(evidence, competing, production, name)]
    else:
        favourite, rivals = _favourite(evidence, meeting or competing.contenders), meeting
    rival = next(name for name in (*rivals, *competing.contenders) if name != favourite)
    return results.about(_pair(evidence, competing, favourite, rival))


def with_incumbent(results: Results, candidate: str) -> Results:
    """The results for the candidate against the model in production or, without one, the best of the others."""
    evidence, competing = results.evidence, results.of(finalists)
    if competing is None:
        return results
    others = (in_production(evidence), *_ranked(results, competing))
    incumbent = next(name for name in others if name not in (None, candidate))
    pair = _pair(evidence, competing, candidate, str(incumbent))
    return results if pair.names == results.pair.names else results.about(pair)


def gaps_to_contenders(results: Results, name: str, evidence: Evidence) -> list[ScoreGap]:
    """The model's gap on that evidence to each contender outside the deciding pair."""
    if (competing := results.of(finalists)) is None:
        return []
    others = [contender for contender in competing.contenders if contender not in results.pair.names]
    return [deciding_comparison(evidence, _pair(evidence, competing, name, other)).gap for other in others]


def in_production(evidence: Evidence) -> str | None:
    return next((model.name for model in evidence.models if model.source.in_production), None)


def _ranked(results: Results, usable: MultipleComparison) -> list[str]:
    """The usable models from the best down, then those that miss a requirement, then the broken ones."""
    sound = results.of(contest)
    return list(dict.fromkeys([*usable.scores, *(sound.scores if sound else ()), *results.evidence.names]))


def _pair(evidence: Evidence, competing: MultipleComparison, *names: str) -> Pair:
    """These two models, at the alpha that allows for the other comparisons."""
    return evidence.pair(*names, alpha=min(competing.alphas.get(name, ALPHA) for name in names))


def _could_replace(evidence: Evidence, competing: MultipleComparison, production: str, name: str) -> bool:
    pair = _pair(evidence, competing, production, name)
    paid = None if pair.alone else price.compare(pair, "cost") or price.compare(pair, "latency")
    return bool(
        paid and paid.clear and paid.lower == name and deciding_comparison(evidence, pair).gap.is_non_inferior(name)
    )


def _favourite(evidence: Evidence, names: Sequence[str]) -> str:
    """The model that cost, speed or the earlier pick prefers, of some that are listed from the highest score down."""
    for kind in ("cost", "latency"):
        prices = filter(None, (price.compare(evidence.pair(names[0], name), kind) for name in names[1:]))
        if lower := [price for price in prices if price.lower != names[0] and price.ratio >= DECISIVE_RATIO]:
            return max(lower, key=lambda price: price.ratio).lower
    prior = evidence.settings.decision.prior
    return prior if prior and prior in names else names[0]
