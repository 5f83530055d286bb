"""Checkpoints give, through a whole build, the logits of plain transformers and PEFT."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from reportgen.predictions.checkpoint import inference, kernels
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits
from tests.tasks import run


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("shape", tiny.SHAPES)
def test_whole_models_and_adapters_give_the_plain_logits(task, monkeypatch, shape, onednn):
    if onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    products, product = [], kernels._onednn_linear
    monkeypatch.setattr(kernels, "onednn_is_faster", lambda: onednn)
    monkeypatch.setattr(
        kernels, "_onednn_linear", lambda *arguments: products.append(len(arguments[-1])) or product(*arguments)
    )
    tiny.write(tiny.with_lengths(task), tiny.whole(shape), tiny.adapter(shape), device="cpu").build()
    assert_close(logits(task, "a"), plain_logits(tiny.whole(shape), task.rows.text))
    assert_close(logits(task, "b"), plain_logits(tiny.adapter(shape), task.rows.text))
    assert (max(products, default=0) > 1) == onednn


def test_written_logits_follow_the_table_and_serve_as_predictions(task):
    task.rows.loc[3, "label"] = task.rows.loc[7, "text"] = ""
    task.rows.to_csv(task.folder / "rows.csv", index=False)
    reversed_order = {"checkpoint": tiny.whole("bert"), "labels": task.labels[::-1]}
    first = tiny.write(task, reversed_order, tiny.adapter("gpt2"), sections=["noise_floor", "calibration"]).json()

    written = logits(task)
    assert (written.dtype, written.shape) == (np.float32, (24, 4))
    assert np.isnan(written[[3, 7]]).all()
    assert_close(np.delete(written, [3, 7], 0), plain_logits(tiny.whole("bert"), task.rows.text.drop([3, 7]))[:, ::-1])

    saved = ({"predictions": f"out/predictions/{name}.npy"} for name in "ab")
    second = tiny.write(task, *saved, sections=["noise_floor", "calibration"]).json()
    assert first["data"]["rows"] == second["data"]["rows"] == 22
    assert first["noise_floor"] == second["noise_floor"]
    for name in "ab":
        assert first["models"][name]["macro_f1"] == second["models"][name]["macro_f1"]
        assert first["calibration"]["models"][name]["ece"] == pytest.approx(
            second["calibration"]["models"][name]["ece"]
        )


def test_text_pairs_and_input_templates(task):
    task.rows["reply"] = task.rows.text.to_numpy()[::-1]
    task.rows.to_csv(task.folder / "rows.csv", index=False)
    pairs = list(zip(task.rows.text, task.rows.reply, strict=True))
    as_pair = {"checkpoint": tiny.whole("bert"), "input": "Complaint {text}", "max_length": 40}
    joined = {"checkpoint": tiny.whole("qwen2"), "input": "{text_pair} {to} {text}"}
    tiny.write(task, as_pair, joined, data={"text": ["text", "reply"]}).build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), [(f"Complaint {one}", two) for one, two in pairs], 40))
    assert_close(logits(task, "b"), plain_logits(tiny.whole("qwen2"), [f"{two} {{to}} {one}" for one, two in pairs]))
    assert "two columns" in tiny.write(task, joined).refusal()


def test_the_first_of_several_runs_is_the_one_written(task, scored):
    runs = [tiny.whole("bert", seed) for seed in (1, 0)]
    memo = tiny.write(task, {"checkpoint": runs}, {"checkpoint": runs[::-1]}).json()
    # Each folder is scored once, and each later run is first tried on one row.
    assert sum(scored) == 2 * 24 + 3
    for name, folder in zip("ab", runs, strict=True):
        expected = plain_logits(folder, task.rows.text)
        assert_close(logits(task, name), expected)
        assert memo["models"][name]["accuracy"] == pytest.approx(np.mean(expected.argmax(1) == task.truth))


def test_bf16_is_used_only_when_asked_for_and_is_recorded(task):
    folder = tiny.copy(tiny.whole("qwen2"), task)
    tiny.AutoClassifier.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    memo = tiny.write(task, folder, {"checkpoint": folder, "precision": "bf16"}).build()
    assert [model.source.precision for model in memo.models.values()] == ["fp32", "bf16"]
    assert_close(logits(task, "a"), plain_logits(folder, task.rows.text))
    assert np.abs(logits(task, "b") - logits(task, "a")).max() > 1e-3
    np.testing.assert_allclose(logits(task, "b"), plain_logits(folder, task.rows.text, dtype=torch.bfloat16), atol=0.1)


def test_each_distinct_text_is_scored_once(task, scored):
    pd.concat([task.rows] * 2).to_csv(task.folder / "rows.csv", index=False)
    np.save(task.folder / "b.npy", np.vstack([task.logits["b"]] * 2))
    tiny.write(task, tiny.whole("bert")).build()
    assert sum(scored) == 24
    np.testing.assert_array_equal(logits(task)[:24], logits(task)[24:])


def test_a_missing_device_is_refused(task):
    assert "Set `device: auto`" in tiny.write(task, tiny.whole("bert"), device="cuda:300").refusal()


def test_no_path_or_token_reaches_the_output(task, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    lora = {"checkpoint": tiny.copy(tiny.adapter("gpt2"), task), "base": tiny.base("gpt2")}
    tiny.write(task, tiny.whole("bert"), lora, sections=None, tokenizer=str(tiny.whole("bert")))
    task.build(formats=["html", "json", "md", "csv"])
    assert json.loads((task.out / "memo.json").read_text())["models"]["b"]["source"]["name"] == "model"
    written = b"".join(path.read_bytes() for path in task.out.rglob("*") if path.is_file())
    for secret in (task.folder, tiny.whole("bert").parents[1], tiny.Path(torch.__file__).parents[1], "hf_made_up"):
        assert str(secret).encode() not in written


def test_hostile_model_names_stay_inside_the_output(task):
    models = {name: {"checkpoint": str(tiny.whole("bert"))} for name in ("../../[/x]", "\x1b[2J<b>")}
    task.write(models=models, sections=["noise_floor"])
    result = run("build", task.spec, "--out", task.out, "--format", "json")
    assert result.exit_code == 0
    assert "\x1b[2J" not in result.output
    assert len(list((task.out / "predictions").glob("*.npy"))) == 2


def test_the_callers_leave_to_use_tf32_does_not_reach_the_model(task, monkeypatch):
    seen, forward, products = set(), inference._forward, torch.backends.cuda.matmul
    monkeypatch.setattr(inference, "_forward", lambda *all: seen.add(products.fp32_precision) or forward(*all))
    torch.set_float32_matmul_precision("high")
    try:
        tiny.write(task, tiny.whole("bert", 7)).build()
        assert (seen, torch.get_float32_matmul_precision()) == ({"ieee"}, "high")
    finally:
        torch.set_float32_matmul_precision("highest")
