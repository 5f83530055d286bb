"""Before against after scaling: who is better calibrated, whether that flips, and which way ECE moves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.course.keys import Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.clauses import CALIBRATION, MODEL, NOT, SCALING, SentenceClause
from reportgen.grading.statements.comparison import comparison
from reportgen.grading.statements.facts import ReferenceFacts, decided, unanimous

# A temperature this near to 1 shows neither overconfidence nor underconfidence.
_NEUTRAL_TEMPERATURE = 0.02
# Two models' ECEs count as identical within this.
_SAME_ECE = 0.002
# An ECE, or a change in it, counts as zero below the first. Above the second, a model is not perfectly calibrated.
_NEGLIGIBLE_ECE, _CLEAR_ECE = 0.005, 0.02

_PRE, _POST, _T = (Key("calibration", field) for field in ("ece_pre", "ece_post", "T"))
BEFORE = (
    r"\b(?:before\w*|prior to|pre|raw|unscaled|uncalibrated|out of the box|initial\w*|original\w*|"
    r"(?:starts?|started|begins?|began)\b|"
    r"at (?:first|the start|the beginning)|out of training|at the outset|no (?:re)?(?:calibration|scaling)|"
    r"off the shelf|"
    r"without (?:\w+ )?(?:scaling|calibration)|as trained|natively|by default|untouched|to begin with)"
)
AFTER = (
    r"^calibrated\b|\b(?:after\w*|post|(?:re)?scaled|recalibrated|once|ends? up|ended up|finishes|"
    r"(?:in|at) the end|is left with|"
    r"lowest ece(?= of (?:the |all )?four| we)|"
    r"following|final\w*|through (?:the )?scaling|"
    r"with (?:\w+ )?(?:scaling|temperature)|overtak\w+|catch\w*|leapfrog\w*|taking over|takes over)\b"
)
_BOTH = (
    r"\b(?:consistently|always|both stages|both cases|either way|throughout|regardless|scaled or (?:not|unscaled)|"
    r"(?:every|each|either|no) stage|with or without|in both)\b"
)
_GOOD = r"(?:lower|lowest|smaller|smallest|better|best|less|more small)"
_BAD = r"(?:higher|highest|larger|bigger|greater|worse|worst|poorer)"
_BETTER = (
    rf"\b(?:better|best|superior|more(?: well)?) calibrat\w+|\b{_GOOD} (?:\S+ ){{0,2}}?ece|"
    rf"\bece (?:\S+ ){{0,3}}?(?:is|was|stays|remains) (?:\w+ )?{_GOOD}|"
    r"\bcalibrated (?:better|best)|\b(?:more|most) (?:trustworthy|reliable|honest)|"
    r"\b(?:match|track)\w* .* more closely|"
    r"\bless (?:miscalibrated|overconfident)|"
    r"\b(?:wins?|leads?|leader|ahead|beat(?:s|en)?|outperform\w*|leapfrog\w*|overtak\w+|on top|in front|winner|"
    r"catch\w*(?: up)?|lower-ece|"
    r"(?:calibration|ece) (?:edge|advantage|lead(?:ership)?)|better(?= than (?:the )?@)|"
    r"(?:tighter|stronger) calibration)\b|(?<=@[A-Z] )<|\b(?:better|best) (?:on|in|at|"
    r"in terms of) (?:ece|calibration)|\bbetter(?: one| model)?$|\bis better(?= out of| before| after)"
)
_WORSE = (
    rf"\b(?:worse|worst|poorer|inferior|less(?: well)?|more poorly) calibrat\w+|\b{_BAD} (?:\S+ ){{0,2}}?ece|"
    rf"\bece (?:\S+ ){{0,3}}?(?:is|was|stays|remains) (?:\w+ )?(?:{_BAD}|above(?= the @))|"
    r"\bmore ece\b|\bece exceed\w+|\b(?:larger|higher|bigger) error|\bfurther from (?:its )?accuracy|"
    r"\bless (?:trustworthy|reliable|honest)|"
    r"\bmore (?:miscalibrated|overconfident)|\b(?:trails?|behind|lags?)\b|"
    r"(?<=@[A-Z] )>|\b(?:worse|worst|loses) (?:on|in|at|of|in terms of) (?:\w+ ){0,3}(?:ece|calibration)|"
    r"\bworse(?: one| model)?$|\bworse(?= than (?:the )?@)"
)
_ORDER = (
    r"\b(?:rank\w*|order\w*|(?:relative )?standing|same (?:\w+ )?winner|(?<=the )winner(?! (?:after|before))|"
    r"same model|"
    r"which model is better calibrated)\b"
)
_FLIPS = r"\b(?:flip\w*|revers\w+|swap\w*|switch\w*|invert\w*|chang\w+|alter\w*|overturn\w*|trade\w* places)\b"
_STAYS = (
    r"\b(?:unchanged|invariant|same|holds?|held|surviv\w+|preserv\w+|intact|stable|stays?|remains?|persists?|"
    r"unaffected|"
    r"maintain\w*|keeps?|kept|identical)\b"
)
_DOWN = (
    r"(?:lower(?:s|ed|ing)|narrow(?:s|ed)|reduc\w+|cuts?|cutting|decreas\w+|drop\w*|fall\w*|fell|shr[iau]nk\w*|halv\w+|"
    r"(?:go\w*|went|brings?|brought) down|declin\w+)"
)
_UP = (
    r"(?:rais\w+|becom\w+ (?:bigger|higher|larger)|widen(?:s|ed)|increas\w+|ris\w+|rose|gr[eo]w\w*|"
    r"(?:go\w*|went) up|up(?= for|$| instead)|inflat\w+|"
    r"doubl\w+|climb\w*)"
)
_HELPS = r"(?:improv\w+|help\w*|benefit\w*|gains?|(?:gets?|got|bec[oa]mes?) (?:any )?better)"
_HURTS = r"(?:hurt\w*|backfir\w+|wors(?:e|en\w*)|degrad\w+|harm\w*|damag\w+|deteriorat\w+|more severe)"
_GAP = r"(?: (?!f1|accura|gap|differen)\S+){0,5}?"
_LOWERS = (
    rf"\b{_DOWN}{_GAP} ece|\bece{_GAP} (?:{_DOWN}|{_HELPS})\b|\b{_HELPS}{_GAP} (?:ece|calibration)|"
    r"\bbec[oa]mes? (?:any )?better calibrated|\bece was no better than before|"
    rf"\b(?:brings?|brought){_GAP} ece down|\bcalibration{_GAP} {_HELPS}(?!\w*(?: \w+)? (?:f1|accura))|"
    r"\blower (?:the )?ece (?:for|of)|\bnot lower (?:the )?ece"
)
_RAISES = (
    r"\b(?:makes?|made|left|leaves|bec[oa]mes?) (?:\S+ ){0,3}(?:less well|worse|more poorly) calibrated(?! than)|"
    rf"\b(?:makes?|made){_GAP} (?:ece|calibration){_GAP} worse|\b{_UP}{_GAP} ece|\bece{_GAP} (?:{_UP}|{_HURTS})\b|"
    rf"\b{_HURTS}{_GAP} (?:ece|calibration)\b|\bcalibration{_GAP} {_HURTS}|"
    r"\bece (?:of \S+ )?(?:is|was) lower before (?:\w+ )?scaling than after|"
    r"\b(?:ece is (?:\w+ )?higher|higher ece|less well calibrated|worse calibrated)(?: after scaling)? than (?:it was |"
    r"they were )?(?:before|at the start)"
)
_LEAVES = (
    rf"\b(?:did|does) (?:\w+ly )?nothing (?:for|to){_GAP} (?:ece|calibration)|"
    rf"\bece{_GAP} (?:unchanged|untouched|unaffected|"
    r"(?:stay\w*|remain\w*|came out|is|was) (?:the )?same (?:before|after|$)|(?:stay\w*|remain\w*) (?:the )?same)|"
    r"\bece (?:stay\w* |remain\w* |is )?(?:where|put|flat)\b|\bece (?:did|does) not (?:budge|move|change)\b|"
    r"\bece is exactly the same (?:before|on both)|"
    r"\ble(?:ft|aves) (?:the )?ece where|"
    rf"\bno (?:effect|impact|difference|change) (?:on|to|in){_GAP} (?:ece|calibration)"
)
_ELSEWHERE = (
    r"[#&][A-Z]|\b(?:slices?|class(?:es)?|bins?|gate|threshold|tail|signific\w+|statistic\w+|noise|new data|"
    r"less firmly|disappears when|production|perfect(?!ly calibrated)\w*|brier|nll|loss)\b"
)
_WORD_ORDER = {
    rf"^(.*\bece\b.*) favou?rs (?:the )?({MODEL})$": r"\2 wins \1",
    rf"^(.*\b(?:lowest ece|calibration winner)\b.*) (?:=|is) (?:the )?({MODEL})(?= after| before|$)": r"\2 has \1",
    rf"^(.*\bece) belongs to (?:the )?({MODEL})$": r"\2 has \1",
}


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    in_context = "calibration" in clause.section.figures or clause.in_sentence(CALIBRATION)
    if not in_context or clause.hedged or clause.has(_ELSEWHERE):
        return
    clause = _completed(clause).rewritten(_WORD_ORDER)
    yield from _leaning(clause, facts)
    yield from _temperatures(clause, facts)
    yield from _from_and_to(clause, facts)
    yield from _level_after(clause, facts)
    if clause.has(r"f1|accura") and not clause.has(CALIBRATION):
        return
    if clause.has(rf"{_ORDER}|\b(?:no|a) (?:flip|reversal)\b|\b(?:models|they) {_FLIPS}") and not clause.has(
        r"logits|predict|f1|argmax|example"
    ):
        yield from _ranking(clause, facts)
    elif checks := [*_who_gains_more(clause, facts)] or [*_who_is_better(clause, facts)] or [*_movement(clause, facts)]:
        yield from checks


def _completed(clause: SentenceClause) -> SentenceClause:
    """Fill in words implied by the clause before, as in "It lowers the encoder's ECE but raises the decoder's"."""
    if re.search(r"\b(?:ece|calibration)\b", clause.before) and not clause.in_sentence(r"f1|accura"):
        clause = clause.rewritten({r"(?<=@\w's)(?=$| (?:is|was|goes|went|\w+ed|rises|rose)\b)": " ece"})
        if re.search(_LOWERS, clause.before):
            clause = clause.rewritten({rf"^not ((?:for )?(?:the )?{MODEL}(?:'s ece)?)$": r"does not lower \1 ece"})
    if clause.has(rf"{_DOWN}|{_HURTS}|{_UP}") and not clause.has(r"\bece\b"):
        clause = clause.rewritten({"overconfidence": "ece"})
    if re.search(rf"{_ORDER}[^;]* ; $", clause.before):
        clause = clause.rewritten({r"^it (?=\w+$|\w+ not|(?:stay|remain))": "the ranking "})
    return clause


def _leaning(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    """Check a claim that a model is overconfident or underconfident. A temperature above 1 means overconfident."""
    match = clause.has(
        r"\b(?:is|are|was|were|been|being|both|models?|as) (?:(?!more|less)\w+ ){0,2}(over|under)confident"
    )
    if not match or clause.has(
        rf"{AFTER}|\b(?:an? (?:\w+ )?(?:model|classifier|network)|than|longer|still|very)\b|\bt ?< ?1\b|below"
    ):
        return
    if (negated := clause.negated(match)) is not None and (
        clause.models() or clause.has(r"\b(?:both|neither|models)\b")
    ):
        keys = facts.of_models(_T, clause.models())
        over = unanimous(
            None if (t := facts.number(key)) is None or abs(t - 1) < _NEUTRAL_TEMPERATURE else t > 1 for key in keys
        )
        yield decided("calibration", None if over is None else over == (match[1] == "over"), keys, negated=negated)


def _temperatures(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    if clause.has(NOT):
        return
    if side := clause.has(
        rf"^(?:both|the|{MODEL}'s)(?: \S+){{0,2}} temperatures? (?:is|was|are|were|came out) (above|below) (?:one|1)$"
    ):
        keys = facts.of_models(_T, clause.models())
        above = unanimous(
            None if (t := facts.number(key)) is None or abs(t - 1) < _NEUTRAL_TEMPERATURE else t > 1 for key in keys
        )
        yield decided("calibration", None if above is None else above == (side[1] == "above"), keys)
    elif size := clause.has(
        rf"^(?:the )?{MODEL} (?:need|ha|requir|g)\w+ (?:the|a) (larger|higher|smaller|lower) temperature"
    ):
        sign = 1 if size[1] in ("larger", "higher") else -1
        yield decided("calibration", facts.ahead(_T, clause.models()[0], None, sign=sign), facts.of_models(_T))


def _from_and_to(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    """Check "ECE goes from x to y" with y above x, which claims that ECE rises."""
    moved = clause.has(r"\bece\b[^\d,]*(\d*\.\d+) ?%? (?:to|->) (\d*\.\d+)")
    if (
        moved
        and float(moved[2]) > float(moved[1])
        and not clause.has(rf"{NOT}|\b(?:gap|rang\w+|between|differ\w+|after.*before)\b")
    ):
        yield from _movement(
            clause.with_text(f"{' '.join(re.findall(MODEL, clause.text[: moved.start(1)]))} ece rises"), facts
        )


def _level_after(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    """Check absolute claims: the same ECE after scaling, an ECE of zero, or that only one model gains."""
    ends = [[facts.number(key._replace(model=model)) or 0 for key in (_PRE, _POST)] for model in facts.models]
    if (
        clause.has(r"\b(?:identical|exactly the same) ece")
        and clause.has(AFTER)
        and clause.has(r"\b(?:two|both) models")
        and not clause.has(NOT)
    ):
        yield decided(
            "calibration", max(post for _, post in ends) - min(post for _, post in ends) < _SAME_ECE, _both_times(facts)
        )
    elif clause.has(
        r"\ball of (?:the \S+ )?ece is removed|\bece (?:is|are|(?:all the way |down )?to) (?:exactly )?zero\b|"
        r"\b(?:eliminat|remov)\w+ (?:all (?:of )?(?:the )?ece|(?:the )?ece (?:entirely|completely))"
    ) and not clause.has(rf"{NOT}|almost|nearly"):
        yield decided("calibration", all(post < _NEGLIGIBLE_ECE for _, post in ends), _both_times(facts))
    elif clause.has(
        rf"^(?:(?:the )?{MODEL}|each model|both \w+) (?:is|was|are|were) (?:already )?perfectly calibrated"
    ):
        keys = _both_times(facts, clause.models())
        yield decided(
            "calibration", False if all((facts.number(key) or 0) > _CLEAR_ECE for key in keys) else None, keys
        )
    elif clause.has(rf"^only (?:the )?{MODEL} (?:is|was) overconfident") and not clause.in_sentence(AFTER):
        yield decided(
            "calibration",
            False if all((facts.number(key) or 0) > 1 + _NEUTRAL_TEMPERATURE for key in facts.of_models(_T)) else None,
            facts.of_models(_T),
        )
    elif clause.has(rf"^only (?:the )?{MODEL}(?:'s \w+)? (?:is |was )?(?:{_HELPS}|{_DOWN})") and not clause.has(
        r"\b(?:by (?:more|over|half)|enough|below|to|much|(?!only)\w+ly)\b"
    ):
        yield decided(
            "calibration",
            False if all(pre - post > _NEGLIGIBLE_ECE for pre, post in ends) else None,
            _both_times(facts),
        )


def _ranking(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    flips, stays = clause.has(_FLIPS), clause.has(_STAYS)
    if not (match := flips or stays) or (
        re.search(r"f1|accura|logits|argmax|predict|monoton", clause.before) and not clause.has(CALIBRATION)
    ):
        return
    if (clause.in_sentence(r"f1|accura") and not clause.has(CALIBRATION)) or clause.has(
        r"confidences|monoton|complaints|rows"
    ):
        return
    before, after = (facts.ahead(key, facts.models[0], None, sign=-1) for key in (_PRE, _POST))
    negated = clause.negated(match)
    if (
        (flips and stays)
        or clause.has("favou?r")
        or negated is None
        or None in (before, after)
        or len(facts.models) != 2
    ):
        yield None
    else:
        yield decided("calibration", (before != after) == bool(flips), _both_times(facts), negated=negated)


def _who_gains_more(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    verbs = rf"(?:{_HELPS}|does|did|gain\w*|{_DOWN})"
    gain = r"(?:gain|improvement|drop|reduction|benefit)"
    more, less = (
        rf"\b{verbs} (?:\w+ )?{adverb}\b(?! than (?:half|\d))|\b{size} (?:\w+ )?{gain}"
        for adverb, size in (("(?:more|most)", "(?:larger|bigger|greater)"), ("(?:less|least)", "smaller"))
    )
    if clause.has(rf"{more}|{less}|\b{verbs} .*\b(?:more|less) than (?:the |it |for )"):
        said = comparison(clause, more, less)
        ends = [
            (facts.number(_PRE._replace(model=model)), facts.number(_POST._replace(model=model)))
            for model in facts.models
        ]
        if not said or len(ends) != 2 or not all(pre and post for pre, post in ends):
            yield None
            return
        subject, other = ends if said.model == facts.models[0] else ends[::-1]
        falls = [((pre or 0) - (post or 0), 1 - (post or 0) / (pre or 1)) for pre, post in (subject, other)]
        gains_more = unanimous(one > two for one, two in zip(*falls, strict=True))
        yield decided(
            "calibration",
            None if gains_more is None else gains_more == said.ahead,
            _both_times(facts),
            negated=said.negated,
        )


def _who_is_better(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    if clause.has(
        rf"than (?:before|after|it|its)|\b(?:makes?|made|becomes?|became|gets?|got)\b.*(?:{SCALING})|\bbecomes? worse|"
        rf"(?:{SCALING}).*\b(?:makes?|made|gives?)\b"
    ):
        return
    if not (said := comparison(clause, _BETTER, _WORSE)) or not clause.in_sentence(rf"{CALIBRATION}|{SCALING}"):
        return
    times = _times(clause.text) or _times(
        ""
        if re.search(rf"{_BETTER}|{_WORSE}|\bworse\b|\bbetter\b", clause.before)
        or clause.has(r"\b(?:without|otherwise|until|then|first|now)\b")
        else clause.before
    )
    if len(times) == 2 and not clause.has(
        rf"\bboth\b|{_BOTH}|\b(?:before|pre)\b.* (?:and|or|as well as) (?:after|post)|\band also\b"
    ):
        times = []
    if (
        times == [_POST]
        and clause.has(r"\b(?:still|stays?|remains?|keeps?|retains?|preserved|continues|widens|persists)\b")
        and not said.negated
    ):
        times = [_PRE, _POST]
    if clause.has(
        r"\b(?:los\w+ (?:its|that|the)|lost|disappear\w*|vanish\w*|erase\w*|surviv\w+|gone|thanks|only(?! widens))\b"
    ):
        times = []
    if (clause.has(rf"\b{_GOOD}\b") and clause.has(rf"\b{_BAD}\b")) or clause.has(r"\bfrom (?:being|having)"):
        times = []
    if times == [_PRE] and clause.has(r"\b(?:keeps?|retains?|preserves?|holds?)\b"):
        times = []
    if clause.has(r"'s (?:initial|original|raw|pre scaling) (?:\w+ )?(?:edge|advantage|lead)"):
        lasts = clause.has(r"\b(?:surviv|persist|widen|grow|hold|remain|carr)\w+") and not clause.has(NOT)
        times, said = [_PRE, _POST] if lasts else [_PRE], replace(said, negated=False)
    sign = -1 if said.ahead else 1
    verdicts = [_is_ahead(facts, key, said.model, said.rival, sign) for key in times]
    is_never = said.negated and clause.has(r"\bnever\b|no stage|\beither\b")
    is_true = (
        None
        if not times or None in verdicts or (said.negated and len(times) == 2 and not is_never)
        else (any if is_never else all)(verdicts)
    )
    yield decided(
        "calibration", is_true, [figure for key in times for figure in facts.of_models(key)], negated=said.negated
    )


def _is_ahead(facts: ReferenceFacts, key: Key, model: str, rival: str | None, sign: int) -> bool | None:
    """Whether the model is ahead. Before scaling a student may mean the ECE on all rows, so both must agree."""
    keys = [
        key,
        *([whole] if key == _PRE and facts.number((whole := Key("overall", "ece"))._replace(model=model)) else []),
    ]
    return unanimous(facts.ahead(figure, model, rival, sign=sign) for figure in keys)


def _times(text: str) -> list[Key]:
    both = re.search(_BOTH, text)
    return [key for key, words in ((_PRE, BEFORE), (_POST, AFTER)) if both or re.search(words, text)]


def _movement(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    matches = [
        (match, way) for pattern, way in ((_LOWERS, -1), (_RAISES, 1), (_LEAVES, 0)) if (match := clause.has(pattern))
    ]
    if not matches or not (clause.in_sentence(SCALING) or "calibration" in clause.section.figures):
        return
    (match, way), keys = matches[0], _both_times(facts, clause.models())
    negated = clause.negated(match)
    if re.match(r"no |\w+ (?:\w+ly )?nothing|ece \w+ not (?:budge|move|change)", match[0]):
        negated = None if re.search(NOT, clause.text[: match.start()]) else False
    if (
        matches[1:]
        or negated is None
        or clause.has(
            r"\b(?:zero|negligible|equal\w*|same (?:amount|degree|extent)|as much|much|enough|only|perfect\w*|halv\w+|"
            r"entirely|fully|gap|(?<!held-out )half|lead|edge|advantage|(?:worse|better) of|"
            r"sample|size)\b"
        )
    ):
        yield None
        return
    values = [facts.number(key) for key in keys]
    changes = [
        None if pre is None or post is None else post - pre for pre, post in zip(values[::2], values[1::2], strict=True)
    ]
    moved = unanimous(
        None if change is None or abs(change) < _NEGLIGIBLE_ECE else change * way > 0 for change in changes
    )
    yield decided("calibration", moved, keys, negated=negated)


def _both_times(facts: ReferenceFacts, models: Sequence[str] = ()) -> list[Key]:
    return [key._replace(model=model) for model in models or facts.models for key in (_PRE, _POST)]
