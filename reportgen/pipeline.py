"""The order of a build: describe, score, diagnose, decide, and state the claims."""

from collections.abc import Callable, Collection, Iterable
from typing import get_args

from reportgen.decision.finalists import with_deciding_pair
from reportgen.decision.recommendation import decide
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs, description
from reportgen.memo import MemoData
from reportgen.spec.document import SectionName


def make_memo(
    inputs: Inputs, wanted: Collection[str], additions: Iterable[Callable[[Evidence], Evidence]] = ()
) -> tuple[MemoData, Results]:
    """`wanted` are the parts that run on request. `additions` give the evidence what a workflow knows."""
    document = description.cover(inputs.spec, is_preview=bool(inputs.sampled_from))
    data = description.summarise_data(inputs)
    if recommending := "recommendation" in wanted:
        wanted = {*wanted, *get_args(SectionName)}
    wanted = {*wanted, "operating"} if "confusion" in wanted else wanted

    evidence = inputs.evidence()
    evidence.require_metric_applies()
    searching = [inputs.with_features] if inputs.spec.discover.enabled and "slices" in wanted else []
    for add in (*additions, *searching, inputs.with_training_sample):
        evidence = add(evidence)

    results = with_deciding_pair(Results(evidence))
    parts = MemoData.parts(results, wanted)
    decided = decide(results, Diagnostics.model_construct(**parts), recommending=recommending)
    memo = MemoData(
        **parts,
        **dict(decided),
        document=document,
        data=data.model_copy(update={"classes": len(evidence.classes)}),
        decision=description.terms(
            inputs.spec, evidence, results.of(deciding_comparison).gap.margin, results.pair.alpha
        ),
        provenance=description.provenance(inputs),
    )
    return memo.with_claims(), results
