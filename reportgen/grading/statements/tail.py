"""Where do the errors on rare classes land: in the head, the mid tier or the tail?"""

import re
from collections.abc import Iterator, Sequence

from reportgen.course.keys import Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.clauses import NOT, SentenceClause
from reportgen.grading.statements.facts import ReferenceFacts, decided, unanimous

# All in percentage points. A stated share is right within the slack for how it is put: with decimals or as a count,
# as a whole or hedged number, or as a fraction in words. It is wrong beyond `_WRONG`, and undecided in between.
_EXACT, _ROUGH, _FRACTION, _WRONG = 1, 3, 5, 10
# Errors are "spread evenly" if the tiers' shares differ by less than this.
_EVEN_SPREAD = 20
# In percent, "most" is false below the first, "all" is false below the second, and "never" is false above the third.
_NOT_MOST, _NOT_ALL, _NOT_NEVER = 33, 90, 5

_TIERS = {
    "MID": r"\b(?:mid(?:dle|dling)?|medium|moderately)(?:[- ](?:frequency|frequent|tier|sized?|range|common))?\b",
    "TAIL": r"\b(?:(?:long[- ])?tail|rar(?:e|er|est)|infrequent|uncommon|niche|obscure|sparse|thin(?:ly populated)?|"
    r"(?:under-?|least )represented|low[- ](?:frequency|volume)|minority(?= class| label)|"
    r"(?:small|little|tiny)(?= class| ones| label| categor))\b",
    "HEAD": r"\b(?:head|(?<!more )(?<!least )(?:most )?(?:frequent|common|popular)(?! to\b|"
    r"[ -](?:error|landing|mistake|confus|dest|"
    r"pattern|outcome|fail))|high[- ](?:frequency|volume)|mainstream|(?:majority|big(?:gest)?|large(?:st)?|"
    r"dominant|top)(?= class|"
    r" ones| label| categor))\b",
}
_ERROR = (
    r"(?:err\w*|mistak\w+|misclassif\w+|miss(?:es|ed)?|confus\w+|wrong\w*|mix\w+|mislabel\w+|misrout\w+|absorbed|"
    r"swallowed|"
    r"mispredict\w+|misfil\w+|filed|fail\w+)"
)
_KIND = r"(?:[- ](?:class(?:es)?|labels?|categor\w+|issues?|tier|ones?|bucket|group))"
_ROWS = r"(?:complaints?|examples?|cases?|rows?|samples?|items?|inputs?|instances?)"
_TO_TAIL = (
    r"TAIL ?(?:-to-|->|to) ?TAIL|(?:an)?other TAIL|(?:each other|one another|(?:among|between) themselves)|"
    r"(?:between|among) (?:the )?TAIL(?= classes$| labels$| ones$)|sideways|(?:within|intra|inside)-TAIL|"
    r"one TAIL \w+ (?:for|with) another|"
    r"(?:neighbou?ring|similar\w*|even|fellow|equally|"
    r"different) TAIL"
)
_SOURCE = (
    rf"TAIL(?:'s)?{_KIND}?[- ](?:{_ERROR}|{_ROWS})|\b(?:collaps|push|send|map|fold)\w+ TAIL{_KIND}(?= (?:in)?to)|"
    rf"{_ERROR}(?: made| predictions)? (?:on|of|from|for) (?:the |a )?TAIL{_KIND}?|"
    rf"(?:misclassified|mis\w+ed|misses|miss|gets|misclassifies|wrong on) (?:an? |the )?TAIL{_KIND}?|"
    rf"(?:^|(?<=that ))(?:in \w+ \w+ models, )?(?:the |an? |most )?TAIL{_KIND}(?= )|"
    r"errors originating in the TAIL|(?:from|out of) (?:the )?TAIL|(?:that|which) (?:begin|start|"
    r"originate)s? in the TAIL|"
    r"TAIL(?= ?(?:-to-|->) ?(?:HEAD|MID))"
)
_WAY = (
    r"\b(?:to|into|onto|in|towards?|with|for|as|like|by|at|on|among|within|inside|predictions? of|out of|mostly|mainly|"
    r"reach\w*|hit\w*|picks?|nam\w+|predicts?|choos\w+|assigned|given|becomes?|outputs?|guess\w*|avoid\w*|skips?|"
    r"bypass\w*|under|was|were)\b|->|-to-"
)
_TAKES = (
    r"\b(?:absorb|pick|recipient|receiv|swallow|captur|attract|tak|get|account|collect|soak|catch|draw|"
    r"dominat)\w*|\bdestination|"
    r"\bwhere|"
    r"\bsink"
)
_FRACTIONS = {"fifth": 20, "quarter": 25, "third": 33, "half": 50}
_TIMES = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4}
_MOST = (
    r"\b(?<!at )(?:most(?:ly)?|main(?:ly)?|majority|usual\w*|typical\w*|predomina\w+|primar\w+|largely|"
    r"overwhelming\w*|bulk|"
    r"domina\w+|chiefly|principal|tends?|(?:largest|biggest|lion's) share|(?:more than|over) half|norm|"
    r"(?:almost|nearly) (?:all|always|every))\b"
)
_FEW = (
    r"\b(?:minority|seldom|rarely|barely|(?:less|fewer) than half|under half|"
    r"(?:only|just) a (?:few|small|handful)|hardly|"
    r"almost (?:never|no|none)|very few|few|fewest|minor|least|distant (?:second|third)(?! to| behind)|"
    r"(?:is|was) (?:\w+ )?(?:small|tiny|negligible|low))\b"
)
_ALL = r"\b(?:all|every|always|invariably|exclusively|entirely|only)\b"


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    sentence, text = _with_tiers(clause.sentence), _with_tiers(clause.text)
    has_source = re.search(r"SOURCE|ITSELF", sentence) and (
        re.search(_ERROR, clause.sentence) or "tail" in clause.section.figures
    )
    if (
        not has_source
        or clause.hedged
        or clause.has(r"\bthere are plenty\b|\bmerg\w+")
        or clause.in_sentence(r"quotation|\ball (?:of )?(?:its|their|the @\w+'s) errors|training|\bworst\b")
    ):
        return
    models = clause.models() or clause.models(clause.before)
    shares = {
        tier: [Key("tail", f"pct_to_{tier.lower()}", model) for model in (models if len(models) == 1 else facts.models)]
        for tier in _TIERS
    }
    if any(facts.number(key) is None for keys in shares.values() for key in keys):
        return
    evidence = [key for keys in zip(shares["HEAD"], shares["MID"], shares["TAIL"], strict=True) for key in keys]
    values = {tier: [facts.number(key) or 0.0 for key in keys] for tier, keys in shares.items()}
    if re.search(r"\b(?:switch\w*|stops?(?! in)|prevents?|empty|blank)\b", text):
        return
    # "The mid tier, which takes most tail errors".
    if not _tiers(text) and re.match(_TAKES, text) and len(before := _tiers(_with_tiers(clause.before))) == 1:
        text = f"{before[0]} {text}"
    # "Tail to tail: none" is one claim in two clauses.
    text += " none" if re.search(re.escape(clause.text) + r" ?[:—-] (?:zero|none|0 ?%|never)", clause.sentence) else ""
    # "47 of the 60" and "all 61" are shares.
    text = re.sub(r"\ball \d+ (?:of )?", "all ", re.sub(r"^only (?=\d)", "", text))
    if counted := re.fullmatch(r"of (?:\D* )?(\d+) SOURCE, (\d+) (.*)|(\d+) of (?:\D* )?(\d+) SOURCE (.*)", text):
        some, total, rest = counted.group(2, 1, 3) if counted[1] else counted.group(4, 5, 6)
        text = f"{100 * int(some) / max(int(total), 1):.0f}% of SOURCE {rest}"
    if re.search(r"fifty-fifty|50[-/]50", text) and len(tiers := _tiers(text)) == 2 and not re.search(NOT, text):
        text = f"50% of SOURCE go to {tiers[0]}"
    # "The 0% shows that..." claims what follows.
    text = re.sub(r"^(?!.*\bnot\b.*\bthat\b).*\b(?:shows?|means?|confirms?|indicates?) that ", "", text)
    if len(counts := re.findall(r"(HEAD|MID|TAIL):? (\d+(?:\.\d+)?|zero)(?= ?[,/]| ?%|$)", text)) == len(_TIERS):
        yield decided("tail", _counts_are_true(counts, values), evidence)
        return
    for is_true in _claims(text, values):
        yield decided("tail", is_true, evidence)


