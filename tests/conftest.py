import os

import pytest
from hypothesis import HealthCheck, settings

from tests.tasks import SHARED, Project

# Some tests call the hub's client themselves, and its sockets overflow on a time limit of over 24 days.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 10)), 86_400))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=["explicit", "generate"],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["REPORTGEN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared is absent")
    return SHARED
