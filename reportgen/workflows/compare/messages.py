"""The readers' messages speak of a spec and its files. A caller of `compare` has arguments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from reportgen.errors import InputError

ROWS = "the given rows"
_KEYWORDS = {
    "data.label": "truth",
    "data.text": "texts",
    "data.group": "groups",
    "data.weight": "weights",
    "data.train": "train",
    "data.train_counts": "train_counts",
    "decision.metric": "metric",
    "decision.positive": "positive",
    "decision.margin": "margin",
    "decision.prior": "prior",
    "decision.requirements": "requirements",
}
_PHRASES = {
    r"as a list or a file": "as a list",
    r"\b(?:the|a) spec\b": "the call",
    r"\bthe (right )?file\b": r"the \1argument",
    r"\bSave\b": "Pass",
    r"\bsave\b": "pass",
    r"\bJSON object\b": "dict",
}
# Users' own words are in quotes, and stay as they are.
_QUOTED = re.compile(r"""((?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*")""")
_LINE_OF_SPEC = re.compile(r"\{path: ([^,{}]+), ([^{}]+)\}")


@contextmanager
def speaking_of_arguments() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        parts = _QUOTED.split(str(error))
        parts[::2] = map(_reworded, parts[::2])
        error.args = (_LINE_OF_SPEC.sub(_as_argument, "".join(parts)),)
        raise


def _reworded(text: str) -> str:
    """
    >>> _reworded("Check `data.label`, and save it again.")
    'Check `truth`, and pass it again.'
    """
    text = re.sub(r"\b(?:data|decision)\.\w+", lambda key: _KEYWORDS.get(key[0], key[0]), text)
    for phrase, replacement in _PHRASES.items():
        text = re.sub(phrase, replacement, text)
    return text


def _as_argument(line: re.Match[str]) -> str:
    keys = {key: value.strip("'") for key, value in re.findall(r"(\w+): ('[^']*'|[^,]+)", line[2])}
    return f"models={ {line[1].strip(chr(39)): keys}!r}"
