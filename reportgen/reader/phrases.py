"""Find the class that a prompted model's reply names, whatever its formatting.

A reply that names two stays unparsed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reportgen.tables.names import FASTTEXT_MARK, Names, label_key

_WORD = re.compile(r"(?:(?<![\w-])-(?=\d))?[^\W_]+(?:['.]\d+|'[a-z]+)*(?:[+#]+|(?<=\b[a-z])-(?!\w))?")
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|$)|^.*</think>", re.S | re.I)
_MARKUP = re.compile(rf"```\w*\n|</?[\w|]+>|{FASTTEXT_MARK}|\\(?:boxed|text)|^\s*\d+[.)]\s+(?=\D)")
_WRAPPING = " \t\n\"'“”‘’«»「」`*_~[]()<>{}"
_BREAK = re.compile(r"""[\n:;,.!=()\[\]{}"*`：，。！→—–]|\s-\s|->|\s'|'\s""")
_DENIAL = re.compile(r"""["'*]*\s*[:=]\s*["'*]*((no|false|none|null|0)\W*($|[,}\n])|0\.[0-4])""")
# In a reply of more characters than this, only a verdict at the end is looked for.
_LONGEST = 5000
_CONCLUSION = re.compile(
    r"\b(?:answer|verdict|conclusion|classification|label|category)\b[*_ ]*(?:is\b:?|:|=)(.{1,200})$", re.I
)

_DOUBTS = frozenset(
    """not no non never neither nor none cannot can't don't doesn't isn't isnt aren't wasn't won't couldn't wouldn't
    without except unlikely or either unsure unclear uncertain unable sorry error than instead but unless if whether
    nicht kein pas ni oder ou""".split()
)
_RUNNER_UP = frozenset("alternative alternate alternatively second secondary runner next also backup possible".split())
# With none of these, more words beside a class's name may be the name of another thing, as `credit card` is to `card`.
_FRAMING = frozenset(
    """a an the is it it's its this that that's i i'd be as about to under like sure probably likely definitely clearly
    answer class category label intent sentiment topic classification prediction output result option choice
    because""".split()
)
_EVERYDAY = frozenset("yes no other others none unknown true false general correct wrong".split()) | _FRAMING | _DOUBTS


class _Mention(NamedTuple):
    meaning: int
    start: int
    end: int
    # A name such as `other`, `A` or `4` also occurs in a sentence that does not mean the class.
    everyday: bool


