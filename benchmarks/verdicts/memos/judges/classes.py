"""Which classes go wrong, and how."""

import numpy as np

from benchmarks.verdicts.memos.judges.case import judges

TAIL, CLASSES = "where errors on rare classes land", "a class is missed or confused"
LABELS = "likely label errors"


def in_tier(case, tier):
    """By class, with a last place for answers that name none."""
    inside = np.zeros(len(case.truth.population.labels) + 2, bool)
    inside[[case.truth.label(label.name) for label in case.memo.confusion.classes if label.tier == tier]] = True
    return inside


def _lands_mostly(case, name, tier):
    truth, predicted = case.truth, case.truth.predicted(name)
    errors = in_tier(case, "tail")[truth.truth] & ~truth.right(name) & (predicted >= 0)
    return truth.mean(in_tier(case, tier)[predicted], errors) > 0.5


@judges(TAIL, "tail_errors_land", "tail_share")
def lands(claim, case):
    if claim.verdict == "diffuse":
        return None
    return all(_lands_mostly(case, name, claim.verdict) for name in claim.names or [claim.model])


@judges(TAIL, "tail_remedy")
def tail_remedy(claim, case):
    truth, tail = case.truth, in_tier(case, "tail")[case.truth.truth]
    weaker = all(truth.accuracy(name, tail) < truth.accuracy(name, ~tail) for name in claim.names)
    return weaker and lands(claim, case) is not False


@judges(TAIL, "tail_gap")
def tail_gap(claim, case):
    return claim.model and case.truth.accuracy_lead(claim.model, in_tier(case, "tail")[case.truth.truth]) > 1e-9


@judges(CLASSES, "dead_classes", "dead_classes_bearing")
def dead_classes(claim, case):
    truth = case.truth
    return all(truth.accuracy(claim.model, truth.truth == truth.label(name)) < 0.5 for name in claim.names)


@judges(CLASSES, "confuser_advice")
def confuser_advice(claim, case):
    """A class that it speaks of does lose a tenth of its errors, or more, to that confuser."""
    if claim.verdict == "none":
        return None
    truth = case.truth
    return any(
        truth.mean(
            truth.predicted(name) == truth.label(weakest.confusers[0].name),
            (truth.truth == truth.label(weakest.name)) & ~truth.right(name),
        )
        >= 0.1
        for name in case.truth.names
        for weakest in case.memo.confusion.models[name].worst
        if weakest.confusers and weakest.confusers[0].main and weakest.confusers[0].link == claim.verdict
    )


@judges(CLASSES, "costliest_confusion")
def costly_confusion(claim, case):
    """Its classes are mistaken for each other more than if wrong answers ignored the true class."""
    truth, members = case.truth, list(map(case.truth.label, claim.names))
    wrong, predicted = ~truth.right(claim.model), truth.predicted(claim.model)
    at_stake, drawn = wrong & np.isin(truth.truth, members), np.isin(predicted, members)
    attracted = np.bincount(predicted[wrong & drawn], minlength=max(members) + 1)[truth.truth[at_stake]]
    return drawn[at_stake].mean() > np.mean(((wrong & drawn).sum() - attracted) / (wrong.sum() - attracted))


@judges(LABELS, "label_errors")
def label_errors(claim, case):
    return case.truth.population.mislabelled if claim.verdict == "too_many" else None
