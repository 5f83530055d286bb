"""Simulated populations: ordinary tasks, and those on which a usual method goes wrong."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.verdicts.memos.population import Answers, Population
from benchmarks.verdicts.worlds import World

_POOL = 100_000
_BY_ACCURACY = {"metric": "accuracy"}
_GROUPED = {"group": "group"}
_CHECK = {"candidate": "b"}
_REASONS = ["score", "accuracy", "rare_classes", "calibration", "speed", "cost"]
_WORDS = np.array(["".join(letters) for letters in product("bdfgklmnpr", "aeiou", "bdfgklmnprst", "aeiou")])
TEN, LONG = World(10), World(113)


def _names(classes):
    return tuple(f"c{index:03}" for index in range(classes))


def gaussian(world, size, skills=(1, 1), adjusted=(0, 0), sharpened=(1, 1), pool=_POOL, seed=1):
    """A skill may be one number for each row."""
    truth, noises = world.draw(pool, np.random.default_rng(seed))
    outputs = tuple(
        by * world.logits(truth, noise, skill, share)
        for noise, skill, share, by in zip(noises, skills, adjusted, sharpened, strict=True)
    )
    counts = np.ceil(20_000 * world.prior).astype(int)
    return Population(truth, outputs, _names(world.classes), size, {"check": _CHECK}, counts=counts)


def twins(world, size, skill=1, **how):
    return gaussian(world, size, (skill, skill), pool=_POOL // 2, **how).tied()


def binary(share, separations, size, offsets=(0, 0), **decision):
    """Calibrated scores for a class with that share of the rows, each moved by its offset."""
    rng = np.random.default_rng(2)
    truth = (rng.random(3 * _POOL) < share).astype(int)
    shared, *separate = rng.standard_normal((3, len(truth)))
    odds = [
        apart * (apart * (truth - 0.5) + 0.7**0.5 * shared + 0.3**0.5 * noise) + np.log(share / (1 - share)) + offset
        for apart, noise, offset in zip(separations, separate, offsets, strict=True)
    ]
    outputs = tuple(np.column_stack([0 * values, values]).astype(np.float32) for values in odds)
    return Population(truth, outputs, ("no", "yes"), size, {"check": _CHECK, "decision": decision})


def rare_positives(share, separations, size, **more):
    return binary(share, separations, size, positive="yes", **more)


def skewed_traffic(skill=1.0):
    """Evaluation rows are balanced. The second model ignores the prior, which wins there and loses in use."""
    balanced, prior = World(40, long_tailed=False), World(40).prior
    base = gaussian(balanced, 2000, (1, skill), sharpened=(1.3, 1.3))
    first = base.outputs[0] + 1.3 * np.log(prior, dtype=np.float32)
    spec = base.spec | {"decision": _BY_ACCURACY}
    return base.but(
        outputs=(first, base.outputs[1]), counts=np.ceil(20_000 * prior).astype(int), traffic=prior, spec=spec
    )


def customers(sizes, groups, lead=0.0, spread=0.03, collapsing=0.0):
    """Each customer has its own difficulty and its own gap. The second model may collapse on a share of them."""
    rng = np.random.default_rng(3)
    sizes = sizes(rng)
    unit = np.repeat(np.arange(len(sizes)), sizes)
    level, gap = rng.uniform(0.55, 0.85, len(sizes)), lead + spread * rng.standard_normal(len(sizes))
    if collapsing:
        collapses = rng.random(len(sizes)) < collapsing
        gap = np.where(collapses, -0.45, 0.45 * sizes[collapses].sum() / sizes[~collapses].sum())
    truth, luck, separate = rng.integers(4, size=len(unit)), rng.random(len(unit)), rng.random((2, len(unit)))
    luck = [np.where(draws < 0.3, rng.random(len(unit)), luck) for draws in separate]
    wrong = (truth + rng.integers(1, 4, len(unit))) % 4
    outputs = tuple(
        Answers(np.where(draws < chance[unit], truth, wrong))
        for draws, chance in zip(luck, (level, level + gap), strict=True)
    )
    spec = {"data": _GROUPED, "decision": _BY_ACCURACY, "check": _CHECK}
    return Population(truth, outputs, _names(4), groups, spec, unit)


def equal(rows):
    return lambda rng: np.full(2000, rows)


def unequal(typical, sigma):
    return lambda rng: np.clip(rng.lognormal(np.log(typical), sigma, 4000), 1, 100 * typical).astype(int)


def _texts(rng, rows, words=12):
    return np.array([" ".join(row) for row in rng.choice(_WORDS[60:], (rows, words))], object)


def form_letters(skills=(1, 1), remembered=0.0):
    """A fifth of the senders send one letter several times, with one word changed, and the models answer alike.

    Half of those letters are also in training, and the second model gets a `remembered` share of them right.
    """
    rng, senders = np.random.default_rng(4), gaussian(TEN, 800, skills, pool=40_000)
    form = rng.random(len(senders.truth)) < 0.2
    unit = np.repeat(np.arange(len(form)), np.where(form, 1 + rng.geometric(1 / 4, len(form)), 1))
    letters = _texts(rng, len(form), 30)
    trained = form & (np.arange(len(form)) < 1500 if remembered else False)
    texts = np.array(
        [f"{letters[index]} {rng.choice(_WORDS)}" if form[index] else letters[index] for index in unit], object
    )
    first, second = (output[unit] for output in senders.outputs)
    base = senders.but(truth=senders.truth[unit], outputs=(first, second), unit=unit, columns={"text": texts})
    if not remembered:
        return base
    # Letters that were trained on keep arriving, so their senders come far more often than any other.
    again = np.concatenate([np.arange(len(form)), np.repeat(np.flatnonzero(trained), 25)])
    rows = np.concatenate([base._members[index] for index in again])
    knows = (trained & (rng.random(len(form)) < remembered))[unit]
    second[knows, base.truth[knows]] += 20
    fresh = {"text": _texts(rng, 600, 30), "label": rng.choice(base.labels, 600, p=TEN.prior)}
    seen = {"text": letters[trained], "label": np.array(base.labels)[senders.truth[trained]]}
    return base.but(
        truth=base.truth[rows],
        outputs=(first[rows], second[rows]),
        unit=np.repeat(np.arange(len(again)), np.bincount(unit)[again]),
        columns={"text": texts[rows]},
        training=pd.concat(map(pd.DataFrame, (seen, fresh)), ignore_index=True),
        twin=trained[unit][rows],
    )


def noisy_labels(share):
    base, rng = gaussian(World(10, False), 3000, (2.2, 2.4)), np.random.default_rng(5)
    noisy = np.where(rng.random(_POOL) < share, rng.integers(10, size=_POOL), base.truth)
    return base.but(truth=noisy, mislabelled=True)


def thousand_classes():
    rng, rows = np.random.default_rng(6), 20_000
    truth = np.arange(2 * rows) % 1000
    luck = rng.random(len(truth))
    confidence = [np.clip(luck + 0.15 * rng.standard_normal(len(truth)), 0.02, 0.98) ** 0.43 for _ in "ab"]
    draw = rng.random(len(truth))
    outputs = tuple(
        Answers(np.where(draw < stated, truth, (truth + rng.integers(1, 6, len(truth))) % 1000), stated)
        for stated in confidence
    )
    return Population(truth, outputs, _names(1000), 2000, {"check": _CHECK}).tied()


def out_of_scope(share, seed=1):
    """Rows of no class get the scores of noise."""
    base, rng = gaussian(World(10, False), 2000, (1.6, 1.9), seed=seed), np.random.default_rng(seed + 7)
    outside = rng.random(_POOL) < share
    for logits in base.outputs:
        logits[outside] = 3.2 * rng.standard_normal((outside.sum(), 10))
    return base.but(truth=np.where(outside, 10, base.truth)).asking(gate={"target_accuracy": 0.95})


def with_a_slice(points, **spec):
    """The second model is the better one, but loses those points on a fifth of the rows. A second axis repeats it."""
    base, rng = gaussian(TEN, 4000, (1, 1.25)), np.random.default_rng(8)
    inside = rng.random(_POOL) < 0.2
    _spoil(base, inside, points, rng)
    channel = np.where(inside, "phone", "web")
    columns = {"channel": channel, "source": np.where(rng.random(_POOL) < 0.03, "web", channel)}
    return base.but(columns=columns).asking(**spec)


def with_a_word(points):
    base, rng = gaussian(World(3, False), 2500, pool=60_000), np.random.default_rng(9)
    texts, inside = _texts(rng, 60_000), rng.random(60_000) < 0.1
    texts[inside] += " zebra"
    _spoil(base, inside, points, rng)
    return base.but(columns={"text": texts})


def _spoil(base, inside, points, rng):
    second = base.outputs[1]
    right = second.argmax(1) == base.truth
    lost = np.flatnonzero(inside & right & (rng.random(len(right)) < points / right.mean()))
    second[lost] = np.roll(second[lost], 1, axis=1)


def with_a_baseline(skill, vocabulary=20, hinting=0.6):
    """Three words of each text hint at its class. The larger a class's vocabulary, the more training rows help."""
    base, rng = gaussian(World(3, False), 600, (skill, 1.05 * skill), pool=12_000), np.random.default_rng(10)

    def texts(truth):
        hints = np.where(rng.random((len(truth), 3)) < hinting, truth[:, None], rng.integers(3, size=(len(truth), 3)))
        words = vocabulary * hints + rng.integers(vocabulary, size=hints.shape)
        return _texts(rng, len(truth), 6) + np.array([" {} {} {}".format(*row) for row in _WORDS[words]], object)

    trained = rng.integers(3, size=240)
    training = pd.DataFrame({"text": texts(trained), "label": np.array(base.labels)[trained]})
    return base.but(columns={"text": texts(base.truth)}, training=training).asking(baseline=True)


