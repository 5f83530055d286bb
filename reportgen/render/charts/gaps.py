"""Charts of gaps and their noise."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from reportgen.diagnostics.pair.noise_floor import NoiseFloor
from reportgen.diagnostics.pair.retraining import RetrainingGap
from reportgen.diagnostics.pair.slices import Slice
from reportgen.record import Histogram, Interval
from reportgen.render.charts.canvas import (
    COLOURS,
    FAINT,
    FINE_PERCENT,
    INK,
    LINES,
    MARKERS,
    MUTED,
    TEXT_COLOURS,
    canvas,
    name_axes,
    name_models,
    panel,
    write,
)
from reportgen.render.text import clipped

# The height of a row, and the left and right edges of the plot.
_ROW, _LEFT, _RIGHT = 10.5, 150, 468
# Each with its label, value and interval, and the place in the pair of the model that it is about.
Rows = Sequence[tuple[str, float, Interval, int | None]]
# Each axis's title and its labelled slices.
Groups = Sequence[tuple[str, Sequence[tuple[str, Slice]]]]


def forest(groups: Groups, names: list[str], titles: dict[str, str], ahead: Sequence[str]) -> Figure:
    """`titles` gives the two panels, by metric and in order."""
    figure, rows, tops, bottom = _labelled_slices(groups)
    height = bottom * _ROW
    gaps = {
        "macro_f1": [(place, part.gap, part.ci) for place, part in rows],
        "accuracy": [(place, part.accuracy_gap, part.accuracy_ci) for place, part in rows],
    }
    for left, (metric, title) in zip((198, 344), titles.items(), strict=True):
        axes = panel(figure, left, 32, 130, height, title)
        known = np.array([(place, gap, *ci) for place, gap, ci in gaps[metric] if ci]).reshape(-1, 4)
        half_width = 1.08 * np.abs(known[:, 1:]).max(initial=0.005)
        axes.axvline(0, color=MUTED, linewidth=0.6)
        axes.hlines(np.array(tops[1:]) - 0.8, -half_width, half_width, color=FAINT, linewidth=0.5)
        axes.hlines(known[:, 0], known[:, 2], known[:, 3], color=INK, linewidth=0.9)
        axes.plot(known[:, 1], known[:, 0], "o", color=INK)
        axes.set(xlim=(-half_width, half_width), ylim=(bottom, 0), yticks=[])
        axes.spines.left.set_visible(False)
        for index, (x, align) in enumerate(((left, "left"), (left + 130, "right"))):
            write(
                figure,
                x,
                6,
                ahead[index].format(clipped(names[index], 15)),
                color=TEXT_COLOURS[index],
                ha=align,
                size=7.5,
            )
    return figure


def levels(groups: Groups, model: str, overall: float, title: str) -> Figure:
    """One model's accuracy on each slice, beside a line at its `overall` accuracy."""
    figure, rows, tops, bottom = _labelled_slices(groups)
    axes = panel(figure, 198, 32, 270, bottom * _ROW, title)
    known = np.array(
        [(place, part.accuracy[model], *part.own_ci) for place, part in rows if part.own_ci and part.tested]
    )
    axes.axvline(overall, color=MUTED, linewidth=0.6)
    for top in tops[1:]:
        axes.axhline(top - 0.8, color=FAINT, linewidth=0.5)
    axes.hlines(known[:, 0], known[:, 2], known[:, 3], color=COLOURS[0], linewidth=0.9)
    axes.plot(known[:, 1], known[:, 0], "o", color=COLOURS[0])
    axes.set(ylim=(bottom, 0), yticks=[])
    axes.xaxis.set_major_formatter(FINE_PERCENT)
    axes.spines.left.set_visible(False)
    return figure


def intervals(rows: Rows, margin: float, ahead: Sequence[str], title: str, zero: str = "", scale: int = 100) -> Figure:
    """Gaps, times `scale`. `ahead` says what a gap means on the left and on the right, and `zero` what stands at 0."""
    figure, axes = _labelled_intervals(rows, title, scale)
    half_width = 1.1 * scale * max(margin, *(abs(end) for _, _, ci, _ in rows for end in ci), 1e-4)
    axes.axvspan(-scale * margin, scale * margin, color="#e6eaed", linewidth=0, zorder=0)
    axes.axvline(0, color=MUTED, linewidth=0.6, zorder=1)
    axes.set_xlim(-half_width, half_width)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:+g}".replace("-", "−") if value else "0"))
    write(figure, (_LEFT + _RIGHT) / 2, 2, clipped(zero, 34), weight=600, ha="center")
    write(figure, _LEFT, 2, ahead[0], color=MUTED)
    write(figure, _RIGHT, 2, ahead[1], color=MUTED, ha="right")
    return figure


def accuracies(rows: Rows, marks: Sequence[tuple[str, float]], title: str) -> Figure:
    """Shares, beside an upright line at each of `marks`."""
    figure, axes = _labelled_intervals(rows, title)
    low = max(min(*(ci[0] for _, _, ci, _ in rows), *(value for _, value in marks)) - 0.1, 0)
    axes.set_xlim(100 * low, 100)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}%"))
    for label, value in marks:
        axes.axvline(100 * value, color=MUTED, linewidth=0.7, linestyle=LINES[1], zorder=1)
        side = "center" if len(marks) == 1 else "right" if value == min(mark for _, mark in marks) else "left"
        x = min(max(_LEFT + (_RIGHT - _LEFT) * (value - low) / (1 - low), _LEFT), _RIGHT - 30 * (side != "right"))
        write(figure, x, 2, label, color=MUTED, ha=side)
    return figure


