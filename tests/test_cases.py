"""Small invented inputs that were once misread. Each folder's expected.json gives the right figures or refusal."""

import json
import re

import pytest

import reportgen
from tests.tasks import ROOT

CASES = sorted(path.parent for path in (ROOT / "tests/cases").glob("*/expected.json"))
# Where a case allows either, these are the ones that are refused. All others must give their figures.
REFUSED = {
    "score_slightly_outside_0_1",
    "shared_id_column",
    "label_studio_export",
    "nested_harness_samples",
    "successes_and_errors_apart",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    wanted = json.loads((case / "expected.json").read_text())
    if "rows" not in wanted or case.name in REFUSED:
        with pytest.raises(reportgen.InputError) as refusal:
            reportgen.build(case / "memo.yaml", out=tmp_path, formats=["json"])
        assert re.search(wanted["refusal"], str(refusal.value).replace(str(case), ""), re.I)
        return
    formats = ["json", "html"] if "absent" in wanted else ["json"]
    memo = reportgen.build(case / "memo.yaml", out=tmp_path, formats=formats)
    assert (memo.data.rows, memo.data.groups) == (wanted["rows"], wanted.get("groups", memo.data.groups))
    for name, scores in memo.models.items():
        figures = {
            "accuracy": (scores.accuracy, 1e-4),
            "macro_f1": (scores.macro_f1, 1e-4),
            "auc": (memo.noise_floor.scores[name], 1e-4),
            "ece": (memo.calibration.models[name].ece, 0.01),
        }
        for figure, (value, within) in figures.items():
            if name in wanted.get(figure, {}):
                assert value == pytest.approx(wanted[figure][name], abs=within), (name, figure)
        assert scores.source.kind == wanted.get("kind", scores.source.kind)
        assert not memo.health[name].broken
    assert set(wanted.get("classes", ())) <= {label.name for label in memo.confusion.classes}
    written = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("memo.*"))
    assert [text for text in wanted.get("absent", ()) if text in written] == []
