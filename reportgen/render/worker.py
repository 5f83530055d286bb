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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from reportgen.predictions.processes import is_main_process
from reportgen.render.format_names import format_names


class Worker:
    def __init__(self, *, pdf: bool) -> None:
        # A process that is killed cannot remove its temporary files, so this one does.
        self._scratch = tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True)
        own = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1", "TMPDIR": self._scratch.name}
        # It must import what this process would, and nothing else from the current folder.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *(["pdf"] if pdf else [])],
            env=os.environ | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def loaded_pdf_engine(self) -> bool:
        """Ask once, before `render`, and only if a PDF is among the formats."""
        return self._reply() is True

    def render(self, *arguments: object) -> dict[str, str | bytes] | None:
        """What `render_files` gives for the arguments, or None."""
        assert self._process.stdin
        with suppress(OSError):
            _send(arguments, self._process.stdin)
        files = self._reply()
        return files if isinstance(files, dict) else None

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()

    def _reply(self) -> object:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.PickleError):
            self._process.kill()
            return None


@contextmanager
def started(formats: str) -> Iterator[Worker | None]:
    """None where a second process would gain nothing, or cannot be started."""
    names, worker = set(format_names(formats)), None
    draws = names & {"html", "pdf", "charts"} and is_main_process()
    if draws and cores() > 1 and "reportgen.memo" not in sys.modules:
        with suppress(OSError):
            worker = Worker(pdf="pdf" in names)
    try:
        yield worker
    finally:
        if worker:
            worker.stop()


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
    from reportgen.render import charts, templating
    from reportgen.render.formats import render_files

    charts.warm_up()
    templating.warm_up()
    _send(render_files(*pickle.load(sys.stdin.buffer)), replies)


if __name__ == "__main__":
    try:
        _serve(pdf="pdf" in sys.argv)
    finally:
        os._exit(0)
