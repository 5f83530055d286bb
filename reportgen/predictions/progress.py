"""The progress bar for scoring, and an early estimate of how long it will take."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from reportgen.predictions import processes

log = logging.getLogger("reportgen")
# The pace is measured for the first of these, in seconds. The estimate is shown if at least the second remains.
_SECONDS_TO_JUDGE, _SECONDS_WORTH_SAYING = 8, 90


@dataclass
class Forecast:
    """Says once how long all the work will take, if that is long. The pace is counted from the first batch's end."""

    _began: float | None = None
    _left_then: float = 0.0
    _said: bool = field(default_factory=lambda: not processes.is_main_process())

    def note(self, left: float) -> None:
        """`left` is the work that remains, in any unit."""
        if self._began is None:
            self._began, self._left_then = monotonic(), left
        elif not self._said and (spent := monotonic() - self._began) >= _SECONDS_TO_JUDGE and left < self._left_then:
            self._said, seconds = True, spent * left / (self._left_then - left)
            if seconds >= _SECONDS_WORTH_SAYING:
                log.info(
                    "At this pace, scoring will take about %d more minutes. For a first look, "
                    "build with `--sample 300`; what has been scored is kept.",
                    round(seconds / 60),
                )


@contextmanager
def scoring(model: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and yield a function that advances it by a number of rows."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=not processes.is_main_process())) as progress:
        task = progress.add_task(f"Scoring with {model!r}", total=total, completed=done)
        yield partial(progress.advance, task)
        progress.update(task, completed=total)
