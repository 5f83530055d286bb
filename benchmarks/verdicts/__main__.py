"""Run the tables named on the command line, or all, and put them in docs/error-rates.md."""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.publish import SHARED, publish, table
from benchmarks.verdicts import answers, confidence, discovery, drift, gaps, health, slices
from benchmarks.verdicts.rates import misses

# Each table's simulated settings, and those that need the real complaints.
TABLES = {
    "one-kind": (gaps.one_kind, gaps.real_logits),
    "different-kinds": (gaps.different_kinds, tuple),
    "margin": (gaps.margin, tuple),
    "other-claims": (gaps.other_claims, tuple),
    "slices": (slices.slices, slices.real_slices),
    "calibration": (confidence.calibration, tuple),
    "gate": (confidence.gate, tuple),
    "health": (health.health, health.real_health),
    "answers": (answers.answers, tuple),
    "discovery": (discovery.discovery, tuple),
    "drift": (drift.drift_alarms, drift.real_drift),
}


def settings(name):
    simulated, real = TABLES[name]
    return [*simulated(), *(real() if SHARED.is_dir() else ())]


def measure(name, samples, seed, at):
    with threadpool_limits(1):
        row = settings(name)[at](samples, np.random.default_rng([seed, zlib.crc32(name.encode()), at]))
    return {key: str(cell) for key, cell in row.items()}, misses(row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--samples", type=int, default=1000, help="below 1,000 the docs are left as they are")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes) as pool:
        for name in arguments.tables:
            results = list(
                pool.map(partial(measure, name, arguments.samples, arguments.seed), range(len(settings(name))))
            )
            text = table([row for row, _ in results])
            print(f"\n{name}: {sum(len(missed) for _, missed in results)} missed\n{text}", flush=True)
            if arguments.samples >= 1000 and SHARED.is_dir():
                publish("error-rates.md", name, text)


if __name__ == "__main__":
    main()
