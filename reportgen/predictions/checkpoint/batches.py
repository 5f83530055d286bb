"""Which rows may share a batch.

Many architectures read their padding, some only at certain lengths, and others choose their positions or their
attention by the batch's width. No trial finds them all. So a batch contains rows of one length, which cannot go wrong,
unless the architecture is known to ignore padding.
"""

from collections.abc import Iterator, Sequence

from reportgen.predictions.checkpoint.encoding import Row
from reportgen.predictions.checkpoint.loader import Classifier

# The tests pad each of these by every amount. Leaving one out costs a few percent of its speed.
IGNORE_PADDING = (
    *("albert", "bert", "camembert", "deberta-v2", "distilbert", "electra", "modernbert", "mpnet", "roberta"),
    *("xlm-roberta", "gemma", "gemma2", "gpt2", "llama", "mistral", "qwen2", "qwen3"),
)


def may_pad(classifier: Classifier) -> bool:
    model = classifier.model
    return (
        model.config.model_type in IGNORE_PADDING
        # Not a model's own code, nor an adapter that is not merged.
        and type(model).__module__.startswith("transformers.")
        and "longrope" not in str(getattr(model.config, "rope_parameters", None))
        # A decoder skips only the pad token of its config.
        and classifier.pad_token is not None
        and classifier.pad_token == model.config.pad_token_id
    )


def batched(rows: Sequence[Row], budget: int, *, pad: bool) -> Iterator[list[Row]]:
    """Yield batches of about `budget` tokens, each with its longest row first. Without `pad`, all have one length."""
    done = 0
    while done < len(rows):
        width = rows[done].tokens
        least, following = 1 if pad else width, rows[done : done + max(budget // width, 1)]
        size = next((index for index, row in enumerate(following) if not least <= row.tokens <= width), len(following))
        yield list(following[:size])
        done += size


def spread(longest_first: Sequence[list[Row]], *, longest: bool) -> list[list[Row]]:
    """Choose batches for a trial: of those with several rows, the widest, the most padded and the narrowest.

    With `longest`, the first batch is added even if it has one row.
    """
    shared = [batch for batch in longest_first if len(batch) > 1]
    most_padded = sorted(shared, key=lambda batch: batch[-1].tokens - batch[0].tokens)
    chosen = [*longest_first[: int(longest)], *shared[:1], *most_padded[:1], *shared[-1:]]
    return list({batch[0].key: batch for batch in chosen}.values())
