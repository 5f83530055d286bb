"""Fingerprints of everything that could have been tuned after seeing the test rows."""

from typing import Any

import numpy as np
import xxhash

from reportgen.evidence import Evidence, Model
from reportgen.inputs import Inputs
from reportgen.predictions.cache import content_key
from reportgen.spec import Spec
from reportgen.spec.document import Document
from reportgen.spec.inputs import KIND_KEYS

# Every key of the spec counts unless it is listed here. A key either decides nothing, or only says where to find
# something whose content is in the fingerprint.
_COSMETIC = {*Document.model_fields, "quotes", "disagreements", "device", "course"}
_COSMETIC_DATA = {"about", "date", "subset"}
_FINDS = {"labels", "tokenizer"}
_FINDS_DATA = {"eval", "train", "test", "train_counts", "merge", "text", "label", "id", "group", "encoding"}
_FINDS_MODEL = {
    *KIND_KEYS,
    "test_predictions",
    "labels",
    "base",
    "revision",
    "trust_remote_code",
    "trusted",
    "batch_size",
}


def choices_key(inputs: Inputs, evidence: Evidence) -> str:
    """Hash the settings, models and validation data that decide the memo.

    Defaults are left out, so that a key which a later version adds changes nothing until it is set.
    """
    spec = inputs.spec
    left_out: dict[str, Any] = dict.fromkeys(_COSMETIC | _FINDS, True)
    left_out |= {"data": _COSMETIC_DATA | _FINDS_DATA, "models": {"__all__": _FINDS_MODEL}}
    left_out["decision"] = {"prior_reasons"}
    left_out["baseline"] = {"checkpoint_rows"}
    settings = spec.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    # A model is known by its place, so that it can be renamed.
    settings["models"] = list(settings["models"].values())
    for part, key in (("decision", "prior"), ("check", "candidate")):
        if key in settings.get(part, ()):
            settings[part][key] = evidence.names.index(settings[part][key])
    arrays = [evidence.truth, evidence.groups, *(axis.member for axis in evidence.axes)]
    if evidence.training:
        arrays.append(evidence.training.counts)
    if evidence.task.weights is not None:
        # Weights count to six decimals.
        arrays.append(np.rint(1e6 * evidence.task.weights).astype(int))
    # The policy may use the baseline.
    arrays += [model.predicted for model in evidence.extras.values() if model.words]
    return content_key(
        _in_key_order(settings),
        [[_run_key(run, evidence) for run in (model, *model.other_runs)] for model in evidence.models],
        inputs.dataset.eval.classes,
        xxhash.xxh3_128_hexdigest("\0".join(evidence.texts or ()).replace("\r\n", "\n").encode()),
        [_array_key(array) for array in arrays],
    )


def version_1_key(evidence: Evidence, spec: Spec, rows_fingerprint: str) -> str:
    """Hash the choices exactly as a ledger entry of format version 1 did."""
    models = [
        (
            model.source.fingerprint,
            model.outputs.tolist(),
            declared.input,
            declared.max_length,
            declared.latency_ms,
            declared.cost_per_1k,
        )
        for model, declared in zip(evidence.models, spec.models.values(), strict=True)
    ]
    later: Any = {"decision": {"looks": True, "required_precision": True, "out_of_scope": True, "mix": {"classes"}}}
    later["decision"]["prior_reasons"] = True
    later["gate"] = {"target_rejection"}
    settings = evidence.settings.model_dump(mode="json", include={"decision", "gate", "seed"}, exclude=later)
    # Version 1 had a fixed default margin.
    settings["decision"]["margin"] = spec.decision.margin or 0.02
    return content_key(models, settings, rows_fingerprint)


def saved_figures(model: Model, truth: np.ndarray) -> np.ndarray:
    """Return each row's prediction, confidence (3 decimals), rank and log loss (2 decimals) as integers.

    The rounding keeps a file's format from making a difference.
    """
    columns = [model.predicted]
    if model.confidence is not None:
        columns.append(np.rint(model.confidence * 1000))
    if model.ranking is not None:
        columns.append(np.unique(model.ranking.astype(np.float32), return_inverse=True)[1])
    if model.scores is not None:
        columns.append(np.rint(model.scores.at(1.0, model.position(truth)).loss * 100))
    return np.column_stack(columns).astype("<i8")


def _run_key(run: Model, evidence: Evidence) -> object:
    """Identify a run by its predictions, or a checkpoint by its weights, since its logits vary with the device."""
    if run.source.kind in ("checkpoint", "setfit"):
        return run.source.fingerprint, run.outputs.tolist()
    return _array_key(saved_figures(run, evidence.truth))


def _array_key(values: np.ndarray) -> str:
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(values, "<i8").tobytes())


def _in_key_order(value: object) -> object:
    if isinstance(value, dict):
        return {key: _in_key_order(value[key]) for key in sorted(value)}
    return [_in_key_order(item) for item in value] if isinstance(value, list) else value
