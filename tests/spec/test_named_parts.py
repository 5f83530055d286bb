import re

import pytest

from reportgen.inputs import Inputs
from reportgen.spec import load_spec

REGION = [{"name": "region", "column": "region"}]


def floor(**target):
    return {"decision": {"requirements": {"floors": [{**target, "at_least": 0.5}]}}}


@pytest.mark.parametrize(
    ("settings", "key", "advice"),
    [
        (floor(**{"class": "class bann"}), "decision.requirements.floors", "'class ban'"),
        (floor(axis="region", slice="nort"), "decision.requirements.floors", "'north'"),
        (floor(axis="regio", slice="north"), "decision.requirements.floors", "'region'"),
        ({"decision": {"positive": "class bann"}}, "decision.positive", "'class ban'"),
        ({"decision": {"metric": "auc"}}, "decision.metric", "two classes"),
        ({"decision": {"mix": {"axis": "region", "shares": {"north": 1}}}}, "decision.mix", "'south'"),
        ({"decision": {"mix": {"axis": "region", "shares": {"north": 0, "south": 0}}}}, "decision.mix", "all 0"),
        ({"check": {"candidate": "b", "protect": ["sout"]}}, "check.protect", "'south'"),
        ({"tiers": {"head": 9, "mid": 9}}, "tiers", "tail"),
    ],
)
def test_a_name_that_the_data_lacks_gets_its_line(project, settings, key, advice):
    message = project.task(rows=40, classes=12, slices=REGION, **settings).refusal()
    assert re.search(rf"memo.yaml, line \d+, `{key}`: .*{advice}", message), message


def test_names_are_spelled_as_the_data_spells_them(project):
    project.task(
        rows=40,
        slices=REGION,
        check={"candidate": "b", "protect": ["CLASS BAN", "region.North", "region"]},
        decision={"mix": {"axis": "region", "shares": {"NORTH": 30, "south": 10}}},
    )
    settings = Inputs.open(load_spec(project.spec)).settings
    assert [part.label or part.slice for part in settings.check.protect] == ["class ban", "north", "north", "south"]
    assert settings.decision.mix.shares == {"north": 0.75, "south": 0.25}
