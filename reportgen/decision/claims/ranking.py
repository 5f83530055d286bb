"""With three or more models: where each stands, and which could be the best."""

from collections.abc import Iterator

from reportgen.decision.claims.kinds import say_of_many
from reportgen.decision.recommendation import Recommendation
from reportgen.diagnostics.claim import Claim
from reportgen.diagnostics.field.ranking import RankedModel
from reportgen.diagnostics.registry import Diagnostics


def ranking_claims(recommendation: Recommendation, diagnostics: Diagnostics) -> Iterator[Claim]:
    def standing_of(ranked: RankedModel) -> str:
        if diagnostics.health[ranked.model].broken:
            return "broken"
        if any(requirement.status == "failed" for requirement in recommendation.requirements[ranked.model]):
            return "misses"
        return "contender" if ranked.contender else "best_usable" if ranked.model in contenders else "behind"

    ranking, contenders = diagnostics.ranking, recommendation.contenders
    if len(ranking) <= 2:
        return
    for ranked in ranking:
        yield say_of_many("standing", standing_of(ranked), model=ranked.model, ci=ranked.behind_ci)
    usable = sum(standing_of(ranked) not in ("broken", "misses") for ranked in ranking)
    verdict = "none" if not usable else "only" if usable == 1 else "several" if contenders[1:] else "one"
    reason = "all" if usable == len(ranking) else None
    yield say_of_many("contenders", verdict, names=contenders, usable=usable, reason=reason)
