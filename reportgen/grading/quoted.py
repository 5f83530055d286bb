"""Mark the numbers in a written answer that the reference confirms.

Among a hundred figures, nearly any number equals one by chance. So a number must be precise enough, and its
sentence must say which figure it is and not give it to the other model.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reportgen.course.files import gap_sign, macro_f1_bootstrap
from reportgen.dataset.numbers import read_number
from reportgen.grading.notebook import SECTIONS, Answers, Paragraph
from reportgen.grading.reference import Reference
from reportgen.grading.results import Answer, Key, Mark, Part, Piece
from reportgen.grading.sheet import plain
from reportgen.grading.tolerances import is_count

_NUMBER = re.compile(
    r"(?<![\w.])(?:(?<![%)])(?P<sign>[-+−]))?(?P<digits>[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d{0,12}\.\d{1,17}|\d{1,12})"
    r"(?!\.?\d|_)(?P<hundredths>\s?%|\s?(?:pp|percent|percentage points?|points?|pts?)\b)?(?!\w)"
)
_SENTENCE_END = re.compile(r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?] ")
_CONFIDENCE_LEVEL = re.compile(r"95 ?% ?(ci\b|conf|interval|bootstrap|percentile)", re.I)
_CONTRAST = re.compile(r"\b(vs|versus|against|than|compared)\b")
# Characters on either side of a number that are read, where its sentence is longer.
_NEAR = 400
_PARTS: dict[int, tuple[Part, ...]] = {
    1: ("slices", "overall"),
    2: ("calibration", "overall"),
    3: ("tail", "worst", "overall"),
    4: ("bootstrap", "class_sizes", "overall"),
}
_GAP = r"gap|diff|lead|ahead|behind|advantage|minus|delta|δ|wins?\b|beats?\b"
_INTERVAL = r"\bci\b|interval|percentile|bound|\["
_ECE = r"\bece\b|calibrat"
# What a sentence must say to be about a figure, by field.
_CUES = {
    "n": r"\bn\b|rows|examples|complaints|samples|size",
    "diff": _GAP,
    "T": r"\bt\b|temperature",
    **dict.fromkeys(("ece", "ece_pre", "ece_post"), _ECE),
    **dict.fromkeys(("macro_f1", "f1_pre", "f1_post"), r"f1\b"),
    "accuracy": r"accura",
    "mean": r"mean|average|bootstrap|resampl",
    "low": _INTERVAL,
    "high": _INTERVAL,
    "share_positive": r"resampl|bootstrap|draws|iterations",
    "n_tail_examples": r"tail|rare",
    "n_tail_errors": r"tail|rare",
    "pct_to_head": r"head",
    "pct_to_mid": r"\bmid",
    "pct_to_tail": r"tail",
}
# The same for a slice, beside its own name.
_SLICE_CUES = {
    "q1_shortest": r"\bq1\b|short",
    "q2": r"second.quartile",
    "q3": r"third.quartile",
    "q4_longest": r"\bq4\b|long",
    "redacted": r"(?<!un)(?<!non.)redact|xxxx",
    "clean": r"unredacted|non.redacted",
    "numeric": r"numbers|amounts",
    "non_numeric": r"no numbers|without numbers",
    "starts_i": r"opener|start\w* with",
    "other_opener": r"opener|start\w* with",
    "caps_low": r"low.caps|few capitals",
    "caps_high": r"high.caps|many capitals|all.?caps",
    "truncated_128": r"truncat",
}


@dataclass(frozen=True)
class _Figure:
    key: Key
    value: float
    cues: tuple[str, ...]


def mark_answers(reference: Reference, answers: Answers, marks: Sequence[Mark]) -> list[Answer]:
    """A student's own figure counts where it matched, as T and resampled figures need not equal the reference's."""
    values = [*_values(reference), *((mark.key, mark.given) for mark in marks if mark.status == "matches")]
    figures = [
        _Figure(key, value, _cues(reference, key))
        for key, value in values
        if isinstance(value, float) and key.part != "flawed"
    ]
    marked = []
    for section in SECTIONS:
        fitting = [each for each in figures if section not in _PARTS or each.key.part in _PARTS[section]]
        paragraphs = [list(_pieces(each, fitting, reference.models)) for each in answers.get(section, ())]
        marked.append(Answer(section=section, paragraphs=paragraphs))
    return marked


def _values(reference: Reference) -> Iterator[tuple[Key, object]]:
    sheet, memo = reference.sheet, reference.memo
    yield from sheet.figures.items()
    for model, rows in sheet.worst.items():
        yield from ((Key("worst", "f1", model, rank=rank), row.f1) for rank, row in enumerate(rows, 1))
    first, second = (sheet.number(Key("overall", "macro_f1", model)) for model in reference.models)
    if first is not None and second is not None:
        yield Key("overall", "diff"), second - first
    if memo and memo.noise_floor:
        yield Key("class_sizes", "rare"), float(memo.noise_floor.rare_classes)
        yield Key("class_sizes", "0-4"), float(memo.noise_floor.rare_classes + memo.noise_floor.unseen_classes)
        if bootstrap := macro_f1_bootstrap(memo):
            share = bootstrap.share_positive
            yield Key("bootstrap", "share_positive"), share if gap_sign(memo) > 0 else 1 - share


def _cues(reference: Reference, key: Key) -> tuple[str, ...]:
    if key.part == "class_sizes":
        return ("classes",)
    if key.part == "worst":
        name = reference.sheet.worst[key.model or ""][(key.rank or 1) - 1].name
        return (re.escape(plain(name)) if name else "worst",)
    cues = [_CUES[key.field]] if key.field in _CUES else []
    if key.slice is not None:
        own = r"(?<!\w)(?<!non[ -])" + re.escape(key.slice).replace("_", "[_ -]") + r"(?!\w)"
        cues.append(f"{own}|{_SLICE_CUES[key.slice]}" if key.slice in _SLICE_CUES else own)
    return tuple(cues)


def _pieces(paragraph: Paragraph, figures: Sequence[_Figure], models: Sequence[str]) -> Iterator[Piece]:
    text, done, start = paragraph.text, 0, 0
    names = {model: re.compile(rf"(?<!\w){re.escape(plain(model))}(?![^\W_])") for model in models}
    for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
        for number in _NUMBER.finditer(text, start, end):
            if _CONFIDENCE_LEVEL.match(text, number.start()):
                continue
            first, last = max(start, number.start() - _NEAR), min(end, number.end() + _NEAR)
            said = plain(f"{paragraph.above} {text[first:last]}")
            whose = _whose(plain(text[first : number.start()]), plain(text[number.end() : last]), names)
            fitting = (
                figure.key
                for figure in figures
                if _states(number, figure)
                and (whose is None or figure.key.model in (None, whose))
                and all(re.search(cue, said) for cue in figure.cues)
            )
            yield Piece(text=text[done : number.start()])
            yield Piece(text=number[0], number=True, confirms=next(fitting, None))
            done = number.end()
        start = end
    yield Piece(text=text[done:])


def _states(number: re.Match[str], figure: _Figure) -> bool:
    """The number is the figure, rounded to enough digits to tell it from its neighbours."""
    digits, key = number["digits"], figure.key
    decimals, written, value = len(digits.partition(".")[2]), read_number(digits), figure.value
    if number["sign"] and (value < 0) != (number["sign"] != "+"):
        return False
    if is_count(key):
        return not (decimals or number["hundredths"]) and written == value and value >= 10
    percentage = key.field.startswith("pct_")
    if number["hundredths"] and key.field == "T":
        return False
    value = abs(value) / (100 if percentage else 1)
    if number["hundredths"] or (percentage and written > 1):
        written, decimals = written / 100, decimals + 2
    # Scores crowd into a narrow range; T and shares have room to differ at two decimals.
    least = 2 if percentage or key.field in ("T", "share_positive") else 3
    return decimals >= least and written > 0 and abs(written - value) <= 0.5001 * 10**-decimals


def _whose(before: str, after: str, names: Mapping[str, re.Pattern[str]]) -> str | None:
    """The model that the sentence gives a number to, or None where it leaves that open."""
    if following := re.match(r"(?:for|on|in|with|by|\() ?(?:the )?", after):
        for model, name in names.items():
            if name.match(after, following.end()):
                return model
    mentions = sorted((found.end(), model) for model, name in names.items() for found in name.finditer(before))
    if not mentions:
        return None
    at, model = mentions[-1]
    if len(mentions) > 1 and mentions[-2][1] != model and not _NUMBER.search(before, mentions[-2][0], at):
        return None
    return None if _CONTRAST.search(before, at) else model
