"""A small case for each branch of each wording. Every figure has a value of its own, so that a swap shows."""

from itertools import product

FIGURES = {
    **{"accuracy": 0.61, "accuracy_elsewhere": 0.79, "elsewhere": 0.78, "rival": 0.55, "without": 0.58},
    **{"ci": (0.011, 0.047), "lead": 0.029, "gap": 0.031, "difference": 0.033, "within": 0.017, "gain": 0.027},
    **{"accuracy_lead": 0.012, "groups": 25, "needed": 600, "bound": 0.064, "margin": 0.02, "loss": 0.009},
    **{"low": -0.013, "low_ci": (-0.04, 0.01), "high": 0.021, "high_ci": (0.0, 0.04), "open_difference": 0.023},
    **{"first": 0.41, "second": 0.37, "score": 0.44, "baseline": 0.39, "error_rate": 0.35, "f1": 0.12},
    **{"rows": 120, "classes": 7, "tested": 40, "least_rows": 5, "neither": 30, "shift": 17, "ratio": 3.0},
    **{"share": 0.14, "of_all": 0.52, "spread": 0.015, "by_chance": 0.18, "macro_f1": 0.006, "recovered": 0.72},
    **{"to_beat": 0.68, "before": 0.01, "after": 0.47, "ece": 0.08, "ece_before": 0.07, "ece_after": 0.019},
    **{"confidence": 0.9, "temperature": 1.4, "target": 0.95, "threshold": 0.83, "coverage": 0.26, "surest": 0.03},
    **{"overall": 0.22, "passed": 80, "wrong": 6, "held": 20, "missed": 9, "cost_per_1k": 150.0},
    **{
        "cost_per_1k_without_gate": 400.0,
        "expected": 110.0,
        "usable": 5,
        "behind": 0.028,
        "guessing": 0.21,
        "perfect": 0.011,
        **{"value": 0.87, "recall": 0.74, "changed": 90, "mended": 51, "spoilt": 26, "asked": 0.42},
        **{"relative_cost": 1.8, "chosen": None, "pool": 600},
        **{"f1_gaps": (-0.007, 0.027), "frequency": 3, "meaning": 2, "pipeline": 1, "largest": 23, "ahead": 14},
        **{"slices": 16, "closest": 0.001, "least": 0.01},
    },
}
GAP = ["different", "equivalent", "inconclusive", "not_testable"]
TIERS = ["head", "mid", "tail", "diffuse"]
A, AB, CLASSES, AXES = ["a"], ["a", "b"], ["refund", "billing"], ["numeric", "opener"]
TIE_BREAKS = ["meets_requirements", "cheaper", "faster", "steadier", "prior", "higher_score", "tie"]
SYMPTOMS = ["row_offset", "flat", "like_the_labels", "confident", "no_confidence"]
CAUSES = "shift sorted_by_name numbers_sorted_as_text sorted_by_frequency first_appearance slide swap unknown".split()


def each(kind, **choices):
    """A case for every combination. A key with a dot edits the memo."""
    return [(kind, dict(zip(choices, values, strict=True))) for values in product(*choices.values())]


def plain(kinds):
    return [(kind, {}) for kind in kinds.split()]


def editing(kind, path, values, **choices):
    return each(kind, **{path: values}, **choices)


def alone(kind, **choices):
    return editing(kind, "names.only", [True], **choices)


def frontier(measure):
    return [{"measure": measure, "offers": []}]


def health(signature, **more):
    figures = {"unrepaired_accuracy": 0.11, "recovered_accuracy": 0.72, "changed_share": 0.3, "chance_accuracy": 0.1}
    moved = {"moved": [{"says": "refund", "means": "billing"}], "collapsed_to": ["refund"], "collapsed_share": 0.98}
    return {"signature": signature, "shift": 3, "row_offset": 2, **figures, **moved, **more}


def requirement(kind, **more):
    return {"kind": kind, "limit": 0.5, "value": 0.4, "status": "failed", **more}


def clause(kind, **more):
    return {"kind": kind, "passed": False, "lead": -0.01, "worst": -0.05, "needed": -0.02, "shortfall": 0.03, **more}


