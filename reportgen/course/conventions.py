"""The course's choices, as settings for the diagnostics."""

from reportgen.evidence import Conventions

COURSE = Conventions(
    class_set="true_or_predicted",
    halves_seed=1041,
    bootstrap_seed=49,
    apostrophes="'",
    tier_sizes=(20, 40),
    tier_ties="first_appearance",
    worst_ties="label_order",
)
DISAGREEMENT_SEED = 153
DISAGREEMENT_SAMPLE = 20
