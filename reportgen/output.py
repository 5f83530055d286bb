"""Write a build's files so that a failure leaves the earlier ones whole."""

import re
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock

from reportgen.errors import InputError

Files = Mapping[str, str | bytes | np.ndarray]
_STAGING = ".reportgen-staging"
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)


def file_name(name: str) -> str:
    """A user's name as one safe part of a path. A name that had to change gets a suffix that keeps it apart.

    >>> file_name("encoder v2.1"), file_name("../x")  # doctest: +ELLIPSIS
    ('encoder v2.1', 'x-...')
    """
    safe = re.sub(r"[^\w .+()-]", "_", name).strip(" .-").encode()[:120].decode(errors="ignore")
    if safe == name and not _RESERVED.fullmatch(name):
        return name
    return f"{safe.replace('.', '_')}-{xxhash.xxh32_hexdigest(name.encode(errors='surrogatepass'))}".lstrip(" _-")


def require_writable(out: Path) -> None:
    """Find out before inference, not after it."""
    with _writing(out):
        pass


def write_files(out: Path, files: Files) -> list[Path]:
    """Write everything beside its place first, then rename it all, with one build at a time in a folder."""
    with _writing(out) as staging:
        for at, (name, content) in enumerate(files.items()):
            if (out / name).is_dir():
                raise InputError(f"{out / name} is a folder. Move it, or choose another --out.")
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            with (staging / str(at)).open("wb") as file:
                if isinstance(content, np.ndarray):
                    np.save(file, content)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
        with _uninterrupted():
            for at, name in enumerate(files):
                (staging / str(at)).replace(out / name)
    return [out / name for name in files]


@contextmanager
def _writing(out: Path) -> Iterator[Path]:
    staging = out / _STAGING
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".reportgen.lock"):
            staging.mkdir(exist_ok=True)
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Nothing can be written to {out}: {error.strerror or error}. Any earlier output there is unchanged. "
            "Free some space, or choose another --out."
        ) from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill until all files are from the same build."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: received.append(number)) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in received:
            signal.raise_signal(number)
