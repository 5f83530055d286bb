"""Decide which rows are scored, and keep count of those that are set aside."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import xxhash

from reportgen import limits
from reportgen.dataset.classes import Vocabulary, natural_order
from reportgen.dataset.disclosure import Disclosure, is_class_number, stand_in
from reportgen.dataset.files import read_table
from reportgen.dataset.headless import with_found_columns
from reportgen.dataset.labels import read_counts, read_merge
from reportgen.dataset.multilabel import ADVICE
from reportgen.dataset.texts import Texts
from reportgen.errors import InputError, listed, setting
from reportgen.evidence.rows import LabelTrail, Training
from reportgen.evidence.task import positive_class
from reportgen.record import Record
from reportgen.spec import Spec, TableSource
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.resampling import renumber
from reportgen.tables.names import label_key, require_few_classes, tidy
from reportgen.tables.table import LISTS, Table

# The label of new rows, which have none.
UNLABELLED = "?"
# At most this many rows of a class are compared to see whether its name may be disclosed.
_ROWS_COMPARED = 1000


class SetAside(Record):
    no_label: int = 0
    no_text: int = 0
    small_class: int = 0


@dataclass(frozen=True)
class Labelled:
    """A table with its label and text columns found. `no_label` are the marks that were made blank.

    Rows that are `outside` the scope have no label either.
    """

    table: Table
    labels: pd.Series
    text_columns: tuple[pd.Series, ...]
    no_label: tuple[str, ...] = ()
    outside: Bools | None = None

    @cached_property
    def has_label(self) -> Bools:
        return ~_blank(self.labels)

    @cached_property
    def usable(self) -> Bools:
        return np.logical_and.reduce([self.has_label, *(~_blank(column) for column in self.text_columns)])

    @cached_property
    def outside_rows(self) -> Ints:
        if self.outside is None:
            return np.empty(0, np.intp)
        return np.flatnonzero(np.logical_and.reduce([self.outside, *(~_blank(column) for column in self.text_columns)]))

    @cached_property
    def label_counts(self) -> dict[str, int]:
        return dict(Counter(self.labels[self.usable].tolist()))

    @property
    def stored_classes(self) -> tuple[str, ...]:
        return tuple(self.table.class_names.get(str(self.labels.name), ()))

    def under(self, vocabulary: Vocabulary) -> Labelled:
        """Blank the marks for "no label", and rename the table's stored classes as the vocabulary does."""
        marks = tuple(label for label in self.label_counts if vocabulary.is_no_label(label))
        changes = vocabulary.renaming(self.stored_classes) | dict.fromkeys(marks, "")
        return replace(self, labels=self.labels.map(changes).fillna(self.labels), no_label=marks) if changes else self

    def inputs(self, rows: Ints) -> list[tuple[str, ...]]:
        return list(zip(*(column.iloc[rows].tolist() for column in self.text_columns), strict=True))

    def texts(self, rows: Ints) -> Texts | None:
        return Texts(self.text_columns, rows) if self.text_columns else None


@dataclass(frozen=True)
class Rows:
    """The scored rows.

    `kept` are their positions in the table, and `truth` their class numbers, or -1 if out of scope.
    """

    source: Labelled
    classes: tuple[str, ...]
    kept: Ints
    truth: Ints
    set_aside: SetAside

    @property
    def is_labelled(self) -> bool:
        return self.source.label_counts.keys() != {UNLABELLED}

    @property
    def numbers(self) -> Ints:
        return self.source.table.frame.index.to_numpy()[self.kept]

    @cached_property
    def texts(self) -> Texts | None:
        return self.source.texts(self.kept)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the labels and texts. It uses the classes' real names, so withholding one does not change it."""
        digest = xxhash.xxh3_128(np.ascontiguousarray(self.truth, "<i8").data)
        for text in chain(self.classes, self.texts or ()):
            digest.update(text.encode() + b"\0")
        return digest.hexdigest()

    def column(self, name: str, key: str) -> pd.Series:
        return self.source.table.column(name, key).iloc[self.kept]

    def outside(self) -> Rows | None:
        kept = self.source.outside_rows
        return replace(self, kept=kept, truth=np.full(len(kept), -1)) if len(kept) else None

    def joined(self, other: Rows) -> Rows:
        order = np.argsort(kept := np.concatenate([self.kept, other.kept]))
        return replace(self, kept=kept[order], truth=np.concatenate([self.truth, other.truth])[order])


@dataclass(frozen=True)
class Dataset:
    eval: Rows
    train: Rows | None
    training: Training | None
    trail: LabelTrail
    vocabulary: Vocabulary


