"""`settle`: its error rates over five looks, and the labels that it saves."""

from functools import cache, partial

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos import real, simulated
from benchmarks.verdicts.memos.population import Answers, evidence_of
from benchmarks.verdicts.memos.truth import Truth
from benchmarks.verdicts.rates import Mean, Rate
from reportgen.diagnostics.pair.settling import Settling, fit_label_model
from reportgen.stats.active_testing import SKIPPED

POOL, LARGE_POOL, _LABELLED = 8000, 100_000, 1000


def errors():
    """Each sample draws a new pool, and labels rounds of it until there is a verdict or the fifth look. The guess comes
    from 1,000 other rows; a sharpened one has its logits multiplied, as if the models were badly calibrated there.
    Targets: a winner between equal models in at most 6%, and the interval holds the pool's gap at the last look in 93%.
    """
    twins = partial(simulated.twins, simulated.LONG, 0)
    yield partial(rounds, "113 classes, equal", twins, "macro_f1", 500, equal=True)
    yield partial(rounds, "113 classes, equal, one adjusted by half", _equal_kinds, "macro_f1", 500, equal=True)
    yield partial(rounds, "the same, sharpened 3 times", _equal_kinds, "macro_f1", 500, equal=True, sharpened=3)
    yield partial(rounds, "the same, answers only", lambda: _answers_only(_equal_kinds()), "macro_f1", 500, equal=True)
    yield partial(rounds, "113 classes, one adjusted by half", _equal_kinds, "balanced_accuracy", 300)
    ten = partial(simulated.twins, simulated.TEN, 0)
    yield partial(rounds, "10 classes, equal", ten, "accuracy", 50, equal=True)
    yield partial(rounds, "the same, 5% skipped where b is right", ten, "accuracy", 200, equal=True, skipping=0.05)
    yield partial(rounds, "the same, flattened 3 times", ten, "macro_f1", 200, equal=True, sharpened=1 / 3)
    yield partial(
        rounds, "3% positives, equal", lambda: simulated.rare_positives(0.03, (3, 3), 0).tied(), "f1", 100, equal=True
    )
    yield partial(
        rounds,
        "40 groups, equal",
        lambda: simulated.customers(simulated.equal(200), 40).tied(),
        "accuracy",
        300,
        equal=True,
    )
    yield partial(rounds, "113 classes, equal, a pool of 2,000", twins, "macro_f1", 400, equal=True, pool=2000)


def real_errors():
    complaints, banking = partial(real.complaints, 0), partial(real.task, "banking77", ("svm", "pooled"), 0)
    yield partial(rounds, "complaints, made equal", lambda: complaints().tied(), "macro_f1", 500, equal=True)
    yield partial(rounds, "complaints, sharpened 3 times", complaints, "macro_f1", 500, sharpened=3)
    yield partial(rounds, "Banking77, sharpened 3 times", banking, "macro_f1", 200, sharpened=3)
    yield partial(rounds, "CIFAR-10, made equal", lambda: real.cifar(10, 0).tied(), "accuracy", 100, equal=True)
    yield partial(rounds, "urgent queries", real.urgent, "f1", 50)


def savings():
    """The labels that a first look takes, as a share of those that give an ordinary memo's interval the same width, or
    `ppi-python`'s on random labels with the same guess. Both of those allow for one look only. Pools have 100,000 rows,
    drawn with replacement. Targets: a third for macro F1, an eighth on CIFAR-10, and half of `ppi-python`'s.
    """
    yield partial(saving, "113 classes, one kind", partial(simulated.gaussian, simulated.LONG, 0), "macro_f1", 1 / 3)
    yield partial(saving, "113 classes, one adjusted by half", _equal_kinds, "macro_f1", 1 / 3)
    yield partial(saving, "10 classes", partial(simulated.gaussian, simulated.TEN, 0), "macro_f1", 1 / 3)


def real_savings():
    complaints, banking = partial(real.complaints, 0), partial(real.task, "banking77", ("svm", "pooled"), 0)
    yield partial(saving, "complaints", complaints, "macro_f1", 1 / 3)
    yield partial(saving, "Banking77", banking, "macro_f1", 1 / 3)
    yield partial(saving, "CIFAR-10", partial(real.cifar, 10, 0), "accuracy", 1 / 8)
    yield partial(saving, "complaints", complaints, "accuracy", None)
    yield partial(saving, "Banking77", banking, "accuracy", None)


