"""What does a higher score cost, in time, money or any declared measure? Less of a measure is better."""

from collections.abc import Iterator, Sequence

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.field.contest import MultipleComparison, contest
from reportgen.evidence import Evidence
from reportgen.evidence.models import Source
from reportgen.record import Record


class FrontierPoint(Record):
    """A model's score and price. The model that it is `dominated_by` is as good in both, and better in one."""

    model: str
    score: float
    value: float
    dominated_by: str | None


class Frontier(Record):
    """`measure` is `latency_ms`, `cost_per_1k` or a declared name. `offers` run from the lowest value up."""

    measure: str
    offers: list[FrontierPoint]


@about("data", field=contest)
def diagnose(evidence: Evidence, field: MultipleComparison | None) -> list[Frontier]:
    scores = {name: score for name, score in field.scores.items() if score is not None} if field else {}
    sources = {name: evidence.model(name).source for name in scores}
    known: dict[str, dict[str, float]] = {}
    one_machine = len({source.hardware for source in sources.values() if source.hardware}) < 2
    for name, source in sources.items():
        for measure, value in _measures(source, one_machine).items():
            known.setdefault(measure, {})[name] = value
    return [
        Frontier(measure=measure, offers=list(_offers(scores, values)))
        for measure, values in known.items()
        if len(set(values.values())) > 1
    ]


def _measures(source: Source, one_machine: bool) -> dict[str, float]:
    usual = {"latency_ms": source.latency_ms if one_machine else None, "cost_per_1k": source.cost_per_1k}
    return source.measures | {measure: value for measure, value in usual.items() if value}


def _offers(scores: dict[str, float], values: dict[str, float]) -> Iterator[FrontierPoint]:
    best = None
    for name in sorted(values, key=lambda name: (values[name], -scores[name])):
        best = name if best is None or scores[name] > scores[best] else best
        is_level = (scores[name], values[name]) == (scores[best], values[best])
        yield FrontierPoint(model=name, score=scores[name], value=values[name], dominated_by=None if is_level else best)


say = declare(
    "sentences/ranking.j2",
    dominated=Kind("recommendation.frontier"),
)


def claims(frontiers: Sequence[Frontier]) -> Iterator[Claim]:
    for index, frontier in enumerate(frontiers):
        names = [offer.model for offer in frontier.offers if offer.dominated_by]
        yield say("dominated", names=names, index=index)
