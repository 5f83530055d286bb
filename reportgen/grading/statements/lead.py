"""Which model leads, and where: on all rows, on named slices, or on all, most or so many of them."""

import re
from collections.abc import Callable, Iterator, Sequence

from reportgen.course.keys import Key
from reportgen.grading.results import ClaimCheck
from reportgen.grading.statements.clauses import CALIBRATION, MODEL, SentenceClause
from reportgen.grading.statements.comparison import StatedComparison, comparison
from reportgen.grading.statements.facts import ReferenceFacts, decided

_SCORE = r"(?:\S+ ){0,2}?(?:f1|scores?|accuracy)\b"
_AHEAD = (
    r"\b(?:wins?|won|winn(?:er|ing)|leads?|led|leading|ahead|beat\w*|out(?:perform|scor|do|pac)\w*|better|best|"
    r"stronger|strongest|"
    r"superior|dominat\w+|sweeps?|swept|prevails?|on top|in front|overtak\w+|prefer(?:red|able)(?= on)|tops?|"
    r"first(?! \w*quart)|edge[sd]?|takes?(?! a\b)|exceed\w*|surpass\w*|advantage|upper hand|"
    rf"more accurate|(?:higher|highest|greater|larger) {_SCORE}|(?:scores?|scored|is|f1|performs?) (?:\w+ )?(?:higher|"
    r"highest|above))\b|(?<=@[A-Z] )[>≥]"
)
_BEHIND = (
    r"\b(?:los(?:es?|t|ing|er)|trail\w*|behind|lags?|worse|weaker|inferior|underperform\w*|"
    r"(?:finishes|comes|came|is) second|less accurate|falls? short|"
    rf"(?:lower|smaller) {_SCORE}|(?:scores?|is|f1) (?:\w+ )?(?:lower|below))\b|(?<=@[A-Z] )<"
)
_ANOTHER_CONTEST = (
    rf"{CALIBRATION}|resampl|draws|iterations|interval|\b(?:cost\w*|latency|speed|cheap\w*|fast\w*|class(?:es)?|"
    r"tail|rare|examples? of|"
    r"(?:its|(?<=@\w)'s) (?:own )?(?:best|worst|highest|lowest)|than (?:on|in|for|its|it)|"
    r"compared (?:to|with) (?:the )?#\w+|"
    r"signific\w+|statistic\w+|"
    r"clear(?:ly)? (?:win|lead|better|ahead)\w* (?:on|in) (?:only|no)|(?:lead|advantage|edge|margin) (?:is|was|"
    r"shrinks|narrows|grows|widens|vanishes|disappears|collapses|ranges)|tied?|more on|less on|"
    r"(?:by|with) (?:more|less|over|at least)|largest|biggest|widest|smallest|meaningful\w*|"
    r"half(?! of the (?:\w+ )?slices)|weakest|one of(?! the slices where| (?:the )?@\w's wins)|second place|last place|"
    r"runner|gives? up|either side|going from|errors|mistakes)\b|\blos(?:es|t) \d*\.\d|"
    r"#\w+ (?:beats|outscores|trails) #|"
    r"\b(?:best|worst) (?:&\w+|slice|bucket)"
)
_COUNTS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen".split()
)
_COUNT = rf"(?<![\w.])(\d{{1,3}}|{'|'.join(_COUNTS)})(?![\w%]|\.\d)"
_SLICES = r"(?:slices?|subgroups?|subsets?|segments?|cuts?|buckets?|bins?|bands?|groups?|rows?|&\w+)"
_EVERY = (
    rf"\b(?:every|each|all|both)\b(?: \S+){{0,4}}? {_SLICES}|everywhere|across the board|\buniformly|universal(?:ly)?|"
    r"\bsweep\b"
)
_ANY = rf"\b(?:no|any|none of|single|either)\b(?: \S+){{0,3}}? {_SLICES}|\bnever\b|\bnot once\b|\b(?:any|no)where\b"
_EXCEPT = r"\b(?:except\w*|apart from|other than|save|aside from|besides|bar|excluding|outside)\b"
_NEARLY = r"\b(?:more than half|almost|nearly|virtually|practically|essentially|basically|most|majority|bulk)\b"
_OVERALL = (
    r"\b(?:overall|aggregate|headline|(?:full|whole|entire) (?:\w+ )?(?:set|data\w*)|"
    r"(?:all|these) [\d,]+ (?:rows|complaints|examples)|full [\d,]{4,}|globally|in total)\b"
)
# Each brings the model to the front, and the place behind the verb.
_WORD_ORDER = {
    # "It takes 14 slices and the other two" is read as far as the "and".
    rf"(?<=slices)(?:,| and) (?:the )?{MODEL} (?:on |only )?(?:the |just )?(?:other|remaining|{_COUNT}).*": "",
    rf"^(.*) (?:is|are)(?: one of the slices)? where (?:the )?({MODEL}.*)": r"\2 on \1",
    r"\b(?:strictly|pareto)[- ]dominates\b.*|\bis at least as good\b(?=.*(?:each|every))": "wins on every slice",
    r"^nowhere (?:does|did|is) (.*)": r"not \1 on any slice",
    r"\b(?:all|each of) (?:the )?\w+ (?:slicing )?axes\b(?=.*(?:each|every) \w+)": "the slices",
    r"\bfails to match\b": "trails",
    r"^(#\w+) to (?=(?:the )?@\w+$)": r"\1 goes to ",
    r"\bany of the \w+ axes\b|\beven one of the \w+ slices": "any slice",
    r"^neither of (the &\w+ slices .* by (?:the )?@\w+)$": r"not any of \1",
    r"^of the two(?: models)?, ": "",
    r"^neither (.*#.*) nor (.* by (?:the )?@\w+)$": r"not \1 and \2",
    r"^(not )?((?:(?!\bnot\b).)*?) (?:->|(?:is|are|was|were) (?:led|won|taken) by|go(?:es)?(?: to)?|went to|"
    rf"favou?r(?:s|ed)?|belongs? to|(?:is|are) in favou?r of) (?:the )?({MODEL})": r"\3 \1 wins \2",
    r"^there (?:is|was) (.*?) (?:on which|in which|where) (.*)": r"\2 on \1",
}

