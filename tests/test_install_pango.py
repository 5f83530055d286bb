"""What `make` runs, on a machine made of stand-in commands."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.tasks import ROOT


def install(folder, user, python):
    commands = {
        "python": f"[ -e {folder}/installed ] || exit {python}",
        "apt-get": f'[ "$1" = update ] || echo "$@" > {folder}/installed',
        "id": f"echo {user}",
        "sudo": "exit 1",
    }
    for name, body in commands.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    (folder / "sh").symlink_to(shutil.which("sh"))
    command = [folder / "sh", ROOT / "scripts/install-pango.sh", folder / "python"]
    return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True)


@pytest.mark.parametrize(("user", "status", "says"), [(0, 0, "Installing Pango"), (1000, 2, "sudo apt-get install -y")])
def test_it_installs_where_that_is_allowed_and_otherwise_gives_the_line(tmp_path, user, status, says):
    done = install(tmp_path, user, python=1)
    assert (done.returncode, (tmp_path / "installed").exists()) == (status, not status)
    assert says in done.stdout + done.stderr


@pytest.mark.parametrize("user", [0, 1000])
def test_a_missing_subsetter_is_added_if_it_can_be_and_never_stops_make(tmp_path, user):
    done = install(tmp_path, user, python=3)
    assert (done.returncode, (tmp_path / "installed").exists()) == (0, user == 0)
    assert "apt-get install -y libharfbuzz-subset0" in done.stdout + done.stderr


@pytest.mark.parametrize(("subsetter", "status"), [("object()", 0), ("None", 3), ("open('/')", 1)])
def test_the_search_tells_what_is_lacking(tmp_path, subsetter, status):
    (tmp_path / "weasyprint.py").write_text(f"class text:\n    class ffi:\n        harfbuzz_subset = {subsetter}")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    done = subprocess.run([sys.executable, ROOT / "scripts/find_pango.py"], env=environment, capture_output=True)
    assert done.returncode == status and b"Traceback" not in done.stderr


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_on_windows_make_runs_nothing_but_python():
    targets = ["memo", "test", "lint", "gallery", "verdicts", "bench", "lock"]
    command = ["make", "--dry-run", "--always-make", "OS=Windows_NT", *targets]
    lines = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, text=True).splitlines()
    programs = {part.split()[0] for line in lines for part in line.split("|")}
    assert programs == {"python", '".venv/Scripts/python"'}
