"""Mark the numbers in a written answer that the reference confirms.

Among a hundred figures, nearly any number equals one by chance. So a number must be precise enough, and its
sentence must say which figure it is and not give it to the other model.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from reportgen.course.assignment import RubricSection
from reportgen.course.keys import Key, Value, plain
from reportgen.grading.reference import Reference
from reportgen.grading.results import Piece
from reportgen.grading.tolerances import is_count
from reportgen.tables.numbers import read_number

_NUMBER = re.compile(
    r"(?<![\w.])(?:(?<![%)])(?P<sign>[-+−]))?(?P<digits>[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d{0,12}\.\d{1,17}|\d{1,12})"
    r"(?!\.?\d|_)(?P<hundredths>\s?%|\s?(?:pp|percent|percentage points?|points?|pts?)\b)?(?!\w)"
)
_CONFIDENCE_LEVEL = re.compile(r"95 ?% ?(ci\b|conf|interval|bootstrap|percentile)", re.I)
_CONTRAST = re.compile(r"\b(vs|versus|against|than|compared)\b")
# In a very long sentence, only this many characters on either side of a number are read.
_NEAR = 400
# A smaller count equals some number in a sentence too often by chance.
_MIN_COUNT = 10
# Half a unit of the last digit, with room for floating-point error.
_HALF_UNIT = 0.5001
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


@dataclass(frozen=True)
class _Figure:
    key: Key
    value: float
    cues: tuple[str, ...]


class Quoted:
    """Finds the reference's figures in a sentence. The student's figures that `matched` count too."""

    def __init__(self, reference: Reference, matched: Mapping[Key, Value]) -> None:
        self._figures = [
            _Figure(key, value, _cues(reference, key))
            for key, value in (*_values(reference), *matched.items())
            if isinstance(value, float) and key.part != "flawed"
        ]
        self._names = {
            model: re.compile(rf"(?<!\w)(?:{'|'.join(re.escape(plain(word)) for word in words)})(?![^\W_])")
            for model, words in reference.words.items()
        }

    def pieces(self, sentence: str, above: str, section: RubricSection | None) -> list[Piece]:
        """Split a sentence into text and numbers, and give each number the figure that it states, if any.

        Without a section, no number is confirmed. `above` is the header of the sentence's table.
        """
        figures = [
            figure
            for figure in self._figures
            if section and (section.recommends or figure.key.part in (*section.figures, "overall"))
        ]
        pieces, done = [], 0
        for number in _NUMBER.finditer(sentence):
            if _CONFIDENCE_LEVEL.match(sentence, number.start()):
                continue
            before, after = sentence[max(number.start() - _NEAR, 0) : number.start()], sentence[number.end() :][:_NEAR]
            said, whose = plain(f"{above} {before}{number[0]}{after}"), _whose(plain(before), plain(after), self._names)
            fitting = (
                figure.key
                for figure in figures
                if _states(number, figure)
                and (whose is None or figure.key.model in (None, whose))
                and all(re.search(cue, said) for cue in figure.cues)
            )
            pieces += [Piece(text=sentence[done : number.start()])]
            pieces += [Piece(text=number[0], number=True, confirms=next(fitting, None))]
            done = number.end()
        return [*pieces, Piece(text=sentence[done:])]


def _values(reference: Reference) -> Iterator[tuple[Key, object]]:
    expected, memo = reference.expected, reference.memo
    yield from expected.figures.items()
    for model, rows in expected.worst.items():
        yield from ((Key("worst", "f1", model, rank=rank), row.f1) for rank, row in enumerate(rows, 1))
    match [expected.number(Key("overall", "macro_f1", model)) for model in reference.pair]:
        case [float(first), float(second)]:
            yield Key("overall", "diff"), second - first
    if memo and memo.noise_floor:
        yield Key("class_sizes", "rare"), float(memo.noise_floor.rare_classes)
        yield Key("class_sizes", "0-4"), float(memo.noise_floor.rare_classes + memo.noise_floor.unseen_classes)


def _cues(reference: Reference, key: Key) -> tuple[str, ...]:
    if key.part == "class_sizes":
        return ("classes",)
    if key.part == "worst":
        name = reference.expected.worst[key.model or ""][(key.rank or 1) - 1].name
        return (re.escape(plain(name)) if name else "worst",)
    cues = [_CUES[key.field]] if key.field in _CUES else []
    if key.slice is not None:
        words = reference.assignment.words_for(key.axis or "", key.slice)
        either = "|".join(re.escape(plain(word)).replace("_", "[_ -]") for word in words)
        cues.append(rf"(?<!\w)(?<!non[ -])(?:{either})(?!\w)")
    return tuple(cues)


def _states(number: re.Match[str], figure: _Figure) -> bool:
    """Whether the number is the figure, rounded to enough digits to tell it from its neighbours."""
    digits, key = number["digits"], figure.key
    decimals, written, value = len(digits.partition(".")[2]), read_number(digits), figure.value
    if number["sign"] and (value < 0) != (number["sign"] != "+"):
        return False
    if is_count(key):
        return not (decimals or number["hundredths"]) and written == value and value >= _MIN_COUNT
    percentage = key.scale == 100
    if number["hundredths"] and key.field == "T":
        return False
    value = abs(value) / key.scale
    if number["hundredths"] or (percentage and written > 1):
        written, decimals = written / 100, decimals + 2
    # Scores crowd into a narrow range; T and shares have room to differ at two decimals.
    least = 2 if percentage or key.field in ("T", "share_positive") else 3
    return decimals >= least and written > 0 and abs(written - value) <= _HALF_UNIT * 10**-decimals


def _whose(before: str, after: str, names: Mapping[str, re.Pattern[str]]) -> str | None:
    """Return the model that the text around a number attributes it to, or None if that is unclear."""
    if following := re.match(r"(?:for|on|in|with|by|\() ?(?:the )?", after):
        for model, name in names.items():
            if name.match(after, following.end()):
                return model
    mentions = sorted((match.end(), model) for model, name in names.items() for match in name.finditer(before))
    if not mentions:
        return None
    index, model = mentions[-1]
    if len(mentions) > 1 and mentions[-2][1] != model and not _NUMBER.search(before, mentions[-2][0], index):
        return None
    return None if _CONTRAST.search(before, index) else model
