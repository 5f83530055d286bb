"""Time the parts named on the command line, or all, and put the tables in docs/speed.md."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks.publish import SHARED, publish, table, without_targets
from benchmarks.speed import commands, deploying, inference, scale, statistics

PARTS = ("statistics", "sizes", "models", "deploying", "commands", "preview", "inference")


def measure(part, folder, complaints):
    if part == "statistics":
        return chain(statistics.resampling(folder), statistics.whole_memo(folder), statistics.scale(folder))
    if part == "models":
        return statistics.many_models(folder)
    if part in ("sizes", "deploying"):
        return scale.real_sizes(folder) if part == "sizes" else deploying.deploying(folder)
    if part == "preview":
        return inference.preview(folder, complaints)
    return commands.commands(folder) if part == "commands" else inference.inference(folder, complaints)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--rows", type=int, default=5000, help="complaints for the inference comparison")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part in ("commands", "preview", "inference") and not SHARED.is_dir():
            print(f"{part}: skipped, because the real complaints in ../shared are absent")
            continue
        with tempfile.TemporaryDirectory() as name:
            rows = []
            for row in measure(part, Path(name), arguments.rows):
                print(*row.values(), sep=" | ", flush=True)
                rows.append(row)
        publish("speed.md", part, table(without_targets(rows)))


if __name__ == "__main__":
    main()
