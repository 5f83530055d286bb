"""Real sizes: long texts with a shared footer, and many axes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from benchmarks.publish import SHARED
from benchmarks.speed.timing import build, result, saved_task, write_spec
from reportgen import Memo
from reportgen.dataset.duplicates import find_overlap

FOOTER = (
    "This message and any attachments are confidential and meant for the named recipient only. If it has reached you "
    "in error, please tell the sender and delete it. Our offices are open from Monday to Friday."
)
LETTERS = np.array(list("etaoinshrdlcumwfgypb"))
# Texts are made this many at a time, which bounds the memory.
AT_ONCE = 20_000


def texts(rows, rng):
    """Make texts with the lengths of real complaints and Zipf-distributed words. One in seven is a form letter."""
    fixed = np.random.default_rng(0)
    words = ["".join(fixed.choice(LETTERS, 2 + int(np.log(rank + 1) / 2))) for rank in range(30_000)]
    words[20], words[300], words[400] = "XXXX", "$40", "URGENT"
    chances = np.cumsum(1 / np.arange(1, len(words) + 1))
    # The median text has about 170 words.
    sizes = rng.lognormal(5.15, 0.8, rows).astype(int).clip(10, 3000)
    ends = np.concatenate([[0], np.cumsum(sizes)])
    used = np.searchsorted(chances, rng.random(ends[-1]) * chances[-1])
    for row in np.flatnonzero(rng.random(rows) < 1 / 7):
        letter = np.random.default_rng(int(rng.zipf(1.3))).random(3000)[: sizes[row]]
        kept = rng.random(sizes[row]) > 0.02
        used[ends[row] : ends[row + 1]][kept] = np.searchsorted(chances, letter * chances[-1])[kept]
    lists = pa.LargeListArray.from_arrays(ends, pa.array(words).take(used))
    return pc.binary_join_element_wise(pc.binary_join(lists, " "), FOOTER, "\n")


def with_texts(folder, rows, training_rows):
    spec = saved_task(folder, rows, 113)
    rng, table = np.random.default_rng(rows), pd.read_csv(folder / "rows.csv")
    for name, size in (("rows", rows), ("train", training_rows)):
        writer = None
        for start in range(0, size, AT_ONCE):
            part = table.iloc[np.arange(start, min(start + AT_ONCE, size)) % rows]
            batch = pa.Table.from_pandas(part, preserve_index=False).append_column("text", texts(len(part), rng))
            writer = writer or pq.ParquetWriter(folder / f"{name}.parquet", batch.schema)
            writer.write_table(batch)
        writer.close()
    models = yaml.safe_load(spec.read_text(encoding="utf-8"))["models"]
    return write_spec(spec, data={"eval": "rows.parquet", "train": "train.parquet"}, models=models)


def with_axes(folder, axes=100, rows=5000):
    spec = saved_task(folder, rows, 113)
    rng, table = np.random.default_rng(0), pd.read_csv(folder / "rows.csv")
    sizes = np.geomspace(3, 200, axes).astype(int)
    columns = {
        f"c{index}": [f"v{value}" for value in rng.integers(size, size=rows)] for index, size in enumerate(sizes)
    }
    pd.concat([table, pd.DataFrame(columns)], axis=1).to_csv(folder / "rows.csv", index=False)
    return write_spec(
        spec,
        **yaml.safe_load(spec.read_text(encoding="utf-8")) | {"slices": [{"name": c, "column": c} for c in columns]},
    )


def long_texts(folder):
    before, fewer = build(with_texts(folder / "5000", 5000, 10_000), "json", repeats=2), 5000
    for rows, training_rows, most in ((50_000, 100_000, 1.5), (1_000_000, 1_000_000, 6)):
        spec = with_texts(folder / str(rows), rows, training_rows)
        ours, memo = build(spec, "json"), Memo.load(spec.parent / "out/memo.json")
        whole = memo.leakage.near_duplicates_searched and memo.slices.search.words
        ratio, linear = ours.seconds / before.seconds, 1.1 * rows / fewer
        yield result(
            f"{rows:,} long texts with a footer, and {training_rows:,} for training",
            f"{fewer:,}: {before}",
            f"{ours}, {ratio:.1f}x; {ours.gibibytes:.1f} GiB; {'nothing' if whole else 'a search'} skipped",
            f"{linear:.0f}x, {most} GiB",
            whole and ratio <= linear and ours.gibibytes < most,
        )
        before, fewer = ours, rows


def many_axes(folder):
    one, hundred = build(saved_task(folder / "one", 5000, 113), "json"), build(with_axes(folder / "axes"), "json")
    ours = f"{hundred}, {hundred.seconds / one.seconds:.1f}x"
    yield result("100 axes of 3 to 200 slices, 5,000 rows", f"one axis: {one}", ours, "10 s", hundred.seconds <= 10)


def sketches():
    """How well the approximate search for near-duplicates agrees with the exact one, on the real complaints."""
    validation, training = (pd.read_parquet(SHARED / f"cfpb/{name}.parquet").text.tolist() for name in ("val", "train"))
    overlaps = [find_overlap(validation, training, sketch=sketch) for sketch in (False, True)]
    for title, (exact, sketched) in (
        ("rows with a twin in training", [overlap.near_training for overlap in overlaps]),
        (
            "rows with a twin among themselves",
            [np.bincount(overlap.family)[overlap.family] > 1 for overlap in overlaps],
        ),
    ):
        ours = (
            f"sketches find {sketched[exact].mean():.1%} of them, and {exact[sketched].mean():.1%} of theirs are right"
        )
        yield result(title, f"the exact search: {exact.sum():,}", ours, "", None)


def real_sizes(folder):
    yield from (*long_texts(folder), *many_axes(folder), *(sketches() if SHARED.is_dir() else ()))
