"""Does the gap's interval exclude zero? "Significant" and "within noise" say the same."""

import re
from collections.abc import Iterator

from reportgen.course.keys import GAP_ENDS, Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.clauses import CALIBRATION, MODEL, SCALING, SentenceClause
from reportgen.grading.statements.facts import ReferenceFacts, decided

_ZERO = (
    r"(?:(?:the|a|an) )?(?:(?:value|true|real|gap|difference|possibility|of) )*(?:zero|tie|null|equality|"
    r"(?:hypothesis|possibility) (?:of (?:equal|no|a tie)|that [^;]*(?:same|equal)))\b"
)
_IS_ZERO = (
    r"\b(?:zero|tie|null(?: value| hypothesis)?|equality(?: of the two \w+)?) (?:(?:is|was|lies|lying|falls|sits|"
    r"being|can|not|be|has been|well|"
    r"\w+ly|still|right|just|not) )+"
)
_CHANCE = (
    r"(?:\S+ ){0,3}(?:noise|chance|luck|fluke|sampling (?:variation|variability|error)|"
    r"random (?:variation|fluctuations?|error)|randomness|coincidence|artefact|artifact|accident|margin of error)\b"
)
_GAP = r"\b(?:gap|diff\w*|lead|advantage|edge|margin|improvement|gain|uplift|superiority|delta|effect|result|win)\b"
_RULED_OUT = r"(?:exclud\w+|rul\w+ out|reject\w*|dismiss\w*|eliminat\w+)"
# Each pattern, with whether it says that the interval excludes zero. The first that fits counts.
_OF_ZERO = (
    (
        rf"\b(?:{_RULED_OUT}|clear(?:s|ing|ed)?(?: of)?|avoid\w*|miss\w*|omit\w*|stop\w* short of|leav\w+ out|"
        r"away from|in(?:compatible|consistent) with|"
        rf"(?:distinct|different|distinguishable) from) {_ZERO}",
        True,
    ),
    (
        r"\b(?:includ|contain|cross|span|straddl|cover|overlap|touch|bracket|embrac|encompass|captur|"
        rf"reach)\w* (?:with |over )?{_ZERO}",
        False,
    ),
    (
        rf"{_IS_ZERO}(?:outside|inconsistent|incompatible|implausible|{_RULED_OUT})|"
        rf"\b(?:zero outside|zero excluded|null rejected)|{_IS_ZERO}(?:out of the|"
        r"(?:under|below) the (?:lower|2\.5th))",
        True,
    ),
    (
        rf"{_IS_ZERO}(?:inside|within|in|contained|included|covered|between|plausible|consistent|compatible|part of)\b|"
        r"\b(?:zero|tie) is (?:not )?(?:among|one of)|\bzero (?:not )?(?:covered|included|inside)|\bhas no zero|"
        r"\bzero ∈|both sides of zero",
        False,
    ),
    (
        r"\b(?:interval|bounds|ends|endpoints|lower (?:\w+ )?(?:bound|end|limit)|"
        r"2\.5th percentile)\b[^;]*?\b(?:above zero|"
        r"positive(?! and)|"
        r"(?:larger|greater|higher) than zero|right of zero|(?:entirely|wholly|one|"
        r"same) (?:\S+ ){0,3}side of zero|same sign|positive side|past zero)",
        True,
    ),
    (
        r"\b(?:entire|whole) interval\b[^;]*?(?:(?:below|under|above) zero|negative|positive)|"
        r"\b(?:strictly|entirely|wholly) (?:to the right of|above) zero|\b(?:entirely|wholly|"
        r"completely) (?:below zero|negative)",
        True,
    ),
)
_OF_CHANCE = (
    (
        r"\bnegative values?\b[^;]*\binterval|\bneither (?:end\w*|bound|limit)[^;]* (?:below zero|negative)|"
        r"\b(?:values?|nowhere)\b[^;]*\binterval\b[^;]*\bfavou?rs? the @|"
        r"\bsign of the (?:gap|"
        r"difference) (?:\w+ )?(?:chang|flip)\w* across",
        False,
    ),
    (
        r"\b(?:more than|over|at least) 9[5-9](?:\.\d)? ?% of (?:\w+ ){0,2}resampl|"
        r"\ball (?:the )?[\d,]+ resamples (?:put|favou?r)|"
        r"\b(?:wholly|entirely) in (?:the )?@\w+'s favou?r|\bworst case (?:\w+ )?favou?rs|\bleaves? zero out|"
        r"(?<!in)conclusive|"
        r"\bpass\w* the (?:95 ?%|5 ?%) (?:test|level|bar|threshold)|\b(?:holds? up|"
        r"stands? up)\b[^;]*\b(?:significance|bootstrap)|\bexceeds? the half-width|\bonly positive values|"
        r"\b(?:genuine|real)\b[^;]*\bat (?:the )?95 ?%|"
        r"\bstatistically (?:prove[dn]|separat\w+|validated|verified|credible|decisive)|"
        r"\bseparat\w+ (?:\w+ ){1,3}statistically|\breal effect\b|"
        r"\b(?:bootstrap|interval)\b[^;]*\b(?:confirm|establish|prove)\w*\b(?![^;]*\b(?:no|not|"
        r"only)\b)[^;]*\b(?:genuine|real|differ)\b|"
        r"\b(?:pessimistic|lower|2\.5th) (?:end|bound|limit|percentile)\b[^;]*(?:@\w+'s favou?r|"
        r"has the @\w+ (?:in front|ahead))|"
        r"\b(?:middle|entire|whole) 95 ?%[^;]*(?:all (?:greater than|above) zero|positive)|"
        r"\b(?:larger|bigger) than (?:the |any\w* )?(?:\w+ )?(?:variation|noise)|"
        r"\b(?:prove[dn]|established|confirmed) statistically|\bpass\w* (?:a|the) (?:two-sided )?95 ?% test|"
        r"\b(?:interval|bootstrap)\b[^;]*\b(?:separates?|settles the (?:direction|sign|question))|"
        r"\b(?:every value|all values) in the (?:95 ?% )?interval (?:has|have|puts?|favou?rs?) the @|"
        r"\bis signal\b|\bnoise floor (?:check |test )?(?:is |was )?(?:passed|cleared)|"
        r"\b(?:pessimistic|lower) (?:end|bound)[^;]* (?:leaves|gives) the @\w+ (?:with )?an? (?:\w+ )?(?:gain|lead)",
        True,
    ),
    (rf"{_CHANCE} (?:(?:alone|can|not|could|does|\w+ly) )+(?:explain|account)", False),
    (rf"{_CHANCE} (?:(?:is|was|has|been|can|not|be|\w+ly) )+{_RULED_OUT}|\b{_RULED_OUT} {_CHANCE}", True),
    (
        r"\b(?:beyond|surviv\w+|outside|clear(?:s|ed)?|exceed\w*|above|beats?|(?:larger|bigger|more) than|"
        r"(?:distinguishable|separable|distinct) from|"
        rf"too (?:big|large)) {_CHANCE}|\btoo (?:big|large) .*{_CHANCE}",
        True,
    ),
    (
        r"\b(?:within|inside|under|below|down to|due to|explained by|attribut\w+ to|com\w+ from|lost in|"
        rf"indistinguishable from|(?:is|be|was) (?:not )?(?:just|only|merely|simply)) {_CHANCE}|"
        r"\b(?:is|be|it's) (?:not )?(?:\w+ )?(?:noise|luck|fluke|accident|artefact|artifact|coincidence)\b",
        False,
    ),
)
_OF_SIGNIFICANCE = (
    (
        r"\b(?:bootstrap|interval|resampling) (?:\w+ )?(?:confirms|proves|establishes|"
        r"demonstrates)\b(?![^;]*\b(?:no|not|cannot|noise|tie|"
        r"close|small|within|uncertain\w*|nothing|only|indisting\w+|insignif\w+|overlap\w*|"
        r"caution)\b)[^;]*\b(?:better|superior\w*|advantage|lead|outperforms|beats|real|genuine)",
        True,
    ),
    (
        r"\binsignifican|\bindistinguishable|\bstatistical(?:ly)? (?:tie|equivalent)|\binconclusive|"
        r"short of (?:\w+ )?significance|\bp ?> ?0?\.05",
        False,
    ),
    (
        r"\bsignifica(?:nt|tive)|\b(?:ha[sd]|have|shows?|attain\w+|establish\w+|"
        r"confirm\w+) (?:\w+ )?significance(?! level| test)|"
        r"\bsignificance (?:is|was) (?:\w+ )?(?:reached|achieved|attained|established|confirmed)|"
        r"\b(?:pass|surviv|reach|achiev|"
        r"meet)\w* (?:\S+ ){0,3}(?:significance|bootstrap)|"
        r"\b(?:both|two) (?:ends|bounds|limits|endpoints)[^;]*(?:favou?r|same sign)|\bleaves? zero out|"
        r"\b(?:lower|pessimistic|bottom|worst) (?:end|bound|limit)[^;]*(?:favou?rs|still (?:ahead|leads|wins|beats)|"
        r"leaves the @\w+ ahead)|"
        r"\bstatistically (?:distinguishable|meaningful|reliable|real|robust|solid|supported|sound|established|"
        r"confirmed|better|superior|different)|\bp ?< ?0?\.05",
        True,
    ),
    (rf"{_GAP}[^;]*\b(?:is|was) (?:\w+ )?(?:real|genuine)\b|\b(?:reliable|non-?zero|genuine),? (?:\S+ )?{_GAP}", True),
    (
        r"\b(?:holds?(?: up)?|survives?|established|confirmed|confident|sure)\b[^;]*95 ?%|"
        r"95 ?% (?:confident|sure|certain) that (?![^;]*\b(?:between|within|lies|less|more than|at most|"
        r"no)\b)[^;]*(?:better|beats|ahead|higher|outperforms)|"
        r"\b(?:with|at) 95 ?% (?:confidence|certainty)[^;]*(?:better|higher|ahead|beats|outperforms)",
        True,
    ),
)
_ANOTHER_INTERVAL = (
    rf"\bown (?!95 ?% margin|margin)|individual|per-model|each model|{MODEL}(?:'s)? (?:95 ?% |bootstrap )*interval|"
    r"intervals\b|[#&][A-Z]|"
    r"slices?\b|"
    rf"accuracy|{CALIBRATION}|\b(?:[5-8]\d|9[0-46-9]) ?% (?:\w+ )?(?:interval|level|confidence)|one-sided|mcnemar|"
    r"practical|not the same|\bnull\b.*surviv|both negative and positive|expanded|future"
)
_PART_OF_IT = (
    r"\b(?:most(?:ly)?|part\w*|much|mainly|largely|half|bulk|upper|mean|cent\w+|estimate|negative|below|to|"
    r"resamples?|skew\w*|lean\w*|almost|nearly)\b"
)
_NOT_A_VERDICT = (
    r"\b(?:an? (?:\w+ )?(?:gap|difference|interval|result)s? (?:is|are|that)|when|only if|"
    r"for (?:it|the gap) to|"
    r"(?<!^)means?(?! (?:gap|diff\w*|delta|of|f1|is)\b)|test(?:ing)? for|prove)\b"
)


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    excludes = facts.figures.get(Key("bootstrap", "excludes_zero"))
    about_the_gap = (
        clause.section.recommends or "bootstrap" in clause.section.figures or clause.in_sentence("bootstrap")
    )
    if not isinstance(excludes, bool) or not about_the_gap or len(facts.models) != 2:
        return
    if clause.has(_ANOTHER_INTERVAL) or clause.has(_NOT_A_VERDICT) or _follows_another_interval(clause):
        return
    for pattern, says in (*_OF_ZERO, *_OF_CHANCE, *_OF_SIGNIFICANCE):
        if (match := clause.has(pattern)) and _is_about_the_gap(clause, match, pattern):
            negated = clause.negated(match)
            yield None if negated is None else decided("interval", says == excludes, GAP_ENDS, negated=negated)
            return


