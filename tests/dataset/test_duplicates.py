"""Near-duplicates, by the exact search and by sketches, and texts that are read a block at a time."""

import numpy as np
import pandas as pd
import pytest

from reportgen.dataset import features
from reportgen.dataset.duplicates import find_overlap
from reportgen.dataset.texts import Texts
from tests.tasks import WORDS

FOOTER = " ".join(WORDS[:60])


def written(rng, words=80):
    return " ".join(rng.choice(WORDS, words))


def edited(text, rng):
    words = text.split()
    words[rng.integers(len(words))] = "changed"
    return " ".join(words)


@pytest.mark.parametrize("sketch", [False, True])
@pytest.mark.parametrize(("words", "footer"), [(40, ""), (400, ""), (40, FOOTER + FOOTER[::-1])])
def test_near_duplicates_are_found_and_a_shared_footer_makes_none(sketch, words, footer):
    rng = np.random.default_rng(words)
    scored, training = ([written(rng, words) for _ in range(300)] for _ in range(2))
    scored[1:3] = [edited(scored[0], rng), edited(scored[0], rng)]
    training[:2], scored[299] = [edited(scored[10], rng), scored[11]], "Too short."
    overlap = find_overlap(*([f"{text} {footer}" for text in texts] for texts in (scored, training)), sketch=sketch)
    assert np.flatnonzero(np.bincount(overlap.family)[overlap.family] > 1).tolist() == [0, 1, 2]
    assert (np.flatnonzero(overlap.near_training).tolist(), np.flatnonzero(overlap.in_training).tolist()) == (
        [10, 11],
        [11],
    )


def test_sketches_find_the_real_complaints_near_duplicates(shared):
    scored, training = (pd.read_parquet(shared / f"cfpb/{name}.parquet").text.tolist() for name in ("val", "train"))
    exact, sketched = (find_overlap(scored, training, sketch=sketch).near_training for sketch in (False, True))
    assert sketched[exact].mean() > 0.95 and exact[sketched].mean() > 0.95


def test_texts_are_their_rows_in_any_order():
    columns = tuple(pd.Series([f"{name}{index}" for index in range(5000)], dtype="str") for name in "ab")
    rows = np.array([4999, 3, 2, 2500, 2501])
    texts, expected = Texts(columns, rows), [f"a{index}\nb{index}" for index in rows]
    assert (list(texts), texts[1:3], texts[-1], len(texts)) == (expected, expected[1:3], expected[-1], 5)


def test_words_found_in_a_sample_are_confirmed_and_counted_on_all_rows(project, monkeypatch):
    task = project.task(rows=4000, classes=3, skills=(3.0, 3.0))
    marked = np.arange(4000) % 5 == 0
    task.rows.assign(text=task.rows.text + np.where(marked, " zebra", "")).to_csv(task.folder / "rows.csv", index=False)
    np.save(task.folder / "b.npy", np.where(marked[:, None], -task.logits["b"], task.logits["b"]))
    monkeypatch.setattr(features, "_MAX_CHARACTERS", task.rows.text.str.len().sum() // 4)
    discovered = task.build().slices.discovered[0]
    assert (discovered.description, discovered.n) == ('text holds "zebra"', 800)
