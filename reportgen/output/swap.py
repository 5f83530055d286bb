"""Change several files together, so that a failure leaves the earlier ones as they were."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from reportgen.errors import InputError, listed
from reportgen.output.manifest import MANIFEST

Content = str | bytes | np.ndarray
LOCK = ".reportgen.lock"
_STAGING = ".reportgen-staging"


class SavedMeanwhile(Exception):
    """Somebody saved a file after it was read to be carried over."""


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def require_writable(out: Path) -> None:
    """Raise InputError if the folder cannot be written to, so that a run fails before inference and not after."""
    with locked(out):
        pass


@contextmanager
def locked(out: Path) -> Iterator[Path]:
    """Lock the folder against other runs, and yield an empty staging folder on the same disk."""
    root = out / _STAGING
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / LOCK):
            root.mkdir(exist_ok=True)
            try:
                yield Path(tempfile.mkdtemp(dir=root))
            finally:
                shutil.rmtree(root, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Nothing can be written to {out}: {error.strerror or error}. Any earlier output there is unchanged. "
            "Free some space, or choose another --out."
        ) from error


def stage(staging: Path, content: Content) -> Path:
    # Not mkstemp, whose files only their owner may read.
    path = Path(tempfile.mkdtemp(dir=staging)) / "new"
    with path.open("wb") as file:
        if isinstance(content, np.ndarray):
            np.save(file, content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    return path


def swap(
    out: Path, staging: Path, steps: Iterable[tuple[str, Path | None]], read: Mapping[str, bytes | None] = {}
) -> None:
    """Put each staged file under its name, or remove the name where there is none. A failure undoes every step.

    A file that was `read` must still be as it was.
    """
    done: list[tuple[Path, Path]] = []
    folders, kept = set[Path](), Path(tempfile.mkdtemp(dir=staging))
    with _uninterrupted():
        try:
            for index, (name, staged) in enumerate(steps):
                path, earlier = out / name, kept / str(index)
                folders.add(path.parent)
                if staged is None:
                    path.replace(earlier)
                else:
                    path.parent.mkdir(exist_ok=True)
                    _keep(path, earlier)
                    if name in read and content_of(path) != read[name]:
                        _undo(done)
                        raise SavedMeanwhile
                    staged.replace(path)
                done.append((path, earlier))
        except OSError as error:
            stuck = _undo(done)
            state = (
                f"{listed(stuck, 30)} could not be put back either, so the folder holds files of two runs."
                if stuck
                else f"The earlier output in {out} is unchanged."
            )
            raise InputError(
                f"{path} cannot be {'written' if staged else 'removed'}: {error.strerror or error}. {state} "
                "Close the file if a program has it open and run this again, or choose another --out."
            ) from error
        finally:
            for folder in folders - {out}:
                # This removes a subfolder only if it is empty.
                with suppress(OSError):
                    folder.rmdir()


def _keep(path: Path, earlier: Path) -> None:
    """Back up a file without moving it, so that even a process that is killed outright leaves it whole."""
    if path.exists():
        try:
            earlier.hardlink_to(path)
        except OSError:
            shutil.copy2(path, earlier)


def _undo(done: list[tuple[Path, Path]]) -> list[str]:
    """Undo the steps, and return the files that could not be restored. If there are any, the new manifest stays."""
    stuck: list[str] = []
    for path, earlier in reversed(done):
        if stuck and path.name == MANIFEST:
            continue
        try:
            if earlier.exists():
                earlier.replace(path)
            else:
                path.unlink()
        except OSError:
            stuck.append(path.name)
    return list(dict.fromkeys(stuck))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Defer SIGINT and SIGTERM until all files are from the same build."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    handlers = {
        kind: signal.signal(kind, lambda number, _: received.append(number)) for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
        for number in received:
            signal.raise_signal(number)
