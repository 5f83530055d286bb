"""Where the shipped files and the cache are."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries templates, assets and the example inside the package; a checkout has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
ASSETS = BUNDLED / "assets"


def cache_folder() -> Path:
    return Path(os.environ.get("REPORTGEN_CACHE") or user_cache_path("reportgen"))


def make_private(path: Path) -> None:
    """Create a cache file if need be, and make it private: it may contain replies or words of the rows."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    if path.stat().st_mode & 0o077:
        # Only its owner may change it, and a cache can be shared on purpose.
        with suppress(PermissionError):
            path.chmod(0o600)
