"""Compare a submission's figures with the reference's, one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose

from reportgen.course.keys import GAP_ENDS, Key, Value, plain
from reportgen.grading.figure_set import FigureSet, Worst
from reportgen.grading.reference import Reference
from reportgen.grading.results import Mark
from reportgen.grading.slips import likely_slip
from reportgen.grading.tolerances import flipped, rounding, tolerance
from reportgen.grading.widths import is_other_width

# A notebook cuts long class names short, so a prefix of at least this many characters matches the whole name.
_CUT_FROM = 30


def mark_figures(reference: Reference, submitted: FigureSet) -> list[Mark]:
    """Mark every figure that the submitted files should contain. A file that was not handed in gets no marks."""
    marks = []
    for key, expected in reference.expected.figures.items():
        if submitted.is_due(key):
            # A figure that is given twice must be right both times.
            attempts = [
                _mark(reference, key, expected, given, submitted)
                for given in (submitted.figures.get(key), *submitted.again.get(key, ()))
            ]
            mark = next((mark for mark in attempts if mark.status != "matches"), attempts[0])
            if key.field == "excludes_zero" and mark.status == "differs" and _borderline(reference, submitted):
                mark = mark.model_copy(update={"status": "matches", "excused": "borderline"})
            elif mark.status == "matches" and not _fits_the_rest(reference, submitted, key):
                mark = mark.model_copy(update={"status": "differs", "apart": True})
            if mark.status != "matches":
                mark = mark.model_copy(update={"slip": likely_slip(reference, submitted, key)})
            marks.append(mark)
    if any(figure.startswith("worst.") for figure, _ in submitted.due):
        marks += [mark for model in reference.models for mark in _mark_worst(reference, model, submitted.worst[model])]
    return marks


def _mark(
    reference: Reference, key: Key, expected: Value, given: Value | None, submitted: FigureSet | None = None
) -> Mark:
    if given is None:
        return Mark(key=key, expected=expected, given=None, status="missing")
    right, allowed = given == expected, 0.0
    if isinstance(given, float) and isinstance(expected, float):
        allowed = tolerance(reference, key, given, submitted)
        right = abs(given - expected) <= allowed
    return Mark(key=key, expected=expected, given=given, tolerance=allowed, status="matches" if right else "differs")


def _is_near(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    expected = reference.expected.figures.get(key)
    return (
        expected is not None and _mark(reference, key, expected, submitted.number(key), submitted).status == "matches"
    )


def _fits_the_rest(reference: Reference, submitted: FigureSet, key: Key) -> bool:
    """Whether a figure is consistent with the student's others, in ways that no flipped prediction can break.

    A gap must be the difference of its scores, temperature scaling must leave macro F1 alone, and an interval must have
    about the reference's width.
    """
    if key.field in ("low", "high"):
        return not is_other_width(reference, submitted, key.model)
    if key.field == "f1_post":
        terms = {key._replace(field="f1_pre"): 1}
    elif key.is_gap:
        terms = {key.score_of(model): sign for model, sign in zip(reference.pair, (-1, 1), strict=False)}
    else:
        return True
    if not all(_is_near(reference, submitted, term) for term in terms):
        return True
    values = {term: submitted.number(term) or 0.0 for term in (*terms, key)}
    implied = sum(sign * values[term] for term, sign in terms.items())
    return abs(values[key] - implied) <= sum(rounding(term, value) for term, value in values.items())


def _borderline(reference: Reference, submitted: FigureSet) -> bool:
    """Whether the student's interval is right, and their verdict on zero follows from it."""
    low, high = (submitted.number(key) for key in GAP_ENDS)
    if low is None or high is None:
        return False
    if not all(_is_near(reference, submitted, key) for key in GAP_ENDS) or is_other_width(reference, submitted, None):
        return False
    said = submitted.figures[Key("bootstrap", "excludes_zero")]
    # An end that was rounded to 0 may lie on either side of it.
    return isinstance(said, bool) and (said == (low > 0 or high < 0) or 0 in (low, high))


def _mark_worst(reference: Reference, model: str, listed: Sequence[Worst]) -> Iterator[Mark]:
    """Mark a model's worst classes. They may come in any order, and a class with the same F1 may replace another."""
    wanted, left = reference.expected.worst[model], list(listed)
    paired: dict[int, tuple[Worst, str]] = {}
    for fit in ("same", "tie", "wrong"):
        for index, expected in enumerate(wanted):
            for row in () if index in paired else left:
                repeated = any(_same_class(row, other) for other, _ in paired.values())
                if (
                    fit == "wrong"
                    or (fit == "same" and _same_class(row, expected))
                    or (fit == "tie" and not repeated and _ties(reference, model, row, index))
                ):
                    paired[index] = row, fit
                    left.remove(row)
                    break
    for index, expected in enumerate(wanted):
        key = Key("worst", "class", model, rank=index + 1)
        row, fit = paired.get(index, (Worst(None, None, None), "missing"))
        yield Mark(
            key=key,
            expected=_title(expected) or "",
            given=_title(row),
            status="missing" if fit == "missing" else "differs" if fit == "wrong" else "matches",
            excused=None if fit != "tie" else "tie" if reference.memo else "unchecked_tie",
        )
        if expected.f1 is not None:
            yield _mark(reference, key._replace(field="f1"), expected.f1, row.f1)


def _ties(reference: Reference, model: str, row: Worst, index: int) -> bool:
    """Whether the student's `row` names a class that ties on F1 with the reference's class at `index`."""
    expected = reference.expected.worst[model][index]
    if expected.f1 is None:
        return False
    memo = reference.memo
    if memo is None or memo.confusion is None:
        # The files list no other class, so only the last place can be shared, and only on the student's word.
        wanted = reference.expected.worst[model]
        known = any(_same_class(replace(row, class_id=None), other) for other in wanted)
        key, last = Key("worst", "f1", model), max(other.f1 or 0 for other in wanted)
        close = row.f1 is not None and abs(row.f1 - last) <= rounding(key, row.f1) + rounding(key, last)
        return expected.f1 == last and close and not known and _title(row) is not None
    ids = {name: class_id for class_id, name in enumerate(memo.course.classes)} if memo.course else {}
    near = flipped(reference, Key("worst", "f1", model, rank=index + 1)) + 1e-9
    return any(
        label.rows >= memo.confusion.least_rows
        and isclose(label.f1[model] or 0, expected.f1, abs_tol=near)
        and _same_class(row, Worst(ids.get(label.name), label.name, None))
        for label in memo.confusion.classes
    )


def _same_class(one: Worst, other: Worst) -> bool:
    """Whether two rows name the same class, by name and by id as far as both give them."""
    checks = []
    if one.name is not None and other.name is not None:
        short, long = sorted((plain(one.name), plain(other.name)), key=len)
        checks.append(short == long or (len(short) >= _CUT_FROM and long.startswith(short)))
    if one.class_id is not None and other.class_id is not None:
        checks.append(one.class_id == other.class_id)
    return bool(checks) and all(checks)


def _title(row: Worst) -> str | None:
    return ": ".join(str(part) for part in (row.class_id, row.name) if part is not None) or None