def recipes(lead=0.0):
    """Runs differ in skill. The first of each is shipped, and two more are drawn for each memo."""
    rng, (truth, (noise, _)) = np.random.default_rng(11), TEN.draw(30_000, np.random.default_rng(11))
    runs = [
        TEN.logits(truth, 0.8 * noise + 0.6 * rng.standard_normal(noise.shape, np.float32), skill)
        for skill in 1 + 0.05 * rng.standard_normal(40) + lead * (np.arange(40) >= 20)
    ]
    return Population(truth, (runs[0], runs[20]), _names(10), 1600, runs=(runs[:20], runs[20:]))


def broken(*names):
    base = gaussian(TEN, 1600)
    outputs = [np.roll(values, int(name in names), axis=1) for name, values in zip("ab", base.outputs, strict=True)]
    return base.but(outputs=tuple(outputs), broken=names)


def unread(share):
    base, rng = gaussian(TEN, 1600, (1, 1.1)), np.random.default_rng(12)
    second = np.where(rng.random(_POOL) < share, -1, base.outputs[1].argmax(1))
    return base.but(outputs=(base.outputs[0], Answers(second)))


def _priced(first, second, **more):
    return {"a": {"latency_ms": first, "cost_per_1k": first} | more, "b": {"latency_ms": second, "cost_per_1k": second}}


