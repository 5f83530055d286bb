"""Every command, reader and feature, on a small input and on the real complaints."""

import time

import numpy as np
import pandas as pd
import yaml

import reportgen
from benchmarks.publish import SHARED
from benchmarks.speed.timing import build, timed, write_spec
from reportgen.dataset.duplicates import find_overlap
from reportgen.dataset.files import read_file
from reportgen.diagnostics.pair.discovery import discover
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results
from reportgen.inputs import Inputs
from reportgen.render import pdf
from reportgen.render.page import Page
from reportgen.spec import load_spec

CFPB = SHARED / "cfpb"


def real_task(folder, rows):
    """The first rows of the real task, with twice as many training rows."""
    folder.mkdir()
    for name, size in (("val", rows), ("train", 2 * rows)):
        pd.read_parquet(CFPB / f"{name}.parquet")[:size].to_parquet(folder / f"{name}.parquet")
    for name in ("encoder-val.npy", "decoder-val.npy"):
        np.save(folder / name, np.load(CFPB / name)[:rows])
    for name in ("labels.json", "label_merge_mapping.json"):
        (folder / name).write_bytes((CFPB / name).read_bytes())
    spec = yaml.safe_load((CFPB / "memo-saved.yaml").read_text())
    return write_spec(folder / "memo.yaml", **spec, check={"candidate": "decoder"})


def whole_commands(spec):
    folder, out = spec.parent, spec.parent / "out"
    yield "`--help`", timed("reportgen", "--help", repeats=3)
    yield "`build`, empty cache", build(spec, "html,pdf,json", cache=folder / "cache")
    full = build(spec, "html,pdf,json", cache=folder / "cache")
    yield "`build`", f"{full}, {full.gibibytes:.2f} GiB"
    yield "`build --format json`", build(spec, "json")
    yield "`check --format json`", timed("reportgen", "check", spec, "--out", out, "--format", "json", statuses=(0, 1))
    for state in ("empty cache", "cached"):
        yield f"`build --baseline --format json`, {state}", build(spec, "json", "--baseline", cache=folder / "cache")
    yield "`render`", timed("reportgen", "render", out / "memo.json", "--out", out)
    yield "`diagnose`", timed("reportgen", "diagnose", spec)
    files = [folder / f"{name}-val.npy" for name in ("encoder", "decoder")]
    new = [f"--predictions={name}={file}" for name, file in zip(("encoder", "decoder"), files, strict=True)]
    yield (
        "`monitor`",
        timed(
            "reportgen",
            "monitor",
            spec,
            "--memo",
            out / "memo.json",
            "--rows",
            folder / "val.parquet",
            "--out",
            out,
            *new,
        ),
    )
    yield "`init`", timed("reportgen", "init", folder / "val.parquet", *files, "--spec", folder / "new.yaml")


def steps(spec):
    """Through the Python API, with the libraries already imported."""
    folder, timings = spec.parent, {}

    def clock(name, work):
        began = time.perf_counter()
        value = work()
        timings[name] = f"{time.perf_counter() - began:.2f} s"
        return value

    reportgen.build(spec, out=folder / "out", formats=["pdf"])
    memo = clock("`reportgen.build`, JSON only", lambda: reportgen.build(spec, out=folder / "out", formats=["json"]))
    inputs, table = Inputs.open(load_spec(spec)), pd.read_parquet(folder / "val.parquet").drop(columns="date")
    table.to_csv(folder / "val.csv")
    table.to_json(folder / "val.jsonl", orient="records", lines=True)
    table.to_excel(folder / "val.xlsx")
    for kind in ("csv", "jsonl", "parquet", "xlsx"):
        clock(
            f"read .{kind}",
            lambda kind=kind: read_file(folder / f"val.{kind}", sheet=None, encoding="utf-8", wanted=["text"]),
        )
    evidence = inputs.evidence()
    clock("count tokens", lambda: inputs.axis_inputs.token_lengths(evidence.texts))
    clock("find near-duplicates", lambda: find_overlap(evidence.texts, evidence.training.texts))
    clock("slice discovery", lambda: discover(inputs.with_features(evidence), evidence.pair(*evidence.names)))
    clock(
        "the other diagnostics",
        lambda: Diagnostics.parts(Results(evidence), [section.name for section in inputs.spec.sections]),
    )
    html = clock("charts and HTML", lambda: Page.of(memo).html(for_print=True))
    clock("PDF", lambda: pdf.to_pdf(html))
    return timings.items()


def commands(folder):
    columns = {}
    for title, rows in (("300 complaints", 300), ("5,023 complaints", 5023)):
        spec = real_task(folder / str(rows), rows)
        columns[title] = dict([*whole_commands(spec), *steps(spec)])
    return [{"work": name, **{title: column[name] for title, column in columns.items()}} for name in columns[title]]
