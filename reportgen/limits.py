"""Sizes beyond which input is refused. Each is well above what real projects bring."""

SPEC_BYTES = 1_000_000
SPEC_DEPTH = 20
SPEC_VALUES = 30_000
CLASSES = 5_000
TEXT_CHARACTERS = 1_000_000
SLICES_PER_AXIS = 250
PATTERN_SECONDS = 2.0
PATTERN_REPEATS = 100_000
LOGO_BYTES = 200_000
MODELS = 20
# A string from the rows may be written out only if so many different rows share it.
ROWS_TO_DISCLOSE = 5
