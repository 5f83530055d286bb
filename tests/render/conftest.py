import pytest

import reportgen
from benchmarks.gallery import CASES
from tests.tasks import ROOT


@pytest.fixture(scope="session")
def gallery():
    """One memo for each kind of input."""
    memos = {name: reportgen.compare(**case()) for name, case in CASES.items()}
    return memos | {"reference": reportgen.Memo.load(ROOT / "out/reference/memo.json")}
