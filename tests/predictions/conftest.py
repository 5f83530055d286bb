import pytest


@pytest.fixture
def task(project, monkeypatch):
    """A small task with an empty cache."""
    monkeypatch.setenv("REPORTGEN_CACHE", str(project.folder / "cache"))
    return project.task(rows=24)


@pytest.fixture
def scored(monkeypatch):
    """The size of each batch that a model has scored."""
    from reportgen.predictions.checkpoint import inference

    sizes, score = [], inference.score

    def counted(*arguments, **options):
        for batch in score(*arguments, **options):
            sizes.append(len(batch))
            yield batch

    monkeypatch.setattr(inference, "score", counted)
    return sizes


@pytest.fixture
def on_forward(monkeypatch):
    """Call a function with the tiny BERT, the token ids of each batch that reaches it, and the logits."""
    from transformers import BertForSequenceClassification as kind

    def watch(function):
        def watched(self, **batch):
            output = forward(self, **batch)
            function(self, batch["input_ids"], output.logits)
            return output

        forward = kind.forward
        monkeypatch.setattr(kind, "forward", watched)

    return watch


@pytest.fixture
def two_lanes():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