def _counts_are_true(counts: Sequence[tuple[str, str]], shares: dict[str, list[float]]) -> bool | None:
    """Check a list such as "head 47, mid 13, tail 0", in rows or in percent."""
    stated = {tier: 0.0 if count == "zero" else float(count) for tier, count in counts}
    if len(stated) < len(_TIERS) or not (total := sum(stated.values())):
        return None
    off = max(min(abs(100 * count / total - share) for share in shares[tier]) for tier, count in stated.items())
    return True if off <= _EXACT else False if off > _WRONG else None


def _with_tiers(text: str) -> str:
    """Write the tiers as HEAD, MID and TAIL, "errors on rare classes" as SOURCE, "another rare class" as ITSELF."""
    for tier, words in _TIERS.items():
        text = re.sub(words, tier, text)
    return re.sub(
        _SOURCE,
        lambda match: "most SOURCE" if match[0].startswith("most") else "SOURCE",
        re.sub(_TO_TAIL, "ITSELF", text),
    )


def _claims(text: str, shares: dict[str, list[float]]) -> Iterator[bool | None]:
    text = re.sub(r"\b(?:more than|over) (?=two|three|four)|(?<=quarter) or so", "", text).replace(
        "ITSELF to ITSELF", "ITSELF"
    )
    text = re.sub(r", at \S+ ?%,", "", text)
    text = re.sub(r"^(?:rather than|instead of) [^,]*, |^of the three tiers, ", "", text)
    text = re.sub(r"\b(?:not|never) leave\b", "all stay in", text)
    text = re.sub(r"\b(?:landing place|destination)s? (?:of|for) (?:an? )?SOURCE is\b", "SOURCE go to", text)
    text = re.sub(r"\b(?:are|is) (typically|usually|mostly) (?=TAIL|HEAD|MID)", r"\1 go to ", text)
    if (
        re.search(r"\b(?:even(?:ly)?|equal(?:ly)?|uniform(?:ly)?)\b", text)
        and not re.search(NOT, text)
        and re.search(r"spread|split|distribut|divid|scatter", text)
    ):
        yield (
            unanimous(max(by_tier) - min(by_tier) < _EVEN_SPREAD for by_tier in zip(*shares.values(), strict=True))
            if "TAIL" in text
            else None
        )
        return
    text = re.sub(r"\b(?:somewhere other than|outside) (?=the HEAD|the MID)", "not in ", text)
    if sides := re.fullmatch(
        r"(.*?)(?:,? (?:rather than|instead of|and not)|, not| outnumber| than(?! half| \d))(.*)", text
    ):
        first, second = (_tiers(side) for side in sides.groups())
        if (
            len(first) == len(second) == 1
            and first != second
            and not re.search(rf"{NOT}|\b(?:less|fewer|times|twice)\b", sides[1])
        ):
            yield unanimous(one > two for one, two in zip(shares[first[0]], shares[second[0]], strict=True))
        elif len(first) == 1 and not second and "rather" in text:
            yield from _claims(sides[1], shares)
        elif first or second:
            yield None
        return
    parts = re.split(r",| / |\band (?=\S*\d|the rest|none|only|just|about|no\b|zero|never)", text)
    # A piece without a tier belongs with the next.
    pending = ""
    for index, part in enumerate(parts):
        if not _tiers(part):
            pending += part
        elif len(_tiers(part)) == 1 and ((index and "%" in part) or _is_a_destination(part)):
            yield _share_is_true(pending + part, shares[_tiers(part)[0]])
            pending = ""
        else:
            yield None


