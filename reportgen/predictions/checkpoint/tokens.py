"""Count tokens with the `tokenizers` library alone, which starts far faster than torch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from reportgen.errors import InputError, first_line, reading
from reportgen.locations import cache_folder
from reportgen.predictions.checkpoint.files import (
    SMALL_FILES,
    TOKENIZER_FILES,
    TOKENIZER_SETTINGS,
    fingerprint,
    matching,
)
from reportgen.stats.arrays import Ints

# Texts are tokenized this many at a time, which bounds the memory.
_BATCH = 2000
# A generous estimate, so that an opening of this many characters for each token nearly always reaches the limit.
_CHARACTERS_PER_TOKEN = 6
# A word that is cut in two can take a few more tokens than it would whole.
_SLACK = 8

Counter = Callable[[list[str]], list[int]]


def token_lengths(folder: Path, texts: Sequence[str], limit: int) -> Ints:
    """Return each text's length in tokens, special ones included, or `limit` if it is longer."""
    measure = _counter(folder)

    # Count the opening of each text first, and the whole text only if that falls short of the limit.
    opening, lengths = _CHARACTERS_PER_TOKEN * (limit + _SLACK), np.empty(len(texts), np.intp)
    for start in range(0, len(texts), _BATCH):
        batch, counts = texts[start : start + _BATCH], lengths[start : start + _BATCH]
        counts[:] = measure([text[:opening] for text in batch])
        unsure = [index for index, text in enumerate(batch) if len(text) > opening and counts[index] < limit + _SLACK]
        counts[unsure] = measure([batch[index] for index in unsure])
    return np.minimum(lengths, limit)


def _counter(folder: Path) -> Counter:
    if (path := folder / "tokenizer.json").is_file():
        with reading(path, "a tokenizer"):
            return _counting_with(Tokenizer.from_file(str(path)))
    if not matching(folder, (*TOKENIZER_FILES, TOKENIZER_SETTINGS)):
        raise InputError(f"{folder.name} has no tokenizer files. Set `tokenizer` to a folder or hub id that has.")
    # Only transformers can convert an older tokenizer; keep the result so that it is imported once.
    converted = cache_folder() / f"{fingerprint(matching(folder, SMALL_FILES))}.tokenizer.json"
    with suppress(Exception):
        return _counting_with(Tokenizer.from_file(str(converted)))
    from reportgen.predictions.checkpoint.loader import load_tokenizer

    try:
        tokenizer = load_tokenizer(folder)
    except InputError:
        raise
    except Exception as error:  # Each tokenizer class fails in its own way.
        raise InputError(
            f"The tokenizer in {folder.name} cannot count tokens: {first_line(error)}. Set `tokenizer` to one "
            "with a tokenizer.json, or list `slices` without token_length."
        ) from error
    # BERTweet's and CANINE's exist only in Python.
    if not hasattr(tokenizer, "backend_tokenizer"):
        return lambda texts: [len(tokenizer.encode(text, verbose=False)) for text in texts]
    with suppress(OSError):
        converted.parent.mkdir(parents=True, exist_ok=True)
        converted.write_text(tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    return _counting_with(tokenizer.backend_tokenizer)


def _counting_with(tokenizer: Tokenizer) -> Counter:
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda texts: [len(encoding) for encoding in tokenizer.encode_batch_fast(texts)]
