"""Charts of all the models."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from reportgen.diagnostics.field.frontier import Frontier
from reportgen.diagnostics.field.ranking import RankedModel
from reportgen.render.charts.canvas import COLOURS, INK, MUTED, canvas, name_axes, panel, write
from reportgen.render.numbers import figure as short
from reportgen.render.text import clipped

_ROW = 11.5
# Values that span more than this factor get a logarithmic axis.
_WIDE = 8


def behind(ranking: Sequence[RankedModel], label: str) -> Figure:
    """How far each model is behind the first, with its interval."""
    places = [ranking[0], *(each for each in ranking[1:] if each.behind_ci)]
    height = (len(places) + 0.5) * _ROW
    figure = canvas(height + 36)
    axes = panel(figure, 150, 30, 320, height)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    for at, each in enumerate(places):
        colour = COLOURS[0] if each.contender else MUTED
        write(figure, 0, 30 + height - (at + 0.75) * _ROW, f"{at + 1}  {clipped(each.model, 34)}", va="center")
        axes.plot([-end for end in each.behind_ci or (0, 0)], [at, at], color=colour, linewidth=0.9)
        axes.plot([-(each.behind or 0)], [at], "o", color=colour, markerfacecolor=colour if each.contender else "white")
    axes.set(ylim=(len(places) - 0.25, -0.75), yticks=[])
    axes.spines.left.set_visible(False)
    name_axes(axes, label)
    return figure


def frontier(found: Frontier, ranking: Sequence[RankedModel], labels: dict[str, str]) -> Figure:
    """Each point has its model's rank, and those on the frontier are named beside the chart."""
    figure, rank = canvas(176), {each.model: at + 1 for at, each in enumerate(ranking)}
    axes = panel(figure, 42, 30, 300, 140)
    best = [each for each in found.offers if not each.dominated_by]
    steps = [(each.value, each.score) for each in best] + [(found.offers[-1].value, best[-1].score)]
    axes.step(*zip(*steps, strict=True), where="post", color=COLOURS[0], linewidth=0.9)
    for each in sorted(found.offers, key=lambda each: not each.dominated_by):
        face, ink = ("white", INK) if each.dominated_by else (COLOURS[0], "white")
        edge = MUTED if each.dominated_by else face
        axes.plot([each.value], [each.score], "o", color=face, markersize=10, markeredgecolor=edge, markeredgewidth=0.6)
        axes.text(each.value, each.score, str(rank[each.model]), color=ink, size=6.5, ha="center", va="center_baseline")
    step = min(_ROW, 150 / len(best))
    for at, each in enumerate(reversed(best)):
        write(figure, 354, 164 - at * step, f"{rank[each.model]}  {clipped(each.model, 26)}", color=COLOURS[0])
    if found.offers[-1].value > _WIDE * found.offers[0].value:
        axes.set_xscale("log")
        is_vast = found.offers[-1].value > 300 * found.offers[0].value
        axes.xaxis.set(major_locator=LogLocator(subs=(1,) if is_vast else (1, 2, 5)), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axes.margins(0.06, 0.1)
    name_axes(axes, labels["value"], labels["score"])
    return figure
