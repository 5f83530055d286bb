"""Download a model's files from the Hugging Face hub, or find them in its cache."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, get_session, snapshot_download
from huggingface_hub.utils import tqdm

from reportgen.errors import InputError

log = logging.getLogger("reportgen")

# The time limit for each step of a request that has none.
_PATIENCE_SECONDS = 15.0
# A build asks for several repositories in turn, and need not wait for the same silent hub each time.
_REMEMBERED_SECONDS = 120.0
_DAY_SECONDS = 86_400
_silent_until: dict[str, float] = {}


class _LookUp(threading.local):
    """Hooks that put a time limit on the hub client's look-ups, which have none.

    The client's session is shared by the whole process, so the hooks act only on this thread's requests.
    """

    ours = False
    unanswered = False

    def on_request(self, request: Any) -> None:
        if self.ours:
            self.unanswered = True
            limits = request.extensions["timeout"]
            request.extensions["timeout"] = {step: limit or _PATIENCE_SECONDS for step, limit in limits.items()}

    def on_response(self, _: Any) -> None:
        self.unanswered = False

    @contextmanager
    def limited(self) -> Iterator[None]:
        hooks = get_session().event_hooks
        for event, hook in (("request", self.on_request), ("response", self.on_response)):
            if hook not in hooks[event]:
                hooks[event].append(hook)
        self.ours, self.unanswered = True, False
        try:
            yield
        finally:
            self.ours = False


_look_up = _LookUp()


@contextmanager
def _download_bars() -> Iterator[type[tqdm]]:
    """Yield a progress bar class that shows only bytes to fetch. The client's own draws always, and stays open."""

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"leave": False})
            opened.callback(self.close)

        def display(self, *args: Any, **options: Any) -> bool:
            return bool(self.unit == "B" and self.total and super().display(*args, **options))

    with ExitStack() as opened:
        yield Bar


def download(reference: str, patterns: Sequence[str], revision: str | None) -> Path:
    """Download the matching files of a repository, or of a subfolder of one (org/repo/subfolder)."""
    parts = reference.split("/")
    repository, inside = "/".join(parts[:2]), "".join(f"{part}/" for part in parts[2:])
    # A `*` of the hub's also matches a `/`. Only a SetFit model has files in subfolders, whose names are numbered.
    deeper = ("[!0-9]*/*", "*/*/*") if any("/" in pattern for pattern in patterns) else ("*/*",)
    wanted = {
        "allow_patterns": [inside + pattern for pattern in patterns],
        "ignore_patterns": [inside + pattern for pattern in deeper],
    }
    # The client's sockets overflow on a time limit of over 24 days, which some set to mean none.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_SECONDS)
    try:
        folder = _snapshot(repository, revision=revision, **wanted) / inside
    except Exception as error:  # The hub client passes on the errors of its HTTP library.
        within = f" as the subfolder {inside[:-1]!r} of {repository!r}" if inside else ""
        raise InputError(
            f"{reference!r} is not a folder beside the spec, and the hub did not supply it{within}. "
            + _cause_and_fix(error, repository, revision)
        ) from error
    if inside and not folder.is_dir():
        raise InputError(
            f"The hub repository {repository!r} has no model in a subfolder {inside[:-1]!r}. Check the name."
        )
    return folder


def _snapshot(repository: str, **options: Any) -> Path:
    if time.monotonic() < _silent_until.get(constants.ENDPOINT, 0):
        with suppress(errors.LocalEntryNotFoundError):
            return Path(snapshot_download(repository, local_files_only=True, **options))
    with _download_bars() as bar, _look_up.limited():
        folder = snapshot_download(repository, tqdm_class=bar, **options)
    if _look_up.unanswered:
        _silent_until[constants.ENDPOINT] = time.monotonic() + _REMEMBERED_SECONDS
        log.warning("The hub does not answer, so %s comes from its cache. HF_HUB_OFFLINE=1 spares asking.", repository)
    return Path(folder)


def _cause_and_fix(error: BaseException, repository: str, revision: str | None) -> str:
    """Explain a failed download. The client's message is never passed on, as it can contain a signed URL."""
    while error.__cause__ and isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return f"{repository!r} is gated. Accept its terms on its hub page, then run `hf auth login` or set HF_TOKEN."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"It has no revision {revision!r}. Correct `revision`."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "It does not exist, or is private. Check the name; a private model needs `hf auth login`."
    if status in (401, 403):
        return f"Access was refused (HTTP {status}). Run `hf auth login` with a token that may read it."
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set, and the hub's cache lacks it. Check the name, or unset that variable."
    if "Timeout" in type(error).__name__:
        return "The hub did not answer in time, and its cache lacks it. Check the connection, then try again."
    cause = f"HTTP {status}" if status else getattr(error, "strerror", None) or type(error).__name__
    return f"The download failed ({cause}). Check the name, the revision and the connection."
