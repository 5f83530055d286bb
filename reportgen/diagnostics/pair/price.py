"""Which model is faster, and which is cheaper?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.model.scores import ModelScores
from reportgen.evidence import Evidence, Pair
from reportgen.record import Record

# Two timings of one model can differ by this factor.
_TIMING_NOISE = 1.2


class Price(Record):
    """`ratio` is the higher figure over the lower. It is `clear` when it is more than timing noise."""

    kind: Literal["cost", "latency"]
    lower: str
    ratio: float
    clear: bool


class Prices(Record):
    """`notable` is the comparison that shows a clear difference, cost before latency."""

    cost: Price | None
    latency: Price | None
    notable: Price | None


@about("pair")
def diagnose(evidence: Evidence, pair: Pair) -> Prices:
    cost, latency = (None, None) if pair.alone else (compare(pair, "cost"), compare(pair, "latency"))
    notable = next((price for price in (cost, latency) if price and price.clear), None)
    return Prices(cost=cost, latency=latency, notable=notable)


def compare(pair: Pair, kind: Literal["cost", "latency"]) -> Price | None:
    """Compare the pair's cost or latency. It is None where one is unknown, or they were timed on different hardware."""
    sources = [model.source for model in pair.models]
    first, second = (source.cost_per_1k if kind == "cost" else source.latency_ms for source in sources)
    timed = {source.hardware for source in sources if source.hardware}
    if not first or not second or (kind == "latency" and len(timed) > 1):
        return None
    ratio = max(first, second) / min(first, second)
    noise = _TIMING_NOISE if kind == "latency" and timed else 1
    return Price(kind=kind, lower=pair.favoured_by(first - second), ratio=ratio, clear=ratio > noise)


say = declare(
    "sentences/gaps.j2",
    speed_compared=Kind("recommendation.price", "declared", "mixed", "timed", ratio=float),
    speed_not_compared=Kind("recommendation.price", "other_hardware", "unknown"),
    cost_compared=Kind("recommendation.price", ratio=float),
)


def claims(price: Prices, models: Mapping[str, ModelScores], pair: Sequence[str] | None) -> Iterator[Claim]:
    if pair is None:
        return
    sources = [models[name].source for name in pair]
    if speed := price.latency:
        timed = [source.latency_measured_on for source in sources if source.latency_measured_on]
        how = ("declared", "mixed", "timed")[len(timed)]
        yield say("speed_compared", how, model=speed.lower, names=list(dict.fromkeys(timed)), ratio=speed.ratio)
    else:
        yield say("speed_not_compared", "other_hardware" if all(source.latency_ms for source in sources) else "unknown")
    if cost := price.cost:
        yield say("cost_compared", model=cost.lower, ratio=cost.ratio)
