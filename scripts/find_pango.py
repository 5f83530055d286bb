"""Look for Pango as a build does. Exits 1 without it, and 3 if only HarfBuzz's subsetter is lacking."""

import sys

from reportgen.errors import InputError
from reportgen.render.pdf import require_engine

if __name__ == "__main__":
    try:
        engine = require_engine()
    except InputError as error:
        sys.exit(str(error))
    # On Windows the subsetter comes with Pango or not at all.
    sys.exit(0 if engine.text.ffi.harfbuzz_subset or sys.platform == "win32" else 3)