def _tiers(text: str) -> list[str]:
    return list(
        dict.fromkeys("TAIL" if tier == "ITSELF" else tier for tier in re.findall(r"HEAD|MID|TAIL|ITSELF", text))
    )


def _is_a_destination(text: str) -> bool:
    tier = r"(?:HEAD|MID|TAIL)"
    return bool(
        re.search(
            rf"ITSELF|(?:{_WAY}) ?(?:(?:the|a|an|some|one|of|just|those) ){{0,3}}{tier}|"
            rf"(?:HEAD|MID).*(?:{_TAKES}).*SOURCE|by \w+ of MID",
            text,
        )
    ) and not re.search(r"\b(?:f1|accuracy|data|recall|precision|support|only \d+ |there are \d)", text)


def _share_is_true(text: str, shares: Sequence[float]) -> bool | None:
    """Check what the text says of one tier's share of the errors, as a number or in a word such as "most"."""
    denials = len(re.findall(rf"{NOT}|\bavoid|\bskip|\bbypass|\bout of the|\bzero\b", re.sub(_FEW, "", text)))
    if (
        denials > 1
        or (re.search(_FEW, text) and "avoid" in text)
        or re.search(
            r"\b(?:(?<!distant )second|second (?:to|behind)|same|those|times|twice|more|less|fewer|smaller|larger|"
            r"higher|"
            r"lower)\b(?! than half)",
            text,
        )
    ):
        return None
    if (stated := _percentage(text)) and not re.search(rf"{_MOST}|{_FEW}", text):
        off = min(abs(stated[0] - share) for share in shares)
        return None if denials else True if off <= stated[1] else False if off > _WRONG else None
    if stated and min(abs(stated[0] - share) for share in shares) > stated[1]:
        return False if min(abs(stated[0] - share) for share in shares) > _WRONG and not denials else None
    if re.search(r"(?<![\w.])\d+(?![\d.]* ?%)", re.sub(r"\d+ SOURCE", "", text)):
        return None
    if re.search(r"\b(?:rest|remainder|remaining)\b", text):
        return None if denials or any(shares) else False
    if re.search(r"\b(?:a few|some|a handful|several)\b", text) and not denials and not any(shares):
        return False
    if re.search(_FEW, text):
        return None if denials else unanimous(None if share == 0 else share < 50 for share in shares)
    if re.search(_MOST, text) and not re.search(r"avoid", text):
        most = unanimous(True if share > 50 else False if share < _NOT_MOST else None for share in shares)
        return None if most is None else most != bool(denials)
    if re.search(_ALL, text) and not re.search(r"skip|bypass|avoid", text):
        every = unanimous(True if share == 100 else False if share < _NOT_ALL else None for share in shares)
        return None if every is None else every != bool(denials)
    if denials:
        is_never = re.search(r"\b(?:no|none|never|zero|single|entirely|altogether)\b", text)
        return unanimous(
            True if share == 0 else False if share > (_NOT_NEVER if is_never else 50) else None for share in shares
        )
    return unanimous(
        False if share == 0 else True if share > 50 or re.search(r"\bsome\b", text) else None for share in shares
    )


def _percentage(text: str) -> tuple[float, float] | None:
    """Return the percentage that the text states, and the slack that its wording allows."""
    if len(numbers := re.findall(r"(\d+(?:\.\d+)?) ?(?:%|percent)", text)) >= 1:
        is_rough = re.search(r"about|roughly|around|near|almost|over|~", text) or "." not in numbers[0]
        return float(numbers[0]), _ROUGH if is_rough else _EXACT
    if words := re.search(rf"\b({'|'.join(_TIMES)})[- ](fifth|quarter|third)s?\b", text):
        return _TIMES[words[1]] * _FRACTIONS[words[2]], _FRACTION
    if words := re.search(rf"\b({'|'.join(_TIMES)}) (?:out of|in|of) (?:every )?(five|four)\b", text):
        return 100 * _TIMES[words[1]] / (5 if words[2] == "five" else 4), _FRACTION
    return None
