import pytest

from qgp import examples
from tests.api.checks import shop_table


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture(scope="session")
def motorcycle(server):
    """The path of a ready model with one feature, `times`."""
    return "/models/" + server.train(examples.path("motorcycle"), target="accel", method="hqgp")["id"]


@pytest.fixture(scope="session")
def shop(server):
    """The path of a ready `auto` model with a number, a category and a boolean."""
    return "/models/" + server.train(x=shop_table(), target="price", lower=0)["id"]
