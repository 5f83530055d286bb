"""What format version 1 stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import reportgen
from tests.released.stored import digest_of, leaves, stored
from tests.tasks import run

V1 = Path(__file__).with_name("v1")
SHAPES = ["ordinary", "broken", "sealed", "course"]


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(V1 / "project", tmp_path / "project"))


def test_the_files_are_as_they_were_written():
    assert digest_of(V1) == "f8f0be21eed61f1f4b23ac1a0fb85c4fcf1f37e53254a30958ae8f542a5203b5"


@pytest.mark.parametrize("shape", SHAPES)
def test_a_memo_keeps_every_value_and_renders(shape, tmp_path):
    path = V1 / "memos" / f"{shape}.json"
    assert run("render", path, "--out", tmp_path, "--format", "html,json,md,csv,charts").exit_code == 0
    before, after = leaves(stored(path)), leaves(stored(tmp_path / "memo.json"))
    assert (before.pop(("schema_version",)), after["schema_version",]) == (1, 2)
    assert {place: after.get(place, "lost") for place in before} == before
    assert 'id="summary"' in (tmp_path / "memo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("spec", "out"), [("memo.yaml", "out"), ("by-id.yaml", "out-by-id")])
def test_a_project_builds_into_its_own_output_with_its_figures_tags_and_ledger(folder, spec, out):
    before = reportgen.Memo.load(folder / out / "memo.json")
    for _ in range(2):
        memo = reportgen.build(folder / spec, out=folder / out, formats=["html", "json", "md", "csv", "charts"])
        for name, scores in before.models.items():
            assert (memo.models[name].accuracy, memo.models[name].macro_f1) == (scores.accuracy, scores.macro_f1)
        assert memo.disagreements.tags == before.disagreements.tags
        assert (memo.test.state, memo.recommendation.model) == ("opened", "b")


def test_the_ledgers_opening_still_counts_and_is_kept(folder):
    before = stored(folder / "reportgen-ledger.json")
    spec = folder / "memo.yaml"
    spec.write_text(spec.read_text(encoding="utf-8") + "seed: 7\n", encoding="utf-8")
    assert reportgen.build(spec, out=folder / "out", formats=["json"], final=True).test.state == "stale"
    assert stored(folder / "reportgen-ledger.json")[0].items() >= before[0].items()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_memo_is_the_same_once_it_has_been_saved_in_the_present_format(shape):
    memo = reportgen.Memo.load(V1 / "memos" / f"{shape}.json")
    assert memo.claims and reportgen.Memo.from_stored(json.loads(memo.to_json()), "") == memo


def test_a_memo_whose_keys_were_sorted_keeps_the_sign_of_its_gaps():
    path = V1 / "memos/course.json"
    memo = reportgen.Memo.from_stored(json.loads(json.dumps(stored(path), sort_keys=True)), "")
    assert memo.pair == memo.noise_floor.pair == ("encoder", "decoder")
    assert memo.noise_floor.lead("decoder") == stored(path)["noise_floor"]["gap"]


def test_a_memo_gains_the_blocker_that_its_page_one_stated():
    value = stored(V1 / "memos/sealed.json")
    assert reportgen.Memo.from_stored(value, "").recommendation.hold == []
    value["check"] |= {"candidate": value["recommendation"]["model"], "passed": False}
    assert reportgen.Memo.from_stored(value, "").recommendation.hold == ["check_failed"]


@pytest.mark.parametrize("lost", ["models", "leakage", "health"])
def test_a_memo_with_a_part_cut_out_is_refused(lost):
    value = {key: part for key, part in stored(V1 / "memos/ordinary.json").items() if key != lost}
    with pytest.raises(reportgen.InputError, match=f"not a memo.json .*{lost}"):
        reportgen.Memo.from_stored(value, "memo.json")
