import pytest
from hypothesis import HealthCheck, settings

from tests.live import Server

# Property tests draw the same examples on every run, and never fail for being slow.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, shared by every test that neither stops it nor counts its models."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and the bytes of an archive hold the time when it was made."""
    return argname if isinstance(val, bytes) else None
