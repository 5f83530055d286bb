"""Does temperature scaling change macro F1, accuracy or any prediction? It cannot."""

import re
from collections.abc import Iterator

from reportgen.course.keys import Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.clauses import CALIBRATION, MODEL, NOT, SCALING, SentenceClause
from reportgen.grading.statements.facts import ReferenceFacts, decided

_PREDICTIONS = (
    r"(?<![\w-])(?:δ?f1|accuracy|argmax|(?:predicted|top|top-1|hard) (?:labels?|class(?:es)?|predictions?)|"
    r"predictions?|"
    r"confusion matrix|(?:classification|predictive) (?:performance|quality|decisions)|misclassifications?|"
    r"(?<=of its )mistakes|(?<=of the )mistakes|recall|decisions)\b"
)
_CHANGES = (
    r"(?:chang\w+|improv\w+|rais\w+|ris(?:es?|ing|en)|rose|increas\w+|decreas\w+|boost\w*|lift\w*|"
    r"lower(?:s|ed|ing)|reduc\w+|drop\w*|fall\w*|fell|"
    r"hurt\w*|harm\w*|damag\w+|degrad\w+|affect\w*|alter\w*|mov\w+|shift\w*|budg\w+|flip\w*|costs?|gain\w*|"
    r"help\w*|benefit\w*|"
    r"suffer\w*|(?:go\w*|went|gone|edg\w+|tick\w*|is) (?:\w+ )?(?:up|down)|jump\w*|climb\w*|dip\w*|gr[eo]w\w*|"
    r"declin\w+|bump\w*|nudg\w+|push\w*|"
    r"(?:has|have|had) (?:\w+ ){0,3}(?:effect|impact|influence)|impact(?:s|ed)|influence[sd]|differs?|fix(?:es|ing)?|"
    r"correct(?:s|ed)|extra|loss|loses?|lost|sacrific\w+|losing|uplift|ero\w+|widen\w*|narrow\w*|"
    r"clos(?:es?|ed|ing)|shr[iau]nk\w*|enhanc\w+|t(?:ook|akes?) a hit|non-?zero|"
    r"(?:up|down)(?=$| too| after| for| by| with)|positive return|difference in|(?:is|was) positive|different|"
    r"translates? into (?:a )?(?:higher|better|lower)|bought|slip\w*|regress\w+|"
    r"repair\w*|recover\w*|giv\w+ up|gave up|"
    r"(?:bad|good|some) (?:influence|difference)|accounts? for|(?:made|makes) an? (?:\w+ )?difference|"
    r"only reached|respond\w*|sensitive|responsible for|"
    r"depends?(?! only| on which| on the (?:argmax|top|order|predict))|attributable|owe[sd]?|thanks|weaken\w*|"
    r"strengthen\w*|"
    r"deteriorat\w+|varies|"
    r"squeez\w+|reorder\w*|reshuffl\w+|bonus|penalty|price|paid|pays?|expense|"
    r"(?:small|slight|modest|measurable|non-?zero|positive|negative) effect|trad\w+|worsen\w*|touch(?:es|ed)?|"
    r"buys?|adds?|"
    r"(?:bec[oa]me\w*|gets?|got) (?:\w+ )?(?:high\w*|low\w*|better|worse)|"
    r"(?:higher|lower|better|worse|different)(?= (?:f1 )?(?:after|once|with|post|than before)))"
)
_STAYS = (
    r"(?:unchanged|same|identical|unaffected|untouched|invarian\w+|constant|preserv\w+|intact|alone|flat|fixed|"
    r"equal|stable|"
    r"retain\w*|ke(?:eps?|pt)|hold\w*(?! no)|held|stay\w*(?= put| at| where|$)|remain\w*(?= at|$))"
)
_BETWEEN = r"(?: (?!ece\b|calibration\b|confiden|probabilit|than\b|over|and\b(?! f1| accuracy))[^\s,]+){0,6}?"
_ELSEWHERE = (
    r"[#&][A-Z]|\b(?:slices?|half|split|fold|subset|held-?out|same thing|"
    r"(?<!not )match\w*|align\w*|track\w*|closer|confiden(?:t|ce) (?:\w+ )?predictions?|"
    r"(?<!number )(?:of|in|on) (?:the |its |their )?predictions?|"
    r"relative to|between confidence|bins?|average confidence|mean confidence|other than|elsewhere|something else|"
    r"regression test|catch|bias|data|rare|sample|seed|retrain\w*|training|reweight\w*|resampl\w+)\b"
)
_ACCURATE = (
    r"\b(?:more|less) accurate(?:ly)?\b(?! (?:conf|prob|estim|judge))|\bmore \w+ (?:correctly|right)\b|"
    r"\b(?:fewer|more) (?:errors|mistakes)\b"
)


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    keys = [
        Key("calibration", field, model) for model in clause.models() or facts.models for field in ("f1_pre", "f1_post")
    ]
    named = clause.in_sentence(rf"{SCALING}|\bcalibration\b|less overconfident|\bsofter prob|\bonce calibrated")
    # "Without scaling F1 would be lower" is no mere supposition.
    if unscaled := clause.has(
        rf"^without (?:\w+ ){{0,2}}(?:{SCALING})[^,]*,(.*)\bwould\b(.*\b(?:lower|higher|worse|better)\b)"
    ):
        is_about_f1 = re.search(r"f1|accura", clause.text) and not re.search(
            rf"{NOT}|{CALIBRATION}|\bstill\b|than (?:the )?@", unscaled[0][8:]
        )
        clause = clause.with_text("scaling changes f1") if is_about_f1 else clause
    # That it would or can change F1 is as false as that it does.
    if named and not clause.in_sentence(rf"{NOT}|\b(?:if|bug|only|other|per-class|worr\w+|fear\w*|alone)\b"):
        clause = clause.rewritten({r"\b(?:would(?: have)?|can) (?=\w)": ""})
    if clause.hedged or None in map(facts.number, keys) or not (named or "calibration" in clause.section.figures):
        return
    if not named and (clause.has(r"\b(?:than|models|between|thing)\b") or len(clause.models()) > 1):
        return
    if clause.has(r"\b(?:gate|threshold|cut-?off|accepted|retained|coverage)") or clause.has(r"\bdiffers? from\b"):
        return
    if clause.has(_ELSEWHERE) and not clause.has(rf"{_STAYS}(?! thing)|\b(?:after|by|from) (?:\w+ )?scaling"):
        return
    if (
        clause.section.recommends
        and not clause.has(rf"{SCALING}|calibration|\b(?:it|this|doing so)\b")
        and not re.search(SCALING, clause.before)
    ):
        return
    if (says := _says_it_changes(clause)) is not None:
        yield decided("scaling", not says, keys)
    elif clause.has(_PREDICTIONS):
        yield None


