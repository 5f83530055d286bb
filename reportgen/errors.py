"""The one error that users see, and the wording that its messages share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path

# During a call of `compare`, this maps keys of the spec to the arguments that set them.
ARGUMENT_NAMES: ContextVar[Mapping[str, str] | None] = ContextVar("argument_names", default=None)


class InputError(Exception):
    """The input cannot be used. The message names the cause and the fix."""


def setting(key: str) -> str:
    """Name a key of the spec as the user wrote it: by its argument, if they called `compare`.

    >>> with ARGUMENT_NAMES.set({"data.label": "truth"}):
    ...     setting("data.label"), setting("data.id")
    ('`truth`', '`data.id`')
    """
    for spec_key, argument in (ARGUMENT_NAMES.get() or {}).items():
        if f"{key}.".startswith(f"{spec_key}."):
            return f"`{argument}{key.removeprefix(spec_key)}`"
    return f"`{key}`"


def path_advice() -> str:
    return "Check the path." if ARGUMENT_NAMES.get() else "Paths in a spec are relative to the spec."


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    # Long values are cut short here and below, so that a message stays readable.
    items = [repr(value[:80]) if isinstance(value, str) else str(value) for value in values]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def nearest(wrong: str, choices: Iterable[str]) -> str:
    """Suggest the closest choice, or list them all.

    >>> nearest("lable", ["label", "text"])
    "Did you mean 'label'?"
    """
    by_lower = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(wrong.lower()[:200], by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from {listed(by_lower.values(), most=30)}."


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a user's file into a message that names the file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. {path_advice()}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {getattr(error, 'encoding', 'UTF-8').upper()} text. Save it as UTF-8; a data "
            "file can instead be given its `encoding`, such as `encoding: cp1252` or `encoding: utf-16`."
        ) from error
    except (Exception, SystemExit) as error:  # Parsers of zip, Parquet and tensor files share no base class.
        raise InputError(
            f"{path.name} cannot be read as {kind}: {first_line(error)}. Check the file, or save it again."
        ) from error
