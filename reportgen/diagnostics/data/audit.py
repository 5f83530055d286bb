"""Is a confusion the model's, or the pipeline's? The merge map, the labels and repeated texts."""

from collections import Counter
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.wording import changed_words, near_duplicate_pairs, near_duplicates, words
from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence
from reportgen.evidence.rows import LabelTrail
from reportgen.record import Record
from reportgen.stats.graph import components
from reportgen.tables.names import Names, label_key

PipelineCause = Literal["unmerged_labels", "doubtful_merge", "conflicting_labels"]
# How many pairs of conflicting labels the memo stores.
_CONFLICTS_SHOWN = 10


class Step(Record):
    """Labels and rows, of training and evaluation together, after one step of the pipeline."""

    labels: int
    rows: int


class MapEntry(Record):
    """`then` is where a chain would have led. `rows` carry the old label."""

    old: str
    new: str
    rows: int
    then: str | None = None


class ClassSize(Record):
    name: str
    rows: int


class Conflict(Record):
    labels: tuple[str, str]
    texts: int


class Conflicts(NamedTuple):
    texts: int | None
    pairs: list[Conflict]


class Audit(Record):
    steps: dict[Literal["raw", "merged", "kept"], Step]
    rows_lost: int
    min_class_count: int
    identity: list[MapEntry]
    chains: list[MapEntry]
    loops: list[MapEntry]
    unmatched: list[MapEntry]
    second_look: list[MapEntry]
    near_duplicate_labels: list[list[str]]
    just_kept: list[ClassSize]
    just_dropped: list[ClassSize]
    conflicting_texts: int | None
    conflicts: list[Conflict]

    @property
    def merges(self) -> bool:
        return self.steps["merged"].labels < self.steps["raw"].labels

    @property
    def drops_small_classes(self) -> bool:
        return self.min_class_count > 1


@about("data")
def find_conflicts(evidence: Evidence) -> Conflicts:
    """Texts that appear with more than one label, in evaluation or training, and those pairs of labels."""
    if evidence.overlap is None:
        return Conflicts(None, [])
    text, labels = evidence.overlap.text, evidence.truth
    if len(text) > len(labels) and evidence.training and evidence.training.truth is not None:
        labels = np.concatenate([labels, evidence.training.truth])
    seen = pd.DataFrame({"text": text, "label": labels}).drop_duplicates()
    disputed = seen[seen.duplicated("text", keep=False)].groupby("text")["label"]
    pairs = Counter(pair for _, text_labels in disputed for pair in combinations(sorted(text_labels)[:20], 2))
    return Conflicts(
        disputed.ngroups,
        [
            Conflict(labels=(evidence.classes[one], evidence.classes[other]), texts=count)
            for (one, other), count in pairs.most_common()
        ],
    )


@about("data", conflicts=find_conflicts)
def diagnose(evidence: Evidence, conflicts: Conflicts) -> Audit:
    trail, sizes = evidence.trail, _class_sizes(evidence)
    least = trail.min_class_count
    kept = {name: size for name, size in sizes.items() if size >= least}
    entries = _entries(trail)
    moving = [entry for entry in entries if entry.old != entry.new]
    return Audit(
        steps={
            "raw": Step(labels=len({label_key(label) for label in trail.raw_counts} or sizes), rows=sizes.total()),
            "merged": Step(labels=len(sizes), rows=sizes.total()),
            "kept": Step(labels=len(kept), rows=sum(kept.values())),
        },
        rows_lost=sizes.total() - sum(kept.values()),
        min_class_count=least,
        identity=[entry for entry in entries if entry.old == entry.new],
        chains=[entry for entry in moving if entry.then and not _loops(entry.old, trail)],
        loops=[entry for entry in moving if _loops(entry.old, trail)],
        unmatched=[entry for entry in moving if not entry.rows],
        second_look=_second_look(entries),
        near_duplicate_labels=[
            list(map(trail.shown, family))
            for family in _families(list(dict.fromkeys([*evidence.classes, *sorted(sizes)])))
        ],
        just_kept=_sized(trail, sizes, least, least + 1) if least > 1 else [],
        just_dropped=_sized(trail, sizes, least - 1, least - 1),
        conflicting_texts=conflicts.texts,
        conflicts=conflicts.pairs[:_CONFLICTS_SHOWN],
    )


@about("data", conflicts=find_conflicts, audit=diagnose)
def pipeline_causes(evidence: Evidence, conflicts: Conflicts, audit: Audit) -> dict[frozenset[str], PipelineCause]:
    """Pairs of classes that the labels themselves make hard to tell apart."""
    causes: dict[frozenset[str], PipelineCause] = {}
    for conflict in conflicts.pairs:
        causes[frozenset(conflict.labels)] = "conflicting_labels"
    for entry in audit.second_look:
        for name in evidence.classes:
            if entry.rows and name != entry.new and near_duplicates(entry.old, name):
                causes[frozenset((entry.new, name))] = "doubtful_merge"
    for one, other in near_duplicate_pairs(evidence.classes):
        causes[frozenset((evidence.classes[one], evidence.classes[other]))] = "unmerged_labels"
    return causes


def _class_sizes(evidence: Evidence) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for label, count in evidence.trail.raw_counts.items():
        sizes[evidence.trail.merged[label]] += count
    return sizes or +Counter(dict(zip(evidence.classes, evidence.task.support.tolist(), strict=True)))


def _sized(trail: LabelTrail, sizes: Counter[str], low: int, high: int) -> list[ClassSize]:
    return [ClassSize(name=trail.shown(name), rows=size) for name, size in sorted(sizes.items()) if low <= size <= high]


def _entries(trail: LabelTrail) -> list[MapEntry]:
    olds = Names(trail.entries)
    rows: Counter[str | None] = Counter()
    for label, count in trail.raw_counts.items():
        rows[olds.spelling(label)] += count
    return [
        MapEntry(old=old, new=new, rows=rows[old], then=then if (then := trail.entries.get(new)) != new else None)
        for old, new in trail.entries.items()
    ]


def _loops(start: str, trail: LabelTrail) -> bool:
    seen, label = set(), trail.entries[start]
    while label in trail.entries and label not in seen and label != start:
        seen.add(label)
        label = trail.entries[label]
    return label == start


def _second_look(entries: list[MapEntry]) -> list[MapEntry]:
    """Merges between labels that read alike, but where the new one says something that the old did not."""
    doubtful = []
    for entry in entries:
        dropped, added = changed_words(entry.old, entry.new)
        # "repay" for "pay" is a spelling, not a meaning.
        added = {word for word in added if not any(word in old or old in word for old in dropped)}
        if added and set(words(entry.old)) & set(words(entry.new)):
            doubtful.append((not entry.rows, not dropped, len(added) + len(dropped), -entry.rows, entry))
    return [entry for *_, entry in sorted(doubtful, key=lambda item: item[:4])]


def _families(labels: list[str]) -> list[list[str]]:
    if not (pairs := list(near_duplicate_pairs(labels))):
        return []
    left, right = np.transpose(pairs)
    family = components(left, right, len(labels))
    return [
        [labels[index] for index in np.flatnonzero(family == number)]
        for number in np.flatnonzero(np.bincount(family) > 1)
    ]
