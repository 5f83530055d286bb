"""The bar that shows a model at work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from reportgen.predictions import processes


@contextmanager
def scoring(model: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the number of rows just scored."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=not processes.is_main_process())) as progress:
        task = progress.add_task(f"Scoring with {model!r}", total=total, completed=done)
        yield partial(progress.advance, task)
        progress.update(task, completed=total)