def _labelled_intervals(rows: Rows, title: str, scale: int = 100) -> tuple[Figure, Axes]:
    step = 15 if len(rows) < 4 else 12
    height = step * len(rows) + 4
    figure = canvas(height + 40)
    axes = panel(figure, _LEFT, 25, _RIGHT - _LEFT, height)
    write(figure, 0, 30 + height, clipped(title, 100), weight=600, size=9)
    for index, (label, value, ci, model) in enumerate(rows):
        colour, ink = (INK, INK) if model is None else (COLOURS[model], TEXT_COLOURS[model])
        write(
            figure,
            0,
            25 + height - (index + 0.5) * height / len(rows),
            clipped(label, 34),
            va="center",
            size=9,
            color=ink,
        )
        axes.plot(np.multiply(ci, scale), [index, index], color=colour, linewidth=1.5)
        axes.plot([scale * value], [index], MARKERS[model or 0], color=colour, markersize=5.5, clip_on=False)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.spines.left.set_visible(False)
    return figure, axes


def _labelled_slices(groups: Groups) -> tuple[Figure, list[tuple[float, Slice]], list[float], float]:
    """A figure with the labels written; then, in rows from its top, each slice, each axis, and the bottom."""
    rows: list[tuple[float, str, Slice]] = []
    tops, y = [], 0.0
    for _, slices in groups:
        tops.append(y + 1)
        rows += [(y + index + 1, label, part) for index, (label, part) in enumerate(slices)]
        y += len(slices) + 0.6
    height = (y + 0.4) * _ROW
    figure = canvas(height + 50)
    for (title, _), top in zip(groups, tops, strict=True):
        write(figure, 0, 32 + height - top * _ROW, clipped(title, 20), weight=600, va="center")
    for place, label, _ in rows:
        write(figure, 84, 32 + height - place * _ROW, clipped(label, 29), va="center")
    return figure, [(place, part) for place, _, part in rows], tops, y + 0.4


def bootstrap(noise: NoiseFloor, margin: float, titles: Sequence[str], labels: dict[str, str]) -> Figure:
    assert noise.bootstrap and noise.ci and noise.gap is not None
    figure = canvas(140)
    scores, gaps = panel(figure, 6, 30, 212, 92, titles[0]), panel(figure, 244, 30, 228, 92, titles[1])
    for index, resampled in enumerate(noise.bootstrap.models.values()):
        _histogram(
            scores,
            resampled.histogram,
            facecolor=(COLOURS[index], 0.2),
            edgecolor=COLOURS[index],
            linestyle=LINES[index],
        )
    scores.set_ylim(0, 1.25 * max(max(resampled.histogram.counts) for resampled in noise.bootstrap.models.values()))
    name_models(figure, [clipped(name, 16) for name in noise.bootstrap.models], 6, 116)

    top = max(noise.bootstrap.histogram.counts)
    gaps.axvspan(-margin, margin, color="#eef1f3", linewidth=0)
    _histogram(gaps, noise.bootstrap.histogram, facecolor="#aab3bb", edgecolor="none")
    gaps.axvline(0, ymax=0.82, color=MUTED, linewidth=0.6)
    gaps.plot(noise.ci, [1.15 * top] * 2, color=INK, marker="|", markersize=6)
    gaps.plot([noise.gap], [1.15 * top], "o", color=INK, markersize=4.5)
    gaps.set_ylim(0, 1.5 * top)
    gaps.margins(x=0.08)
    low, high = gaps.get_xlim()
    place = np.clip(noise.gap, low + 0.25 * (high - low), high - 0.25 * (high - low))
    gaps.text(place, 1.29 * top, labels["interval"], ha="center")
    for axes, label in ((scores, labels["score"]), (gaps, labels["gap"])):
        axes.set_yticks([])
        axes.spines.left.set_visible(False)
        name_axes(axes, label)
    return figure


def runs(recipes: RetrainingGap, label: str) -> Figure:
    figure = canvas(74)
    axes = panel(figure, 110, 30, 360, 40)
    for index, (name, runs) in enumerate(recipes.models.items()):
        axes.plot(
            runs.scores, [index] * len(runs.scores), MARKERS[index], color=COLOURS[index], markersize=5, alpha=0.8
        )
        write(figure, 0, 60 - 20 * index, clipped(name, 26), color=TEXT_COLOURS[index], weight=600, va="center")
    axes.set(ylim=(1.5, -0.5), yticks=[])
    axes.spines.left.set_visible(False)
    name_axes(axes, label)
    return figure


def _histogram(axes: Axes, histogram: Histogram, **style: object) -> None:
    axes.stairs(histogram.counts, histogram.edges, fill=True, linewidth=0.9, **style)  # type: ignore[arg-type]
    axes.use_sticky_edges = False
