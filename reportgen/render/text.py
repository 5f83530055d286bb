"""Make users' text fit to show."""

import re
import unicodedata

# Control characters, and the marks that reverse the text after them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Rough widths of an East Asian character and of a capital, in average letters.
_WIDE, _CAPITAL = 2.3, 1.4


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def clipped(text: str, width: int) -> str:
    """Fit a name to `width` average letters. Both ends stay, since names often differ only at the end.

    >>> clipped("a long class name", 9)
    'a lo…name'
    """
    text = " ".join(printable(str(text)).split())
    size = sum(
        _WIDE if unicodedata.east_asian_width(character) in "WF" else _CAPITAL if character.isupper() else 1
        for character in text
    )
    if size <= width:
        return text
    keep = max(int((width - 1) * len(text) / size / 2), 1)
    return f"{text[:keep]}…{text[-keep:]}"
