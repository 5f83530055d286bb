"""Narrow three or more models down to the pair on which the rule then decides."""

from collections.abc import Sequence

from reportgen.decision.requirements import RequirementsByModel, check_requirements
from reportgen.decision.rule import DECISIVE_RATIO
from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.field.contest import MultipleComparison, among, contest
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.pair import price
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Pair
from reportgen.stats.means import ALPHA


@about("data", field=contest, requirements=check_requirements)
def finalists(
    evidence: Evidence, field: MultipleComparison | None, requirements: RequirementsByModel
) -> MultipleComparison | None:
    """The contest among the models that are not ruled out."""
    if field is None:
        return None
    usable = [name for name in field.scores if all(each.status != "failed" for each in requirements[name])]
    return field if usable == list(field.scores) else among(evidence, usable)


def with_deciding_pair(results: Results) -> Results:
    evidence, field = results.evidence, results.of(finalists)
    if field is None:
        return results
    ranked = _ranked(results, field)
    if len(field.contenders) < 2:
        return results.about(_pair(evidence, field, *ranked[:2]))
    requirements = results.of(check_requirements)
    meeting = [name for name in field.contenders if all(each.status == "met" for each in requirements[name])]
    if (production := in_production(evidence)) and production in field.contenders:
        favourite = production
        rivals = [name for name in field.contenders if _could_replace(evidence, field, production, name)]
    else:
        favourite, rivals = _favourite(evidence, meeting or field.contenders), meeting
    rival = next(name for name in (*rivals, *field.contenders) if name != favourite)
    return results.about(_pair(evidence, field, favourite, rival))


def with_incumbent(results: Results, candidate: str) -> Results:
    """A candidate is checked against the model in production, or else the best of the others."""
    evidence, field = results.evidence, results.of(finalists)
    if field is None:
        return results
    others = (in_production(evidence), *_ranked(results, field))
    incumbent = next(name for name in others if name not in (None, candidate))
    pair = _pair(evidence, field, candidate, str(incumbent))
    return results if pair.names == results.pair.names else results.about(pair)


def gaps_to_contenders(results: Results, name: str, evidence: Evidence) -> list[ScoreGap]:
    """On that evidence, to each contender outside the pair."""
    if (field := results.of(finalists)) is None:
        return []
    others = [each for each in field.contenders if each not in results.pair.names]
    return [deciding_comparison(evidence, _pair(evidence, field, name, each)).gap for each in others]


def in_production(evidence: Evidence) -> str | None:
    return next((model.name for model in evidence.models if model.source.in_production), None)


def _ranked(results: Results, usable: MultipleComparison) -> list[str]:
    """The usable models from the best down, then those that miss a requirement, then the broken ones."""
    sound = results.of(contest)
    return list(dict.fromkeys([*usable.scores, *(sound.scores if sound else ()), *results.evidence.names]))


def _pair(evidence: Evidence, field: MultipleComparison, *names: str) -> Pair:
    """At the level that allows for the others."""
    return evidence.pair(*names, alpha=min(field.alphas.get(name, ALPHA) for name in names))


def _could_replace(evidence: Evidence, field: MultipleComparison, production: str, name: str) -> bool:
    pair = _pair(evidence, field, production, name)
    paid = None if pair.alone else price.compare(pair, "cost") or price.compare(pair, "latency")
    return bool(
        paid and paid.clear and paid.lower == name and deciding_comparison(evidence, pair).gap.is_non_inferior(name)
    )


def _favourite(evidence: Evidence, names: Sequence[str]) -> str:
    """The one that the rule's tie-breaks would prefer to the highest scorer."""
    for kind in ("cost", "latency"):
        prices = filter(None, (price.compare(evidence.pair(names[0], name), kind) for name in names[1:]))
        if lower := [each for each in prices if each.lower != names[0] and each.ratio >= DECISIVE_RATIO]:
            return max(lower, key=lambda each: each.ratio).lower
    prior = evidence.settings.decision.prior
    return prior if prior and prior in names else names[0]
