import gc

import pytest
from hypothesis import HealthCheck, settings

from tests.live import Server

# Property tests draw the same examples on every run, and never fail for being slow.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Folders and files that mostly start processes or fit large models. Elsewhere, a test carries its own mark.
SLOW = (
    "tests/api/test_access.py",
    "tests/api/test_limits.py",
    "tests/api/test_properties.py",
    "tests/api/test_training.py",
    "tests/benchmarks/",
    "tests/cli/",
    "tests/client/test_batches.py",
    "tests/client/test_client.py",
    "tests/core/methods/test_auto_accuracy.py",
    "tests/jobs/test_backup.py",
    "tests/jobs/test_children.py",
    "tests/jobs/test_cluster.py",
    "tests/jobs/test_migrations.py",
    "tests/jobs/test_restarts.py",
    "tests/models/test_hard_inputs.py",
    "tests/models/test_properties.py",
    "tests/test_docs.py::test_snippets_run",
    "tests/test_estimator.py::test_scikit_learn_s_checks",
    "tests/test_install.py",
    "tests/web/",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW) or "postgresql" in item.name:
        item.add_marker(pytest.mark.slow)


def pytest_collection_modifyitems(items):
    """Slow files go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)
    gc.freeze()  # or each full collection would walk every module and test


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, shared by every test that neither stops it nor counts its models."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and the bytes of an archive hold the time when it was made."""
    return argname if isinstance(val, bytes) else None
