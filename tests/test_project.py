"""The package, its tree and its docs."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from textwrap import indent
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from sklearn.metrics import jaccard_score

from reportgen.commands import app
from reportgen.stats.metrics import CUSTOM, METRICS
from tests.tasks import ROOT, draw_logits, run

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
    named = [names_on_line.split() for names_on_line in re.findall(r"^    ((?:\w+(?:\.py|/) *?(?:  |$))+)", tree, re.M)]
    present = {
        path.name + "/" * path.is_dir()
        for path in (ROOT / "reportgen").iterdir()
        if not path.name.startswith(("_", "py.typed"))
    }
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"][0][
        "layers"
    ]
    named = [[name for name in line if name in present] for line in named]
    assert {name for line in named for name in line} == present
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
                option for param in commands[name].params for option in param.opts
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


def test_the_architecture_pages_recipes_work(project):
    """Its metric, diagnostic, finding and kind of model are added to a copy of the package, which builds a memo."""
    site, page = project.task(rows=600).folder / "site", ROOT / "docs/architecture.md"
    for name in ("reportgen", "templates", "assets", "benchmarks/verdicts"):
        shutil.copytree(ROOT / name, site / name)
    for name in ("__init__.py", "publish.py"):
        shutil.copy(ROOT / "benchmarks" / name, site / "benchmarks")
    heading = r"(?:#|\{#) (\S+?)(?:, after (\w+)|(, at the end))?(?: #\})?"
    recipes = re.findall(rf"```\w+\n{heading}\n(.*?)```", page.read_text("utf-8"), re.S)
    assert len(recipes) == 9
    for name, after, at_the_end, code in recipes:
        before = (site / name).read_text("utf-8") if after or at_the_end else ""
        added = (
            re.sub(rf"^ *{after}: .*\n", rf"\g<0>{indent(code, '    ')}", before, flags=re.M)
            if after
            else before + code
        )
        (site / name).write_text(added, "utf-8")

    (project.folder / "rules.json").write_text(json.dumps({"URGENT": project.labels[1], "": project.labels[0]}))
    np.save(
        project.folder / "c.npy", 5 * np.eye(4)[np.minimum(project.truth, 2)] + project.logits["a"] * [1, 1, 1, 0] / 9
    )
    np.save(project.folder / "b.npy", draw_logits(project.truth, 4, np.random.default_rng(0), 0.8))
    models = {"a": {"keywords": "rules.json"}, "b": {"predictions": "b.npy"}, "c": {"predictions": "c.npy"}}
    project.write(models=models, decision={"metric": "jaccard"}, check={"candidate": "c"})
    judged = "from benchmarks.verdicts.memos.judges import JUDGES; assert 'ignores_classes' in JUDGES"
    code = f"import reportgen, sys; reportgen.build(sys.argv[1], out=sys.argv[2], formats=['md', 'json']); {judged}"
    subprocess.run([sys.executable, "-c", code, project.spec, project.out], cwd=site, check=True)
    memo = json.loads((project.out / "memo.json").read_text("utf-8"))
    text = (project.out / "memo.md").read_text("utf-8")

    by_keyword = np.where(project.rows.text.str.contains("URGENT"), 1, 0)
    assert memo["models"]["a"]["accuracy"] == (by_keyword == project.truth).mean()
    assert memo["unused"] == {"a": {"classes": 2}, "b": {"classes": 0}, "c": {"classes": 1}}
    assert [claim["model"] for claim in memo["claims"] if claim["kind"] == "unused_classes"] == ["a", "c"]
    expected = jaccard_score(project.truth, np.minimum(project.truth, 2), average="weighted")
    assert memo["noise_floor"]["scores"]["c"] == pytest.approx(expected) and memo["remedies"]["metric"] == "jaccard"
    assert memo["recommendation"]["hold"] == ["ignores_classes", "check_failed"]
    assert (memo["recommendation"]["model"], memo["recommendation"]["basis"]) == ("c", "provisional")
    for words in (
        "do not release it yet: it never predicts",
        "Its score hides",
        "c ignores 1 class",
        "Improve c",
        "overlap score",
    ):
        assert words in text


def test_the_metrics_page_names_every_metric_and_its_example_runs():
    page = ROOT / "docs/metrics.md"
    rows = re.findall(r"^\| (`.*?) \|.*\| (yes|no) \| (yes|no) \|$", page.read_text("utf-8"), re.M)
    shown = {
        name: (policy == "yes", settle == "yes") for names, policy, settle in rows for name in re.findall(r"\w+", names)
    }
    named = {name: metric for name, metric in METRICS.items() if name != CUSTOM}
    assert shown == {name: (metric.reads != "probabilities", metric.can_settle) for name, metric in named.items()}
    exec(blocks(page, "python")[0], {})


def test_no_two_classes_share_a_name():
    sources = (path.read_text("utf-8") for path in (ROOT / "reportgen").rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^ *class (\w+)[(:\[]", source, re.M))
    assert len(names) > 200 and [name for name, count in names.items() if count > 1] == []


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
