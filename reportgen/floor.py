"""Train the baseline, score checkpoints on a sample of training rows, and hand both to the diagnostic."""

from dataclasses import replace

import numpy as np

from reportgen.diagnostics import baseline
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs
from reportgen.predictions.baseline import Fitted, fit_baseline
from reportgen.predictions.checkpoint import Checkpoint
from reportgen.predictions.sources import predict
from reportgen.stats.metrics import ACCURACY, MACRO_F1


def train_floor(inputs: Inputs) -> Fitted:
    rows, training, spec = inputs.dataset.eval, inputs.dataset.training, inputs.spec
    assert rows.texts and training
    metric = ACCURACY if spec.decision.metric == "accuracy" else MACRO_F1["true"]
    return fit_baseline(training, rows.texts, len(rows.classes), metric, spec.seed)


def compare_with_floor(inputs: Inputs, evidence: Evidence, fitted: Fitted) -> baseline.Baseline:
    return baseline.diagnose(evidence, fitted.study, np.array(fitted.predicted), _on_training(inputs, evidence))


def _on_training(inputs: Inputs, evidence: Evidence) -> dict[str, tuple[int, float]]:
    train, wanted = inputs.dataset.train, inputs.spec.baseline.checkpoint_rows
    if train is None or not wanted:
        return {}
    picked = np.sort(evidence.rng("training sample").permutation(len(train.kept))[:wanted])
    sample = replace(train, kept=train.kept[picked], truth=train.truth[picked])
    runs = [run for run in inputs.shipped_runs if isinstance(run.origin, Checkpoint)]
    models = predict(inputs.spec, runs, sample, inputs.vocabulary)[0]
    return {name: (len(picked), float((model.predicted == sample.truth).mean())) for name, model in models.items()}
