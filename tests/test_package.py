import json
import subprocess
import sys

import pytest

import qgp


def test_importing_the_package_or_the_command_loads_nothing_heavy():
    program = "import sys, qgp, qgp.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "httpx", "fastapi", "sklearn", "matplotlib"} & set(loaded)


def test_a_training_child_does_without_scipy_stats():
    """Its import would make the start of each child and each server half a second longer."""
    program = "import sys, qgp.trainer; print(*sys.modules)"
    assert "scipy.stats" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_every_public_name_resolves():
    for name in qgp.__all__:
        assert getattr(qgp, name).__name__.endswith(name)
    assert not hasattr(qgp, "Clinet")


def test_every_example_is_credited_and_has_its_target():
    credits = json.loads((qgp.examples.FOLDER / "examples.json").read_text())
    assert {entry["name"] for entry in credits} == {file.stem for file in qgp.examples.FOLDER.glob("*.csv")}
    for entry in credits:
        assert entry["source"]
        assert entry["license"]
        assert entry["target"] in qgp.examples.path(entry["name"]).read_text().splitlines()[0].split(",")


def test_an_unknown_example_lists_the_others():
    with pytest.raises(qgp.InputError, match="motorcycle"):
        qgp.examples.path("../errors")
