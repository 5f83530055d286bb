"""Figures that others published for these model outputs."""

import numpy as np
import pytest


def figures(project, data, *files):
    models = {name: {"predictions": str(file)} for name, file in zip("ab", files, strict=True)}
    memo = project.write(data=data, models=models, sections=["calibration"]).build()
    return [(memo.models[name].accuracy, memo.calibration.models[name].ece) for name in "ab"]


def test_top_class_files(project, shared):
    files = [shared / f"published/{name}_c100.csv" for name in ("resnet110", "densenet40")]
    first, second = figures(project, {"eval": str(files[0]), "label": "true_label"}, *files)
    assert first == pytest.approx((0.7148, 0.184805), abs=1e-6)
    assert second == pytest.approx((0.7000, 0.211563), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "published"),
    [("cifar100_resnet-20", (0.688, 0.103)), ("sst2_gpt2", (0.586, 0.200)), ("sst2_gpt2_4shot", (0.503, 0.344))],
)
def test_arrays_of_scores(project, shared, name, published):
    scores, targets = (shared / f"published/{name}_{part}.npy" for part in ("scores", "targets"))
    assert figures(project, {"eval": str(targets)}, scores, scores)[0] == pytest.approx(published, abs=5e-4)


def test_files_in_different_row_orders_are_not_paired(project, shared):
    for model, name in zip("ab", ("sst2_gpt2", "sst2_gpt2_4shot"), strict=True):
        arrays = {part: np.load(shared / f"published/{name}_{part}.npy") for part in ("scores", "targets")}
        np.savez(project.folder / model, **arrays)
    project.write(
        data={"eval": "a.npz", "label": "targets"}, models={name: {"predictions": f"{name}.npz"} for name in "ab"}
    )
    assert "The true labels in b.npz disagree" in project.refusal()
