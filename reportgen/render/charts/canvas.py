"""What all charts share: the style and the two models' looks."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from reportgen.locations import ASSETS
from reportgen.render.text import clipped

# Every size here is in points. This is the width of the page's text.
WIDTH = 480
INK, MUTED, FAINT = "#1d2329", "#5b6670", "#d5dade"
# They differ in hue, lightness, marker and line, so they survive greyscale and colour blindness.
COLOURS, TEXT_COLOURS = ("#17558f", "#e08a1e"), ("#17558f", "#a35c00")
MARKERS = ("o", "s")
LINES: tuple[Any, Any] = ("-", (0, (4, 1.5)))
PERCENT = FuncFormatter(lambda value, _: f"{value:.0%}")
FINE_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_style()), warnings.catch_warnings():
        # Text stays text in the SVG, so a glyph that our font lacks comes from the reader's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def canvas(height: float) -> Figure:
    return Figure(figsize=(WIDTH / 72, height / 72), dpi=72)


def panel(figure: Figure, left: float, bottom: float, width: float, height: float, title: str = "") -> Axes:
    """Placed in points. A layout engine would double the time that a chart takes."""
    total = figure.get_figheight() * 72
    axes = figure.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if title:
        write(figure, left, bottom + height + 7, clipped(title, int(width / 4.3)), weight=600)
    return axes


def write(figure: Figure, x: float, y: float, text: str, **style: object) -> None:
    figure.text(x / WIDTH, y / (figure.get_figheight() * 72), text, **style)  # type: ignore[arg-type]


def name_axes(axes: Axes, x: str = "", y: str = "") -> None:
    """Fixed places for the labels spare measuring every tick."""
    figure, box = axes.get_figure(root=True), axes.get_position()
    assert figure is not None
    left, bottom, width, height = box.bounds * figure.get_size_inches()[[0, 1, 0, 1]] * 72
    write(figure, left + width / 2, bottom - 25, clipped(x, int(width / 3.8)), ha="center", color=MUTED)
    write(figure, left - 31, bottom + height / 2, y, ha="center", va="center", rotation=90, color=MUTED)


def name_models(figure: Figure, names: Sequence[str], x: float, y: float) -> None:
    """In a row outside the panels, where it can cover no curve."""
    for index, name in enumerate(clipped(name, 26) for name in names):
        line = np.array([[x, x + 7, x + 14], [y] * 3]) / (figure.get_size_inches()[:, None] * 72)
        figure.add_artist(
            Line2D(*line, color=COLOURS[index], linestyle=LINES[index], marker=MARKERS[index], markevery=[1])
        )
        write(figure, x + 18, y, name, color=TEXT_COLOURS[index], va="center", weight=600)
        x += 32 + 4.6 * sum(1 + (east_asian_width(letter) == "W") for letter in name)


@cache
def _style() -> dict:
    for style in ("Regular", "Semibold"):
        font_manager.fontManager.addfont(ASSETS / "fonts" / f"SourceSans3-{style}.ttf")
    ours = matplotlib.rc_params_from_file(ASSETS / "charts.mplstyle", use_default_template=False)
    return {key: value for key, value in {**matplotlib.rcParamsDefault, **ours}.items() if key != "backend"}