def price(kind, clear=True):
    return {"kind": kind, "lower": "b", "ratio": 3.0, "clear": clear}


BROKEN = [health(signature) for signature in ("shifted", "permuted", "partial", "collapsed", "uninformative")]
SOUND = [health("healthy"), health("healthy", needs_threshold=True), health("undetermined")]
ON_SLICE = {"axis": "opener", "name": "starts_I"}
REQUIREMENTS = [
    *map(requirement, ("latency", "cost", "ece", "accuracy")),
    requirement("class", name="refund"),
    requirement("slice", **ON_SLICE),
    requirement("property", name="on premises"),
]
DOUBTS = ["test_contradicts", "counterpart_collapses", "worse_on_training_mix", "needs_threshold", "requirement_unsure"]
CLAUSES = [
    clause("held", name="no_better_than_guessing"),
    *(clause(kind, name="a") for kind in ("health", "unread", "no_worse", "better")),
    *(
        clause("held", name=name)
        for name in (*DOUBTS, "requirement_failed", "promise_failed", "policy_failed", "unproven_on_training_mix")
    ),
    clause("class", name="refund", rows=40, rows_needed=600),
    *(clause(kind, **ON_SLICE) for kind in ("slice", "slice_worse")),
]

TWO, THREE = ({"remedies.policy.classes": [list(names)]} for names in ("xy", "xyz"))
CUT = {"remedies.policy.cut": [{"positive": 1, "odds": 0}]}
ADJUSTED = THREE | {"remedies.policy.adjustment": [{"share": 0.5, "frequencies": []}]}
INPUTS = [{"model": name, "kind": "logits", "columns": [], "classes": []} for name in "baw"]
TEAMS = [INPUTS[:2], INPUTS[::2], INPUTS]
AVERAGED = {"remedies.policy.inputs": [INPUTS], "remedies.policy.cascade": [{"threshold": 0.5}]}
PROMISES = ["accuracy", "precision", "rejection"]

