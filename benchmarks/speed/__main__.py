"""Time the parts named on the command line, or all, and put the tables in docs/speed.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.publish import SHARED, publish, table
from benchmarks.speed import commands, inference, statistics

PARTS = ("statistics", "commands", "inference")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--rows", type=int, default=5000, help="complaints for the inference comparison")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part != "statistics" and not SHARED.is_dir():
            print(f"{part}: skipped, because the real complaints in ../shared are absent")
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if part == "statistics":
                rows = [*statistics.resampling(folder), *statistics.whole_memo(folder), *statistics.scale(folder)]
            else:
                rows = (
                    commands.commands(folder)
                    if part == "commands"
                    else list(inference.inference(folder, arguments.rows))
                )
        print(text := table(rows), flush=True)
        publish("speed.md", part, text)


if __name__ == "__main__":
    main()
