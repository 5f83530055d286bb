"""Charts of confidence."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reportgen.diagnostics.pair.calibration import Calibration
from reportgen.diagnostics.pair.operating import Operating
from reportgen.render.charts.canvas import (
    COLOURS,
    LINES,
    MARKERS,
    MUTED,
    PERCENT,
    TEXT_COLOURS,
    canvas,
    name_axes,
    name_models,
    panel,
    write,
)
from reportgen.render.text import clipped

# A bin with fewer rows says nothing about accuracy, though its rows are still counted below the curve.
_MIN_ROWS = 5


def reliability(
    calibration: Calibration, titles: Sequence[str], labels: dict[str, str], names: Sequence[str] = ()
) -> Figure:
    figure, models = canvas(194), {name: calibration.models[name] for name in names or calibration.models}
    stages = [[model.bins_before for model in models.values()], [model.bins_after for model in models.values()]]
    stages = [stage for stage in stages if any(stage)]
    most = max(bin_.rows for stage in stages for bins in stage for bin_ in bins)
    tick = MaxNLocator(2, steps=[1, 2, 5, 10]).tick_values(0, most)[1]
    name_models(figure, list(models), 42 if len(stages) > 1 else 150, 188)
    for left, title, stage in zip((42, 282) if len(stages) > 1 else (150,), titles, stages, strict=False):
        curve, counts = panel(figure, left, 62, 188, 102, title), panel(figure, left, 30, 188, 25)
        curve.plot([0, 1], [0, 1], color=MUTED, linewidth=0.6)
        for index, bins in enumerate(stage):
            shown = np.array([(bin_.confidence, bin_.accuracy) for bin_ in bins if bin_.rows >= _MIN_ROWS])
            curve.plot(
                *shown.reshape(-1, 2).T,
                marker=MARKERS[index],
                linestyle=LINES[index],
                color=COLOURS[index],
                clip_on=False,
            )
            places = [bin_.low + (0.3 + 0.4 * index) * (bin_.high - bin_.low) for bin_ in bins]
            counts.vlines(places, 0, [bin_.rows for bin_ in bins], color=COLOURS[index], linewidth=4.6)
        curve.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[0, 0.5, 1])
        counts.set(xlim=(0, 1), ylim=(0, 1.1 * max(most, tick)), xticks=[0, 0.25, 0.5, 0.75, 1], yticks=[tick])
        curve.yaxis.set_major_formatter(PERCENT)
        counts.xaxis.set_major_formatter(PERCENT)
        counts.set_yticklabels([f"{tick:,g}" if tick < 10_000 else f"{tick / 1000:g}k"])
        name_axes(curve, y=labels["accuracy"])
        name_axes(counts, labels["confidence"], labels["rows"])
    return figure


def risk_coverage(calibration: Calibration, labels: dict[str, str], names: Sequence[str] = ()) -> Figure:
    names = list(names or calibration.models)
    figure = canvas(124)
    axes = panel(figure, 42, 30, 424, 78)
    for index, figures in enumerate(calibration.models[name] for name in names):
        if figures.gate:
            marker = MARKERS[index] if len(figures.gate.risk) < 10 else None
            axes.plot(
                figures.gate.coverage, figures.gate.risk, color=COLOURS[index], linestyle=LINES[index], marker=marker
            )
    name_models(figure, names, 42, 116)
    axes.set(xlim=(0, 1), ylim=(0, max(axes.get_ylim()[1] * 1.1, 0.05)), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    name_axes(axes, labels["coverage"], labels["risk"])
    return figure


def precision_recall(operating: Operating, labels: dict[str, str]) -> Figure:
    """Each model's curve, with a hollow point at its present threshold and a filled one at its best threshold."""
    figure = canvas(150)
    axes = panel(figure, 42, 30, 320, 114)
    for index, (name, analysis) in enumerate(operating.models.items()):
        axes.step(
            [0, *analysis.recall],
            [analysis.precision[0], *analysis.precision],
            color=COLOURS[index],
            linestyle=LINES[index],
        )
        for point, face in ((analysis.as_it_is, "white"), (analysis.tuned, COLOURS[index])):
            if point and point.precision is not None:
                style: dict = {"color": COLOURS[index], "markerfacecolor": face, "markersize": 6, "markeredgewidth": 1}
                axes.plot([point.recall], [point.precision], MARKERS[index], clip_on=False, zorder=3, **style)
        write(figure, 376, 134 - 12 * index, clipped(name, 22), color=TEXT_COLOURS[index], weight=600)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1], yticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    name_axes(axes, labels["recall"], labels["precision"])
    return figure
