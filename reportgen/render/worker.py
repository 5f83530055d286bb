"""A second process that loads matplotlib and WeasyPrint while the first one computes, and then renders its memo.

It only saves time. If it fails in any way, the first process does the work itself and so meets any error itself.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from reportgen.predictions.processes import is_main_process


class _Worker:
    def __init__(self, *, pdf: bool) -> None:
        # A process that is killed cannot remove its temporary files, so this one does.
        self._scratch = tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1", "TMPDIR": self._scratch.name}
        # It must import what this process would, and nothing else from the current folder.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *(["pdf"] if pdf else [])],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def render(self, *arguments: object) -> dict[str, str | bytes] | None:
        assert self._process.stdin
        with suppress(OSError):
            _send(arguments, self._process.stdin)
        files = self.reply()
        return files if isinstance(files, dict) else None

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()

    def reply(self) -> object:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except EOFError, pickle.PickleError:
            self._process.kill()
            return None


_waiting: list[_Worker] = []


@contextmanager
def rendering_ahead(formats: str) -> Iterator[None]:
    """Start the worker process, which will render the one memo made inside. Enter this before any heavy import."""
    names = set(format_names(formats))
    draws = names & {"html", "pdf", "charts"} and is_main_process()
    if draws and cores() > 1 and "reportgen.memo" not in sys.modules:
        with suppress(OSError):
            _waiting.append(_Worker(pdf="pdf" in names))
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().stop()


def loaded_pdf_engine() -> bool:
    """Whether the worker has loaded WeasyPrint. Ask once, before `make_forms`, and only if a PDF was requested."""
    return any(worker.reply() is True for worker in _waiting)


def make_forms(*arguments: object) -> dict[str, str | bytes] | None:
    """Call `forms.make_forms` in the worker. Return None if there is no worker or it failed."""
    return _waiting[0].render(*arguments) if _waiting else None


def format_names(formats: Iterable[str]) -> list[str]:
    return [name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _send(value: object, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(value))
    stream.flush()


def _serve(*, pdf: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    if pdf:
        from reportgen.render.pdf import require_engine

        require_engine()
        _send(True, replies)
    from reportgen.render import charts, forms, templating

    charts.warm_up()
    templating.warm_up()
    _send(forms.make_forms(*pickle.load(sys.stdin.buffer)), replies)


if __name__ == "__main__":
    try:
        _serve(pdf="pdf" in sys.argv)
    finally:
        os._exit(0)
