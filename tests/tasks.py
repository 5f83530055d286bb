"""Small made-up tasks, in memory and as folders with a spec."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

import reportgen
from reportgen.commands import app

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
WORDS = [f"{one}{two}{three}" for one in "bdfgklmnprst" for two in ("a", "e", "io", "u") for three in ("n", "ly", "st")]


def draw_truth(rows, classes, rng, zipf=0.0):
    prior = 1 / np.arange(1, classes + 1) ** zipf
    return rng.choice(classes, rows, p=prior / prior.sum())


def draw_logits(truth, classes, rng, skill=2.0):
    """Calibrated where the classes are balanced. `skill` may differ by row."""
    skill = np.broadcast_to(skill, len(truth))
    noise = rng.standard_normal((len(truth), classes))
    noise[np.arange(len(truth)), truth] += skill
    return (noise * skill[:, None]).astype(np.float32)


def draw_texts(rows, rng):
    """Distinct texts that vary on every built-in axis."""
    texts = []
    for _ in range(rows):
        extras = [extra for extra in ("XXXX", "$40", "URGENT") if rng.random() < 0.4]
        opener = "I" if rng.random() < 0.5 else "The"
        texts.append(" ".join([opener, *rng.choice(WORDS, rng.integers(8, 40)), *extras]))
    return texts


def with_accuracy(truth, classes, accuracy, rng):
    """Answers that are right with this chance, which may differ by row."""
    wrong = (truth + rng.integers(1, classes, len(truth))) % classes
    return np.where(rng.random(len(truth)) < accuracy, truth, wrong)


def run(*arguments):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@dataclass
class Project:
    """A folder for a spec and its files."""

    folder: Path

    @property
    def spec(self):
        return self.folder / "memo.yaml"

    @property
    def out(self):
        return self.folder / "out"

    def task(self, rows=300, classes=4, skills=(2.0, 2.0), seed=0, zipf=0.0, **spec):
        """Write rows.csv, a.npy, b.npy and a spec for them, and keep them as attributes."""
        rng = np.random.default_rng(seed)
        self.labels = [f"class {WORDS[index % len(WORDS)]}{index // len(WORDS) or ''}" for index in range(classes)]
        self.truth = draw_truth(rows, classes, rng, zipf)
        self.rows = pd.DataFrame(
            {
                "id": [f"r{index}" for index in range(rows)],
                "text": draw_texts(rows, rng),
                "label": np.array(self.labels)[self.truth],
                "region": rng.choice(["north", "south"], rows),
            }
        )
        self.rows.to_csv(self.folder / "rows.csv", index=False)
        self.logits = {
            name: draw_logits(self.truth, classes, rng, skill) for name, skill in zip("ab", skills, strict=True)
        }
        for name, values in self.logits.items():
            np.save(self.folder / f"{name}.npy", values)
        return self.write(**spec)

    def write(self, **spec):
        """Write the spec. `data` adds to the default; other keys replace theirs, and None removes one."""
        values = {
            "data": {"eval": "rows.csv", **spec.pop("data", {})},
            "labels": getattr(self, "labels", None),
            "models": {"a": {"predictions": "a.npy"}, "b": {"predictions": "b.npy"}},
            **spec,
        }
        kept = {key: value for key, value in values.items() if value is not None}
        self.spec.write_text(yaml.safe_dump(kept, sort_keys=False, allow_unicode=True), encoding="utf-8")
        return self

    def build(self, formats=("json",), **options):
        return reportgen.build(self.spec, out=self.out, formats=formats, **options)

    def json(self):
        self.build()
        return json.loads((self.out / "memo.json").read_text(encoding="utf-8"))

    def refusal(self, *options):
        """The message of a build that must exit 2."""
        result = run("build", self.spec, "--out", self.out, "--format", "json", *options)
        assert result.exit_code == 2, result.output
        return result.output
