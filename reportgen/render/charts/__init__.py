"""Charts as inline SVG. They only draw: the numbers come from the memo and the words from the templates."""

from typing import Any

from reportgen.render.charts import calibration, canvas, classes, gaps, models
from reportgen.render.charts.svg import to_svg

_KINDS = {
    chart.__name__: chart
    for chart in (
        gaps.forest,
        gaps.levels,
        gaps.intervals,
        gaps.accuracies,
        models.behind,
        models.frontier,
        gaps.bootstrap,
        gaps.runs,
        calibration.reliability,
        calibration.risk_coverage,
        calibration.precision_recall,
        classes.tier_bars,
        classes.class_sizes,
        classes.signature,
        classes.learning_curve,
    )
}


def draw(kind: str, name: str, alt: str, **arguments: Any) -> str:
    with canvas.styled():
        return to_svg(_KINDS[kind](**arguments), name, alt)


def warm_up() -> None:
    """Load the style, the fonts and the SVG backend, which the first chart would otherwise wait for."""
    with canvas.styled():
        figure = canvas.canvas(100)
        canvas.panel(figure, 10, 10, 50, 50, "title")
        to_svg(figure, "", "")
