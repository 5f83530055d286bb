"""The package, its tree and its docs."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from types import SimpleNamespace

import numpy as np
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


def test_the_wheel_carries_its_templates_assets_and_example(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for command in (["init", "--example", "../demo"], ["render", ROOT / "out/reference/memo.json", "--format", "html"]):
        subprocess.run(
            [sys.executable, "-m", "reportgen", *command], cwd=tmp_path / "site", check=True, capture_output=True
        )
    assert all(
        (tmp_path / "site/reportgen" / name).is_file() for name in ("bundled/templates/page.html.j2", "py.typed")
    )
    assert (tmp_path / "demo/data/encoder/adapter_model.safetensors").stat().st_size > 10**6
    assert (tmp_path / "site/out/memo.html").stat().st_size > 10**5


def test_the_architecture_page_shows_the_tree_in_its_layers():
    tree = blocks(ROOT / "docs/architecture.md", "text")[1]
    named = [each.split() for each in re.findall(r"^    ((?:\w+(?:\.py|/) *?(?:  |$))+)", tree, re.M)]
    found = {
        path.name + "/" * path.is_dir()
        for path in (ROOT / "reportgen").iterdir()
        if not path.name.startswith(("_", "py.typed"))
    }
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"][0][
        "layers"
    ]
    named = [[name for name in line if name in found] for line in named]
    assert {name for line in named for name in line} == found
    assert [" | ".join(name.removesuffix(".py").rstrip("/") for name in line) for line in named] == layers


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
    for code in blocks(ROOT / "README.md", "python"):
        exec(code, {})


def test_the_policy_pages_examples_run(project, monkeypatch):
    project.task()
    monkeypatch.chdir(project.folder)
    for old, new in (("a", "small"), ("b", "large")):
        for name in (f"{new}.npy", f"{new}-new.npy"):
            shutil.copy(f"{old}.npy", name)
    for name in ("val.csv", "new.csv"):
        shutil.copy("rows.csv", name)
    (project.folder / "labels.txt").write_text("\n".join(project.labels))
    project.spec.write_text(blocks(ROOT / "README.md", "yaml")[0])
    page = ROOT / "docs/policy.md"
    assert [run(*shlex.split(block)[1:]).exit_code for block in blocks(page, "sh")] == [0, 0]
    exec(blocks(page, "python")[0], {})


def test_rendering_imports_no_numerical_part_of_scipy():
    code = (
        "import sys, reportgen.pipeline, reportgen.render.charts;"
        "print({'scipy.optimize', 'scipy.sparse', 'scipy.special', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_the_architecture_pages_new_diagnostic_and_new_kind_of_model_work(project):
    """Its files and its two lines are added to a copy of the package, which then builds a memo."""
    site, page = project.task().folder / "site", ROOT / "docs/architecture.md"
    for name in ("reportgen", "templates", "assets"):
        shutil.copytree(ROOT / name, site / name)
    shown = re.findall(r"```\w+\n(?:#|\{#) (\S+?)(?:, after (\w+))?(?: #\})?\n(.*?)```", page.read_text("utf-8"), re.S)
    assert [bool(after) for _, after, _ in shown] == [False, False, True, False, True]
    for name, after, code in shown:
        if after:
            code = re.sub(rf"^    {after}: .*\n", rf"\g<0>    {code}", (site / name).read_text("utf-8"), flags=re.M)
        (site / name).write_text(code, "utf-8")
    (project.folder / "rules.json").write_text(json.dumps({"URGENT": project.labels[1], "": project.labels[0]}))
    project.write(models={"a": {"keywords": "rules.json"}, "b": {"predictions": "b.npy"}})
    command = ["-m", "reportgen", "build", project.spec, "--out", project.out, "--format", "html,json"]
    subprocess.run([sys.executable, *command], cwd=site, check=True)
    memo = json.loads((project.out / "memo.json").read_text("utf-8"))
    answers = np.where(project.rows.text.str.contains("URGENT"), 1, 0)
    assert memo["models"]["a"]["accuracy"] == (answers == project.truth).mean()
    assert memo["unused"] == {"a": {"classes": 2}, "b": {"classes": 0}}
    assert [each["model"] for each in memo["claims"] if each["kind"] == "unused_classes"] == ["a"]
    assert "never answers with 2 classes" in (project.out / "memo.html").read_text("utf-8")


def test_the_package_has_few_loose_modules():
    assert len(list((ROOT / "reportgen").glob("*.py"))) <= 9


def test_the_walkthrough_runs(tmp_path, monkeypatch):
    """Each trainer is a stand-in that returns what `Trainer.predict` does."""
    from transformers.trainer_utils import PredictionOutput

    def trainer(model):
        def predict(rows):
            return PredictionOutput(np.log(model.predict_proba(rows["X"]) + 1e-3), rows.get("label"), {})

        config = SimpleNamespace(id2label=dict(enumerate(model.classes_)))
        return SimpleNamespace(predict=predict, model=SimpleNamespace(config=config))

    monkeypatch.chdir(tmp_path)
    page, names = ROOT / "docs/walkthrough.md", {}
    for code in blocks(page, "python"):
        exec(code, names)
    for name, rows in (("training", "train"), ("validation", "held_out"), ("unlabelled", "new")):
        features = names["X"][names[rows]]
        names[name] = {"X": features, "label": names["numbers"][names[rows]], "text": [str(row[0]) for row in features]}
    names["trainers"] = dict(zip(("small", "large"), map(trainer, names["models"].values()), strict=True))
    exec(blocks(page, 'python title="with two trainers"')[0], names)
    assert names["memo"].recommendation.model == "large" and len(names["answers"]) == 1000
