"""Build one memo for each kind of input, to look at: `python -m benchmarks.gallery DIR [NAME...]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import reportgen
from benchmarks.publish import ROOT

SYLLABLES = [one + two for one in "bdfklmnprstv" for two in ("a", "en", "io", "ur")]
TOPICS = ["Billing", "Refund", "Delivery", "Damaged item", "Login", "Privacy", "Warranty", "Cancellation", "Pricing"]


def task(rows, classes, skills, *, zipf=1.0, sharpness=None, seed=0):
    """Made-up rows and each model's logits. A skill may be a function of the rows."""
    rng = np.random.default_rng(seed)
    prior = 1 / np.arange(1, classes + 1) ** zipf
    truth = rng.choice(classes, rows, p=prior / prior.sum())
    words = np.array([one + two for one in SYLLABLES for two in SYLLABLES[:12]])
    texts = [
        " ".join(
            [
                rng.choice(["I", "The"]),
                *rng.choice(words, rng.integers(5, 60)),
                *(extra for extra in ("XXXX", "$40", "URGENT") if rng.random() < 0.35),
            ]
        )
        for _ in range(rows)
    ]
    frame = pd.DataFrame({"text": texts, "channel": rng.choice(["email", "chat", "phone"], rows, p=[0.5, 0.3, 0.2])})
    shared, logits = rng.standard_normal((rows, classes)), []
    for skill, sharp in zip(skills, sharpness or [1.0] * len(skills), strict=True):
        strength = np.broadcast_to(skill(frame) if callable(skill) else skill, rows)[:, None]
        noise = 0.8 * shared + 0.6 * rng.standard_normal((rows, classes))
        logits.append(sharp * ((noise + strength * np.eye(classes)[truth]) * strength + np.log(prior)))
    return frame, truth, logits


def null_result():
    frame, truth, (one, other) = task(1200, 9, (2.0, 2.0))
    return {
        "truth": truth,
        "predictions": {"minilm-v2": one, "roberta-large": other},
        "texts": frame.text,
        "labels": TOPICS,
        "title": "Ticket routing: is the large model worth it?",
        "authors": ["Platform ML team"],
        "date": "12 March 2027",
        "noun": "ticket",
        "models": {"minilm-v2": {"latency_ms": 9}, "roberta-large": {"latency_ms": 61}},
        "decision": {"prior": "roberta-large"},
    }


def broken_model():
    frame, truth, (one, other) = task(3000, 40, (2.2, 2.3))
    return {
        "truth": truth,
        "predictions": {"encoder": one, "decoder": np.roll(other, 17, axis=1)},
        "texts": frame.text,
        "labels": [f"Intent {one}{two}" for one in SYLLABLES[:5] for two in SYLLABLES[5:13]],
        "decision": {"prior": "decoder"},
        "noun": "request",
    }


def binary_task():
    def better_but_not_by_phone(frame):
        return np.where(frame.channel == "phone", 0.9, 2.9)

    frame, truth, (one, other) = task(6000, 2, (1.8, better_but_not_by_phone), zipf=2, sharpness=(1, 2.2))
    return {
        "truth": truth,
        "predictions": {"incumbent": one, "candidate": other},
        "frame": frame,
        "texts": "text",
        "labels": ["legitimate", "fraud"],
        "title": "Fraud screening: may the new model replace the old?",
        "noun": "claim",
        "paper": "letter",
        "accent": "#7a1f3d",
        "slices": ["char_length", "numeric", {"name": "channel", "column": "channel"}],
        "sections": [
            {"slices": {"notes": "Phone claims are **transcripts**, and the candidate saw none in training."}},
            *("calibration", "confusion", "noise_floor", "recommendation"),
        ],
        "models": {
            "incumbent": {"latency_ms": 12, "cost_per_1k": 0.04, "in_production": True},
            "candidate": {"latency_ms": 35, "cost_per_1k": 0.11},
        },
        "decision": {
            "metric": "auc",
            "positive": "fraud",
            "prior": "candidate",
            "requirements": {"max_latency_ms": 50, "floors": [{"class": "fraud", "at_least": 0.4}]},
        },
        "gate": {"target_accuracy": 0.97, "costs": {"miss": 200, "false_alarm": 15}},
        "check": {"candidate": "candidate", "protect": ["fraud"]},
    }


