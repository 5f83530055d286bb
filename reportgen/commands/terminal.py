"""What every command shares: printing, and exit statuses."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from reportgen.errors import InputError

# Exit statuses: the command ran and its verdict is negative, or it could not use its input.
CHECK_FAILED, UNUSABLE = 1, 2
_PATHS_SHOWN = 6

SpecPath = Annotated[Path, typer.Argument(metavar="[SPEC]", help="The YAML spec.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Formats = Annotated[
    str, typer.Option("--format", metavar="LIST", help="Any of html, pdf, json, md, csv, charts, policy, rows.")
]
NoteFormats = Annotated[str, typer.Option("--format", metavar="LIST", help="Any of html, pdf, json.")]
Predictions = Annotated[
    list[str] | None,
    typer.Option(metavar="MODEL=FILE", help="For a model that is not run here: its predictions on these rows."),
]


def say(text: str, *, err: bool = False) -> None:
    """Print text with its control characters escaped, so that users' data cannot move the cursor or set colours."""
    typer.echo(
        "".join(
            character if character.isprintable() or character == "\n" else ascii(character)[1:-1] for character in text
        ),
        err=err,
    )


def files_by_model(predictions: Iterable[str] | None) -> dict[str, Path]:
    if wrong := [option for option in predictions or () if "=" not in option]:
        raise InputError(f"Write --predictions as MODEL=FILE, not {wrong[0]!r}.")
    return {name: Path(path) for name, _, path in (option.partition("=") for option in predictions or ())}


def say_written(paths: Iterable[Path]) -> None:
    if shown := list(dict.fromkeys(str(path) for path in paths)):
        more = len(shown) - _PATHS_SHOWN
        say("Wrote " + ", ".join(shown[:_PATHS_SHOWN]) + (f" and {more} more" if more > 0 else ""))


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), err=True)


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it prints the log, and reports unusable input as a message with exit status 2."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        # Imports and page layout make millions of objects that all stay in use, so collecting often, or at
        # exit, is waste. Triton, which torch may load, would list its objects as leaks.
        gc.set_threshold(1_000_000)
        atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
        # On Windows, output that is piped has the system's code page, which lacks most characters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                stream.reconfigure(encoding="utf-8")
        log, handler = logging.getLogger("reportgen"), _Saying()
        level = log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            command(*args, **kwargs)
        except InputError as error:
            say(f"Error: {error}", err=True)
            raise typer.Exit(UNUSABLE) from None
        except SystemExit as error:
            say(f"Error: a model's own code ended the run (status {error.code or 0}), so nothing was judged.", err=True)
            raise typer.Exit(UNUSABLE) from None
        except MemoryError:
            say("Error: this input does not fit in memory. Use fewer rows, or save scores as .npy.", err=True)
            raise typer.Exit(UNUSABLE) from None
        finally:
            log.removeHandler(handler)
            log.setLevel(level)

    return run
