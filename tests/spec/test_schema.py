import json
import re

import jsonschema
import pytest
import yaml

from reportgen.spec import load_spec
from tests.tasks import ROOT, run

REFERENCE = (ROOT / "docs/spec.md").read_text(encoding="utf-8")
LEAST = {"data": {"eval": "rows.csv"}, "models": {"a": {"predictions": "a.npy"}, "b": {"predictions": "b.npy"}}}
EXAMPLES = [
    example
    for page in ("spec", "inputs", "predictions")
    for example in re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(encoding="utf-8"), re.S)
]


def schema(of):
    return json.loads(run("schema", of).output)


def test_the_reference_names_every_key():
    whole = schema("spec")
    keys = {key for part in (whole, *whole["$defs"].values()) for key in part.get("properties", ())}
    written = {word for code in re.findall(r"`([^`\n]+)`", REFERENCE) for word in re.findall(r"\w+", code)}
    assert len(keys) > 80
    assert not keys - written


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_load_and_fit_the_schema(project, example):
    values = LEAST | yaml.safe_load(example)
    project.spec.write_text(yaml.safe_dump(values), encoding="utf-8")
    assert len(load_spec(project.spec).models) == 2
    jsonschema.validate(values, schema("spec"))


def test_the_example_fits_the_schema_and_a_mistyped_key_does_not():
    values = yaml.safe_load((ROOT / "memo.yaml").read_text(encoding="utf-8"))
    jsonschema.validate(values, schema("spec"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(values | {"sead": 1}, schema("spec"))


def test_the_reference_spec_fits_the_schema(shared):
    jsonschema.validate(yaml.safe_load((shared / "cfpb/memo.yaml").read_text(encoding="utf-8")), schema("spec"))


def test_a_built_memo_fits_its_schema(project):
    jsonschema.validate(project.task(classes=12, check={"candidate": "b"}).json(), schema("memo"))