def read_labelled(source: TableSource, spec: Spec, *, needs_text: bool) -> Labelled:
    data = spec.data
    wanted = [data.label, *data.text, *filter(None, (data.id, data.group))]
    table = read_table(source, folder=spec.folder, encoding=data.encoding, wanted=wanted)
    others = [data.date, *(axis.column for axis in spec.slices)]
    others += [condition.column for axis in spec.slices for condition in axis.where]
    table = with_found_columns(table.with_fields(filter(None, others)), data)
    lists: object = table.arrays.get(data.label, next(iter(table.arrays.values()), None) if table.headless else None)
    if lists is None and (column := table.frame.iloc[:, table.require(data.label, "data.label")]).dtype == object:
        lists = next((cell for cell in column.tolist() if isinstance(cell, LISTS) and len(cell) > 1), None)
    if lists is not None:
        raise InputError(
            f"In {table.name}, {data.label!r} holds a list of several labels or marks for a row. {ADVICE}. "
            "If each list marks one class, give that class's name or position."
        )
    labels, texts = table.column(data.label, "data.label"), read_texts(table, spec, needs_text)
    outside = labels.isin(out_of_scope(labels.unique(), spec)).to_numpy()
    return Labelled(table, labels.mask(outside, ""), texts, outside=outside if outside.any() else None)


def out_of_scope(labels: Iterable[str], spec: Spec) -> list[str]:
    if (name := spec.decision.out_of_scope) is None:
        return []
    merge = read_merge(spec.data.merge, spec.data.encoding)
    return [label for label in labels if label_key(name) in (label_key(label), label_key(merge(label)))]


def read_texts(table: Table, spec: Spec, needed: bool) -> tuple[pd.Series, ...]:
    if not needed and any(table.find(column) is None for column in spec.data.text):
        return ()
    texts = tuple(table.column(column, "data.text") for column in spec.data.text)
    for column in texts:
        if len(long := column.index[column.str.len() > limits.TEXT_CHARACTERS]):
            raise InputError(
                f"{table.name}, row {long[0]}: the text is over {limits.TEXT_CHARACTERS:,} characters. Shorten it."
            )
    return texts


def select_rows(spec: Spec, evaluation: Labelled, vocabulary: Vocabulary) -> Dataset:
    data = spec.data
    evaluation = evaluation.under(vocabulary)
    train = read_labelled(data.train, spec, needs_text=False).under(vocabulary) if data.train else None
    sources = [(evaluation.table.name, evaluation.label_counts)]
    if train:
        sources.append((train.table.name, train.label_counts))
    elif data.train_counts:
        counts = read_counts(data.train_counts, data.encoding)
        unused = {*out_of_scope(counts, spec), *filter(vocabulary.is_no_label, counts)}
        counts = {label: size for label, size in counts.items() if label not in unused}
        sources.append((data.train_counts.name, counts))
    vocabulary = vocabulary.numbered_as(label for _, counts in sources for label in counts)

    raw: Counter[str] = Counter()
    merged: dict[str, str] = {}
    for name, counts in sources:
        if not counts:
            raise InputError(
                f"No row of {name} has a label and a text. Check {setting('data.label')} and {setting('data.text')}."
            )
        require_few_classes(len(counts), f"The column {data.label!r} of {name}")
        # The tables share one spelling of each class that the label list lacks.
        usual = {label_key(known): known for known in merged.values() if known not in vocabulary.names}
        translated = vocabulary.translate(counts, name)
        merged = {label: usual.get(label_key(new), new) for label, new in translated.items()} | merged
        raw.update(counts)

    sizes: Counter[str] = Counter()
    for label, count in raw.items():
        sizes[merged[label]] += count
    large = {name for name, size in sizes.items() if size >= data.min_class_count}
    seen = {merged[label] for label in evaluation.label_counts} if vocabulary.names else set(sizes)
    unlisted = {*(seen & large), *vocabulary.only_predicted} - set(vocabulary.names)
    classes = (*vocabulary.names, *natural_order(list(unlisted)))
    number = {name: index for index, name in enumerate(classes) if name in large}
    class_of = {label: number.get(name, -1) for label, name in merged.items()}

    rows = keep_rows(evaluation, classes, class_of)
    if not len(rows.kept):
        raise InputError(f"No class has {data.min_class_count} rows, so none is left. Lower `data.min_class_count`.")
    if len(classes) < 2:
        raise InputError(
            f"{evaluation.table.name} has one class only. Check {setting('data.label')}, or list them in `labels`."
        )
    support = np.bincount(rows.truth, minlength=len(classes))
    vocabulary = replace(vocabulary, positive=positive_class(classes, support, spec.decision.positive))
    train_rows = keep_rows(train, classes, class_of) if train else None
    training = None
    if len(sources) > 1:
        per_class = np.zeros(len(classes) + 1, np.intp)
        np.add.at(per_class, [class_of[label] for label in sources[1][1]], list(sources[1][1].values()))
        training = _training(per_class[:-1], train_rows, data.group)
    disclosure = Disclosure.of(spec, [*vocabulary.spelled_out, *(sources[1][1] if data.train_counts else ())])
    stand_ins = _stand_ins({"": evaluation, "training": train}, merged, disclosure)
    # A model may also know a label that none of these rows has.
    absent = (name for name in vocabulary.learnt - set(merged.values()) if not is_class_number(name))
    stand_ins |= {
        name: f"(label of output {classes.index(name) + 1})"
        for name in sorted(absent)
        if not disclosure.allows(name, (), None)
    }
    trail = LabelTrail(dict(raw), merged, vocabulary.merge.entries, data.min_class_count, stand_ins)
    return Dataset(rows, train_rows, training, trail, vocabulary)


