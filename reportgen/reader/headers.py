"""What the words of a header say about its column. The words are those of the tools in docs/predictions.md."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from reportgen.tables.names import FASTTEXT_MARK, Names, as_position, tidy

HeaderWords = tuple[str, ...]
Role = Literal["answer", "score", "truth", "index"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|[+#]+")
_SIGNED_WORD = re.compile(_WORD.pattern.replace(r"\d+", r"-?\d+"))

PREDICTION = frozenset("prediction predictions pred preds predicted predict answer yhat ypred hat scored".split())
CONFIDENCE = frozenset("confidence confidences conf certainty max".split())
LOGITS = frozenset("logit logits".split())
LOGARITHMS = frozenset("log logprob logprobs".split())
PROBABILITIES = frozenset("p prob probs proba probas probability probabilities softmax".split())
SCORE = frozenset("score scores margin decision formula".split()) | CONFIDENCE | LOGITS | LOGARITHMS | PROBABILITIES
_TRUTH = frozenset("true truth actual gold gt ground target targets obs observed reference references expected".split())
_LABEL = frozenset("y label labels class classes".split())
_INDEX = frozenset("index idx row rownames unnamed line position".split())
_SPLITS = frozenset(("val", "test", "eval"))
_FILLER = _LABEL | frozenset("name id ids idx index top final model raw function for of is pos".split())
_FILLER |= _SPLITS | {"positive", "value", "category", "pct", "percent"}
_SHORT = {"neg": "negative", "neu": "neutral", "pos": "positive"}
# What tools call the columns of any matrix.
ANY_MATRIX = frozenset("v x c col column output outputs".split())


def words(header: str, *, signed: bool = False) -> HeaderWords:
    """Split a header into lower-case words. Only its first 500 characters count.

    >>> words("rawPrediction"), words("Probability:Class=0"), words(".pred_not.spam"), words("p1")
    (('raw', 'prediction'), ('probability', 'class', '0'), ('pred', 'not', 'spam'), ('p', '1'))
    """
    return tuple(word.casefold() for word in (_SIGNED_WORD if signed else _WORD).findall(header[:500]))


class Headers:
    """Reads headers for one task. The name of its label column may be a part of any, as in `predicted_intent`."""

    def __init__(self, classes: Sequence[str], label: str) -> None:
        self.classes, self._label = Names(classes), frozenset(words(label))
        self._filler = _FILLER | self._label
        self._signed = any(name.startswith("-") for name in classes)
        alike = defaultdict(list)
        for name in classes:
            alike[words(name.removeprefix(FASTTEXT_MARK), signed=self._signed)].append(name)
        self._by_words = {key: names[0] for key, names in alike.items() if key and len(names) == 1}

    def role(self, header: str) -> Role | None:
        """Say what a header's words make its column, or return None.

        >>> [Headers(["ham", "spam"], "kind").role(each) for each in ("y_pred", "pred_score", "label_ids", "", "old")]
        ['answer', 'score', 'truth', 'index', None]
        """
        header_words = set(words(header))
        if header_words <= _INDEX | {"0", "id", "ids", "number"} and (header_words & _INDEX or not header_words):
            return "index"
        # SAS names its prediction column `I_` or `Into`, followed by the label's name.
        if header_words & self._label and header_words - self._label in ({"i"}, {"into"}):
            return "answer"
        if (
            header_words & (_TRUTH | {"correct"})
            and header_words & (_LABEL | {"answer"})
            and header_words <= _TRUTH | _LABEL | {"correct", "answer"}
        ):
            return "truth"
        if header_words <= self._filler | SCORE | PREDICTION and header_words & (SCORE | PREDICTION):
            return "score" if header_words & SCORE else "answer"
        return (
            "truth"
            if header_words <= self._filler | _TRUTH and header_words & (_TRUTH | _LABEL | self._label)
            else None
        )

    def leftover(self, header: str) -> HeaderWords:
        """Return the header's words that have no usual meaning, and so may name a model."""
        return tuple(word for word in words(header) if word not in (self._filler - _SPLITS) | SCORE | PREDICTION)

    def class_named(self, name: str) -> str | None:
        # Without its sign, -1 would be taken for 1.
        name_words = words(name, signed=self._signed or (as_position(name) or 0) < 0)
        in_full = tuple(_SHORT.get(word, word) for word in name_words)
        return self.classes.spelling(name) or self._by_words.get(name_words) or self._by_words.get(in_full)

    def scored_class(self, header: str) -> str | None:
        """Return the class whose score the header names, or None.

        >>> [Headers(["ham", "spam"], "label").scored_class(each) for each in ("P(spam)", "ham_score", "p_not_spam")]
        ['spam', 'ham', 'ham']
        """
        names = [name for _, name in self._splits(header)]
        named = next(filter(None, map(self.class_named, names)), None)
        denied = (self.class_named(match[1]) for name in names if (match := re.match(r"(?i)no[nt][\W_](.+)", name)))
        if named is None and len(self.classes.names) == 2 and (other := next(filter(None, denied), None)):
            return next(name for name in self.classes.names if name != other)
        return named

    def families(self, headers: Mapping[int, str]) -> dict[HeaderWords, dict[int, str]]:
        """Group the columns by a shared prefix and suffix, such as `prob_`, each with the rest of its header."""
        families: dict[HeaderWords, dict[int, str]] = defaultdict(dict)
        for index, header in headers.items():
            for affix, name in self._splits(header):
                families[affix][index] = name
        return families

    def _splits(self, header: str) -> Iterator[tuple[HeaderWords, str]]:
        """Yield each way to split a header into usual words at its ends and a possible class name between them."""
        yield (), tidy(header)
        if self.classes.index(header) is not None:
            return
        # In `prob_-1` the dash is a sign, and in `prob-1` it may not be.
        is_signed = self._signed or re.search(r"(?<![^\W_])-\d", header)
        spans = list((_SIGNED_WORD if is_signed else _WORD).finditer(header[:500]))
        header_words, affixes = [span[0].casefold() for span in spans], self._filler | SCORE | PREDICTION | ANY_MATRIX
        for start in range(len(header_words)):
            for end in range(len(header_words), start, -1):
                if start or end < len(header_words):
                    name = header[spans[start].start() : spans[end - 1].end()]
                    # A class's name may begin or end in marks, as `<=50K` does, which are no words.
                    before = spans[start - 1].end() if start else 0
                    whole = header[before : spans[end].start() if spans[end:] else None].strip(" _.")
                    yield (
                        (*header_words[:start], "", *header_words[end:]),
                        tidy(whole if self.classes.index(whole) is not None else name),
                    )
                if header_words[end - 1] not in affixes:
                    break
            if header_words[start] not in affixes:
                break


def without(header: str, tag: HeaderWords, *, cased: bool = False) -> str | None:
    """Remove a model's name from either end of a header. Return None if it is not there.

    >>> without("old_prob_spam", ("old",)), without("pred (Old)", ("old",)), without("older", ("old",))
    ('prob_spam', 'pred', None)
    """
    spans, size = list(_WORD.finditer(header[:500])), len(tag)
    header_words = tuple(span[0] for span in spans) if cased else words(header)
    if size and header_words[:size] == tag:
        return header[spans[size].start() :] if spans[size:] else ""
    return header[: spans[-size - 1].end()] if size and header_words[-size:] == tag else None
