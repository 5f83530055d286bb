"""A policy as it is deployed: a folder of plain data, applied to new scores."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reportgen.errors import InputError, listed, reading
from reportgen.postprocessing.rules import PolicyOutput, PolicyRules
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.reader.output import ModelOutput
from reportgen.record import Record
from reportgen.stats.arrays import Bools

# The reader loads on first use, so that importing a policy stays quick.
if TYPE_CHECKING:
    from reportgen.reader.by_schema import SchemaReader
    from reportgen.reader.parts import Parts
    from reportgen.tables.table import Table

# A pair of texts is one row.
Text = str | tuple[str, ...]
RULES, WORDS, WEIGHTS = "policy.json", "words.json", "word-weights.npy"
_ADDED_LATER = {"numbers", "yes_or_no", "confidence_kind", "overruled", "answers_header", "extent", "unit_share"}


@dataclass(frozen=True)
class Policy:
    """The post-processing that a memo chose, fitted and ready for new rows."""

    rules: PolicyRules = field(repr=False)
    words: TfidfModel | None = field(default=None, repr=False)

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
            try:
                rules = PolicyRules.model_validate(stored, extra="forbid")
            except ValidationError as error:
                first = error.errors()[0]
                raise ValueError(": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))) from None
            if missing := sorted(_missing_keys(rules)):
                raise ValueError(f"it lacks the key {missing[0]!r}")
        if not rules.reads_texts:
            return cls(rules)
        if lacking := [name for name in (WORDS, WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"{folder} lacks {listed(lacking)}. Copy the whole folder.")
        with reading(folder / WORDS, "the policy's words"):
            words = TfidfModel(json.loads((folder / WORDS).read_bytes()), np.load(folder / WEIGHTS, allow_pickle=False))
        if (
            words.weights.shape != (len(words.rarity) + 1, len(rules.inputs[-1].columns))
            or not np.isfinite(words.weights).all()
        ):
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
        """The models whose scores `apply` needs."""
        return self.rules.models

    @property
    def needs_texts(self) -> bool:
        return self.rules.reads_texts

    @cached_property
    def readers(self) -> list[SchemaReader]:
        """One for each of `models`."""
        from reportgen.reader.by_schema import SchemaReader

        return [SchemaReader(schema, self.rules.classes) for schema in self.rules.inputs[: len(self.models)]]

    def apply(self, scores: Mapping[str, Any], texts: Iterable[Text] | None = None) -> pd.DataFrame:
        """The `prediction`, `confidence` and `accepted` of each row. Rows that are not accepted go to a person.

        Each model's output is of the kind that the memo read. Other models' are ignored.
        """
        first, *others = self._parts(scores, self.models, texts)
        # Columns of the outputs, such as ids, may also show their order.
        others = [self._beside(other, first.table) for other in others]
        table = self.decide([first, *others], texts)
        given = next(values for name, values in scores.items() if str(name) == self.models[0])
        return table.set_axis(given.index) if isinstance(given, pd.Series | pd.DataFrame) else table

    def asks(self, scores: Mapping[str, Any]) -> Bools:
        """From the first model's scores, the rows that the others must score. Theirs may be NaN elsewhere."""
        (first,) = self._parts(scores, self.models[:1])
        return self._asked(self.readers[0].read(first))

    def decide(self, parts: Sequence[Parts], texts: Iterable[Text] | None) -> pd.DataFrame:
        """`apply`, once the columns of each of `models` have been found and its rows lined up."""
        schemas, outputs = self.rules.inputs, [self.readers[0].read(parts[0])]
        needed = self._asked(outputs[0]) if schemas[1:] else None
        outputs += [reader.read(part, needed) for reader, part in zip(self.readers[1:], parts[1:], strict=True)]
        if self.words:
            outputs.append(schemas[-1].read_scores(self.words.scores(_as_texts(texts, len(outputs[0])))))
        return self.as_table(self.rules.decide(outputs))

    def as_table(self, decided: PolicyOutput) -> pd.DataFrame:
        names = np.array(self.rules.classes, dtype=object)
        predicted = names[np.where(decided.predicted < 0, self.rules.fallback, decided.predicted)]
        confidence = np.full(len(predicted), np.nan) if decided.confidence is None else decided.confidence
        return pd.DataFrame({"prediction": predicted, "confidence": confidence, "accepted": decided.accepted})

    def __repr__(self) -> str:
        return f"<Policy on {listed(self.models)}{' and texts' * self.needs_texts}: {len(self.rules.classes)} classes>"

    def _asked(self, first: ModelOutput) -> Bools:
        size, rows = len(self.rules.classes), len(first)
        if self.rules.cascade is None or not rows:
            return np.full(rows, len(self.rules.inputs) > 1)
        return np.concatenate([self.rules.asks(first.logits(block, size)) for block in first.blocks(size)])

    def _parts(self, scores: Mapping[str, Any], names: list[str], texts: object = None) -> list[Parts]:
        from reportgen.reader.alignment import require_same_order
        from reportgen.tables.frames import as_table

        if not isinstance(scores, Mapping):
            raise InputError(f"`scores` must name each model, as in {{{names[0]!r}: array}}.")
        scores = {str(name): values for name, values in scores.items()}
        if lacking := [name for name in names if scores.get(name) is None]:
            raise InputError(f"The policy needs the scores of {listed(lacking)}, which `scores` lacks. Add them.")
        require_same_order({repr(name): scores[name] for name in names} | {"`texts`": texts if self.words else None})
        parts, classes = [], self.rules.classes
        for reader, name in zip(self.readers, names, strict=False):
            schema = reader.schema
            takes_vector = schema.is_one_score or not (schema.has_scores or schema.has_confidence)
            table = as_table(name, scores[name], flat_batches=takes_vector and _are_batches(scores[name], len(classes)))
            parts.append(reader.find(table))
        return parts

    def _beside(self, parts: Parts, first: Table) -> Parts:
        from reportgen.reader.alignment import line_up

        column, table = self.rules.id_column, parts.table
        ids = [side.column(column, "id") for side in (first, table) if column and side.find(column) is not None]
        is_joined = len(ids) == 2 and not ids[0].equals(ids[1])
        if len(table) != len(first) and not is_joined:
            raise InputError(
                f"{table.name!r} has {len(table):,} rows, and {first.name!r} has {len(first):,}. Pass the same rows."
            )
        return replace(parts, order=line_up(parts, first, column if is_joined else None, subset=True))