def _better(size=3000, **how):
    return gaussian(World(10, False), size, (1.3, 1.55), **how)


def _requiring(base, **requirements):
    return base.asking(decision={"requirements": requirements})


def _short_of_accuracy():
    """The better model is 0.4 points short of the required accuracy."""
    base = gaussian(World(10, False), 2000, (1.65, 1.85))
    return _requiring(base, min_accuracy=round(np.mean(base.outputs[1].argmax(1) == base.truth) + 0.004, 4))


def _sealed(base, test):
    return base.but(test=test)


def _copy_with_a_protected_class():
    base = gaussian(World(10, False), 400)
    return base.but(outputs=base.outputs[:1] * 2).asking(check=_CHECK | {"protect": ["c003"]})


def _forced_by_latency():
    base = _better(1600).asking(models=_priced(20, 200), decision={"requirements": {"max_latency_ms": 50}})
    return _sealed(base, base)


def _overtaken_on_test():
    base = _better(1600)
    return _sealed(base, gaussian(World(10, False), 1600, (1.3, 1.1), seed=2))


def several(world, skills, size, pool=_POOL):
    rng = np.random.default_rng(13)
    truth, (shared, _) = world.draw(pool, rng)
    noises = (0.8 * shared + 0.6 * rng.standard_normal(shared.shape, np.float32) for _ in skills)
    outputs = tuple(world.logits(truth, noise, skill) for noise, skill in zip(noises, skills, strict=True))
    return Population(truth, outputs, _names(world.classes), size)


