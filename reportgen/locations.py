"""Where the shipped files and the cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries templates, assets and the example inside the package; a checkout has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
ASSETS = BUNDLED / "assets"


def cache_folder() -> Path:
    return Path(os.environ.get("REPORTGEN_CACHE") or user_cache_path("reportgen"))