def _stand_ins(
    tables: Mapping[str, Labelled | None], merged: Mapping[str, str], disclosure: Disclosure
) -> dict[str, str]:
    """Give other names to the classes that are so rare that their label could be a row's private text."""
    unlisted = {name for name in merged.values() if not (is_class_number(name) or disclosure.allows(name, (), None))}
    texts: dict[str, list[str]] = {name: [] for name in unlisted}
    names: dict[str, str] = {}
    for kind, source in tables.items() if unlisted else ():
        if source is not None:
            usable = np.flatnonzero(source.usable)
            classes = source.labels.iloc[usable].map(merged)
            for name, positions in classes.groupby(classes.to_numpy()).indices.items():
                if name in unlisted:
                    rows = usable[positions[:_ROWS_COMPARED]]
                    texts[name] += source.texts(rows) or [f"{kind}{row}" for row in rows]
                    names.setdefault(name, stand_in(source.table.frame.index[rows[0]], kind))
    return {
        name: names[name]
        for name, examples in texts.items()
        if not disclosure.allows(name, range(len(examples)), examples)
    }


def keep_rows(source: Labelled, classes: Sequence[str], class_of: dict[str, int]) -> Rows:
    truth = source.labels.map(class_of).fillna(-1).to_numpy(dtype=np.intp)
    kept = np.flatnonzero(source.usable & (truth >= 0))
    set_aside = SetAside(
        no_label=int((~source.has_label).sum()) - len(source.outside_rows),
        no_text=int((source.has_label & ~source.usable).sum()),
        small_class=int(source.usable.sum()) - len(kept),
    )
    return Rows(source, tuple(classes), kept, truth[kept], set_aside)


def find_groups(rows: Rows, column: str | None) -> Ints:
    """Number the independent groups: rows that share a value of `column`, or else a text. A blank stands alone."""
    if column is None:
        texts = rows.texts
        return np.arange(len(rows.kept)) if texts is None else renumber(texts.hashes)
    codes, values = pd.factorize(rows.column(column, "data.group"))
    names = np.array([tidy(value) for value in values], dtype=object)
    return renumber(np.where((names == "")[codes], -1 - np.arange(len(codes)), renumber(names)[codes]))


def find_weights(rows: Rows, column: str | None) -> Floats | None:
    if column is None:
        return None
    table = rows.source.table
    weights = table.numbers(table.require(column, "data.weight"))[rows.kept, 0]
    if len(faulty := rows.numbers[~(np.isfinite(weights) & (weights >= 0))]):
        raise InputError(
            f"{table.name} has a {column!r} that is missing or negative in rows {listed(faulty.tolist())}. "
            "Give every row a weight of 0 or more."
        )
    if not weights.any():
        raise InputError(f"Every {column!r} in {table.name} is 0. Check {setting('data.weight')}.")
    return weights


def _training(counts: Ints, rows: Rows | None, group: str | None) -> Training:
    if rows is None or not len(rows.kept):
        return Training(counts)
    has_group = group is not None and rows.source.table.find(group) is not None
    return Training(counts, rows.truth, rows.texts, find_groups(rows, group if has_group else None))


def _blank(column: pd.Series) -> Bools:
    return ((column == "") | column.str.isspace()).to_numpy(dtype=bool)
