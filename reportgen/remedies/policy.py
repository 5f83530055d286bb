"""A policy as it is deployed: a folder of plain data, applied to new scores."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, reading
from reportgen.remedies.forms import Form, Opinion
from reportgen.remedies.rules import Decisions, Rules
from reportgen.remedies.words import Words
from reportgen.stats.arrays import Bools

# A pair of texts is one row.
Text = str | tuple[str, ...]
RULES, WORDS, WEIGHTS = "policy.json", "words.json", "word-weights.npy"


@dataclass(frozen=True)
class Policy:
    """The remedies that a memo chose, fitted and ready for new rows."""

    rules: Rules = field(repr=False)
    words: Words | None = field(default=None, repr=False)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open the folder that `--format policy` wrote. Nothing in it is run."""
        folder = Path(folder).parent if Path(folder).name == RULES else Path(folder)
        if not (folder / RULES).is_file():
            raise InputError(f"{folder} has no {RULES}. Name the folder that `--format policy` wrote, as out/policy.")
        with reading(folder / RULES, "a policy"):
            stored = json.loads((folder / RULES).read_bytes())
            if stored["reportgen_policy"] > 1:
                raise InputError(f"{folder / RULES} was written by a later reportgen. Upgrade reportgen.")
            rules = Rules.model_validate(stored)
        if not rules.reads_texts:
            return cls(rules)
        if lacking := [name for name in (WORDS, WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"{folder} lacks {listed(lacking)}. Copy the whole folder.")
        with reading(folder / WORDS, "the policy's words"):
            words = Words(json.loads((folder / WORDS).read_bytes()), np.load(folder / WEIGHTS, allow_pickle=False))
        if words.weights.shape != (len(words.rarity) + 1, len(rules.inputs[-1].columns)):
            raise InputError(f"The files in {folder} are not of one policy. Copy the whole folder.")
        return cls(rules, words)

    def files(self) -> dict[str, str | np.ndarray]:
        files: dict[str, str | np.ndarray] = {RULES: self.rules.model_dump_json(indent=1) + "\n"}
        if self.words:
            files |= {WORDS: json.dumps(self.words.rarity, ensure_ascii=False, indent=0) + "\n"}
            files |= {WEIGHTS: self.words.weights}
        return files

    @property
    def models(self) -> list[str]:
        """Those whose scores `apply` needs."""
        return self.rules.models

    @property
    def needs_texts(self) -> bool:
        return self.rules.reads_texts

    def apply(self, scores: Mapping[str, Any], texts: Iterable[Text] | None = None) -> pd.DataFrame:
        """The `prediction`, `confidence` and `accepted` of each row. Rows that are not accepted go to a person.

        Each model's scores are of the kind and in the order that the spec gave. Other models' are ignored.
        """
        self._require(scores, self.models)
        first, *others = self.rules.inputs
        given = scores[first.model]
        opinions = [first.read(given)]
        needed = self._asked(opinions[0]) if others else None
        opinions += [each.read(self._values(each, scores, texts, len(given)), needed) for each in others]
        table = self.as_table(self.rules.decide(opinions))
        return table.set_axis(given.index) if isinstance(given, pd.Series | pd.DataFrame) else table

    def asks(self, scores: Mapping[str, Any]) -> Bools:
        """From the first model's scores, the rows that the others must score. Theirs may be NaN elsewhere."""
        self._require(scores, self.models[:1])
        return self._asked(self.rules.inputs[0].read(scores[self.models[0]]))

    def as_table(self, decided: Decisions) -> pd.DataFrame:
        names = np.array(self.rules.classes, dtype=object)
        answers = names[np.where(decided.answers < 0, self.rules.fallback, decided.answers)]
        confidence = np.full(len(answers), np.nan) if decided.confidence is None else decided.confidence
        return pd.DataFrame({"prediction": answers, "confidence": confidence, "accepted": decided.accepted})

    def __repr__(self) -> str:
        return f"<Policy on {listed(self.models)}{' and texts' * self.needs_texts}: {len(self.rules.classes)} classes>"

    def _asked(self, first: Opinion) -> Bools:
        size, rows = len(self.rules.classes), len(first)
        if self.rules.cascade is None or not rows:
            return np.full(rows, len(self.rules.inputs) > 1)
        return np.concatenate([self.rules.asks(first.logits(each, size)) for each in first.blocks(size)])

    def _require(self, scores: Mapping[str, Any], names: list[str]) -> None:
        if not isinstance(scores, Mapping):
            raise InputError(f"`scores` must name each model, as in {{{names[0]!r}: array}}.")
        if lacking := [name for name in names if scores.get(name) is None]:
            raise InputError(f"The policy needs the scores of {listed(lacking)}, which `scores` lacks. Add them.")

    def _values(self, form: Form, scores: Mapping[str, Any], texts: Iterable[Text] | None, rows: int) -> Any:
        if form.kind != "texts" or self.words is None:
            return scores[form.model]
        if texts is None or isinstance(texts, str | pd.DataFrame):
            raise InputError("The policy also weighs each row's words. Pass `texts`, a list with one for each row.")
        if len(texts := list(texts)) != rows:
            raise InputError(f"`texts` has {len(texts):,} rows, and the scores have {rows:,}. Pass the same rows.")
        return self.words.scores(["" if each is None or each != each else _joined(each) for each in texts])


def _joined(text: object) -> str:
    return "\n".join(map(str, text)) if isinstance(text, tuple | list) else str(text)
