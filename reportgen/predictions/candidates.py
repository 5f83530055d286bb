"""Open the models that a spec names, whatever their kinds, and get their predictions for some rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import xxhash

from reportgen.dataset.classes import IGNORE_INDEX, Vocabulary, is_sign, signs_among_classes
from reportgen.dataset.labels import read_labels, read_merge
from reportgen.dataset.multilabel import require_one_label
from reportgen.dataset.rows import Labelled, Rows
from reportgen.evidence import Model
from reportgen.predictions.kinds import kinds
from reportgen.predictions.outputs import name_outputs
from reportgen.predictions.predictor import Predictor, Request
from reportgen.spec import ModelSpec, Spec
from reportgen.tables.names import class_number, label_key


def needs_text(spec: Spec, models: Mapping[str, ModelSpec]) -> bool:
    return spec.data.text != ("text",) or any(kinds()[model.kind].needs_text(model) for model in models.values())


def open_predictors(
    spec: Spec, models: Mapping[str, ModelSpec], evaluation: Labelled
) -> tuple[list[Predictor], Vocabulary]:
    """Open every run of every model, in the spec's order, and work out the classes that they share."""
    data, counts = spec.data, evaluation.label_counts
    shared = (read_labels(spec.labels, data.encoding, counts) if spec.labels else None) or evaluation.stored_classes
    seen = [label for label in counts if class_number(label) != IGNORE_INDEX]
    seen = [label for label in seen if not is_sign(label) or label_key(label) in signs_among_classes(seen, ())]
    # Beside 0 and 1, -1 is more often no label than a third class.
    seen = [label for label in seen if class_number(label) != -1 or len(seen) == 2]
    declared = {
        name: read_labels(model.labels, data.encoding, counts) for name, model in models.items() if model.labels
    }
    expected = {name: declared.get(name) or shared or seen for name in models}

    def opened(*, runs_here: bool) -> Iterator[Predictor]:
        for key, kind in kinds().items():
            named = {name: model for name, model in models.items() if model.kind == key}
            if named and kind.runs_here == runs_here:
                yield from kind.open(Request(spec, named, evaluation.table, expected))

    runs, merge = list(opened(runs_here=True)), read_merge(data.merge, data.encoding)
    # Files of predictions are read against the labels, so a fault in those is named first.
    lists = [shared, merge.entries, *declared.values(), *(run.outputs.stored for run in runs)]
    require_one_label(counts, [name for group in lists for name in group or ()], evaluation.table.name)
    runs = sorted([*runs, *opened(runs_here=False)], key=lambda run: list(models).index(run.name))
    outputs = [replace(run.outputs, declared=declared.get(run.name)) for run in runs]
    names, vocabulary = name_outputs(outputs, shared or None, counts, merge)
    return [replace(run, classes=classes) for run, classes in zip(runs, names, strict=True)], vocabulary


def predict(predictors: Sequence[Predictor], rows: Rows, vocabulary: Vocabulary) -> dict[str, Model]:
    """Return each model's predictions by its name. Its later runs are its `other_runs`."""
    by_name: dict[str, list[Model]] = {run.name: [] for run in predictors}
    # Saved predictions come first, so that a fault in them is found before any model runs.
    for kind in sorted(dict.fromkeys(type(run) for run in predictors), key=lambda kind: kind.runs_here):
        runs = [run for run in predictors if type(run) is kind]
        for run, model in zip(runs, kind.predict(runs, rows, vocabulary), strict=True):
            by_name[run.name].append(_described(model, run))
    return {name: _with_runs(*runs) for name, runs in by_name.items()}


def _described(model: Model, run: Predictor) -> Model:
    facts = run.model.model_dump(include={"cost_per_1k", "measures", "in_production", "properties", "threshold"})
    facts["fingerprint"] = run.fingerprint or _fingerprint_of_output(model)
    if run.model.latency_ms:
        facts |= {"latency_ms": run.model.latency_ms, "latency_measured_on": None, "hardware": None}
    return replace(model, source=model.source.model_copy(update=facts))


def _fingerprint_of_output(model: Model) -> str:
    """Hash the predictions and scores. The scores are rounded, so that the file's format makes no difference."""
    digest = xxhash.xxh3_128(np.ascontiguousarray(model.predicted, "<i8").data)
    for values in (model.confidence, model.ranking):
        if values is not None:
            digest.update(np.ascontiguousarray(values.round(4)).data)
    return digest.hexdigest()


def _with_runs(first: Model, *others: Model) -> Model:
    readings = [reading for run in (first, *others) for reading in run.source.readings]
    return replace(first, other_runs=others, source=first.source.model_copy(update={"readings": readings}))