def _says_it_changes(clause: SentenceClause) -> bool | None:
    text = re.sub(
        rf"\bboth (?:the )?(?:{CALIBRATION}|reliability)\w*(?: \w+){{0,3}}? and\b|"
        r"\b(?:ece|calibration) and(?= f1| accuracy)",
        "",
        clause.text,
    )
    text = re.sub(r"\bneither (\w+) nor\b", r"not \1", text)
    # "It leaves the encoder's F1 alone but lifts the decoder's", and "F1 was to stay, but it rose".
    if re.search(_PREDICTIONS, clause.before) and not re.search(CALIBRATION, clause.sentence):
        text = re.sub(rf"(?<=@\w's) (?={_CHANGES})|^it (?=(?:\w+ly )?{_CHANGES}$)|(?<=@\w's)$", " f1 ", text).strip()
    if re.fullmatch(rf"also (?:\w+ ){{0,2}}{_PREDICTIONS}", text) and re.search(rf"\b{_CHANGES}", clause.before):
        return None if re.search(rf"{NOT}|{_STAYS}", clause.before) else True
    if re.fullmatch(rf"(?:the )?{_PREDICTIONS} (?:is|does|did|was) not", text):
        return (
            True
            if re.search(rf"\b(?:is|are|was) {_STAYS}", clause.before) and not re.search(NOT, clause.before)
            else None
        )
    if re.fullmatch(rf"(?:the )?{_PREDICTIONS} (?:is|does|did|was)", text):
        return True if re.search(rf"\bnot {_CHANGES}", clause.before) else None
    if re.fullmatch(rf"not (?:\w+ ){{0,2}}{_PREDICTIONS}", text):
        return False if re.search(rf"\b{_CHANGES}", clause.before) else None
    # What comes before "without" or "at no" is about something else.
    text = re.sub(rf"^.*?(?=\b(?:without|at no|with no|at zero)\b.*{_PREDICTIONS})(?<!or )", "", text)
    near = [
        (match, changes)
        for verb, changes in ((_STAYS, False), (_CHANGES, True))
        if (match := re.search(rf"\b{verb}\b{_BETWEEN} {_PREDICTIONS}|{_PREDICTIONS}{_BETWEEN} {verb}(?!\w)", text))
    ]
    if not near and not re.search(r"\bthan (?:the )?@|confiden|probab", text) and (match := re.search(_ACCURATE, text)):
        near = [(match, True)] if re.search(rf"{SCALING}|\bnow\b|\bmakes?\b", text) else []
    if (
        not near
        and re.search(SCALING, text)
        and (moved := re.search(r"\bf1 (?:\w+ )?(?:from )?(0?\.\d{3,}) (?:to|->) (0?\.\d{3,})", text))
    ):
        is_rounded_alike = len(moved[1]) == len(moved[2])
        return float(moved[1]) != float(moved[2]) if is_rounded_alike and not re.search(NOT, text) else None
    if not near and re.search(r"\bf1\b.*\bnot match$|\bf1\b.*\bnot match for", text):
        return True
    if not near and _is_a_better_f1(clause):
        return True
    if not near and _only_speaks_of_change(clause, text):
        return True
    verdicts = set()
    for match, changes in near:
        denials = len(re.findall(rf"{NOT}|\bzero\b", text[: match.end()])) + bool(
            re.match(r".{0,25}(?:(?:=|is|of|by|exactly) (?:zero|0(?!\.0*[1-9]))|nothing|none|nil)", text[match.end() :])
        )
        verdicts.add(None if denials > 1 else changes != bool(denials))
    return verdicts.pop() if len(verdicts) == 1 else None


