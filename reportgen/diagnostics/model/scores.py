"""How good is each model in itself?"""

import numpy as np

from reportgen.dataset.disclosure import Disclosure
from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence, Model
from reportgen.evidence.models import Source
from reportgen.record import Interval, Record
from reportgen.stats.counts import BALANCED_ACCURACY, MACRO_F1, class_counts
from reportgen.stats.means import proportion_ci

# How many of the replies that are no class the memo lists.
_OFF_LIST_SHOWN = 10
# A longer reply is no misspelt class, and may be a form letter echoed back.
_SHORT_REPLY = 60


class Detection(Record):
    """How a model does on the one class that matters most. Precision has no value where it never predicts it."""

    label: str
    rows: int
    misses: int
    false_alarms: int
    recall: float | None
    precision: float | None


class ModelScores(Record):
    """`off_list` lists replies that are no class; `unknown_classes` are true classes that it cannot output."""

    accuracy: float
    accuracy_ci: Interval
    error_rate: float
    macro_f1: float
    macro_f1_by_rule: dict[str, float]
    balanced_accuracy: float
    detection: Detection | None = None
    runs: int
    off_list_rows: int
    off_list: dict[str, int]
    off_list_withheld: bool = False
    unknown_class_rows: int
    unknown_classes: list[str]
    source: Source

    @property
    def depends_on_class_set(self) -> bool:
        return len(set(self.macro_f1_by_rule.values())) > 1


@about("model")
def diagnose(evidence: Evidence, model: Model) -> ModelScores:
    counts = class_counts(evidence.truth, model.predicted, len(evidence.classes) + 1)
    by_rule = {rule: float(metric(*counts)) for rule, metric in MACRO_F1.items()}
    correct = evidence.correct(model)
    unknown = evidence.truth[model.position(evidence.truth) < 0]
    listable = _listable(evidence, model)
    return ModelScores(
        accuracy=correct.mean(),
        accuracy_ci=proportion_ci(correct, evidence.groups, evidence.model_alpha / 2),
        error_rate=(~correct).mean(),
        macro_f1=by_rule[evidence.conventions.class_set],
        macro_f1_by_rule=by_rule,
        balanced_accuracy=float(BALANCED_ACCURACY(*counts)),
        detection=detect(evidence, model),
        runs=1 + len(model.other_runs),
        off_list_rows=sum(map(len, model.off_list.values())),
        off_list=listable,
        off_list_withheld=len(listable) < min(len(model.off_list), _OFF_LIST_SHOWN),
        unknown_class_rows=len(unknown),
        unknown_classes=[evidence.classes[label] for label in np.unique(unknown)],
        source=model.source,
    )


def detect(evidence: Evidence, model: Model) -> Detection | None:
    if (label := evidence.watched_class) is None:
        return None
    counts = class_counts(evidence.truth, model.predicted, len(evidence.classes) + 1)
    true, hits, flagged = (by_class[label] for by_class in counts)
    return Detection(
        label=evidence.classes[label],
        rows=true,
        misses=true - hits,
        false_alarms=flagged - hits,
        recall=hits / true if true else None,
        precision=hits / flagged if flagged else None,
    )


def _listable(evidence: Evidence, model: Model) -> dict[str, int]:
    disclosure, listable = Disclosure(evidence.settings.quotes), {}
    for reply, rows in sorted(model.off_list.items(), key=lambda item: -len(item[1]))[: 5 * _OFF_LIST_SHOWN]:
        # One customer's many rows are no crowd.
        apart = rows[np.unique(evidence.groups[rows], return_index=True)[1]]
        if disclosure.quotes or (len(reply) <= _SHORT_REPLY and disclosure.allows(reply, apart, evidence.texts)):
            listable[reply[:200]] = len(rows)
    return dict(list(listable.items())[:_OFF_LIST_SHOWN])
