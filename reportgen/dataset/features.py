"""Collect what slice discovery may search: words, column values, axes and clusters."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import scipy

from reportgen import limits
from reportgen.dataset.axes import column_axis
from reportgen.dataset.texts import some_of
from reportgen.dataset.words import common_terms
from reportgen.errors import InputError
from reportgen.evidence import Axis, Evidence
from reportgen.evidence.rows import Features, SliceCondition
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import count_groups
from reportgen.stats.resampling import renumber
from reportgen.tables.names import column_key
from reportgen.tables.numbers import is_number
from reportgen.tables.table import Table

# Only what this many independent rows share, and 1% of them, is searched: nothing rarer can name a person.
MIN_COMMON = 60
# If the texts together are longer than this, only a sample of them is searched for words.
_MAX_CHARACTERS = 12_000_000
# Only the first columns are searched, and none with a header or a value longer than this.
_MAX_COLUMNS, _MAX_CELL_LENGTH = 100, 200
# A column gives a target away if knowing it leaves less than this share of the errors.
_ERRORS_LEFT = 0.1
_RESERVED_WORDS = re.compile(
    r"\b(ids?|index|unnamed|labels?|target|truth|pred\w*|answer|scores?|prob(s|a|ability|abilities)?|logits?|conf(idence)?|correct)\b"
)


def find_features(evidence: Evidence, columns: Sequence[Axis] = (), cluster: Ints | None = None) -> Features:
    """Build the matrix of conditions that slice discovery searches.

    `columns` are those that the spec does not name, so their values are searched but never stored.
    """
    groups, texts = evidence.groups, evidence.texts
    least = _min_groups(groups)
    sample = _sample(evidence, texts) if texts else None
    terms, matrix = _terms(texts, groups, sample) if texts else ([], scipy.sparse.csc_array((len(groups), 0)))
    conditions, blocks = [SliceCondition.model_construct(words=term) for term in terms], [matrix]

    def add(condition: SliceCondition, inside: Bools) -> None:
        if count_groups(groups[inside]) >= least:
            conditions.append(condition)
            blocks.append(scipy.sparse.csc_array(inside[:, None], dtype=float))

    for axis in evidence.axes:
        for index, name in enumerate(axis.slices if axis.kind != "where" else ()):
            # A name in the spec has at most 500 characters.
            add(SliceCondition(axis=axis.name, slice=name[:500]), axis.member == index)
    for axis in columns:
        for index in range(len(axis.slices)):
            add(SliceCondition(column=axis.name), axis.member == index)
    for number in np.unique(cluster) if cluster is not None and terms else ():
        add(SliceCondition(cluster=number, about=_distinctive(terms, matrix, cluster == number)), cluster == number)
    return Features(conditions, scipy.sparse.hstack(blocks, format="csc"), texts is not None, sample)


def _min_groups(groups: Ints) -> int:
    return max(MIN_COMMON, int(groups.max() + 1) // 100)


def _sample(evidence: Evidence, texts: Sequence[str]) -> Ints | None:
    """Draw rows from the half that is searched, up to the limit on characters. Return None if all rows fit."""
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    if lengths.sum() <= _MAX_CHARACTERS:
        return None
    rows = evidence.rng("rows for words").permutation(evidence.halves[0])
    return np.sort(rows[: np.searchsorted(np.cumsum(lengths[rows]), _MAX_CHARACTERS) + 1])


def _terms(texts: Sequence[str], groups: Ints, sample: Ints | None) -> tuple[list[str], scipy.sparse.csc_array]:
    if sample is None:
        return common_terms(texts, groups, _min_groups(groups))
    sample_groups = renumber(groups[sample])
    terms, marks = common_terms(some_of(texts, sample), sample_groups, _min_groups(sample_groups))
    return terms, scipy.sparse.csc_array((marks.data, sample[marks.indices], marks.indptr), (len(texts), len(terms)))


def searchable_columns(table: Table, evidence: Evidence, reserved: Sequence[str]) -> Iterator[Axis]:
    """Yield the columns with few values that are not labels, predictions or ids, by name or by content."""
    if len(evidence.truth) < 2 * MIN_COMMON:
        return
    taken = {column_key(name) for name in (*reserved, *evidence.names, "")}
    keys = [column_key(header) for header in table.headers]
    for index, key in enumerate(keys[:_MAX_COLUMNS]):
        if key in taken or keys.count(key) > 1 or _RESERVED_WORDS.search(key) or len(key) > _MAX_CELL_LENGTH:
            continue
        values = table.strings(index).iloc[evidence.table_positions]
        if values.str.len().max() > _MAX_CELL_LENGTH:
            continue
        if values.nunique() > 2 * limits.SLICES_PER_AXIS and not any(map(is_number, values[:100])):
            continue
        try:
            axis = column_axis(table.headers[index], values)
        except InputError:
            continue
        labels = [evidence.truth, *(model.predicted for model in evidence.models)]
        outcomes = [evidence.correct(model).astype(np.intp) for model in evidence.models]
        if not any(_determines(axis.member, target) for target in (*labels, *outcomes)):
            yield axis


def _determines(values: Ints, targets: Ints) -> bool:
    """Whether knowing the value removes nearly all errors of guessing the commonest target (Goodman-Kruskal lambda)."""
    best = pd.DataFrame({"value": values, "target": targets}).value_counts().groupby(level=0).max().sum()
    return bool(len(targets) - best < _ERRORS_LEFT * (len(targets) - np.bincount(targets).max()))


def _distinctive(terms: Sequence[str], matrix: scipy.sparse.csc_array, inside: Bools) -> str:
    """Name a cluster by the three words that add most to its Kullback-Leibler divergence from all rows."""
    here, everywhere = matrix.T @ inside.astype(float) / inside.sum(), matrix.mean(axis=0)
    lift = here * np.log((here + 1e-9) / everywhere)
    return ", ".join([terms[index] for index in np.argsort(-lift, kind="stable") if " " not in terms[index]][:3])[:400]
