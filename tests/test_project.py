"""The package, its layers and its docs."""

import ast
import re
import shlex
import subprocess
import sys
import zipfile

import pytest
import typer

from reportgen.commands import app
from tests.tasks import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def test_help_imports_nothing_heavy():
    code = "import sys, reportgen.commands; print({'numpy', 'pandas', 'pydantic', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("library", "homes"),
    [("torch", {"predictions", "dataset"}), ("matplotlib", {"render"}), ("weasyprint", {"render"})],
)
def test_heavy_libraries_stay_in_their_layer(library, homes):
    users = {
        path.relative_to(ROOT / "reportgen").parts[0]
        for path in (ROOT / "reportgen").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        and (getattr(node, "module", None) or node.names[0].name).split(".")[0] == library
    }
    assert users == homes


def test_the_wheel_carries_its_templates_assets_and_example(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for command in (["init", "--example", "../demo"], ["render", ROOT / "out/reference/memo.json", "--format", "html"]):
        subprocess.run(
            [sys.executable, "-m", "reportgen", *command], cwd=tmp_path / "site", check=True, capture_output=True
        )
    assert (tmp_path / "site/reportgen/bundled/templates/page.html.j2").is_file()
    assert (tmp_path / "demo/data/encoder/adapter_model.safetensors").stat().st_size > 10**6
    assert (tmp_path / "site/out/memo.html").stat().st_size > 10**5


def test_the_architecture_page_names_every_module_at_the_top_of_the_package():
    named = set(re.findall(r"^    (\w+(?:\.py|/))", blocks(ROOT / "docs/architecture.md", "text")[1], re.M))
    found = {
        path.name + "/" * path.is_dir() for path in (ROOT / "reportgen").iterdir() if not path.name.startswith("_")
    }
    assert named == found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_their_options(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r"(?:^|`|run: )reportgen (\w+)([^`\n#]*)", text, re.M):
        if name != "answers":
            assert set(re.findall(r"--[\w-]+", rest)) <= {
                option for each in commands[name].params for option in each.opts
            }


def test_the_readmes_own_spec_and_commands_run(project, monkeypatch):
    project.task()
    for old, new in (("rows.csv", "val.csv"), ("a.npy", "small.npy"), ("b.npy", "large.npy")):
        (project.folder / old).rename(project.folder / new)
    (project.folder / "labels.txt").write_text("\n".join(project.labels))
    (spec,) = blocks(ROOT / "README.md", "yaml")
    assert len(spec.splitlines()) <= 10
    project.spec.write_text(spec)
    monkeypatch.chdir(project.folder)
    lines = [
        line
        for page in ("README.md", "docs/memo.md")
        for block in blocks(ROOT / page, "sh")
        for line in block.splitlines()
    ]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("reportgen") and "demo" not in line
    ]
    assert len(commands) >= 4 and [run(*command).exit_code for command in commands] == [0] * len(commands)
    for page in ("README.md", "docs/memo.md"):
        for code in blocks(ROOT / page, "python"):
            exec(code, {})


def test_rendering_imports_no_numerical_part_of_scipy():
    code = (
        "import sys, reportgen.pipeline, reportgen.render.charts;"
        "print({'scipy.optimize', 'scipy.sparse', 'scipy.special', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
