"""Each wording against its snapshot. After changing one, run these with UPDATE_SNAPSHOTS=1 and read the diff."""

import json
import os
import re
from pathlib import Path

import pytest
from jinja2 import nodes
from markupsafe import Markup

from reportgen import Memo
from reportgen.diagnostics.claim import FAMILIES
from reportgen.render.templating import TEMPLATES, bundled_environment
from reportgen.render.wording import with_wording
from tests.render.pages import edited
from tests.render.wordings import CLAIMS, FIGURES, RECORDS
from tests.tasks import ROOT

SNAPSHOTS = Path(__file__).with_name("snapshots")
FROZEN = ROOT / "tests/released/v1/memos"


def in_words(memo, source, **more):
    env = bundled_environment()
    context = with_wording(env, {"memo": memo, "document": memo.document, "names": memo.names, **more})
    return Markup(env.from_string(source).render(context)).striptags()


def assert_snapshot(name, lines):
    path, text = SNAPSHOTS / f"{name}.txt", "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def title(name, choices):
    shown = {key: value for key, value in choices.items() if value is not None}
    return re.sub(r'["{}]', "", f"{name} {json.dumps(shown) if shown else ''}").strip()


@pytest.fixture(scope="module")
def memo():
    """An invented memo of the models a and b, with every part that a wording reads."""
    gap = {"gap": 0.031, "ci": [0.011, 0.047], "winner": "b", "reason": "too_few_rows"}
    accuracy = {key: {"a": 0.5, "b": 0.5} for key in ("accuracy", "accuracy_elsewhere")}
    discovered = {"description": "", "spec": "", "conditions": [{"words": "overdue"}], "finding": "weak", "model": "b"}
    discovered |= dict.fromkeys(("n", "confirmed_on", "difference", "p", "both_weak", "within_classes"), 0)
    community = {"classes": [], "rows": 0, "gain": {}}
    stored = Memo.load(FROZEN / "ordinary.json")
    some_gap = stored.noise_floor.macro_f1.model_dump()
    caught = {"label": "refund", "rows": 80, "misses": 4, "false_alarms": 32, "recall": 0.95, "precision": 0.7}
    remedies = some_gap | dict.fromkeys(("changed", "mended", "spoilt", "asked", "relative_cost"), 0)
    remedies |= {"model": "b", "outcome": "gains", "accuracy": some_gap, "detection": caught, "accepted": None}
    scores = {"model": "b", "kind": "logits", "columns": ["other", "refund"], "classes": [0, 1]}
    remedies |= {"promises": [], "policy": {"classes": scores["columns"], "inputs": [scores], "temperatures": [{}]}}
    cuts = {
        name: {"recall": [], "precision": [], "as_it_is": caught, "threshold": index}
        for name, index in (("a", 0.08), ("b", 0.4))
    }
    operating = {"positive": "refund", "metric": "f1", "models": cuts, "average_precision": some_gap}
    return edited(
        stored,
        {f"noise_floor.{key}": value for key, value in gap.items()}
        | {f"models.{name}.source.latency_ms": value for name, value in (("a", 60), ("b", 20))}
        | {f"models.{name}.source.cost_per_1k": value for name, value in (("a", 9), ("b", 3))}
        | {
            "document.noun": {"one": "ticket", "many": "tickets"},
            "decision.positive": "refund",
            "decision.required_precision": 0.8,
            "remedies": remedies,
            "operating": operating | {"tuned": None, "costs": []},
            "noise_floor.against_guessing": stored.noise_floor.accuracy.model_dump(),
            "recommendation.basis": "proven",
            "check": {"candidate": "b", "rule": "no_worse", "passed": False, "clauses": []},
            "slices.discovered": [discovered | accuracy | {"ci": [0, 0], "also": []}],
            "communities": [community, community],
        },
        restate=False,
    )


def with_whole_policy(memo, edits):
    """A case gives only the parts of the policy that its wording reads. The others are made to fit."""
    of_policy = {
        key.removeprefix("remedies.policy."): edits[key] for key in edits if key.startswith("remedies.policy.")
    }
    if not of_policy:
        return edits
    policy = memo.remedies.policy.model_dump() | of_policy
    size, models = len(policy["classes"]), len(policy["inputs"])
    policy |= {
        "inputs": [schema | {"columns": policy["classes"], "classes": [*range(size)]} for schema in policy["inputs"]],
        "temperatures": [{}] * models,
        "average": {} if models > 1 else None,
        "adjustment": policy["adjustment"] and policy["adjustment"] | {"frequencies": [1 / size] * size},
    }
    return edits | {"remedies.policy": policy}


def with_declared_figures(kind, facts):
    """So that a wording fails if it reads a figure that its kind does not declare."""
    family = FAMILIES[kind]
    fields = {name: value for name, value in facts.items() if name in family.record.model_fields}
    figures = {name: value for name, value in facts.items() if name in family.kinds[kind].figures}
    assert fields.get("verdict") in (None, *family.kinds[kind].verdicts), kind
    return family.record.model_construct(kind=kind, figures=figures, **fields)


@pytest.fixture(scope="module")
def worded(memo):
    lines = []
    for kind, choices in CLAIMS:
        edits = {
            key: value for key, value in choices.items() if "." in key or key in ("check", "frontiers", "operating")
        }
        facts = FIGURES | {"model": "b", "axis": "opener", "slice": "starts_I", "index": 0}
        claim = with_declared_figures(kind, facts | {key: choices[key] for key in choices.keys() - edits.keys()})
        names = ["b"] if edits.pop("names.only", False) else memo.names
        said = in_words(
            edited(memo, with_whole_policy(memo, edits), restate=False), "{{ say(it) }}", it=claim, names=names
        )
        lines += [title(kind, choices), "    " + said]
    for template, call, edits in RECORDS:
        source = f'{{% import "sentences/{template}.j2" as says with context %}}{{{{ says.{call} }}}}'
        lines += [title(call, edits), "    " + in_words(edited(memo, edits, restate=False), source)]
    return lines


def test_each_wording(worded):
    assert_snapshot("wordings", worded)


def test_every_kind_of_claim_has_a_case():
    assert {kind for kind, _ in CLAIMS} == FAMILIES.keys()


@pytest.mark.parametrize("template", sorted({family.wording for family in FAMILIES.values()}))
def test_every_branch_of_every_wording_has_a_case(worded, template):
    tree = bundled_environment().parse((TEMPLATES / template).read_text(encoding="utf-8"))
    texts = [node.data for node in tree.find_all(nodes.TemplateData)]
    texts += [node.value for node in tree.find_all(nodes.Const) if " " in str(node.value)]
    said = "\n".join(worded[1::2]).lower()
    pieces = {Markup(piece).striptags().lower() for text in texts for piece in re.split(r'<[^>]*>|<.*|^">', text)}
    assert {piece for piece in pieces if piece not in said} == set()


@pytest.mark.parametrize("shape", ["ordinary", "broken", "sealed", "course"])
def test_the_claims_that_follow_from_a_stored_memo(shape):
    memo = Memo.load(FROZEN / f"{shape}.json")
    assert_snapshot(shape, [f"{it.place} {it.kind}: {in_words(memo, '{{ say(it) }}', it=it)}" for it in memo.claims])
