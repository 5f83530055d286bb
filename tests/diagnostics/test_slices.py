import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score

from reportgen import compare
from tests.tasks import draw_texts, draw_truth, with_accuracy

ROWS = 5000
REGION = [{"name": "region", "column": "region"}]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_region(truth, first, second, north):
    frame = pd.DataFrame({"region": np.where(north, "north", "south")})
    return compare(truth, {"a": first, "b": second}, frame=frame, slices=REGION, sections=["slices"]).slices.axes[
        "region"
    ]


def test_a_real_difference_is_a_signal_that_class_mix_does_not_explain(rng):
    truth, north = draw_truth(ROWS, 8, rng), rng.random(ROWS) < 0.3
    first, second = with_accuracy(truth, 8, 0.7, rng), with_accuracy(truth, 8, np.where(north, 0.55, 0.75), rng)
    axis = by_region(truth, first, second, north)
    assert (axis.verdict, axis.signal.class_mix, axis.slices["north"].behind) == ("signal", "does_not_explain", "b")
    assert axis.signal.ci[0] < (-0.2 if axis.signal.slice == "north" else 0.2) < axis.signal.ci[1]
    assert axis.slices["north"].n == north.sum()
    assert axis.slices["north"].macro_f1["b"] == pytest.approx(f1_score(truth[north], second[north], average="macro"))


def test_class_mix_explains_a_signal_and_names_the_class(rng):
    truth = draw_truth(ROWS, 8, rng)
    north = rng.random(ROWS) < np.where(truth == 0, 0.9, 0.15)
    axis = by_region(
        truth, with_accuracy(truth, 8, 0.8, rng), with_accuracy(truth, 8, np.where(truth == 0, 0.3, 0.8), rng), north
    )
    assert (axis.verdict, axis.signal.class_mix, axis.signal.carried_by) == ("signal", "explains", ["0"])


def test_a_slice_that_is_harder_for_both_is_weak_but_no_signal(rng):
    truth, north = draw_truth(ROWS, 8, rng), rng.random(ROWS) < 0.2
    axis = by_region(truth, *(with_accuracy(truth, 8, np.where(north, 0.5, 0.8), rng) for _ in "ab"), north)
    assert axis.verdict == "null"
    assert [(spot.model, spot.slice) for spot in axis.weak] == [("a", "north"), ("b", "north")]


@pytest.mark.parametrize(
    ("size", "verdict", "reason"),
    [(60, "inconclusive", None), (10, "not_testable", "too_few_rows"), (0, "not_testable", "one_slice")],
)
def test_small_slices_never_earn_a_null(rng, size, verdict, reason):
    truth = draw_truth(1000, 8, rng)
    axis = by_region(truth, *(with_accuracy(truth, 8, 0.6, rng) for _ in "ab"), np.arange(1000) < size)
    assert (axis.verdict, axis.reason) == (verdict, reason)


def test_two_axes_with_one_split_are_named(rng):
    truth = draw_truth(400, 3, rng)
    predictions = {name: with_accuracy(truth, 3, 0.7, rng) for name in "ab"}
    axes = compare(
        truth, predictions, texts=draw_texts(400, rng), slices=["redaction", "opener", {"name": "x", "pattern": "XX"}]
    ).slices.axes
    assert (axes["redaction"].same_split_as, axes["opener"].same_split_as) == (["x"], [])


class TestDiscovery:
    def task(self, rng, hurt, texts, **options):
        truth = draw_truth(ROWS, 6, rng)
        predictions = {
            "a": with_accuracy(truth, 6, 0.8, rng),
            "b": with_accuracy(truth, 6, np.where(hurt, 0.4, 0.8), rng),
        }
        return lambda **more: compare(truth, predictions, texts=texts, sections=["slices"], **options | more)

    def test_a_costly_word_is_found_and_its_lines_paste_into_the_spec(self, rng):
        has = rng.random(ROWS) < 0.08
        texts = [text + " Zebra, crossing" * bool(flag) for text, flag in zip(draw_texts(ROWS, rng), has, strict=True)]
        build = self.task(rng, has, texts)
        (discovered,) = build().slices.discovered
        assert "zebra" in discovered.description or "crossing" in discovered.description
        assert (discovered.n, discovered.model, discovered.finding) == (has.sum(), "b", "gap")
        (axis,) = build(slices=[yaml.safe_load(discovered.spec)]).slices.axes.values()
        assert (axis.verdict, axis.slices["match"].n) == ("signal", has.sum())
        assert build(discover=False).slices.search.reason == "turned_off"

    def test_a_pair_of_column_values_is_found(self, rng):
        frame = pd.DataFrame(
            {"plan": rng.choice(["free", "paid", "trial"], ROWS), "device": rng.choice(["ios", "web", "tv"], ROWS)}
        )
        hurt = ((frame.plan == "free") & (frame.device == "ios")).to_numpy()
        build = self.task(rng, hurt, None, frame=frame)
        (discovered,) = build().slices.discovered
        assert ({(part.column, part.value) for part in discovered.conditions}, discovered.n) == (
            {("plan", None), ("device", None)},
            hurt.sum(),
        )
        (shown,) = build(slices=[{"name": name, "column": name} for name in frame]).slices.discovered
        assert (sorted(part.slice for part in shown.conditions), shown.n) == (["free", "ios"], hurt.sum())

    def test_a_name_in_few_rows_or_in_one_form_letter_never_appears(self, rng):
        texts, hurt = draw_texts(ROWS, rng), np.arange(ROWS) < 450
        texts[:400] = ["Signed by Ada Quillfeather"] * 400
        texts[400:450] = [f"{text} Quillfeather" for text in texts[400:450]]
        assert "quillfeather" not in self.task(rng, hurt, texts)().to_json().lower()

    def test_labels_predictions_and_ids_are_never_searched(self, rng):
        truth = draw_truth(ROWS, 6, rng)
        predictions = {
            "a": with_accuracy(truth, 6, 0.8, rng),
            "b": with_accuracy(truth, 6, np.where(truth == 0, 0.2, 0.8), rng),
        }
        frame = pd.DataFrame(
            {"topic": truth + 10, "guess": predictions["b"], "ok": predictions["b"] == truth, "user id": truth == 0}
        )
        assert compare(truth, predictions, frame=frame, sections=["slices"]).slices.search.reason == "nothing_to_search"


def test_among_hundreds_of_slices_those_shown_keep_their_intervals(project):
    task = project.task(rows=4000, classes=3, slices=[{"name": name, "column": name} for name in "pqrs"])
    values = {
        name: np.random.default_rng(index).integers(90, size=4000).astype(str) for index, name in enumerate("pqrs")
    }
    task.rows.assign(**{name: np.char.add("v", column) for name, column in values.items()}).to_csv(
        task.folder / "rows.csv", index=False
    )
    axis = task.build().slices.axes["p"]
    assert {name for name, part in axis.slices.items() if part.ci} == axis.largest(12).keys()
    name, least = min(axis.slices.items(), key=lambda item: item[1].n)
    rows = values["p"] == name[1:]
    expected = f1_score(task.truth[rows], task.logits["a"].argmax(axis=1)[rows], average="macro")
    assert least.macro_f1["a"] == pytest.approx(expected)
