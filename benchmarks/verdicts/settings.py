"""The settings of each table, as a worker process finds and measures them."""

from threadpoolctl import threadpool_limits

from benchmarks.publish import SHARED
from benchmarks.verdicts import (
    answers,
    automation,
    confidence,
    contenders,
    discovery,
    drift,
    gaps,
    health,
    metrics,
    settling,
    slices,
)
from benchmarks.verdicts.rates import seeded

# Each table's simulated settings, and those that need real data. The docstrings are its caption.
TABLES = {
    "models of one kind": (gaps.one_kind, gaps.real_logits),
    "models of different kinds": (gaps.different_kinds, None),
    "worse by the margin": (gaps.margin, None),
    "every metric": (metrics.every_metric, None),
    "retraining": (gaps.retraining, None),
    "contenders": (contenders.contenders, contenders.real_contenders),
    "slices": (slices.slices, slices.real_slices),
    "calibration": (confidence.calibration, None),
    "the threshold": (confidence.gate, None),
    "the share automated": (None, automation.automation),
    "the bug hunt": (health.health, health.real_health),
    "answers that understate a model": (answers.answers, None),
    "slice discovery": (discovery.discovery, None),
    "settling": (settling.errors, settling.real_errors),
    "the labels that settling saves": (settling.savings, settling.real_savings),
    "the drift alarm": (drift.drift_alarms, drift.real_drift),
}


def settings(name):
    simulated, real = TABLES[name]
    return [*(simulated() if simulated else ()), *(real() if real and SHARED.is_dir() else ())]


def measure_setting(name, samples, seed, index):
    with threadpool_limits(1):
        return settings(name)[index](samples, seeded(seed, name, index))
