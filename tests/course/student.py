"""A student's work, in plain scikit-learn and NumPy from the course's text. It imports nothing of reportgen."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics import accuracy_score, f1_score

MODELS = ("encoder", "decoder")
HOMEWORK, LAB = "week4_homework_results.json", "week4_lab_results.json"
SLIPS = (
    "gap_reversed",
    "unpaired_bootstrap",
    "interval_of_90_percent",
    "t_fitted_on_judged_half",
    "macro_f1_changed_by_scaling",
    "null_axis_dropped",
    "weighted_for_macro_f1",
)


@dataclass
class Task:
    labels: list[str]
    texts: list[str]
    tokens: np.ndarray
    truth: np.ndarray
    train: np.ndarray
    logits: dict[str, np.ndarray]
    tiers: tuple[int, int] = (20, 40)

    @property
    def predicted(self):
        return {model: self.logits[model].argmax(axis=1) for model in MODELS}

    def in_half_precision(self, rng=None):
        """With `rng`, as another device computes it: each logit is also off by about 0.005."""
        noise = {name: 0.005 * rng.standard_normal(values.shape) if rng else 0 for name, values in self.logits.items()}
        logits = {name: (values + noise[name]).astype(np.float16) for name, values in self.logits.items()}
        return replace(self, logits={name: values.astype(np.float32) for name, values in logits.items()})


def f1(truth, predicted, average="macro"):
    return float(f1_score(truth, predicted, average=average, zero_division=0))


def counted_f1(truth, predicted, average="macro"):
    """The same as `f1`, fast enough for hundreds of bootstraps."""
    size = max(truth.max(), predicted.max()) + 1
    true, said = np.bincount(truth, minlength=size), np.bincount(predicted, minlength=size)
    hits, seen = np.bincount(truth, truth == predicted, size), true + said > 0
    scores = 2 * hits[seen] / (true + said)[seen]
    return float(scores.mean() if average == "macro" else scores @ true[seen] / len(truth))


def ece(logits, truth):
    probabilities = softmax(logits, axis=1)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    edges, total = np.linspace(0, 1, 16), 0.0
    for low, high in zip(edges[:-1], [*edges[1:-1], np.inf], strict=True):
        if (inside := (confidence >= low) & (confidence < high)).any():
            total += inside.mean() * abs(right[inside].mean() - confidence[inside].mean())
    return float(total)


def fit_temperature(logits, truth):
    def loss(temperature):
        return -log_softmax(logits.astype(float) / temperature, axis=1)[np.arange(len(truth)), truth].mean()

    return float(minimize_scalar(loss, bounds=(0.05, 20), method="bounded").x)


def axes(task):
    texts, tokens = task.texts, task.tokens
    length = np.array([len(text) for text in texts])
    q1, q2, q3 = np.percentile(length, [25, 50, 75])
    redacted = np.array(["XXXX" in text for text in texts])
    numeric = np.array([bool(re.search(r"\$\d|\b\d{4,}\b", text)) for text in texts])
    opens = np.array([text.lstrip().startswith(("I ", "I'")) for text in texts])
    caps = np.array([len(re.findall(r"\b[A-Z]{3,}\b", text)) / max(len(text.split()), 1) for text in texts])
    return {
        "char_length": {
            "q1_shortest": length <= q1,
            "q2": (length > q1) & (length <= q2),
            "q3": (length > q2) & (length <= q3),
            "q4_longest": length > q3,
        },
        "redaction": {"redacted": redacted, "clean": ~redacted},
        "tok_length": {
            "1-30": tokens <= 30,
            "31-80": (tokens > 30) & (tokens <= 80),
            "81-127": (tokens > 80) & (tokens < 128),
            "truncated_128": tokens >= 128,
        },
        "numeric": {"numeric": numeric, "non_numeric": ~numeric},
        "opener_I": {"starts_I": opens, "other_opener": ~opens},
        "allcaps": {"caps_low": caps <= np.median(caps), "caps_high": caps > np.median(caps)},
    }


def bootstrap(task, seed=49, slip=None, score=counted_f1):
    rng, rows, predicted, draws = np.random.RandomState(seed), len(task.truth), task.predicted, []
    for _ in range(1000):
        first = rng.randint(0, rows, size=rows)
        second = rng.randint(0, rows, size=rows) if slip == "unpaired_bootstrap" else first
        pairs = zip(MODELS, (first, second), strict=True)
        draws.append([score(task.truth[rows], predicted[model][rows], _average(slip)) for model, rows in pairs])
    encoder, decoder = np.array(draws).T
    results, ends = {}, [5, 95] if slip == "interval_of_90_percent" else [2.5, 97.5]
    for name, values in (("encoder", encoder), ("decoder", decoder), ("diff", _sign(slip) * (decoder - encoder))):
        results |= {f"{name}_mean": values.mean(), f"{name}_ci95": np.percentile(values, ends).tolist()}
    low, high = results["diff_ci95"]
    return results | {"diff_excludes_zero": low > 0 or high < 0, "share": float(np.mean(decoder > encoder))}


def homework(task, seed=49, slip=None):
    truth, predicted, average = task.truth, task.predicted, _average(slip)
    table = []
    for axis, slices in axes(task).items():
        for name, rows in slices.items():
            if rows.any() and (axis, slip) != ("opener_I", "null_axis_dropped"):
                first, second = (f1(truth[rows], predicted[model][rows], average) for model in MODELS)
                scores = {"encoder_f1": first, "decoder_f1": second, "diff": _sign(slip) * (second - first)}
                rounded = {key: round(value, 4) for key, value in scores.items()}
                table.append({"axis": axis, "slice": name, "n": int(rows.sum()), **rounded})

    order = np.random.RandomState(1041).permutation(len(truth))
    fit, judged = order[: len(truth) // 2], order[len(truth) // 2 :]
    fit = judged if slip == "t_fitted_on_judged_half" else fit
    after = order if slip == "macro_f1_changed_by_scaling" else judged
    scaling, worst, support = {}, {}, np.bincount(truth, minlength=len(task.labels))
    for model in MODELS:
        logits = task.logits[model]
        temperature = fit_temperature(logits[fit], truth[fit])
        scaling[model] = {
            "T": temperature,
            "ece_pre": ece(logits[judged], truth[judged]),
            "ece_post": ece(logits[judged] / temperature, truth[judged]),
            "f1_pre": f1(truth[judged], predicted[model][judged], average),
            "f1_post": f1(truth[after], (logits[after] / temperature).argmax(axis=1), average),
        }
        scores = f1_score(truth, predicted[model], labels=range(len(task.labels)), average=None, zero_division=0)
        lowest = sorted(np.flatnonzero(support >= 5).tolist(), key=lambda label: scores[label])[:3]
        worst[model] = [{"class_id": label, "name": task.labels[label], "f1": scores[label]} for label in lowest]
    return {
        "slice_table": table,
        "temperature_scaling": scaling,
        "per_class_worst": worst,
        "bootstrap": bootstrap(task, seed, slip),
        "qualitative_tags": {},
    }


def lab(task, slip=None):
    truth, results = task.truth, {}
    ranked = [label for label, _ in Counter(task.train.tolist()).most_common()]
    tier = np.full(len(task.labels), "tail")
    tier[ranked[: sum(task.tiers)]], tier[ranked[: task.tiers[0]]] = "mid", "head"
    for model, predicted in task.predicted.items():
        results[model] = {
            "accuracy": accuracy_score(truth, predicted),
            "macro_f1": f1(truth, predicted, _average(slip)),
            "ece": ece(task.logits[model], truth),
        }
        tail = tier[truth] == "tail"
        landed = tier[predicted[tail & (predicted != truth)]]
        results[f"tail_tier_breakdown_{model}"] = {
            "n_tail_examples": int(tail.sum()),
            "n_tail_errors": len(landed),
            **{f"pct_to_{name}": 100 * np.mean(landed == name) for name in ("head", "mid", "tail")},
        }
    support = np.bincount(truth, minlength=len(task.labels))
    counts, _ = np.histogram(support, [0, 1, 2, 3, 5, 11, 51, np.inf])
    bands = ("n=0", "n=1", "n=2", "n=3-4", "n=5-10", "n=11-50", "n=51+")
    results["val_count_histogram"] = dict(zip(bands, counts.tolist(), strict=True))
    if "flawed" in task.logits:
        predicted, classes = task.logits["flawed"].argmax(axis=1), len(task.labels)
        shift = max(range(classes), key=lambda k: np.mean((predicted - k) % classes == truth))
        results["flawed_checkpoint"] = {"shift_k": shift}
        for when, answers in (("before", predicted), ("after", (predicted - shift) % classes)):
            results["flawed_checkpoint"][f"accuracy_{when}_fix"] = accuracy_score(truth, answers)
            results["flawed_checkpoint"][f"macro_f1_{when}_fix"] = f1(truth, answers)
    return results


def answers(work, lab_results):
    """Five answers in Markdown, in which every number of two digits or more is one of the student's own figures."""
    row, (first, second) = work["slice_table"][0], work["temperature_scaling"].values()
    tail, resampled = lab_results["tail_tier_breakdown_encoder"], work["bootstrap"]
    return [
        f"On the shortest complaints (n = {row['n']:,}) the encoder scores {row['encoder_f1']:.4f} and the decoder "
        f"{row['decoder_f1']:.4f}. Short texts give **few cues**, which may be why.",
        f"The encoder's ECE falls from {first['ece_pre']:.3f} to {first['ece_post']:.3f} at T = {first['T']:.2f}. "
        f"The temperature is {second['T']:.3f} for the decoder.",
        f"Of the encoder's {tail['n_tail_errors']} tail errors, {tail['pct_to_head']:.1f}% land in the head.",
        "The 95% CI of the gap is [{:.4f}, {:.4f}]. It leaves out training noise.".format(*resampled["diff_ci95"]),
        f"My confidence went down. The decoder's accuracy is {lab_results['decoder']['accuracy']:.1%}.",
    ]


def hand_in(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def _average(slip):
    return "weighted" if slip == "weighted_for_macro_f1" else "macro"


def _sign(slip):
    return -1 if slip == "gap_reversed" else 1
