"""The course's choices, as settings for the diagnostics."""

from collections.abc import Iterable

from reportgen.evidence import Conventions
from reportgen.spec import ModelSpec, Spec

# The seeds and sizes in this file are those of the course's own notebooks.
COURSE = Conventions(
    class_set="true_or_predicted",
    halves_seed=1041,
    bootstrap_seed=49,
    apostrophes="'",
    tier_sizes=(20, 40),
    tier_ties="first_appearance",
    worst_ties="label_order",
)
FLAWED = "flawed checkpoint"
MODELS = ("encoder", "decoder")
DISAGREEMENT_SEED = 153
DISAGREEMENT_SAMPLE = 20


def conventions_of(spec: Spec) -> Conventions:
    return COURSE if spec.protocol else Conventions()


def extra_models(spec: Spec) -> dict[str, ModelSpec]:
    return {FLAWED: spec.course.flawed} if spec.course.flawed else {}


def course_order(names: Iterable[str]) -> tuple[str, str]:
    """The course's gap is the decoder less the encoder, whichever of them a spec lists first.

    >>> course_order(["decoder", "encoder"]), course_order(["b", "a"])
    (('encoder', 'decoder'), ('b', 'a'))
    """
    first, second = names
    return (second, first) if (second.casefold(), first.casefold()) == MODELS else (first, second)