def _follows_another_interval(clause: SentenceClause) -> bool:
    elsewhere = re.search(rf"{_ANOTHER_INTERVAL}|{SCALING}", clause.before)
    return bool(elsewhere) and not clause.has(
        r"paired|bootstrap|overall|f1|\b(?:gap|difference)'s interval|^the gap is"
    )


def _is_about_the_gap(clause: SentenceClause, match: re.Match[str], pattern: str) -> bool:
    # "Could be luck" and "can be ruled out" are verdicts, and "could be significant" is none.
    if clause.hedged and not clause.has(rf"\b(?:can|could|may|might)\b.*{_CHANCE}|\bcan (?:\w+ ){{0,2}}{_RULED_OUT}"):
        return False
    if pattern == _OF_ZERO[4][0]:
        return not clause.has(_PART_OF_IT) or bool(
            clause.has(r"\b(?:entire|whole) interval|strictly|entirely|wholly") and not clause.has("almost|nearly")
        )
    if (pattern, True) in _OF_ZERO or (pattern, False) in _OF_ZERO:
        return clause.in_sentence(
            rf"95 ?%|bounds|interval|bootstrap|resampl|hypothesis|null|equality|range|band|{_GAP}"
        )
    if not clause.has("statistically") and clause.has(
        r"\b(?:cost\w*|latency|slow\w*|fast\w*|cheap\w*|larger model|size|seeds?|classes|memory|expens\w+|width)\b"
    ):
        return False
    # A clause with at most three words besides the verdict has no other subject than the gap.
    is_bare = len(clause.text.split()) <= len(match[0].split()) + 3 and not clause.models()
    return is_bare or bool(
        clause.has(
            rf"{_GAP}|statistic|\bp ?[<>]|95 ?%|better|worse|beat|outperform|ahead|higher|superior|bootstrap|"
            r"\b(?:it|this|that)\b"
        )
    )
