import numpy as np
import pandas as pd

from reportgen import compare
from tests.tasks import draw_logits, draw_truth


def test_who_is_right_adds_up_and_planted_label_errors_are_found():
    rng = np.random.default_rng(0)
    truth = draw_truth(2000, 8, rng)
    first, second = draw_logits(truth, 8, rng, 3.2), draw_logits(truth, 8, rng, 3.5)
    labels = np.where((truth == 1) & (np.arange(2000) < 400), 2, truth)
    result = compare(labels, {"a": first, "b": second}, sections=[], tiers={"head": 2, "mid": 3}).disagreements
    one, other = first.argmax(1), second.argmax(1)
    assert result.right == {
        "a": ((one != other) & (one == labels)).sum(),
        "b": ((one != other) & (other == labels)).sum(),
    }
    assert result.rows == (one != other).sum() == sum(tier.rows for tier in result.by_tier.values())
    assert (result.suspects[0].label, result.suspects[0].answer, result.suspects[0].quote) == ("2", "1", None)
    assert all(truth[number - 1] == 1 for number in result.suspects[0].row_numbers)


def test_tags_are_read_back_and_survive_a_rebuild(project):
    memo = project.task(data={"id": "id"}, disagreements={"export": True}).build()
    path = project.out / "disagreements.csv"
    exported = pd.read_csv(path, keep_default_na=False)
    assert (exported.why == "models differ").sum() == memo.disagreements.rows
    assert "text" not in exported and set(exported.tag) == {""}
    exported.loc[:2, "tag"] = ["=ambiguous", "Label wrong", "label wrong "]
    exported.to_csv(path, index=False)

    settings = {"export": True, "tags": "out/disagreements.csv"}
    for _ in range(2):
        tags = project.write(data={"id": "id"}, disagreements=settings, quotes=True).build().disagreements.tags
        assert {tag: outcome.rows for tag, outcome in tags.items()} == {"Label wrong": 2, "=ambiguous": 1}
    again = pd.read_csv(path, keep_default_na=False)
    assert again.tag[:3].tolist() == ["'=ambiguous", "Label wrong", "Label wrong"]
    assert again.text[0] == project.rows.set_index("id").text[again.id[0]]
