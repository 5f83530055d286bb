"""The Python API."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.memo import Memo as MemoData
from reportgen.render.formats import DEFAULT_FORMATS
from reportgen.render.page import notebook_frame
from reportgen.spec import load_spec
from reportgen.workflows.build import build_spec
from reportgen.workflows.compare import compare_values
from reportgen.workflows.render import render_memo


class Memo(MemoData):
    """It has the attributes of memo.json, and can save and show itself."""

    def save(self, out: str | Path, formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        return render_memo(self, Path(out), formats)

    def _repr_html_(self) -> str:
        return notebook_frame(self)


def build(
    spec_path: str | Path = "memo.yaml",
    *,
    out: str | Path = "out",
    formats: Iterable[str] = DEFAULT_FORMATS,
    final: bool = False,
    baseline: bool = False,
) -> Memo:
    """Build the memo of a spec into `out`. Raises InputError where the input cannot be used.

    `final` also scores the sealed test split. `baseline` trains one although the spec does not ask for it.
    """
    built = build_spec(load_spec(Path(spec_path)), Path(out), formats, final=final, baseline=baseline)
    return Memo.model_construct(**dict(built.memo))


def compare(
    truth: Any,
    predictions: Mapping[str, Any],
    *,
    frame: pd.DataFrame | None = None,
    texts: Any = None,
    groups: Any = None,
    out: str | Path | None = None,
    formats: Iterable[str] = DEFAULT_FORMATS,
    **settings: Any,
) -> Memo:
    """Compare two models' logits, probabilities or answers with the true labels.

    With `frame`, `truth`, `texts`, `groups` and each prediction may be the name of one of its columns.
    `settings` are the spec's keys. Files are written only if `out` is given.

    >>> truth = ["cat", "dog"] * 50
    >>> memo = compare(truth, {"old": truth[:80] + ["cat"] * 20, "new": truth})
    >>> memo.recommendation.model, memo.models["old"].accuracy
    ('new', 0.9)
    """
    columns = {"label": truth, "text": texts, "group": groups}
    built = compare_values(columns, predictions, frame, settings, Path(out) if out else None, formats)
    return Memo.model_construct(**dict(built.memo))
