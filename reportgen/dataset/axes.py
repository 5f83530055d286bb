"""Split the rows along each axis that the spec asks for."""

import itertools
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import regex

from reportgen import limits
from reportgen.dataset.classes import natural_order
from reportgen.dataset.disclosure import Disclosure
from reportgen.dataset.words import contains_words
from reportgen.errors import InputError, nearest
from reportgen.evidence import Axis
from reportgen.evidence.rows import AxisKind
from reportgen.spec.settings import BUILT_IN_AXES, AxisSpec, Condition
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.tables.names import Names, usual_spellings
from reportgen.tables.numbers import MISSING, is_number, read_numbers

BLANK, RARE, NO_NUMBER = "(blank)", "(rare values)", "(not a number)"
# The upper ends, in tokens, of the short and the medium slice of `token_length`.
_TOKEN_CUTS = (30, 80)
# A column with up to this many values gets a slice for each, even if they are numbers.
_FEW_VALUES = 12
# A column counts as numeric if more than this share of its distinct values are numbers.
_NUMERIC_SHARE = 0.8
# Each starts with the character that it needs and looks behind from there: three times as fast as \b first.
_NUMERIC = re.compile(r"\$\d|\d(?<!\w\d)\d{3,}\b")
_CAPITALS = re.compile(r"[A-Z](?<!\w[A-Z])[A-Z]{2,}\b")


@dataclass(frozen=True)
class AxisInputs:
    """What the axes are computed from.

    `token_lengths` need be exact only up to `token_limit`, and returns None where there is no tokenizer. `cuts` fixes
    the boundaries of named axes, so that new rows are split as earlier ones were.
    """

    texts: Sequence[str] | None
    column: Callable[[str], pd.Series]
    token_lengths: Callable[[Sequence[str]], Ints | None]
    token_limit: int
    apostrophes: str
    cluster: Callable[[], Ints | None] = lambda: None
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    disclosure: Disclosure = field(default_factory=Disclosure)


def build_axes(specs: Sequence[AxisSpec], inputs: AxisInputs) -> tuple[Axis, ...]:
    plain = {spec.name: _build(spec, inputs) for spec in specs if not spec.where}
    return tuple(_combined(spec, plain, inputs) if spec.where else plain[spec.name] for spec in specs)


def find_slice(axis: Axis, name: str, place: str) -> str:
    if (spelling := Names(axis.slices).spelling(name)) is None:
        raise InputError(f"{place}: the axis {axis.name!r} has no slice {name!r}. {nearest(name, axis.slices)}")
    return spelling


def _combined(spec: AxisSpec, others: Mapping[str, Axis], inputs: AxisInputs) -> Axis:
    parts = [_meets(condition, others, inputs) for condition in spec.where]
    if any(part is None for part in parts):
        return Axis(spec.name, "where", reason="no_texts")
    return _either(spec.name, "where", np.all(np.array(parts), axis=0), "match", "no_match")


def _meets(condition: Condition, others: Mapping[str, Axis], inputs: AxisInputs) -> Bools | None:
    if condition.words:
        return None if inputs.texts is None else contains_words(inputs.texts, condition.words)[0]
    if condition.cluster is not None:
        if (cluster := inputs.cluster()) is None:
            raise InputError("A `cluster` in `where` needs texts and `discover.embeddings`. Add that setting.")
        return cluster == condition.cluster
    if condition.column:
        axis = column_axis(condition.column, inputs.column(condition.column))
    elif condition.axis and condition.axis in others:
        axis = others[condition.axis]
    elif condition.axis in BUILT_IN_AXES:
        axis = _build(AxisSpec(name=condition.axis), inputs)
    else:
        choices = [*others, *BUILT_IN_AXES]
        raise InputError(f"`where` names no axis {condition.axis!r}. {nearest(str(condition.axis), choices)}")
    if axis.reason:
        return None
    return axis.member == axis.slices.index(find_slice(axis, str(condition.value or condition.slice), "`where`"))


def _build(spec: AxisSpec, inputs: AxisInputs) -> Axis:
    name = spec.name
    if spec.pattern:
        texts = inputs.column(spec.column).tolist() if spec.column else inputs.texts
        pattern = _compile(name, spec.pattern)
        if texts is None:
            return Axis(name, "pattern", reason="no_texts")
        return _either(name, "pattern", _matches(name, pattern, texts), "match", "no_match")
    if spec.column is not None:
        axis = column_axis(name, inputs.column(spec.column), inputs.cuts.get(name, ()))
        return axis if axis.cuts else _with_rare_values_pooled(axis, inputs)
    return _built_in(name, inputs)  # type: ignore[arg-type]


def column_axis(name: str, values: pd.Series, cuts: Sequence[float] = ()) -> Axis:
    """Make one slice for each value of a column, or quartiles if it has many numbers."""
    codes, spellings = pd.factorize(values)
    counts = Counter(dict(zip(spellings, np.bincount(codes).tolist(), strict=True)))
    usual = usual_spellings(counts)
    tidied = [usual[value] for value in spellings]
    given = {value for value in tidied if not MISSING.fullmatch(value)}
    if cuts or (len(set(tidied)) > _FEW_VALUES and sum(map(is_number, given)) > _NUMERIC_SHARE * len(given)):
        # Slices of percentages are named in percent.
        numbers = read_numbers([value.replace("%", "") for value in spellings], f"the column of the axis {name!r}")
        if cuts or np.isfinite(numbers).any():
            return _number_axis(name, numbers[codes], np.array([value in given for value in tidied])[codes], cuts)
    slices = natural_order(list({value or BLANK for value in tidied}))
    if len(slices) > limits.SLICES_PER_AXIS:
        raise InputError(
            f"The axis {name!r} has {len(slices):,} slices, over the limit of {limits.SLICES_PER_AXIS}. "
            "Use a column with fewer values, or a `pattern` on this one."
        )
    number = {value: index for index, value in enumerate(slices)}
    return Axis(name, "column", tuple(slices), np.array([number[value or BLANK] for value in tidied])[codes])


