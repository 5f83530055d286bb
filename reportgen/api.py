"""The Python API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from reportgen.errors import ARGUMENT_NAMES
from reportgen.memo import MemoData
from reportgen.postprocessing.policy import Policy
from reportgen.render import tables
from reportgen.render.formats import DEFAULT_FORMATS
from reportgen.render.page import notebook_frame
from reportgen.render.templating import as_text
from reportgen.spec import load_spec
from reportgen.workflows.build import Built, build_spec
from reportgen.workflows.compare import SPEC_KEYS, Arguments, compare_values
from reportgen.workflows.handover import Unstored, policy_of
from reportgen.workflows.render import render_memo


class Memo(MemoData):
    """A memo, with the attributes of memo.json. It can save and show itself."""

    _unstored: Unstored | None = None

    def policy(self) -> Policy:
        """Return the post-processing of the recommended model, ready to apply to new scores."""
        return policy_of(self, self._unstored)

    def save(self, out: str | Path, formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        return render_memo(self, Path(out), formats, unstored=self._unstored)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables of `--format csv` as data frames, by name."""
        return {name: pd.DataFrame(rows) for name, rows in tables.all_tables(self).items()}

    def metrics(self) -> dict[str, float]:
        """Return the headline figures as a flat dict of numbers, for an experiment tracker."""
        return tables.headline_figures(self)

    def __str__(self) -> str:
        return as_text("terminal/memo.j2", memo=self, document=self.document, names=self.names)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return notebook_frame(self)


def build(
    spec_path: str | Path = "memo.yaml",
    *,
    out: str | Path = "out",
    formats: Iterable[str] = DEFAULT_FORMATS,
    final: bool = False,
    baseline: bool = False,
    sample: int | None = None,
) -> Memo:
    """Build the memo of a spec into `out`. Raises InputError where the input cannot be used.

    `final` also scores the sealed test split. `baseline` trains one although the spec does not ask for it.
    `sample` makes it a preview, on that many random rows.
    """
    return _memo_of(
        build_spec(load_spec(Path(spec_path)), Path(out), formats, final=final, baseline=baseline, sample=sample)
    )


def compare(
    truth: ArrayLike | str,
    predictions: Mapping[str, Any],
    *,
    frame: Any = None,
    texts: ArrayLike | str | None = None,
    groups: ArrayLike | str | None = None,
    weights: ArrayLike | str | None = None,
    features: Any = None,
    labels: ArrayLike | Mapping[Any, Any] | str | Path | None = None,
    train: Any = None,
    train_counts: Mapping[Any, int] | pd.Series | None = None,
    metric: str | Callable[[Any, Any], float] | None = None,
    positive: str | int | bool | None = None,
    margin: float | None = None,
    requirements: Mapping[str, Any] | None = None,
    production: str | int | None = None,
    prior: str | int | None = None,
    slices: Sequence[str | Mapping[str, Any]] | str | None = None,
    title: str | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    formats: Iterable[str] = DEFAULT_FORMATS,
    **settings: Any,
) -> Memo:
    """Judge one to twenty models against the true labels.

    Each is its logits, probabilities or predictions; a fitted estimator, which gets `features`; or a function of a list
    of `texts`. A list of these contains several training runs. With `frame`, each prediction and `truth`, `texts`,
    `groups` and `weights` may be the name of one of its columns. `settings` are the spec's other keys. `metric`
    is a name, or any `f(y_true, y_pred)` of which more is better. Files are written only if `out` is given.

    >>> truth = ["cat", "dog"] * 50
    >>> memo = compare(truth, {"old": truth[:80] + ["cat"] * 20, "new": truth})
    >>> memo.recommendation.model, memo.models["old"].accuracy
    ('new', 0.9)
    """
    named = None if positive is None else str(positive)
    decision = _given(metric=metric, positive=named, margin=margin, requirements=requirements, prior=prior)
    settings |= _given(labels=labels, slices=slices, title=title, seed=seed)
    arguments = Arguments(
        truth, predictions, frame, texts, groups, weights, features, train, train_counts, production, decision, settings
    )
    with ARGUMENT_NAMES.set(SPEC_KEYS):
        return _memo_of(compare_values(arguments, Path(out) if out else None, formats))


def _memo_of(built: Built) -> Memo:
    memo = Memo.model_construct(**dict(built.memo))
    memo._unstored = built.unstored
    return memo


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}
