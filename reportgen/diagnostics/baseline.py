"""Does either model beat one that only counts words?"""

from dataclasses import replace
from typing import Literal

from reportgen.diagnostics.gaps import Gap, deciding_comparison
from reportgen.evidence import Evidence, Model
from reportgen.record import Record
from reportgen.spec.settings import MetricName
from reportgen.stats.arrays import Ints


class Trial(Record):
    """Mean and standard deviation over the folds. `setting` is C for the linear model, alpha for naive Bayes."""

    family: Literal["majority", "linear", "naive_bayes"]
    setting: float | None = None
    mean: float
    spread: float
    tied_with_best: bool = False


class CurvePoint(Record):
    rows: int
    held_out: float
    spread: float
    training: float


class Study(Record):
    metric: Literal["macro_f1", "accuracy"]
    folds: int
    trials: list[Trial]
    best: Trial
    curve: list[CurvePoint]


class TrainingGap(Record):
    rows: int
    training_accuracy: float
    gap: float


class Baseline(Study):
    """Each gap in `against` is that model's lead over the best baseline, which is named `name` there."""

    name: str
    accuracy: float
    error_rate: float
    against: dict[str, Gap]
    beaten_by: list[str]
    last_doubling: float
    more_data_helps: bool
    train_to_validation_gap: float
    checkpoints: dict[str, TrainingGap]


def diagnose(evidence: Evidence, study: Study, predicted: Ints, on_training: dict[str, tuple[int, float]]) -> Baseline:
    """`on_training` gives the rows and accuracy of checkpoints that scored a sample of training rows."""
    name = next(name for name in ("baseline", "word-count baseline", "the baseline") if name not in evidence.names)
    floor = Model(name, predicted, evidence.models[0].outputs)
    metric: MetricName = "macro_f1" if evidence.settings.decision.metric == "auc" else evidence.settings.decision.metric
    comparison = deciding_comparison(evidence, metric)
    against = {model.name: replace(comparison, pair=(floor, model)).measure("baseline") for model in evidence.models}
    accuracy = {model.name: evidence.correct(model).mean() for model in (floor, *evidence.models)}
    half, whole = study.curve[-2:]
    return Baseline(
        **dict(study),
        name=name,
        accuracy=accuracy[name],
        error_rate=1 - accuracy[name],
        against=against,
        beaten_by=[model for model, gap in against.items() if gap.winner == model],
        last_doubling=whole.held_out - half.held_out,
        more_data_helps=whole.held_out - half.held_out > whole.spread,
        train_to_validation_gap=whole.training - whole.held_out,
        checkpoints={
            model: TrainingGap(rows=rows, training_accuracy=score, gap=score - accuracy[model])
            for model, (rows, score) in on_training.items()
        },
    )
