"""Measure how often claims are false. A full run rewrites results.md, and the tables of docs/error-rates.md."""

import argparse
import inspect
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.publish import SHARED, publish, table
from benchmarks.verdicts.memos import measure, tables
from benchmarks.verdicts.rates import misses
from benchmarks.verdicts.settings import TABLES, measure_setting, settings

RESULTS = Path(__file__).with_name("results.md")
MEMOS = "whole memos"
INTRODUCTION = """# Error rates in full

Written by `make verdicts`: {memos} memos of each population and {samples} samples of each other setting, with seed
{seed}. [The docs](../../docs/error-rates.md) give the method and the summary. A rate is a miss when its exact 95%
interval lies wholly on the wrong side of its target."""
BY_POPULATION = """\
A model is wrong if it is broken, misses a requirement, or is behind a usable one by the margin on the rows that
will come; or if it is proven better and is behind at all. "Wrong for now" is such a model as a provisional choice with
no hold, which the memo does not claim to be right. Targets: a wrong model in at most 5%, a kind of claim false in at
most 6%, and 90% proven for the clear winner and the 25 groups."""
OF_FIELDS = """\
Targets: among equal models, one proven best or replacing production in at most 6%; the true best a contender in 94% or
more. Where models are equal, the first counts as the best."""
OF_POLICIES = """\
Each memo's policy is applied to the whole population. Targets: a gain claimed where there is none in at most 6%, its
interval missing the true gain in at most 7%, and a promised accuracy, precision or rejection missed in at most 6%."""
BY_KIND = """A claim that says only that nothing was shown is made, and asserts nothing."""


def section(title, caption, rows):
    rows = list(rows)
    print(f"\n{title}: {sum(len(misses(row)) for row in rows)} missed\n{table(rows)}", flush=True)
    return f"## {title.capitalize()}\n\n{caption}\n\n{table(rows)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="only these, and nothing is written: " + ", ".join([MEMOS, *TABLES]))
    parser.add_argument("--memos", type=int, default=150, help="of each population")
    parser.add_argument("--samples", type=int, default=400, help="of each other setting")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    wanted, sections, counts = arguments.tables or [MEMOS, *TABLES], [INTRODUCTION.format(**vars(arguments))], {}
    if MEMOS in wanted:
        # A process keeps all that it has learnt of a population, so each gets a new one.
        with ProcessPoolExecutor(arguments.processes, max_tasks_per_child=1) as pool:
            measured = pool.map(partial(measure.measure_seeded, arguments.memos, arguments.seed), measure.POPULATIONS)
            counts = dict(zip(measure.POPULATIONS, measured, strict=True))
        sections += [
            section(
                "whole memos, by population",
                BY_POPULATION,
                map(tables.of_population, counts, counts.values(), strict=True),
            ),
            section("whole memos of three or more models", OF_FIELDS, tables.of_fields(counts)),
            section("the policies of whole memos", OF_POLICIES, tables.of_policies(counts)),
            section("whole memos, by kind of claim", BY_KIND, tables.by_kind(counts)),
        ]
    with ProcessPoolExecutor(arguments.processes) as pool:
        for name in filter(TABLES.get, wanted):
            rows = pool.map(
                partial(measure_setting, name, arguments.samples, arguments.seed), range(len(settings(name)))
            )
            sections.append(section(name, inspect.getdoc(next(filter(None, TABLES[name]))), rows))
    if not arguments.tables and SHARED.is_dir():
        RESULTS.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
        publish("error-rates.md", "claims", table(list(tables.by_topic(counts))))
        publish("error-rates.md", "memos", table(list(tables.headline(counts))))


if __name__ == "__main__":
    main()
