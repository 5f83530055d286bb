"""Work out which class each of a model's outputs stands for. Their order is never guessed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.dataset.classes import (
    Vocabulary,
    is_sign,
    marks_of_no_label,
    numbering_of,
    signs_among_classes,
    unlisted_numbers,
)
from reportgen.dataset.labels import Merge
from reportgen.errors import InputError
from reportgen.tables.names import (
    Names,
    as_position,
    checked_labels,
    class_number,
    label_key,
    require_few_classes,
    tidy,
)

ClassNames = tuple[str, ...]


@dataclass(frozen=True)
class Outputs:
    """What is known of one run's outputs.

    `stored` class names came with it, and `declared` ones are its `labels` in the spec. Their order is not `needed` if
    its output can be read without it. `predictions` are its distinct predicted labels, and `trained_on` its training
    labels as they were written. With `is_learnt`, the stored names came from training rows and not from a list.
    """

    source: str
    count: int | None
    stored: ClassNames | None
    declared: ClassNames | None = None
    needed: bool = True
    predictions: tuple[str, ...] = ()
    trained_on: ClassNames = ()
    is_learnt: bool = False


def names_of(classes: Iterable[Any]) -> ClassNames | None:
    """Return a fitted model's classes as names, or None if they are only the positions 0, 1, 2 and so on.

    >>> names_of(["ham", "spam"]), names_of([0, 1, 2]), names_of([1, 5])
    (('ham', 'spam'), None, ('1', '5'))
    """
    names = tuple(map(str, classes))
    return None if [class_number(name) for name in names] == list(range(len(names))) else names


def name_outputs(
    runs: Sequence[Outputs], shared: ClassNames | None, label_counts: Mapping[str, int], merge: Merge
) -> tuple[list[ClassNames | None], Vocabulary]:
    """Return each run's class names in output order (None if it predicts only labels), and their joint vocabulary."""
    names = [_known_names(run, shared) for run in runs]
    lists = [class_names for class_names in names if class_names]
    spelled_out = [str(name) for group in (*lists, *(run.predictions for run in runs)) for name in group]
    sizes = [
        *map(len, lists),
        *filter(
            None, (run.count or len(set(map(class_number, run.predictions)) - {None}) for run in runs if not lists)
        ),
    ]
    merged_labels = [merge(label) for label in label_counts]
    signs = signs_among_classes(merged_labels, spelled_out)
    merged_labels = [label for label in merged_labels if not is_sign(label) or label_key(label) in signs]
    no_label = marks_of_no_label(merged_labels, spelled_out, sizes)
    labels = [label for label in merged_labels if class_number(label) not in no_label]
    numbered = all(as_position(name) is not None for class_names in lists for name in class_names)
    for index, run in enumerate(runs):
        if run.count:
            require_few_classes(run.count, run.source)
        if names[index] is None and run.count:
            if numbering := numbering_of(labels, run.count):
                spelling = {class_number(label): tidy(label) for label in labels}
                names[index] = (
                    tuple(spelling.get(number, str(number)) for number in numbering) if numbered else lists[0]
                )
            elif run.needed:
                raise InputError(
                    f"{run.source} has {run.count} outputs with no class names, and the labels are not positions "
                    f"from 0 to {run.count - 1}. Add `labels`: the class names in output order."
                    + " One score for each row is the second class's."
                    * (run.count == 2)
                )
        if (run_names := names[index]) and run.count and len(run_names) != run.count and run.needed:
            raise InputError(
                f"{run.source} has {run.count} outputs, but {len(run_names)} class names are given for it. "
                "Correct `labels`, or give this model its own."
            )

    orders = [shared] if shared else [class_names for class_names in names if class_names]
    agreed = len({tuple(map(label_key, order)) for order in orders}) == 1
    classes: list[str] = []
    for order in (*orders, *filter(None, names)):
        known, unmerged = Names(classes), Names(name for name in order if merge.output(name) == name)
        merged = (unmerged.spelling(new) or new for new in map(merge.output, order))
        classes += dict.fromkeys(new for new in merged if known.index(new) is None)
    trained_on = tuple(label for run in runs for label in run.trained_on if class_number(label) is not None)
    listed = [shared, *(run.declared if run.is_learnt else given for run, given in zip(runs, names, strict=True))]
    known = Names(merge.output(name) for group in listed for name in group or ())
    only_predicted = () if classes else (number for run in runs for number in unlisted_numbers(labels, run.predictions))
    return names, Vocabulary(
        tuple(classes),
        orders[0] if agreed else None,
        merge,
        no_label,
        trained_on,
        signs=signs,
        learnt=frozenset(name for name in classes if known.index(name) is None),
        only_predicted=tuple(dict.fromkeys(only_predicted)),
    )


def _known_names(run: Outputs, shared: ClassNames | None) -> ClassNames | None:
    if run.declared or run.stored is None:
        return run.declared or shared
    stored = checked_labels(run.stored, run.source)
    if shared is None or len(shared) != len(stored):
        return stored
    # Stored names are joined by name. The spec's list may rename them, but not where it would reorder them.
    known = Names(shared)
    return shared if all(known.index(name) in (None, index) for index, name in enumerate(stored)) else stored
