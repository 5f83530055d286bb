"""What the cache spares, what it must not spare, and faults in it."""

import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from reportgen.predictions.cache import RowCache, ScoredRow
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits

ROWS = {f"key {index}": ScoredRow(np.full(40, index, np.float32), index, False, 0.1, "CPU", 8) for index in range(100)}


def build_apart(task, before="", after=""):
    build = f"import os, sys, reportgen\n{before}\nreportgen.build(formats=['json', 'html'])\n{after}"
    return subprocess.run([sys.executable, "-c", build], cwd=task.folder, capture_output=True, text=True)


def cache_file(task):
    [path] = (task.folder / "cache").glob("*.sqlite")
    return path


def test_a_rebuild_with_cached_and_saved_predictions_needs_no_torch(task):
    first = tiny.write(task, tiny.adapter("gpt2")).build()
    tiny.write(task, tiny.adapter("gpt2"), title="Another title", sections=None)
    done = build_apart(task, after="assert not {'torch', 'transformers', 'peft'} & set(sys.modules)")
    assert done.returncode == 0, done.stderr
    second = type(first).load(task.out / "memo.json")
    assert second.document.title == "Another title"
    assert second.models["a"].source == first.models["a"].source
    assert second.models["a"].source.latency_ms > 0


def other_weights(task):
    path = task.folder / "model" / "model.safetensors"
    before = path.stat()
    path.write_bytes((tiny.whole("bert", 1) / path.name).read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def other_tokenizer(task):
    tiny.edit_json(task.folder / "model" / "tokenizer.json", normalizer={"type": "Lowercase"})


def other_text(task):
    task.rows.loc[0, "text"] = "I"
    task.rows.to_csv(task.folder / "rows.csv", index=False)


def moved_with_notes(task):
    (task.folder / "model").rename(task.folder / "moved").joinpath("results.json").write_text("{}")
    tiny.write(task, "moved")


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        (other_weights, 24),
        (other_tokenizer, 24),
        (lambda task: tiny.write(task, {"checkpoint": "model", "max_length": 9}), 24),
        (lambda task: tiny.write(task, {"checkpoint": "model", "input": "The {text}"}), 24),
        (other_text, 1),
        (moved_with_notes, 0),
    ],
)
def test_rows_are_scored_again_only_where_their_logits_can_change(task, scored, change, rows):
    tiny.copy(tiny.whole("bert"), task)
    tiny.write(task, "model").build()
    before = logits(task)
    scored.clear()
    change(task)
    task.build()
    assert sum(scored) == rows
    assert np.array_equal(logits(task), before) == (rows == 0)


def test_a_changed_base_is_scored_again(task, scored):
    base = tiny.copy(tiny.base("gpt2"), task)
    tiny.write(task, {"checkpoint": tiny.adapter("gpt2"), "base": base}).build()
    tiny.edit_weights(base, lambda tensors: {key: 2 * value for key, value in tensors.items()})
    task.build()
    assert sum(scored) == 48


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_build_leaves_the_output_and_resumes(task, scored):
    task.build()
    earlier = (task.out / "memo.json").read_bytes()
    tiny.write(task, tiny.whole("gpt2"))
    die_after_one_batch = (
        "from reportgen.predictions.cache import RowCache\n"
        "write = RowCache.write\n"
        "RowCache.write = lambda *each: (write(*each), os.kill(os.getpid(), 9))"
    )
    assert build_apart(task, before=die_after_one_batch).returncode == -signal.SIGKILL
    assert (task.out / "memo.json").read_bytes() == earlier
    kept = len(RowCache(cache_file(task).stem).read())
    task.build()
    assert 0 < kept == 24 - sum(scored)
    assert_close(logits(task), plain_logits(tiny.whole("gpt2"), task.rows.text))


def test_a_damaged_record_or_file_is_scored_again_and_mended(task, scored):
    tiny.write(task, tiny.whole("bert")).build()
    expected = logits(task)
    with closing(sqlite3.connect(cache_file(task))) as database, database:
        database.execute("UPDATE scored SET logits = zeroblob(16) WHERE rowid = 1")
        database.execute("UPDATE scored SET facts = NULL WHERE rowid = 2")

    def rebuilt():
        scored.clear()
        task.build()
        assert_close(logits(task), expected)
        return sum(scored)

    assert [rebuilt(), rebuilt()] == [2, 0]
    cache_file(task).write_bytes(b"not a database" * 100)
    assert [rebuilt(), rebuilt()] == [24, 0]


def test_no_damage_to_the_file_gives_a_wrong_row_or_lasts(task):
    cache, rng = RowCache("model"), np.random.default_rng(0)
    cache.write(ROWS)
    whole = np.frombuffer(cache.path.read_bytes(), np.uint8)
    # The file's header and its schema are at the two ends of the first page.
    places = [*range(0, 110), *range(3900, 4110), *rng.integers(len(whole), size=200)]
    for index in places:
        damaged = whole.copy()
        damaged[index] ^= 0xFF
        cache.path.write_bytes(damaged.tobytes())
        cached = cache.read()
        assert all(np.array_equal(row.logits, ROWS[key].logits) for key, row in cached.items())
        for _ in range(2):
            cache.write(ROWS)
        assert cache.read().keys() == ROWS.keys(), index


def test_a_full_disk_under_the_cache_costs_only_time(task, monkeypatch, caplog):
    connect = sqlite3.connect

    def full(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 3")
        return database

    monkeypatch.setattr(sqlite3, "connect", full)
    tiny.write(task.task(rows=100), tiny.whole("bert")).build()
    assert caplog.text.count("disk is full") == 1
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


def test_a_cache_folder_that_cannot_be_made_costs_only_time(task, caplog):
    (task.folder / "cache").write_text("a file")
    assert tiny.write(task, tiny.whole("bert")).build().data.rows == 24
    assert "cannot be used" in caplog.text


def test_writers_share_a_file(task, caplog):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: RowCache("model").write({key: ROWS[key]}), ROWS))
    assert RowCache("model").read().keys() == ROWS.keys()
    assert not caplog.text
