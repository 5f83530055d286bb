"""False winners for every metric of the registry, between two models whose true scores are equal."""

import warnings
from functools import cache, partial

import numpy as np
from scipy import optimize, special
from sklearn import metrics as sk

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import ROWS, World
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.spec.settings import Settings
from reportgen.stats.metrics import CUSTOM, METRICS

MISS_COST, REQUIRED_PRECISION, POPULATION = 5, 0.7, 200_000


def own_macro_f1(y_true, y_pred, sample_weight=None):
    """Stands for a user's function. Macro F1 is a hard case, since rare classes make it noisy and biased."""
    labels, codes = np.unique(np.concatenate([y_true, y_pred]), return_inverse=True)
    true, predicted = codes.reshape(2, -1)
    weights = np.ones(len(true)) if sample_weight is None else sample_weight
    hits = np.bincount(true, weights * (true == predicted), len(labels))
    return np.mean(2 * hits / np.bincount(codes, np.tile(weights, 2)))


def _of_predictions(score, **options):
    return lambda truth, shares, weights: score(truth, shares.argmax(axis=1), sample_weight=weights, **options)


def _of_positive(score):
    return lambda truth, shares, weights: score(
        truth == 1, shares.argmax(axis=1) == 1, sample_weight=weights, zero_division=np.nan
    )


def _of_probabilities(loss):
    return lambda truth, shares, weights: -loss(truth, shares, sample_weight=weights, labels=np.arange(shares.shape[1]))


def _macro_f1(truth, shares, weights):
    return sk.f1_score(truth, shares.argmax(axis=1), labels=np.unique(truth), average="macro", sample_weight=weights)


def _cost(truth, shares, weights):
    matrix = sk.confusion_matrix(truth, shares.argmax(axis=1), labels=[0, 1], sample_weight=weights, normalize="all")
    return -(matrix[0, 1] + MISS_COST * matrix[1, 0])


def _recall_at_precision(truth, shares, weights):
    precision, recall, _ = sk.precision_recall_curve(truth, shares[:, 1], sample_weight=weights)
    return recall[precision >= REQUIRED_PRECISION - 1e-12].max()


# Each metric by scikit-learn, from the true classes, the probabilities and the weights. Class 1 is the positive one.
BY_SCIKIT_LEARN = {
    "macro_f1": _macro_f1,
    "accuracy": _of_predictions(sk.accuracy_score),
    "balanced_accuracy": _of_predictions(sk.balanced_accuracy_score),
    "weighted_f1": _of_predictions(sk.f1_score, average="weighted"),
    "mcc": _of_predictions(sk.matthews_corrcoef),
    "kappa": _of_predictions(sk.cohen_kappa_score),
    "precision": _of_positive(sk.precision_score),
    "recall": _of_positive(sk.recall_score),
    "f1": _of_positive(sk.f1_score),
    "cost": _cost,
    "auc": lambda truth, shares, weights: sk.roc_auc_score(truth, shares[:, 1], sample_weight=weights),
    "average_precision": lambda truth, shares, weights: sk.average_precision_score(
        truth, shares[:, 1], sample_weight=weights
    ),
    "recall_at_precision": _recall_at_precision,
    "log_loss": _of_probabilities(sk.log_loss),
    "brier": _of_probabilities(sk.brier_score_loss),
    CUSTOM: _of_predictions(sk.f1_score, average="macro"),
}


def settings_for(metric, function=own_macro_f1):
    """With all that the metric requires."""
    decision = {"metric": function if metric == CUSTOM else metric, "positive": "class 1"}
    if METRICS[metric].fixes_precision:
        decision["required_precision"] = REQUIRED_PRECISION
    gate = {"costs": {"miss": MISS_COST, "false_alarm": 1}} if METRICS[metric].requires == "costs" else {}
    return Settings(decision=decision, gate=gate)


@cache
def equal_models(metric, world):
    """The truth and two models' logits. The second is overconfident and favours rare classes, at equal true score."""
    truth, (noise, other_noise) = world.draw(POPULATION, np.random.default_rng(world.classes))
    first = world.logits(truth, noise)

    def second(skill):
        return 2 * world.logits(truth, other_noise, skill, adjusted=0.2)

    def score(logits):
        with warnings.catch_warnings(action="ignore"):
            return BY_SCIKIT_LEARN[metric](truth, special.softmax(logits.astype(float), axis=1), None)

    target = score(first)
    return truth, first, second(optimize.brentq(lambda skill: score(second(skill)) - target, 0.6, 2.0, xtol=1e-4))


def false_winners(metric, world, rows, samples, rng, *, repeated=False):
    truth, *logits = equal_models(metric, world)
    winners = []
    for _ in range(samples):
        picked, groups = worlds.pick(len(truth), rows, rng, repeated)
        models = [worlds.scoring(name, values[picked]) for name, values in zip("ab", logits, strict=True)]
        evidence = worlds.evidence(
            truth[picked], models, world.classes, rng, groups=groups, settings=settings_for(metric)
        )
        winners.append(deciding_comparison(evidence, worlds.pair_of(evidence)).gap.winner is not None)
    task = f"{world}, repeated rows" if repeated else str(world)
    return {"metric": metric, "task": task, "rows": rows, "names a winner": Rate(winners, at_most=0.06)}


def every_metric():
    """The two models have the same true score by scikit-learn. The second is overconfident and favours rare classes,
    and its skill is tuned to make up for that. `custom` is macro F1 passed as a function. Target: a winner in at most
    6% of samples."""
    for name, metric in METRICS.items():
        for world in (World(2),) if metric.requires else (World(2), World(10), World(113)):
            yield from (partial(false_winners, name, world, rows) for rows in ROWS[:2])
        yield partial(false_winners, name, World(2), 1600, repeated=True)
