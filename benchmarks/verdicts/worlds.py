"""Simulated tasks. A population is large and fixed, so its scores are the truth for samples drawn from it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.publish import SHARED
from reportgen.diagnostics.comparison import Comparison
from reportgen.evidence import Evidence, Model, Task
from reportgen.inputs import Inputs
from reportgen.spec import Settings, load_spec
from reportgen.stats.counts import MACRO_F1, class_counts
from reportgen.stats.softmax import Scores

POPULATION = 300_000
ROWS = (300, 1600, 6430)
# With 113 long-tailed classes this gives about 60% accuracy and 0.25 macro F1.
_SKILL = {2: 1.6, 3: 1.6, 10: 1.8, 40: 1.9, 113: 1.95}
_TAIL = {2: 3.0, 3: 2.0, 10: 1.6, 40: 1.4, 113: 1.3}


@dataclass(frozen=True)
class World:
    """Each class's evidence is Gaussian, and a model's logits are its exact posterior.

    `alike` is the correlation of the two models' noise.
    """

    classes: int
    long_tailed: bool = True
    alike: float = 0.7

    def __str__(self):
        shape = "balanced" if not self.long_tailed else "imbalanced" if self.classes == 2 else "long-tailed"
        return f"{self.classes} {shape}" + {0.7: "", 0.95: ", very alike", 0.2: ", unlike"}[self.alike]

    @property
    def prior(self):
        shares = 1 / np.arange(1, self.classes + 1) ** (_TAIL[self.classes] * self.long_tailed)
        return shares / shares.sum()

    def draw(self, rows, rng):
        """True classes, and each model's noise."""
        shared, *separate = rng.standard_normal((3, rows, self.classes), dtype=np.float32)
        noises = [self.alike**0.5 * shared + (1 - self.alike) ** 0.5 * noise for noise in separate]
        return rng.choice(self.classes, rows, p=self.prior), noises

    def logits(self, truth, noise, skill=1.0, adjusted=0.0):
        """`adjusted` removes that share of the prior, as logit adjustment does."""
        spread = np.exp(0.25 * np.random.default_rng(0).standard_normal(self.classes)) if self.classes > 3 else 1.0
        strength = np.broadcast_to(skill * _SKILL[self.classes] * spread, self.classes).astype(np.float32)
        logits = noise * strength + ((1 - adjusted) * np.log(self.prior) - strength**2 / 2).astype(np.float32)
        logits[np.arange(len(truth)), truth] += strength[truth] ** 2
        return logits


@dataclass(frozen=True)
class Population:
    truth: np.ndarray
    first: np.ndarray
    second: np.ndarray
    classes: int
    swapped: bool = False

    def gap(self, metric=MACRO_F1["true"]):
        if self.swapped:
            return 0.0
        one, other = (
            metric(*class_counts(self.truth, predicted, self.classes)) for predicted in (self.first, self.second)
        )
        return float(other - one)

    def sample(self, rows, rng, *, repeated=False, **fields):
        picked, groups = pick(len(self.truth), rows, rng, repeated)
        first, second = self.first[picked], self.second[picked]
        if self.swapped:
            swap = (rng.random(rows) < 0.5)[groups]
            first, second = np.where(swap, second, first), np.where(swap, first, second)
        models = [
            answering(name, predicted, self.classes) for name, predicted in zip("ab", (first, second), strict=True)
        ]
        return evidence(self.truth[picked], models, self.classes, rng, groups=groups, **fields)


def pick(size, rows, rng, repeated):
    """Rows of a population and their groups. A repeated row comes three times on average."""
    groups = np.repeat(np.arange(rows), rng.geometric(1 / 3, rows))[:rows] if repeated else np.arange(rows)
    return rng.integers(size, size=rows)[groups], groups


def answering(name, predicted, classes):
    return Model(name, predicted, np.arange(classes))


def scoring(name, logits):
    scores = Scores(logits, np.arange(len(logits)))
    top, confidence = scores.top()
    return Model(name, top, np.arange(logits.shape[1]), confidence, scores)


def pair_of(evidence):
    return evidence.pair(*evidence.names)


def comparing(evidence, metric, *rows, positive=None, **options):
    evidence = evidence if positive is None else replace(evidence, task=replace(evidence.task, positive=positive))
    return Comparison(evidence, pair_of(evidence), metric, *rows, **options)


def evidence(truth, models, classes, rng, *, groups=None, settings=None, weights=None, **fields):
    rows, settings = np.arange(len(truth)), settings or Settings()
    return Evidence(
        task=Task.of(tuple(f"class {index}" for index in range(classes)), truth, settings.decision, weights=weights),
        groups=rows if groups is None else groups,
        models=tuple(models),
        row_numbers=rows,
        table_positions=rows,
        settings=settings.model_copy(update={"seed": int(rng.integers(2**31))}),
        **fields,
    )


@cache
def _answers(world, adjusted):
    """The first model's answers, and the second's at a range of skills."""
    rng, parts = np.random.default_rng(world.classes), []
    for _ in range(10):
        truth, (first, second) = world.draw(POPULATION // 10, rng)
        seconds = [world.logits(truth, second, skill, adjusted[1]).argmax(1) for skill in (0.7, 0.9, 1.0, 1.1, 1.5)]
        parts.append([truth, world.logits(truth, first, 1.0, adjusted[0]).argmax(1), *seconds])
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@cache
def population(world, gap=0.0, adjusted=(0.0, 0.0), metric=MACRO_F1["true"]):
    """Two models whose true gap is `gap`: the second is a blend of two neighbouring skills."""
    truth, first, *ladder = _answers(world, adjusted)
    low, high = 0.0, len(ladder) - 1.0
    for _ in range(22):
        middle = (low + high) / 2
        blend = np.where(np.arange(POPULATION) < middle % 1 * POPULATION, ladder[int(middle) + 1], ladder[int(middle)])
        blended = Population(truth, first, blend, world.classes)
        low, high = (middle, high) if blended.gap(metric) < gap else (low, middle)
    assert abs(blended.gap(metric) - gap) < 5e-4, (world, gap, adjusted)
    return blended


@cache
def silent_on_rare(world, gap, copy):
    """The second model never answers with the rarest classes: as few as put it behind by `gap` or more."""
    twins = population(world)
    predicted = twins.first if copy else twins.second
    candidates = (
        replace(twins, second=np.where(predicted >= cut, 0, predicted)) for cut in range(world.classes - 1, 0, -1)
    )
    return next(candidate for candidate in candidates if candidate.gap() <= gap)


@cache
def real():
    """The inputs and the evidence of the real complaints, from their saved logits."""
    spec = load_spec(SHARED / "cfpb" / "memo-saved.yaml")
    inputs = Inputs.open(spec.model_copy(update={"slices": ()}))
    return inputs, inputs.evidence()


def real_swapped():
    complaints = real()[1]
    return Population(
        complaints.truth, *(model.predicted for model in complaints.models), len(complaints.classes), swapped=True
    )
