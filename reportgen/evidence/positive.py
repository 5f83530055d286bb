"""Which class is the positive one: that of a threshold, of misses and false alarms, and of a metric of one class."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Ints
from reportgen.tables.names import Names, by_truth

# One of two classes is rare under this share of the rows.
RARE = 0.2


def positive_class(classes: Sequence[str], support: Ints, declared: str | None) -> int:
    """The declared class; else, of two, the one that means yes; else a rare one; else the last.

    >>> [positive_class(classes, np.array([5, 95]), None) for classes in (["no", "yes"], ["fraud", "ok"])]
    [1, 0]
    >>> positive_class(["cat", "dog"], np.array([40, 60]), None), positive_class(["a", "b"], np.array([5, 95]), "B")
    (1, 1)
    """
    if declared is not None and (found := Names(classes).index(declared)) is not None:
        return found
    among = [0, 1] if len(classes) == 2 else np.flatnonzero(support).tolist()
    if len(among) == 2 and (name := by_truth("yes", [classes[at] for at in among])):
        return classes.index(name)
    return among[0] if len(among) == 2 and support[among[0]] < RARE * support.sum() else among[-1]
