import pytest


@pytest.fixture
def task(project, monkeypatch):
    """A small task with an empty cache."""
    monkeypatch.setenv("REPORTGEN_CACHE", str(project.folder / "cache"))
    return project.task(rows=24)


@pytest.fixture
def scored(monkeypatch):
    """The size of each batch that a model has scored."""
    from reportgen.predictions import inference

    sizes, score = [], inference.score

    def counted(*arguments, **options):
        for batch in score(*arguments, **options):
            sizes.append(len(batch))
            yield batch

    monkeypatch.setattr(inference, "score", counted)
    return sizes
