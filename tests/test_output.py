import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reportgen import InputError
from reportgen.output import file_name
from reportgen.output.swap import locked, stage, swap


def write_files(out, files):
    with locked(out) as staging:
        swap(out, staging, [(name, stage(staging, content)) for name, content in files.items()])


def version(text):
    return {"memo.html": text, "memo.json": text.encode()}


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


@given(st.text(min_size=1, max_size=80))
@example("../../etc/passwd")
@example("..")
@example("NUL.txt")
@example("-rf")
@example("a\x00\n\x1b[2J\ud800")
@example("名" * 80)
def test_any_name_becomes_one_safe_file_name(name):
    safe = file_name(name)
    assert safe.isprintable()
    assert 0 < len(safe.encode()) < 200
    assert not set(safe) & set('/\\:*?"<>|')
    assert safe == safe.strip(" .-")
    assert safe.split(".")[0].upper() not in ("NUL", "CON")
    assert safe != file_name(name + "/")


@pytest.mark.parametrize("name", ["encoder", "_draft", "Qwen2.5 (lora)", "模型"])
def test_a_safe_name_is_kept(name):
    assert file_name(name) == name


def test_a_full_disk_leaves_the_earlier_files(tmp_path, monkeypatch):
    write_files(tmp_path, version("old"))

    def full(file, _):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(InputError, match=r"No space left.*Free some space"):
        write_files(tmp_path, {**version("new"), "predictions/a.npy": np.zeros(3)})
    assert contents(tmp_path) == dict.fromkeys(version(""), "old")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("step", "name", "left"), [("open", "SIGKILL", "old"), ("replace", "SIGTERM", "new"), ("replace", "SIGINT", "new")]
)
def test_a_killed_writer_leaves_one_whole_version(tmp_path, step, name, left):
    write_files(tmp_path, version("old"))
    script = (
        "import os, runpy, signal; from pathlib import Path\n"
        f"write_files = runpy.run_path({__file__!r})['write_files']\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"step = Path.{step}\n"
        f"Path.{step} = lambda *each: (step(*each), os.kill(os.getpid(), signal.{name}))[0]\n"
        f"write_files(Path(), {version('new')})"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == -getattr(signal, name)
    assert {(tmp_path / name).read_text() for name in version("")} == {left}
    write_files(tmp_path, version("next"))
    assert contents(tmp_path) == dict.fromkeys(version(""), "next")


def test_writers_at_once_leave_the_files_of_one(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: write_files(tmp_path, version(str(index) * 10_000)), range(12)))
    first, second = contents(tmp_path).values()
    assert first == second


@pytest.mark.parametrize(
    ("make", "name"), [(Path.touch, "out"), (lambda path: path.mkdir(parents=True), "out/memo.json")]
)
def test_something_in_the_way_is_refused(project, make, name):
    make(project.folder / name)
    assert "another --out" in project.task().refusal()
