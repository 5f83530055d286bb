"""Rewrite the many ways of saying a thing into the one that the topics read. The order matters."""

import re
from collections.abc import Mapping

SPELLING = {
    r"\bcan'?t\b|cannot": "can not",
    r"\bwon'?t\b": "will not",
    r"n't\b|(?:(?<=\bdo)|(?<=\bis)|(?<=\bdid)|(?<=\bwas)|(?<=\bare)|(?<=\bdoes))nt\b": " not",
    r"'d\b": " would",
    r"→|=>|⇒|-+>": " -> ",
    r"[−–]": "-",
    r"\bn\.s\b\.?": "insignificant",
    r"\b(?:non|in)-?\s?significant": "insignificant",
    r"\b(over|under)[- ]confiden": r"\1confiden",
    r"(?<![\w.,%-])(?<![=\d] )0(?![\w%]|[.,]\d| ?%)": "zero",
    r"\bmacro[- ]?f1|\bf-?1(?:[- ]scores?)?\b|\bf-score": "f1",
    r"\b(?:expected )?calibration errors?|\bmiscalibration\b": "ece",
    r"\bconfidence intervals?\b|\bcis?\b": "interval",
    r"-(?=calibrated)|(?<=\bpre)-|(?<=\bpost)-|(?<=\bt)-(?=scal)|(?<=temperature)-": " ",
    r"\ball but\b": "all except",
    r"\bnot (?:only|just|merely)\b(?=.*\b(?:but|too|also|as well)\b)|\bno (?:doubt|surprise)\b|"
    r"\bwithout (?:any )?doubt": "",
    r"\b(?:without (?:any )?|(?:with )?no )exceptions?\b,?": "always",
    r"\bcan not (\w+ (?:\w+ ){1,3})without (?=\w+ing)": r"\1is ",
    r"\b(?:mismatch|gap|distance|discrepancy) between (?:\w+ )?(?:confidence and (?:\w+ )?accuracy|"
    r"accuracy and (?:\w+ )?confidence)": "ece",
    r"\bunaltered\b": "unchanged",
    r"\bno one in which\b": "no slice in which",
    r"\bnever falls behind\b": "never trails",
    r"\btoo (?:timid|cautious|modest)\b": "underconfident",
    r"\bit is not (?:the case|true) that ": "not ",
    r"\bwhether [^,]*(?:before or after|scal\w+ \w* ?or not)[^,]*|\bcalibrated or not\b": "either way",
    r"\bwhether (?:or not [^,]*|[^,]* or not)\b": "",
    r"\b(?:just )?as (?:i |we )?(?:expected|predicted|hoped|it (?:should|must)(?: be)?)\b": "",
    r"\b(?:no matter|regardless of) how\b[^,]*,": "everywhere",
    r"\b(?:however|whichever way) (?:you|we|one|i|the data) [^,]*,": "everywhere",
    r"\b(?:it )?(?:seems|appears) (?:to me )?that\b|\b(?:seems?|appears?) to\b|\bmanages? to\b|"
    r"\b(?:i|we) (?:think|believe|find|found|conclude|would say) (?:that )?": "",
    # Words that frame a claim, and claim nothing themselves.
    r"^- |^.*\bthe fact that |\bit (?:is|seems) (?:\w+ )?(?:fair|safe|clear|evident|"
    r"no \w+) (?:to (?:say|call|conclude) )?(?:that )?|\bit would (?:appear|seem) that |"
    r"\bas far as (?:i|we) can \w+,? |\b(?:unless|if) i (?:have|am|read|understand)[^,]*, |"
    r"\b(?:i|we) would (?:\w+ly )?(?:say|argue|suggest) (?:that )?|\bon balance,? |\bin the sense that ": "",
    r"\bit (?:would be|is) (?:wrong|incorrect|false|not true) (?:to (?:say|claim|conclude) )?that ": "not ",
    r"\bhowever the [^,]*,": "everywhere",
    r"\band (?:so|hence|therefore|thus|consequently) (?=(?:also )?(?:the |its |their )?(?:f1|accuracy))": "and ",
    r"\bcalib\b\.?": "calibration",
    r"\bh0\b|\bhypothesis of no \w+": "null",
    r"\b(?:has|have) yet to\b": "does not",
    r"\bit looks (?:as (?:if|though)|like) ": "",
    r"\bturn(?:s|ed) out not to\b": "does not",
    r"\b(?:(?:does|did) not lose|never loses)(?= (?:its|the|that|any|f1|a slice))": "keeps",
    r"\bconfidence (?:band|range)\b": "interval",
    r"^(?:so,? )?(?:did|does|do|is|are|was) ([^?]*)\? (?:no|it \w+ not)\b": r"not \1;",
    r"^(?:so,? )?(?:did|does|do|is|are|was) ([^?]*)\? (?:yes|it (?:does|did|is))\b": r"\1;",
    r"^.*\b(?:rest assured|take (?:\w+ )?comfort|note|finding is|result is) that (?!.*\bthat\b.*\bthat\b)": "",
    r"\bsig\b\.?": "significant",
    r"\bthe (?:origin|zero line)\b": "zero",
    r"\berror bars?\b": "interval",
    r"\b(?:perhaps|maybe|somewhat) (?:\w*surprising|unexpected|counter-?intuitive)ly,? |\bcan be(?= 95)": "",
    r"\bit (?:is|would be) a mistake to \w+ (?:that )?": "not ",
    r"\bconfidences?(?: scores)? (?:match|track)\w* (?:its |their )?accuracy more closely": "is better calibrated",
    r"\bedge in (calibration|ece)\b": r"\1 edge",
    r"\bp-value\b[^,;]*\b(?:under|below|less than) (?=0?\.05)": "p < ",
    r"\b(?:comes? out|is|lands?) in (?:last|second) place|(?<=@\w) in (?:last|second) place": " trails",
    r"(?<=\d) until (?=[-+]?\d)": " to ",
    r"\b(?:more better)\b": "better",
    r"\bnot (?:even )?(?:a single|one)\b(?= (?:of|one|slice|segment|subgroup))": "no",
    r"\bmore (?:high|big)\b": "higher",
    r"\bmore (?:low|small)\b": "lower",
    r"\bmore good\b": "better",
    r"\bts\b|\bpost[- ]hoc (?:\w+ )?(?:calibration|adjustment|correction)|\bcalibration step\b": "scaling",
    r"\beces\b|\bece(?=-)": "ece",
    r"\b(?:five|5) ?(?:percent|%) level|\b(?:alpha|α) ?= ?0?\.05": "95% level",
    # Cleft sentences, and conditions that only say what the reader wants.
    r"\bit (?:is|was) (?:the )?(@\w+)(?:, (?:and )?not (?:the )?@\w+,)? (?:that|which|who)\b": r"the \1",
    r"\bit (?:is|was) (?:the )?(@\w+) whose\b": r"the \1's",
    r"^if (?![^,]*\b(?:were|had|was)\b)[^,]*\b(?:matters?|cares?|wants?|counts?|priority|looks? at)\b[^,]*, ": "",
    r"\bhas no (?:trouble|difficulty) ": "is ",
    r"\b(?:checked|tested|asked) whether\b|\bwas (?:worried|afraid)\b": "expected",
    r"\b(was|is) not (.*) either$": r"\1 not \2",
    r"(?<=zero)(,? (?:but|yet) (?:it )?(?:does not|never) \w+) it\b": r"\1 zero",
    r"^([^:;]*\b(?:significant|real|zero)\b[^:;]*)[:?] no\.?$": r"not \1",
    r"^(?:far from|contrary to) [^,]*, ": "",
    r"^if (?:we|you|i|one) (?:go|judge|rely)\w* [^,]*, ": "",
    r"^the claim that (.*) is (?:borne out|confirmed|supported)\b": r"\1",
    r"\bevidence is (?:\w+ )?enough to (?:conclude|say|show)": "gap is significant,",
    # Other words for the figures.
    r"\b(?:the )?(?:correction|adjustment)\b(?! (?:is|was) (?:requir|need))(?<!temperature correction)": "scaling",
    r"\bmismatch between (?:the )?(@\w+'s) confidence and its accuracy": r"\1 ece",
    r"\bunderstate (?:their|its) (?:\w+ )?accuracy": "are underconfident",
    r"\b(?:in|takes?|took) first place\b": "ahead",
    r"\b(?:can|does) not match (?=the @)": "trails ",
    r"\bf1 delta\b": "delta f1",
    r"\btoo unsure of (?:them|it)sel\w+": "underconfident",
    r"\berror of (?:the )?calibration\b": "ece",
    r"\bpost[- ]?processing(?: step)?\b|\bsoftening the probabilities\b|\bany (?:adjustment|correction)\b": "scaling",
    r"\b(?:confidences?(?: scores)?|probabilities)((?: of \w+ \w+)?(?: \w+)?) "
    r"less (?:reliable|trustworthy)": r"calibration\1 worse",
    r"\bconfidence (?:\w+ )?further (?:away )?from (?:\w+ )?accuracy(?! than)": "ece rises",
    r"\bf1[- ]neutral\b|\bconserved\b": "f1 unchanged",
    r"\bthe (?:unscaled |raw )?originals\b": "before",
    r"\b(?:about |roughly )?half a (?:percentage )?point\b": "slightly",
    r"\bcan not keep (?:up|pace) with\b": "trails",
    r"\bgo(?:es)? the (@\w+)'s way\b": r"go to \1",
    r"\boff the table\b|\bout of the question\b|\brefused\b": "ruled out",
    r"\b(?:one end on )?(?:each|either) side of zero": "both sides of zero",
    # A model set against itself, scaled and not.
    r"\b(?:the )?(?:scaled|post scaling) (?:(@\w+) |f1 )?(?:beats|outscores|>) (?:the )?(?:unscaled|raw|"
    r"pre scaling)(?(1) \1| (?!@))(?=.*f1)": "scaling raises f1 ",
    r"\b(?:scaled|post scaling) f1 < (?:unscaled|raw|pre scaling) f1|\bf1 after [<>] f1 before": "scaling changes f1",
    r"\b(?:delta |δ ?)f1 (?:from|after) (?:\S+ )?scaling ?(?:[=:] ?[-+]?0?\.0?0?[1-9]\d*|> zero)": "scaling changes f1",
    r"\bbetter calibrated than the scaled ones\b": "better; scaling raises ece",
}


def rewritten(text: str, rules: Mapping[str, str]) -> str:
    for old, new in rules.items():
        text = re.sub(old, new, text)
    return text
