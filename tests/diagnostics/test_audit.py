import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from reportgen import compare
from reportgen.dataset.duplicates import find_overlap
from reportgen.dataset.wording import near_duplicates
from tests.tasks import WORDS, draw_texts


def test_the_merge_map_and_the_counts_are_audited(project):
    sizes = {
        "cats": 30,
        "dogs": 30,
        "kitten": 4,
        "tabby": 3,
        "fish": 5,
        "bird": 4,
        "left": 6,
        "right": 6,
        "big dog food": 2,
    }
    labels = [label for label, size in sizes.items() for _ in range(size)]
    merge = {
        "cats": "cats",
        "kitten": "cats",
        "tabby": "kitten",
        "left": "right",
        "right": "left",
        "x": "dogs",
        "big dog food": "big cat food",
    }
    (project.folder / "merge.json").write_text(json.dumps(merge))
    data = {"merge": str(project.folder / "merge.json"), "min_class_count": 5}
    audit = compare(labels, {"a": labels, "b": labels}, data=data, sections=[], quotes=True).audit
    listed = {
        name: [entry.old for entry in getattr(audit, name)]
        for name in ("identity", "chains", "loops", "unmatched", "second_look")
    }
    assert listed == {
        "identity": ["cats"],
        "chains": ["tabby"],
        "loops": ["left", "right"],
        "unmatched": ["x"],
        "second_look": ["big dog food"],
    }
    assert [(step.labels, step.rows) for step in audit.steps.values()] == [(9, 90), (8, 90), (5, 81)]
    assert ([size.name for size in audit.just_kept], [size.name for size in audit.just_dropped]) == (
        ["fish", "left", "right"],
        ["bird"],
    )


def test_the_courses_files_raise_their_known_faults(project, shared):
    labels = json.loads((shared / "cfpb/course_label_list.json").read_text())
    data = {"merge": str(shared / "cfpb/label_merge_mapping.json")}
    memo = compare(
        labels * 2, {"a": labels * 2, "b": labels * 2}, labels=labels, data=data, out=project.out, formats=["html"]
    )
    assert [entry.old for entry in memo.audit.identity] == ["Can't repay my loan"]
    advertising = [label for label in labels if label.startswith("Advertising")]
    assert len(advertising) >= 3 and advertising in memo.audit.near_duplicate_labels
    page = (project.out / "memo.html").read_text().split('id="audit"')[1].split("</section>")[0]
    assert all(label in page for label in (*advertising, "Struggling to pay your bill", "repay my loan"))


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        ("Closing your account", "closing an account", True),
        ("Late fee", "Late fees", True),
        ("positive", "very positive", False),
        ("class 1", "class 10", False),
        ("Grade A", "Grade B", False),
        ("C", "C++", False),
        ("Other", "Other service problem", False),
    ],
)
def test_near_duplicate_labels(one, other, near):
    assert near_duplicates(one, other) == near


def test_near_duplicate_texts_are_exactly_those_that_a_plain_search_finds():
    rng = np.random.default_rng(0)
    letters = [rng.choice(WORDS, 40) for _ in range(25)]
    texts = []
    for _ in range(120):
        words = letters[rng.integers(25)].copy()
        words[rng.integers(40, size=rng.integers(4))] = rng.choice(WORDS)
        texts.append(" ".join(words))
    runs = [set(zip(*(text.split()[index:] for index in range(5)), strict=False)) for text in texts]
    near = np.zeros((120, 120), bool)
    for one, other in combinations(range(120), 2):
        near[one, other] = near[other, one] = len(runs[one] & runs[other]) >= 0.5 * len(runs[one] | runs[other])
    overlap = find_overlap([f"XXXX {text.upper()} $12.50" for text in texts[:50]], texts[50:])
    assert 5 < overlap.near_training.sum() < 50
    assert overlap.near_training.tolist() == near[:50, 50:].any(axis=1).tolist()
    assert (np.bincount(overlap.family)[overlap.family] > 1).tolist() == near[:50, :50].any(axis=1).tolist()


def test_a_lead_that_comes_from_training_rows_is_exposed(project):
    project.task(rows=900, skills=(1.5, 1.5))
    leaked = project.rows[:300].assign(text=lambda rows: rows.text + np.where(rows.index < 100, "", " 2024"))
    conflicting = project.rows[899:].assign(label=project.labels[(project.truth[899] + 1) % 4])
    pd.concat([leaked, conflicting]).to_csv(project.folder / "train.csv", index=False)
    memorised = project.logits["a"].copy()
    memorised[np.arange(300), project.truth[:300]] += 20
    np.save(project.folder / "b.npy", memorised)
    memo = project.write(data={"train": "train.csv"}).build()
    leak = memo.leakage.training
    assert (leak.rows, leak.exact_rows, leak.gap.gap, leak.changes_verdict, leak.flatters) == (301, 101, 0, True, True)
    assert (memo.noise_floor.winner, memo.audit.conflicting_texts) == ("b", 1)
    assert "leak_changes_verdict" in [finding.kind for finding in memo.recommendation.findings]


def test_near_duplicates_are_counted_and_grouped_on_request():
    originals = [text + " and some more words here" for text in draw_texts(100, np.random.default_rng(1))]
    texts, truth = originals + [f"{text} thanks" for text in originals[:40]], np.arange(140) % 2
    plain, grouped = (
        compare(truth, {"a": truth, "b": truth}, texts=texts, sections=[], data={"group_near_duplicates": on})
        for on in (False, True)
    )
    assert (plain.leakage.near_duplicate_rows, plain.data.groups, grouped.data.groups) == (80, 140, 100)
    assert (plain.leakage.ungrouped_share, grouped.leakage.ungrouped_share) == (80 / 140, 0)


@pytest.mark.parametrize(("apart", "shares"), [(0, []), (10, [20 / 140])])
def test_near_duplicates_in_one_declared_group_are_not_called_independent(apart, shares):
    originals = [text + " and some more words here" for text in draw_texts(100, np.random.default_rng(1))]
    texts, truth = originals + [f"{text} thanks" for text in originals[:40]], np.arange(140) % 2
    senders = [*range(100 + apart), *range(apart, 40)]
    memo = compare(truth, {"a": truth, "b": 1 - truth[::-1]}, texts=texts, groups=senders)
    assert [claim["share"] for claim in memo.claims if claim.kind == "near_duplicates_ungrouped"] == shares