CLAIMS = [
    *editing("beats_guessing", "noise_floor.against_guessing.metric", ["brier"], verdict=["beats"]),
    # The policy, and cut-offs
    *each("policy_gain", **ADJUSTED, **AVERAGED, reason=["confirmed"]),
    *each("policy_gain", **AVERAGED | {"remedies.policy.cascade": [None]}),
    *each("policy_gain", **TWO, **CUT, verdict=["accuracy", "watched"]),
    *editing("policy_gain", "remedies.metric", ["cost", "f1"], **TWO, **CUT, verdict=["watched"]),
    *each("policy_gate", verdict=["reached", "not_reached"]),
    *each("policy_failed", verdict=["gain", *PROMISES]),
    *each("policy_promise", verdict=PROMISES),
    *each("precision_promise", verdict=["shown", "not_shown"]),
    *each("turns_away", verdict=["shown", "not_shown", "all"]),
    *plain("order_flips lead_is_cut_off depends_on_costs worse_at_turning_away"),
    *each("deploy_policy", verdict=["policy_gain", "precision_promise", "turns_away", "rescale"]),
    *each("choice", verdict=["ship"], reason=["policy_gain", "order_flips"]),
    *editing("choice", "remedies.policy.inputs", TEAMS, verdict=["ship"], reason=["policy_gain"]),
    *each(
        "choice",
        **{"remedies.policy.inputs": TEAMS[1:2], "health.w": SOUND[:1]},
        verdict=["ship"],
        reason=["policy_gain"],
    ),
    *editing("route_slice", "recommendation.hold", [[], ["check_failed"]]),
    *editing("set_threshold", "operating.metric", ["cost"]),
    *each("remedy_outcome", verdict="gains no_gain misses_requirement depends_on_mix none_allowed".split()),
    *each("remedy_outcome", verdict=["nothing_to_try", "no_scores", "few_rows", "unsupported_metric"]),
    *each("policy_price", verdict=[None, "known", "unknown"], names=[A]),
    *each("adjustment_tried", verdict=["used", "unused"]),
    *each("policy_on_test", verdict=["confirmed", "not_contradicted", "contradicted"]),
    *each("policy_on_test", verdict=["not_testable"], gain=[None]),
    *each("at_best_cuts", verdict=["different", "inconclusive"]),
    *each("precision_area", verdict=["different"]),
    *each("cost_sensitivity", verdict=["lower", "higher"], reason=["same"], model=["b", None]),
    *each("cut_for_precision", verdict=["shown", "none"]),
    *each("rejection", verdict=["shown", "not_shown", "no_confidence"]),
    *each("rejection_gap", verdict=["different", "inconclusive"]),
    *editing("proven_gap", "decision.metric", ["cost", "f1", "average_precision", "recall_at_precision"]),
    *editing("gap_bound", "decision.margin", [0], verdict=["inconclusive"]),
    *each("label_more", verdict=["rows"], chosen=[40]),
    *each("rows_needed", verdict=["rows"], chosen=[40]),
    # The decision
    *plain("use_until_repaired lost_on_test held other_broken proven_gap keep_production read_answers"),
    *plain("improve improve_or_relax choose_again study_test declare_traffic try_baseline"),
    *each("set_threshold", operating=[None]),
    *plain("route_slice settle_requirement"),
    *plain("adjust_confidence release if_lead_shrinks"),
    *each("ship_neither", verdict=["both_broken", "both_miss", "one_broken", "none"]),
    *each("choice", verdict=["keep", "keep_for_now", "ship", "ship_for_now"]),
    *each("choice", verdict=["ship"], reason=["baseline_unbeaten", "behind_on_slice", "rescale"]),
    *each("other_fails", verdict=[None, "scores_higher"]),
    *each("under_margin", verdict=[None, "cost", "latency"]),
    *each("replace_production", verdict=["cost", "latency"]),
    *each("tie_break", verdict=["inconclusive"], reason=TIE_BREAKS),
    *each("tie_break", verdict=["equivalent", "not_testable"], reason=["cheaper"]),
    *each("replaces_prior", names=[A]),
    *each("certainty", verdict="rests_on_unread fault_shown miss_shown miss_narrow lead_shown".split()),
    *each("certainty", verdict=["no_worse", "either", "fewer_mistakes", "accuracy_only", "others_open", "unknown"]),
    *editing("certainty", "decision.margin_declared", [True], verdict=["no_worse"]),
    *each("certainty", verdict=["in_doubt"], reason=[*DOUBTS, "unproven_on_training_mix"]),
    *editing("settle_check", "check.clauses", [CLAUSES[-3:]], verdict=["class"], needed=[600, None]),
    *editing("settle_check", "check.clauses", [CLAUSES[-2:]], verdict=["slice"]),
    *editing("settle_check", "check.clauses", [CLAUSES[-2:]], verdict=["slice_worse"], needed=[None]),
    *each("requirements_met", verdict=["yes", "no", "not_shown"]),
    *each("general_risk", verdict=["shipping_either", "shipping_it", "broken_model", "rival_better", "misses"]),
    *each("general_risk", verdict=["weakest_class", "false_alarms", "mistakes", "no_errors"], names=[CLASSES]),
    *each("label_more", verdict=[None], names=[A]),
    *each("held", names=[["check_failed", "promise_failed"]]),
    *each("tail_share", verdict=["head"], reason=["general"]),
    *each("dead_classes", classes=[1]),
    *each("prior_reason", verdict=["holds", "reversed", "not_shown"], reason=["score"]),
    *each("prior_reason", verdict=["unmeasured"], reason=["accuracy", "rare_classes", "calibration"]),
    *editing("prior_reason", "recommendation.prior_reasons", [["the team knows it"]], verdict=["unmeasured"]),
    *each("confidence_change", verdict=["up", "sideways"]),
    *each("confidence_change", verdict=["down"], reason=["replaced", "unproven"]),
    *each("repair_model", verdict=["names", "fault"], reason=["last"]),
    *each("label_more", verdict=[None, "groups"]),
    *each("label_more", verdict=["rows"], reason=[None, "unseen_classes", "gap_seen"]),
    *each("if_repaired", recovered=[0.72, None]),
    *editing("if_requirement_met", "recommendation.requirements.b", [REQUIREMENTS[:1], REQUIREMENTS[-1:]]),
    *each("if_rival_leads", reason=["cheaper", "faster", "keep_production", "replace_production", "prior"]),
    *each("if_rival_leads", lead=[None], reason=["tie"]),
    # Findings
    *plain("leak_changes_verdict leak retraining unread_answers unusable_answers unknown_classes"),
    *plain("behind_on_slice no_slice_differs level needs_threshold"),
    *plain("worse_on_training_mix unproven_on_training_mix"),
    *each("counterpart_collapses", verdict=["precision", "recall"]),
    *each("promise_failed", verdict=["threshold", "temperature"]),
    *each("dead_classes", verdict=["shown", "counted"]),
    *each("disagreement", first=[40], second=[50]),
    *editing("broken", "health.b", [*BROKEN, health("uninformative", symptom="row_offset")]),
    *editing("broken", "health.b", [health("collapsed", collapsed_to=CLASSES)]),
    *editing("requirement_failed", "recommendation.requirements.b", [[requirement] for requirement in REQUIREMENTS]),
    *editing("requirement_unsure", "recommendation.requirements.b", [REQUIREMENTS[3:4]], verdict=["within_noise"]),
    *editing("requirement_unsure", "recommendation.requirements.b", [[requirement("cost", value=None)]]),
    *each("gap", verdict=["different", "slight"], names=[A]),
    *each("gap", verdict=GAP[1:], names=[A], ci=[(-0.011, 0.047)], reason=["too_few_rows"]),
    *each("test_contradicts", names=[A], reason=["gap", "requirements"]),
    *each("test", verdict=["confirmed", "not_contradicted", "not_testable"]),
    *each("test", verdict=["confirmed"], reason=["stale"]),
    *each("baseline_unbeaten", verdict=["beats_both", "unbeaten"]),
    *each("worse_calibrated", verdict=["raw", "rescaled"]),
    *each("rescale", verdict=["overconfident", "underconfident"]),
    *each("gate", verdict=["reached", "not_reached"]),
    *each("unread_answers", rows=[1]),
    *each("unusable_answers", rows=[1]),
    *each("dead_classes_bearing", names=[CLASSES]),
    *editing("price", "price.notable", [price("cost")], verdict=["cost"], names=[["b"]]),
    *editing("price", "price.notable", [price("latency")], verdict=["latency"], names=[["b"]]),
    *each("ahead_on_slice", names=[["a", "starts_I"]]),
    *each("weak_slice", names=[["starts_I"]]),
    *each("discovered", verdict=["both_weak", "weak", "gap"]),
    *plain("baseline_unbeaten_bearing leak_bearing rescale_bearing"),
    *each("gap_bearing", verdict=["different"], reason=["proven_gap"]),
    *each("gap_bearing", verdict=["different"], reason=["other_fails"], lead=[-0.029], ci=[(-0.047, -0.011)]),
    *each("gap_bearing", verdict=GAP[1:3], reason=["prior"], ci=[(-0.011, 0.047)]),
    # Slices
    *plain("no_axis_differs both_weak weak_spot search_changes_gap"),
    *each("axes_differ", verdict=["all", "some"], names=[AXES]),
    *each("difference_ruled_out", verdict=["every", "most", "some"], names=[AXES]),
    *each("difference_open", verdict=["all", "some"], names=[AXES]),
    *each("no_axis_tested", reason=[None, "broken_model", "no_texts", "one_slice"]),
    *each("axes_untested", reason=["no_tokenizer", "one_slice"], names=[AXES]),
    *each("axis_signal", verdict=["accuracy"], elsewhere=[-0.02, 0.0001]),
    *each("axis_signal", verdict=["macro_f1"]),
    *each("class_mix", verdict=["explains", "does_not_explain", "unclear"]),
    *each("class_mix", verdict=["unclear"], names=[CLASSES[:1], CLASSES]),
    *each("axis_without_signal", verdict=["null", "inconclusive"]),
    *each("same_split", names=[AXES[:1]]),
    *each("routing_advice", verdict=["declare_mix", "open", "no_routing", "not_by_these_axes"]),
    *each("search_result", verdict=["none", "weak", "gap"]),
    *each("discovered_gap", verdict=["within_classes"]),
    *each("discovered_weak", verdict=["class_mix"], names=[[], AB]),
    # Calibration
    *plain("risk_at_coverage"),
    *each("target_trivial", names=[A, AB]),
    *each("miscalibrated", verdict=["overconfident", "underconfident"], names=[A, AB]),
    *each("calibration_ranking", verdict=["survives", "flips", "vanishes", "appears", "none"]),
    *each("calibration_before_only", verdict=["different", "inconclusive"], reason=["no_scores"]),
    *each("calibration_before_only", verdict=["not_testable"], reason=["no_confidence"]),
    *each("rescaling_advice", verdict=["apply", "mix", "failed", "skip"], names=[AB]),
    *each("target_reached", verdict=["raw", "rescaled"]),
    *each("target_reached", verdict=["raw"], reason=["failed_on_test"]),
    *each("target_not_reached", names=[A, AB]),
    *each("trust_at_gate", verdict=["different", "inconclusive"]),
    *each("trust_at_gate", verdict=["inconclusive"], names=[A]),
    *each("cheapest_review", verdict=["none", "rescaled"], reason=["saves"]),
    *each("cheapest_alarm", verdict=["none", "raw"]),
    # Confusion
    *plain("all_broken no_class_judged"),
    *each("tail_gap", verdict=["different", "inconclusive"], first=[110], second=[79]),
    *each("weakest_class", verdict=["missed", "never_missed"], names=[CLASSES[:1]]),
    *each("tail_errors_land", verdict=TIERS, names=[A]),
    *each("tail_errors_land", verdict=["head"], names=[AB]),
    *each("tail_share", verdict=["head"]),
    *each("tail_remedy", verdict=TIERS, model=[None]),
    *each("tail_remedy", verdict=["head"]),
    *each("worst_in_common", verdict=["frequency", "meaning", "pipeline", "mixed"], reason=["small"]),
    *each("confuser_advice", verdict=["near_duplicate", "related_wording", "absorbed", "none"]),
    *each("costliest_confusion", names=[CLASSES]),
    # The noise floor, speed, and the appendix
    *each("rows_needed", verdict=["groups"]),
    *each("rows_needed", verdict=["rows"], reason=["unseen_classes", "gap_seen"]),
    *plain("few_groups bootstrap_narrow guesses_rare_classes near_duplicates_ungrouped all_healthy"),
    *editing("gap_verdict", "noise_floor.verdict", GAP),
    *each("gap_size", verdict=["beyond_luck", "under_margin"]),
    *each("gap_bound", verdict=GAP[:3], reason=["unseen_classes"]),
    *each("bootstrap_differs", verdict=["winner", "no_winner"]),
    *each("recipe_verdict", verdict=GAP, reason=["one_run"]),
    *each("verdict_without_twins", verdict=["changes", "stays"]),
    *editing("speed_compared", "price.latency", [price("latency")], verdict=["timed", "mixed"], names=[["CPU"]]),
    *editing("speed_compared", "price.latency", [price("latency", clear=False)], verdict=["declared"]),
    *each("speed_not_compared", verdict=["other_hardware", "unknown"]),
    *editing("cost_compared", "price.cost", [price("cost")]),
    *editing("model_health", "health.b", [*BROKEN, *SOUND]),
    *each("against_baseline", verdict=["beats", "loses", *GAP[1:]], reason=["undefined"]),
    *each("more_data", verdict=["helps", "not_shown"]),
    *each("label_errors", verdict=["too_many", "explained"]),
    *each("label_errors", verdict=["none"], rows=[0]),
    *each("label_errors", verdict=["untested"], expected=[None]),
    *each("cascade_verdict", verdict=["helps", "not_shown"]),
    *editing("release_check", "check.clauses", [[clause] for clause in CLAUSES]),
    *editing("release_check", "check", [{"candidate": "b", "rule": "better", "passed": True, "clauses": []}]),
    *each("test_outcome", verdict=["confirmed", "not_contradicted", "contradicted", "not_testable"]),
    *plain("course_conventions"),
    *each("course_bootstrap", verdict=["includes", "excludes"]),
    *each("course_axis", reason=["cut_off"], names=[["other_opener", "numeric"]]),
    *each("course_calibration", verdict=["holds", "flips"], names=[AB]),
    *each("course_flawed", verdict=["shifted"]),
    # Three or more models
    *each("contenders", verdict=["none", "only", "one"], names=[["b"]], reason=["all"]),
    *each("contenders", verdict=["several"], names=[AB, [*AB, "c"]]),
    *each("standing", verdict=["contender", "behind", "best_usable", "misses", "broken"]),
    *each("production_behind", names=[A]),
    *editing("dominated", "frontiers", [frontier("latency_ms"), frontier("memory")], names=[[], A, AB]),
    *editing("general_risk", "health.c", SOUND[:1], verdict=["shipping_either"]),
    *editing("gap", "health.c", SOUND[:1], verdict=["inconclusive"], names=[A], ci=[(-0.011, 0.047)]),
    *editing("disagreement", "health.c", SOUND[:1], first=[40], second=[50]),
    *editing("no_slice_differs", "health.c", SOUND[:1]),
    *editing("all_healthy", "health.c", SOUND[:1]),
    *editing("release_check", "check.against", ["a"]),
    # One model
    *alone("good_enough", verdict=["meets", "unjudged", "held", "broken", "misses"]),
    *alone("certainty_alone", verdict=["broken", "meets"]),
    *alone("beats_guessing", verdict=["beats", "loses", "not_shown"]),
    *alone("no_better_than_guessing", verdict=["loses", "not_shown"]),
    *alone("own_calibration", ece=[0.08, None]),
    *alone("no_weak_slice", verdict=["all", "some"], names=[AXES]),
    *alone("baseline_unbeaten", verdict=["beats_both", "unbeaten"]),
    *alone("search_result", verdict=["weak"]),
    *alone("test", verdict=["confirmed"]),
    *alone("test_outcome", verdict=["confirmed"]),
    *alone("no_axis_tested", reason=["broken_model"]),
    *(
        case
        for kind in ("grounds_alone", "state_requirement", "if_accuracy_falls", "own_accuracy")
        for case in alone(kind)
    ),
    *(case for kind in ("improve_or_relax", "try_baseline", "study_test", "all_broken") for case in alone(kind)),
    *(case for kind in ("all_healthy", "release_check") for case in alone(kind)),
]