def _equal_with_production(count, world=TEN, size=1000):
    base = several(world, [1] * count, size, _POOL // count).tied()
    return base.asking(models={"a": {"in_production": True}}, check=_CHECK)


def _field_with_prices():
    base = several(World(10, False), (1.1, 1.3, 1.34, 1.2, 1.36, 1.0), 1500)
    models = {name: {"latency_ms": speed} for name, speed in zip(base.names, (5, 20, 60, 90, 300, 2), strict=True)}
    base = base.asking(models=models, decision={"requirements": {"max_latency_ms": 100}})
    return _sealed(base, base)


def _one_just_short():
    base = several(World(10, False), [1.6], 1500).asking(check={"candidate": "a"})
    return _requiring(base, min_accuracy=round(np.mean(base.outputs[0].argmax(1) == base.truth) + 0.002, 4))


def _one_like_guessing():
    base = binary(0.1, (0.9, 0.9), 1000, offsets=(0.5, 0), metric="accuracy")
    return base.but(outputs=base.outputs[:1]).asking(check={"candidate": "a"})


def _one_with_a_slice():
    base = with_a_slice(0.12)
    return _requiring(base.but(outputs=base.outputs[1:], size=2000), min_accuracy=0.6).asking(check={"candidate": "a"})


def _copies(base):
    return base.but(outputs=base.outputs[:1] * 2)


def _by_cost(separations, offsets):
    base = rare_positives(0.05, separations, 3000, offsets=offsets, metric="cost")
    return base.asking(gate={"costs": {"miss": 10, "false_alarm": 1}})


def _crossing_curves():
    """The second model is sure of most positives and blind to the rest, so it wins only where alarms are dear."""
    base, rng = rare_positives(0.15, (2.2, 2.2), 3000, metric="cost"), np.random.default_rng(15)
    is_plain = (base.truth == 1) & (rng.random(len(base.truth)) < 0.62)
    odds = (np.where(is_plain, 5, -2.7) + 0.3 * rng.standard_normal(len(is_plain))).astype(np.float32)
    base = base.but(outputs=(base.outputs[0], np.column_stack([0 * odds, odds])))
    return base.asking(gate={"costs": {"miss": 3, "false_alarm": 1}})


def _scores_against_answers():
    base = _by_cost((2.5, 2.5), (0, 0))
    return base.but(outputs=(base.outputs[0], Answers(base.outputs[1].argmax(1))))


def _one_with_costs():
    base = _by_cost((2.5, 2.5), (0, 0))
    return base.but(outputs=base.outputs[:1]).asking(check={"candidate": "a"})


def _declared_outside(spreads=(2.4, 2.6), size=2000):
    base, rng = gaussian(World(10, False), size, (1.6, 1.9)), np.random.default_rng(14)
    outside = tuple(spread * rng.standard_normal((20_000, 10), np.float32) for spread in spreads)
    return base.but(outside=outside).asking(decision={"out_of_scope": "out of scope"}, gate={"target_accuracy": 0.97})


def _undersampled(metric, **decision):
    """One in eight of the negatives is kept, and weighs eight."""
    base = rare_positives(0.03, (3.4, 3.2), 2500, metric=metric, **decision)
    kept = (base.truth == 1) | (np.arange(len(base.truth)) % 8 == 0)
    base = base.but(truth=base.truth[kept], outputs=tuple(output[kept] for output in base.outputs))
    return base.but(weights=np.where(base.truth == 1, 1.0, 8.0)).asking(data={"weight": "weight"})


def _room_for_a_cascade():
    base = gaussian(World(10, False, 0.2), 3000, (1.25, 1.2)).asking(models=_priced(10, 12))
    return base.asking(decision={"metric": "accuracy", "requirements": {"max_latency_ms": 18}})


EQUAL_FIELDS = {
    f"{count} equal models, one in production": partial(_equal_with_production, count) for count in (3, 5, 10)
}
SIMULATED = {
    "2 classes, equal models": lambda: twins(World(2), 1600).asking(models={"a": {"in_production": True}}),
    "113 classes, 24 rows": partial(twins, World(113, False), 24),
    "10 classes, equal models, 300 rows": partial(twins, TEN, 300),
    "10 classes, equal and overconfident, 500 rows": partial(twins, World(10, False), 500, sharpened=(1.5, 1.5)),
    "equal models, with reasons for the earlier pick": lambda: twins(World(40), 800).asking(
        decision={"prior": "a", "prior_reasons": _REASONS}, models=_priced(10, 30)
    ),
    "113 classes, equal models": partial(twins, LONG, 1600),
    "113 classes, one adjusted by half": partial(gaussian, LONG, 1600, (1, 0.93), (0, 0.5)),
    "113 classes, a slight lean": partial(gaussian, LONG, 1600, (1, 1.1), (0.55, 0.67)),
    "near copies, one cheaper": lambda: twins(World(3, False, 0.95), 6000).asking(
        models=_priced(30, 10, in_production=True), gate={"costs": {"wrong": 5, "review": 1}}
    ),
    "a lead under the margin": lambda: gaussian(World(2, False, 0.95), 6000, (1, 1.04)).asking(
        decision={"margin": 0.03, "prior": "a"}, models=_priced(10, 30)
    ),
    "a clear winner that meets its requirements": lambda: _better().asking(
        decision={"prior": "b", "prior_reasons": _REASONS, "requirements": {"min_accuracy": 0.8, "max_ece": 0.08}}
    ),
    "a clear winner, one overconfident": partial(_better, sharpened=(1, 1.8)),
    "99.5% against 98.5%, 500 rows": lambda: binary(0.5, (5.15, 4.34), 500),
    "99.5% against 98.5%, 2,000 rows": lambda: binary(0.5, (5.15, 4.34), 2000),
    "1% positives, equal models": lambda: rare_positives(0.01, (3.5, 3.5), 3000).tied(),
    "3% positives, one misses far more": partial(rare_positives, 0.03, (3.8, 3.2), 3000, offsets=(1.5, -1.5)),
    "3% positives, by AUC, with costs": lambda: rare_positives(0.03, (2.5, 2.3), 3000, metric="auc").asking(
        gate={"costs": {"miss": 20, "false_alarm": 1}}
    ),
    "1% positives, by AUC, both strong": partial(rare_positives, 0.01, (3.5, 3), 3000, metric="auc"),
    "by recall, one flags a third of the rows": partial(
        rare_positives, 0.025, (2.8, 2.8), 3000, offsets=(1, 6.4), metric="recall"
    ),
    "scores that never pass 0.5": partial(rare_positives, 0.1, (0.9, 1.3), 1600, offsets=(1.5, -6), metric="auc"),
    "balanced rows of skewed traffic": skewed_traffic,
    "balanced rows of skewed traffic, a smaller loss": partial(skewed_traffic, 1.3),
    "25 groups, a 6-point lead in each": partial(customers, equal(200), 25, lead=0.06, spread=0),
    "30 groups, equal models": lambda: customers(equal(200), 30).tied(),
    "30 unequal groups, equal models": lambda: customers(unequal(40, 1.2), 30).tied(),
    "300 unequal groups, a collapse on 8%": partial(customers, unequal(5, 1.5), 300, collapsing=0.08),
    "form letters, equal models": lambda: form_letters().tied(),
    "form letters in declared groups": lambda: form_letters().tied().asking(data=_GROUPED).but(size=400),
    "form letters that one model remembers": partial(form_letters, remembered=0.9),
    "5% of labels wrong": partial(noisy_labels, 0.05),
    "1,000 classes, equal models": thousand_classes,
    "out-of-scope rows, six times as many on test": lambda: _sealed(out_of_scope(0.03), out_of_scope(0.18, 2)),
    "calibrated, with a limit on ECE, 300 rows": lambda: _requiring(twins(TEN, 300), max_ece=0.05),
    "just short of the required accuracy": _short_of_accuracy,
    "a latency limit decides, then the test": _forced_by_latency,
    "overtaken on the test": _overtaken_on_test,
    "a copy, with a small protected class": _copy_with_a_protected_class,
    "equal models, with a small protected class": lambda: twins(World(3, False, 0.95), 900).asking(
        check=_CHECK | {"protect": ["c001"]}, decision={"margin": 0.03}
    ),
    "behind on one slice": partial(with_a_slice, 0.2),
    "both weak on one slice": lambda: with_a_slice(0.15).tied(),
    "a word that costs 20 points": partial(with_a_word, 0.2),
    "a baseline that beats both": partial(with_a_baseline, 0.5),
    "a baseline a little behind": partial(with_a_baseline, 0.95),
    "a baseline that lacks data": partial(with_a_baseline, 0.95, 150, 0.95),
    "three runs of equal recipes": recipes,
    "three runs, one recipe better": partial(recipes, 0.4),
    "one model's classes shifted": partial(broken, "b"),
    "both models' classes shifted": partial(broken, "a", "b"),
    "a fifth of the answers unread": partial(unread, 0.2),
    "copies that no remedy can improve": lambda: _copies(gaussian(TEN, 1600)).asking(decision=_BY_ACCURACY),
    "copies at their cheapest cut-off": lambda: _copies(_by_cost((2.5, 2.5), (np.log(10), 0))),
    "10 classes, equal models, one leaning to the common": partial(gaussian, TEN, 3000, adjusted=(-0.5, 0)),
    "by cost, the better ranker badly cut": partial(_by_cost, (2.3, 3.0), (np.log(10), -3)),
    "by cost, curves that cross": _crossing_curves,
    "by cost, scores against answers": _scores_against_answers,
    "by F1, equal models": lambda: rare_positives(0.04, (2.6, 2.6), 2000, metric="f1").tied(),
    "by average precision": partial(rare_positives, 0.03, (3.2, 3.0), 3000, metric="average_precision"),
    "recall at 80% precision": partial(
        rare_positives, 0.08, (3.2, 3.0), 3000, metric="recall_at_precision", required_precision=0.8
    ),
    "rows declared out of scope": _declared_outside,
    "the better model is sure of rows out of scope": partial(_declared_outside, (1.5, 4), 1000),
    "weighted rows, by F1": partial(_undersampled, "f1"),
    "weighted rows, recall at 70% precision": partial(_undersampled, "recall_at_precision", required_precision=0.7),
    "a latency limit with room for a cascade": _room_for_a_cascade,
    **EQUAL_FIELDS,
    "6 models with prices, then the test": _field_with_prices,
    "5 models, one clearly the best": partial(several, World(10, False), (1.2, 1.3, 1.55, 1.25, 1.1), 2000),
    "one model, good enough, with a weak slice": _one_with_a_slice,
    "one model, just short of its requirement": _one_just_short,
    "one model, with the cost of a miss": _one_with_costs,
    "one model, about as good as guessing": _one_like_guessing,
}
