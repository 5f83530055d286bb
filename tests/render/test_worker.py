"""The command renders in a second process, which must never change what it writes or says."""

import os
import subprocess
import sys

import pytest

from reportgen.render.worker import cores
from tests.tasks import ROOT

pytestmark = pytest.mark.skipif(cores() == 1, reason="one core gets no second process")

# It reports whether the command's own process drew.
COMMAND = """
import atexit, sys
atexit.register(lambda: print("drew here:", "matplotlib" in sys.modules))
from reportgen.commands import app
app()
"""


def build(project, *options, hook="pass"):
    """Run the command as its script does. `hook` runs in the second process as that starts."""
    (site := project.folder / "site").mkdir(exist_ok=True)
    (site / "sitecustomize.py").write_text(f"import os, sys\nif '-m' in sys.orig_argv:\n    {hook}\n")
    (temporary := project.folder / "temporary").mkdir(exist_ok=True)
    return subprocess.run(
        [sys.executable, "-P", "-c", COMMAND, "build", *options],
        cwd=project.folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)]), "TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
        timeout=120,
    )


def written(project):
    return {name: (project.out / f"memo.{name}").read_bytes() for name in ("html", "pdf", "json")}


def test_it_writes_what_one_process_writes_and_runs_no_code_from_the_folder(project):
    project.task().build(formats=["html", "pdf", "json"])
    expected = written(project)
    for name in expected:
        (project.out / f"memo.{name}").unlink()
    (project.folder / "pickle.py").write_text("open('ran', 'w')")
    done = build(project)
    assert (done.returncode, done.stderr) == (0, "") and "drew here: False" in done.stdout
    assert written(project) == expected
    assert not (project.folder / "ran").exists()
    assert not any((project.folder / "temporary").iterdir())


@pytest.mark.parametrize("hook", ["import tempfile; tempfile.mkdtemp(); os._exit(9)", "print('Welcome', flush=True)"])
def test_the_command_draws_for_itself_when_the_second_process_fails(project, hook):
    done = build(project.task(), hook=hook)
    assert (done.returncode, done.stderr) == (0, "") and "drew here: True" in done.stdout
    assert written(project)["pdf"].startswith(b"%PDF")
    assert not any((project.folder / "temporary").iterdir())


def test_a_fault_in_a_template_is_reported_once(project):
    (project.folder / "own/sections").mkdir(parents=True)
    (project.folder / "own/sections/slices.html.j2").write_text("{{ absent.name }}")
    done = build(project.task().write(templates="own"), "--format", "html")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: A template in own fails") and done.stderr.count("\n") == 1


def test_a_missing_pango_still_stops_the_build_first(project):
    (project.folder / "site").mkdir()
    (project.folder / "site/weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    done = build(project.task().write(models={name: {"checkpoint": "./absent"} for name in "ab"}))
    assert done.returncode == 2 and done.stderr.startswith("Error: A PDF needs the Pango library")
