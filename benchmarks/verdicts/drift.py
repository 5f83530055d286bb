"""The drift alarm: false alarms, and its power on the real complaints."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.publish import SHARED
from benchmarks.verdicts import worlds
from benchmarks.verdicts.gaps import unhunted
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import World, population
from reportgen.diagnostics.pair import disagreements, drift
from reportgen.predictions.checkpoint.files import locate
from reportgen.predictions.checkpoint.runs import Job, run_all
from reportgen.spec import load_spec
from reportgen.stats.means import count_groups

CUT_ROWS, CUT_WORDS = 1000, 12


def alarms(task, make_then, make_now, rows, samples, rng, *, repeated=False):
    """Both the 5,000 validation rows and the new rows are drawn afresh each time."""
    raised = []
    for _ in range(samples):
        then = make_then().sample(5000, rng, repeated=repeated)
        now = (make_now or make_then)().sample(rows, rng, repeated=repeated)
        before, units = unhunted(then).of(disagreements.diagnose), count_groups(then.groups)
        raised.append(drift.diagnose(now, worlds.pair_of(now), before, 5000, units, {}).alarm)
    then_rate, now_rate = (
        np.mean(source.first != source.second) for source in (make_then(), (make_now or make_then)())
    )
    return {
        "task": task,
        "new rows": rows,
        "disagreement": f"{then_rate:.0%} to {now_rate:.0%}",
        "alarm": Rate(raised) if make_now else Rate(raised, at_most=0.06),
    }


@cache
def with_blanks(world, first, second, together=False):
    """Each model gives no answer on that share of the rows: on the same ones, or independently."""
    whole = population(world)
    luck = np.random.default_rng(0).random((2, len(whole.truth)))
    return replace(
        whole,
        first=np.where(luck[0] < first, whole.classes, whole.first),
        second=np.where(luck[0 if together else 1] < second, whole.classes, whole.second),
    )


@cache
def as_it_is():
    return replace(worlds.real_swapped(), swapped=False)


@cache
def with_more(product):
    """Products whose name holds this word come three times as often."""
    chosen = worlds.real()[0].dataset.eval.column("product", "product").str.contains(product, case=False).to_numpy(bool)
    rows, whole = np.repeat(np.arange(len(chosen)), 1 + 2 * chosen), as_it_is()
    return replace(whole, truth=whole.truth[rows], first=whole.first[rows], second=whole.second[rows])


@cache
def cut_short():
    spec, evidence = load_spec(SHARED / "cfpb" / "memo.yaml"), worlds.real()[1]
    texts = [(" ".join(text.split()[:CUT_WORDS]),) for text in evidence.texts[:CUT_ROWS]]
    jobs = [
        Job(name, model, locate(model.checkpoint[0], model, spec.folder), "fp32", texts, np.arange(CUT_ROWS))
        for name, model in spec.models.items()
    ]
    first, second = (scored.logits.argmax(1) for scored in run_all(jobs, "auto"))
    return replace(as_it_is(), truth=evidence.truth[:CUT_ROWS], first=first, second=second)


def drift_alarms():
    """5,000 validation rows and the new rows are drawn afresh for each sample. Target: an alarm on at most 6% where
    nothing has changed. The other rows are power. The cut texts are 1,000 of the real ones, scored again. Blank answers
    fall on random rows, independently for each model unless the row says "together". Two blank answers count as
    agreement."""
    for world, rows in ((World(2, alike=0.95), 300), (World(113), 1600)):
        yield partial(alarms, f"{world}, no change", partial(population, world), None, rows)
    yield partial(
        alarms, "113 long-tailed, repeated rows, no change", partial(population, World(113)), None, 1600, repeated=True
    )
    blank = partial(partial, with_blanks, World(10))
    for share, rows in ((0.002, 300), (0.05, 300), (0.05, 1600), (0.3, 1600)):
        yield partial(alarms, f"10 long-tailed, {share:.1%} blank, no change", blank(share, share), None, rows)
    yield partial(
        alarms, "10 long-tailed, 5.0% blank, repeated rows, no change", blank(0.05, 0.05), None, 1600, repeated=True
    )
    for then, now, rows in ((0, 0.9, 300), (0, 0.02, 300), (0.05, 0.1, 300), (0.05, 0.1, 1600)):
        task = f"10 long-tailed, both blank together, from {then:.0%} to {now:.0%}"
        yield partial(alarms, task, blank(then, then, True), blank(now, now, True), rows)
    yield partial(alarms, "10 long-tailed, one model blank, from 0% to 2%", blank(0, 0), blank(0, 0.02), 300)


def real_drift():
    changes = {
        "no change": None,
        "loans three times as frequent": partial(with_more, "loan"),
        "credit reports three times as frequent": partial(with_more, "credit report"),
        f"texts cut to {CUT_WORDS} words": cut_short,
    }
    yield from (
        partial(alarms, f"real, {name}", as_it_is, make, rows) for name, make in changes.items() for rows in (300, 1600)
    )