def _are_batches(values: Any, classes: int) -> bool:
    """Whether the values are batches of one number for each row, and not rows of one score for each class."""
    if not isinstance(values, list | tuple) or not values or isinstance(values[0], str | dict):
        return False
    return bool(np.ndim(values[0])) and any(len(value) != classes for value in values)


def _as_texts(texts: Iterable[Text] | None, rows: int) -> list[str]:
    if texts is None or isinstance(texts, str) or len(getattr(texts, "columns", ())):
        raise InputError("The policy also weighs each row's words. Pass `texts`, a list with one for each row.")
    if len(cells := texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)) != rows:
        raise InputError(f"`texts` has {len(cells):,} rows, and the scores have {rows:,}. Pass the same rows.")
    return [
        "\n".join(map(_text, cell)) if isinstance(cell, list | tuple | np.ndarray) else _text(cell) for cell in cells
    ]


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else str(cell)


def _missing_keys(record: object) -> Iterator[str]:
    """The keys of the first format that a stored policy lacks. A default would silently change its predictions."""
    if isinstance(record, Record):
        yield from type(record).model_fields.keys() - record.model_fields_set - _ADDED_LATER
        record = [part for _, part in record]
    for part in record if isinstance(record, list) else ():
        yield from _missing_keys(part)
