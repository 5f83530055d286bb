"""What all charts share: the style, the two models' looks, and export."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from reportgen.locations import BUNDLED
from reportgen.render.text import clipped

WIDTH = 480
INK, MUTED, FAINT = "#1d2329", "#5b6670", "#d5dade"
# They differ in hue, lightness, marker and line, so they survive greyscale and colour blindness.
COLOURS, TEXT_COLOURS = ("#17558f", "#e08a1e"), ("#17558f", "#a35c00")
MARKERS, LINES = ("o", "s"), ("-", (0, (4, 1.5)))
PERCENT = FuncFormatter(lambda value, _: f"{value:.0%}")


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


def name_models(axes: Axes, names: list[str], x: float = 0.04) -> None:
    for at, name in enumerate(names):
        y = 0.94 - 11 * at / axes.bbox.height
        axes.plot([x], [y], marker=MARKERS[at], color=COLOURS[at], transform=axes.transAxes)
        axes.text(
            x + 0.03,
            y,
            clipped(name, 26),
            color=TEXT_COLOURS[at],
            va="center",
            weight=600,
            transform=axes.transAxes,
        )


def to_svg(figure: Figure, name: str, alt: str) -> str:
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = buffer.getvalue()
    start = svg.index("<svg")
    end = svg.index(">", start)
    # Inside a page, the style sheet would apply to everything and the groups' ids would repeat.
    body = re.sub(r"<style.*?</style>|<!--.*?-->", "", svg[end + 1 :], flags=re.S)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<[^>]+>", lambda tag: re.sub(r"(\.\d\d)\d+(?=[ \"\n)])", r"\1", " ".join(tag[0].split())), body)
    body = re.sub(r">\s+<", "><", body).replace(
        "font-family: 'Source Sans 3'", "font-family: 'Source Sans 3', sans-serif"
    )
    return f'{svg[start:end]} role="img" stroke-linejoin="round"><title>{escape(alt)}</title>{body.strip()}'


@cache
def _style() -> dict:
    for style in ("Regular", "Semibold"):
        font_manager.fontManager.addfont(BUNDLED / "assets" / "fonts" / f"SourceSans3-{style}.ttf")
    ours = matplotlib.rc_params_from_file(BUNDLED / "assets" / "charts.mplstyle", use_default_template=False)
    return {key: value for key, value in {**matplotlib.rcParamsDefault, **ours}.items() if key != "backend"}