# Verdicts that are worded from their own records: the template, a call, and the edits of the memo.
RECORDS = [
    *(("health", "cause(memo.health.b)", {"health.b": health("permuted", cause=cause)}) for cause in CAUSES),
    *(
        ("health", "cause(memo.health.b)", {"health.b": health("uninformative", symptom=symptom)})
        for symptom in SYMPTOMS
    ),
    ("health", "cause(memo.health.b)", {"health.b": health("uninformative", symptom="row_offset", row_offset=-1)}),
    ("health", "cause(memo.health.b)", {"health.b": health("partial", cause="swap", found_by_scores=True)}),
    ("health", "cause(memo.health.b)", {"health.b": health("collapsed")}),
    ("health", "spec_lines('b', memo.health.b)", {"health.b": health("partial", labels=CLASSES)}),
    ("health", "spec_lines('b', memo.health.b)", {"health.b": health("partial", aliases={"x": "refund"})}),
    *(("release", "clause(memo.check.clauses[0])", {"check.clauses": [clause]}) for clause in CLAUSES),
    ("release", "clause(memo.check.clauses[0])", {"check.clauses": [clause("no_worse", worst=None)]}),
    ("release", "clause(memo.check.clauses[0])", {"check.clauses": [clause("no_worse", worst=-0.015, passed=True)]}),
    *(
        ("findings", f"measured({wanted})", {})
        for wanted in ({"kind": "property", "status": s} for s in ("met", "failed"))
    ),
    *(("gaps", f"why_untested('{reason}')", {}) for reason in ("one_class", "no_errors")),
]
