"""Download a model's files from the Hugging Face hub, or find them in its cache."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.utils import tqdm

from reportgen.errors import InputError


@contextmanager
def _download_bars() -> Iterator[type[tqdm]]:
    """The client draws bars even when it has every file, and leaves them open. These show only bytes to fetch."""

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"leave": False})
            opened.callback(self.close)

        def display(self, *args: Any, **options: Any) -> bool:
            return bool(self.unit == "B" and self.total and super().display(*args, **options))

    with ExitStack() as opened:
        yield Bar


def download(reference: str, patterns: Sequence[str], revision: str | None) -> Path:
    try:
        with _download_bars() as bar:
            folder = snapshot_download(
                reference, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*", tqdm_class=bar
            )
    except Exception as error:  # The hub client passes on the errors of its HTTP library.
        # Only the system's own words are passed on: the client's can hold a signed address.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise InputError(
            f"{reference!r} is not a folder beside the spec, and the hub did not supply it ({cause}). "
            "Check the name, the revision and the connection; a private model needs `hf auth login`."
        ) from error
    return Path(folder)
