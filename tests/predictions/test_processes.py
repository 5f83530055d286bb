import os
import re
import socket
import subprocess
import sys

import pytest

import reportgen
from reportgen import Memo
from reportgen.predictions import progress
from reportgen.predictions.processes import own_share
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits
from tests.tasks import ROOT

DOCS = ROOT / "docs/checkpoints.md"


def environment():
    return os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}


def test_two_builds_at_once_share_a_cache_and_an_output_folder(task):
    tiny.write(task, tiny.whole("gpt2"))
    command = [sys.executable, "-m", "reportgen", "build", "--format", "json"]
    builds = [subprocess.Popen(command, cwd=task.folder, env=environment()) for _ in range(2)]
    assert [build.wait() for build in builds] == [0, 0]
    assert Memo.load(task.out / "memo.json").data.rows == 24
    assert_close(logits(task), tiny.plain_logits(tiny.whole("gpt2"), task.rows.text))


@pytest.mark.skipif(os.name != "posix", reason="names the loopback interface")
def test_the_documented_launch_shares_the_rows_and_writes_one_memo(task, scored):
    tiny.write(task, tiny.whole("bert"), tiny.whole("gpt2"), device="cpu")
    command = re.search(r"accelerate launch (.*) (-m reportgen build.*)", DOCS.read_text())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"{command[1]} --main_process_ip 127.0.0.1 --main_process_port {port} {command[2]} --format json"
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch.split()],
        cwd=task.folder,
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote") == 1
    together = {name: logits(task, name) for name in "ab"}

    task.build()
    assert not scored
    tiny.shutil.rmtree(task.folder / "cache")
    task.build()
    for name, values in together.items():
        assert_close(values, logits(task, name))


@pytest.mark.parametrize(("rank", "share"), [(0, "ace"), (1, "bd")])
def test_each_process_takes_its_own_rows(monkeypatch, rank, share):
    for name, value in {"RANK": rank, "WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    assert "".join(own_share(dict.fromkeys("abcde"))) == share


@pytest.mark.skipif(os.name != "posix", reason="names the loopback interface")
def test_two_machines_with_their_own_caches_give_one_processs_logits(task):
    tiny.write(task, tiny.whole("bert"), tiny.whole("gpt2"), device="cpu")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = re.search(r"accelerate launch (--multi_gpu --num_machines .*?) --main_process_ip", DOCS.read_text())[1]
    launchers = [
        subprocess.Popen(
            [
                *(sys.executable, "-m", "accelerate.commands.launch", *shared.split()),
                *f"--main_process_ip 127.0.0.1 --main_process_port {port} --machine_rank {rank}".split(),
                *("-m", "reportgen", "build", "--format", "json"),
            ],
            cwd=task.folder,
            env=environment() | {"REPORTGEN_CACHE": str(task.folder / f"cache-{rank}")},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    said = [launcher.communicate(timeout=300)[0] for launcher in launchers]
    assert [launcher.returncode for launcher in launchers] == [0, 0] and ["Wrote" in output for output in said] == [
        True,
        False,
    ]
    assert all(any((task.folder / f"cache-{rank}").iterdir()) for rank in range(2))
    for name, kind in zip("ab", ("bert", "gpt2"), strict=True):
        assert_close(logits(task, name), tiny.plain_logits(tiny.whole(kind), task.rows.text))


def test_a_preview_scores_its_rows_alone_and_the_whole_build_the_rest(task, scored):
    tiny.write(task, tiny.whole("bert"), tiny.whole("gpt2"), device="cpu")
    assert reportgen.build(task.spec, out=task.out, formats=["json"], sample=20).data.sampled_from == 24
    assert not (task.out / "predictions").exists()
    before = sum(scored)
    assert task.build().data.sampled_from is None
    # The second checkpoint is first tried on one row.
    assert (before, sum(scored) - before) == (2 * 20 + 1, 2 * 4 + 1)


@pytest.mark.parametrize(("left", "said"), [(990, ["about 16 more minutes"]), (500, [])])
def test_a_long_run_says_once_how_long_it_will_take(monkeypatch, caplog, left, said):
    clock = iter([0, 10, 20])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    forecast = progress.Forecast()
    with caplog.at_level("INFO", "reportgen"):
        for remaining in (1000, left, left - 10):
            forecast.note(remaining)
    assert re.findall(r"about \d+ more minutes", caplog.text) == said