def top_class_only():
    _, truth, logits = task(900, 9, (1.7, 2.3))
    names = np.array(TOPICS, dtype=object)
    prompted = names[logits[1].argmax(1)]
    prompted[::40], prompted[7::90] = "", "Not sure"
    return {"truth": names[truth], "predictions": {"rules": names[logits[0].argmax(1)], "prompted-llm": prompted}}


def thousand_classes():
    _, truth, (one, other) = task(12_000, 1000, (2.7, 2.9), zipf=0.9)
    stems = ["Товары для дома и сада", "家電・スマートフォン", "Ηλεκτρονικά είδη", "Pièces détachées pour $10-$20 <b>"]
    labels = [
        f"{stems[index % 4]} {index}" + " with a very long name that goes on and on" * 3 * (index % 7 == 0)
        for index in range(1000)
    ]
    return {
        "truth": truth,
        "predictions": {"acme/product-classifier-multilingual-large-v2.1": one, "商品分類モデル": other},
        "labels": labels,
        "title": "Catalogue classification across eleven markets: "
        "which of the two multilingual models should serve next year's listings?",
        "noun": "listing",
    }


def one_model():
    frame, truth, (logits,) = task(
        3000, 9, [lambda frame: np.where(frame.channel == "phone", 1.9, 2.8)], sharpness=[1.6]
    )
    return {
        "truth": truth,
        "predictions": {"router-v3": logits},
        "frame": frame,
        "texts": "text",
        "labels": TOPICS,
        "noun": "ticket",
        "slices": ["char_length", "numeric", {"name": "channel", "column": "channel"}],
        "models": {"router-v3": {"latency_ms": 14}},
        "decision": {"requirements": {"min_accuracy": 0.8, "max_latency_ms": 50}},
        "gate": {"target_accuracy": 0.97},
    }


def five_models():
    names = {"tfidf": 1, "minilm": 9, "distilbert": 24, "roberta-large": 130, "prompted-llm": 900}
    frame, truth, logits = task(2500, 9, (2.0, 2.42, 2.25, 2.5, 2.6))
    models = {
        name: {"latency_ms": speed, "measures": {"memory in MB": 40 * speed**0.7}} for name, speed in names.items()
    }
    models["distilbert"]["in_production"] = True
    return {
        "truth": truth,
        "predictions": dict(zip(names, logits, strict=True)),
        "texts": frame.text,
        "labels": TOPICS,
        "noun": "ticket",
        "models": models,
        "decision": {"requirements": {"max_latency_ms": 200}},
        "check": {"candidate": "minilm"},
    }


def twenty_models():
    rng = np.random.default_rng(1)
    names = [f"{size}-lr{rate}e-5-run{run}" for size in ("base", "large") for rate in range(1, 6) for run in (1, 2)]
    frame, truth, logits = task(4000, 40, np.linspace(2.1, 2.6, 20) + 0.08 * rng.standard_normal(20))
    logits[6] = np.roll(logits[6], 1, axis=1)
    return {
        "truth": truth,
        "predictions": dict(zip(names, logits, strict=True)),
        "texts": frame.text,
        "labels": [f"Intent {one}{two}" for one in SYLLABLES[:5] for two in SYLLABLES[5:13]],
        "noun": "request",
        "models": {name: {"cost_per_1k": (3 if "large" in name else 1) * rng.uniform(0.8, 1.2)} for name in names},
    }


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        null_result,
        broken_model,
        binary_task,
        top_class_only,
        thousand_classes,
        one_model,
        five_models,
        twenty_models,
    )
}


def main(out, *names):
    for name in names or ("reference", *CASES):
        if name == "reference":
            reportgen.Memo.load(ROOT / "out" / "reference" / "memo.json").save(Path(out) / name, ["html", "pdf"])
        else:
            reportgen.compare(**CASES[name](), out=Path(out) / name)
        print(Path(out) / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