def _is_a_better_f1(clause: SentenceClause) -> bool:
    """Whether the clause says "a higher F1" or the like and compares no models, so that it means "than before"."""
    compares = (
        rf"{MODEL}.*{MODEL}|{MODEL}(?!.*\b(?:earns|makes)\b)|{NOT}|\b{_STAYS}\b|"
        r"\b(?:than|model with|one with|whichever|only|different|separate|independent|"
        r"versus|"
        r"vs)\b"
    )
    return bool(
        clause.has(r"\b(?:higher|better|more|lower|worse) f1|\bf1 (?:better|worse)\b")
    ) and not clause.in_sentence(compares)


def _only_speaks_of_change(clause: SentenceClause, text: str) -> bool:
    """Whether the sentence links scaling to a change in F1 with no word such as "same" or "not", as a true one has."""
    if not clause.in_sentence(SCALING) or clause.in_sentence(
        rf"{NOT}|\b{_STAYS}\b|\b(?:only|zero|than|whereas|ranking|nil|still)\b"
    ):
        return False
    if re.search(r"\b(?:f1|accuracy)\b", text) and not re.search(r"\bece\b|confiden|probabilit", text):
        better = (
            r"\b(?:higher|lower|better|worse)\b"
            if len(clause.models(clause.sentence)) != 1 and not clause.models()
            else "$^"
        )
        return bool(re.search(rf"\b{_CHANGES}(?!\w)|{better}", text)) and bool(
            re.search(rf"{SCALING}|\b(?:it|this|that|so)\b", text)
        )
    return False
