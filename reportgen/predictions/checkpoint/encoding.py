"""Turn texts into the rows of tokens that a classifier takes."""

from collections.abc import Mapping
from typing import NamedTuple

from reportgen.errors import InputError
from reportgen.predictions.checkpoint.loader import Classifier

Encoded = dict[str, list[int]]


class Row(NamedTuple):
    key: str
    encoded: Encoded
    truncated: bool

    @property
    def tokens(self) -> int:
        return len(self.encoded["input_ids"])


def encode(classifier: Classifier, inputs: Mapping[str, tuple[str, ...]]) -> list[Row]:
    tokenizer, limit = classifier.tokenizer, classifier.max_length
    columns = [list(column) for column in zip(*inputs.values(), strict=True)]
    encoded = tokenizer(*columns, truncation=True, max_length=limit, return_attention_mask=True)
    rows = [{name: values[index] for name, values in encoded.items()} for index in range(len(inputs))]
    _require_known(classifier, encoded["input_ids"])
    # One token more tells a row that was cut from one that just fits.
    full = [index for index, row in enumerate(rows) if len(row["input_ids"]) == limit]
    truncated = [False] * len(rows)
    if full:
        longer = tokenizer(
            *([column[index] for index in full] for column in columns), truncation=True, max_length=limit + 1
        )
        for index, ids in zip(full, longer["input_ids"], strict=True):
            truncated[index] = len(ids) > limit
    return list(map(Row, inputs, rows, truncated, strict=True))


def _require_known(classifier: Classifier, rows: list[list[int]]) -> None:
    if not all(rows):
        raise InputError("The tokenizer gives no tokens for some texts. Check that it belongs to this model.")
    used = set().union(*rows)
    if max(used) >= classifier.vocabulary:
        raise InputError(
            f"The tokenizer gives token {max(used):,}, but the model knows {classifier.vocabulary:,} tokens. "
            "Save the tokenizer that it was trained with beside it."
        )
    if unsaved := used & classifier.unsaved_tokens:
        raise InputError(
            f"The tokenizer gives token {min(unsaved):,}, whose embedding is in neither the base nor the adapter. "
            "Save the adapter again with `save_embedding_layers=True`."
        )
