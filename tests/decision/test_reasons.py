"""The reasons for the earlier pick, weighed in section 5."""

from tests.render.pages import soup, words


def test_each_reason_is_weighed_against_what_was_found(project):
    decision = {"prior": "a", "prior_reasons": ["score", "Speed", "calibration", "cost", "the team <knows> it"]}
    task = project.task(rows=1500, skills=(1.2, 2.5), decision=decision)
    models = {name: {"predictions": f"{name}.npy", "latency_ms": time} for name, time in (("a", 1), ("b", 9))}
    memo = task.write(decision=decision, models=models).build()
    weighed = {claim.reason: claim.verdict for claim in memo.claims if claim.kind == "prior_reason"}
    ahead = {"a": "holds", "b": "reversed", None: "not_shown"}[memo.calibration.before.winner]
    assert weighed == {
        "score": "reversed",
        "speed": "holds",
        "calibration": ahead,
        "cost": "unmeasured",
        None: "unmeasured",
    }
    text = words(soup(memo).select_one("#recommendation"))
    assert "the team <knows> it" in text and "1 millisecond per" in text


def test_reasons_need_an_earlier_pick(project):
    assert "`prior`" in project.task(decision={"prior_reasons": "speed"}).refusal()
