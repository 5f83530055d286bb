"""Charts about classes, and the baseline's learning curve."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reportgen.diagnostics.model.health import Health
from reportgen.diagnostics.pair.confusion import Confusion
from reportgen.evidence.models import CurvePoint
from reportgen.render.charts.canvas import COLOURS, INK, MARKERS, MUTED, PERCENT, canvas, name_axes, panel, write
from reportgen.render.numbers import count


def tier_bars(confusion: Confusion, shown: Sequence[str], labels: dict[str, str], names: Sequence[str] = ()) -> Figure:
    figure = canvas(108)
    for index, name in enumerate(names or confusion.models):
        if name not in shown:
            continue
        confused = confusion.models[name]
        axes = panel(figure, 34 + 240 * index if len(shown) > 1 else 150, 30, 194, 60, name)
        if confused.tail_landing and confused.all_landing and confused.tail_errors:
            places, shares = range(len(confused.tail_errors)), confused.tail_landing.shares
            axes.barh(places, list(shares.values()), height=0.62, color=COLOURS[index])
            axes.hlines(places, *zip(*confused.tail_landing.ci.values(), strict=True), color=INK, linewidth=0.8)
            axes.plot(
                list(confused.all_landing.shares.values()),
                places,
                "D",
                color="white",
                markeredgecolor=INK,
                markeredgewidth=0.7,
            )
            for place, (tier, errors) in zip(places, confused.tail_errors.items(), strict=True):
                axes.text(
                    max(confused.tail_landing.ci[tier][1], confused.all_landing.shares[tier]) + 0.03,
                    place,
                    labels["count"].format(count(errors)),
                    va="center",
                )
        axes.set(
            xlim=(0, 1.25),
            ylim=(2.6, -0.6),
            xticks=[0, 0.5, 1],
            yticks=range(3),
            yticklabels=list(confusion.tiers or ()),
        )
        axes.xaxis.set_major_formatter(PERCENT)
        axes.tick_params(axis="y", length=0)
        name_axes(axes, labels["share"])
    return figure


def class_sizes(sizes: dict[str, int], rare_bands: int, labels: dict[str, str]) -> Figure:
    figure = canvas(92)
    axes = panel(figure, 6, 30, 466, 56)
    colours = [INK if index < rare_bands else "#aab3bb" for index in range(len(sizes))]
    bars = axes.bar(range(len(sizes)), list(sizes.values()), width=0.7, color=colours)
    axes.bar_label(bars, [count(size) for size in sizes.values()], padding=1.5)
    axes.set(xticks=range(len(sizes)), xticklabels=[band.replace("-", "–") for band in sizes], yticks=[])
    axes.set_ylim(0, 1.25 * max(sizes.values()))
    axes.spines.left.set_visible(False)
    name_axes(axes, labels["size"])
    return figure


def signature(health: Health, index: int, labels: dict[str, str]) -> Figure:
    figure = canvas(178)
    axes = panel(figure, 140, 30, 200, 140)
    last = health.outputs - 1
    axes.plot([0, last], [0, last], color=MUTED, linewidth=0.6)
    write(figure, 342, 163, labels["sound"], color=MUTED)
    size = 5 if last < 20 else 2.6 if last < 200 else 1.2
    true, predicted = ([getattr(point, side) for point in health.points] for side in ("true", "predicted"))
    axes.plot(true, predicted, MARKERS[index], color=COLOURS[index], markersize=size)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, integer=True))
    name_axes(axes, labels["true"], labels["predicted"])
    return figure


def learning_curve(curve: Sequence[CurvePoint], labels: dict[str, str]) -> Figure:
    figure = canvas(112)
    axes = panel(figure, 42, 30, 330, 76)
    rows, held_out, training = ([getattr(point, key) for point in curve] for key in ("rows", "held_out", "training"))
    axes.errorbar(rows, held_out, [point.spread for point in curve], color=INK, marker="o", linewidth=1)
    axes.plot(rows, training, color=MUTED, marker="s", linestyle=(0, (4, 1.5)))
    close = training[-1] - held_out[-1] < 0.15 * (max(training) - min(held_out))
    for values, label, colour, side in ((held_out, "held_out", INK, "top"), (training, "training", MUTED, "bottom")):
        axes.annotate(
            labels[label],
            (rows[-1], values[-1]),
            (8, 0),
            textcoords="offset points",
            color=colour,
            va=side if close else "center",
        )
    axes.set(xticks=rows, xticklabels=[count(size) for size in rows])
    name_axes(axes, labels["rows"], labels["score"])
    return figure