def rounds(name, make, metric, size, samples, rng, *, equal=False, sharpened=1, skipping=0.0, pool=POOL):
    population, outcomes = make(), []
    guess = _guess(population, metric, rng)
    guess = guess.model_copy(update={"weights": [sharpened * weight for weight in guess.weights]})
    for _ in range(samples // 2):
        rows, groups = population.draw(rng, population.size if population.unit is not None else pool)
        comparison = worlds.comparing(evidence_of(population, rows, rng, groups=groups), metric, positive=1)
        settling, labels = Settling(comparison, guess, comparison.nominal_margin()), comparison.evidence.truth.copy()
        labels[(comparison.pair.lead > 0) & (rng.random(len(rows)) < 3 * skipping)] = SKIPPED
        result, taken, waits, seed = None, np.empty(0, np.intp), [], rng.integers(2**31)
        while result is None or result.state == "open":
            more, wait = settling.next_round(taken, size, np.random.default_rng(seed))
            taken, waits = np.append(taken, more), [*waits, wait]
            result = settling.analyse(taken, labels[taken], waits)
        gap = np.diff(comparison.scores)[0]
        outcomes.append((result.winner is not None, result.ci[0] - 1e-9 <= gap <= result.ci[1] + 1e-9, result.look))
    winners, holds, looks = zip(*outcomes, strict=True)
    return {
        "pool": name,
        "metric": f"`{metric}`",
        "labels a round": size,
        "looks taken": f"{np.mean(looks):.1f}",
        "a winner": Rate(winners, at_most=0.06 if equal else None),
        "the interval holds": Rate(holds, at_least=0.93),
    }


def saving(name, make, metric, target, samples, rng):
    population = make()
    comparison = worlds.comparing(evidence_of(population, population.draw(rng, LARGE_POOL)[0], rng), metric)
    settling, widths = Settling(comparison, _guess(population, metric, rng), 0.02), []
    for _ in range(max(samples // 40, 2)):
        rows, wait = settling.next_round(np.empty(0, np.intp), _LABELLED, rng)
        widths.append(np.diff(settling.analyse(rows, comparison.evidence.truth[rows], [wait]).ci)[0])

    sizes = _LABELLED * np.array([1, 2, 4, 8, 16])
    drawn = [[evidence_of(population, population.draw(rng, size)[0], rng) for _ in range(8)] for size in sizes]
    ordinary = [np.mean([np.diff(worlds.comparing(sample, metric).gap.ci) for sample in row]) for row in drawn]
    shares = _LABELLED / np.exp(np.interp(-np.log(widths), -np.log(ordinary), np.log(sizes)))
    row = {"pool": name, "metric": f"`{metric}`", "of an ordinary memo's": Mean(shares, at_most=target)}
    if metric == "accuracy":
        row["of `ppi-python`'s"] = Mean((np.array(widths) / _width_of_ppi(settling, rng)) ** 2, at_most=0.5)
    return row


def _width_of_ppi(settling, rng):
    from ppi_py import ppi_mean_ci

    pair, everyone = settling.comparison.pair, np.arange(LARGE_POOL)
    chances = settling.guess.chances(pair, everyone)
    guessed = chances[everyone, pair.second.predicted] - chances[everyone, pair.first.predicted]
    drawn = (rng.permutation(LARGE_POOL) for _ in range(20))
    return np.mean(
        [
            np.ptp(
                ppi_mean_ci(
                    pair.lead[rows[:_LABELLED]], guessed[rows[:_LABELLED]], guessed[rows[_LABELLED:]], alpha=0.05
                )
            )
            for rows in drawn
        ]
    )


def _guess(population, metric, rng):
    rows = rng.integers(len(population.truth), size=_LABELLED)
    return fit_label_model(worlds.comparing(evidence_of(population, rows, rng), metric))


@cache
def _equal_kinds():
    """The adjusted model's skill is moved until the two have the same macro F1."""
    low, high = 0.9, 1.2
    for _ in range(9):
        base = simulated.gaussian(simulated.LONG, 0, (1, middle := (low + high) / 2), (0, 0.5))
        low, high = (middle, high) if Truth(base).lead("b") < 0 else (low, middle)
    assert abs(Truth(base).lead("b")) < 1e-3
    return base


def _answers_only(population):
    return population.but(outputs=tuple(Answers(output.argmax(1)) for output in population.outputs))
