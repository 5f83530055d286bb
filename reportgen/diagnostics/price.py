"""Which model is faster, and which is cheaper?"""

from typing import Literal

from reportgen.evidence import Evidence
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


def diagnose(evidence: Evidence) -> Prices:
    cost, latency = compare_price(evidence, "cost"), compare_price(evidence, "latency")
    return Prices(
        cost=cost,
        latency=latency,
        notable=next((each for each in (cost, latency) if each and each.clear), None),
    )


def compare_price(evidence: Evidence, kind: Literal["cost", "latency"]) -> Price | None:
    """None where a figure is missing, or where the two were timed under different conditions."""
    sources = [model.source for model in evidence.models]
    first, second = (source.cost_per_1k if kind == "cost" else source.latency_ms for source in sources)
    timed = {source.latency_measured_on.rsplit(", ", 1)[0] for source in sources if source.latency_measured_on}
    if not first or not second or (kind == "latency" and len(timed) > 1):
        return None
    ratio = max(first, second) / min(first, second)
    noise = _TIMING_NOISE if kind == "latency" and timed else 1
    return Price(kind=kind, lower=evidence.names[int(second < first)], ratio=ratio, clear=ratio > noise)
