"""scripts/install-pango.sh, on a machine made of stand-in commands."""

import shutil
import subprocess

import pytest

from tests.tasks import ROOT


@pytest.mark.parametrize(("user", "status", "says"), [(0, 0, "Installing Pango"), (1000, 2, "sudo apt-get install -y")])
def test_it_installs_where_that_is_allowed_and_otherwise_gives_the_line(tmp_path, user, status, says):
    commands = {
        "python": f"[ -e {tmp_path}/installed ]",
        "apt-get": f'[ "$1" = update ] || : > {tmp_path}/installed',
        "id": f"echo {user}",
        "sudo": "exit 1",
    }
    for name, body in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "sh").symlink_to(shutil.which("sh"))
    command = [tmp_path / "sh", ROOT / "scripts/install-pango.sh", tmp_path / "python"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "installed").exists()) == (status, not status)
    assert says in done.stdout + done.stderr
