"""Charts of all the models."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from reportgen.diagnostics.field.frontier import Frontier
from reportgen.diagnostics.field.ranking import RankedModel
from reportgen.render.charts.canvas import COLOURS, INK, MUTED, canvas, name_axes, panel, write
from reportgen.render.numbers import figure as short
from reportgen.render.text import clipped

# The height of a row.
_ROW = 11.5
# Values that span more than this factor get a logarithmic axis.
_WIDE = 8


def behind(ranking: Sequence[RankedModel], label: str) -> Figure:
    """How far each model is behind the first, with its interval."""
    places = [ranking[0], *(ranked for ranked in ranking[1:] if ranked.behind_ci)]
    height = (len(places) + 0.5) * _ROW
    figure = canvas(height + 36)
    axes = panel(figure, 150, 30, 320, height)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    for index, place in enumerate(places):
        colour = COLOURS[0] if place.contender else MUTED
        write(figure, 0, 30 + height - (index + 0.75) * _ROW, f"{index + 1}  {clipped(place.model, 34)}", va="center")
        axes.plot([-end for end in place.behind_ci or (0, 0)], [index, index], color=colour, linewidth=0.9)
        axes.plot(
            [-(place.behind or 0)], [index], "o", color=colour, markerfacecolor=colour if place.contender else "white"
        )
    axes.set(ylim=(len(places) - 0.25, -0.75), yticks=[])
    axes.spines.left.set_visible(False)
    name_axes(axes, label)
    return figure


def frontier(choices: Frontier, ranking: Sequence[RankedModel], labels: dict[str, str]) -> Figure:
    """Each point has its model's rank, and those on the frontier are named beside the chart."""
    figure, rank = canvas(176), {ranked.model: index + 1 for index, ranked in enumerate(ranking)}
    axes = panel(figure, 42, 30, 300, 140)
    best = [offer for offer in choices.offers if not offer.dominated_by]
    steps = [(offer.value, offer.score) for offer in best] + [(choices.offers[-1].value, best[-1].score)]
    axes.step(*zip(*steps, strict=True), where="post", color=COLOURS[0], linewidth=0.9)
    for offer in sorted(choices.offers, key=lambda point: not point.dominated_by):
        face, ink = ("white", INK) if offer.dominated_by else (COLOURS[0], "white")
        edge = MUTED if offer.dominated_by else face
        axes.plot(
            [offer.value], [offer.score], "o", color=face, markersize=10, markeredgecolor=edge, markeredgewidth=0.6
        )
        axes.text(
            offer.value, offer.score, str(rank[offer.model]), color=ink, size=6.5, ha="center", va="center_baseline"
        )
    step = min(_ROW, 150 / len(best))
    for index, offer in enumerate(reversed(best)):
        write(figure, 354, 164 - index * step, f"{rank[offer.model]}  {clipped(offer.model, 26)}", color=COLOURS[0])
    if choices.offers[-1].value > _WIDE * choices.offers[0].value:
        axes.set_xscale("log")
        is_vast = choices.offers[-1].value > 300 * choices.offers[0].value
        axes.xaxis.set(major_locator=LogLocator(subs=(1,) if is_vast else (1, 2, 5)), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axes.margins(0.06, 0.1)
    name_axes(axes, labels["value"], labels["score"])
    return figure