def _with_rare_values_pooled(axis: Axis, inputs: AxisInputs) -> Axis:
    rows = pd.Series(axis.member).groupby(axis.member).indices
    names = [
        name if name == BLANK or inputs.disclosure.allows(name, rows[index], inputs.texts) else RARE
        for index, name in enumerate(axis.slices)
    ]
    slices = sorted(dict.fromkeys(names), key=lambda name: name == RARE)
    return replace(axis, slices=tuple(slices), member=np.array([slices.index(name) for name in names])[axis.member])


def _number_axis(name: str, numbers: Floats, given: Bools, fixed: Sequence[float]) -> Axis:
    known = np.isfinite(numbers)
    cuts = np.unique(fixed or np.quantile(numbers[known], [0.25, 0.5, 0.75], method="lower"))
    slices = (
        f"up to {cuts[0]:.10g}",
        *(f"over {low:.10g}, up to {high:.10g}" for low, high in itertools.pairwise(cuts)),
        f"over {cuts[-1]:.10g}",
        BLANK,
        *([NO_NUMBER] if (given & ~known).any() else []),
    )
    member = np.where(known, np.searchsorted(cuts, numbers), slices.index(BLANK) + given)
    return Axis(name, "column", slices, member, tuple(cuts))


def _built_in(kind: AxisKind, inputs: AxisInputs) -> Axis:
    if (texts := inputs.texts) is None:
        return Axis(kind, kind, reason="no_texts")
    match kind:
        case "char_length":
            lengths = np.array([len(text) for text in texts])
            cuts = inputs.cuts.get(kind) or np.quantile(lengths, [0.25, 0.5, 0.75])
            slices = ("q1_shortest", "q2", "q3", "q4_longest")
            return Axis(kind, kind, slices, np.searchsorted(cuts, lengths), tuple(np.floor(cuts)))
        case "token_length":
            return _token_axis(inputs.token_lengths(texts), inputs.token_limit)
        case "redaction":
            return _either(kind, kind, np.array(["XXXX" in text for text in texts]), "redacted", "clean")
        case "numeric":
            is_match = np.array([bool(_NUMERIC.search(text)) for text in texts])
            return _either(kind, kind, is_match, "numeric", "non_numeric")
        case "opener":
            openers = ("I ", *(f"I{mark}" for mark in inputs.apostrophes))
            is_match = np.array([text.lstrip().startswith(openers) for text in texts])
            return _either(kind, kind, is_match, "starts_I", "other_opener")
        case _:
            shares = np.array([len(_CAPITALS.findall(text)) / max(len(text.split()), 1) for text in texts])
            (median,) = inputs.cuts.get(kind) or (float(np.median(shares)),)
            return replace(_either(kind, kind, shares <= median, "caps_low", "caps_high"), cuts=(median,))


def _token_axis(lengths: Ints | None, limit: int) -> Axis:
    if lengths is None:
        return Axis("token_length", "token_length", reason="no_tokenizer")
    cuts = [*(cut for cut in _TOKEN_CUTS if cut < limit - 1), limit - 1]
    ranges = (f"{low + 1}-{high}" for low, high in zip([0, *cuts], cuts, strict=False))
    slices = (*ranges, f"truncated_{limit}")
    return Axis("token_length", "token_length", slices, np.searchsorted(cuts, lengths), (*cuts[:-1], limit))


def _either(name: str, kind: AxisKind, is_true: Bools, yes: str, no: str) -> Axis:
    return Axis(name, kind, (yes, no), (~is_true).astype(np.intp))


def _compile(name: str, pattern: str) -> regex.Pattern[str]:
    # `regex` writes out counted repeats when it compiles, so nested ones can fill the memory.
    counts = [(bool(group), float(count) or 1) for group, count in re.findall(r"(\)\s*)?\{(\d+)", pattern)]
    innermost = max((count for group, count in counts if not group), default=1)
    if innermost * math.prod(count for group, count in counts if group) > limits.PATTERN_REPEATS:
        raise InputError(f"The pattern of the axis {name!r} repeats too often. Lower the counts in braces.")
    try:
        return regex.compile(pattern)
    except Exception as error:  # Its parser lets many built-in errors through.
        raise InputError(f"The pattern of the axis {name!r} is not a regular expression: {error}.") from error


def _matches(name: str, pattern: regex.Pattern[str], texts: Sequence[str]) -> Bools:
    # The whole search gets one more time limit for each million characters.
    allowed = limits.PATTERN_SECONDS * (1 + sum(map(len, texts)) / 1e6)
    deadline = time.process_time() + allowed
    try:
        matches = []
        for text in texts:
            matches.append(bool(pattern.search(text, timeout=limits.PATTERN_SECONDS)))
            if time.process_time() > deadline:
                raise TimeoutError
    except TimeoutError as error:
        raise InputError(
            f"The pattern of the axis {name!r} takes too long. Remove nested repeats such as (a+)+ from it."
        ) from error
    return np.array(matches)
