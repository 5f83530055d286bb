"""Sizes beyond which input is refused. Each is well above what real projects bring."""

SPEC_BYTES = 1_000_000
# How deeply a spec's YAML may nest, and how many values it may contain.
SPEC_DEPTH = 20
SPEC_VALUES = 30_000
CLASSES = 5_000
# The length of one row's text.
TEXT_CHARACTERS = 1_000_000
SLICES_PER_AXIS = 250
# A slice's regular expression gets this long for one text, and this long again for each million characters.
PATTERN_SECONDS = 2.0
# The product of a regular expression's nested repeat counts, as in `(a{1000}){1000}`.
PATTERN_REPEATS = 100_000
LOGO_BYTES = 200_000
MODELS = 20
# A string from the rows may be written out only if so many different rows share it.
ROWS_TO_DISCLOSE = 5
