"""Read a list of formats. It imports nothing heavy, because the second process is started from it."""

from collections.abc import Iterable


def format_names(formats: Iterable[str]) -> list[str]:
    """
    >>> format_names("HTML, pdf"), format_names(["json"])
    (['html', 'pdf'], ['json'])
    """
    return [name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)]
