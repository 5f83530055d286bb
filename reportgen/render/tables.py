"""The memo's numbers as plain tables: behind each chart in the HTML, and as CSV files."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

from reportgen.memo import MemoData

Row = dict[str, Any]


def all_tables(memo: MemoData) -> dict[str, list[Row]]:
    makers = (
        models,
        ranking,
        frontier,
        slices,
        reliability,
        risk_coverage,
        tiers,
        classes,
        class_sizes,
        bootstrap,
        runs,
        signature,
        learning_curve,
        precision_recall,
        remedies,
    )
    return {make.__name__: rows for make in makers if (rows := list(make(memo)))}


def headline_figures(memo: MemoData) -> dict[str, float]:
    figures: dict[str, float | None] = {"rows": memo.data.rows}
    if recommendation := memo.recommendation:
        low, high = recommendation.lead_ci or (None, None)
        figures |= {"proven": recommendation.basis == "proven", "held": bool(recommendation.hold)}
        figures |= {"lead": recommendation.lead, "lead_low": low, "lead_high": high}
    if memo.remedies:
        figures["policy_gain"] = memo.remedies.gap
    if memo.check:
        figures["check_passed"] = memo.check.passed
    places = {
        entry.model: {"score": entry.score, "rank": index + 1, "contender": entry.contender}
        for index, entry in enumerate(memo.ranking)
    }
    tracked = _for_trackers(list(memo.models))
    for name, scores in memo.models.items():
        of_model = scores.model_dump(include={"accuracy", "macro_f1", "balanced_accuracy"}) | places.get(name, {})
        of_model |= {
            "recommended": recommendation and recommendation.model == name,
            "latency_ms": scores.source.latency_ms,
        }
        of_model["ece"] = memo.calibration and memo.calibration.models[name].ece
        figures |= {f"{tracked[name]}/{key}": value for key, value in of_model.items()}
    return {key: float(value) for key, value in figures.items() if value is not None}


def _for_trackers(names: Sequence[str]) -> dict[str, str]:
    """Map each name to a unique one that MLflow accepts: letters, digits, spaces and `_-./`, and no odd path.

    >>> list(_for_trackers(["org/bert v1.2", "svm (C=1)", "a+b", "a_b"]).values())
    ['org/bert v1.2', 'svm _C_1_', 'a_b 2', 'a_b']
    """
    tracked = {
        name: "/".join(
            part if part.strip(".") and not part.startswith("..") else "_"
            for part in re.sub(r"[^\w ./-]", "_", name).split("/")
        )
        for name in names
    }
    taken = {name for name in names if tracked[name] == name}
    for name in (name for name in names if name not in taken):
        numbered = (f"{tracked[name]} {copy}" for copy in count(2))
        tracked[name] = next(candidate for candidate in chain([tracked[name]], numbered) if candidate not in taken)
        taken.add(tracked[name])
    return tracked


def models(memo: MemoData) -> Iterator[Row]:
    for name, scores in memo.models.items():
        row = {"model": name, "accuracy": scores.accuracy, "macro F1": scores.macro_f1}
        if calibration := memo.calibration and memo.calibration.models[name]:
            row |= {
                "ECE": calibration.ece,
                "T": calibration.temperature,
                "ECE before": calibration.ece_before,
                "ECE after": calibration.ece_after,
            }
        yield row | {"latency ms": scores.source.latency_ms, "health": memo.health[name].signature}


def ranking(memo: MemoData) -> Iterator[Row]:
    for entry in memo.ranking:
        row = {"model": entry.model, "score": entry.score, "contender": "yes" if entry.contender else "no"}
        yield row | _with_ends("behind the first", entry.behind, entry.behind_ci)


def frontier(memo: MemoData) -> Iterator[Row]:
    for tradeoff in memo.frontiers:
        for offer in tradeoff.offers:
            yield {"measure": tradeoff.measure, **{key.replace("_", " "): value for key, value in offer}}


def slices(memo: MemoData) -> Iterator[Row]:
    for axis, result in memo.slices.axes.items() if memo.slices else ():
        for name, scores in result.slices.items():
            yield {
                "axis": axis,
                "verdict": result.verdict,
                "slice": name,
                "rows": scores.n,
                **_per_model("macro F1", scores.macro_f1),
                **(_with_ends("macro F1 gap", scores.gap, scores.ci) if memo.pair else {}),
                **(_with_ends("accuracy gap", scores.accuracy_gap, scores.accuracy_ci) if memo.pair else {}),
                **(_per_model("accuracy", scores.accuracy) if len(memo.models) != 2 else {}),
            }


def reliability(memo: MemoData) -> Iterator[Row]:
    for name, calibration in memo.calibration.models.items() if memo.calibration else ():
        for stage, bins in (("before", calibration.bins_before), ("after", calibration.bins_after)):
            yield from ({"model": name, "rescaling": stage, **dict(confidence_bin)} for confidence_bin in bins)


def risk_coverage(memo: MemoData) -> Iterator[Row]:
    for name, calibration in memo.calibration.models.items() if memo.calibration else ():
        for coverage, risk in (
            zip(calibration.gate.coverage, calibration.gate.risk, strict=True) if calibration.gate else ()
        ):
            yield {"model": name, "share passed": coverage, "share wrong": risk}


def tiers(memo: MemoData) -> Iterator[Row]:
    for name, confusion in memo.confusion.models.items() if memo.confusion else ():
        for errors, landing in (("tail", confusion.tail_landing), ("all", confusion.all_landing)):
            for tier, share in landing.shares.items() if landing else ():
                assert landing is not None
                yield {"model": name, "errors": errors, "land in": tier, **_with_ends("share", share, landing.ci[tier])}


def classes(memo: MemoData) -> Iterator[Row]:
    for label in memo.confusion.classes if memo.confusion else ():
        row = {"class": label.name, "tier": label.tier, "training rows": label.training_rows, "rows": label.rows}
        yield row | _per_model("F1", label.f1)


def class_sizes(memo: MemoData) -> Iterator[Row]:
    for band, size in memo.noise_floor.class_sizes.items() if memo.noise_floor else ():
        yield {"rows in the class": band, "classes": size}


def bootstrap(memo: MemoData) -> Iterator[Row]:
    resampled = memo.noise_floor and memo.noise_floor.bootstrap
    for name, draws in (*resampled.models.items(), ("gap", resampled)) if resampled else ():
        edges = draws.histogram.edges
        for low, high, size in zip(edges, edges[1:], draws.histogram.counts, strict=False):
            yield {"score of": name, "from": low, "to": high, "resamples": size}


def runs(memo: MemoData) -> Iterator[Row]:
    recipes = memo.noise_floor and memo.noise_floor.recipes
    for name, recipe in recipes.models.items() if recipes else ():
        yield from ({"model": name, "score": score} for score in recipe.scores)


def signature(memo: MemoData) -> Iterator[Row]:
    for name, health in memo.health.items():
        for point in health.points:
            yield {"model": name, "true class": point.true, "commonest answer": point.predicted, "rows": point.rows}


def learning_curve(memo: MemoData) -> Iterator[Row]:
    for point in memo.baseline.curve if memo.baseline else ():
        yield {
            "training rows": point.rows,
            "held out": point.held_out,
            "spread": point.spread,
            "on training": point.training,
        }


def precision_recall(memo: MemoData) -> Iterator[Row]:
    for name, curve in memo.operating.models.items() if memo.operating else ():
        for recall, precision in zip(curve.recall, curve.precision, strict=True):
            yield {"model": name, "recall": recall, "precision": precision}


def remedies(memo: MemoData) -> Iterator[Row]:
    for trial in memo.remedies.tried if memo.remedies else ():
        marks = {key: "yes" if getattr(trial, key) else "no" for key in ("cascade", "tuned", "chosen")}
        yield {"averaged with": ", ".join(trial.averaged), **marks, "score": trial.score, "accuracy": trial.accuracy}


def _per_model(quantity: str, values: dict[str, Any]) -> Row:
    return {f"{quantity} of {name}": value for name, value in values.items()}


def _with_ends(name: str, value: float | None, ci: tuple[float, float] | None) -> Row:
    low, high = ci or (None, None)
    return {name: value, f"{name}, low": low, f"{name}, high": high}
