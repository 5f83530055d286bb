"""Cut a sentence into clauses, and tell which of them assert something.

In a clause's text the models read `@A`, `@B`, the slices `#A`, `#B`, and the axes `&A`, `&B`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from reportgen.course.assignment import RubricSection
from reportgen.course.keys import plain
from reportgen.grading.reference import Reference
from reportgen.grading.statements.spelling import SPELLING, rewritten

MODEL = r"@[A-Z]+"
SCALING = (
    r"\bscal(?:ing|ed)\b|rescal|\btemp(?:eratures?)?\b|recalibrat|calibrating|\bcalibrate\b|"
    r"(?:by|to|from|after|before|through|of) calibration|\bt\b|logits"
)
CALIBRATION = r"\bece\b|calibrat|(?:over|under)confiden|confidences|probabilities"
NOT = (
    r"\b(?:not|no|never|neither|none|nobody|nothing|nowhere|hardly|barely any|fail(?:s|ed|ing|ure)? to|far from|"
    r"too (?:often|small|wide|narrow|close|weak|little|few|low|thin|noisy) (?:for|to)|stops?(?! short| in)|prevents?|"
    r"impossible|rather than|instead of|without(?! (?:\w+ )?(?:scaling|calibration|rescaling|recalibration))|"
    r"unable|barely)\b"
)

_BREAK = re.compile(
    r"\s*(;|—| - |:(?= )|(?<![\d ]) +-> +(?=.*signific)|,? \b(?:but(?! (?:\w+ )?(?:measurable|non-?zero|real|"
    r"consistent|clear|positive|noticeable) \w)|yet|whereas|while|although|(?:even )?though|because|"
    r"hence|therefore|thus|however|(?<!doing )(?<! or )so(?! (?:as|far|much|many|small|close))|"
    r"(?<! on )(?<! in )(?<! of )(?<! for )which(?! model| one| is better)|whose(?= interval)|meaning)\b|,? since\b|"
    r", (?:(?:and|as|where|with|albeit|if only|given that|in that|just as|contrary to)\b|(?=\w+ing\b)|"
    r"(?=most \w+ly|especially|notably|particularly|in particular|perhaps|possibly|probably|presumably|"
    r"a \w+ (?:that|i)\b))|"
    r" and(?= (?:@\w+|the @\w+|it|the|its|ece|f1|accuracy)\b[^,]* (?:is|are|was|were|has|go(?:es)?|stay\w*|wins|"
    r"leads)\b)|"
    r" and(?= (?:also |even |then )?(?:trails|leads|wins|loses|lags|is|was|ends|raises|lowers|leaves|falls|has|"
    r"does|never|ahead|behind|\w+ens)\b)|"
    r" and(?= (?:the )?@\w+ (?:ahead|behind|better|worse|leads|after|does)| #\w+ to (?:the )?@))\s*"
)
_OPENS_WITH_ITS_OWN = re.compile(
    r"^(?:although|though|while|whereas|since|because|despite|given that|even though) (.+?), "
)
# A condition reaches both ways, as far as a "but".
_CONDITION = re.compile(
    r"\b(?:if(?! only)|unless|suppose|supposing|assuming|imagine|in case|provided|todo)\b|^had\b|\bwere (?:the|it) "
)
# What follows is supposed, asked or someone else's, up to the next "but".
_UNASSERTED = re.compile(
    r"\b(?:whether|plan to|expect\w*|assum\w+|hop(?:e|ed|ing)|"
    r"thought|guess\w*|hypothes(?:is was|i[sz]ed)|predicted that|anticipat\w+|believed|suspect\w*|wonder\w*|"
    r"at (?:a|first) glance|tempt\w+|"
    r"lectures?|slides?|textbook|paper|literature|instructor|professor|classmates?|prompt|week \d|last week|"
    r"in (?:general|principle|theory)|generally|at first|initially i|naive\w*|someone|anyone|one might|"
    r"to (?:claim|say|show|call|conclude|prove)|claim(?:s|ed)? that|myth|misconception|per-class|vector|bugs?)\b"
)
# "I expected it to cover zero, but it does not" says that it does not cover zero.
_EXPECTED = re.compile(r"\b(?:expected|assumed|hoped|thought|guessed) (?:that )?((?:(?!\bnot\b)[^;])*) ; $")
_DID_OR_NOT = re.compile(
    r"(?:it|they|this|that|most of them) (?:\w+ly )?(?:does|did|do|is|was|were|are|(?=never|hardly|almost))( not|"
    r"never happen\w+|"
    r"hardly ever happen\w+|almost never happen\w+)?"
)
_DENIED_AFTERWARDS = re.compile(
    r"(?: \S+){0,6}?,? (?:(?:is|was|are|were|has|does|did|can) (?:not|never|nowhere)|not (?:reached|found|met)|no$)"
    r"\b(?! (?:a|the|just|only))"
)
_MODAL = re.compile(
    r"\b(?:would|could|might|may|should|can(?! not| reject| conclude| say)|perhaps|maybe|possibly|looks? like|"
    r"(?:wrong|mistake|incorrect|false|untrue|misleading) to|not (?:true|the case|mean|imply|guarantee\w*|"
    r"necessarily|always)|"
    r"need\w*|requir\w+|until|try|want)\b"
)
_NARROWS = (
    rf"[#&][A-Z]|{SCALING}|\b(?:except\w*|apart|aside|save|bar|other than|when|before|after|once|at least|on|for|"
    r"in (?!two|one)|is|are|was|says?|not)\b"
)
_SAYS_SOMETHING = re.compile(
    rf"{MODEL}|[#&][A-Z]|{CALIBRATION}|\b(?:f1|accura\w+|gap|differen\w+|interval|zero|signific\w+|slices?|tail|"
    r"head|mid|"
    r"rare|better|worse|best|wins?|winner|leads?|rank\w*|real|noise|chance|luck|predict\w+|not|no|none|never|all|"
    r"every\w*|"
    r"main|most\w*|it|they|does|did|same|proves?|errors?|mistakes?|classes|higher|lower|both|only|rest|others?)\b"
)


# Slices beyond this many get no token, which bounds the patterns that each sentence is searched for.
_MAX_SLICES = 200


def token(kind: str, number: int) -> str:
    """
    >>> token("@", 0), token("#", 27)
    ('@A', '#BB')
    """
    return kind + "".join(ascii_uppercase[index] for index in (divmod(number, 26) if number >= 26 else [number]))


@dataclass(frozen=True)
class TokenGlossary:
    """The model, axis or slice that each token stands for, and the patterns that become tokens, longest first."""

    models: dict[str, str]
    axes: dict[str, str]
    slices: dict[str, tuple[str, str]]
    words: Sequence[tuple[re.Pattern[str], str]]

    @classmethod
    def of(cls, reference: Reference) -> TokenGlossary:
        places = [(key.axis or "", key.slice or "") for key in reference.expected.figures if key.figure == "slices.n"][
            :_MAX_SLICES
        ]
        models = {token("@", index): model for index, model in enumerate(reference.models)}
        axes = {token("&", index): axis for index, axis in enumerate(dict.fromkeys(axis for axis, _ in places))}
        slices = {token("#", index): place for index, place in enumerate(places)}
        words_for = reference.assignment.words_for
        terms = [(word, "", name) for name, model in models.items() for word in reference.words[model]]
        terms += [(word, "(?! ax[ei]s| slices)", name) for name, place in slices.items() for word in words_for(*place)]
        terms += [(word, "s?", name) for name, axis in axes.items() for word in words_for(axis)]
        words = [
            (re.compile(rf"(?<![\w.@#&])(?<!non[ -]){_spelled(word)}{ending}(?![\w%]|\.\d)"), name)
            for word, ending, name in sorted(terms, key=lambda term: -len(term[0]))
        ]
        return cls(models, axes, slices, words)


@dataclass(frozen=True)
class SentenceClause:
    """One clause of a sentence. `before` is the sentence up to it, and it is `hedged` by a word such as "could"."""

    text: str
    before: str
    sentence: str
    vocabulary: TokenGlossary
    section: RubricSection
    asserted: bool = True

    @property
    def hedged(self) -> bool:
        return bool(_MODAL.search(self.text))

    @property
    def says_something(self) -> bool:
        """Whether the clause makes a claim. One that only introduces a figure in brackets does not."""
        return bool(_SAYS_SOMETHING.search(self.text)) and not self.has(r"\binterval(?: \w+){0,4} (?:is|was|of)$")

    def has(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.text)

    def in_sentence(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.sentence))

    def models(self, text: str | None = None) -> list[str]:
        named = re.findall(MODEL, self.text if text is None else text)
        return list(dict.fromkeys(self.vocabulary.models[name] for name in named if name in self.vocabulary.models))

    def negated(self, match: re.Match[str]) -> bool | None:
        """Whether the clause denies the words of `match`, or None if that is unclear."""
        earlier = re.findall(NOT, self.text[: match.end()])
        # "Significance was not reached" denies it afterwards.
        return None if len(earlier) > 1 or _DENIED_AFTERWARDS.match(self.text, match.end()) else bool(earlier)

    def without_afterthought(self) -> SentenceClause | None:
        """Return the clause without what follows its last comma, or None if that part may narrow or retract it."""
        start, _, rest = self.text.rpartition(", ")
        return (
            self.with_text(start)
            if len(start.split()) > 4 and not re.search(_NARROWS, rest) and not self.hedged
            else None
        )

    def with_text(self, text: str) -> SentenceClause:
        return replace(self, text=text)

    def rewritten(self, rules: Mapping[str, str]) -> SentenceClause:
        return self.with_text(rewritten(self.text, rules))


def clauses(
    sentence: str, vocabulary: TokenGlossary, section: RubricSection, *, as_note: bool = False
) -> Iterator[SentenceClause]:
    """Yield the clauses of a sentence. In a note such as "F1 after scaling: up", the colon is read as "is"."""
    text = _normalised(sentence, vocabulary)
    text = re.sub(r": | -> (?=\D)", " is ", text) if as_note else text
    is_question, asserted, before = text.endswith("?"), True, ""
    parts = _BREAK.split(_OPENS_WITH_ITS_OWN.sub(r"\1; ", text.rstrip(".!? ")))
    stretches = re.split(r"\b(?:but|yet|however)\b", text)
    for joint, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        if not before or re.search(r"\b(?:but|yet|however)\b", joint):
            stretch = stretches.pop(0) if stretches else text
            asserted = not is_question and not _CONDITION.search(stretch.strip())
        asserted = asserted and not _UNASSERTED.search(part)
        if (short := _DID_OR_NOT.fullmatch(part.strip(", "))) and (expected := _EXPECTED.search(before)):
            part = _as_it_turned_out(expected[1], denied=bool(short[1]))
        yield SentenceClause(part.strip(", "), before, text, vocabulary, section, asserted)
        before += f"{part} ; "


def _as_it_turned_out(expected: str, *, denied: bool) -> str:
    denial = "not " if denied else ""
    said, has_verb = re.subn(r"\b(?:would|will|to) ", denial, expected, count=1)
    return said if has_verb else denial + said


def _spelled(word: str) -> str:
    return r"[\s_-]*".join(map(re.escape, re.split(r"[\s_-]+", plain(word))))


def _normalised(sentence: str, vocabulary: TokenGlossary) -> str:
    text = re.sub(r"[@#&*`]", "", plain(sentence).replace("“", '"').replace("”", '"'))
    # A long quotation is a class's name, or someone else's words.
    text = re.sub(r'"([^"]*)"', lambda match: match[1] if len(match[1].split()) < 3 else "quotation", text)
    text = text.replace("clean sweep", "sweep")
    for pattern, name in vocabulary.words:
        text = pattern.sub(name, text)
    text = rewritten(text, SPELLING)
    # Brackets contain figures, which commas and colons in them would cut up. An exception or a model's name stays.
    text = re.sub(r"(?<=\w), (?:\w+ as it is|in doing so|however|though|in fact|of course|at \S+),(?= )", "", text)
    text = re.sub(r"\[[^\]]*\]", " ", text)
    text = re.sub(r"\((except[^)]*|@\w+|before[^)]*|after[^)]*)\)|\([^)]*\)", lambda match: match[1] or " ", text)
    return re.sub(r"(?: ?,)+", ",", " ".join(text.split()))