# Slices are "split evenly" if the two models' counts of wins differ by at most this.
_EVEN_SPLIT = 2
# How many slices the feedback shows as evidence for one claim.
_SLICES_SHOWN = 4

Wins = dict[tuple[str, str], bool | None]


def read(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    clause = clause.rewritten({r"(?<= more slices) than it (?:wins|loses)$": ""})
    # Its widest lead is a lead. That it is the widest is not checked.
    if widest := clause.has(
        rf"({MODEL})'s (?:widest|largest|biggest) (?:\w+ )?(?:lead|win|margin) (?:is|was|comes) (.*#.*)"
    ):
        yield None
        clause = clause.with_text(f"{widest[1]} wins {widest[2]}")
    if clause.hedged or clause.has(_ANOTHER_CONTEST) or "calibration" in clause.section.figures:
        return
    yield from _of_the_table(clause, facts)
    clause = clause.rewritten(_WORD_ORDER)
    # "Not clearly ahead" denies the "clearly".
    if not (said := comparison(clause, _AHEAD, _BEHIND)) or (
        said.negated and clause.has(r"\b(?!only)\w+ly\b|\b(?:much|far|clear|real|by)\b")
    ):
        return
    # "On clean: the decoder is ahead" names its slice in the clause before.
    label = re.fullmatch(r"(?:(?:on|in|for|the) )*[#&]\w+(?: \w+)? ; [^#&]*", clause.before)
    clause = clause.with_text(f"{clause.text} {re.findall(r'[#&][A-Z]+', label[0])[0]}") if label else clause
    if clause.has(rf"[#&][A-Z]|{_SLICES}\b|{_EVERY}|{_COUNT} (?:of|out of) |\d/\d"):
        yield None if clause.has("accura") else _on_slices(clause, said, facts)
    elif _is_about_all_rows(clause):
        for field in [name for name, word in (("macro_f1", "f1"), ("accuracy", "accura")) if clause.has(word)] or [
            "macro_f1"
        ]:
            key = Key("overall", field)
            yield decided("lead", _leads(facts, key, said), facts.of_models(key), negated=said.negated)


def _of_the_table(clause: SentenceClause, facts: ReferenceFacts) -> Iterator[ClaimCheck | None]:
    """Check claims that name no model: that the slices are split evenly, or that the same model always leads."""
    evenly = clause.has(r"\b(?:slices (?:are |were )?(?:split|divide)\w*|split the slices) (?:\w+ )?(?:evenly|equally)")
    steady = clause.has(
        r"\b(?:rank\w*|order\w*|sign)\b[^#&]*\b(?:(?:never|not) (?:\w+ )?(?:revers|flip|chang)|"
        r"is the same in (?:all|every))|"
        r"\bsame (?:model|winner|ranking|order)\b.*(?:every|all|each) (?:\w+ )?slice"
    )
    if (
        (evenly or (steady and clause.has("slice|subgroup")))
        and not clause.has(r"[#&][A-Z]|\b(?:most|axis|size|rows)\b")
        and len(facts.models) == 2
    ):
        said = StatedComparison(facts.models[0], None, ahead=True, negated=False)
        wins = {
            place: _leads(facts, Key("slices", "f1", None, *place), said) for place in clause.vocabulary.slices.values()
        }
        won, lost = (sum(outcome is verdict for outcome in wins.values()) for verdict in (True, False))
        yield (
            _check(facts, wins, abs(won - lost) <= _EVEN_SPLIT if evenly else not (won and lost))
            if won or lost
            else None
        )


def _is_about_all_rows(clause: SentenceClause) -> bool:
    """Whether the clause is about all rows: it says "overall" or the like, or names a metric and no subset."""
    part = (
        r"[#&][A-Z]|slice|\b(?:when|where|there|here|among|within|texts?|complaints?|inputs?|short\w*|long\w*|those|"
        r"ones|half)\b"
    )
    if (
        re.search(_OVERALL, clause.before)
        and re.search("f1", clause.before)
        and not clause.in_sentence(rf"{part}|{CALIBRATION}|scal|\bbut\b|\byet\b")
        and clause.has(r"(?:ahead|wins|leads|winner|on top|better(?: model| one)?)$")
    ):
        return True
    if clause.has(_OVERALL):
        return not clause.section.recommends or bool(
            clause.in_sentence(r"f1|accura|scor|ahead|lead|trail|behind|slices|edges")
        )
    return (
        bool(clause.has(r"f1|accura"))
        and not clause.in_sentence(part)
        and ("slices" not in clause.section.figures or clause.in_sentence("accura"))
    )


def _leads(facts: ReferenceFacts, key: Key, said: StatedComparison) -> bool | None:
    """Whether the stated lead is true. With over two models, "behind" with no rival is undecided."""
    if not said.ahead and said.rival is None and len(facts.models) > 2:
        return None
    return facts.ahead(key, said.model, said.rival, sign=1 if said.ahead else -1)


def _on_slices(clause: SentenceClause, said: StatedComparison, facts: ReferenceFacts) -> ClaimCheck | None:
    known = clause.vocabulary
    wins = {place: _leads(facts, Key("slices", "f1", None, *place), said) for place in known.slices.values()}
    named = [known.slices[token] for token in re.findall(r"#[A-Z]+", clause.text) if token in known.slices]
    axes = {known.axes[token] for token in re.findall(r"&[A-Z]+", clause.text) if token in known.axes}
    within = {place: won for place, won in wins.items() if not axes or place[0] in axes}
    if not within or (axes and any(axis not in axes for axis, _ in named)):
        return None
    if named and clause.has(r"\b(?:not|no|without|non) (?:\w+ ){0,2}#"):
        return None
    if clause.in_sentence(_EXCEPT):
        return _with_exceptions(clause, said, facts, within, named)
    if named and clause.has(r"\d/\d|\d of \d"):
        return None
    if named and not (clause.has(_EVERY) and clause.has(r"includ")):
        if (
            clause.has(_ANY)
            or (clause.has(_EVERY) and not clause.has(r"\bboth\b"))
            or (clause.has(r"\btokens?\b") and any("token" not in axis for axis, _ in named))
        ):
            return None
        named_wins = {place: wins[place] for place in named}
        if (
            clause.has(
                r"\bonly (?:(?:on|in|the|for) )*#|\b(?:only|sole) (?:slices?|wins?|victor\w+)|"
                r"\b(?:only|exactly|just) (?:one|two|three) slices?"
            )
            and not said.negated
        ):
            others = [won for place, won in wins.items() if place not in named and place[0] in (axes or [place[0]])]
            return _check(
                facts, wins, None if None in named_wins.values() else all(named_wins.values()) and not any(others)
            )
        return _check(
            facts,
            named_wins,
            None if None in named_wins.values() else all(won != said.negated for won in named_wins.values()),
        )
    return _of_many(clause, said, facts, within)


def _with_exceptions(
    clause: SentenceClause,
    said: StatedComparison,
    facts: ReferenceFacts,
    within: Wins,
    named: Sequence[tuple[str, str]],
) -> ClaimCheck | None:
    if said.negated or None in within.values() or not clause.has(_EXCEPT):
        return None
    lost = {place for place, won in within.items() if not won}
    if count := clause.has(rf"all except {_COUNT}"):
        return _check(facts, within, len(lost) == _number(count[1]))
    return _check(facts, within, lost == set(named)) if named and clause.has(rf"{_EVERY}|exceptions being") else None


def _of_many(clause: SentenceClause, said: StatedComparison, facts: ReferenceFacts, within: Wins) -> ClaimCheck | None:
    """Check a claim about none, all, most or a number of the slices. It is undecided if a tie would change it."""
    size, least = len(within), sum(won is True for won in within.values())
    possible = range(least, least + sum(won is None for won in within.values()) + 1)
    stated = clause.has(rf"{_COUNT}(?: (?:out )?of (?:the |all )?|/){_COUNT}")
    total = stated or clause.has(rf"\b(?:all|every one of) (?:the |of the )?{_COUNT}")
    if (total and _number(total[total.lastindex or 1]) != size) or (clause.has(r"\bboth\b") and size != 2):
        return None
    is_all_slices = (
        clause.has(r"slices?\b|subgroups?|segments?|subsets?|cuts?\b|&|everywhere|board|uniformly|universally|sweep")
        or total
    )
    if not is_all_slices or clause.has(
        r"\b(?:other|remaining|these|those|this|that|such|length|tokens?|large|small|rest)\b"
    ):
        return None
    count = stated or (
        None if total else clause.has(rf"(?:only|exactly|just) {_COUNT} {_SLICES}|(?:on|wins|takes|in) {_COUNT} slices")
    )
    negated = said.negated
    is_true: Callable[[int], bool]
    if (
        clause.has(rf"{_ANY}|even one")
        and clause.has(r"\b(?:no|not|never|none|nowhere|fails|unable)\b")
        and not clause.has(_EVERY)
    ):
        is_true, negated = (lambda won: won == 0), False
    elif count and not clause.has(r"even one|least|most|more|fewer|about|over"):
        is_true = _number(count[1] or count[2]).__eq__
    elif clause.has(r"\b(?:handful|few|minority|couple|(?:fewer|less) than half)\b"):
        is_true = lambda won: 2 * won < size  # noqa: E731
    elif clause.has(rf"{_NEARLY}|\bmore slices"):
        is_true = lambda won: 2 * won > size  # noqa: E731
    elif clause.has(_EVERY):
        is_true = size.__eq__
    else:
        return None
    verdicts = {is_true(won) != negated for won in possible}
    return _check(facts, within, verdicts.pop() if len(verdicts) == 1 else None)


def _check(facts: ReferenceFacts, wins: Wins, is_true: bool | None) -> ClaimCheck | None:
    """Make the check. Of many slices, those that go the rarer way are shown as its evidence."""
    rarer = 2 * sum(map(bool, wins.values())) < len(wins)
    shown = [place for place, won in wins.items() if bool(won) == rarer] if len(wins) > _SLICES_SHOWN else []
    keys = [
        key
        for place in (shown or list(wins))[:_SLICES_SHOWN]
        for key in facts.of_models(Key("slices", "f1", None, *place))
    ]
    return decided("lead", is_true, keys)


def _number(word: str) -> int:
    return _COUNTS.index(word) if word in _COUNTS else int(word)
