"""The kinds of claim that state the decision.

A kind's place says what it answers: the headline, why, how sure, the next step, or what would change the choice.
The macro of its name in the template shows what each verdict means.
"""

from typing import get_args

from reportgen.decision.policy.sealed_test import TestOutcome
from reportgen.diagnostics.claim import GAP_VERDICTS, Kind, declare
from reportgen.diagnostics.pair.noise_floor import SAMPLE_SIZE_FIGURES
from reportgen.record import Interval

_HEADLINE, _WHY, _STEP = Kind("summary.headline"), Kind("summary.why"), Kind("summary.next_step")
_CERTAIN = ("fault_shown", "miss_shown", "lead_shown", "no_worse")
_UNCERTAIN = ("rests_on_unread", "in_doubt", "miss_narrow", "others_open", "accuracy_only", "either", "fewer_mistakes")
_RISKS_OF_CHOICE = ("shipping_either", "shipping_it", "broken_model", "rival_better")
_RISKS_OF_MODEL = ("misses", "false_alarms", "weakest_class", "mistakes", "no_errors")
_OF_ONE_MODEL = ("meets", "unjudged", "held", "broken", "misses")

say = declare(
    "sentences/decision.j2",
    choice=Kind("summary.headline", "keep", "keep_for_now", "ship", "ship_for_now"),
    ship_neither=Kind("summary.headline", "none", "both_miss", "one_broken", "both_broken"),
    use_until_repaired=_HEADLINE,
    lost_on_test=_HEADLINE,
    held=_HEADLINE,
    proven_gap=Kind("summary.why", lead=float, ci=Interval),
    under_margin=Kind("summary.why", "cost", "latency", None, margin=float),
    tie_break=Kind("summary.why", *GAP_VERDICTS, ratio=float | None),
    other_fails=Kind("summary.why", "scores_higher", None),
    replace_production=Kind("summary.why", "cost", "latency"),
    keep_production=_WHY,
    other_broken=_WHY,
    replaces_prior=_WHY,
    certainty=Kind("summary.how_sure", *_CERTAIN, *_UNCERTAIN, "unknown", margin=float | None, loss=float | None),
    requirements_met=Kind("summary.requirements", "yes", "no", "not_shown"),
    general_risk=Kind("summary.risk", *_RISKS_OF_CHOICE, *_RISKS_OF_MODEL, wrong=int | None, rows=int | None),
    confidence_change=Kind("recommendation.prior", "up", "down", "sideways"),
    repair_model=Kind("summary.next_step", "names", "fault"),
    settle_check=Kind(
        "summary.next_step", "no_worse", "better", "class", "slice", "slice_worse", rows=int | None, needed=int | None
    ),
    deploy_policy=Kind("summary.next_step", "policy_gain", "precision_promise", "turns_away", "rescale"),
    label_more=Kind("summary.next_step", "rows", "groups", None, **SAMPLE_SIZE_FIGURES),
    **dict.fromkeys(("improve", "improve_or_relax", "choose_again", "study_test", "settle_requirement"), _STEP),
    **dict.fromkeys(("read_answers", "set_threshold", "declare_traffic", "adjust_confidence"), _STEP),
    **dict.fromkeys(("try_baseline", "route_slice", "release"), _STEP),
    if_repaired=Kind("summary.would_change", recovered=float | None, to_beat=float | None),
    if_requirement_met=Kind("summary.would_change", value=float | None, limit=float | None, ci=Interval | None),
    if_lead_shrinks=Kind("summary.would_change", lead=float, ci=Interval),
    if_rival_leads=Kind("summary.would_change", lead=float | None, ci=Interval | None, ratio=float, margin=float),
)
say_of_many = declare(
    "sentences/ranking.j2",
    contenders=Kind("summary.why", "none", "only", "one", "several", usable=int),
    standing=Kind("summary.ranking", "contender", "best_usable", "behind", "misses", "broken", ci=Interval | None),
)
say_of_one = declare(
    "sentences/one_model.j2",
    good_enough=Kind("summary.headline", *_OF_ONE_MODEL),
    grounds_alone=_WHY,
    certainty_alone=Kind("summary.how_sure", *_OF_ONE_MODEL, ci=Interval),
    state_requirement=_STEP,
    if_accuracy_falls=Kind("summary.would_change", error_rate=float),
)
say_outcome = declare(
    "sentences/release.j2",
    release_check=Kind("summary.check", "passed", "failed"),
    test_outcome=Kind("test.outcome", *get_args(TestOutcome), gap=float | None, ci=Interval | None),
)
