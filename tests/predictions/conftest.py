import threading

import pytest
from huggingface_hub import constants

from tests.predictions.mock_hub import Hub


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


@pytest.fixture
def hub(task, monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        settings = {
            "ENDPOINT": server.address,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(task.folder / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        # A client that would wait for ever is let go, and fails its test.
        (watchdog := threading.Timer(20, server.closing.set)).start()
        yield server
        waited = server.closing.is_set() and server.ignored
        watchdog.cancel()
        server.closing.set()
        server.shutdown()
        assert not waited