class Phrases:
    """`meanings` gives the class number of each name, alias and merged label."""

    def __init__(self, meanings: Mapping[str, int]) -> None:
        self._meanings, self._names = dict(meanings), Names(meanings)
        self._by_words: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for name, meaning in meanings.items():
            self._by_words[tuple(_WORD.findall(label_key(name)))].add(meaning)
        self._sizes = sorted({len(words) for words in self._by_words if words}, reverse=True)
        self._openers = {words[0] for words in self._by_words if words}

    def plain(self, reply: str) -> int | None:
        return None if (name := self._names.spelling(reply)) is None else self._meanings[name]

    def read(self, reply: str) -> int | None:
        """Return the number of the class that a reply names, or None.

        >>> phrases = Phrases({"lost_card": 0, "card": 1, "other": 2})
        >>> [phrases.read(each) for each in ("**Lost card.**", "Intent: card", "It is a card, like no other thing")]
        [0, 1, None]
        >>> [phrases.read(each) for each in ("card or lost_card", "not lost_card", "credit card", "card_fee")]
        [None, None, None, None]
        """
        text = _THINKING.sub("", reply[:_LONGEST]) if len(reply) <= _LONGEST else reply.rpartition("</think>")[2]
        for reading, form in ((self.plain, reply), (self._unwrapped, text), (self._verdict, text)):
            if (meaning := reading(form)) is not None:
                return meaning
        if len(text) > _LONGEST:
            return None
        fields = {self._whole(value) for value in _json_fields(text)} - {None}
        return (fields.pop() if len(fields) == 1 else None) if fields else self._in_sentence(_MARKUP.sub("\n", text))

    def _verdict(self, text: str) -> int | None:
        """Return the class with which a reply ends, alone on its line or after words such as `Final answer:`.

        >>> phrases = Phrases({"yes": 0, "no": 1})
        >>> [phrases.read(each) for each in ("Is it yes or no?\\n[No]", "Not no. The answer is yes.", "yes\\nno")]
        [1, 0, None]
        """
        lines = [line.strip() for line in _MARKUP.sub(" ", text[-_LONGEST:]).splitlines() if line.strip(_WRAPPING)]
        if not lines:
            return None
        *earlier, last = lines
        if conclusion := _CONCLUSION.search(last):
            lead, meaning = re.split(r"[.!?]\s", last[: conclusion.start()])[-1], self._unwrapped(conclusion[1])
            doubts = _DOUBTS | _RUNNER_UP
        elif earlier and earlier[-1].rstrip(_WRAPPING).endswith((".", "!", "?", ":", "。")):
            lead, meaning = earlier[-1] if earlier[-1].rstrip(_WRAPPING).endswith(":") else "", self._unwrapped(last)
            doubts = _RUNNER_UP
        else:
            return None
        if meaning is None or doubts.intersection(lead_words := _WORD.findall(label_key(lead))):
            return None
        # A reply that has given another verdict lists classes or runs on, unless this one is said to be final.
        given = (self._unwrapped(match[1] if (match := _CONCLUSION.search(line)) else line) for line in earlier)
        return meaning if "final" in lead_words or set(given) <= {None, meaning} else None

    def _unwrapped(self, text: str) -> int | None:
        """Match the text with less and less of its punctuation, because a class may itself begin or end in a mark, like
        `>50K`.
        """
        forms = (text, text.strip(" \t\n\"'`*").rstrip(".").strip("\"'`*"), bare(text))
        return next((meaning for form in forms if (meaning := self.plain(form)) is not None), None)

    def _whole(self, text: str) -> int | None:
        """Return the class whose name is the whole text."""
        meanings = self._by_words.get(tuple(_WORD.findall(label_key(text))), set()) if text.strip() else set()
        return min(meanings) if len(meanings) == 1 else self._unwrapped(text)

    def _in_sentence(self, text: str) -> int | None:
        """Return the one class that a sentence mentions, unless the sentence denies or doubts it."""
        text = "\n".join(map(label_key, text.split("\n")))
        spans = list(_WORD.finditer(text))
        words = [span[0] for span in spans]
        edges = [0, *(edge for span in spans for edge in span.span()), len(text)]
        gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

        def ends_a_phrase(index: int) -> bool:
            return index == len(words) or bool(_BREAK.search(gaps[index]))

        def stands_alone(mention: _Mention) -> bool:
            opens = not mention.start or ends_a_phrase(mention.start) or words[mention.start - 1] == "is"
            return opens and ends_a_phrase(mention.end) and "?" not in gaps[mention.end]

        mentions = list(self._mentions(words, gaps))
        if not all(mention.everyday for mention in mentions):
            mentions = [mention for mention in mentions if not mention.everyday or ends_a_phrase(mention.end)]
        elif mentions and not mentions[0].start and ends_a_phrase(mentions[0].end):
            # In `C) a late parcel`, the article is no option.
            mentions = [
                mention for mention in mentions if words[mention.start] not in ("a", "i") or ends_a_phrase(mention.end)
            ]
        if len({mention.meaning for mention in mentions}) != 1 or mentions[0].meaning < 0:
            return None
        # As in `spam: no` and `"spam": 0.1`.
        if any(_DENIAL.match(text, spans[mention.end - 1].end()) for mention in mentions):
            return None
        named = {index for mention in mentions for index in range(mention.start, mention.end)}
        for mention in mentions:
            # A doubt that comes later belongs to the explanation, unless it offers another class.
            before = {word for index, word in enumerate(words[: mention.start]) if index not in named}
            if (
                stands_alone(mention)
                and not before & _DOUBTS
                and not {"or", "not"} & set(words[mention.end : mention.end + 1])
            ):
                return mention.meaning
        rest = {word for index, word in enumerate(words) if index not in named}
        clear = any(
            not mention.everyday or (ends_a_phrase(mention.end) and words[mention.start].isalpha())
            for mention in mentions
        )
        return mentions[0].meaning if clear and rest & _FRAMING and not rest & _DOUBTS and "?" not in text else None

    def _mentions(self, words: list[str], gaps: list[str]) -> Iterator[_Mention]:
        """Yield the longest class name that starts at each word. One that several classes share has the meaning -1."""
        reached = 0
        for start in (index for index, word in enumerate(words) if word in self._openers):
            for end in (start + size for size in self._sizes if start + size <= len(words)):
                if end > reached and (meanings := self._by_words.get(tuple(words[start:end]))):
                    reached = end
                    # It is a part of a longer name where a mark joins it to another word.
                    joined = any(gaps[index] in ("_", "-") and 0 < index < len(words) for index in (start, end))
                    word = words[start]
                    everyday = end - start == 1 and (word in _EVERYDAY or len(word) < 2 or word[-1].isdigit())
                    yield _Mention(-1 if joined or len(meanings) > 1 else min(meanings), start, end, everyday)
                    break


def bare(reply: str) -> str:
    """Strip the quotes, emphasis, tags and full stop around a reply."""
    return re.sub(r"</?(answer|label|s|\|\w+\|)>", "", reply).strip(_WRAPPING).rstrip(".!。").strip(_WRAPPING)


def _json_fields(text: str) -> list[str]:
    """Return the values of a JSON object in the text that could be a class: its strings, label or only field."""
    try:
        value = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except ValueError, RecursionError:
        return []
    return [
        str(part)
        for key, part in value.items()
        if isinstance(part, str) or len(value) == 1 or label_key(key) in ("label", "class", "answer")
    ]
