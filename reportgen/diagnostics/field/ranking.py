"""Every model, best first."""

from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import Comparison, deciding_comparison
from reportgen.diagnostics.field.contest import MultipleComparison, contest, score_of
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence, Pair
from reportgen.record import Interval, Record


class RankedModel(Record):
    """A `contender` is not shown to be worse than the best. `behind` is the first model's lead over this one.

    `position` is its place in the spec, from 0.
    """

    model: str
    position: int
    score: float | None
    contender: bool
    behind: float | None = None
    behind_ci: Interval | None = None


@about("pair", field=contest, comparison=deciding_comparison)
def diagnose(
    evidence: Evidence, pair: Pair, field: MultipleComparison | None, comparison: Comparison
) -> list[RankedModel]:
    """Rank the models from the best down, with broken ones last."""
    if field is None:
        return of_pair(comparison.gap, pair.broken)
    leader = next(iter(field.scores), "")
    sound = [
        _place(evidence.names, name, score, name in field.contenders, leader, field.gaps.get(name))
        for name, score in field.scores.items()
    ]
    broken = (name for name in evidence.names if name not in field.scores)
    return sound + [_place(evidence.names, name, score_of(evidence, name), False, leader, None) for name in broken]


def of_pair(gap: ScoreGap, broken: tuple[str, ...]) -> list[RankedModel]:
    names = sorted(gap.pair, key=lambda name: (name in broken, -(gap.scores[name] or 0)))
    return [
        _place(
            gap.pair,
            name,
            gap.scores[name],
            name not in broken and gap.winner in (None, name),
            names[0],
            gap if index else None,
        )
        for index, name in enumerate(names)
    ]


def _place(
    names: tuple[str, ...], name: str, score: float | None, contender: bool, leader: str, gap: ScoreGap | None
) -> RankedModel:
    behind = {"behind": gap.lead(leader), "behind_ci": gap.lead_ci(leader)} if gap and gap.ci else {}
    return RankedModel(model=name, position=names.index(name), score=score, contender=contender, **behind)
