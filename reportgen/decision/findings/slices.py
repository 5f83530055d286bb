"""Findings about slices of the rows."""

from reportgen.decision.findings.declaration import Case, Facts, FindingKind
from reportgen.diagnostics.pair.slices import AxisResult
from reportgen.record import Interval, other_of


@FindingKind(230, severity="condition", step="route_slice", in_headline=True, figures={"loss": float})
def behind_on_slice(case: Case) -> Facts:
    for name, axis in _axes_with_signal(case):
        if losses := _losses(axis, case.model):
            worst = max(losses, key=losses.__getitem__)
            yield {"axis": name, "slice": worst, "loss": losses[worst]}


@FindingKind(360, figures={"difference": float, "ci": Interval})
def ahead_on_slice(case: Case) -> Facts:
    """The gap differs between slices, but the chosen model is behind on none."""
    for name, axis in _axes_with_signal(case):
        if (signal := axis.signal) and not _losses(axis, case.model):
            figures = {"difference": abs(signal.difference), "ci": signal.ci}
            yield figures | {"model": None, "axis": name, "names": [signal.favours, signal.slice]}


@FindingKind(370, severity="risk", figures={"accuracy": float, "elsewhere": float})
def weak_slice(case: Case) -> Facts:
    axes = case.diagnostics.slices.axes if case.diagnostics.slices else {}
    spots = [(name, index, spot) for name, axis in axes.items() for index, spot in enumerate(axis.weak)]
    for name, index, spot in sorted(spots, key=lambda entry: -entry[2].shortfall):
        if spot.model == case.model and axes[name].slices[spot.slice].behind != case.model:
            figures = {"accuracy": spot.accuracy, "elsewhere": spot.accuracy_elsewhere}
            yield figures | {"axis": name, "index": index, "names": [spot.slice]}


@FindingKind(
    380, verdicts=("both_weak", "weak", "gap"), figures={"accuracy": float, "elsewhere": float, "rival": float | None}
)
def discovered(case: Case) -> Facts:
    """A slice that the search found, on which this model does badly."""
    slices, pair = case.diagnostics.slices, case.diagnostics.pair
    for index, part in enumerate(slices.discovered if slices else ()):
        if part.model == case.model or part.both_weak:
            accuracy, elsewhere = part.accuracy[case.model], part.accuracy_elsewhere[case.model]
            yield {
                "verdict": "both_weak" if part.both_weak else part.finding,
                "index": index,
                "risk": accuracy < elsewhere,
                "accuracy": accuracy,
                "elsewhere": elsewhere,
                "rival": part.accuracy[other_of(pair, case.model)] if pair else None,
            }


@FindingKind(390, minor=True, figures={"bound": float})
def no_slice_differs(case: Case) -> Facts:
    slices = case.diagnostics.slices
    if slices and slices.open_difference and case.diagnostics.pair and not _axes_with_signal(case):
        yield {"model": None, "bound": slices.open_difference}


def _axes_with_signal(case: Case) -> list[tuple[str, AxisResult]]:
    """From the smallest p-value up."""
    axes = case.diagnostics.slices.axes if case.diagnostics.slices else {}
    return sorted(((name, axis) for name, axis in axes.items() if axis.signal), key=lambda item: item[1].p or 0)


def _losses(axis: AxisResult, model: str) -> dict[str, float]:
    """The accuracy that the model loses on each slice where it is shown to be behind."""
    return {name: abs(part.accuracy_gap or 0) for name, part in axis.slices.items() if part.behind == model}
