"""Signs that a sentence mentions a claim without making it. Such a sentence is left unchecked."""

import re
from collections.abc import Sequence

from reportgen.grading.statements.clauses import NOT, SentenceClause

_MENTIONED = (
    r"\b(?:idea|notion|belief|assertion|suggestion|proposition|suspicion|impression|intuition|premise|story|"
    r"hypothesis(?! of equal)|fears?|worry|worries|concerns?|talk|reports|evidence|proof|signs?|claims?|hopes?|"
    r"temptation|rumou?rs?|prospect|risk|chance) (?:that|of(?! the)|about)\b|"
    r"^(?:saying|calling|claiming|to (?:present|describe|call|say|read)|look(?:ing)? for)\b|"
    r"\b(?:insist\w+|imagin\w+|await\w*|waited|figured?(?= (?:that|scaling|it|the))|reckon\w+|drafts?|withdr[ae]w|"
    r"fool\w*|mislead\w*|apparent|alleged\w*|supposed(?:ly)?|sought|looked for|trigger\w*|revisit\w*|"
    r"reconsider\w*|change (?:my|our) mind)\b"
)
# Denials whose reach the rules cannot tell.
_DENIED = (
    r"\b(?:lack\w*|absen\w+|devoid|missing|(?:falls?|fell|stops?|stopped) short(?! of (?:zero|the @))|"
    r"powerless|insufficient\w*|incapable|refus(?:es|ing)|declin\w+ to|almost everywhere|has not earned|"
    r"den(?:y|ies|ied)|escapes?|eludes?|"
    r"false|untrue|mistaken(?! for| as)|(?<=be )wrong|baseless|unfounded|unsupported|unattested|untenable|unproven|"
    r"refuted|disproved|contradicted|abandoned|overstat\w+|backwards|shortage|anything but|misses the|"
    r"no different|not (?:just(?! (?:\w+ )?(?:luck|fluke|noise|chance))|only|confined|limited|carry)|nowhere near|"
    r"not quite|unlikely|apart from \d+|unlike (?:in|on))\b|"
    r"\btoo \w+\b.*, to \w+"
)
_BARE_DENIAL = re.compile(r"(?:.*, )?(?:no|nil|never|not (?!zero)\w+|(?:\w+ ){0,3}(?:in neither|nowhere in)\b.*)")
_INDEFINITE = re.compile(r"(?:an?|any|improved|better) (?!tie|wrong|\w+ of zero)")


def is_in_doubt(sentence: str) -> bool:
    return bool(re.search(f"{_MENTIONED}|{_DENIED}", sentence))


def is_taken_back(clause: SentenceClause, later: Sequence[SentenceClause]) -> bool:
    """Whether the claim is retracted, as in "An F1 gain is not among them" or "significance was tested; not found"."""
    if later and _BARE_DENIAL.fullmatch(later[0].text) and not clause.has(NOT):
        return True
    return bool(_INDEFINITE.match(clause.text)) and any(part.has(rf"{NOT}|\bwould\b") for part in (clause, *later))
