"""Claims and findings are checked against their declarations."""

import json

import pytest
from pydantic import ValidationError

import reportgen
from reportgen.decision.findings import FINDINGS
from reportgen.diagnostics.claim import FAMILIES, Kind, declare
from reportgen.diagnostics.pair.noise_floor import say
from reportgen.render.templating import TEMPLATES
from tests.tasks import ROOT, run

WORDINGS = (TEMPLATES / "sentences/findings.j2").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("verdict", "facts", "fault"),
    [
        ("maybe", {"ci": (0, 1)}, "with the verdict 'maybe'"),
        ("winner", {"ci": (0, 1), "place": "summary.why"}, "cannot be said at 'summary.why'"),
        ("winner", {"ci": (0, 1), "place": "nowhere"}, "place"),
        ("winner", {"ci": 0.5}, "figures.ci"),
        ("winner", {}, "figures.ci"),
        ("winner", {"ci": (0, 1), "rows": 3}, "figures.rows"),
    ],
)
def test_a_claim_that_breaks_its_declaration_fails(verdict, facts, fault):
    assert say("bootstrap_differs", "winner", ci=(0, 1)).place == "noise_floor.bootstrap"
    with pytest.raises(ValidationError, match=fault):
        say("bootstrap_differs", verdict, **facts)


def test_a_kind_is_declared_once():
    with pytest.raises(ValueError, match="declared twice"):
        declare("sentences/gaps.j2", gap=Kind("slices"))


def test_a_stored_claim_of_an_unknown_kind_is_refused():
    stored = json.loads((ROOT / "out/reference/memo.json").read_text(encoding="utf-8"))
    stored["claims"][0]["kind"] = "hunch"
    with pytest.raises(reportgen.InputError, match="hunch"):
        reportgen.Memo.from_stored(stored, "memo.json")


def test_the_schema_gives_each_kind_its_verdicts_and_figures():
    records = json.loads(run("schema", "memo").output)["$defs"]
    rules = [rule for name in ("Claim", "Finding", "FindingDetail") for rule in records[name]["allOf"]]
    by_kind = {rule["if"]["properties"]["kind"]["const"]: rule["then"]["properties"] for rule in rules}
    assert by_kind.keys() == FAMILIES.keys()
    assert by_kind["bootstrap_narrow"]["figures"]["properties"]["rare_classes"]["type"] == "integer"


def test_no_two_findings_share_a_priority():
    assert len({declared.priority for declared in FINDINGS.values()}) == len(FINDINGS)


@pytest.mark.parametrize("kind", FINDINGS)
def test_a_finding_has_the_wordings_and_the_step_that_it_declares(kind):
    declared = FINDINGS[kind]
    # These are never the chosen one of two models' doubt, and unparsed replies have sentences of their own.
    casts_doubt = not declared.keeps_choice_proven and kind not in ("requirement_failed", "no_better_than_guessing")
    blocks = declared.blocks and kind != "unread_answers"
    needed = {"blocker": blocks, "doubt": blocks and casts_doubt, "caveat": declared.in_headline}
    assert {part: f"macro {kind}_{part}(" in WORDINGS for part in needed} == needed
    assert declared.step is None or FAMILIES[declared.step].kinds[declared.step].places == ("summary.next_step",)
