"""Does either model beat one that only counts words?"""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Kind, declare
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence, Pair
from reportgen.evidence.models import BaselineTuning
from reportgen.record import Interval, Record


class TrainingGap(Record):
    rows: int
    training_accuracy: float
    gap: float


class Baseline(BaselineTuning):
    """Each gap in `against` is that model's lead over the best baseline, which is named `name` there."""

    name: str
    accuracy: float
    error_rate: float
    against: dict[str, ScoreGap]
    beaten_by: list[str]
    last_doubling: float
    more_data_helps: bool
    train_to_validation_gap: float
    checkpoints: dict[str, TrainingGap]


@about("pair")
def diagnose(evidence: Evidence, pair: Pair) -> Baseline | None:
    words = next((model for model in evidence.extras.values() if model.study), None)
    if words is None or (study := words.study) is None:
        return None
    name, sample = words.name, evidence.on_training
    # The baseline's scores rank the classes, and are not calibrated probabilities.
    metric = "macro_f1" if evidence.metric.reads == "probabilities" else None
    against = {
        model.name: deciding_comparison(evidence, replace(pair, first=words, second=model), metric).test("baseline")
        for model in pair.models
    }
    accuracy = {model.name: evidence.correct(model).mean() for model in (words, *pair.models)}
    on_training = {model.name: sample.correct(model) for model in sample.models} if sample else {}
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
            model: TrainingGap(rows=len(right), training_accuracy=right.mean(), gap=right.mean() - accuracy[model])
            for model, right in on_training.items()
        },
    )


say = declare(
    "sentences/appendix.j2",
    against_baseline=Kind(
        "baseline.against",
        "beats",
        "loses",
        *GAP_VERDICTS,
        score=float | None,
        baseline=float | None,
        ci=Interval | None,
    ),
    more_data=Kind("baseline.curve", "helps", "not_shown", gain=float),
)


def claims(baseline: Baseline) -> Iterator[Claim]:
    for name, gap in baseline.against.items():
        verdict = "beats" if gap.winner == name else "loses" if gap.winner else gap.verdict
        figures = {"score": gap.scores[name], "baseline": gap.scores[baseline.name], "ci": gap.ci}
        yield say("against_baseline", verdict, model=name, reason=gap.reason, **figures)
    helps = "helps" if baseline.more_data_helps else "not_shown"
    yield say("more_data", helps, gain=baseline.last_doubling)
